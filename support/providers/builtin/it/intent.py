"""What an employee's message asks for. Likeness proposes, but only plain words ask for access or
send a device a command."""

import re

from support.providers.builtin import cues
from support.providers.builtin.desk import Route, likeliest_route, shared_route
from support.providers.builtin.extraction import without
from support.providers.builtin.it import extraction
from support.providers.builtin.it.extraction import DEVICE
from support.providers.builtin.it.phrases import ITRoute
from support.providers.builtin.routing import Router

_KEY_WORDS = ("password", "ticket", "tickets", "incident", "diagnostic", "laptop")
_CLAUSE = r"(^|(?<=[.,;!?]\s)|(?<=\sso\s))((hi|hello|hey|yes|ok|okay|now|just|also|then|and)_)*"
_PLEASE = r"""((please|pls|kindly|(can|could|would|will)_you|go_ahead_and
    |i('d|_would)?_(want|need|like)_(you_)?to)_)*"""
_WANTS = r"(i('d|_would)?_(want|need|like))"
_SUPPOSES = cues.pattern(r"if | unless | whether | suppose | in_case | what_happens | would_it")
_PUTS_OFF = cues.pattern(r"""
    when | once | after | before | until | later | tomorrow | tonight | next | maybe | not_yet
    | (on|by)_\w+day | at_\d\w*
""")
_DOUBTS = cues.pattern(r"""
    no | not | never | don'?t | wait | kidding | joking | said | says | (can|could|would|will)_you
""")

_TARGET = rf"""((my|the|this|that|our|\w+'s)_)?((work|old|lost|stolen|company|new)_)*
    {DEVICE}(_device)?"""
_ENDS = r"""(?=\s*($|[.,;!?(])|\s(please|now|right|remotely|immediately|asap|today|for_me|because
    |since|as|it|i|thanks|completely|[-\u2013\u2014]\s))"""


def _command(verb: str, done: str) -> re.Pattern[str]:
    target = rf"({_TARGET}|it)"
    return cues.pattern(rf"""
        {_CLAUSE}{_PLEASE}(remote(ly)?_)?({verb})_{target}{_ENDS}
        | {_WANTS}_{target}_(to_be_)?(remotely_)?({done}){_ENDS}
        | {_CLAUSE}{target}_(needs_to|must)_be_({done}){_ENDS}
    """)


_WIPE = _command(r"wipe|erase|factory[\s-]reset", "wiped|erased")
_LOCK = _command(r"lock(_down)?", "locked(_down)?")
_RESTART = _command("restart|reboot", "restarted|rebooted")
_SPEAKS_OF_WIPING = cues.pattern(
    rf"(wip(e|ing)|eras(e|ing)|factory[\s-]reset)_({_TARGET}|it){_ENDS}"
)
_NAMES_DEVICE = cues.pattern(rf"{DEVICE}s? | disk | storage | diagnos\w+")
_LOSS = cues.pattern(r"""
    lost(?!_(access|connection|my_(files|work|data|password))) | stolen | stole | missing | theft
    | misplaced | left | took | (can'?t|cannot)_find
""")

_NAME = r"[^\s,;!?]{1,50}?(\s[^\s,;!?]{1,50}?){0,4}?"
_NAME_ENDS = r"""(?=\s*($|[,;!?(:]|\.(\s|$))|\s(for|because|so|since|as|to|in_order|please|asap|now
    |today|thanks|urgently|-)(\s|\W|$))"""
_LEVEL = r"((an?|some|the|new|temporary|full|read|write|read-only|admin)_)*"
_ASKS = rf"""(
    (need|needs|want|wants|require|requires|request|requesting|(would|'d|i'd)_like)
        (_to_(get|have|request|be_given|be_granted))?
    | (can|could|may)_\w+_(please_)?(get|have|request)
    | {_CLAUSE}{_PLEASE}(give|grant|get|provision)(_(me|us|my_\w+|\w+))?
)"""
_ENTRY = r"(access|permissions?|account|licen[cs]e|seat)"
_ACCESS = [
    cues.pattern(source)
    for source in (
        rf"{_ASKS}_{_LEVEL}{_ENTRY}_(to|on|in)_(the_|our_)?(?P<system>{_NAME}){_NAME_ENDS}",
        rf"{_CLAUSE}{_PLEASE}add_(me|colleague)_to_(the_|our_)?(?P<system>{_NAME}){_NAME_ENDS}",
        rf"{_ASKS}_{_LEVEL}access(?P<system>){_NAME_ENDS}",
        rf"{_ASKS}_{_LEVEL}(?P<system>{_NAME})_(access|licen[cs]e|seat){_NAME_ENDS}",
        rf"{_ASKS}_an?_(?P<system>{_NAME})_account{_NAME_ENDS}",
        r"^(?P<system>\S+)_access,?_please",
        rf"^access_to_(?P<system>{_NAME}),?_please",
    )
]
_NOT_A_SYSTEM = cues.pattern(r"""
    my | his | her | their | help | with | to | about | of | no | less | info\w* | remov\w+ | rid
    | revok\w+ | is | was | has | have | not | isn't | doesn't | stopped | denied | broken | works?
""")
_UNSPECIFIED = cues.pattern(
    r"(an?|some|another)_(system|tool|app|application) | something | it | colleague"
)
_ABOUT_ACCESS = cues.pattern(r"^(who|why|do|does|did|how|what|which|when|should) | used_to")
_FOR_ANOTHER = cues.pattern(r"""
    colleague | co-?worker | teammate | intern | contractor | new_(hire|starter|joiner) | on_behalf
    | (his|her|their|someone_else's|(?!it's|that's|what's)\w+'s)_(\w+_)?(password|account|login)
    | (?!(i|it|that|which|password|account|team|project|work|job)\b)\w+_(needs|wants|requires)
    | (he|she|they|boss|manager)_(has_)?(forgot\w*|lost|need|is_locked)
    | (give|grant|get)_(?!(me|an?|some|the|access)\b)(my_)?\w+_(access_to|\w+_access)
    | (can|could|may)_(?!(i|you|we)\b)\w+_(get|have)
    | (password|login)_(for|of)_(?!(me|my|the|this|our)\b)\w+
    | for_(him|her|them)
    | for_(?-i:[A-Z][a-z]+)(?=\W*$)
""")

_PASSWORD = cues.pattern(r"""
    pass_?words? | passwords? | passwd | pwd? | passphrase | credentials? | locked | unlock
    | (log|sign)(ging|ing)?[\s-]?(in|on)(to)?
""")
_RESETS = cues.pattern(
    r"reset\w* | forg[eo]t\w* | lost | change | new | expired | remember | recover"
)
_HAS_RESET = cues.pattern(r"(?<!do\s)(?<!can\s)i('ve|_have)?_((just|already)_)?(reset|changed)")
_OTHER_PASSWORD = cues.pattern(r"wi-?fi | guest | polic(y|ies) | rules | requirements | how_often")
_TICKET = r"(tickets?|incidents?|cases?|(support|service)_requests?)"
_OPENS_TICKET = cues.pattern(r"""
    (open|raise|create|file|log|submit|make|start|put_in|need|want)_(me_)?(up_)?
    (an?_(\w+_){0,2}|new_)?(ticket|incident|case|(support|service)_request)
    (?!_(status|update|number))
""")
_NAMES_TICKET = cues.pattern(rf"{_TICKET} | requests? | issues? | report\w* | status | task")
_ASKING = cues.pattern(r"""
    i | i'd | a | an | the | to | for | me | my | you | can | could | would | like | want | need
    | please | hi | hello | thanks | help | how | with | about | on | this | that | it | new | up
    | open | raise | create | file | log | submit | make | start | put | in | report | have | one
    | do | ticket | incident | case | support | service | request | issue | problem | fault | desk
    | urgent | high | low | priority | access | system | get | some | yes | ok
""")
_POINTING = cues.pattern(rf"""
    yes | it's | it | is | the | my | one | please | thanks | i | mean | meant | number | \d\d?
    | first | second | third | fourth | fifth | last | top | bottom | latest | {DEVICE}
""")


def route_of(message: str, router: Router) -> str:
    tags = extraction.device_tags(message)
    text = cues.tidied(without(tags, extraction.without_addresses(message), "device"), _KEY_WORDS)
    if route := shared_route(text):
        return route
    if cues.affirms(_OPENS_TICKET, text) and not extraction.ticket_number(message):
        return ITRoute.NEW_TICKET
    if route := _command_in(text):
        return route
    if system_asked_for(message) is not None:
        return ITRoute.ACCESS
    if extraction.ticket_number(message) and not re.search(r"(?i)diagnos", text):
        return ITRoute.TICKET_STATUS

    ruled_out: set[str] = set()
    if not _PASSWORD.search(text) or _OTHER_PASSWORD.search(text):
        ruled_out.add(ITRoute.PASSWORD)
    if not _NAMES_DEVICE.search(text):
        ruled_out |= {ITRoute.DIAGNOSE, ITRoute.LOST}
    if not cues.affirms(_LOSS, text) or _SUPPOSES.search(text):
        ruled_out.add(ITRoute.LOST)
    if not _NAMES_TICKET.search(text):
        ruled_out |= {ITRoute.NEW_TICKET, ITRoute.TICKET_STATUS}
    if cues.denies(_OPENS_TICKET, text):
        ruled_out.add(ITRoute.NEW_TICKET)
    return likeliest_route(router, text, ruled_out)


def _command_in(text: str) -> str | None:
    is_for_now = not (_SUPPOSES.search(text) or _PUTS_OFF.search(text))
    if is_for_now and _WIPE.search(text) and "?" not in text and not _DOUBTS.search(text):
        return ITRoute.WIPE
    for route, cue in ((ITRoute.LOCK, _LOCK), (ITRoute.RESTART, _RESTART)):
        if is_for_now and cues.affirms(cue, text):
            return route
    if cues.denies(_SPEAKS_OF_WIPING, text) and len(text.split()) <= 6:
        return Route.NEVER_MIND
    return ITRoute.MAYBE_WIPE if cues.affirms(_SPEAKS_OF_WIPING, text) else None


def system_asked_for(message: str) -> str | None:
    """None unless it asks for access, and blank if it does not say to what."""
    text = extraction.without_addresses(message)
    if _SUPPOSES.search(text) or _ABOUT_ACCESS.search(text):
        return None
    for cue in _ACCESS:
        if found := cue.search(text):
            if not cues.affirms(cue, text) or _NOT_A_SYSTEM.search(found["system"]):
                return None
            is_named = not _UNSPECIFIED.fullmatch(found["system"])
            return found["system"][:100] if is_named else ""
    return None


def is_for_another(text: str) -> bool:
    return bool(_FOR_ANOTHER.search(text))


def asks_for_reset(text: str) -> bool:
    """False of "I can't sign in", where a new password is only a guess."""
    is_negated = cues.denies(_RESETS, text) and not re.search(r"(?i)remember", text)
    is_no_request = _SUPPOSES.search(text) or _HAS_RESET.search(text)
    return bool(_RESETS.search(text)) and not (is_negated or is_no_request)


def says_more(text: str) -> bool:
    """Whether there is anything in it but the asking: false of "please open a ticket"."""
    return bool(re.search(r"[^\W\d]{2}", _ASKING.sub(" ", extraction.without_addresses(text))))


def is_only(name: str, text: str) -> bool:
    """Whether `text` does no more than point at `name`, as "the second one, please" does."""
    return "?" not in text and not re.search(r"\w", _POINTING.sub(" ", without([name], text, " ")))
