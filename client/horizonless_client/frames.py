"""A pandas or polars frame, a pyarrow table or a dict of columns, on its way out and back. Only types are changed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from math import isinf
from numbers import Integral, Real
from typing import Any

import narwhals as nw

from horizonless_client.columns import as_series, take_rows, unlabelled
from horizonless_client.errors import InputError
from horizonless_client.values import aligned, are_positions, column_labels, labels_of, or_none

_PLAIN = {str, int, float, bool, type(None)}


class Frame:
    def __init__(self, native: Any) -> None:
        self.native = native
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
        return {name: _as_json(column) for name, column in self.columns.items()}

    def as_arrow(self) -> Any:
        import pyarrow as pa

        if isinstance(self.native, pa.Table) and list(self.columns) == self.native.column_names:
            return self.native
        return pa.table({name: _as_arrow(column) for name, column in self.columns.items()})

    def at(self, rows: Sequence[int], without: Sequence[str | None]) -> "Frame":
        if self._table is None:
            kept = {name: column for name, column in self.native.items() if str(name) not in without}
            return Frame({name: take_rows(column, rows) for name, column in kept.items()})
        table = nw.from_native(_without_views(self.native)) if self._table.implementation.is_pyarrow() else self._table
        table = table[rows, :] if len(rows) else table.head(0)
        return Frame(table.drop([name for name in table.columns if str(name) in without]).to_native())

    def with_columns(self, new: Mapping[str, Any]) -> Any:
        """The native frame with more columns of floats, each a list with None or an array with NaN."""
        if self._table is None:
            keeps_arrays = any(hasattr(column, "dtype") for column in self.native.values())
            return dict(self.native) | {name: x if keeps_arrays else _as_json(x) for name, x in new.items()}
        backend = self._table.implementation
        series = [nw.new_series(name, values, nw.Float64(), backend=backend) for name, values in new.items()]
        return self._table.with_columns(
            each if backend.is_pandas_like() else each.fill_nan(None) for each in series
        ).to_native()

    def with_keys(self, keys: Mapping[str, Any], alone: bool = False) -> "Frame":
        """With more columns, of any type; or with those alone."""
        if self._table is None:
            return Frame(({} if alone else dict(self.native)) | {name: unlabelled(x) for name, x in keys.items()})
        series = {name: as_series(name, column, self._table.implementation) for name, column in keys.items()}
        table = nw.from_dict(series) if alone else self._table.with_columns(series.values())
        return Frame(table.to_native())


def replay_table(rows: Any, outcomes: Any, experts: Any) -> tuple[Frame, Any] | None:
    """A replay's rows, with their index or else that of the outcomes; and its experts. None for bare arrays."""
    index = None if labels_of(outcomes) is None or are_positions(outcomes.index) else outcomes.index
    labels = column_labels(rows)
    if labels is None and index is not None and getattr(rows, "ndim", None) == 2:
        labels = range(rows.shape[1])
        rows = dict(enumerate(rows.T))
    elif labels is None and not isinstance(rows, Mapping):
        return None
    frame = Frame(rows)
    if isinstance(experts, int) or (labels is not None and are_positions(labels)):
        if frame.width != (len(experts) if isinstance(experts, list) else experts or frame.width):
            raise InputError(f"There are {frame.width} columns. Name an expert for each.")
        names = experts if isinstance(experts, list) else list(map(str, range(frame.width)))
        frame.columns = dict(zip(names + list(frame.columns)[frame.width :], frame.columns.values(), strict=True))
        experts = experts or frame.width
    if not frame.has_index and index is not None and len(index) == len(frame):
        frame.add_index(index)
    return frame, experts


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
    """pyarrow cannot take rows of a view."""
    for place, field in enumerate(table.schema):
        if str(field.type) in ("string_view", "binary_view"):
            cells = table.column(place).cast(f"large_{str(field.type).removesuffix('_view')}")
            table = table.set_column(place, field.with_type(cells.type), cells)
    return table


def _checked(column: Any) -> Any:
    if isinstance(column, str) or not hasattr(column, "__len__") or getattr(column, "ndim", 1) != 1:
        raise InputError(
            f"A column is a list, an array of one dimension or a Series, and not this {type(column).__name__}."
        )
    return column


def _as_arrow(column: Any) -> Any:
    import pyarrow as pa

    # Given Python's objects, pyarrow goes by the first, and would cut the time from a date-time that follows a date.
    # Intervals, which pd.cut makes, become their text: Parquet cannot hold them as categories.
    kind = getattr(column, "dtype", getattr(column, "type", "object"))
    values = getattr(getattr(kind, "categories", None), "dtype", kind)
    if str(kind).lower() != "object" and not str(values).startswith("interval"):
        with suppress(pa.ArrowException, TypeError):
            is_arrow = isinstance(column, pa.Array | pa.ChunkedArray)
            return (
                column
                if is_arrow
                else column.to_arrow()
                if hasattr(column, "to_arrow")
                else pa.array(column, from_pandas=True)
            )
    cells = _as_json(column)
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(cells)
    return pa.array([cell if cell is None else str(cell) for cell in cells])


def _as_json(column: Any) -> list[Any]:
    if type(column).__name__ == "ndarray" and column.dtype.kind in "mM":
        column = column.astype(f"{column.dtype.kind}8[us]")
    method = next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(column, name)), None)
    cells = list(column) if method is None else getattr(column, method)()
    if not _PLAIN.issuperset(map(type, cells)):
        cells = list(map(_plain, cells))
    return [
        cell if type(cell) is not float else None if cell != cell else str(cell) if isinf(cell) else cell
        for cell in cells
    ]


def _plain(cell: Any) -> Any:
    """As JSON can hold it."""
    if type(cell).__name__ in ("datetime64", "timedelta64"):
        cell = cell.astype(f"{cell.dtype.kind}8[us]")
    cell = cell.item() if getattr(cell, "ndim", None) == 0 else cell
    if type(cell) in _PLAIN:
        return cell
    if not hasattr(cell, "__len__") and or_none(cell) is None:
        return None
    if isinstance(cell, timedelta):
        return f"PT{cell.total_seconds():.0f}S"
    if hasattr(moment := getattr(cell, "start_time", cell), "isoformat"):
        return moment.isoformat()
    # A whole Decimal may be an id, too long for a float.
    if isinstance(cell, Integral) or (isinstance(cell, Decimal) and cell.is_finite() and cell == int(cell)):
        return int(cell)
    return float(cell) if isinstance(cell, Real | Decimal) else str(cell)
