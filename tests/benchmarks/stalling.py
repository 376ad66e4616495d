"""A worker's memory, and its health check, while callers ask for large replies and stop reading."""

import time
from contextlib import ExitStack

import requests

from tests import servers

CALLERS, MOST_MEGABYTES, MOST_SECONDS = 200, 600, 1


def measure(table):
    with servers.horizonless("--workers", "1") as server, ExitStack() as stack:
        before, waits = server.peak_megabytes(), []
        for caller in range(1, CALLERS + 1):
            stack.enter_context(servers.sent(server, "/v1/replay", servers.LARGE_REPLY))
            # Eight fill the queue, so each caller's reply is really made.
            while caller % 8 == 0 and servers.answered(server, "/v1/replay").total() < caller:
                started = time.perf_counter()
                requests.get(server.url + "/healthz", timeout=60).raise_for_status()
                waits.append(time.perf_counter() - started)
        peak, name = server.peak_megabytes(), f"{CALLERS} callers leave replies of 10 MB unread"
        medians = f"{peak:.0f} against {before:.0f} MB at rest"
        table.row(
            f"{name}: the worker's peak",
            medians,
            f"{peak / before:.3g}",
            f"< {MOST_MEGABYTES} MB",
            peak < MOST_MEGABYTES,
        )
        table.row(
            "The same: the longest wait for `/healthz`",
            f"{1e3 * max(waits):.0f} ms",
            "",
            f"< {MOST_SECONDS} s",
            max(waits) < MOST_SECONDS,
        )
