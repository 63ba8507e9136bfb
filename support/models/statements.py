"""Reads and writes of whole rows, for the queries that every hop makes.

The ORM builds a query's SQL anew each time, at several times the cost of running it. These build
it once, and send no signals. Django's fields convert all values but plain JSON. Elsewhere, use the
ORM.
"""

import json
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, LiteralString, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper as Database
from django.db.models import (
    BooleanField,
    CharField,
    DateTimeField,
    ForeignKey,
    IntegerField,
    JSONField,
    Model,
    TextField,
    UUIDField,
)
from django.db.models.base import ModelState

from support.models import prepared
from support.models.fields import PhraseField

Row = TypeVar("Row", bound=Model)


class _Transaction(threading.local):
    database: Database | None = None
    statements: prepared.Statements | None = None


_open = _Transaction()


@contextmanager
def atomic() -> Iterator[None]:
    """As `transaction.atomic`, but looks the connection up once for all of its statements."""
    outer, database = (_open.database, _open.statements), _database()
    with transaction.atomic():
        with database.wrap_database_errors:
            _open.database, _open.statements = database, _prepared_on(database)
        try:
            yield
        finally:
            _open.database, _open.statements = outer


def is_postgresql() -> bool:
    return _database().vendor == "postgresql"


def _database() -> Database:
    return _open.database or connections[DEFAULT_DB_ALIAS]


def select(
    model: type[Row], where: LiteralString, *params: object, lock: bool = False
) -> list[Row]:
    """Return the matching rows in the model's order. `lock` locks them for update."""
    database, sql = _database(), _select_sql(model, where)
    if lock and database.features.has_select_for_update:
        sql += " FOR NO KEY UPDATE"
    return _rows(database, model, _run(database, sql, params))


def new(model: type[Row], /, **values: Any) -> Row:
    """Return an unsaved row, as `model(**values)` does at several times the cost."""
    constants, makers, setters = _defaults(model)
    row = model.__new__(model)
    held = vars(row)
    held.update(constants, _state=ModelState())
    held.update({name: make() for name, make in makers.items() if name not in values})
    for name, value in values.items():
        if name in setters:
            setattr(row, name, value)
        elif name in constants or name in makers:
            held[name] = value
        else:
            raise TypeError(f"{model.__name__} has no field {name}.")
    return row


def create(model: type[Row], /, **values: Any) -> Row:
    return insert(new(model, **values))


def insert(row: Row) -> Row:
    database = _database()
    sql, names = _insert_sql(type(row), has_key=row.pk is not None)
    [(pk,)] = _run(database, sql, _values(database, row, names))
    if row.pk is None:
        row.pk = pk
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: Model, names: Iterable[str] | None = None) -> None:
    """Writes the named columns, or all but the key."""
    database = _database()
    sql, written = _update_sql(type(row), tuple(_fields(type(row)) if names is None else names))
    _run(database, sql, _values(database, row, written))


def execute(sql: str, *params: object) -> None:
    _run(_database(), sql, params)


def fetch(sql: str, *params: object) -> list[tuple[Any, ...]]:
    return _run(_database(), sql, params)


def _run(database: Database, sql: str, params: Sequence[object]) -> list[tuple[Any, ...]]:
    """Run the statement, and return its records if it has any."""
    try:
        if statements := _open.statements or _prepared_on(database):
            database.validate_no_broken_transaction()
            return statements.run(sql, params)
        cursor = database.cursor()
        cursor.execute(sql, _bound(params))
        return cursor.cursor.fetchall() if cursor.cursor.description else []
    except Exception:
        with database.wrap_database_errors:
            raise


def _prepared_on(database: Database) -> prepared.Statements | None:
    # Django can log or wrap only a query that goes through its own cursor.
    if database.vendor != "postgresql" or database.queries_logged or database.execute_wrappers:
        return None
    database.validate_thread_sharing()
    if database.connection is None:
        database.ensure_connection()
    return prepared.on(database.connection)


@cache
def columns(model: type[Model]) -> str:
    """Return the model's columns, for a SELECT or RETURNING."""
    return ", ".join(map(_with_fixed_type, _fields(model).values()))


def _with_fixed_type(field: Any) -> str:
    """Return a column cast to its type without a size, such as `varchar` for `varchar(8)`.

    PostgreSQL refuses to run a prepared statement whose result has changed its type, so without
    the cast a migration that alters a column would break running servers.
    """
    database = _database()
    if database.vendor != "postgresql":
        return f'"{field.attname}"'
    return f'"{field.attname}"::{field.cast_db_type(database).partition("(")[0]}'


def rows_of(model: type[Row], records: Iterable[Sequence[Any]]) -> list[Row]:
    """Return a model instance for each record. A record starts with `columns(model)`."""
    return _rows(_database(), model, records)


def _rows(database: Database, model: type[Row], records: Iterable[Sequence[Any]]) -> list[Row]:
    names, converters, rows = _fields(model), _converters(model), []
    for record in records:
        values = list(record[: len(names)])
        for position, column, convert in converters:
            if values[position] is not None:
                values[position] = convert(values[position], column, database)
        # As unpickling does. The constructor would send signals and set each field in turn.
        row, state = model.__new__(model), ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        vars(row).update(zip(names, values, strict=True), _state=state)
        rows.append(row)
    return rows


def _bound(params: Iterable[object]) -> list[Any]:
    # SQLite keeps a UUID as hex, which PostgreSQL takes too.
    return [param.hex if type(param) is uuid.UUID else param for param in params]


def _values(database: Database, row: Model, names: tuple[str, ...]) -> list[Any]:
    try:
        values = list(map(vars(row).__getitem__, names))
    except KeyError:  # The row was read without some of its columns.
        values = [getattr(row, name) for name in names]
    for position, prepare in _preparers(type(row), names):
        if values[position] is not None:
            values[position] = prepare(values[position], database)
    return values


@lru_cache(maxsize=512)
def _preparers(model: type[Model], names: tuple[str, ...]) -> list[tuple[int, Any]]:
    """Return the position and converter of each value that the driver cannot take as it is."""
    plain: tuple[type, ...] = (CharField, TextField, IntegerField, BooleanField, ForeignKey)
    if _database().vendor == "postgresql":
        plain += (DateTimeField, UUIDField)
    fields = enumerate(map(_fields(model).__getitem__, names))
    return [
        (n, _to_json if _is_plain_json(field) else field.get_db_prep_save)
        for n, field in fields
        if not isinstance(field, plain)
    ]


def _is_plain_json(field: Any) -> bool:
    return type(field) is JSONField and field.encoder is None and field.decoder is None


def _to_json(value: object, database: Database) -> str:
    return json.dumps(value)


def _from_json(text: str, column: object, database: Database) -> Any:
    # Most of these columns are empty, and starting the parser takes far longer than this.
    return {} if text == "{}" else [] if text == "[]" else json.loads(text)


@cache
def _fields(model: type[Model]) -> dict[str, Any]:
    return {field.attname: field for field in model._meta.fields}


@cache
def _defaults(model: type[Model]) -> tuple[dict[str, Any], dict[str, Any], set[str]]:
    """Return the constant defaults, the functions that make the others, and names with setters."""
    fields = _fields(model)
    makers = {n: f.default for n, f in fields.items() if f.has_default() and callable(f.default)}
    constants = {name: field.get_default() for name, field in fields.items() if name not in makers}
    setters = {f.name for f in fields.values() if isinstance(f, ForeignKey | PhraseField)}
    return constants, makers, setters


@cache
def _converters(model: type[Model]) -> list[tuple[int, Any, Any]]:
    sources = [field.get_col(model._meta.db_table) for field in _fields(model).values()]
    return [
        (position, source, convert)
        for position, source in enumerate(sources)
        for convert in _converters_of(source)
    ]


def _converters_of(source: Any) -> list[Any]:
    if _is_plain_json(source.field):
        return [_from_json]
    database = _database()
    return [*database.ops.get_db_converters(source), *source.get_db_converters(database)]


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


@cache
def _select_sql(model: type[Model], where: str) -> str:
    sql = f"SELECT {columns(model)} FROM {model._meta.db_table} WHERE {where}"  # noqa: S608
    ordering = _quoted(map(str, model._meta.ordering or ()))
    return f"{sql} ORDER BY {ordering}" if ordering else sql


@cache
def _insert_sql(model: type[Model], *, has_key: bool) -> tuple[str, tuple[str, ...]]:
    names = tuple(name for name in _fields(model) if name != "id" or has_key)
    table, marks = model._meta.db_table, ", ".join(["%s"] * len(names))
    key = _with_fixed_type(model._meta.pk)
    return f"INSERT INTO {table} ({_quoted(names)}) VALUES ({marks}) RETURNING {key}", names  # noqa: S608


@lru_cache(maxsize=512)
def _update_sql(model: type[Model], names: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    # Setting the key, even to itself, makes SQLite search every table that refers to this one.
    names = tuple(name for name in names if name != "id")
    assignments = ", ".join(f'"{name}" = %s' for name in names)
    return f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s", (*names, "id")  # noqa: S608
