"""The /v1 routes, each as a WSGI application."""

from collections.abc import Iterable
from http import HTTPStatus
from time import perf_counter
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from pydantic_core import to_json

from horizonless.api import metrics
from horizonless.api.calls import NO_ALGORITHM, Call, failure
from horizonless.api.catalogue import ALGORITHMS_PATH, catalogue
from horizonless.api.intake import check_key, read_body
from horizonless.api.lanes import Lane
from horizonless.api.problems import Answer, problem
from horizonless.api.routes import Route
from horizonless.api.settings import Settings
from horizonless.errors import Refusal

_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}


def post_endpoint(route: Route, settings: Settings, lane: Lane) -> WSGIApplication:
    max_seconds = settings.max_long_seconds if route.long else settings.max_seconds

    def endpoint(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started, call = perf_counter(), Call(route.operation, max_seconds, settings.max_body_bytes, lane)
        try:
            check_key(environ, settings)
            answer = call.answer(read_body(environ, settings))
        except Exception as error:
            answer = failure(error)
        metrics.record(route.path, call.algorithm, answer.status, perf_counter() - started)
        return _send(answer, start_response)

    return endpoint


def algorithms_endpoint(settings: Settings) -> WSGIApplication:
    listing = Answer(to_json(catalogue()))

    def endpoint(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started, answer = perf_counter(), listing
        try:
            check_key(environ, settings)
        except Refusal as refusal:
            answer = problem(refusal)
        metrics.record(ALGORITHMS_PATH, NO_ALGORITHM, answer.status, perf_counter() - started)
        return _send(answer, start_response)

    return endpoint


def _send(answer: Answer, start_response: StartResponse) -> Iterable[bytes]:
    headers = [("Content-Type", answer.content_type), ("Content-Length", str(len(answer.body))), *answer.headers]
    start_response(_STATUS_LINES[answer.status], headers)
    return [answer.body]
