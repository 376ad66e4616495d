"""Converts a caller's values to the types of JSON. `conversions.py` applies these functions to each route's fields.

Callers pass lists, dicts, named tuples, dataclasses, database rows, and the containers of numpy, pandas, polars,
pyarrow and xarray. The client does not depend on those libraries, so it recognises their objects by their attributes.

One rule holds throughout: values that have labels are matched by their labels, or are refused. For example, a Series
with the index ["b", "a"] is never paired by position with the actions ["a", "b"]. The *default index* of pandas, which
is 0, 1, 2, …, counts as no labels, unless the other side has just those labels in another order.
"""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import fields, is_dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any
from uuid import UUID

# A value for each action: a sequence or an array by position; a mapping, a Series or a record by name.
Values = Mapping[Any, Any] | Iterable[Any]
# A row for each round: lists, a 2-D array, a frame or a dict of columns.
Rows = Iterable[Any]
# The same values once converted: a list by position, or a dict by name.
PerAction = list[Any] | dict[str, Any]

JSON_SCALARS = frozenset({str, int, float, bool, type(None)})
_JSON_NUMBERS = frozenset({int, float})
# A named tuple replaces a field name that is not a Python identifier by the field's position, such as `_2`.
_RENAMED_FIELD = re.compile(r"_\d+")


class InputError(ValueError):
    """The caller's values cannot be made into a request, so nothing was sent. The library turns this into `Refusal`."""


def as_json(value: Any) -> Any:
    """Convert a value and everything inside it to the types of JSON.

    A Series is treated as a column, and becomes a list without its labels. Use `per_action` first to keep the labels.
    """
    kind = type(value)
    # Plain values come first, and a plain list is not copied, because most requests hold nothing else.
    if kind in JSON_SCALARS:
        return value
    if kind is list:
        return value if JSON_SCALARS.issuperset(map(type, value)) else list(map(as_json, value))
    if kind is dict:
        keys = value if {str}.issuperset(map(type, value)) else unique_names(value)
        return dict(zip(keys, as_json(list(value.values())), strict=True))
    if not is_collection(value):
        return _json_scalar(value)
    value = unpack_record(value)
    return as_json(dict(value) if isinstance(value, Mapping) else as_list(value))


def _json_scalar(value: Any) -> Any:
    """Convert a single value, such as an enum, a date or a numpy or pyarrow scalar, to a type of JSON."""
    if isinstance(value, Enum):
        return as_json(value.value)
    if isinstance(value, str | UUID):
        return str(value)
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "as_py"):
        return as_json(value.as_py())
    _refuse_times(value)
    if type(value).__name__ == "NAType":
        # pandas.NA becomes NaN, so that the service refuses it and names the field. None would mean "left out".
        return float("nan")
    if hasattr(value, "tolist"):
        item = value.tolist()
        # `tolist` of numpy's longdouble returns another longdouble, so converting the result again would never end.
        if type(item) is not type(value):
            return as_json(item)
    if isinstance(value, Real | Decimal):
        return int(value) if isinstance(value, int) else float(value)
    raise InputError(f"A {type(value).__name__} has no place in a request. Send numbers, text, lists and dicts.")


def unpack_record(values: Any) -> Any:
    """Turn an object with named fields into a dict, so that the rest of this module has one kind of record to handle.

    This covers a named tuple, a dataclass, a pydantic model, a numpy record, a sqlite3 row and a frame of one row. Such
    a frame becomes a list if its columns are only numbered. An xarray becomes a Series. Other values are returned
    unchanged.
    """
    if type(values) in (list, dict) or not is_collection(values):
        return values
    values = without_xarray(values)
    if (columns := column_labels(values)) is not None:
        return _only_row(values, columns)
    if hasattr(values, "_fields"):
        return _named_tuple_as_dict(values)
    if is_dataclass(values):
        return {field.name: getattr(values, field.name) for field in fields(values)}
    if hasattr(values, "model_dump"):
        return values.model_dump()
    if field_names := numpy_record_fields(values):
        _check_one_row(values.size)
        return {name: values[name].item() for name in field_names}
    # A row of sqlite3 has `keys`, but it is not a mapping: iterating over it gives the values.
    if hasattr(values, "keys") and not hasattr(values, "items"):
        return dict(zip(unique_names(values.keys()), values, strict=True))
    return values


def _only_row(table: Any, columns: Any) -> PerAction:
    """The single row of a frame: a dict by column name, or a list if the columns are only numbered."""
    _check_one_row(len(table))
    column_names = unique_names(columns)
    cells = [as_list(table[column])[0] for column in columns]
    return cells if is_default_index(columns) else dict(zip(column_names, cells, strict=True))


def _check_one_row(rows: int) -> None:
    if rows != 1:
        remedy = "Send one row, or one column as a Series or a list."
        raise InputError(f"A table of {rows} rows came in place of one set of values. {remedy}")


def _named_tuple_as_dict(row: Any) -> PerAction:
    """A named tuple's values by field name. A tuple that has lost some of its names is refused."""
    cells = dict(zip(unique_names(row._fields), row, strict=True))
    # pandas' itertuples starts each row with its label.
    if type(row).__name__ == "Pandas" and row._fields[:1] == ("Index",):
        del cells["Index"]
    if any(map(_RENAMED_FIELD.fullmatch, cells)):
        raise InputError(
            "This named tuple has lost the names that are no Python identifiers, so its values cannot be matched. "
            "Send a dict, as from frame.to_dict('records'); or a list, to go by position."
        )
    return cells


def without_xarray(values: Any) -> Any:
    """Convert an xarray to the equivalent pandas object, and return any other value unchanged.

    pandas keeps only the index of each dimension. So an xarray whose labels are in another coordinate is refused, since
    its values would silently be paired by position.
    """
    if not hasattr(values, "dims") or not is_collection(values):
        return values
    labelled = {dimension for coordinate in values.coords.values() for dimension in coordinate.dims}
    if not labelled <= values.indexes.keys():
        raise InputError("This xarray has labels in a coordinate that is not its index. Make it so, with swap_dims.")
    return values.to_pandas()


def per_action(values: Values) -> PerAction:
    """Convert one value for each action: to a dict if the values have names, and otherwise to a list.

    Booleans become 0 and 1. A Series with the default index has no names, and so becomes a list.
    """
    values = unpack_record(values)
    if isinstance(values, Set):
        raise InputError("A set has no order, so its values cannot be matched to actions. Send a list or a dict.")
    if not hasattr(values, "items"):
        return _without_booleans(as_list(values))
    numbers = _without_booleans(list(values.values()) if isinstance(values, Mapping) else as_list(values))
    labels = list(values.keys())
    if not isinstance(values, Mapping) and is_default_index(labels):
        return numbers
    return dict(zip(unique_names(labels), numbers, strict=True))


def _without_booleans(numbers: list[Any]) -> list[Any]:
    """Replace True and False by 1 and 0, because the service does not accept a boolean as a number."""
    if _JSON_NUMBERS.issuperset(map(type, numbers)):
        return numbers
    return [int(value) if _is_boolean(value) else value for value in numbers]


def _is_boolean(value: Any) -> bool:
    """Whether the value is Python's boolean or numpy's. Both types are named "bool"."""
    return type(value).__name__ == "bool"


def action_labels(values: Any) -> list[str] | None:
    """The labels of a mapping, a record or a Series as text, even for a default index. None for a plain sequence."""
    values = unpack_record(values)
    return unique_names(values.keys()) if hasattr(values, "items") else None


def in_order_of(labels: list[str] | None, values: Values) -> PerAction:
    """Put labelled values in the order of `labels`, as a list.

    For example, {"b": 2, "a": 1} with the labels ["a", "b"] gives [1, 2]. If the values have no labels, or other
    labels, the result is that of `per_action`. So a plain sequence is then paired by position, and a dict with the
    wrong names stays a dict, which the service refuses.
    """
    plain = per_action(values)
    own_labels = action_labels(values)
    if labels is None or own_labels is None or set(own_labels) != set(labels):
        return plain
    by_label = plain if isinstance(plain, dict) else dict(zip(own_labels, plain, strict=True))
    return [by_label[label] for label in labels]


def per_expert(values: Values, experts: list[str] | int | None = None) -> PerAction:
    """Convert one value for each expert as `per_action` does, but with None for a missing value, such as NaN.

    `experts` gives the learner's experts: their names, or their count if they have no names. It decides how a Series
    with integer labels is read. With the experts ["0", "1", "2"], the index [0, 1] names two of them. With a count of
    2, the index [1, 0] gives positions, so the two values are swapped.
    """
    # `itertuples` of a frame whose columns are numbered gives named tuples with only the fields `_0`, `_1` and so on.
    has_no_names = hasattr(values, "_fields") and all(map(_RENAMED_FIELD.fullmatch, values._fields))
    values = list(values) if has_no_names and not isinstance(experts, list) else unpack_record(values)
    plain = per_action(values)
    if experts and pandas_index(values) is not None:
        matched = _matched_to_experts(values, experts)
        plain = plain if matched is None else matched
    if isinstance(plain, list):
        return [number_or_none(value) for value in plain]
    return {name: number_or_none(value) for name, value in plain.items()}


def _matched_to_experts(series: Any, experts: list[str] | int) -> PerAction | None:
    """A Series as a dict if its labels are names of experts, or as a list if they are all the positions. Else None."""
    by_label = dict(zip(unique_names(series.index), as_list(series), strict=True))
    if isinstance(experts, list):
        return by_label if by_label.keys() <= set(experts) else None
    if len(by_label) == experts and by_label.keys() == set(unique_names(range(experts))):
        return [by_label[str(position)] for position in range(experts)]
    return None


def available_actions(chosen: Any, actions: Any) -> Any:
    """Convert the field `available` to a list of names and positions.

    `actions` is a list of the actions' names, or a dict with those keys, if they have names. An integer is a position,
    unless an action has that integer as its name: with the actions ["7", "9"], 7 becomes "7".
    """
    if not is_collection(chosen) or isinstance(chosen, Mapping):
        return chosen
    known = set(actions) if isinstance(actions, list | dict) else set()
    return [str(name) if str(name) in known else name for name in as_list(chosen)]


def row_label(row: Any) -> Any:
    """The index label of a row that came from pandas' `iterrows` or `itertuples`. None for any other row."""
    return row.name if hasattr(row, "iloc") and row.ndim == 1 else getattr(row, "Index", None)


def positional_rows(rows: Rows, experts: list[str] | None) -> tuple[Any, list[str] | None]:
    """Convert a sequence of rows so that each row lists its values by position. Return the rows and the experts' names.

    A row with names is put in the order of `experts`, and loses its values under any other names. The default is the
    order in which the names first appear. For example, [{"a": 1}, {"b": 2}] gives [[1, None], [None, 2]] and
    ["a", "b"]. A numeric array is returned unchanged.
    """
    if _is_numeric_array(rows):
        return rows, experts
    plain = [per_expert(row, experts) if is_collection(row) else row for row in rows_as_list(rows)]
    if not any(isinstance(row, dict) for row in plain):
        return plain, experts
    found = list(dict.fromkeys(name for row in plain if isinstance(row, dict) for name in row))
    if experts and set(experts).isdisjoint(found):
        raise InputError("The rows have names, and none is an expert's. Rename them, or send lists to go by position.")
    experts = experts or found
    return [[row.get(name) for name in experts] if isinstance(row, dict) else row for row in plain], experts


def rows_as_list(rows: Any) -> list[Any]:
    """The rows of a sequence, as a list. numpy's records stay records, since `tolist` would drop their field names."""
    return list(rows) if numpy_record_fields(rows) else as_list(rows)


def align_outcomes(outcomes: Any, rows: Any) -> Any:
    """`align_rows` for the outcomes of a replay. A dict of columns has the index of its first pandas column."""
    like = first_labelled(rows.values()) if isinstance(rows, Mapping) else rows
    return align_rows(outcomes, like, "The outcomes")


def outcome_column(column: Any, rows: Rows | None) -> Any:
    """Convert the outcomes of a replay to a list or a numeric array, in the order of the forecasts' `rows`.

    A frame or a 2-D array with a single column is accepted too.
    """
    column = align_outcomes(without_xarray(column), rows)
    if getattr(column, "shape", ())[1:] == (1,):
        column = (column.to_numpy() if hasattr(column, "columns") else column)[:, 0]
    return column if _is_numeric_array(column) else list(map(number_or_none, as_list(column)))


def first_labelled(columns: Iterable[Any]) -> Any:
    """The first of the columns that is a pandas object, to whose rows the others are aligned. None if none is."""
    return next((column for column in columns if pandas_index(column) is not None), None)


def align_rows(column: Any, like: Any, what: str) -> Any:
    """Reorder a pandas column so that its rows match those of `like`, by their index labels.

    The column is returned unchanged if either side is not a pandas object. If the labels cannot be matched one to one,
    the rows are paired by position when either index is the default one, and are otherwise refused. `what` names the
    column in the message.
    """
    if isinstance(column, Mapping):
        raise InputError(f"{what} came as a dict, whose keys would be taken for numbers. Send a list or a Series.")
    index = pandas_index(column)
    wanted = pandas_index(like)
    if index is None or wanted is None or index.equals(wanted):
        return column
    if index.is_unique and wanted.is_unique and len(index) == len(wanted) and wanted.isin(index).all():
        return column.reindex(wanted)
    if not (is_default_index(index) or is_default_index(wanted)):
        raise InputError(
            f"{what} came with other labels than the rest, or with repeats in another order. Give "
            "all one index, or send lists to pair them by position."
        )
    return column


def array_as_json(values: Any) -> Any:
    """Convert a numeric array of one or two dimensions to lists, with None for NaN. Other values are unchanged."""
    if not _is_numeric_array(values):
        return values
    return [
        list(map(none_if_missing, row)) if isinstance(row, list) else none_if_missing(row) for row in values.tolist()
    ]


def as_list(values: Any) -> list[Any]:
    """Convert any sequence, array or series to a list of Python's own values. An array of times is refused."""
    if getattr(getattr(values, "dtype", None), "kind", None) in ("m", "M"):
        raise _time_is_no_number()
    return python_values(values)


def python_values(values: Any) -> list[Any]:
    """The items as a list. An array or a series is converted by its own library, so that they get Python's types."""
    for method in ("to_pylist", "tolist", "to_list"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def in_microseconds(times: Any) -> Any:
    """Cast numpy's dates or durations to microseconds.

    At that precision numpy converts them to Python's datetime and timedelta. In nanoseconds they would become integers.
    """
    return times.astype(f"{times.dtype.kind}8[us]")


def unique_names(labels: Iterable[Any]) -> list[str]:
    """Convert labels to text. Labels that become equal, such as 1 and "1", are refused."""
    if isinstance(labels, str):
        raise TypeError(f"Send names as a list, as in [{labels!r}], and not as one string.")
    texts = [str(label) for label in labels]
    if len(set(texts)) < len(texts):
        raise InputError("Two actions have the same name. Give each its own.")
    return texts


def expert_names(experts: Any) -> list[str]:
    """The names that a caller means by `experts`: the values given, or the index if they are a Series of weights."""
    labels = pandas_index(experts)
    holds_weights = labels is not None and experts.dtype.kind == "f" and not is_default_index(labels)
    return unique_names(labels if holds_weights else experts)


def number_or_none(value: Any) -> Any:
    """Convert a cell that should be a number: a missing value becomes None, and a boolean becomes 0 or 1.

    A date or a duration is refused. Any other value is returned unchanged, for the service to accept or refuse.
    """
    if type(value) is float:
        return value if value == value else None
    _refuse_times(value)
    if is_collection(value):
        return value
    return int(value) if _is_boolean(value) else none_if_missing(value)


def none_if_missing(value: Any) -> Any:
    """None for NaN, NaT and pandas.NA, and otherwise the value. NA is found by its type, as it cannot be compared."""
    return None if type(value).__name__ == "NAType" or value != value else value


def is_collection(value: Any) -> bool:
    """Whether the value holds other values, by position or by name. Text, bytes and 0-D arrays do not."""
    if type(value) in JSON_SCALARS or isinstance(value, str | bytes):
        return False
    if type(value) in (list, dict) or numpy_record_fields(value):
        return True
    if is_dataclass(value) or column_labels(value) is not None:
        return not isinstance(value, type)
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def pandas_index(values: Any) -> Any:
    """The index of a pandas Series or frame. None for any other value."""
    return values.index if hasattr(values, "iloc") else None


def numpy_record_fields(values: Any) -> tuple[str, ...]:
    """The field names of a numpy record, or of an array of records. The result is empty for any other value."""
    return getattr(getattr(values, "dtype", None), "names", None) or ()


def column_labels(values: Any) -> Any:
    """The column labels of a pandas or polars frame, or of a pyarrow table. None for any other value."""
    if len(getattr(values, "shape", ())) != 2:
        return None
    return getattr(values, "column_names", getattr(values, "columns", None))


def _is_numeric_array(values: Any) -> bool:
    """Whether the value is a numpy array of numbers, which the library can use without converting each cell."""
    return type(values).__name__ == "ndarray" and values.dtype.kind in "fiu" and values.ndim > 0


def _refuse_times(value: Any) -> None:
    """Refuse a date or a duration. numpy would otherwise turn it into an integer, in a unit that nobody chose."""
    if isinstance(value, date | timedelta) or type(value).__name__ in ("datetime64", "timedelta64"):
        raise _time_is_no_number()


def _time_is_no_number() -> InputError:
    return InputError("Dates and durations are not numbers. Convert them to the unit that you mean, such as days.")


def is_default_index(labels: Iterable[Any]) -> bool:
    """Whether the labels are 0, 1, 2, … in order, as pandas numbers the rows or columns that were given no labels."""
    # A RangeIndex is checked without visiting each label.
    if hasattr(labels, "step"):
        return range(labels.start, labels.stop, labels.step) == range(len(labels))  # type: ignore[attr-defined, arg-type]
    return all(label == position for position, label in enumerate(labels))


def without_none(fields: dict[str, Any]) -> dict[str, Any]:
    """Drop the fields whose value is None, so that the service applies its defaults to them."""
    return {name: value for name, value in fields.items() if value is not None}
