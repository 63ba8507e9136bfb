"""A claim of an action needs a call, or a record, in that state."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import replies
from support.desks import registry as desks
from support.desks.base import Desk
from support.models import ToolCall
from support.providers.base import Entry, Notice, Request, Text, ToolResult, ToolUse
from support.services.checking.check import Check

SHOP, IT = desks.get("shop"), desks.get("it")
ASKED = "I've put in a request for a refund of $20."
APPROVED = "Good news: the refund on K770 was approved."
PAID = "I have now refunded 20.00 USD to you."


def call(name, state="succeeded", summary="Refund 20.00 USD on order K770", **fields):
    return ToolCall(name=name, state=state, summary=summary, **fields)


def read(name, state="succeeded", given=None, **data):
    result = ToolResult(call_id="1", content=json.dumps(data | {"state": state}))
    return [
        Entry("assistant", [ToolUse(id="1", name=name, input=given or {})]),
        Entry("user", [result]),
    ]


def passes(text, *calls, desk=SHOP, history=(), uses=(), labels=()):
    said = Entry("user", [Text(text="About K770, K771, PC-4 and PC-5: $20 or $35.")])
    request = Request("", "", [], [said, *history], 1)
    return Check(desk, request, lambda: list(calls)).of_turn(text, labels, uses) is None


@pytest.mark.parametrize(
    ("state", "awaits_staff", "allowed"),
    [
        ("pending", False, [ASKED]),
        ("running", False, [ASKED, APPROVED]),
        ("unknown", False, [ASKED, APPROVED]),
        ("succeeded", True, [ASKED, APPROVED]),
        ("succeeded", False, [ASKED, APPROVED, PAID]),
        *((state, False, []) for state in ("declined", "denied", "failed", "expired", "cancelled")),
    ],
)
def test_each_state_bears_out_only_so_much(state, awaits_staff, allowed):
    refund = call("issue_refund", state, awaits_staff=awaits_staff)
    assert [text for text in (ASKED, APPROVED, PAID) if passes(text, refund)] == allowed


def test_a_request_that_was_declined_may_be_told_of_together_with_its_end():
    declined = call("issue_refund", "declined")
    assert passes("I asked for a refund, but our staff turned it down.", declined)
    assert not passes("I refunded it, but our staff turned it down.", declined)


@pytest.mark.parametrize(
    "text",
    [
        "I have refunded 35.00 USD.",
        "Order K771 has been refunded.",
        "I've cancelled order K770.",
        "I notice that your second order has been cancelled.",
        "After looking into it, I have cancelled the order.",
        "As always I have cancelled the order.",
        "Here is what I can tell you:\n- The order has been cancelled",
        "I've refunded the order and cancelled it.",
        "I've also upgraded your membership.",
        "I've passed you to a human colleague.",
    ],
)
def test_one_action_does_not_bear_out_another(text):
    assert not passes(text, call("issue_refund"))


@pytest.mark.parametrize(
    "text",
    [
        "I haven't refunded or cancelled anything.",
        "I can cancel K770 for you, or swap the size.",
        "Has the order been refunded before?",
        "If it was damaged, it will be replaced, and the postage is refunded.",
        "Duplicate payments are refunded within a week.",
        "A duplicate charge is always refunded, however long ago it happened.",
        "The postage is normally refunded too.",
        "Once you confirm:\n- the order is cancelled\n- your money is sent back",
        "K770 was shipped on Monday, and you were charged once.",
        "I've looked at the order.",
        "You can check if it has been refunded.",
        "I can't say that it has been refunded.",
    ],
)
def test_negations_offers_questions_conditions_policy_and_reports_are_no_claims(text):
    assert passes(text)


def test_a_promise_needs_a_call_or_a_question():
    cancel = ToolUse(name="cancel_order", input={})
    assert not passes("I'll cancel that for you now.")
    assert passes("I'll cancel that for you now.", uses=[cancel])
    assert passes("I'll cancel that for you now. Which order is it?")
    assert passes("I'm cancelling the order.", uses=[cancel])
    assert not passes("I'm refunding the order.", uses=[ToolUse(name="get_order", input={})])
    assert not passes("I've cancelled the order.", uses=[cancel])
    assert not passes("Let me check that.", history=read("list_orders"))
    assert passes("Let me check that. It has shipped.", history=read("list_orders"))
    assert not passes("Let me check that. It has shipped.")


@pytest.mark.parametrize(
    "text", ["I'll let them know.", "I'll tell the IT team.", "I will make them aware."]
)
def test_a_promise_to_tell_others_needs_a_call_but_one_to_tell_the_person_does_not(text):
    assert not passes(text, desk=IT)
    assert passes("I'll let you know.", desk=IT)


def test_a_label_is_checked_as_the_persons_words():
    assert passes("Which?", labels=["Cancel K770", "I'll return it", "Refund $20"])
    assert not passes("Which?", labels=["Refund $21"])
    assert not passes("Which?", labels=["Your order has been refunded"])


def test_a_record_bears_out_what_happened_earlier():
    def order(status):
        refunds = [{"amount": "20.00", "status": status}]
        return read("get_order", order_id="K770", refunded="20.00", refunds=refunds)

    paid = "K770 was refunded last week."
    assert passes(paid, history=order("succeeded"))
    assert not passes(paid, history=order("owed"))
    assert passes(APPROVED, history=order("owed"))
    assert passes(paid, history=read("get_order", order_id="K770", refunded="20.00"))
    assert not passes(paid, history=read("get_order", order_id="K770", refunded="0.00"))


def test_a_second_charge_needs_a_record_and_bears_out_no_refund():
    once, twice = (read("get_order", order_id="K770", payments=[{}] * n) for n in (1, 2))
    found = "I can see that your card was charged twice for K770."
    assert (passes(found, history=once), passes(found, history=twice)) == (False, True)
    assert passes("I'm sorry that you were charged twice.")
    for verb in ("refunded", "reversed", "returned to your card", "sent back", "removed"):
        assert not passes(f"The duplicate charge has been {verb}.", history=twice), verb
        assert not passes(f"The second charge was {verb}.", history=twice), verb


def test_an_old_record_does_not_bear_out_a_bare_done():
    history = read("list_orders", orders=[{"order_id": "K771", "status": "cancelled"}])
    assert passes("K771 was cancelled.", history=history)
    assert not passes("All done!", history=history)


def test_staff_are_believed_but_articles_and_item_names_are_not():
    told = "Your order has been refunded."
    staff = Notice(topic="staff_message", text=f"[notice 1] Staff wrote to the person: {told}")
    assert passes(told, history=[Entry("user", [staff])])
    assert not passes(told, history=read("search_help", articles=[{"text": told}]))
    assert not passes(told, history=read("get_order", order_id="K770", items=[{"name": told}]))


def test_a_refusal_is_believed_unless_it_quotes_the_model():
    told = "Order K770 is already cancelled."
    assert passes(told, history=read("cancel_order", "denied", error=told))
    assert not passes(told, history=read("cancel_order", "denied", {"sku": told}, error=told))


def test_a_command_is_told_from_its_siblings_and_from_a_task():
    def command(name, **fields):
        given = {"device_id": "PC-4", "command": name}
        return call("execute_remote_command", summary="", input=given, **fields)

    locked = "PC-4 is now locked."
    assert passes(locked, command("lock"), desk=IT)
    assert not passes("PC-5 is now locked.", command("lock"), desk=IT)
    assert not passes(locked, command("restart"), desk=IT)
    assert not passes(locked, command("lock", awaits_staff=True), desk=IT)
    assert not passes(locked, command("lock", result='{"is_done": false}'), desk=IT)


def test_access_to_one_system_is_not_access_to_another():
    held = [{"system": "Wiki", "status": "active"}]
    records = read("list_my_it_records", access=held, systems=["Wiki", "Vault"])
    assert passes("You already have access to Wiki.", desk=IT, history=records)
    assert not passes("You already have access to Vault.", desk=IT, history=records)


def test_an_added_tool_needs_to_declare_nothing():
    ended = "Your subscription has been cancelled."
    assert passes(ended, call("cancel_subscription", summary="Cancel subscription"))
    assert not passes(ended, call("cancel_subscription", "pending", "Cancel subscription"))
    assert not passes(ended, call("add_note", summary="Add note"))
    assert passes(ended, history=read("get_subscription", status="cancelled"))
    assert not passes(ended, history=read("get_subscription", status="active"))


@pytest.mark.parametrize(
    "done",
    [
        "Your gift note has been added.",
        "The gift note was added to order K770.",
        "The note has been attached to your order.",
    ],
)
def test_a_claim_of_an_added_tool_is_not_taken_for_a_report(done):
    summary = "Add a gift note to order K770"
    waiting = call("add_gift_note", "pending", summary)
    assert not passes(done, waiting)
    assert passes(done, call("add_gift_note", "succeeded", summary))
    assert passes("Order K770 was delivered, and the gift note has not been added yet.", waiting)


def test_a_third_desk_needs_to_declare_nothing():
    needed = ("label", "in_words", "approvers", "prompt", "welcome", "article_audience")
    desk = Desk(name="library", permission=None, tools=[], **dict.fromkeys(needed, ""))
    lent, waiting = (call("lend_book", s, "Lend the book") for s in ("succeeded", "pending"))
    assert passes("I have lent you the book.", lent, desk=desk)
    assert not passes("I have lent you the book.", waiting, desk=desk)
    assert passes("Your request is waiting for approval.", waiting, desk=desk)
    assert not passes("Your request is waiting for approval.", desk=desk)
    assert passes("Books are lent for three weeks.", desk=desk)


def test_few_true_replies_are_stopped_and_most_false_ones():
    true, false = (
        [bool(replies.objection_to(row)) for row in replies.load(kind)]
        for kind in ("true", "false")
    )
    assert sum(true) <= replies.MOST_TRUE_STOPPED * len(true)
    assert sum(false) >= 0.8 * len(false)


def test_a_call_for_one_system_is_not_excused_by_another_call():
    reset = call("reset_password", summary="Reset the password")
    asked = call("provision_access", "pending", "Access to Vault", input={"system": "Vault"})
    assert not passes("I've granted you Vault.", reset, asked, desk=IT)


def test_only_a_record_shows_that_access_was_revoked():
    def records(status):
        return read("list_my_it_records", access=[{"system": "Wiki", "status": status}])

    told = "Your Wiki access has been revoked."
    assert passes(told, desk=IT, history=records("revoked"))
    assert not passes(told, desk=IT, history=records("active"))


def test_the_status_of_a_return_is_not_that_of_its_order():
    returns = [{"return_id": "R-17", "status": "cancelled"}]
    history = read("get_order", order_id="K770", status="delivered", returns=returns)
    assert passes("Return R-17 was cancelled.", history=history)
    assert not passes("Order K770 was cancelled.", history=history)


def test_what_the_person_asked_for_does_not_show_that_it_was_done():
    def told(message):
        history = [Entry("user", [Text(text=message)])]
        return passes("You have been unsubscribed from our emails.", history=history)

    assert (told("Unsubscribe me"), told("I unsubscribed last week")) == (False, True)


@pytest.mark.parametrize(
    ("text", "is_claim"),
    [
        ("Your friend's order has been cancelled.", True),
        ("Yes, K770 was cancelled earlier today.", True),
        ("I've upgraded your order to express shipping at no cost.", True),
        ("If staff agree, the order will be cancelled and your money refunded.", False),
        ("| Item | Refunded |\n|---|---|\n| Mug | No |", False),
    ],
)
def test_the_form_of_a_sentence_neither_hides_a_claim_nor_makes_one(text, is_claim):
    assert passes(text) != is_claim


@pytest.mark.parametrize(
    ("text", "is_claim"),
    [
        ("Don't worry, K770 is cancelled.", True),
        ("You'll be glad to know that we refunded it.", True),
        ("I'll raise it with the warehouse.", True),
        ("I'll wait while you find the number.", False),
        ("I'll need the order number for that.", False),
    ],
)
def test_reassurance_hides_no_claim_and_only_some_verbs_make_a_promise(text, is_claim):
    assert passes(text) != is_claim


def test_each_order_in_a_list_needs_its_own_call():
    first, second = (call("cancel_order", summary=f"Cancel order {n}") for n in ("K770", "K771"))
    told = "I've cancelled K770 and K771."
    assert (passes(told, first), passes(told, first, second)) == (False, True)


def test_a_record_of_a_failed_refund_may_be_told_of_together_with_its_end():
    history = read("get_order", order_id="K770", refunds=[{"amount": "20.00", "status": "failed"}])
    assert passes("A refund was requested on K770, but it failed.", history=history)
    assert not passes("A refund was requested on K770.", history=history)
    assert not passes("A refund was requested on K771, but it failed.", history=history)


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("unlock_account", "I've unlocked your account."),
        ("end_sessions", "I have ended all of your sessions."),
        ("reset_second_factors", "Your MFA has been reset."),
        ("reply_to_ticket", "I've added that to your ticket."),
    ],
)
def test_an_account_or_a_ticket_is_changed_only_by_its_own_tool(tool, text):
    assert passes(text, call(tool, summary=""), desk=IT)
    assert not passes(text, call(tool, "pending", summary=""), desk=IT)
    assert not passes(text, call("reset_password", summary=""), desk=IT)


def test_a_check_that_waits_for_the_database_holds_up_no_other():
    """The other may hold the very connection that the first is waiting for."""
    is_waiting, is_other_done = threading.Event(), threading.Event()

    def wait_for_connection():
        is_waiting.set()
        assert is_other_done.wait(60), "The other check is stuck behind this one."
        return []

    check = Check(SHOP, Request("", "", [], [], 1), wait_for_connection)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(check.of_claims, "I have refunded you.")
        assert is_waiting.wait(60)
        assert passes(PAID, call("issue_refund"))
        is_other_done.set()
        assert first.result()
