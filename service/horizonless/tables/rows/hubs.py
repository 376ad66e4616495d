"""Picks the rows to combine from the table of a forecast hub.

A *hub*, such as one for influenza, collects many teams' forecasts in the long form. Its column `output_type` gives each
row's *kind*: a quantile, a mean, a sample and so on. Only one kind can be combined at a time. Its column `target` says
what is forecast, such as weekly admissions or the season's peak.
"""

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
    """The `output_type` to combine, or None if the table is no hub's.

    Quantiles are preferred, if a column gives their levels. But a caller who names the model and the value, and no
    level, gets means or medians if there are any.
    """
    columns = reader.raw.columns_named(KIND)
    kinds = _KINDS.intersection(_kinds(reader, columns[0])) if columns else set()
    if not kinds:
        return None
    has_levels = QUANTILE in kinds and any(map(names.is_level, reader.header))
    if options.level or (has_levels and not (options.model and options.value)):
        preferences = [QUANTILE]
    elif has_levels:
        preferences = [*_POINTS, QUANTILE]
    else:
        preferences = [*_POINTS]
    for kind in preferences:
        if kind in kinds:
            return kind
    raise unclear(
        f"No row has the {KIND} {' or '.join(map(repr, preferences))}, and the table has only "
        f"{', '.join(map(quote, sorted(kinds)))}. "
        + advice("Send means or medians; or quantiles, with their column named in {level}.")
    )


def of_one_kind(reader: ColumnReader, wanted: str, time: str | None) -> ColumnReader:
    """Keep the rows of the wanted kind, less those of any target that never has a date.

    This comes before the columns are parsed, since the levels of other kinds may be words. `time` is the column that
    the caller named, if any.
    """
    if kind_columns := reader.raw.columns_named(KIND):
        is_wanted = np.array([kind == wanted for kind in _kinds(reader, kind_columns[0])])
        reader = _keeping(reader, is_wanted[reader.codes(kind_columns[0])], f"whose {KIND} is not {wanted}")
    if time:
        time_columns = reader.raw.columns_named(time)
    else:
        time_columns = [column for column, name in enumerate(reader.header) if names.is_target_time(name)]
    target_columns = reader.raw.columns_named(TARGET)
    if len(reader) and time_columns and target_columns:
        # A target such as a season's peak has no date, so there is no time at which its outcome could be learned.
        target = reader.codes(target_columns[0])
        is_dated = ~numbers.missing(reader.raw.columns[time_columns[0]])
        if is_dated.any():
            reader = _keeping(reader, np.bincount(target, is_dated)[target] > 0, f"whose {TARGET} has no date")
    return reader


def _kinds(reader: ColumnReader, column: int) -> list[str]:
    """The column's distinct cells, in lower case and without separators, in the order of their codes."""
    return [names.joined(cell) for cell in text_of(reader.raw.columns[column].unique())]


def _keeping(reader: ColumnReader, kept: Flags, description: str) -> ColumnReader:
    """Keep the flagged rows, and note how many were left out. `description` completes "Left out: 12 rows …"."""
    return reader if kept.all() else reader.at(np.flatnonzero(kept), f"Left out: {np.sum(~kept)} rows {description}.")
