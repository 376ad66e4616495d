"""The check of the API key, which every /v1 route makes before it reads a body."""

import hashlib
import hmac
from wsgiref.types import WSGIEnvironment

from horizonless.common.errors import Refusal
from horizonless.server.settings import Settings


def check_key(environ: WSGIEnvironment, settings: Settings) -> None:
    """Refuse a request whose bearer token is not the server's key, if the server has one."""
    if settings.api_key is None:
        return
    scheme, _, token = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    # Digests all have one length, so the time that the comparison takes does not even reveal the key's length.
    sent = hashlib.sha256(token.strip().encode()).digest()
    expected = hashlib.sha256(settings.api_key.get_secret_value().encode()).digest()
    if not (hmac.compare_digest(sent, expected) and scheme.lower() == "bearer"):
        raise Refusal("unauthorized", "The API key is missing or wrong. Send the header 'Authorization: Bearer KEY'.")
