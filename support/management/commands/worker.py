from typing import Any

from django.core.management import BaseCommand

from support.runtime import process


class Command(BaseCommand):
    help = "Resume runs, send email and do all other background work."

    def handle(self, **options: Any) -> None:
        process.require_migrated()
        process.run(listener=None, with_worker=True)
