"""Lists what a rule for a tool can test, each with a label and the kind of its values."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from support.guardrail import IDENTIFIED_BY, PROOFS_IN_WORDS, PolicyRule, number_in
from support.services.policy import conditions
from support.tools import Tool, schemas

# Where a rule keeps a condition: in one of these two mappings, or else in a field of its own.
FACTS, ARGUMENTS = "facts", "arguments"
MAX_AMOUNT, CURRENCY, CALLER_GROUP = "max_amount", "currency", "caller_group"

_OF_EVERY_CALL = {
    "has_photo": "The person has sent a photo",
    "read_others_text": "The agent has read other people's text",
    IDENTIFIED_BY: "The person is identified by",
}


class Kind(StrEnum):
    NUMBER = "number"
    YES_OR_NO = "yes_or_no"
    CHOICE = "choice"
    TEXT = "text"
    CURRENCY = "currency"
    GROUP = "group"
    # A list or a record, which no condition can match.
    OTHER = "other"


@dataclass(frozen=True)
class Subject:
    """One thing that a condition can be about."""

    # `facts.NAME`, `arguments.NAME`, or the name of a rule's field.
    key: str
    label: str
    kind: Kind
    # Each value, with its label.
    choices: tuple[tuple[Any, str], ...] = ()
    # False if it only repeats another subject, or a condition on it would seldom match.
    is_offered: bool = True

    @property
    def source(self) -> str:
        return self.key.partition(".")[0]

    @property
    def name(self) -> str:
        return self.key.partition(".")[2]

    @property
    def is_about_the_conversation(self) -> bool:
        return self.key == CALLER_GROUP or (self.source == FACTS and self.name in _OF_EVERY_CALL)


class Vocabulary(dict[str, Subject]):
    """A tool's subjects by key. A stored rule may name one that the tool no longer has."""

    def __missing__(self, key: str) -> Subject:
        return Subject(key, label_of(key.partition(".")[2]), Kind.OTHER, is_offered=False)


def of(tool: Tool[Any] | None) -> Vocabulary:
    facts = conditions.facts_of(tool) if tool else {}
    subjects = [
        *(_facts(tool, facts) if tool else ()),
        Subject(CURRENCY, "Currency", Kind.CURRENCY, is_offered=CURRENCY in facts),
        *(_arguments(tool, facts) if tool else ()),
        Subject(MAX_AMOUNT, "Amount", Kind.NUMBER, is_offered=False),
        Subject(CALLER_GROUP, "Whoever asks", Kind.GROUP),
    ]
    return Vocabulary((subject.key, subject) for subject in subjects)


def wants_of(rule: PolicyRule) -> dict[str, Any]:
    """Return the rule's conditions, by the keys of their subjects."""
    most = None if rule.max_amount is None else {"max": f"{rule.max_amount.normalize():f}"}
    return {
        **({MAX_AMOUNT: most} if most else {}),
        # Sorted, because PostgreSQL does not keep the order of an object's keys.
        **{f"{ARGUMENTS}.{name}": rule.arguments[name] for name in sorted(rule.arguments)},
        **{f"{FACTS}.{name}": rule.facts[name] for name in sorted(rule.facts)},
        **{name: getattr(rule, name) for name in (CURRENCY, CALLER_GROUP) if getattr(rule, name)},
    }


def fields_for(wants: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values of a rule's fields that hold these conditions, and no others."""
    values: dict[str, Any] = {
        MAX_AMOUNT: number_in(wants[MAX_AMOUNT]["max"]) if MAX_AMOUNT in wants else None,
        CURRENCY: wants.get(CURRENCY, ""),
        CALLER_GROUP: wants.get(CALLER_GROUP, ""),
        FACTS: {},
        ARGUMENTS: {},
    }
    for key, want in wants.items():
        source, dot, name = key.partition(".")
        if dot:
            values[source][name] = want
    return values


def label_of(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _facts(tool: Tool[Any], facts: Mapping[str, conditions.Schema]) -> list[Subject]:
    labels = {name: str(fact.label) for name, fact in tool.facts.items()} | _OF_EVERY_CALL
    subjects = []
    for name, schema in facts.items():
        kind, choices = _kind(schema, schema.get("$defs"))
        if name == IDENTIFIED_BY:
            choices = tuple((proof.value, words) for proof, words in PROOFS_IN_WORDS.items())
        label = labels.get(name) or label_of(name)
        subjects.append(Subject(f"{FACTS}.{name}", label, kind, choices, name != CURRENCY))
    return subjects


def _arguments(tool: Tool[Any], facts: Mapping[str, conditions.Schema]) -> list[Subject]:
    subjects = []
    for name, schema in tool.spec.schema.get("properties", {}).items():
        kind, choices = _kind(schema, tool.spec.schema.get("$defs"))
        label = label_of(name) + (" as asked" if name in facts else "")
        is_offered = kind is not Kind.OTHER and name not in tool.free_text
        subjects.append(Subject(f"{ARGUMENTS}.{name}", label, kind, choices, is_offered))
    return subjects


def _kind(schema: Any, definitions: Any) -> tuple[Kind, tuple[tuple[Any, str], ...]]:
    variants = schemas.variants(schema, definitions)
    types = schemas.types_of(variants)
    if types == {"boolean"}:
        return Kind.YES_OR_NO, ()
    if values := schemas.choices_of(variants):
        plain = [value for value in values if isinstance(value, str | int | float)]
        return Kind.CHOICE, tuple((value, str(value).replace("_", " ")) for value in plain)
    if types & {"number", "integer"}:
        return Kind.NUMBER, ()
    return Kind.OTHER if types and types <= {"array", "object"} else Kind.TEXT, ()
