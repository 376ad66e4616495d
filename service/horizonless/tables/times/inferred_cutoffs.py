"""The cutoffs of the rows that were sent without one."""

import numpy as np

from horizonless.common.arrays import Flags, Ints, by_appearance, factorize, factorize_times, first_rows, first_true
from horizonless.tables.forecast_table import ForecastTable, Instants


def numbered(labels: Ints | None, count: int) -> Ints:
    """Codes for the labels, (count,), or zeros if there are none.

    They go by order of appearance, so that a frame and its JSON are summed in one order.
    """
    if labels is None:
        return np.zeros(count, dtype=np.int64)
    return by_appearance(factorize(labels))


def filled_cutoffs(table: ForecastTable, cutoffs: Instants, series: Ints, group: Ints, times: Ints) -> Ints:
    """Every row's cutoff. A row with none takes the latest time with an outcome in its series, or else in its group.

    If the group has no outcome either, the row's cutoff is before every time, so that it knows nothing.
    `series`, `group`, `times` and the result are (rows,).
    """
    if table.times is not None and cutoffs.given.any() and cutoffs.calendar != table.times.calendar:
        fault = f"the cutoffs are {cutoffs.calendar}, and the times are {table.times.calendar}. Write both one way."
        raise table.refusal("cutoffs", int(cutoffs.given.argmax()), fault)
    has_outcome = ~np.isnan(table.outcomes)
    if cutoffs.given.all():
        return cutoffs.values
    if (row := first_true(~cutoffs.given & has_outcome)) is not None:
        raise table.refusal("cutoffs", row, "there is an outcome and no cutoff. Say when the forecasts were made.")
    never = times.min() - 1

    def latest(scope: Ints, values: Ints, among: Flags) -> Ints:
        """For each row, the greatest value among the flagged rows of its scope, or `never`."""
        found = np.full(scope.max() + 1, never)
        np.maximum.at(found, scope[among], values[among])
        return found[scope]

    of_series = latest(series, times, has_outcome)
    of_group = latest(group, times, has_outcome)
    # A series whose last outcome is late would get a cutoff that it has had already. It takes its group's instead,
    # unless one of the rows to fill is about a time that is not after that.
    is_used_already = of_series <= latest(series, cutoffs.values, cutoffs.given)
    is_too_early = ~cutoffs.given & (times <= of_group)
    none_is_too_early = latest(series, of_group, is_too_early) == never
    takes_group = (of_series == never) | (is_used_already & none_is_too_early)
    inferred = np.where(takes_group, of_group, of_series)
    return np.where(cutoffs.given, cutoffs.values, inferred)


def inferred_cutoffs(table: ForecastTable) -> Ints | None:
    """For each row, the index of a row whose time equals its inferred cutoff, or −1. None if no cutoff was inferred.

    The result can then copy that row's cell, and so spell the cutoff as the caller spells times.
    """
    if table.times is None or table.cutoffs is None or table.cutoffs.given.all():
        return None
    times = table.times.values
    known = np.flatnonzero(~np.isnan(table.outcomes))
    if not len(known):
        return None
    group = numbered(table.groups, len(table))
    series = group if table.series is None else numbered(table.series, len(table))
    cutoffs = filled_cutoffs(table, table.cutoffs, series, group, times)
    lacking = np.flatnonzero(~table.cutoffs.given)
    # One row for each time that has an outcome, in order of time.
    examples = known[first_rows(factorize_times(times[known]))]
    rows = examples[times[examples].searchsorted(cutoffs[lacking])]
    found = np.full(len(table), -1)
    found[lacking] = np.where(times[rows] == cutoffs[lacking], rows, -1)
    return found
