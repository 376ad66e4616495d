"""A daily job that keeps its state in a file, and whose outcomes come two days late.

    python client/examples/daily_job.py FOLDER

It writes FOLDER/history.csv, backtests on it, and then goes live for ten synthetic days.
"""

import argparse
import csv
import json
import os
import random
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from horizonless_client import Client

EXPERTS = ["gam", "ar", "gbm"]
HISTORY_DAYS = 200
LIVE_DAYS = 10
DELAY = 2


def date_of(day: int) -> date:
    return date(2025, 1, 1) + timedelta(day)


def synthetic_day(day: int) -> tuple[dict[str, float], float]:
    """Three forecasts and the outcome. `gam` drifts off after day 120, and `gbm` skips every seventh day."""
    noise = random.Random(day)
    outcome = 60 + day % 7 + noise.gauss(0, 1)
    biases = {"gam": max(day - 120, 0) / 20, "ar": -1.0, "gbm": 0.5}
    forecasts = {name: round(outcome + bias + noise.gauss(0, 1), 2) for name, bias in biases.items()}
    if day % 7 == 0:
        del forecasts["gbm"]
    return forecasts, round(outcome, 2)


def backtest(client: Client, folder: Path) -> dict[str, Any]:
    """Write the history, replay it as it would have been lived, and give the learner's state."""
    history = [synthetic_day(day) for day in range(1, HISTORY_DAYS + 1)]
    with (folder / "history.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["day", *EXPERTS, "outcome"])
        writer.writeheader()
        writer.writerows({"day": day, **row, "outcome": outcome} for day, (row, outcome) in enumerate(history, 1))
    replay = client.replay([row for row, _ in history], [outcome for _, outcome in history], delay=DELAY)
    auto = replay.results[0]
    average = replay.baselines.average
    print(f"backtest: mean loss {auto.mean_loss:.3f}, against {average.mean_loss:.3f} for the plain average")
    return auto.state


def daily_job(client: Client, path: Path, day: date, forecasts: dict[str, float], known: dict[date, float]) -> float:
    """Learn the outcomes that have come in, then issue today's forecast. Safe to run again after a crash."""
    saved = {"tickets": {}, "latest": ""} | json.loads(path.read_text())
    learner = client.resume_learner(saved["state"])
    tickets = saved["tickets"]
    for past, outcome in known.items():
        if ticket := tickets.pop(f"{past:%Y-%m-%d}", None):
            learner.update(outcome=outcome, ticket=ticket)

    today = learner.predict(forecasts)
    name = f"{day:%Y-%m-%d}"
    if name in tickets or name > saved["latest"]:
        tickets[name] = today.ticket
    saved |= {"state": learner.state, "latest": max(name, saved["latest"])}
    (draft := path.with_suffix(".draft")).write_text(json.dumps(saved))
    draft.replace(path)
    assert today.forecast is not None  # Only a horizon that has ended gives none, and auto has no horizon.
    return today.forecast


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)

    with Client(arguments.url, api_key=os.environ.get("HORIZONLESS_API_KEY")) as client:
        (path := folder / "job.json").write_text(json.dumps({"state": backtest(client, folder)}))
        for day in range(HISTORY_DAYS + 1, HISTORY_DAYS + LIVE_DAYS + 1):
            known = {date_of(past): synthetic_day(past)[1] for past in range(HISTORY_DAYS + 1, day - DELAY)}
            forecasts, outcome = synthetic_day(day)
            forecast = daily_job(client, path, date_of(day), forecasts, known)
            print(f"day {day}: forecast {forecast:.2f}, outcome {outcome:.2f}")


if __name__ == "__main__":
    main()
