"""Several processes route three synthetic days of requests, with a canary, a model that breaks and one that is retired.

python client/examples/live_traffic.py FILE.db
"""

import argparse
import os
import random
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial

from horizonless_client import Client
from traffic_router import HOUR, Database, Router

SEED = 7
WAIT = HOUR
FLOOR = 0.02
DAY = 24
# For each day: how often each model's answer is accepted, which the router does not know; and the caps.
DAYS: list[tuple[dict[str, float], dict[str, float]]] = [
    ({"small": 0.55, "medium": 0.70, "large": 0.62}, {}),
    ({"small": 0.55, "medium": 0.40, "large": 0.62, "canary": 0.80}, {"canary": 0.1}),
    ({"medium": 0.40, "large": 0.62, "canary": 0.80}, {}),
]


def connect(url: str) -> Client:
    return Client(url, api_key=os.environ.get("HORIZONLESS_API_KEY"))


def serve_an_hour(worker: int, hour: int, path: str, url: str, requests: int) -> int:
    """Gives the count of answers that were accepted. A synthetic clock stands in for the real one."""
    (accepted, caps) = DAYS[hour // DAY]
    users = random.Random(f"{worker}:{hour}")
    now = float(hour * HOUR)
    with connect(url) as client, closing(Database(path)) as db:
        router = Router(db, client, SEED, WAIT, clock=lambda: now, always_rewarded=False)
        clicks = deque[str]()
        router.refresh(list(accepted), caps, FLOOR)
        for count in range(requests):
            now = (hour + count / requests) * HOUR
            request = f"request-{worker}-{hour}-{count}"
            if users.random() < accepted[router.route(request)]:
                clicks.append(request)
        # The clicks come late, and nothing is heard of the other requests.
        for request in clicks:
            router.reward(request, 1)
    return len(clicks)


def report(db: Database, client: Client, end: int) -> None:
    router = Router(db, client, SEED, WAIT, clock=lambda: end * HOUR + WAIT)
    router.refresh(models := list(DAYS[-1][0]), {}, FLOOR)
    for day in range(len(DAYS)):
        totals = "SELECT arm, sum(pulls) FROM sums WHERE hour >= :first AND hour < :next GROUP BY arm ORDER BY arm"
        rows = db.run(totals, first=day * DAY, next=(day + 1) * DAY)
        print(f"Day {day + 1}:", ", ".join(f"{arm} {pulls / sum(row[1] for row in rows):.0%}" for arm, pulls in rows))
    found = router.evaluate(models, since=(end - DAY) * HOUR, floor=FLOOR)
    print(f"The last day earned {found.logged:.2f} a request. Each model alone would have earned:")
    for model, value in found.policies.items():
        print(f"{model:8}{value.low:.2f} to {value.high:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", help="a new file for SQLite, or the postgresql:// URL of an empty database")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument("--requests", type=int, default=150, help="for each process and hour")
    arguments = vars(parser.parse_args())
    processes = arguments.pop("processes")
    hours = len(DAYS) * DAY
    with closing(Database(arguments["path"])) as db:
        db.create()
        if db.run("SELECT 1 FROM log LIMIT 1"):
            parser.error("That database has a log already. Name a new one.")
    with ProcessPoolExecutor(processes) as pool:
        accepted = 0
        for hour in range(hours):
            accepted += sum(pool.map(partial(serve_an_hour, hour=hour, **arguments), range(processes)))
    print(f"Served {processes * arguments['requests'] * hours} requests, whose rewards add up to {accepted}.")
    with connect(arguments["url"]) as client, closing(Database(arguments["path"])) as db:
        report(db, client, hours)


if __name__ == "__main__":
    main()
