"""Reads, checks and changes the rules."""

from dataclasses import asdict, fields
from decimal import Decimal, InvalidOperation
from typing import Any

from babel.numbers import is_currency
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import User
from support.guardrail import PolicyRule, Verdict
from support.models import AuditEntry, Rule, statements
from support.services import access, audit
from support.services.errors import Forbidden
from support.services.shipped_rules import SHIPPED
from support.tools import registry

MAX_EXPIRY_HOURS = 24 * 366

_GROUP_FIELDS = ("caller_group", "approver_group")
_PLAIN_FIELDS = [f.name for f in fields(PolicyRule) if f.name not in ("verdict", *_GROUP_FIELDS)]


def rules_for(tool_name: str | None = None) -> list[PolicyRule]:
    if tool_name is None:
        return [from_row(row) for row in Rule.objects.select_related(*_GROUP_FIELDS)]
    rows = statements.select(Rule, "tool = %s", tool_name)
    groups = {group.pk: group for group in statements.select(Group, "TRUE")} if rows else {}
    for row in rows:
        for field in _GROUP_FIELDS:
            if group_id := getattr(row, f"{field}_id"):
                setattr(row, field, groups[group_id])
    return [from_row(row) for row in rows]


def from_row(row: Rule) -> PolicyRule:
    return PolicyRule(
        **{name: getattr(row, name) for name in _PLAIN_FIELDS},
        verdict=Verdict(row.verdict),
        caller_group=row.caller_group.name if row.caller_group else "",
        approver_group=row.approver_group.name if row.approver_group else "",
    )


def install_shipped() -> None:
    """Each shipped rule is installed once, so one that staff delete stays deleted."""
    installed = AuditEntry.objects.filter(action="rule.shipped").values_list("data", flat=True)
    seen = {data["name"] for data in installed}
    groups = {group.name: group for group in Group.objects.all()}
    for rule in SHIPPED:
        if rule.name not in seen:
            values = asdict(rule) | {
                name: groups.get(getattr(rule, name)) for name in _GROUP_FIELDS
            }
            with transaction.atomic():
                Rule.objects.get_or_create(name=rule.name, defaults=values)
                audit.record("rule.shipped", name=rule.name)


def visible_tools(user: User) -> list[str]:
    desks = set(access.visible_desks(user))
    return [tool.name for tool in registry.everything() if desks & set(tool.desks)]


def editable_tools(user: User) -> list[str]:
    caller = access.identify(user.pk)
    return [
        tool.name
        for tool in registry.everything()
        if any(caller.has(f"support.edit_{desk}_rules") for desk in tool.desks)
    ]


def validate(rule: Rule) -> None:
    """Refuses a rule that could never match, or never be answered."""
    tool = registry.find(rule.tool)
    if tool is None:
        raise ValidationError({"tool": f"There is no tool named {rule.tool!r}."})
    arguments = set(tool.spec.schema.get("properties", {}))
    rule.currency = rule.currency.upper()
    rule.arguments, rule.facts = rule.arguments or {}, rule.facts or {}
    problems = {
        "arguments": _condition_problem(rule.arguments, arguments),
        "facts": _condition_problem(rule.facts, tool.fact_names | {"read_others_text"}),
    }
    if rule.max_amount is not None and "amount" not in arguments:
        problems["max_amount"] = f"{rule.tool} has no amount."
    elif rule.max_amount is not None and rule.max_amount <= 0:
        problems["max_amount"] = "This must be more than 0."
    if rule.currency and "currency" not in tool.fact_names:
        problems["currency"] = f"{rule.tool} has no currency."
    elif rule.currency and not is_currency(rule.currency):
        problems["currency"] = f"{rule.currency} is not a currency code, such as USD."
    if rule.verdict == Verdict.ASK and rule.approver_group_id is None:
        problems["approver_group"] = "A rule that asks must say which group."
    if rule.verdict == Verdict.ASK and not rule.approvals:
        problems["approvals"] = "A rule that asks needs at least one person."
    if not 0 < (rule.expires_hours or 0) <= MAX_EXPIRY_HOURS:
        problems["expires_hours"] = f"This must be above 0 and at most {MAX_EXPIRY_HOURS}."
    if found := {name: problem for name, problem in problems.items() if problem}:
        raise ValidationError(found)


def _condition_problem(conditions: object, known: set[str] | frozenset[str]) -> str:
    if not isinstance(conditions, dict):
        return "Give names and values, as an object."
    for name, want in conditions.items():
        if name not in known:
            return f"{name!r} is not one of: {', '.join(sorted(known))}."
        if isinstance(want, dict) and not _are_bounds(want):
            return f"The bounds of {name!r} must be numbers named min and max."
        if want is None or want == []:
            return f"{name!r} needs a value: what is unknown matches no rule."
    return ""


def _are_bounds(bounds: dict[str, Any]) -> bool:
    try:
        numbers = [Decimal(str(bound)) for bound in bounds.values()]
    except InvalidOperation:
        return False
    return bool(bounds) and bounds.keys() <= {"min", "max"} and all(n.is_finite() for n in numbers)


@transaction.atomic
def save(*, rule: Rule, staff: User) -> None:
    before = Rule.objects.select_for_update().filter(pk=rule.pk).first()
    _require_editor(staff, rule, *([before] if before else []))
    validate(rule)
    rule.save()
    audit.record(
        "rule.saved", actor_id=staff.pk, before=before and _as_json(before), after=_as_json(rule)
    )


@transaction.atomic
def delete(*, rule: Rule, staff: User) -> None:
    _require_editor(staff, rule)
    audit.record("rule.deleted", actor_id=staff.pk, before=_as_json(rule))
    rule.delete()


def _require_editor(staff: User, *rules: Rule) -> None:
    editable = editable_tools(staff)
    if not staff.is_superuser and any(rule.tool not in editable for rule in rules):
        raise Forbidden("You cannot edit the rules of that desk.")


def _as_json(row: Rule) -> dict[str, Any]:
    values = asdict(from_row(row))
    return {name: str(v) if isinstance(v, Decimal) else v for name, v in values.items()}
