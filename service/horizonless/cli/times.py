"""Which column of a file says when a row is, and what its cells mean."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from horizonless.arrays import Flags, ranks
from horizonless.cli.columns import NumberReader
from horizonless.errors import quote
from horizonless.files import dates
from horizonless.files.sheet import FileError, Sheet, is_text

CUTOFF = re.compile(
    r"(cut[ _]?off|(forecast[ _]?)?origin|issued?|as[ _]?of|vintage|made|reference|init|run)([ _]?(date|time|at|on))?"
    r"|forecast[ _]?date",
    re.IGNORECASE,
)
# Numbers under these names count time. Those under the calendar's also start again.
_COUNTS_TIME = re.compile(
    r"t|ds|time|period|round|step|year|.*(date|datum|fecha|timestamp|epoch|yyyy).*", re.IGNORECASE
)
_CALENDAR = ("year", "quarter", "month", "week", "day", "hour", "minute")
_WITHIN_A_DAY = re.compile(r"hour.*|time|period|slot|interval|he|hh|uhrzeit|stunde", re.IGNORECASE)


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


def find_times(
    reader: NumberReader, named: str | None, order: dates.Order | None, taken: Collection[int]
) -> Times | None:
    """`taken` are the columns that have other roles."""
    sheet = reader.sheet
    if named is not None:
        column = sheet.find(named)
        return Times([column], read_times([(reader, column)], order)[0])
    free = [column for column in range(len(sheet.header)) if column not in taken]
    dated = [column for column in free if reader.plain(column) is None and _holds_dates(reader, column)]
    # With a date of issue and a date of the outcome, the second is the time.
    dated.sort(key=lambda column: (bool(CUTOFF.fullmatch(sheet.header[column])), sheet.header[column] != "ds"))
    for column in dated:
        if found := dates.readings(sheet.columns[column]):
            return Times([column], _one_reading([found], sheet, column, order, exact=False)[0])
    numeric = {sheet.header[column].lower(): column for column in free if reader.plain(column) is not None}
    calendar = [numeric[name] for name in _CALENDAR if name in numeric]
    counters = [column for name, column in numeric.items() if _COUNTS_TIME.fullmatch(name) and name != "year"]
    if counters or [sheet.header[column].lower() for column in calendar] == ["year"]:
        return Times((counters or calendar)[:1], reader.lenient((counters or calendar)[0], "."))
    if not calendar:
        return None
    return Times(
        calendar, ranks(*(ranks(reader.lenient(each, ".")) for each in calendar)).astype(float), is_cyclic=True
    )


def with_time_of_day(reader: NumberReader, times: Times, taken: Collection[int]) -> Times | None:
    """The times made finer by a column of hours, if there is one."""
    for column, name in enumerate(reader.sheet.header):
        cells, hours = reader.sheet.columns[column], reader.plain(column)
        if _WITHIN_A_DAY.fullmatch(name) and column not in (*times.columns, *taken) and times.values.dtype.kind == "M":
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
    plain = [reader.plain(column) for reader, column in columns]
    numbers = [each for each in plain if each is not None]
    if len(numbers) == len(columns):
        return numbers
    found = [dates.readings(reader.sheet.columns[column]) for reader, column in columns]
    for (reader, column), each in zip(columns, found, strict=True):
        if not each and reader.filled(column):
            raise FileError(
                f"The column {quote(reader.sheet.header[column])} holds {quote(reader.filled(column)[0])}, which is "
                "not a date that can be read. Write dates like 2024-12-31."
            )
    found = [
        each or {None: np.full(len(r.sheet), "NaT", "datetime64[us]")}
        for each, (r, _) in zip(found, columns, strict=True)
    ]
    return _one_reading(found, columns[0][0].sheet, columns[0][1], order, exact)


def _one_reading(
    found: list[dict[dates.Order | None, dates.Dates]],
    sheet: Sheet,
    column: int,
    order: dates.Order | None,
    exact: bool,
) -> list[NDArray[Any]]:
    fitting = {
        option: [each[None if None in each else option] for each in found]
        for option in (("day-first", "month-first") if order is None else (order,))
        if all(None in each or option in each for each in found)
    }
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


def _holds_dates(reader: NumberReader, column: int) -> bool:
    cells = reader.filled(column)[:9]
    return 2 * sum(map(dates.is_date, cells)) > len(cells)


def _ambiguous(sheet: Sheet, column: int) -> FileError:
    return FileError(
        f"The dates in {quote(sheet.header[column])}, such as {quote(sheet.cell(0, column))}, can be read as day/month "
        "or as month/day, and it matters which. Say so with --dates day-first or --dates month-first."
    )
