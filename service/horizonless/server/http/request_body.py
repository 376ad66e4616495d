"""What comes before an operation: the key, the body and its JSON."""

import hashlib
import hmac
import json
import socket
from collections.abc import Callable
from typing import Any
from wsgiref.types import InputStream, WSGIEnvironment

from gunicorn.http.errors import ParseException
from pydantic_core import from_json

from horizonless.common.errors import Refusal
from horizonless.server.settings import Settings

# Set in the WSGI environment when reading a body was given up, so the connection must close.
UNREAD_BODY = "horizonless.unread_body"

_PIECE_BYTES = 64 * 1024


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


class BodyReader:
    """Reads bodies, and bounds those that are half read to `room` of the largest."""

    def __init__(self, settings: Settings, setting: str, room: int) -> None:
        self._limit = getattr(settings, setting)
        self._setting = setting
        self._timeout = settings.body_timeout
        self._most_held = room * self._limit
        self._held = 0

    def read(self, environ: WSGIEnvironment) -> bytes:
        pieces: list[bytes] = []
        self.stream(environ, pieces.append)
        return b"".join(pieces)

    def stream(self, environ: WSGIEnvironment, keep: Callable[[bytes], None]) -> None:
        environ[UNREAD_BODY], stated = True, int(environ.get("CONTENT_LENGTH") or 0)
        if stated > self._limit:
            raise self._too_large()
        # A chunked body states no length, so one byte more tells whether it is over.
        most = stated or (self._limit + 1 if environ.get("wsgi.input_terminated") else 0)
        # A socket's time-out costs nothing until a read waits, and a timer for each request would.
        before = _set_timeout(environ, self._timeout)
        try:
            size = self._in_pieces(environ["wsgi.input"], most, keep)
        except TimeoutError:
            detail = f"The body stalled for {self._timeout:g} s. Send it whole, with its true length."
            raise Refusal("request_timeout", detail) from None
        except (OSError, ParseException):
            raise Refusal("invalid_http", "The body broke off, or its chunks are malformed. Send it again.") from None
        finally:
            _set_timeout(environ, before)
        if size > self._limit:
            raise self._too_large()
        if size < stated:
            detail = f"The body ended after {size} of its {stated} bytes. Send it whole, with its true length."
            raise Refusal("invalid_http", detail)
        del environ[UNREAD_BODY]

    def _in_pieces(self, stream: InputStream, most: int, keep: Callable[[bytes], None]) -> int:
        size = 0
        try:
            while size < most and (piece := stream.read(min(_PIECE_BYTES, most - size))):
                if size and self._held > self._most_held:
                    raise Refusal("busy", "Too many large bodies are arriving. Try again after Retry-After seconds.")
                keep(piece)
                size = size + len(piece)
                self._held = self._held + len(piece)
        finally:
            self._held -= size
        return size

    def _too_large(self) -> Refusal:
        return Refusal(
            "too_large",
            f"The body is over the limit of {self._limit} bytes. Split the request (a table by groups), run it "
            f"in-process with the Python library, or raise HORIZONLESS_{self._setting.upper()}.",
        )


def has_hung_up(environ: WSGIEnvironment) -> bool:
    before = _set_timeout(environ, 0)
    try:
        return "gunicorn.socket" in environ and not environ["gunicorn.socket"].recv(1, socket.MSG_PEEK)
    except BlockingIOError:
        return False
    except OSError:
        return True
    finally:
        _set_timeout(environ, before)


def _set_timeout(environ: WSGIEnvironment, seconds: float | None) -> float | None:
    """Gives the one before."""
    if (connection := environ.get("gunicorn.socket")) is None:
        return None
    before: float | None = connection.gettimeout()
    connection.settimeout(seconds)
    return before


def parse_json(body: bytes) -> Any:
    try:
        return from_json(body.decode(json.detect_encoding(body)))
    except ValueError as fault:
        raise Refusal("invalid_json", f"The body is not JSON: {fault}. Send one JSON object.") from None
