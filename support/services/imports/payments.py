"""Attaches a payment service's payments to orders, a batch at a time."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal

from django.db.models import Q

from support.importers.records import PaymentRecord
from support.models import Order, Payment, statements
from support.services.imports import accounts
from support.services.imports.changes import CHANGED, NEW, UNCHANGED, Changes
from support.services.imports.refunded import take_report

UNMATCHED = "matching no order"
# How far apart an order and its payment may be, where only the person and the sum join them.
NEAR = timedelta(days=1)


def store(records: Sequence[PaymentRecord], changes: Changes) -> None:
    """Inside `importing`."""
    candidates = _Candidates(records)
    for record in records:
        if (order := candidates.order_of(record)) is None:
            changes.count(UNMATCHED, record.references[0])
            continue
        if order.currency != record.currency:
            raise record.fault("currency", f"its order, {order}, is in {order.currency}.")
        changes.count(_attach(order, record), record.references[0], f"order {order}")
        changes.sums[record.currency] += record.amount


def _spellings(number: str) -> set[str]:
    return {number, number.removeprefix("#"), f"#{number.removeprefix('#')}"}


class _Candidates:
    """Every order that a batch could belong to, read and locked together."""

    def __init__(self, records: Sequence[PaymentRecord]) -> None:
        references = [reference for record in records for reference in record.references]
        self._attached = dict(
            Payment.objects.filter(reference__in=references).values_list("reference", "order_id")
        )
        self._people = accounts.by_address({record.email for record in records if record.email})
        numbers = {s for r in records for n in r.order_numbers + r.mentions for s in _spellings(n)}
        self._orders: dict[int, Order] = {}
        for wanted in (
            Q(pk__in=self._attached.values()),
            Q(number__in=numbers),
            Q(customer__in=[pk for pks in self._people.values() for pk in pks]),
        ):
            rows = Order.objects.filter(wanted).select_for_update(no_key=True)
            self._orders |= {order.pk: order for order in rows}
        self._by_number = {order.number: order for order in self._orders.values()}
        self._by_customer = defaultdict(list)
        for order in self._orders.values():
            self._by_customer[order.customer_id].append(order)

    def order_of(self, record: PaymentRecord) -> Order | None:
        """By the surest sign that it has, and only if that points to one order."""
        for reference in record.references:
            if reference in self._attached:
                return self._orders[self._attached[reference]]
        theirs = [o for pk in self._people.get(record.email, []) for o in self._by_customer[pk]]
        if record.order_numbers:
            fits = self._numbered(record.order_numbers)
        elif record.mentions:
            # Free text, so it must not point to someone else's order.
            fits = [o for o in self._numbered(record.mentions) if o in theirs or not record.email]
        else:
            fits = [
                order
                for order in theirs
                if (order.total, order.currency) == (record.amount, record.currency)
                and abs(order.created_at - record.paid_at) <= NEAR
            ]
        return fits[0] if len(fits) == 1 else None

    def _numbered(self, numbers: Sequence[str]) -> list[Order]:
        spellings = {spelling for number in numbers for spelling in _spellings(number)}
        return [self._by_number[s] for s in spellings if s in self._by_number]


def _attach(order: Order, record: PaymentRecord) -> str:
    payments = statements.select(Payment, "order_id = %s", order.pk)
    same = [payment for payment in payments if payment.reference in record.references]
    # What the order only implied was paid, this is the payment of.
    stand_ins = [p for p in payments if p.is_implied and not p.reference.startswith(("pi_", "ch_"))]
    payment = next(iter(same + stand_ins), None) or Payment(order_id=order.pk)
    refunded = max(Decimal(payment.refunded_reported), record.refunded or Decimal(0))
    is_known = bool(same) and not payment.is_implied
    if is_known and (payment.amount, payment.refunded_reported) == (record.amount, refunded):
        return UNCHANGED
    payment.reference = payment.reference if same else record.references[0]
    payment.amount, payment.paid_at = record.amount, record.paid_at
    payment.refunded_reported, payment.is_implied = refunded, False
    others = sum(other.refunded_reported for other in payments if other is not payment)
    (statements.update if payment.pk else statements.insert)(payment)
    if refunded:
        take_report(order, others + refunded)
        statements.update(order, ["refunded_reported", "refunded_elsewhere"])
    return CHANGED if is_known else NEW
