from collections.abc import Iterable
from typing import Any

from django.db import models


def money_field(**options: Any) -> Any:
    # Three places for dinars; fifteen digits is what SQLite keeps exactly.
    return models.DecimalField(max_digits=15, decimal_places=3, **options)


def one_of(field: str, values: Iterable[str]) -> models.CheckConstraint:
    return models.CheckConstraint(
        name=f"%(class)s_known_{field}",
        condition=models.Q(**{f"{field}__in": [str(value) for value in values]}),
    )
