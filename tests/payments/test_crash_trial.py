"""The short form of benchmarks/crash, on the same kind of database as the other tests."""

import os

from benchmarks.crash import machines, trial
from tests.programs import lacking


def test_kills_lose_nothing_and_pay_once(tmp_path):
    database = "postgresql" if os.environ.get("TEST_DATABASE_URL") else "sqlite"
    if database == "postgresql" and not machines.postgres_programs():
        lacking("PostgreSQL's initdb is not installed")

    report = trial.run(tmp_path, database=database, conversations=12, kills=2)

    assert {name: orders for name, orders in report.faults.items() if orders} == {}
    assert report.events["refunds paid"] >= 8
    assert report.events["kills just after Stripe paid"] == 1


def test_the_trial_fails_without_the_protection(tmp_path):
    report = trial.run(tmp_path, database="sqlite", conversations=1, kills=0, unprotected=True)

    assert report.faults["paid twice"] == ["C00000"]
