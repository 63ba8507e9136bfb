import gc
import os
import sys
import uuid
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest
from _pytest.main import wrap_session
from django.db import connection
from django.test import TransactionTestCase
from hypothesis import settings as hypothesis_settings
from rest_framework.test import APIClient

from accounts.models import User
from support.evaluation.cases import sandbox
from support.models import Order, guidance, site
from support.services import added_tools, first_look, providers
from support.tools import Arguments, Result, Risk, Tool
from tests import interpreter, schema, shortcuts, snapshots
from tests.factories import UserFactory
from tests.scripted import Model, ScriptedModel
from tests.tools.steps import allow, let_run

interpreter.reserve_stack(wrap_session)

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# These start servers, browsers or other long processes. They are marked `slow`, and run in this
# order so that no worker is left with the longest at the end.
SLOW = (
    "tests/desks/shop/test_crash_trial.py",
    "tests/browser/",
    "tests/runtime/process/",
    "tests/surface/test_processes.py",
    "tests/evaluation/test_evaluate.py",
    "tests/upgrade/test_new_tools.py",
    "tests/evaluation/test_comparing.py",
    "tests/evaluation/test_capture.py",
    "tests/desks/library/test_library.py",
    "tests/channels/slack/test_restart.py",
    "tests/test_packaging.py",
)
# The longest of the others.
EARLY = ("tests/evaluation/", "tests/tools/", "tests/upgrade/", "tests/reports/test_history.py")


def pytest_itemcollected(item):
    if item.nodeid.startswith(SLOW):
        item.add_marker("slow")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Put the slow files first, and keep each file's tests together to share its fixtures."""

    def position(item):
        ranks = (rank for rank, prefix in enumerate(SLOW + EARLY) if item.nodeid.startswith(prefix))
        return next(ranks, len(SLOW + EARLY)), item.path

    items.sort(key=position)


def pytest_collection_finish():
    # All that is loaded by now stays to the end, so the garbage collector can pass it over.
    gc.freeze()


@pytest.fixture(scope="session")
def django_db_keepdb():
    """On SQLite, keep pytest-django from deleting the copy of the cached tables."""
    return connection.vendor == "sqlite"


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Have pytest-django migrate a copy of the cached tables, not an empty database."""
    test_settings = connection.settings_dict["TEST"]
    if connection.vendor == "sqlite":
        schema.copy_to(test_settings["NAME"])
    else:
        test_settings["TEMPLATE"] = schema.template_on(os.environ["TEST_DATABASE_URL"])


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """After a test that commits, put back the rows that `migrate` made. A flush is much slower."""
    with django_db_blocker.unblock():
        migrated = snapshots.take()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            TransactionTestCase, "_fixture_teardown", lambda _: snapshots.restore(migrated)
        )
        yield


@pytest.fixture(scope="session", autouse=True)
def sandbox_schema():
    """Put the cached tables in the folder of each `evaluate` child that this process starts."""
    real_environment = sandbox.environment

    def environment(model, folder):
        if Path(folder, "job.json").exists():
            schema.copy_to(Path(folder, "db.sqlite3"))
        return real_environment(model, folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sandbox, "environment", environment)
        yield


@pytest.fixture(scope="session", autouse=True)
def take_shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        for shortcut in shortcuts.ALL:
            shortcut(patch)
        yield


@pytest.fixture(autouse=True)
def no_console_settings(monkeypatch):
    """Start from no settings or guidance, and never read them again only because time passed."""
    monkeypatch.setattr(site, "KEPT_SECONDS", float("inf"))
    for kept in (site.kept, guidance.live):
        kept.keep(kept.empty)


@pytest.fixture
def shop(db):
    """Load the demo data, and return it by name: `shop.cus_1`, `shop.staff_1`, `shop.A100`."""
    snapshots.seed_demo()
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
def language_model(monkeypatch):
    """As `model`, but treated as a real one, with the first search and the check on its replies."""
    scripted = Model()
    # The first search of a process loads the embedding model, which is slow on a busy machine.
    monkeypatch.setattr(first_look, "SEARCH_SECONDS", 120)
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


@pytest.fixture
def own_tool(shop, settings, monkeypatch):
    """Adds `own_tool` for customers, as a company would, with the given methods and attributes."""

    def add(*, verdict="ask", risk="write", **members):
        module = ModuleType(f"tools_{uuid.uuid4().hex}")
        declared = {
            "__module__": module.__name__,
            "name": "own_tool",
            "description": "Does what the test says.",
            "arguments": Arguments,
            "permission": None,
            "risk": Risk(risk),
            "run": lambda *_: Result(),
        }
        module.OwnTool = type("OwnTool", (Tool,), declared | members)
        monkeypatch.setitem(sys.modules, module.__name__, module)
        settings.SUPPORT_TOOL_MODULES = [module.__name__]
        root = UserFactory(is_superuser=True, is_staff=True)
        added_tools.discover()
        allow(root, "own_tool", "customers")
        if verdict == "allow":
            let_run("own_tool")

    return add
