"""How long the server takes to start, with and without compiled code to hand; and how long a short command takes."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from horizonless_client import Client
from tests import servers
from tests.benchmarks.measuring import interleaved, seconds
from tests.support import ROOT

CORE_MEGABYTES = 130
# The same server, leaving the kernels to whichever request first needs them.
WITHOUT_KERNELS = """
import contextlib, importlib
importlib.import_module("horizonless.server.parts").warm_up = lambda parts: None
importlib.import_module("horizonless.server.endpoints.table_route").warm_up = lambda: None
command = importlib.import_module("horizonless.cli.serve")
command.compiling_announced = contextlib.nullcontext
command.serve()
"""
ONE_KERNEL = """
import numba, numpy, pyarrow, pydantic

@numba.njit(cache=True)
def total(values):
    return values.sum()

total(numpy.ones(3))
"""


def seconds_to_start(server):
    started = time.perf_counter()
    with server:
        return time.perf_counter() - started


def without_kernels():
    port = servers.free_port()
    return servers.running([sys.executable, "-c", WITHOUT_KERNELS, "--bind", f"127.0.0.1:{port}"], port)


def megabytes_at_rest(*flags):
    """The resident peak of a worker that has answered once, with the pages that it shares with its parent."""
    with servers.horizonless("--workers", "1", *flags) as server, Client(server.url) as client:
        client.weights([0, 1], round=2)
        return server.peak_megabytes()


def measure(table):
    with tempfile.TemporaryDirectory() as cache:
        cold = seconds_to_start(servers.horizonless(NUMBA_CACHE_DIR=cache))
        starts = {
            "warm": lambda: seconds_to_start(servers.horizonless(NUMBA_CACHE_DIR=cache)),
            "bare": lambda: seconds_to_start(without_kernels()),
            "core": lambda: seconds_to_start(servers.horizonless("--parts", "core")),
        }
        warm, bare, core = interleaved(starts, 5).values()
    table.ratio("Start-up with cached kernels, against one that loads none", warm, bare, "s")
    table.ratio("Start-up that compiles them, against the same", [cold], [min(bare)], "s")
    table.ratio("Start-up with `--parts core`, against the whole with cached kernels", core, warm, "s")
    core, whole = megabytes_at_rest("--parts", "core"), megabytes_at_rest()
    name, sizes = "The same: a worker's memory at rest", f"{core:.0f} against {whole:.0f} MB"
    table.row(name, sizes, f"{core / whole:.3g}", f"< {CORE_MEGABYTES} MB", core < CORE_MEGABYTES)


def measure_the_command(table):
    def run(*command):
        return lambda: seconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "least.py").write_text(ONE_KERNEL)
        run(sys.executable, ROOT / "client/examples/demand_table.py", folder)()
        flags = "cv.csv --future next_week.csv --interval 80 --interval 95 --champion Momentum --out combined.csv"
        works = {
            "ours": run(servers.BIN / "horizonless", "combine", *flags.split()),
            "least": run(sys.executable, "least.py"),
        }
        times = interleaved(works, 9).values()
    name = "`horizonless combine` on the guide's table, against a script that calls one cached kernel"
    table.ratio(name, *times, "s", at_most=2)
