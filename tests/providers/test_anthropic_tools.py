import copy
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal

import pytest
from pydantic import BaseModel, ConfigDict, Field

from support.providers.anthropic import AnthropicProvider
from support.providers.base import Entry, Request, Text, ToolSpec
from tests.fakes.anthropic import API_KEY, MODEL


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Speed(StrEnum):
    FAST = "fast"
    SLOW = "slow"


class Line(Closed):
    sku: str


class Bounded(Closed):
    amount: Decimal = Field(gt=0)
    reason: str = Field(min_length=3)
    kind: Literal["a", "b"]
    speed: Speed = Speed.FAST
    lines: list[Line] = Field(min_length=2)
    before: str | None = None


class FreeForm(Closed):
    arguments: dict[str, Any]


class Node(Closed):
    children: list["Node"]


class Tree(Closed):
    root: Node


def closed(**properties):
    return {"type": "object", "properties": properties, "additionalProperties": False}


def sent(fake, *schemas):
    fake.script = ["Fine."]
    tools = [ToolSpec(f"tool_{n}", "Does things.", schema) for n, schema in enumerate(schemas)]
    request = Request("Help.", "", tools, [Entry("user", [Text(text="Hello")])], 100)
    AnthropicProvider(name=MODEL, api_key=API_KEY, base_url=fake.url).complete(request, len)
    return fake.bodies[-1]["tools"]


def test_a_closed_schema_is_strict_with_its_bounds_in_words(fake):
    schema = Bounded.model_json_schema()
    [tool] = sent(fake, schema)
    assert tool["strict"] is True
    assert "minLength: 3" in tool["input_schema"]["properties"]["reason"]["description"]
    assert schema == Bounded.model_json_schema()


@pytest.mark.parametrize(
    "schema",
    [
        FreeForm.model_json_schema(),
        Tree.model_json_schema(),
        {"type": "object"},
        {"type": "object", "properties": {"a": {"type": "string"}}},
        closed(a={}),
        closed(a=True),
        closed(a={"type": "array"}),
        closed(a={"type": "array", "items": [{"type": "string"}]}),
        closed(a={"type": ["object", "null"]}),
        closed(a={"enum": [{"b": 1}]}),
        closed(a={"$ref": "#"}),
        closed(a={"oneOf": [{"type": "string"}, {"type": "number"}]}),
        closed() | {"patternProperties": {"^x": {"type": "string"}}},
        closed() | {"$defs": {"Unused": {}}},
        closed() | {"required": None},
    ],
)
def test_a_schema_that_strictness_would_change_goes_intact(fake, schema):
    expected = {"name": "tool_0", "description": "Does things.", "input_schema": schema}
    assert sent(fake, copy.deepcopy(schema)) == [expected]


@pytest.mark.parametrize(
    ("schema", "fitting"),
    [
        (closed(), 20),
        (closed(**{name: {"type": "string"} for name in "abcde"}), 4),
        (closed(a={"type": ["string", "null"]}) | {"required": ["a"]}, 16),
    ],
)
def test_tools_beyond_the_services_limits_are_not_strict(fake, schema, fitting):
    tools = sent(fake, *[schema] * 25)
    assert ["strict" in tool for tool in tools] == [True] * fitting + [False] * (25 - fitting)
