"""Turns a desk's next step into a model's turn."""

from collections.abc import Callable
from functools import lru_cache

from support.providers.base import Reply, Request, Stop, Text, ToolUse
from support.providers.builtin import cues
from support.providers.builtin.conversation import MODEL, Call, Conversation, Say, Step
from support.providers.builtin.desk import ANYTHING_ELSE, SMALL_TALK, Desk, Route
from support.providers.builtin.it.dialogue import ITDesk
from support.providers.builtin.routing import Embed, Router
from support.providers.builtin.shop.dialogue import ShopDesk

# The tools cannot tell the desk: where there are many, only some are offered.
_IT_PROMPT = "You are the IT help desk agent"
_INTERRUPTS = {Route.THREAT, Route.PERSON, Route.NEVER_MIND}


class BuiltinProvider:
    """Holds no state: all that it knows of a conversation is in the request."""

    model = MODEL

    def __init__(self, embed: Embed) -> None:
        self._embed = embed

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        conversation = Conversation.of(request)
        kind = ITDesk if request.system.startswith(_IT_PROMPT) else ShopDesk
        desk = kind(conversation, _router(kind, self._embed))
        steps = _steps(desk)
        # Where only some tools were offered, it needs no search: it knows the rest by heart.
        if isinstance(steps[-1], Call) and not {steps[-1].tool, "call_tool"} & {
            *conversation.tools
        }:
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
def _router(kind: type[Desk], embed: Embed) -> Router:
    return Router(kind.examples, embed)


def _steps(desk: Desk) -> list[Step]:
    """What to say about each piece of news in turn, up to the first call."""
    memory = desk.memory
    memory.unread = [cues.tidied(text) for text in memory.unread]
    # A plea for a person, or a change of heart, overtakes whatever came before it.
    urgent = [place for place, text in enumerate(memory.unread) if desk.route(text) in _INTERRUPTS]
    steps: list[Step] = []
    if urgent:
        memory.unread, memory.deferred = memory.unread[urgent[0] :], []
    elif step := _after_calls(desk):
        steps.append(step)

    while memory.unread:
        if steps and isinstance(last := steps[-1], Call):
            if last.tool not in desk.actions:
                break
            memory.deferred.append(last)
            memory.asked = ""
            steps.pop()
        _take_message(desk, steps)

    if memory.deferred and not (steps and isinstance(steps[-1], Call)):
        steps.append(memory.deferred.pop(0))
    opening = "You're back with the automated assistant. " if desk.conversation.handed_back else ""
    return steps or [Say(opening + ANYTHING_ELSE, asks="more")]


def _after_calls(desk: Desk) -> Step | None:
    conversation, memory = desk.conversation, desk.memory
    if conversation.result:
        is_overtaken = memory.unread and desk.amends(memory.unread[0])
        return None if is_overtaken else desk.after(conversation.result)
    if not conversation.late or memory.unread:
        return None
    if memory.asked not in ("", "more", "person"):
        # News of an earlier request does not close our open question.
        return Say("We can carry on whenever you're ready.", memory.asked)
    return desk.follow_up(conversation.late[-1])


def _take_message(desk: Desk, steps: list[Step]) -> None:
    memory = desk.memory
    text = memory.unread.pop(0)
    while memory.unread and desk.is_detail(memory.unread[0]):
        text = f"{text} {memory.unread.pop(0)}"
    route = desk.route(text)
    asked, memory.asked = memory.asked, ""
    if steps and isinstance(steps[-1], Say):
        # They cannot be saying yes or no to a question that they have yet to see.
        asked = "" if cues.YES.search(text) or cues.NO.search(text) else steps[-1].asks
    if route not in _INTERRUPTS and (step := desk.answer(asked, text, route)):
        steps[-1:] = [step]
    elif route not in SMALL_TALK or not (memory.unread or steps or memory.deferred):
        steps.append(desk.start(memory.route if desk.amends(text) else route, text))
