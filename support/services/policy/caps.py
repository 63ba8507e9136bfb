"""Counts the day's unreviewed calls and money, which the guardrail holds against a rule's caps.

Every call that a rule allowed counts, whichever rule it was and whatever came of it. So renaming
a rule gains nothing, and a backtest can arrive at the same sums from the proposals alone.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from support.guardrail import (
    CALLS_BY_CUSTOMER,
    CALLS_TODAY,
    FOLLOWS_CHANGE,
    REFUND_COUNTS,
    USED_BY_CUSTOMER,
    USED_TODAY,
    PolicyRule,
    Verdict,
    money_of,
)
from support.models import ToolCall, statements
from support.tools import Tool, registry

Money = tuple[Decimal, str]
# The id of no customer, for asking how a day stands for someone who has had nothing.
NOBODY = 0


class Usage:
    """Adds up one day of the tools that share a budget. SQLite would add the decimals as floats.

    A tool that has no budget is its own. A customer of None stands for all of them together.
    """

    def __init__(self, budget: str) -> None:
        self._budget = budget
        self._money: dict[tuple[str, int | None], Decimal] = defaultdict(Decimal)
        self._calls: Counter[tuple[str, int | None]] = Counter()

    def add(self, tool_name: str, customer_id: int, money: Money | None) -> None:
        # A change that gives money back is also a refund.
        names = {tool_name, self._budget} if money and money[0] else {tool_name}
        for who in (None, customer_id):
            for name in names:
                self._calls[name, who] += 1
            if money:
                self._money[money[1], who] += money[0]

    def sums(self, customer_id: int, currency: str) -> dict[str, str]:
        return {
            USED_TODAY: str(self._money[currency, None]),
            USED_BY_CUSTOMER: str(self._money[currency, customer_id]),
        }

    def counts(self, tool_name: str, customer_id: int) -> dict[str, int]:
        whose = {CALLS_TODAY: None, CALLS_BY_CUSTOMER: customer_id}
        counts = {fact: self._calls[tool_name, who] for fact, who in whose.items()}
        if tool_name != self._budget:
            counts |= {REFUND_COUNTS[f]: self._calls[self._budget, who] for f, who in whose.items()}
        return counts


def facts_for(
    call: ToolCall, facts: Mapping[str, Any], rules: Sequence[PolicyRule], *, is_new: bool
) -> dict[str, Any]:
    """Return the day's usage as facts. A call that went to staff gets none, so it stays theirs."""
    money = money_of(facts) if any(rule.is_capped for rule in rules) else None
    is_counted = any(rule.caps_calls for rule in rules)
    if not (money or is_counted):
        return {}
    # A change and its refund are the same money, so one must not use up the other's room.
    calls = ToolCall.objects.exclude(pk=call.parent_id)
    if is_new:
        _take_turns()
        call.created_at = timezone.now()  # So that time order is the order of counting.
    elif call.state == ToolCall.State.APPROVED and call.decided_at is None:
        calls = calls.filter(created_at__lt=call.created_at)
    else:
        return {}
    usage, customer_id = usage_on(call.created_at, call.name, calls), call.run.customer_id
    return {
        **(usage.sums(customer_id, money[1]) if money else {}),
        **(usage.counts(call.name, customer_id) if is_counted else {}),
    }


def usage_on(day: datetime, tool_name: str, calls: QuerySet[ToolCall]) -> Usage:
    """Add up those of `calls` that count towards this tool's caps, from that day's midnight."""
    midnight = timezone.localtime(day).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    allowed = calls.filter(
        name__in=registry.sharing_budget(tool_name),
        proposal__verdict=Verdict.ALLOW,
        created_at__gte=midnight,
    )
    usage = Usage(budget_of(tool_name, registry.find(tool_name)))
    rows = allowed.order_by().values_list("name", "run__customer_id", "proposal__facts")
    for name, customer_id, recorded in rows:
        if FOLLOWS_CHANGE not in recorded:  # The refund of a change was counted with that change.
            usage.add(name, customer_id, money_of(recorded))
    return usage


def budget_of(name: str, tool: Tool[Any] | None) -> str:
    """Return the budget that this tool's calls count against, which by default is its own."""
    return tool.budget if tool and tool.budget else name


def _take_turns() -> None:
    """Lock all caps until the transaction ends. One lock for all of them cannot deadlock."""
    if connection.vendor == "postgresql":
        statements.execute("SELECT pg_advisory_xact_lock(hashtext('countersign caps'))")
