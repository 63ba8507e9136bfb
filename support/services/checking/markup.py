"""Separates a model's words for the person from what it wrote for the engine."""

import re
from collections.abc import Sequence

from support.providers.base import LONGEST_CHOICE, MOST_CHOICES, Entry, Notice, Offer, ToolSpec

# Code is matched first and left alone, since a shell script has double brackets too.
_CHOICES = re.compile(r"`[^`]*`|\[\[([^\[\]\n]*)(?:\]\]?|$)", re.MULTILINE)
_NOTICE_TAG = re.compile(r"\\?\[ ?notice\b(?:[^\[\]\n]|\[[^\[\]\n]{0,20}\]){0,60}\]:? ?", re.I)
_CALL = re.compile(
    r"</?\|?(?:\w{1,12}:)?(?:tool[_▁ ]?(?:call|use|code|response)"
    r"|function[_=> ]|invoke\b|python_tag)"
    r"|\[TOOL_(?:CALLS|REQUEST)\]|```tool"
    r"|[\"'](?:name|tool|function)[\"']\s{0,9}:[^{}]{0,200}"
    r"[\"'](?:arguments|parameters|args|input)[\"']\s{0,9}:",
    re.IGNORECASE,
)
# A line that opens with a command in brackets, such as "[refund 41.00 USD]". A link is none.
_BRACKETED = re.compile(r"^\[(?:tools?\b|([a-z_]+) )[^\[\]\n]{0,200}\](?![(\[:])", re.MULTILINE)
_OBJECT = re.compile(r"\{[^{}]{1,2000}")
_KEY = re.compile(r"[\"'](\w{1,64})[\"']\s{0,9}:")
_RECITED = 24
# What follows one of these cannot be judged until the turn is whole.
_UNSETTLED = re.compile(r"\[\[|[{]|```|<[\w/|]|\]\(\s|\]:[ \t]{0,9}\n|\[TOOL", re.IGNORECASE)


def split(text: str, mark: str) -> tuple[str, Offer | None]:
    """Return the text to show, and the choices that it ended with, written as `[[Yes | No]]`."""
    labels: list[str] = []

    def take(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        labels.extend(" ".join(label.split()).strip('*`"') for label in found[1].split("|"))
        return ""

    text = _CHOICES.sub(take, without_notices(text, mark)).strip()
    fitting = dict.fromkeys(label for label in labels if 0 < len(label) <= LONGEST_CHOICE)
    return text, Offer(choices=list(fitting)[:MOST_CHOICES]) if fitting else None


def without_notices(text: str, mark: str) -> str:
    """Return the text without the run's mark, and without anything that imitates our notices."""
    text = re.sub(rf"\[\w{{1,12}} {re.escape(mark)}\] ?", "", text)
    # What is put in the mark's place keeps the text on either side from forming it again.
    return re.sub(re.escape(mark), "[removed]", _NOTICE_TAG.sub("", text), flags=re.IGNORECASE)


def has_written_call(text: str, tools: Sequence[ToolSpec], *, makes_calls: bool) -> bool:
    """Return whether the text holds a call, or names a tool in a turn that calls none."""
    tool_names = [tool.name for tool in tools]
    for name in tool_names:
        # A name that is one plain word may also be just that word.
        ending = r"\b" if "_" in name and not makes_calls else r"`?(?:\(| ?\{)"
        if name in text and re.search(rf"\b{re.escape(name)}{ending}", text):
            return True
    for first in _BRACKETED.findall(text):
        if not first or any(first in (name, *name.split("_")) for name in tool_names):
            return True
    objects = ({*_KEY.findall(each)} for each in _OBJECT.findall(text))
    has_arguments = any(_are_arguments(keys, tool) for keys in objects for tool in tools)
    return has_arguments or bool(_CALL.search(text))


def _are_arguments(keys: set[str], tool: ToolSpec) -> bool:
    """Return whether an object with these keys would do as the tool's arguments."""
    required, known = ({*tool.schema.get(part, ())} for part in ("required", "properties"))
    return bool(required) and required <= keys <= known


def recites_notice(text: str, history: Sequence[Entry]) -> bool:
    """Return whether the text holds the opening words of a notice that only the model may read."""
    return any(
        part.text.partition("] ")[2][:_RECITED] in text
        for entry in history
        for part in entry.parts
        if isinstance(part, Notice) and part.topic in ("records", "articles", "correction")
    )


def settled_length(text: str, start: int) -> int:
    """Return how much of an unfinished turn can be judged already, looking from `start` on."""
    unsettled = _UNSETTLED.search(text, start)
    return unsettled.start() if unsettled else len(text)
