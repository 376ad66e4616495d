"""Counts and latency for Prometheus. Every label comes from a fixed set, so callers cannot add series at will."""

import logging
import os
import shutil
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# The label of a request that names no algorithm.
NO_ALGORITHM = "none"

_LABELS = ("route", "algorithm", "status")
# The upper bounds of the latency histogram, in seconds.
_BUCKETS = (0.0005, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 5, 15, 60)
# Names the folder in which each worker keeps its counts, so that any of them can report the sum.
_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
# Those files are memory-mapped, and a write to a mapped file on a full disk kills the process.
_MIN_FREE_BYTES = 2**20

_registry = CollectorRegistry()
_requests = Counter("horizonless_requests", "Requests answered.", _LABELS, registry=_registry)
_latency = Histogram(
    "horizonless_request_duration_seconds",
    "Time to answer, with any wait behind long requests.",
    _LABELS,
    buckets=_BUCKETS,
    registry=_registry,
)


@cache
def _labelled_metrics(route: str, algorithm: str, status: int) -> tuple[Counter, Histogram]:
    """The counter and the histogram with those labels. Their first use may create or grow a file."""
    if folder := os.environ.get(_FOLDER_VARIABLE):
        # A cleaner of temporary files may have deleted the folder.
        os.makedirs(folder, 0o700, exist_ok=True)
        if shutil.disk_usage(folder).free < _MIN_FREE_BYTES:
            raise OSError("The disk is full.")
    return _requests.labels(route, algorithm, status), _latency.labels(route, algorithm, status)


def record(route: str, algorithm: str, status: int, seconds: float) -> None:
    """Count one request. A failure to count is logged, and never fails the request."""
    try:
        requests, latency = _labelled_metrics(route, algorithm, status)
        requests.inc()
        latency.observe(seconds)
    except Exception as error:
        _warn_once(
            f"Calls are not counted ({type(error).__name__}). Check that the folder can be written, and has room."
        )


@cache
def _warn_once(fault: str) -> None:
    """Log a failure of the metrics. The cache makes each message appear once in a worker, and not for every request."""
    logging.getLogger("gunicorn.error").warning(
        "The metrics in %s have failed. %s", os.environ.get(_FOLDER_VARIABLE), fault
    )


def exposition() -> bytes:
    """The body of /metrics. It is summed over the workers, which share a folder when `horizonless serve` runs them."""
    folder = os.environ.get(_FOLDER_VARIABLE)
    if folder is None:
        return generate_latest(_registry)
    # If this worker has counted requests and its file is gone, a sum over the folder would silently be too low.
    has_counted = _labelled_metrics.cache_info().currsize > 0
    if has_counted and not os.path.exists(f"{folder}/counter_{os.getpid()}.db"):
        _warn_once("Their files were deleted, so /metrics shows one worker's counts. Restart the server.")
        return generate_latest(_registry)
    all_workers = CollectorRegistry()
    if os.path.isdir(folder):
        multiprocess.MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]
    return generate_latest(all_workers)
