"""Request ids, the access log, and the log of faults. No line holds a body, a query or a key."""

import json
import logging
import re
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import wraps
from time import perf_counter
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from horizonless.server.http.problems import HttpResponse
from horizonless.server.monitoring import metrics

# Keys of the WSGI environment.
REQUEST_ID = "horizonless.request_id"
_PROBLEM_CODE = "horizonless.code"
_MAX_ID_LENGTH = 128
_MAX_PATH_LENGTH = 500
_UNPRINTABLE = re.compile(r"[^ -~]")
# What is cut from a logged path: the query; and the scheme and host, which a proxy may send with a password in them.
_ORIGIN_OR_QUERY = re.compile(r"^\w+://[^/?#]*|[?#].*", re.DOTALL)

_error_log = logging.getLogger("gunicorn.error")


def request_id_for(sent: str | None, always: bool) -> str | None:
    """The id that was sent, made short and printable. With `always`, a request that sent none gets a random one."""
    if sent is None and not always:
        return None
    printable = _UNPRINTABLE.sub("", sent or "")
    return printable[:_MAX_ID_LENGTH].strip() or secrets.token_hex(16)


def with_request_ids(app: WSGIApplication, always: bool) -> WSGIApplication:
    """Wrap `app`, so that a request's id is kept for the logs, and returned in the header X-Request-ID."""

    def traced(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if (request_id := request_id_for(environ.get("HTTP_X_REQUEST_ID"), always)) is None:
            return app(environ, start_response)
        environ[REQUEST_ID] = request_id

        @wraps(start_response)
        def start_with_id(status: str, headers: list[tuple[str, str]], *exc_info: Any) -> Any:
            return start_response(status, [*headers, ("X-Request-ID", request_id)], *exc_info)

        return app(environ, start_with_id)

    return traced


def record(environ: WSGIEnvironment, route: str, algorithm: str, response: HttpResponse, started: float) -> None:
    """Count a response in the metrics, keep its code for the access log, and log its traceback if it has one."""
    metrics.record(route, algorithm, response.status, perf_counter() - started)
    if response.code:
        environ[_PROBLEM_CODE] = response.code
    if response.traceback:
        quoted_id = json.dumps(environ.get(REQUEST_ID))
        _error_log.error("%s failed, request_id %s: %s", route, quoted_id, response.traceback)


def access_line(environ: WSGIEnvironment, status: int, seconds: float, size: int, code: str | None = None) -> str:
    """A line of the access log, as JSON. For a request that was not valid HTTP, `environ` holds only the id."""
    path = None
    if "RAW_URI" in environ:
        path = _ORIGIN_OR_QUERY.sub("", environ["RAW_URI"])[:_MAX_PATH_LENGTH]
    line = {
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "method": environ.get("REQUEST_METHOD"),
        "path": path,
        "status": status,
        "duration_ms": round(1000 * seconds, 3),
        "request_id": environ.get(REQUEST_ID),
        "code": environ.get(_PROBLEM_CODE, code),
        "bytes": size,
        "client": environ.get("REMOTE_ADDR"),
    }
    return json.dumps(line)
