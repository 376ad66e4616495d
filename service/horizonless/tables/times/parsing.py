"""Parses whole columns as times, and settles how to read dates such as 01/02/24.

Times are dates, numbers that count time, or parts of a calendar in several columns. A *reading* is a column's dates
under one order of day, month and year. `files/dates.py` finds the possible readings of a column, and this module
chooses one reading for all the columns of times and cutoffs.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from horizonless.common.arrays import Flags, Floats, Ints, factorize, factorize_times
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import advice
from horizonless.tables.columns.reader import ColumnReader, without_infinities
from horizonless.tables.files import dates
from horizonless.tables.files.dates import calendar_sort_key
from horizonless.tables.files.raw_table import is_text, unclear

# The last sentence of each refusal that the caller can avoid by vouching for the order of the rows.
OR_KEEP_ORDER = advice("If the oldest rows come first, {keep_order} takes them as they stand.")

# Numbers in this range may be years.
FIRST_YEAR = 1800
LAST_YEAR = 2200
# Rows have a direction if at most this share of their steps go the other way. Months with no year step back once a
# year, and shuffled rows step back half the time.
_MOST_STEPS_BACK = 0.3
# Testing a cell against every date format is slow, so `holds_dates` tests only this many.
_CELLS_TESTED = 9


@dataclass(frozen=True)
class ParsedTimes:
    """A table's times, which one column gives or several give together."""

    # The indexes of the columns that give the times. Messages name the first.
    columns: list[int]
    # (rows,): dates with NaT for a missing one, or numbers with NaN.
    values: NDArray[Any]
    # Whether the values may wrap round, as months with no year do. A fall is then no sign of rows out of order.
    is_cyclic: bool = False

    @property
    def given(self) -> Flags:
        """Which rows have a time, (rows,)."""
        return ~np.isnan(self.values)

    @cached_property
    def ranks(self) -> Ints:
        """Each row's rank among the distinct times, from 0."""
        return factorize(self.values) if self.values.dtype.kind == "f" else factorize_times(self.values.view(np.int64))

    @property
    def are_dates(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def direction(self) -> int:
        """1 if the rows mostly step forwards, −1 if backwards, and else 0."""
        steps = np.diff(self.ranks[self.given])
        up = np.count_nonzero(steps > 0)
        down = np.count_nonzero(steps < 0)
        if min(up, down) > _MOST_STEPS_BACK * (up + down):
            return 0
        return 1 if up >= down else -1


def parse_time_column(reader: ColumnReader, column: int, order: dates.Order | None) -> ParsedTimes:
    """Parse one column as times. `order` is the order of day and month that the caller gave, if any."""
    (values,) = read_times([(reader, column)], order)
    return ParsedTimes([column], values)


def unreadable_times_refusal(reader: ColumnReader, column: int) -> Refusal:
    """The refusal for a column that should hold times, and cannot be parsed."""
    example = reader.sample_cells(column)[0]
    return unclear(
        f"The column {quote(reader.header[column])} holds {quote(example)}, which cannot be read as a time, so the "
        "order of the rows is not known. Write dates like 2024-12-31. " + OR_KEEP_ORDER
    )


def holds_dates(reader: ColumnReader, column: int) -> bool:
    """Whether the column holds dates: all its numbers spell dates, as 20241231 does, or most of its cells are dates."""
    if reader.plain_numbers(column) is not None:
        return bool(reader.digit_date_readings(column))
    cells = reader.sample_cells(column)[:_CELLS_TESTED]
    return 2 * sum(map(dates.is_date, cells)) > len(cells)


def calendar_times(readers: Sequence[ColumnReader], parts: list[str]) -> list[Floats]:
    """Join columns such as year and month into numbers that sort as the dates would.

    `parts` names the columns, from the coarsest. The result has a (rows,) array for each reader, all on one scale, with
    NaN where a part is missing. Only the order of the numbers has a meaning.
    """
    sort_keys = [
        np.concatenate([calendar_sort_keys(reader, reader.raw.find(name)) for reader in readers]) for name in parts
    ]
    joined = sort_keys[0] if len(sort_keys) == 1 else factorize(*map(factorize, sort_keys)).astype(float)
    joined[np.isnan(sort_keys).any(axis=0)] = np.nan
    return np.split(joined, np.cumsum([len(reader) for reader in readers])[:-1])


def calendar_sort_keys(reader: ColumnReader, column: int) -> Floats:
    """Read one part of a calendar, such as Sep or Q3, as (rows,) numbers that sort in the calendar's order."""
    if (plain := reader.plain_numbers(column)) is not None:
        return plain
    if not is_text(reader.raw.columns[column]):
        return np.full(len(reader), np.nan)
    sort_keys = [calendar_sort_key(cell) for cell in reader.raw.columns[column].unique().to_pylist()]
    return np.array(sort_keys, dtype=float)[reader.codes(column)]


def read_times_of_day(readers: Sequence[ColumnReader], name: str) -> NDArray[np.timedelta64] | None:
    """Read the named column of each reader as times since midnight, in one (rows,) array.

    The cells are clock times such as 07:15, or numbered hours or slots. Numbers are spread evenly over the day by their
    rank, so that the slots 1 to 48 become half hours. The result is None if any cell is neither.
    """
    columns = [(reader, reader.raw.find(name)) for reader in readers]
    plain = [reader.plain_numbers(column) for reader, column in columns]
    numbers = [values for values in plain if values is not None and np.isfinite(values).all()]
    if len(numbers) == len(columns):
        slots = factorize(np.concatenate(numbers))
        slot_length = np.timedelta64(1, "D").astype("m8[us]") // (slots.max() + 1)
        return slots * slot_length
    cells = [reader.raw.columns[column] for reader, column in columns]
    if not all(map(is_text, cells)):
        return None
    clocks = np.concatenate(list(map(dates.times_of_day, cells)))
    return None if np.isnat(clocks).any() else clocks


def read_times(
    columns: Sequence[tuple[ColumnReader, int]], order: dates.Order | None, exact: bool = False
) -> list[NDArray[Any]]:
    """Parse several columns in one way: all as numbers, or all as dates in one order of day and month.

    The columns are the times and the cutoffs of a table and its future, which must be comparable. The result has a
    (rows,) array for each. A mix of dates and numbers is refused. `order` is the caller's choice, if any.

    Usually the dates need only sort correctly. `exact` asks for the true dates, which a delay such as P2D needs.
    """
    as_dates = [column_readings(reader, column, exact) for reader, column in columns]
    as_numbers = [_counts_of_time(reader, column) for reader, column in columns]
    dated_names = []
    undated = []
    for (reader, column), found in zip(columns, as_dates, strict=True):
        if found:
            dated_names.append(reader.header[column])
        elif reader.sample_cells(column):
            undated.append((reader, column))
    numbers = [values for values in as_numbers if values is not None]
    # Numbers such as 20241231 are dates only if every column that is not empty can be read as dates.
    if len(numbers) == len(columns) and (undated or not dated_names):
        return numbers
    for reader, column in undated:
        if reader.as_numbers(column) is None:
            raise unreadable_times_refusal(reader, column)
        if dated_names:
            raise unclear(
                f"{quote(reader.header[column])}{' of future' if reader.is_future else ''} holds numbers, and "
                f"{quote(dated_names[0])} holds dates. "
                + advice("Write both one way, or name other columns with {time} and {cutoff}.")
            )
    # An empty column is one of missing dates.
    for index, (reader, _) in enumerate(columns):
        if not as_dates[index]:
            as_dates[index] = {None: np.full(len(reader), "NaT", "datetime64[us]")}
    return choose_reading(as_dates, *columns[0], order, exact)


def _counts_of_time(reader: ColumnReader, column: int) -> NDArray[Any] | None:
    """The column as numbers, or None. Integers stay integers, since nanoseconds have more digits than a float."""
    cells = reader.raw.columns[column]
    if pa.types.is_signed_integer(cells.type) and not cells.null_count:
        return np.asarray(cells.to_numpy(), dtype=np.int64)
    numbers = reader.as_numbers(column)
    return None if numbers is None else without_infinities(numbers)


def column_readings(reader: ColumnReader, column: int, exact: bool) -> dates.Readings:
    """Each way to read the column as dates. The result is empty if the column holds no dates.

    Unless `exact`, a year with a count of periods, such as "KW 10 2025", gets stand-in dates that only sort correctly.
    A column of dates with some bad cells is returned with NaT in those cells, so that a refusal can name them.
    """
    if reader.as_numbers(column) is not None:
        return reader.digit_date_readings(column)
    found = reader.date_readings(column)
    if any(not np.isnat(values).any() for values in found.values()):
        return found
    ordered = None if exact else dates.ordered_within_years(reader.raw.columns[column])
    if ordered is not None:
        return {None: ordered}
    return found if holds_dates(reader, column) else {}


def choose_reading(
    found: list[dates.Readings], reader: ColumnReader, column: int, order: dates.Order | None, exact: bool
) -> list[NDArray[Any]]:
    """Choose one order of day, month and year for several columns, and return each column's dates.

    `found` has each column's readings. `reader` and `column` give the first column, which messages name. Among the
    orders that fit every cell, the first of these rules that applies decides:

    1. The caller's `order`.
    2. Day-first, if the dates have dots, as in 01.11.2024.
    3. Year-first, if it alone puts the rows in sequence. Otherwise it is dropped, unless no other order fits.
    4. Either order, if it makes no difference. With `exact`, the dates themselves must agree, and not only their order.
    5. The one order that puts the rows in sequence, unless `exact` asks for more certainty than that.

    If none applies, the table is refused.
    """
    if all(None in options for options in found):
        return [options[None] for options in found]
    # For each order that every column allows: the dates of all the columns under that order.
    fitting = {}
    for candidate in get_args(dates.Order) if order is None else [order]:
        if all(None in options or candidate in options for options in found):
            fitting[candidate] = [options[None if None in options else candidate] for options in found]
    if order is None and "day-first" in fitting and re.match(r"\d+\.", reader.sample_cells(column)[0]):
        # Hardly anybody writes the month first with dots.
        return fitting["day-first"]
    # A year of two digits seldom comes first, so that reading counts only if it alone puts the rows in order.
    if "year-first" in fitting and len(fitting) > 1:
        if _orders_that_sort(fitting) == ["year-first"]:
            return fitting["year-first"]
        del fitting["year-first"]
    name = quote(reader.header[column])
    if not fitting:
        raise unclear(
            f"The dates in {name} are not all {order or 'written alike'}. "
            + advice("Check {dates}, or write them like 2024-12-31.")
        )
    first, *others = fitting.values()
    if not others or _readings_agree(np.concatenate(first), np.concatenate(others[0]), exact):
        return first
    sorting = _orders_that_sort(fitting)
    if len(sorting) != 1 or exact:
        raise unclear(
            f"The dates in {name}, such as {quote(reader.raw.cell(0, column))}, can be read as day/month or as "
            "month/day, and it matters which. " + advice("Say so with {dates:day-first} or {dates:month-first}.")
        )
    return fitting[sorting[0]]


def _orders_that_sort(fitting: dict[str, list[NDArray[Any]]]) -> list[str]:
    """The orders of day, month and year under which the first column runs forwards or backwards."""
    return [order for order, columns in fitting.items() if _is_in_order(columns[0])]


def _readings_agree(first: NDArray[Any], second: NDArray[Any], exact: bool) -> bool:
    """Whether two readings give the same dates; or unless `exact`, at least put the rows in the same order."""
    one = first.view(np.int64)
    other = second.view(np.int64)
    return np.array_equal(one, other) or (not exact and np.array_equal(factorize(one), factorize(other)))


def _is_in_order(times: NDArray[Any]) -> bool:
    """Whether the dates, (rows,), run forwards throughout or backwards throughout. Missing dates are skipped."""
    steps = np.diff(times[~np.isnat(times)].view(np.int64))
    return go_one_way(steps)


def go_one_way(steps: NDArray[Any]) -> bool:
    """Whether the differences between successive values never change sign, so that the values are monotonic."""
    return bool((steps >= 0).all() or (steps <= 0).all())
