"""One call of a POST route: plan it, check its price, and run it where it holds nobody up."""

import logging
import traceback
from typing import Any

from pydantic_core import to_json

from horizonless.api.intake import parse_json
from horizonless.api.lanes import Lane
from horizonless.api.problems import Answer, problem
from horizonless.api.state_size import oversized_state
from horizonless.errors import Refusal
from horizonless.validation import validated
from horizonless.wire.operation import Job, Operation

# A body this small is planned on the event loop, and a job this cheap runs there.
_INLINE_BYTES = 64 * 1024
_INLINE_SECONDS = 0.01

NO_ALGORITHM = "none"

_log = logging.getLogger("gunicorn.error")


class Call:
    def __init__(self, operation: Operation[Any, Any], max_seconds: float, max_body_bytes: int, lane: Lane) -> None:
        self._operation, self._max_seconds, self._lane = operation, max_seconds, lane
        self._max_body_bytes = max_body_bytes
        self.algorithm = NO_ALGORITHM

    def answer(self, body: bytes) -> Answer:
        if len(body) > _INLINE_BYTES:
            return self._lane.run(lambda: self._guarded(body))
        job = self._plan(body)
        return self._finish(job) if job.seconds <= _INLINE_SECONDS else self._lane.run(lambda: self._guarded(job))

    def _plan(self, body: bytes) -> Job[Any]:
        request = validated(self._operation.request, parse_json(body))
        if (strategy := request.__dict__.get("strategy")) is not None:
            self.algorithm = strategy.algorithm
        job = self._operation.plan(request)
        job.check_price(self._max_seconds)
        return job

    def _finish(self, job: Job[Any]) -> Answer:
        reply = self._operation.finish(job)
        if "strategy" in reply:
            self.algorithm = reply["strategy"]["algorithm"]
        body = to_json(reply)
        if "warnings" in reply and (caution := oversized_state(reply, len(body), self._max_body_bytes)):
            reply["warnings"].append(caution)
            body = to_json(reply)
        return Answer(body)

    def _guarded(self, work: bytes | Job[Any]) -> Answer:
        try:
            return self._finish(self._plan(work) if isinstance(work, bytes) else work)
        except Exception as error:
            return failure(error)


def failure(error: Exception) -> Answer:
    if isinstance(error, Refusal):
        return problem(error)
    # An exception's message can quote the request, so only its type and its frames are logged.
    _log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return problem(Refusal("internal_error", "The service failed, and logged where. The fault is not in your request."))
