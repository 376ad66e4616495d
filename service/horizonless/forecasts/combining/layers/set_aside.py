"""Layer 2: a forecast far from all the others is treated as an absence, unless its expert has the best record."""

import math

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, row_sums
from horizonless.common.compiled import kernel
from horizonless.forecasts.combining.arranged import Arranged
from horizonless.forecasts.combining.layers.loss_weights import add_losses
from horizonless.forecasts.combining.layers.units import FAR, TINY
from horizonless.forecasts.combining.layers.walk import copies, each_turn, issued_in, learned_in
from horizonless.forecasts.combining.layers.windows import Record, Scope, Window
from horizonless.forecasts.combining.timeline import Timeline, Turns
from horizonless.learners.kernels.shared import PAST_ROUNDING

# A promotion can be tens of units out. A slip of units or of the hand is mostly hundreds.
_LEADERS_FENCE = 100.0
# Events are rare, so that record is kept over some 50 updates.
_KEEP = 1 - 0.02
# Of the rows of one cutoff. No promotion puts this share, and this many, past their fence at once.
_MUCH = 0.25
_FEWEST_OUTLIERS = 20


class Leaders:
    def __init__(self, group: Ints, experts: int) -> None:
        self._group = group
        self._sums = np.zeros((copies(group), experts))

    def next(self, window: Window, present: Flags, record: Record) -> Flags:
        """In each row, the experts with the least recent loss over the group; or none, if all are level."""
        leading = np.zeros_like(present)
        _lead(window.turns, Scope.of(self._group, window), present, record, self._sums, leading)
        return leading


def outlying_forecasts(
    turns: Turns,
    series: Ints,
    rows: Arranged,
    medians: Floats,
    present: Flags,
    reference_scales: Floats,
    leading: Flags,
) -> Flags:
    """An outlier is further from the row's median than FAR times its reference scale.

    A leader has a wider fence, so it is believed at a series' first promotion. Any expert's reach is the furthest out
    that it has been while missing by under half as much as the median, and within twice that it is spared.
    """
    outliers = np.zeros_like(leading)
    reach = np.zeros((copies(series), leading.shape[1]))
    _follow(turns, series, rows.forecasts, medians, present, rows.outcomes, reference_scales, leading, reach, outliers)
    return outliers


def throughout(outliers: Flags, present: Flags, timeline: Timeline) -> None:
    """An expert that is an outlier in much of a cutoff has failed there, also where a series' large errors hide that.

    It adds those forecasts to `outliers`. Both arrays have the shape (rows, experts).
    """
    opens_a_cutoff = (timeline.cutoff[1:] != timeline.cutoff[:-1]) | (timeline.group[1:] != timeline.group[:-1])
    bounds = np.concatenate([[0], 1 + np.flatnonzero(opens_a_cutoff), [len(outliers)]])
    outlying_rows = np.flatnonzero(outliers) // outliers.shape[1]
    for cutoff in np.flatnonzero(np.diff(outlying_rows.searchsorted(bounds)) >= _FEWEST_OUTLIERS):
        rows = slice(bounds[cutoff], bounds[cutoff + 1])
        counts = outliers[rows].sum(axis=0)
        has_failed = (counts >= _FEWEST_OUTLIERS) & (counts > _MUCH * present[rows].sum(axis=0))
        failed = outliers[rows] | (has_failed & present[rows])
        leaves_someone = row_sums(failed) < row_sums(present[rows])
        outliers[rows][leaves_someone] = failed[leaves_someone]


@kernel
def _lead(turns: Turns, group: Scope, present: Flags, record: Record, sums: Floats, leading: Flags) -> None:
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            least = math.inf
            most = 0.0
            copy = group.issued[row]
            for i in range(leading.shape[1]):
                if present[row, i]:
                    least = min(least, sums[copy, i])
                    most = max(most, sums[copy, i])
            for i in range(leading.shape[1]):
                leading[row, i] = sums[copy, i] <= least * PAST_ROUNDING < most
        # An update is of one group.
        fade = _KEEP
        for row in learned_in(turns, turn):
            add_losses(sums[group.learned[row]], fade, record, row)
            fade = 1.0


@kernel
def _follow(
    turns: Turns,
    series: Ints,
    forecasts: Floats,
    medians: Floats,
    present: Flags,
    outcomes: Floats,
    reference_scales: Floats,
    leading: Flags,
    reach: Floats,
    outliers: Flags,
) -> None:
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            for i in range(forecasts.shape[1]):
                fence = _LEADERS_FENCE if leading[row, i] else FAR
                limit = max(fence * reference_scales[row], 2 * reach[series[row], i]) * PAST_ROUNDING
                is_out = reference_scales[row] > TINY and abs(forecasts[row, i] - medians[row]) > limit
                outliers[row, i] = is_out and present[row, i]
        for row in learned_in(turns, turn):
            for i in range(forecasts.shape[1]):
                forecast = forecasts[row, i] - medians[row]
                outcome = outcomes[row] - medians[row]
                if 2 * PAST_ROUNDING * abs(forecast - outcome) < abs(outcome):
                    reach[series[row], i] = max(reach[series[row], i], abs(forecast))
