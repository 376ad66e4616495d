"""Turns the cutoffs, leads or windows of a table into the `Schedule` of a replay.

A replay has one row for each round, and no cutoffs. It can express late outcomes only as one `delay` for all rounds, or
as blocks of `update_every` rounds.
"""

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize, first_rows
from horizonless.common.errors import quote
from horizonless.common.messages import Text, advice
from horizonless.common.schedule import Schedule
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.forecast_table import Instants
from horizonless.tables.options import ReadingOptions
from horizonless.tables.roles.assignment import Roles
from horizonless.tables.times.look_ahead import lateness_advice
from horizonless.tables.times.timing import read_timing

# The last sentences of refusals for tables that a replay cannot play.
OR_AS_THEY_STAND = advice(
    "Only if each outcome was known before the next forecast, {keep_order} plays the rows as they stand."
)
OR_COMBINE = "Use `horizonless combine`, which takes many series, cutoffs and the long form. " + OR_AS_THEY_STAND


def replay_schedule(
    reader: ColumnReader, roles: Roles, options: ReadingOptions, outcomes: Floats, rows: Ints
) -> tuple[Schedule, list[Text]]:
    """Return the schedule on which outcomes become known, and a note if it is not the caller's schedule.

    - If the caller gave `update_every`, that schedule is kept, or is refused if it would see past the cutoffs.
    - So it is if the cutoffs show blocks of rows that were forecast together, and the caller gave no delay.
    - Otherwise the delay is raised to the longest that the cutoffs show.

    `outcomes` is (rows,), in the table's order. `rows`, (rounds,), has the indexes of the rows in the order of play.
    """
    schedule = Schedule(options.update_every, int(options.delay))
    timing_names = roles.columns_of("cutoff", "lead")
    if roles.times is not None and not timing_names:
        # The only time column may have a name such as `forecast_date`. Rows that share a date then form a block.
        name = roles.names["time"][0]
        if names.is_cutoff(name):
            cutoff = roles.times.ranks[rows]
            if _has_blocks(cutoff):
                _check_schedule(schedule, name, known=first_rows(cutoff)[cutoff])
        return schedule, []
    one_series = keys.combined_key(len(reader))
    timing = read_timing(TableAndFuture([reader]), roles, options, one_series, outcomes)
    if timing.times is None or timing.cutoffs is None:
        return schedule, []
    cutoffs = timing.cutoffs.at(rows)
    if not cutoffs.given.any():
        return schedule, []
    known = _outcomes_known(timing.times.values[rows], cutoffs)
    is_in_blocks = _has_blocks(factorize(cutoffs.values[cutoffs.given]))
    if schedule.update_every > 1 or (is_in_blocks and not schedule.delay):
        _check_schedule(schedule, timing_names[0], known)
        return schedule, []
    delay = int((np.arange(len(rows)) - known).max())
    if delay <= schedule.delay:
        return schedule, []
    note = f"By {quote(timing_names[0])}, outcomes came up to {delay} rounds late, and are played so."
    return Schedule(delay=delay), [note]


def _outcomes_known(times: Ints, cutoffs: Instants) -> Ints:
    """For each round, the number of first rounds whose times are not after its cutoff. All arrays are (rounds,).

    A round with no cutoff knew the outcomes of all the rounds before it.
    """
    latest_so_far = np.maximum.accumulate(times)
    known = latest_so_far.searchsorted(cutoffs.values, side="right")
    return np.where(cutoffs.given, known, np.arange(len(times)))


def _has_blocks(cutoffs: Ints) -> bool:
    """Whether rounds were forecast in blocks: there are several cutoffs, with two or more rounds each on average.

    `cutoffs` has each round's code, (rounds,).
    """
    return 1 < keys.count_distinct(cutoffs) <= len(cutoffs) / 2


def _check_schedule(schedule: Schedule, name: str, known: Ints) -> None:
    """Refuse a schedule that reveals more outcomes than the column `name` allows.

    `known`, (rounds,), is how many outcomes each round really knew.
    """
    if (schedule.known(len(known)) > known).any():
        raise unclear(
            f"By {quote(name)}, rows were forecast before the outcomes above them were known, so a replay would see "
            "the future. " + lateness_advice(np.arange(len(known)), known) + " " + OR_COMBINE
        )
