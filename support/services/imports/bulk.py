"""Inserts a batch of rows in one statement.

`bulk_create` compiles each value by itself. That was most of an import's time, and on SQLite all
of that time is spent holding the lock that chat waits for.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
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
    defaults = [field.get_db_prep_save(field.get_default(), database) for field in others]
    prepared = [_prepared(field, [row[field.attname] for row in rows], database) for field in given]
    values = [value for row in zip(*prepared, strict=True) for value in (*row, *defaults)]
    columns = ", ".join(f'"{field.column}"' for field in given + others)
    marks = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * len(rows))
    with database.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({columns}) VALUES {marks} RETURNING {key}, id",  # noqa: S608
            values,
        )
        return dict(cursor.fetchall())


def _prepared(field: Any, values: list[Any], database: Any) -> list[Any]:
    if isinstance(field, JSONField):
        return [field.get_db_prep_save(value, database) for value in values]
    distinct = {value: field.get_db_prep_save(value, database) for value in set(values)}
    return [distinct[value] for value in values]
