"""Signing in without a password, which staff never can."""

from typing import Any

from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.models import Permission
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts import roles
from accounts.models import User

BACKEND = "accounts.links.Backend"


def eligible() -> QuerySet[User]:
    """By what they may do as well as by the staff flag, since the API never looks at that."""
    harmless = {*roles.PERMISSIONS[roles.CUSTOMERS], *roles.PERMISSIONS[roles.EMPLOYEES]}
    powers = Permission.objects.filter(content_type__app_label__in=["support", "accounts", "auth"])
    powers = powers.exclude(codename__in=harmless)
    has_power = Exists(powers.filter(user=OuterRef("pk"))) | Exists(
        powers.filter(group__user=OuterRef("pk"))
    )
    return User.objects.filter(~Q(has_power), is_active=True, is_staff=False, is_superuser=False)


class Backend(BaseBackend):
    def get_user(self, user_id: Any) -> User | None:
        """Asked on each request, so the session ends if its owner becomes staff."""
        return eligible().filter(pk=user_id).first()


class _Tokens(PasswordResetTokenGenerator):
    key_salt = "accounts.links"

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        # Signing in changes `last_login`, and so spends every link sent before.
        last_login = user.last_login and user.last_login.timestamp()
        return f"{user.pk} {user.password} {user.email} {last_login} {timestamp}"


tokens = _Tokens()
