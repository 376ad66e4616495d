"""Finds the column of cutoffs, which says when each forecast was made.

If that column were missed, each row would count as forecast one step ahead, and would learn from outcomes that were not
yet known. So a column can be recognised by its values alone, whatever its name.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import Floats, Ints, factorize
from horizonless.common.errors import quote
from horizonless.common.messages import advice
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.times.parsing import ParsedTimes, holds_dates
from horizonless.tables.times.time_detection import labels_periods

# A column of dates with fewer distinct values says when a series began, or when the file was saved.
_FEWEST_CUTOFFS = 3
# About this many rows show whether a column of numbers is on the scale of the times.
_SAMPLE_ROWS = 1000


def find_cutoff(
    reader: ColumnReader, times: ParsedTimes, taken: Collection[int], series: Ints, outcomes: Floats
) -> int | None:
    """Find the column of cutoffs among those that are not `taken`, or return None.

    A column with a name such as `origin` comes first, if its values allow. Otherwise any column will do whose values
    stay before the times and change within a series. `series` has codes, and both it and `outcomes` are (rows,).
    """
    free = [column for column in range(len(reader.header)) if column not in taken and column not in times.columns]
    named = _named_cutoff(reader, times, free, outcomes)
    if named is not None:
        return named
    for column in free:
        if _has_another_meaning(reader, column, times):
            continue
        readings = _as_times(reader, column, times, outcomes)
        if not any(_could_be_cutoffs(values, times.values) for values in readings):
            continue
        # A product's launch date is before its times too, but never changes within its series.
        changes_in_a_series = keys.count_distinct(factorize(series, reader.codes(column))) > keys.count_distinct(series)
        if changes_in_a_series and reader.count_distinct(column) >= _FEWEST_CUTOFFS:
            return column
    return None


def _named_cutoff(reader: ColumnReader, times: ParsedTimes, free: list[int], outcomes: Floats) -> int | None:
    """Find a free column that has a cutoff's name, and is mostly not after the times.

    Nixtla's name `cutoff` needs no such test. A named column that holds another kind of time than the time column is
    refused, since the two cannot be compared.
    """
    header = reader.header
    named = [column for column in free if names.is_cutoff(header[column]) and reader.sample_cells(column)]
    for column in named:
        if names.is_usual(header[column], names.USUAL_CUTOFF):
            return column
    # Any other name needs the values' support: a model may be called reference, and origin may be an airport.
    for column in named:
        readings = _as_times(reader, column, times, outcomes)
        if any(np.mean(values <= times.values) > 0.5 for values in readings):
            return column
        if reader.count_distinct(column) >= _FEWEST_CUTOFFS and _holds_another_kind_of_time(reader, column, times):
            raise unclear(
                f"{quote(header[column])} is named as when the forecasts were made, and is not written as the "
                f"times in {quote(header[times.columns[0]])} are. "
                + advice(
                    "Write both one way. If it labels a backtest's windows, name it with {cutoff}; or if each outcome "
                    "was known before the next forecast, say {no_cutoff}."
                )
            )
    return None


def _has_another_meaning(reader: ColumnReader, column: int, times: ParsedTimes) -> bool:
    """Whether the column is an index, an id, a lead, a window, or a coarser form of the time.

    The values of all these can stay below the times, so they would otherwise be taken for cutoffs.
    """
    name = reader.header[column]
    if names.is_index(name) or names.calendar_part(name) is not None or names.may_be_lead(name):
        return True
    if not times.are_dates and _is_an_id(reader, column):
        return True
    if holds_dates(reader, column):
        return labels_periods(reader, column, times.columns[0])
    return names.is_window(name)


def holds_labels_not_times(
    reader: ColumnReader, column: int, times: ParsedTimes, outcomes: Floats, is_late: bool
) -> bool:
    """Whether the column that has the cutoff's role holds repeated labels, and no times.

    For example, it holds 1, 2, 3 while the times are dates. It may then label a backtest's windows. `is_late` says that
    the caller gave a delay, under which real cutoffs may be after the times of all their rows.
    """
    name = reader.header[column]
    if holds_dates(reader, column) or reader.count_distinct(column) <= 1 or not reader.values_repeat(column):
        return False
    if times.are_dates or names.is_window(name) or _is_an_id(reader, column):
        return True
    if names.is_usual(name, names.USUAL_CUTOFF) or len(times.columns) > 1:
        return False
    readings = _as_times(reader, column, times, outcomes)
    if not readings:
        # The values are not on the scale of the times.
        return True
    # With no delay, a real cutoff is at or before its own time in some row.
    return not is_late and not any((values <= times.values).any() for values in readings)


def _is_an_id(reader: ColumnReader, column: int) -> bool:
    """Whether the column is named as an id and counts from 0 or 1. Such ids stay below times that are counts."""
    name = reader.header[column]
    if not names.may_be_series(name) or names.is_cutoff(name) or names.mentions_time(name):
        return False
    numbers = reader.as_numbers(column)
    return numbers is not None and np.fmin.reduce(numbers) in (0, 1)


def find_later_time_column(
    reader: ColumnReader, times: ParsedTimes, taken: Collection[int], outcomes: Floats
) -> int | None:
    """Find a column whose times stay after the guessed times, or return None.

    With `date` and `delivery`, for example, `date` is guessed first because of its name. If `delivery` is never
    earlier and mostly later, it is the real time, and `date` is the cutoff.
    """
    guess = times.columns[0]
    guessed_name = reader.header[guess]
    if names.is_target_time(guessed_name) or names.is_usual(guessed_name, names.USUAL_TIME) or len(times.columns) > 1:
        return None
    for column, name in enumerate(reader.header):
        if column in taken or column == guess or names.is_bookkeeping(name):
            continue
        if not (times.are_dates or names.mentions_time(name)):
            continue
        readings = _as_times(reader, column, times, outcomes)
        is_later = any(_could_be_cutoffs(times.values, values) for values in readings)
        if is_later and reader.count_distinct(column) >= reader.count_distinct(guess) > 1:
            return column
    return None


def _holds_another_kind_of_time(reader: ColumnReader, column: int, times: ParsedTimes) -> bool:
    """Whether the column seems to hold another kind of time than the time column, such as dates beside counts."""
    if holds_dates(reader, column):
        return not times.are_dates
    name = reader.header[column]
    return names.mentions_time(name) and (times.are_dates or reader.as_numbers(column) is None)


def _as_times(reader: ColumnReader, column: int, times: ParsedTimes, outcomes: Floats) -> list[NDArray[Any]]:
    """Each way to read the column on the scale of the times, as (rows,) arrays. The list is empty if there is none.

    Dates such as 01/02/24 have several readings. Where the times are counts, the column's numbers must lie near them.
    """
    numbers = reader.as_numbers(column)
    if times.are_dates:
        if not holds_dates(reader, column):
            return []
        readings = reader.date_readings(column) if numbers is None else reader.digit_date_readings(column)
        return list(readings.values())
    if numbers is None or len(times.columns) > 1:
        return []
    step = max(len(numbers) // _SAMPLE_ROWS, 1)
    is_on_scale = _is_on_the_scale_of(times.values[::step].astype(float), numbers[::step], outcomes[::step])
    return [numbers] if is_on_scale else []


def _is_on_the_scale_of(counts: Floats, numbers: Floats, outcomes: Floats) -> bool:
    """Whether the numbers could be times like the `counts`, and are no forecast. All arrays are (rows,).

    The median distance from the counts must be within the counts' range. Numbers that are nearer to the outcomes than
    to the counts are a forecast, and so are fractions beside whole counts.
    """
    known = np.isfinite(numbers) & np.isfinite(counts)
    if not known.any():
        return False
    if (numbers[known] % 1).any() and not (counts[known] % 1).any():
        return False
    with np.errstate(over="ignore"):
        distance = np.median(abs(numbers - counts)[known])
        errors = abs(numbers - outcomes)[known & np.isfinite(outcomes)]
        is_a_forecast = len(errors) > 0 and np.median(errors) < distance
        is_near = distance <= max(np.ptp(counts[known]), 1)
    return bool(is_near and not is_a_forecast)


def _could_be_cutoffs(earlier: NDArray[Any], later: NDArray[Any]) -> bool:
    """Whether `earlier` is never after `later`, and mostly before it. Both are (rows,).

    Any column of small numbers is below a count of time. So numbers must also advance with the times: the gap between
    the two columns must have a smaller range than `earlier` itself.
    """
    known = ~(np.isnan(earlier) | np.isnan(later))
    if not known.any() or (earlier > later).any() or np.mean((earlier < later)[known]) <= 0.5:
        return False
    return earlier.dtype.kind == "M" or bool(np.ptp((later - earlier)[known]) < np.ptp(earlier[known]))
