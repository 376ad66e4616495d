"""One interface to a caller's table: a pandas or polars frame, a pyarrow table, or a dict of columns.

`Frame` converts the table to JSON or Arrow for the service, and adds the results to the table in its original kind.
Only the types of cells are converted here. The service decides what each column means.

The functions at the end work on single columns: lists, arrays, pandas indexes, and the series of those three libraries.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from math import isfinite, isinf
from numbers import Integral, Real
from typing import Any

import narwhals as nw

from horizonless_client.shared.values import (
    JSON_SCALARS,
    InputError,
    align_outcomes,
    align_rows,
    column_labels,
    first_labelled,
    in_microseconds,
    is_default_index,
    none_if_missing,
    pandas_index,
    python_values,
)

# An unnamed level of a pandas index becomes a column with a name such as `__index_level_0__`, as it does in Parquet.
UNNAMED_INDEX_PREFIX = "__index_level_"
_REPEATED_COLUMN = "Two columns have the same name. Give each its own."


class Frame:
    """A caller's table of any supported kind.

    Attributes:
        native: The table as the caller's own kind of object.
        columns: The columns by name, followed by the levels of a pandas index, which may hold the times or the series.
        width: The count of real columns, without the levels of the index.
        has_index: Whether the table has a pandas index that carries information, unlike the default 0, 1, 2, ….
    """

    def __init__(self, native: Any) -> None:
        self.native = native
        # narwhals gives the three libraries one API. This stays None for a dict of columns, which it does not wrap.
        self._narwhals_frame: nw.DataFrame[Any] | None = None
        if isinstance(native, Mapping):
            first = first_labelled(native.values())
            self.native = {name: align_rows(column, first, f"The column {name!r}") for name, column in native.items()}
            self.columns = {str(name): _checked_column(column) for name, column in self.native.items()}
            if len({len(column) for column in self.columns.values()}) > 1:
                sizes = ", ".join(f"{name!r} has {len(column)}" for name, column in self.columns.items())
                raise InputError(f"The columns differ in length: {sizes}. Give each an entry for every row.")
            self.width = len(native)
            index = pandas_index(first)
        else:
            self._narwhals_frame = _as_narwhals_frame(native)
            self.columns = {str(column.name): column.to_native() for column in self._narwhals_frame.iter_columns()}
            self.width = len(self._narwhals_frame.columns)
            index = pandas_index(native)
        if len(self.columns) < self.width:
            raise InputError(_REPEATED_COLUMN)
        self.add_index(index)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def add_index(self, index: Any) -> None:
        """Add the levels of a pandas index to `columns`, under the names that they would have in a Parquet file."""
        self.has_index = index is not None and (index.name is not None or not is_default_index(index))
        if self.has_index:
            for place, name in enumerate(index.names):
                key = f"{UNNAMED_INDEX_PREFIX}{place}__" if name is None else str(name)
                self.columns.setdefault(key, index.get_level_values(place))

    def as_lists(self) -> dict[str, list[Any]]:
        """The columns as lists of JSON values."""
        return {name: _column_as_json(column) for name, column in self.columns.items()}

    def as_arrow(self) -> Any:
        """The columns as a pyarrow table. pyarrow is imported on demand, since the client does not require it."""
        import pyarrow as pa

        if isinstance(self.native, pa.Table) and list(self.columns) == self.native.column_names:
            return self.native
        return pa.table({name: _column_as_arrow(column) for name, column in self.columns.items()})

    def take(self, rows: Sequence[int], without: Sequence[str | None]) -> "Frame":
        """A frame of the given rows, without the columns that `without` names."""
        if self._narwhals_frame is None:
            kept = {name: column for name, column in self.native.items() if str(name) not in without}
            return Frame({name: take_rows(column, rows) for name, column in kept.items()})
        table = self._narwhals_frame
        if table.implementation.is_pyarrow():
            table = nw.from_native(_without_views(self.native))
        table = table[rows, :] if len(rows) else table.head(0)
        return Frame(table.drop([name for name in table.columns if str(name) in without]).to_native())

    def with_float_columns(self, new: Mapping[str, Any]) -> Any:
        """The native table with more columns of floats. Each new column is a list with None, or an array with NaN."""
        if self._narwhals_frame is None:
            # A dict of plain lists gets plain lists back.
            holds_arrays = any(hasattr(column, "dtype") for column in self.native.values())
            if not holds_arrays:
                new = {name: _column_as_json(column) for name, column in new.items()}
            return {**self.native, **new}
        backend = self._narwhals_frame.implementation
        series = [nw.new_series(name, values, nw.Float64(), backend=backend) for name, values in new.items()]
        if not backend.is_pandas_like():
            # In polars and pyarrow a missing value is null, and NaN would count as a number.
            series = [column.fill_nan(None) for column in series]
        return self._narwhals_frame.with_columns(series).to_native()

    def with_key_columns(self, keys: Mapping[str, Any], alone: bool = False) -> "Frame":
        """A frame with more columns of any type, such as series names or times. With `alone`, it has only those."""
        if self._narwhals_frame is None:
            kept = {} if alone else dict(self.native)
            return Frame(kept | {name: without_index(column) for name, column in keys.items()})
        series = {name: as_series(name, column, self._narwhals_frame.implementation) for name, column in keys.items()}
        table = nw.from_dict(series) if alone else self._narwhals_frame.with_columns(series.values())
        return Frame(table.to_native())


def replay_table(rows: Any, outcomes: Any, experts: Any) -> tuple[Frame, Any] | None:
    """Wrap the rows of a replay as a `Frame`, and return it with the experts. None if the rows are not a table.

    A frame or a dict of columns is a table. Rows without an index of their own take the outcomes' pandas index, unless
    that is the default one, since it may hold the dates that set their order. A 2-D array becomes a table only if
    there is such an index to take.

    The experts are returned as given, except that a table with numbered columns and no `experts` gets its count of
    columns.
    """
    index = pandas_index(outcomes)
    if index is not None and is_default_index(index):
        index = None
    labels = column_labels(rows)
    if labels is None and index is not None and getattr(rows, "ndim", None) == 2:
        labels = range(rows.shape[1])
        rows = dict(enumerate(rows.T))
    elif labels is None and not isinstance(rows, Mapping):
        return None
    frame = Frame(rows)
    if isinstance(experts, int) or (labels is not None and is_default_index(labels)):
        _name_by_position(frame, experts)
        experts = experts or frame.width
    if frame.has_index or index is None or len(index) != len(frame):
        return frame, experts
    # Outcomes that were matched to the rows by label are in the rows' order, so their old index no longer fits.
    if align_outcomes(outcomes, rows) is outcomes:
        frame.add_index(index)
    return frame, experts


def _name_by_position(frame: Frame, experts: list[str] | int | None) -> None:
    """Rename the columns to the experts' names in order, or else to "0", "1", …. Index levels keep their names."""
    count = len(experts) if isinstance(experts, list) else (experts or frame.width)
    if count != frame.width:
        raise InputError(f"There are {frame.width} columns. Name an expert for each.")
    names = experts if isinstance(experts, list) else [str(position) for position in range(count)]
    index_names = list(frame.columns)[frame.width :]
    frame.columns = dict(zip(names + index_names, frame.columns.values(), strict=True))


def _as_narwhals_frame(native: Any) -> "nw.DataFrame[Any]":
    """Wrap a pandas, polars or pyarrow table. Any other value is refused, with a message that lists the kinds."""
    try:
        return nw.from_native(native, eager_only=True)
    except TypeError:
        raise InputError(
            f"A {type(native).__name__} is no table. Send a pandas or polars frame (collect a lazy one), a pyarrow "
            "table or a dict of columns."
        ) from None
    except nw.exceptions.DuplicateError:
        raise InputError(_REPEATED_COLUMN) from None


def _without_views(table: Any) -> Any:
    """Cast a pyarrow table's `string_view` and `binary_view` columns to plain types, so that `take` works on them."""
    for place, field in enumerate(table.schema):
        if str(field.type) in ("string_view", "binary_view"):
            cells = table.column(place).cast(f"large_{str(field.type).removesuffix('_view')}")
            table = table.set_column(place, field.with_type(cells.type), cells)
    return table


def _checked_column(column: Any) -> Any:
    """Return an entry of a dict of columns, after checking that it is a sequence of one dimension."""
    if isinstance(column, str) or not hasattr(column, "__len__") or getattr(column, "ndim", 1) != 1:
        raise InputError(
            f"A column is a list, an array of one dimension or a Series, and not this {type(column).__name__}."
        )
    return column


def _column_as_arrow(column: Any) -> Any:
    """Convert a column to a pyarrow array.

    Three ways are tried in turn: the column's own type; a type inferred from its cells as JSON values; and text.
    """
    import pyarrow as pa

    kind = getattr(column, "dtype", getattr(column, "type", "object"))
    # pyarrow infers the type of Python objects from the first cell. After a date, it would drop a date-time's time.
    holds_objects = str(kind).lower() == "object"
    # Parquet cannot hold the intervals that pd.cut makes.
    value_kind = getattr(getattr(kind, "categories", None), "dtype", kind)
    holds_intervals = str(value_kind).startswith("interval")
    if not holds_objects and not holds_intervals:
        if isinstance(column, pa.Array | pa.ChunkedArray):
            return column
        with suppress(pa.ArrowException, TypeError):
            return column.to_arrow() if hasattr(column, "to_arrow") else pa.array(column, from_pandas=True)
    cells = _column_as_json(column)
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(cells)
    return pa.array([None if cell is None else str(cell) for cell in cells])


def _column_as_json(column: Any) -> list[Any]:
    """Convert a column to a list of JSON values, with None for a missing value and ISO 8601 text for a time."""
    if type(column).__name__ == "ndarray" and column.dtype.kind in "mM":
        column = in_microseconds(column)
    cells = python_values(column)
    if not JSON_SCALARS.issuperset(map(type, cells)):
        cells = list(map(_json_cell, cells))
    return [_non_finite_as_json(cell) if type(cell) is float and not isfinite(cell) else cell for cell in cells]


def _non_finite_as_json(value: float) -> str | None:
    """JSON has no NaN or infinity. NaN becomes null, and an infinity becomes text, which the service refuses by row."""
    return str(value) if isinf(value) else None


def _json_cell(cell: Any) -> Any:
    """Convert one cell of any type to a JSON value. A type with no better form becomes its text."""
    if type(cell).__name__ in ("datetime64", "timedelta64"):
        cell = in_microseconds(cell)
    cell = cell.item() if getattr(cell, "ndim", None) == 0 else cell
    if type(cell) in JSON_SCALARS:
        return cell
    if not hasattr(cell, "__len__") and none_if_missing(cell) is None:
        return None
    if isinstance(cell, timedelta):
        return f"PT{cell.total_seconds():.0f}S"
    # A pandas period stands for its start.
    moment = getattr(cell, "start_time", cell)
    if hasattr(moment, "isoformat"):
        return moment.isoformat()
    # A whole Decimal becomes an int, because it may be an id with more digits than a float can hold.
    if isinstance(cell, Integral) or (isinstance(cell, Decimal) and cell.is_finite() and cell == int(cell)):
        return int(cell)
    return float(cell) if isinstance(cell, Real | Decimal) else str(cell)


def take_rows(column: Any, rows: Sequence[int]) -> Any:
    """Select rows of a column by position. A series or an array keeps its kind, and anything else gives a list."""
    if hasattr(column, "take"):
        # An empty list has no integer type, so not every library's `take` accepts it.
        return column.take(rows) if len(rows) else column[:0]
    if hasattr(column, "dtype"):
        return column[list(rows)]
    return [column[row] for row in rows]


def concat_columns(columns: Sequence[Any]) -> Any:
    """Join columns end to end. Series from one library give a series of that library, and any others give a list."""
    parts = list(map(_as_narwhals, columns))
    if not all(isinstance(part, nw.Series) and part.implementation == parts[0].implementation for part in parts):
        return [cell for part in parts for cell in _plain_cells(part)]
    # polars and pyarrow refuse to join different types, whereas pandas finds a common type itself.
    if len({part.dtype for part in parts}) > 1 and not parts[0].implementation.is_pandas_like():
        common = _common_type([part.dtype for part in parts])
        parts = [part.cast(common) for part in parts]
    # narwhals concatenates only frames.
    return nw.concat([part.alias("_").to_frame() for part in parts])["_"].to_native()


def _common_type(types: list[Any]) -> Any:
    """A narwhals type that can hold all of `types`. A column of only nulls has the type Unknown, which is ignored."""
    types = [kind for kind in types if kind != nw.Unknown] or types
    if all(kind.is_temporal() for kind in types):
        return next((kind for kind in types if kind == nw.Datetime), types[0])
    if all(kind.is_numeric() for kind in types):
        return nw.Int64() if all(kind.is_integer() for kind in types) else nw.Float64()
    return nw.String()


def as_series(name: str, column: Any, backend: Any) -> "nw.Series[Any]":
    """Convert any column to a named series of the library `backend`, without a pandas index of its own."""
    series = _as_narwhals(column)
    if isinstance(series, nw.Series) and series.implementation == backend:
        return nw.maybe_reset_index(series.alias(name))
    return nw.new_series(name, _plain_cells(series), backend=backend)


def _plain_cells(column: Any) -> Any:
    """Undo `_as_narwhals`: a narwhals series becomes a list, and a list or an array stays as it is."""
    return column.to_list() if isinstance(column, nw.Series) else column


def without_index(column: Any) -> Any:
    """A column without its pandas index, so that it pairs with other columns by position."""
    return column.array if hasattr(column, "iloc") else column


def _as_narwhals(column: Any) -> Any:
    """A series or an index as a narwhals series. A list or an array stays as it is."""
    column = column.to_series() if nw.dependencies.is_pandas_index(column) else column
    return nw.from_native(column, series_only=True, pass_through=True)
