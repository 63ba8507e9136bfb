"""The directories whose groups give access. Adding and removing are both safe to repeat."""

from typing import Protocol

from django.conf import settings

from support.backends.errors import Rejected
from support.models.it import Directory


class Groups(Protocol):
    def is_member(self, group: str, email: str) -> bool: ...

    def add_member(self, group: str, email: str) -> None: ...

    def remove_member(self, group: str, email: str) -> None: ...


def is_connected(directory: str) -> bool:
    urls: dict[str, str] = {Directory.LDAP: settings.LDAP_URL, Directory.SCIM: settings.SCIM_URL}
    return bool(urls.get(directory))


def groups_of(directory: str) -> Groups:
    # Imported here because each library is an extra.
    if not is_connected(directory):
        raise Rejected(f"{directory.upper()} is not set up.")
    if directory == Directory.LDAP:
        from support.backends import ldap

        return ldap
    from support.backends import scim

    return scim
