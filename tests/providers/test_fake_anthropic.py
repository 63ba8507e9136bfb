"""A fake that takes anything proves nothing, so each of its refusals is tested."""

import json
from http.client import HTTPConnection, RemoteDisconnected

import pytest

from tests.fakes.anthropic import (
    API_KEY,
    MODEL,
    Answer,
    FakeAnthropic,
    redacted_thinking,
    text,
    thinking,
    tool_use,
)

CALL = {"type": "tool_use", "id": "a", "name": "f", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "done"}
MARKED = text("Hi") | {"cache_control": {"type": "ephemeral"}}
CLOSED = {"type": "object", "additionalProperties": False}


def chat(*contents):
    roles = ["user", "assistant"] * len(contents)
    return {"messages": [{"role": r, "content": c} for r, c in zip(roles, contents, strict=False)]}


def tools(schema, *names, strict=True):
    return {"tools": [{"name": n, "input_schema": schema, "strict": strict} for n in names or "f"]}


def post(fake, changes, **header_changes):
    headers = {
        "Authorization": f"Bearer {API_KEY}",
        "anthropic-version": "2026-10-21",
        "Content-Type": "application/json",
    } | header_changes
    body = {"model": MODEL, "max_tokens": 100} | chat("Hi") | changes
    connection = HTTPConnection(fake.url.removeprefix("http://"), timeout=30)
    try:
        connection.request("POST", "/v1/messages", json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()


def test_a_valid_request_is_answered(fake):
    fake.script = ["Hello."]
    status, message = post(fake, chat([MARKED] * 4, [CALL], [RESULT, text("And?")]) | tools(CLOSED))
    assert (status, message["content"], fake.rejections) == (200, [text("Hello.")], [])


def test_the_key_the_version_and_the_model_are_checked(fake):
    assert post(fake, {}, Authorization="Bearer other")[0] == 401
    assert post(fake, {}, **{"anthropic-version": ""})[0] == 400
    assert post(fake, {"model": "claude-typo"})[0] == 404


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"temperature": 0}, "temperature"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"tool_choice": {"type": "any"}}, "tool_choice"),
        ({"system": [text("")]}, "white space"),
        (chat(), "at least one"),
        (chat([]), "non-empty"),
        (chat([text(" ")]), "white space"),
        (chat("\ud800"), "not valid JSON"),
        (chat([text("Hi") | {"parsed_output": None}]), "Extra inputs"),
        (chat("Hi", "Sure,"), "prefill"),
        (chat("Hi", [CALL]), "without a tool_result"),
        (chat("Hi", [CALL], "Well?"), "without a tool_result"),
        (chat([RESULT]), "Unexpected tool_result"),
        (chat("Hi", [CALL], [RESULT, RESULT]), "Unexpected tool_result"),
        (chat("Hi", [CALL], [text("Well?"), RESULT]), "come first"),
        (chat("Hi", [CALL], [RESULT], [CALL], [RESULT]), "unique"),
        (chat("Hi", [CALL | {"id": "a.b"}], [RESULT]), "bad pattern"),
        (chat("Hi", [CALL | {"input": "{}"}], [RESULT]), "must be an object"),
        (chat("Hi", [CALL | {"input": {"n": float("nan")}}], [RESULT]), "not valid JSON"),
        (chat("Hi", [{"type": "redacted_thinking", "data": "x"}], "Hi"), "final block"),
        (chat([MARKED] * 5), "four breakpoints"),
        (chat([MARKED] * 4 + [text("Hi")]) | {"cache_control": {"type": "ephemeral"}}, "four"),
        (tools(CLOSED, "has space"), "bad pattern"),
        (tools(CLOSED, "f", "f"), "unique"),
        (tools(CLOSED, *[f"f{n}" for n in range(21)]), "too complex"),
        (tools({"type": "string"}, strict=False), "must be an object"),
        (tools({"type": "object"}), "additionalProperties"),
        (tools(CLOSED | {"properties": {"n": {"type": "number", "minimum": 0}}}), "minimum"),
        (
            tools(CLOSED | {"$ref": "#/$defs/A", "$defs": {"A": {"$ref": "#/$defs/A"}}}),
            "recursive",
        ),
    ],
)
def test_what_the_service_rejects_is_rejected(fake, changes, reason):
    status, answer = post(fake, changes)
    assert (status, answer["error"]["type"]) == (400, "invalid_request_error")
    assert reason in fake.rejections[0]


@pytest.mark.parametrize("thought", [thinking("Hm."), redacted_thinking()])
def test_a_signature_covers_everything_before_it(fake, thought):
    fake.script = lambda body: Answer(thought, "Hello.")
    first = {"system": "Help."} | tools(CLOSED)
    blocks = post(fake, first)[1]["content"]
    second = first | chat("Hi", blocks, "More")
    assert post(fake, second)[0] == 200
    altered = blocks[0] | {"thinking" if "thinking" in thought else "data": "Other."}
    for change in (
        {"system": "Help more."},
        tools(CLOSED, "g"),
        chat("Hi!", blocks, "More"),
        chat("Hi", [altered, blocks[1]], "More"),
    ):
        assert post(fake, second | change)[0] == 400
    assert fake.rejections == ["Invalid signature"] * 4


def test_nothing_is_cached_unmarked_or_below_the_minimum(fake):
    fake.script = lambda body: "Hello."
    for changes in [chat([MARKED]), chat("Long. " * 500)] * 2:
        usage = post(fake, changes)[1]["usage"]
        assert usage["cache_read_input_tokens"] == usage["cache_creation_input_tokens"] == 0


def test_the_sdks_own_accumulator_reads_the_stream(fake):
    import anthropic

    fake.script = [Answer(thinking("Hm."), redacted_thinking(), "Hello.", tool_use("f", n=120))]
    client = anthropic.Anthropic(api_key=API_KEY, base_url=fake.url)
    with client, client.messages.stream(model=MODEL, max_tokens=100, **chat("Hi")) as stream:
        message = stream.get_final_message()
    assert [block.to_dict() for block in message.content] == fake.messages[0]["content"]
    assert message.stop_reason == "tool_use"


def test_a_script_that_runs_out_fails_the_test():
    with (
        pytest.raises(AssertionError, match="no answer"),
        FakeAnthropic([]) as fake,
        pytest.raises(RemoteDisconnected),
    ):
        post(fake, {})
