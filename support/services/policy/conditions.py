"""Finds conditions that no call could meet, which would make a rule silently useless."""

from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from itertools import product
from typing import Any

from babel.numbers import is_currency
from pydantic import TypeAdapter

from support.guardrail import BOUNDS, Proof, meets, number_in
from support.text import storable_json
from support.tools import Tool

Schema = Mapping[str, Any]
LOWER, UPPER = ("min", "over"), ("max", "under")


def facts_of(tool: Tool[Any]) -> dict[str, Schema]:
    """Return a JSON schema for each fact that a rule for this tool may test."""
    kinds = {**tool.fact_types, "read_others_text": bool, "has_photo": bool, "identified_by": str}
    schemas = {name: _schema_of(kind) for name, kind in kinds.items()}
    schemas["identified_by"] = {"enum": [proof.value for proof in Proof]}
    return schemas | {"currency": {"format": "currency"}} if "currency" in kinds else schemas


@lru_cache(maxsize=256)
def _schema_of(kind: Any) -> Schema:
    return TypeAdapter(float if kind is Decimal else kind).json_schema()


def problem(conditions: object, known: Mapping[str, Schema]) -> str:
    if not isinstance(conditions, dict):
        return "Give names and values, as an object."
    for name, want in conditions.items():
        if name not in known:
            return f"{name!r} is not one of: {', '.join(sorted(known))}."
        for option in want if want and isinstance(want, list) else [want]:
            if found := _problem_with(name, option, known[name]):
                return found
    return ""


def _problem_with(name: str, option: Any, schema: Schema) -> str:
    if isinstance(option, dict) and not are_bounds(option):
        return (
            f"The bounds of {name!r} must be numbers named min and max, or over and under, "
            "that some number lies between."
        )
    if option is None or isinstance(option, list):
        return f"{name!r} needs a value: what is unknown matches no rule."
    if storable_json(option) != option:
        return f"The value of {name!r} cannot be stored."
    if needed := _needed_instead(option, schema):
        return f"{name!r} must be {needed}."
    return ""


def are_bounds(bounds: Mapping[str, Any]) -> bool:
    """Return whether these are bounds that some number meets."""
    if not bounds or any(end not in BOUNDS or number_in(n) is None for end, n in bounds.items()):
        return False
    return all(
        meets(bounds[high], {low: bounds[low]}) and meets(bounds[low], {high: bounds[high]})
        for low, high in product(LOWER, UPPER)
        if low in bounds and high in bounds
    )


def _needed_instead(option: Any, schema: object) -> str:
    """Return what the schema needs in place of this value, or a blank if the value may do."""
    match schema:
        case {"enum": [*values]} if not any(meets(value, option) for value in values):
            return f"one of: {', '.join(map(str, values))}"
        case {"anyOf": [*choices]}:
            needs = [_needed_instead(option, c) for c in choices if c != {"type": "null"}]
            return " or ".join(needs) if all(needs) else ""
        case {"format": "currency"} if not is_currency(str(option)):
            return "a currency code in capitals, such as USD"
        case {"type": "boolean"} if not isinstance(option, bool):
            return "true or false, without quotes"
        case {"type": "number" | "integer"} if not isinstance(option, dict):
            return "a number" if number_in(option) is None else ""
        case {"type": "string"} if isinstance(option, bool):
            return "text"
    return ""
