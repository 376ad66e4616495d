"""Which column says when each forecast was made. Missing one lets rows see the future, so its cells count too."""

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
from horizonless.tables.roles.time_columns import labels_periods
from horizonless.tables.times.parsing import ParsedTimes, holds_dates

# A date that takes fewer values is when a series began, or when the file was saved.
_FEWEST_CUTOFFS = 3


def find_cutoff(
    reader: ColumnReader, times: ParsedTimes, taken: Collection[int], series: Ints, outcomes: Floats
) -> int | None:
    free = [each for each in range(len(reader.header)) if each not in taken and each not in times.columns]
    named = [each for each in free if names.is_cutoff(reader.header[each]) and reader.sample_cells(each)]
    for column in sorted(named, key=lambda each: not names.is_usual(reader.header[each], names.USUAL_CUTOFF)):
        # A model may be called reference, and origin may be an airport.
        is_usual = names.is_usual(reader.header[column], names.USUAL_CUTOFF)
        if is_usual or any(np.mean(each <= times.values) > 0.5 for each in _like(reader, column, times, outcomes)):
            return column
        if reader.count_distinct(column) >= _FEWEST_CUTOFFS and _is_written_otherwise(reader, column, times):
            raise unclear(
                f"{quote(reader.header[column])} is named as when the forecasts were made, and is not written as the "
                f"times in {quote(reader.header[times.columns[0]])} are. "
                + advice(
                    "Write both one way. If it labels a backtest's windows, name it with {cutoff}; or if each outcome "
                    "was known before the next forecast, say {no_cutoff}."
                )
            )
    for column in free:
        name = reader.header[column]
        if names.is_index(name) or names.calendar_part(name) is not None or names.may_be_lead(name):
            continue
        if not times.are_dates and _is_an_id(reader, column):
            continue
        if labels_periods(reader, column, times.columns[0]) if holds_dates(reader, column) else names.is_a_window(name):
            continue
        if any(_could_be_cutoffs(each, times.values) for each in _like(reader, column, times, outcomes)):
            # A product's launch is before its times too, and never changes.
            codes = reader.codes(column)
            if reader.count_distinct(column) >= _FEWEST_CUTOFFS and keys.count_distinct(
                factorize(series, codes)
            ) > keys.count_distinct(series):
                return column
    return None


def holds_no_times(reader: ColumnReader, column: int, times: ParsedTimes, outcomes: Floats, is_late: bool) -> bool:
    """Whether a column of cutoffs has labels that repeat, and are not in the terms of the times. They are windows.

    Where outcomes come late, a cutoff may be after all its times.
    """
    name = reader.header[column]
    if holds_dates(reader, column) or not 1 < reader.count_distinct(column) <= len(reader) / 2:
        return False
    if times.are_dates or names.is_a_window(name) or _is_an_id(reader, column):
        return True
    if names.is_usual(name, names.USUAL_CUTOFF) or len(times.columns) > 1:
        return False
    return not any(is_late or (values <= times.values).any() for values in _like(reader, column, times, outcomes))


def _is_an_id(reader: ColumnReader, column: int) -> bool:
    """One that counts windows from 0 or 1 stays before counts of time too, and is not in their terms."""
    name = reader.header[column]
    if not names.may_be_series(name) or names.is_cutoff(name) or names.mentions_time(name):
        return False
    numbers = reader.numeric(column)
    return numbers is not None and np.fmin.reduce(numbers) in (0, 1)


def later_times(reader: ColumnReader, times: ParsedTimes, taken: Collection[int], outcomes: Floats) -> int | None:
    """A column of what the forecasts are about, if what was taken for the time is when they were made."""
    name = reader.header[times.columns[0]]
    if names.is_target_time(name) or names.is_usual(name, names.USUAL_TIME) or len(times.columns) > 1:
        return None
    for column, other in enumerate(reader.header):
        is_free = column not in taken and column not in times.columns and not names.is_bookkeeping(other)
        if is_free and (times.are_dates or names.mentions_time(other)):
            is_later = any(_could_be_cutoffs(times.values, each) for each in _like(reader, column, times, outcomes))
            if is_later and reader.count_distinct(column) >= reader.count_distinct(times.columns[0]) > 1:
                return column
    return None


def _is_written_otherwise(reader: ColumnReader, column: int, times: ParsedTimes) -> bool:
    if holds_dates(reader, column):
        return not times.are_dates
    name = reader.header[column]
    return names.mentions_time(name) and (times.are_dates or reader.numeric(column) is None)


def _like(reader: ColumnReader, column: int, times: ParsedTimes, outcomes: Floats) -> list[NDArray[Any]]:
    """Each way to read the column in the terms of the times."""
    numbers = reader.numeric(column)
    if times.are_dates:
        found = (reader.dates if numbers is None else reader.digit_dates)(column) if holds_dates(reader, column) else {}
        return list(found.values())
    if numbers is None or len(times.columns) > 1:
        return []
    step = max(len(numbers) // 1000, 1)
    some = numbers[::step]
    when = times.values[::step].astype(float)
    outcomes = outcomes[::step]
    known = np.isfinite(some) & np.isfinite(when)
    if not known.any() or ((some[known] % 1).any() and not (when[known] % 1).any()):
        return []
    with np.errstate(over="ignore"):
        misses = abs(some - outcomes)[known & np.isfinite(outcomes)]
        is_a_forecast = len(misses) and np.median(misses) < np.median(abs(some - when)[known])
        is_near = np.median(abs(some - when)[known]) <= max(np.ptp(when[known]), 1)
    return [numbers] if is_near and not is_a_forecast else []


def _could_be_cutoffs(earlier: NDArray[Any], later: NDArray[Any]) -> bool:
    """Never after, and mostly before. Any small number is before a count, so numbers must also keep up with it."""
    known = ~(np.isnan(earlier) | np.isnan(later))
    if not known.any() or (earlier > later).any() or np.mean((earlier < later)[known]) <= 0.5:
        return False
    return earlier.dtype.kind == "M" or bool(np.ptp((later - earlier)[known]) < np.ptp(earlier[known]))
