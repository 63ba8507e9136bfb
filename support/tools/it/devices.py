from collections.abc import Mapping
from typing import Annotated, Any, Literal

from django.utils import timezone
from pydantic import Field

from support.backends import fleet
from support.backends.errors import BackendError, NoAnswer, Rejected
from support.guardrail import Caller, Finding, Refused, Risk
from support.models import Device, Ticket, ToolCall
from support.tools.base import Arguments, Context, Failed, NotYet, Result, Unknown
from support.tools.it.scope import ITTool, id_in, sees_everyone
from support.tools.it.tickets import leave_to_it

LOW_DISK_PERCENT = 10
LONG_UPTIME_DAYS = 14

DeviceId = Annotated[
    str,
    Field(min_length=1, max_length=64, coerce_numbers_to_str=True, description="Such as LT-100."),
]


def headline(device: Device) -> dict[str, Any]:
    return {"device_id": device.tag, "model": device.model, "state": device.state}


def _visible_device(caller: Caller, tag: str) -> Device:
    """Someone else's device is refused in the same words as a missing one."""
    devices = Device.objects.select_related("owner").filter(tag__iexact=tag)
    device = (devices if sees_everyone(caller) else devices.filter(owner_id=caller.id)).first()
    if device is None:
        raise Refused("No device with that id was found for this person.")
    return device


def _device_of(call: ToolCall) -> Device:
    return Device.objects.get(pk=id_in(call.subject))


class DeviceArguments(Arguments):
    device_id: DeviceId


class RunDeviceDiagnostic(ITTool[DeviceArguments]):
    name = "run_device_diagnostic"
    description = (
        "Read a device's last health report. It is not a live test: say how old the report is."
    )
    arguments = DeviceArguments
    risk = Risk.READ
    fact_names = frozenset({"is_own"})

    def check(self, context: Context, arguments: DeviceArguments) -> Finding:
        device = _visible_device(context.caller, arguments.device_id)
        return Finding(
            summary=f"Read the last report of {device}",
            subject=f"device:{device.pk}",
            facts={"is_own": device.owner_id == context.caller.id},
        )

    def is_local(self, call: ToolCall) -> bool:
        return not fleet.manages(_device_of(call))

    def run(self, call: ToolCall, arguments: DeviceArguments) -> Result:
        device, source, queued = _device_of(call), "the inventory", None
        if is_managed := fleet.manages(device):
            try:
                queued, source = fleet.refresh(device).mdm.pending_action or None, "Fleet"
            except BackendError:
                source = "the inventory, since Fleet could not be asked"
        reported_at = device.reported_at and timezone.localtime(device.reported_at)
        return Result(
            {
                **headline(device),
                "source": source,
                "reported_at": reported_at and reported_at.isoformat(timespec="minutes"),
                "os": device.os or None,
                "disk_free_percent": device.disk_free_percent,
                "uptime_days": device.uptime_days,
                "is_encrypted": device.is_encrypted,
                "queued_command": queued,
                "findings": _findings(device),
            },
            # Whoever holds a device can write what it reports.
            has_others_text=is_managed and not call.facts["is_own"],
        )


def _findings(device: Device) -> list[str]:
    found = [] if device.reported_at else ["It has never reported."]
    if device.disk_free_percent is not None and device.disk_free_percent < LOW_DISK_PERCENT:
        found.append("The disk is nearly full.")
    if (device.uptime_days or 0) > LONG_UPTIME_DAYS:
        found.append(f"It has not been restarted for {device.uptime_days} days.")
    if device.is_encrypted is False:
        found.append("The disk is not encrypted.")
    return found


class CommandArguments(Arguments):
    device_id: DeviceId
    command: Literal["restart", "lock", "wipe"]


class ExecuteRemoteCommand(ITTool[CommandArguments]):
    name = "execute_remote_command"
    description = (
        "Restart, lock or wipe a device. A wipe erases it for good: ask for one only when the "
        "person plainly wants that. A lock or a wipe usually waits for an IT admin."
    )
    arguments = CommandArguments
    risk = Risk.IRREVERSIBLE
    is_private = False
    fact_names = frozenset({"is_own", "device_state"})

    def check(self, context: Context, arguments: CommandArguments) -> Finding:
        device, command = _visible_device(context.caller, arguments.device_id), arguments.command
        subject = f"device:{device.pk} {command}"
        if task := device.tickets.filter(kind=command, status__in=Ticket.UNFINISHED).first():
            raise Refused(f"That is already approved, and IT has it as task {task.number}.")
        earlier = ToolCall.objects.filter(subject=subject).exclude(pk=context.call_id)
        if earlier.filter(state=ToolCall.State.UNKNOWN).exists():
            raise Refused("IT must first find out what became of the last such command.")
        return Finding(
            summary=f"{command.capitalize()} device {device}",
            subject=subject,
            facts={
                "is_own": device.owner_id == context.caller.id,
                "device_state": device.state,
                "owner": device.owner.username if device.owner else None,
                "command": command,
            },
        )

    def is_local(self, call: ToolCall) -> bool:
        return not (fleet.manages(_device_of(call)) and call.facts["command"] in fleet.COMMANDS)

    def run(self, call: ToolCall, arguments: CommandArguments) -> Result:
        device = _device_of(call)
        if self.is_local(call):
            why = f"This desk cannot {arguments.command} that device itself."
            return leave_to_it(call, arguments.command, why=why, device=device)
        try:
            fleet.queue(device, arguments.command)
        except Rejected as refusal:
            raise Failed(str(refusal)) from refusal
        except NoAnswer as silence:
            raise NotYet(fleet.SETTLING_TIME) from silence
        return _queued(device, arguments.command)

    def recover(self, call: ToolCall, arguments: CommandArguments) -> Result | None:
        device = _device_of(call)
        try:
            has_taken = fleet.read(device).has_taken(arguments.command)
        except BackendError as error:
            raise Unknown from error
        if has_taken:
            return _queued(device, arguments.command)
        if arguments.command == "wipe":
            # Fleet may show nothing for a wipe that has happened, so it is never sent again.
            raise Unknown
        return None

    def how_to_check(self, call: ToolCall) -> str:
        return f"In Fleet, open host {_device_of(call).fleet_id} and read its activity."

    def warnings(self, facts: Mapping[str, Any]) -> list[str]:
        found = []
        if facts.get("command") == "wipe":
            found.append("A wipe erases everything on the device, and cannot be undone.")
        if not facts.get("is_own"):
            found.append(f"This is not the asker's device. Owner: {facts.get('owner') or 'none'}.")
        if facts.get("device_state") in (Device.State.LOCKED, Device.State.WIPED):
            found.append(f"The inventory says that it is already {facts['device_state']}.")
        return found


def _queued(device: Device, command: str) -> Result:
    outcome = f"Fleet has queued the {command} of {device}. It runs when the device is next online."
    return Result({"detail": outcome}, outcome)
