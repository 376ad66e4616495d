"""Columns of different types, one under another. No value changes: at worst, both become text."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from horizonless.common.errors import Refusal, quote
from horizonless.tables.files import dates, periods
from horizonless.tables.files.raw_table import Cells, is_text, to_plain_array, without_zero_decimals


def concat_tables(first: Any, second: Any) -> Any:
    """The columns of two tables. One that a table lacks is empty there."""
    fields = []
    columns = []
    for name in dict.fromkeys(first.column_names + second.column_names):
        own = [each.field(name) for each in (first, second) if name in each.column_names]
        pairs = [
            (x.field(name), x[name])
            if name in x.column_names
            else (own[0], pa.chunked_array([pa.nulls(len(x), own[0].type)]))
            for x in (first, second)
        ]
        field, column = _joined_column(pairs)
        fields.append(field)
        columns.append(column)
    table = pa.table(columns, pa.schema(fields, first.schema.metadata))
    return with_pandas_metadata_updated(table, first.schema)


def concat_columns(parts: Sequence[Cells]) -> Cells:
    """The first of their types that holds every value, or else text."""
    for kind in dict.fromkeys(each.type for each in parts if not pa.types.is_null(each.type) or len(parts) == 1):
        with suppress(pa.ArrowException):
            return pa.chunked_array([_cast(each, kind) for each in parts], kind)
    return pa.chunked_array([in_seconds(each).cast(pa.large_string()) for each in parts])


def as_text(field: Any, column: Any) -> Cells:
    cells = to_plain_array(column)
    if (frequency := periods.frequency_of(field)) is not None:
        cells = periods.as_text(cells, frequency)
    try:
        return in_seconds(cells).cast(pa.large_string())
    except pa.ArrowException:
        detail = f"The column {quote(field.name)} cannot be written as text. Drop it, or ask for Parquet."
        raise Refusal("unsupported", detail) from None


def in_seconds(cells: Cells) -> Cells:
    if pa.types.is_timestamp(cells.type):
        # This fails only where a fraction of a second would be lost.
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.timestamp("s", cells.type.tz))
    return cells


def _joined_column(pairs: list[tuple[Any, Any]]) -> tuple[Any, Cells]:
    (field, column), (other, more) = pairs
    frequency = periods.frequency_of(field)
    is_coded = pa.types.is_dictionary(field.type)
    if frequency == periods.frequency_of(other) and field.type == other.type and not is_coded:
        return field.with_nullable(True), pa.chunked_array([*column.chunks, *more.chunks], field.type)
    cells = [to_plain_array(column), to_plain_array(more)]
    if frequency and not is_coded and (counts := _as_periods(other, cells[1], frequency)) is not None:
        return field.with_nullable(True), pa.chunked_array(
            [*column.chunks, counts if field.type == counts.type else field.type.wrap_array(counts)]
        )
    if frequency or periods.frequency_of(other):
        cells = [as_text(*pair) for pair in pairs]
    try:
        both = concat_columns(cells)
        # With room for more categories than either had.
        both = both.combine_chunks().dictionary_encode() if is_coded else both
    except pa.ArrowException:
        detail = f"The column {quote(field.name)} has another type in the future than in the table. Give both one type."
        raise Refusal("unsupported", detail) from None
    return pa.field(field.name, both.type), both


def _as_periods(field: Any, cells: Cells, frequency: str) -> Cells | None:
    found = {} if periods.frequency_of(field) else dates.readings(cells)
    if is_text(cells) and frequency.startswith("Q-") and pc.match_substring(cells, "Q").true_count:
        # 2013Q4 names a quarter of the table's own fiscal year, and was read as the calendar's.
        frequency = "Q-DEC"
    return periods.starting_at(found[None], frequency) if None in found else None


def _cast(cells: Cells, kind: Any) -> Cells:
    """Raises if a value would change."""
    if pa.types.is_floating(cells.type) and cells.type != kind:
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    if cells.type == kind or cells.null_count == len(cells):
        return cells if cells.type == kind else pa.nulls(len(cells), kind)
    if is_text(cells) or pa.types.is_string(kind) or pa.types.is_large_string(kind):
        cells = in_seconds(cells).cast(pa.large_string())
        if not is_text(pa.nulls(0, kind)) and pc.match_substring_regex(cells, "^0[0-9x]").true_count:
            raise pa.ArrowInvalid("007 is a code")
        return (without_zero_decimals(cells) if pa.types.is_integer(kind) else cells).cast(kind)
    if (
        _family(kind) != _family(cells.type)
        or not pc.all(pc.equal((found := cells.cast(kind)).cast(cells.type), cells)).as_py()
    ):
        raise pa.ArrowInvalid(kind)
    return found


def _family(kind: Any) -> tuple[bool, ...]:
    """Arrow would cast a date to a number, and give it a zone."""
    return pa.types.is_boolean(kind), pa.types.is_temporal(kind), bool(getattr(kind, "tz", None))


def with_pandas_metadata_updated(table: Any, before: Any) -> Any:
    """pandas trusts its own note of each column's type, so that must not outlive the type."""
    with suppress(LookupError, TypeError, ValueError):
        about = json.loads(table.schema.metadata[b"pandas"])
        for each in (each for each in about["columns"] if each["field_name"] in before.names):
            if table.field(each["field_name"]).type != before.field(each["field_name"]).type:
                each.update(pandas_type="object", numpy_type="object", metadata=None)
        return table.replace_schema_metadata(table.schema.metadata | {b"pandas": json.dumps(about)})
    return table
