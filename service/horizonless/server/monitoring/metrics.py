"""Counts and latency for Prometheus. Every label comes from a fixed set."""

import logging
import os
import shutil
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_LABELS = ("route", "algorithm", "status")
_BUCKETS = (0.0005, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 5, 15, 60)
_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
# The files are mapped, and a write to a mapped file on a full disk kills the process.
_LEAST_FREE_BYTES = 2**20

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
def _series(route: str, algorithm: str, status: int) -> tuple[Counter, Histogram]:
    if folder := os.environ.get(_FOLDER):
        # A cleaner of temporary files may have taken it.
        os.makedirs(folder, 0o700, exist_ok=True)
        if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
            raise OSError("The disk is full.")
    return _requests.labels(route, algorithm, status), _latency.labels(route, algorithm, status)


def record(route: str, algorithm: str, status: int, seconds: float) -> None:
    """A failure here must never fail the call."""
    try:
        requests, latency = _series(route, algorithm, status)
        requests.inc()
        latency.observe(seconds)
    except Exception as error:
        _warn_once(
            f"Calls are not counted ({type(error).__name__}). Check that the folder can be written, and has room."
        )


@cache
def _warn_once(fault: str) -> None:
    logging.getLogger("gunicorn.error").warning("The metrics in %s have failed. %s", os.environ.get(_FOLDER), fault)


def exposition() -> bytes:
    """Summed over the workers, which share a folder when `horizonless serve` runs them."""
    if _FOLDER not in os.environ:
        return generate_latest(_registry)
    if _series.cache_info().currsize and not os.path.exists(f"{os.environ[_FOLDER]}/counter_{os.getpid()}.db"):
        _warn_once("Their files were deleted, so /metrics shows one worker's counts. Restart the server.")
        return generate_latest(_registry)
    registry = CollectorRegistry()
    if os.path.isdir(os.environ[_FOLDER]):
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
