"""Layer 2: a forecast far from all the others is treated as an absence, unless its expert has been right out there."""

import numpy as np

from horizonless.arrays import Flags, Floats, Ints
from horizonless.combining.layers.units import FAR, TINY
from horizonless.combining.layers.walk import copies, each_turn, issued_in, learned_in
from horizonless.combining.timeline import Turns
from horizonless.compiled import kernel

# Whole-number data lands exactly on a threshold, and must fall on the same side of it in any units.
_PAST_ROUNDING = 1 + 1e-9


def wild_forecasts(turns: Turns, series: Ints, forecasts: Floats, outcomes: Floats, yardsticks: Floats) -> Flags:
    """Forecasts and outcomes are measured from each row's median. Wild is further out than FAR yardsticks.

    An expert's reach is the furthest out that it has been while missing by under half as much as the median. Within
    twice that it is spared, or an expert that alone foresees promotions would never be believed.
    """
    wild = np.zeros(forecasts.shape, dtype=bool)
    _follow(turns, series, forecasts, outcomes, yardsticks, np.zeros((copies(series), forecasts.shape[1])), wild)
    return wild


@kernel
def _follow(
    turns: Turns, series: Ints, forecasts: Floats, outcomes: Floats, yardsticks: Floats, reach: Floats, wild: Flags
) -> None:
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            for i in range(forecasts.shape[1]):
                limit = max(FAR * yardsticks[row], 2 * reach[series[row], i]) * _PAST_ROUNDING
                wild[row, i] = yardsticks[row] > TINY and abs(forecasts[row, i]) > limit
        for row in learned_in(turns, turn):
            for i in range(forecasts.shape[1]):
                if 2 * _PAST_ROUNDING * abs(forecasts[row, i] - outcomes[row]) < abs(outcomes[row]):
                    reach[series[row], i] = max(reach[series[row], i], abs(forecasts[row, i]))
