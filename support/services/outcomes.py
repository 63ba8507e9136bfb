"""What a caller is told after sending a message or a decision."""

import uuid
from dataclasses import dataclass
from typing import Any

from support.models import Message, SupportRun, ToolCall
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
        status = SupportRun.objects.values_list("status", flat=True).get(pk=self.run_id)
        since = Message.objects.filter(run_id=self.run_id, revision__gte=self.revision)
        said = [m.text_with_sources for m in since if m.role != Message.Role.USER]
        waiting = ToolCall.objects.filter(run_id=self.run_id, state=ToolCall.State.PENDING)
        pending = [] if status == SupportRun.Status.ACTIVE else list(map(pending_entry, waiting))
        return Outcome(status, str(self.run_id), "\n\n".join(said), pending)

    def finish_in_background(self) -> None:
        if self.lease:
            loop.drive_in_background(self.lease)


def pending_entry(call: ToolCall) -> dict[str, Any]:
    return {"toolUseId": call.id, "name": call.name, "input": call.input, "reason": call.reason}
