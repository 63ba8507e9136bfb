"""Further answers, for a tool whose effect is in another system."""

from collections.abc import Callable
from dataclasses import dataclass

from support.tools.base import NotYet, Result


class NotSent(NotYet):
    """This attempt certainly did nothing, so after `delay` the call runs again, unrecovered."""


@dataclass(frozen=True, kw_only=True)
class Receipt(Result):
    """`store` writes the tool's own rows, in the transaction that records the call's outcome."""

    store: Callable[[], None]
