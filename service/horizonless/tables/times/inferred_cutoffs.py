"""The cutoffs of the rows that were sent without one."""

import numpy as np

from horizonless.common.arrays import Flags, Ints, by_appearance, factorize, factorize_times, first_rows, first_true
from horizonless.tables.forecast_table import ForecastTable, Instants


def numbered(labels: Ints | None, count: int) -> Ints:
    """In order of appearance, so that a frame and its JSON are summed in one order."""
    if labels is None:
        return np.zeros(count, dtype=np.int64)
    return by_appearance(factorize(labels))


def filled_cutoffs(table: ForecastTable, cutoffs: Instants, series: Ints, group: Ints, times: Ints) -> Ints:
    """A row with no cutoff takes the latest time with an outcome in its series, or else in its group."""
    if table.times is not None and cutoffs.given.any() and cutoffs.calendar != table.times.calendar:
        fault = f"the cutoffs are {cutoffs.calendar}, and the times are {table.times.calendar}. Write both one way."
        raise table.refusal("cutoffs", int(cutoffs.given.argmax()), fault)
    has_outcome = ~np.isnan(table.outcomes)
    filled = cutoffs.values
    if cutoffs.given.all():
        return filled
    if (row := first_true(~cutoffs.given & has_outcome)) is not None:
        raise table.refusal("cutoffs", row, "there is an outcome and no cutoff. Say when the forecasts were made.")
    never = times.min() - 1

    def latest(scope: Ints, values: Ints, among: Flags) -> Ints:
        found = np.full(scope.max() + 1, never)
        np.maximum.at(found, scope[among], values[among])
        return found[scope]

    own, shared = (latest(scope, times, has_outcome) for scope in (series, group))
    # A series whose last outcome is late would get a cutoff that it has had already.
    is_late = (own <= latest(series, filled, cutoffs.given)) & (
        latest(series, shared, ~cutoffs.given & (times <= shared)) == never
    )
    return np.where(cutoffs.given, filled, np.where((own == never) | is_late, shared, own))


def inferred_cutoffs(table: ForecastTable) -> Ints | None:
    """For each row as sent, a row whose time is the cutoff that it was given, or −1. None if none was inferred."""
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
    distinct = first_rows(factorize_times(times[known]))
    found = np.full(len(table), -1)
    rows = known[distinct[times[known[distinct]].searchsorted(cutoffs[lacking])]]
    found[lacking] = np.where(times[rows] == cutoffs[lacking], rows, -1)
    return found
