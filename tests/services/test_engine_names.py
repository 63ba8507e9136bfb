"""The engine names no desk's model, no desk's tool and no channel.

`lint-imports` cannot see these: the models share one package, and a tool's name is a string.
"""

import ast
import re
from pathlib import Path

import pytest
from django.apps import apps

from support import services
from support.desks import registry as desks

# The modules of `support.models` that belong to the shop, to IT and to the channels.
OWNED = {
    *("catalogue", "order_changes", "orders", "refunds", "shopify", "stores"),
    *("access_reviews", "it", "leavers", "tickets"),
    *("mail", "mailboxes", "slack"),
}
# "Web" and "email" are left out, since the engine has pages and sends mail of its own.
CHANNELS = re.compile("slack|widget", re.IGNORECASE)


def forbidden_in(source):
    models = {m.__name__ for m in apps.get_models() if m.__module__.split(".")[-1] in OWNED}
    tools = {tool.name for desk in desks.every() for tool in desk.tools}
    tables = {m._meta.db_table for m in apps.get_models() if m.__name__ in models}
    names, words = set(), set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.alias(name=name) | ast.Attribute(attr=name):
                names.add(name)
            case ast.Constant(value=str(text)):
                words.update(re.findall(r"\w+", text))
    return (names & models) | (words & (tools | tables)) | {*filter(CHANNELS.search, names | words)}


def test_no_service_names_them():
    paths = list(Path(services.__file__).parent.rglob("*.py"))
    assert paths
    assert {path.name: found for path in paths if (found := forbidden_in(path.read_text()))} == {}


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("from support.models import Handoff, Refund", {"Refund"}),
        ("models.Device.objects.all()", {"Device"}),
        ("call.name == 'issue_refund'", {"issue_refund"}),
        ("fetch('SELECT 1 FROM support_order')", {"support_order"}),
        ("run.channel == 'slack' or proof is Proof.SLACK", {"slack", "SLACK"}),
    ],
)
def test_each_way_of_naming_one_is_found(source, found):
    assert forbidden_in(source) == found
