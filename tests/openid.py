"""A real OpenID provider on loopback, and an authenticator app.

The provider is oidc-provider-mock. It ignores PKCE, so `Provider` checks the verifier for it.
"""

import base64
import hashlib
import logging
import os
import time
from contextlib import contextmanager
from io import BytesIO
from unittest import mock
from urllib.parse import parse_qsl

import requests
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP


class Provider:
    def __init__(self, server):
        self.url = f"http://127.0.0.1:{server.server_port}"
        self._app, server.app = server.app, self._serve
        self._challenges = set()

    def knows(self, subject, **claims):
        requests.put(f"{self.url}/users/{subject}", json=claims, timeout=60).raise_for_status()

    def signs_in(self, address, **form):
        """Fill in the provider's form, and return where it sends the browser."""
        answer = requests.post(address, data=form, allow_redirects=False, timeout=60)
        return answer.headers["Location"]

    def _serve(self, environ, start_response):
        query = dict(parse_qsl(environ["QUERY_STRING"]))
        if query.get("code_challenge_method") == "S256":
            self._challenges.add(query["code_challenge"])
        if environ["PATH_INFO"] == "/oauth2/token":
            body = environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
            environ["wsgi.input"] = BytesIO(body)
            digest = hashlib.sha256(dict(parse_qsl(body)).get(b"code_verifier", b"")).digest()
            if base64.urlsafe_b64encode(digest).decode().rstrip("=") not in self._challenges:
                start_response("400 Bad Request", [("Content-Type", "application/json")])
                return [b'{"error": "invalid_grant"}']
        return self._app(environ, start_response)


@contextmanager
def running():
    from joserfc.jwk import RSAKey
    from oidc_provider_mock import run_server_in_thread

    # The provider would check its own private key again for each token that it signs.
    real_import, imported = RSAKey.binding.import_private_key, {}

    def import_once(key):
        if key["d"] not in imported:
            imported[key["d"]] = real_import(key)
        return imported[key["d"]]

    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    with (
        mock.patch.dict(os.environ, AUTHLIB_INSECURE_TRANSPORT="1"),
        mock.patch.object(RSAKey.binding, "import_private_key", import_once),
        run_server_in_thread(require_nonce=True) as server,
    ):
        yield Provider(server)


def app_code(key, seconds_ahead=0):
    """Return what an app shows for this key, by another implementation than the product's."""
    secret = base64.b32decode(key.replace(" ", ""))
    return TOTP(secret, 6, SHA1(), 30).generate(time.time() + seconds_ahead).decode()
