"""A stored run as a timeline, with each call judged again. It only reads."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from support.evaluation.rejudge import recorded, rejudge
from support.guardrail import PolicyRule
from support.models import SupportRun, ToolCall
from support.tools import registry


@dataclass(frozen=True)
class Step:
    at: datetime
    kind: str
    text: str
    differs: bool = False


def timeline(run: SupportRun, rules: Sequence[PolicyRule]) -> list[Step]:
    return sorted(_steps(run, rules), key=lambda step: step.at)


def _steps(run: SupportRun, rules: Sequence[PolicyRule]) -> Iterator[Step]:
    for message in run.messages.all():
        yield Step(message.created_at, message.role, message.text)
    for turn in run.turns.filter(role="assistant").defer("parts", "native"):
        read = turn.input_tokens + turn.cache_read_tokens + turn.cache_write_tokens
        text = f"{turn.model}: {turn.stop}, {read} tokens in, {turn.output_tokens} out"
        yield Step(turn.created_at, "hop", text + (", discarded" if turn.is_discarded else ""))
    for call in run.calls.prefetch_related("decisions__staff"):
        yield from _call_steps(call, rules)
    for handoff in run.handoffs.all():
        yield Step(handoff.created_at, "handoff", f"{handoff.reason}: {handoff.summary}")
        if handoff.closed_at:
            yield Step(handoff.closed_at, "handoff", "ended")


def _call_steps(call: ToolCall, rules: Sequence[PolicyRule]) -> Iterator[Step]:
    proposal = call.proposal
    yield Step(call.created_at, "call", f"{call.name} {_json(proposal['input'])}")
    before = recorded(proposal)
    today, rule = rejudge(registry.find(call.name, call.run.desk), proposal, rules)
    why = f'rule "{proposal["rule"]}"' if proposal["rule"] else f"{proposal['gate']} gate"
    text = f"{before} ({why})"
    if today != before:
        text += f"; TODAY {today}" + (f' (rule "{rule.name}")' if rule else "")
    yield Step(call.created_at, "verdict", text, differs=today != before)
    for decision in call.decisions.all():
        edit = f", edited to {_json(decision.edited_input)}" if decision.edited_input else ""
        reason = f": {decision.reason}" if decision.reason else ""
        yield Step(decision.created_at, "decision", f"{call.name} {decision}{edit}{reason}")
    if call.finished_at:
        yield Step(call.finished_at, "result", f"{call.name} {call.result}")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
