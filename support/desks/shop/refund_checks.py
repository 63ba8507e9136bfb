"""Checks whether an order can be refunded, and gathers the facts for rules and reviewers."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from itertools import takewhile
from typing import Any

from django.utils.translation import gettext, gettext_noop, ngettext

from support import money
from support.desks.shop import notices
from support.desks.shop.tools import orders
from support.models import Order, Refund, site
from support.models.orders import Ledger
from support.tools import Fact, Finding, Refused, joined

FACTS = {
    "amount": Fact(gettext_noop("Amount"), Decimal, is_harmless=True),
    "currency": Fact(gettext_noop("Currency"), str, is_harmless=True),
    "order_status": Fact(gettext_noop("Status of the order"), Order.Status, is_harmless=True),
    "order_total": Fact(
        gettext_noop("Total of the order"), Decimal, is_harmless=True, bounds_amount=True
    ),
    "paid": Fact(gettext_noop("Paid"), Decimal, is_harmless=True, bounds_amount=True),
    "disputed": Fact(gettext_noop("Disputed"), Decimal, is_harmless=True),
    "refunded": Fact(gettext_noop("Refunded before"), Decimal, is_harmless=True),
    "refunded_with_this": Fact(
        gettext_noop("Refunded, with this one"), Decimal, is_harmless=True, is_running_total=True
    ),
    "unrefunded_overcharge": Fact(
        gettext_noop("Overpaid and not refunded"), Decimal, is_harmless=True
    ),
    "covered_by_second_charge": Fact(
        gettext_noop("Covered by a second charge"), bool, is_harmless=True
    ),
    "days_since_delivery": Fact(gettext_noop("Days since delivery"), int, is_harmless=True),
    "other_requests_waiting": Fact(gettext_noop("Other requests waiting"), int, is_harmless=True),
    "reason_says_charged_twice": Fact(
        gettext_noop("The reason says charged twice"), None, is_harmless=True
    ),
    "needs_checking": Fact(gettext_noop("Marked for checking"), None, is_harmless=True),
}
# This only decides whether reviewers see a warning, so a missed phrase costs no money.
_CHARGED_TWICE = re.compile(
    r"\b(twice|two times|duplicated?|double[ -]?(charg|bill|pa[iy]|debit)\w*|overcharg\w*"
    r"|(second|extra|two|2) (charge|payment|debit)s?|(charged|billed) (\w+ )?again)\b",
    re.IGNORECASE,
)


def check(
    order: Order, amount: Decimal, call_id: str, *, reason: str = "", is_computed: bool = False
) -> Finding:
    """Return the facts of this refund, or raise `Refused`. The order must be locked."""
    ledger = order.ledger()
    # An approved call is checked again, and must not be counted against itself.
    others = replace(ledger, refunds=[r for r in ledger.refunds if r.call_id != call_id])
    if refusal := why_not(amount, others, is_computed=is_computed):
        raise Refused(refusal)
    return finding_for(ledger, amount, call_id, reason=reason)


def finding_for(ledger: Ledger, amount: Decimal, call_id: str, *, reason: str = "") -> Finding:
    """Return the facts and terms of giving this much back, by a refund or with a change."""
    order, currency = ledger.order, ledger.order.currency
    ledger = _ledger_before_call(ledger, call_id)
    # A swap or an exchange that lowers the total also leaves more paid than the order costs.
    may_be_charged_twice = len(ledger.payments) > 1 or not (order.changed_here_at or order.in_store)
    return Finding(
        summary=notices.REFUND(amount=money.spelled(amount, currency), order=order),
        subject=orders.subject_of(order),
        facts={
            "amount": money.plain(amount, currency),
            "currency": currency,
            "order_status": order.status,
            "order_total": money.plain(order.total, currency),
            "paid": money.plain(ledger.paid, currency),
            "disputed": money.plain(ledger.disputed, currency),
            "refunded": money.plain(ledger.refunded, currency),
            "refunded_with_this": money.plain(ledger.refunded + amount, currency),
            "unrefunded_overcharge": money.plain(ledger.overcharge, currency),
            "covered_by_second_charge": may_be_charged_twice and amount <= ledger.overcharge,
            "days_since_delivery": orders.days_since_delivery(order),
            "other_requests_waiting": len(orders.waiting_amounts(order, besides=call_id)),
            **({"reason_says_charged_twice": True} if _CHARGED_TWICE.search(reason) else {}),
            **({"needs_checking": order.get_doubt_display()} if order.doubt else {}),
        },
        terms={
            "currency": currency,
            "order_total": money.plain(order.total, currency),
            "order_status": order.status,
            "items": order.items,
            "paid": money.plain(ledger.paid, currency),
            "disputed": money.plain(ledger.disputed, currency),
            "refunded_elsewhere": money.plain(order.refunded_elsewhere, currency),
        },
    )


def warnings(facts: Mapping[str, Any]) -> list[str]:
    return [*window_warnings(facts), *money_warnings(facts)]


def window_warnings(facts: Mapping[str, Any]) -> list[str]:
    days, window = facts.get("days_since_delivery"), site.current().refund_window_days
    found = []
    if days is None and facts.get("order_status") in ("shipped", "delivered"):
        text = gettext("The delivery date is unknown, and so is the %(window)s-day window.")
        found.append(text % {"window": window})
    elif days is not None and days > window:
        text = ngettext(
            "Delivered %(days)s day ago, past the %(window)s-day window.",
            "Delivered %(days)s days ago, past the %(window)s-day window.",
            days,
        )
        found.append(text % {"days": days, "window": window})
    return found


def money_warnings(facts: Mapping[str, Any]) -> list[str]:
    found = []
    if Decimal(facts.get("unrefunded_overcharge", 0)):
        if not facts.get("covered_by_second_charge"):
            found.append(gettext("This is more than the unrefunded second charge."))
    elif facts.get("reason_says_charged_twice") or _was_overpaid(facts):
        found.append(gettext("The order has no unrefunded second charge."))
    if disputed := Decimal(facts.get("disputed", 0)):
        amount = money.spelled(disputed, facts["currency"])
        found.append(gettext("%(amount)s is disputed with the bank.") % {"amount": amount})
    if doubt := facts.get("needs_checking"):
        text = gettext("Check this order in the shop's own records. %(reason)s.")
        found.append(text % {"reason": doubt})
    if facts.get("other_requests_waiting"):
        found.append(gettext("Another refund request is waiting on this order."))
    return found


def _was_overpaid(facts: Mapping[str, Any]) -> bool:
    return Decimal(facts.get("paid", 0)) > Decimal(facts.get("order_total", 0))


def _ledger_before_call(ledger: Ledger, call_id: str) -> Ledger:
    """Return the ledger without this call's refund and any that were approved after it.

    The later ones were checked with this one already counted.
    """
    held = [refund for refund in ledger.refunds if refund.status not in Refund.VOID]
    earlier = takewhile(lambda refund: refund.call_id != call_id, held)
    return replace(ledger, refunds=list(earlier))


def why_not(amount: Decimal, ledger: Ledger, *, is_computed: bool = False) -> str:
    """Return why this amount cannot be given back, or "" if it can.

    An amount that code computed may exceed the total, as after a swap that lowered it.
    """
    order, currency = ledger.order, ledger.order.currency
    if not money.is_exact(amount, currency):
        return notices.INEXACT_AMOUNT(currency=currency, step=f"{money.smallest_unit(currency):f}")
    if not ledger.is_known:
        return notices.PAYMENT_UNKNOWN(order=order)
    if not ledger.paid:
        return notices.NOT_PAID(order=order)
    if amount > order.total and not is_computed:
        return notices.MORE_THAN_TOTAL(total=money.spelled(order.total, currency))
    if amount > ledger.refundable:
        left = money.spelled(ledger.refundable, currency)
        return joined(notices.MORE_THAN_LEFT(amount=left, order=order), *orders.money_notes(ledger))
    return ""
