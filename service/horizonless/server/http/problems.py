"""An HTTP response as a value, and refusals and failures as problem documents (RFC 9457)."""

import traceback
from http import HTTPStatus
from typing import NamedTuple, NotRequired

from pydantic_core import to_json

from horizonless.common.errors import Code, Refusal
from horizonless.common.operation import Reply

PROBLEM_JSON = "application/problem+json"

# Any other code has the status 422.
_STATUSES: dict[Code, int] = {
    "invalid_json": 400,
    "invalid_http": 400,
    "invalid_table": 400,
    "unauthorized": 401,
    "not_found": 404,
    "method_not_allowed": 405,
    "request_timeout": 408,
    "too_large": 413,
    "unsupported_media_type": 415,
    "internal_error": 500,
    "busy": 503,
}
_HEADERS: dict[Code, tuple[tuple[str, str], ...]] = {
    "unauthorized": (("WWW-Authenticate", "Bearer"),),
    "busy": (("Retry-After", "2"),),
}


class FieldError(Reply):
    field: str
    """A JSON Pointer into the request as sent."""
    message: str


class Problem(Reply):
    status: int
    title: str
    detail: str
    """What was wrong, and what to send instead."""
    code: str
    """Stable, for programs to branch on. Later releases may add codes."""
    errors: NotRequired[list[FieldError]]
    expected_round: NotRequired[int]
    """With `round_mismatch`: the round that the state expects."""


class HttpResponse(NamedTuple):
    """A complete response, ready to send. It is a plain value, so that a queue's thread can build it."""

    body: bytes
    status: int = 200
    content_type: str = "application/json"
    headers: tuple[tuple[str, str], ...] = ()
    # Only for the logs: a problem's code, and the traceback if the service itself failed.
    code: str | None = None
    traceback: str | None = None


def error_response(error: Exception) -> HttpResponse:
    """The response to any exception. Apart from a `Refusal` and a lack of memory, it is our fault, and gets a 500."""
    if isinstance(error, Refusal):
        return problem_response(error)
    if isinstance(error, MemoryError):
        detail = "The server ran out of memory. Send less, or give each worker more."
        return problem_response(Refusal("too_large", detail))
    detail = "The service failed, and logged where. The fault is not in your request."
    # An exception's message can quote the request, so only its type and its frames are logged.
    frames = "".join(traceback.format_tb(error.__traceback__))
    return problem_response(Refusal("internal_error", detail))._replace(traceback=f"{type(error).__name__}\n{frames}")


def problem_response(refusal: Refusal, status: int | None = None) -> HttpResponse:
    """A refusal as an HTTP response. By default, the status follows from the refusal's code."""
    document = problem_document(refusal, status)
    return HttpResponse(
        body=to_json(document),
        status=document["status"],
        content_type=PROBLEM_JSON,
        headers=_HEADERS.get(refusal.code, ()),
        code=refusal.code,
    )


def problem_document(refusal: Refusal, status: int | None = None) -> Problem:
    """The body of a refusal's response. The in-process client builds its `ApiError` from this too."""
    status = status or _STATUSES.get(refusal.code, 422)
    document: Problem = {
        "status": status,
        "title": HTTPStatus(status).phrase,
        "detail": refusal.detail,
        "code": refusal.code,
    }
    if refusal.errors:
        document["errors"] = [{"field": field, "message": message} for field, message in refusal.errors]
    if refusal.expected_round is not None:
        document["expected_round"] = refusal.expected_round
    return document
