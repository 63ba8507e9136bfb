"""How long a backtest and the suggestions take on a large history. Django must be set up first."""

import io
import json
import tempfile
import time
from decimal import Decimal
from pathlib import Path

from django.core.management import call_command

from benchmarks import pages
from benchmarks.ours import Countersign
from benchmarks.report import Figure, at_most
from support.evaluation import suggestions
from support.guardrail import PolicyRule, Verdict
from support.models import SupportRun, statements
from support.services import policy, policy_file

CAPPED = PolicyRule(
    "Second charges",
    1,
    "issue_refund",
    Verdict.ALLOW,
    max_amount=Decimal(50),
    currency="USD",
    facts={"covered_by_second_charge": True},
    daily_cap=Decimal(50_000),
    daily_cap_per_customer=Decimal(50),
)


def measure():
    if SupportRun.objects.count() < pages.RUNS:
        ours = Countersign()
        ours.refund(ours.request())
        pages.fill(SupportRun.objects.get(pk=ours.run_id))
    # Each run has a read and a refund. A refund costs more to judge, so only those are left in.
    statements.execute("DELETE FROM support_toolcall WHERE substr(id, 1, 5) = %s", "read_")
    with tempfile.TemporaryDirectory() as directory:
        path, out = Path(directory, "rules.toml"), io.StringIO()
        path.write_text(policy_file.write([*policy.rules_for(), CAPPED]))
        started = time.perf_counter()
        call_command("policy", "backtest", str(path), "--json", stdout=out)
        seconds = time.perf_counter() - started
    report = json.loads(out.getvalue())
    assert report["judged"] >= pages.RUNS > len(report["changed"]) > pages.RUNS / 2
    yield at_most(f"Backtest of a capped rule on {pages.RUNS:,} refunds", seconds, 10, "{:.1f} s")

    started = time.perf_counter()
    assert suggestions.suggest()
    yield Figure("Suggested rules, from the same", f"{time.perf_counter() - started:.1f} s")
