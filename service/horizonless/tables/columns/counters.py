"""Detects columns that count rows, times, or the size of a training set.

If the outcome has a trend, such a column is correlated with the outcome, and could be mistaken for a model's forecast.
"""

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize, first_rows, least_in_scope
from horizonless.tables.columns import keys
from horizonless.tables.columns.keys import FEWEST_ROWS

# This many first rows are enough to see whether a column counts its rows.
_TOP_ROWS = 1000
# A counter follows its pattern in more than this share of its steps. It may skip dropped rows, or start again.
_LEAST_REGULAR = 0.75
# A training size is recognised from this many rises. A counter of rows or of times needs `FEWEST_ROWS` of them.
_FEWEST_RISES = 2
# The fewest and the most days in a month, a quarter and a year.
_DAYS_IN_PERIODS = ((28, 31), (89, 92), (365, 366))


def counts_rows(values: Floats) -> bool:
    """Whether the values, (rows,), count the rows: up or down by 1, or as a shuffled index does."""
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
    """Whether the values rise in step with the times in each series, as 1, 2, 3 or 7, 14, 21 do.

    A model's straight trend does so too. So unless `any_step` is set, the values must count by one, or start from 1 or
    from a multiple of their own step. All arrays are (rows,): `series` has codes, and `times` has ranks.
    """
    rises, waits = _rises_and_waits(values, series, times)
    if len(rises) < _FEWEST_RISES:
        return False
    if _mostly(rises == waits) or _mostly(rises == -waits):
        return True
    rise = np.median(rises)
    is_straight = _mostly((rises == rise) & (waits == np.median(waits)) & (waits != 0))
    least = np.nanmin(values)
    return is_straight and bool(any_step or least == 1 or least % rise == 0)


def counts_training_rows(values: Floats, series: Ints, times: Ints, any_multiple: bool = False) -> bool:
    """Whether the values are the sizes of a growing training set, such as 100, 100, 100, 103, 103, 103, 106.

    Each value lasts for several times, and the next is higher by that number of times. With `any_multiple`, it may be
    higher by a fixed multiple of that number. All arrays are (rows,): `series` has codes, and `times` has ranks.
    """
    rises, waits = _rises_and_waits(values, series, times)
    if len(rises) < _FEWEST_RISES:
        return False
    if not any_multiple:
        return bool(np.mean((rises == waits) & (waits > 1)) > _LEAST_REGULAR)
    return bool(are_proportional(rises, waits).mean() > _LEAST_REGULAR) and _values_last_for_runs(values, series, times)


def _values_last_for_runs(values: Floats, series: Ints, times: Ints) -> bool:
    """Whether most values of a series stand at several nearly consecutive times. All arrays are (rows,).

    A training size does so. The number of a month does not, since it comes back once a year.
    """
    given = np.isfinite(values)
    series_value = factorize(series[given], factorize(values[given]))
    spans, time_counts = keys.spans_and_counts(times[given], series_value)
    # The span may be longer than the count, since a window may lack some rows.
    return bool(np.mean((time_counts > 1) & (spans < 2 * time_counts)) > _LEAST_REGULAR)


def are_proportional(rises: Floats, steps: Floats | Ints) -> Flags:
    """Flag the rises that are the usual whole multiple of their number of time steps. All arrays are (rises,).

    A training size rises so if it is summed over several series. It may also count days while the steps are months,
    quarters or years, and the multiple then varies within the lengths of that period.
    """
    rates = rises / np.where(steps > 0, steps, np.inf)
    usual = np.median(rates)
    for fewest, most in _DAYS_IN_PERIODS:
        if fewest <= usual <= most:
            return (rates >= fewest) & (rates <= most)
    return (rates == usual) & (usual >= 1) & (usual % 1 == 0)


def _rises_and_waits(values: Floats, series: Ints, times: Ints) -> tuple[Floats, Ints]:
    """From each distinct value of a series to the next higher one: how much the value rises, and how long that takes.

    The *wait* is the number of time steps between the first times of the two values. So 10, 10, 10, 13 has a rise of 3
    and a wait of 3. The inputs are (rows,), with times as ranks. Both results are (rises,), and are empty unless the
    values are whole numbers.
    """
    given = np.isfinite(values)
    if not given.any() or (values[given] % 1).any():
        return values[:0], times[:0]
    series_value = factorize(series[given], factorize(values[given]))
    rows = first_rows(series_value)
    has_next = np.diff(series[given][rows]) == 0
    first_times = least_in_scope(times[given], series_value)[rows]
    return np.diff(values[given][rows])[has_next], np.diff(first_times)[has_next]


def _mostly(flags: Flags) -> bool:
    """Whether enough of the flags are true, both as a count and as a share, to show a counter."""
    return bool(flags.sum() >= FEWEST_ROWS and flags.mean() > _LEAST_REGULAR)
