"""What a tool declares, and what it may answer."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from django.utils.functional import cached_property
from pydantic import BaseModel, ConfigDict

from support.desks import registry as desks
from support.desks.base import Panel
from support.guardrail import Caller, Finding, Risk
from support.models import SupportRun, ToolCall
from support.phrases import glued, listed
from support.providers.base import ToolSpec

if TYPE_CHECKING:
    from accounts.models import User
    from support.tools.forms import ArgumentsForm


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


@dataclass(frozen=True)
class Context:
    """Who is asking, and in which run. The caller may be staff asking for the run's person."""

    caller: Caller
    run: SupportRun
    call_id: str
    # The call that led to this one, if code made it.
    parent_id: str | None = None


@dataclass(frozen=True)
class FollowUp:
    """A call that code makes after this one, such as the refund of a cancelled order."""

    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Result:
    """What a tool did. `data` goes to the model, and `outcome` tells people in our words."""

    data: Mapping[str, Any] = field(default_factory=dict)
    outcome: str = ""
    # The effect is a task that staff have yet to carry out.
    awaits_staff: bool = False
    has_others_text: bool = False
    handoff: tuple[str, str] | None = None
    found_nothing: bool = False
    follow_up: FollowUp | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.data, Mapping) or not isinstance(self.outcome or "", str):
            raise TypeError("A Result takes a mapping as its data, and text as its outcome.")


class Failed(Exception):
    """The effect certainly did not happen. The message is safe for the person to read."""

    def __init__(self, message: str, *, others_text: str = "") -> None:
        """`others_text` is what another system said of it, and is for the model alone."""
        super().__init__(message)
        self.others_text = others_text


class Unknown(Exception):
    """Raise this if nobody can tell whether the effect happened. Staff will check."""


class NotYet(Exception):
    """Raise this if the outcome is not known yet. `recover` is called after `delay`."""

    def __init__(self, delay: timedelta) -> None:
        self.delay = delay


class NotSent(NotYet):
    """Raise this if the attempt certainly did nothing. `run` is called again after `delay`."""


@dataclass(frozen=True, kw_only=True)
class Receipt(Result):
    """A result whose `store` writes the tool's own rows, together with the call's outcome."""

    store: Callable[[], None]


@dataclass(frozen=True, kw_only=True)
class Completion(Result):
    """Stands for the result that `finish` returns, in the transaction that stores the outcome."""

    finish: Callable[[ToolCall], Result]


@dataclass(frozen=True)
class Fact:
    """Describes one of the facts that a tool's `check` returns."""

    label: str
    # `bool`, `int`, `Decimal`, `str` or an enum. None if rules may not test this fact.
    type: type | None
    # It says nothing about who someone is, so erasure keeps it.
    is_harmless: bool = False
    # It adds this call's amount to earlier ones, so a suggested rule limits it too.
    is_running_total: bool = False
    # A call's amount is no more than this, so a rule that limits it limits the amount too.
    bounds_amount: bool = False


class _EveryDesk:
    def __get__(self, tool: object, kind: type) -> tuple[str, ...]:
        return desks.names()


A = TypeVar("A", bound=BaseModel)


class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    # For people, such as "Refund". By default it is made from the name.
    label: str = ""
    # What a suggested rule calls several of its calls, such as "refunds".
    plural: str = ""
    # None lets anyone who is signed in call it.
    permission: str | None
    risk: Risk
    # A call that matches no rule is denied, even if the tool only reads.
    needs_rule: bool = False
    # A group. If set, someone other than the person affected must decide every call, and this
    # group is asked where a rule would not ask. Its members may confirm unless `is_own`.
    countersigners: str = ""
    # Someone who has not proved who they are may call it, so it must touch nobody's records.
    open_to_visitors: bool = False
    # Set by the desk that lists the tool. A tool that none lists is on every desk.
    desks: tuple[str, ...] = _EveryDesk()  # type: ignore[assignment]
    # The facts that `check` returns, by name.
    facts: Mapping[str, Fact] = {}
    # The arguments that are free text, which differs between two calls that do the same.
    free_text: Collection[str] = ()
    # The arguments that say nothing about who someone is. Erasure keeps only these.
    harmless_arguments: Collection[str] = ()
    # The summary names nobody and quotes nobody, so erasure keeps it.
    has_harmless_summary: bool = False
    # The tool whose rules also judge this one's `amount`, and whose daily caps count it.
    budget: str = ""
    # How long `run` or `recover` may take. After that a read fails, and anything else is unknown.
    deadline_seconds: float = 120
    # Its results hold someone's records, so answers that follow it stay out of Slack channels.
    is_private: bool = True
    # Lets staff request the tool from a conversation's page.
    request_form: "type[ArgumentsForm] | None" = None
    # What that form's button posts as `do`. By default it is `request_NAME`.
    request_verb: str = ""
    # How a reviewer edits the arguments. By default the form is generated from their schema.
    edit_form: "type[ArgumentsForm] | None" = None

    @property
    def needs_refresh(self) -> bool:
        """Whether `check` reads a copy of another system's records, which `refresh` renews."""
        return False

    def refresh(self, person: "User", arguments: A) -> None:
        """Read the other system, outside any transaction; raise `NotYet` if that fails.

        It runs before a call is proposed, approved or begun. Only its beginning waits for success.
        """

    def check(self, context: Context, arguments: A) -> Finding:
        """Check ownership and limits, and gather the facts; raise `Refused` to deny.

        It runs in a transaction, several times for one call, so it uses no network.
        """
        given = arguments.model_dump(mode="json", exclude_none=True)
        # As a phrase, so that a right-to-left value cannot reorder the words around it.
        pairs = listed(glued(f"{name}: ", str(value)) for name, value in given.items())
        if not pairs:
            return Finding(summary=self.title)
        summary = glued(f"{self.title} (", pairs, ")")
        is_kept_as_phrase = len(summary) <= 300 and not summary.isascii()
        return Finding(summary=summary if is_kept_as_phrase else summary[:300])

    def person_affected(self, run: SupportRun, subject: str) -> int | None:
        """Return the id of the person that a call acts on, whose manager a rule may ask.

        `subject` is the one that `check` returned. By default it is the conversation's person.
        """
        return run.customer_id

    def run(self, call: ToolCall, arguments: A) -> Result:
        """Do it; raise `Failed` if it was not done. Any other error leads to `recover`."""
        raise NotImplementedError

    def is_local(self, call: ToolCall) -> bool:
        """Return True if `run` uses only our database, and so can commit with the call."""
        return False

    def recover(self, call: ToolCall, arguments: A) -> Result | None:
        """Find out what an interrupted `run` did. None means that running it again is safe."""
        if self.risk is Risk.READ:
            return None
        raise Unknown

    def reserve(self, call: ToolCall, arguments: A, approver_id: int | None) -> None:
        """Hold what the effect will need, in the transaction that approves the call."""

    def intend(self, call: ToolCall, arguments: A) -> None:
        """Store what `run` will send, in the transaction that judges the call before an attempt."""

    def conclude(self, call: ToolCall) -> None:
        """Release or update what `reserve` holds, after the call ended without success."""

    def how_to_check(self, call: ToolCall) -> str:
        """Return where staff can find out what became of an `unknown` call."""
        return "Look in the system that this acts on, and see whether it was done."

    def confirm(self, call: ToolCall) -> Result:
        """Record that staff found an `unknown` call to have happened, and return its result."""
        return Result()

    def warnings(self, facts: Mapping[str, Any]) -> list[str]:
        """Return what a reviewer should notice in these facts."""
        return []

    def needs_person(self, known: Mapping[str, Any]) -> bool:
        """Return whether no rule may be suggested for calls with these facts and arguments.

        `known` has only the values that the rule would fix. By default, what cannot be undone
        needs a person, unless it moves money, which a cap limits.
        """
        moves_money = {"amount", "currency"} <= self.fact_types.keys()
        return self.risk is Risk.IRREVERSIBLE and not moves_money

    def kinds(self) -> Mapping[str, Mapping[str, Any]]:
        """Return the kinds of call to suggest rules for, as words and conditions on facts.

        They must not overlap. With none, they are found from the facts and arguments.
        """
        return {}

    def panel(self, call: ToolCall) -> Panel | None:
        """Return the records that a reviewer sees beside the call, such as its order."""
        return None

    def look(self, call: ToolCall) -> tuple[str, str] | None:
        """Return a finished call's label and tone for its card, if the usual ones would mislead.

        The tone is `good`, `bad`, `waiting` or `neutral`. Lists show many cards, so run no query.
        """
        return None

    @property
    def title(self) -> str:
        return self.label or self.name.replace("_", " ").capitalize()

    @cached_property
    def fact_types(self) -> Mapping[str, type]:
        """The facts that rules may test. A tool can set this instead of `facts`."""
        return {name: fact.type for name, fact in self.facts.items() if fact.type}

    @property
    def shows_card(self) -> bool:
        return self.risk is not Risk.READ

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.arguments.model_json_schema())
