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
_CODE = "horizonless.code"
_LONGEST_ID = 128
_LONGEST_PATH = 500
_UNPRINTABLE = re.compile(r"[^ -~]")
# A request through a proxy may name a whole URL, which can hold a password.
_ORIGIN_OR_QUERY = re.compile(r"^\w+://[^/?#]*|[?#].*", re.DOTALL)

_faults = logging.getLogger("gunicorn.error")


def request_id_for(sent: str | None, for_all: bool) -> str | None:
    """The id that was sent, made short and printable. With `for_all`, a request that has none is given one."""
    if sent is None and not for_all:
        return None
    return _UNPRINTABLE.sub("", sent or "")[:_LONGEST_ID].strip() or secrets.token_hex(16)


def with_request_ids(app: WSGIApplication, for_all: bool) -> WSGIApplication:
    """Echo X-Request-ID."""

    def traced(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if (request_id := request_id_for(environ.get("HTTP_X_REQUEST_ID"), for_all)) is None:
            return app(environ, start_response)
        environ[REQUEST_ID] = request_id

        @wraps(start_response)
        def with_the_id(status: str, headers: list[tuple[str, str]], *more: Any) -> Any:
            return start_response(status, [*headers, ("X-Request-ID", request_id)], *more)

        return app(environ, with_the_id)

    return traced


def record(environ: WSGIEnvironment, route: str, algorithm: str, answer: HttpResponse, started: float) -> None:
    """Count an answer, and log the fault that it stands for, if any."""
    metrics.record(route, algorithm, answer.status, perf_counter() - started)
    if answer.code:
        environ[_CODE] = answer.code
    if answer.fault:
        _faults.error("%s failed, request_id %s: %s", route, json.dumps(environ.get(REQUEST_ID)), answer.fault)


def access_line(environ: WSGIEnvironment, status: int, seconds: float, size: int, code: str | None = None) -> str:
    """`environ` has only the id for a request that was not valid HTTP."""
    line = {
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "method": environ.get("REQUEST_METHOD"),
        "path": _ORIGIN_OR_QUERY.sub("", environ["RAW_URI"])[:_LONGEST_PATH] if "RAW_URI" in environ else None,
        "status": status,
        "duration_ms": round(1000 * seconds, 3),
        "request_id": environ.get(REQUEST_ID),
        "code": environ.get(_CODE, code),
        "bytes": size,
        "client": environ.get("REMOTE_ADDR"),
    }
    return json.dumps(line)
