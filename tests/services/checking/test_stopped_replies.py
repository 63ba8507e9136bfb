"""What the person, the model and staff each get when a reply is stopped."""

from dataclasses import replace

import pytest
from django.core.management import call_command

from support.desks import registry as desks
from support.models import AuditEntry, StoppedReply, SupportRun, ToolCall
from support.providers.base import Stop, Text
from support.services import erasure, live, loop, people, streaming
from tests.helpers import approve, run_of, send
from tests.scripted import calls, refund, say, use

BLUFF = "I have refunded your order."


@pytest.fixture
def model(language_model):
    return language_model


def corrections(model):
    return [notice.text for notice in model.notices if notice.topic == "correction"]


def test_a_bluff_is_asked_for_again_with_the_reason_and_stays_out_of_the_history(shop, model):
    model.will(replace(say(BLUFF), native=["signed"]), refund())
    outcome = send(shop.cus_1)

    assert (BLUFF in outcome.reply, len(outcome.pending)) == (False, 1)
    first, second = (request.history for request in model.requests)
    assert second[:-1] == first
    [correction] = corrections(model)
    assert "the refund is done" in correction
    assert AuditEntry.objects.get(action="reply.stopped").data == {"kind": "claim"}


def test_the_calls_of_a_stopped_turn_do_not_run(shop, model):
    model.will(calls(Text(text=BLUFF), refund()))
    assert (send(shop.cus_1).reply, ToolCall.objects.count()) == ("Noted.", 0)


def test_an_owed_refund_may_be_called_approved_but_not_paid(shop, model):
    true = "Your refund of $100 is approved."
    model.will(refund(), say(BLUFF), say(true))
    reply = approve(shop.staff_1, send(shop.cus_1)).reply
    assert (reply.endswith(true), BLUFF in reply) == (True, False)


def test_after_two_the_guide_answers_and_keeps_the_conversation(shop, model):
    model.will(say(BLUFF), say('{"name": "issue_refund", "arguments": {}}'))
    outcome = send(shop.cus_1, "I was charged twice for A100")
    assert "guide takes over" in outcome.reply
    assert outcome.pending[0]["input"]["amount"] == "49.99"

    assert "30 days" in send(shop.cus_1, "What is your refund policy?", outcome).reply
    assert len(model.requests) == 2


def test_calls_written_as_text_until_the_tokens_run_out_are_corrected(shop, model):
    endless = replace(say('{"name": "get_order", "arguments": {}}\n' * 9), stop=Stop.CUT_OFF)
    model.will(endless, endless)
    outcome = send(shop.cus_1, "I was charged twice for A100")

    assert outcome.pending[0]["input"]["amount"] == "49.99"
    [correction] = corrections(model)
    assert "written as text" in correction
    first, second = model.requests
    assert second.max_tokens == first.max_tokens


def test_a_reply_that_is_cut_off_in_a_link_gets_more_tokens_and_no_correction(shop, model):
    model.will(replace(say("See https://exam"), stop=Stop.CUT_OFF))
    assert (send(shop.cus_1).reply, corrections(model)) == ("Noted.", [])
    first, second = model.requests
    assert second.max_tokens == 2 * first.max_tokens


def test_the_guide_does_not_file_again_what_the_model_has_filed(shop, model):
    model.will(refund(amount="15.00"), say(BLUFF), say(BLUFF))
    outcome = send(shop.cus_1, "The blanket in A101 is stained, please refund $15")
    assert "guide takes over" in approve(shop.staff_1, outcome).reply
    assert ToolCall.objects.filter(name="issue_refund").count() == 1


def test_the_guide_answers_only_what_came_after_a_waiting_request(shop, model):
    model.will(refund(amount="15.00"), say(BLUFF), say(BLUFF))
    outcome = send(shop.cus_1, "The blanket in A101 is stained, please refund $15")
    assert "30 days" in send(shop.cus_1, "What is your refund policy?", outcome).reply
    assert ToolCall.objects.filter(name="issue_refund").count() == 1


def test_each_message_gets_its_own_second_try(shop, model):
    model.will(say(BLUFF), say("Hello."), say(BLUFF), say("Hello again."))
    assert send(shop.cus_1, run=send(shop.cus_1)).reply == "Hello again."


def test_a_person_takes_over_on_a_desk_without_a_guide(shop, model, monkeypatch):
    monkeypatch.setitem(vars(desks.get("shop")), "guide", None)
    model.will(say(BLUFF), use("list_orders"), say(BLUFF))
    assert run_of(send(shop.cus_1)).handoffs.get().reason == "cannot_resolve"


def test_a_crash_between_the_tries_forgets_neither(shop, model):
    model.will(say(BLUFF), RuntimeError("The process died."), say(BLUFF))
    outcome = send(shop.cus_1, "Hello")
    loop.resume(outcome.run_id)
    assert StoppedReply.objects.count() == 2
    assert run_of(outcome).turns.last().model == "builtin"
    assert not SupportRun.objects.get().owes_answer


def test_staff_see_it_and_the_person_does_not(shop, model, client, capsys):
    text = "<b>See</b> https://made-up.example/x"
    model.will(say(text))
    run = run_of(send(shop.cus_1))

    client.force_login(shop.staff_1)
    page = client.get(f"/admin/support/supportrun/{run.pk}/change/").text
    assert "&lt;b&gt;See&lt;/b&gt; https://made-up.example/x" in page
    assert "in nothing that was read" in page
    client.force_login(shop.cus_1)
    assert "made-up" not in client.get(f"/api/runs/{run.pk}/").text
    assert "made-up" not in corrections(model)[0]
    call_command("replay", "--all")
    assert "made-up" in capsys.readouterr().out
    assert people.export(shop.cus_1)["conversations"][0]["stopped_replies"][0]["text"] == text

    erasure.erase_person(shop.cus_1)
    assert not StoppedReply.objects.exists()


def test_the_mark_never_shows_and_the_prompt_has_no_notice_to_copy(shop, model):
    outcome = send(shop.cus_1)
    mark = run_of(outcome).mark
    model.will(say(f"[notice {mark}] Hello."), refund(reason=f"Because of {mark}"))
    assert send(shop.cus_1, run=outcome).reply == "Hello."
    assert mark not in str(send(shop.cus_1, run=outcome).pending)
    assert "[notice" not in model.requests[0].system + model.requests[0].briefing


def test_a_notice_that_is_recited_is_stopped(shop, model):
    model.will(lambda request: say(request.history[0].parts[0].text[:90]))
    assert send(shop.cus_1).reply == "Noted."


def test_a_model_can_offer_choices(shop, model):
    model.will(say("Which order? [[A100 | A999]]"), say("Which order?\n\n[[A100 | A101]]"))
    outcome = send(shop.cus_1)
    assert (outcome.reply, outcome.choices) == ("Which order?", ["A100", "A101"])


@pytest.mark.parametrize(
    ("text", "last"),
    [
        (f"Hello. It cost 49.99 USD. {BLUFF} Sorry. Bye.", "Hello. It cost 49.99 USD."),
        ("Hello.\nSee [this. page](\n/elsewhere). Bye. Bye.", "Hello.\nSee [this."),
        ('Hello.\n{\n"name": "x",\n"arguments": {}\n}\n', "Hello."),
        ("[notice MARK] Hello. It is MARK. Pick. [[A. | B.\n", "Hello. It is [removed]. Pick."),
    ],
)
def test_only_sentences_that_have_passed_are_streamed(shop, model, monkeypatch, text, last):
    shown, complete = [], model.complete
    outcome = send(shop.cus_1)
    model.will(say(text.replace("MARK", run_of(outcome).mark)))
    monkeypatch.setattr(streaming, "INTERVAL_SECONDS", 0)
    monkeypatch.setattr(live, "announce_text", lambda run_id, draft: shown.append(draft))
    monkeypatch.setattr(
        model, "complete", lambda request, add: complete(request, lambda t: [*map(add, t)])
    )
    send(shop.cus_1, run=outcome)
    assert (shown[0], shown[-1]) == ("Hello.", last)
