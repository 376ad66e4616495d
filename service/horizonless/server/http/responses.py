"""Sends replies, and bounds the memory that callers who read slowly, or not at all, can hold."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIEnvironment

from horizonless.common.errors import Refusal
from horizonless.server.http.problems import HttpResponse, problem_response
from horizonless.server.process import release_memory

# Each piece has the socket's whole time-out. A reply of one piece is not counted: the system's own buffer takes it.
PIECE_BYTES = 32 * 1024

# A Python built on old C headers, as conda's is, lacks the name of this option. 25 is its number on Linux.
_TCP_NOTSENT_LOWAT = getattr(socket, "TCP_NOTSENT_LOWAT", 25)

_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}


def send_headers(answer: HttpResponse, size: int, environ: WSGIEnvironment, start_response: StartResponse) -> None:
    headers = [("Content-Type", answer.content_type), ("Content-Length", str(size)), *answer.headers]
    start_response(_STATUS_LINES[answer.status], headers)
    if size > PIECE_BYTES:
        # Or else Linux takes megabytes at once, and shows no progress until a third of them have gone.
        with suppress(KeyError, OSError):
            environ["gunicorn.socket"].setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, 2 * PIECE_BYTES)


class ResponseWriter:
    def __init__(self, max_unsent_bytes: int) -> None:
        self._most = max_unsent_bytes
        self._unsent = 0

    def admitted(self, answer: HttpResponse) -> HttpResponse:
        """The answer, or a refusal if there is no room for it. One reply alone always has room."""
        if len(answer.body) <= PIECE_BYTES or not self._unsent or self._unsent + len(answer.body) <= self._most:
            return answer
        return problem_response(
            Refusal("busy", "Too many large replies are still unread. Try again after Retry-After seconds.")
        )

    def send(self, answer: HttpResponse, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        send_headers(answer, len(answer.body), environ, start_response)
        return [answer.body] if len(answer.body) <= PIECE_BYTES else self._pieces(answer.body)

    def _pieces(self, body: bytes) -> Iterator[bytes]:
        size = len(body)
        is_sent = False
        self._unsent += size
        try:
            for start in range(0, size, PIECE_BYTES):
                yield body[start : start + PIECE_BYTES]
            is_sent = True
        finally:
            self._unsent -= size
            if not is_sent:
                del body
                release_memory()
