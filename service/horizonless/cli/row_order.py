"""Whether a file's rows are one series, and in what order a replay must play them."""

import re
from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horizonless.arrays import Flags, Floats, Ints, first_rows, ranks
from horizonless.cli.columns import NumberReader
from horizonless.cli.times import Times, unread_times, with_time_of_day
from horizonless.errors import quote
from horizonless.files.sheet import FileError, Sheet
from horizonless_client.column_rules import CUTOFF

SERIES = re.compile(
    r"unique[ _]?id|(series|item|store|product|sku|site|station|location|region|country|zone)"
    r"([ _]?(id|name|code|nbr))?",
    re.IGNORECASE,
)
MODEL = re.compile(r"(model|method|forecaster|expert|team)([ _]?(id|name))?", re.IGNORECASE)

_OR_KEEP = "To play the rows as they stand, pass --keep-order."
# Below this share of the dates, repeats are slips. Above it, the file has several events a day.
_SLIPS = 0.25
# A series may be named in two columns, which stand among the first.
_MOST_PAIRED = 6
# This many different rows do not each come twice by chance.
_MANY_ROWS = 20
_HOUR = np.timedelta64(1, "h")


def playing_order(
    reader: NumberReader, times: Times | None, used: Collection[int], values: Floats, is_late: bool
) -> tuple[Ints, list[str]]:
    """The rows to play, and notes. `values` are those of the `used` columns; `is_late` says a timing was given."""
    sheet, rows = reader.sheet, np.arange(len(reader.sheet))
    labels = [column for column in range(len(sheet.header)) if column not in used]
    if not is_late:
        _check_no_cutoffs(sheet, [column for column in labels if times is None or column not in times.columns])
    if times is None or not times.given.any():
        _check_one_series(sheet, labels, is_late, len(used))
        _check_not_doubled(sheet, values)
        return rows, unread_times(reader, used)
    name = quote(sheet.header[times.columns[0]])
    if not times.given.all():
        undated = f"Line {sheet.lines[np.argmin(times.given)]} has no time that can be read in {name}"
        if (np.diff(times.values[times.given]).astype(float) >= 0).all():
            return rows, [f"{undated}, and is played where it stands."]
        raise FileError(f"{undated}, and the others are not in order. Correct it. {_OR_KEEP}")

    finer = with_time_of_day(reader, times, used)
    for each in (times, finer) if finer else (times,):
        if _rises(each.values):
            return rows, []
        if _rises(each.values[::-1]):
            return rows[::-1], [_backwards(name)]
    time = ranks((finer or times).values.view(np.int64) if times.values.dtype.kind == "M" else times.values)
    firsts = first_rows(time)
    repeats = rows[firsts[time] != rows]
    labels = [column for column in labels if column not in (finer or times).columns]
    in_blocks = bool((np.diff(times.values).astype(float) >= 0).all())
    if not (is_late and in_blocks):
        _check_no_panel(sheet, labels, time)
    if (times.is_cyclic and (times.direction or len(repeats))) or (in_blocks and finer):
        _check_one_series(sheet, labels, is_late, len(used))
        return (rows[::-1], [_backwards(name)]) if times.direction < 0 else (rows, [])
    are_events = bool(len(repeats)) and any(_names_events(reader, column) for column in labels)
    if not are_events and np.array_equal(values[repeats], values[firsts[time[repeats]]], equal_nan=True):
        twice = (
            f"Played once: {len(repeats)} rows that are exact duplicates, from line {sheet.lines[repeats[:1]].sum()}."
        )
        return firsts, [twice] * bool(len(repeats)) + [f"The rows are played in the order of {name}."] * (not in_blocks)
    return _with_repeats(sheet, times, time, repeats, is_late, are_events)


def _backwards(name: str) -> str:
    return f"The rows run backwards by {name}, so they are played from the bottom."


def _names_events(reader: NumberReader, column: int) -> bool:
    """Words that differ in every row, such as the names of matches."""
    return reader.plain(column) is None and codes_of(reader.sheet, column).max() + 1 == len(reader.sheet)


def _with_repeats(
    sheet: Sheet, times: Times, time: Ints, repeats: Ints, is_late: bool, are_events: bool
) -> tuple[Ints, list[str]]:
    rows, steps, column = np.arange(len(sheet)), np.diff(time), times.columns[0]
    are_dates, name = times.values.dtype.kind == "M", quote(sheet.header[column])
    first, again = int(np.argmax(time == time[repeats[0]])), sheet.lines[repeats[0]]
    twice = f"{quote(sheet.cell(first, column))} stands in {name} on line {sheet.lines[first]} and on line {again}"
    if not are_events and len(np.unique(time[repeats])) < _SLIPS * (time.max() + 1):
        raise FileError(f"{twice}, with other numbers. Keep one of the two. {_OR_KEEP}")
    sharing = [
        f"Rows share a time in {name}, and each learns from those above it. If it could not, see --update-every."
    ]
    if (steps >= 0).all():
        return rows, sharing * (not is_late)
    if are_dates and (steps <= 0).all():
        return rows[::-1], [_backwards(name), *sharing * (not is_late)]
    raise _not_one_series(f"{twice}, and the times are not in order")


def _rises(times: NDArray[Any]) -> bool:
    steps = np.diff(times)
    rising: Flags = steps.astype(float) > 0
    if times.dtype.kind == "M" and not rising.all():
        # When summer time ends, an hour of one Sunday night comes twice.
        days = times[1:].astype("datetime64[D]")
        at_night = (times[1:] - days <= 3 * _HOUR) & ~np.is_busday(days, "1111110")
        rising |= at_night & (steps > -_HOUR) & (np.median(steps) <= _HOUR) & (np.median(steps) > 0 * _HOUR)
    return bool(rising.all())


def codes_of(sheet: Sheet, column: int) -> Ints:
    codes: Ints = sheet.columns[column].dictionary_encode(null_encoding="encode").indices.to_numpy().astype(np.int64)
    return codes


def is_panel(label: Ints, time: Ints) -> bool:
    """Whether each label has most of the times, and none twice."""
    labels, times = label.max() + 1, time.max() + 1
    return bool(1 < labels < len(label) > times and ranks(label, time).max() + 1 == len(time) > labels * times / 2)


def paired(sheet: Sheet, labels: list[int], time: Ints) -> Iterator[tuple[int, int]]:
    """Pairs of columns that together name the series of a panel, such as shop and article."""
    for pair in combinations(labels[:_MOST_PAIRED], 2) if len(time) > 2 * (time.max() + 1) else ():
        if is_panel(ranks(*(codes_of(sheet, each) for each in pair)), time):
            yield pair


def _check_no_panel(sheet: Sheet, labels: list[int], time: Ints) -> None:
    for column in labels:
        name, label = sheet.header[column], codes_of(sheet, column)
        is_named = (SERIES.fullmatch(name) or MODEL.fullmatch(name)) and label.max() > 0
        if (is_panel(label, time) and len(time) > 1.25 * (time.max() + 1)) or (
            is_named and len(time) > 1.5 * (time.max() + 1)
        ):
            raise _not_one_series(f"Times repeat, once for each {quote(name)}")
    for pair in paired(sheet, labels, time):
        raise _not_one_series(f"Times repeat, once for each {' and '.join(quote(sheet.header[x]) for x in pair)}")


def _check_one_series(sheet: Sheet, labels: list[int], is_late: bool, used: int) -> None:
    for column in labels:
        # The long form has one column of forecasts, beside the outcome.
        is_named = SERIES.fullmatch(sheet.header[column]) or (MODEL.fullmatch(sheet.header[column]) and used <= 2)
        if is_named and not is_late and 1 < codes_of(sheet, column).max() + 1 <= len(sheet) / 2:
            raise _not_one_series(f"The column {quote(sheet.header[column])} has several values, each on many rows")


def _check_not_doubled(sheet: Sheet, values: Floats) -> None:
    """With no times, only a file in which every row stands twice shows its duplicates."""
    if np.array_equal(values[::2], values[1::2], equal_nan=True) and len(np.unique(values, axis=0)) >= _MANY_ROWS:
        first, second = sheet.lines[:2]
        raise FileError(f"Every row has a duplicate, as on lines {first} and {second}. Drop them. {_OR_KEEP}")


def _check_no_cutoffs(sheet: Sheet, labels: list[int]) -> None:
    for column in labels:
        if CUTOFF.fullmatch(sheet.header[column]) and 1 < codes_of(sheet, column).max() + 1 <= len(sheet) / 2:
            raise _not_one_series(f"Several rows were forecast at each {quote(sheet.header[column])}")


def _not_one_series(finding: str) -> FileError:
    return FileError(
        f"{finding}. A replay plays one series with a row for each round, and would see the future here. Use "
        f"`horizonless combine`, which takes many series, cutoffs and the long form. {_OR_KEEP}"
    )
