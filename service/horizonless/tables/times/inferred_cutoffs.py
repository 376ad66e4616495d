"""Infers the cutoffs of rows whose cutoff is empty, in a table where other rows may have cutoffs.

Such rows are the latest forecasts, which have no outcome yet. They are taken to know every outcome of their series.
"""

import numpy as np

from horizonless.common.arrays import (
    Flags,
    Ints,
    by_appearance,
    factorize,
    factorize_times,
    first_rows,
    first_true,
    greatest_by_scope,
)
from horizonless.tables.forecast_table import ForecastTable, Instants


def series_and_groups(table: ForecastTable) -> tuple[Ints, Ints]:
    """Each row's series and group, coded 0, 1, … in order of first appearance. With no series, each group is one.

    The order of appearance does not depend on how the labels were stored. So a frame and the same table in JSON are
    summed in one order, and give the same rounding errors.
    """
    group = np.zeros(len(table), dtype=np.int64) if table.groups is None else by_appearance(factorize(table.groups))
    series = group if table.series is None else by_appearance(factorize(table.series))
    return series, group


def filled_cutoffs(table: ForecastTable, cutoffs: Instants, series: Ints, group: Ints, times: Ints) -> Ints:
    """Return every row's cutoff, after filling the empty ones.

    An empty cutoff becomes the latest time that has an outcome in the row's series. It becomes the latest such time in
    the row's group if the series has no outcome, or if its newest outcomes seem to be late. If the group has no outcome
    either, the cutoff is before every time, so that the row knows nothing. A row that has an outcome and no cutoff is
    refused.

    `series` and `group` are codes, and `times` is on the scale of the cutoffs. All three and the result are (rows,).
    """
    if table.times is not None and cutoffs.given.any() and cutoffs.calendar != table.times.calendar:
        fault = f"the cutoffs are {cutoffs.calendar}, and the times are {table.times.calendar}. Write both one way."
        raise table.refusal("cutoffs", int(cutoffs.given.argmax()), fault)
    has_outcome = ~np.isnan(table.outcomes)
    if cutoffs.given.all():
        return cutoffs.values
    if (row := first_true(~cutoffs.given & has_outcome)) is not None:
        raise table.refusal("cutoffs", row, "there is an outcome and no cutoff. Say when the forecasts were made.")
    before_all_times = times.min() - 1

    def latest(scope: Ints, values: Ints, among: Flags) -> Ints:
        """For each row, the greatest flagged value in its scope, or a time before all others if none is flagged."""
        return greatest_by_scope(values[among], scope[among], scope.max() + 1, before_all_times)[scope]

    series_latest = latest(series, times, has_outcome)
    group_latest = latest(group, times, has_outcome)
    # If a series' newest outcome has not arrived, its latest time with an outcome may be no later than a cutoff that
    # its earlier forecasts have. The new forecasts were made after those, so they take the group's latest time instead.
    # That is not possible if a row to fill is about that time or an earlier one, since the row would see its own time.
    is_used_already = series_latest <= latest(series, cutoffs.values, cutoffs.given)
    is_too_early = ~cutoffs.given & (times <= group_latest)
    # `latest` gives `before_all_times` to a series that has no flagged row.
    none_is_too_early = latest(series, group_latest, is_too_early) == before_all_times
    takes_group = (series_latest == before_all_times) | (is_used_already & none_is_too_early)
    inferred = np.where(takes_group, group_latest, series_latest)
    return np.where(cutoffs.given, cutoffs.values, inferred)


def inferred_cutoffs(table: ForecastTable) -> Ints | None:
    """For each row, (rows,), the index of a row whose time equals its inferred cutoff.

    The result table copies that row's time cell into the empty cutoff cell, and so spells the cutoff as the caller
    spells times. The index is −1 where the cutoff was given, or is before every time. The result is None if the table
    has no times, no empty cutoffs or no outcomes.
    """
    if table.times is None or table.cutoffs is None or table.cutoffs.given.all():
        return None
    times = table.times.values
    rows_with_outcome = np.flatnonzero(~np.isnan(table.outcomes))
    if not len(rows_with_outcome):
        return None
    series, group = series_and_groups(table)
    cutoffs = filled_cutoffs(table, table.cutoffs, series, group, times)
    rows_without_cutoff = np.flatnonzero(~table.cutoffs.given)
    # One row for each time that has an outcome, in order of time.
    examples = rows_with_outcome[first_rows(factorize_times(times[rows_with_outcome]))]
    rows = examples[times[examples].searchsorted(cutoffs[rows_without_cutoff])]
    source_rows = np.full(len(table), -1)
    source_rows[rows_without_cutoff] = np.where(times[rows] == cutoffs[rows_without_cutoff], rows, -1)
    return source_rows
