"""Converts dates that have a time zone from UTC to local time, since a day or a month begins at local midnight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import factorize_times, first_rows

DAY = np.timedelta64(1, "D")
HOUR = np.timedelta64(1, "h")
_NO_TIME = np.timedelta64(0, "h")
# Where the clocks go forward at midnight, one day a year begins at 01:00. So times still count as whole days if under
# this share of them are up to an hour after midnight.
_MOST_LATE_STARTS = 0.1


def local(
    columns: Sequence[NDArray[Any]], offsets: Sequence[NDArray[Any]], time_columns: int, delay_microseconds: int | None
) -> list[NDArray[Any]]:
    """Convert columns of dates from UTC to local time, or return them unchanged where UTC suits them better.

    Each column is (rows,), with NaT for a missing date. The first `time_columns` of them hold times, and any others
    hold cutoffs. `offsets` has an array for each column, which says how far each date's clock is ahead of UTC.

    Whole days always become local. Finer times stay in UTC in three cases:

    - They fall on fewer distinct times of day in UTC, as readings taken every six hours in UTC do.
    - The delay is not a whole number of days. Hours pass at the same rate whatever the clocks do.
    - Local times would merge or reorder rows, as on the night when summer time ends.
    """
    if not any(map(_differs_from_utc, offsets[:time_columns])):
        return list(columns)
    examples = first_rows(factorize_times(columns[0].view(np.int64)))
    distinct_times = columns[0][examples]
    distinct_offsets = offsets[0][examples]
    local_clock = since_midnight(distinct_times + distinct_offsets)
    are_days = (local_clock <= HOUR).all() and np.mean(local_clock > _NO_TIME) < _MOST_LATE_STARTS
    if not are_days:
        delay_counts_hours = bool(np.timedelta64(delay_microseconds or 0, "us") % DAY)
        is_more_regular_in_utc = len(np.unique(local_clock)) > len(np.unique(since_midnight(distinct_times)))
        if delay_counts_hours or is_more_regular_in_utc:
            return list(columns)
    converted = []
    for column, offset in zip(columns, offsets, strict=True):
        if not _differs_from_utc(offset):
            # A column that was logged in UTC borrows the offset of the latest time that is not after each of its dates.
            latest = np.maximum(distinct_times.searchsorted(column, side="right") - 1, 0)
            offset = distinct_offsets[latest]
        converted.append(column + offset)
    times = converted[:time_columns]
    if are_days and (since_midnight(np.concatenate(times)) <= HOUR).all():
        midnights = [column - since_midnight(column) for column in times]
        return midnights + converted[time_columns:]
    return converted if _keeps_order(np.concatenate(columns), np.concatenate(converted)) else list(columns)


def _differs_from_utc(offsets: NDArray[Any]) -> bool:
    return bool((abs(offsets) > _NO_TIME).any())


def _keeps_order(before: NDArray[Any], after: NDArray[Any]) -> bool:
    """Whether a conversion of dates, (rows,), leaves equal dates equal and earlier dates earlier."""
    rank = factorize_times(before.view(np.int64))
    values = after.view(np.int64)
    by_rank = values[first_rows(rank)]
    return bool((by_rank[1:] > by_rank[:-1]).all()) and np.array_equal(by_rank[rank], values)


def since_midnight(times: NDArray[Any]) -> NDArray[Any]:
    """The time that has passed since the midnight before each date."""
    return np.asarray(times - times.astype("M8[D]"))
