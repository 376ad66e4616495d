"""Detects columns that count rows, times or a training set's size.

Where the outcome has a trend, such a column is correlated with it, and would pass for a model.
"""

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize, first_rows, least_in_scope
from horizonless.tables.columns.keys import FEWEST_ROWS, greatest_in_scope

# Enough of a column's top to see whether it counts.
_TOP_ROWS = 1000
# A counter may skip rows that were dropped, or start again. More than this share of its steps are regular.
_REGULAR = 0.75
# A rise that equals the number of times since the last rise is strong evidence, so this many are enough.
_FEWEST_LONG_STEPS = 2
# The fewest and the most days in a month, a quarter and a year.
_DAYS_IN_PERIODS = ((28, 31), (89, 92), (365, 366))


def counts_rows(values: Floats) -> bool:
    """Whether a whole column, (rows,), counts its rows: in their order, or as an index does after a shuffle."""
    top = values[:_TOP_ROWS]
    top = top[~np.isnan(top)]
    if len(top) <= FEWEST_ROWS or (top % 1).any():
        return False
    steps = np.diff(top)
    if _mostly(steps == 1) or _mostly(steps == -1):
        return True
    if len(np.unique(top)) < len(top):
        return False
    spans_the_rows = np.ptp(values) == len(values) - 1
    return bool(spans_the_rows and len(np.unique(values)) == len(values))


def counts_times(values: Floats, series: Ints, times: Ints, any_step: bool) -> bool:
    """Whether in each series it rises in step with the times, which are ranks.

    A straight trend does so too. So unless `any_step`, it must count by one, or from 1 or a multiple of its own step.
    """
    rises, waits = _steps(values, series, times)
    if len(rises) < _FEWEST_LONG_STEPS:
        return False
    if _mostly(rises == waits) or _mostly(rises == -waits):
        return True
    rise = np.median(rises)
    is_straight = _mostly((rises == rise) & (waits == np.median(waits)) & (waits != 0))
    least = np.nanmin(values)
    return is_straight and bool(any_step or least == 1 or least % rise == 0)


def counts_training_rows(values: Floats, series: Ints, times: Ints, any_multiple: bool = False) -> bool:
    """Whether each value lasts for several times, and the next is higher by that many, as a training size is.

    With `any_multiple`, the rise may be a multiple of the steps. The arrays are (rows,), with times as ranks.
    """
    rises, waits = _steps(values, series, times)
    if len(rises) < _FEWEST_LONG_STEPS:
        return False
    if not any_multiple:
        return bool(np.mean((rises == waits) & (waits > 1)) > _REGULAR)
    return bool(are_proportional(rises, waits).mean() > _REGULAR) and _last_for_runs(values, series, times)


def _last_for_runs(values: Floats, series: Ints, times: Ints) -> bool:
    """Whether most of a series' values stand at several consecutive times, as a month's number over years does not."""
    given = np.isfinite(values)
    times = times[given]
    level = factorize(series[given], factorize(values[given]))
    sizes = np.bincount(level[first_rows(factorize(level, times))])
    spans = (greatest_in_scope(times, level) - least_in_scope(times, level) + 1)[first_rows(level)]
    # A window may lack some rows.
    return bool(np.mean((sizes > 1) & (spans < 2 * sizes)) > _REGULAR)


def are_proportional(rises: Floats, steps: Floats | Ints) -> Flags:
    """Whether each rise is the usual whole multiple of its number of time steps. Both have the shape (count,).

    A training size rises so if it is summed over several series, or is counted in days.
    """
    rates = rises / np.where(steps > 0, steps, np.inf)
    usual = np.median(rates)
    for fewest, most in _DAYS_IN_PERIODS:
        if fewest <= usual <= most:
            return (rates >= fewest) & (rates <= most)
    return (rates == usual) & (usual >= 1) & (usual % 1 == 0)


def _steps(values: Floats, series: Ints, times: Ints) -> tuple[Floats, Ints]:
    """From each distinct value of a series to the next higher: the rise, and the wait between their first times.

    The inputs are (rows,), with times as ranks. Both results are empty unless the values are whole numbers.
    """
    given = np.isfinite(values)
    if not given.any() or (values[given] % 1).any():
        return values[:0], times[:0]
    level = factorize(series[given], factorize(values[given]))
    rows = first_rows(level)
    has_next = np.diff(series[given][rows]) == 0
    first_times = least_in_scope(times[given], level)[rows]
    return np.diff(values[given][rows])[has_next], np.diff(first_times)[has_next]


def _mostly(flags: Flags) -> bool:
    return bool(flags.sum() >= FEWEST_ROWS and flags.mean() > _REGULAR)
