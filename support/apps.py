from typing import Any

from django.apps import AppConfig, apps
from django.conf import settings
from django.db import connection, transaction
from django.db.models.signals import post_migrate, post_save


class SupportConfig(AppConfig):
    name = "support"

    def ready(self) -> None:
        post_migrate.connect(_finish_migrating, sender=self)
        post_save.connect(_after_saving_user, sender=settings.AUTH_USER_MODEL)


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


def _after_saving_user(instance: Any, **kwargs: Any) -> None:
    from support.services import people

    # A chore does the same, for a change that sends no signal or a process that dies first.
    if not instance.is_active:
        transaction.on_commit(people.cancel_calls_of_inactive, robust=True)
