"""`make accuracy DATA=FOLDER`: RMSE on every CSV file in a folder, each with a column named `outcome`."""

import argparse
import math
import statistics
import sys
from pathlib import Path

import numpy as np

from horizonless.cli.dataset import select
from horizonless.cli.table import read_table
from horizonless.routes.replay import ReplayOptions

ALGORITHMS = ["auto", "ml_poly", "adahedge"]
MOST_ON_A_FILE, MOST_IN_THE_MEAN = 1.01, 0.98

# RMSE of MLpol in opera-python f79ba56, after every row. For the bookmakers, on these five and their full rows.
OPERA = {"fr_load_weekly.csv": 1457.48, "de_price_hourly.csv": 5.59124, "epl_bookmakers.csv": 0.459810}
OPERA_EXPERTS = {"epl_bookmakers.csv": ["B365", "BW", "IW", "WH", "VC"]}
# How outcomes really arrive, where that is not one at a time.
BLOCKS = {"de_price_hourly.csv": 24}


def rmse(path, experts=None, update_every=1):
    """The plain average's, the best expert's and each algorithm's. With `experts`, on their full rows only."""
    data = select(read_table(path.read_bytes()), "outcome", experts, None)
    rows = ~np.isnan(data.values).any(axis=1) if experts else slice(None)
    options = ReplayOptions(strategies=[{"algorithm": name} for name in ALGORITHMS], update_every=update_every)
    reply = options.backtest(data.values[rows], data.outcomes[rows]).run()
    return [score and math.sqrt(score["mean_loss"]) for score in (*reply["baselines"].values(), *reply["results"])]


def show(name, scores, *more):
    print("|", " | ".join([name, *("-" if score is None else f"{score:.6g}" for score in scores), *more]), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--opera", nargs=2, action="append", default=[], metavar=("FILE", "RMSE"))
    arguments = parser.parse_args()
    opera = OPERA | {name: float(value) for name, value in arguments.opera}
    if not (paths := sorted(arguments.folder.glob("*.csv"))):
        sys.exit(f"There is no CSV file in {arguments.folder}.")

    print(f"| File | Plain average | Best expert | {' | '.join(ALGORITHMS)} | opera MLpol | auto / opera |")
    print("| --- " * 8 + "|")
    ratios = []
    for path in paths:
        experts = OPERA_EXPERTS.get(path.name)
        scores = rmse(path, experts)
        # Where opera's own figure is not known, ml_poly is the same method and stands in for it.
        reference = opera.get(path.name, scores[3])
        ratios.append(scores[2] / reference)
        label = f"{path.name}, {len(experts)} experts' full rows" if experts else path.name
        show(label, scores, f"{reference:.6g}" if path.name in opera else "as ml_poly", f"{ratios[-1]:.3f}")
        if experts:
            show(f"{path.name}, whole", rmse(path), "-", "-")
        if path.name in BLOCKS:
            show(f"{path.name}, blocks of {BLOCKS[path.name]}", rmse(path, update_every=BLOCKS[path.name]), "-", "-")
    mean = statistics.geometric_mean(ratios)
    print(f"\nauto / opera: at most {max(ratios):.3f} (target {MOST_ON_A_FILE}), ", end="")
    print(f"and {mean:.3f} in the geometric mean (target {MOST_IN_THE_MEAN}).")


if __name__ == "__main__":
    main()
