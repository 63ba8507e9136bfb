"""Holds a file's rows on disk between the two readings that it takes, so memory stays flat."""

import pickle
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Spool(Generic[T]):
    def __init__(self) -> None:
        # No name makes a private file, which goes when it is closed.
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE items (key TEXT, item BLOB)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._database.close()

    def add(self, key: str, item: T) -> None:
        self._database.execute("INSERT INTO items VALUES (?, ?)", (key, pickle.dumps(item)))

    def count(self) -> int:
        return int(self._database.execute("SELECT COUNT(DISTINCT key) FROM items").fetchone()[0])

    def groups(self) -> Iterator[list[T]]:
        """The items of each key, wherever they stood; keys in the order that they first came."""
        rows = self._database.execute(
            "SELECT MIN(rowid) OVER (PARTITION BY key) AS first, item FROM items "
            "ORDER BY first, rowid"
        )
        for _, group in groupby(rows, itemgetter(0)):
            yield [pickle.loads(item) for _, item in group]  # noqa: S301 - we wrote them just now


@contextmanager
def finished(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """The same items, all of them made before the first is given."""
    with tempfile.TemporaryFile() as file:
        count = 0
        for item in items:
            pickle.dump(item, file)
            count += 1
        file.seek(0)
        yield (pickle.load(file) for _ in range(count))  # noqa: S301 - we wrote them just now
