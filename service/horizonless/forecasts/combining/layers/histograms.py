"""Quantiles of past standardised errors, from an exponentially weighted histogram that starts as Student's t."""

import math

import numpy as np
from scipy.special import stdtr

from horizonless.common.arrays import Floats, Ints
from horizonless.common.compiled import inner, kernel
from horizonless.forecasts.combining.layers.walk import copies, each_turn, is_first_in_update, issued_in, learned_in
from horizonless.forecasts.combining.timeline import Turns

# Edges are sinh(−6 … 6): a twentieth of a scale apart in the middle, and out to 200 scales.
BINS = 240
_REACH = 6.0
_EDGES = np.sinh(np.linspace(-_REACH, _REACH, BINS + 1))
# Fifty rows' worth of heavy tails, so that a short history does not give narrow intervals.
_PRIOR = 50 * np.diff(stdtr(5, _EDGES))
# A tail quantile needs some 200 updates.
_KEEP = 1 - 0.005


def standard_quantiles(turns: Turns, scope: Ints, occasion: Ints, standardised: Floats, levels: Floats) -> Floats:
    """A row of quantiles at the rising `levels` for each occasion: a set of rows issued in one turn and scope."""
    table = np.full((copies(occasion), len(levels)), np.nan)
    counts = np.zeros((copies(scope), BINS))
    last_turns = np.zeros(copies(scope), int)
    _follow(turns, scope, occasion, standardised, levels, counts, last_turns, table)
    return table


@kernel
def _follow(
    turns: Turns,
    scope: Ints,
    occasion: Ints,
    standardised: Floats,
    levels: Floats,
    counts: Floats,
    last_turns: Ints,
    table: Floats,
) -> None:
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            if math.isnan(table[occasion[row], 0]):
                _read(counts[scope[row]], levels, table[occasion[row]])
        for row in learned_in(turns, turn):
            copy = scope[row]
            if is_first_in_update(last_turns, copy, turn):
                for bin in range(BINS):
                    counts[copy, bin] *= _KEEP
            # Shared between the two nearest bins, so that rounding cannot move a whole row across an edge.
            place = min(max((math.asinh(standardised[row]) / _REACH + 1) * BINS / 2 - 0.5, 0.0), BINS - 1.0)
            bin = min(int(place), BINS - 2)
            counts[copy, bin] += bin + 1 - place
            counts[copy, bin + 1] += place - bin


@inner
def _read(counts: Floats, levels: Floats, quantiles: Floats) -> None:
    total = 0.0
    for bin in range(BINS):
        total += counts[bin] + _PRIOR[bin]
    bin = 0
    below = 0.0
    for i in range(len(levels)):
        while bin < BINS - 1 and below + (counts[bin] + _PRIOR[bin]) < levels[i] * total:
            bin, below = bin + 1, below + (counts[bin] + _PRIOR[bin])
        inside = (levels[i] * total - below) / (counts[bin] + _PRIOR[bin])
        quantiles[i] = min(_EDGES[bin] + inside * (_EDGES[bin + 1] - _EDGES[bin]), _EDGES[bin + 1])
