import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from support.models import Rule
from tests.helpers import approve, send
from tests.scripted import calls, refund, use


@pytest.fixture
def refunded(shop, model):
    model.will(calls(use("get_order", order_id="B200"), use("nothing"), refund("A101", 100)))
    return approve(shop.staff_1, send(shop.cus_1, "Refund \x1b[2Jplease\nverdict forged"))


def test_a_replay_uses_recorded_facts_and_only_reads(shop, model, refunded, capsys):
    shop.cus_1.groups.clear()
    hops = len(model.requests)
    with CaptureQueriesContext(connection) as queries:
        call_command("replay", refunded.run_id)
    printed = capsys.readouterr().out
    assert "ask 1 of Support agents" in printed
    assert "issue_refund approved by staff_1" in printed
    assert "Refund \\x1b[2Jplease\n" + " " * 23 + "verdict forged" in printed
    assert printed.endswith("Verdicts that differ: 0.\n")
    assert len(model.requests) == hops
    assert all(query["sql"].startswith("SELECT") for query in queries)


@pytest.mark.parametrize("change", [{"verdict": "allow"}, {"approvals": 2}])
def test_a_verdict_that_differs_exits_1(refunded, capsys, change):
    Rule.objects.filter(priority=10).update(**change)
    with pytest.raises(CommandError) as failure:
        call_command("replay", "--all")
    assert failure.value.returncode == 1
    assert "TODAY" in capsys.readouterr().out


@pytest.mark.parametrize("arguments", [[], ["nonsense"], ["nonsense", "--all"]])
def test_a_wrong_selection_exits_2(db, arguments):
    with pytest.raises(CommandError) as failure:
        call_command("replay", *arguments)
    assert failure.value.returncode == 2
