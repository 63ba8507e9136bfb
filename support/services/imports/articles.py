from pathlib import Path

from support.importers import articles
from support.models import Article
from support.services import audit
from support.services.imports.changes import (
    CHANGED,
    NEW,
    UNCHANGED,
    Changes,
    importing,
    refusing_bad_files,
)


def import_path(
    path: Path, *, audience: str = "", encoding: str = "", dry_run: bool = False
) -> Changes:
    """An article's own audience comes first, then `audience`, then the one that it has now."""
    with refusing_bad_files():
        records = articles.read(path, encoding=encoding)
    changes = Changes("Articles")
    with importing(dry_run=dry_run):
        stored = Article.objects.in_bulk([record.slug for record in records], field_name="slug")
        for record in records:
            article = stored.get(record.slug) or Article(slug=record.slug)
            wanted = (record.title, record.body, record.audience or audience or article.audience)
            if wanted == (article.title, article.body, article.audience):
                changes.count(UNCHANGED, record.slug)
                continue
            changes.count(CHANGED if article.pk else NEW, record.slug, f"for {wanted[2]}")
            article.title, article.body, article.audience = wanted
            article.save()
        audit.record("articles.imported", counts=changes.counts)
    return changes
