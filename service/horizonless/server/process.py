"""Tuning of the interpreter and of the allocator, for a worker."""

import ctypes
import gc
import os
import sys
from contextlib import suppress

import numpy as np
from threadpoolctl import threadpool_limits

# Python's switch interval: how long the event loop waits for the GIL while a job runs in a thread. The wait restarts
# whenever the job releases the GIL for an instant, so with a longer interval a job could starve the loop.
_SWITCH_SECONDS = 0.0001
# glibc should reuse freed blocks up to this size, and not ask the system for each anew.
_REUSED_BYTES = 16 * 2**20
# A large body makes a million lists and no reference cycle. At Python's default threshold, garbage collection takes
# half the time of parsing it.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# The parameter of mallopt that limits the count of heaps, from glibc's malloc.h.
_M_ARENA_MAX = -8


def _call_glibc(name: str, *arguments: int) -> None:
    """Call a function of glibc, or do nothing on a system that lacks it."""
    with suppress(AttributeError, OSError, TypeError):
        getattr(ctypes.CDLL(None), name)(*arguments)


def share_one_heap() -> None:
    """Make pyarrow and all threads allocate from one heap. Call this before pyarrow is imported.

    pyarrow's own allocator, and glibc's heap for each thread, would keep hundreds of megabytes idle.
    """
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def tune_process() -> None:
    """Tune threads, the allocator and the garbage collector for serving. Call it after all imports, before the fork."""
    # The workers already fill the cores; BLAS threads would only fight them.
    threadpool_limits(1)
    # Freeing one large block raises glibc's threshold for using mmap to its size. That halves the time of a request
    # with 100,000 actions.
    np.empty(_REUSED_BYTES, dtype=np.uint8)
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # The collector then never writes to the objects that exist now, so forked workers go on sharing their memory.
    gc.freeze()


def release_memory() -> None:
    """Collect garbage, and hand the free memory back to the system. Otherwise the next job's peak would add to it."""
    gc.collect()
    trim_memory()


def trim_memory() -> None:
    """Hand memory that is already free back to the system, without the cost of a garbage collection."""
    _call_glibc("malloc_trim", 0)
