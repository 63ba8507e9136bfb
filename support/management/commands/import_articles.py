from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from support.management.importing import ImportCommand
from support.models import Article
from support.search import articles as search
from support.services.imports import articles
from support.services.imports.changes import Changes


class Command(ImportCommand):
    help = "Import help articles from a folder of Markdown or HTML, or from a CSV or xlsx file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", metavar="PATH")
        super().add_arguments(parser)
        parser.add_argument(
            "--audience",
            choices=Article.Audience.values,
            help="For articles that name none. New ones are for customers by default.",
        )

    def run(self, **options: Any) -> Changes:
        return articles.import_path(
            Path(options["path"]),
            audience=options["audience"] or "",
            encoding=options["encoding"],
            dry_run=options["dry_run"],
        )

    def handle(self, **options: Any) -> None:
        super().handle(**options)
        if not options["dry_run"]:
            self.stderr.write(
                "Preparing them for search. If you stop this, servers finish it.", str
            )
            search.warm()
