"""Finds the column that says when each forecast was made.

To miss it would let rows see the future. So a column is judged by its values too, whatever its name.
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
    """The column of cutoffs: by its name if its values allow, and else by its values alone. Arrays are (rows,)."""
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
        if reader.count_distinct(column) >= _FEWEST_CUTOFFS and _is_written_otherwise(reader, column, times):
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
    """Whether it is an index, an id, a lead, a window or a coarser time. All of these can stay below the time."""
    name = reader.header[column]
    if names.is_index(name) or names.calendar_part(name) is not None or names.may_be_lead(name):
        return True
    if not times.are_dates and _is_an_id(reader, column):
        return True
    if holds_dates(reader, column):
        return labels_periods(reader, column, times.columns[0])
    return names.is_a_window(name)


def holds_no_times(reader: ColumnReader, column: int, times: ParsedTimes, outcomes: Floats, is_late: bool) -> bool:
    """Whether a column of cutoffs holds repeated labels that are not on the times' scale, and so labels windows.

    `is_late` says that the caller gave a delay, under which a real cutoff may be after all its times.
    """
    name = reader.header[column]
    if holds_dates(reader, column) or not 1 < reader.count_distinct(column) <= len(reader) / 2:
        return False
    if times.are_dates or names.is_a_window(name) or _is_an_id(reader, column):
        return True
    if names.is_usual(name, names.USUAL_CUTOFF) or len(times.columns) > 1:
        return False
    readings = _as_times(reader, column, times, outcomes)
    return not any(is_late or (values <= times.values).any() for values in readings)


def _is_an_id(reader: ColumnReader, column: int) -> bool:
    """Whether it is named as an id and counts from 0 or 1. That stays below counts of time, without being a time."""
    name = reader.header[column]
    if not names.may_be_series(name) or names.is_cutoff(name) or names.mentions_time(name):
        return False
    numbers = reader.numeric(column)
    return numbers is not None and np.fmin.reduce(numbers) in (0, 1)


def later_times(reader: ColumnReader, times: ParsedTimes, taken: Collection[int], outcomes: Floats) -> int | None:
    """A column that stays ahead of the guessed time. It is then the real time, and the guess was the cutoff."""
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


def _is_written_otherwise(reader: ColumnReader, column: int, times: ParsedTimes) -> bool:
    """Whether it seems to hold times of another kind than the table's: dates beside counts, or the reverse."""
    if holds_dates(reader, column):
        return not times.are_dates
    name = reader.header[column]
    return names.mentions_time(name) and (times.are_dates or reader.numeric(column) is None)


def _as_times(reader: ColumnReader, column: int, times: ParsedTimes, outcomes: Floats) -> list[NDArray[Any]]:
    """Each way to read the column on the scale of the times, as a (rows,) array. Empty if there is none."""
    numbers = reader.numeric(column)
    if times.are_dates:
        if not holds_dates(reader, column):
            return []
        readings = reader.dates(column) if numbers is None else reader.digit_dates(column)
        return list(readings.values())
    if numbers is None or len(times.columns) > 1:
        return []
    step = max(len(numbers) // _SAMPLE_ROWS, 1)
    is_on_scale = _is_on_the_scale_of(times.values[::step].astype(float), numbers[::step], outcomes[::step])
    return [numbers] if is_on_scale else []


def _is_on_the_scale_of(counts: Floats, numbers: Floats, outcomes: Floats) -> bool:
    """Whether the numbers lie near those counts of time, and no nearer to the outcomes. All are (rows,)."""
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

    Any small number is below a count of time, so numbers must also keep up: the gap must vary less than they do.
    """
    known = ~(np.isnan(earlier) | np.isnan(later))
    if not known.any() or (earlier > later).any() or np.mean((earlier < later)[known]) <= 0.5:
        return False
    return earlier.dtype.kind == "M" or bool(np.ptp((later - earlier)[known]) < np.ptp(earlier[known]))
