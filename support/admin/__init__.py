"""The staff console. Each module registers its pages: they parse, call a service and present."""

from support.admin import (
    articles,
    audit,
    controls,
    conversations,
    handoffs,
    it,
    orders,
    queue,
    refunds,
    rules,
    tickets,
)

__all__ = [
    "articles",
    "audit",
    "controls",
    "conversations",
    "handoffs",
    "it",
    "orders",
    "queue",
    "refunds",
    "rules",
    "tickets",
]
