"""What staff do with a conversation that people are handling."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.utils import timezone

from accounts.models import User
from support.models import Handoff, Message, SupportRun, ToolCall
from support.services import access, audit, calls, escalation, transcript
from support.services.errors import Conflict, Invalid
from support.services.locking import RunId, locked, wake
from support.text import storable_json

Status = SupportRun.Status

_IS_OVER = (
    "Staff handled this conversation, and that handoff is over. You are answering again. "
    "Do not hand off for anything that was said before this notice."
)


def claim(*, run_id: RunId, staff: User) -> None:
    with _handling(run_id, staff):
        pass


def take_over(*, run_id: RunId, staff: User) -> None:
    """Take any conversation: from the model, or from a colleague who has claimed it."""
    with locked(run_id) as run:
        access.require_worker(staff, run)
        escalation.hand_off(run, Handoff.Reason.TAKEN_OVER, "", actor_id=staff.pk)
        _assign(run.handoffs.get(closed_at=None), staff)


def reply(*, run_id: RunId, staff: User, text: str) -> None:
    text = transcript.checked_text(text)
    with _handling(run_id, staff) as handoff:
        handoff.alerts_sent = 2  # Answered, so no reminder until the person writes back.
        handoff.save(update_fields=["alerts_sent"])
        transcript.mark_unseen(handoff.run)
        transcript.add(handoff.run, Message.Role.STAFF, text, author=staff, is_unread=True)


def request_action(
    *, run_id: RunId, staff: User, name: str, arguments: Mapping[str, Any]
) -> ToolCall:
    """Ask on the person's behalf, through the same guardrail as the model."""
    with _handling(run_id, staff) as handoff:
        call = ToolCall(run=handoff.run, caller=staff, name=name, input=storable_json(arguments))
        calls.propose(call, access.identify(staff.pk))
        if call.state == ToolCall.State.DENIED:
            raise Invalid(call.reason)
        wake(handoff.run)
    return call


def hand_back(*, run_id: RunId, staff: User) -> None:
    with _handling(run_id, staff) as handoff:
        run = handoff.run
        _end(handoff, staff, "handoff.returned", "The assistant is back. Write if you need more.")
        run.status = Status.ACTIVE
        calls.update_status(run, calls.open_calls(run))


def close(*, run_id: RunId, staff: User) -> None:
    with _handling(run_id, staff) as handoff:
        _end(handoff, staff, "handoff.closed", "This conversation is closed. Write to reopen it.")
        handoff.run.status = Status.CLOSED


@contextmanager
def _handling(run_id: RunId, staff: User) -> Iterator[Handoff]:
    """Acting on a handoff claims it, so that two people never answer over each other."""
    with locked(run_id) as run:
        access.require_worker(staff, run)
        handoff = run.handoffs.filter(closed_at=None).first()
        if handoff is None:
            raise Conflict("This conversation is not with staff. Take it over first.")
        if handoff.claimed_by_id not in (None, staff.pk):
            raise Conflict(f"{handoff.claimed_by} has claimed this conversation.")
        _assign(handoff, staff)
        yield handoff


def _assign(handoff: Handoff, staff: User) -> None:
    if handoff.claimed_by_id != staff.pk:
        handoff.claimed_by = staff
        handoff.save(update_fields=["claimed_by"])
        audit.record("handoff.claimed", actor_id=staff.pk, run=handoff.run)


def _end(handoff: Handoff, staff: User, action: str, notice: str) -> None:
    handoff.closed_at = timezone.now()
    handoff.save(update_fields=["closed_at"])
    audit.record(action, actor_id=staff.pk, run=handoff.run)
    transcript.notice(handoff.run, notice, for_model=_IS_OVER)
