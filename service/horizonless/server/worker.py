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

_MAX_CONNECTIONS = 10_000
# Open files beside the connections, such as logs, metrics and spooled tables.
_SPARE_FILES = 100
# SO_LINGER on, with a time of 0: closing the socket then resets the connection, and drops its unsent data.
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
# While the server stops, an idle connection is kept for no longer than this, whatever the keep-alive.
_IDLE_SECONDS_WHILE_STOPPING = 5
# Up to this much of a refused body is read and discarded. A caller that sends everything before it reads would
# otherwise see a reset connection in place of the refusal.
_MAX_DISCARDED_BYTES = 256 * 2**20


def _yield_to_other_connections(worker: Any, request: Any, environ: dict[str, Any], response: Any) -> None:
    """gunicorn's hook after each request. A busy kept-alive connection never blocks, and would hold the event loop."""
    gevent.sleep(0)


class JsonLogger(Logger):  # type: ignore[misc]
    """Writes gunicorn's access log as lines of JSON."""

    def access(self, response: Any, request: Any, environ: dict[str, Any], duration: timedelta) -> None:
        status = int(str(response.status)[:3])
        self.access_log.info(access_line(environ, status, duration.total_seconds(), response.sent))


class Worker(GeventWorker):  # type: ignore[misc]
    """gunicorn's gevent worker, with a time-out on replies, a quick stop, and problem documents for malformed HTTP."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._settings: Settings = self.app.settings
        # The keep-alive time-out of each connection that waits for its next request, by the connection's greenlet.
        self._idle_timeouts: dict[Any, gevent.Timeout] = {}
        self._last_alive = time.monotonic()

    def patch(self) -> None:
        """Monkey-patch the standard library for gevent as gunicorn does, but leave out three modules.

        Jobs run in real threads, which patched locks and queues can hang. `ssl` is imported too early to be patched,
        and the server makes no TLS connection.
        """
        monkey.patch_all(thread=False, queue=False, ssl=False)
        # The listening sockets were made before the patch, so they are replaced by gevent's, as gunicorn does too.
        self.sockets: list[Any] = [
            gevent.socket.socket(listener.FAMILY, SOCK_STREAM, fileno=listener.sock.detach())
            for listener in self.sockets
        ]

    def handle_request(self, listener: Any, request: Any, client: socket, address: Any) -> None:
        """Serve one request. Raising StopIteration is how gunicorn is told to close the connection."""
        self._idle_timeouts.pop(gevent.getcurrent(), None)
        client.settimeout(self._settings.reply_timeout)
        try:
            super().handle_request(listener, request, client, address)
        except TimeoutError:
            # The caller has stopped reading. Closing with a reset also frees the system's buffers for it.
            client.setsockopt(SOL_SOCKET, SO_LINGER, _RESET_ON_CLOSE)
            raise StopIteration from None
        except StopIteration:
            # A chunked body has no length, so some of it may always be unread.
            has_unread_body = getattr(request.body.reader, "length", True)
            if has_unread_body:
                util.close_graceful(client, self._settings.body_timeout, _MAX_DISCARDED_BYTES)
            raise
        client.settimeout(None)

    def handle(self, listener: Any, client: socket, address: Any) -> None:
        """Serve one connection until it closes, and then forget its keep-alive time-out."""
        try:
            super().handle(listener, client, address)
        finally:
            self._idle_timeouts.pop(gevent.getcurrent(), None)

    def timeout_ctx(self) -> gevent.Timeout:
        """The time-out under which gunicorn waits for a connection's next request. `notify` may trigger it early."""
        timeout: gevent.Timeout = super().timeout_ctx()
        self._idle_timeouts[gevent.getcurrent()] = timeout
        return timeout

    def notify(self) -> None:
        """gunicorn's heartbeat, called each second. While the worker stops, it also times out idle connections early.

        gunicorn would otherwise wait for the whole of a long keep-alive before the worker could exit.
        """
        super().notify()
        if self.alive:
            self._last_alive = time.monotonic()
        elif time.monotonic() - self._last_alive > _IDLE_SECONDS_WHILE_STOPPING:
            for greenlet, timeout in list(self._idle_timeouts.items()):
                gevent.kill(greenlet, timeout)

    def handle_error(self, request: Any, client: socket, address: Any, error: BaseException) -> None:
        """Answer malformed HTTP with a problem document. gunicorn would send HTML, and log the bytes."""
        if not isinstance(error, ParseException):
            super().handle_error(request, client, address, error)
            return
        response = self._malformed_http_response(error)
        # gunicorn gives the headers only if it has read them all, and then found one of them wrong.
        headers = dict(getattr(getattr(error, "req", None), "headers", ()))
        request_id = request_id_for(headers.get("X-REQUEST-ID"), always=self._settings.access_log)
        if self._settings.access_log:
            line = access_line({REQUEST_ID: request_id}, response.status, 0, len(response.body), response.code)
            self.log.access_log.info(line)
        with suppress(OSError):
            client.sendall(_as_raw_http(response, request_id))
        util.close_graceful(client, max_drain=_MAX_DISCARDED_BYTES)

    def _malformed_http_response(self, error: ParseException) -> HttpResponse:
        """The response to a request that gunicorn could not parse: 414 or 431 if it is too long, and else 400."""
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


def _as_raw_http(response: HttpResponse, request_id: str | None) -> bytes:
    """A response as the bytes to send, for a request that never reached WSGI. It closes the connection."""
    head = [
        f"HTTP/1.1 {response.status} {HTTPStatus(response.status).phrase}",
        "Connection: close",
        f"Content-Type: {response.content_type}",
        f"Content-Length: {len(response.body)}",
    ]
    if request_id is not None:
        head.append(f"X-Request-ID: {request_id}")
    return "\r\n".join([*head, "", ""]).encode() + response.body


class _Server(BaseApplication):  # type: ignore[misc]
    """gunicorn, given an app and its options by code and not by a command line."""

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


def _allow_enough_open_files() -> None:
    """Raise the limit on open files to fit every connection and some more, as far as the system allows."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = min(_MAX_CONNECTIONS + _SPARE_FILES, hard_limit)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, wanted), hard_limit))


def serve(app: WSGIApplication, settings: Settings) -> None:
    """Fork the workers, and serve until a signal stops them."""
    tune_process()
    _allow_enough_open_files()
    # Long enough for a full queue of JSON requests to drain at twice its estimated cost. A full queue of tables takes
    # far longer, so a stop can cut off tables that are still waiting.
    drain_seconds = 2 * (settings.max_waiting + 1) * max(settings.max_long_seconds, settings.max_seconds)
    options: dict[str, Any] = {
        "bind": settings.bind,
        "workers": settings.workers,
        "worker_class": f"{__name__}.Worker",
        "worker_connections": _MAX_CONNECTIONS,
        "post_request": _yield_to_other_connections,
        # The first two settings make gunicorn trust no forwarding header. With none to trust, "*" is safe, and saves
        # checking the address of each request.
        "secure_scheme_headers": {},
        "forwarder_headers": "",
        "forwarded_allow_ips": "*",
        "preload_app": True,
        "control_socket_disable": True,
        "keepalive": settings.keep_alive,
        "graceful_timeout": round(drain_seconds) + _IDLE_SECONDS_WHILE_STOPPING,
        "accesslog": "-" if settings.access_log else None,
        "logger_class": JsonLogger if settings.access_log else Logger,
        "proc_name": "horizonless",
    }
    _Server(app, settings, options).run()
