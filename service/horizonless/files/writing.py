"""Writes a table as Parquet or CSV, by the ending of its name."""

import gzip
from contextlib import nullcontext, suppress
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from horizonless.files.sheet import Cells, is_text


def write_table(table: Any, file: BinaryIO, name: str) -> None:
    if name.lower().endswith((".parquet", ".pq")):
        parquet.write_table(table, file)
        return
    names = _as_text(pa.array(table.column_names)).to_pylist()
    with gzip.GzipFile("", "wb", 6, file) if name.lower().endswith(".gz") else nullcontext(file) as stream:
        csv.write_csv(pa.table(list(map(_for_a_spreadsheet, table.columns)), names), stream)


def _for_a_spreadsheet(cells: Cells) -> Cells:
    if pa.types.is_timestamp(cells.type):
        # This fails only where a fraction of a second would be lost.
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.timestamp("s", cells.type.tz))
    return _as_text(cells) if is_text(cells) else cells


def _as_text(cells: Cells) -> Cells:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return pc.replace_substring_regex(cells, r"^(\s*[=+\-@]|[\t\r])", r"'\1")


def joined(tables: list[Any]) -> Any:
    """One under another. A column whose types cannot be reconciled becomes text."""
    first, last = tables[0].schema, tables[-1].schema
    for name in set(first.names) & set(last.names):
        try:
            pa.unify_schemas([pa.schema([each.field(name)]) for each in (first, last)], promote_options="permissive")
        except pa.ArrowException:
            kinds = [each.field(name).type for each in (first, last)]
            stamps = list(filter(pa.types.is_timestamp, kinds))
            common = stamps[0] if stamps and any(map(pa.types.is_date, kinds)) else pa.string()
            tables = [t.set_column(t.schema.get_field_index(name), name, t[name].cast(common)) for t in tables]
    return pa.concat_tables(tables, promote_options="permissive")
