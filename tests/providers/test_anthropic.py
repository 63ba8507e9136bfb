"""The provider and the real SDK, over HTTP."""

import json
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from support.providers.anthropic import AnthropicProvider
from support.providers.base import (
    Entry,
    Notice,
    Rejected,
    Request,
    Stop,
    Text,
    ToolResult,
    ToolUse,
    Unavailable,
)
from tests.fakes.anthropic import (
    API_KEY,
    MODEL,
    Answer,
    Failure,
    redacted_thinking,
    text,
    thinking,
    tool_use,
)
from tests.fakes.server import HttpResponse

REFUND = tool_use("issue_refund", order_id="A100", amount=120)


def user(*parts):
    return Entry("user", [Text(text=part) if isinstance(part, str) else part for part in parts])


def result(call_id, content="done", **more):
    return ToolResult(call_id=call_id, content=content, **more)


def kept(reply, *ids):
    """The turn as the loop stores it and reads it back."""
    ids = iter(ids)
    parts = [
        part.model_copy(update={"id": next(ids)}) if isinstance(part, ToolUse) else part
        for part in reply.parts
    ]
    return Entry("assistant", parts, f"anthropic:{MODEL}", json.loads(json.dumps(reply.native)))


def ask(provider, *history, on_text=len, **changes):
    request = Request("Help.", "", [], history or [user("Hello")], 4096)
    return provider.complete(replace(request, **changes), on_text)


def provider_for(fake, **changes):
    return AnthropicProvider(**{"name": MODEL, "api_key": API_KEY, "base_url": fake.url} | changes)


@pytest.fixture
def provider(fake):
    return provider_for(fake)


def test_neither_the_sdk_nor_django_is_imported_before_the_first_call():
    code = (
        "import sys, tests.fakes.anthropic, support.providers.anthropic as module;"
        "print(module.AnthropicProvider(name='m', api_key='k').model);"
        "print({'anthropic', 'django'} & sys.modules.keys())"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.split() == ["anthropic:m", "set()"]


def test_text_is_streamed_and_thinking_is_not(fake, provider):
    fake.script = [Answer(thinking("Private."), "Grüße, here is your order. 🎁", REFUND)]
    pieces = []
    reply = ask(provider, on_text=pieces.append)
    assert len(pieces) > 1
    assert "".join(pieces) == "Grüße, here is your order. 🎁"
    assert reply.stop is Stop.TOOL_USE
    assert reply.native == fake.messages[0]["content"]
    assert reply.parts == [
        Text(text="Grüße, here is your order. 🎁"),
        ToolUse(provider_id=reply.native[2]["id"], name="issue_refund", input=REFUND["input"]),
    ]


def test_the_listeners_own_error_ends_the_call_and_is_not_taken_for_an_outage(fake, provider):
    fake.script = [Answer("Never finished", fault="stall")]
    with pytest.raises(ValueError, match="invalid literal"):
        ask(provider, on_text=int)


def test_two_hundred_and_fifty_streams_are_open_at_once(fake, provider):
    everyone = threading.Barrier(250, timeout=60)
    fake.script = lambda body: body["messages"][0]["content"][0]["text"]

    def chat(n):
        return ask(provider, user(str(n)), on_text=lambda piece: everyone.wait()).parts[0].text

    with ThreadPoolExecutor(250) as pool:
        assert list(pool.map(chat, range(250))) == [str(n) for n in range(250)]


def test_runs_share_the_cached_prompt_and_each_hop_reads_the_one_before(fake, provider):
    fake.script = lambda body: "Hello."
    system = "Be kind. " * 400
    first = ask(provider, system=system, briefing="Run one.")
    history = [user("Hello"), kept(first), user("More")]
    second = ask(provider, *history, system=system, briefing="Run one.").usage
    other = ask(provider, system=system, briefing="Run two.").usage
    assert [block["text"] for block in fake.bodies[0]["system"]] == [system, "Run one."]
    assert first.usage.cache_read_tokens == 0
    assert first.usage.input_tokens == fake.messages[0]["usage"]["input_tokens"]
    assert first.usage.output_tokens == fake.messages[0]["usage"]["output_tokens"]
    assert second.cache_read_tokens == first.usage.cache_write_tokens
    assert 0 < second.cache_write_tokens < 100
    assert len(system) // 4 < other.cache_read_tokens < second.cache_read_tokens


@pytest.mark.parametrize(
    ("reason", "stop"),
    [
        ("end_turn", Stop.REPLY),
        ("stop_sequence", Stop.REPLY),
        ("pause_turn", Stop.PAUSE),
        ("max_tokens", Stop.CUT_OFF),
        ("refusal", Stop.REFUSAL),
        ("model_context_window_exceeded", Stop.TOO_LONG),
        ("schema_enforcement_failed", Stop.MALFORMED),
    ],
)
def test_only_a_stop_for_tool_use_yields_calls(fake, provider, reason, stop):
    fake.script = [Answer("One moment.", REFUND, stop=reason)]
    reply = ask(provider)
    assert (reply.stop, reply.parts) == (stop, [Text(text="One moment.")])
    assert reply.native == [text("One moment.")]
    assert reply.usage.output_tokens > 1


def test_a_refusals_details_are_logged(fake, provider, caplog):
    fake.script = [Answer(stop="refusal", stop_details={"type": "refusal", "category": "cyber"})]
    ask(provider)
    assert "cyber" in caplog.text


@pytest.mark.parametrize("reason", [None, "server_timeout", "compaction", "something_new"])
def test_an_unknown_stop_is_a_failure(fake, provider, reason):
    fake.script = [Answer(REFUND, stop=reason)]
    with pytest.raises(Unavailable):
        ask(provider)


@pytest.mark.parametrize(
    "arguments", ['{"amount": 12', "[1]", "null", "{} {}", "[" * 3000], ids=len
)
def test_broken_arguments_spoil_the_whole_turn(fake, provider, arguments):
    fake.script = [Answer(REFUND, tool_use("issue_refund", arguments))]
    reply = ask(provider)
    assert (reply.stop, reply.parts) == (Stop.MALFORMED, [])


def test_a_stop_for_tool_use_without_a_call_is_malformed(fake, provider):
    fake.script = [Answer("Let me see.", stop="tool_use")]
    assert ask(provider).stop is Stop.MALFORMED


def test_a_call_may_have_no_arguments(fake, provider):
    fake.script = [Answer(tool_use("list_orders"))]
    assert ask(provider).parts[0].input == {}


def test_what_json_cannot_hold_does_not_jam_the_history(fake, provider):
    fake.script = [Answer("Half \ud83d", tool_use("f", '{"a": NaN, "b": 1e999, "c": 1.5}')), "OK"]
    reply = ask(provider)
    assert reply.parts[1].input == {"a": "NaN", "b": "1e999", "c": 1.5}
    assert ask(provider, user("Hello"), kept(reply, "a"), user(result("a"))).stop is Stop.REPLY


@pytest.mark.parametrize("fault", ["error", "close", "drop", "stall"])
def test_a_stream_that_breaks_off_yields_nothing(fake, fault):
    fake.script = [Answer(REFUND, fault=fault)]
    with pytest.raises(Unavailable):
        ask(provider_for(fake, timeout=0.3 if fault == "stall" else 60))


@pytest.mark.parametrize(
    "body",
    [
        b"<html>A proxy's page</html>",
        b"event: message_start\ndata: {broken\n\n",
        b"event: message_start\ndata: []\n\n",
        b'event: content_block_delta\ndata: {"type": "content_block_delta", "index": 3}\n\n',
    ],
)
def test_nonsense_is_an_outage(fake, provider, body):
    fake.script = [HttpResponse(200, body)]
    with pytest.raises(Unavailable):
        ask(provider)


@pytest.mark.parametrize(
    ("failure", "error"),
    [
        *[(Failure(status), Unavailable) for status in (408, 409, 429, 500, 502, 504, 529)],
        *[(Failure(status), Rejected) for status in (400, 402, 403, 422)],
        (Failure(429, code="enforced_spend_limit_reached"), Rejected),
    ],
)
def test_an_error_is_sorted_by_whether_to_try_again_and_is_not_retried(
    fake, provider, failure, error
):
    fake.script = [failure]
    with pytest.raises(error, match=f"HTTP {failure.status}, request req_fake.*went wrong"):
        ask(provider)
    assert len(fake.requests) == 1


def test_a_prompt_that_is_too_long_is_a_stop(fake, provider):
    fake.context_window = 5
    assert ask(provider).stop is Stop.TOO_LONG
    fake.context_window, fake.script = 1000, [Failure(413)]
    assert ask(provider).stop is Stop.TOO_LONG


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        ({"api_key": "sk-ant-" + "wrong"}, "ANTHROPIC_API_KEY"),
        ({"api_key": "sk-ant-\nwrong"}, "ANTHROPIC_API_KEY"),
        ({"api_key": "sk-ant-wrong…"}, "ANTHROPIC_API_KEY"),
        ({"api_key": ""}, "ANTHROPIC_API_KEY"),
        ({"name": "claude-typo"}, "SUPPORT_MODEL"),
        ({"base_url": "localhost"}, "ANTHROPIC_BASE_URL"),
    ],
)
def test_a_wrong_setting_is_named(fake, changes, setting):
    with pytest.raises(Rejected, match=setting) as caught:
        ask(provider_for(fake, **changes))
    assert "sk-ant" not in str(caught.value)


@pytest.mark.parametrize("status", [401, 403, 502])
def test_a_key_that_the_server_repeats_stays_out_of_the_logs(fake, provider, status):
    fake.script = [HttpResponse(status, f"No entry for Bearer {API_KEY}".encode())]
    with pytest.raises((Rejected, Unavailable)) as caught:
        ask(provider)
    assert API_KEY not in "".join(traceback.format_exception(caught.value))


def test_a_turn_goes_back_unchanged_but_for_its_blank_text(fake, provider):
    turn = Answer(thinking(), text(""), redacted_thinking(), thinking("So\x00"), " \n", REFUND)
    fake.script = [turn, "Done."]
    ask(provider, user("Hello"), kept(ask(provider), "a"), user(result("a")))
    sent = [block for block in fake.messages[0]["content"] if block["type"] != "text"]
    assert fake.bodies[1]["messages"][1]["content"] == sent
    assert fake.bodies[1]["messages"][2]["content"][0]["tool_use_id"] == sent[-1]["id"]


@pytest.mark.parametrize("blocks", [[], [text("")], [thinking("Hm."), text("\n")]])
def test_a_turn_with_nothing_to_say_is_left_out(fake, provider, blocks):
    fake.script = [Answer(*blocks), "Yes."]
    reply = ask(provider)
    assert reply.parts == []
    ask(provider, user("Hello"), kept(reply), user("Anyone?"))
    assert fake.bodies[1]["messages"] == [
        {"role": "user", "content": [text("Hello"), text("Anyone?")]}
    ]


def test_a_paused_turn_goes_on_in_the_same_message(fake, provider):
    fake.script = [Answer(thinking(), "A", stop="pause_turn"), Answer(thinking(), "B"), "C"]
    history = [user("Hello"), kept(ask(provider))]
    history += [kept(ask(provider, *history)), user("Thanks")]
    ask(provider, *history)
    assert [len(message["content"]) for message in fake.bodies[2]["messages"]] == [1, 4, 1]


@pytest.mark.parametrize(
    ("theirs", "sent"),
    [("call_0", ["call_0", "b", "c", "d"]), ("", list("abcd")), ("f.x:0", list("abcd"))],
)
def test_our_ids_stand_in_for_unusable_ones(fake, provider, theirs, sent):
    fake.script = lambda body: Answer(thinking(), *[tool_use("list_orders", id=theirs)] * 2)
    history = [user("Hello")]
    for ids in ("ab", "cd"):
        history += [kept(ask(provider, *history), *ids), user(*[result(n, n) for n in ids])]
    ask(provider, *history)
    blocks = [block for message in fake.bodies[2]["messages"] for block in message["content"]]
    assert [block["id"] for block in blocks if "id" in block] == sent
    answers = {block["tool_use_id"]: block["content"] for block in blocks if "content" in block}
    assert answers == dict(zip(sent, "abcd", strict=True))


def test_another_models_turn_is_rendered_from_its_parts_and_results_come_first(fake, provider):
    fake.script = ["Done."]
    parts = [Text(text="Looking."), ToolUse(id="a", name="get_order", input="{broken")]
    ask(
        provider,
        user("Hello"),
        Entry("assistant", parts, "anthropic:older", [{"type": "thinking", "signature": "x"}]),
        user("  one\n", Notice(text="News", topic="outcome")),
        user(result("a", "", is_error=True), "two"),
    )
    _, assistant, last = [message["content"] for message in fake.bodies[0]["messages"]]
    assert assistant == [
        text("Looking."),
        {"type": "tool_use", "id": "a", "name": "get_order", "input": {}},
    ]
    assert (last[0]["tool_use_id"], last[0]["is_error"]) == ("a", True)
    assert last[1:] == [text("  one\n"), text("News"), text("two")]
