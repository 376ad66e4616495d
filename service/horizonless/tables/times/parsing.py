"""What the cells of a column of times mean."""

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
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files import dates
from horizonless.tables.files.date_words import place_in_calendar
from horizonless.tables.files.raw_table import is_text, unclear

OR_KEEP_ORDER = advice("If the oldest rows come first, {keep_order} takes them as they stand.")

# A calendar that starts again steps back now and then. Shuffled rows do so half the time.
_MOST_STEPS_BACK = 0.3


@dataclass(frozen=True)
class ParsedTimes:
    # The first is the one to name in messages.
    columns: list[int]
    # Dates with NaT, or numbers with NaN.
    values: NDArray[Any]
    # Whether a fall may be the calendar starting again, and no disorder.
    is_cyclic: bool = False

    @property
    def given(self) -> Flags:
        return ~np.isnan(self.values)

    @cached_property
    def ranks(self) -> Ints:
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
        return 0 if min(up, down) > _MOST_STEPS_BACK * (up + down) else 1 if up >= down else -1


def unread_times(reader: ColumnReader, column: int) -> Refusal:
    return unclear(
        f"The column {quote(reader.header[column])} holds {quote(reader.sample_cells(column)[0])}, which cannot be read as "
        "a time, so the order of the rows is not known. Write dates like 2024-12-31. " + OR_KEEP_ORDER
    )


def holds_dates(reader: ColumnReader, column: int) -> bool:
    if reader.plain(column) is not None:
        return bool(reader.digit_dates(column))
    cells = reader.sample_cells(column)[:9]
    return 2 * sum(map(dates.is_date, cells)) > len(cells)


def calendar_times(readers: Sequence[ColumnReader], parts: list[str]) -> list[Floats]:
    """For each table, numbers in the order of the calendar whose parts have those names."""
    places = [np.concatenate([calendar_places(reader, reader.raw.find(name)) for reader in readers]) for name in parts]
    joined = places[0] if len(places) == 1 else factorize(*map(factorize, places)).astype(float)
    joined[np.isnan(places).any(axis=0)] = np.nan
    return np.split(joined, np.cumsum([len(reader) for reader in readers])[:-1])


def calendar_places(reader: ColumnReader, column: int) -> Floats:
    if (plain := reader.plain(column)) is not None:
        return plain
    if not is_text(reader.raw.columns[column]):
        return np.full(len(reader), np.nan)
    places = [place_in_calendar(cell) for cell in reader.raw.columns[column].unique().to_pylist()]
    return np.array(places, dtype=float)[reader.codes(column)]


def times_of_day(readers: Sequence[ColumnReader], name: str) -> NDArray[np.timedelta64] | None:
    """Through all the tables. Numbered hours or slots are spread evenly over the day."""
    columns = [(reader, reader.raw.find(name)) for reader in readers]
    plain = [each for reader, column in columns if (each := reader.plain(column)) is not None]
    if len(plain) == len(columns) and np.isfinite(hours := np.concatenate(plain)).all():
        slots = factorize(hours)
        return slots * (np.timedelta64(1, "D").astype("m8[us]") // (slots.max() + 1))
    cells = [reader.raw.columns[column] for reader, column in columns]
    clocks = np.concatenate(list(map(dates.times_of_day, cells))) if all(map(is_text, cells)) else None
    return None if clocks is None or np.isnat(clocks).any() else clocks


def read_times(
    columns: Sequence[tuple[ColumnReader, int]], order: dates.Order | None, exact: bool = False
) -> list[NDArray[Any]]:
    """Columns that are written alike, as numbers or as dates. Unless `exact`, only their order has to be right."""
    found = [readings(reader, column, exact) for reader, column in columns]
    numbers = [each for reader, column in columns if (each := _numbers(reader, column)) is not None]
    unread = [pair for pair, each in zip(columns, found, strict=True) if not each and pair[0].sample_cells(pair[1])]
    if len(numbers) == len(columns) and (unread or not any(found)):
        return numbers
    for reader, column in unread:
        if reader.numeric(column) is None:
            raise unread_times(reader, column)
        dated = next((r.header[each] for (r, each), its in zip(columns, found, strict=True) if its), None)
        if dated is not None:
            raise unclear(
                f"{quote(reader.header[column])}{' of future' if reader.is_future else ''} holds numbers, and "
                f"{quote(dated)} holds dates. "
                + advice("Write both one way, or name other columns with {time} and {cutoff}.")
            )
    for place, (reader, _) in enumerate(columns):
        found[place] = found[place] or {None: np.full(len(reader), "NaT", "datetime64[us]")}
    return choose_reading(found, *columns[0], order, exact)


def _numbers(reader: ColumnReader, column: int) -> NDArray[Any] | None:
    """Integers stay so, since nanoseconds have more digits than a float."""
    cells = reader.raw.columns[column]
    if pa.types.is_signed_integer(cells.type) and not cells.null_count:
        return np.asarray(cells.to_numpy(), dtype=np.int64)
    numbers = reader.numeric(column)
    return None if numbers is None else np.where(np.isinf(numbers), np.nan, numbers)


def readings(reader: ColumnReader, column: int, exact: bool) -> dates.Readings:
    if reader.numeric(column) is not None:
        return reader.digit_dates(column)
    found = reader.dates(column)
    is_whole = any(not np.isnat(each).any() for each in found.values())
    if is_whole or exact or (ordered := dates.ordered_within_years(reader.raw.columns[column])) is None:
        return found if is_whole or holds_dates(reader, column) else {}
    return {None: ordered}


def choose_reading(
    found: list[dates.Readings], reader: ColumnReader, column: int, order: dates.Order | None, exact: bool
) -> list[NDArray[Any]]:
    if all(None in each for each in found):
        return [each[None] for each in found]
    fitting = {
        option: [each[None if None in each else option] for each in found]
        for option in (get_args(dates.Order) if order is None else (order,))
        if all(None in each or option in each for each in found)
    }
    if order is None and "day-first" in fitting and re.match(r"\d+\.", reader.sample_cells(column)[0]):
        # Hardly anybody writes the month first with dots.
        return fitting["day-first"]
    # A year of two digits seldom comes first, so that reading counts only if it alone puts the rows in order.
    if "year-first" in fitting and len(fitting) > 1:
        if [option for option, each in fitting.items() if _is_in_order(each[0])] == ["year-first"]:
            return fitting["year-first"]
        del fitting["year-first"]
    name = quote(reader.header[column])
    if not fitting:
        raise unclear(
            f"The dates in {name} are not all {order or 'written alike'}. "
            + advice("Check {dates}, or write them like 2024-12-31.")
        )
    first, *others = fitting.values()
    if not others or _agree(np.concatenate(first), np.concatenate(others[0]), exact):
        return first
    in_order = [each for each in fitting.values() if _is_in_order(each[0])]
    if len(in_order) != 1 or exact:
        raise unclear(
            f"The dates in {name}, such as {quote(reader.raw.cell(0, column))}, can be read as day/month or as "
            "month/day, and it matters which. " + advice("Say so with {dates:day-first} or {dates:month-first}.")
        )
    return in_order[0]


def _agree(first: NDArray[Any], second: NDArray[Any], exact: bool) -> bool:
    one = first.view(np.int64)
    other = second.view(np.int64)
    return np.array_equal(one, other) or (not exact and np.array_equal(factorize(one), factorize(other)))


def _is_in_order(times: NDArray[Any]) -> bool:
    steps = np.diff(times[~np.isnat(times)].view(np.int64))
    return bool((steps >= 0).all() or (steps <= 0).all())
