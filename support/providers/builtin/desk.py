"""The dialogue that every desk shares: small talk, help articles, and the way to a person."""

import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from typing import Any

from support.providers.builtin import cues
from support.providers.builtin.conversation import Call, Conversation, Outcome, Say, Step
from support.providers.builtin.routing import Router, features

LONGEST_QUOTE = 900
ANYTHING_ELSE = "Is there anything else I can help with?"
OFFER_PERSON = "Would you like me to pass this to a person?"


class Route(StrEnum):
    HELP = "help"
    PERSON = "person"
    THREAT = "threat"
    GREETING = "greeting"
    THANKS = "thanks"
    ABOUT = "about"
    NEVER_MIND = "never_mind"
    UNHELPFUL = "unhelpful"


SMALL_TALK = {Route.GREETING, Route.THANKS}

EXAMPLES: dict[str, list[str]] = {
    route: [phrase.strip() for phrase in phrases.split("|")]
    for route, phrases in {
        Route.PERSON: """let me speak with a real person | human please
            | is a live agent available
            | put me through to your staff | I'd rather talk to somebody than a bot
            | how do I reach customer support | what number can I phone your support team on
            | can I email customer service | I need to get in touch with customer care
            | get me your manager | I wish to make a formal complaint | please escalate this
            | where do I complain about your company
            | I'm unhappy and am lodging a claim against you
            | could an operator call me | when is the support line staffed
            | help me contact one of your people | how do I file a complaint
            | help me submit a grievance about how I was treated | I have a complaint""",
        Route.GREETING: """hello | hi | hey there | good morning | good evening | hi, how are you
            | hello, I have a question | help | can you help me
            | I need some help | anybody there | good afternoon | morning! | hiya | howdy
            | greetings | hey, how's it going | nice to meet you | hello again
            | I'm stuck, please help""",
        Route.THANKS: """thanks | thank you very much | great, cheers | perfect | ok | got it | bye
            | goodbye, have a nice day | that's all I needed | that helped, much appreciated
            | cool | all good now | nothing else | see you later | good night | take care
            | I have to go now | until next time | we're done here | farewell | thx""",
        Route.ABOUT: """are you a bot | who are you | what can you do | am I talking to a machine
            | are you a real person | is this an AI | are you human | what can I ask you
            | how can you help me | what are my options here | how does this chat work""",
        Route.UNHELPFUL: """that didn't help | that's not what I asked | you don't understand me
            | wrong answer | this is useless | that doesn't answer my question""",
    }.items()
}
_ASKS_WHO = cues.pattern(r"are_you | am_i_(talking|speaking|chatting) | is_this_an?")


def shared_route(text: str) -> str | None:
    """The route that words alone settle, ahead of anything else in the message."""
    if cues.affirms(cues.THREAT, text):
        return Route.THREAT
    if cues.affirms(cues.ASKS_FOR_PERSON, text) and not _ASKS_WHO.match(text):
        return Route.PERSON
    return Route.NEVER_MIND if cues.NEVER_MIND.search(text) else None


def likeliest_route(router: Router, text: str, ruled_out: Collection[str]) -> str:
    """A message with no route is looked up in the articles, which does no harm."""
    ruled_out = set(ruled_out)
    if not cues.affirms(cues.PERSON, text) or cues.denies(cues.ASKS_FOR_PERSON, text):
        ruled_out.add(Route.PERSON)
    if len(text.split()) > 8:
        ruled_out |= {*SMALL_TALK, Route.ABOUT}
    return router.route(text, ruled_out) or Route.HELP


class Desk(ABC):
    """One turn's worth of dialogue. A subclass adds its own routes and tools."""

    examples: Mapping[str, Sequence[str]]
    # Finishes the sentence "I can ...".
    abilities: str
    # The tools that may wait for approval.
    actions: Collection[str]

    def __init__(self, conversation: Conversation, router: Router) -> None:
        self.conversation = conversation
        self.memory = conversation.memory
        self.router = router

    @abstractmethod
    def route(self, text: str) -> str: ...

    @abstractmethod
    def is_detail(self, text: str) -> bool:
        """Whether `text` only adds to the message before it."""

    def amends(self, text: str) -> bool:
        """Whether `text` carries on the request in hand, as "sorry, I meant A101" does."""
        return self.memory.is_open and self.memory.route not in set(Route) and self.is_detail(text)

    def answer(self, asked: str, text: str, route: str) -> Step | None:
        """The next step if `text` answers our question, or None if it changes the subject."""
        if cues.NO.search(text) and len(text.split()) <= 3:
            return Say(
                f"All right. {ANYTHING_ELSE}" if asked != "more" else "All right. Take care!"
            )
        if cues.YES.search(text) and len(text.split()) <= 4:
            if asked == "person":
                return self.hand_off("customer_request", "Took up the offer of a person, about")
            if asked == "more" and not re.search(r"(?i)\b(ok|okay|thank)", text):
                return Say("Of course. What can I help with?")
        return None

    def start(self, route: str, text: str) -> Step:
        earlier = self.memory.request
        self.memory.begin(route, text)
        match route:
            case Route.THREAT:
                return self.hand_off("legal_or_threat", "Mentioned legal action or made a threat")
            case Route.PERSON:
                return self.hand_off("customer_request", "Asked for a person")
            case Route.GREETING:
                return Say(f"Hello! I can {self.abilities}. What do you need?")
            case Route.THANKS:
                thanked = re.search(r"(?i)thank|thx|cheers|appreciate", text)
                return Say(f"{'You are welcome!' if thanked else 'All right.'} Write any time.")
            case Route.ABOUT:
                return Say(
                    "I'm a simple automated assistant, not a person or a language model. "
                    f"I can {self.abilities}, or pass you to a person."
                )
            case Route.NEVER_MIND:
                return self.drop_it()
            case Route.UNHELPFUL:
                self.memory.request = earlier or text
                return Say(f"I'm sorry that didn't help. {OFFER_PERSON}", asks="person")
        return Call("search_help", {"query": text[:500]})

    def after(self, outcome: Outcome) -> Step | None:
        """The next step once a call has its result; None if there is nothing to add."""
        if outcome.call.tool == "handoff_to_human":
            return None if outcome.state == "succeeded" else self.cannot_hand_off()
        if outcome.state != "succeeded":
            return Say(f"I'm sorry, I couldn't look that up. {OFFER_PERSON}", asks="person")
        if outcome.call.tool != "search_help":
            return None
        if articles := outcome.data.get("articles"):
            self.memory.misses = 0
            return Say(quoted(articles[0], self.memory.request))
        self.memory.misses += 1
        if self.memory.misses > 1:
            return self.hand_off("cannot_resolve", "Found no answer after two tries")
        return Say(
            "I'm sorry, I couldn't find an answer to that. Could you put it another way? "
            f"I can {self.abilities}, or pass you to a person."
        )

    def follow_up(self, outcome: Outcome) -> Say | None:
        """After an action. Its card and notice already say what happened, so this never does."""
        match outcome.state:
            case "pending" | "running":
                return None
            case "succeeded" | "cancelled":
                return Say(ANYTHING_ELSE, asks="more")
            case "declined":
                return Say(
                    "I'm sorry, that isn't the answer you hoped for. "
                    "Would you like to talk it over with a person?",
                    asks="person",
                )
            case "denied":
                return Say(f"I'm sorry, I can't request that. {OFFER_PERSON}", asks="person")
        return Say(f"I'm sorry for the trouble. {OFFER_PERSON}", asks="person")

    def drop_it(self) -> Say:
        if any(outcome.state == "pending" for outcome in self.conversation.outcomes.values()):
            return Say(
                "All right. Your earlier request is still waiting for review. "
                "To take it back, choose Withdraw on its card."
            )
        return Say(f"All right, I'll leave it there. {ANYTHING_ELSE}", asks="more")

    def hand_off(self, reason: str, why: str) -> Step:
        if "handoff_to_human" not in self.conversation.tools:
            return self.cannot_hand_off()
        summary = f'{why}: "{self.memory.request[:300]}"'
        return Call("handoff_to_human", {"reason": reason, "summary": summary})

    def cannot_hand_off(self) -> Say:
        return Say('I couldn\'t pass this on myself. Please use the "Talk to a person" button.')


def literal(text: object) -> str:
    """Other people's words, on one line and with nothing that Markdown would act on."""
    return re.sub(r"([\\`*_\[\]<>|~&])", r"\\\1", " ".join(str(text).split()))


def quoted(article: dict[str, Any], question: str) -> str:
    text = article["text"].strip()
    if len(text) > LONGEST_QUOTE:
        paragraphs = text.split("\n\n")
        asked = features(question)
        nearest = max(paragraphs, key=lambda paragraph: len(asked & features(paragraph)))
        text = text[text.index(nearest) :]
    if len(text) > LONGEST_QUOTE:
        end = max(text.rfind(mark, 0, LONGEST_QUOTE) for mark in (". ", "\n"))
        text = f"{text[: end + 1 if end > 0 else LONGEST_QUOTE].rstrip()} […]"
    quote = textwrap.indent(text, "> ", lambda line: True)
    return f"From our help article **{literal(article['title'])}**:\n\n{quote}"
