"""`make accuracy DATA=FOLDER`: the files of FOLDER/benchmark.csv, each with the timing that real life gives it."""

import argparse
import math
import statistics
import sys
import warnings
from pathlib import Path

import pandas as pd

import horizonless
from horizonless_client import HorizonlessWarning

ALGORITHMS = ["auto", "ml_poly", "adahedge"]


def row(*cells):
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def verdict(name, ratios, most_in_the_mean, most_on_a_file):
    mean = statistics.geometric_mean(ratios)
    print(f"\n{name}: {mean:.3f} in the geometric mean (target {most_in_the_mean}), ", end="")
    print(f"and at most {max(ratios):.3f} (target {most_on_a_file}).")
    return mean <= most_in_the_mean and max(ratios) <= most_on_a_file


def one_series(folder, files):
    header("File", "Blocks of", "Delay", *ALGORITHMS, "opera", "auto / opera")
    ratios = []
    for file in files:
        table = pd.read_csv(folder / file.file).select_dtypes("number")
        reply = horizonless.replay(
            strategies=[{"algorithm": name} for name in ALGORITHMS],
            forecasts=table.drop(columns="outcome").to_numpy(),
            outcomes=table["outcome"].to_numpy(),
            update_every=file.update_every,
            delay=file.delay,
        )
        average = reply["baselines"]["average"]["mean_loss"]
        scores = [math.sqrt(result["mean_loss"] / average) for result in reply["results"]]
        ratios.append(scores[0] / file.rival)
        row(Path(file.file).stem, file.update_every, file.delay, *scores, file.rival, ratios[-1])
    return verdict("auto / opera", ratios, 1.005, 1.03)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not (folder / "benchmark.csv").is_file():
        sys.exit(f"There is no benchmark.csv in {folder}. It lists file, update_every, delay and rival.")
    warnings.simplefilter("ignore", HorizonlessWarning)
    files = list(pd.read_csv(folder / "benchmark.csv").itertuples())
    return one_series(folder, [file for file in files if not file.file.startswith(("tables/", "hubs/"))])


if __name__ == "__main__":
    sys.exit(not main())
