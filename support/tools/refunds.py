from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Any

from django.conf import settings
from pydantic import Field, WithJsonSchema

from support import money
from support.guardrail import Finding, Refused, Risk
from support.models import Desk, Refund, ToolCall
from support.models.orders import Ledger
from support.tools import orders
from support.tools.base import Arguments, Context, Result, Tool

Amount = Annotated[
    Decimal,
    Field(gt=0, lt=10**12, allow_inf_nan=False),
    WithJsonSchema({"anyOf": [{"type": "number"}, {"type": "string"}]}),
]


class RefundArguments(Arguments):
    order_id: orders.OrderId
    amount: Amount = Field(description="In the order's currency, in major units, such as 12.50.")
    reason: str = Field(min_length=3, max_length=1000, description="Why, for the reviewer.")


class IssueRefund(Tool[RefundArguments]):
    name = "issue_refund"
    description = (
        "Ask for a refund on one of the customer's orders. Read the order first. Staff usually "
        "review it, so nothing is refunded until the result says so."
    )
    arguments = RefundArguments
    permission = "support.request_refund"
    risk = Risk.IRREVERSIBLE
    desks = (Desk.SHOP,)
    fact_names = frozenset(
        {
            "amount",
            "currency",
            "order_status",
            "order_total",
            "paid",
            "refunded",
            "refunded_with_this",
            "unrefunded_overcharge",
            "covered_by_second_charge",
            "days_since_delivery",
            "other_requests_waiting",
        }
    )

    def check(self, context: Context, arguments: RefundArguments) -> Finding:
        order = orders.own_order(context.run.customer_id, arguments.order_id, lock=True)
        amount, currency = arguments.amount, order.currency
        ledger = order.ledger()
        # An approved call is checked again, and must not be counted against itself.
        ledger = replace(
            ledger, refunds=[r for r in ledger.refunds if r.call_id != context.call_id]
        )
        _check_amount(amount, ledger)
        return Finding(
            summary=f"Refund {money.spelled(amount, currency)} on order {order}",
            subject=orders.subject_of(order),
            facts={
                "amount": money.plain(amount, currency),
                "currency": currency,
                "order_status": order.status,
                "order_total": money.plain(order.total, currency),
                "paid": money.plain(ledger.paid, currency),
                "refunded": money.plain(ledger.refunded, currency),
                "refunded_with_this": money.plain(ledger.refunded + amount, currency),
                "unrefunded_overcharge": money.plain(ledger.overcharge, currency),
                "covered_by_second_charge": amount <= ledger.overcharge,
                "days_since_delivery": orders.days_since_delivery(order),
                "other_requests_waiting": len(
                    orders.waiting_amounts(order, besides=context.call_id)
                ),
            },
        )

    def warnings(self, facts: Mapping[str, Any]) -> list[str]:
        days, window = facts.get("days_since_delivery"), settings.SUPPORT_REFUND_WINDOW_DAYS
        found = []
        if days is None and facts.get("order_status") in ("shipped", "delivered"):
            found.append(f"The delivery date is unknown, and so is the {window}-day window.")
        elif days is not None and days > window:
            found.append(f"Delivered {days} days ago, past the {window}-day window.")
        if not Decimal(facts.get("unrefunded_overcharge", 0)):
            found.append("The order has no unrefunded second charge.")
        elif not facts.get("covered_by_second_charge"):
            found.append("This is more than the unrefunded second charge.")
        if facts.get("other_requests_waiting"):
            found.append("Another refund request is waiting on this order.")
        return found

    def reserve(self, call: ToolCall, arguments: RefundArguments, approver_id: int | None) -> None:
        call.refund = Refund.objects.create(
            order=orders.own_order(call.run.customer_id, arguments.order_id),
            call=call,
            amount=arguments.amount,
            reason=arguments.reason,
            approved_by_id=approver_id,
            idempotency_key=f"countersign-{call.id}",
        )

    def is_local(self, call: ToolCall) -> bool:
        return True

    def run(self, call: ToolCall, arguments: RefundArguments) -> Result:
        call.refund.status = Refund.Status.OWED
        call.refund.save(update_fields=["status"])
        return result_of(call.refund)

    def conclude(self, call: ToolCall) -> None:
        Refund.objects.filter(call=call).update(status=Refund.Status.CANCELLED)


def _check_amount(amount: Decimal, ledger: Ledger) -> None:
    order, currency = ledger.order, ledger.order.currency
    if not money.is_exact(amount, currency):
        raise Refused(f"{currency} amounts come in steps of {money.smallest_unit(currency):f}.")
    if not ledger.paid:
        raise Refused(f"Order {order} has not been paid, so there is nothing to refund.")
    if amount > order.total:
        total = money.spelled(order.total, currency)
        raise Refused(f"A refund cannot be more than the order's total of {total}.")
    if amount > ledger.refundable:
        left = money.spelled(ledger.refundable, currency)
        raise Refused(f"Only {left} of what was paid for order {order} is left to refund.")


_NEWS = {
    Refund.Status.OWED: (
        "A refund of {} is approved and recorded as owed to you. "
        "No money has moved yet: our staff will pay it."
    ),
    Refund.Status.PENDING: "A refund of {} is on its way to the payment method you used.",
    Refund.Status.SUCCEEDED: "A refund of {} has been paid.",
}


def result_of(refund: Refund) -> Result:
    currency = refund.order.currency
    news = _NEWS[Refund.Status(refund.status)].format(refund)
    return Result(
        {
            "refund_status": refund.status,
            "amount": money.plain(refund.amount, currency),
            "currency": currency,
            "detail": news,
        },
        outcome=news,
        awaits_staff=refund.status == Refund.Status.OWED,
    )
