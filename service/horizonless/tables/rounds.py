"""A table as the rounds of a replay: one series, with a row for each round."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.common.errors import Refusal
from horizonless.common.messages import Text, advising_only
from horizonless.common.schedule import Schedule
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.files.raw_table import RawTable, unclear, with_advice
from horizonless.tables.forecasts import choose_experts
from horizonless.tables.options import ReadingOptions, RowOptions
from horizonless.tables.roles.assignment import Roles, given_columns
from horizonless.tables.roles.inference import find_roles
from horizonless.tables.rows.footers import without_footers
from horizonless.tables.rows.replay_order import (
    OR_AS_THEY_STAND,
    OR_COMBINE,
    check_one_series,
    replay_order,
    replay_schedule,
)

_OPTIONS = {*RowOptions.model_fields, "outcome", "experts", "delay", "update_every", "sheet"}


@dataclass(frozen=True)
class Rounds:
    experts: list[str]
    values: Floats
    outcome: str | None
    outcomes: Floats | None
    # The raw table less its footers, and each round's row of it.
    raw: RawTable
    rows: Ints
    # As late as was said, or later if the table shows it.
    schedule: Schedule
    # These may name options.
    left_out: dict[str, Text]
    doubts: list[str]
    notes: list[Text]
    # What a caller who sees no report must be told: the columns of numbers left out, and the notes on rows.
    numbers_left_out: list[str]
    changes: list[Text]

    def place(self, round: int) -> str:
        return self.raw.place(self.rows[round])


def read_rounds(
    raw: RawTable,
    options: RowOptions,
    outcome: str | None,
    experts: Sequence[str],
    schedule: Schedule,
    level: float | None = None,
) -> Rounds:
    """Without an outcome, the cells are losses or rewards. `level` is that of pinball loss."""
    if not len(raw):
        raise unclear("The table has no rows. Send at least one.")
    said = options.model_dump(include=set(RowOptions.model_fields)) | schedule._asdict()
    # Where outcomes come late, the rows of one time may be of any series.
    said |= {"outcome": outcome, "experts": list(experts), "no_series": schedule != Schedule()}
    try:
        with with_advice(raw):
            return _read(
                ColumnReader(without_footers(raw, options.time), options.decimal),
                ReadingOptions.model_construct(**said),
                level,
            )
    except Refusal as refusal:
        if all(each.name in _OPTIONS for each in refusal.message.options):
            raise
        message = advising_only(refusal.message, _OPTIONS)
        # Where declaring late outcomes is the remedy, `combine` would ask for the same.
        has_remedy = any(option.name in Schedule._fields for option in message.options)
        raise unclear(message + (OR_AS_THEY_STAND if has_remedy else OR_COMBINE)) from None


def _read(reader: ColumnReader, options: ReadingOptions, level: float | None) -> Rounds:
    raw = reader.raw
    rows = np.arange(len(reader))
    schedule = Schedule(options.update_every, int(options.delay))
    if options.keep_order:
        roles = Roles({role: [raw.header[each]] for role, (each,) in given_columns(reader, options).items()}, [], None)
    else:
        check_one_series(reader, roles := find_roles(reader, options, needs_outcome=False))
    selection = choose_experts(TableAndFuture([reader]), roles, options.experts, keys.combined_key(len(reader)), level)
    outcome = roles.one("outcome")
    changes = raw.notes
    numbers, notes = reader.read(selection.experts if outcome is None else [*selection.experts, raw.find(outcome)])
    values = np.array(list(numbers.values())).T
    if not options.keep_order:
        rows, reordered = replay_order(reader, roles.times, values, is_late=schedule != Schedule())
        outcomes = np.full(len(reader), np.nan) if outcome is None else values[:, -1]
        schedule, delayed = replay_schedule(reader, roles, options, outcomes, rows)
        changes = changes + reordered + delayed
    values = values.take(rows, axis=0) if (np.diff(rows) != 1).any() or len(rows) < len(reader) else values
    others = {raw.find(name): f"the {role}" for role, each in roles.names.items() if role != "outcome" for name in each}
    reasons = {**selection.reasons, **others}
    left_out = selection._replace(reasons=reasons).left_out(reader)
    guessed = [] if options.experts else [raw.header[x] for x in sorted(reasons) if reader.holds_numbers(x)]
    return Rounds(
        experts=[raw.header[column] for column in selection.experts],
        values=values[:, : len(selection.experts)],
        outcome=outcome,
        outcomes=None if outcome is None else values[:, -1],
        raw=raw,
        rows=rows,
        schedule=schedule,
        left_out=left_out,
        doubts=selection.doubts(reader),
        notes=changes + notes,
        numbers_left_out=[name for name in guessed if name in left_out and not names.is_label(name)],
        changes=changes,
    )
