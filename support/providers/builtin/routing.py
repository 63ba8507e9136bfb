"""Chooses a message's route by its likeness to example phrases."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import Stemmer

Embed = Callable[[Sequence[str]], np.ndarray | None]

# How much of a likeness comes from embeddings, where there are any; the rest is spelling.
MEANING_WEIGHT = 0.6
# A message less like every example than this has no route.
LEAST_LIKENESS = 0.25
_SMOOTHING = 0.5


class Router:
    """Each example votes by its likeness, with weights fitted by kernel ridge regression.

    The weights discount what examples of different routes have in common, such as "I want to",
    which would decide a plain nearest-neighbour vote.
    """

    def __init__(self, examples: Mapping[str, Sequence[str]], embed: Embed) -> None:
        self._embed = embed
        self._routes = list(examples)
        self._phrases = [phrase for phrases in examples.values() for phrase in phrases]
        sizes = [len(phrases) for phrases in examples.values()]
        self._labels = np.repeat(np.eye(len(sizes)), sizes, axis=0)
        counts = Counter(feature for phrase in self._phrases for feature in features(phrase))
        self._columns = {feature: column for column, feature in enumerate(counts)}
        self._rarity = np.log((1 + len(self._phrases)) / np.array(list(counts.values())))
        self._spellings = np.array([self._spelling(phrase) for phrase in self._phrases])

    def route(self, text: str, ruled_out: Collection[str] = ()) -> str | None:
        likeness = self._spellings @ self._spelling(text)
        vector = self._embed([text])
        if vector is None or self._meanings is None:
            weights = self._spelling_weights
        else:
            meanings, weights = self._meanings
            likeness = _blend(meanings @ vector[0], likeness)
        votes = likeness @ weights
        ranked = (place for place in np.argsort(-votes) if self._routes[place] not in ruled_out)
        best = next(ranked, None)
        if best is None or likeness[self._labels[:, best] > 0].max() < LEAST_LIKENESS:
            return None
        return self._routes[int(best)]

    @cached_property
    def _spelling_weights(self) -> np.ndarray:
        return self._fit(self._spellings @ self._spellings.T)

    @cached_property
    def _meanings(self) -> tuple[np.ndarray, np.ndarray] | None:
        vectors = self._embed(self._phrases)
        if vectors is None:
            return None
        return vectors, self._fit(_blend(vectors @ vectors.T, self._spellings @ self._spellings.T))

    def _fit(self, likeness: np.ndarray) -> np.ndarray:
        return np.linalg.solve(likeness + _SMOOTHING * np.eye(len(likeness)), self._labels)

    def _spelling(self, text: str) -> np.ndarray:
        found = features(text)
        known = [self._columns[feature] for feature in found if feature in self._columns]
        row: np.ndarray = np.zeros(len(self._columns), dtype=np.float32)
        row[known] = self._rarity[known]
        # Words that no example has still count, against every example alike.
        unknown = (len(found) - len(known)) * self._rarity.mean() ** 2
        row /= np.sqrt(row @ row + unknown) or 1
        return row


def _blend(meaning: np.ndarray, spelling: np.ndarray) -> np.ndarray:
    blended: np.ndarray = MEANING_WEIGHT * meaning + (1 - MEANING_WEIGHT) * spelling
    return blended


def features(text: str) -> set[str]:
    """Stems, their pairs, and runs of four letters, which survive a typing slip."""
    words = re.findall(r"\w+", text.casefold())
    stems = Stemmer.Stemmer("english", 0).stemWords(words)
    return {
        *(f"={stem}" for stem in stems),
        *(f"{first} {second}" for first, second in pairwise(stems)),
        *(f"<{word}>"[start : start + 4] for word in words for start in range(len(word) - 1)),
    }
