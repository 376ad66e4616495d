"""How long the server takes to answer its first request, with and without compiled code to hand."""

import sys
import tempfile
import time

from tests import servers
from tests.benchmarks.measuring import interleaved

# The same server, leaving the kernels to whichever request first needs them.
WITHOUT_KERNELS = """
import contextlib, importlib
from horizonless.api import routes
routes.load_kernels = lambda: None
command = importlib.import_module("horizonless.cli.serve")
command.compiling_announced = contextlib.nullcontext
command.serve()
"""


def seconds_to_start(server):
    started = time.perf_counter()
    with server:
        return time.perf_counter() - started


def without_kernels():
    port = servers.free_port()
    return servers.running([sys.executable, "-c", WITHOUT_KERNELS, "--bind", f"127.0.0.1:{port}"], port)


def measure(table):
    with tempfile.TemporaryDirectory() as cache:
        cold = seconds_to_start(servers.horizonless(NUMBA_CACHE_DIR=cache))
        starts = {
            "warm": lambda: seconds_to_start(servers.horizonless(NUMBA_CACHE_DIR=cache)),
            "bare": lambda: seconds_to_start(without_kernels()),
        }
        warm, bare = interleaved(starts, 5).values()
    table.ratio("Start-up with cached kernels, against one that loads none", warm, bare, "s")
    table.ratio("Start-up that compiles them, against the same", [cold], [min(bare)], "s")
