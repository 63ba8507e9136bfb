"""A Stripe and a model that misbehave."""

import queue
import random
from collections import Counter

from tests.fakes.anthropic import Answer, Failure, FakeAnthropic, tool_use
from tests.fakes.stripe import FakeStripe

STRIPE_TIMEOUT = 1
# Dealt in turn, so that a short trial meets the worst of them too.
FIRST_ATTEMPTS = ["hang", "slow", "drop", "429", "500-paid", "lost", "500", "pending", *[None] * 8]


class HostileStripe(FakeStripe):
    """Forgets each key as soon as it has answered, so that a repeat always pays again."""

    def __init__(self):
        late = 2 * STRIPE_TIMEOUT
        super().__init__(forgets_keys=True, hang_seconds=4 * late, slow_seconds=late)
        self.dealt = Counter()
        self.just_paid = queue.SimpleQueue()
        self.is_aiming = False
        self._seen = set()

    def next_fault(self, params):
        with self._lock:
            if params["payment_intent"] in self._seen:
                return None
            fault = FIRST_ATTEMPTS[len(self._seen) % len(FIRST_ATTEMPTS)]
            self._seen.add(params["payment_intent"])
            self.dealt[fault] += 1
            return fault

    def settle_all(self):
        """Call it often. There is no webhook, and an old refund is polled minutes apart."""
        for refund in self.refunds:
            self.settle(refund, "succeeded")

    def on_paid(self, request):
        if self.is_aiming:
            self.just_paid.put(request.headers["Authorization"].removeprefix("Bearer "))
            self.pause(0.2)


class FlakyModel(FakeAnthropic):
    """Reads the order, asks for the refund, and replies. About one request in seven fails."""

    def __init__(self, seed):
        super().__init__(self._answer)
        self.heard = set()
        self.failures = 0
        self._random = random.Random(seed)

    def _answer(self, body):
        blocks = [block for message in body["messages"] for block in message["content"]]
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        self.heard.update(texts)
        _, amount, _, order = next(text for text in texts if text.startswith("Refund ")).split()
        used = sum(block["type"] == "tool_use" for block in blocks)
        steps = [
            tool_use("get_order", order_id=order),
            tool_use("issue_refund", order_id=order, amount=amount, reason="It arrived broken"),
            "That is where things stand.",
        ]
        fault = self._random.choice(["overloaded", "drop", "close", "error", *[None] * 24])
        self.failures += fault is not None
        return Failure(529) if fault == "overloaded" else Answer(steps[min(used, 2)], fault=fault)
