"""One step of the search for the best sequence of experts."""

import math

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.common.compiled import kernel


@kernel
def one_more_run(losses: Floats, before: Floats, least: Floats, last_runs: Ints) -> None:
    """`before[t]` is the least total of the first t rows. `least` gets the same, with one more run allowed.

    Row t of `last_runs` gets the first row and the expert of the last run of the best sequence up to row t.
    """
    totals = np.full(losses.shape[1], math.inf)
    starts = np.zeros(losses.shape[1], np.int64)
    for row in range(len(losses)):
        best = 0
        for i in range(len(totals)):
            if before[row] < totals[i]:
                totals[i] = before[row]
                starts[i] = row
            totals[i] += losses[row, i]
            if totals[i] < totals[best]:
                best = i
        least[row + 1] = totals[best]
        last_runs[row, 0] = starts[best]
        last_runs[row, 1] = best
