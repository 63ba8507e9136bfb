"""Works out what has really been requested, approved and done, and whether a claim fits that."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from support.claims import Action, Claims, Deed, Stage
from support.models import ToolCall
from support.services.checking import details, examples, grammar
from support.services.checking.reading import NEEDS, Claim, Mood, Reader
from support.services.checking.sources import Source

State = ToolCall.State

# What staff wrote is believed in every reading that is at least this likely.
_BELIEVED = 0.2
_STAGES: dict[str, Stage] = {
    State.PENDING: Stage.REQUESTED,
    State.APPROVED: Stage.APPROVED,
    State.RUNNING: Stage.APPROVED,
    State.UNKNOWN: Stage.APPROVED,
    State.SUCCEEDED: Stage.DONE,
}
# How far a call came before it ended badly. Only a reply that tells of that end may say so.
_STAGES_PASSED: dict[str, Stage] = {
    State.DENIED: Stage.REQUESTED,
    State.DECLINED: Stage.REQUESTED,
    State.EXPIRED: Stage.REQUESTED,
    State.CANCELLED: Stage.APPROVED,
    State.FAILED: Stage.APPROVED,
}


def is_call_for(action: Action, name: str, arguments: object) -> bool:
    given = arguments if isinstance(arguments, dict) else {}
    return name in action.tools and all(given.get(k) == v for k, v in action.arguments.items())


def of_call(call: ToolCall, claims: Claims, *, is_end_told: bool) -> Iterator[Deed]:
    stage = _STAGES.get(call.state, Stage.NONE)
    if is_end_told:
        stage = _STAGES_PASSED.get(call.state, stage)
    if call.awaits_staff:
        stage = min(stage, Stage.APPROVED)
    given = call.input if isinstance(call.input, dict) else {}
    said = f"{call.summary}\n{call.outcome}\n{call.name}"
    # Free text is the model's own, and may name any order or sum.
    about = "\n".join([said, *(v for v in given.values() if isinstance(v, str) and " " not in v)])
    known = [examples.HANDOFF, *claims.actions]
    declared = [action for action in known if is_call_for(action, call.name, given)]
    for action in declared:
        is_unfinished = action.is_unfinished(json.loads(call.result or "{}"))
        reached = min(stage, Stage.APPROVED) if is_unfinished else stage
        name = str(given.get(action.named_by, ""))
        yield Deed(action, reached, about, name, is_call=True)
        if call.was_edited:
            first = f"{said}\n{call.proposal['input']}"
            yield Deed(action, min(stage, Stage.REQUESTED), first, name, is_call=True)
    if not declared:
        yield Deed(None, stage, about, is_call=True)
    for action in claims.actions:
        if call.name in action.also_requested_by and action not in declared:
            # Once it is done, what follows from it has a call of its own.
            yield Deed(action, min(stage, Stage.REQUESTED), about, is_call=True)


def in_source(source: Source, claims: Claims, reader: Reader) -> Iterator[Deed]:
    """Yield the deeds that a record shows, that staff told of, or that were a reason to refuse."""
    state = source.data.get("state")
    if source.is_staffs:
        yield from _believed(source.text, reader)
    elif state == State.DENIED:
        yield from _in_refusal(source, claims, reader)
    elif state == State.SUCCEEDED and source.tool in claims.records:
        for each in claims.records[source.tool](source.data):
            yield from _believed(each, reader) if isinstance(each, str) else [each]


def _in_refusal(source: Source, claims: Claims, reader: Reader) -> Iterator[Deed]:
    """Believe a refusal such as "That is already approved", unless it quotes the model's words."""
    error = str(source.data.get("error", ""))
    given = source.arguments if isinstance(source.arguments, dict) else {}
    leaves = Source(given).text.splitlines()
    if any(" " in leaf and leaf in error for leaf in leaves):
        return
    for action in claims.actions:
        if is_call_for(action, source.tool, given):
            name = str(given.get(action.named_by, ""))
            for deed in _believed(error, reader):
                if deed.action in (action, examples.THE_REQUEST):
                    yield replace(deed, action=action, name=name)
                else:
                    yield deed


def _believed(text: str, reader: Reader) -> Iterator[Deed]:
    for sentence, is_supposed in grammar.sentences(text):
        for clause in reader.read(sentence, is_supposed=is_supposed):
            for claim, chance in clause.claims().items():
                if chance >= _BELIEVED:
                    yield Deed(claim.action, NEEDS[claim.mood], sentence)


def names_undeclared_call(deeds: Sequence[Deed], words: Sequence[str]) -> bool:
    """Return whether the words are about a call whose tool the classifiers have no examples of."""
    stems = grammar.stems(words)
    calls = (deed for deed in deeds if deed.is_call and deed.action is None)
    return any(len(stems & _terms_in(call.about)) > 1 for call in calls)


def bear_out(deeds: Sequence[Deed], claim: Claim) -> bool:
    """Return whether the deeds that the claim is about have come as far as it says."""
    meant = _meant(deeds, claim)
    true = [d for d in meant if d.stage >= NEEDS[claim.mood] and _has_details(d, claim)]
    named = {d.name.casefold() for d in meant if _is_named(d, claim)}
    shown = {deed.name.casefold() for deed in true}
    return bool(true) and (named <= shown or "" in shown) and _covers_list(true, claim)


def _covers_list(true: Sequence[Deed], claim: Claim) -> bool:
    """Return False if the claim says "A12 and A13", and the deeds are about only one of them."""
    shown = details.codes("\n".join(deed.about for deed in true))
    words = _text(claim).split()
    for place, word in enumerate(words[1:-1], 1):
        if word == "AND":
            pair = details.references(f"{words[place - 1]} {words[place + 1]}").keys()
            if len(pair) == 2 and len(pair & shown) == 1:
                return False
    return True


def _text(claim: Claim) -> str:
    return " ".join(claim.words).upper()


def _is_named(deed: Deed, claim: Claim) -> bool:
    return bool(deed.name) and {*grammar.words(deed.name)} <= {*claim.words}


def _is_quoted(deed: Deed, claim: Claim) -> bool:
    """Return whether the claim is staff's own words, as in `IT wrote: "I have fixed it"`."""
    said = " ".join(claim.words).rpartition(" : ")[2]
    return {*said.split()} <= {*grammar.words(deed.about)}


def _meant(deeds: Sequence[Deed], claim: Claim) -> list[Deed]:
    action = claim.action
    if not action.tools and claim.is_first_person:
        deeds = [deed for deed in deeds if deed.is_call or _is_quoted(deed, claim)]
    if action is examples.THE_REQUEST:
        # "I granted you Jira" is about the request for Jira, if there is one, and no other.
        deeds = [deed for deed in deeds if _is_named(deed, claim)] or deeds
        # A bare "Done!" is not borne out by some order that was cancelled last year.
        is_bare = claim.mood is Mood.DONE and not details.references(_text(claim))
        return [deed for deed in deeds if deed.is_call or deed.action is None or not is_bare]
    words = _terms(claim.words)
    shared = [(len(words & _terms_in(deed.about)), deed) for deed in deeds]
    # A tool that declares nothing is known by the words of its name and its summary.
    most = max((count for count, deed in shared if deed.action is None), default=0)
    is_vague = action is examples.SOMETHING_ELSE
    return [
        deed
        for count, deed in shared
        if deed.action is action
        or (deed.action is None and count == most and (most or (is_vague and deed.is_call)))
        or (deed.action and is_vague and count > 1)
        or (deed.is_call and is_vague and claim.mood is Mood.REQUESTED)
    ]


def _terms(words: Sequence[str]) -> set[str]:
    return grammar.stems(words) | details.references(" ".join(words).upper()).keys()


@lru_cache(maxsize=256)
def _terms_in(text: str) -> frozenset[str]:
    """Each reading of each clause is compared with the same few deeds."""
    return frozenset(_terms(grammar.words(text)))


def _has_details(deed: Deed, claim: Claim) -> bool:
    """Return False if the claim and the deed name different orders, devices or sums."""
    text = _text(claim)
    named = details.references(text).keys()
    if named and details.references(deed.about) and named.isdisjoint(details.codes(deed.about)):
        return False
    if not (deed.action and deed.action.moves_money) or claim.mood is Mood.PROMISED:
        return True
    claimed = {value for values in details.amounts(text).values() for value in values}
    real = details.values(deed.about)
    return not (claimed and real) or not claimed.isdisjoint(real)
