"""Which column of a file says when a row is, and what its cells mean."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from horizonless.arrays import Flags, Floats, ranks
from horizonless.cli import time_names
from horizonless.cli.columns import NumberReader
from horizonless.errors import quote
from horizonless.files import dates
from horizonless.files.date_words import place_in_calendar
from horizonless.files.sheet import FileError, Sheet, is_text

# A calendar that starts again steps back now and then. Shuffled rows do so half the time.
_MOST_STEPS_BACK = 0.3
_YEARS = range(1800, 2200)


class Times(NamedTuple):
    # The first is the one to name in messages.
    columns: list[int]
    # Dates with NaT, or numbers with NaN.
    values: NDArray[Any]
    # Whether a fall may be the calendar starting again, and no disorder.
    is_cyclic: bool = False

    @property
    def given(self) -> Flags:
        given: Flags = ~np.isnan(self.values)
        return given

    @property
    def direction(self) -> int:
        """1 if the rows mostly step forwards, −1 if backwards, and else 0."""
        steps = np.diff(self.values[self.given]).astype(float)
        up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        return 0 if min(up, down) > _MOST_STEPS_BACK * (up + down) else 1 if up >= down else -1


def find_times(
    reader: NumberReader, named: str | None, order: dates.Order | None, taken: Collection[int]
) -> Times | None:
    """`taken` are the columns that have other roles."""
    sheet = reader.sheet
    if named is not None:
        column = sheet.find(named)
        return Times([column], read_times([(reader, column)], order)[0])
    free = [column for column in range(len(sheet.header)) if column not in taken]
    return _dates(reader, free, order) or _counts(reader, free, order)


def unread_times(reader: NumberReader, taken: Collection[int]) -> list[str]:
    """A note, for a file in which no times were found though a column is named like them."""
    for column, name in enumerate(reader.sheet.header):
        if time_names.is_about_time(name) and column not in taken and reader.filled(column):
            return [
                f"{quote(name)} holds {quote(reader.filled(column)[0])}, which cannot be read as a time, so the rows "
                "are taken from the top. Check that the oldest comes first."
            ]
    return []


def earlier_dates(reader: NumberReader, times: Times, taken: Collection[int]) -> list[int]:
    """Columns of several dates that are always before the times, as cutoffs are."""
    texts = [each for each in range(len(reader.sheet.header)) if each not in taken and reader.plain(each) is None]
    dated = [each for each in texts if times.values.dtype.kind == "M" and _holds_dates(reader, each)]
    return [
        column
        for column in dated
        if len(set(reader.filled(column))) > 2
        and any((each < times.values).all() for each in dates.readings(reader.sheet.columns[column]).values())
    ]


def _dates(reader: NumberReader, free: list[int], order: dates.Order | None) -> Times | None:
    sheet = reader.sheet

    def rank(column: int) -> tuple[bool, ...]:
        name, is_constant = sheet.header[column], len(set(reader.filled(column))) == 1
        return time_names.is_of_another_event(name), is_constant, name != "ds", not time_names.is_about_time(name)

    texts = [column for column in free if reader.plain(column) is None]
    for column in sorted((each for each in texts if _holds_dates(reader, each) or _is_named(sheet, each)), key=rank):
        if found := _readings(reader, column, exact=False):
            return Times([column], _one_reading([found], sheet, column, order, exact=False)[0])
        if (days := dates.days_of_no_year(sheet.columns[column])) is not None:
            return Times([column], days, is_cyclic=True)
    return None


def _counts(reader: NumberReader, free: list[int], order: dates.Order | None) -> Times | None:
    """A column of numbers that counts time, or else the parts of a calendar in columns of their own."""
    header = reader.sheet.header
    parts = {part: each for each in reversed(free) if (part := time_names.calendar_part(header[each])) is not None}
    periods = [each for each in free if header[each].lower() == "period"]
    if periods and list(parts) == [0]:
        parts[1] = periods[0]
    calendar = [each for _, each in sorted(parts.items()) if np.isfinite(_places(reader, each)).all()]
    for column in (each for each in free if reader.plain(each) is not None):
        if dates.readings_of_digits(reader.sheet.columns[column]):
            return Times([column], read_times([(reader, column)], order)[0])
        numbers, name = reader.lenient(column, "."), header[column]
        is_named = time_names.counts_time(name) and column not in calendar
        if (is_named and _could_be_times(numbers)) or (not calendar and _are_years(numbers)):
            return Times([column], numbers, time_names.may_restart(name))
    if not calendar:
        return None
    return Times(calendar, calendar_times([reader], [header[each] for each in calendar])[0], list(parts) != [0])


def calendar_times(readers: Sequence[NumberReader], names: list[str]) -> list[Floats]:
    """For each file, numbers in the order of the calendar whose parts have those names."""
    parts = [np.concatenate([_places(reader, reader.sheet.find(name)) for reader in readers]) for name in names]
    joined = parts[0] if len(parts) == 1 else ranks(*map(ranks, parts)).astype(float)
    joined[np.isnan(parts).any(axis=0)] = np.nan
    return np.split(joined, np.cumsum([len(reader.sheet) for reader in readers])[:-1])


def _places(reader: NumberReader, column: int) -> Floats:
    if (plain := reader.plain(column)) is not None:
        return plain
    if not is_text(reader.sheet.columns[column]):
        return np.full(len(reader.sheet), np.nan)
    coded = reader.sheet.columns[column].dictionary_encode(null_encoding="encode")
    places = [place_in_calendar(str(cell)) for cell in coded.dictionary.to_pylist()]
    each_row: Floats = np.array(places, dtype=float)[coded.indices.to_numpy()]
    return each_row


def _could_be_times(numbers: Floats) -> bool:
    """In order, or mostly evenly spaced. A column called time may also hold how long something took."""
    known = numbers[np.isfinite(numbers)]
    steps, gaps = np.diff(known), np.diff(np.unique(known))
    return bool((steps >= 0).all() or (steps <= 0).all() or (gaps < 1.2 * np.median(gaps)).mean() > 0.8)


def _are_years(numbers: Floats) -> bool:
    return numbers[0] in _YEARS and len(numbers) > 5 and set(np.diff(numbers).tolist()) in ({1}, {-1})


def with_time_of_day(reader: NumberReader, times: Times, taken: Collection[int]) -> Times | None:
    """The times made finer by a column of hours, if there is one."""
    for column, name in enumerate(reader.sheet.header):
        cells, hours = reader.sheet.columns[column], reader.plain(column)
        if (
            time_names.WITHIN_A_DAY.fullmatch(name)
            and column not in (*times.columns, *taken)
            and times.values.dtype.kind == "M"
        ):
            if hours is not None and np.isfinite(hours).all():
                finer = ranks(hours) * (np.timedelta64(1, "D").astype("timedelta64[us]") // len(np.unique(hours)))
            elif not is_text(cells) or np.isnat(finer := dates.times_of_day(cells.fill_null(""))).any():
                continue
            return Times([*times.columns, column], times.values + finer)
    return None


def read_times(
    columns: Sequence[tuple[NumberReader, int]], order: dates.Order | None, exact: bool = False
) -> list[NDArray[Any]]:
    """Columns that are written alike, as numbers or as dates. Unless `exact`, only their order has to be right."""
    found = [_readings(reader, column, exact) for reader, column in columns]
    numbers = [plain for reader, column in columns if (plain := reader.plain(column)) is not None]
    if len(numbers) == len(columns) and not all(found):
        return numbers
    for (reader, column), each in zip(columns, found, strict=True):
        if not each and reader.filled(column):
            raise FileError(
                f"The column {quote(reader.sheet.header[column])} holds {quote(reader.filled(column)[0])}, which is "
                "not a date like the others. Write dates like 2024-12-31, or see --time, --cutoff and --keep-order."
            )
    found = [
        each or {None: np.full(len(r.sheet), "NaT", "datetime64[us]")}
        for each, (r, _) in zip(found, columns, strict=True)
    ]
    return _one_reading(found, columns[0][0].sheet, columns[0][1], order, exact)


def _readings(reader: NumberReader, column: int, exact: bool) -> dates.Readings:
    cells = reader.sheet.columns[column]
    if reader.plain(column) is not None:
        return dates.readings_of_digits(cells)
    found = dates.readings(cells)
    is_whole = any(not np.isnat(each).any() for each in found.values())
    if is_whole or exact or (ordered := dates.ordered_within_years(cells)) is None:
        return found if is_whole or _holds_dates(reader, column) else {}
    return {None: ordered}


def _one_reading(
    found: list[dates.Readings], sheet: Sheet, column: int, order: dates.Order | None, exact: bool
) -> list[NDArray[Any]]:
    fitting = {
        option: [each[None if None in each else option] for each in found]
        for option in (get_args(dates.Order) if order is None else (order,))
        if all(None in each or option in each for each in found)
    }
    # A year of two digits seldom comes first, so that reading counts only if it alone puts the rows in order.
    if "year-first" in fitting and len(fitting) > 1:
        if [option for option, each in fitting.items() if _is_in_order(each[0])] == ["year-first"]:
            return fitting["year-first"]
        del fitting["year-first"]
    if not fitting:
        raise FileError(
            f"The dates in {quote(sheet.header[column])} are not all {order or 'written alike'}. "
            "Check --dates, or write them like 2024-12-31."
        )
    first, *others = fitting.values()
    if not others or _agree(np.concatenate(first), np.concatenate(others[0]), exact):
        return first
    in_order = [each for each in fitting.values() if _is_in_order(each[0])]
    if len(in_order) != 1 or exact:
        raise _ambiguous(sheet, column)
    return in_order[0]


def _agree(first: NDArray[Any], second: NDArray[Any], exact: bool) -> bool:
    one, other = first.view(np.int64), second.view(np.int64)
    return np.array_equal(one, other) or (not exact and np.array_equal(ranks(one), ranks(other)))


def _is_in_order(times: NDArray[Any]) -> bool:
    steps = np.diff(times[~np.isnat(times)].view(np.int64))
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_named(sheet: Sheet, column: int) -> bool:
    return time_names.is_about_time(sheet.header[column])


def _holds_dates(reader: NumberReader, column: int) -> bool:
    cells = reader.filled(column)[:9]
    return 2 * sum(map(dates.is_date, cells)) > len(cells)


def _ambiguous(sheet: Sheet, column: int) -> FileError:
    return FileError(
        f"The dates in {quote(sheet.header[column])}, such as {quote(sheet.cell(0, column))}, can be read as day/month "
        "or as month/day, and it matters which. Say so with --dates day-first or --dates month-first."
    )
