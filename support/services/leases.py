"""A lease lets one driver at a time work on a run, and lapses if its process dies."""

import logging
import secrets
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import DatabaseError, connection
from django.utils import timezone

from support.models import SupportRun

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lease:
    run_id: uuid.UUID
    token: str


def _expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.SUPPORT_LEASE_SECONDS)


def take(run: SupportRun) -> Lease | None:
    """None if a live driver holds the run; it looks at the rows again before it lets go."""
    run.due_at = now = timezone.now()
    if run.lease_until and run.lease_until > now:
        return None
    run.lease_token, run.lease_until = secrets.token_hex(16), _expiry()
    return Lease(run.pk, run.lease_token)


def release(run: SupportRun, *, due_at: datetime | None) -> None:
    run.lease_token, run.lease_until, run.due_at = "", None, due_at


class _Keeper:
    """One thread renews all of a process's leases, and ends when none is left."""

    def __init__(self) -> None:
        self._held: set[Lease] = set()
        self._changed = threading.Condition()
        self._is_running = False

    @contextmanager
    def renewing(self, lease: Lease) -> Iterator[None]:
        with self._changed:
            self._held.add(lease)
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._keep, name="leases", daemon=True).start()
        try:
            yield
        finally:
            with self._changed:
                self._held.discard(lease)
                if not self._held:
                    self._changed.notify_all()

    def wait_until_idle(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._held, seconds)

    def _keep(self) -> None:
        while True:
            with self._changed:
                if self.wait_until_idle(settings.SUPPORT_LEASE_SECONDS / 3):
                    self._is_running = False
                    return
                held = list(self._held)
            for lease in held:
                self._renew(lease)
            connection.close()

    def _renew(self, lease: Lease) -> None:
        # A row at a time, so that waiting for one run's lock never holds another's.
        try:
            mine = SupportRun.objects.filter(pk=lease.run_id, lease_token=lease.token)
            mine.update(lease_until=_expiry())
        except DatabaseError as error:
            log.warning("A lease could not be renewed: %s", error)
            connection.close()


keeper = _Keeper()
