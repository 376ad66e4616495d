"""Columns of any kind: lists, arrays, pandas indexes, and the series of pandas, polars and pyarrow."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw


def take_rows(column: Any, rows: Sequence[int]) -> Any:
    if hasattr(column, "take"):
        return column.take(rows) if len(rows) else column[:0]
    return column[list(rows)] if hasattr(column, "dtype") else [column[row] for row in rows]


def concat_columns(columns: Sequence[Any]) -> Any:
    """One under another. Series of one library stay so, and anything else becomes a list."""
    parts = list(map(_wrapped, columns))
    if not all(isinstance(each, nw.Series) and each.implementation == parts[0].implementation for each in parts):
        return [cell for each in parts for cell in (each.to_list() if isinstance(each, nw.Series) else each)]
    # pandas finds a common type itself.
    if len({each.dtype for each in parts}) > 1 and not parts[0].implementation.is_pandas_like():
        common = _common_type([each.dtype for each in parts])
        parts = [each.cast(common) for each in parts]
    return nw.concat([each.alias("_").to_frame() for each in parts])["_"].to_native()


def _common_type(types: list[Any]) -> Any:
    types = [each for each in types if each != nw.Unknown] or types
    if all(each.is_temporal() for each in types):
        return next((each for each in types if each == nw.Datetime), types[0])
    if all(each.is_numeric() for each in types):
        return nw.Int64() if all(each.is_integer() for each in types) else nw.Float64()
    return nw.String()


def as_series(name: str, column: Any, backend: Any) -> "nw.Series[Any]":
    if isinstance(series := _wrapped(column), nw.Series) and series.implementation == backend:
        return nw.maybe_reset_index(series.alias(name))
    return nw.new_series(name, series.to_list() if isinstance(series, nw.Series) else series, backend=backend)


def unlabelled(column: Any) -> Any:
    """So that it pairs with others by position."""
    return column.array if hasattr(column, "iloc") else column


def _wrapped(column: Any) -> Any:
    column = column.to_series() if nw.dependencies.is_pandas_index(column) else column
    return nw.from_native(column, series_only=True, pass_through=True)
