"""`make logs`: how often /v1/evaluate's intervals hold the truth, in the logs of bandits whose means move."""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np

import horizonless
from horizonless_client import HorizonlessWarning
from tests.benchmarks import worlds

SEEDS, REQUESTS, TARGET = 20, 300, 0.95
WORLDS = ("A loser improves", "The leader breaks", "Wander")


def judged(choose, world, floor, seed):
    """For each arm alone: whether its interval holds its mean over the whole time, and how wide that is."""
    chances, pulls, clicks = worlds.play(partial(choose, floor=floor), world, seed)
    period, arm = np.nonzero(pulls)
    reply = horizonless.evaluate(
        actions=np.tile(arm, 2),
        probabilities=np.tile(chances[period, arm], 2),
        rewards=np.repeat([1, 0], len(arm)),
        counts=np.append(clicks[period, arm], (pulls - clicks)[period, arm]),
        floor=floor,
        policies={each: {each: 1} for each in range(pulls.shape[1])},
    )
    pairs = zip(reply["policies"].values(), world.means.mean(axis=0), strict=True)
    return [(found["low"] <= truth <= found["high"], found["high"] - found["low"]) for found, truth in pairs]


def in_each_world(algorithm, floor, seed):
    warnings.simplefilter("ignore", HorizonlessWarning)
    some = (worlds.worlds(seed)[0][name]._replace(requests=REQUESTS) for name in WORLDS)
    return np.concatenate([judged(partial(worlds.served, algorithm), world, floor, seed) for world in some])


def main():
    print("| Logged by | Floor | Intervals | Hold the truth | Median width |\n| --- | --- | --- | --- | --- |")
    shares = []
    with ProcessPoolExecutor() as pool:
        for algorithm, floor in product(("tracking", "thompson"), (0, 0.02)):
            held, widths = np.concatenate(list(pool.map(partial(in_each_world, algorithm, floor), range(SEEDS)))).T
            print(
                f"| `{algorithm}` | {floor} | {len(held)} | {held.mean():.1%} | {np.median(widths):.3f} |", flush=True
            )
            shares.append(held.mean())
    return min(shares) >= TARGET


if __name__ == "__main__":
    sys.exit(not main())
