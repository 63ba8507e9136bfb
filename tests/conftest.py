from types import SimpleNamespace

import pytest
from hypothesis import settings as hypothesis_settings
from rest_framework.test import APIClient

from accounts.models import User
from support import demo
from support.models import Order
from support.services import providers
from tests.factories import PASSWORD
from tests.scripted import ScriptedModel

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture
def shop(db):
    """The demo data by name: `shop.cus_1`, `shop.staff_1`, `shop.A100`."""
    demo.seed(PASSWORD)
    return SimpleNamespace(
        **{user.username: user for user in User.objects.all()},
        **{order.number: order for order in Order.objects.all()},
    )


@pytest.fixture
def model(monkeypatch):
    scripted = ScriptedModel()
    monkeypatch.setattr(providers, "current", lambda: scripted)
    yield scripted
    assert scripted.faults == []


@pytest.fixture
def api():
    def signed_in_as(user):
        client = APIClient()
        client.force_authenticate(user)
        return client

    return signed_in_as
