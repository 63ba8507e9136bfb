"""Addresses, device tags, ticket numbers and systems' names, as people type them."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from support.providers.builtin.cues import pattern

MOST_TAGS = 10
DEVICE = r"""(device|laptop|computer|machine|pc|desktop|workstation|mac(book)?|notebook|thinkpad
    |chromebook|i?phone|mobile|tablet|ipad)"""
_ADDRESS = re.compile(r"(?<![\w.+'-])\w[\w.+'-]{0,63}@[\w-]+(?:\.[\w-]+)+")
_WORD = re.compile(r"(?<![\w.-])[A-Za-z0-9]+(?:[-_.][A-Za-z0-9]+)*")
_NOT_A_TAG = pattern(r"""
    \d+(st|nd|rd|th|am|pm|[gmt]b|[gm]hz|fa|k|g|x|s|h|mins?|-\w+)
    | (win(dows)?|office|wifi)-?\d+ | [om]365 | wi-fi | e-mail | usb-[ac]
    | 0x\w+ | [\d.]+\.\d+ | ipv[46]
""")
_CALLED_A_TAG = re.compile(
    pattern(rf"tag(ged)?(_is)? | {DEVICE}_(named|called)").pattern + ":? $", re.I
)
_LEADS_TO_TAG = re.compile(
    pattern(rf"{DEVICE} | asset | restart | reboot | lock | wipe | erase | diagnose").pattern
    + " #?$",
    re.I,
)
_TICKET = pattern(r"""
    IT-?(?P<ours>\d{1,15}) | \#(?P<marked>\d{1,15})
    | (ticket|task|case|incident|request)_((number|no\.?|id)_)?(IT_)?(?P<named>\d{1,15})
""")
_CATALOGUE = re.compile(r"not in the catalogue, which has: (.*)\.$", re.DOTALL)


def addresses(text: str) -> list[str]:
    found = (address.lower() for address in _ADDRESS.findall(text))
    return list(dict.fromkeys(found))


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("colleague", text)


def device_tags(text: str) -> list[str]:
    """Letters with digits, as in LT-100; a number or a host's name only where a device is meant."""
    text, tags = without_addresses(text), []
    for found in _WORD.finditer(text):
        word, before = found[0], text[max(0, found.start() - 30) : found.start()]
        digits = sum(character.isdigit() for character in word)
        is_coded = 0 < digits < len(word) and len(word) > 3 and (digits > 1 or "-" in word)
        is_placed = _LEADS_TO_TAG.search(before) and (digits > 2 or re.search(r"[-_.]", word))
        is_called = _CALLED_A_TAG.search(before) and word.lower() not in ("is", "of", "on", "for")
        if (is_coded or is_placed or is_called) and not _NOT_A_TAG.fullmatch(word):
            tags.append(word[:64])
    return list(dict.fromkeys(tags))[:MOST_TAGS]


def ticket_number(text: str) -> str | None:
    found = _TICKET.search(text)
    return f"IT-{found['ours'] or found['marked'] or found['named']}" if found else None


def catalogue_in(refusal: str) -> list[str] | None:
    """The systems that `provision_access` lists when it is asked for one that it lacks."""
    found = _CATALOGUE.search(refusal)
    if not found:
        return None
    return [] if found[1] == "nothing yet" else found[1].split(", ")


def system_meant(typed: str, catalogue: Sequence[str]) -> str | None:
    """The one system that `typed` spells out, as "the AWS console" does, or misspells."""
    named = [name for name in catalogue if re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", typed)]
    named = [name for name in named if not any(name in other != name for other in named)]
    by_spelling = {name.casefold(): name for name in catalogue}
    close = get_close_matches(typed.casefold(), by_spelling, cutoff=0.8)
    found = named or [by_spelling[spelling] for spelling in close]
    return found[0] if len(found) == 1 else None
