from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.utils import timezone
from pydantic import Field

from support.backends import directories
from support.backends.errors import NoAnswer, Rejected
from support.guardrail import Finding, Refused, Risk
from support.models import Grant, System, Ticket, ToolCall
from support.models.it import Directory
from support.tools.base import Arguments, Context, Failed, NotYet, Result, Unknown
from support.tools.it.scope import Address, ITTool, employee, id_in
from support.tools.it.tickets import leave_to_it
from support.tools.remote import Receipt

ASK_AGAIN_AFTER = timedelta(seconds=10)
GIVE_UP_AFTER = timedelta(minutes=10)
NAMES_SHOWN = 40

_ALREADY: dict[str, str] = {
    Grant.Status.GRANTING: "is already approved, and being set up",
    Grant.Status.ACTIVE: "is already granted",
    Grant.Status.REVOKING: "is being revoked. Ask again once that is done",
}


def offered_systems() -> list[str]:
    return list(System.objects.filter(is_offered=True).values_list("name", flat=True))


def _granted(grant: Grant) -> Receipt:
    def store() -> None:
        Grant.objects.filter(pk=grant.pk).update(status=Grant.Status.ACTIVE)

    outcome = f"{grant.email} now has access to {grant.system}."
    return Receipt({"detail": outcome}, outcome, store=store)


class AccessArguments(Arguments):
    email: Address
    system: str = Field(min_length=1, max_length=100, description="Its name in the catalogue.")
    reason: str = Field(min_length=3, max_length=1000, description="Why they need it.")


class ProvisionAccess(ITTool[AccessArguments]):
    name = "provision_access"
    description = (
        "Ask for an employee to be given access to a system in the company's catalogue. "
        "It usually waits for an IT admin."
    )
    arguments = AccessArguments
    risk = Risk.WRITE
    is_private = False
    fact_names = frozenset({"is_own", "system", "was_revoked"})

    def check(self, context: Context, arguments: AccessArguments) -> Finding:
        system = System.objects.filter(is_offered=True, name__iexact=arguments.system).first()
        if system is None:
            names = ", ".join(offered_systems()[:NAMES_SHOWN]) or "nothing yet"
            raise Refused(f"That system is not in the catalogue, which has: {names}.")
        user = employee(context, arguments.email)
        grants = Grant.objects.filter(user=user, system=system).exclude(call_id=context.call_id)
        statuses = set(grants.values_list("status", flat=True))
        for status in statuses & _ALREADY.keys():
            raise Refused(f"Access to {system} for that address {_ALREADY[status]}.")
        return Finding(
            summary=f"Give {user.email} access to {system}",
            subject=f"user:{user.pk} system:{system.pk}",
            facts={
                "is_own": user.pk == context.caller.id,
                "system": system.name,
                "was_revoked": Grant.Status.REVOKED in statuses,
            },
        )

    def reserve(self, call: ToolCall, arguments: AccessArguments, approver_id: int | None) -> None:
        user_part, _, system_part = call.subject.partition(" ")
        system = System.objects.get(pk=id_in(system_part))
        is_connected = directories.is_connected(system.directory)
        call.grant, _ = Grant.objects.update_or_create(
            call=call,
            defaults={
                "user_id": id_in(user_part),
                "system": system,
                "status": Grant.Status.GRANTING,
                "directory": system.directory if is_connected else Directory.BY_HAND,
                "group": system.group,
                "email": arguments.email.lower(),
                "approved_by_id": approver_id,
            },
        )

    def is_local(self, call: ToolCall) -> bool:
        return call.grant.directory == Directory.BY_HAND

    def run(self, call: ToolCall, arguments: AccessArguments) -> Result:
        grant = call.grant
        if grant.directory == Directory.BY_HAND:
            why = f"{grant.system} is not connected to this desk."
            details = f"The reason given: {arguments.reason}"
            return leave_to_it(call, Ticket.Kind.GRANT, why=why, details=details, grant=grant)
        try:
            directories.groups_of(grant.directory).add_member(grant.group, grant.email)
        except Rejected as refusal:
            raise Failed(str(refusal)) from refusal
        except NoAnswer as silence:
            raise NotYet(ASK_AGAIN_AFTER) from silence
        return _granted(grant)

    def recover(self, call: ToolCall, arguments: AccessArguments) -> Result | None:
        grant = call.grant
        try:
            is_member = directories.groups_of(grant.directory).is_member(grant.group, grant.email)
        except NoAnswer as silence:
            if timezone.now() - grant.created_at > GIVE_UP_AFTER:
                raise Unknown from silence
            raise NotYet(ASK_AGAIN_AFTER) from silence
        except Rejected as refusal:
            raise Unknown from refusal
        return _granted(grant) if is_member else None

    def how_to_check(self, call: ToolCall) -> str:
        return f"In the directory, see whether {call.grant.email} is in {call.grant.group}."

    def confirm(self, call: ToolCall) -> Result:
        receipt = _granted(call.grant)
        receipt.store()
        return receipt

    def conclude(self, call: ToolCall) -> None:
        if call.state != ToolCall.State.UNKNOWN:
            Grant.objects.filter(call=call).update(status=Grant.Status.CANCELLED)

    def warnings(self, facts: Mapping[str, Any]) -> list[str]:
        found = [] if facts.get("is_own") else ["This is access for someone else."]
        if facts.get("was_revoked"):
            found.append("This person had this access before, and it was revoked.")
        return found
