"""Runs a WSGI app under gunicorn, with the settings that measured best."""

import resource
import struct
import time
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from socket import SO_LINGER, SOCK_STREAM, SOL_SOCKET, socket
from typing import Any
from wsgiref.types import WSGIApplication

import gevent
import gevent.socket
from gevent import monkey
from gunicorn import util
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.http.errors import LimitRequestHeaders, LimitRequestLine, ParseException
from gunicorn.workers.ggevent import GeventWorker

from horizonless.common.errors import Refusal
from horizonless.server.http.problems import HttpResponse, problem_response
from horizonless.server.monitoring.logs import REQUEST_ID, access_line, request_id_for
from horizonless.server.process import tune_process
from horizonless.server.settings import Settings

_CONNECTIONS = 10_000
# While the server stops, an idle connection is kept for no longer than this, whatever the keep-alive.
_LAST_CALL_SECONDS = 5
# Of a refused body, so that a caller that sends all before it reads gets the refusal and not a reset.
_MOST_DISCARDED_BYTES = 256 * 2**20


def _after_request(worker: Any, request: Any, environ: dict[str, Any], response: Any) -> None:
    # Or else a busy kept-alive connection keeps the loop from the others.
    gevent.sleep(0)


class JsonLogger(Logger):  # type: ignore[misc]
    def access(self, response: Any, request: Any, environ: dict[str, Any], duration: timedelta) -> None:
        status = int(str(response.status)[:3])
        self.access_log.info(access_line(environ, status, duration.total_seconds(), response.sent))


class Worker(GeventWorker):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._settings: Settings = self.app.settings
        self._idle: dict[Any, gevent.Timeout] = {}
        self._last_alive = time.monotonic()

    def patch(self) -> None:
        """As gunicorn does, but with real locks and queues: the queues are real threads, which patched ones can hang.

        The server makes no TLS connection, and `ssl` is imported before it could be patched.
        """
        monkey.patch_all(thread=False, queue=False, ssl=False)
        self.sockets: list[Any] = [
            gevent.socket.socket(listener.FAMILY, SOCK_STREAM, fileno=listener.sock.detach())
            for listener in self.sockets
        ]

    def handle_request(self, listener: Any, request: Any, client: socket, address: Any) -> None:
        self._idle.pop(gevent.getcurrent(), None)
        client.settimeout(self._settings.reply_timeout)
        try:
            super().handle_request(listener, request, client, address)
        except TimeoutError:
            # The caller has stopped reading. A reset also frees what the system holds for it.
            client.setsockopt(SOL_SOCKET, SO_LINGER, struct.pack("ii", 1, 0))
            raise StopIteration from None
        except StopIteration:
            if getattr(request.body.reader, "length", True):
                util.close_graceful(client, self._settings.body_timeout, _MOST_DISCARDED_BYTES)
            raise
        client.settimeout(None)

    def handle(self, listener: Any, client: socket, address: Any) -> None:
        try:
            super().handle(listener, client, address)
        finally:
            self._idle.pop(gevent.getcurrent(), None)

    def timeout_ctx(self) -> gevent.Timeout:
        """gunicorn waits for the next request's head under this."""
        timeout: gevent.Timeout = super().timeout_ctx()
        self._idle[gevent.getcurrent()] = timeout
        return timeout

    def notify(self) -> None:
        """Called each second. gunicorn would let idle connections hold up a stop for all of a long keep-alive."""
        super().notify()
        if self.alive:
            self._last_alive = time.monotonic()
        elif time.monotonic() - self._last_alive > _LAST_CALL_SECONDS:
            for waiting, timeout in list(self._idle.items()):
                gevent.kill(waiting, timeout)

    def handle_error(self, request: Any, client: socket, address: Any, error: BaseException) -> None:
        """Answer malformed HTTP with a problem document. gunicorn would send HTML, and log the bytes."""
        if not isinstance(error, ParseException):
            super().handle_error(request, client, address, error)
            return
        answer = self._problem_of(error)
        # gunicorn gives the headers only if it has read them all, and then found one of them wrong.
        headers = dict(getattr(getattr(error, "req", None), "headers", ()))
        request_id = request_id_for(headers.get("X-REQUEST-ID"), for_all=self._settings.access_log)
        head = [
            f"HTTP/1.1 {answer.status} {HTTPStatus(answer.status).phrase}",
            "Connection: close",
            f"Content-Type: {answer.content_type}",
            f"Content-Length: {len(answer.body)}",
        ]
        if request_id is not None:
            head.append(f"X-Request-ID: {request_id}")
        if self._settings.access_log:
            line = access_line({REQUEST_ID: request_id}, answer.status, 0, len(answer.body), answer.code)
            self.log.access_log.info(line)
        with suppress(OSError):
            client.sendall("\r\n".join([*head, "", ""]).encode() + answer.body)
        util.close_graceful(client, max_drain=_MOST_DISCARDED_BYTES)

    def _problem_of(self, error: ParseException) -> HttpResponse:
        if isinstance(error, LimitRequestLine):
            detail = (
                f"The request's first line, with its URL, is over the limit of {self.cfg.limit_request_line} bytes. "
                "Send a table's parameters as parts of a form, as in curl -F table=@FILE -F experts=a,b."
            )
            return problem_response(Refusal("invalid_http", detail), 414)
        if isinstance(error, LimitRequestHeaders):
            limits = f"{self.cfg.limit_request_fields} headers of up to {self.cfg.limit_request_field_size} bytes each"
            return problem_response(Refusal("invalid_http", f"The headers are too large. Send at most {limits}."), 431)
        return problem_response(Refusal("invalid_http", f"The request is not valid HTTP/1.1: {type(error).__name__}."))


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: WSGIApplication, settings: Settings, options: dict[str, Any]) -> None:
        self._app = app
        self.settings = settings
        self._options = options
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
    # Long enough for a full queue to drain at twice its estimated cost.
    drain_seconds = 2 * (settings.max_waiting + 1) * max(settings.max_long_seconds, settings.max_seconds)
    options: dict[str, Any] = {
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
        "keepalive": settings.keep_alive,
        "graceful_timeout": round(drain_seconds) + _LAST_CALL_SECONDS,
        "accesslog": "-" if settings.access_log else None,
        "logger_class": JsonLogger if settings.access_log else Logger,
        "proc_name": "horizonless",
    }
    _Server(app, settings, options).run()
