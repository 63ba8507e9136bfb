"""Loads past calls for a backtest, and applies a set of rules to them in time order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any, Literal

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import ValidationError

from support import guardrail
from support.evaluation.replay.rejudge import Ruling, recorded, ruling_of
from support.guardrail import FOLLOWS_CHANGE, Caller, Gate, PolicyRule, Verdict
from support.models import ToolCall
from support.services.erasure import ERASED
from support.services.policy import photos
from support.services.policy.caps import Usage, budget_of
from support.tools import Tool, registry

StaffDecision = Literal["approved", "edited", "declined"]


@dataclass(slots=True)
class PastCall:
    """A call as first proposed. `tool` is None if it is off, removed or rejects the arguments."""

    id: str
    name: str
    tool: Tool[Any] | None
    # The tool whose daily caps count this call, which may be its own.
    budget: str
    day: date
    customer_id: int
    caller: Caller
    arguments: Mapping[str, Any]
    facts: Mapping[str, Any]
    money: tuple[Decimal, str] | None
    is_erased: bool
    ruling: Ruling
    decision: StaffDecision | None
    waited: timedelta | None


def past_calls(calls: QuerySet[ToolCall]) -> Iterator[PastCall]:
    """Return the calls that reached the rules, oldest first. No rule can affect the others.

    The refund of a change is left out, because its money was judged and counted with the change.
    """
    find, zone = cache(registry.find), timezone.get_current_timezone()
    caller_in = cache(lambda *groups: Caller(id=0, groups=frozenset(groups)))
    rows = calls.order_by("created_at").values_list(
        *("id", "name", "proposal", "state", "was_edited", "created_at", "decided_at"),
        *("run__customer_id", "run__erased_at"),
    )
    for (
        pk,
        name,
        proposal,
        state,
        was_edited,
        at,
        decided_at,
        customer,
        erased_at,
    ) in rows.iterator():
        if proposal.get("gate") != Gate.POLICY or FOLLOWS_CHANGE in proposal["facts"]:
            continue
        tool, is_erased = find(name), erased_at is not None
        arguments = _arguments(tool, proposal["input"], is_erased) if tool else None
        yield PastCall(
            id=pk,
            name=name,
            tool=None if arguments is None else tool,
            budget=budget_of(name, tool),
            day=at.astimezone(zone).date(),
            customer_id=customer,
            caller=caller_in(*proposal["groups"]),
            arguments=arguments or {},
            facts=photos.UNRECORDED | proposal["facts"],
            money=guardrail.money_of(proposal["facts"]),
            is_erased=is_erased,
            ruling=recorded(proposal),
            decision=_decision(state, was_edited, decided_at),
            waited=decided_at - at if decided_at else None,
        )


def _arguments(tool: Tool[Any], given: Any, is_erased: bool) -> Mapping[str, Any] | None:
    """Return the arguments as the tool normalised them, which is how rules see them."""
    try:
        valid: dict[str, Any] = tool.arguments.model_validate(given).model_dump(mode="json")
    except ValidationError:
        if not is_erased:
            return None
        valid = given
    if is_erased:
        return {name: valid.get(name) for name, value in given.items() if value != ERASED}
    return valid


def _decision(state: str, was_edited: bool, decided_at: datetime | None) -> StaffDecision | None:
    if state == ToolCall.State.DECLINED:
        return "declined"
    if was_edited:
        return "edited"
    return "approved" if decided_at else None


class Trial:
    """Applies a set of rules to past calls in time order, with its own totals for daily caps."""

    def __init__(self, rules: Iterable[PolicyRule]) -> None:
        self._rules: dict[str, list[PolicyRule]] = defaultdict(list)
        for rule in rules:
            self._rules[rule.tool].append(rule)
        capped = (name for name, own in self._rules.items() if any(r.is_capped for r in own))
        self._capped_budgets = {budget_of(name, registry.find(name)) for name in capped}
        self._day = date.min
        self._usage: dict[str, Usage] = {}

    def judge(self, call: PastCall) -> tuple[Ruling, PolicyRule | None] | None:
        """Judge the call, or return None if too little of it is stored.

        It then counts towards caps as it really went.
        """
        if call.day != self._day:
            self._day = call.day
            self._usage.clear()
        if call.budget not in self._capped_budgets:
            return self._answer(call, call.facts)
        answer = self._answer(call, {**call.facts, **self.counts(call)})
        if (answer[0] if answer else call.ruling).verdict == Verdict.ALLOW:
            self._usage[call.budget].add(call.name, call.customer_id, call.money)
        return answer

    def counts(self, call: PastCall) -> dict[str, Any]:
        """Return what these rules have allowed so far on the day of the last call judged."""
        if (usage := self._usage.get(call.budget)) is None:
            usage = self._usage[call.budget] = Usage(call.budget)
        sums = usage.sums(call.customer_id, call.money[1]) if call.money else {}
        return {**sums, **usage.counts(call.name, call.customer_id)}

    def _answer(
        self, call: PastCall, facts: Mapping[str, Any]
    ) -> tuple[Ruling, PolicyRule | None] | None:
        rules = self._rules[call.name]
        if call.budget != call.name and call.money and call.money[0]:
            rules = rules + self._rules[call.budget]
        if call.tool is None or (call.is_erased and any(_is_blind(r, call) for r in rules)):
            return None
        judgement = guardrail.apply_rules(call.tool, call.caller, call.arguments, facts, rules)
        ruling = ruling_of(judgement.verdict, judgement.rule)
        for second in judgement.stages[1:]:
            ruling = replace(ruling, then=ruling_of(second.verdict, second))
        return ruling, judgement.rule


def _is_blind(rule: PolicyRule, call: PastCall) -> bool:
    """Return whether the rule tests a value that is no longer stored for the call."""
    tested = {*rule.arguments, *([] if rule.max_amount is None else ["amount"])}
    if call.money and call.tool and call.tool.budget:
        tested.discard("amount")  # The guardrail takes it from the facts.
    return not (tested <= call.arguments.keys() and rule.facts.keys() <= call.facts.keys())
