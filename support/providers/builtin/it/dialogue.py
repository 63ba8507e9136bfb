"""The IT desk's dialogue: find out whose account or which device, then read or propose."""

import re
import textwrap
from collections.abc import Sequence

from support.providers.builtin import cues
from support.providers.builtin.conversation import Call, Outcome, Say, Step
from support.providers.builtin.desk import OFFER_PERSON, SMALL_TALK, Desk, literal, quoted
from support.providers.builtin.extraction import choice
from support.providers.builtin.it import extraction, intent, wording
from support.providers.builtin.it.phrases import EXAMPLES, ITRoute
from support.providers.builtin.it.wording import Record, bold

_COMMANDS = (ITRoute.RESTART, ITRoute.LOCK, ITRoute.WIPE)
# A message on one of these is a new request, and no answer to a question of ours.
_REQUESTS = (*_COMMANDS, ITRoute.ACCESS, ITRoute.MAYBE_WIPE)
_LIST = Call("list_my_it_records", {})
_OFFER_TICKET = "Shall I open a ticket for IT?"
_WIPE_WARNING = "A wipe erases everything on the device, and cannot be undone."
_PLAIN_YES = cues.pattern(r"""
    ((yes|yeah|yep|yup|y|sure|ok|okay|correct|please|go_ahead|do(_it)?|thanks|thank_you|that_one
    |that's_(right|it|the_one))[\s,.!]*)+
""")
_MINE = cues.pattern(r"me | mine | myself | my_own")
_IT = cues.pattern(r"it")
_PRIORITIES = {
    "urgent": cues.pattern(r"urgent(ly)? | emergency | critical"),
    "high": cues.pattern(r"high[\s-]priority | asap"),
    "low": cues.pattern(r"low[\s-]priority | no_(rush|hurry)"),
}
_TICKET_PREAMBLE = re.compile(r"(?i)^.{0,50}?\b(ticket|incident|case)( about| for| because|[:,.]) ")


class ITDesk(Desk):
    examples = EXAMPLES
    abilities = (
        "reset your password, request access to a system, check, restart or lock your device, "
        "open or look up a ticket and answer questions from our help articles"
    )
    actions = ("reset_password", "provision_access", "execute_remote_command")

    def route(self, text: str) -> str:
        if cues.ANY_NEWS.fullmatch(text.strip("?!. ")):
            return ITRoute.TICKET_STATUS
        return intent.route_of(text, self.router)

    def is_detail(self, text: str) -> bool:
        # Never, so that a tag on its own cannot send the last command to another device.
        return False

    def start(self, route: str, text: str) -> Step:
        if route not in set(ITRoute):
            return super().start(route, text)
        memory = self.memory
        trouble = memory.request if memory.route in (ITRoute.PROBLEM, ITRoute.DIAGNOSE) else ""
        memory.begin(route, text)
        memory.misses = 0
        match route:
            case ITRoute.PASSWORD | ITRoute.ACCESS:
                return self._start_for_person(text)
            case ITRoute.PROBLEM:
                return Call("search_help", {"query": text[:500]})
            case ITRoute.NEW_TICKET if intent.says_more(text) or trouble:
                return self._open_ticket(text if intent.says_more(text) else trouble)
            case ITRoute.NEW_TICKET:
                return Say("What is the problem? I'll put your words in the ticket.", "problem")
            case ITRoute.TICKET_STATUS:
                return self._find_ticket(text)
            case ITRoute.MY_RECORDS:
                return _LIST
            case ITRoute.MAYBE_WIPE:
                tag = next(iter(extraction.device_tags(text)), memory.subject or "my device")
                return Say(f'{_WIPE_WARNING} To ask for one, write "Wipe {literal(tag)}".')
        return self._find_device(text)

    def answer(self, asked: str, text: str, route: str) -> Step | None:
        memory = self.memory
        agrees = cues.YES.search(text) and _PLAIN_YES.fullmatch(text)
        if cues.NO.search(text) and (step := super().answer(asked, text, route)):
            return step
        if asked == "device" and (route == memory.route or route not in _REQUESTS):
            repeats_verb = re.fullmatch(rf"(?i)(yes,? )?{memory.route} it(,? please)?[.!]?", text)
            if (agrees or repeats_verb) and len(memory.options) == 1:
                return self._use_device(memory.options[0])
            if chosen := self._chosen(text, extraction.device_tags(text)):
                return self._use_device(chosen)
        if route in _REQUESTS:
            return None
        match asked:
            case "which_ticket" if chosen := extraction.ticket_number(text) or self._chosen(text):
                return Call("check_ticket_status", {"ticket_id": chosen})
            case "ticket" if agrees:
                return self._open_ticket(memory.request)
            case "reset" if agrees:
                return self._for_person()
            case "address" if found := extraction.addresses(text) or self._own_if_meant(text):
                memory.address = found[0]
                return self._for_person()
            case "system" if system := self._system_in(text, route):
                memory.system = system
                return self._for_person()
            case "reason" | "problem" if self._is_statement(text, route):
                memory.reason = text
                return self._for_person() if asked == "reason" else self._open_ticket(text)
        return super().answer(asked, text, route)

    def after(self, outcome: Outcome) -> Step | None:
        data = outcome.data
        match outcome.call.tool, outcome.state:
            case "list_my_it_records", "succeeded":
                return self._with_records(data)
            case "run_device_diagnostic", "succeeded":
                return Say(f"{wording.report(data)}\n\n{_OFFER_TICKET}", asks="ticket")
            case "check_ticket_status", "succeeded":
                return Say(wording.ticket_with_reply(data))
            case "run_device_diagnostic" | "check_ticket_status", "denied":
                [self.memory.not_found] = outcome.call.arguments.values()
                self.memory.subject = ""
                return _LIST
            case tool, "denied" if tool in self.actions:
                return self._with_refusal(data["error"])
            case "search_help", _ if self.memory.route == ITRoute.PROBLEM:
                if articles := data.get("articles"):
                    advice = quoted(articles[0], self.memory.request)
                    return Say(
                        f"{advice}\n\nIf that doesn't help, shall I open a ticket?", "ticket"
                    )
                return Say(f"I found no help article on that. {_OFFER_TICKET}", asks="ticket")
            case tool, _ if tool in (*self.actions, "create_support_ticket"):
                return self.follow_up(outcome)
        return super().after(outcome)

    def _start_for_person(self, text: str) -> Step:
        memory = self.memory
        named = extraction.addresses(text)
        if len(named) == 1:
            memory.address = named[0]
        elif not named and not intent.is_for_another(text):
            memory.address = self.conversation.address
        if memory.route == ITRoute.ACCESS:
            memory.system = intent.system_asked_for(text) or ""
            memory.reason = text if memory.system or intent.says_more(text) else ""
        elif not intent.asks_for_reset(text):
            return Say("Shall I email a link for choosing a new password?", asks="reset")
        return self._for_person()

    def _for_person(self) -> Step:
        memory = self.memory
        if not memory.address:
            return Say('Who is it for? Give me their work email address, or say "me".', "address")
        if memory.route == ITRoute.PASSWORD:
            return Call("reset_password", {"email": memory.address})
        if not memory.system:
            return Say("Which system?", asks="system")
        if not memory.reason:
            return Say(f"What is {bold(memory.system)} needed for?", asks="reason")
        arguments = {"system": memory.system, "reason": memory.reason[:1000]}
        return Call("provision_access", {"email": memory.address, **arguments})

    def _own_if_meant(self, text: str) -> list[str]:
        is_meant = cues.affirms(_MINE, text) and len(text.split()) <= 4
        return [self.conversation.address] if is_meant and self.conversation.address else []

    def _system_in(self, text: str, route: str) -> str | None:
        if self.memory.options:
            return self._chosen(text)
        name, *why = re.split(r"(?i),? (?:for|because|so|to) ", text.strip(".!"), maxsplit=1)
        name = re.sub(r"(?i)^(it's|it is|to|the) |,? please$", "", name)
        is_chatter = route in SMALL_TALK and re.match(r"(?i)(thank|hello|hi|ok|yes|bye)", name)
        if len(name.split()) > 3 or "?" in text or is_chatter or cues.NO.search(text):
            return None
        self.memory.reason = text if why else self.memory.reason
        return name[:100]

    def _with_refusal(self, refusal: str) -> Step:
        """A refused call has no card, so its reason is ours to pass on."""
        memory = self.memory
        if catalogue := extraction.catalogue_in(refusal):
            return self._with_catalogue(catalogue)
        if refusal.startswith("No device"):
            memory.not_found, memory.subject = memory.subject, ""
            return _LIST
        return Say(f"{literal(refusal)} {OFFER_PERSON}", asks="person")

    def _with_catalogue(self, catalogue: list[str]) -> Step:
        memory = self.memory
        meant = extraction.system_meant(memory.system, catalogue)
        if meant and meant != memory.system:
            memory.system = meant
            return self._for_person()
        missing, memory.system, memory.options = bold(memory.system), "", catalogue
        listed = wording.numbered(map(literal, catalogue))
        return Say(
            f"{missing} isn't in our catalogue. Is it one of these?\n\n{listed}", asks="system"
        )

    def _find_device(self, text: str) -> Step:
        memory = self.memory
        tags = extraction.device_tags(text)
        if len(tags) == 1 and memory.route != ITRoute.LOST:
            return self._use_device(tags[0])
        if not tags and memory.subject and _IT.search(text):
            tags = [memory.subject]
        return self._ask_which({tag: bold(tag) for tag in tags}) if tags else _LIST

    def _ask_which(self, devices: dict[str, str]) -> Step:
        """A command goes to a device that they named, or agreed to by name, never to a guess."""
        memory, opening = self.memory, ""
        memory.options = list(devices)
        if memory.route == ITRoute.LOST:
            memory.route, opening = ITRoute.LOCK, "I'm sorry to hear that. It is safest locked. "
        elif memory.route == ITRoute.WIPE:
            opening = f"{_WIPE_WARNING} "
        verb = f"ask to {memory.route}" if memory.route in _COMMANDS else "check"
        if len(devices) == 1:
            memory.subject = memory.options[0]
            return Say(f"{opening}Shall I {verb} {devices[memory.subject]}?", asks="device")
        listed = wording.numbered(devices.values())
        return Say(f"{opening}Which one shall I {verb}?\n\n{listed}", asks="device")

    def _use_device(self, tag: str) -> Call:
        self.memory.subject = tag
        if self.memory.route in _COMMANDS:
            return Call("execute_remote_command", {"device_id": tag, "command": self.memory.route})
        return Call("run_device_diagnostic", {"device_id": tag})

    def _find_ticket(self, text: str) -> Step:
        if number := extraction.ticket_number(text):
            return Call("check_ticket_status", {"ticket_id": number})
        outcomes = self.conversation.outcomes.values()
        if not re.search(r"(?i)\b(tickets|incidents|cases)\b", text):
            if any(each.state == "pending" for each in outcomes) and "ticket" not in text.lower():
                return Say("Your request is still waiting. Its card changes once it is decided.")
            if known := [each.data["ticket_id"] for each in outcomes if "ticket_id" in each.data]:
                return Call("check_ticket_status", {"ticket_id": known[-1]})
        return _LIST

    def _open_ticket(self, problem: str) -> Call:
        said = f"{self.memory.request} {problem}"
        priority = next((p for p, cue in _PRIORITIES.items() if cues.affirms(cue, said)), "normal")
        gist = _TICKET_PREAMBLE.sub("", problem)
        gist = gist if intent.says_more(gist) else problem
        title = textwrap.shorten(gist, 80, placeholder="…").rstrip(".")
        is_about_device = self.memory.route == ITRoute.DIAGNOSE and self.memory.subject
        details = (
            f"{problem[:3900]}\n\nDevice: {self.memory.subject}" if is_about_device else problem
        )
        self.memory.begin(ITRoute.NEW_TICKET, problem)
        return Call(
            "create_support_ticket",
            {"title": title[:1].upper() + title[1:], "description": details, "priority": priority},
        )

    def _with_records(self, listed: Record) -> Step:
        memory = self.memory
        missing, memory.not_found = memory.not_found, ""
        if memory.route == ITRoute.MY_RECORDS:
            return Say(wording.records(listed))
        if memory.route == ITRoute.TICKET_STATUS:
            step = self._with_tickets(listed["tickets"], may_assume=not missing)
        elif not (devices := listed["devices"]):
            step = Say(f"The inventory lists no device of yours. {_OFFER_TICKET}", asks="ticket")
        elif memory.route == ITRoute.DIAGNOSE and len(devices) == 1 and not missing:
            step = self._use_device(devices[0]["device_id"])
        else:
            step = self._ask_which({each["device_id"]: wording.device(each) for each in devices})
        if missing and isinstance(step, Say):
            return Say(f"I couldn't find {bold(missing)}. {step.text}", step.asks)
        return step

    def _with_tickets(self, tickets: list[Record], *, may_assume: bool) -> Step:
        if not tickets:
            return Say("You have no tickets.")
        if len(tickets) == 1 and may_assume:
            return Call("check_ticket_status", {"ticket_id": tickets[0]["ticket_id"]})
        self.memory.options = [ticket["ticket_id"] for ticket in tickets]
        listed = wording.numbered(map(wording.ticket, tickets))
        return Say(f"Your latest tickets:\n\n{listed}\n\nName one for IT's reply.", "which_ticket")

    def _chosen(self, text: str, tags: Sequence[str] = ()) -> str | None:
        """Only a brief, plain answer chooses: "LT-100 is fine, why?" does not."""
        options = self.memory.options
        typed = (option for option in options if option.casefold() == text.casefold().strip(".!"))
        chosen = next(typed, None) or next(iter(tags), None) or choice(text, options)
        return chosen if chosen and intent.is_only(chosen, text) else None

    def _is_statement(self, text: str, route: str) -> bool:
        is_chatter = route in SMALL_TALK and len(text.split()) <= 2
        return len(text) >= 3 and not (is_chatter or _PLAIN_YES.fullmatch(text))
