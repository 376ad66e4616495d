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

# If under this share of the times repeat, the repeats are mistakes. Otherwise the table has several events at a time.
_MOST_MISTAKEN_REPEATS = 0.25
HOUR = np.timedelta64(1, "h")


def check_one_series(reader: ColumnReader, roles: Roles) -> None:
    """Refuse a table of several series or models, since a replay would let the rows of one time learn from each other.

    A label that only tells apart the events of a day, such as the home team of a match, is no series.
    """
    labels = roles.columns_of("series", "model", "level")
    label = keys.combined_key(len(reader), *(reader.codes(reader.raw.find(name)) for name in labels))
    time = keys.combined_key(len(reader)) if roles.times is None else roles.times.ranks
    times_repeat = len(time) / keys.count_distinct(time) > 1 + _MOST_MISTAKEN_REPEATS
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
    """The indexes of the rows in the order to play them, and notes on any change.

    `values`, (rows, columns), has the experts and the outcome. `is_late` says that the caller declared late outcomes.
    """
    rows = np.arange(len(reader))
    if times is None or not times.given.any():
        check_not_doubled(reader, values)
        return rows, []
    name = quote(reader.header[times.columns[0]])
    time = times.ranks
    if not times.given.all():
        undated = f"{reader.place(int(np.argmin(times.given))).capitalize()} has no time that can be read in {name}"
        if (np.diff(time[times.given]) >= 0).all():
            return rows, [f"{undated}, and is played where it stands."]
        raise unclear(f"{undated}, and the others are not in order. Correct it. " + OR_KEEP_ORDER)
    notes: list[Text] = []
    if times.direction < 0:
        rows = rows[::-1]
        notes = [f"The rows run backwards by {name}, so they are played from the bottom."]
    if times.is_cyclic or _rise_strictly(times.values[rows]):
        return rows, notes

    # The rows are shuffled, or some share a time.
    is_in_order = bool((np.diff(time[rows]) >= 0).all())
    first_of_time = first_rows(time)
    repeats = np.flatnonzero(first_of_time[time] != np.arange(len(time)))
    twins = first_of_time[time[repeats]]
    are_events = len(repeats) > 0 and _has_a_name_for_every_row(reader)
    if not are_events and np.array_equal(values[repeats], values[twins], equal_nan=True):
        if not is_in_order:
            notes = [f"The rows are played in the order of {name}."]
        if len(repeats):
            notes.append(f"Played once: {len(repeats)} exact duplicates, from {reader.place(repeats[0])}.")
        return first_of_time, notes

    # Rows share a time, and differ.
    cell = quote(reader.raw.cell(twins[0], times.columns[0]))
    twice = f"{cell} stands in {name} on {reader.place(twins[0])} and on {reader.place(repeats[0])}"
    if not are_events and len(np.unique(time[repeats])) < _MOST_MISTAKEN_REPEATS * keys.count_distinct(time):
        raise unclear(f"{twice}, with other numbers. Keep one of the two. " + OR_KEEP_ORDER)
    if not is_in_order:
        raise unclear(f"{twice}, and the times are not in order, so a replay would see the future. " + OR_COMBINE)
    if not is_late:
        notes.append(
            f"Rows share a time in {name}, and each learns from those above it. "
            + advice("If it could not, see {update_every}.")
        )
    return rows, notes


def _has_a_name_for_every_row(reader: ColumnReader) -> bool:
    """Whether some column has different text in every row, such as the names of matches. No row is then a duplicate."""
    columns = range(len(reader.header))
    return any(
        reader.plain_numbers(column) is None and reader.count_distinct(column) == len(reader) for column in columns
    )


def _rise_strictly(times: NDArray[Any]) -> bool:
    """Whether each of the times, (rows,), is after the one before, except where summer time ends."""
    steps = np.diff(times)
    rising: Flags = steps.astype(float) > 0
    if times.dtype.kind == "M" and not rising.all():
        # In hourly or finer local times, a step back of under an hour is allowed in the early hours of a Sunday.
        days = times[1:].astype("datetime64[D]")
        is_sunday_night = (times[1:] - days <= 3 * HOUR) & np.is_busday(days, weekmask="Sun")
        if 0 * HOUR < np.median(steps) <= HOUR:
            rising |= is_sunday_night & (steps > -HOUR)
    return bool(rising.all())
