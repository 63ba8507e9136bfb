"""How well the builtin provider routes: python benchmarks/routing.py FILE

FILE has a JSON object on each line, with `text` and one of Bitext's support intents as `intent`.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from pathlib import Path

from support.providers.builtin.routing import Router
from support.providers.builtin.shop.intent import route_of
from support.providers.builtin.shop.phrases import EXAMPLES
from support.search.embeddings import embed

# One right route for each intent. The shop has no tool for any listed under help.
INTENTS = {
    "refund": "get_refund",
    "refund_status": "track_refund",
    "order_status": "track_order delivery_period",
    "change_order": "cancel_order change_order",
    "person": "contact_human_agent contact_customer_service complaint",
    "help": """check_refund_policy check_cancellation_fee check_payment_methods delivery_options
        change_shipping_address set_up_shipping_address check_invoice get_invoice payment_issue
        place_order review newsletter_subscription create_account delete_account edit_account
        switch_account recover_password registration_problems""",
}
RIGHT_ROUTE = {intent: route for route, intents in INTENTS.items() for intent in intents.split()}
# The only routes that can lead to `issue_refund` with no further yes from the customer.
REFUNDING = {"refund", "double_charge"}


def report(label, rows, embed, by_intent):
    router = Router(EXAMPLES, embed)
    routed = [(row["intent"], str(route_of(row["text"], router))) for row in rows]
    right = Counter(route for intent, route in routed if route == RIGHT_ROUTE[intent])
    totals = Counter(RIGHT_ROUTE[intent] for intent, _ in routed)
    unasked = sum(route in REFUNDING and intent != "get_refund" for intent, route in routed)
    print(f"{label}: {right.total() / len(rows):.1%} of {len(rows)} right")
    print(f"  on a refunding route without asking for a refund: {unasked}")
    print("  " + ", ".join(f"{route} {right[route]}/{totals[route]}" for route in INTENTS))
    for intent in RIGHT_ROUTE if by_intent else ():
        print(f"  {intent}: {dict(Counter(r for i, r in routed if i == intent).most_common())}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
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
        report("words and embeddings", rows, embed, options.by_intent)
        report("words alone", rows, lambda texts: None, options.by_intent)
