"""Inserts a batch of rows in one statement.

`bulk_create` compiles each value by itself. That was most of an import's time, and on SQLite all
of that time is spent holding the lock that chat waits for.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import JSONField, Model


def insert(
    model: type[Model], rows: Sequence[Mapping[str, Any]], *, key: str = "id"
) -> dict[Any, int]:
    """Rows all name the same columns; the rest take their defaults. Gives each id by its `key`."""
    if not rows:
        return {}
    database = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in model._meta.fields if not field.primary_key]
    given = [field for field in fields if field.attname in rows[0]]
    others = [field for field in fields if field not in given]
    columns = {
        **{f: _prepared(f, [row[f.attname] for row in rows], database) for f in given},
        **{f: _prepared(f, [f.get_default()], database) * len(rows) for f in others},
    }
    names = ", ".join(f'"{field.column}"' for field in columns)
    source, values = (_as_arrays if database.vendor == "postgresql" else _as_rows)(columns)
    with database.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({names}) {source} RETURNING {key}, id", values
        )
        return dict(cursor.fetchall())


def _as_rows(columns: Mapping[Any, list[Any]]) -> tuple[str, list[Any]]:
    rows = list(zip(*columns.values(), strict=True))
    marks = ", ".join([f"({', '.join(['%s'] * len(columns))})"] * len(rows))
    return f"VALUES {marks}", [value for row in rows for value in row]


def _as_arrays(columns: Mapping[Any, list[Any]]) -> tuple[str, list[Any]]:
    """psycopg is slow to find thousands of placeholders, so each column gets one."""
    # Without its size: a cast to varchar(64) would cut a longer value short, not refuse it.
    kinds = [field.db_type(connection).partition("(")[0] for field in columns]
    marks = ", ".join(f"%s::{kind}[]" for kind in kinds)
    return f"SELECT * FROM unnest({marks})", list(columns.values())  # noqa: S608


def _prepared(field: Any, values: list[Any], database: Any) -> list[Any]:
    if isinstance(field, JSONField):
        return [field.get_db_prep_save(value, database) for value in values]
    distinct = {value: field.get_db_prep_save(value, database) for value in set(values)}
    return [distinct[value] for value in values]
