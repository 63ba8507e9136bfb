"""The page between choosing requests and deciding them.

It posts the id and version of each request that it showed, so "select all" cannot reach one
that arrived later, and an edit made meanwhile is refused.
"""

from collections import defaultdict

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from support.admin import evidence, review
from support.admin.base import EvidenceAdmin, staff_of
from support.admin.forms import ApproveForm, DeclineForm
from support.models import ToolCall
from support.services import approvals
from support.services.errors import ServiceError
from support.text import storable

MOST_AT_ONCE = 50
FORMS = {"approve": ApproveForm, "decline": DeclineForm}


def ask(
    queue: EvidenceAdmin[ToolCall],
    request: HttpRequest,
    verb: str,
    chosen: QuerySet[ToolCall],
    form: ApproveForm | None = None,
) -> HttpResponse:
    staff = staff_of(request)
    calls = list(chosen.order_by("created_at")[:MOST_AT_ONCE])
    waiting = approvals.waiting_for(staff).filter(pk__in=[call.pk for call in calls])
    answerable = set(waiting.values_list("pk", flat=True))
    if verb == "decline":
        answerable |= {call.pk for call in calls if review.may_decline(staff, call)}
    return queue.page(
        request,
        "confirm",
        title=f"{verb.capitalize()} requests",
        verb=verb,
        form=form or FORMS[verb](),
        rows=[
            (call, evidence.warnings(call, approvals.present_facts(call)))
            for call in calls
            if call.pk in answerable
        ],
        skipped=[(c, approvals.why_not(staff, c)) for c in calls if c.pk not in answerable],
        left_over=chosen.count() - len(calls),
    )


def respond(queue: EvidenceAdmin[ToolCall], request: HttpRequest, verb: str) -> HttpResponse:
    visible = queue.get_queryset(request)
    if request.method != "POST":
        return ask(
            queue, request, verb, visible.filter(pk__in=map(storable, request.GET.getlist("call")))
        )

    versions = _versions_seen(request)
    chosen = visible.filter(pk__in=versions)
    form = FORMS[verb](request.POST)
    if not form.is_valid():
        return ask(queue, request, verb, chosen, form)

    by_run = defaultdict(list)
    for call in chosen.order_by("created_at"):
        by_run[call.run_id].append(call)
    decided: list[ToolCall] = []
    for run_id, calls in by_run.items():
        decisions = [
            {"toolUseId": call.pk, "version": versions[call.pk], **form.decision()}
            for call in calls
        ]
        try:
            decided += approvals.record(run_id=run_id, staff=staff_of(request), decisions=decisions)
        except ServiceError as refusal:
            names = "; ".join(f"“{call}”" for call in calls)
            messages.error(request, f"Not {verb}d: {names}. {refusal}")
    if not by_run:
        messages.warning(request, "No request was selected, so nothing was decided.")
    review.announce(request, decided)
    return redirect("admin:support_toolcall_changelist")


def _versions_seen(request: HttpRequest) -> dict[str, int]:
    pairs = (storable(seen).partition(":") for seen in request.POST.getlist("seen"))
    try:
        return {call_id: int(version) for call_id, _, version in pairs}
    except ValueError:
        raise BadRequest("Each request needs the version that was seen.") from None
