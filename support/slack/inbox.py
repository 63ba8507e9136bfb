"""Turns stored events into messages and decisions, through the same services as the pages."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from support.models import Desk, SlackEvent, SlackPost, SlackThread, ToolCall
from support.services import access, approvals, audit, conversations
from support.services.errors import Forbidden, Invalid, NotFound, ServiceError
from support.slack import cards, client, lanes, markup, people

Kind = SlackEvent.Kind

# Far longer than Slack goes on repeating an event.
REMEMBERED_FOR = timedelta(days=7)

NO_ACCESS = (
    "I can only help employees who have an account on this IT desk. To get access, ask an IT "
    "admin to add you to Employees, with the email address that you have confirmed in Slack."
)
NO_TEXT = "Tell me in words what you need. I cannot read files or pictures."
GAVE_UP = "Something went wrong on our side, and this was not handled. Please try again."


def take_events() -> None:
    lanes.work_through(
        SlackEvent.objects.all(), _handle, give_up=lambda event: _finish(event, GAVE_UP)
    )


def forget_old_events() -> None:
    SlackEvent.objects.filter(due_at=None, created_at__lt=timezone.now() - REMEMBERED_FOR).delete()


def _handle(event: SlackEvent) -> None:
    user = people.account_of(event.slack_user)
    try:
        (_decide if event.button else _converse)(event, user)
    except ServiceError as refusal:
        _finish(event, str(refusal))
    else:
        _finish(event)


def _converse(event: SlackEvent, user: User | None) -> None:
    if user is None or access.desk_for(user) != Desk.IT:
        raise Forbidden(NO_ACCESS)
    text = markup.from_slack(event.text, bot=client.ourselves()["user_id"])
    if not text:
        raise Invalid(NO_TEXT)
    here = Q(channel=event.channel, thread_ts=event.thread_ts) | Q(
        direct_channel=event.channel, direct_ts=event.thread_ts
    )
    thread = SlackThread.objects.filter(here, slack_user=event.slack_user, run__customer=user)
    run_id = thread.values_list("run_id", flat=True).first()
    try:
        # After a crash, this event is still first in its lane, and its key finds the same run.
        accepted = conversations.accept_message(user=user, text=text, run_id=run_id, key=event.key)
    except ServiceError as refusal:
        raise Invalid(f"I did not take that message. {refusal}") from refusal
    if run_id is None:
        place = {"channel": event.channel, "thread_ts": event.thread_ts}
        if event.kind == Kind.DIRECT:
            place |= {"direct_channel": event.channel, "direct_ts": event.thread_ts}
        SlackThread.objects.get_or_create(
            run_id=accepted.run_id, defaults={"slack_user": event.slack_user, **place}
        )
    accepted.finish_in_background()


def _decide(event: SlackEvent, user: User | None) -> None:
    call_id, version = cards.named_by(event.button)
    call = ToolCall.objects.filter(pk=call_id, run__desk=Desk.IT).first()
    if call is None:
        raise NotFound("There is no such request.")
    if user is None:
        audit.record("decision.refused", call=call, why="The Slack user has no account here.")
        raise Forbidden("You are not an approver: no account here has your confirmed address.")
    decision = {
        "toolUseId": call.pk,
        "version": version,
        "approve": event.kind == Kind.APPROVE,
        "reason": event.text,
    }
    approvals.record(run_id=call.run_id, staff=user, decisions=[decision])


def _finish(event: SlackEvent, reply: str = "") -> None:
    # Someone who clicked, or who may not have been talking to us, is answered out of others' sight.
    is_open = event.kind in (Kind.DIRECT, Kind.MENTION)
    with transaction.atomic():
        if lanes.mine(event).update(due_at=None, text="", slack_user="") and reply:
            SlackPost.objects.create(
                lane=event.lane,
                channel=event.channel,
                thread_ts=event.thread_ts,
                slack_user="" if is_open else event.slack_user,
                text=markup.pieces(reply)[0],
            )
