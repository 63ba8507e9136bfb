"""Whose things an IT call may touch."""

from typing import Annotated, TypeVar

from django.db.models import Q
from pydantic import BaseModel, Field

from accounts.models import User
from support.guardrail import Caller, Refused
from support.models import Desk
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


def employee(context: Context, address: str) -> User:
    """Locked, so that two conversations about one person take turns."""
    may_use = Q(groups__permissions__codename="use_it_desk") | Q(
        user_permissions__codename="use_it_desk"
    )
    employees = User.objects.filter(may_use, is_active=True, email__iexact=address)
    found = set(employees.values_list("pk", flat=True))
    if context.caller.id in found:
        found = {context.caller.id}
    if len(found) != 1:
        how_many = "More than one employee has" if found else "No employee has"
        raise Refused(f"{how_many} that address.")
    return User.objects.select_for_update(no_key=True).get(pk=found.pop())


def id_in(subject: str) -> int:
    """The row that a call was last judged on, from a subject such as `device:12 wipe`."""
    return int(subject.partition(" ")[0].partition(":")[2])
