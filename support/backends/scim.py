"""Group membership over SCIM 2.0 (RFC 7644). A person's `userName` must be their address."""

import json
from typing import Any
from urllib.parse import quote

from django.conf import settings

from support.backends import http
from support.backends.errors import Rejected

_MEDIA_TYPE = "application/scim+json"
_PATCH = "urn:ietf:params:scim:api:messages:2.0:PatchOp"


def is_member(group: str, email: str) -> bool:
    members = _send("GET", _group_path(group)).get("members") or []
    return _user_id(email) in [member.get("value") for member in members]


def add_member(group: str, email: str) -> None:
    _patch(group, op="add", path="members", value=[{"value": _user_id(email)}])


def remove_member(group: str, email: str) -> None:
    # Without the filter, this would empty the group.
    if is_member(group, email):
        _patch(group, op="remove", path=f"members[value eq {_quoted(_user_id(email))}]")


def check() -> str:
    found = _send("GET", "Groups", params={"count": 1, "attributes": "id"})
    return f"{found.get('totalResults')} groups"


def _user_id(email: str) -> str:
    return _only("Users", "userName", email, "accounts with that address")


def _group_path(group: str) -> str:
    group_id = _only("Groups", "displayName", group, f"groups named {group}")
    return f"Groups/{quote(group_id, safe='')}"


def _only(kind: str, attribute: str, value: str, described: str) -> str:
    query = {"filter": f"{attribute} eq {_quoted(value)}", "attributes": attribute}
    listed = _send("GET", kind, params=query).get("Resources") or []
    # Compared again, since a server that ignores filters would hand us someone else.
    found = [item for item in listed if item.get(attribute, "").casefold() == value.casefold()]
    if len(found) != 1:
        raise Rejected(f"The SCIM server has {len(found) or 'no'} {described}.")
    return str(found[0]["id"])


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _patch(group: str, **operation: Any) -> None:
    _send("PATCH", _group_path(group), json={"schemas": [_PATCH], "Operations": [operation]})


def _send(method: str, path: str, **options: Any) -> dict[str, Any]:
    return http.request(
        "The SCIM server",
        method,
        f"{settings.SCIM_URL.rstrip('/')}/{path}",
        token=settings.SCIM_TOKEN,
        headers={"Accept": _MEDIA_TYPE, "Content-Type": _MEDIA_TYPE},
        **options,
    )
