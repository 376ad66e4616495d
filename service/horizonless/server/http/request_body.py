"""Reads a request's body within the limits on its size and time, and parses it as JSON."""

import json
import socket
from collections.abc import Callable
from inspect import unwrap
from typing import Any, Literal
from wsgiref.types import InputStream, StartResponse, WSGIEnvironment

from pydantic_core import from_json

from horizonless.common.errors import Refusal
from horizonless.server.settings import Settings

# A key of the WSGI environment. It is set while a body is being read, and stays set if the reading was given up.
_UNREAD_BODY = "horizonless.unread_body"
_CHUNK_BYTES = 64 * 1024


class BodyReader:
    """Reads the bodies of one worker's requests.

    `size_setting` names the setting that limits one body. All the bodies that are still arriving may together take
    `max_bodies` times that.
    """

    def __init__(
        self, settings: Settings, size_setting: Literal["max_body_bytes", "max_table_bytes"], max_bodies: int
    ) -> None:
        self._size_setting = size_setting
        self._max_bytes: int = getattr(settings, size_setting)
        self._timeout = settings.body_timeout
        self._max_bytes_arriving = max_bodies * self._max_bytes
        self._bytes_arriving = 0

    def read(self, environ: WSGIEnvironment) -> bytes:
        chunks: list[bytes] = []
        self.stream(environ, chunks.append)
        return b"".join(chunks)

    def stream(self, environ: WSGIEnvironment, write: Callable[[bytes], None]) -> None:
        """Pass the body to `write` in chunks. Refuse one that is too large, stalls or ends early."""
        environ[_UNREAD_BODY] = True
        content_length = int(environ.get("CONTENT_LENGTH") or 0)
        if content_length > self._max_bytes:
            raise self._too_large()
        bytes_to_read = content_length
        if content_length == 0 and environ.get("wsgi.input_terminated"):
            # A chunked body states no length. Reading one byte past the limit tells whether it is too large.
            bytes_to_read = self._max_bytes + 1
        # A time-out on the socket costs nothing until a read has to wait, unlike a timer for each request.
        previous_timeout = _set_timeout(environ, self._timeout)
        try:
            size = self._copy(environ["wsgi.input"], write, bytes_to_read)
        except TimeoutError:
            detail = f"The body stalled for {self._timeout:g} s. Send it whole, with its true length."
            raise Refusal("request_timeout", detail) from None
        except Exception as fault:
            if not _is_broken_body(fault):
                raise
            raise Refusal("invalid_http", "The body broke off, or its chunks are malformed. Send it again.") from None
        finally:
            _set_timeout(environ, previous_timeout)
        if size > self._max_bytes:
            raise self._too_large()
        if size < content_length:
            detail = f"The body ended after {size} of its {content_length} bytes. Send it whole, with its true length."
            raise Refusal("invalid_http", detail)
        del environ[_UNREAD_BODY]

    def _copy(self, source: InputStream, write: Callable[[bytes], None], max_bytes: int) -> int:
        """Copy up to `max_bytes` from `source` to `write`, and return the count of bytes copied.

        Meanwhile those bytes count towards the limit on all the bodies that are arriving, and a body past it gets a
        503.
        """
        size = 0
        try:
            while size < max_bytes and (chunk := source.read(min(_CHUNK_BYTES, max_bytes - size))):
                # A first chunk is always taken, so that large bodies cannot shut out small ones.
                if size > 0 and self._bytes_arriving > self._max_bytes_arriving:
                    raise Refusal("busy", "Too many large bodies are arriving. Try again after Retry-After seconds.")
                write(chunk)
                size += len(chunk)
                self._bytes_arriving += len(chunk)
        finally:
            self._bytes_arriving -= size
        return size

    def _too_large(self) -> Refusal:
        return Refusal(
            "too_large",
            f"The body is over the limit of {self._max_bytes} bytes. Split the request (a table by groups), run it "
            f"in-process with the Python library, or raise HORIZONLESS_{self._size_setting.upper()}.",
        )


def _is_broken_body(fault: Exception) -> bool:
    """Whether reading failed through the caller's fault: a lost connection, or malformed chunks."""
    # The in-process client imports this module with the table endpoint, also on Windows, where gunicorn cannot load.
    from gunicorn.http.errors import ParseException

    return isinstance(fault, OSError | ParseException)


def close_if_body_is_unread(environ: WSGIEnvironment, start_response: StartResponse) -> None:
    """Close the connection after this response, if `BodyReader` gave up on the request's body.

    The rest of that body could otherwise be taken for the next request.

    gunicorn drops a Connection header that an application sets. So its own response object, of which `start_response`
    is a method, is told directly.
    """
    if _UNREAD_BODY not in environ:
        return
    gunicorn_response: Any = getattr(unwrap(start_response), "__self__", None)
    if hasattr(gunicorn_response, "force_close"):
        gunicorn_response.force_close()


def has_hung_up(environ: WSGIEnvironment) -> bool:
    """Whether the caller has closed its connection. This neither waits nor consumes any data."""
    previous_timeout = _set_timeout(environ, 0)
    try:
        return "gunicorn.socket" in environ and not environ["gunicorn.socket"].recv(1, socket.MSG_PEEK)
    except BlockingIOError:
        return False
    except OSError:
        return True
    finally:
        _set_timeout(environ, previous_timeout)


def _set_timeout(environ: WSGIEnvironment, seconds: float | None) -> float | None:
    """Set the socket's time-out, and return the previous value. Under a server other than gunicorn, do nothing."""
    if (connection := environ.get("gunicorn.socket")) is None:
        return None
    previous_timeout = connection.gettimeout()
    connection.settimeout(seconds)
    return previous_timeout


def parse_json(body: bytes) -> Any:
    """Parse a body as JSON. It may be in UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    try:
        return from_json(body.decode(json.detect_encoding(body)))
    except ValueError as fault:
        raise Refusal("invalid_json", f"The body is not JSON: {fault}. Send one JSON object.") from None
