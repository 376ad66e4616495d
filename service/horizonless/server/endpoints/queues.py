"""Keeps long work off the event loop."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from time import perf_counter
from typing import NamedTuple, TypeVar

from gevent.event import AsyncResult
from gevent.threadpool import ThreadPool

from horizonless.common.errors import Refusal
from horizonless.server.process import release_memory

_HEAVY_SECONDS = 0.1
# After this long, a job is no longer passed by cheaper ones.
_PATIENCE_SECONDS = 10.0
# The short queue's jobs are a fifth as long, so five times as many may wait.
_SHORT_QUEUE_FACTOR = 5

T = TypeVar("T")


@dataclass(eq=False)
class _WaitingJob:
    seconds: float
    has_hung_up: Callable[[], bool]
    since: float = field(default_factory=perf_counter)
    # Gets True at its turn, or False if it is sent away.
    called: "AsyncResult[bool]" = field(default_factory=AsyncResult)

    def rank(self) -> tuple[float, float]:
        return 0.0 if perf_counter() - self.since > _PATIENCE_SECONDS else self.seconds, self.since


class JobQueue:
    """One thread and a short queue, cheapest first. One job at a time bounds a worker's memory."""

    def __init__(self, max_waiting: int) -> None:
        self._max_waiting = max_waiting
        self._waiting = list[_WaitingJob]()
        self._is_busy = False

    @cached_property
    def _pool(self) -> ThreadPool:
        # Made on first use, which is after the worker has forked.
        return ThreadPool(1)

    def run(self, work: Callable[[], T], seconds: float, has_hung_up: Callable[[], bool]) -> T:
        """`work` must not raise: gevent would print the exception, with whatever it quotes."""
        if self._is_busy:
            self._wait(_WaitingJob(seconds, has_hung_up))
        self._is_busy = True
        try:
            return self._pool.apply(partial(_tidily, work))
        finally:
            self._call_the_next()

    def _wait(self, place: _WaitingJob) -> None:
        if len(self._waiting) >= self._max_waiting:
            self._drop_the_gone()
        if len(self._waiting) >= self._max_waiting:
            raise Refusal("busy", "Too many long requests are waiting. Try again after Retry-After seconds.")
        self._waiting.append(place)
        if not place.called.get():
            raise Refusal("busy", "The connection was closed while the request waited. Keep it open, both ways.")

    def _drop_the_gone(self) -> None:
        for place in [place for place in self._waiting if place.has_hung_up()]:
            self._waiting.remove(place)
            place.called.set(False)

    def _call_the_next(self) -> None:
        self._drop_the_gone()
        self._is_busy = bool(self._waiting)
        if self._waiting:
            place = min(self._waiting, key=_WaitingJob.rank)
            self._waiting.remove(place)
            place.called.set(True)


class JobQueues(NamedTuple):
    short: JobQueue
    long: JobQueue

    @classmethod
    def of(cls, max_waiting: int) -> "JobQueues":
        return cls(JobQueue(max_waiting * _SHORT_QUEUE_FACTOR), JobQueue(max_waiting))


def _tidily(work: Callable[[], T]) -> T:
    started = perf_counter()
    result = work()
    if perf_counter() - started > _HEAVY_SECONDS:
        release_memory()
    return result
