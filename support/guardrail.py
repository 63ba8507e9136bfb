"""Decides what a proposed call may do. Pure: no database, no clock, no network."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from enum import StrEnum
from functools import lru_cache
from operator import attrgetter, ge, gt, le, lt
from typing import Any, Protocol

from pydantic import BaseModel, ValidationError

# The facts that caps are checked against: money paid without review earlier that day.
USED_TODAY = "unreviewed_today"
USED_BY_CUSTOMER = "unreviewed_today_for_customer"
# The same for caps on the number of calls: how many of this tool's ran without review.
CALLS_TODAY = "unreviewed_calls_today"
CALLS_BY_CUSTOMER = "unreviewed_calls_today_for_customer"
# The counts of a change's budget, which the rules that judge its refund are checked against.
REFUND_COUNTS = {
    CALLS_TODAY: "unreviewed_refunds_today",
    CALLS_BY_CUSTOMER: "unreviewed_refunds_today_for_customer",
}
CAP_FACTS = (USED_TODAY, USED_BY_CUSTOMER, *REFUND_COUNTS, *REFUND_COUNTS.values())
# Each of a rule's caps, and the fact that it is checked against.
MONEY_CAPS = {"daily_cap": USED_TODAY, "daily_cap_per_customer": USED_BY_CUSTOMER}
COUNT_CAPS = {"daily_count": CALLS_TODAY, "daily_count_per_customer": CALLS_BY_CUSTOMER}
CAP_FIELDS = (*MONEY_CAPS, *COUNT_CAPS)
# The bounds that a condition can put on a number.
BOUNDS = {"min": ge, "over": gt, "max": le, "under": lt}
# The order in which rules are tried.
ORDER = attrgetter("priority", "name")
# The fact that marks the refund of a change whose money was judged with it. It is `allowed` if
# rules let the change through, and `approved` if people did.
FOLLOWS_CHANGE = "follows_change"
# The fact that says how the person was identified. Its values are `Proof`s.
IDENTIFIED_BY = "identified_by"
# The fact that says whether a call acts on its own caller.
IS_OWN = "is_own"
# The `approver` of a rule that asks the manager of the person affected.
MANAGER = "manager"


class Proof(StrEnum):
    """How we know who is speaking, from the weakest way to the strongest."""

    NONE = "none"
    EMAIL = "email"
    CODE = "code"
    SLACK = "slack"
    SIGN_IN = "sign_in"


# Each completes "The person is identified by".
PROOFS_IN_WORDS = {
    Proof.NONE: "nothing (a visitor)",
    Proof.EMAIL: "their email",
    Proof.CODE: "an emailed code",
    Proof.SLACK: "Slack",
    Proof.SIGN_IN: "signing in",
}


class Risk(StrEnum):
    READ = "read"
    WRITE = "write"
    IRREVERSIBLE = "irreversible"


class Verdict(StrEnum):
    ALLOW = "allow"
    DENY = "deny"
    ASK = "ask"
    CONFIRM = "confirm"


class Gate(StrEnum):
    """The checks that a call passes, in order."""

    TOOL = "tool"
    IDENTITY = "identity"
    PERMISSION = "permission"
    ARGUMENTS = "arguments"
    CHECK = "check"
    POLICY = "policy"


class Refused(Exception):
    """Raised by a tool's own check. The message is safe for the model and the person to read."""


class Overtaken(Refused):
    """A refusal that ends a waiting call, since no edit can mend it, as when an order ships."""


@dataclass(frozen=True)
class Caller:
    """The person who is asking, as identified by authentication and the database."""

    id: int
    groups: frozenset[str] = frozenset()
    permissions: frozenset[str] = frozenset()
    is_superuser: bool = False
    is_active: bool = True

    def has(self, permission: str | None) -> bool:
        return self.is_active and (
            permission is None or self.is_superuser or permission in self.permissions
        )


@dataclass(frozen=True)
class Finding:
    """What a tool's check found out.

    `summary` says in plain words what would be done, `subject` names the thing acted on, and
    `facts` are JSON values that rules can test. A fact that is not known is `None`. `terms` are
    further details that an approval is given for: if one changes, or the summary does, people
    are asked again.
    """

    summary: str
    subject: str = ""
    facts: Mapping[str, Any] = field(default_factory=dict)
    terms: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PolicyRule:
    name: str
    priority: int
    tool: str
    verdict: Verdict
    max_amount: Decimal | None = None
    currency: str = ""
    caller_group: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)
    approver_group: str = ""
    approvals: int = 1
    expires_hours: float = 72
    daily_cap: Decimal | None = None
    daily_cap_per_customer: Decimal | None = None
    covers_refund: bool = False
    daily_count: int | None = None
    daily_count_per_customer: int | None = None
    # `MANAGER` or blank. With an `approver_group` too, the manager is asked first.
    approver: str = ""
    needs_recent_factor: bool = False
    # Set while spot checks have stopped the rule: the group to ask if no later rule does. It is
    # the rule's state and no part of what it says, so comparisons leave it out.
    asks_instead: str = field(default="", compare=False)

    @property
    def is_stopped(self) -> bool:
        return self.verdict is Verdict.ALLOW and bool(self.asks_instead)

    @property
    def asks_manager(self) -> bool:
        return self.verdict is Verdict.ASK and self.approver == MANAGER

    @property
    def caps_money(self) -> bool:
        return self.daily_cap is not None or self.daily_cap_per_customer is not None

    @property
    def caps_calls(self) -> bool:
        return self.daily_count is not None or self.daily_count_per_customer is not None

    @property
    def is_capped(self) -> bool:
        return self.caps_money or self.caps_calls

    def uncapped(self) -> "PolicyRule":
        no_caps: dict[str, Any] = dict.fromkeys(CAP_FIELDS)
        return replace(self, **no_caps)

    def matches(
        self, caller: Caller, arguments: Mapping[str, Any], facts: Mapping[str, Any]
    ) -> bool:
        return (
            (self.max_amount is None or _is_at_most(arguments.get("amount"), self.max_amount))
            and (not self.currency or facts.get("currency") == self.currency)
            and (not self.caller_group or self.caller_group in caller.groups)
            and (not self.arguments or _meet_all(arguments, self.arguments))
            and (not self.facts or _meet_all(facts, self.facts))
            and _fits(self.daily_cap, facts, USED_TODAY)
            and _fits(self.daily_cap_per_customer, facts, USED_BY_CUSTOMER)
            and _has_room(self.daily_count, facts, CALLS_TODAY)
            and _has_room(self.daily_count_per_customer, facts, CALLS_BY_CUSTOMER)
        )


@dataclass(frozen=True)
class Referral:
    """Whom a call affects and their manager, or why staff are asked in the manager's place."""

    affected_id: int | None
    manager_id: int | None
    without_manager: str = ""


@dataclass(frozen=True)
class Judgement:
    """The guardrail's answer. `gate` is the check that gave it; `arguments` is set if valid."""

    verdict: Verdict
    gate: Gate
    reason: str
    arguments: BaseModel | None = None
    finding: Finding | None = None
    rule: PolicyRule | None = None
    # The rules to satisfy in turn, starting with `rule`, if there is more than one.
    stages: tuple[PolicyRule, ...] = ()
    # The person whom the call affects may not decide it, whichever group they are in.
    bars_affected: bool = False
    is_overtaken: bool = False
    # Set by the engine, once it has looked up the manager that a rule asks.
    referral: Referral | None = None


class Declaration(Protocol):
    name: str
    permission: str | None
    risk: Risk
    needs_rule: bool
    open_to_visitors: bool
    countersigners: str
    budget: str

    @property
    def arguments(self) -> type[BaseModel]: ...


def judge(
    *,
    tool: Declaration | None,
    caller: Caller,
    arguments: object,
    check: Callable[[Any], Finding],
    rules: Iterable[PolicyRule],
    identified_by: str = Proof.SIGN_IN,
) -> Judgement:
    """Return the verdict on a proposed call.

    `check` is the tool's own check, or in a replay its recorded answer.

    `rules` is not read until `check` has passed.
    """
    if tool is None:
        return Judgement(Verdict.DENY, Gate.TOOL, "There is no such tool.")
    if identified_by == Proof.NONE and not tool.open_to_visitors:
        return Judgement(Verdict.DENY, Gate.IDENTITY, "The person must first prove who they are.")
    if not caller.has(tool.permission):
        return Judgement(Verdict.DENY, Gate.PERMISSION, "This person may not use this tool.")
    try:
        valid = tool.arguments.model_validate(arguments)
    except ValidationError as error:
        return Judgement(Verdict.DENY, Gate.ARGUMENTS, f"Invalid arguments. {describe(error)}.")
    try:
        finding = check(valid)
    except Refused as refusal:
        return Judgement(
            Verdict.DENY,
            Gate.CHECK,
            str(refusal),
            valid,
            is_overtaken=isinstance(refusal, Overtaken),
        )
    ruled = apply_rules(tool, caller, valid.model_dump(mode="json"), finding.facts, list(rules))
    return replace(ruled, arguments=valid, finding=finding)


def apply_rules(
    tool: Declaration,
    caller: Caller,
    arguments: Mapping[str, Any],
    facts: Mapping[str, Any],
    rules: Sequence[PolicyRule],
) -> Judgement:
    """Return the verdict of the tool's own rules and, if it gives money back, of its budget's."""
    money = money_of(facts) if tool.budget else None
    if money:
        arguments = with_amount(arguments, facts)
    if facts.get(IDENTIFIED_BY) == Proof.EMAIL:
        rules = [rule for rule in rules if applies_to_email(rule, tool)]
    own = first_match(rules, tool.name, caller, arguments, facts)
    if own is None or own.verdict is Verdict.DENY:
        return _ruled(own.verdict if own else default_verdict(tool), own)
    if own.verdict is Verdict.CONFIRM and own.caller_group and not money:
        # This group confirms where others need an approver, so it meets what an approver must.
        asking = [rule for rule in rules if rule.verdict is Verdict.ASK]
        skipped = first_match(asking, tool.name, caller, arguments, facts)
        own = replace(own, needs_recent_factor=bool(skipped and skipped.needs_recent_factor))
    if tool.countersigners:
        return _countersigned(own, tool.countersigners, caller, facts)
    if tool.budget == tool.name and facts.get(FOLLOWS_CHANGE) == "allowed":
        return _ruled(Verdict.ALLOW, own if own.verdict is Verdict.ALLOW else None)
    if not (money and money[0]) or tool.budget == tool.name:
        return _ruled(own.verdict, own)
    refund = first_match(rules, tool.budget, caller, arguments, as_refund(facts))
    if refund is None or refund.verdict is Verdict.DENY:
        return _ruled(Verdict.DENY, refund)
    if refund.verdict is Verdict.ALLOW or (own.verdict is Verdict.ALLOW and own.covers_refund):
        return _ruled(own.verdict, own)
    return _stricter(own, refund)


def _countersigned(
    rule: PolicyRule, group: str, caller: Caller, facts: Mapping[str, Any]
) -> Judgement:
    """Return the rule's verdict, made strict enough that someone else than its subject decides."""
    may_confirm = group in caller.groups and facts.get(IS_OWN) is False
    if rule.verdict is Verdict.ALLOW or (rule.verdict is Verdict.CONFIRM and not may_confirm):
        rule = replace(rule.uncapped(), verdict=Verdict.ASK, approver_group=group, approvals=1)
    return replace(_ruled(rule.verdict, rule), bars_affected=True)


def with_amount(arguments: Mapping[str, Any], facts: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the arguments of a call that gives money back, with its amount among them."""
    is_named = arguments.get("amount") is not None
    return arguments if is_named else {**arguments, "amount": facts["amount"]}


def as_refund(facts: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a change's facts as the rules of its refund see them."""
    return {**facts, **{own: facts.get(refunds) for own, refunds in REFUND_COUNTS.items()}}


def applies_to_email(rule: PolicyRule, tool: Declaration) -> bool:
    """Return whether the rule can match a call of this tool that was asked for by email.

    A sender is easier to fake than a sign-in, so a rule that allows a write must choose to.
    """
    is_harmless = tool.risk is Risk.READ or tool.open_to_visitors
    return is_harmless or rule.verdict is not Verdict.ALLOW or IDENTIFIED_BY in rule.facts


def _stricter(own: PolicyRule, refund: PolicyRule) -> Judgement:
    """Return what satisfies both rules. The caller confirms first, and then staff are asked."""
    if own.verdict is Verdict.ALLOW:
        return _ruled(refund.verdict, refund)
    first, second = sorted((own, refund), key=lambda r: (r.verdict is Verdict.ASK, -r.approvals))
    asks_the_same = (first.approver, first.approver_group) == (
        second.approver,
        second.approver_group,
    )
    if second.verdict is Verdict.CONFIRM or (first.verdict is Verdict.ASK and asks_the_same):
        if second.needs_recent_factor:
            first = replace(first, needs_recent_factor=True)
        return _ruled(first.verdict, first)
    return replace(_ruled(first.verdict, first), stages=(first, second))


def _ruled(verdict: Verdict, rule: PolicyRule | None) -> Judgement:
    return Judgement(verdict, Gate.POLICY, _REASONS[verdict], rule=rule)


def at_stage(judgement: Judgement, rule: PolicyRule) -> Judgement:
    """Return the judgement as it stands while the call waits at one of its `stages`."""
    return replace(judgement, verdict=rule.verdict, reason=_REASONS[rule.verdict], rule=rule)


def first_match(
    rules: Iterable[PolicyRule],
    tool_name: str,
    caller: Caller,
    arguments: Mapping[str, Any],
    facts: Mapping[str, Any],
) -> PolicyRule | None:
    # A stopped rule allows nothing, so its caps must not let a call slip past it.
    matching = (
        rule
        for rule in sorted(rules, key=ORDER)
        if rule.tool == tool_name
        and (rule.uncapped() if rule.is_stopped else rule).matches(caller, arguments, facts)
    )
    first = next(matching, None)
    return _in_place_of(first, list(matching)) if first and first.is_stopped else first


def _in_place_of(stopped: PolicyRule, later: Sequence[PolicyRule]) -> PolicyRule | None:
    """Return the rule that judges a stopped rule's call, from the later ones that match it.

    No later rule may allow the call, and none that would have judged it over the cap is weakened.
    """
    following = later[0] if later else None
    if following and following.is_stopped:
        following = _in_place_of(following, later[1:])
    if following and following.verdict is Verdict.ASK:
        return following
    if stopped.is_capped and (following is None or following.verdict is Verdict.DENY):
        return following
    return next((rule for rule in later if rule.verdict is Verdict.ASK), None) or replace(
        stopped.uncapped(),
        verdict=Verdict.ASK,
        approver="",
        approver_group=stopped.asks_instead,
        approvals=1,
        covers_refund=False,
    )


def money_of(facts: Mapping[str, Any]) -> tuple[Decimal, str] | None:
    """Return the amount and currency that a call would pay out, if its facts name them."""
    currency = facts.get("currency")
    amount = number_in(facts.get("amount")) if currency else None
    return (amount, str(currency)) if amount is not None and amount >= 0 else None


def default_verdict(tool: Declaration) -> Verdict:
    return Verdict.ALLOW if tool.risk is Risk.READ and not tool.needs_rule else Verdict.DENY


_REASONS = {
    Verdict.ALLOW: "Policy allows this.",
    Verdict.DENY: "Policy does not allow this.",
    Verdict.ASK: "This needs approval from staff.",
    Verdict.CONFIRM: "This needs your own confirmation.",
}


def _is_at_most(value: Any, most: Decimal) -> bool:
    number = number_in(value)
    return number is not None and number <= most


def _meet_all(values: Mapping[str, Any], wants: Mapping[str, Any]) -> bool:
    return all(meets(values.get(name), want) for name, want in wants.items())


def _fits(cap: Decimal | None, facts: Mapping[str, Any], usage: str) -> bool:
    if cap is None:
        return True
    money, used = money_of(facts), number_in(facts.get(usage))
    return money is not None and used is not None and used + money[0] <= cap


def _has_room(most: int | None, facts: Mapping[str, Any], usage: str) -> bool:
    return most is None or meets(facts.get(usage), {"under": most})


def meets(value: Any, want: Any) -> bool:
    """Return whether a value satisfies a rule's condition. An unknown value never does.

    `want` is a value, a list of values, or some of `BOUNDS`.
    """
    if value is None:
        return False
    if isinstance(value, bool) and isinstance(want, bool):
        return value == want
    if isinstance(want, list):
        return any(meets(value, option) for option in want)
    number = number_in(value)
    if isinstance(want, Mapping):
        return number is not None and all(
            end in BOUNDS and (limit := number_in(given)) is not None and BOUNDS[end](number, limit)
            for end, given in want.items()
        )
    if number is not None:
        return number == number_in(want)
    return type(value) is type(want) and value == want


def number_in(value: Any) -> Decimal | None:
    text = str(value)
    return _short_number(text) if len(text) < 32 else _number(text)


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


# Each rule reads the same few values, and a backtest reads them for every call.
_short_number = lru_cache(maxsize=256)(_number)


def describe(error: ValidationError, whole: str = "arguments") -> str:
    """Summarise a validation error briefly, without the values, which can be huge."""
    problems = [
        f"{'.'.join(map(str, problem['loc']))[:60] or whole}: {problem['msg']}"
        for problem in error.errors()[:4]
    ]
    return "; ".join(problems)
