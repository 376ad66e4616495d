"""Concatenates tables whose columns may differ in type, such as a table and its future.

No value changes. If neither column's own type holds the values of both, they become text.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from horizonless.common.errors import Refusal, quote
from horizonless.tables.files import dates, pandas_periods
from horizonless.tables.files.raw_table import Cells, is_text, to_plain_array, without_zero_decimals

# A float64 holds every whole number of this many digits.
_EXACT_DIGITS = 15


class _Column(NamedTuple):
    """A pyarrow column with its field, which may say that it holds pandas' periods."""

    field: Any
    cells: Cells


def concat_tables(first: Any, second: Any) -> Any:
    """Append the rows of one pyarrow table to another. A column that one table lacks is null in that table's rows."""
    columns = []
    for name in dict.fromkeys(first.column_names + second.column_names):
        columns.append(_concat(_column_or_nulls(first, name, second), _column_or_nulls(second, name, first)))
    schema = pa.schema([column.field for column in columns], first.schema.metadata)
    table = pa.table([column.cells for column in columns], schema)
    return with_pandas_metadata_updated(table, first.schema)


def _column_or_nulls(table: Any, name: str, other: Any) -> _Column:
    """The table's column of that name, or else nulls of the type that it has in the other table."""
    if name in table.column_names:
        return _Column(table.field(name), table[name])
    field = other.field(name)
    return _Column(field, pa.chunked_array([pa.nulls(len(table), field.type)]))


def concat_columns(parts: Sequence[Cells]) -> Cells:
    """Join the parts into one column, in the first of their types that holds every value, or else as text."""
    kinds = [part.type for part in parts if not pa.types.is_null(part.type) or len(parts) == 1]
    for kind in dict.fromkeys(kinds):
        with suppress(pa.ArrowException):
            return pa.chunked_array([_cast(part, kind) for part in parts], kind)
    return pa.chunked_array([in_seconds(part).cast(pa.large_string()) for part in parts])


def as_text(field: Any, column: Any) -> Cells:
    """A column as text, with periods as pandas prints them. A type that has no text is refused."""
    cells = to_plain_array(column)
    if (frequency := pandas_periods.frequency_of(field)) is not None:
        cells = pandas_periods.as_text(cells, frequency)
    try:
        return in_seconds(cells).cast(pa.large_string())
    except pa.ArrowException:
        detail = f"The column {quote(field.name)} cannot be written as text. Drop it, or ask for Parquet."
        raise Refusal("unsupported", detail) from None


def in_seconds(cells: Cells) -> Cells:
    """Cast timestamps to whole seconds if that loses nothing, so that their text does not end in .000000.

    Cells of any other type are returned as they are.
    """
    if pa.types.is_timestamp(cells.type):
        # This fails only where a fraction of a second would be lost.
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.timestamp("s", cells.type.tz))
    return cells


def _concat(upper: _Column, lower: _Column) -> _Column:
    """Append the lower column to the upper one, keeping the upper one's type where the values allow.

    Dates under pandas' periods become periods, if each is the start of one. A categorical column stays categorical.
    """
    field = upper.field
    frequency = pandas_periods.frequency_of(field)
    lower_frequency = pandas_periods.frequency_of(lower.field)
    is_categorical = pa.types.is_dictionary(field.type)
    if frequency == lower_frequency and field.type == lower.field.type and not is_categorical:
        cells = pa.chunked_array([*upper.cells.chunks, *lower.cells.chunks], field.type)
        return _Column(field.with_nullable(True), cells)
    parts = [to_plain_array(upper.cells), to_plain_array(lower.cells)]
    if frequency and not lower_frequency and not is_categorical:
        counts = _as_periods(parts[1], frequency)
        if counts is not None:
            chunk = counts if field.type == counts.type else field.type.wrap_array(counts)
            return _Column(field.with_nullable(True), pa.chunked_array([*upper.cells.chunks, chunk]))
    if frequency or lower_frequency:
        parts = [as_text(*upper), as_text(*lower)]
    try:
        cells = concat_columns(parts)
        if is_categorical:
            # A new dictionary has room for more categories than either had.
            cells = cells.combine_chunks().dictionary_encode()
    except pa.ArrowException:
        detail = f"The column {quote(field.name)} has another type in the future than in the table. Give both one type."
        raise Refusal("unsupported", detail) from None
    return _Column(pa.field(field.name, cells.type), cells)


def _as_periods(cells: Cells, frequency: str) -> Cells | None:
    """Convert dates to pandas' counts of periods of that frequency. None unless each date is the start of a period."""
    found = dates.readings(cells)
    if is_text(cells) and frequency.startswith("Q-") and pc.match_substring(cells, "Q").true_count:
        # Text such as 2013Q4 names a quarter of the table's own fiscal year, but was parsed as a calendar quarter.
        # pandas gives that name the same count in every fiscal calendar, so counting calendar quarters is right.
        frequency = "Q-DEC"
    return pandas_periods.starting_at(found[None], frequency) if None in found else None


def _cast(cells: Cells, kind: Any) -> Cells:
    """Cast the cells to the pyarrow type `kind`. Raise an `ArrowException` if any value would change."""
    if cells.type == kind:
        return cells
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), kind)
    to_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    if is_text(cells) or to_text:
        texts = in_seconds(cells).cast(pa.large_string())
        # Text is parsed, unless a leading zero shows that it is a code.
        if not to_text and pc.match_substring_regex(texts, "^0[0-9x]").true_count:
            raise pa.ArrowInvalid("007 is a code")
        if pa.types.is_integer(kind):
            texts = without_zero_decimals(texts)
        if pa.types.is_floating(kind) and not _fit_in_floats(texts, kind):
            raise pa.ArrowInvalid("digits would be lost")
        return texts.cast(kind)
    if _family(kind) != _family(cells.type):
        raise pa.ArrowInvalid(kind)
    converted = cells.cast(kind)
    if not pc.all(pc.equal(converted.cast(cells.type), cells)).as_py():
        raise pa.ArrowInvalid(kind)
    return converted


def _fit_in_floats(texts: Cells, kind: Any) -> bool:
    """Whether floats of that type keep the digits of numbers that are written as text."""
    if pc.match_substring_regex(texts, f"^-?[0-9]{{{_EXACT_DIGITS + 1},}}$").true_count:
        return False
    exact = texts.cast(pa.float64())
    printed_again = texts.cast(kind).cast(pa.large_string()).cast(pa.float64())
    return not pc.or_(pc.equal(exact, printed_again), pc.is_nan(exact)).false_count


def _family(kind: Any) -> tuple[bool, ...]:
    """The properties that two pyarrow types must share for a cast to keep the meaning of the values.

    Without this check, Arrow would cast a date to a number, or give a zone to a time that has none.
    """
    return pa.types.is_boolean(kind), pa.types.is_temporal(kind), bool(getattr(kind, "tz", None))


def with_pandas_metadata_updated(table: Any, old_schema: Any) -> Any:
    """Reset pandas' metadata for each column whose type differs from that in `old_schema`.

    pandas records each column's dtype in the table's metadata, and would cast a changed column back to that dtype.
    """
    with suppress(LookupError, TypeError, ValueError):
        metadata = json.loads(table.schema.metadata[b"pandas"])
        for entry in metadata["columns"]:
            name = entry["field_name"]
            if name in old_schema.names and table.field(name).type != old_schema.field(name).type:
                entry.update(pandas_type="object", numpy_type="object", metadata=None)
        return table.replace_schema_metadata(table.schema.metadata | {b"pandas": json.dumps(metadata)})
    return table
