import textwrap
from argparse import ArgumentParser
from collections.abc import Iterable
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.utils import timezone

from support.evaluation import replay
from support.models import SupportRun
from support.services import policy
from support.services.errors import NotFound
from support.services.locking import parse_id
from support.text import printable


class Command(BaseCommand):
    help = (
        "Print runs as timelines, judging each recorded call under today's rules. "
        "Exits 1 if a verdict differs."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run_ids", nargs="*", metavar="RUN_ID")
        parser.add_argument("--all", action="store_true", dest="everything")

    def handle(self, *, run_ids: list[str], everything: bool, **options: Any) -> None:
        if bool(run_ids) == everything:
            raise CommandError("Give either run ids or --all.", returncode=2)
        runs: Iterable[SupportRun] = (
            SupportRun.objects.filter(erased_at=None).order_by("created_at").iterator()
            if everything
            else [_find(run_id) for run_id in run_ids]
        )
        rules = policy.rules_for()
        count = differences = 0
        for run in runs:
            steps = replay.timeline(run, rules)
            self._print(run, steps)
            count += 1
            differences += sum(step.differs for step in steps)
        self.stdout.write(f"Runs replayed: {count}. Verdicts that differ: {differences}.")
        if differences:
            raise CommandError("Today's guardrail would decide differently.", returncode=1)

    def _print(self, run: SupportRun, steps: list[replay.Step]) -> None:
        began = f"{timezone.localtime(run.created_at):%Y-%m-%d %Z}"
        self.stdout.write(
            f"Run {run.pk}  {run.desk}  {run.customer.username}  {began}  {run.status}"
        )
        for step in steps:
            head = f"{'!' if step.differs else ' '} {timezone.localtime(step.at):%H:%M:%S}  "
            # Indented, so that a line break in someone's text cannot pass for a step.
            body = textwrap.indent(printable(step.text), " " * 23).lstrip(" ")
            self.stdout.write(f"{head}{step.kind:<11}{body}")
        self.stdout.write("")


def _find(run_id: str) -> SupportRun:
    try:
        return SupportRun.objects.get(pk=parse_id(run_id))
    except (NotFound, SupportRun.DoesNotExist):
        raise CommandError(f"There is no run {run_id!r}.", returncode=2) from None
