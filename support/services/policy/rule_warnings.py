"""Finds what a set of rules is permitted to do, but is seldom meant to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, product
from math import prod
from operator import attrgetter
from typing import Any

from accounts import roles
from accounts.models import User
from support.guardrail import (
    IDENTIFIED_BY,
    ORDER,
    PolicyRule,
    Proof,
    Verdict,
    applies_to_email,
    default_verdict,
    meets,
)
from support.services.policy import rulebook, switches
from support.services.policy.conditions import LOWER, UPPER
from support.tools import Tool, registry
from support.tools.handoff import HandoffToHuman

# These keep the search for unreachable rules quick in a file of thousands.
MOST_COMPARED = 200
MOST_CASES = 32

# A condition: which value it tests, and what it wants of it.
Condition = tuple[tuple[str, str], Any]


def find(rules: Sequence[PolicyRule]) -> list[str]:
    found = [
        f"“{rule.name}” lets money out with no review and "
        + ("no limit on the amount." if rule.caps_calls else "no daily cap.")
        for rule in rules
        if _lets_money_out(rule) and not _limits_money(rule)
    ]
    if not _always_allows(HandoffToHuman.name, rules):
        found.append(
            f"These rules do not always allow {HandoffToHuman.name}, so someone who asks the "
            "agent for a person may be refused or kept waiting."
        )
    return [
        *found,
        *_idle_caps(rules),
        *_held_by_refunds(rules),
        *_unanswerable(rules),
        *_about_managers(rules),
        *_unreachable(rules),
    ]


def _lets_money_out(rule: PolicyRule) -> bool:
    if rule.verdict not in (Verdict.ALLOW, Verdict.CONFIRM):
        return False
    if (tool := registry.find(rule.tool)) is None or not rulebook.moves_money(tool):
        return False
    # A change's refund must pass the refund's rules too, unless this rule covers it.
    return tool.budget in ("", tool.name) or rule.covers_refund


def _idle_caps(rules: Sequence[PolicyRule]) -> Iterator[str]:
    restricted = {rule.tool for rule in rules if rule.verdict is not Verdict.ALLOW}
    for rule in rules:
        tool = registry.find(rule.tool) if rule.is_capped and rule.tool not in restricted else None
        if tool and default_verdict(tool) is Verdict.ALLOW:
            yield (
                f"“{rule.name}” has a cap that stops nothing, since a read that matches no rule "
                "runs. Add a rule after it that refuses or asks."
            )


def _held_by_refunds(rules: Sequence[PolicyRule]) -> Iterator[str]:
    allowing = [rule for rule in rules if rule.verdict is Verdict.ALLOW]
    allowed = {rule.tool for rule in allowing}
    for rule in allowing:
        tool = None if rule.covers_refund else registry.find(rule.tool)
        if tool and tool.budget and tool.budget not in allowed:
            yield (
                f"“{rule.name}” runs nothing that gives money back without review, since it does "
                "not cover its refund and no rule allows refunds."
            )


def _limits_money(rule: PolicyRule) -> bool:
    """Return whether a day's money has a limit. A count gives one only if each amount has one."""
    facts = tool.facts if (tool := registry.find(rule.tool)) else {}
    bounds = [name for name, fact in facts.items() if fact.bounds_amount or fact.is_running_total]
    has_largest = any(
        all(not isinstance(each, dict) or each.keys() & UPPER for each in _options(want))
        for (_, name), want in _conditions(rule)
        if name in ("amount", *bounds)
    )
    return rule.caps_money or (rule.caps_calls and has_largest)


def _always_allows(tool_name: str, rules: Sequence[PolicyRule]) -> bool:
    for rule in sorted((r for r in rules if r.tool == tool_name), key=ORDER):
        if rule.verdict is not Verdict.ALLOW:
            return False
        if not (rule.caller_group or rule.arguments or rule.facts or rule.is_capped):
            return True
    return False


def _unanswerable(rules: Sequence[PolicyRule]) -> Iterator[str]:
    can_approve = cache(rulebook.can_approve)
    for rule in rules:
        asks_group = rule.verdict is Verdict.ASK and rule.approver_group
        if not asks_group or (tool := registry.find(rule.tool)) is None:
            continue
        if desks := [desk for desk in tool.desks if not can_approve(rule.approver_group, desk)]:
            yield (
                f"“{rule.name}” asks {rule.approver_group}, who cannot approve on "
                f"{rulebook.desks_in_words(desks)}. Only a superuser can decide those requests."
            )


def _about_managers(rules: Sequence[PolicyRule]) -> Iterator[str]:
    asking = [rule for rule in rules if rule.asks_manager]
    if asking and not User.objects.managers().exists():
        yield (
            f"“{asking[0].name}” asks the manager, but nobody has one yet, so staff will decide "
            "instead. Import managers with import_people."
        )
    for rule in asking:
        tool = registry.find(rule.tool)
        if tool and type(tool).person_affected is Tool.person_affected:
            yield (
                f"“{rule.name}” asks the manager of the conversation's person, since {rule.tool} "
                "does not say whom it affects."
            )


def _unreachable(rules: Sequence[PolicyRule]) -> Iterator[str]:
    by_tool = attrgetter("tool")
    for _, of_tool in groupby(sorted(rules, key=by_tool), key=by_tool):
        earlier: list[tuple[PolicyRule, list[Condition]]] = []
        for rule in sorted(of_tool, key=ORDER)[:MOST_COMPARED]:
            if not earlier and rule.name.startswith(switches.rule_name(rule.tool)):
                continue  # The tool is switched off, and its other rules are kept for later.
            names = _taken_by(rule, earlier)
            takers = " or ".join(f"“{name}”" for name in names)
            if names and not _is_left_email(rule, earlier):
                yield (
                    f"“{rule.name}” can never be reached: every call that it matches is decided "
                    f"first by {takers}."
                )
                continue
            if names and IDENTIFIED_BY not in rule.facts:
                yield (
                    f"“{rule.name}” is reached only by email: every other call that it matches "
                    f"is decided first by {takers}."
                )
            if not rule.is_capped:  # Past a cap, calls fall to the next rule.
                earlier.append((rule, _conditions(rule)))


def _is_left_email(rule: PolicyRule, earlier: list[tuple[PolicyRule, list[Condition]]]) -> bool:
    """Return whether the rule matches calls by email that the earlier rules pass over."""
    tool = registry.find(rule.tool)
    wants_email = meets(Proof.EMAIL.value, rule.facts.get(IDENTIFIED_BY, Proof.EMAIL.value))
    if tool is None or not (wants_email and applies_to_email(rule, tool)):
        return False
    by_email = replace(rule, facts={**rule.facts, IDENTIFIED_BY: Proof.EMAIL.value})
    return not _taken_by(by_email, [each for each in earlier if applies_to_email(each[0], tool)])


def _taken_by(rule: PolicyRule, earlier: list[tuple[PolicyRule, list[Condition]]]) -> list[str]:
    """Return the names of earlier rules that between them match all that this one does, if any."""
    groups = roles.with_implied([rule.caller_group]) | {""}
    names = []
    for case in _cases(_conditions(rule)):
        takers = (
            other.name
            for other, conditions in earlier
            if other.caller_group in groups and all(_implies(case, c) for c in conditions)
        )
        if (name := next(takers, None)) is None:
            return []
        names.append(name)
    return list(dict.fromkeys(names))


def _conditions(rule: PolicyRule) -> list[Condition]:
    conditions: list[Condition] = [
        *((("argument", name), want) for name, want in rule.arguments.items()),
        *((("fact", name), want) for name, want in rule.facts.items()),
    ]
    if rule.max_amount is not None:
        conditions.append((("argument", "amount"), {"max": rule.max_amount}))
    if rule.currency:
        conditions.append((("fact", "currency"), rule.currency))
    return conditions


def _cases(conditions: list[Condition]) -> Iterator[Sequence[Condition]]:
    """Split lists of values into one case each, since different rules may take different ones."""
    choices = [[(key, option) for option in _options(want)] for key, want in conditions]
    return product(*choices) if prod(map(len, choices)) <= MOST_CASES else iter([conditions])


def _options(want: Any) -> list[Any]:
    return want if isinstance(want, list) else [want]


def _implies(case: Sequence[Condition], condition: Condition) -> bool:
    key, wider = condition
    return any(
        all(_is_within(option, wider) for option in _options(want))
        for tested, want in case
        if tested == key
    )


def _is_within(option: Any, wider: Any) -> bool:
    if not isinstance(option, dict):
        return meets(option, wider)
    # Bounds are inside other bounds if they have each end that those have, and it lies inside.
    return any(
        all(_stays_inside(option, end, limit) for end, limit in bounds.items())
        for bounds in _options(wider)
        if isinstance(bounds, dict)
    )


def _stays_inside(bounds: dict[str, Any], end: str, limit: Any) -> bool:
    inclusive, exclusive = LOWER if end in LOWER else UPPER
    return meets(bounds.get(inclusive), {end: limit}) or meets(
        bounds.get(exclusive), {inclusive: limit}
    )
