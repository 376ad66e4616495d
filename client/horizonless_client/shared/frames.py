"""A pandas or polars frame, a pyarrow table or a dict of columns, on its way out and back. Only types are changed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from math import isfinite, isinf
from numbers import Integral, Real
from typing import Any

import narwhals as nw

from horizonless_client.shared.values import InputError, aligned, are_positions, column_labels, labels_of, or_none

_PLAIN = {str, int, float, bool, type(None)}


class Frame:
    """The caller's table, which is `native`, behind one interface.

    `columns` has its columns by name, and then the levels of any pandas index. `width` counts only the former.
    """

    def __init__(self, native: Any) -> None:
        self.native = native
        # None for a dict of columns.
        self._table: nw.DataFrame[Any] | None = None
        if isinstance(native, Mapping):
            first = next(iter(native.values()), None)
            self.native = {name: aligned(column, first, f"The column {name!r}") for name, column in native.items()}
            self.columns = {str(name): _checked(column) for name, column in self.native.items()}
            if len({len(column) for column in self.columns.values()}) > 1:
                sizes = ", ".join(f"{name!r} has {len(column)}" for name, column in self.columns.items())
                raise InputError(f"The columns differ in length: {sizes}. Give each an entry for every row.")
            self.width = len(native)
            index = labels_of(first)
        else:
            self._table = _as_table(native)
            self.columns = {str(column.name): column.to_native() for column in self._table.iter_columns()}
            self.width = len(self._table.columns)
            index = labels_of(native)
        if len(self.columns) < self.width:
            raise InputError("Two columns have the same name. Give each its own.")
        self.add_index(index)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def add_index(self, index: Any) -> None:
        """The levels of a pandas index are columns, under the names that they would have in Parquet."""
        self.has_index = index is not None and (index.name is not None or not are_positions(index))
        if self.has_index:
            for place, name in enumerate(index.names):
                key = f"__index_level_{place}__" if name is None else str(name)
                self.columns.setdefault(key, index.get_level_values(place))

    def as_lists(self) -> dict[str, list[Any]]:
        """The columns as JSON can hold them."""
        return {name: _as_json(column) for name, column in self.columns.items()}

    def as_arrow(self) -> Any:
        import pyarrow as pa

        if isinstance(self.native, pa.Table) and list(self.columns) == self.native.column_names:
            return self.native
        return pa.table({name: _as_arrow(column) for name, column in self.columns.items()})

    def at(self, rows: Sequence[int], without: Sequence[str | None]) -> "Frame":
        """Those rows, less the columns named in `without`."""
        if self._table is None:
            kept = {name: column for name, column in self.native.items() if str(name) not in without}
            return Frame({name: take_rows(column, rows) for name, column in kept.items()})
        table = nw.from_native(_without_views(self.native)) if self._table.implementation.is_pyarrow() else self._table
        table = table[rows, :] if len(rows) else table.head(0)
        return Frame(table.drop([name for name in table.columns if str(name) in without]).to_native())

    def with_columns(self, new: Mapping[str, Any]) -> Any:
        """The native frame with more columns of floats, each a list with None or an array with NaN."""
        if self._table is None:
            holds_arrays = any(hasattr(column, "dtype") for column in self.native.values())
            if not holds_arrays:
                new = {name: _as_json(column) for name, column in new.items()}
            return {**self.native, **new}
        backend = self._table.implementation
        series = [nw.new_series(name, values, nw.Float64(), backend=backend) for name, values in new.items()]
        if not backend.is_pandas_like():
            # polars and pyarrow tell NaN from a missing value.
            series = [column.fill_nan(None) for column in series]
        return self._table.with_columns(series).to_native()

    def with_keys(self, keys: Mapping[str, Any], alone: bool = False) -> "Frame":
        """With more columns, of any type; or with those alone."""
        if self._table is None:
            kept = {} if alone else dict(self.native)
            return Frame(kept | {name: unlabelled(column) for name, column in keys.items()})
        series = {name: as_series(name, column, self._table.implementation) for name, column in keys.items()}
        table = nw.from_dict(series) if alone else self._table.with_columns(series.values())
        return Frame(table.to_native())


def replay_table(rows: Any, outcomes: Any, experts: Any) -> tuple[Frame, Any] | None:
    """A replay's rows as a frame, and its experts. None for bare arrays, which have no columns to interpret.

    Rows with no index of their own take that of the outcomes, which may hold their dates.
    """
    index = labels_of(outcomes)
    if index is not None and are_positions(index):
        index = None
    labels = column_labels(rows)
    if labels is None and index is not None and getattr(rows, "ndim", None) == 2:
        labels = range(rows.shape[1])
        rows = dict(enumerate(rows.T))
    elif labels is None and not isinstance(rows, Mapping):
        return None
    frame = Frame(rows)
    if isinstance(experts, int) or (labels is not None and are_positions(labels)):
        _name_by_position(frame, experts)
        experts = experts or frame.width
    if not frame.has_index and index is not None and len(index) == len(frame):
        frame.add_index(index)
    return frame, experts


def _name_by_position(frame: Frame, experts: list[str] | int | None) -> None:
    """Give the columns the experts' names in order, or else their positions. The levels of an index keep theirs."""
    count = len(experts) if isinstance(experts, list) else experts or frame.width
    if count != frame.width:
        raise InputError(f"There are {frame.width} columns. Name an expert for each.")
    names = experts if isinstance(experts, list) else [str(position) for position in range(count)]
    index_names = list(frame.columns)[frame.width :]
    frame.columns = dict(zip(names + index_names, frame.columns.values(), strict=True))


def _as_table(native: Any) -> "nw.DataFrame[Any]":
    try:
        return nw.from_native(native, eager_only=True)
    except TypeError:
        raise InputError(
            f"A {type(native).__name__} is no table. Send a pandas or polars frame (collect a lazy one), a pyarrow "
            "table or a dict of columns."
        ) from None
    except nw.exceptions.DuplicateError:
        raise InputError("Two columns have the same name. Give each its own.") from None


def _without_views(table: Any) -> Any:
    """A pyarrow table with plain types in place of views, of which pyarrow cannot take rows."""
    for place, field in enumerate(table.schema):
        if str(field.type) in ("string_view", "binary_view"):
            cells = table.column(place).cast(f"large_{str(field.type).removesuffix('_view')}")
            table = table.set_column(place, field.with_type(cells.type), cells)
    return table


def _checked(column: Any) -> Any:
    """The same column, unless it is none, which is refused."""
    if isinstance(column, str) or not hasattr(column, "__len__") or getattr(column, "ndim", 1) != 1:
        raise InputError(
            f"A column is a list, an array of one dimension or a Series, and not this {type(column).__name__}."
        )
    return column


def _as_arrow(column: Any) -> Any:
    """A column as a pyarrow array: in its own type if it has one, or else through JSON's values, or else as text."""
    import pyarrow as pa

    kind = getattr(column, "dtype", getattr(column, "type", "object"))
    # pyarrow types Python's objects by the first, and would cut the time from a date-time that follows a date.
    holds_objects = str(kind).lower() == "object"
    # Parquet cannot hold the intervals that pd.cut makes.
    value_kind = getattr(getattr(kind, "categories", None), "dtype", kind)
    holds_intervals = str(value_kind).startswith("interval")
    if not holds_objects and not holds_intervals:
        if isinstance(column, pa.Array | pa.ChunkedArray):
            return column
        with suppress(pa.ArrowException, TypeError):
            return column.to_arrow() if hasattr(column, "to_arrow") else pa.array(column, from_pandas=True)
    cells = _as_json(column)
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(cells)
    return pa.array([None if cell is None else str(cell) for cell in cells])


def _as_json(column: Any) -> list[Any]:
    """A column as a list of JSON's values."""
    if type(column).__name__ == "ndarray" and column.dtype.kind in "mM":
        column = _in_microseconds(column)
    method = next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(column, name)), None)
    cells = list(column) if method is None else getattr(column, method)()
    if not _PLAIN.issuperset(map(type, cells)):
        cells = list(map(_plain, cells))
    return [_non_finite(cell) if type(cell) is float and not isfinite(cell) else cell for cell in cells]


def _non_finite(value: float) -> str | None:
    """JSON has neither. NaN is a missing value, and an infinity goes as text, for the service to refuse by its row."""
    return str(value) if isinf(value) else None


def _in_microseconds(times: Any) -> Any:
    """numpy converts nanoseconds to integers, and microseconds to Python's dates and durations."""
    return times.astype(f"{times.dtype.kind}8[us]")


def _plain(cell: Any) -> Any:
    """One cell as JSON can hold it."""
    if type(cell).__name__ in ("datetime64", "timedelta64"):
        cell = _in_microseconds(cell)
    cell = cell.item() if getattr(cell, "ndim", None) == 0 else cell
    if type(cell) in _PLAIN:
        return cell
    if not hasattr(cell, "__len__") and or_none(cell) is None:
        return None
    if isinstance(cell, timedelta):
        return f"PT{cell.total_seconds():.0f}S"
    # A pandas period stands for its start.
    moment = getattr(cell, "start_time", cell)
    if hasattr(moment, "isoformat"):
        return moment.isoformat()
    # A whole Decimal may be an id, too long for a float.
    if isinstance(cell, Integral) or (isinstance(cell, Decimal) and cell.is_finite() and cell == int(cell)):
        return int(cell)
    return float(cell) if isinstance(cell, Real | Decimal) else str(cell)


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
