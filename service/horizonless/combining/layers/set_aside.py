"""Layer 2: a forecast far from all the others is treated as an absence, unless its expert has earned belief."""

import math

import numpy as np

from horizonless.arrays import Flags, Floats, Ints, row_sums
from horizonless.combining.layers.loss_weights import Record, add_losses
from horizonless.combining.layers.units import FAR, TINY
from horizonless.combining.layers.walk import PAST_ROUNDING, copies, each_turn, issued_in, learned_in
from horizonless.combining.timeline import Turns
from horizonless.compiled import kernel

# A promotion can be tens of units out. A slip of units or of the hand is mostly hundreds.
_LEADERS_FENCE = 100.0
# Events are rare, so the lead is earned over some 50 lessons.
_KEEP = 1 - 0.02
# Of the rows of one cutoff. No promotion puts this share, and this many, past their fence at once.
_MUCH, _FEWEST_WILD = 0.25, 20


def leaders(turns: Turns, group: Ints, record: Record) -> Flags:
    """In each row, the experts with the least recent loss over the group; or none, if all are level."""
    leading = np.zeros_like(record.present)
    _lead(turns, group, record, np.zeros((copies(group), leading.shape[1])), leading)
    return leading


def wild_forecasts(
    turns: Turns, series: Ints, forecasts: Floats, outcomes: Floats, yardsticks: Floats, leading: Flags
) -> Flags:
    """Forecasts and outcomes are measured from each row's median. Wild is further out than FAR yardsticks.

    A leader has a wider fence, so it is believed at a series' first promotion. Any expert's reach is the furthest out
    that it has been while missing by under half as much as the median, and within twice that it is spared.
    """
    wild, reach = np.zeros(forecasts.shape, dtype=bool), np.zeros((copies(series), forecasts.shape[1]))
    _follow(turns, series, forecasts, outcomes, yardsticks, leading, reach, wild)
    return wild


def throughout(wild: Flags, present: Flags, batch: Ints) -> Flags:
    """An expert that is wild in much of a batch has failed there, also where a series' large errors hide that."""
    failed = wild.copy()
    for expert in np.flatnonzero(wild.any(axis=0)):
        rows, out = np.bincount(batch, present[:, expert]), np.bincount(batch, wild[:, expert])
        failed[:, expert] |= ((out >= _FEWEST_WILD) & (out > _MUCH * rows))[batch] & present[:, expert]
    leaves_nobody = row_sums(failed) == row_sums(present)
    failed[leaves_nobody] = wild[leaves_nobody]
    return failed


@kernel
def _lead(turns: Turns, group: Ints, record: Record, sums: Floats, leading: Flags) -> None:
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            least, most = math.inf, 0.0
            for i in range(leading.shape[1]):
                if record.present[row, i]:
                    least, most = min(least, sums[group[row], i]), max(most, sums[group[row], i])
            for i in range(leading.shape[1]):
                leading[row, i] = sums[group[row], i] <= least * PAST_ROUNDING < most
        # A lesson is of one group.
        fade = _KEEP
        for row in learned_in(turns, turn):
            add_losses(sums[group[row]], fade, record, row)
            fade = 1.0


@kernel
def _follow(
    turns: Turns,
    series: Ints,
    forecasts: Floats,
    outcomes: Floats,
    yardsticks: Floats,
    leading: Flags,
    reach: Floats,
    wild: Flags,
) -> None:
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            for i in range(forecasts.shape[1]):
                fence = _LEADERS_FENCE if leading[row, i] else FAR
                limit = max(fence * yardsticks[row], 2 * reach[series[row], i]) * PAST_ROUNDING
                wild[row, i] = yardsticks[row] > TINY and abs(forecasts[row, i]) > limit
        for row in learned_in(turns, turn):
            for i in range(forecasts.shape[1]):
                if 2 * PAST_ROUNDING * abs(forecasts[row, i] - outcomes[row]) < abs(outcomes[row]):
                    reach[series[row], i] = max(reach[series[row], i], abs(forecasts[row, i]))
