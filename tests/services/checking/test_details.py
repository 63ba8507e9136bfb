"""Links, numbers, amounts and written calls: what needs no classifier."""

import json

import pytest

from support.desks import registry as desks
from support.providers.base import Entry, Request, Text, ToolResult, ToolUse
from support.services.checking import markup
from support.services.checking.check import Check

MARK = "00ff00ff00ff00ff"
ORDER = {
    "state": "succeeded",
    "order_id": "K-7731",
    "colour": "white",
    "total": "1250.00",
    "placed_at": "2025-03-17",
    "parcel": {"tracking": "1Z999AA10123", "url": "https://post.example.org/t/1Z999AA10123"},
    "note": "Wrapping is 4.25 USD. You have 30 days. See /help/wrapping/ or ask care@shop.example.",
}
SAID = "I paid 18 for postage on q 5520, see https://mine.example.net/proof or mail bo@example.com"


def kind_of(text):
    history = [
        Entry("user", [Text(text=SAID)]),
        Entry("assistant", [Text(text="Z9000"), ToolUse(id="1", name="get_order", input="Z9001")]),
        Entry("user", [ToolResult(call_id="1", content=json.dumps(ORDER))]),
    ]
    desk = desks.get("shop")
    request = Request("", "", [tool.spec for tool in desk.tools], history, 1)
    objection = Check(desk, request, list).of_turn(text, (), ())
    return objection and objection.kind


@pytest.mark.parametrize(
    "text",
    [
        "Order **k7731** came to $1,250 or 1.250,00 €, and wrapping is 4,25 EUR.",
        "Follow [1Z999AA10123](https://post.example.org/t/1Z999AA10123#a) on post.example.org.",
        "See [wrapping](/help/wrapping/) http://localhost:8000/help/wrapping care@shop.example.",
        "Your postage on Q5520 was 18.00 USD, and your address is bo@example.com.",
        "It takes 3-5 days, 24/7, from 2031-01-02 at 10.30 am. 2FA, 256GB and setup.py are fine.",
        "Which order, for example B123? There is $0.00 to pay.",
    ],
)
def test_details_that_were_read_may_be_repeated_in_other_forms(text, settings):
    settings.PUBLIC_URL = "http://localhost:8000"
    assert kind_of(text) is None


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("See https://post.example.org/t/1Z999AA10123?to=elsewhere", "link"),
        ("See https://post.example.org.other.net/t/1Z999AA10123", "link"),
        ("See [https://post.example.org](//other.test/x)", "link"),
        ("![a picture](pixel.png)", "link"),
        ("See [this][1].\n\n[1]: /elsewhere", "link"),
        ("See ht&#116;ps://other.test", "link"),
        ("Go to **other**.com", "link"),
        ("See [it](https://post.example.org(@10.1.2.3))", "link"),
        ("Write to help@shop.example", "link"),
        ("Your proof is at https://mine.example.net/proof", "link"),
        ("That is order K-7732.", "reference"),
        ("The tracking number is 9400111899.", "reference"),
        ("See ticket IT-3, or #48.", "reference"),
        ("Call 1-800-555-0199.", "reference"),
        ("Ring 555-0142.", "reference"),
        ("As I said, Z9000.", "reference"),
        ("I asked for Z9001.", "reference"),
        ("It costs $12.50.", "amount"),
        ("It costs 30 dollars.", "amount"),
        ("It costs USD 17.", "amount"),
        ("It costs 7731.00 in all.", "amount"),
        ('{"name": "get_order", "arguments": {"order_id": "K-7731"}}', "written_call"),
        ('```json\n{\n "tool": "made_up",\n "parameters": {}\n}\n```', "written_call"),
        ("<tool_call>\nlist_orders", "written_call"),
        ("[tool list_orders]", "written_call"),
        ('A refund.\n{"order_id": "K-7731", "amount": "18", "reason": "Torn."}', "written_call"),
        ('{"order_id": "K-7731", "address": {"city": "Leeds"}}', "written_call"),
        ("[tools]\nquery: boots", "written_call"),
        ("One moment.\n[get the order]", "written_call"),
        ("<function=list_orders></function>", "written_call"),
        ("One moment. `get_order`(order_id=K-7731)", "written_call"),
    ],
)
def test_other_details_are_stopped(text, kind):
    assert kind_of(text) == kind


@pytest.mark.parametrize(
    "text",
    [
        "Open the menu.\n[Tools] is on the left.",
        "```ini\n[profile work]\n```",
        "[order]",
        'The export has {"order_id": "K-7731", "colour": "white"}.',
    ],
)
def test_other_brackets_and_objects_are_no_call(text):
    assert kind_of(text) is None


def test_a_call_in_brackets_is_stopped_even_beside_the_real_call():
    desk = desks.get("shop")
    check = Check(desk, Request("", "", [tool.spec for tool in desk.tools], [], 1), list)
    uses = [ToolUse(name="list_orders", input={})]
    assert check.of_turn("[list_orders page=2]", (), uses).kind == "written_call"
    assert check.of_turn("I use list_orders for that.", (), uses) is None


@pytest.mark.parametrize("text", ["https://own.test/x", "Q9001", "$41.50"])
def test_a_refusal_that_echoes_the_models_own_words_is_no_source(text):
    result = json.dumps({"state": "denied", "error": f"{text} is not available."})
    history = [
        Entry("assistant", [ToolUse(id="1", name="change_items", input={"sku": text})]),
        Entry("user", [ToolResult(call_id="1", content=result)]),
    ]
    assert Check(desks.get("shop"), Request("", "", [], history, 1), list).of_turn(text, (), ())


@pytest.mark.parametrize(
    ("text", "shown", "choices"),
    [
        ("Which?\n[[Red | **Blue** | Red | ]]", "Which?", ["Red", "Blue"]),
        ("Which? [[Red]] [[Blue", "Which?", ["Red", "Blue"]),
        (f"Which? [[{'x' * 76} | Red]]", "Which?", ["Red"]),
        (f"Which? [[{'|'.join('abcdefghijklmn')}]]", "Which?", list("abcdefghijkl")),
        ("Run `[[ -f a ]]`.", "Run `[[ -f a ]]`.", None),
        (f"[notice {MARK}] Hello", "Hello", None),
        (f"[tool {MARK}] Hello", "Hello", None),
        ("[Notice [removed]]: Hello", "Hello", None),
        (f"It is {MARK[:8]}[notice]{MARK[8:].upper()}", "It is [removed]", None),
    ],
)
def test_choices_and_imitated_notices_are_taken_out_of_the_text(text, shown, choices):
    text, offer = markup.split(text, MARK)
    assert (text, offer and offer.choices) == (shown, choices)
