"""Work on several cores, by threads: kernels, numpy and pyarrow release the interpreter's lock.

Each function takes `cells`, the rough size of the work, and uses no thread for little work. No sum is split by the
number of cores, so the numbers never depend on it.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar, copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds arrays of its own, and past this many the steps that cannot be shared take most of the time.
MOST_THREADS = 4
# Work on fewer cells does not repay a thread.
_MANY_CELLS = 2**16

_is_one_of_several = ContextVar("is_one_of_several", default=False)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads(cells: float) -> int:
    """How many threads work of that size should use. Work that is already one of several tasks gets one."""
    return 1 if cells < _MANY_CELLS or _is_one_of_several.get() else min(usable_cores(), MOST_THREADS)


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item], cells: float) -> list[Result]:
    """`work` on each item, with the results in order. Put the longest first, so that the threads finish together."""
    if len(items) < 2 or (count := threads(cells)) == 1:
        return list(map(work, items))
    # numpy's handling of errors lives in the context.
    context = copy_context()
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda item: context.copy().run(_alone, work, item), items))


def run_all(*works: Callable[[], Result], cells: float) -> list[Result]:
    """Calls each function, and returns the results in order."""
    return parallel_map(lambda work: work(), works, cells)


def run_concurrently(main: Callable[[], Item], extra: Callable[[], Result], cells: float) -> tuple[Item, Result]:
    """Calls both, and returns both results. `main` may use all the cores, and `extra` gets one thread."""
    if threads(cells) == 1:
        return main(), extra()
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(copy_context().run, _alone, extra)
        return main(), coming.result()


def pipelined(
    works: Sequence[Callable[[Item], Result]], items: Iterable[Item], cells: float
) -> Iterator[tuple[Item, list[Result]]]:
    """Yields each item, with the result of each of the `works` on it.

    Each work has a thread of its own, and so sees the items in order and may keep a state. It goes on to the next item
    without waiting for the other works, or for the caller.
    """
    if threads(cells) == 1:
        for item in items:
            yield item, [work(item) for work in works]
        return
    with ExitStack() as stack:
        pools = [stack.enter_context(ThreadPoolExecutor(1)) for _ in works]
        started: deque[tuple[Item, list[Future[Result]]]] = deque()

        def oldest() -> tuple[Item, list[Result]]:
            item, futures = started.popleft()
            return item, [future.result() for future in futures]

        for item in items:
            pairs = zip(pools, works, strict=True)
            started.append((item, [pool.submit(copy_context().run, _alone, work, item) for pool, work in pairs]))
            if len(started) > 1:
                yield oldest()
        if started:
            yield oldest()


def _alone(work: Callable[..., Result], *arguments: object) -> Result:
    """Calls `work` as one of several tasks, so that it starts no threads of its own."""
    _is_one_of_several.set(True)
    return work(*arguments)
