"""Runs the SQL of `statements` on PostgreSQL, as statements that the server plans only once.

They are sent through psycopg's libpq layer, because a cursor's bookkeeping costs about as much as
sending so short a query. psycopg still converts the values and builds the errors. Unlike a cursor,
a statement that is waiting for a lock does not stop for Ctrl-C until that wait ends.
"""

import uuid
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg import abc
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus, Format, TransactionStatus, error_message

_MOMENT = psycopg.adapters.types["timestamptz"].oid
_MOMENT_LOADER: Any = psycopg.adapters.get_loader(_MOMENT, Format.TEXT)
_ANY_FORMAT, _IDLE, _FAILED = [PyFormat.AUTO], TransactionStatus.IDLE, ExecStatus.FATAL_ERROR


def on(connection: Any) -> "Statements | None":
    """Return the connection's prepared statements, or None if it must use ordinary cursors."""
    kept = vars(connection)
    if "statements" not in kept:
        # Only a cursor would begin a transaction at an isolation level from the settings.
        is_usable = connection.isolation_level is None and not _is_behind_pooler(connection)
        kept["statements"] = Statements(connection) if is_usable else None
    statements: Statements | None = kept["statements"]
    return statements


def _is_behind_pooler(connection: Any) -> bool:
    """Return whether a pooler, which may lose prepared statements, has made up the process id."""
    [(pid,)] = connection.execute("SELECT pg_backend_pid()", prepare=False).fetchall()
    return bool(pid != connection.info.backend_pid)


class Statements:
    """The statements that have been prepared on one connection."""

    def __init__(self, connection: Any) -> None:
        # If psycopg prepared any of its own, it would drop ours with them at each rollback.
        connection.prepare_threshold = None
        self._connection, self._pgconn = connection, connection.pgconn
        self._converters: dict[str, abc.Transformer] = {}
        # The server's name for each statement, by its SQL and the types of its parameters.
        self._names: dict[tuple[str, tuple[int, ...]], bytes] = {}

    def run(self, sql: str, params: Sequence[object]) -> list[tuple[Any, ...]]:
        """Run the statement, and return its records if it has any."""
        pgconn = self._pgconn
        with self._connection.lock:
            if pgconn.transaction_status == _IDLE and not self._connection.autocommit:
                self._checked(pgconn.exec_(b"BEGIN"))
            converter = self._converters.get(sql) or self._new_converter(sql)
            values = converter.dump_sequence(params, _ANY_FORMAT * len(params))
            types = converter.types or ()
            name = self._names.get((sql, types)) or self._prepare(sql, types)
            result = self._checked(pgconn.exec_prepared(name, values, converter.formats))
            if not result.ntuples:
                return []
            # No statement's column types depend on its values, so loaders are chosen only once.
            converter.set_pgresult(result, set_loaders=converter.pgresult is None)
            return converter.load_rows(0, result.ntuples, tuple)

    def _new_converter(self, sql: str) -> abc.Transformer:
        context = self._connection.cursor()
        # Sessions are in UTC, so psycopg's compiled loader gives what Django's slow one would.
        context.adapters.register_loader(_MOMENT, _MOMENT_LOADER)
        return self._converters.setdefault(sql, Transformer(context))

    def _prepare(self, sql: str, types: tuple[int, ...]) -> bytes:
        name = f"countersign_{uuid.uuid4().hex}".encode()
        numbered = sql % tuple(f"${number + 1}" for number in range(len(types)))
        self._checked(self._pgconn.prepare(name, numbered.encode(), types))
        return self._names.setdefault((sql, types), name)

    def _checked(self, result: Any) -> Any:
        if result.status != _FAILED:
            return result
        if self._connection.closed:
            raise psycopg.OperationalError(error_message(result))
        raise error_from_result(result, self._connection.info.encoding)
