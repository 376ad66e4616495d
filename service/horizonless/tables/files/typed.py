"""Converts a pyarrow table, or JSON columns, to a raw table. Every type becomes a number, a boolean, a date or text."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from horizonless.common.arrays import Floats
from horizonless.common.errors import quote
from horizonless.tables.files import pandas_periods
from horizonless.tables.files.raw_table import (
    Cells,
    RawTable,
    damaged,
    is_a_view,
    is_numeric,
    is_text,
    map_columns,
    to_plain_array,
    unclear,
    without_zero_decimals,
)


def cells_of_columns(columns: Any) -> dict[str, Cells]:
    """Convert a parsed JSON object of lists to a pyarrow array for each column. Any other shape is refused."""
    if not isinstance(columns, Mapping) or not all(isinstance(cells, list) for cells in columns.values()):
        raise damaged('The table is no object of columns. Send a list for each, as in {"y": [1, 2], "a": [1.1, 1.8]}.')
    return {name: _array_of_json(cells) for name, cells in columns.items()}


def raw_table_of_cells(columns: Mapping[str, Cells]) -> RawTable:
    """Make a raw table of named pyarrow arrays, which must be equally long."""
    first = next(iter(columns), "")
    for name, cells in columns.items():
        if len(cells) != len(columns[first]):
            sizes = f"{quote(first)} has {len(columns[first])}, and {quote(name)} has {len(cells)}"
            raise unclear(f"The columns differ in length: {sizes}. Give each an entry for every row.")
    return raw_table_of_arrow(pa.table(columns))


def raw_table_of_arrow(table: Any) -> RawTable:
    """Make a raw table of a pyarrow table, which it keeps so that a result can have the caller's own types."""
    if not table.num_columns:
        raise unclear("The table has no columns. Send one for the outcome, and one for each forecast.")
    table = _with_range_index(table)
    # pyarrow cannot select rows from a string view, which a result needs, so views become ordinary arrays.
    for column, kind in enumerate(table.schema.types):
        if is_a_view(kind):
            cells = to_plain_array(table.column(column))
            table = table.set_column(column, table.field(column).with_type(cells.type), cells)
    columns = map_columns(_as_basic_type, table.columns)
    for column, field in enumerate(table.schema):
        if (frequency := pandas_periods.frequency_of(field)) is not None:
            columns[column] = pandas_periods.starts(columns[column], frequency)
    return RawTable(table.column_names, columns, np.arange(len(table)), typed=table)


def with_column(raw: RawTable, name: str, values: Floats) -> tuple[RawTable, str]:
    """Add a column of values, (rows,), to the raw table. Return the new table, and the name that the column got.

    An apostrophe is appended to `name` for as long as another column has that name.
    """
    if len(values) != len(raw):
        raise unclear(f"There are {len(raw)} rows and {len(values)} {name}. Send one for each, with null if not known.")
    while raw.columns_named(name):
        name += "'"
    return replace(raw, header=[*raw.header, name], columns=[*raw.columns, pa.array(values)]), name


def _array_of_json(values: list[Any]) -> Cells:
    """A JSON list as an array. If its types are mixed or nested, every cell becomes text."""
    with suppress(pa.ArrowException, OverflowError):
        cells = pa.array(values)
        if not pa.types.is_nested(cells.type):
            return cells
    return pa.array([value if value is None or isinstance(value, str) else json.dumps(value) for value in values])


def _with_range_index(table: Any) -> Any:
    """Add a pandas RangeIndex, such as one of years, as a column. pandas stores such an index only in the metadata.

    The default index, which has no name and counts from 0, says nothing and is not added.
    """
    # Metadata of any other form means that there is no such index.
    with suppress(LookupError, TypeError, ValueError, OverflowError):
        metadata = json.loads(table.schema.metadata[b"pandas"])
        (index,) = metadata["index_columns"]
        name = index["name"] or "__index_level_0__"
        values = range(index["start"], index["stop"], index["step"])
        is_default = index["name"] is None and values == range(len(table))
        if not is_default and len(values) == len(table) and name not in table.column_names:
            entry = {"name": index["name"], "field_name": name, "pandas_type": "int64", "numpy_type": "int64"}
            metadata["index_columns"] = [name]
            metadata["columns"] = [*metadata["columns"], entry | {"metadata": None}]
            with_index = table.append_column(name, pa.array(values))
            return with_index.replace_schema_metadata({"pandas": json.dumps(metadata)})
    return table


def _as_basic_type(column: Any) -> Cells:
    """Convert a column of any Arrow type to numbers, booleans, dates or trimmed text.

    A nested type, such as a list, becomes the words "nested values" in every row, which no rule takes for numbers.
    """
    cells = to_plain_array(column)
    kind = cells.type
    if pa.types.is_float16(kind):
        return cells.cast(pa.float32())
    if is_numeric(cells) or pa.types.is_boolean(kind) or pa.types.is_date(kind):
        return cells
    if pa.types.is_timestamp(kind):
        return _with_a_known_zone(cells.cast(pa.timestamp("us", kind.tz), safe=False))
    if pa.types.is_decimal(kind):
        # Whole decimals stay text, since they may be ids that are too long for a float. The others go through text,
        # since the direct cast may miss the nearest float.
        texts = without_zero_decimals(cells.cast(pa.large_string()))
        return texts.cast(pa.float64()) if pc.match_substring(texts, ".").true_count else texts.fill_null("")
    if pa.types.is_duration(kind):
        return _spelled_out(cells.cast(pa.duration("s"), safe=False).cast(pa.int64()), "PT{}S".format)
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return _spelled_out(cells, lambda data: data.decode(errors="backslashreplace"))
    if not (is_text(cells) or pa.types.is_time(kind) or pa.types.is_null(kind)):
        return pa.repeat(pa.scalar("nested values", pa.large_string()), len(cells))
    return pc.utf8_trim_whitespace(cells.cast(pa.large_string()).fill_null(""))


def _with_a_known_zone(times: Cells) -> Cells:
    """Return the timestamps unchanged, or refuse them if pyarrow does not know their time zone."""
    try:
        pc.local_timestamp(pa.array([0], times.type))
    except pa.ArrowInvalid:
        raise unclear(
            f"The time zone {quote(times.type.tz)} is not known. Convert the column to one such as UTC."
        ) from None
    return times


def _spelled_out(cells: Cells, spell: Callable[[Any], str]) -> Cells:
    """The cells as text, calling `spell` once for each distinct value."""
    coded = cells.dictionary_encode()
    return pa.array(map(spell, coded.dictionary.to_pylist()), pa.large_string()).take(coded.indices).fill_null("")
