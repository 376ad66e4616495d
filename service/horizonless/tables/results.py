"""Builds the rows of a result: as the caller sent them, or as they were parsed.

Throughout, `read` is the table as `read_forecasts` returned it, and `rows` are indexes into `read.table`.
"""

import re
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from horizonless.common.arrays import Floats, Ints, first_rows
from horizonless.tables.columns.reader import ColumnReader, Notation
from horizonless.tables.files.concat import concat_tables, with_pandas_metadata_updated
from horizonless.tables.files.raw_table import Cells, is_text, text_of
from horizonless.tables.forecast_table import Instants
from horizonless.tables.forecasts import Forecasts

# The spellings of a time that a typed date or timestamp is written back in.
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")
# The roles whose cells identify a row for the caller.
_KEY_ROLES = ("series", "time", "cutoff", "lead", "level")
# A float holds every integer up to this one exactly.
_LARGEST_EXACT_INTEGER = 2**53


def as_sent(read: Forecasts, rows: Ints, new: Mapping[str, Floats]) -> Any:
    """The rows as the caller sent them, as a pyarrow table with the `new` columns added.

    Each new column is (len(rows),), and replaces any column of the same name. Empty cutoffs are filled in. A long form
    gives one row for each forecast, without its columns of models and values.
    """
    pairs = zip(read.tables.readers, read.tables.numbers, strict=True)
    table = reduce(concat_tables, (_as_arrow_table(reader, numbers, read) for reader, numbers in pairs))
    if read.inferred is not None:
        table = _with_cutoffs(table, read, read.inferred)
    dropped = {*new, *read.roles.columns_of("model", "value")}
    table = table.drop_columns([name for name in table.column_names if name in dropped])
    if len(rows) < len(table):
        table = table.take(read.source[rows])
    for name, values in new.items():
        table = table.append_column(name, pa.array(values, from_pandas=True))
    return table


def _with_cutoffs(table: Any, read: Forecasts, inferred: Ints) -> Any:
    """Fill the empty cutoffs with cells from the column of times, so that they have the caller's spelling.

    `inferred` is `read.inferred`, which says for each row whose time to copy.
    """
    (time,) = read.roles.names["time"]
    (cutoff,) = read.roles.names["cutoff"]
    # Stack the cutoffs on the times, in one type. Each row then takes its own cutoff, or another row's time.
    pool = concat_tables(table.select([cutoff]), table.select([time]).rename_columns([cutoff]))
    sources = np.arange(len(table))
    is_inferred = inferred >= 0
    sources[read.source[is_inferred]] = len(table) + read.source[inferred[is_inferred]]
    filled = table.set_column(table.column_names.index(cutoff), pool.field(cutoff), pool[cutoff].take(sources))
    return with_pandas_metadata_updated(filled, table.schema)


def as_read(read: Forecasts, rows: Ints) -> dict[str, Cells]:
    """The rows' series, time, cutoff, level and outcome as they were used.

    A client can draw these without knowing any rule about tables. The times are those of `Instants`, so they may be
    only ranks, or have been moved to the ends of their periods.
    """
    table = read.table
    columns = {}
    titles = read.roles.series_columns
    if table.series is not None and titles:
        examples = read.source[first_rows(table.series)]
        parts = [_cells(read, title, examples) for title in titles]
        labels = [", ".join(map(str, cells)) for cells in zip(*parts, strict=True)]
        columns["series"] = pa.array(labels, pa.large_string()).take(table.series[rows])
    for name, instants in (("time", table.times), ("cutoff", table.cutoffs)):
        if instants is not None:
            columns[name] = _instants_as_arrow(instants.at(rows))
    for name, values in (("level", table.levels), ("outcome", table.outcomes)):
        if values is not None:
            columns[name] = pa.array(values[rows], from_pandas=True)
    return columns


def pending_keys(read: Forecasts, rows: Ints) -> dict[str, list[Any]]:
    """The cells that identify the rows, by role, for the JSON list of forecasts that have no outcome yet.

    A role with several columns has a list of cells in each row. An inferred cutoff is spelt as the table's times are.
    """
    found: dict[str, list[Any]] = {}
    for role in _KEY_ROLES:
        columns = [_cells(read, name, read.source[rows]) for name in read.roles.columns_of(role)]
        if len(columns) == 1:
            found[role] = columns[0]
        elif columns:
            found[role] = [list(cells) for cells in zip(*columns, strict=True)]
    if read.inferred is not None:
        times = _cells(read, read.roles.names["time"][0], read.source[read.inferred[rows]])
        pairs = zip(read.inferred[rows].tolist(), times, found["cutoff"], strict=True)
        found["cutoff"] = [own_cutoff if source < 0 else time for source, time, own_cutoff in pairs]
    if read.table.levels is not None:
        found["level"] = read.table.levels[rows].tolist()
    return found


def _cells(read: Forecasts, name: str, rows: Ints) -> list[Any]:
    """The named column's cells as integers or text, and None where empty. Here `rows` index into `read.tables`."""
    cells = np.full(len(rows), None)
    start = 0
    for reader in read.tables.readers:
        is_here = (rows >= start) & (rows < start + len(reader))
        if columns := reader.raw.columns_named(name):
            taken = reader.raw.columns[columns[0]].take(rows[is_here] - start)
            if pa.types.is_integer(taken.type):
                cells[is_here] = taken.to_pylist()
            else:
                cells[is_here] = [text or None for text in text_of(taken)]
        start += len(reader)
    return list(cells)


def _instants_as_arrow(instants: Instants) -> Cells:
    """The times as a pyarrow array of integers or timestamps, with nulls where they are missing."""
    values = instants.values if instants.calendar == "integers" else instants.values.view("datetime64[us]")
    return pa.array(values, mask=~instants.given)


def _as_arrow_table(reader: ColumnReader, numbers: Mapping[str, Floats], read: Forecasts) -> Any:
    """Convert the reader's raw table to a pyarrow table.

    A frame, Parquet or JSON keeps its own types. In a text file, the columns in `numbers` take those parsed values, and
    any other column gets a type only if nothing is lost by it.
    """
    raw = reader.raw
    # An empty or repeated name is replaced by one such as "column 3".
    names = [
        name if name and raw.columns_named(name)[0] == column else f"column {column + 1}"
        for column, name in enumerate(raw.header)
    ]
    if raw.typed is not None:
        table = raw.typed if len(raw) == len(raw.typed) else raw.typed.take(raw.lines)
        names = names[: table.num_columns]
        return table if table.column_names == names else table.rename_columns(names)
    labels = read.roles.columns_of("series", "group", "model")
    times = read.roles.columns_of("time", "cutoff")
    columns = {}
    for column, name in enumerate(names):
        if not raw.header[column] and not reader.sample_cells(column):
            continue
        if name in numbers:
            columns[name] = pa.array(numbers[name], from_pandas=True)
        else:
            columns[name] = _typed_if_lossless(
                reader, column, read.tables.notation, is_a_label=name in labels, is_a_time=name in times
            )
    return pa.table(columns)


def _typed_if_lossless(
    reader: ColumnReader, column: int, notation: Notation | None, is_a_label: bool, is_a_time: bool
) -> Cells:
    """Convert a column of text to dates or numbers, if that loses nothing of its meaning. Otherwise it stays text.

    The names of series and models always stay text.
    """
    cells = reader.raw.columns[column]
    plain = reader.plain_numbers(column)
    if not is_text(cells):
        return cells
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    if is_a_time and plain is None and all(map(_PLAIN_TIME.fullmatch, reader.sample_cells(column))):
        times = pa.array(next(iter(reader.date_readings(column).values())), from_pandas=True)
        is_daily = pc.max(pc.binary_length(cells)).as_py() == len("2024-12-31")
        return times.cast(pa.date32()) if is_daily else times
    if is_a_label or plain is None:
        return cells
    # A point is not decimal in the month 2024.10, nor in 1.200 where the file has decimal commas.
    has_decimal_points = not is_a_time and reader.decimal_mark([column], notation) != ","
    # A number with a leading zero, such as 007, is a code, and so is one too long for a float. So is any other whole
    # number of 11 digits or more, such as a bar code, which as a float would be written with an exponent.
    must_stay_text = r"^0[0-9]|^[0-9]{16}" + ("" if is_a_time else "|^[0-9]{11,}$")
    must_stay_text += "" if has_decimal_points else r"|\."
    if pc.match_substring_regex(cells, must_stay_text).true_count:
        return cells
    numbers = pa.array(plain, from_pandas=True)
    is_a_count = is_a_time and not (abs(plain) > _LARGEST_EXACT_INTEGER).any()
    return numbers.cast(pa.int64(), safe=False) if is_a_count else numbers
