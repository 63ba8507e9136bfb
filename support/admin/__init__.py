"""The staff console. Each module registers its pages: they parse, call a service and present."""

from support.admin import articles, audit, conversations, handoffs, orders, queue, refunds, rules

__all__ = ["articles", "audit", "conversations", "handoffs", "orders", "queue", "refunds", "rules"]
