"""The /v1 routes that take JSON, each as a WSGI application."""

import math
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from inspect import unwrap
from time import perf_counter
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from pydantic_core import to_json

from horizonless.common.costs import parsing_cost
from horizonless.common.errors import Refusal
from horizonless.common.operation import Job, Operation
from horizonless.common.validation import validated
from horizonless.common.warnings import ApiWarning
from horizonless.server.catalogue import ALGORITHMS_PATH, catalogue
from horizonless.server.endpoints.queues import JobQueues
from horizonless.server.http.problems import HttpResponse, problem_response
from horizonless.server.http.request_body import UNREAD_BODY, BodyReader, check_key, has_hung_up, parse_json
from horizonless.server.http.responses import ResponseWriter
from horizonless.server.monitoring import logs
from horizonless.server.settings import Settings

# Bodies on their way in may hold as much memory as this many of the largest.
_ROOM_FOR_BODIES = 16


class JsonEndpoints:
    """They share one worker's queues, and its room for bodies and replies."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._queues = JobQueues.of(settings.max_waiting)
        self._reader = BodyReader(settings, "max_body_bytes", _ROOM_FOR_BODIES)
        self.writer = ResponseWriter(settings.max_unsent_bytes)

    def post(self, operation: Operation[Any, Any]) -> WSGIApplication:
        def endpoint(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            started = perf_counter()
            call = Call(operation, self._settings, self._queues, partial(has_hung_up, environ))
            try:
                check_key(environ, self._settings)
                answer = self.writer.admitted(call.answer(self._reader.read(environ)))
            except Exception as error:
                answer = failed(error, environ, start_response)
            logs.record(environ, operation.path, call.algorithm, answer, started)
            return self.writer.send(answer, environ, start_response)

        return endpoint

    def algorithms(self) -> WSGIApplication:
        listing = HttpResponse(to_json(catalogue(self._settings.parts)))

        def endpoint(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            started = perf_counter()
            answer = listing
            try:
                check_key(environ, self._settings)
            except Refusal as refusal:
                answer = problem_response(refusal)
            logs.record(environ, ALGORITHMS_PATH, NO_ALGORITHM, answer, started)
            return self.writer.send(answer, environ, start_response)

        return endpoint


def failed(error: Exception, environ: WSGIEnvironment, start_response: StartResponse) -> HttpResponse:
    """gunicorn drops a Connection header that an application sets, so its response is told directly to close."""
    if UNREAD_BODY in environ and hasattr(response := getattr(unwrap(start_response), "__self__", None), "force_close"):
        response.force_close()  # type: ignore[union-attr]
    return error_response(error)


# A body this small is planned on the event loop, and a job this cheap runs there.
_INLINE_BYTES = 64 * 1024
_INLINE_SECONDS = 0.01
# A job of a long route that costs no more than this takes the short queue.
_QUICK_SECONDS = 0.25

NO_ALGORITHM = "none"


class Call:
    def __init__(
        self, operation: Operation[Any, Any], settings: Settings, queues: JobQueues, has_hung_up: Callable[[], bool]
    ) -> None:
        self._operation = operation
        self._is_long = operation.is_long
        self._settings = settings
        self._queues = queues
        self._has_hung_up = has_hung_up
        self.algorithm = NO_ALGORITHM

    def answer(self, body: bytes) -> HttpResponse:
        if len(body) <= _INLINE_BYTES:
            job = self._plan(body)
            return self._finish(job) if job.load <= _INLINE_SECONDS else self._in_a_queue(job, job.load)
        return self._in_a_queue(body, parsing_cost(len(body)))

    def _in_a_queue(self, work: bytes | Job[Any], seconds: float) -> HttpResponse:
        """A large body shows its cost only in a queue. If that is the wrong one, it waits in the other, unparsed."""
        is_long = self._is_long and seconds > _QUICK_SECONDS
        queue = self._queues.long if is_long else self._queues.short
        most = _QUICK_SECONDS if self._is_long and not is_long else math.inf
        result = queue.run(lambda: self._guarded(work, most), seconds, self._has_hung_up)
        return result if isinstance(result, HttpResponse) else self._in_a_queue(work, result)

    def _plan(self, body: bytes) -> Job[Any]:
        request = validated(self._operation.request, parse_json(body))
        if (strategy := request.__dict__.get("strategy")) is not None:
            self.algorithm = strategy.algorithm
        job = self._operation.plan(request)
        job.check_cost(self._settings.max_long_seconds if self._is_long else self._settings.max_seconds)
        return job

    def _finish(self, job: Job[Any]) -> HttpResponse:
        reply = self._operation.finish(job)
        if "strategy" in reply:
            self.algorithm = reply["strategy"]["algorithm"]
        body = to_json(reply)
        if "warnings" in reply and (warning := oversized_state(reply, len(body), self._settings.max_body_bytes)):
            reply["warnings"].append(warning)
            body = to_json(reply)
        return HttpResponse(body)

    def _guarded(self, work: bytes | Job[Any], most_seconds: float) -> HttpResponse | float:
        """The answer, or else its estimated cost if that is too high."""
        try:
            job = self._plan(work) if isinstance(work, bytes) else work
            return self._finish(job) if job.load <= most_seconds else job.load
        except Exception as error:
            return error_response(error)


def error_response(error: Exception) -> HttpResponse:
    if isinstance(error, Refusal):
        return problem_response(error)
    if isinstance(error, MemoryError):
        return problem_response(
            Refusal("too_large", "The server ran out of memory. Send less, or give each worker more.")
        )
    # An exception's message can quote the request, so only its type and its frames are logged.
    answer = problem_response(
        Refusal("internal_error", "The service failed, and logged where. The fault is not in your request.")
    )
    return answer._replace(fault="".join([f"{type(error).__name__}\n", *traceback.format_tb(error.__traceback__)]))


# Many JSON writers escape all but ASCII, and put a space after each comma. That at most triples a reply's size.
_MOST_GROWTH = 3


def oversized_state(reply: dict[str, Any], reply_bytes: int, max_body_bytes: int) -> ApiWarning | None:
    if reply_bytes * _MOST_GROWTH < max_body_bytes:
        return None
    carriers = [each for each in (reply, *reply.get("results", ())) if "state" in each]
    size = max(map(_request_bytes, carriers), default=0)
    if size <= max_body_bytes:
        return None
    return {
        "code": "state_too_large",
        "detail": f"Sending this state back with a round takes about {size} bytes, and this server accepts "
        f"{max_body_bytes}. Use fewer experts or ml_poly, whose state is smaller, or raise --max-body-bytes.",
    }


def _request_bytes(carrier: dict[str, Any]) -> int:
    """Of the state, with the ticket or else with an observation, which is as large as a set of weights."""
    compact = to_json([carrier["state"], carrier.get("ticket", carrier["probabilities"])], ensure_ascii=True)
    return len(compact) + compact.count(b",")
