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
# Such a payment is a second charge only this soon after the first. Later, it may as well be for
# an order that we have not been sent.
SAME_CHECKOUT = timedelta(hours=1)


def store(
    records: Sequence[PaymentRecord], changes: Changes, *, lower_refunds: bool = False
) -> None:
    """Inside `importing`."""
    candidates = _Candidates(records)
    matched = []
    for record in records:
        if (order := candidates.order_of(record)) is None:
            changes.count(UNMATCHED, record.references[0])
        elif order.currency != record.currency:
            raise record.fault("currency", f"its order, {order}, is in {order.currency}.")
        else:
            doubt = abs(order.created_at - record.paid_at) if candidates.is_guess(record) else None
            matched.append((doubt, order, record))
    # The surest first, so that a guess never takes their place.
    matched.sort(key=lambda match: (match[0] is not None, match[0] or timedelta()))
    for doubt, order, record in matched:
        payments = statements.select(Payment, "order_id = %s", order.pk)
        gaps = [abs(p.paid_at - record.paid_at) for p in payments if _is_at_stripe(p)]
        if doubt is not None and gaps and min(gaps) > SAME_CHECKOUT:
            changes.count(UNMATCHED, record.references[0])
            continue
        what = _attach(order, payments, record, lower_refunds=lower_refunds)
        changes.count(what, record.references[0], f"order {order}")
        changes.sums[record.currency] += record.amount


def _spellings(number: str) -> set[str]:
    return {number, number.removeprefix("#"), f"#{number.removeprefix('#')}"}


class _Candidates:
    """Every order that a batch could belong to, read and locked together."""

    def __init__(self, records: Sequence[PaymentRecord]) -> None:
        references = [reference for record in records for reference in record.references]
        self._attached: dict[str, list[int]] = defaultdict(list)
        known = Payment.objects.filter(reference__in=references)
        for reference, order_id in known.values_list("reference", "order_id"):
            self._attached[reference].append(order_id)
        self._people = accounts.by_address({record.email for record in records if record.email})
        numbers = {s for r in records for n in r.order_numbers + r.mentions for s in _spellings(n)}
        self._orders: dict[int, Order] = {}
        for wanted in (
            Q(pk__in=[pk for pks in self._attached.values() for pk in pks]),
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
        attached = {pk for name in record.references for pk in self._attached.get(name, [])}
        theirs = [o for pk in self._people.get(record.email, []) for o in self._by_customer[pk]]

        def has_its_total(order: Order) -> bool:
            return (order.total, order.currency) == (record.amount, record.currency)

        if attached:
            fits = [self._orders[pk] for pk in attached]
        elif record.order_numbers:
            # A shop's own id for one order can be the number of another.
            named = self._numbered(record.order_numbers)
            fits = [o for o in named if o in theirs or has_its_total(o) or not record.email]
        elif record.mentions:
            # Free text, so it must not point to someone else's order.
            named = self._numbered(record.mentions)
            fits = [o for o in named if (o in theirs if record.email else has_its_total(o))]
        else:
            fits = [
                order
                for order in theirs
                if has_its_total(order) and abs(order.created_at - record.paid_at) <= NEAR
            ]
        return fits[0] if len(fits) == 1 else None

    def is_guess(self, record: PaymentRecord) -> bool:
        is_attached = any(reference in self._attached for reference in record.references)
        return not (is_attached or record.order_numbers or record.mentions)

    def _numbered(self, numbers: Sequence[str]) -> list[Order]:
        spellings = {spelling for number in numbers for spelling in _spellings(number)}
        return [self._by_number[s] for s in spellings if s in self._by_number]


def _is_at_stripe(payment: Payment) -> bool:
    return not payment.is_implied or payment.reference.startswith(("pi_", "ch_"))


def _attach(
    order: Order, payments: list[Payment], record: PaymentRecord, *, lower_refunds: bool
) -> str:
    same = [payment for payment in payments if payment.reference in record.references]
    if not same and not record.knows_intent:
        _refuse_another_name(order, payments, record)
    # What the order only implied was paid, this is the payment of.
    stand_ins = [payment for payment in payments if not _is_at_stripe(payment)]
    payment = next(iter(same + stand_ins), None) or Payment(order_id=order.pk)
    refunded = Decimal(payment.refunded_reported)
    if lower_refunds and record.refunded is not None and record.refunded < refunded:
        order.refunded_reported = order.refunded_elsewhere = refunded = Decimal(0)
    refunded = max(refunded, record.refunded or Decimal(0))
    is_known = bool(same) and not payment.is_implied
    if is_known and (payment.amount, payment.refunded_reported) == (record.amount, refunded):
        return UNCHANGED
    payment.reference = payment.reference if same else record.references[0]
    payment.amount, payment.paid_at = record.amount, record.paid_at
    payment.refunded_reported, payment.is_implied = refunded, False
    others = sum(other.refunded_reported for other in payments if other is not payment)
    (statements.update if payment.pk else statements.insert)(payment)
    if refunded or is_known:
        take_report(order, others + refunded)
        statements.update(order, ["refunded_reported", "refunded_elsewhere"])
    return CHANGED if is_known else NEW


def _refuse_another_name(order: Order, payments: list[Payment], record: PaymentRecord) -> None:
    """A payment has two ids. Taken for two payments, it would look like a double charge."""
    for payment in filter(_is_at_stripe, payments):
        if payment.amount == record.amount and payment.reference[:3] != record.references[0][:3]:
            raise record.fault(
                "intent",
                f"it is needed to tell whether this is the payment {payment} that order {order} "
                "already has. Export from Stripe again, with all columns.",
            )
