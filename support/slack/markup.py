"""Slack's markup. Whatever we send mentions nobody, and each link shows where it goes."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

# Slack takes 3,000 characters in a block.
PIECE_LENGTH = 2900

_CONTROL = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
# Short enough that one fits in a piece even if every character must be escaped.
_WORD = re.compile(r"(https?://[^\s<>|`]{0,500}[^\s<>|`.,;:!?)*_~'\"])|\w{1,100}|.", re.DOTALL)
_MARKS = {"strong": "*", "em": "_", "s": "~", "heading": "*"}

_markdown = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")


def from_slack(text: str, *, bot: str) -> str:
    """What the person typed, without the mention that called us."""

    def as_typed(match: re.Match[str]) -> str:
        target, label = match[1], match[2]
        if target == f"@{bot}":
            return ""
        if target.startswith(("@", "#", "!")):
            return ("#" if target[0] == "#" else "@") + (label or target[1:]).lstrip("@")
        if label and target not in (label, *(f"{s}{label}" for s in ("mailto:", "http://"))):
            return f"{label} ({target})"
        return label or target

    return unescaped(_CONTROL.sub(as_typed, text)).strip()


def escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescaped(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def pieces(text: str, *, with_links: bool = True) -> list[str]:
    """Escaped, and cut to fit Slack's blocks: between lines where it can be, never in a link."""
    found = [""]
    for line in text.splitlines(keepends=True):
        words = [
            f"<{escaped(word[0])}>" if word[1] and with_links else escaped(word[0])
            for word in _WORD.finditer(line)
        ]
        for part in ["".join(words)] if sum(map(len, words)) <= PIECE_LENGTH else words:
            if len(found[-1]) + len(part) > PIECE_LENGTH:
                found.append("")
            found[-1] += part
    return [piece for piece in found if piece.strip()]


def from_markdown(text: str) -> str:
    """In Slack's own marks, and not yet escaped."""
    return "\n\n".join(_each(SyntaxTreeNode(_markdown.parse(text)).children)).strip() or text


def _each(nodes: Sequence[SyntaxTreeNode]) -> Iterator[str]:
    for node in nodes:
        inside = list(_each(node.children))
        match node.type:
            case "softbreak" | "hardbreak":
                yield "\n"
            case "code_inline":
                yield f"`{node.content}`"
            case "fence" | "code_block":
                yield f"```\n{node.content}```"
            case "link" | "image":
                label, target = "".join(inside), node.attrs.get("href", node.attrs.get("src"))
                yield label if target in (label, f"mailto:{label}") else f"{label} ({target})"
            case "bullet_list":
                yield "\n".join(f"• {item}" for item in inside)
            case "ordered_list":
                start = int(node.attrs.get("start", 1))
                yield "\n".join(f"{n}. {item}" for n, item in enumerate(inside, start))
            case "list_item" | "blockquote":
                yield "\n".join(inside).replace("\n", "\n    ")
            case "text":
                yield node.content
            case _:
                mark = _MARKS.get(node.type, "")
                yield f"{mark}{''.join(inside)}{mark}"
