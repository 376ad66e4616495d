"""A table's columns of times and cutoffs as `Instants`, read one way for the table and its future."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import factorize, first_true
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import advice
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files import dates, numbers
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.forecast_table import LATEST, Calendar, Instants
from horizonless.tables.options import ReadingOptions
from horizonless.tables.roles.assignment import Roles
from horizonless.tables.times import zones
from horizonless.tables.times.parsing import OR_KEEP_ORDER, calendar_times, read_times, times_of_day

# Fractions of a year that were summed in floats differ far below this digit, and days differ far above it.
_DIGITS = 7


def read_times_and_cutoffs(
    readers: Sequence[ColumnReader], roles: Roles, options: ReadingOptions
) -> tuple[dict[str, Any], Calendar]:
    """The times and the cutoffs, all read one way, on the local clock. A future may lack the cutoffs."""
    parts = roles.names.get("time", [])
    times = roles.times
    dated = {role: roles.names[role][0] for role in ("time", "cutoff") if role in roles.names}
    if roles.has_windows:
        del dated["cutoff"]
    if times is not None and not times.are_dates and (parts[1:] or readers[0].numeric(times.columns[0]) is None):
        if "cutoff" in dated:
            raise unclear(
                advice("A cutoff needs one column of whole dates, or of counts. Add one, and name it with {time}.")
            )
        return {"time": np.concatenate(calendar_times(readers, parts))}, "integers"
    columns = {(role, x): (x, x.raw.find(name)) for role, name in dated.items() for x in readers if x.raw.named(name)}
    values = dict(
        zip(columns, read_times([*columns.values()], options.dates, isinstance(options.delay, str)), strict=True)
    )
    for (role, reader), each in values.items():
        _check_read(*columns[role, reader], each, may_be_empty=role == "cutoff" and "time" in dated)
    are_dates = next(iter(values.values())).dtype.kind == "M"
    calendar: Calendar = "dates with no zone" if are_dates else "integers"
    if are_dates and (offsets := _offsets([*columns.values()], [*values.values()])):
        moved = zones.local([*values.values()], offsets, len(readers), options.delay_microseconds)
        calendar = "dates with a zone"
        values = dict(zip(values, moved, strict=True))
    missing = np.datetime64("NaT", "us") if are_dates else np.nan
    found: dict[str, Any] = {
        role: _stacked([values[role, x] if (role, x) in values else np.full(len(x), missing) for x in readers])
        for role in dated
    }
    if parts[1:]:
        if (hours := times_of_day(readers, parts[1])) is None:
            raise unclear(f"{quote(parts[1])} of future is not written as the table's times of day are. Correct it.")
        found["time"] = found["time"] + hours
    return found, calendar


def _stacked(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(parts) if parts[1:] else parts[0]


def _offsets(columns: list[tuple[ColumnReader, int]], values: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Empty if no date has a zone."""
    offsets = [dates.offsets(reader.raw.columns[column]) for reader, column in columns]
    if all(np.isnat(each).all() for each in offsets):
        return []
    if any((np.isnat(own) > np.isnat(each)).any() for own, each in zip(offsets, values, strict=True)):
        titles = " and ".join(dict.fromkeys(quote(reader.header[column]) for reader, column in columns))
        raise unclear(
            f"Some dates in {titles} have a zone and some have none, so their order is not known. "
            "Write them all one way."
        )
    return offsets


def _check_read(reader: ColumnReader, column: int, times: NDArray[Any], may_be_empty: bool) -> None:
    unread = np.isnan(times)
    cells = reader.raw.columns[column]
    if unread.any() and (row := first_true(unread & ~numbers.missing(cells))) is not None:
        raise reader.bad_cell(row, column, "is not a date like the others. Correct it. " + OR_KEEP_ORDER)
    if not may_be_empty and (row := first_true(unread)) is not None:
        detail = (
            f"In {reader.place(row)}: there is no time in {quote(reader.header[column])}. Fill it in, or drop the row."
        )
        raise Refusal("inconsistent_request", detail, row=row)


def as_instants(columns: list[NDArray[Any]], calendar: Calendar) -> list[Instants]:
    """Numbers that are not whole, or are too large, give way to their ranks."""
    given = [~np.isnan(each) for each in columns]
    if calendar != "integers":
        columns = [each.view(np.int64) for each in columns]
    elif any((each[known] % 1).any() or (abs(each) > LATEST).any() for each, known in zip(columns, given, strict=True)):
        with np.errstate(over="ignore"):
            columns = list(factorize(np.concatenate(columns).round(_DIGITS)).reshape(len(columns), -1))
    return [
        Instants((each if known.all() else np.where(known, each, 0)).astype(np.int64, copy=False), known, calendar)
        for each, known in zip(columns, given, strict=True)
    ]


_DAY = np.timedelta64(1, "D")
_HOUR = np.timedelta64(1, "h")


def moved_to_period_ends(times: NDArray[Any], cutoffs: NDArray[Any]) -> NDArray[Any]:
    """The times moved to their period's last day or hour, if a cutoff falls inside a period and not on either end."""
    if times.dtype.kind != "M" or cutoffs.dtype.kind != "M":
        return times
    made = cutoffs[~np.isnat(cutoffs)]
    if (times.view(np.int64) % _DAY.astype("m8[us]").astype(np.int64)).any() or times.min() == times.max():
        return times
    if _are_firsts(times[:: len(times) // 50 + 1]) and _are_firsts(times):
        months = times.astype("M8[M]")
        length = np.gcd.reduce((months - months[0]).astype(np.int64))
        starts = months[0] + (made.astype("M8[M]") - months[0]) // np.timedelta64(length, "M") * length
        is_inside = (made >= starts + _DAY) & (made < (starts + length) - _DAY)
        return ((months + length) - _DAY).astype(times.dtype) if is_inside.any() else times
    into_the_day = made - made.astype("M8[D]")
    is_inside = (into_the_day > 0 * _HOUR) & (into_the_day < _DAY - _HOUR)
    return times + (_DAY - _HOUR) if is_inside.any() else times


def _are_firsts(times: NDArray[Any]) -> bool:
    return bool((times.astype("M8[M]") == times).all())
