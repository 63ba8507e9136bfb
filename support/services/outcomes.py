"""What a caller is told after sending a message or a decision."""

import uuid
from dataclasses import dataclass
from typing import Any

from support.models import Message, SupportRun, ToolCall, statements
from support.services import loop
from support.services.leases import Lease


@dataclass(frozen=True)
class Outcome:
    """`pending` holds `{toolUseId, name, input, reason}` for each call that awaits a decision."""

    status: str
    run_id: str
    reply: str
    pending: list[dict[str, Any]]


@dataclass(frozen=True)
class Accepted:
    """Something stored at `revision`. With a lease, its holder must go on to drive the run."""

    run_id: uuid.UUID
    revision: int
    status: str
    lease: Lease | None
    # Another driver has yet to answer it.
    is_left_to_another: bool = False

    def finish(self) -> Outcome:
        if self.lease:
            loop.drive(self.lease)
        run_id = self.run_id
        [(status,)] = statements.fetch(
            "SELECT status FROM support_supportrun WHERE id = %s", run_id
        )
        since = statements.select(Message, "run_id = %s AND revision >= %s", run_id, self.revision)
        said = [m.text_with_sources for m in since if m.role != Message.Role.USER]
        waiting = []
        if status != SupportRun.Status.ACTIVE:
            waiting = statements.select(ToolCall, "run_id = %s AND state = 'pending'", run_id)
        return Outcome(status, str(run_id), "\n\n".join(said), list(map(pending_entry, waiting)))

    def finish_in_background(self) -> None:
        if self.lease:
            loop.drive_in_background(self.lease)


def pending_entry(call: ToolCall) -> dict[str, Any]:
    return {"toolUseId": call.id, "name": call.name, "input": call.input, "reason": call.reason}
