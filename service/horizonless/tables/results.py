"""A table's rows on their way back: as they were sent, or as they were read."""

import re
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from horizonless.common.arrays import Floats, Ints, first_rows
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files.concat import concat_tables, with_pandas_metadata_updated
from horizonless.tables.files.raw_table import Cells, is_text, text_of
from horizonless.tables.forecast_table import Instants
from horizonless.tables.forecasts import Forecasts

_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")
_KEYS = ("series", "time", "cutoff", "lead", "level")


def as_sent(read: Forecasts, rows: Ints, new: Mapping[str, Floats]) -> Any:
    """Those rows of the result as a pyarrow table, with the new columns in place of any of their names."""
    tables = read.tables
    roles = read.roles.names
    table = reduce(concat_tables, (_typed(*each, roles) for each in zip(tables.readers, tables.numbers, strict=True)))
    if read.inferred is not None:
        table = _with_cutoffs(table, read, read.inferred)
    dropped = {*new, *roles.get("model", ()), *roles.get("value", ())}
    table = table.drop_columns([name for name in table.column_names if name in dropped])
    if len(rows) < len(table):
        table = table.take(read.source[rows])
    for name, values in new.items():
        table = table.append_column(name, pa.array(values, from_pandas=True))
    return table


def _with_cutoffs(table: Any, read: Forecasts, inferred: Ints) -> Any:
    (time,) = read.roles.names["time"]
    (cutoff,) = read.roles.names["cutoff"]
    places = np.arange(len(table))
    both = concat_tables(*(table.select([name]).rename_columns([cutoff]) for name in (cutoff, time)))
    places[read.source[inferred >= 0]] = len(table) + read.source[inferred[inferred >= 0]]
    filled = table.set_column(table.column_names.index(cutoff), both.field(cutoff), both[cutoff].take(places))
    return with_pandas_metadata_updated(filled, table.schema)


def as_read(read: Forecasts, rows: Ints) -> dict[str, Cells]:
    """What the rules made of those rows, for a caller that draws them and holds no rule itself."""
    table = read.table
    columns = {}
    if table.series is not None and (names := read.roles.names.get("series") or read.roles.names.get("group")):
        firsts = read.source[first_rows(table.series)]
        parts = zip(*(map(str, _cells(read, name, firsts)) for name in names), strict=True)
        columns["series"] = pa.array(map(", ".join, parts), pa.large_string()).take(table.series[rows])
    for name, instants in (("time", table.times), ("cutoff", table.cutoffs)):
        columns |= {} if instants is None else {name: _of_instants(instants.at(rows))}
    for name, values in (("level", table.levels), ("outcome", table.outcomes)):
        columns |= {} if values is None else {name: pa.array(values[rows], from_pandas=True)}
    return columns


def pending_keys(read: Forecasts, rows: Ints) -> dict[str, list[Any]]:
    """The cells that name those rows, by role. A role of several columns has a list in each row."""
    found: dict[str, list[Any]] = {}
    for role, names in ((role, read.roles.names[role]) for role in _KEYS if role in read.roles.names):
        columns = [_cells(read, name, read.source[rows]) for name in names]
        found[role] = columns[0] if len(columns) == 1 else list(map(list, zip(*columns, strict=True)))
    if read.inferred is not None:
        times = _cells(read, read.roles.names["time"][0], read.source[read.inferred[rows]])
        pairs = zip(read.inferred[rows].tolist(), times, found["cutoff"], strict=True)
        found["cutoff"] = [own if source < 0 else time for source, time, own in pairs]
    if read.table.levels is not None:
        found["level"] = read.table.levels[rows].tolist()
    return found


def _cells(read: Forecasts, name: str, rows: Ints) -> list[Any]:
    """Numbers or text, and None where a cell is empty."""
    cells = np.full(len(rows), None)
    start = 0
    for reader in read.tables.readers:
        own = (rows >= start) & (rows < start + len(reader))
        for column in reader.raw.named(name)[:1]:
            some = reader.raw.columns[column].take(rows[own] - start)
            texts = text_of(some)
            is_whole = pa.types.is_integer(some.type)
            cells[own] = some.to_pylist() if is_whole else [text or None for text in texts]
        start += len(reader)
    return list(cells)


def _of_instants(instants: Instants) -> Cells:
    values = instants.values if instants.calendar == "integers" else instants.values.view("datetime64[us]")
    return pa.array(values, mask=~instants.given)


def _typed(reader: ColumnReader, numbers: Mapping[str, Floats], roles: Mapping[str, list[str]]) -> Any:
    """A table that came with types keeps them. Text becomes numbers or dates where that loses nothing."""
    raw = reader.raw
    names = [
        name if raw.named(name)[0] == column and name else f"column {column + 1}"
        for column, name in enumerate(raw.header)
    ]
    if raw.typed is not None:
        table = raw.typed if len(raw) == len(raw.typed) else raw.typed.take(raw.lines)
        is_same = table.column_names == names[: table.num_columns]
        return table if is_same else table.rename_columns(names[: table.num_columns])
    labels = {name for role in ("series", "group", "model") for name in roles.get(role, ())}
    times = {name for role in ("time", "cutoff") for name in roles.get(role, ())}
    columns = {
        name: pa.array(numbers[name], from_pandas=True)
        if name in numbers
        else _cells_typed(reader, column, name in labels, name in times)
        for column, name in enumerate(names)
        if raw.header[column] or reader.sample_cells(column)
    }
    return pa.table(columns)


def _cells_typed(reader: ColumnReader, column: int, is_a_label: bool, is_a_time: bool) -> Cells:
    cells = reader.raw.columns[column]
    plain = reader.plain(column)
    if not is_text(cells):
        return cells
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    if is_a_time and plain is None and all(map(_PLAIN_TIME.fullmatch, reader.sample_cells(column))):
        times = pa.array(next(iter(reader.dates(column).values())), from_pandas=True)
        is_daily = pc.max(pc.binary_length(cells)).as_py() == len("2024-12-31")
        return times.cast(pa.date32()) if is_daily else times
    # 007 is a code, and so is a number too long for a float. 2024.10 is a month.
    as_written = r"^0[0-9]|^[0-9]{16}" + (r"|\." if is_a_time else "")
    if is_a_label or plain is None or pc.match_substring_regex(cells, as_written).true_count:
        return cells
    numbers = pa.array(plain, from_pandas=True)
    return numbers.cast(pa.int64(), safe=False) if is_a_time and not (abs(plain) > 2**53).any() else numbers
