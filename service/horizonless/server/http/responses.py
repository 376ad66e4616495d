"""Sends responses, and bounds the memory that callers who read slowly, or not at all, can hold."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIEnvironment

from horizonless.common.errors import Refusal
from horizonless.server.http.problems import HttpResponse, problem_response
from horizonless.server.process import release_memory

# A large body is written in chunks of this size, so that the time-out applies to each chunk and not to the whole.
# A body that fits one chunk holds no memory of ours, since the operating system's buffer takes it at once.
CHUNK_BYTES = 32 * 1024

# A Python built on old C headers, as conda's is, lacks the name of this option. 25 is its number on Linux.
_TCP_NOTSENT_LOWAT = getattr(socket, "TCP_NOTSENT_LOWAT", 25)

_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}


def send_headers(response: HttpResponse, environ: WSGIEnvironment, start_response: StartResponse) -> None:
    """Start the response with its status and headers.

    For a large body, also limit the socket's buffer of unsent bytes.
    """
    size = len(response.body)
    headers = [("Content-Type", response.content_type), ("Content-Length", str(size)), *response.headers]
    start_response(_STATUS_LINES[response.status], headers)
    if size > CHUNK_BYTES:
        # Keep the send buffer small. Linux would take megabytes at once, and accept no more until a third of them had
        # gone, so a caller that reads slowly would seem to have stalled.
        with suppress(KeyError, OSError):
            environ["gunicorn.socket"].setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, 2 * CHUNK_BYTES)


class ResponseWriter:
    """Writes one worker's responses, and counts the bytes of the large ones that are still being sent."""

    def __init__(self, max_unsent_bytes: int) -> None:
        self._max_unsent_bytes = max_unsent_bytes
        self._unsent_bytes = 0

    def admit(self, response: HttpResponse) -> HttpResponse:
        """Return the response, or a 503 in its place if it would exceed the limit on unsent bytes.

        A small response is always admitted. So is a large one while no other is being sent, or it could never be sent
        at all.
        """
        size = len(response.body)
        is_alone = self._unsent_bytes == 0
        if size <= CHUNK_BYTES or is_alone or self._unsent_bytes + size <= self._max_unsent_bytes:
            return response
        detail = "Too many large replies are still unread. Try again after Retry-After seconds."
        return problem_response(Refusal("busy", detail))

    def send(self, response: HttpResponse, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Start the response, and return its body for the WSGI server to write."""
        send_headers(response, environ, start_response)
        if len(response.body) <= CHUNK_BYTES:
            return [response.body]
        return self._chunks(response.body)

    def _chunks(self, body: bytes) -> Iterator[bytes]:
        """Yield a large body in chunks. It counts as unsent until the last chunk is taken, or the caller goes away."""
        size = len(body)
        is_sent = False
        self._unsent_bytes += size
        try:
            for start in range(0, size, CHUNK_BYTES):
                yield body[start : start + CHUNK_BYTES]
            is_sent = True
        finally:
            self._unsent_bytes -= size
            # The caller went away or stalled. Give the memory back now, since no later job may come to do so.
            if not is_sent:
                del body
                release_memory()
