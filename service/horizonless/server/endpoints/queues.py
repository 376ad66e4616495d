"""Keeps long work off the event loop. Each queue runs its jobs one at a time, in a thread of its own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from time import perf_counter
from typing import NamedTuple, TypeVar

from gevent.event import AsyncResult
from gevent.threadpool import ThreadPool

from horizonless.common.errors import Refusal
from horizonless.server.process import release_memory

# A job that took longer than this has probably freed enough memory to be worth handing back to the system.
_HEAVY_JOB_SECONDS = 0.1
# A job that has waited this long is no longer overtaken by cheaper ones, so that it cannot starve.
_MAX_OVERTAKEN_SECONDS = 10.0
# By default the short queue's longest job is a fifth as long as the long queue's, so five times as many may wait.
_SHORT_QUEUE_FACTOR = 5

T = TypeVar("T")


@dataclass(eq=False)
class _WaitingJob:
    """A job's place in a queue. Its request's greenlet blocks on `may_run`."""

    estimated_seconds: float
    has_hung_up: Callable[[], bool]
    arrived: float = field(default_factory=perf_counter)
    # Set to True when its turn comes, or to False if it is dropped.
    may_run: "AsyncResult[bool]" = field(default_factory=AsyncResult)

    def priority(self) -> tuple[float, float]:
        """The lowest runs first: overdue jobs in the order of their arrival, and then the cheapest."""
        if perf_counter() - self.arrived > _MAX_OVERTAKEN_SECONDS:
            return 0.0, self.arrived
        return self.estimated_seconds, self.arrived


class JobQueue:
    """Runs jobs one at a time in a thread, the cheapest first. One at a time bounds a worker's memory.

    Only the event loop calls these methods, so they need no lock.
    """

    def __init__(self, max_waiting: int) -> None:
        self._max_waiting = max_waiting
        self._waiting: list[_WaitingJob] = []
        self._is_busy = False

    @cached_property
    def _pool(self) -> ThreadPool:
        # Made on first use, because a thread would not survive the worker's fork.
        return ThreadPool(1)

    def run(self, work: Callable[[], T], estimated_seconds: float, has_hung_up: Callable[[], bool]) -> T:
        """Wait for a turn, and return the result of `work`. If the queue is full, refuse.

        `work` must not raise: gevent would print the exception, with whatever it quotes of the request.
        """
        if self._is_busy:
            self._wait_for_turn(_WaitingJob(estimated_seconds, has_hung_up))
        self._is_busy = True
        try:
            return self._pool.apply(partial(_run_and_release_memory, work))
        finally:
            self._wake_next_job()

    def _wait_for_turn(self, job: _WaitingJob) -> None:
        """Block this request until the job may run.

        Refuse it if the queue is full, or if its caller hangs up meanwhile.
        """
        if self._is_full():
            self._drop_abandoned_jobs()
        if self._is_full():
            raise Refusal("busy", "Too many long requests are waiting. Try again after Retry-After seconds.")
        self._waiting.append(job)
        if not job.may_run.get():
            raise Refusal("busy", "The connection was closed while the request waited. Keep it open, both ways.")

    def _is_full(self) -> bool:
        return len(self._waiting) >= self._max_waiting

    def _drop_abandoned_jobs(self) -> None:
        """Remove the waiting jobs whose callers have closed their connections, since nobody would read the replies."""
        abandoned = [job for job in self._waiting if job.has_hung_up()]
        for job in abandoned:
            self._waiting.remove(job)
            job.may_run.set(False)

    def _wake_next_job(self) -> None:
        """Pass the turn to the waiting job with the best priority, or mark the queue as idle if none is waiting."""
        self._drop_abandoned_jobs()
        # The queue stays busy while it hands over, so that a new arrival cannot slip in first.
        self._is_busy = bool(self._waiting)
        if self._waiting:
            job = min(self._waiting, key=_WaitingJob.priority)
            self._waiting.remove(job)
            job.may_run.set(True)


class JobQueues(NamedTuple):
    """The two queues of the JSON routes, so that short jobs never wait behind long ones. Tables have a third."""

    short: JobQueue
    long: JobQueue

    @classmethod
    def of(cls, max_waiting: int) -> "JobQueues":
        return cls(short=JobQueue(max_waiting * _SHORT_QUEUE_FACTOR), long=JobQueue(max_waiting))


def _run_and_release_memory(work: Callable[[], T]) -> T:
    """Run a job, and if it was heavy, give the memory that it freed back to the system."""
    started = perf_counter()
    result = work()
    if perf_counter() - started > _HEAVY_JOB_SECONDS:
        release_memory()
    return result
