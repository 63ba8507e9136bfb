"""How long the overview takes with a large history, all of it inside the period."""

import statistics
import time
from datetime import timedelta

from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from accounts.models import User
from benchmarks import pages
from benchmarks.ours import Countersign
from benchmarks.report import at_most
from support.models import Order, Refund, SupportRun

DAYS = 90


def measure():
    ours = Countersign()
    ours.refund(ours.request())
    fill(SupportRun.objects.get(pk=ours.run_id))
    since = timezone.localdate() - timedelta(days=DAYS - 1)
    for name, username in [("both desks", "admin"), ("one desk", "lead")]:
        client = Client(SERVER_NAME="localhost")
        client.force_login(User.objects.get(username=username))
        times = []
        for _ in range(pages.TRIALS):
            started = time.perf_counter()
            response = client.get("/admin/support/overview/", {"first": since})
            times.append((time.perf_counter() - started) * 1000)
            assert f"{pages.RUNS + 1:,}" in response.text
        title = f"With {pages.RUNS:,} runs: the overview, {name}"
        yield at_most(title, statistics.median(times), 1000, "{:.0f} ms")


def fill(model_run):
    """The pages' history, with each run's turns, order and refund, and varied waits and ratings."""
    pages.fill(model_run)
    refund = Refund.objects.get()
    with transaction.atomic(), connection.cursor() as cursor:
        copy = copier(cursor)
        turns = ", ".join(str(turn.pk) for turn in model_run.turns.all())
        copy(model_run.turns.model, f"original.id IN ({turns})", run_id="run")
        copy(Order, f"original.id = {refund.order_id}", id="1000 + n", number="'N' || n")
        copy(
            Refund,
            f"original.id = {refund.pk} AND standing <> 'awaiting_approval'",
            order_id="1000 + n",
            call_id="'refund_' || n",
            idempotency_key="'key_' || n",
            status="'succeeded'",
            amount="19.99",
        )
        minutes = "mod(CAST(substr(id, 8) AS integer), 600)"
        later = {
            "sqlite": f"datetime(created_at, {minutes} || ' minutes')",
            "postgresql": f"created_at + {minutes} * interval '1 minute'",
        }[connection.vendor]
        cursor.execute(
            f"UPDATE support_toolcall SET decided_at = {later} "
            "WHERE substr(id, 1, 7) = 'refund_' AND state = 'succeeded'"
        )
        cursor.execute("UPDATE support_supportrun SET rating = 1 + mod(customer_id, 5)")
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")  # As autovacuum would have, over the months.


def copier(cursor):
    def copy(model, where, **changes):
        names = [f.column for f in model._meta.fields if f.column != "id" or "id" in changes]
        changes = {"created_at": "moment", **changes}
        values = [changes.get(name, f'original."{name}"') for name in names]
        table, columns = model._meta.db_table, ", ".join(f'"{name}"' for name in names)
        cursor.execute(
            f"INSERT INTO {table} ({columns}) SELECT {', '.join(values)} "
            f"FROM copies, {table} original WHERE {where} ORDER BY n"
        )

    return copy
