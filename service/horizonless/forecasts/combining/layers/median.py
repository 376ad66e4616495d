"""A weighted median, written as a weighted mean of the forecasts on either side of it."""

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.compiled import inner, kernel


def median_weights(forecasts: Floats, rising: Ints, present: Flags, weights: Floats) -> Floats:
    """Turns `weights` into those that give their median. `rising` sorts each row of `forecasts`.

    Tied forecasts share their weight equally. Each stands at its cumulative weight less half its own, and the median
    is interpolated between them.
    """
    _each_row(forecasts, rising, present, weights, np.empty(forecasts.shape[1], int), np.empty(forecasts.shape[1]))
    return weights


@kernel
def _each_row(forecasts: Floats, rising: Ints, present: Flags, weights: Floats, kept: Ints, given: Floats) -> None:
    for row in range(len(forecasts)):
        count = 0
        start = 0
        below = 0.0
        before = 0.0
        has_ties = False
        last = np.nan
        for place in range(len(kept)):
            i = kept[count] = rising[row, place]
            given[i] = weights[row, i]
            weights[row, i] = 0.0
            if present[row, i]:
                # With no ties, the walk may start at the last forecast before the middle.
                is_early = below + given[i] / 2 < 0.5
                start = count if is_early else start
                before = below if is_early else before
                count = count + 1
                below = below + given[i]
                has_ties = has_ties | (forecasts[row, i] == last)
                last = forecasts[row, i]
        start, before = (0, 0.0) if has_ties else (start, before)
        _one_row(forecasts[row], given, kept[start:count], before, weights[row])


@inner
def _one_row(forecasts: Floats, weights: Floats, experts: Ints, below: float, result: Floats) -> None:
    """Walks the runs of tied forecasts from the weight `below`, until the last of a run stands at or past a half."""
    start = 0
    previous_start = 0
    previous_place = 0.0
    while start < len(experts):
        end = start
        mass = 0.0
        while end < len(experts) and forecasts[experts[end]] == forecasts[experts[start]]:
            end, mass = end + 1, mass + weights[experts[end]]
        half_each = mass / (end - start) / 2
        first_place = below + half_each
        last_place = below + mass - half_each
        if last_place >= 0.5 or end == len(experts):
            share = (0.5 - previous_place) / (first_place - previous_place) if start and first_place > 0.5 else 1.0
            for place in range(previous_start, start):
                result[experts[place]] = (1 - share) / (start - previous_start)
            for place in range(start, end):
                result[experts[place]] = share / (end - start)
            return
        start, below, previous_start, previous_place = end, below + mass, start, last_place
