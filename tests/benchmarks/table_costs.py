"""For `make costs`: large tables of many shapes, with the estimate, the time taken and a worker's memory."""

import json
import re
import sys
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from horizonless.forecasts.routes.combine_table import SentTable, plan
from horizonless.forecasts.table_api.formats import CSV, JSON, PARQUET, TABLE_PATH
from horizonless.forecasts.table_api.query import read_query
from horizonless.server.settings import Settings
from horizonless.tables.files.limits import Limits
from tests.benchmarks.costs import MOST_PROBE_SECONDS, MOST_TIMES_THE_LIMIT, lone_worker, measure

MOST_MEGABYTES = 1500
INTERVAL = [("interval", "80")]
EVERYTHING = [*INTERVAL, ("interval", "95"), ("weights", "true"), ("champion", "m0")]


def frame(series, cutoffs, leads, experts=6, absent=0.0, pending=False):
    random = np.random.default_rng(0)
    which, cutoff, lead = (each.ravel() for each in np.indices((series, cutoffs, leads)))
    outcomes = 500 + random.normal(size=(series, cutoffs + leads)).cumsum(axis=1)[which, cutoff + lead + 1]
    forecasts = outcomes + random.normal(size=(experts, len(which))) * np.linspace(1, 3, experts)[:, None]
    forecasts[1:][random.random((experts - 1, len(which))) < absent] = np.nan
    outcomes[pending & (cutoff > 0)] = np.nan
    keys = {"unique_id": which, "ds": cutoff + lead + 1, "cutoff": cutoff, "y": outcomes}
    return pd.DataFrame(keys | {f"m{place}": each.round(2) for place, each in enumerate(forecasts)})


def as_json_text(table):
    return json.dumps(table.round(2).astype(str).to_dict("list")).encode()


def cases():
    """A name, a table, its query and the reply's type."""
    shapes = {
        "220 series": lambda: frame(220, 44, 4),
        "3,080 series": lambda: frame(3080, 44, 4),
        "1.5 million rows": lambda: frame(4000, 53, 7),
        "with gaps": lambda: frame(4000, 53, 7, absent=0.05),
        "two experts": lambda: frame(6500, 54, 7, 2),
        "one series": lambda: frame(1, 700_000, 1),
        "a million series": lambda: frame(1_000_000, 1, 1),
        "many leads": lambda: frame(1, 2, 100_000),
        "many groups": lambda: frame(10_000, 50, 1).assign(group=lambda each: each.unique_id),
        "60 experts": lambda: frame(500, 100, 4, 60),
        "100 experts in short series": lambda: frame(2500, 50, 1, 100),
        "600 experts": lambda: frame(50, 400, 1, 600),
        "600 experts with gaps": lambda: frame(50, 400, 1, 600, absent=0.05),
        "3,000 experts": lambda: frame(5, 100, 1, 3000),
    }
    for name, make in shapes.items():
        table, more = make(), [("group", "group")] * (name == "many groups")
        for kind, query in {"": [], ", an interval": INTERVAL, ", everything": EVERYTHING}.items():
            yield name + kind, table, query + more, PARQUET
    yield "40 quantiles", frame(1000, 50, 4), [("quantile", str(each / 41)) for each in range(1, 41)], PARQUET
    yield "from CSV", frame(4000, 53, 7).to_csv(index=False).encode(), INTERVAL, JSON
    yield "from JSON, with numbers as text", as_json_text(frame(3000, 53, 7)), INTERVAL, JSON
    yield "two long columns", b"y,a\n" + b"10.5,2.5\n3.5,4.25\n" * 1_400_000, [], JSON
    yield "as CSV", frame(4000, 53, 7), EVERYTHING, CSV
    yield "as JSON columns", frame(4000, 53, 7), [*INTERVAL, ("compact", "true")], JSON
    yield "as JSON rows", frame(2000, 30, 7, pending=True), INTERVAL, JSON


def planned(table, query, accept):
    body = table if isinstance(table, bytes) else table.to_parquet()
    return body, plan([SentTable(body, "")], read_query(query), accept, Limits())


def main(pattern=""):
    settings, rows = Settings(), []
    with lone_worker() as server:
        for name, table, query, accept in (each for each in cases() if re.search(pattern, each[0])):
            body, job = planned(table, query, accept)
            estimate, memory, path = job.seconds, job.memory, f"{TABLE_PATH}?{urlencode(query)}"
            del job
            response, elapsed, peak, wait = measure(server, path, body, {"Accept": accept})
            fits = estimate <= settings.max_table_seconds and memory <= settings.max_table_memory
            assert response.status_code == (200 if fits else 422), response.text
            rows += [(elapsed / estimate, peak, wait)] * fits
            found = f"took {elapsed:.2f} s, {peak:.0f} MB, probe {wait:.2f} s{', refused' * (not fits)}"
            print(f"{name}: estimated {estimate:.2f} s, {memory / 1e6:.0f} MB; {found}", file=sys.stderr, flush=True)
    ratios, peaks, waits = np.transpose(rows)
    # The rates are the same on every machine. On a fast one, all the estimates are high by one factor.
    usual, peak, wait = min(np.median(ratios), 1), peaks.max(), waits.max()
    off = max(ratios.max() / usual, usual / ratios.min())
    print(f"The median table took {np.median(ratios):.2f} of its estimate.\n")
    print(f"| Tables tried | Estimate and time differ by, ≤ {MOST_TIMES_THE_LIMIT} ", end="")
    print(f"| Worker's peak MB, < {MOST_MEGABYTES} | A small call beside it, < {MOST_PROBE_SECONDS} s |")
    print(f"| --- | --- | --- | --- |\n| {len(rows)} | {off:.2f} | {peak:.0f} | {wait:.2f} |")
    return off <= MOST_TIMES_THE_LIMIT and peak < MOST_MEGABYTES and wait < MOST_PROBE_SECONDS


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
