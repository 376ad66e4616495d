"""The /v1 routes, each as a WSGI application."""

from collections.abc import Iterable
from functools import partial
from time import perf_counter
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from pydantic_core import to_json

from horizonless.api import metrics
from horizonless.api.calls import NO_ALGORITHM, Call, failure
from horizonless.api.catalogue import ALGORITHMS_PATH, catalogue
from horizonless.api.intake import UNREAD_BODY, Inbox, check_key, has_hung_up
from horizonless.api.lanes import Lanes
from horizonless.api.outbox import Outbox
from horizonless.api.problems import Answer, problem
from horizonless.api.routes import Route
from horizonless.api.settings import Settings
from horizonless.errors import Refusal


class Endpoints:
    """They share one worker's lanes, and its room for bodies and replies."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lanes = settings, Lanes.of(settings.max_waiting)
        self._inbox, self._outbox = Inbox(settings), Outbox(settings.max_unsent_bytes)

    def post(self, route: Route) -> WSGIApplication:
        def endpoint(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            started, call = perf_counter(), Call(route, self._settings, self._lanes, partial(has_hung_up, environ))
            try:
                check_key(environ, self._settings)
                answer = self._outbox.admitted(call.answer(self._inbox.read(environ)))
            except Exception as error:
                answer = failure(error)
                if UNREAD_BODY in environ:
                    _close_after(start_response)
            metrics.record(route.path, call.algorithm, answer.status, perf_counter() - started)
            return self._outbox.send(answer, environ, start_response)

        return endpoint

    def algorithms(self) -> WSGIApplication:
        listing = Answer(to_json(catalogue()))

        def endpoint(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            started, answer = perf_counter(), listing
            try:
                check_key(environ, self._settings)
            except Refusal as refusal:
                answer = problem(refusal)
            metrics.record(ALGORITHMS_PATH, NO_ALGORITHM, answer.status, perf_counter() - started)
            return self._outbox.send(answer, environ, start_response)

        return endpoint


def _close_after(start_response: StartResponse) -> None:
    """gunicorn drops a Connection header that an application sets, so its response is told directly."""
    if hasattr(response := getattr(start_response, "__self__", None), "force_close"):
        response.force_close()  # type: ignore[union-attr]
