"""Several processes route made-up requests among three models, and share one game through one SQLite table.

python client/examples/live_traffic.py FILE.db
"""

import argparse
import hashlib
import os
import random
import sqlite3
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial

from horizonless_client import Client

# How often each model's answer is accepted. The router does not know this.
MODELS = {"small": 0.55, "medium": 0.70, "large": 0.62}
SEED, REFRESH_EVERY, WINDOW_HOURS = 7, 25, 24 * 7

TABLE = """CREATE TABLE IF NOT EXISTS sums (
    arm TEXT, hour INTEGER, pulls REAL, reward REAL, weighted_loss REAL, PRIMARY KEY (arm, hour))"""
ADD = """INSERT INTO sums VALUES (:arm, :hour, 1, :reward, (1 - :reward) / :probability)
    ON CONFLICT (arm, hour) DO UPDATE SET
    pulls = pulls + 1, reward = reward + excluded.reward, weighted_loss = weighted_loss + excluded.weighted_loss"""
READ = "SELECT arm, sum(pulls), sum(reward), sum(weighted_loss) FROM sums WHERE hour > ? GROUP BY arm"


def probabilities(client: Client, db: sqlite3.Connection, algorithm: str) -> dict[str, float]:
    rows = db.execute(READ, [time.time() // 3600 - WINDOW_HOURS]).fetchall()
    seen = {arm: {"pulls": pulls, "reward": reward, "weighted_loss": loss} for arm, pulls, reward, loss in rows}
    return dict(client.bandit({arm: seen.get(arm, {}) for arm in MODELS}, algorithm).probabilities)


def draw(chances: dict[str, float], key: str) -> str:
    """The service's own rule, so it gives what `keys` would."""
    u = (int.from_bytes(hashlib.sha256(f"{SEED}:{key}".encode()).digest()[:8]) >> 11) / 2**53
    possible, running = sorted(arm for arm in chances if chances[arm]), 0.0
    for arm in possible:
        running += chances[arm]
        if running > u:
            return arm
    return possible[-1]


def serve(worker: int, path: str, url: str, algorithm: str, requests: int) -> int:
    """Gives the total of the rewards that it sent."""
    users, accepted = random.Random(worker), 0
    client = Client(url, api_key=os.environ.get("HORIZONLESS_API_KEY"))
    with client, closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
        for request in range(requests):
            if request % REFRESH_EVERY == 0:
                chances = probabilities(client, db, algorithm)
            arm = draw(chances, f"request-{worker}-{request}")
            reward = int(users.random() < MODELS[arm])
            db.execute(ADD, {"arm": arm, "hour": time.time() // 3600, "reward": reward, "probability": chances[arm]})
            accepted += reward
    return accepted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--algorithm", choices=["thompson", "tsallis_inf"], default="thompson")
    parser.add_argument("--processes", type=int, default=8)
    parser.add_argument("--requests", type=int, default=500, help="for each process")
    arguments = vars(parser.parse_args())
    processes = arguments.pop("processes")
    with closing(sqlite3.connect(arguments["path"], isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(TABLE)
    with ProcessPoolExecutor(processes) as pool:
        accepted = sum(pool.map(partial(serve, **arguments), range(processes)))
    print(f"Sent {processes * arguments['requests']} rewards, which add up to {accepted}. The table holds:")
    with closing(sqlite3.connect(arguments["path"])) as db:
        for arm, pulls, reward, _ in db.execute(READ, [0]):
            print(f"{arm:8}{pulls:6.0f} pulls, reward {reward:.0f}")


if __name__ == "__main__":
    main()
