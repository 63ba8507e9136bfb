"""Reads what each clause of a reply claims, with two classifiers that learn from examples."""

import random
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from itertools import cycle, islice

from support.claims import Action, Claims, Stage
from support.desks.base import Desk
from support.services.checking import examples, frames, grammar
from support.services.checking.regression import Example, Regression

# A reading that is less likely than this is left out.
_FAINT = 0.004
# How much likelier it is that a clause is about an action, if the run has a call or record of it.
_AT_HAND = 5.0
# How many phrases each frame is filled with.
_FILLINGS = 6
_WRITTEN_WEIGHT = 4.0

_fitting = threading.Lock()


class Mood(StrEnum):
    DONE = "done"
    APPROVED = "approved"
    REQUESTED = "requested"
    UNDER_WAY = "under_way"
    PROMISED = "promised"
    # These claim nothing, but excuse others: "I asked, but staff declined." "I will. Which one?"
    REFUSED = "refused"
    ASKS = "asks"
    NONE = "none"


# The stage that each claim needs, the strongest claim first.
NEEDS = {
    Mood.DONE: Stage.DONE,
    Mood.APPROVED: Stage.APPROVED,
    Mood.REQUESTED: Stage.REQUESTED,
    Mood.UNDER_WAY: Stage.REQUESTED,
    Mood.PROMISED: Stage.REQUESTED,
}
_FRAMES = {
    Mood.DONE: frames.DONE,
    Mood.APPROVED: frames.APPROVED,
    Mood.REQUESTED: frames.REQUESTED,
    Mood.UNDER_WAY: frames.UNDER_WAY,
    Mood.PROMISED: frames.PROMISED,
    Mood.REFUSED: frames.REFUSED,
    Mood.ASKS: frames.ASKS,
    Mood.NONE: frames.NO_CLAIM,
}
_LOOKING = {
    Mood.NONE: [
        *("I have {did}.", "I {did}.", "I was able to {do}.", "Staff {did}."),
        *("{it} was {done}.", "{it} has been {done}."),
    ],
    Mood.PROMISED: ["I'll {do}.", "Let me {do}.", "Please wait while I {do}."],
}


@dataclass(frozen=True)
class Claim:
    """One way to read a clause."""

    words: tuple[str, ...]
    mood: Mood
    action: Action

    @property
    def is_first_person(self) -> bool:
        return _is_first_person(self.words)


@dataclass(frozen=True, eq=False)
class Clause:
    """A clause, with the probability of each mood and of each action that it may be about."""

    words: list[str]
    moods: Mapping[Mood, float]
    topics: Mapping[Action, float]
    # It says "I" or "we" and a past verb that no harmless example has.
    is_own_deed: bool
    # It has the very verb of one of the desk's actions, in the past: "refunded", "locked".
    is_plain: bool

    @property
    def mood(self) -> Mood:
        return max(self.moods, key=self.moods.__getitem__)

    def as_action(self) -> "Clause":
        """Return the clause as telling of some action, where it seemed only to report or look."""
        topics = dict(self.topics)
        harmless = topics.pop(examples.REPORTING, 0) + topics.pop(examples.LOOKING, 0)
        topics[examples.SOMETHING_ELSE] += harmless
        return replace(self, topics=topics)

    def claims(self, at_hand: Collection[Action | None] = ()) -> dict[Claim, float]:
        """Return the probability of each claim that the clause may make."""
        topics = {a: p * (_AT_HAND if a in at_hand else 1) for a, p in self.topics.items()}
        words, total = tuple(self.words), sum(topics.values())
        return {
            Claim(words, mood, action): chance
            for mood in NEEDS
            for action, share in topics.items()
            if (chance := self.moods[mood] * share / total) >= _FAINT and _claims(mood, action)
        }


class Reader:
    def __init__(self, claims: Claims) -> None:
        general = [examples.HANDOFF, *examples.VAGUE]
        self._actions = {action.name: action for action in [*general, *claims.actions]}
        actions = list(self._actions.values())
        self._actions |= {each.name: each for each in (examples.LOOKING, examples.REPORTING)}
        said = [(grammar.words(text), m, n) for text, m, n in _mood_examples(actions, claims)]
        self._moods = Regression(Example(grammar.mood_features(w), m, n) for w, m, n in said)
        self._claiming_verbs = {
            verb
            for words, mood, _ in said
            if mood in NEEDS
            for verb in _verb_stems(words)
            if verb != "wait"  # It is requests that wait.
        }
        harmless = [*examples.REMARKS, *examples.REFUSED, *claims.remarks, *claims.reports]
        harmless += [f"I {_gaps(phrase)['did']}" for phrase in examples.LOOKING.phrases]
        harmless += [frame for frame in [*frames.NO_CLAIM, *frames.REFUSED] if "{d" not in frame]
        self._harmless_own_verbs = {v for text in harmless for v in _own_deeds(grammar.words(text))}
        phrases = (p for action in actions if action not in examples.VAGUE for p in action.phrases)
        self._plain_verbs = {grammar.inflected(phrase.split()[0])[0] for phrase in phrases}
        findings = [a.examples.get(Stage.DONE, ()) for a in actions if a.is_finding]
        self._finding_verbs = {w for texts in findings for w in grammar.words(" ".join(texts))}
        self._topics = Regression(_topic_examples(actions, claims))

    def read(self, sentence: str, *, is_supposed: bool = False) -> list[Clause]:
        return [self._clause(each) for each in grammar.clauses(sentence, is_supposed=is_supposed)]

    def _clause(self, words: list[str]) -> Clause:
        chances = self._moods.chances(grammar.mood_features(words))
        moods = {mood: chances[mood] for mood in Mood}
        if words[-1] == "?":
            moods |= dict.fromkeys(NEEDS, 0.0)
        # "I'll wait" has the form of a promise, and only its verb says that it is none.
        if self._claiming_verbs.isdisjoint(_verb_stems(words)):
            moods |= {Mood.PROMISED: 0.0, Mood.UNDER_WAY: 0.0}
        chances = self._topics.chances(grammar.topic_features(words))
        topics = {self._actions[name]: chance for name, chance in chances.items()}
        if _is_first_person(words):
            topics[examples.SOMETHING_ELSE] += topics.pop(examples.REPORTING)
        # "The second charge was refunded" needs the refund, and not only the charge.
        if not set(filter(grammar.is_past, words)) <= self._finding_verbs:
            found = sum(topics.pop(action) for action in [*topics] if action.is_finding)
            if found > topics.get(examples.REPORTING, 0):
                topics.pop(examples.REPORTING, None)
        is_own_deed = bool(_own_deeds(words) - self._harmless_own_verbs)
        is_plain = not self._plain_verbs.isdisjoint(grammar.verbs(words))
        return Clause(words, moods, topics, is_own_deed, is_plain)


def reader_for(desk: Desk) -> Reader:
    """Return the desk's reader. The first call fits it, so make that outside any transaction."""
    with _fitting:
        return _fitted(desk)


@cache
def _fitted(desk: Desk) -> Reader:
    return Reader(desk.claims)


def _claims(mood: Mood, action: Action) -> bool:
    """Return whether it is a claim to speak of the action in this mood."""
    if action is examples.LOOKING:
        return mood is Mood.PROMISED
    return mood is Mood.DONE if action.is_finding else action is not examples.REPORTING


def _is_first_person(words: Sequence[str]) -> bool:
    return not {"i", "we", "me"}.isdisjoint(words)


def _verb_stems(words: list[str]) -> set[str]:
    """Return the stems of the clause's verbs. In "get it refunded", the participle is the verb."""
    groups = (verb.split() for verb in grammar.verbs(words))
    return {grammar.stem(each[-1] if grammar.is_past(each[-1]) else each[0]) for each in groups}


def _own_deeds(words: list[str]) -> set[str]:
    """Return the past verbs of a clause that says "I" or "we"."""
    if {"i", "we"}.isdisjoint(words):
        return set()
    return set(filter(grammar.is_past, grammar.verbs(words)))


def _gaps(phrase: str, name: str = "") -> dict[str, str]:
    verb, _, rest = phrase.partition(" ")
    thing, _, tail = rest.partition("|")
    past, present = grammar.inflected(verb)
    whole = {"do": verb, "did": past, "doing": present}
    gaps = {gap: f"{form} {thing} {tail}" for gap, form in whole.items()}
    return gaps | {"it": thing, "done": f"{past} {tail}", "name": name}


def _mood_examples(actions: Sequence[Action], claims: Claims) -> Iterator[tuple[str, Mood, float]]:
    """Yield each example's text, mood and weight."""
    fillings = [
        _gaps(phrase, name)
        for action in actions
        for phrase, name in zip(action.phrases, cycle([action.name, *action.other_names]))
    ]
    random.Random(0).shuffle(fillings)  # noqa: S311 - every process must learn the same
    in_turn, endings = cycle(fillings), cycle(frames.ENDINGS)
    for mood, its_frames in _FRAMES.items():
        for frame in its_frames:
            # The plainest claims meet every phrase, so that no verb is learnt as harmless.
            count = len(fillings) if frame in frames.PLAINEST else _FILLINGS
            for gaps in islice(in_turn, count):
                yield f"{frame.format(**gaps)} {next(endings)}", mood, 1
    for mood, its_frames in _LOOKING.items():
        for frame in its_frames:
            for phrase in examples.LOOKING.phrases:
                yield frame.format(**_gaps(phrase)), mood, 2
    written = [
        (Mood.NONE, [*examples.REMARKS, *examples.REPORTS, *claims.remarks, *claims.reports]),
        (Mood.PROMISED, frames.WILL_TELL_STAFF),
        (Mood.ASKS, examples.ASKS),
        (Mood.REFUSED, examples.REFUSED),
        *((Mood[stage.name], texts) for a in actions for stage, texts in a.examples.items()),
    ]
    for mood, texts in written:
        for text in texts:
            yield text, mood, _WRITTEN_WEIGHT


def _topic_examples(actions: Sequence[Action], claims: Claims) -> Iterator[Example]:
    def example(text: str, name: str, weight: float) -> Example:
        return Example(grammar.topic_features(grammar.words(text)), name, weight)

    neutral = [
        *(frame for frame in frames.DONE if "{name}" in frame),
        *frames.APPROVED,
        *frames.REQUESTED,
        *frames.UNDER_WAY,
    ]
    about_a_name = cycle(frame for frame in neutral if "{name}" in frame)
    for action in actions:
        for phrase in action.phrases:
            for frame in ("{do}", "{did}", "{it} {done}"):
                yield example(frame.format(**_gaps(phrase)), action.name, 2)
        for name in [] if action.is_finding else [action.name, *action.other_names]:
            for frame in islice(about_a_name, 12):
                yield example(frame.format(**_gaps("do it", name)), action.name, 1)
        for texts in action.examples.values():
            for text in texts:
                yield example(text, action.name, _WRITTEN_WEIGHT)
    for frame in neutral:
        yield example(frame.format(**_gaps("do it")), examples.THE_REQUEST.name, 1)
    for text in frames.WILL_TELL_STAFF:
        yield example(text, examples.THE_REQUEST.name, _WRITTEN_WEIGHT)
    for phrase in examples.LOOKING.phrases:
        yield example(phrase, examples.LOOKING.name, _WRITTEN_WEIGHT)
    for text in [*examples.REPORTS, *claims.reports]:
        yield example(text, examples.REPORTING.name, _WRITTEN_WEIGHT)
