"""Reads a table as the rounds of a replay: one series, with a row for each round."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.common.errors import Refusal
from horizonless.common.messages import Text, advising_only
from horizonless.common.schedule import UNDELAYED, Schedule
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.experts.selection import ExpertHints, ExpertSelection, choose_experts
from horizonless.tables.files.raw_table import RawTable, unclear, with_advice
from horizonless.tables.options import ReadingOptions, RowOptions
from horizonless.tables.roles.assignment import Roles, given_columns
from horizonless.tables.roles.inference import find_roles
from horizonless.tables.rows.footers import without_footers
from horizonless.tables.rows.replay_order import check_one_series, replay_order
from horizonless.tables.times.replay_schedule import OR_AS_THEY_STAND, OR_COMBINE, replay_schedule

# The options that a replay has. A refusal must advise no others.
_REPLAY_OPTIONS = {*RowOptions.model_fields, "outcome", "experts", "delay", "update_every", "sheet"}


@dataclass(frozen=True)
class TableRounds:
    """A table in the order of play, with the report of how it was read."""

    experts: list[str]
    # (rounds, experts): forecasts, or if there is no outcome, losses or rewards.
    values: Floats
    # The outcome's name, and its values as (rounds,).
    outcome: str | None
    outcomes: Floats | None
    # The raw table without its footers; and (rounds,), the index of each round's row in that table.
    raw: RawTable
    rows: Ints
    # When outcomes become known: as the caller said, or later if the table shows it.
    schedule: Schedule
    # For each column that is neither an expert nor the outcome, the reason. The texts may name options.
    left_out: dict[str, Text]
    # The columns that were left out though they behave like forecasts, each with its reason.
    doubts: list[str]
    # Every note on how the table was read.
    notes: list[Text]
    # The last two fields become warnings for a caller who gets no report.
    # The columns of numbers that a guess left out, apart from those that are named as an index, a time or an id.
    numbers_left_out: list[str]
    # The notes on rows that were dropped, reordered or delayed.
    changes: list[Text]

    def place(self, round: int) -> str:
        """Where a round's row stands in the table, for a message, as in "line 7"."""
        return self.raw.place(self.rows[round])


def read_rounds(
    raw: RawTable,
    options: RowOptions,
    outcome: str | None,
    experts: Sequence[str],
    schedule: Schedule,
    level: float | None = None,
) -> TableRounds:
    """Read a table for a replay. If no `outcome` is named, the cells are losses or rewards, and otherwise forecasts.

    `experts` are the columns that the caller named, if any. `schedule` says how late the caller's outcomes come, and
    `level` is the quantile of the pinball loss, if that is the loss.
    """
    if not len(raw):
        raise unclear("The table has no rows. Send at least one.")
    fields = options.model_dump(include=set(RowOptions.model_fields)) | schedule._asdict()
    # A caller who declares late outcomes has dealt with rows that share a time, so no series are looked for.
    fields |= {"outcome": outcome, "experts": list(experts), "no_series": schedule != UNDELAYED}
    try:
        with with_advice(raw):
            reader = ColumnReader(without_footers(raw, options.time), options.decimal)
            return _read(reader, ReadingOptions.model_construct(**fields), level)
    except Refusal as refusal:
        if all(option.name in _REPLAY_OPTIONS for option in refusal.message.options):
            raise
        raise _with_remedies_for_a_replay(refusal) from None


def _with_remedies_for_a_replay(refusal: Refusal) -> Refusal:
    """Rewrite a refusal that suggests an option which only `combine` has, such as `cutoff`."""
    message = advising_only(refusal.message, _REPLAY_OPTIONS)
    # If the message still suggests `delay` or `update_every`, `combine` would ask for the same, and is no remedy.
    has_remedy = any(option.name in Schedule._fields for option in message.options)
    return unclear(message + (OR_AS_THEY_STAND if has_remedy else OR_COMBINE))


def _read(reader: ColumnReader, options: ReadingOptions, level: float | None) -> TableRounds:
    """Find the roles and the experts, read their numbers, and settle the order of the rows and the schedule."""
    raw = reader.raw
    roles = _roles(reader, options)
    one_series = keys.combined_key(len(reader))
    selection = choose_experts(TableAndFuture([reader]), roles, one_series, ExpertHints(options.experts, level))
    outcome = roles.one("outcome")
    numbers, number_notes = reader.strict_numbers(
        selection.experts + [raw.find(name) for name in roles.columns_of("outcome")]
    )
    # (rows, columns): the experts, and then any outcome.
    values = np.array(list(numbers.values())).T
    rows = np.arange(len(reader))
    schedule = Schedule(options.update_every, int(options.delay))
    changes = list(raw.notes)
    if not options.keep_order:
        rows, order_notes = replay_order(reader, roles.times, values, is_late=schedule != UNDELAYED)
        outcomes = np.full(len(reader), np.nan) if outcome is None else values[:, -1]
        schedule, delay_notes = replay_schedule(reader, roles, options, outcomes, rows)
        changes += order_notes + delay_notes
    if len(rows) < len(reader) or (np.diff(rows) != 1).any():
        values = values.take(rows, axis=0)
    selection = _with_roles_as_reasons(selection, roles, raw)
    left_out = selection.left_out(reader)
    left_out_by_guess = [] if options.experts else sorted(selection.reasons)
    numeric = [raw.header[column] for column in left_out_by_guess if reader.holds_numbers(column)]
    return TableRounds(
        experts=[raw.header[column] for column in selection.experts],
        values=values[:, : len(selection.experts)],
        outcome=outcome,
        outcomes=None if outcome is None else values[:, -1],
        raw=raw,
        rows=rows,
        schedule=schedule,
        left_out=left_out,
        doubts=selection.doubts(reader),
        notes=changes + number_notes,
        numbers_left_out=[name for name in numeric if name in left_out and not names.is_index_time_or_id(name)],
        changes=changes,
    )


def _with_roles_as_reasons(selection: ExpertSelection, roles: Roles, raw: RawTable) -> ExpertSelection:
    """Report each column that has a role, such as "the time", as left out. A replay's report has no list of roles."""
    reasons = dict(selection.reasons)
    for role, titles in roles.names.items():
        if role != "outcome":
            reasons |= {raw.find(title): f"the {role}" for title in titles}
    return selection._replace(reasons=reasons)


def _roles(reader: ColumnReader, options: ReadingOptions) -> Roles:
    """Find the roles, and refuse a table of several series.

    With `keep_order`, only the roles that the caller named count.
    """
    if options.keep_order:
        given = {role: [reader.header[column]] for role, (column,) in given_columns(reader, options).items()}
        return Roles(given, guessed=[], times=None)
    roles = find_roles(reader, options, needs_outcome=False)
    check_one_series(reader, roles)
    return roles
