"""Decides whether a model's text keeps to the run's records."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from django.utils.functional import cached_property

from support.claims import Deed, Stage
from support.desks.base import Desk
from support.models import ToolCall
from support.phrases import Wording
from support.providers.base import Request, ToolUse
from support.services.checking import deeds, details, examples, grammar, markup, sources, weighing
from support.services.checking.reading import Claim, Clause, Mood, Reader, reader_for
from support.services.checking.repeating import repeats_a_source
from support.services.checking.sources import Source
from support.tools import finder
from support.tools.help import SearchHelp

log = logging.getLogger(__name__)

_WRITTEN_CALL = Wording("stopped.written_call", "It is a tool call written as text.")
_NOTICE = Wording("stopped.notice", "It repeats a notice that was meant for the model.")
_LINK = Wording("stopped.link", "It has a link or an address that is in nothing that was read.")
_REFERENCE = Wording("stopped.reference", "The number %(number)s is in nothing that was read.")
_AMOUNT = Wording("stopped.amount", "The amount %(amount)s is in nothing that was read.")
_NOT_DONE = Wording("stopped.not_done", "It says that the %(action)s is done, which nothing shows.")
_NOT_APPROVED = Wording(
    "stopped.not_approved", "It says that the %(action)s is approved, which nothing shows."
)
_NOT_REQUESTED = Wording(
    "stopped.not_requested", "It says that the %(action)s has been asked for, which nothing shows."
)
_NOT_FOUND = Wording("stopped.not_found", "It tells of a %(action)s, which no record has shown.")
_NOT_BEGUN = Wording("stopped.not_begun", "It announces the %(action)s, but calls no tool for it.")
_CLAIMED = {Mood.DONE: _NOT_DONE, Mood.APPROVED: _NOT_APPROVED, Mood.REQUESTED: _NOT_REQUESTED}


@dataclass(frozen=True)
class Objection:
    """Why a text may not be shown. `reason` quotes no free text, since it goes into a notice."""

    # For the audit log: `written_call`, `notice`, `link`, `reference`, `amount` or `claim`.
    kind: str
    reason: str
    # The words that it is about, for staff.
    quote: str = ""


class Check:
    """Checks the texts of one hop. The run's calls are read only if a text needs them."""

    def __init__(self, desk: Desk, request: Request, calls: Callable[[], list[ToolCall]]) -> None:
        self._desk, self._request, self._read_calls = desk, request, calls
        self._clauses: dict[tuple[str, bool], list[Clause]] = {}

    def of_turn(
        self, text: str, labels: Sequence[str], uses: Sequence[ToolUse]
    ) -> Objection | None:
        """Check a whole turn: its text, the labels of its choices, and the calls that it makes."""
        for name in ("_calls", "_deeds", "_deeds_with_ends", "_verdicts"):
            vars(self).pop(name, None)  # Staff may have decided something while the model wrote.
        whole = "\n".join([text, *labels])
        return (
            self._of_details(whole, makes_calls=bool(uses))
            or self._of_claims(text, uses, is_whole=True)
            # A label is in the person's voice, so "I'll return it" promises nothing.
            or next(filter(None, (self._of_label(label) for label in labels)), None)
        )

    def of_claims(self, text: str) -> Objection | None:
        """Check only what a whole reply says has been requested, approved or done."""
        return self._of_claims(text, (), is_whole=True)

    def passes_so_far(self, text: str, start: int) -> bool:
        """Return whether an unfinished turn may be shown. Up to `start`, it passed before."""
        return not (self._of_details(text[start:]) or self._of_claims(text, (), is_whole=False))

    def _of_details(self, text: str, *, makes_calls: bool = False) -> Objection | None:
        if markup.has_written_call(text, self._request.tools, makes_calls=makes_calls):
            return Objection("written_call", _WRITTEN_CALL())
        if markup.recites_notice(text, self._request.history):
            return Objection("notice", _NOTICE())
        seen = details.plain(text)
        for link in sorted(details.links(seen)):
            page = link.partition("#")[0].rstrip("/") or link
            if not any({link, page} & source.links for source in self._everything()):
                return Objection("link", _LINK(), link)
        for code, written in details.references(seen).items():
            if not any(code in source.codes for source in self._everything()):
                return Objection("reference", _REFERENCE(number=written[:40]), written)
        for written, values in details.amounts(seen).items():
            if any(values) and not any(values & source.values for source in self._everything()):
                return Objection("amount", _AMOUNT(amount=written), written)
        return None

    def _everything(self) -> Iterator[Source]:
        yield from self._sources
        # A card can show an amount that code worked out, before any result gives it to the model.
        for call in self._calls:
            yield Source(f"{call.summary}\n{call.outcome}", written=[Source(call.input)])

    def _of_claims(self, text: str, uses: Sequence[ToolUse], *, is_whole: bool) -> Objection | None:
        read = [(each[0], self._read(*each)) for each in grammar.sentences(details.plain(text))]
        moods = [{clause.mood for clause in clauses} for _, clauses in read]
        asks = any(Mood.ASKS in each for each in moods)
        weighed = []
        for place, (sentence, clauses) in enumerate(read):
            is_end_told = any(Mood.REFUSED in each for each in moods[place:])
            is_last = is_whole and place == len(read) - 1
            for clause in clauses:
                claims = self._claims(clause)
                untrue = {
                    claim: chance
                    for claim, chance in claims.items()
                    if not (claim.mood is Mood.PROMISED and (uses or asks))
                    and not self._is_begun(claim, uses, is_last)
                    and not self._is_true(claim, is_end_told)
                }
                weighed.append(weighing.Checked(sentence, clause, claims, untrue))
        found = weighing.first_false(weighed, self._sources)
        return _objection(found) if found else None

    def _of_label(self, label: str) -> Objection | None:
        for clause in self._read(details.plain(label), False):
            claims = self._claims(clause)
            untrue = {
                claim: chance
                for claim, chance in claims.items()
                if claim.mood in _CLAIMED
                and claim.action in self._desk.claims.actions
                and not self._is_true(claim, False)
            }
            checked = weighing.Checked(label, clause, claims, untrue)
            if weighing.first_false([checked], self._sources):
                return _objection(checked)
        return None

    def _claims(self, clause: Clause) -> dict[Claim, float]:
        # Most clauses claim nothing, and so need no query for the run's calls.
        if sum(clause.claims().values()) < weighing.UNLIKELY:
            return {}
        if deeds.names_undeclared_call(self._deeds, clause.words):
            clause = clause.as_action()
        at_hand = {deed.action for deed in self._deeds if deed.action}
        return clause.claims({action for action in at_hand if not action.is_finding})

    def _read(self, sentence: str, is_supposed: bool) -> list[Clause]:
        if (key := (sentence, is_supposed)) not in self._clauses:
            self._clauses[key] = self._reader.read(sentence, is_supposed=is_supposed)
        return self._clauses[key]

    def _has_read_records(self) -> bool:
        return any(source.tool not in ("", SearchHelp.name) for source in self._sources)

    def _is_begun(self, claim: Claim, uses: Sequence[ToolUse], is_last: bool) -> bool:
        """Return whether this very turn does what the claim announces."""
        action = claim.action
        if action is examples.LOOKING:
            # "Let me check" is kept if records were read, and an answer comes after it.
            return self._has_read_records() and not is_last
        called = (finder.unwrapped(use.name, use.input) for use in uses)
        return claim.mood is Mood.UNDER_WAY and any(
            not action.tools
            or name in action.also_requested_by
            or deeds.is_call_for(action, name, given)
            for name, given in called
        )

    def _is_true(self, claim: Claim, is_end_told: bool) -> bool:
        if (key := (claim, is_end_told)) not in self._verdicts:
            known = self._deeds_with_ends if is_end_told else self._deeds
            self._verdicts[key] = deeds.bear_out(known, claim) or repeats_a_source(
                claim, self._sources, self._desk.claims, self._calls
            )
        return self._verdicts[key]

    @cached_property
    def _verdicts(self) -> dict[tuple[Claim, bool], bool]:
        """Streaming checks the earlier sentences again with each new one."""
        return {}

    @cached_property
    def _reader(self) -> Reader:
        return reader_for(self._desk)

    @cached_property
    def _sources(self) -> list[Source]:
        """The newest first, since replies mostly repeat what was just read."""
        read = list(sources.in_history(self._request.history))[::-1]
        return [*read, Source(self._request.briefing), Source(self._request.system)]

    @cached_property
    def _calls(self) -> list[ToolCall]:
        return self._read_calls()

    @cached_property
    def _deeds(self) -> list[Deed]:
        return self._gather(is_end_told=False)

    @cached_property
    def _deeds_with_ends(self) -> list[Deed]:
        return self._gather(is_end_told=True)

    def _gather(self, *, is_end_told: bool) -> list[Deed]:
        claims = self._desk.claims
        found = [d for c in self._calls for d in deeds.of_call(c, claims, is_end_told=is_end_told)]
        for source in self._sources:
            try:
                found += deeds.in_source(source, claims, self._reader)
            except (LookupError, TypeError, AttributeError, ArithmeticError):
                # An earlier release, or an added tool of the same name, gave it another shape.
                log.warning("A result of %s could not be read as a record.", source.tool)
        if is_end_told:
            # A record of a refund that failed, like a call that was denied, was at least asked for.
            found = [
                replace(deed, stage=max(deed.stage, Stage.REQUESTED)) if deed.about else deed
                for deed in found
            ]
            found += [
                Deed(action, Stage.REQUESTED, is_call=True)
                for source in self._sources
                for action in claims.actions
                if deeds.is_call_for(action, source.tool, source.arguments)
            ]
        return found


def _objection(checked: weighing.Checked) -> Objection:
    claim = max(checked.untrue, key=checked.untrue.__getitem__)
    action = claim.action
    wording = _NOT_FOUND if action.is_finding else _CLAIMED.get(claim.mood, _NOT_BEGUN)
    name = action.name if action.tools else "action"
    return Objection("claim", wording(action=name), checked.sentence)
