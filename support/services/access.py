"""Looks up who someone is, and which desks they may use, see and work."""

from dataclasses import replace

from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.utils.translation import gettext

from accounts import roles
from accounts.models import User
from support.desks import registry as desks
from support.guardrail import Caller
from support.models import Rule, SupportRun, statements
from support.services.errors import Forbidden, NotFound

# One query where Django's own checks make four, and never from a cache on the user object.
_IDENTITY = """
    SELECT 'user', CASE WHEN is_superuser THEN 'super' ELSE '' END
      FROM accounts_user WHERE id = %s AND is_active
    UNION ALL
    SELECT 'group', g.name FROM auth_group g
      JOIN accounts_user_groups m ON m.group_id = g.id WHERE m.user_id = %s
    UNION ALL
    SELECT 'permission', t.app_label || '.' || p.codename FROM auth_permission p
      JOIN django_content_type t ON t.id = p.content_type_id
     WHERE p.id IN (
        SELECT permission_id FROM accounts_user_user_permissions WHERE user_id = %s
        UNION ALL
        SELECT gp.permission_id FROM auth_group_permissions gp
          JOIN accounts_user_groups m ON m.group_id = gp.group_id WHERE m.user_id = %s)
"""


def identify(user_id: int) -> Caller:
    rows = statements.fetch(_IDENTITY, *[user_id] * 4)
    return Caller(
        id=user_id,
        groups=roles.with_implied(name for kind, name in rows if kind == "group"),
        permissions=frozenset(name for kind, name in rows if kind == "permission"),
        is_superuser=("user", "super") in rows,
        is_active=any(kind == "user" for kind, _ in rows),
    )


def identify_on(desk: str, user_id: int) -> Caller:
    """As `identify`, but someone who may neither use nor work this desk can call no tool."""
    caller = identify(user_id)
    is_admitted = may_use(caller, desk) or works(caller, desk)
    return caller if is_admitted else replace(caller, is_active=False)


def may_use(caller: Caller, desk: str) -> bool:
    """Return whether this person may have conversations on the desk, old ones included."""
    return caller.has(desks.get(desk).permission)


def install_desk_permissions() -> None:
    """Create the permissions that each desk's name implies, and the one that admits its users."""
    of_runs, of_rules = map(ContentType.objects.get_for_model, (SupportRun, Rule))
    for desk in desks.every():
        wanted = [
            (of_runs, f"view_{desk.name}_desk", f"Can see {desk.in_words}"),
            (of_runs, f"work_{desk.name}_desk", f"Can decide and reply on {desk.in_words}"),
            (of_rules, f"edit_{desk.name}_rules", f"Can edit the rules of {desk.in_words}"),
        ]
        if desk.permission == f"support.use_{desk.name}_desk":
            wanted.append((of_runs, f"use_{desk.name}_desk", f"Can ask {desk.in_words} for help"))
        for kind, codename, name in wanted:
            Permission.objects.get_or_create(
                content_type=kind, codename=codename, defaults={"name": name}
            )


def lock_person(user_id: int) -> None:
    """Lock the person's row until the transaction ends. SQLite has one writer anyway."""
    if statements.is_postgresql():
        statements.execute("SELECT 1 FROM accounts_user WHERE id = %s FOR NO KEY UPDATE", user_id)


def desk_of(caller: Caller) -> str:
    """Return the desk where this person's new conversations go: the last that is meant for them."""
    # Held, not `has`: being a superuser does not make someone an employee.
    theirs = [desk for desk in desks.every() if desk.permission in (None, *caller.permissions)]
    return theirs[-1].name


def desk_for(user: User) -> str:
    return desk_of(identify(user.pk))


def visible_desks(user: User) -> list[str]:
    return [desk for desk in desks.names() if user.has_perm(f"support.view_{desk}_desk")]


def worked_desks(user: User) -> list[str]:
    return [desk for desk in desks.names() if user.has_perm(f"support.work_{desk}_desk")]


def led_desks(user: User) -> list[str]:
    """Return the desks whose rules this person may edit, as the database stands now."""
    caller = identify(user.pk)
    return [desk for desk in desks.names() if caller.has(f"support.edit_{desk}_rules")]


def require_lead(user: User, desk: str) -> None:
    if desk not in led_desks(user):
        raise Forbidden("Only someone who may edit this desk's rules can do that.")


def works(caller: Caller, desk: str) -> bool:
    return caller.has(f"support.work_{desk}_desk")


def require_worker(staff: User, run: SupportRun) -> Caller:
    caller = identify(staff.pk)
    if works(caller, run.desk):
        return caller
    if caller.has(f"support.view_{run.desk}_desk"):
        raise Forbidden(gettext("You can read this desk, but not act on it."))
    raise NotFound(gettext("There is no such conversation."))


def require_owner(user: User, run: SupportRun) -> None:
    if run.customer_id != user.pk or run.erased_at:
        raise NotFound(gettext("There is no such conversation."))
    if not may_use(identify(user.pk), run.desk):
        raise Forbidden(gettext("Your account no longer has access to this conversation."))
