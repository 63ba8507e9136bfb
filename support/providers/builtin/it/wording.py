"""Devices, access and tickets in plain words, from what the tools returned and nothing else."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from support.providers.builtin.desk import literal

Record = dict[str, Any]

_TICKET_STATES = {
    "open": "open",
    "in_progress": "in progress",
    "done": "done",
    "not_done": "closed, not done",
}
_GRANT_STATES = {"granting": "approved, not set up yet", "revoking": "being revoked"}


def bold(name: object) -> str:
    return f"**{literal(name)}**"


def numbered(lines: Iterable[str]) -> str:
    return "\n".join(f"{place}. {line}" for place, line in enumerate(lines, 1))


def device(record: Record) -> str:
    state = record["state"] if record["state"] in ("locked", "wiped") else ""
    about = ", ".join(filter(None, [literal(record["model"]), state]))
    return bold(record["device_id"]) + (f" ({about})" if about else "")


def ticket(record: Record) -> str:
    state = _TICKET_STATES.get(record["status"], literal(record["status"]))
    return f"{bold(record['ticket_id'])} ({literal(record['title'])}) is {state}"


def ticket_with_reply(record: Record) -> str:
    reply = f" IT last wrote:\n\n> {literal(record['notes'][-1])}" if record["notes"] else ""
    return f"Ticket {ticket(record)}.{reply}"


def report(record: Record) -> str:
    if not record["reported_at"]:
        return f"{device(record)} has never reported, so I can't tell how it is doing."
    at = datetime.fromisoformat(record["reported_at"])
    free, days = record["disk_free_percent"], record["uptime_days"]
    facts = {
        "System": record["os"],
        "Free disk space": None if free is None else f"{free}%",
        "Days since a restart": days,
        "Encrypted": {True: "yes", False: "no"}.get(record["is_encrypted"]),
        "Queued": record["queued_command"],
    }
    lines = (f"- {label}: {literal(value)}" for label, value in facts.items() if value is not None)
    return "\n\n".join(
        [
            f"{device(record)} last reported on {at.day} {at:%B %Y at %H:%M}. "
            f"This is from {record['source']}, and is not a live test.",
            "\n".join(lines),
            " ".join(record["findings"]) or "Nothing in it stands out.",
        ]
    )


def records(listed: Record) -> str:
    def grant(record: Record) -> str:
        state = _GRANT_STATES.get(record["status"])
        return literal(record["system"]) + (f" ({state})" if state else "")

    sections = {
        "Your devices": map(device, listed["devices"]),
        "Access granted through this desk": map(grant, listed["access"]),
        "Your latest tickets": map(ticket, listed["tickets"]),
        "You can ask for": map(literal, listed["systems"]),
    }
    return "\n".join(f"- {label}: {', '.join(each) or 'none'}" for label, each in sections.items())
