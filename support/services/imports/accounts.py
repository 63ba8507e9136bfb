"""Finds people by their address, and makes accounts for new ones."""

import secrets
from collections import defaultdict
from collections.abc import Collection

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import Group
from django.db.models.functions import Lower

from accounts import roles
from accounts.models import User
from support.services.imports import bulk


def by_address(addresses: Collection[str]) -> dict[str, list[int]]:
    """Addresses are in lower case. Staff come last, where one is shared."""
    people = User.objects.annotate(address=Lower("email")).filter(address__in=addresses)
    found = defaultdict(list)
    for address, pk in people.order_by("is_staff", "pk").values_list("address", "pk"):
        found[address].append(pk)
    return dict(found)


def create(addresses: Collection[str], *, group: str) -> dict[str, int]:
    """They have no password, and their username is their address where that is free."""
    taken = set(User.objects.filter(username__in=addresses).values_list("username", flat=True))
    people = [
        {
            "username": address
            if address not in taken and len(address) <= 150
            else f"{address[:130]}-{secrets.token_hex(4)}",
            "email": address,
            "password": UNUSABLE_PASSWORD_PREFIX + secrets.token_hex(8),
        }
        for address in addresses
    ]
    if made := bulk.insert(User, people, key="email"):
        group_id = Group.objects.get(name=group).pk
        members = [{"user_id": pk, "group_id": group_id} for pk in made.values()]
        bulk.insert(User.groups.through, members)
    return made


def customers(addresses: Collection[str]) -> tuple[dict[str, int], int]:
    """An account for each address, and how many of them are new."""
    known = {address: pks[0] for address, pks in by_address(addresses).items()}
    new = create(sorted(set(addresses) - known.keys()), group=roles.CUSTOMERS)
    return known | new, len(new)
