"""Every change to a run happens inside `locked`, so changes to one run never interleave."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.db.models import Model, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext

from support.models import SupportRun, statements
from support.services import live
from support.services.errors import NotFound

RunId = uuid.UUID | str
Row = TypeVar("Row", bound=Model)

# Only a wake-up call: if nobody hears it, the sweep finds the run by `due_at`.
run_due = Signal()

# An update takes the row's lock on PostgreSQL and the write lock on SQLite alike.
_LOCK = "UPDATE support_supportrun SET revision = revision + 1 WHERE id = %s RETURNING "
_FIELDS = [field.attname for field in SupportRun._meta.fields]

_sqlite_writer = threading.RLock()


class LeaseLost(Exception):
    """Another driver has taken the run over, so this one may write nothing more."""


def parse_id(run_id: RunId) -> uuid.UUID:
    if isinstance(run_id, uuid.UUID):
        return run_id
    try:
        return uuid.UUID(str(run_id))
    except ValueError:
        raise NotFound(gettext("There is no such conversation.")) from None


@contextmanager
def writer_queue() -> Iterator[None]:
    """Make this process's writers queue on SQLite, whose own polling starves some under load."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        yield
        return
    if not _sqlite_writer.acquire(timeout=connection.settings_dict["OPTIONS"]["timeout"]):
        raise OperationalError("database is locked")
    try:
        yield
    finally:
        _sqlite_writer.release()


@contextmanager
def locked(run_id: RunId, *, lease_token: str | None = None) -> Iterator[SupportRun]:
    """Yields the run as it is now, and saves whatever is assigned to it."""
    with writer_queue(), statements.atomic():
        records = live.change(parse_id(run_id), _LOCK + statements.columns(SupportRun))
        if not records:
            raise NotFound(gettext("There is no such conversation."))
        [run] = statements.rows_of(SupportRun, records)
        if lease_token is not None and run.lease_token != lease_token:
            raise LeaseLost
        with _saving(run):
            yield run


@contextmanager
def locked_if_free(run_id: RunId) -> Iterator[SupportRun | None]:
    """As `locked`, but yields None if another transaction holds the run, or if it is gone.

    For chores, which come round again and must not let one run hold up the rest.
    """
    with writer_queue(), transaction.atomic():
        if unlocked(SupportRun.objects.filter(pk=run_id)).values_list("pk"):
            with locked(run_id) as run:
                yield run
        else:
            yield None


def unlocked(rows: QuerySet[Row]) -> QuerySet[Row]:
    """Returns those rows that no other transaction holds. Reading them locks them."""
    return rows.select_for_update(skip_locked=True, no_key=True, of=["self"])


def allow_long_transaction() -> None:
    """Raises the database's time limits until this transaction ends, for work such as an import."""
    if connection.vendor == "postgresql":
        milliseconds = str(settings.LONG_TRANSACTION_SECONDS * 1000)
        for name in settings.DATABASE_DEADLINES:
            statements.execute("SELECT set_config(%s, %s, true)", name, milliseconds)


@contextmanager
def created(run: SupportRun) -> Iterator[SupportRun]:
    """As `locked`, for a new run. Nobody else can see it yet, so it needs no lock."""
    run.revision = 1
    with writer_queue(), statements.atomic():
        yield run
        statements.insert(run)  # Last, and so only once: references are checked at the commit.


@contextmanager
def _saving(run: SupportRun) -> Iterator[None]:
    now, before = vars(run), dict(vars(run))
    yield
    if changed := [name for name in _FIELDS if now[name] != before[name]]:
        statements.update(run, changed)


def wake(run: SupportRun) -> None:
    """Have a worker look at the run once this transaction commits."""
    run.due_at = timezone.now()
    transaction.on_commit(lambda: run_due.send(SupportRun, run_id=run.pk), robust=True)
