from typing import Any

from django.apps import AppConfig, apps
from django.db import connection
from django.db.models.signals import post_migrate


class SupportConfig(AppConfig):
    name = "support"

    def ready(self) -> None:
        post_migrate.connect(_finish_migrating, sender=self)


def _finish_migrating(**kwargs: Any) -> None:
    from django.contrib.auth.management import create_permissions
    from django.db.migrations.executor import MigrationExecutor

    from accounts import roles
    from support.models import Controls, audit
    from support.services import policy

    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return  # Migrated only part of the way, so the tables are not the ones we know.
    create_permissions(apps.get_app_config("support"), verbosity=0)
    roles.create_groups()
    Controls.objects.get_or_create(pk=1)
    policy.install_shipped()
    audit.set_sealed(True)
