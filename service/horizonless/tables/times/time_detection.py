"""Finds the columns that say what time a row is about.

In order of preference, the time is the column that the caller named, Nixtla's `ds`, a column of dates, a column of
numbers that counts time, or the parts of a calendar such as year and month. Times are *cyclic* if they may start again,
as months with no year do. `roles/inference.py` decides later whether cyclic times can order the rows.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import product

import numpy as np

from horizonless.common.arrays import Floats, factorize, first_true
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files import dates
from horizonless.tables.files.dates import time_of_day
from horizonless.tables.files.raw_table import is_text
from horizonless.tables.times.parsing import (
    FIRST_YEAR,
    LAST_YEAR,
    ParsedTimes,
    calendar_sort_keys,
    calendar_times,
    choose_reading,
    column_readings,
    go_one_way,
    holds_dates,
    parse_time_column,
    read_times_of_day,
    unreadable_times_refusal,
)

# This many numbers, or fewer, can look like consecutive years by chance.
_FEW_ROWS = 5
# Numbers above this are taken for Unix timestamps, which passed it in 1973. Few other columns are so large.
_LEAST_EPOCH = 1e8
# A column with no more distinct words than this may hold months or weekdays, which do not order a table.
_MOST_CYCLE_WORDS = 12
# Numbers are evenly spaced if over `_LEAST_EVEN_SHARE` of their gaps are under `_WIDEST_EVEN_GAP` times the median gap.
_LEAST_EVEN_SHARE = 0.8
_WIDEST_EVEN_GAP = 1.2
# Text that holds a year and something else, such as 2024/wk3 or Summer 2024.
_A_YEAR_AND_MORE = re.compile(r"(?<!\d)(19|20)\d\d\D+\d|\d\D+(19|20)\d\d(?!\d)|^\D+\s(19|20)\d\d$")


def find_times(
    reader: ColumnReader, named: list[int], order: dates.Order | None, taken: Collection[int]
) -> ParsedTimes | None:
    """Find the table's times and parse them. The result is None only if no column could order the rows.

    `named` has the column that the caller named, if any, and `order` is the caller's order of day and month. `taken`
    are the columns that have other roles.
    """
    header = reader.header
    free = [column for column in range(len(header)) if column not in taken]
    usual = [column for column in free if names.is_usual(header[column], names.USUAL_TIME)]
    certain = named or [column for column in usual if reader.sample_cells(column)]
    if certain:
        return _times_with_no_year(reader, certain[0]) or parse_time_column(reader, certain[0], order)
    times = _find_dates(reader, free, order)
    if times is None or times.is_cyclic:
        # Times with no year, such as 07:15 or 31 Dec, order the rows less surely than a count or a calendar does.
        times = _find_counts(reader, free, order) or times
    if times is None:
        _refuse_unparsed_times(reader, free)
    elif names.is_bookkeeping(header[times.columns[0]]):
        # A date such as `updated_at` is a last resort, and must not hide a real time column that failed to parse.
        _refuse_unparsed_times(reader, [column for column in free if column not in times.columns])
    return times


def _refuse_unparsed_times(reader: ColumnReader, free: list[int]) -> None:
    """Refuse a column of text that seems to hold times, when no usable times were found.

    To ignore such a column would take the rows from the top, though they may be out of order. A column seems to hold
    times if its name says so, or if every sampled cell holds a year and something more, as "Summer 2024" does.
    """
    for column in free:
        if reader.holds_numbers(column) or not is_text(reader.raw.columns[column]):
            continue
        name = reader.header[column]
        cells = reader.sample_cells(column)
        distinct = len(set(cells))
        if distinct <= 1:
            continue
        is_named = names.mentions_time(name) and (distinct > _MOST_CYCLE_WORDS or re.search(r"\d", cells[0]))
        all_hold_years = all(_A_YEAR_AND_MORE.search(cell[: dates.MATCHED_CHARACTERS]) for cell in cells)
        if is_named or names.is_surely_a_date(name) or all_hold_years:
            raise unreadable_times_refusal(reader, column)


def _find_dates(reader: ColumnReader, free: list[int], order: dates.Order | None) -> ParsedTimes | None:
    """Find the likeliest column of dates, among those that are typed as dates or written as text.

    If that column only says when the row was saved, or never changes, a column that counts time is returned instead.
    Dates with no year and times of day are the last resort.
    """
    header = reader.header

    def is_constant(column: int) -> bool:
        return len(set(reader.sample_cells(column))) == 1

    def unlikeliness(column: int) -> tuple[bool, ...]:
        """A sort key that puts `target_date` before `date`, and dates such as `created` or `origin` last."""
        name = header[column]
        is_of_another_event = names.is_bookkeeping(name) or names.is_cutoff(name)
        return is_of_another_event, is_constant(column), not names.is_target_time(name), not names.is_about_time(name)

    texts = [column for column in free if reader.as_numbers(column) is None]
    candidates = [column for column in texts if holds_dates(reader, column) or _is_named_as_time(header[column])]
    candidates.sort(key=unlikeliness)
    for column in candidates:
        if any(labels_periods(reader, column, other) for other in candidates if other != column):
            continue
        # The date on which a row was saved, or a date that never changes, says less about the order than a count does.
        # A date that is named as a cutoff is kept all the same. For it, the search can only refuse faulty counts,
        # and `cutoff_detection.py` looks for a later time afterwards.
        is_weak = names.is_bookkeeping(header[column]) or names.is_cutoff(header[column]) or is_constant(column)
        if is_weak and len(reader) > 1:
            counts = _find_counts(reader, [other for other in free if other != column], order)
            if counts is not None and not counts.is_cyclic and not names.is_cutoff(header[column]):
                return counts
        if found := column_readings(reader, column, exact=False):
            (values,) = choose_reading([found], reader, column, order, exact=False)
            return ParsedTimes([column], values)
    for column in candidates:
        if times := _times_with_no_year(reader, column):
            return times
    return None


def _is_named_as_time(name: str) -> bool:
    return names.is_about_time(name) or names.is_within_a_day(name)


def labels_periods(reader: ColumnReader, column: int, finer: int) -> bool:
    """Whether `column` only gives the period in which each date of the column `finer` lies.

    For example, `month` holds 2024-05 beside a `date` of 2024-05-17. Such a column is neither the time nor a cutoff,
    although it is never after the date.
    """
    name = reader.header[column]
    finer_name = reader.header[finer]
    are_two_events = names.is_cutoff(name) or names.is_target_time(finer_name) or names.is_bookkeeping(finer_name)
    if are_two_events or not names.mentions_time(name):
        return False
    finer_count = reader.count_distinct(finer)
    if reader.count_distinct(column) >= finer_count:
        return False
    # Each of the finer times must lie in one period.
    if keys.count_distinct(factorize(reader.codes(column), reader.codes(finer))) != finer_count:
        return False
    # Under some reading of both columns, the periods must not lie wholly before the dates, or wholly after them.
    pairs = product(reader.date_readings(column).values(), reader.date_readings(finer).values())
    return any((periods <= times).any() and (periods >= times).any() for periods, times in pairs)


def _times_with_no_year(reader: ColumnReader, column: int) -> ParsedTimes | None:
    """Read the column as cyclic times, if it holds days such as 31 Dec or times of day. Otherwise None."""
    if reader.as_numbers(column) is not None or column_readings(reader, column, exact=False):
        return None
    cells = reader.sample_cells(column)
    if cells and all(time_of_day(cell) is not None for cell in cells):
        return ParsedTimes([column], calendar_sort_keys(reader, column), is_cyclic=True)
    days = dates.days_of_no_year(reader.raw.columns[column])
    return None if days is None else ParsedTimes([column], days, is_cyclic=True)


def _find_counts(reader: ColumnReader, free: list[int], order: dates.Order | None) -> ParsedTimes | None:
    """Find a column of numbers that counts time, or else the parts of a calendar in columns of their own.

    A column counts time if its digits spell dates, as 20241231 does; if it has a name such as `t` and values that fit;
    or if it holds consecutive years. A calendar is marked cyclic unless it is only a year, because a fiscal year may
    start in any month.
    """
    header = reader.header
    _check_counts_are_numbers(reader, free)
    parts = _named_calendar_parts(header, free)
    calendar = [column for _, column in sorted(parts.items()) if _holds_a_calendar_part(reader, column)]

    def unlikeliness(column: int) -> tuple[bool, ...]:
        """A sort key that puts `target_time` first, and names that may be a cutoff, a lead or a cycle last."""
        name = header[column]
        return names.is_cutoff(name), not names.is_target_time(name), names.may_be_lead(name), names.may_restart(name)

    for column in sorted(free, key=unlikeliness):
        numbers = reader.as_numbers(column)
        if numbers is None or not reader.holds_numbers(column):
            continue
        if reader.digit_date_readings(column):
            return parse_time_column(reader, column, order)
        name = header[column]
        is_named = (names.counts_time(name) and column not in calendar) or (names.is_cutoff(name) and not calendar)
        if (is_named and _could_be_times(name, numbers)) or (not calendar and _are_years(numbers)):
            return replace(parse_time_column(reader, column, order), is_cyclic=names.may_restart(name))
    if not calendar:
        return None
    (values,) = calendar_times([reader], [header[column] for column in calendar])
    return ParsedTimes(calendar, values, is_cyclic=list(parts) != [names.YEAR])


def _check_counts_are_numbers(reader: ColumnReader, free: list[int]) -> None:
    """Refuse a word in a numeric column that is named as a time. Such a word often heads a second table."""
    for column in free:
        if names.is_about_time(reader.header[column]) and reader.holds_numbers(column):
            row = first_true(np.isinf(reader.parse_column(column, reader.decimal_mark([column]) or ".")))
            if row is not None:
                fault = "is no number like the others. Correct it, or remove any second table."
                raise reader.bad_cell(row, column, fault)


def _named_calendar_parts(header: list[str], free: list[int]) -> dict[int, int]:
    """Map each part of a calendar, as `names.calendar_part` numbers it, to the first column of that name."""
    parts: dict[int, int] = {}
    for column in free:
        part = names.calendar_part(header[column])
        if part is not None:
            parts.setdefault(part, column)
    # Beside a year alone, a period is a part of that year.
    periods = [column for column in free if names.words(header[column]) == ("period",)]
    if periods and list(parts) == [names.YEAR]:
        parts[names.YEAR + 1] = periods[0]
    return parts


def _holds_a_calendar_part(reader: ColumnReader, column: int) -> bool:
    """Whether a column with a name such as `week` has values to match. A model may be called Week too."""
    sort_keys = calendar_sort_keys(reader, column)
    is_words_or_whole = reader.plain_numbers(column) is None or reader.is_whole(column)
    return bool(np.isfinite(sort_keys).all()) and (
        is_words_or_whole or _could_be_times(reader.header[column], sort_keys)
    )


def _could_be_times(name: str, numbers: Floats) -> bool:
    """Whether the numbers, (rows,), of a column that is named as a time really count time.

    A column called `time` may hold durations, and one called `dt` may be a decision tree's forecasts. So the numbers
    must be in order, or mostly evenly spaced. A name that a model or a cutoff could have needs stronger evidence.
    """
    known = numbers[np.isfinite(numbers)]
    if not len(known) or known.min() == known.max():
        return len(numbers) == 1 and not names.is_cutoff(name)
    if names.is_surely_a_date(name) or known.min() > _LEAST_EPOCH:
        return names.counts_time(name)
    steps = np.diff(known)
    values, counts = np.unique(known, return_counts=True)
    gaps = np.diff(values)
    is_even = (gaps < _WIDEST_EVEN_GAP * np.median(gaps)).mean() > _LEAST_EVEN_SHARE
    if names.is_time_or_model(name) or names.is_cutoff(name):
        # Forecasts of counts are evenly spaced too, but some are far more common than others, and they do not count up.
        is_regular = keys.are_balanced(counts) or np.mean(steps == np.median(gaps)) > 0.5
        return bool(is_even and is_regular and len(values) > 2)
    return bool(is_even) or go_one_way(steps)


def _are_years(numbers: Floats) -> bool:
    """Whether the numbers, (rows,), are consecutive years, rising or falling. They are then times under any name."""
    if len(numbers) <= _FEW_ROWS or not all(FIRST_YEAR <= end < LAST_YEAR for end in numbers[[0, -1]]):
        return False
    return bool(numbers[0] % 1 == 0) and set(np.diff(numbers).tolist()) in ({1}, {-1})


def with_time_of_day(reader: ColumnReader, times: ParsedTimes, taken: Collection[int]) -> ParsedTimes | None:
    """Add a column of hours or slots to the dates, as for `date` with `hour`. None if no free column fits."""
    if not times.are_dates:
        return None
    for column, name in enumerate(reader.header):
        if names.is_within_a_day(name) and column not in (*times.columns, *taken):
            hours = read_times_of_day([reader], name)
            if hours is not None:
                return ParsedTimes([*times.columns, column], times.values + hours)
    return None
