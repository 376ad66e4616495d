"""The /v1 routes that take JSON, each as a WSGI application.

A request is first *planned*: it is validated, and becomes a `Job` with an estimated cost. A job over the limit on cost
is refused. A cheap job runs at once on the event loop. Any other waits in the short queue or the long one, so that it
does not hold up the cheap ones.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial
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
from horizonless.server.http.authentication import check_key
from horizonless.server.http.problems import HttpResponse, error_response, problem_response
from horizonless.server.http.request_body import BodyReader, close_if_body_is_unread, has_hung_up, parse_json
from horizonless.server.http.responses import ResponseWriter
from horizonless.server.monitoring import logs
from horizonless.server.monitoring.metrics import NO_ALGORITHM
from horizonless.server.settings import Settings

# The bodies that are still arriving may together take this many times the size limit of one body.
_MAX_BODIES_ARRIVING = 16
# A body up to this size is planned on the event loop, and a job up to this cost runs there.
_MAX_INLINE_BYTES = 64 * 1024
_MAX_INLINE_SECONDS = 0.01
# A job of a route that allows long work, such as /v1/replay, still takes the short queue if it costs at most this.
_MAX_SHORT_SECONDS = 0.25
# Many JSON writers escape all but ASCII, and put a space after each comma. That at most triples a reply's size.
_MAX_GROWTH_WHEN_RESENT = 3


class JsonEndpoints:
    """Makes the endpoints. They share one worker's queues, and its limits on bodies and on unsent replies."""

    def __init__(self, settings: Settings, writer: ResponseWriter) -> None:
        self._settings = settings
        self._queues = JobQueues.of(settings.max_waiting)
        self._reader = BodyReader(settings, "max_body_bytes", _MAX_BODIES_ARRIVING)
        self._writer = writer

    def post(self, operation: Operation[Any, Any]) -> WSGIApplication:
        """The WSGI application of one operation. Any exception in answering becomes a problem document."""

        def endpoint(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            started = perf_counter()
            call = _Call(operation, self._settings, self._queues, partial(has_hung_up, environ))
            try:
                check_key(environ, self._settings)
                response = call.respond(self._reader.read(environ))
                response = self._writer.admit(response)
            except Exception as error:
                close_if_body_is_unread(environ, start_response)
                response = error_response(error)
            logs.record(environ, operation.path, call.algorithm, response, started)
            return self._writer.send(response, environ, start_response)

        return endpoint

    def algorithms(self) -> WSGIApplication:
        """GET /v1/algorithms, whose reply never changes."""
        listing = HttpResponse(to_json(catalogue(self._settings.parts)))

        def endpoint(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            started = perf_counter()
            response = listing
            try:
                check_key(environ, self._settings)
            except Refusal as refusal:
                response = problem_response(refusal)
            logs.record(environ, ALGORITHMS_PATH, NO_ALGORITHM, response, started)
            return self._writer.send(response, environ, start_response)

        return endpoint


class _Call:
    """One request to an operation, from its body to its response."""

    def __init__(
        self, operation: Operation[Any, Any], settings: Settings, queues: JobQueues, has_hung_up: Callable[[], bool]
    ) -> None:
        self._operation = operation
        self._settings = settings
        self._queues = queues
        self._has_hung_up = has_hung_up
        # The algorithm's name, as a label for the metrics. It is set early, so that refusals are labelled too.
        self.algorithm = NO_ALGORITHM

    def respond(self, body: bytes) -> HttpResponse:
        """Plan and run the request: on the event loop as far as it is cheap, and otherwise in a queue."""
        if len(body) > _MAX_INLINE_BYTES:
            return self._run_in_a_queue(body, parsing_cost(len(body)))
        job = self._plan(body)
        if job.load > _MAX_INLINE_SECONDS:
            return self._run_in_a_queue(job, job.load)
        return self._run(job)

    def _run_in_a_queue(self, work: bytes | Job[Any], seconds: float) -> HttpResponse:
        """Wait in the queue that suits the estimated `seconds`, and return the response.

        `work` is a job, or a body that was too large to plan on the event loop. For a body, `seconds` covers only the
        parsing, and the true cost is known once it has been planned in the queue. If that is too long for the short
        queue, the body waits again in the long one. It waits as bytes, which take far less memory than the parsed
        request.
        """
        if not self._operation.is_long:
            queue = self._queues.short
            max_seconds = math.inf
        elif seconds <= _MAX_SHORT_SECONDS:
            queue = self._queues.short
            max_seconds = _MAX_SHORT_SECONDS
        else:
            queue = self._queues.long
            max_seconds = math.inf
        result = queue.run(partial(self._run_unless_longer, work, max_seconds), seconds, self._has_hung_up)
        if isinstance(result, HttpResponse):
            return result
        return self._run_in_a_queue(work, seconds=result)

    def _run_unless_longer(self, work: bytes | Job[Any], max_seconds: float) -> HttpResponse | float:
        """Return the response, or the job's estimated seconds if they are over `max_seconds`.

        This runs in a queue's thread, where an exception would be printed with parts of the request. So it never
        raises.
        """
        try:
            job = self._plan(work) if isinstance(work, bytes) else work
            if job.load > max_seconds:
                return job.load
            return self._run(job)
        except Exception as error:
            return error_response(error)

    def _plan(self, body: bytes) -> Job[Any]:
        """Check the request, and refuse it if its estimated cost is over the limit."""
        request = validated(self._operation.request, parse_json(body))
        if (strategy := request.__dict__.get("strategy")) is not None:
            self.algorithm = strategy.algorithm
        job = self._operation.plan(request)
        job.check_cost(self._settings.max_long_seconds if self._operation.is_long else self._settings.max_seconds)
        return job

    def _run(self, job: Job[Any]) -> HttpResponse:
        """Run a job, and encode its reply as JSON."""
        reply = self._operation.finish(job)
        # A request may hold its strategy only inside a state, and then the reply is the first to show it.
        if "strategy" in reply:
            self.algorithm = reply["strategy"]["algorithm"]
        body = to_json(reply)
        if "warnings" in reply and (warning := _state_size_warning(reply, len(body), self._settings.max_body_bytes)):
            reply["warnings"].append(warning)
            body = to_json(reply)
        return HttpResponse(body)


def _state_size_warning(reply: dict[str, Any], reply_bytes: int, max_body_bytes: int) -> ApiWarning | None:
    """A warning if a learner's state in the reply is too large to be sent back in the next request, or else None.

    It is added here and not by the learner, because only the server knows its limit on the size of a body.
    """
    if reply_bytes * _MAX_GROWTH_WHEN_RESENT < max_body_bytes:
        return None
    results = [reply, *reply.get("results", ())]
    size = max((_next_request_bytes(result) for result in results if "state" in result), default=0)
    if size <= max_body_bytes:
        return None
    return {
        "code": "state_too_large",
        "detail": f"Sending this state back with a round takes about {size} bytes, and this server accepts "
        f"{max_body_bytes}. Use fewer experts or ml_poly, whose state is smaller, or raise --max-body-bytes.",
    }


def _next_request_bytes(result: dict[str, Any]) -> int:
    """Estimate the size of the next request that would carry this result's state, as a typical JSON writer formats it.

    That request also has the ticket, or else an observation, which is about as large as the probabilities.
    """
    beside_the_state = result.get("ticket", result["probabilities"])
    compact = to_json([result["state"], beside_the_state], ensure_ascii=True)
    spaces_after_separators = compact.count(b",") + compact.count(b":")
    return len(compact) + spaces_after_separators
