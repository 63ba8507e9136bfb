"""The step to take on a refund, once the order's facts are in hand."""

from decimal import Decimal

from support.money import plain, smallest_unit
from support.providers.builtin.conversation import Call, Conversation, Say, Step
from support.providers.builtin.desk import OFFER_PERSON
from support.providers.builtin.shop import intent, wording
from support.providers.builtin.shop.wording import Order, money, name


def for_double_charge(order: Order, conversation: Conversation) -> Step:
    overcharge = Decimal(order["unrefunded_overcharge"])
    records = f"{wording.payments(order)} {wording.refunds(order)}".strip()
    if order["refund_requests_waiting"]:
        return Say(f"{records} You'll see the decision here.")
    if not overcharge and Decimal(order["paid"]) > Decimal(order["total"]):
        return Say(f"{records} That covers the extra charge.")
    if not overcharge:
        return Say(
            f"{records} I can't see an extra charge. If your statement shows one, "
            "a person can look into it. Would you like that?",
            asks="person",
        )
    if intent.refuses_refund(conversation.memory.request):
        return Say(
            f"{records} That is {money(overcharge, order)} too much. I haven't requested a refund. "
            "Would you like me to?",
            asks="overcharge",
        )
    reason = f"Charged {money(order['paid'], order)} for a total of {money(order['total'], order)}"
    return _propose(
        order, min(overcharge, _most(order)), f"Duplicate charge. {reason}.", conversation
    )


def for_request(order: Order, conversation: Conversation) -> Step:
    memory, most = conversation.memory, _most(order)
    if order["refund_requests_waiting"]:
        return Say(f"{wording.refunds(order)} I won't add another until that one is decided.")
    if most <= 0:
        records = wording.refunds(order) or wording.payments(order)
        return Say(f"{records} There is nothing left to refund. {OFFER_PERSON}", asks="person")
    if objection := _objection_to_amount(order, conversation):
        memory.amount = None
        return Say(
            f"{objection}I can request up to {money(most, order)} on order {name(order)}. "
            "How much would you like refunded?",
            asks="amount",
        )
    amount = memory.amount.value if memory.amount else most
    if memory.reason:
        return _propose(order, amount, memory.reason, conversation)
    overcharge = Decimal(order["unrefunded_overcharge"])
    if overcharge and (not memory.amount or amount == overcharge):
        return Say(
            f"{wording.payments(order)} Shall I request the extra {money(overcharge, order)} back? "
            "If the refund is for something else, tell me what went wrong.",
            asks="overcharge",
        )
    less = "" if memory.amount else " If you want only part of it back, tell me the amount too."
    return Say(
        f"I can request {money(amount, order)} back on order {name(order)}, for our staff to "
        f"review. What is the reason for the refund?{less}",
        asks="reason",
    )


def _most(order: Order) -> Decimal:
    return min(Decimal(order["total"]), Decimal(order["refundable"]))


def _objection_to_amount(order: Order, conversation: Conversation) -> str | None:
    amount = conversation.memory.amount
    if amount is None:
        return "Of course. " if conversation.memory.amount_unclear else None
    if not amount.could_be_in(order["currency"]):
        return f"That order was paid in {order['currency']}. "
    if amount.value > _most(order):
        return "That is more than can be refunded. "
    if amount.value <= 0 or amount.value % smallest_unit(order["currency"]):
        return "I can't refund that exact amount. "
    return None


def _propose(order: Order, amount: Decimal, reason: str, conversation: Conversation) -> Step:
    arguments = {"order_id": order["order_id"], "amount": plain(amount, order["currency"])}
    if any(
        earlier.state == "declined" and arguments.items() <= earlier.call.arguments.items()
        for earlier in conversation.outcomes.values()
    ):
        return Say(
            f"Our staff have already declined that refund on order {name(order)}, so I won't ask "
            "them again. Would you like to talk it over with a person?",
            asks="person",
        )
    return Call("issue_refund", arguments | {"reason": reason[:300]})
