"""How well the builtin provider routes: python benchmarks/routing.py {shop,it} FILE

FILE has a JSON object on each line, with `text` and `intent`: one of Bitext's support intents for
the shop, or one of those of Rasa's helpdesk assistant for the IT desk.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from pathlib import Path

from support.providers.builtin.conversation import Conversation
from support.providers.builtin.it.dialogue import ITDesk
from support.providers.builtin.routing import Router
from support.providers.builtin.shop.dialogue import ShopDesk
from support.search.embeddings import embed

DESKS = {"shop": ShopDesk, "it": ITDesk}
# One right route for each intent that has a route.
INTENTS = {
    "shop": {
        "refund": "get_refund",
        "refund_status": "track_refund",
        "order_status": "track_order delivery_period",
        "change_order": "cancel_order change_order",
        "person": "contact_human_agent contact_customer_service complaint",
        # The shop has no tool for any of these.
        "help": """check_refund_policy check_cancellation_fee check_payment_methods delivery_options
            change_shipping_address set_up_shipping_address check_invoice get_invoice payment_issue
            place_order review newsletter_subscription create_account delete_account edit_account
            switch_account recover_password registration_problems""",
    },
    # Of the rest, affirm, deny and inform answer a question, and out_of_scope asks for nothing.
    "it": {
        "password": "password_reset",
        "problem": "problem_email",
        "new_ticket": "open_incident",
        "ticket_status": "incident_status",
        "person": "human_handoff",
        "introduction": "greet help bot_challenge",
        "thanks": "thank goodbye",
    },
}
# Both answer with what the assistant can do, but only `about` says that it is no person.
INTRODUCTIONS = {"greet": {"greeting"}, "help": {"greeting", "about"}, "bot_challenge": {"about"}}
# The routes that can lead to a refund, a grant, a lock or a wipe with no further yes.
ACTING = {"refund", "double_charge", "access", "lock", "wipe"}


def report(label, desk_name, rows, embed, by_intent):
    kind, routes = DESKS[desk_name], INTENTS[desk_name]
    wanted = {intent: route for route, intents in routes.items() for intent in intents.split()}
    desk = kind(Conversation(frozenset()), Router(kind.examples, embed))
    routed = [(row["intent"], str(desk.route(row["text"]))) for row in rows]
    scored = [(intent, route) for intent, route in routed if intent in wanted]
    right = Counter(wanted[i] for i, route in scored if route in INTRODUCTIONS.get(i, {wanted[i]}))
    totals = Counter(wanted[intent] for intent, _ in scored)
    unasked = sum(route in ACTING and intent != "get_refund" for intent, route in routed)
    print(f"{label}: {right.total() / len(scored):.1%} of {len(scored)} right")
    print(f"  on an acting route without asking for it, of all {len(rows)}: {unasked}")
    print("  " + ", ".join(f"{route} {right[route]}/{totals[route]}" for route in routes))
    for intent in dict(routed) if by_intent else ():
        print(f"  {intent}: {dict(Counter(r for i, r in routed if i == intent).most_common())}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("desk", choices=DESKS)
    parser.add_argument("file", type=Path)
    parser.add_argument("--by-intent", action="store_true", help="show where each intent went")
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.file.read_bytes().splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="config.settings", ENV_FILE=os.devnull, DATA_DIR=scratch
        )
        if embed([]) is None:
            raise SystemExit("The embedding model is not available.")
        report("words and embeddings", options.desk, rows, embed, options.by_intent)
        report("words alone", options.desk, rows, lambda texts: None, options.by_intent)
