"""Refunds that staff pay by hand. One person claims each first, so that two never pay it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone

from accounts.models import User
from support.models import Refund, ToolCall
from support.services import access, audit, calls
from support.services.errors import Conflict, Invalid, NotFound
from support.services.locking import locked
from support.text import storable
from support.tools.refunds import result_of


def claim(*, refund_id: int, staff: User) -> None:
    with _owed(refund_id, staff) as refund:
        _require_free(refund, staff)
        refund.claimed_by = staff
        audit.record("refund.claimed", actor_id=staff.pk, call=refund.call)


def release(*, refund_id: int, staff: User) -> None:
    """A superuser can release the claim of someone who has left."""
    with _owed(refund_id, staff) as refund:
        if not staff.is_superuser:
            _require_free(refund, staff)
        refund.claimed_by = None
        audit.record("refund.released", actor_id=staff.pk, call=refund.call)


def mark_paid(*, refund_id: int, staff: User, reference: str = "") -> None:
    if len(reference) > 255:
        raise Invalid("The reference can have at most 255 characters.")
    with _owed(refund_id, staff) as refund:
        _require_free(refund, staff)
        if refund.claimed_by_id is None:
            raise Conflict("Claim this refund before you pay it.")
        refund.status, refund.paid_at = Refund.Status.SUCCEEDED, timezone.now()
        refund.reference = storable(reference.strip())
        audit.record("refund.paid", actor_id=staff.pk, call=refund.call)
        calls.amend(refund.call, result_of(refund))


@contextmanager
def locked_refund(refund_id: int) -> Iterator[Refund]:
    """The refund, with its call and its locked run. Saves whatever is assigned to it."""
    run_id = ToolCall.objects.filter(refund=refund_id).values_list("run_id", flat=True).first()
    if run_id is None:
        raise NotFound("There is no such refund.")
    with locked(run_id) as run:
        refund = Refund.objects.select_related("order", "call").get(pk=refund_id)
        refund.call.run = run
        yield refund
        refund.save()


@contextmanager
def _owed(refund_id: int, staff: User) -> Iterator[Refund]:
    with locked_refund(refund_id) as refund:
        access.require_worker(staff, refund.call.run)
        if refund.status != Refund.Status.OWED:
            raise Conflict(f"This refund is not owed. It is: {refund.get_status_display()}.")
        yield refund


def _require_free(refund: Refund, staff: User) -> None:
    if refund.claimed_by_id not in (None, staff.pk):
        raise Conflict(f"{refund.claimed_by} has claimed this refund.")
