"""Inserts a batch of rows in one statement.

`bulk_create` compiles each value by itself. That was most of an import's time, and on SQLite all
of that time is spent holding the lock that chat waits for.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import JSONField, Model


def prefer_indexes() -> None:
    """Keep PostgreSQL from scanning whole tables for each batch, until this transaction ends.

    It has no statistics on rows that an import has just added, and so takes a list of 500 values
    to match most of a table.
    """
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "postgresql":
        with database.cursor() as cursor:
            cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")


def analyse(*models: type[Model]) -> None:
    """Have PostgreSQL measure tables that an import has filled, so that it uses their indexes."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "postgresql":
        tables = ", ".join(model._meta.db_table for model in models)
        with database.cursor() as cursor:
            # Waiting for a table that autovacuum holds could time out, and fail the import.
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {tables}")


def insert(
    model: type[Model], rows: Sequence[Mapping[str, Any]], *, key: str = "id"
) -> dict[Any, int]:
    """Insert the rows, and return their ids by `key`.

    All rows must name the same columns. Other columns take their defaults.
    """
    if not rows:
        return {}
    database = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in model._meta.fields if not field.primary_key]
    defaults = {f.attname: f.get_default() for f in fields if f.attname not in rows[0]}
    whole = [{**defaults, **row} for row in rows]
    table, names = model._meta.db_table, ", ".join(f'"{field.column}"' for field in fields)
    if database.vendor == "postgresql":
        # psycopg adapts values one by one in Python. The server reads JSON much sooner.
        source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %s)"  # noqa: S608
        columns = [(field.column, field.attname) for field in fields]
        records = [{column: row[name] for column, name in columns} for row in whole]
        values = [json.dumps(records, default=str, ensure_ascii=False)]
    else:
        source, values = _as_values(fields, whole, database)
    with database.cursor() as cursor:
        cursor.execute(f"INSERT INTO {table} ({names}) {source} RETURNING {key}, id", values)
        return dict(cursor.fetchall())


def _as_values(
    fields: Sequence[Any], rows: Sequence[Mapping[str, Any]], database: Any
) -> tuple[str, list[Any]]:
    columns = [_prepared(f, [row[f.attname] for row in rows], database) for f in fields]
    marks = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * len(rows))
    return f"VALUES {marks}", [value for row in zip(*columns, strict=True) for value in row]


def _prepared(field: Any, values: list[Any], database: Any) -> list[Any]:
    if isinstance(field, JSONField):
        return [field.get_db_prep_save(value, database) for value in values]
    distinct = {value: field.get_db_prep_save(value, database) for value in set(values)}
    return [distinct[value] for value in values]
