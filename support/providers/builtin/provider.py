"""Turns a desk's next step into a model's turn."""

from collections.abc import Callable
from functools import lru_cache

from support.providers.base import Reply, Request, Stop, Text, ToolUse
from support.providers.builtin import cues
from support.providers.builtin.conversation import MODEL, Call, Conversation, Say, Step
from support.providers.builtin.desk import ANYTHING_ELSE, SMALL_TALK, Desk, Route
from support.providers.builtin.routing import Embed, Router
from support.providers.builtin.shop.dialogue import ShopDesk
from support.providers.builtin.shop.phrases import EXAMPLES

_INTERRUPTS = {Route.THREAT, Route.PERSON, Route.NEVER_MIND}


class BuiltinProvider:
    """Holds no state: all that it knows of a conversation is in the request."""

    model = MODEL

    def __init__(self, embed: Embed) -> None:
        self._embed = embed

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        conversation = Conversation.of(request)
        desk = ShopDesk(conversation, _shop_router(self._embed))
        steps = _steps(desk)
        if isinstance(steps[-1], Call) and steps[-1].tool not in conversation.tools:
            steps[-1] = desk.hand_off("cannot_resolve", "Needs something that I cannot do")
        last = steps[-1]
        conversation.memory.asked = last.asks if isinstance(last, Say) else ""
        parts: list[Text | ToolUse] = []
        if text := "\n\n".join(step.text for step in steps if isinstance(step, Say)):
            on_text(text)
            parts.append(Text(text=text))
        if isinstance(last, Call):
            parts.append(ToolUse(name=last.tool, input=last.arguments))
        stop = Stop.TOOL_USE if isinstance(last, Call) else Stop.REPLY
        return Reply(stop, parts, native=conversation.memory.model_dump(mode="json"))


@lru_cache(maxsize=4)
def _shop_router(embed: Embed) -> Router:
    return Router(EXAMPLES, embed)


def _steps(desk: Desk) -> list[Step]:
    """What to say about each piece of news in turn, up to the first call."""
    conversation, memory = desk.conversation, desk.memory
    unread = memory.unread = [cues.tidied(text) for text in memory.unread]
    steps: list[Step] = []
    # A plea for a person, or a change of heart, overtakes whatever came before it.
    interrupts = [place for place, text in enumerate(unread) if desk.route(text) in _INTERRUPTS]
    if interrupts:
        del unread[: interrupts[0]]
    elif conversation.result and (step := desk.after(conversation.result)):
        steps.append(step)
    elif conversation.late and not unread and (step := desk.follow_up(conversation.late[-1])):
        # A question of ours may still be open, and news of an earlier request does not close it.
        is_open = memory.asked not in ("", "more", "person")
        steps.append(
            Say("We can carry on whenever you're ready.", memory.asked) if is_open else step
        )

    while unread and not (steps and isinstance(steps[-1], Call)):
        text = unread.pop(0)
        while unread and desk.is_detail(unread[0]):
            text = f"{text} {unread.pop(0)}"
        route = desk.route(text)
        asked = steps[-1].asks if steps and isinstance(steps[-1], Say) else memory.asked
        # They cannot be saying yes or no to a question that they have yet to see.
        if steps and (cues.YES.search(text) or cues.NO.search(text)):
            asked = ""
        memory.asked = ""
        if route not in _INTERRUPTS and (step := desk.answer(asked, text, route)):
            steps[-1:] = [step]
        elif route not in SMALL_TALK or not (unread or steps):
            steps.append(desk.start(route, text))

    if steps:
        return steps
    opening = "You're back with the automated assistant. " if conversation.handed_back else ""
    return [Say(opening + ANYTHING_ELSE, asks="more")]
