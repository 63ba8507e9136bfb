from functools import cache

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


def unapplied() -> frozenset[tuple[str, str]]:
    """A newer release's migrations do not count, so old servers stay ready during an upgrade."""
    return _shipped().difference(MigrationRecorder(connection).applied_migrations())


@cache
def _shipped() -> frozenset[tuple[str, str]]:
    return frozenset(MigrationLoader(None).graph.nodes)
