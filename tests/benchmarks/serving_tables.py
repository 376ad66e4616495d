"""A table of a million rows over HTTP: its time, a worker under several such callers, and quick refusals."""

import gzip
import subprocess
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import requests

import horizonless
from horizonless.forecasts.table_api.formats import PARQUET, TABLE_PATH
from horizonless_client import Client, HorizonlessWarning
from tests import servers
from tests.benchmarks.costs import SMALL
from tests.benchmarks.costs import measure as measure_call
from tests.benchmarks.measuring import interleaved, seconds
from tests.benchmarks.tables import cross_validation

CALLERS, MOST_MEGABYTES = 6, 1500


def curl(server, path):
    command = ["curl", "-sS", "--data-binary", f"@{path}", "-H", f"Accept: {PARQUET}", "-o", "/dev/null"]
    done = subprocess.run(
        [*command, "-w", "%{http_code}", f"{server.url}{TABLE_PATH}?interval=80"], capture_output=True
    )
    return int(done.stdout)


def answered(server, path):
    assert curl(server, path) == 200


def past_the_limits(folder):
    """Small files that would unpack to far more than is allowed."""
    pq.write_table(pa.table(dict.fromkeys(["y", "a"], np.zeros(20_000_000))), folder / "cells.parquet")
    text = pa.DictionaryArray.from_arrays(np.zeros(1_000_000, np.int32), ["x" * 50_000])
    pq.write_table(pa.table({"y": np.zeros(len(text)), "a": text}), folder / "text.parquet", store_schema=False)
    (folder / "bytes.csv.gz").write_bytes(gzip.compress(b"y,a\n") + gzip.compress(b"1,2\n" * 2**22) * 120)
    (folder / "cells.csv.gz").write_bytes(gzip.compress(b"y,a\n") + gzip.compress(b"1,2\n" * 2**22) * 7)
    return [folder / name for name in ("cells.parquet", "text.parquet", "bytes.csv.gz", "cells.csv.gz")]


def measure(table):
    warnings.simplefilter("ignore", HorizonlessWarning)
    frame = cross_validation(2500, 100, 4)
    with tempfile.TemporaryDirectory() as folder, servers.horizonless("--workers", "1") as server:
        times = []
        for each in past_the_limits(Path(folder)):
            started = time.perf_counter()
            assert curl(server, each) == 413
            times.append(time.perf_counter() - started)
        found = f"{max(times):.2f} s, {server.peak_megabytes():.0f} MB"
        table.row("Small bodies that decompress past a limit: the slowest refusal", found, "", "< 2 s", max(times) < 2)
        many_rows = [
            b"y,a\n" + b"10.5,2.5\n3.5,4.25\n" * 3_700_000,
            b'{"y":[%s"1"],"a":[%s"1"]}' % ((b'"10.25",' * 7_400_000,) * 2),
        ]
        replies, times, _, waits = zip(*(measure_call(server, TABLE_PATH, each) for each in many_rows), strict=True)
        is_met = {each.status_code for each in replies} == {422} and max(times) < 2 and max(waits) < 1
        found = f"{max(times):.2f} s, and a small call waits {max(waits):.2f} s"
        table.row("7.4 million rows as CSV or JSON: the slower refusal", found, "", "< 2 s, < 1 s", is_met)

        frame.to_parquet(path := Path(folder, "cv.parquet"))
        works = {
            "curl": partial(answered, server, path),
            "`Client.combine`": partial(Client(server.url).combine, frame, intervals=[80]),
            "here": partial(horizonless.combine, frame, intervals=[80]),
        }
        times = interleaved({name: partial(seconds, work) for name, work in works.items()}, 5)
        for name in list(works)[:2]:
            what = f"A million rows of 6 experts, with an interval, by {name}, against in-process"
            table.ratio(what, times[name], times["here"], "s", at_most=2)

        with ThreadPoolExecutor(CALLERS) as pool:
            calls, waits = [pool.submit(answered, server, path) for _ in range(CALLERS)], []
            small = partial(requests.post, server.url + "/v1/weights", json=SMALL, timeout=60)
            while not all(each.done() for each in calls):
                for call in (small, partial(requests.get, server.url + "/healthz", timeout=60)):
                    waits.append(seconds(lambda call=call: call().raise_for_status(), at_least=0))
                time.sleep(0.05)
        for each in calls:
            each.result()
        peak, name = server.peak_megabytes(), f"{CALLERS} such callers at once"
        table.row(
            f"{name}: the worker's peak", f"{peak:,.0f} MB", "", f"< {MOST_MEGABYTES:,} MB", peak < MOST_MEGABYTES
        )
        name = "The same: the longest wait for `/healthz` or `/v1/weights`"
        table.row(name, f"{1e3 * max(waits):.0f} ms", "", "< 1 s", max(waits) < 1)
