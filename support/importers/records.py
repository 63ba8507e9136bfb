"""An order or a payment as another system tells it. `None` is what that system did not say."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from support.importers.errors import BadFile


@dataclass(frozen=True, kw_only=True)
class Record:
    currency: str
    email: str
    refunded: Decimal | None
    # Names the place of a fault that shows only beside what is stored.
    fault: Callable[[str, str], BadFile]


@dataclass(frozen=True, kw_only=True)
class OrderRecord(Record):
    number: str
    status: str | None
    # False where "shipped" or "processing" may only mean that it knows no better.
    knows_delivery: bool
    total: Decimal
    paid: Decimal
    created_at: datetime
    paid_at: datetime | None = None
    delivered_at: datetime | None = None
    payment_reference: str = ""
    tracking: str | None = None
    items: list[dict[str, Any]] | None = None
    # When the other system last changed it, if it says.
    updated_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class PaymentRecord(Record):
    # The payment intent's id first, where there is one.
    references: tuple[str, ...]
    amount: Decimal
    paid_at: datetime
    # False for a file with no column for the intent, which may be how we know this payment.
    knows_intent: bool
    # What is given as its order's number, and what only may be that.
    order_numbers: tuple[str, ...]
    mentions: tuple[str, ...]
