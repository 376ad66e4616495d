"""How many steps each row's time is past its cutoff, for the scores by lead.

Counting a cutoff's rows would miss the times that it has no row for. So this measures the distance on the calendar.
"""

import numpy as np

from horizonless.common.arrays import Ints, factorize, factorize_times, first_rows, least_in_scope, opens_a_run
from horizonless.tables.forecast_table import Instants

_DAY = 86_400_000_000
# Every month has this many days, so a later day may be a month's last.
_SHORTEST_MONTH = 28
# Times are evenly spaced if at least this share of their gaps are one step.
_EVEN = 0.5


def steps_ahead(times: Ints, cutoffs: Ints, kind: Instants, group: Ints, series: Ints, counted: Ints) -> Ints:
    """The distance from each row's cutoff to its time, in steps of the table, such as days or months.

    The arrays have an entry for each row, in the order of prediction. `kind` says what the cutoffs are. `counted` is
    the rank of each time among those of its series and cutoff, from 1. It stands in for the distance where times are
    not evenly spaced, and is itself returned where the two agree.
    """
    gaps = np.diff(times)
    # Most tables are evenly spaced and lack no lead.
    least_gap = gaps.min(where=gaps > 0, initial=np.iinfo(np.int64).max)
    if np.array_equal(times - cutoffs, counted * least_gap):
        return counted
    # The rows of one group, cutoff and time stand together, so one of them can stand for all.
    firsts = np.flatnonzero(opens_a_run(group, cutoffs, times))
    sizes = np.diff(firsts, append=len(times))
    ends, starts = _positions(times[firsts], cutoffs[firsts], kind.calendar != "integers")
    if kind.are_windows:
        # A window's cutoff is only some time before it, so its first time is one step ahead.
        starts = least_in_scope(ends, factorize(group[firsts], factorize_times(cutoffs[firsts]))) - 1
    step = _step_lengths(ends, group[firsts])
    if step.all() and np.array_equal(_whole_steps(ends - starts, step).repeat(sizes), counted):
        return counted
    # Series may differ in their step, or in the weekday that dates their weeks.
    own_step = _step_lengths(ends.repeat(sizes), series, otherwise=step.repeat(sizes))
    return np.where(own_step > 0, _whole_steps((ends - starts).repeat(sizes), np.maximum(own_step, 1)), counted)


def _whole_steps(distances: Ints, step: Ints) -> Ints:
    """Rounded up, since a cutoff may lie between two times."""
    return -(-distances // step)


def _step_lengths(positions: Ints, scope: Ints, otherwise: Ints | int = 0) -> Ints:
    """For each entry, the step of its scope: the least gap between the scope's distinct positions.

    It is 0 if too few gaps have that length, and `otherwise` if the scope has only one position.
    """
    rows = first_rows(factorize(scope, factorize_times(positions)))
    is_within = np.diff(scope[rows]) == 0
    gaps = np.diff(positions[rows])[is_within]
    owners = scope[rows[1:]][is_within]
    least = np.zeros(scope.max() + 1, dtype=np.int64)
    if len(gaps):
        least[owners] = least_in_scope(gaps, owners)
    counts = np.bincount(owners, minlength=len(least))
    is_even = np.bincount(owners, gaps == least[owners], minlength=len(least)) >= _EVEN * counts
    return np.where(counts[scope] > 0, (least * is_even)[scope], otherwise)


def _positions(times: Ints, cutoffs: Ints, are_dates: bool) -> tuple[Ints, Ints]:
    """The times and the cutoffs as integers, on a scale on which regular times are evenly spaced.

    Monthly dates count in months. Others count in slots of the day, and skip the nights and weekends that have no row.
    So on business days, Monday is one step after Friday.
    """
    if not are_dates:
        return times, cutoffs
    dates = times.view("M8[us]").astype("M8[D]")
    clock = times % _DAY
    # A day's slots begin at the earliest time of day, and are `spacing` apart. That is 0 if a day has only one.
    opens = clock.min()
    spacing = int(np.gcd.reduce(clock - opens))
    days_in = (dates - dates.astype("M8[M]")).astype(np.int64) + 1
    at_the_end = bool(days_in.min() >= _SHORTEST_MONTH)
    if dates.min() == dates.max():
        return times, cutoffs
    if not spacing and (at_the_end or days_in.min() == days_in.max()):
        return _in_months(times, cutoffs, at_the_end)
    weekdays = "1111100" if np.is_busday(dates).all() else "1111111"
    spacing = spacing or _DAY
    slots = (clock.max() - opens) // spacing + 1

    # numpy counts backwards over other days than forwards, so the count starts before them all.
    earliest = np.datetime64(int(min(times.min(), cutoffs.min()) // _DAY), "D")

    def position(moments: Ints) -> Ints:
        """How many slots have begun by each moment: those of the earlier working days, and those of its own."""
        days = (moments // _DAY).view("M8[D]")
        today = np.clip((moments % _DAY - opens) // spacing + 1, 0, slots) * np.is_busday(days, weekdays)
        return np.asarray(slots * np.busday_count(earliest, days, weekdays) + today)

    return position(times), position(cutoffs)


def _in_months(times: Ints, cutoffs: Ints, at_the_end: bool) -> tuple[Ints, Ints]:
    """The times and the cutoffs, counted in months.

    A cutoff counts as in the month before, until the day on which its own month's row is dated. With `at_the_end`, that
    is the month's last day.
    """
    months, into = _month_and_rest(times)
    cutoff_months, cutoff_into = _month_and_rest(cutoffs)
    has_come = cutoff_into >= into.min()
    if at_the_end:
        has_come = _month_and_rest(cutoffs + _DAY)[0] > cutoff_months
        has_come |= np.isin(cutoffs, times)
    return months, cutoff_months - ~has_come


def _month_and_rest(moments: Ints) -> tuple[Ints, Ints]:
    """Each moment's month, counted from 1970, and the microseconds since that month began."""
    months = moments.view("M8[us]").astype("M8[M]")
    return months.view(np.int64), moments - months.astype("M8[us]").view(np.int64)
