"""A file as the rounds of a replay."""

from dataclasses import dataclass

import numpy as np

from horizonless.arrays import Floats, Ints
from horizonless.cli.columns import NumberReader, choose_columns
from horizonless.cli.options import Reading
from horizonless.cli.row_order import playing_order
from horizonless.cli.times import find_times
from horizonless.files.sheet import Sheet


@dataclass(frozen=True)
class Dataset:
    experts: list[str]
    values: Floats
    outcome: str | None
    outcomes: Floats | None
    lines: Ints
    # Each column left out, with the reason.
    left_out: list[tuple[str, str]]
    notes: list[str]


def select(
    sheet: Sheet,
    reading: Reading,
    outcome: str | None,
    experts: list[str] | None = None,
    time: str | None = None,
    keep_order: bool = False,
    is_late: bool = False,
) -> Dataset:
    reader, target = NumberReader(sheet, reading.decimal), None if outcome is None else sheet.find(outcome)
    columns = choose_columns(reader, target, experts, [] if time is None else [sheet.find(time)])
    values, used = np.array(list(columns.numbers.values())).T, columns.numbers.keys()
    rows, notes = np.arange(len(sheet)), list[str]()
    if not keep_order:
        rows, notes = playing_order(reader, find_times(reader, time, reading.dates, used), used, values, is_late)
    values = values.take(rows, axis=0) if (np.diff(rows) != 1).any() or len(rows) < len(sheet) else values
    return Dataset(
        experts=[sheet.header[column] for column in columns.experts],
        values=values[:, : len(columns.experts)],
        outcome=None if target is None else sheet.header[target],
        outcomes=None if target is None else values[:, -1],
        lines=sheet.lines[rows],
        left_out=columns.left_out,
        notes=sheet.notes + columns.notes + notes,
    )
