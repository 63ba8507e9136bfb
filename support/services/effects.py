"""Effects outside our database: record the intent, act with no lock held, record the outcome."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import DatabaseError
from django.utils import timezone

from support.guardrail import Risk, Verdict
from support.models import SupportRun, ToolCall
from support.services import audit, calls, judging, transcript
from support.tools import Failed, Result, Tool
from support.tools.base import NotYet, Unknown
from support.tools.remote import NotSent, Receipt

log = logging.getLogger(__name__)

State = ToolCall.State
Record = Callable[[SupportRun], None]
Work = Callable[[], Record]

MAX_ATTEMPTS = 6


def is_due(call: ToolCall) -> bool:
    return call.state in (State.APPROVED, State.RUNNING) and (
        call.retry_at is None or call.retry_at <= timezone.now()
    )


def begin(call: ToolCall) -> Work | None:
    """What to do for a due call once the lock is gone; None if it went no further."""
    tool = judging.tool_of(call)
    if call.state == State.RUNNING:
        # Only the lease's holder runs calls, and that is us: the last attempt was interrupted.
        if tool is None:
            _mark_unknown(call)
            return None
        return partial(_attempt, call, tool, is_recovery=True)

    judgement = judging.judge(call)
    judging.apply(call, judgement)
    if tool is None or judgement.verdict is Verdict.DENY:
        calls.fail(call, judgement.reason, state=State.DENIED)
        return None
    if not judging.has_enough_approvals(call):
        _ask_again(call, tool)
        return None
    call.state, call.attempted_at, call.retry_at = State.RUNNING, timezone.now(), None
    call.attempts += 1
    calls.save(call)
    if call.is_action:
        audit.record("call.started", call=call, tool=call.name, attempt=call.attempts)
    return partial(_attempt, call, tool, is_recovery=False)


def _ask_again(call: ToolCall, tool: Tool[Any]) -> None:
    """The rules, the facts or the approvers changed between approval and effect."""
    call.state, call.is_action, call.retry_at = State.PENDING, True, None
    call.outcome, call.alerts_sent = "", 0
    calls.save(call)
    tool.conclude(call)
    audit.record("call.reopened", call=call, tool=call.name, rule=call.rule_name)
    calls.announce_waiting(call)


def _attempt(call: ToolCall, tool: Tool[Any], *, is_recovery: bool) -> Record:
    answer: Result | Exception | None
    try:
        arguments = tool.arguments.model_validate(call.input)
        answer = tool.recover(call, arguments) if is_recovery else tool.run(call, arguments)
    except (Failed, NotYet, Unknown) as expected:
        answer = expected
    except Exception as error:
        log.exception("%s failed", call.name)
        if isinstance(error, DatabaseError):
            raise
        if tool.risk is Risk.READ:
            answer = Failed(calls.TOOL_ERROR)
        else:
            answer = Unknown() if is_recovery else NotYet(timedelta(0))
    return partial(_record, call.id, answer)


def _record(call_id: str, answer: Result | Exception | None, run: SupportRun) -> None:
    call = run.calls.get(pk=call_id)
    if call.state != State.RUNNING:
        return
    match answer:
        case Result():
            if isinstance(answer, Receipt):
                answer.store()
            calls.succeed(call, answer)
        case Failed():
            calls.fail(call, str(answer), others_text=answer.others_text)
        case NotSent() if call.attempts < MAX_ATTEMPTS:
            call.state = State.APPROVED
            _wait(call, answer.delay)
        case NotSent() | None if call.attempts >= MAX_ATTEMPTS:
            _give_up(call)
        case NotYet():
            _wait(call, answer.delay)
        case None:
            call.state = State.APPROVED
            calls.save(call)
        case _:
            _mark_unknown(call)


def _wait(call: ToolCall, delay: timedelta) -> None:
    if delay and call.is_action and not call.outcome:
        call.outcome = f"Approved, but taking longer than usual: {call.summary}."
        transcript.notice(call.run, f"{call.outcome} You will see the result here.")
    call.retry_at = timezone.now() + delay
    calls.save(call)


def _give_up(call: ToolCall) -> None:
    tool = judging.tool_of(call)
    if tool and tool.risk is Risk.READ:
        calls.fail(call, "The service could not be reached.")
    else:
        _mark_unknown(call)  # A service in this much trouble may yet act on an attempt.


def _mark_unknown(call: ToolCall) -> None:
    calls.settle(
        call,
        State.UNKNOWN,
        {"detail": "Nobody knows yet whether this happened. Staff will check; do not ask again."},
        f"We could not confirm whether this went through: {call.summary}. Our staff will check.",
    )
    calls.overrule(call)
