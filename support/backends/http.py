"""A JSON request with a bearer token, sorted by what its failure tells us about the effect."""

from typing import Any

import httpx2

from support.backends.errors import NoAnswer, Rejected
from support.backends.pool import release_connection

TIMEOUT_SECONDS = 15
_WORTH_RETRYING = (408, 429)


def request(service: str, method: str, url: str, *, token: str, **options: Any) -> dict[str, Any]:
    release_connection()
    headers = {"Authorization": f"Bearer {token}", **options.pop("headers", {})}
    try:
        response = httpx2.request(method, url, headers=headers, timeout=TIMEOUT_SECONDS, **options)
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeEncodeError):
        raise Rejected(f"{service} is set up with an address or token that is not valid.") from None
    except httpx2.HTTPError as error:
        raise NoAnswer(f"{service} did not answer ({type(error).__name__}).") from error
    status = f"{response.status_code} {response.reason_phrase}"
    if response.is_server_error or response.status_code in _WORTH_RETRYING:
        raise NoAnswer(f"{service} answered {status}.")
    if not response.is_success:
        raise Rejected(f"{service} refused ({status}).")
    try:
        return dict(response.json()) if response.content else {}
    except (TypeError, ValueError) as error:
        raise NoAnswer(f"{service} did not answer with a JSON object.") from error
