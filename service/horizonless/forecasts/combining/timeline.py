"""The order in which a table's rows are predicted, and which outcomes each may use."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import (
    Flags,
    Ints,
    factorize,
    factorize_times,
    first_rows,
    first_true,
    least_in_scope,
    places_in_scope,
)
from horizonless.common.errors import Refusal
from horizonless.common.messages import advice
from horizonless.common.schedule import Schedule
from horizonless.common.threads import parallel_map, run_all, run_concurrently
from horizonless.forecasts.combining.options import CombineOptions
from horizonless.forecasts.combining.steps_ahead import steps_ahead
from horizonless.learners.event_schedule import from_known
from horizonless.learners.kernels.shared import EventSchedule
from horizonless.tables.forecast_table import ForecastTable
from horizonless.tables.times.inferred_cutoffs import filled_cutoffs, series_and_groups
from horizonless.tables.times.updates import Updates


class Steps(NamedTuple):
    """When each row is predicted and learned. `schedule.learned` holds offsets into `rows`."""

    schedule: EventSchedule
    rows: Ints


@dataclass(frozen=True)
class Timeline:
    """Each array has the shape (rows,), in the order of prediction: by group, cutoff, time, series and level."""

    # The row's place in the table.
    source: Ints
    # Scopes, each counted from 0. The last two number the pairs of a series, or a group, and a lead.
    group: Ints
    series: Ints
    series_lead: Ints
    group_lead: Ints
    # The rank of its time among those of its series and cutoff, from 1, by which the method learns.
    lead: Ints
    # How far it is past its cutoff, by which it is scored. It is `lead` itself, unless some cutoff lacks a time.
    steps_ahead: Ints
    # Rows that share this number are the quantiles of one forecast. None if the table has no levels.
    forecast: Ints | None
    # The rank of its cutoff among the whole table's.
    cutoff: Ints
    # An *update* is one time of one group, and they are numbered through all the groups. The row's outcome belongs to
    # `update`. Its prediction may use those updates of its group that are numbered below `known`.
    update: Ints
    known: Ints
    # The rows, sorted by their updates.
    by_update: Ints

    def steps(self, learned: Flags) -> Steps:
        """Steps that predict every row, and learn those that are flagged."""
        rows = self.by_update if learned.all() else self.by_update[learned[self.by_update]]
        sizes = np.bincount(self.update) - np.bincount(self.update[~learned], minlength=self.update.max() + 1)
        return Steps(from_known(self.known, np.append(0, sizes.cumsum())), rows)


class _Timing(NamedTuple):
    """As in `Timeline`, but with the rows in the table's order."""

    known: Ints
    cutoff: Ints
    # None if it is still to be counted from the cutoffs.
    lead: Ints | None


def timeline(table: ForecastTable, options: CombineOptions) -> Timeline:
    """Sorts a table's rows into the order of prediction, and works out which outcomes each may use.

    Refuses a table whose rows are repeated, or could use their own outcomes.
    """
    series, group = series_and_groups(table)
    _check_one_group_each(table, series, group)
    level = np.zeros_like(series) if table.levels is None else factorize(table.levels)
    times = _times(table, series, level)
    updates = Updates(group, times)
    cutoffs = None if table.cutoffs is None else filled_cutoffs(table, table.cutoffs, series, group, times)
    timing = _in_blocks(updates, options) if cutoffs is None else _at_cutoffs(table, updates, cutoffs, options)

    group_cutoff = factorize(group, timing.cutoff)
    # Where the leads are known already, `view` is simply a function that returns them.
    order, lead = run_concurrently(
        partial(_prediction_order, table, group_cutoff, updates.of_row, series, level),
        partial(_leads, group_cutoff, series, updates.of_row) if timing.lead is None else timing.lead.view,
        len(table),
    )
    forecast, source = order
    unsorted = (group, series, lead, updates.of_row, timing.cutoff, timing.known)
    group, series, lead, update, cutoff, known = parallel_map(lambda column: column[source], unsorted, len(table))
    quantiles_of = None if table.levels is None else forecast[source]
    distance = lead
    if table.cutoffs is not None and cutoffs is not None:
        distance = steps_ahead(updates.times[update], cutoffs[source], table.cutoffs, group, series, lead)
    # Each of these is as long as the table.
    del order, unsorted, updates, timing, group_cutoff, forecast, level

    by_update, series_lead, group_lead = run_all(
        lambda: np.argsort(update, kind="stable"),
        lambda: factorize(lead, series),
        lambda: factorize(group, lead),
        cells=len(table),
    )
    return Timeline(
        source=source,
        group=group,
        series=series,
        series_lead=series_lead,
        group_lead=group_lead,
        lead=lead,
        steps_ahead=distance,
        forecast=quantiles_of,
        cutoff=cutoff,
        update=update,
        known=known,
        by_update=by_update,
    )


def _at_cutoffs(table: ForecastTable, updates: Updates, cutoffs: Ints, options: CombineOptions) -> _Timing:
    """The timing of a table that has cutoffs. Refuses a row whose own outcome would be known at its cutoff."""
    known, cutoff = run_concurrently(
        lambda: updates.usable_at(cutoffs, options), lambda: factorize_times(cutoffs), len(table)
    )
    if (row := first_true(updates.of_row < known)) is not None:
        raise table.refusal(
            "cutoffs",
            row,
            advice(
                "the time is not after the cutoff, so the row could use its own outcome. A cutoff is the last time "
                "whose outcome was known. Correct it, or set {delay} if outcomes come late."
            ),
        )
    return _Timing(known, cutoff, lead=None)


def _prediction_order(
    table: ForecastTable, group_cutoff: Ints, update: Ints, series: Ints, level: Ints
) -> tuple[Ints, Ints]:
    """A number for each row's forecast, which its quantiles share; and the rows in the order of prediction."""
    # Time before series, so that an update's rows lie together in memory.
    forecast = factorize(group_cutoff, update, series)
    return forecast, _in_order(table, forecast if table.levels is None else factorize(forecast, level))


def _in_blocks(updates: Updates, options: CombineOptions) -> _Timing:
    """The timing of a table with no cutoffs, whose outcomes come in blocks of `update_every` times, and `delay` late.

    A row's lead is its place in the block, and its cutoff stands for the time that many places back. So the rows of a
    block share a cutoff, unless the delay is a duration and the times are unevenly spaced.
    """
    due = updates.due_without_cutoffs(options)
    place_in_block = due % options.update_every
    known = updates.first + Schedule(options.update_every).revealed(due)
    # A gap in the times can make many outcomes due at once. Counting back must then stop at the first row that knows as
    # much, or this row would be sorted before one that knows less.
    block_start = np.maximum(updates.of_row - place_in_block, least_in_scope(updates.of_row, known))
    return _Timing(
        known=known,
        cutoff=factorize_times(updates.times[block_start]),
        lead=1 + place_in_block,
    )


def _leads(group_cutoff: Ints, series: Ints, update: Ints) -> Ints:
    """The rank of each row's time among those of its series and cutoff, from 1."""
    submission = factorize(group_cutoff, series)
    # Measured from its submission's first, an update is a small number, which `factorize` need not sort.
    times = factorize(submission, _above_the_least(update, submission))
    return 1 + _above_the_least(times, submission)


def _above_the_least(values: Ints, scope: Ints) -> Ints:
    return values - least_in_scope(values, scope)


def _check_one_group_each(table: ForecastTable, series: Ints, group: Ints) -> None:
    if table.groups is None:
        return
    first = first_rows(series)[series]
    if (row := first_true(group != group[first])) is not None:
        fault = f"its series is in another group in {table.place(first[row])}. Give each series one group."
        raise table.refusal("groups", row, fault)


def _times(table: ForecastTable, series: Ints, level: Ints) -> Ints:
    """Each row's time. With no column of times, that is its place among the rows of its series and level."""
    if table.times is not None:
        if (row := first_true(~table.times.given)) is not None:
            raise table.refusal("times", row, "there is no time. Fill it in, or drop the row.")
        return table.times.values
    if table.cutoffs is not None:
        raise Refusal("inconsistent_request", "cutoffs need times. Say what time each row is about.", "/cutoffs")
    return places_in_scope(factorize(series, level))


def _in_order(table: ForecastTable, places: Ints) -> Ints:
    """The inverse of `places`: entry k is the row whose place is k. Two rows with one place are refused."""
    first = first_rows(places)
    if (row := first_true(first[places] != np.arange(len(table)))) is not None:
        if table.cutoffs is not None and table.cutoffs.given[row] != table.cutoffs.given[first[places[row]]]:
            fault = (
                f"{table.name(first[places[row]])} has this time too. A row with no cutoff takes the latest time that "
                "has an outcome, and that is the other's cutoff. Fill in the outcomes since, or give it a cutoff."
            )
            raise table.refusal("cutoffs", row, fault)
        raise table.refusal(
            "times",
            row,
            f"the series, cutoff, time and level are those of {table.place(first[places[row]])}. Drop one of the two "
            "rows, or give the series, cutoffs or levels that tell them apart.",
        )
    return first
