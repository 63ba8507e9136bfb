"""Runs the SQL of `statements` on PostgreSQL, as statements that the server plans only once."""

from collections.abc import Sequence
from typing import Any

import psycopg

_MOMENT = psycopg.adapters.types["timestamptz"].oid
_MOMENT_LOADER: Any = psycopg.adapters.get_loader(_MOMENT, psycopg.pq.Format.TEXT)


def run(connection: Any, sql: str, params: Sequence[object]) -> list[tuple[Any, ...]]:
    """Run the statement, and return its records if it has any."""
    # Each statement has its own cursor, which keeps its adapters from one use to the next.
    kept: dict[str, tuple[Any, bytes]] = vars(connection).setdefault("statement_cursors", {})
    if sql not in kept:
        kept[sql] = _new_cursor(connection), _numbered(sql, len(params))
    cursor, query = kept[sql]
    cursor.execute(query, params)
    return cursor.fetchall() if cursor.pgresult.ntuples else []


def _new_cursor(connection: Any) -> Any:
    # The ORM's cursors bind on the client, and are never prepared.
    connection.prepare_threshold = None if _is_behind_pooler(connection) else 0
    cursor = psycopg.RawCursor(connection)
    # Sessions are in UTC, so psycopg's compiled loader gives what Django's slow one would.
    cursor.adapters.register_loader(_MOMENT, _MOMENT_LOADER)
    return cursor


def _numbered(sql: str, count: int) -> bytes:
    """Return the SQL with PostgreSQL's own placeholders, `$1` and so on, in place of `%s`."""
    return (sql % tuple(f"${number + 1}" for number in range(count))).encode()


def _is_behind_pooler(connection: Any) -> bool:
    """Return whether a pooler, which may lose prepared statements, has made up the process id."""
    known = vars(connection)
    if "is_behind_pooler" not in known:
        [(pid,)] = connection.execute("SELECT pg_backend_pid()", prepare=False).fetchall()
        known["is_behind_pooler"] = pid != connection.info.backend_pid
    return bool(known["is_behind_pooler"])
