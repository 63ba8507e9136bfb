import pytest
from django.db import OperationalError
from django.db.migrations.recorder import MigrationRecorder
from prometheus_client.parser import text_string_to_metric_families

from support.monitoring import database
from tests.helpers import approve, send
from tests.scripted import refund

BEARER = {"Authorization": "Bearer a-metrics-token"}


def test_probes_answer_by_address_in_plain_http(db, client, settings):
    settings.SECURE_SSL_REDIRECT = True

    for path in ("/healthz", "/readyz"):
        assert client.get(path, headers={"Host": "192.0.2.1:8000"}).text == "ok\n"


def test_a_missing_migration_is_not_ready(db, client):
    MigrationRecorder.Migration.objects.filter(app="support").delete()

    assert client.get("/readyz").status_code == 503


def test_without_a_database_it_is_alive_but_not_ready(client, monkeypatch):
    def fail():
        raise OperationalError("connection refused")

    monkeypatch.setattr(database, "try_connecting", fail)

    assert (client.get("/healthz").status_code, client.get("/readyz").status_code) == (200, 503)


@pytest.mark.parametrize(
    ("token", "given", "status"),
    [("", "Bearer ", 404), ("right", "", 401), ("right", "Bearer wrong", 401), ("a", "é", 401)],
)
def test_metrics_need_the_token(client, settings, token, given, status):
    settings.METRICS_TOKEN = token

    assert client.get("/metrics", headers={"Authorization": given}).status_code == status


def test_metrics_follow_the_rows(shop, model, client, settings):
    settings.METRICS_TOKEN = "a-metrics-token"

    def waiting():
        families = text_string_to_metric_families(client.get("/metrics", headers=BEARER).text)
        (depth,) = (family for family in families if family.name == "countersign_queue_depth")
        return {sample.labels["queue"]: sample.value for sample in depth.samples if sample.value}

    model.will(refund())
    asked = send(shop.cus_1)
    assert waiting() == {"approvals": 1}
    approve(shop.staff_1, asked)
    assert waiting() == {"owed_refunds": 1}
