"""Prepared statements behave as Django's cursors do."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import psycopg
import pytest
from django.db import (
    DatabaseError,
    DataError,
    IntegrityError,
    OperationalError,
    ProgrammingError,
    connection,
    connections,
    transaction,
)
from django.db.transaction import TransactionManagementError

from support.models import Controls, prepared, statements

pytestmark = [
    pytest.mark.skipif(connection.vendor != "postgresql", reason="Only PostgreSQL prepares."),
    pytest.mark.django_db(transaction=True),
]

SPEND = "UPDATE support_controls SET spent_microdollars = %s"


@pytest.fixture
def other_session():
    with psycopg.connect(**connection.get_connection_params()) as session:
        yield session


def test_a_statement_is_prepared_once_and_outlives_a_rollback():
    with transaction.atomic():
        assert statements.fetch("SELECT 'once', %s + 1", 1) == [("once", 2)]
        transaction.set_rollback(True)
    assert statements.fetch("SELECT 'once', %s + 1", 2) == [("once", 3)]
    listed = "SELECT count(*) FROM pg_prepared_statements WHERE starts_with(statement, %s)"
    assert statements.fetch(listed, "SELECT 'once'") == [(1,)]


def test_one_statement_takes_values_of_any_size_and_type():
    values = [1, None, 2**40, Decimal("1.50"), True, "é'%s$1", datetime(2026, 1, 2, tzinfo=UTC)]
    texts = [statements.fetch("SELECT %s::text", value)[0][0] for value in values]
    assert texts == ["1", None, str(2**40), "1.50", "true", "é'%s$1", "2026-01-02 00:00:00+00"]


def test_the_first_statement_of_a_transaction_is_rolled_back_with_it():
    statements.execute(SPEND, 1)
    with statements.atomic():
        statements.execute(SPEND, 2)
        transaction.set_rollback(True)
    assert Controls.objects.get().spent_microdollars == 1


@pytest.mark.parametrize(
    ("sql", "value", "error"),
    [
        (SPEND, None, IntegrityError),
        ("SELECT 1 / %s", 0, DataError),
        ("SELECT %s", "a\0b", DataError),
        ("SELECT %s FROM nowhere", 1, ProgrammingError),
    ],
)
def test_a_failure_raises_djangos_error_each_time(sql, value, error):
    for _ in range(2):
        with pytest.raises(error):
            statements.execute(sql, value)


def test_a_wait_for_a_lock_ends_at_the_databases_limit(other_session):
    other_session.execute(SPEND, [1])
    with statements.atomic():
        statements.execute("SET LOCAL lock_timeout = 10")
        with pytest.raises(OperationalError, match="lock timeout"):
            statements.execute(SPEND, 2)


def test_a_lost_connection_is_an_operational_error(other_session):
    [(pid,)] = statements.fetch("SELECT pg_backend_pid()")
    other_session.execute("SELECT pg_terminate_backend(%s, 5000)", [pid])
    for _ in range(2):
        with pytest.raises(OperationalError):
            statements.fetch("SELECT pg_backend_pid()")
    connection.close()
    assert statements.fetch("SELECT pg_backend_pid()") != [(pid,)]


def test_a_connection_that_went_back_to_the_pool_is_not_used_again():
    with statements.atomic():
        connection.close()
        with pytest.raises(TransactionManagementError):
            statements.execute(SPEND, 1)


def test_a_thread_cannot_use_a_connection_that_is_no_longer_lent_to_it():
    lent = connections["default"]

    def use():
        connections["default"] = lent
        statements.execute(SPEND, 1)

    with ThreadPoolExecutor(1) as thread, pytest.raises(DatabaseError, match="same thread"):
        thread.submit(use).result()


def test_a_connection_with_its_own_isolation_level_keeps_to_cursors(other_session):
    other_session.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
    assert prepared.on(other_session) is None
