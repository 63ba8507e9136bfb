"""The audit log, newest first."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from support.admin import cells, evidence
from support.admin.base import EvidenceAdmin, visible_desks
from support.models import AuditEntry, Desk


class DateFilter(admin.DateFieldListFilter):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.title = "date"


@admin.register(AuditEntry)
class AuditAdmin(EvidenceAdmin[AuditEntry]):
    nav_label = "Audit log"
    nav_position = 80
    list_display = ["at", "who", "action", "about", "details"]
    fields = ["at", "who", "action", "about", "details"]
    list_filter = [("at", DateFilter)]
    list_select_related = ["actor", "call"]
    search_fields = ["^action", "=actor__username"]
    search_help_text = "The start of an action, or a whole username."
    ordering = ["-id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[AuditEntry]:
        entries, desks = super().get_queryset(request), visible_desks(request)
        if set(desks) == set(Desk.values):
            return entries
        return entries.filter(Q(run=None) | Q(run__desk__in=desks))

    @admin.display
    def who(self, entry: AuditEntry) -> str:
        return str(entry.actor or "Countersign")

    @admin.display
    def about(self, entry: AuditEntry) -> str:
        if entry.call:
            return cells.link("support_toolcall_change", entry.call_id, entry.call)
        if entry.run_id:
            return cells.link("support_supportrun_change", entry.run_id, "A conversation")
        return ""

    @admin.display
    def details(self, entry: AuditEntry) -> str:
        return "; ".join(f"{name}: {value}" for name, value in evidence.in_words(entry.data))
