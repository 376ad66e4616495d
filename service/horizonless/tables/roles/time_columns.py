"""Which columns of a table say when a row is."""

import re
from collections.abc import Collection
from itertools import product

import numpy as np

from horizonless.common.arrays import Floats, factorize, first_true
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files import dates
from horizonless.tables.files.date_words import time_of_day
from horizonless.tables.files.raw_table import is_text
from horizonless.tables.times.parsing import (
    ParsedTimes,
    calendar_places,
    calendar_times,
    choose_reading,
    holds_dates,
    read_times,
    readings,
    times_of_day,
    unread_times,
)

_FIRST_YEAR = 1800
_LAST_YEAR = 2200
# So few numbers can run like years by chance.
_FEW_ROWS = 5
# Seconds since 1970 have been past this since 1973, and few outcomes are.
_LEAST_EPOCH = 1e8
# Words that take no more values than this are the months or the weekdays, which give no order.
_MONTHS = 12
_A_YEAR_AND_MORE = re.compile(r"(?<!\d)(19|20)\d\d\D+\d|\d\D+(19|20)\d\d(?!\d)|^\D+\s(19|20)\d\d$")


def find_times(
    reader: ColumnReader, named: list[int], order: dates.Order | None, taken: Collection[int]
) -> ParsedTimes | None:
    """`taken` are the columns that have other roles. None only if nothing in the table could be its order."""
    free = [column for column in range(len(reader.header)) if column not in taken]
    usual = [
        each for each in free if names.is_usual(reader.header[each], names.USUAL_TIME) and reader.sample_cells(each)
    ]
    if column := (named or usual)[:1]:
        return _of_no_year(reader, column[0]) or ParsedTimes(column, read_times([(reader, column[0])], order)[0])
    found = _dates(reader, free, order)
    # A time of day is the finest part of a calendar, if the table has the others.
    found = found if found is not None and not found.is_cyclic else _counts(reader, free, order) or found
    if found is None or names.is_bookkeeping(reader.header[found.columns[0]]):
        _check_none_unread(reader, [each for each in free if found is None or each not in found.columns])
    return found


def _check_none_unread(reader: ColumnReader, free: list[int]) -> None:
    for column in (each for each in free if not reader.holds_numbers(each) and is_text(reader.raw.columns[each])):
        name = reader.header[column]
        cells = reader.sample_cells(column)
        if len(set(cells)) > 1:
            is_named = names.mentions_time(name) and (len(set(cells)) > _MONTHS or re.search(r"\d", cells[0]))
            if is_named or names.is_surely_a_date(name) or all(_A_YEAR_AND_MORE.search(cell[:100]) for cell in cells):
                raise unread_times(reader, column)


def _dates(reader: ColumnReader, free: list[int], order: dates.Order | None) -> ParsedTimes | None:
    def rank(column: int) -> tuple[bool, ...]:
        name = reader.header[column]
        is_constant = len(set(reader.sample_cells(column))) == 1
        is_of_another_event = names.is_bookkeeping(name) or names.is_cutoff(name)
        return is_of_another_event, is_constant, not names.is_target_time(name), not names.is_about_time(name)

    texts = [each for each in free if reader.numeric(each) is None]
    candidates = [each for each in texts if holds_dates(reader, each) or _is_named(reader.header[each])]
    for column in sorted(candidates, key=rank):
        if any(labels_periods(reader, column, each) for each in candidates if each != column):
            continue
        # When the row was saved, or a date that never changes, says less of the order than a count does.
        if (rank(column)[0] or rank(column)[1]) and len(reader) > 1:
            counts = _counts(reader, [each for each in free if each != column], order)
            if counts is not None and not counts.is_cyclic and not names.is_cutoff(reader.header[column]):
                return counts
        if found := readings(reader, column, exact=False):
            return ParsedTimes([column], choose_reading([found], reader, column, order, exact=False)[0])
    return next(filter(None, (_of_no_year(reader, each) for each in sorted(candidates, key=rank))), None)


def _is_named(name: str) -> bool:
    return names.is_about_time(name) or names.is_within_a_day(name)


def labels_periods(reader: ColumnReader, column: int, finer: int) -> bool:
    """Whether it is the month or the day that each of those times lies in, and so neither the time nor a cutoff."""
    name = reader.header[column]
    its_name = reader.header[finer]
    is_of_another_event = names.is_cutoff(name) or names.is_target_time(its_name) or names.is_bookkeeping(its_name)
    if is_of_another_event or not names.mentions_time(name):
        return False
    count = reader.count_distinct(finer)
    if (
        not reader.count_distinct(column)
        < count
        == keys.count_distinct(factorize(reader.codes(column), reader.codes(finer)))
    ):
        return False
    pairs = product(reader.dates(column).values(), reader.dates(finer).values())
    return any((periods <= times).any() and (periods >= times).any() for periods, times in pairs)


def _of_no_year(reader: ColumnReader, column: int) -> ParsedTimes | None:
    """Days such as 31 Dec, or times of day."""
    if reader.numeric(column) is not None or readings(reader, column, exact=False):
        return None
    if (cells := reader.sample_cells(column)) and all(time_of_day(cell) is not None for cell in cells):
        return ParsedTimes([column], calendar_places(reader, column), is_cyclic=True)
    days = dates.days_of_no_year(reader.raw.columns[column])
    return None if days is None else ParsedTimes([column], days, is_cyclic=True)


def _counts(reader: ColumnReader, free: list[int], order: dates.Order | None) -> ParsedTimes | None:
    """A column of numbers that counts time, or else the parts of a calendar in columns of their own."""
    header = reader.header
    parts = {part: each for each in reversed(free) if (part := names.calendar_part(header[each])) is not None}
    for column in (each for each in free if names.is_about_time(header[each]) and reader.holds_numbers(each)):
        if (row := first_true(np.isinf(reader.parse_column(column, reader.mark([column]) or ".")))) is not None:
            raise reader.bad_cell(row, column, "is no number like the others. Correct it, or remove any second table.")
    periods = [each for each in free if names.words(header[each]) == ("period",)]
    if periods and list(parts) == [0]:
        parts[1] = periods[0]
    calendar = [each for _, each in sorted(parts.items()) if _is_a_part(reader, each)]

    def rank(column: int) -> tuple[bool, ...]:
        name = header[column]
        return names.is_cutoff(name), not names.is_target_time(name), names.may_be_lead(name), names.may_restart(name)

    for column in sorted(free, key=rank):
        if (numbers := reader.numeric(column)) is None or not reader.holds_numbers(column):
            continue
        name = header[column]
        if reader.digit_dates(column):
            return ParsedTimes([column], read_times([(reader, column)], order)[0])
        is_named = (names.counts_time(name) and column not in calendar) or (names.is_cutoff(name) and not calendar)
        if (is_named and _could_be_times(name, numbers)) or (not calendar and _are_years(numbers)):
            return ParsedTimes([column], read_times([(reader, column)], order)[0], names.may_restart(name))
    if not calendar:
        return None
    return ParsedTimes(calendar, calendar_times([reader], [header[each] for each in calendar])[0], list(parts) != [0])


def _is_a_part(reader: ColumnReader, column: int) -> bool:
    """A model may be called Week too."""
    places = calendar_places(reader, column)
    is_coded = reader.plain(column) is None or reader.is_whole(column)
    return bool(np.isfinite(places).all()) and (is_coded or _could_be_times(reader.header[column], places))


def _could_be_times(name: str, numbers: Floats) -> bool:
    """In order, or mostly evenly spaced. A column called time may also hold how long something took."""
    known = numbers[np.isfinite(numbers)]
    if not len(known) or known.min() == known.max():
        return len(numbers) == 1 and not names.is_cutoff(name)
    if names.is_surely_a_date(name) or known.min() > _LEAST_EPOCH:
        return names.counts_time(name)
    steps = np.diff(known)
    (values, counts) = np.unique(known, return_counts=True)
    gaps = np.diff(values)
    is_even = (gaps < 1.2 * np.median(gaps)).mean() > 0.8
    if names.may_be_a_model(name) or names.is_cutoff(name):
        # Forecasts of counts are evenly spaced too, but some are far more common than others, and they do not count up.
        is_regular = counts.max() <= 2 * counts.min() or np.mean(steps == np.median(gaps)) > 0.5
        return bool(is_even and is_regular and len(values) > 2)
    return bool(is_even or (steps >= 0).all() or (steps <= 0).all())


def _are_years(numbers: Floats) -> bool:
    if len(numbers) <= _FEW_ROWS or not all(_FIRST_YEAR <= end < _LAST_YEAR for end in numbers[[0, -1]]):
        return False
    return bool(numbers[0] % 1 == 0) and set(np.diff(numbers).tolist()) in ({1}, {-1})


def with_time_of_day(reader: ColumnReader, times: ParsedTimes, taken: Collection[int]) -> ParsedTimes | None:
    """The times made finer by a column of hours, if there is one."""
    for column, name in enumerate(reader.header if times.are_dates else ()):
        is_free = names.is_within_a_day(name) and column not in (*times.columns, *taken)
        if is_free and (hours := times_of_day([reader], name)) is not None:
            return ParsedTimes([*times.columns, column], times.values + hours)
    return None
