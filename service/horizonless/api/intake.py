"""What comes before an operation: the key, the body and its JSON."""

import hashlib
import hmac
import json
from typing import Any
from wsgiref.types import WSGIEnvironment

from gunicorn.http.errors import ParseException
from pydantic_core import from_json

from horizonless.api.settings import Settings
from horizonless.errors import Refusal

# Set in the WSGI environment when nobody can tell where the body ends, so the connection must close.
BROKEN_BODY = "horizonless.broken_body"


def check_key(environ: WSGIEnvironment, settings: Settings) -> None:
    if settings.api_key is None:
        return
    scheme, _, token = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    # Digests have one length, so the time shows nothing of the key's either.
    sent, wanted = (
        hashlib.sha256(key.encode()).digest() for key in (token.strip(), settings.api_key.get_secret_value())
    )
    if not (hmac.compare_digest(sent, wanted) and scheme.lower() == "bearer"):
        raise Refusal("unauthorized", "The API key is missing or wrong. Send the header 'Authorization: Bearer KEY'.")


def read_body(environ: WSGIEnvironment, settings: Settings) -> bytes:
    limit = settings.max_body_bytes
    stated = int(environ.get("CONTENT_LENGTH") or 0)
    if stated > limit:
        raise _too_large(limit)
    # A socket's time-out costs nothing until a read waits, and a timer for each request would.
    connection = environ.get("gunicorn.socket")
    if connection is not None:
        connection.settimeout(settings.body_timeout)
    try:
        # A chunked body states no length, so one byte more tells whether it is over.
        body: bytes = environ["wsgi.input"].read(limit + 1 if environ.get("wsgi.input_terminated") else stated)
    except TimeoutError:
        environ[BROKEN_BODY] = True
        detail = f"The body stalled for {settings.body_timeout:g} s. Send it whole, with its true length."
        raise Refusal("request_timeout", detail) from None
    except (OSError, ParseException):
        environ[BROKEN_BODY] = True
        raise Refusal("invalid_http", "The body broke off, or its chunks are malformed. Send it again.") from None
    finally:
        if connection is not None:
            connection.settimeout(None)
    if len(body) > limit:
        raise _too_large(limit)
    return body


def parse_json(body: bytes) -> Any:
    try:
        return from_json(body.decode(json.detect_encoding(body)))
    except ValueError as fault:
        raise Refusal("invalid_json", f"The body is not JSON: {fault}. Send one JSON object.") from None


def _too_large(limit: int) -> Refusal:
    return Refusal(
        "too_large",
        f"The body is over the limit of {limit} bytes. Split the request (a table by groups), run it in-process with "
        "the Python library, or raise HORIZONLESS_MAX_BODY_BYTES.",
    )
