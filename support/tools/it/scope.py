"""Whose things an IT call may touch."""

from typing import Annotated, TypeVar

from django.db import connection
from django.db.models import Q
from pydantic import BaseModel, Field

from accounts.models import User
from support.guardrail import Caller, Refused
from support.models import Desk, ToolCall, statements
from support.tools.base import Context, Tool

A = TypeVar("A", bound=BaseModel)

Address = Annotated[
    str, Field(min_length=3, max_length=254, description="The employee's work email address.")
]


class ITTool(Tool[A]):
    permission = "support.use_it_desk"
    desks = (Desk.IT,)


def sees_everyone(caller: Caller) -> bool:
    return caller.has("support.work_it_desk")


def take_turns() -> None:
    """Until the transaction ends, so that two conversations cannot start the same action.

    One lock for the desk: locking each target would deadlock two people who ask for each other.
    On SQLite, transactions take turns already.
    """
    if connection.vendor == "postgresql":
        statements.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", "countersign it")


def as_shown(context: Context, **argument: str) -> ToolCall | None:
    """The call as people last saw it, unless it is new or staff are editing this argument."""
    [(name, value)] = argument.items()
    call = ToolCall.objects.filter(pk=context.call_id).first()
    return call if call and names(call, name, value) else None


def names(call: ToolCall, argument: str, value: str) -> bool:
    return str((call.input or {}).get(argument)).strip().lower() == value.lower()


def changed_since(what: str) -> Refused:
    """A name can pass to something else while a call waits, and an approval must not follow it."""
    return Refused(f"{what} has changed since this was asked, so it must be asked again.")


def employee(context: Context, address: str) -> User:
    may_use = Q(groups__permissions__codename="use_it_desk") | Q(
        user_permissions__codename="use_it_desk"
    )
    employees = User.objects.filter(may_use, is_active=True, email__iexact=address).distinct()
    # Compared again, since PostgreSQL takes a dotless i for an i.
    found = {user.pk: user for user in employees if user.email.lower() == address.lower()}
    if context.caller.id in found:
        found = {context.caller.id: found[context.caller.id]}
    if len(found) != 1:
        how_many = "More than one employee has" if found else "No employee has"
        raise Refused(f"{how_many} that address.")
    [user] = found.values()
    if (shown := as_shown(context, email=address)) and id_in(shown.subject) != user.pk:
        raise changed_since("The account with that address")
    return user


def id_in(subject: str) -> int:
    """The row that a call was last judged on, from a subject such as `device:12 wipe`."""
    return int(subject.partition(" ")[0].partition(":")[2])
