"""The ways in for orders and payments: a file, or one order from a feed."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO, Any, TypeVar

from accounts.models import User
from support.importers import cells, table
from support.importers import orders as order_rows
from support.importers import payments as payment_rows
from support.importers.cells import Habits, Options, Row
from support.importers.records import OrderRecord
from support.importers.spool import Spool
from support.importers.table import Cells
from support.services import access, audit
from support.services.errors import Forbidden
from support.services.imports import orders, payments
from support.services.imports.changes import Changes, importing, refusing_bad_files

T = TypeVar("T")

BATCH = 500
LAYOUTS = [order_rows.PLAIN, order_rows.SHOPIFY, payment_rows.STRIPE]

# Wraps a stage's items, given its name and, if known, their number.
Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]


def require_importer(staff: User) -> None:
    if not access.identify(staff.pk).has("support.import_orders"):
        raise Forbidden("You may not import orders.")


def import_file(
    file: IO[bytes],
    options: Options,
    *,
    dry_run: bool = False,
    lower_refunds: bool = False,
    actor_id: int | None = None,
    progress: Progress = lambda items, stage, total: items,
) -> Changes:
    habits = Habits(options, order_rows.AMOUNTS, order_rows.DATES)
    with refusing_bad_files(), Spool[tuple[int, Cells]]() as spool:
        # Read through once before taking any lock: a date late in the file settles the first.
        sheet = table.read(file, LAYOUTS, encoding=options.encoding)
        is_stripe = sheet.layout is payment_rows.STRIPE
        for number, filled in progress(sheet.rows, "Reading", None):
            habits.learn(filled)
            # Stripe lists attempts that never became a charge with no id.
            if "number" in filled or "intent" not in filled:
                spool.add(Row(sheet, number, filled).read("number", cells.code), (number, filled))
        groups = (
            [Row(sheet, number, filled) for number, filled in group]
            for group in progress(spool.groups(), "Importing", spool.count())
        )
        changes = Changes("Payments" if is_stripe else "Orders")
        with importing(dry_run=dry_run):
            for batch in _batches(groups):
                if is_stripe:
                    received = [r for rows in batch if (r := payment_rows.read(rows, habits))]
                    changes.notes["Failed or not captured, so left out"] += len(batch) - len(
                        received
                    )
                    payments.store(received, changes)
                else:
                    records = [order_rows.read(rows, habits) for rows in batch]
                    orders.store(records, changes, lower_refunds=lower_refunds)
            audit.record(
                f"{changes.subject.lower()}.imported", actor_id=actor_id, counts=changes.counts
            )
    return changes


def take_order(read: Callable[[object], OrderRecord], data: object) -> str:
    """What became of it: new, changed, unchanged or outdated."""
    changes = Changes("Orders")
    with importing():
        orders.store([read(data)], changes)
    return next(iter(changes.counts))


def _batches(items: Iterator[T]) -> Iterator[list[T]]:
    while batch := list(islice(items, BATCH)):
        yield batch
