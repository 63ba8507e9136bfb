"""Finding one person, all that is stored of them, and what follows when they are deactivated."""

from typing import Any

from django.db.models import Q

from accounts.models import User
from support import money
from support.models import Order, SupportRun, ToolCall
from support.services import audit, calls
from support.services.errors import Invalid, NotFound
from support.services.locking import locked, wake
from support.text import storable


def find(name: str) -> User:
    """By username, or else by address."""
    name = storable(name.strip())
    found = list(User.objects.filter(username=name) or User.objects.filter(email__iexact=name))
    if not name or not found:
        raise NotFound(f"Nobody has the username or address {name!r}.")
    if len(found) > 1:
        usernames = ", ".join(user.username for user in found)
        raise Invalid(f"Several accounts have that address. Give a username: {usernames}.")
    return found[0]


def cancel_calls_of_inactive() -> None:
    waiting = ToolCall.objects.filter(
        Q(caller__is_active=False) | Q(run__customer__is_active=False),
        state=ToolCall.State.PENDING,
    )
    for run_id in set(waiting.values_list("run_id", flat=True)):
        with locked(run_id) as run:
            for call in waiting.filter(run=run):
                call.run = run
                calls.cancel(
                    call, "The account was deactivated, so this was cancelled:", actor_id=None
                )
            calls.update_status(run, calls.open_calls(run))
            if not run.customer.is_active:
                run.has_news = False  # Nobody is there to hear the model.
            wake(run)


def export(user: User) -> dict[str, Any]:
    """Without staff's private notes, which can be about other people too."""
    audit.record("person.exported", person=user.pk)
    fields = ("username", "first_name", "last_name", "email", "recovery_email")
    return {
        "person": {
            **{name: getattr(user, name) for name in (*fields, "date_joined", "last_login")},
            "groups": list(user.groups.values_list("name", flat=True)),
        },
        "orders": [_order(order) for order in user.orders.order_by("created_at")],
        "conversations": [
            _run(run) for run in user.runs.filter(erased_at=None).order_by("created_at")
        ],
        "devices": list(user.devices.values("tag", "model", "state", "os", "reported_at")),
        "access": list(user.grants.values("system__name", "status", "created_at", "revoked_at")),
        "tickets": [
            {
                "number": ticket.number,
                **{n: getattr(ticket, n) for n in ("title", "description", "status", "created_at")},
                "replies": list(ticket.notes.filter(is_private=False).values("text", "created_at")),
            }
            for ticket in user.tickets.all()
        ],
    }


def _order(order: Order) -> dict[str, Any]:
    def rows(related: Any, *names: str) -> list[dict[str, Any]]:
        return [
            row | {"amount": money.plain(row["amount"], order.currency)}
            for row in related.values("amount", *names)
        ]

    names = ("number", "status", "currency", "items", "tracking", "created_at", "delivered_at")
    return {
        **{name: getattr(order, name) for name in names},
        "total": money.plain(order.total, order.currency),
        "refunded_elsewhere": money.plain(order.refunded_elsewhere, order.currency),
        "payments": rows(order.payments, "reference", "paid_at"),
        "refunds": rows(order.refunds, "reason", "status", "created_at"),
    }


def _run(run: SupportRun) -> dict[str, Any]:
    return {
        **{name: getattr(run, name) for name in ("id", "desk", "status", "rating", "created_at")},
        "messages": list(run.messages.values("role", "text", "created_at")),
        "calls": list(run.calls.values("name", "input", "state", "outcome", "created_at")),
        "handoffs": list(run.handoffs.values("reason", "summary", "created_at")),
    }
