"""Walks every flow, and at each step tries corrections, refusals, nonsense and a person."""

import random

import pytest

from support.desks import registry as desks
from support.models import Ticket
from support.providers.base import LONGEST_CHOICE, MOST_CHOICES
from tests.providers.builtin.talk import Talk

PERSON, QUESTION = "Talk to a person", "Shall I go ahead?"
NONSENSE = ["asdf qwer", "?", "🙂", "purple monkey dishwasher", "0", "yes no maybe", "<b>&</b> *_"]
REFUSALS = ["no", "never mind", "no thanks", "stop", "actually forget it", "No, leave it"]
CORRECTIONS = ["Go back", "go back please", "sorry I meant B201", "only 1", "yes but half", "XL"]
CONTROLS = {PERSON, "Go back", "Something else", "No, leave it", "Another system"}
# A desk may list other tools, which only a language model uses.
GUIDED_TOOLS = {
    *("list_orders", "get_order", "search_products", "get_product", "issue_refund", "cancel_order"),
    *("change_shipping_address", "change_default_address", "change_items", "return_items"),
    *("exchange_items", "list_my_it_records", "list_systems", "reset_password", "provision_access"),
    *("run_device_diagnostic", "execute_remote_command", "create_support_ticket", "end_sessions"),
    *("check_ticket_status", "reply_to_ticket", "unlock_account", "reset_second_factors"),
}
# For each flow, who walks it, and the choices or text that lead to its end.
PATHS = {
    "track": ("cus_2", "B203"),
    "orders": ("cus_2",),
    "request_status": ("cus_2", "B204"),
    "double_charge": ("cus_1", "A100", "Yes"),
    "problem": ("cus_1", "A101", "damaged", "Refund it", "Yes"),
    "refund": ("cus_2", "B204", "Everything", "damaged", "Yes"),
    "cancel": ("cus_2", "B202", "mistake", "Yes"),
    "redirect": ("cus_2", "B202", "Street: 1 Elm Road\nCity: Salem", "Yes"),
    "default_address": ("cus_2", "Street: 1 Elm Road\nCity: Salem\nCountry: Canada", "Yes"),
    "return": ("cus_2", "B204", "mug", "2", "that's all", "fit", "Yes"),
    "exchange": ("cus_2", "B204", "apron", "XL", "that's all", "wrong size", "Yes"),
    "product": ("cus_2", "apron"),
    "password": ("employee", "Yes"),
    "access": ("employee", "Jira", "project", "Yes"),
    "diagnose": ("employee",),
    "restart": ("employee", "Yes"),
    "lock": ("employee", "Yes"),
    "wipe": ("employee", "Yes"),
    "unlock": ("employee", "Yes"),
    "ticket": ("employee", "The projector in room 4 is dead", "Yes"),
    "ticket_status": ("employee",),
    "records": ("employee",),
    "ticket_reply": ("employee", "It happens at home too", "Yes"),
    "unlock_account": ("employee", "Yes"),
    "end_sessions": ("employee", "Yes"),
    "reset_factors": ("employee", "Yes"),
}
FLOWS = {
    flow.name: flow for name in ("shop", "it") for flow in desks.get(name).guide.flows if flow.label
}


def open_ticket_for(flow, shop):
    if flow == "ticket_reply":
        Ticket.objects.create(requester=shop.employee, title="Screen")


def say_and_check(talk, text):
    """Send the message, and check that only an accepted summing-up was filed."""
    shown, accept, before = talk.reply, talk.choices[:1], talk.filed
    talk.say(text)
    new = talk.filed[len(before) :]
    if new:
        assert (QUESTION in shown, [text]) == (True, accept), (shown, text, new)
        named = [
            v for _, given in new for k, v in given.items() if k.endswith("_id") or k == "amount"
        ]
        assert all(value in shown for value in named)
    elif not talk.handoffs:
        assert talk.reply
        assert talk.choices[-1] == PERSON
        assert len(set(talk.choices)) == len(talk.choices) <= MOST_CHOICES
        assert max(map(len, talk.choices)) <= LONGEST_CHOICE
    return new


@pytest.mark.parametrize("name", FLOWS)
def test_at_each_step_nothing_is_filed_unaccepted_and_a_person_is_one_step_away(shop, name):
    chance, (speaker, *path) = random.Random(name), PATHS[name]
    open_ticket_for(name, shop)
    talk = Talk(getattr(shop, speaker))
    say_and_check(talk, FLOWS[name].label)
    for part in path:
        for pool in (NONSENSE, CORRECTIONS):
            with talk.aside():
                say_and_check(talk, chance.choice(pool))
                if onward := [label for label in talk.choices if label not in CONTROLS]:
                    say_and_check(talk, chance.choice(onward))
        with talk.aside():
            say_and_check(talk, chance.choice(REFUSALS))
            say_and_check(talk, "yes")
        with talk.aside():
            talk.say(PERSON)
            assert (talk.handoffs, talk.filed) == (["customer_request"], [])
        filed = say_and_check(talk, next((c for c in talk.choices if part in c), part))
        assert bool(filed) == (part == "Yes")
    assert not talk.calls.filter(state__in=["denied", "failed"]).exists()


def test_the_flows_use_every_tool_that_the_guide_knows(shop):
    used = set()
    for name, (speaker, *path) in PATHS.items():
        talk = Talk(getattr(shop, speaker))
        with talk.aside():
            open_ticket_for(name, shop)
            talk.say(FLOWS[name].label)
            for part in path:
                talk.say(next((c for c in talk.choices if part in c), part))
            if name == "ticket":
                talk.say("Check on a ticket or request")
            used |= set(talk.calls.values_list("name", flat=True))
    talk = Talk(shop.cus_2, "hello", "change the apron in B201 to an L, I have grown", "yes")
    used |= set(talk.calls.values_list("name", flat=True))
    assert used >= GUIDED_TOOLS
