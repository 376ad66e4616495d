"""Weigh models from one SQL table, through a running service. docs/guides/weights.md is the guide.

    python client/examples/sql_weights.py forecasts.csv [--outcome COLUMN] [--refresh-every ROWS] [--url URL]

The file is plain UTF-8 CSV with a row for each round, oldest first. It has a column of outcomes, and one of forecasts
for each model, in which an empty cell is an absence. A model's loss is its absolute error.
"""

import argparse
import csv
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection, connect
from typing import Any

from horizonless_client import Client, Decision, HorizonlessError

SCHEMA = """
CREATE TABLE rounds (
    round INTEGER NOT NULL,
    model TEXT NOT NULL,
    weight DOUBLE PRECISION NOT NULL,  -- as played
    loss DOUBLE PRECISION,             -- NULL until the outcome is known
    own_loss DOUBLE PRECISION,         -- the round's sum of weight * loss, repeated on each of its rows
    PRIMARY KEY (round, model)
);
CREATE INDEX by_model ON rounds (model, round, loss, own_loss);
"""

SUMS = "SELECT model, SUM(loss), SUM(own_loss) FROM rounds WHERE loss IS NOT NULL GROUP BY model"


def weigh(
    client: Client, db: Connection, round: int, models: list[str], present: list[str], sums: str = SUMS, **options: Any
) -> Decision:
    """Get and store the weights of those of the `models` that are `present`. Call it once for each round."""
    losses = dict.fromkeys(models, 0.0)
    own_losses = dict.fromkeys(models, 0.0)
    for model, loss, own_loss in db.execute(sums, {"round": round}):
        if model in models:
            losses[model] = loss
            own_losses[model] = own_loss
    decision = client.weights(losses, round, algorithm="scale_free", own_loss=own_losses, available=present, **options)
    with db:
        rows = [(round, model, decision.probabilities[model]) for model in present]
        db.executemany("INSERT INTO rounds (round, model, weight) VALUES (?, ?, ?)", rows)
    return decision


def record(db: Connection, round: int, losses: dict[str, float]) -> None:
    """Store the loss of each model that was weighed in that round, whenever the outcome comes."""
    weights = dict(db.execute("SELECT model, weight FROM rounds WHERE round = ?", [round]))
    own_loss = sum(weight * losses.get(model, math.nan) for model, weight in weights.items())
    # SQL would store a NaN as NULL, and then leave it out of one sum but not the other.
    if not weights or not math.isfinite(own_loss):
        raise ValueError(f"Round {round} weighed {list(weights)}. Record a finite loss for each, after weighing.")
    with db:
        rows = [(losses[model], own_loss, round, model) for model in weights]
        db.executemany("UPDATE rounds SET loss = ?, own_loss = ? WHERE round = ? AND model = ?", rows)


def play(client: Client, db: Connection, rounds: list[dict[str, float]], refresh_every: int) -> None:
    """The outcomes of each block of rounds come in when the block has been played."""
    models = sorted({model for losses in rounds for model in losses})
    waiting = {}
    for round, losses in enumerate(rounds, start=1):
        weigh(client, db, round, models, list(losses))
        waiting[round] = losses
        if len(waiting) == refresh_every or round == len(rounds):
            for past_round, past_losses in waiting.items():
                record(db, past_round, past_losses)
            waiting.clear()


def regret_bound(client: Client, models: int, spreads: list[float]) -> float | None:
    """The bound depends only on the largest spread and on the sum of their squares."""
    largest = max(spreads) or 1.0
    rounds = math.ceil(sum((spread / largest) ** 2 for spread in spreads)) or 1
    return client.guarantee(models, rounds, algorithm="scale_free", loss_range=(0, largest)).regret_bound


def read_losses(path: Path, outcome_column: str) -> Iterator[dict[str, float]]:
    """Each model's absolute error in each row that has an outcome and a forecast."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file)
        names = next(reader, [])
        if outcome_column not in names or "" in names or len(set(names)) < len(names):
            raise ValueError(f"The first line must name each model once, and {outcome_column!r}, between commas.")
        for row in filter(any, reader):
            try:
                numbers = {name: float(cell) for name, cell in zip(names, row, strict=True) if cell}
            except ValueError:
                raise ValueError(f"Line {reader.line_num} needs a number or an empty cell in each column.") from None
            forecasts = {name: number for name, number in numbers.items() if not math.isnan(number)}
            outcome = forecasts.pop(outcome_column, None)
            if outcome is not None and forecasts:
                yield {model: abs(forecast - outcome) for model, forecast in forecasts.items()}


def report(client: Client, db: Connection, rounds: list[dict[str, float]], refresh_every: int) -> None:
    sums = db.execute(SUMS).fetchall()
    width = max(len(repr(model)) for model, _, _ in sums)
    print(f"{'model':{max(width, 5)}}  {'its loss':>14}  {'ours beside it':>14}")
    for model, loss, own_loss in sums:
        print(f"{model!r:{max(width, 5)}}  {loss:14.8g}  {own_loss:14.8g}")
    (total,) = db.execute("SELECT SUM(weight * loss) FROM rounds").fetchone()
    print(f"\n{len(rounds)} rounds, total loss {total:.10g}")
    print(f"regret {max(own_loss - loss for _, loss, own_loss in sums):.10g}")
    # The rounds of one refresh are one round to the theorem, whose spread is at most the sum of theirs.
    spreads = [max(losses.values()) - min(losses.values()) for losses in rounds]
    blocks = [sum(spreads[start : start + refresh_every]) for start in range(0, len(spreads), refresh_every)]
    print(f"bound {regret_bound(client, len(sums), blocks):.10g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--outcome", default="outcome", help="the column of what happened")
    parser.add_argument("--refresh-every", type=int, default=1, help="how many rounds' outcomes come in together")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    arguments = parser.parse_args()
    if arguments.refresh_every < 1:
        parser.error("--refresh-every must be 1 or more.")
    rounds = list(read_losses(arguments.file, arguments.outcome))
    if not rounds:
        raise ValueError("The file has no row with an outcome and a forecast.")
    db = connect(":memory:")
    db.executescript(SCHEMA)
    with Client(arguments.url, api_key=os.environ.get("HORIZONLESS_API_KEY")) as client:
        play(client, db, rounds, arguments.refresh_every)
        report(client, db, rounds, arguments.refresh_every)
    db.close()


if __name__ == "__main__":
    try:
        main()
    except (HorizonlessError, OSError, ValueError, csv.Error) as fault:
        sys.exit(f"Error: {fault}")
