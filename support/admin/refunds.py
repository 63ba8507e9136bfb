"""Refunds, opening on those that staff still have to pay."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import BadRequest
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from support.admin import cells, evidence
from support.admin.base import (
    EvidenceAdmin,
    ShowFilter,
    showing_refusals,
    staff_of,
    visible_desks,
    worked_desks,
)
from support.admin.forms import PaidForm
from support.models import Desk, Refund
from support.services import refunds

OWED = Refund.Status.OWED


class OwedFilter(ShowFilter):
    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("owed", "Owed"), ("mine", "Owed, claimed by me"), ("all", "Every refund")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Refund]) -> QuerySet[Refund]:
        match self.value():
            case "owed":
                return queryset.filter(status=OWED)
            case "mine":
                return queryset.filter(status=OWED, claimed_by=staff_of(request))
        return queryset


@admin.register(Refund)
class RefundAdmin(EvidenceAdmin[Refund]):
    nav_label = "Refunds"
    nav_position = 30
    list_filter = [OwedFilter]
    search_fields = ["order__number", "order__customer__email", "reference"]

    def has_view_permission(self, request: HttpRequest, obj: Refund | None = None) -> bool:
        return super().has_view_permission(request, obj) and Desk.SHOP in visible_desks(request)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Refund]:
        related = ("order__customer", "approved_by", "claimed_by")
        return super().get_queryset(request).select_related(*related)

    def waiting(self, request: HttpRequest) -> QuerySet[Refund] | None:
        if Desk.SHOP not in worked_desks(request):
            return None
        for_me = Q(claimed_by=None) | Q(claimed_by=staff_of(request))
        return self.get_queryset(request).filter(for_me, status=OWED)

    def get_ordering(self, request: HttpRequest) -> list[str]:
        return ["-id" if request.GET.get("show") == "all" else "created_at"]

    def get_list_display(self, request: HttpRequest) -> Any:
        can_work = Desk.SHOP in worked_desks(request)

        @admin.display(description="With")
        def holder(refund: Refund) -> str:
            if refund.claimed_by or refund.status != OWED or not can_work:
                return str(refund.claimed_by or "Nobody")
            return cells.post_button("support_refund_change", refund.pk, "claim", "Claim")

        return ["__str__", "customer", "state", "approved", "approver", holder]

    @admin.display
    def customer(self, refund: Refund) -> str:
        return str(refund.order.customer)

    @admin.display(description="Status")
    def state(self, refund: Refund) -> str:
        return cells.badge(refund.status, refund.get_status_display())

    @admin.display(ordering="created_at")
    def approved(self, refund: Refund) -> str:
        return cells.age(refund.created_at)

    @admin.display(description="By")
    def approver(self, refund: Refund) -> str:
        return str(refund.approved_by or "A rule")

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        refund, staff = self.find(request, object_id), staff_of(request)
        verb = request.POST.get("do")
        form = PaidForm(request.POST if verb == "paid" else None)
        if request.method == "POST" and not form.errors:
            with showing_refusals(request):
                match verb:
                    case "claim":
                        refunds.claim(refund_id=refund.pk, staff=staff)
                    case "release":
                        refunds.release(refund_id=refund.pk, staff=staff)
                    case "paid":
                        refunds.mark_paid(refund_id=refund.pk, staff=staff, **form.cleaned_data)
                        messages.success(request, f"Marked as paid: {refund}.")
                        return redirect("admin:support_refund_changelist")
                    case _:
                        raise BadRequest("The form did not say what to do.")
            return redirect(request.path)
        return self.page(
            request,
            "refund",
            title=f"Refund of {refund}",
            refund=refund,
            statement=evidence.order_statement(refund.order),
            can_pay=refund.status == OWED and Desk.SHOP in worked_desks(request),
            form=form,
        )
