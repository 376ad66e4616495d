"""The rows of one series as the rounds of a replay: their order, and how late their outcomes come."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import Flags, Floats, Ints, factorize, first_rows
from horizonless.common.errors import quote
from horizonless.common.messages import Text, advice
from horizonless.common.schedule import Schedule
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.options import ReadingOptions
from horizonless.tables.roles import series
from horizonless.tables.roles.assignment import Roles
from horizonless.tables.rows.duplicates import check_not_doubled
from horizonless.tables.rows.timing import lateness_advice, read_timing
from horizonless.tables.times.parsing import OR_KEEP_ORDER, ParsedTimes

OR_AS_THEY_STAND = advice(
    "Only if each outcome was known before the next forecast, {keep_order} plays the rows as they stand."
)
OR_COMBINE = "Use `horizonless combine`, which takes many series, cutoffs and the long form. " + OR_AS_THEY_STAND
# Below this share of the dates, repeats are slips. Above it, the file has several events a day.
_SLIPS = 0.25
_HOUR = np.timedelta64(1, "h")


def check_one_series(reader: ColumnReader, roles: Roles) -> None:
    """A label that only tells a day's events apart, such as the home team, is no series."""
    labels = [name for role in ("series", "model", "level") for name in roles.names.get(role, ())]
    label = keys.combined_key(len(reader), *(reader.codes(reader.raw.find(name)) for name in labels))
    time = keys.combined_key(len(reader)) if roles.times is None else roles.times.ranks
    repeats = len(time) / keys.count_distinct(time)
    is_named = any(names.is_series(name) or names.is_model(name) for name in labels) or not time.any()
    if "model" in roles.names or (label.any() and repeats > 1 + _SLIPS and (is_named or series.is_panel(label, time))):
        raise unclear(
            f"There are rows for several values of {' and '.join(map(quote, labels))}. A replay plays one series with "
            "a row for each round, and would see the future here. " + OR_COMBINE
        )


def replay_order(
    reader: ColumnReader, times: ParsedTimes | None, used: Floats, is_late: bool
) -> tuple[Ints, list[Text]]:
    """The rows to play, and notes. `used` has the numbers of the experts and the outcome."""
    rows = np.arange(len(reader))
    if times is None or not times.given.any():
        check_not_doubled(reader, used)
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
    if times.is_cyclic or _rises(times.values[rows]):
        return rows, notes
    firsts = first_rows(time)
    is_in_order = bool((np.diff(time[rows]) >= 0).all())
    repeats = np.flatnonzero(firsts[time] != np.arange(len(time)))
    # Words that differ in every row, such as the names of matches.
    are_events = len(repeats) and any(
        reader.plain(each) is None and reader.count_distinct(each) == len(reader) for each in range(len(reader.header))
    )
    if not are_events and np.array_equal(used[repeats], used[twins := firsts[time[repeats]]], equal_nan=True):
        notes = notes if is_in_order else [f"The rows are played in the order of {name}."]
        return firsts, notes + [
            f"Played once: {len(twins)} exact duplicates, from {reader.place(x)}." for x in repeats[:1]
        ]
    first = firsts[time[repeats[0]]]
    twice = f"{quote(reader.raw.cell(first, times.columns[0]))} stands in {name} on {reader.place(first)}"
    twice += f" and on {reader.place(repeats[0])}"
    if not are_events and len(np.unique(time[repeats])) < _SLIPS * keys.count_distinct(time):
        raise unclear(f"{twice}, with other numbers. Keep one of the two. " + OR_KEEP_ORDER)
    if not is_in_order:
        raise unclear(f"{twice}, and the times are not in order, so a replay would see the future. " + OR_COMBINE)
    shared = f"Rows share a time in {name}, and each learns from those above it. " + advice(
        "If it could not, see {update_every}."
    )
    return rows, notes if is_late else [*notes, shared]


def replay_schedule(
    reader: ColumnReader, roles: Roles, options: ReadingOptions, outcomes: Floats, rows: Ints
) -> tuple[Schedule, list[Text]]:
    """Outcomes come as late as the cutoffs show, if that is later than was said."""
    schedule = Schedule(options.update_every, int(options.delay))
    timing_names = [name for role in ("cutoff", "lead") for name in roles.names.get(role, ())]
    if timing_names or roles.times is None:
        times, cutoffs, *_ = read_timing(
            TableAndFuture([reader]), roles, options, keys.combined_key(len(reader)), outcomes
        )
    elif names.is_cutoff(name := roles.names["time"][0]):
        cutoff = roles.times.ranks[rows]
        if _has_blocks(cutoff):
            _check_blocks(schedule, name, first_rows(cutoff)[cutoff])
        return schedule, []
    else:
        return schedule, []
    if times is None or cutoffs is None or not (given := cutoffs.given[rows]).any():
        return schedule, []
    place = np.arange(len(rows))
    known = np.maximum.accumulate(times.values[rows]).searchsorted(cutoffs.values[rows], side="right")
    known = np.where(given, known, place)
    is_in_blocks = _has_blocks(factorize(cutoffs.values[rows[given]]))
    if schedule.update_every > 1 or (is_in_blocks and not schedule.delay):
        _check_blocks(schedule, timing_names[0], known)
        return schedule, []
    if (late := int((place - known).max())) <= schedule.delay:
        return schedule, []
    return Schedule(delay=late), [
        f"By {quote(timing_names[0])}, outcomes came up to {late} rounds late, and are played so."
    ]


def _has_blocks(cutoffs: Ints) -> bool:
    return 1 < keys.count_distinct(cutoffs) <= len(cutoffs) / 2


def _check_blocks(schedule: Schedule, name: str, known: Ints) -> None:
    """`known` has how many rounds' outcomes were in when each round was forecast."""
    if (schedule.known(len(known)) > known).any():
        raise unclear(
            f"By {quote(name)}, rows were forecast before the outcomes above them were known, so a replay would see "
            "the future. " + lateness_advice(np.arange(len(known)), known) + " " + OR_COMBINE
        )


def _rises(times: NDArray[Any]) -> bool:
    steps = np.diff(times)
    rising: Flags = steps.astype(float) > 0
    if times.dtype.kind == "M" and not rising.all():
        # When summer time ends, an hour of one Sunday night comes twice.
        days = times[1:].astype("datetime64[D]")
        at_night = (times[1:] - days <= 3 * _HOUR) & ~np.is_busday(days, "1111110")
        rising |= at_night & (steps > -_HOUR) & (np.median(steps) <= _HOUR) & (np.median(steps) > 0 * _HOUR)
    return bool(rising.all())
