"""The handoff inbox. Its rows open the conversation's page."""

from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html

from support.admin import cells
from support.admin.base import EvidenceAdmin, ShowFilter, staff_of, visible_desks, worked_desks
from support.models import Handoff, Message, SupportRun


def _open(handoffs: QuerySet[Handoff]) -> QuerySet[Handoff]:
    # The status says the same as `closed_at`, and has an index.
    return handoffs.filter(closed_at=None, run__status=SupportRun.Status.HANDED_OFF)


class InboxFilter(ShowFilter):
    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("open", "Open"), ("unclaimed", "Unclaimed"), ("mine", "Mine"), ("ended", "Ended")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Handoff]) -> QuerySet[Handoff]:
        match self.value():
            case "unclaimed":
                return _open(queryset).filter(claimed_by=None)
            case "mine":
                return _open(queryset).filter(claimed_by=staff_of(request))
            case "ended":
                return queryset.exclude(closed_at=None)
        return _open(queryset)


@admin.register(Handoff)
class InboxAdmin(EvidenceAdmin[Handoff]):
    nav_label = "Handoffs"
    nav_position = 20
    list_filter = [InboxFilter, "reason"]
    list_display_links = None
    search_fields = ["run__title", "run__customer__username", "run__customer__email"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Handoff]:
        people = [Message.Role.USER, Message.Role.STAFF]
        latest = Message.objects.filter(run=OuterRef("run"), role__in=people).order_by("-id")
        inbox = super().get_queryset(request).filter(run__desk__in=visible_desks(request))
        return inbox.select_related("run__customer", "claimed_by").annotate(
            last_word=Subquery(latest.values("role")[:1])
        )

    def waiting(self, request: HttpRequest) -> QuerySet[Handoff] | None:
        if not (desks := worked_desks(request)):
            return None
        for_me = Q(claimed_by=None) | Q(claimed_by=staff_of(request))
        return _open(self.get_queryset(request)).filter(for_me, run__desk__in=desks)

    def get_ordering(self, request: HttpRequest) -> list[str]:
        return ["-created_at" if request.GET.get("show") == "ended" else "created_at"]

    def get_list_display(self, request: HttpRequest) -> Any:
        desks = worked_desks(request)

        @admin.display(description="With")
        def holder(handoff: Handoff) -> str:
            if handoff.claimed_by or handoff.closed_at or handoff.run.desk not in desks:
                return str(handoff.claimed_by or "Nobody")
            return cells.post_button("support_supportrun_change", handoff.run_id, "claim", "Claim")

        return ["conversation", "person", "why", "handed_off", "turn", holder]

    @admin.display
    def conversation(self, handoff: Handoff) -> str:
        title = cells.link("support_supportrun_change", handoff.run_id, handoff.run)
        return format_html("<strong>{}</strong>", title)

    @admin.display
    def person(self, handoff: Handoff) -> str:
        return str(handoff.run.customer)

    @admin.display
    def why(self, handoff: Handoff) -> str:
        return cells.badge(handoff.reason, handoff.get_reason_display())

    @admin.display(ordering="created_at")
    def handed_off(self, handoff: Handoff) -> str:
        return cells.age(handoff.created_at)

    @admin.display(description="State")
    def turn(self, handoff: Handoff) -> str:
        if handoff.closed_at:
            return cells.badge("closed", "Ended")
        if getattr(handoff, "last_word", None) == Message.Role.STAFF:
            return cells.badge("active", "Answered")
        return cells.badge("pending", "Needs a reply")

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        return redirect("admin:support_supportrun_change", self.find(request, object_id).run_id)
