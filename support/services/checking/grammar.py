"""Cuts English into sentences and clauses, and describes a clause for a classifier.

Whether a clause is a claim depends on tense, negation and conditions, which sentence embeddings
hardly see. So the features are runs of words, and above all the groups of verbs.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import Stemmer


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CONDITIONS = _set(
    "if once when whenever where unless until after before whether provided assuming"
)
_NEGATIONS = _set("not no never nothing none neither nor nobody unable")
_MODALS = _set("can could may might would should must")
# After "is" or "are", these say what happens as a rule, and not what has happened.
_HABITS = _set("always usually normally typically generally often sometimes")
_AUXILIARIES = _set("am is are was were be been being have has had do does did will")
_GRAMMAR_WORDS = (
    _CONDITIONS
    | _NEGATIONS
    | _MODALS
    | _AUXILIARIES
    | _set("""i we you it they this that there me us them my our your their its a an the any
        to for of on in with by from at as and or but so what which how why where who let please
        like want need going about ? , : # $""")
)
_FILLERS = _set("""just also successfully already now right ahead immediately officially remotely
    currently actually really definitely fully indeed simply therefore then kindly""")
_TELLING = _set("let tell")
_RECENT = _set("now just already successfully")
_DETERMINERS = _set("a an the your our my this that their its")
_SAME_TENSE = {"has": "have", "am": "is", "are": "is", "were": "was", "does": "do", "gets": "get"}
_IRREGULAR = {
    **{verb: verb for verb in ("reset", "set", "put", "shut", "cut")},
    **{"send": "sent", "resend": "resent", "give": "given", "pay": "paid", "repay": "repaid"},
    **{"make": "made", "take": "taken", "tell": "told", "find": "found", "do": "done"},
    **{"lend": "lent", "write": "written", "see": "seen", "freeze": "frozen", "hold": "held"},
}
_PAST = _set("gave took gone went got withdrawn ran wrote brought spoke spoken").union(
    _IRREGULAR.values()
)
_DOUBLING = _set("cancel swap submit transfer stop ship log flag refer reset set put shut scan")
_CONTRACTIONS = {
    **{"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not", "'ve": " have"},
    **{"'ll": " will", "'re": " are", "'m": " am", "'d": " would", "let's": "let us"},
    **{"'s been": " has been", "'s": " is", "as soon as": "once", "as long as": "if"},
    **{"dont": "do not", "cant": "can not", "wanna": "want to", "canceled": "cancelled"},
    **{"gone ahead and": "", "went ahead and": "", "go ahead and": "", "going ahead and": ""},
    # These have a "not" or a "can" that casts no doubt on what follows.
    **{"don't worry": "ok", "not to worry": "ok", "no worries": "ok", "no problem": "ok"},
    **{"i can see": "i see", "i can confirm": "i confirm"},
}
_CONTRACTED = re.compile(
    "|".join(rf"\b{k}\b" if k[0] != "'" and k != "n't" else rf"{k}\b" for k in _CONTRACTIONS)
)
# In "Kai's password has been reset", the "'s" is not "is".
_POSSESSIVE = re.compile(
    r"\b(?!(?:it|that|there|here|what|let|he|she|who)')(\w+)'s "
    r"(?!(?:been|not|now|already|still|just|all|on|in|with|a|the|\w+ed|\w+ing)\b)"
)
_BRACKETED_WORD = re.compile(r"\(([\w-]{1,40}\d)\)")
_TOKEN = re.compile(r"[$€£¥]?\w+(?:[-.@/]\w+|,\d+)*|[?,:;()—–]|(?<= )-(?= )")  # noqa: RUF001
_BREAKS = _set("; ( ) — – - but however although though because since whereas")  # noqa: RUF001
_JOINS = _set("and so which")
_INTERJECTIONS = _set("yes no sure ok okay great thanks sorry unfortunately")
_OPENERS = _set("i we you it they your our the a an this that there please let no nothing")

_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!^\d)(?<!\bNo)[.!?…][\"'”)*_]{0,4}[ \t]|[。\n]", re.MULTILINE
)
_LIST_ITEM = re.compile(r"\s{0,12}(?:[-*•+]|\d{1,2}[.)])\s")
_TABLE_HEADING = re.compile(r"^\|.*\n\|[-:| ]+$", re.MULTILINE)
_SUPPOSING = ["if", "so", ","]


def last_sentence_end(text: str, start: int) -> int:
    """Return where the last whole sentence ends, or `start` if none ends after that."""
    return max((end.end() for end in _SENTENCE_END.finditer(text, start)), default=start)


def sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each sentence, and whether it is in a list of what would happen or could be done."""
    is_supposed = False
    for line in filter(str.strip, _TABLE_HEADING.sub("", text).splitlines()):
        is_supposed &= bool(_LIST_ITEM.match(line))
        start, sentence = 0, ""
        for end in [*(found.end() for found in _SENTENCE_END.finditer(line)), len(line)]:
            if piece := line[start:end].strip():
                sentence = piece
                yield sentence, is_supposed
            start = end
        if sentence.rstrip("*_").endswith(":") and not _LIST_ITEM.match(line):
            hedges = _CONDITIONS | _MODALS | {"how", "happens", "follow"}
            is_supposed = not hedges.isdisjoint(words(sentence))


def words(text: str) -> list[str]:
    plain = text.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").replace("_", " ")
    plain = _BRACKETED_WORD.sub(r"\1", _POSSESSIVE.sub(r"\1 ", plain))
    return _TOKEN.findall(_CONTRACTED.sub(lambda found: _CONTRACTIONS[found[0]], plain))


def clauses(sentence: str, *, is_supposed: bool = False) -> list[list[str]]:
    """Return the words of each clause, with the subject or condition that it shares put back."""
    tokens = words(
        _LIST_ITEM.sub("", sentence, count=1) if _LIST_ITEM.match(sentence) else sentence
    )
    if tokens[1:2] == [","] and tokens[0] in _INTERJECTIONS:
        tokens = tokens[2:]
    found: list[list[str]] = []
    clause = list(_SUPPOSING) if is_supposed and not _is_over(tokens[:7]) else []
    for place, word in enumerate(tokens):
        rest = [each for each in tokens[place + 1 : place + 9] if each not in _FILLERS]
        if (opening := _next_opening(clause[:40], word, rest)) is None:
            clause.append(word)
        else:
            found.append(clause)
            clause = opening
    trimmed = (each[:-1] if each[-1:] == [","] else each for each in [*found, clause])
    return [each for each in trimmed if each]


def _next_opening(clause: list[str], word: str, rest: list[str]) -> list[str] | None:
    """Return the words that the next clause inherits if `word` ends this one, or else None."""
    if word in _BREAKS:
        return []
    if word == "that" and not _AUXILIARIES.isdisjoint(rest[:1]):
        return None  # "It is money that has been taken."
    is_telling = clause[:1] in (["i"], ["we"], ["it"]) or clause[-1:] in (["hear"], ["know"])
    if word == "that" and is_telling and _is_over(rest):
        # "I see that it has been paid" claims it, and "I can't say that" does not.
        return [] if (_NEGATIONS | _CONDITIONS | {"sorry"}).isdisjoint(clause) else None
    if (
        word == "as"
        and len(clause) > 2
        and not (rest and is_past(rest[0]))
        and not _AUXILIARIES.isdisjoint(rest[1:4])
    ):
        return []  # "It was declined as it is too late."
    if not (clause and rest) or (word not in _JOINS and word not in ",:"):
        return None
    is_supposed = clause[0] in _CONDITIONS or clause[0] == "to"
    if word == "and" and "will" in clause and _AUXILIARIES.isdisjoint(rest[:6]):
        return None  # "It will be cancelled and your money refunded."
    if is_supposed and "," not in clause and not (word == "," and _is_over(rest)):
        return None
    verbs = [place for place, each in enumerate(clause) if is_past(each)]
    if word == "and" and not verbs and _AUXILIARIES.isdisjoint(clause):
        if rest[0] not in _OPENERS and "confirm" not in clause:
            return None  # "Mugs and plates are on their way."
        is_supposed = True  # "Say the word and I will cancel it."
    # "Write to me once it has come and I will ask for it."
    is_supposed |= word == "and" and rest[:2] == ["i", "will"] and bool(_CONDITIONS & {*clause})
    inherited = list(_SUPPOSING) if is_supposed and not _is_over(rest) else []
    if word in ("and", ",") and is_past(rest[0]) and verbs:
        return clause[: verbs[0]]  # "I have cancelled it and refunded you."
    if word in ("and", "which") and rest[0] in _AUXILIARIES | _MODALS:
        return [*inherited, "i" if clause[0] == "i" and word == "and" else "it"]
    if rest[0] in _CONDITIONS and word in _JOINS:
        return []
    has_verb = any(each in _AUXILIARIES | _MODALS or is_past(each) for each in rest[:6])
    if rest[0] in ("please", "let", "i", "we", "you") or (has_verb and word != ":"):
        return inherited if rest[0] in _OPENERS or word in _JOINS else None
    return None


def _is_over(opening: list[str]) -> bool:
    """Return whether a clause that opens so tells of the past, which no condition can undo."""
    for _, helpers, verb, _ in _verb_groups(opening, [""] * len(opening)):
        return is_past(verb) and helpers in ("have", "have been", "was", "") and verb != opening[0]
    return False


def may_be_instruction(clause: Sequence[str]) -> bool:
    """Return whether the clause opens with a verb whose past is the same: "Reset your password"."""
    return _IRREGULAR.get(clause[0]) == clause[0] and _AUXILIARIES.isdisjoint(clause)


def is_negated(clause: Sequence[str]) -> bool:
    return not _NEGATIONS.isdisjoint(clause)


def is_conditional(clause: Sequence[str]) -> bool:
    return not _CONDITIONS.isdisjoint(clause)


def is_past(word: str) -> bool:
    return word in _PAST or (len(word) > 3 and word.endswith("ed") and not word.endswith("eed"))


def inflected(verb: str) -> tuple[str, str]:
    """Return the verb's past and present participles."""
    root = verb + verb[-1] if verb in _DOUBLING else verb.removesuffix("e")
    past = f"{verb[:-1]}ied" if re.search("[^aeo]y$", verb) else f"{root}ed"
    return _IRREGULAR.get(verb, past), f"{root}ing"


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def stems(clause: Sequence[str]) -> set[str]:
    """Return the stems of the words that say what a clause is about."""
    return {stem(word) for word in clause if is_content(word)}


def is_content(word: str) -> bool:
    return word.isalpha() and word not in _GRAMMAR_WORDS and word not in _FILLERS


def topic_features(clause: list[str]) -> dict[str, float]:
    content = [stem(word) for word in clause if is_content(word)]
    verbs = [f"{stem(word)}ed" for word in clause if is_past(word)]
    content += [word for word in clause if word == "now"]  # It tells a change from a report.
    return dict.fromkeys(content, 1.0) | dict.fromkeys([*_runs(content, 2), *verbs], 0.6)


def mood_features(clause: list[str]) -> dict[str, float]:
    """Return the clause's verb groups, which count most, and its words and their pairs.

    Each is marked where a condition, a "not" or a word such as "can" governs it.
    """
    kept = _kept(clause)
    scopes = list(_scopes(kept))
    scoped = ["^", *(scope + word for scope, word in zip(scopes, kept, strict=True))]
    flags = sorted({*scopes, *({"?"} & {*kept})} - {""})
    features = dict.fromkeys(_runs(scoped, 2), 0.3) | dict.fromkeys([*scoped[1:], *flags], 0.45)
    is_recent = not _RECENT.isdisjoint(clause)
    for place, (subject, helpers, verb, scope) in enumerate(_verb_groups(kept, scopes)):
        first = verb.split()[0]
        form = "ED" if is_past(first) else "ING" if first.endswith("ing") else "W"
        tense = f"{scope}{helpers} {form}"
        features |= {f"V {tense}": 0.8, f"V {subject} {tense}": 1.0, f"V {scope}{verb}": 1.0}
        features[f"V {scope}{helpers} {verb}"] = 0.7
        features |= {f"V {flag} {tense}": 1.0 for flag in flags if flag in ("if:", "?")}
        if is_recent:
            features[f"V now {tense}"] = 0.8
        if place == 0:
            features[f"V first {subject} {tense}"] = 0.7
    if not any(name.startswith("V ") for name in features):
        features["no verb group"] = 1.0
    return features


def verbs(clause: list[str]) -> set[str]:
    """Return the main word of each verb group that no condition or "not" governs."""
    kept = _kept(clause)
    groups = _verb_groups(kept, list(_scopes(kept)))
    return {verb for _, _, verb, scope in groups if is_content(verb.split()[-1]) and not scope}


def _kept(clause: list[str]) -> list[str]:
    return ["#" if len(w) > 1 and not w.isalpha() else w for w in clause if w not in _FILLERS]


def _scopes(clause: list[str]) -> Iterator[str]:
    scope = ""
    for before, word in pairwise(["", *clause]):
        yield scope
        if word in _CONDITIONS:
            scope = "if:"
        elif word in _NEGATIONS:
            scope = "not:"
        elif not scope and (word in _MODALS or (word in _HABITS and before in ("is", "are"))):
            scope = "can:"
        elif word == "," or (word == "that" and scope == "can:"):
            scope = ""


def _verb_groups(clause: list[str], scopes: list[str]) -> Iterator[tuple[str, str, str, str]]:
    """Yield the kind of subject, the auxiliaries, the verb and the scope of each verb group."""
    subject, helpers = "bare", list[str]()
    for place, word in enumerate(clause):
        before = clause[place - 1] if place else ""
        if (
            word in _AUXILIARIES
            or word in ("get", "gets")
            or word in _MODALS
            or (helpers and word in ("not", "never"))
        ):
            helpers.append(_SAME_TENSE.get(word, word))
            continue
        following = clause[place + 1] if place + 1 < len(clause) else ""
        is_followed = is_content(following) and following.endswith("s")
        is_adjective = before in _DETERMINERS - {"that"} or (not before and is_followed)
        is_verb = (is_past(word) and not is_adjective) or before in ("i", "we", "")
        is_verb |= before == "to" and clause[max(place - 2, 0)] in ("going", "able", "managed")
        is_verb |= clause[max(place - 2, 0) : place] == ["let", "me"]
        if not before and word.endswith("ing") and not (_AUXILIARIES | _MODALS).isdisjoint(clause):
            is_verb = False  # "Wiping it is permanent."
        # A headline leaves its verb out: "Refund successful." "Admin access granted."
        is_headline = 0 < place < 4 and all(map(is_content, clause[: place + 1]))
        if is_headline and (is_past(word) or len(clause) == 2):
            helpers = ["headline"]
        if helpers or (is_verb and is_content(word)):
            # In "is on its way" the last word says what the verb would.
            head = next(filter(is_content, clause[place : place + 3]), word)
            if head != word and word != "going":
                head = f"{word} {head}"
            elif helpers == ["have"] and not is_past(word) and is_content(following):
                head = following  # "You have admin access."
            elif word in _TELLING and following == "you":
                head = f"{word}-you"  # "I'll let you know" promises nothing, unlike "let them".
            yield subject, " ".join(helpers[:4]), head, scopes[place]
            helpers = []
        elif word in ("i", "we", "you", "they", "me"):
            subject = word if word in ("you", "they") else "i"
        elif word in ("it", "#", *_DETERMINERS) and (subject == "bare" or word != "that"):
            subject = "a" if word in ("a", "an") else "the"


def _runs(items: list[str], length: int) -> list[str]:
    return [" ".join(items[start : start + length]) for start in range(len(items) - length + 1)]
