"""One call of a POST route: plan it, check its estimated cost, and run it where it holds nobody up."""

import math
import traceback
from collections.abc import Callable
from typing import Any

from pydantic_core import to_json

from horizonless.common.costs import parsing_cost
from horizonless.common.errors import Refusal
from horizonless.common.operation import Job, Operation
from horizonless.common.validation import validated
from horizonless.server.intake import parse_json
from horizonless.server.problems import Answer, problem
from horizonless.server.queues import JobQueues
from horizonless.server.settings import Settings
from horizonless.server.state_size import oversized_state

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

    def answer(self, body: bytes) -> Answer:
        if len(body) <= _INLINE_BYTES:
            job = self._plan(body)
            return self._finish(job) if job.load <= _INLINE_SECONDS else self._in_a_queue(job, job.load)
        return self._in_a_queue(body, parsing_cost(len(body)))

    def _in_a_queue(self, work: bytes | Job[Any], seconds: float) -> Answer:
        """A large body shows its cost only in a queue. If that is the wrong one, it waits in the other, unparsed."""
        is_long = self._is_long and seconds > _QUICK_SECONDS
        queue = self._queues.long if is_long else self._queues.short
        most = _QUICK_SECONDS if self._is_long and not is_long else math.inf
        result = queue.run(lambda: self._guarded(work, most), seconds, self._has_hung_up)
        return result if isinstance(result, Answer) else self._in_a_queue(work, result)

    def _plan(self, body: bytes) -> Job[Any]:
        request = validated(self._operation.request, parse_json(body))
        if (strategy := request.__dict__.get("strategy")) is not None:
            self.algorithm = strategy.algorithm
        job = self._operation.plan(request)
        job.check_cost(self._settings.max_long_seconds if self._is_long else self._settings.max_seconds)
        return job

    def _finish(self, job: Job[Any]) -> Answer:
        reply = self._operation.finish(job)
        if "strategy" in reply:
            self.algorithm = reply["strategy"]["algorithm"]
        body = to_json(reply)
        if "warnings" in reply and (warning := oversized_state(reply, len(body), self._settings.max_body_bytes)):
            reply["warnings"].append(warning)
            body = to_json(reply)
        return Answer(body)

    def _guarded(self, work: bytes | Job[Any], most_seconds: float) -> Answer | float:
        """The answer, or else its estimated cost if that is too high."""
        try:
            job = self._plan(work) if isinstance(work, bytes) else work
            return self._finish(job) if job.load <= most_seconds else job.load
        except Exception as error:
            return failure(error)


def failure(error: Exception) -> Answer:
    if isinstance(error, Refusal):
        return problem(error)
    if isinstance(error, MemoryError):
        return problem(Refusal("too_large", "The server ran out of memory. Send less, or give each worker more."))
    # An exception's message can quote the request, so only its type and its frames are logged.
    answer = problem(
        Refusal("internal_error", "The service failed, and logged where. The fault is not in your request.")
    )
    return answer._replace(fault="".join([f"{type(error).__name__}\n", *traceback.format_tb(error.__traceback__)]))
