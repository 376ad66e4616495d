"""The /v1 routes that take JSON, each as a WSGI application."""

from collections.abc import Iterable
from functools import partial
from inspect import unwrap
from time import perf_counter
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from pydantic_core import to_json

from horizonless.common.errors import Refusal
from horizonless.common.operation import Operation
from horizonless.server import logs
from horizonless.server.calls import NO_ALGORITHM, Call, failure
from horizonless.server.catalogue import ALGORITHMS_PATH, catalogue
from horizonless.server.intake import UNREAD_BODY, Inbox, check_key, has_hung_up
from horizonless.server.outbox import Outbox
from horizonless.server.problems import Answer, problem
from horizonless.server.queues import JobQueues
from horizonless.server.settings import Settings

# Bodies on their way in may hold as much memory as this many of the largest.
_ROOM_FOR_BODIES = 16


class Endpoints:
    """They share one worker's queues, and its room for bodies and replies."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._queues = JobQueues.of(settings.max_waiting)
        self._inbox = Inbox(settings, "max_body_bytes", _ROOM_FOR_BODIES)
        self.outbox = Outbox(settings.max_unsent_bytes)

    def post(self, operation: Operation[Any, Any]) -> WSGIApplication:
        def endpoint(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            started = perf_counter()
            call = Call(operation, self._settings, self._queues, partial(has_hung_up, environ))
            try:
                check_key(environ, self._settings)
                answer = self.outbox.admitted(call.answer(self._inbox.read(environ)))
            except Exception as error:
                answer = failed(error, environ, start_response)
            logs.record(environ, operation.path, call.algorithm, answer, started)
            return self.outbox.send(answer, environ, start_response)

        return endpoint

    def algorithms(self) -> WSGIApplication:
        listing = Answer(to_json(catalogue(self._settings.parts)))

        def endpoint(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            started = perf_counter()
            answer = listing
            try:
                check_key(environ, self._settings)
            except Refusal as refusal:
                answer = problem(refusal)
            logs.record(environ, ALGORITHMS_PATH, NO_ALGORITHM, answer, started)
            return self.outbox.send(answer, environ, start_response)

        return endpoint


def failed(error: Exception, environ: WSGIEnvironment, start_response: StartResponse) -> Answer:
    """gunicorn drops a Connection header that an application sets, so its response is told directly to close."""
    if UNREAD_BODY in environ and hasattr(response := getattr(unwrap(start_response), "__self__", None), "force_close"):
        response.force_close()  # type: ignore[union-attr]
    return failure(error)
