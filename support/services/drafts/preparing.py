"""Has the model prepare a reply without effect: its reads run, and its actions are only judged.

Nothing is streamed, and no row is written but the day's spend. So an interrupted preparation can
simply be begun again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.db import transaction

from support.backends.pool import release_connection
from support.guardrail import Judgement, Proof, Risk, Verdict
from support.models import SupportRun, ToolCall
from support.phrases import paragraphs, restored
from support.providers.base import (
    NEEDS_PHOTO,
    NEEDS_PROOF,
    Entry,
    Offer,
    Request,
    Stop,
    ToolResult,
    ToolUse,
    Topic,
)
from support.services import (
    access,
    effects,
    hops,
    judging,
    limits,
    notices,
    refreshing,
    results,
    stopped,
)
from support.services.attachments import showing
from support.services.drafts import held
from support.services.history import articles_read, marked_notice, without_mark
from support.services.locking import writer_queue
from support.services.policy import photos
from support.tools import Failed, Result, Tool, finder, registry
from support.tools.handoff import HandoffToHuman

State = ToolCall.State

_HELD = (
    "Not done yet. It will be requested when your reply is sent, and a notice will tell the person "
    "the outcome. Do not ask for it again. Reply now, saying only that you have requested it."
)
_UNFINISHED = {
    Stop.REFUSAL: "The model refused to answer.",
    Stop.TOO_LONG: "The conversation no longer fits in the model's context.",
}


@dataclass
class Prepared:
    """What the agent would say and do. If it could not finish, `problem` tells staff why."""

    text: str = ""
    offer: Offer | None = None
    sources: list[dict[str, str]] = field(default_factory=list)
    # Unsaved. Those that are actions have not run, and all others have their result.
    calls: list[ToolCall] = field(default_factory=list)
    # The turns that follow the request's history.
    entries: list[Entry] = field(default_factory=list)
    # The reason and summary, if it would pass the conversation to a person.
    handoff: tuple[str, str] | None = None
    problem: str = ""
    # What each hop used, as the fields of a `Turn`.
    usage: list[dict[str, Any]] = field(default_factory=list)

    @property
    def actions(self) -> list[ToolCall]:
        return [call for call in self.calls if call.is_action]


def prepare(
    run: SupportRun,
    request: Request,
    *,
    earlier: Sequence[ToolCall] = (),
    runs_added_reads: bool = True,
) -> Prepared:
    """Ask the model until it has a reply. What its reads disclose is noted on `run`, unsaved.

    `earlier` are the unsaved actions that the request's history tells of.
    """
    return _Preparation(run, request, earlier, runs_added_reads).finish()


class _Preparation:
    def __init__(
        self, run: SupportRun, request: Request, earlier: Sequence[ToolCall], runs_added_reads: bool
    ) -> None:
        self._earlier, self._runs_added_reads = earlier, runs_added_reads
        self._run, self._request, self._prepared = run, request, Prepared()
        self._texts: list[str] = []
        self._was_broken = self._was_corrected = False

    def finish(self) -> Prepared:
        for _ in range(limits.MAX_HOPS):
            if self._hop():
                self._prepared.text = paragraphs(*self._texts)
                return self._prepared
        self._give_up(f"The agent took {limits.MAX_HOPS} steps without finishing.")
        return self._prepared

    @property
    def _history(self) -> tuple[Entry, ...]:
        return (*self._request.history, *self._prepared.entries)

    def _hop(self) -> bool:
        """Ask for one turn and act on it. Return whether that was the last."""
        run, tokens = self._run, self._request.max_tokens * (2 if self._was_broken else 1)
        hop = hops.Hop(
            run.pk,
            replace(self._request, history=self._history, max_tokens=tokens),
            run.mark,
            is_for_visitor=run.identified_by == Proof.NONE,
            is_streamed=False,
            held=[*self._earlier, *self._prepared.actions],
        )
        release_connection()
        match ending := hops.ask(hop, on_long_wait=lambda: None):
            case hops.Answered():
                self._prepared.usage.append(ending.measures | vars(ending.reply.usage))
                return self._take(ending)
            case hops.PhotosUnseen():
                return self._go_on_after("photos_unseen", showing.UNSEEN)
            case hops.ModelDown():
                return self._give_up("The model is not answering just now.")
        return self._give_up("The model could not be used. The server's log says why.")

    def _take(self, answered: hops.Answered) -> bool:
        reply, stop, prepared = answered.reply, hops.stop_of(answered.reply), self._prepared
        if stop in _UNFINISHED:
            return self._give_up(_UNFINISHED[stop])
        if stop in (Stop.CUT_OFF, Stop.MALFORMED) and not answered.objection:
            is_second, self._was_broken = self._was_broken, True
            return is_second and self._give_up("The model's answer was cut off or malformed twice.")
        if why := answered.objection:
            if self._was_corrected:
                return self._give_up(f"Two replies did not keep to the records. {why.reason}")
            self._was_corrected = True
            return self._go_on_after("correction", stopped.correction(why))
        model, text = answered.measures["model"], restored(answered.text, reply.phrase)
        text = without_mark(self._run, text) if self._run.mark in text else text
        if text or stop is not Stop.REPLY:
            prepared.entries.append(Entry("assistant", list(reply.parts), model, reply.native))
        if stop is Stop.TOOL_USE:
            calls = self._answer([part for part in reply.parts if isinstance(part, ToolUse)])
            # "Let me look that up" is no part of a reply that is read after the lookup.
            if any(call.is_action for call in calls) or reply.offer:
                self._texts.append(text)
            return bool(prepared.handoff) or any(map(held.asks_for_proof, calls))
        self._texts.append(text)
        prepared.offer = reply.offer
        prepared.sources = hops.sources_of(text, articles_read(self._history), model)
        return stop is Stop.REPLY

    def _go_on_after(self, topic: Topic, text: str) -> bool:
        self._prepared.entries.append(Entry("user", [marked_notice(self._run, topic, text)]))
        return False

    def _give_up(self, problem: str) -> bool:
        self._prepared, self._texts = Prepared(problem=problem, usage=self._prepared.usage), []
        return True

    def _answer(self, uses: Sequence[ToolUse]) -> list[ToolCall]:
        """Judge the turn's calls, and add their results to the history."""
        run, calls = self._run, []
        asked = [finder.unwrapped(use.name, use.input) for use in uses]
        if refresh := refreshing.plan(run.pk, run.desk, asked[: hops.MAX_CALLS_IN_A_TURN]):
            refreshing.make(refresh)
        for position, (use, (name, given)) in enumerate(zip(uses, asked, strict=True)):
            call = ToolCall(
                id=use.id, run=run, caller_id=run.customer_id, name=name[:128], input=given
            )
            is_repeat = any((a.name, a.input) == (name, given) for a in self._prepared.actions)
            if position >= hops.MAX_CALLS_IN_A_TURN:
                _settle(call, State.DENIED, {"error": hops.TOO_MANY_CALLS})
            elif is_repeat:
                _settle(call, State.PENDING, {"detail": _HELD})
            else:
                self._judge(call)
            calls.append(call)
        answers = [
            ToolResult(
                call_id=call.id,
                content=without_mark(run, call.result),
                is_error=call.state not in (State.SUCCEEDED, State.PENDING),
            )
            for call in calls
        ]
        self._prepared.entries.append(Entry("user", answers))
        return calls

    def _judge(self, call: ToolCall) -> None:
        with writer_queue(), transaction.atomic():
            caller = access.identify_on(self._run.desk, call.caller_id)
            judgement = judging.judge(call, caller, is_new=True)
            judging.apply(call, judgement)
            tool = judging.tool_of(call)
            call.proposal = judging.proposal_of(call, caller, tool, judgement.rule)
        self._prepared.calls.append(call)
        if tool is None or judgement.arguments is None or judgement.verdict is Verdict.DENY:
            _settle(call, State.DENIED, _refusal(call, judgement))
        elif judgement.verdict is Verdict.ALLOW and isinstance(tool, HandoffToHuman):
            self._prepared.calls.remove(call)
            given = judgement.arguments.model_dump()
            self._prepared.handoff = given["reason"], given["summary"]
            _settle(call, State.SUCCEEDED, {"detail": "Staff have the conversation."})
        elif judgement.verdict is Verdict.ALLOW and tool.risk is Risk.READ and not tool.shows_card:
            self._read(call, tool)
        else:
            call.is_action = True
            _settle(call, State.PENDING, {"detail": _HELD})

    def _read(self, call: ToolCall, tool: Tool[Any]) -> None:
        if not (self._runs_added_reads or registry.is_built_in(tool.name)):
            _settle(call, State.FAILED, {"error": notices.TOOL_UNREACHABLE()})
            return
        run = self._run
        release_connection()
        attempt = effects.Attempt(call, tool, is_recovery=False)
        match answer := effects.make(attempt, on_long_wait=lambda: None).answer:
            case Result():
                run.has_read_others_text |= answer.has_others_text
                run.holds_records |= tool.is_private
                call.found_nothing = answer.found_nothing
                self._prepared.handoff = answer.handoff or self._prepared.handoff
                _settle(call, State.SUCCEEDED, answer.data)
            case Failed():
                _settle(call, State.FAILED, {"error": str(answer)})
            case _:
                _settle(call, State.FAILED, {"error": notices.TOOL_UNREACHABLE()})


def _refusal(call: ToolCall, judgement: Judgement) -> dict[str, Any]:
    if held.asks_for_proof(call):
        return {"error": judgement.reason, NEEDS_PROOF: True}
    return {"error": judgement.reason} | (
        {NEEDS_PHOTO: True} if photos.is_wanted_by(judgement) else {}
    )


def _settle(call: ToolCall, state: str, data: Any) -> None:
    call.state, call.result = state, results.for_model(state, data)
