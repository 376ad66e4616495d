"""The range that each row's forecast and quantiles stay inside."""

from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, row_sums, rowwise
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Timeline


class OutcomeRange(NamedTuple):
    """Each is one number for the whole table, or has the shape (rows,)."""

    floor: Floats | float
    ceiling: Floats | float
    quantile_ceiling: Floats | float


def limits(panel: SortedPanel, present: Flags) -> OutcomeRange:
    """The caller's `outcome_range`, or else the range that each series has kept to so far.

    By default the floor is 0 while no known outcome of the series is below that, nor most of the row's forecasts.
    A forecast of a probability also stays at most 1. A quantile does not, since sparse counts look the same.
    Only the forecasts that are `present` count, and so no broken feed does.
    """
    if (given := panel.options.outcome_range) is not None:
        low = -np.inf if given[0] is None else given[0]
        high = np.inf if given[1] is None else given[1]
        return OutcomeRange(low, high, high)
    timeline = panel.timeline
    forecasts = panel.forecasts
    outcomes = panel.outcomes
    has_floor = _none_known(timeline, outcomes < 0)
    if (forecasts < 0).any():
        has_floor &= rowwise(_are_half_at_least_0, forecasts, present)
    has_ceiling = has_floor & _none_known(timeline, (outcomes > 0) & (outcomes != 1))
    has_ceiling[has_ceiling] = ~((forecasts[has_ceiling] > 1) & present[has_ceiling]).any(axis=1)
    return OutcomeRange(np.where(has_floor, 0.0, -np.inf), np.where(has_ceiling, 1.0, np.inf), np.inf)


def _are_half_at_least_0(forecasts: Floats, present: Flags) -> Flags:
    """For each row, whether at least half of the forecasts that are present are 0 or more."""
    return 2 * row_sums((forecasts < 0) & present) <= row_sums(present)


def _none_known(timeline: Timeline, flags: Flags) -> Flags:
    """For each row: whether no flagged row of its series was known at its cutoff."""
    first_update = np.full(timeline.series.max() + 1, len(flags))
    np.minimum.at(first_update, timeline.series[flags], timeline.update[flags])
    return timeline.known <= first_update[timeline.series]
