"""Finds work that is due and that nobody holds, such as what a dead process left."""

import uuid
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from support.models import SupportRun

# How long a wake-up call is given to arrive before another is sent.
GRACE = timedelta(seconds=3)
BATCH = 200


def due_runs() -> list[uuid.UUID]:
    now = timezone.now()
    due = SupportRun.objects.filter(Q(lease_until=None) | Q(lease_until__lte=now), due_at__lte=now)
    return [
        run_id
        for run_id in list(due.order_by("due_at").values_list("id", flat=True)[:BATCH])
        # Conditional, so that of several sweeps only one makes the call.
        if due.filter(pk=run_id).update(due_at=now + GRACE)
    ]
