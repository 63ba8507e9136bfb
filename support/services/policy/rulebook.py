"""Reads, checks and changes the rules."""

import json
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass, fields
from decimal import Decimal
from functools import lru_cache
from typing import Any

from babel.numbers import is_currency
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext

from accounts.models import User
from support.desks import registry as desks
from support.guardrail import COUNT_CAPS, MONEY_CAPS, ORDER, PolicyRule, Verdict
from support.models import AuditEntry, Rule, statements
from support.services import access, audit, second_factor
from support.services.errors import Forbidden, Invalid
from support.services.policy import conditions
from support.tools import Tool, registry
from support.tools.handoff import HandoffToHuman

MAX_EXPIRY_HOURS = 24 * 366
MAX_DAILY_COUNT = 1_000_000

GROUP_FIELDS = ("caller_group", "approver_group")
_PLAIN_FIELDS = [f.name for f in fields(PolicyRule) if f.name not in ("verdict", *GROUP_FIELDS)]
_OF_TOOL = f"""
    SELECT {statements.columns(Rule)},
           (SELECT g.name FROM auth_group g WHERE g.id = caller_group_id) AS callers,
           (SELECT g.name FROM auth_group g WHERE g.id = approver_group_id) AS approvers
      FROM support_rule WHERE tool = %s ORDER BY priority, name
"""  # noqa: S608


@dataclass(frozen=True)
class Replacement:
    """The names of the rules that `replace_all` touched."""

    added: list[str]
    changed: list[str]
    deleted: list[str]


def rules_for(tool_name: str | None = None) -> list[PolicyRule]:
    if tool_name is None:
        return [from_row(row) for row in Rule.objects.select_related(*GROUP_FIELDS)]
    return [_from_record(record) for record in statements.fetch(_OF_TOOL, tool_name)]


@lru_cache(maxsize=1024)
def _from_record(record: tuple[Any, ...]) -> PolicyRule:
    """The record is read afresh for each judgement, so an edited rule is never found here.

    Judgements share the result, so its conditions must not be changed.
    """
    [row] = statements.rows_of(Rule, [record])
    return _rule(row, *record[-2:])


def from_row(row: Rule) -> PolicyRule:
    return _rule(row, row.caller_group, row.approver_group)


def _rule(row: Rule, caller_group: object, approver_group: object) -> PolicyRule:
    return PolicyRule(
        **{name: getattr(row, name) for name in _PLAIN_FIELDS},
        verdict=Verdict(row.verdict),
        caller_group=str(caller_group or ""),
        approver_group=str(approver_group or ""),
    )


def to_row(rule: PolicyRule) -> Rule:
    """Return the rule as an unsaved row."""
    values = asdict(rule)
    for field in GROUP_FIELDS:
        name = values[field]
        values[field] = Group.objects.filter(name=name).first() if name else None
        if name and values[field] is None:
            raise ValidationError({field: f"There is no group named {name!r}."})
    return Rule(**values)


def as_json(rule: PolicyRule) -> dict[str, Any]:
    return {
        name: f"{value.normalize():f}" if isinstance(value, Decimal) else value
        for name, value in asdict(rule).items()
    }


def from_json(values: Mapping[str, Any]) -> PolicyRule:
    """Return the rule that `as_json` wrote, perhaps before rules had all of today's fields."""
    known = {f.name: values[f.name] for f in fields(PolicyRule) if values.get(f.name) is not None}
    amounts = {name: Decimal(known[name]) for name in ("max_amount", *MONEY_CAPS) if name in known}
    known.update(amounts, verdict=Verdict(known["verdict"]))
    return PolicyRule(**known)


def is_same(rule: PolicyRule, other: PolicyRule | None) -> bool:
    """Return whether two rules are equal. Their JSON is compared too, as True equals 1."""
    return rule == other and all(
        json.dumps(getattr(rule, name), sort_keys=True)
        == json.dumps(getattr(other, name), sort_keys=True)
        for name in ("arguments", "facts")
    )


def shipped() -> list[PolicyRule]:
    """Return the rules that a new installation starts with, in the order that they are tried."""
    handoff = PolicyRule("Anyone may ask for a person", 30, HandoffToHuman.name, Verdict.ALLOW)
    return sorted([handoff, *(rule for desk in desks.every() for rule in desk.rules)], key=ORDER)


def install_shipped() -> None:
    """Install each shipped rule once, so that one which staff delete stays deleted.

    A tool whose name an added tool has kept gets none, as they would judge that tool's calls.
    """
    installed = AuditEntry.objects.filter(action="rule.shipped").values_list("data", flat=True)
    seen = {data["name"] for data in installed}
    groups = {group.name: group for group in Group.objects.all()}
    for rule in shipped():
        if rule.name not in seen and not registry.is_kept(rule.tool):
            values = asdict(rule)
            values.update({name: groups.get(getattr(rule, name)) for name in GROUP_FIELDS})
            with transaction.atomic():
                while Rule.objects.filter(name=values["name"]).exclude(tool=rule.tool).exists():
                    values["name"] += " (shipped)"
                Rule.objects.get_or_create(name=values["name"], defaults=values)
                audit.record("rule.shipped", name=rule.name)


def remove_all_but_denials(tool_name: str, *, actor_id: int | None) -> None:
    for row in Rule.objects.filter(tool=tool_name).exclude(verdict=Verdict.DENY):
        _remove(row, actor_id)


def visible_tools(user: User) -> list[str]:
    visible = set(access.visible_desks(user))
    return [tool.name for tool in registry.everything() if visible & set(tool.desks)]


def editable_tools(user: User) -> list[str]:
    led = set(access.led_desks(user))
    return [tool.name for tool in registry.everything() if led & set(tool.desks)]


def validate(rule: Rule) -> None:
    """Refuses a rule that could never match, or never be answered."""
    tool = registry.find(rule.tool)
    if tool is None:
        raise ValidationError({"tool": f"There is no tool named {rule.tool!r}."})
    arguments = tool.spec.schema.get("properties", {})
    rule.currency = rule.currency.upper()
    rule.arguments, rule.facts = rule.arguments or {}, rule.facts or {}
    problems = {
        "arguments": conditions.problem(rule.arguments, arguments),
        "facts": conditions.problem(rule.facts, conditions.facts_of(tool)),
    }
    problems |= {
        name: _cap_problem(rule, tool, cap)
        for name in MONEY_CAPS
        if (cap := getattr(rule, name)) is not None
    }
    problems |= {
        name: _count_problem(rule, count)
        for name in COUNT_CAPS
        if (count := getattr(rule, name)) is not None
    }
    if rule.max_amount is not None and "amount" not in arguments and not tool.budget:
        problems["max_amount"] = f"{rule.tool} has no amount."
    elif rule.max_amount is not None and rule.max_amount <= 0:
        problems["max_amount"] = "This must be more than 0."
    if rule.currency and "currency" not in tool.fact_types:
        problems["currency"] = f"{rule.tool} has no currency."
    elif rule.currency and not is_currency(rule.currency):
        problems["currency"] = f"{rule.currency} is not a currency code, such as USD."
    if rule.covers_refund and (rule.verdict != Verdict.ALLOW or tool.budget in ("", tool.name)):
        problems["covers_refund"] = "Only a rule that allows a change with a refund can cover it."
    if rule.approver:
        problems["approver"] = _manager_problem(rule, tool)
    if rule.verdict == Verdict.ASK and (rule.approver_group or not rule.approver):
        problems["approver_group"] = _approver_problem(rule.approver_group, tool)
    if rule.verdict == Verdict.ASK and not rule.approvals:
        problems["approvals"] = "A rule that asks needs at least one person."
    elif rule.approver and not rule.approver_group and rule.approvals != 1:
        problems["approvals"] = "A manager is one person. To ask more, add a group after them."
    if rule.verdict == Verdict.ALLOW and tool.countersigners:
        problems["verdict"] = f"{rule.tool} always needs a person, so no rule can allow it."
    if rule.needs_recent_factor and rule.verdict != Verdict.ASK:
        problems["needs_recent_factor"] = "Only a rule that asks can demand a second factor."
    if not 0 < (rule.expires_hours or 0) <= MAX_EXPIRY_HOURS:
        problems["expires_hours"] = f"This must be above 0 and at most {MAX_EXPIRY_HOURS}."
    if found := {name: problem for name, problem in problems.items() if problem}:
        raise ValidationError(found)


def _cap_problem(rule: Rule, tool: Tool[Any], cap: Decimal) -> str:
    if not moves_money(tool):
        return f"{rule.tool} sends no money out."
    if rule.verdict != Verdict.ALLOW:
        return "Only a rule that allows can have a cap."
    if not rule.currency:
        return "A cap needs the rule to name a currency."
    return "" if cap > 0 else "This must be more than 0."


def _count_problem(rule: Rule, count: int) -> str:
    if rule.verdict != Verdict.ALLOW:
        return "Only a rule that allows can have a cap."
    return "" if 0 < count <= MAX_DAILY_COUNT else f"This must be from 1 to {MAX_DAILY_COUNT:,}."


def moves_money(tool: Tool[Any]) -> bool:
    return {"amount", "currency"} <= tool.fact_types.keys()


def can_approve(group_name: str, desk: str) -> bool:
    """Return whether the group works the desk, or has a member who does through another role."""
    codename = f"work_{desk}_desk"
    if Group.objects.filter(name=group_name, permissions__codename=codename).exists():
        return True
    members = User.objects.filter(groups__name=group_name, is_active=True)
    works = Q(groups__permissions__codename=codename) | Q(user_permissions__codename=codename)
    return members.filter(works).exists()


def desks_in_words(names: Sequence[str]) -> str:
    return " or ".join(desks.get(name).in_words for name in names)


def has_managers(tool: Tool[Any]) -> bool:
    """Return whether the tool is on a desk whose people can have managers."""
    return any(not desks.get(name).is_public for name in tool.desks)


def _manager_problem(rule: Rule, tool: Tool[Any]) -> str:
    if rule.verdict != Verdict.ASK:
        return "Only a rule that asks can ask the manager."
    return "" if has_managers(tool) else f"People on {desks_in_words(tool.desks)} have no managers."


def _approver_problem(group: Group | None, tool: Tool[Any]) -> str:
    if group is None:
        return "A rule that asks must say which group."
    if any(can_approve(group.name, desk) for desk in tool.desks):
        return ""
    return (
        f"{group} cannot approve requests on {desks_in_words(tool.desks)}. "
        "Choose a group that can, or give this one the permissions of that desk's staff."
    )


@transaction.atomic
def save(*, rule: Rule, staff: User) -> None:
    before = Rule.objects.select_for_update().filter(pk=rule.pk).first()
    require_editor(staff, rule, *([before] if before else []))
    validate(rule)
    _store(rule, before, staff.pk)


@transaction.atomic
def move(*, priorities: Mapping[str, int], staff: User) -> None:
    """Give the rules of these names new priorities, and change nothing else about them."""
    for before in Rule.objects.select_for_update().filter(name__in=priorities):
        require_editor(staff, before)
        row = copy(before)
        row.priority = priorities[row.name]
        _store(row, before, staff.pk)


@transaction.atomic
def delete(*, rule: Rule, staff: User) -> None:
    require_editor(staff, rule)
    _remove(rule, staff.pk)


@transaction.atomic
def replace_all(rules: Sequence[PolicyRule]) -> Replacement:
    """Replace the stored rules with checked ones, matching them by name."""
    stored = {row.name: row for row in Rule.objects.select_for_update()}
    done = Replacement([], [], [])
    for rule in rules:
        before = stored.pop(rule.name, None)
        if before is None or not is_same(rule, from_row(before)):
            row = to_row(rule)
            row.pk = before.pk if before else None
            _store(row, before, actor_id=None)
            (done.changed if before else done.added).append(rule.name)
    for name, row in stored.items():
        if row.is_stopped:  # Under another name, it would run alone again.
            raise Invalid(
                f"Spot checks stopped {name!r}, so a file cannot rename or delete it. "
                "Keep it in the file, or resume or delete it in the console first."
            )
        _remove(row, actor_id=None)
        done.deleted.append(name)
    return done


def set_stopped(row: Rule, *, asks_instead: str, actor_id: int | None) -> None:
    """Stop the locked rule, or with a blank group resume it. Nothing else changes that state."""
    was, row.asks_instead = as_json(from_row(row)), asks_instead
    row.save(update_fields=["asks_instead"])
    audit.record("rule.saved", actor_id=actor_id, before=was, after=as_json(from_row(row)))


def _store(row: Rule, before: Rule | None, actor_id: int | None) -> None:
    row.asks_instead = before.asks_instead if before else ""
    row.save()
    was = as_json(from_row(before)) if before else None
    audit.record("rule.saved", actor_id=actor_id, before=was, after=as_json(from_row(row)))


def _remove(row: Rule, actor_id: int | None) -> None:
    audit.record("rule.deleted", actor_id=actor_id, before=as_json(from_row(row)))
    row.delete()


def require_editor(staff: User, *rules: Rule) -> None:
    """Refuse someone who may not edit these rules.

    They need a recent factor if a rule of these tools demands one, or of the refunds they cover.
    """
    editable = editable_tools(staff)
    if not staff.is_superuser and any(rule.tool not in editable for rule in rules):
        raise Forbidden(gettext("You cannot edit the rules of that desk."))
    tools = {rule.tool for rule in rules}
    budgets = {tool.budget for name in tools if (tool := registry.find(name))}
    second_factor.guard_rules(staff, tools | budgets)
