from decimal import Decimal

from support.models import Handoff, Refund, ToolCall
from support.services import send_message
from tests.console.pages import answer, fresh, listing, notices, page, post, rows

INBOX = listing(Handoff)


def test_claim_reply_and_hand_back(console, handed_off, shop):
    run = handed_off()
    assert "Needs a reply" in console.get(INBOX).text

    post(console, run, "claim")
    assert Handoff.objects.get().claimed_by == shop.staff_1
    post(console, run, "reply", text="I am on it.")
    assert run.messages.get(role="staff").text == "I am on it."
    assert "Answered" in console.get(INBOX).text

    post(console, run, "hand_back")
    assert fresh(run).status == "active"
    assert rows(console.get(INBOX)) == []


def test_closing_empties_the_inbox(console, handed_off):
    run = handed_off()

    post(console, run, "close")

    assert fresh(run).status == "closed"
    assert [handoff.run for handoff in rows(console.get(INBOX, {"show": "ended"}))] == [run]


def test_a_colleagues_handoff_is_taken_over_not_claimed(console, colleague, handed_off, shop):
    run = handed_off()
    post(colleague, run, "claim")

    assert str(shop.staff_2) in notices(post(console, run, "claim"))
    refused = post(console, run, "reply", text="A long and careful reply")
    assert "A long and careful reply</textarea>" in refused.text
    assert not run.messages.filter(role="staff").exists()

    post(console, run, "take_over")
    assert Handoff.objects.get(closed_at=None).claimed_by == shop.staff_1


def test_any_conversation_can_be_taken_over(console, ask_refund):
    call = ask_refund()

    post(console, call.run, "take_over")

    assert (fresh(call.run).status, fresh(call).state) == ("handed_off", "pending")


def test_a_refund_that_staff_request_needs_someone_else(console, colleague, handed_off):
    run = handed_off()
    post(console, run, "claim")
    post(console, run, "refund", order_id="A101", amount="25", reason="Late delivery")
    call = ToolCall.objects.get(name="issue_refund")

    assert rows(console.get(listing(ToolCall))) == []
    answer(console, call, "approve")
    assert not Refund.objects.exists()

    answer(colleague, call, "approve")
    assert Refund.objects.get().amount == Decimal(25)


def test_staff_cannot_request_a_refund_of_another_customers_order(console, handed_off):
    run = handed_off()
    post(console, run, "claim")

    refused = post(console, run, "refund", order_id="B200", amount="5", reason="Goodwill")

    assert refused.context["refund_form"].non_field_errors()
    assert not ToolCall.objects.filter(state="pending").exists()


def test_the_live_view_answers_only_when_something_changed(console, colleague, handed_off):
    run = handed_off()

    def since(response):
        return console.get(page(run, "live"), {"seen": response.context["stamp"]})

    opened = console.get(page(run))
    assert since(opened).status_code == 204
    send_message(user=run.customer, text="Anyone there?", run_id=run.pk)
    written = since(opened)
    assert "Anyone there?" in written.text
    post(colleague, run, "claim")
    assert 'data-can-reply="no"' in since(written).text
