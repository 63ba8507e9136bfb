"""Words that settle a matter at any desk, and that likeness alone gets wrong: above all, "not"."""

import re
from collections.abc import Sequence
from difflib import get_close_matches


def pattern(source: str) -> re.Pattern[str]:
    """Whole words, in any case. White space is only layout; `_` stands for a space."""
    compact = "".join(source.split()).replace("_", r"\s+")
    return re.compile(rf"(?<!\w)(?:{compact})(?!\w)", re.IGNORECASE)


THREAT = pattern(r"""
    lawyers? | attorneys? | solicitors? | barristers? | law_?suits? | lawsuits? | litigation | suing
    | (will|to|ll|gonna|can|could|shall|may|might|and|or|i)_sue | sue_(you|your|this|the)
    | legal_(action|advice|counsel|proceedings|steps|team|representative|claim)
    | (to|in)_court | small_claims | ombudsman | trading_standards | better_business_bureau
    | consumer_protection | (call|calling|to|contact|contacting|involve)_the_(police|authorities)
    | report(ing)?_you | (file|filing|start|open|do|raise)_a_chargeback
    | (kill|hurt|harm)_(you|myself|someone) | burn_(down_)?your | you('ll|_will)_regret
""")
_STAFF = r"""(human|person|agent|operator|representative|rep|manager|supervisor|someone|somebody
    |anyone|staff|advis[eo]r|technician)s?"""
PERSON = pattern(rf"""
    {_STAFF} | people | team | support | service | assistance | assistant | employee | help_?desk
    | complain\w* | claim | grievance | escalate
    | speak | talk | call | phone | contact | reach | boss | charge
""")
ASKS_FOR_PERSON = pattern(rf"""
    (speak|talk|chat)(ing)?_(to|with)_(\w+_){{0,3}}{_STAFF}
    | (connect|transfer|put|pass)_me_(\w+_){{0,4}}{_STAFF}
    | (want|need|get_me|give_me)_(an?|the|your)_((real|live|actual)_)?{_STAFF}
    | ^((an?|real|live)_)*{_STAFF}(,?_(please|now))?(?=\W*$)
""")
YES = pattern(r"""
    ^(yes|yeah|yep|yup|y|sure|ok|okay|alright|correct|go_ahead|do_it|please_do|please(?=\W*$)
    |that's_(right|it|the_one)|that_one|sounds_good|of_course)
""")
NO = pattern(r"^(no|nope|nah|not_now|not_yet|not_really|not_that_one)")
NEVER_MIND = pattern(r"""
    never\s*mind | forget_(it|that|about_it) | (leave|scratch|cancel|ignore)_that | withdraw
    | cancel_(my|the|that)_(refund|request)
""")
ANY_NEWS = pattern(r"""
    ((and|so|ok),?_)?(how_long(_(will|does)_(it|that|this)_take)? | any_(news|updates?)(_yet)?
    | (is|has|was)_(it|that)_(been_)?(approved|done|reviewed)(_yet)? | what_happens_(now|next))
""")

_NEGATION = re.compile(
    pattern(r"""
        (?<!if\syou\s)(?<!why\s)(don'?t|do_not|won'?t|will_not|wouldn'?t|didn'?t) | (?<!\sdo\s)not
        | no | never | without | instead_of | rather_than | nobody
    """).pattern
    + r"""(?:\s+(?:a|an|any|the|my|me|you|it|to|for|of|with|in|be|really|longer|even|actually|want
    |wanna|wish|need|ask|asking|request|requesting|looking|after|going|gonna|planning|interested
    |get|give|send|issue|process|call|calling|involve|involving|take|taking|talk|speak|real
    |live|full|partial|have|been|being|was))*\s+$""".replace("\n    ", ""),
    re.IGNORECASE,
)
_AFTER_ALL = re.compile(r",? (but i( will|'ll)\b(?! (want|need|take))|unless)", re.IGNORECASE)


def tidied(text: str, key_words: Sequence[str] = ()) -> str:
    """With plain apostrophes, single spaces and slips in typing `key_words` put right."""

    def corrected(word: re.Match[str]) -> str:
        typed = word[0].casefold()
        close = get_close_matches(typed, key_words, n=1, cutoff=0.82)
        slip = close and close[0][0] == typed[0] and abs(len(close[0]) - len(typed)) <= 1
        return close[0] if slip and close[0] != typed else word[0]

    text = " ".join(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())
    return re.sub(r"\b[A-Za-z]{5,}\b", corrected, text)


def affirms(cue: re.Pattern[str], text: str) -> bool:
    """True of "get me a lawyer", and false of "no need for a lawyer"."""
    return any(not _is_negated(found) for found in cue.finditer(text))


def denies(cue: re.Pattern[str], text: str) -> bool:
    return bool(cue.search(text)) and not affirms(cue, text)


def _is_negated(found: re.Match[str]) -> bool:
    if _AFTER_ALL.match(found.string, found.end()):
        return False
    return bool(_NEGATION.search(found.string, max(0, found.start() - 80), found.start()))
