"""Columns of any kind: lists, arrays, pandas indexes, and the series of pandas, polars and pyarrow."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw


def take_rows(column: Any, rows: Sequence[int]) -> Any:
    """Those rows of a column, in the column's own kind."""
    if hasattr(column, "take"):
        return column.take(rows) if len(rows) else column[:0]
    return column[list(rows)] if hasattr(column, "dtype") else [column[row] for row in rows]


def concat_columns(columns: Sequence[Any]) -> Any:
    """One under another. Series of one library stay so, and anything else becomes a list."""
    parts = list(map(_wrapped, columns))
    if not all(isinstance(part, nw.Series) and part.implementation == parts[0].implementation for part in parts):
        return [cell for part in parts for cell in _unwrapped_cells(part)]
    # pandas finds a common type itself.
    if len({part.dtype for part in parts}) > 1 and not parts[0].implementation.is_pandas_like():
        common = _common_type([part.dtype for part in parts])
        parts = [part.cast(common) for part in parts]
    # narwhals concatenates only frames.
    return nw.concat([part.alias("_").to_frame() for part in parts])["_"].to_native()


def _common_type(types: list[Any]) -> Any:
    """A type that holds them all. A column of only nulls has an unknown type, and fits any."""
    types = [kind for kind in types if kind != nw.Unknown] or types
    if all(kind.is_temporal() for kind in types):
        return next((kind for kind in types if kind == nw.Datetime), types[0])
    if all(kind.is_numeric() for kind in types):
        return nw.Int64() if all(kind.is_integer() for kind in types) else nw.Float64()
    return nw.String()


def as_series(name: str, column: Any, backend: Any) -> "nw.Series[Any]":
    """Any column as a named series of that library, with no index of its own."""
    series = _wrapped(column)
    if isinstance(series, nw.Series) and series.implementation == backend:
        return nw.maybe_reset_index(series.alias(name))
    return nw.new_series(name, _unwrapped_cells(series), backend=backend)


def _unwrapped_cells(column: Any) -> Any:
    return column.to_list() if isinstance(column, nw.Series) else column


def unlabelled(column: Any) -> Any:
    """A column without its pandas index, so that it pairs with others by position."""
    return column.array if hasattr(column, "iloc") else column


def _wrapped(column: Any) -> Any:
    """A series or an index as a narwhals series. A list or an array stays as it is."""
    column = column.to_series() if nw.dependencies.is_pandas_index(column) else column
    return nw.from_native(column, series_only=True, pass_through=True)
