"""What happens between a message and a draft that is ready."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from support.models import AuditEntry, Draft, Handoff, Refund, SupportRun, ToolCall, Turn
from support.providers.base import Rejected, Reply, Stop, Text, Unavailable
from support.services import conversations, handoffs, limits, loop, notices, sweep
from support.services.drafts import sending, writing
from support.services.errors import Conflict, Forbidden, Invalid
from tests.helpers import Killed, lapse_leases, run_of, send
from tests.scripted import calls, handoff, refund, say, use
from tests.services.drafts.steps import action_ids, drafted, said, send_draft, switch, worked


def test_draft_mode_is_off_until_a_lead_switches_it_and_that_is_audited(shop, model):
    assert send(shop.cus_1).reply == "Noted."
    for staff, desk in [(shop.staff_1, "shop"), (shop.lead, "it"), (shop.admin, "nowhere")]:
        with pytest.raises(Forbidden):
            switch(staff, "web", desk=desk)
    with pytest.raises(Invalid):
        switch(shop.lead, "slack")
    for is_on in (True, True, False):
        switch(shop.lead, "email", is_on=is_on)
    logged = AuditEntry.objects.filter(action__startswith="drafts.").order_by("id")
    where = {"desk": "shop", "channel": "email"}
    assert [(e.action, e.actor_id, e.data) for e in logged] == [
        ("drafts.on", shop.lead.pk, where),
        ("drafts.off", shop.lead.pk, where),
    ]


def test_it_covers_only_its_desk_and_channel_and_any_message_of_unknown_channel(shop, model):
    def status(user, channel):
        accepted = conversations.accept_message(user=user, text="Hi", run_id=None, channel=channel)
        return accepted.finish().status

    switch(shop.lead, "email")
    assert [status(shop.cus_1, c) for c in ("web", "email", "")] == ["active", *["handed_off"] * 2]
    assert status(shop.employee, "") == "active"


def test_reads_run_and_actions_are_only_held(drafting, model):
    model.will(use("get_order", order_id="A101"), refund(), refund(), say("I have asked for it."))
    outcome = send(drafting.cus_1)
    assert (outcome.status, outcome.reply) == ("handed_off", notices.STAFF_WILL_REPLY())
    assert (model.requests, sweep.due_runs()) == ([], [run_of(outcome).pk])
    draft = worked(outcome)
    assert (draft.state, draft.text) == ("ready", "I have asked for it.")
    assert [r["state"] for r in model.results.values()] == ["succeeded", "pending", "pending"]
    assert len(action_ids(draft)) == 1
    assert not ToolCall.objects.exists()
    assert not Refund.objects.exists()
    assert said(draft) == [notices.STAFF_WILL_REPLY()]
    assert (draft.handoff.reason, Handoff.objects.get().need) == ("draft", "draft")
    spent = Turn.objects.filter(role="assistant").values_list("parts", "output_tokens")
    assert list(spent) == [("[]", 10)] * 4
    assert run_of(outcome).due_at is None


def test_the_person_hears_once_and_again_only_after_a_quiet_hour(drafting, model, settings):
    settings.SUPPORT_HOURS = [(day, timedelta(0), timedelta(days=1)) for day in range(7)]
    draft = drafted(drafting.cus_1)
    [promise] = said(draft)
    assert promise.startswith(f"{notices.STAFF_WILL_REPLY()} We are in now")
    send_draft(drafted(drafting.cus_1, "Hello?", draft), drafting.staff_1)
    send_draft(drafted(drafting.cus_1, "And this", draft), drafting.staff_1)
    assert said(draft) == [promise, "Noted.", "Noted."]
    Draft.objects.update(ended_at=timezone.now() - timedelta(hours=2))
    assert said(drafted(drafting.cus_1, "Me again", draft))[3:] == [promise]


@pytest.mark.parametrize("when", ["ready", "writing"])
def test_a_new_message_makes_the_draft_stale_and_the_next_answers_both(drafting, model, when):
    outcome = send(drafting.cus_1, "Refund A101")

    def interrupted(request):
        send(drafting.cus_1, "No, leave it", outcome)
        return say("First")

    model.will(interrupted if when == "writing" else say("First"), say("Second"))
    worked(outcome)
    if when == "ready":
        drafted(drafting.cus_1, "No, leave it", outcome)
    first, second = Draft.objects.all()
    assert (first.state, second.state, second.text) == ("stale", "ready", "Second")
    assert [part.text for part in model.heard(Text)] == ["Refund A101", "No, leave it"]
    with pytest.raises(Conflict, match="moved on"):
        send_draft(first, drafting.staff_1)


@pytest.mark.parametrize(
    ("turns", "problem"),
    [
        ([Unavailable("down")], "not answering"),
        ([Rejected("key")], "could not be used"),
        ([Reply(Stop.REFUSAL)], "refused"),
        ([Reply(Stop.CUT_OFF)] * 2, "cut off"),
        ([Reply(Stop.REPLY)], "nothing to say"),
        ([refund(amount=str(n + 1)) for n in range(limits.MAX_HOPS)], "8 steps"),
    ],
)
def test_without_a_draft_the_conversation_still_waits_for_staff(drafting, model, turns, problem):
    model.will(*turns)
    draft = drafted(drafting.cus_1)
    assert (draft.state, draft.calls, draft.handoff.need) == ("empty", [], "reply")
    assert problem in draft.problem
    assert said(draft) == [notices.STAFF_WILL_REPLY()]
    sending.ask(run_id=draft.run_id, staff=drafting.staff_1)
    send_draft(worked(draft), drafting.staff_1)
    assert said(draft)[1:] == ["Noted."]


def test_a_crash_while_writing_is_begun_again_but_not_for_ever(drafting, model):
    def crash(outcome):
        model.will(refund(), Killed())
        with pytest.raises(Killed):
            loop.resume(outcome.run_id)
        lapse_leases()

    crash(outcome := send(drafting.cus_1))
    assert sweep.due_runs() == [run_of(outcome).pk]
    assert (worked(outcome).text, worked(outcome).calls) == ("Noted.", [])
    outcome = send(drafting.cus_2)
    for _ in range(writing.MAX_ATTEMPTS):
        crash(outcome)
    assert "interrupted" in worked(outcome).problem


def test_a_draft_may_not_call_its_held_action_done(drafting, language_model):
    honest = "I have requested a refund of 100.00 USD."
    language_model.will(refund(), say("I have refunded your order."), say(honest))
    assert drafted(drafting.cus_1, "Refund the blanket").text == honest


def test_when_the_agent_would_hand_off_it_becomes_an_ordinary_handoff(drafting, model):
    model.will(handoff("legal_or_threat", "They mention a lawyer."))
    draft = drafted(drafting.cus_1)
    assert (draft.state, draft.handoff.reason) == ("empty", "legal_or_threat")
    assert drafted(drafting.cus_1, "Well?", draft) == draft


def test_switching_on_holds_a_reply_that_is_being_written(shop, model):
    def switched(request):
        switch(shop.lead)
        return calls(Text(text="Too late"), refund())

    model.will(switched)
    draft = drafted(shop.cus_1)
    assert (said(draft), draft.text) == ([notices.STAFF_WILL_REPLY()], "Noted.")
    assert not ToolCall.objects.exists()


def test_handing_back_after_switching_off_answers_the_waiting_message(drafting, model):
    draft = drafted(drafting.cus_1)
    switch(drafting.lead, is_on=False)
    model.will(say("Here I am."))
    handoffs.hand_back(run_id=draft.run_id, staff=drafting.staff_1)
    loop.resume(draft.run_id)
    assert said(draft)[-1] == "Here I am."
    with pytest.raises(Conflict, match="moved on"):
        send_draft(draft, drafting.staff_1)


def test_a_paused_agent_writes_no_draft(drafting, model):
    outcome = send(drafting.cus_1)
    limits.set_paused(staff=drafting.lead, is_paused=True)
    assert "paused" in worked(outcome).problem
    assert model.requests == []


def test_staff_ask_for_a_draft_in_any_handoff_and_it_goes_as_their_message(shop, model):
    model.will(refund())
    outcome = send(shop.cus_1)
    handoffs.take_over(run_id=outcome.run_id, staff=shop.staff_1)
    with pytest.raises(Conflict, match="claimed"):
        sending.ask(run_id=outcome.run_id, staff=shop.staff_2)
    for _ in range(2):
        sending.ask(run_id=outcome.run_id, staff=shop.staff_1)
    assert (len(model.requests), Draft.objects.get().state) == (1, "writing")
    model.will(refund("A100", "5.00"), say("See **our** [policy](https://shop.example/p)."))
    [call] = send_draft(worked(outcome), shop.staff_1)
    reply = run_of(outcome).messages.get(role="staff")
    assert (reply.text, reply.author) == ("See our policy (https://shop.example/p).", shop.staff_1)
    assert (call.state, call.caller) == ("succeeded", shop.cus_1)
    assert run_of(outcome).status == SupportRun.Status.HANDED_OFF

    handoffs.hand_back(run_id=outcome.run_id, staff=shop.staff_1)
    send(shop.cus_1, "Thanks", outcome)
    heard = " ".join(notice.text for notice in model.notices)
    assert reply.text in heard
    assert call.summary in heard


def test_calls_written_as_text_until_the_tokens_run_out_are_corrected(drafting, language_model):
    endless = replace(say('{"name": "get_order", "arguments": {}}\n' * 9), stop=Stop.CUT_OFF)
    language_model.will(endless, say("Which order is it?"))
    assert drafted(drafting.cus_1).text == "Which order is it?"
    [correction] = [n.text for n in language_model.notices if n.topic == "correction"]
    assert "written as text" in correction
