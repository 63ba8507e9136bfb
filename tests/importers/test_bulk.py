import psycopg
import pytest
from django.db import connection, transaction

from support.models import Order, Payment
from support.services.imports import bulk
from tests.factories import OrderFactory


@pytest.mark.skipif(connection.vendor != "postgresql", reason="Only PostgreSQL is analysed.")
@pytest.mark.django_db(transaction=True)
def test_an_import_does_not_wait_to_analyse_a_table_that_is_being_vacuumed():
    OrderFactory.create_batch(7)
    with psycopg.connect(**connection.get_connection_params()) as vacuum, transaction.atomic():
        vacuum.execute("LOCK support_payment IN SHARE UPDATE EXCLUSIVE MODE")
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = 500")
            bulk.analyse(Payment, Order)
            cursor.execute("SELECT reltuples FROM pg_class WHERE relname = 'support_order'")
            assert cursor.fetchone() == (7,)
