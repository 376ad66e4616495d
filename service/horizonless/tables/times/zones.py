"""Times with a zone become local times, since a day or a month begins at local midnight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import factorize_times, first_rows

_DAY = np.timedelta64(1, "D")
_HOUR = np.timedelta64(1, "h")
# Where the clocks go forward at midnight, one day a year begins at 01:00.
_FEW = 0.1


def local(
    columns: Sequence[NDArray[Any]], offsets: Sequence[NDArray[Any]], time_columns: int, delay_microseconds: int | None
) -> list[NDArray[Any]]:
    """The columns of times, and then any of cutoffs, from UTC to their own clocks. NaT is a missing one.

    Days are always local. Finer times stay in UTC if they keep to its clock better; if a delay counts hours, which pass
    whatever the clocks do; or if local times would change their order, as on the night when summer time ends.
    """
    is_shifted = [bool((abs(each) > 0 * _HOUR).any()) for each in offsets]
    if not any(is_shifted[:time_columns]):
        return list(columns)
    rows = first_rows(factorize_times(columns[0].view(np.int64)))
    times = columns[0][rows]
    shifts = offsets[0][rows]
    clock = _time_of_day(times + shifts)
    are_days = (clock <= _HOUR).all() and np.mean(clock > 0 * _HOUR) < _FEW
    counts_hours = bool(np.timedelta64(delay_microseconds or 0, "us") % _DAY)
    if not are_days and (counts_hours or len(np.unique(clock)) > len(np.unique(_time_of_day(times)))):
        return list(columns)
    # A column that was logged in UTC is read on the clock of the table's times.
    moved = [
        each + (own if is_own else shifts[np.maximum(times.searchsorted(each, side="right") - 1, 0)])
        for each, own, is_own in zip(columns, offsets, is_shifted, strict=True)
    ]
    if are_days and (_time_of_day(np.concatenate(moved[:time_columns])) <= _HOUR).all():
        return [each - _time_of_day(each) for each in moved[:time_columns]] + moved[time_columns:]
    before = factorize_times(np.concatenate(columns).view(np.int64))
    after = np.concatenate(moved).view(np.int64)
    distinct = after[first_rows(before)]
    keeps_order = (distinct[1:] > distinct[:-1]).all() and np.array_equal(distinct[before], after)
    return moved if keeps_order else list(columns)


def _time_of_day(times: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(times - times.astype("M8[D]"))
