"""Refusals as problem documents (RFC 9457)."""

from http import HTTPStatus
from typing import NamedTuple, NotRequired

from pydantic_core import to_json

from horizonless.common.errors import Code, Refusal
from horizonless.common.operation import Reply

PROBLEM_JSON = "application/problem+json"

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
    body: bytes
    status: int = 200
    content_type: str = "application/json"
    headers: tuple[tuple[str, str], ...] = ()
    # For the logs: a problem's code, and where the service failed.
    code: str | None = None
    fault: str | None = None


def problem_response(refusal: Refusal, status: int | None = None) -> HttpResponse:
    document = problem_document(refusal, status)
    return HttpResponse(
        to_json(document), document["status"], PROBLEM_JSON, _HEADERS.get(refusal.code, ()), refusal.code
    )


def problem_document(refusal: Refusal, status: int | None = None) -> Problem:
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
