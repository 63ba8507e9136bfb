"""Amounts are decimals in major units, exact to their currency's smallest coin."""

from decimal import Decimal
from functools import cache

from babel.numbers import get_currency_precision


@cache
def smallest_unit(currency: str) -> Decimal:
    return Decimal(1).scaleb(-get_currency_precision(currency))


def is_exact(amount: Decimal, currency: str) -> bool:
    return amount == amount.quantize(smallest_unit(currency))


def plain(amount: Decimal, currency: str) -> str:
    """`49.99`, for programs and models."""
    return f"{amount.quantize(smallest_unit(currency)):f}"


def spelled(amount: Decimal, currency: str) -> str:
    """`1,049.99 USD`, for people. The code, because many currencies share a sign."""
    return f"{amount.quantize(smallest_unit(currency)):,f} {currency}"
