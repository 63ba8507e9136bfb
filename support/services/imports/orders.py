"""Adds and updates orders, a batch at a time."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import prefetch_related_objects
from django.utils import timezone

from support.importers.records import OrderRecord
from support.models import Order, Payment, statements
from support.services.imports import accounts, bulk
from support.services.imports.changes import CHANGED, NEW, UNCHANGED, Changes
from support.services.imports.refunded import take_report

Status = Order.Status

OUT_OF_DATE = "outdated"
_COMPARED = [
    "customer_id",
    "status",
    "total",
    "currency",
    "items",
    "tracking",
    "created_at",
    "delivered_at",
    "refunded_elsewhere",
    "refunded_reported",
]


def store(records: Sequence[OrderRecord], changes: Changes, *, lower_refunds: bool = False) -> None:
    """Inside `importing`. Locking the orders makes a refund's check wait for what we write."""
    now = timezone.now()
    rows = Order.objects.filter(number__in=[record.number for record in records])
    stored = {order.number: order for order in rows.select_for_update(no_key=True).order_by()}
    prefetch_related_objects(list(stored.values()), "payments", "refunds")
    # Someone who was erased is not brought back by the next export.
    erased = set(
        rows.exclude(customer__erased_at=None)
        .filter(customer__isnull=False)
        .values_list("number", flat=True)
    )
    customers, made = accounts.customers(
        {r.email for r in records if r.email and r.number not in erased}
    )
    changes.notes["New customers"] += made

    new: list[tuple[Order, OrderRecord]] = []
    current: list[int] = []
    for record in records:
        order = stored.get(record.number) or Order(number=record.number, status=Status.PROCESSING)
        if _is_older(record.updated_at, order.source_updated_at):
            changes.count(OUT_OF_DATE, order.number)
            continue
        before = _values(order) if order.pk else {}
        if record.number not in erased:
            order.customer_id = customers.get(record.email, order.customer_id)
            order.tracking = order.tracking if record.tracking is None else record.tracking
        _assign(order, record, changes, lower_refunds=lower_refunds)
        order.synced_at = now
        if order.pk:
            _update(order, record, before, changes)
            current.append(order.pk)
        else:
            new.append((order, record))
            changes.count(NEW, order.number)
    Order.objects.filter(pk__in=current).update(synced_at=now)
    ids = bulk.insert(Order, [vars(order) for order, _ in new], key="number")
    bulk.insert(Payment, [_payment(ids[r.number], r) for _, r in new if r.paid])


def _is_older(given: datetime | None, stored: datetime | None) -> bool:
    return given is not None and stored is not None and given < stored


def _values(order: Order) -> dict[str, Any]:
    return {name: getattr(order, name) for name in _COMPARED}


def _assign(order: Order, record: OrderRecord, changes: Changes, *, lower_refunds: bool) -> None:
    if order.pk and order.currency != record.currency and _has_own_money(order):
        raise record.fault("currency", f"order {order} has money recorded in {order.currency}.")
    is_final = order.status in (Status.DELIVERED, Status.CANCELLED) and not record.knows_delivery
    if record.status == Status.CANCELLED or (record.status and not is_final):
        order.status = record.status
    order.total, order.currency, order.created_at = record.total, record.currency, record.created_at
    order.items = order.items if record.items is None else record.items
    order.delivered_at = record.delivered_at or order.delivered_at
    order.source_updated_at = record.updated_at or order.source_updated_at
    if record.refunded is not None:
        if record.refunded < order.refunded_reported and lower_refunds:
            order.refunded_reported = order.refunded_elsewhere = 0
        elif record.refunded < order.refunded_reported:
            changes.notes["Showing less refunded than we know of, which was kept"] += 1
        take_report(order, record.refunded)
    changes.sums[order.currency] += order.total
    changes.notes["Without an email address, so only staff see them"] += order.customer_id is None
    changes.notes["Unpaid, so not refundable"] += not record.paid and bool(record.total)


def _has_own_money(order: Order) -> bool:
    return bool(order.refunds.all()) or any(not p.is_implied for p in order.payments.all())


def _update(order: Order, record: OrderRecord, before: dict[str, Any], changes: Changes) -> None:
    changed = [name for name, value in _values(order).items() if value != before[name]]
    if changed or record.updated_at:
        statements.update(order, [*changed, "source_updated_at"])
    changed += ["payment"] * _update_payment(order, record)
    detail = ", ".join(name.removesuffix("_id").replace("_", " ") for name in changed)
    changes.count(CHANGED if changed else UNCHANGED, order.number, detail)


def _update_payment(order: Order, record: OrderRecord) -> bool:
    payments = list(order.payments.all())
    if any(not payment.is_implied for payment in payments):
        return False  # The payment service knows better than the shop.
    if not payments:
        return bool(record.paid and bulk.insert(Payment, [_payment(order.pk, record)]))
    payment = payments[0]
    is_in_use = any(refund.payment_id == payment.pk for refund in order.refunds.all())
    if not record.paid:
        return not is_in_use and bool(payment.delete())
    # A refund that was sent is followed by this reference.
    reference = payment.reference if is_in_use else record.payment_reference or payment.reference
    if (payment.amount, payment.reference) == (record.paid, reference):
        return False
    payment.amount, payment.reference = record.paid, reference
    statements.update(payment)
    return True


def _payment(order_id: int, record: OrderRecord) -> dict[str, Any]:
    return {
        "order_id": order_id,
        "amount": record.paid,
        "reference": record.payment_reference,
        "paid_at": record.paid_at or record.created_at,
        "is_implied": True,
    }
