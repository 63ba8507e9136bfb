"""Follows docs/tools.md, running the modules that it shows."""

import re
import sys
import textwrap

import pytest

from accounts import roles
from support import tools
from support.desks import registry as desks
from support.guardrail import PolicyRule, Verdict
from support.models import AddedTool, Handoff, Rule
from support.services import added_tools
from support.services.policy import rulebook
from support.tools import added
from tests.admin.pages import fresh, listing, post
from tests.desks.it.steps import after_waiting, answer
from tests.fakes.server import FakeServer, HttpResponse, json_response
from tests.helpers import approve, send, states
from tests.processes import ROOT
from tests.scripted import use
from tests.tools.steps import allow, calls_made, let_run, offered

PAGE = (ROOT / "docs/tools.md").read_text()
MODULE, KEYCARDS, REPAIRS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


class Bookings(FakeServer):
    def respond(self, request):
        return HttpResponse({13: 409, 40: 500}.get(request.json["desk"], 201))


class Keycards(FakeServer):
    """Answers each request with the next item of `script`: an HTTP status, or a card's status."""

    def respond(self, request):
        item = self.script.pop(0)
        return HttpResponse(item) if isinstance(item, int) else json_response({"status": item})


@pytest.fixture
def deploy(tmp_path, monkeypatch, settings):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    settings.SUPPORT_TOOL_MODULES = ["acme_tools"]

    def deploy(source):
        (tmp_path / "acme_tools.py").write_text(source)
        sys.modules.pop("acme_tools", None)
        added._declared_in.cache_clear()

    deploy(MODULE)
    return deploy


@pytest.fixture
def bookings(deploy, monkeypatch):
    with Bookings() as fake:
        monkeypatch.setenv("BOOKINGS_URL", fake.url)
        yield fake


def test_the_tutorial(shop, model, bookings, client):
    def book(desk, user=shop.employee):
        return calls_made(model, user, use("book_desk", desk=desk))[0]

    assert len(MODULE.splitlines()) < 30
    client.force_login(shop.admin)
    assert "book_desk" in client.post(f"{listing(AddedTool)}discover/", follow=True).text
    assert book(7).state == "denied"
    assert "book_desk" not in offered(model)

    row = AddedTool.objects.get()
    assert (
        "On for Employees"
        in post(client, row, "allow", audience="employees", digest=row.digest).text
    )
    call = book(7)
    assert (call.state, bookings.requests) == ("pending", [])
    assert "book_desk" in offered(model)
    assert answer(shop.it_admin, call).outcome == "Desk 7 is yours tomorrow."
    assert bookings.requests[0].json == {"id": call.pk, "email": shop.employee.email, "desk": 7}

    let_run("book_desk")
    states = [book(desk).state for desk in (8, 13, 40, 41)] + [book(8, shop.cus_1).state]
    assert states == ["succeeded", "failed", "unknown", "denied", "denied"]
    assert len(bookings.requests) == 4

    post(client, row, "off")
    assert book(8).state == "denied"


@pytest.fixture
def keycards(shop, deploy, monkeypatch):
    deploy(KEYCARDS)
    assert added_tools.discover() == []
    allow(shop.admin, "order_keycard")
    Rule.objects.create(
        name="Ordinary floors",
        priority=500,
        tool="order_keycard",
        verdict="allow",
        facts={"is_restricted": False},
    )
    with Keycards() as fake:
        monkeypatch.setenv("KEYCARDS_URL", fake.url)
        yield fake


@pytest.mark.parametrize(
    ("script", "methods", "states"),
    [
        ([202, "printing", "ready"], "PUT GET GET", "running running succeeded"),
        ([429, 202, "ready"], "PUT PUT GET", "approved running succeeded"),
        ([500, "ready"], "PUT GET", "succeeded"),
        ([500, 404, 202, "ready"], "PUT GET PUT GET", "running succeeded"),
        ([202, "jammed"], "PUT GET", "running unknown"),
    ],
    ids=["not yet", "not sent", "recovered", "never arrived", "unknown"],
)
def test_the_second_example(shop, model, keycards, script, methods, states):
    keycards.script = list(script)

    [call] = calls_made(model, shop.employee, use("order_keycard", floor=3))
    seen = [call.state] + [after_waiting(call).state for _ in states.split()[1:]]

    assert seen == states.split()
    assert [request.method for request in keycards.requests] == methods.split()
    assert {request.path for request in keycards.requests} == {f"/{call.pk}"}


def test_the_second_example_asks_staff_about_a_restricted_floor(shop, model, keycards):
    [call] = calls_made(model, shop.employee, use("order_keycard", floor=-1))

    assert (call.state, call.facts["is_restricted"], keycards.requests) == ("pending", True, [])


def test_the_tool_for_a_shipped_desk(shop, model, monkeypatch):
    module = {"__name__": __name__}
    exec(textwrap.dedent(REPAIRS), module)
    desk, repair = desks.get("shop"), module["StartRepair"]()
    repair.desks = ("shop",)
    monkeypatch.setitem(vars(desk), "tools", [*desk.tools, repair])
    rule = PolicyRule("Repairs", 30, repair.name, Verdict.ASK, approver_group=roles.AGENTS)
    rulebook.to_row(rule).save()

    model.will(use("start_repair", order_id="B201"), use("start_repair", order_id="A100"))
    outcome = send(shop.cus_1)
    assert states(outcome) == ["denied", "pending"]
    assert "Our staff will arrange the repair." in approve(shop.staff_1, outcome).reply
    assert Handoff.objects.get().summary == "Approved, for you to arrange: Repair order A100."


def test_the_page_describes_all_that_a_tool_can_use():
    members = {*vars(tools.Tool), *tools.Tool.__annotations__}
    names = [*tools.__all__, *(name for name in members if not name.startswith("_"))]

    assert [name for name in names if not re.search(rf"`(raise |return )?{name}\b", PAGE)] == []


def test_a_new_schema_turns_it_off(shop, model, deploy):
    added_tools.discover()
    allow(shop.admin, "book_desk")

    deploy(MODULE.replace("le=40", "le=400"))

    assert calls_made(model, shop.employee, use("book_desk", desk=7))[0].state == "denied"


def test_only_those_given_the_permission_allow_a_tool(shop, deploy, client):
    added_tools.discover()
    row = AddedTool.objects.get()
    client.force_login(shop.it_admin)

    assert client.post(f"{listing(AddedTool)}discover/").status_code == 403
    assert (
        "Only a superuser"
        in post(client, row, "allow", audience="employees", digest=row.digest).text
    )


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (MODULE.replace('"book_desk"', '"issue_refund"'), "already named issue_refund"),
        (MODULE.replace('"book_desk"', '"book desk"'), "a name has up to 64"),
        (MODULE.replace("    risk = Risk.WRITE\n", ""), "acme_tools.BookDesk declares no risk"),
        ("import not_installed", "SUPPORT_TOOL_MODULES names acme_tools"),
    ],
    ids=["taken", "spaced", "incomplete", "unimportable"],
)
def test_a_faulty_declaration_is_named(db, deploy, source, problem):
    deploy(source)

    assert problem in added_tools.discover()[0]
    assert not AddedTool.objects.exists()


def test_a_request_does_not_outlive_the_tool_that_it_was_asked_of(shop, model, deploy):
    added_tools.discover()
    allow(shop.admin, "book_desk")
    [call] = calls_made(model, shop.employee, use("book_desk", desk=7))
    Rule.objects.filter(tool="book_desk").update(priority=5)

    deploy(MODULE.replace("for tomorrow", "for the year"))
    added_tools.discover()
    allow(shop.admin, "book_desk")

    assert (fresh(call).state, fresh(call.run).status) == ("cancelled", "active")
    assert Rule.objects.get(tool="book_desk").priority == 5
    allow(shop.admin, "book_desk", "customers")
    assert Rule.objects.get(tool="book_desk").approver_group.name == "Support agents"


def test_a_broken_module_leaves_the_desk_working(shop, model, deploy):
    added_tools.discover()
    allow(shop.admin, "book_desk")

    deploy("this is not Python(")

    assert calls_made(model, shop.employee, use("book_desk", desk=7))[0].gate == "tool"
    assert "names acme_tools" in added_tools.discover()[0]
