"""`make traffic`: the recipe against a default server, at the guide's largest sizes and under `gunicorn --preload`."""

import importlib
import math
import os
import random
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import NamedTuple

import psycopg
import requests

from horizonless_client import Client
from tests import servers
from tests.support import ROOT

EXAMPLES = ROOT / "client" / "examples"
HOUR = 3600
WAIT = 600
# Segments and models: the corners of the sizes that the guide states, and the sizes at which the window is widest.
CORNERS = [(0, 2), (0, 30), (3, 30), (58, 2), (100, 30), (1000, 2), (1000, 10), (1000, 30)]
# A request's usual cost in each segment, and each model's multiple of it. The cheapest segment has another best model.
COSTS = {
    "tiny": (0.0002, {"a": 1.6, "b": 1.3, "c": 1.0}),
    "small": (0.002, {"a": 1.0, "b": 1.3, "c": 1.6}),
    "medium": (0.02, {"a": 1.0, "b": 1.3, "c": 1.6}),
    "large": (0.2, {"a": 1.0, "b": 1.3, "c": 1.6}),
}
MODELS = ["a", "b", "c"]
WORKERS = 4
MOST_OVERPAID = 0.03
LEAST_SHARE_OF_THE_BEST = 0.9


class Report(NamedTuple):
    served: int
    workers: int
    # Requests whose row in the log has another model or reward than the caller had.
    miscredited: int
    # Segments, models and hours whose sums are not those of the caller's own records.
    wrong_sums: int
    # By segment, over always choosing its cheapest model.
    overpaid: dict[str, float]


def recipe():
    """It is a file to copy, and so in no package."""
    if str(EXAMPLES) not in sys.path:
        sys.path.append(str(EXAMPLES))
    return importlib.import_module("traffic_router")


@contextmanager
def new_schema(url):
    """The URL of an empty schema in that PostgreSQL."""
    schema = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


def share_of_the_best(url, db, segments, models, refreshes):
    """Fill the window with small real rewards, of which the last model's become the best in the last three hours.

    Gives that model's mean chance at the end. The sums are written directly, since the log would need millions of rows.
    """
    names = [f"segment-{number}" for number in range(segments)]
    arms = [f"model-{number}" for number in range(models)]
    hours = recipe().window_hours(segments + 1, models) + 2
    refreshed = {hours - 1 - hours * step // refreshes for step in range(refreshes)} | ({1} if refreshes > 1 else set())
    noise = random.Random(0)
    now = 0
    db.create()
    with Client(url) as client:
        router = recipe().Router(db, client, seed=1, wait=WAIT, clock=lambda: now)
        for hour in range(hours):
            rows = []
            for name in ["", *names]:
                for place, arm in enumerate(arms):
                    mean = 3e-5 if arm == arms[-1] and hour >= hours - 3 else 2e-5 / (1 + place)
                    mean *= noise.gauss(1, 0.02)
                    rows.append(f"('{name}', '{arm}', {hour}, 100, {100 * mean!r}, {104 * mean**2!r})")
            db.run(f"INSERT INTO sums VALUES {', '.join(rows)}")
            if hour in refreshed:
                now = (hour + 1) * HOUR
                router.refresh(arms, segments=names)
    return sum(chances[arms[-1]] for chances in router.chances.values()) / len(router.chances)


def preloaded_app(url, place):
    port = servers.free_port()
    app = f"tests.drills.traffic_app:create_app({url!r}, {place!r}, {MODELS}, {list(COSTS)}, {WAIT})"
    flags = ["--preload", "--workers", str(WORKERS), "--bind", f"127.0.0.1:{port}"]
    return servers.running([servers.BIN / "gunicorn", *flags, "--pythonpath", f"{ROOT},{EXAMPLES}", app], port)


def serve(app_url, hour, count):
    """One request and its reward, which any worker may take. Gives the caller's own record of it."""
    request = f"{hour}-{count}"
    segment = list(COSTS)[count % len(COSTS)]

    def call(path, **fields):
        reply = requests.post(app_url + path, json={"now": hour * HOUR, "id": request, **fields}, timeout=60)
        reply.raise_for_status()
        return reply.json()

    routed = call("/route", segment=segment)
    usual, multiples = COSTS[segment]
    reward = 1 - usual * multiples[routed["model"]] * random.Random(request).uniform(0.5, 1.5)
    assert call("/reward", reward=reward)["counts"]
    return {"request": request, "hour": hour, "segment": segment, "reward": reward, **routed}


def run_under_gunicorn(url, place, hours, requests_an_hour):
    records = []
    with preloaded_app(url, place) as app, ThreadPoolExecutor(2 * WORKERS) as callers:
        for hour in range(hours):
            records += callers.map(lambda count, hour=hour: serve(app.url, hour, count), range(requests_an_hour))
    with closing(recipe().Database(place)) as db, Client(url) as client:
        recipe().Router(db, client, seed=7, wait=WAIT, clock=lambda: hours * HOUR).refresh(MODELS, segments=COSTS)
        logged = set(db.run("SELECT request, segment, arm, reward FROM log"))
        summed = {row[:3]: row[3:] for row in db.run("SELECT segment, arm, hour, pulls, reward FROM sums")}
    rewards = defaultdict(list)
    multiples = defaultdict(list)
    for record in records:
        rewards[record["segment"], record["model"], record["hour"]].append(record["reward"])
        multiples[record["segment"]].append(COSTS[record["segment"]][1][record["model"]])

    def is_summed_right(key):
        pulls, reward = summed.get(key, (0, 0))
        return pulls == len(rewards[key]) and math.isclose(reward, math.fsum(rewards[key]), rel_tol=1e-12)

    return Report(
        served=len(logged),
        workers=len({record["worker"] for record in records}),
        miscredited=sum((x["request"], x["segment"], x["model"], x["reward"]) not in logged for x in records),
        wrong_sums=sum(not is_summed_right(key) for key in {*summed, *rewards}),
        overpaid={segment: sum(paid) / len(paid) - 1 for segment, paid in multiples.items()},
    )


@contextmanager
def new_place(database):
    if database == "PostgreSQL":
        with new_schema(os.environ["TEST_POSTGRES_URL"]) as place:
            yield place
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield f"{folder}/traffic.db"


def main():
    held = True
    with servers.horizonless() as server:
        for database in ("SQLite", "PostgreSQL"):
            with new_place(database) as place:
                report = run_under_gunicorn(server.url, place, hours=72, requests_an_hour=200)
            print(f"{database}: {report}", flush=True)
            held &= report.workers == WORKERS and report.miscredited == report.wrong_sums == 0
            held &= max(report.overpaid.values()) <= MOST_OVERPAID
        for segments, models in CORNERS:
            started = time.perf_counter()
            with new_place("PostgreSQL") as place, closing(recipe().Database(place)) as db:
                share = share_of_the_best(server.url, db, segments, models, refreshes=4)
            seconds = time.perf_counter() - started
            print(
                f"{segments} segments, {models} models: the new best gets {share:.1%}, in {seconds:.0f} s", flush=True
            )
            held &= share >= LEAST_SHARE_OF_THE_BEST
        statuses = servers.answered(server, "/v1/bandit/segments")
    print(f"The service's replies, by status: {dict(statuses)}")
    return held and set(+statuses) == {"200"}


if __name__ == "__main__":
    sys.exit(not main())
