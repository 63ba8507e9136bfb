"""Adds and updates employees, with their roles and devices."""

from typing import IO

from django.contrib.auth.models import Group

from accounts import roles
from accounts.models import User
from support.importers import people
from support.importers.people import Person
from support.importers.table import plain
from support.models import Device
from support.services import audit
from support.services.imports import accounts
from support.services.imports.changes import (
    CHANGED,
    NEW,
    UNCHANGED,
    Changes,
    importing,
    refusing_bad_files,
)


def import_file(file: IO[bytes], *, encoding: str = "", dry_run: bool = False) -> Changes:
    """Someone whom the file leaves out stays as they are."""
    with refusing_bad_files():
        listed = people.read(file, encoding=encoding)
    changes = Changes("People")
    with importing(dry_run=dry_run):
        groups = {plain(group.name): group for group in Group.objects.all()}
        for person in listed:
            known = accounts.by_address([person.email]).get(person.email, [])
            if len(known) > 1:
                raise person.row.fault("email", "more than one account has this address.")
            pk = (
                known[0]
                if known
                else accounts.create([person.email], group=roles.EMPLOYEES)[person.email]
            )
            user = User.objects.get(pk=pk)
            changed = [
                *_set_groups(user, person, groups),
                *_set_devices(user, person),
                *_set_details(user, person),
            ]
            if known:
                changes.count(CHANGED if changed else UNCHANGED, person.email, ", ".join(changed))
            else:
                changes.count(NEW, person.email)
            needs_password = user.is_staff and user.is_active and not user.has_usable_password()
            changes.notes["Staff who need a password from a superuser"] += needs_password
        audit.record("people.imported", counts=changes.counts)
    return changes


def _set_groups(user: User, person: Person, groups: dict[str, Group]) -> list[str]:
    present, wanted = set(user.groups.all()), set()
    for name in person.groups or []:
        if plain(name) not in groups:
            names = ", ".join(sorted(group.name for group in groups.values()))
            raise person.row.fault("groups", f"{name!r} is not one of: {names}.")
        wanted.add(groups[plain(name)])
    if person.groups is None and any(group.name != roles.CUSTOMERS for group in present):
        return []
    wanted = wanted or {groups[plain(roles.EMPLOYEES)]}
    if wanted == present:
        return []
    user.groups.set(wanted)
    was_staff, is_staff = (any(g.name in roles.STAFF_GROUPS for g in s) for s in (present, wanted))
    if is_staff != was_staff and not user.is_superuser:
        user.is_staff = is_staff
        user.save(update_fields=["is_staff"])
    audit.record("person.roles", person=user.pk, roles=sorted(group.name for group in wanted))
    return ["groups"]


def _set_devices(user: User, person: Person) -> list[str]:
    if person.devices is None:
        return []
    present = set(user.devices.all())
    wanted = {
        Device.objects.get_or_create(tag__iexact=tag, defaults={"tag": tag})[0]
        for tag in person.devices
    }
    user.devices.set(wanted)
    return ["devices"] * (wanted != present)


def _set_details(user: User, person: Person) -> list[str]:
    given = {
        "first_name": person.first_name or None,
        "last_name": person.last_name or None,
        "recovery_email": person.recovery_email,
        "is_active": person.is_active,
    }
    changed = {name: v for name, v in given.items() if v not in (None, getattr(user, name))}
    for name, value in changed.items():
        setattr(user, name, value)
    user.save(update_fields=changed)
    return [name.removeprefix("is_").replace("_", " ") for name in changed]
