"""One pass of the dynamic programme that finds the best sequence of experts. A *run* is a stretch with one expert."""

import math

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.common.compiled import kernel


@kernel
def one_more_run(losses: Floats, before: Floats, least: Floats, last_runs: Ints) -> None:
    """Finds the least total loss up to each round, when one more run is allowed than in the pass before.

    `before[t]` is the least total of the first t rounds from that pass, and this fills in `least` likewise. `losses`
    has the shape (rounds, experts). Row t of `last_runs`, (rounds, 2), gets the first round and the expert of the last
    run in the best sequence up to round t.
    """
    # For each expert: the least total of a sequence that ends with it, and where that last run starts.
    totals = np.full(losses.shape[1], math.inf)
    starts = np.zeros(losses.shape[1], np.int64)
    for row in range(len(losses)):
        best = 0
        for expert in range(len(totals)):
            if before[row] < totals[expert]:
                totals[expert] = before[row]
                starts[expert] = row
            totals[expert] += losses[row, expert]
            if totals[expert] < totals[best]:
                best = expert
        least[row + 1] = totals[best]
        last_runs[row, 0] = starts[best]
        last_runs[row, 1] = best
