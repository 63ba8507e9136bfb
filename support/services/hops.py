"""Asks the model for one turn, which we call a hop, and acts on how the turn ended."""

import json
import logging
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from support.backends.pool import release_connection
from support.desks import registry as desks
from support.guardrail import Proof
from support.models import Handoff, Message, SupportRun, ToolCall, Turn, statements
from support.models.calls import new_call_id
from support.phrases import restored
from support.providers.base import (
    Entry,
    Provider,
    Rejected,
    Reply,
    Request,
    Stop,
    Text,
    ToolUse,
    Unavailable,
    is_language_model,
)
from support.services import (
    access,
    calls,
    escalation,
    limits,
    notices,
    prompts,
    providers,
    replies,
    stopped,
    transcript,
    waiting,
)
from support.services.attachments import showing
from support.services.checking import markup
from support.services.checking.check import Check, Objection
from support.services.drafts import mode, queue
from support.services.history import History, articles_read, is_guided
from support.services.streaming import Stream
from support.text import storable, storable_json
from support.tools import finder

log = logging.getLogger(__name__)

Reason = Handoff.Reason

MAX_CALLS_IN_A_TURN = 10
TOO_MANY_CALLS = f"At most {MAX_CALLS_IN_A_TURN} calls are taken from one turn."
MAX_ARGUMENT_DEPTH = 32
MAX_BACKOFF_SECONDS = 30


@dataclass(frozen=True)
class Hop:
    """A request that is ready to be sent to the model."""

    run_id: uuid.UUID
    request: Request
    mark: str
    is_for_visitor: bool = False
    is_streamed: bool = True
    # A draft's unsaved actions, which its reply may call requested.
    held: Sequence[ToolCall] = ()


@dataclass(frozen=True)
class Answered:
    """The model finished a turn. `measures` are the model's name, the time and the cost."""

    reply: Reply
    measures: dict[str, Any]
    # What the turn has for the person, and why they may not see it, if so.
    text: str
    objection: Objection | None = None


@dataclass(frozen=True)
class ModelDown:
    """The model gave no turn, and is worth asking again. The outage is counted from `since`."""

    since: datetime


class ModelUnusable:
    """The model gave no turn, and asking again cannot help."""


class PhotosUnseen:
    """The model could not be shown the person's photos, and is to be asked without them."""


def ask(
    hop: Hop, *, on_long_wait: Callable[[], None]
) -> Answered | ModelDown | ModelUnusable | PhotosUnseen:
    """Send the request, and wait at most `SUPPORT_HOP_SECONDS` for the whole turn."""
    started_at, started = timezone.now(), time.monotonic()
    stream = None
    try:
        provider = _provider_for(hop.request.history)
        check = _check_for(hop) if is_language_model(provider) else None
        add = (stream := Stream(hop.run_id, hop.mark, check, is_held=not hop.is_streamed)).add
        reply = waiting.run(
            lambda: showing.complete(provider, hop.request, add),
            seconds=settings.SUPPORT_HOP_SECONDS,
            on_long_wait=on_long_wait,
        )
    except waiting.TimedOut:
        log.warning("The model did not finish within SUPPORT_HOP_SECONDS.")
        return ModelDown(since=started_at)
    except showing.Unseen as error:
        log.warning("The model is asked again without the photos. %s", error)
        return PhotosUnseen()
    except Unavailable as error:
        log.warning("The model is unavailable: %s", error)
        return ModelDown(since=timezone.now())
    except Rejected as error:
        log.error("The model cannot be used: %s", error)
        return ModelUnusable()
    finally:
        if stream:
            stream.is_abandoned = True
    milliseconds = round((time.monotonic() - started) * 1000)
    cost = limits.microdollars(provider.model, reply.usage)
    limits.spend(cost, is_for_visitor=hop.is_for_visitor)
    measures = {"model": provider.model, "milliseconds": milliseconds, "microdollars": cost}
    reply = _prepared(reply, hop.mark)
    text = "\n\n".join(p.text.strip() for p in reply.parts if isinstance(p, Text)).strip()
    if check is None:
        return Answered(reply, measures, text)
    text, offer = markup.split(text, hop.mark)
    uses = [part for part in reply.parts if isinstance(part, ToolUse)]
    objection = check.of_turn(text, offer.choices if offer else (), uses)
    if objection and not _is_worth_correcting(reply, objection):
        objection = None
    if objection and offer:
        text = f"{text}\n\n{' | '.join(offer.choices)}"
    return Answered(replace(reply, offer=None if uses else offer), measures, text, objection)


def _is_worth_correcting(reply: Reply, objection: Objection) -> bool:
    """Return whether to tell the model of the objection, as opposed to dropping a broken turn."""
    stop = stop_of(reply)
    if stop is Stop.CUT_OFF:
        return objection.kind == "written_call"  # More tokens would only give more such calls.
    return stop in (Stop.REPLY, Stop.TOOL_USE, Stop.PAUSE)


def _provider_for(history: Sequence[Entry]) -> Provider:
    return providers.guide if is_guided(history) else providers.current()


def _check_for(hop: Hop) -> Check:
    def actions() -> list[ToolCall]:
        try:
            return [*calls.stored_actions(hop.run_id), *hop.held]
        finally:
            release_connection()

    return Check(desks.get(hop.request.desk), hop.request, actions)


class Hops:
    """Prepares one driver's requests to the model, and records the answers."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._broken_turns = 0

    def asks_language_model(self) -> bool:
        try:
            return is_language_model(_provider_for(self.history.entries))
        except Rejected:
            return False  # The hop will fail in the same way, and hand off.

    def begin(self, run: SupportRun) -> Hop | None:
        """Return the next hop, or None if a limit or draft mode forbids one."""
        controls = limits.controls()
        if limit := limits.reached(run, controls):
            escalation.hand_off(run, *limit)
            return None
        if mode.applies_to(run, controls):
            if self.history.has_only_outcomes():
                run.awaits_model = False  # Notices have told them, so staff need review nothing.
            else:
                queue.hold(run)
            return None
        request = request_for(run, self.history.entries, room=2 if self._broken_turns else 1)
        return Hop(run.pk, request, run.mark, is_for_visitor=run.identified_by == Proof.NONE)

    def withdraw_photos(self, run: SupportRun) -> None:
        if run.awaits_model:
            self.history.add_notice(run, "photos_unseen", showing.UNSEEN)

    def record(self, run: SupportRun, answered: Answered) -> None:
        """Store the model's turn and act on it. This is everything that can follow a hop."""
        reply, text, objection = answered.reply, answered.text, answered.objection
        uses = [part for part in reply.parts if isinstance(part, ToolUse)]
        stop = stop_of(reply)
        keep = run.awaits_model and (
            stop in (Stop.TOOL_USE, Stop.PAUSE) or (stop is Stop.REPLY and bool(text))
        )
        turn = self.history.add_reply(run, reply, keep=keep and not objection, **answered.measures)
        if not run.awaits_model:
            return  # Staff took over while the model was writing.
        run.hops, run.failures, run.failing_since = run.hops + 1, 0, None
        run.context_tokens = sum(vars(reply.usage).values())
        if objection:
            stopped.record(run, self.history, turn, text, objection)
            return
        if keep and text:
            read = articles_read(self.history.entries) if stop is Stop.REPLY else []
            sources = sources_of(text, read, turn.model)
            said = restored(text, reply.phrase)
            replies.show(run, self.history, said, sources=sources, offer=reply.offer)

        match stop:
            case Stop.TOOL_USE:
                run.awaits_model = False
                _propose(run, turn, uses)
            case Stop.REPLY:
                run.awaits_model = False
                if not text:
                    _fill_silence(run)
            case Stop.CUT_OFF | Stop.MALFORMED:
                self._broken_turns += 1
                if self._broken_turns > 1:
                    summary = "The model's answer was cut off or malformed twice."
                    escalation.hand_off(run, Reason.MODEL_FAILURE, summary)
            case Stop.REFUSAL:
                escalation.hand_off(run, Reason.REFUSAL, "The model refused to answer.")
            case Stop.TOO_LONG:
                summary = "The conversation no longer fits in the model's context."
                escalation.hand_off(run, Reason.TOO_LONG, summary)


def request_for(run: SupportRun, entries: Sequence[Entry], *, room: int = 1) -> Request:
    """Return the request that follows these turns, with `room` times the usual tokens."""
    system, tools = prompts.load(run.prompt_id)
    max_tokens = settings.SUPPORT_MAX_TOKENS * room
    return Request(system, run.briefing, tools, tuple(entries), max_tokens, run.desk, run.language)


def stop_of(reply: Reply) -> Stop:
    """Return how the turn ended, going by its calls where the provider says otherwise."""
    makes_calls = any(isinstance(part, ToolUse) for part in reply.parts)
    is_whole = reply.stop in (Stop.REPLY, Stop.PAUSE, Stop.TOOL_USE)
    if is_whole and makes_calls != (reply.stop is Stop.TOOL_USE):
        return Stop.MALFORMED if makes_calls else Stop.REPLY
    return reply.stop


def sources_of(text: str, read: list[dict[str, str]], model: str) -> list[dict[str, str]]:
    """Return the articles to list under a reply. The guide names each one that it uses."""
    return _named(text, read) or ([] if model == providers.guide.model else read)


def retry_later(run: SupportRun, *, since: datetime | None = None) -> None:
    """Count a failure, tell the person of the first, and hand off if the outage has lasted."""
    now = timezone.now()
    run.failures += 1
    if not run.owes_answer:
        return
    run.failing_since = run.failing_since or since or now
    if now - run.failing_since >= timedelta(seconds=settings.SUPPORT_OUTAGE_SECONDS):
        give_up(run)
    elif run.failures == 1:
        transcript.notice(run, notices.OUTAGE())


def backoff(run: SupportRun) -> timedelta:
    return timedelta(seconds=min(2 ** min(run.failures - 1, 10), MAX_BACKOFF_SECONDS))


def give_up(run: SupportRun) -> None:
    if run.owes_answer:
        summary = "The model could not be used. The server's log says why."
        escalation.hand_off(run, Reason.MODEL_FAILURE, summary)


def _prepared(reply: Reply, mark: str) -> Reply:
    """Return the reply with storable text and our ids on its calls. `native` is left alone."""
    parts = [
        Text(text=storable(part.text))
        if isinstance(part, Text)
        else ToolUse(
            id=new_call_id(),
            provider_id=storable(part.provider_id),
            name=storable(part.name),
            input=_without(mark, storable_json(_shallow(part.input))),
        )
        for part in reply.parts
    ]
    return replace(reply, parts=parts)


def _without(mark: str, arguments: Any) -> Any:
    """Remove the run's mark from a call's arguments, which the person can see."""
    text = json.dumps(arguments)
    return json.loads(text.replace(mark, "[removed]")) if mark in text else arguments


def _shallow(arguments: Any) -> Any:
    """Replace arguments that nest too deeply to store with text, which the guardrail denies."""
    level = [arguments]
    for _ in range(MAX_ARGUMENT_DEPTH):
        holders = [
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        ]
        if not (level := [item for holder in holders for item in holder]):
            return arguments
    return f"[nested more than {MAX_ARGUMENT_DEPTH} levels deep]"


def _propose(run: SupportRun, turn: Turn, uses: list[ToolUse]) -> None:
    caller = access.identify_on(run.desk, run.customer_id)
    for position, use in enumerate(uses):
        name, arguments = finder.unwrapped(use.name, use.input)
        call = statements.new(
            ToolCall,
            id=use.id,
            run=run,
            turn=turn,
            caller_id=caller.id,
            name=name[:128],
            input=arguments,
        )
        refusal = TOO_MANY_CALLS if position >= MAX_CALLS_IN_A_TURN else ""
        calls.propose(call, caller, refusal=refusal)


def _named(text: str, articles: list[dict[str, str]]) -> list[dict[str, str]]:
    """Return the articles whose address or title is in the reply, as typed or as Markdown."""
    plain = text.replace("\\", "").casefold()
    return [a for a in articles if a["url"] in text or a["title"].casefold() in plain]


def _fill_silence(run: SupportRun) -> None:
    """Tell the person that the model had no answer, unless a notice has already answered them."""
    said = run.messages.exclude(role=Message.Role.NOTICE, text=notices.STILL_WORKING())
    if said.values_list("role", flat=True).last() != Message.Role.NOTICE:
        transcript.notice(run, notices.NO_ANSWER())
