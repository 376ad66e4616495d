"""A forecast hub's table mixes kinds of forecast, of which only one is combined."""

import numpy as np

from horizonless.common.arrays import Flags
from horizonless.common.errors import quote
from horizonless.common.messages import advice
from horizonless.tables.columns import names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files import numbers
from horizonless.tables.files.raw_table import text_of, unclear
from horizonless.tables.options import ReadingOptions

KIND = "output_type"
TARGET = "target"
QUANTILE = "quantile"

_POINTS = ("mean", "median")
_KINDS = {QUANTILE, *_POINTS, "pmf", "cdf", "sample"}


def wanted_kind(reader: ColumnReader, options: ReadingOptions) -> str | None:
    """None for any other table. To name the long form's columns and no level is to ask for point forecasts."""
    kinds = {kind for column in reader.raw.named(KIND)[:1] for kind in _kinds(reader, column)}
    if not kinds & _KINDS:
        return None
    has_levels = QUANTILE in kinds and any(map(names.is_level, reader.header))
    by_choice = (*_POINTS, *([QUANTILE] if has_levels else []))
    if options.level or (has_levels and not (options.model and options.value)):
        by_choice = (QUANTILE,)
    if (wanted := next((each for each in by_choice if each in kinds), None)) is None:
        listed = ", ".join(map(quote, sorted(kinds & _KINDS)))
        raise unclear(
            f"No row has the {KIND} {' or '.join(map(repr, by_choice))}, and the table has only {listed}. "
            + advice("Send means or medians; or quantiles, with their column named in {level}.")
        )
    return wanted


def of_one_kind(reader: ColumnReader, wanted: str, time: str | None) -> ColumnReader:
    """Done before any cell is parsed, since the other kinds' levels are words."""
    if (column := next(iter(reader.raw.named(KIND)), None)) is not None:
        is_wanted = np.array([kind == wanted for kind in _kinds(reader, column)])[reader.codes(column)]
        reader = _keeping(reader, is_wanted, f"whose {KIND} is not {wanted}")
    times = (
        reader.raw.named(time) if time else [x for x, name in enumerate(reader.header) if names.is_target_time(name)]
    )
    if len(reader) and times and (targets := reader.raw.named(TARGET)):
        # Such as a season's peak, whose outcome has no time at which it could be learned.
        target = reader.codes(targets[0])
        is_dated = ~numbers.missing(reader.raw.columns[times[0]])
        if is_dated.any():
            reader = _keeping(reader, np.bincount(target, is_dated)[target] > 0, f"whose {TARGET} has no date")
    return reader


def _kinds(reader: ColumnReader, column: int) -> list[str]:
    """For each of the column's codes."""
    return [names.joined(each) for each in text_of(reader.raw.columns[column].unique())]


def _keeping(reader: ColumnReader, kept: Flags, others: str) -> ColumnReader:
    return reader if kept.all() else reader.at(np.flatnonzero(kept), f"Left out: {np.sum(~kept)} rows {others}.")
