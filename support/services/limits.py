"""Stops the agent when it is paused, a run is too long or the day's budget is spent."""

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext

from accounts.models import User
from config import prices
from support.guardrail import Proof
from support.models import Controls, Handoff, SupportRun, statements
from support.providers.base import Usage
from support.services import access, audit, daily_counts, escalation
from support.services.errors import Forbidden
from support.services.locking import locked, writer_queue

Reason = Handoff.Reason

MAX_HOPS = 8
WARNING_SHARE = 0.8
# The rest of the day's budget is kept for people whom we know.
VISITORS_SHARE = 0.5

_PAUSED = Reason.AGENT_PAUSED, "The agent was paused in the console."
_VISITORS_SPEND = "microdollars spent on visitors"
_SPEND = """
    UPDATE support_controls SET spend_day = %s,
        spent_microdollars = CASE WHEN spend_day = %s THEN spent_microdollars ELSE 0 END + %s
"""


def controls() -> Controls:
    [present] = statements.select(Controls, "id = 1")
    return present


def reached(run: SupportRun, present: Controls) -> tuple[str, str] | None:
    """Return the reason and summary for a handoff if a limit is reached, or else None."""
    if run.hops >= MAX_HOPS:
        return Reason.HOP_LIMIT, f"The agent took {MAX_HOPS} steps without finishing."
    if run.context_tokens >= settings.SUPPORT_CONVERSATION_TOKENS:
        return Reason.TOO_LONG, f"The conversation has reached {run.context_tokens:,} tokens."
    if present.is_paused:
        return _PAUSED
    if share_spent(present) >= 1 and any(price_of(settings.SUPPORT_MODEL)):
        return Reason.SPEND_LIMIT, "Today's budget for the model is spent."
    if run.identified_by == Proof.NONE and _visitors_have_spent_their_share():
        return (
            Reason.SPEND_LIMIT,
            "Visitors have spent their share of today's budget.",
        )
    return None


def _visitors_have_spent_their_share() -> bool:
    share: float = settings.SUPPORT_DAILY_SPEND_USD * VISITORS_SHARE * 1_000_000
    return any(price_of(settings.SUPPORT_MODEL)) and daily_counts.used(_VISITORS_SPEND) >= share


def is_spent() -> bool:
    """Return whether today's budget allows no more requests to the model."""
    return share_spent(controls()) >= 1 and any(price_of(settings.SUPPORT_MODEL))


def share_spent(present: Controls) -> float:
    budget: float = settings.SUPPORT_DAILY_SPEND_USD
    return present.spent_today / 1_000_000 / budget if budget > 0 else 1.0


def price_of(model: str) -> tuple[float, float, float]:
    """Returns the dollars for a million tokens of input, of output and of cache reads."""
    listed: dict[str, prices.Price] = settings.SUPPORT_PRICES
    if model in listed:
        price_in, price_out, *given = listed[model]
        share = prices.CHEAPER_CACHE_READS.get(model, prices.CACHE_READ_SHARE)
        return price_in, price_out, given[0] if given else price_in * share
    is_claude = model.startswith("anthropic:")
    if not (is_claude or (model.startswith("openai:") and settings.OPENAI_API_KEY)):
        return 0, 0, 0
    # The guess is high on purpose, so that the day's limit holds.
    known = [prices.UNLISTED, *listed.values()]
    price_in, price_out = max(price[0] for price in known), max(price[1] for price in known)
    # Other vendors' discounts for cached tokens vary, and some give none.
    return price_in, price_out, price_in * (prices.CACHE_READ_SHARE if is_claude else 1)


def microdollars(model: str, usage: Usage) -> int:
    """Returns the cost of one hop, in millionths of a dollar."""
    price_in, price_out, price_cached = price_of(model)
    cost = (
        (usage.input_tokens + usage.cache_write_tokens * prices.CACHE_WRITE_SHARE) * price_in
        + usage.cache_read_tokens * price_cached
        + usage.output_tokens * price_out
    )
    prompt = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
    threshold, factor = prices.LONG_PROMPTS.get(model, (0, 1))
    return round(cost * factor if prompt > threshold else cost)


def spend(amount: int, *, is_for_visitor: bool = False) -> None:
    """Add to today's spend. Every hop writes this row, so call it outside any transaction."""
    if amount:
        today = timezone.localdate().isoformat()
        with writer_queue():
            statements.execute(_SPEND, today, today, amount)
        if is_for_visitor:
            daily_counts.add(_VISITORS_SPEND, amount)


def set_paused(*, staff: User, is_paused: bool) -> None:
    if not access.identify(staff.pk).has("support.pause_agent"):
        raise Forbidden(gettext("You cannot pause or resume the agent."))
    with transaction.atomic():
        if Controls.objects.exclude(is_paused=is_paused).update(is_paused=is_paused):
            audit.record("agent.paused" if is_paused else "agent.resumed", actor_id=staff.pk)
    if is_paused:
        # Replies in flight are dropped too: whoever pauses the agent wants it to stop now.
        busy = SupportRun.objects.filter(awaits_model=True, due_at__isnull=False)
        for run_id in list(busy.values_list("id", flat=True)):
            with locked(run_id) as run:
                if run.owes_answer:
                    escalation.hand_off(run, *_PAUSED, actor_id=staff.pk)
