"""Payments in the layout of Stripe's export."""

import re
from collections.abc import Sequence
from datetime import UTC

from support.importers import cells
from support.importers.cells import Habits, Row
from support.importers.records import PaymentRecord
from support.importers.table import Layout, plain

STRIPE = Layout(
    "Stripe's payments export",
    {
        "number": ["id"],
        "intent": ["PaymentIntent ID"],
        "paid_at": ["Created date (UTC)", "Created (UTC)"],
        "total": ["Amount"],
        "refunded": ["Amount Refunded"],
        "currency": ["Currency"],
        "captured": ["Captured"],
        "status": ["Status"],
        "email": ["Customer Email"],
        "description": ["Description"],
        "order": ["order_id (metadata)"],
        "order_number": ["order_number (metadata)", "order_name (metadata)"],
        "client_reference": ["Client Reference ID"],
    },
    required=["number", "paid_at", "total", "currency", "status"],
)

_RECEIVED = ("paid", "succeeded", "refunded", "partiallyrefunded", "partialrefund")
_MENTION = re.compile(r"(?:\border\W*(?:no\b|number\b)?\W*|#)([\w-]{0,64}\d[\w-]*)", re.IGNORECASE)


def is_received(row: Row) -> bool:
    is_captured = "captured" not in row.cells or row.choice("captured", cells.TRUTHS)
    return is_captured and row.read("status", plain) in _RECEIVED


def read(rows: Sequence[Row], habits: Habits) -> PaymentRecord | None:
    """None for a charge that brought in no money."""
    row = rows[0]
    for other in rows[1:]:
        if other.cells != row.cells:
            raise other.fault("number", f"row {row.number} has this id and other values.")
    if not is_received(row):
        return None
    currency = row.read("currency", cells.currency)
    if not (amount := row.amount("total", currency, habits)):
        return None
    numbers = (row.text(column, 500) for column in ("order", "order_number"))
    # A client reference is whatever the shop chose: as often a customer's id as an order's.
    mentions = [row.text("client_reference", 500), *_MENTION.findall(row.text("description", 5000))]
    return PaymentRecord(
        references=tuple(filter(None, [row.text("intent", 255), row.text("number", 255)])),
        amount=amount,
        refunded=row.amount("refunded", currency, habits) if "refunded" in row.cells else None,
        currency=currency,
        paid_at=row.moment("paid_at", UTC, habits),
        email=row.text("email", 512).lower(),
        order_numbers=tuple(filter(None, numbers)),
        mentions=tuple(filter(None, mentions[:6])),
        knows_intent="intent" in row.table.headers,
        fault=row.fault,
    )
