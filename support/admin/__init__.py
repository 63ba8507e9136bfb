"""The staff console. Each module registers its pages: they parse, call a service and present."""

from support.admin import (
    added_tools,
    articles,
    audit,
    controls,
    conversations,
    handoffs,
    it,
    orders,
    overview,
    queue,
    refunds,
    rules,
    tickets,
)

__all__ = [
    "added_tools",
    "articles",
    "audit",
    "controls",
    "conversations",
    "handoffs",
    "it",
    "orders",
    "overview",
    "queue",
    "refunds",
    "rules",
    "tickets",
]
