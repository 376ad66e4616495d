"""Puts the rows of one series in the order in which a replay plays them, and refuses tables of several series."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import Flags, Floats, Ints, first_rows
from horizonless.common.errors import quote
from horizonless.common.messages import Text, advice
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.roles import series
from horizonless.tables.roles.assignment import Roles
from horizonless.tables.rows.duplicates import check_not_doubled
from horizonless.tables.times.parsing import OR_KEEP_ORDER, ParsedTimes
from horizonless.tables.times.replay_schedule import OR_COMBINE
from horizonless.tables.times.zones import HOUR, since_midnight

# If under this share of the times repeat, the repeats are mistakes. Otherwise the table has several events at a time.
_MOST_MISTAKEN_REPEATS = 0.25
# With more rows than this for each time, on average, a label may stand for several series.
_MOST_ROWS_A_TIME = 1.25
# When summer time ends, the hour that comes twice is over by this local time.
_LATEST_CLOCK_CHANGE = 3 * HOUR


def check_one_series(reader: ColumnReader, roles: Roles) -> None:
    """Refuse a table of several series or models, since a replay would let the rows of one time learn from each other.

    A label that only tells apart the events of a day, such as the home team of a match, is no series.
    """
    labels = roles.columns_of("series", "model", "level")
    label = keys.combined_key(len(reader), *(reader.codes(reader.raw.find(name)) for name in labels))
    time = keys.combined_key(len(reader)) if roles.times is None else roles.times.ranks
    times_repeat = len(time) / keys.count_distinct(time) > _MOST_ROWS_A_TIME
    is_named = any(names.is_series(name) or names.is_model(name) for name in labels)
    has_one_time = not time.any()
    has_several_series = label.any() and times_repeat and (is_named or has_one_time or series.is_panel(label, time))
    if "model" in roles.names or has_several_series:
        raise unclear(
            f"There are rows for several values of {' and '.join(map(quote, labels))}. A replay plays one series with "
            "a row for each round, and would see the future here. " + OR_COMBINE
        )


def replay_order(
    reader: ColumnReader, times: ParsedTimes | None, values: Floats, is_late: bool
) -> tuple[Ints, list[Text]]:
    """Return the indexes of the rows in the order of play, and notes on any change of order.

    Rows that run backwards are reversed, shuffled rows are sorted, and exact duplicates are played once. Cyclic times
    are never sorted, and a table with an undated row must be in order already.

    `values`, (rows, columns), has the experts and the outcome. `is_late` says that the caller declared late outcomes.
    """
    rows = np.arange(len(reader))
    if times is None or not times.given.any():
        check_not_doubled(reader, values)
        return rows, []
    name = quote(reader.header[times.columns[0]])
    if not times.given.all():
        return rows, [_check_order_around_undated_rows(reader, times)]
    notes: list[Text] = []
    if times.direction < 0:
        rows = rows[::-1]
        notes = [f"The rows run backwards by {name}, so they are played from the bottom."]
    if times.is_cyclic or _rise_strictly(times.values[rows]):
        return rows, notes

    # The rows are shuffled, or some share a time.
    time = times.ranks
    is_in_order = bool((np.diff(time[rows]) >= 0).all())
    first_of_time = first_rows(time)
    # The rows that have the time of an earlier row, and for each of them the first row of that time.
    repeats = np.flatnonzero(keys.is_repeat(time))
    originals = first_of_time[time[repeats]]
    are_events = len(repeats) > 0 and _has_a_name_for_every_row(reader)
    if not are_events and np.array_equal(values[repeats], values[originals], equal_nan=True):
        if not is_in_order:
            notes = [f"The rows are played in the order of {name}."]
        if len(repeats):
            notes.append(f"Played once: {len(repeats)} exact duplicates, from {reader.place(repeats[0])}.")
        return first_of_time, notes

    # Rows share a time, and differ. They are played as they stand only if they are separate events, in order.
    cell = quote(reader.raw.cell(originals[0], times.columns[0]))
    example = f"{cell} stands in {name} on {reader.place(originals[0])} and on {reader.place(repeats[0])}"
    few_times_repeat = len(np.unique(time[repeats])) < _MOST_MISTAKEN_REPEATS * keys.count_distinct(time)
    if few_times_repeat and not are_events:
        raise unclear(f"{example}, with other numbers. Keep one of the two. " + OR_KEEP_ORDER)
    if not is_in_order:
        raise unclear(f"{example}, and the times are not in order, so a replay would see the future. " + OR_COMBINE)
    if not is_late:
        notes.append(
            f"Rows share a time in {name}, and each learns from those above it. "
            + advice("If it could not, see {update_every}.")
        )
    return rows, notes


def _check_order_around_undated_rows(reader: ColumnReader, times: ParsedTimes) -> str:
    """Refuse a table with an undated row unless it is in order, since it cannot be sorted. Return a note."""
    name = quote(reader.header[times.columns[0]])
    first_undated = int(np.argmin(times.given))
    fault = f"{reader.place(first_undated).capitalize()} has no time that can be read in {name}"
    if (np.diff(times.ranks[times.given]) < 0).any():
        raise unclear(f"{fault}, and the others are not in order, earliest first. Correct it. " + OR_KEEP_ORDER)
    return f"{fault}, and is played where it stands."


def _has_a_name_for_every_row(reader: ColumnReader) -> bool:
    """Whether some column has different text in every row, such as the names of matches. No row is then a duplicate."""
    columns = range(len(reader.header))
    return any(not reader.holds_numbers(column) and reader.count_distinct(column) == len(reader) for column in columns)


def _rise_strictly(times: NDArray[Any]) -> bool:
    """Whether each of the times, (rows,), is after the one before, except where summer time ends."""
    steps = np.diff(times)
    rising: Flags = steps.astype(float) > 0
    if times.dtype.kind == "M" and not rising.all():
        # In hourly or finer local times, a step back of under an hour is allowed in the early hours of a Sunday.
        days = times[1:].astype("datetime64[D]")
        is_sunday_night = (since_midnight(times[1:]) <= _LATEST_CLOCK_CHANGE) & np.is_busday(days, weekmask="Sun")
        if 0 * HOUR < np.median(steps) <= HOUR:
            rising |= is_sunday_night & (steps > -HOUR)
    return bool(rising.all())
