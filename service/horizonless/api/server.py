"""Runs a WSGI app under gunicorn, with the settings that measured best."""

import resource
from contextlib import suppress
from http import HTTPStatus
from socket import SOCK_STREAM, socket
from typing import Any
from wsgiref.types import WSGIApplication

import gevent
import gevent.socket
from gevent import monkey
from gunicorn.app.base import BaseApplication
from gunicorn.http.errors import ParseException
from gunicorn.workers.ggevent import GeventWorker

from horizonless.api.intake import BROKEN_BODY
from horizonless.api.problems import problem
from horizonless.api.process import tune_process
from horizonless.api.settings import Settings
from horizonless.errors import Refusal

_CONNECTIONS = 10_000
# Also how long a caller has to send its headers.
_KEEP_ALIVE_SECONDS = 5


def _after_request(worker: Any, request: Any, environ: dict[str, Any], response: Any) -> None:
    if BROKEN_BODY in environ:
        request.force_close()
    # Or else a busy kept-alive connection keeps the loop from the others.
    gevent.sleep(0)


class Worker(GeventWorker):  # type: ignore[misc]
    def patch(self) -> None:
        """As gunicorn does, but with real locks: the lanes are real threads, and patched locks fail at exit.

        The server makes no TLS connection, and `ssl` is imported before it could be patched.
        """
        monkey.patch_all(thread=False, ssl=False)
        self.sockets: list[Any] = [
            gevent.socket.socket(listener.FAMILY, SOCK_STREAM, fileno=listener.sock.detach())
            for listener in self.sockets
        ]

    def handle_error(self, request: Any, client: socket, address: Any, error: BaseException) -> None:
        """Answer malformed HTTP with a problem document. gunicorn would send HTML, and log the bytes."""
        if not isinstance(error, ParseException):
            super().handle_error(request, client, address, error)
            return
        answer = problem(Refusal("invalid_http", f"The request is not valid HTTP/1.1: {type(error).__name__}."))
        head = (
            f"HTTP/1.1 {answer.status} {HTTPStatus(answer.status).phrase}\r\nConnection: close\r\n"
            f"Content-Type: {answer.content_type}\r\nContent-Length: {len(answer.body)}\r\n\r\n"
        )
        with suppress(OSError):
            client.sendall(head.encode() + answer.body)


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: WSGIApplication, options: dict[str, Any]) -> None:
        self._app, self._options = app, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        return self._app


def serve(app: WSGIApplication, settings: Settings) -> None:
    tune_process()
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_CONNECTIONS + 100, hard)), hard))
    # Long enough for a full queue to drain at twice its price.
    drain_seconds = 2 * (settings.max_waiting + 1) * max(settings.max_long_seconds, settings.max_seconds)
    options = {
        "bind": settings.bind,
        "workers": settings.workers,
        "worker_class": f"{__name__}.Worker",
        "worker_connections": _CONNECTIONS,
        "post_request": _after_request,
        # No forwarding header is believed, from anyone. "*" only spares each request a check of its address.
        "secure_scheme_headers": {},
        "forwarder_headers": "",
        "forwarded_allow_ips": "*",
        "preload_app": True,
        "control_socket_disable": True,
        "keepalive": _KEEP_ALIVE_SECONDS,
        "graceful_timeout": round(drain_seconds) + _KEEP_ALIVE_SECONDS,
        "accesslog": "-" if settings.access_log else None,
        "proc_name": "horizonless",
    }
    _Server(app, options).run()
