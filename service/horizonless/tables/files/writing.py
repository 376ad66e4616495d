"""Writes a pyarrow table as Parquet or CSV."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from horizonless.tables.files import pandas_periods
from horizonless.tables.files.concat import as_text, in_seconds
from horizonless.tables.files.raw_table import Cells, is_text, to_plain_array


def write_parquet(table: Any, file: Any) -> None:
    # Floats get no dictionary encoding, which is slow to build and saves nothing when the values all differ.
    coded = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    parquet.write_table(table, file, use_dictionary=coded)


def write_csv(table: Any, file: Any) -> None:
    """Write CSV that is safe to open in a spreadsheet: no name or cell of text can run as a formula."""
    columns = [_for_a_spreadsheet(field, column) for field, column in zip(table.schema, table.columns, strict=True)]
    csv.write_csv(pa.table(columns, _guarded(pa.array(table.column_names)).to_pylist()), file)


def _for_a_spreadsheet(field: Any, column: Any) -> Cells:
    """Prepare a column for CSV. Numbers, booleans and dates keep their types, and the rest becomes guarded text."""
    cells = to_plain_array(column)
    if pa.types.is_decimal(cells.type):
        return cells
    if is_text(cells) or pandas_periods.frequency_of(field) or not pa.types.is_primitive(cells.type):
        return _guarded(as_text(field, cells))
    return in_seconds(cells)


def _guarded(cells: Cells) -> Cells:
    """Put an apostrophe before each cell that starts like a formula, so that a spreadsheet shows it as text."""
    return pc.replace_substring_regex(cells, r"^(\s*[=+\-@]|[\t\r])", r"'\1")
