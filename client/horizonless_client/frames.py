"""A pandas or polars frame, a pyarrow table or a dict of columns, behind one small interface."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any, Literal

import narwhals as nw

from horizonless_client.errors import InputError
from horizonless_client.values import aligned, listed, or_none

Kind = Literal["numbers", "booleans", "times", "other"]
# A narwhals Series, or what a dict holds.
Column = Any

# The key of a date index that has no name.
INDEX = "the index"


class Frame:
    def __init__(self, native: Any) -> None:
        self.native = native
        self._table: nw.DataFrame[Any] | None = None
        # A pandas frame's index, where it can serve as columns.
        self.index: dict[str, Column] = {}
        if isinstance(native, Mapping):
            first = next(iter(native.values()), None)
            self.native = {name: aligned(column, first, f"The column {name!r}") for name, column in native.items()}
            self.columns = {str(name): _wrapped(column) for name, column in self.native.items()}
            if len({len(column) for column in self.columns.values()}) > 1:
                sizes = ", ".join(f"{name!r} has {len(column)}" for name, column in self.columns.items())
                raise InputError(f"The columns differ in length: {sizes}. Give each an entry for every row.")
            return
        try:
            self._table = nw.from_native(native, eager_only=True)
        except TypeError:
            raise InputError(
                f"A {type(native).__name__} is no table. Send a pandas or polars frame (collect a lazy one), a "
                "pyarrow table or a dict of columns."
            ) from None
        except nw.exceptions.DuplicateError:
            raise InputError("Two columns have the same name. Give each its own.") from None
        self.columns = {str(column.name): column for column in self._table.iter_columns()}
        if (index := nw.maybe_get_index(self._table)) is not None:
            for place, name in enumerate(index.names):
                level = _wrapped(index.get_level_values(place).to_series())
                if name is not None or kind_of(level) == "times":
                    self.index[INDEX if name is None else str(name)] = level

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __contains__(self, name: str) -> bool:
        return name in self.columns or name in self.index

    def __getitem__(self, name: str) -> Column:
        return self.columns[name] if name in self.columns else self.index[name]

    def at(self, rows: Sequence[int], without: Sequence[str | None] = ()) -> "Frame":
        if self._table is None:
            kept = {name: column for name, column in self.native.items() if str(name) not in without}
            return Frame({name: _native(picked(_wrapped(column), rows)) for name, column in kept.items()})
        table = self._table[rows, :] if len(rows) else self._table.head(0)
        return Frame(table.drop([name for name in table.columns if name in without]).to_native())

    def with_columns(self, new: Mapping[str, Any]) -> Any:
        """The native frame with more columns of floats, each a list with None or an array with NaN."""
        if self._table is None:
            keeps_arrays = any(hasattr(column, "dtype") for column in self.native.values())
            return dict(self.native) | {name: x if keeps_arrays else as_list(x) for name, x in new.items()}
        backend = self._table.implementation
        series = [nw.new_series(name, values, nw.Float64(), backend=backend) for name, values in new.items()]
        return self._table.with_columns(
            each if backend.is_pandas_like() else each.fill_nan(None) for each in series
        ).to_native()


def kind_of(column: Column) -> Kind:
    if isinstance(column, nw.Series) and column.dtype != nw.Object:
        dtype = column.dtype
        if dtype in (nw.Date, nw.Datetime) or str(getattr(column.to_native(), "dtype", "")).startswith("period"):
            return "times"
        return "numbers" if dtype.is_numeric() else "booleans" if dtype == nw.Boolean else "other"
    code = getattr(getattr(column, "dtype", None), "kind", "O")
    if code != "O":
        return "numbers" if code in "fiu" else "booleans" if code == "b" else "times" if code == "M" else "other"
    first = next((value for value in column if or_none(value) is not None), 0)
    if type(first).__name__ == "bool":
        return "booleans"
    return "numbers" if isinstance(first, Number) else "times" if hasattr(first, "isoformat") else "other"


def picked(column: Column, rows: Sequence[int]) -> Column:
    if not len(rows):
        return column[:0]
    return column[rows] if hasattr(column, "dtype") else [column[row] for row in rows]


def as_list(column: Column) -> list[Any]:
    """With None for what is missing."""
    if getattr(getattr(column, "dtype", None), "kind", None) == "M":
        return list(column.astype("datetime64[us]").tolist())
    return list(map(or_none, column.to_list() if isinstance(column, nw.Series) else listed(column)))


def as_time(value: Any) -> Any:
    """An integer or ISO 8601 text, as the route takes a time."""
    moment = getattr(value, "start_time", value)
    if hasattr(moment, "isoformat"):
        return moment.isoformat()
    return int(value) if isinstance(value, Number) and value % 1 == 0 else value  # type: ignore[call-overload, operator]


def _wrapped(column: Any) -> Column:
    if isinstance(column, str) or not hasattr(column, "__len__"):
        raise InputError(f"A column is a list, an array or a Series, and not a {type(column).__name__}.")
    plain = column.to_series() if nw.dependencies.is_pandas_like_index(column) else column
    return nw.from_native(plain, series_only=True, pass_through=True)


def _native(column: Column) -> Any:
    return column.to_native() if isinstance(column, nw.Series) else column
