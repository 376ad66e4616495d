"""Callers' values as JSON, without importing numpy or pandas. Whatever has names goes by its names, or is refused.

`conversions.py` applies these to the fields of each route.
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
PerAction = list[Any] | dict[str, Any]

_JSON_SCALARS = frozenset({str, int, float, bool, type(None)})
_JSON_NUMBERS = frozenset({int, float})
# What a named tuple calls a field whose own name is no Python identifier.
_RENAMED_FIELD = re.compile(r"_\d+")


class InputError(ValueError):
    """The values cannot be made into a request. Nothing was sent."""


def as_json(value: Any) -> Any:
    """With only the types of JSON, all the way down. A Series is a column here, so its labels are left out."""
    kind = type(value)
    if kind in _JSON_SCALARS:
        return value
    if kind is list:
        return value if _JSON_SCALARS.issuperset(map(type, value)) else list(map(as_json, value))
    if kind is dict:
        keys = value if {str}.issuperset(map(type, value)) else names(value)
        return dict(zip(keys, as_json(list(value.values())), strict=True))
    if not is_many(value):
        return _json_scalar(value)
    value = unpacked(value)
    return as_json(dict(value) if isinstance(value, Mapping) else listed(value))


def _json_scalar(value: Any) -> Any:
    """One value of any type as JSON has it."""
    if isinstance(value, Enum):
        return as_json(value.value)
    if isinstance(value, str | UUID):
        return str(value)
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "as_py"):
        return as_json(value.as_py())
    _check_is_no_time(value)
    if type(value).__name__ == "NAType":
        # The service refuses a NaN by its field, and would take None for a field that was left out.
        return float("nan")
    if hasattr(value, "tolist"):
        item = value.tolist()
        # numpy's longdouble converts to itself.
        if type(item) is not type(value):
            return as_json(item)
    if isinstance(value, Real | Decimal):
        return int(value) if isinstance(value, int) else float(value)
    raise InputError(f"A {type(value).__name__} has no place in a request. Send numbers, text, lists and dicts.")


def unpacked(values: Any) -> Any:
    """A record, or a table of one row, as a mapping or a Series. Anything else stays as it is."""
    if type(values) in (list, dict) or not is_many(values):
        return values
    values = without_xarray(values)
    if (columns := column_labels(values)) is not None:
        return _only_row(values, columns)
    if hasattr(values, "_fields"):
        return _named_tuple(values)
    if is_dataclass(values):
        return {field.name: getattr(values, field.name) for field in fields(values)}
    if hasattr(values, "model_dump"):
        return values.model_dump()
    if field_names := record_names(values):
        _check_one_row(values.size)
        return {name: values[name].item() for name in field_names}
    # A row of sqlite3 has keys, though it is no mapping.
    if hasattr(values, "keys") and not hasattr(values, "items"):
        return dict(zip(names(values.keys()), values, strict=True))
    return values


def _only_row(table: Any, columns: Any) -> PerAction:
    """The one row of a frame: by name, or by position if its columns are only numbered."""
    _check_one_row(len(table))
    column_names = names(columns)
    cells = [listed(table[column])[0] for column in columns]
    return cells if are_positions(columns) else dict(zip(column_names, cells, strict=True))


def _check_one_row(rows: int) -> None:
    if rows != 1:
        remedy = "Send one row, or one column as a Series or a list."
        raise InputError(f"A table of {rows} rows came in place of one set of values. {remedy}")


def _named_tuple(row: Any) -> PerAction:
    cells = dict(zip(names(row._fields), row, strict=True))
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
    """An xarray as a pandas object, and anything else as it is. Labels that pandas would lose are refused."""
    if not hasattr(values, "dims") or not is_many(values):
        return values
    labelled = {dimension for coordinate in values.coords.values() for dimension in coordinate.dims}
    if not labelled <= values.indexes.keys():
        raise InputError("This xarray has labels in a coordinate that is not its index. Make it so, with swap_dims.")
    return values.to_pandas()


def per_action(values: Values) -> PerAction:
    """One value for each action: a dict if the values have names, and else a list. Booleans become 0 and 1."""
    values = unpacked(values)
    if isinstance(values, Set):
        raise InputError("A set has no order, so its values cannot be matched to actions. Send a list or a dict.")
    if not hasattr(values, "items"):
        return _without_booleans(listed(values))
    numbers = _without_booleans(list(values.values()) if isinstance(values, Mapping) else listed(values))
    labels = list(values.keys())
    if not isinstance(values, Mapping) and are_positions(labels):
        return numbers
    return dict(zip(names(labels), numbers, strict=True))


def _without_booleans(numbers: list[Any]) -> list[Any]:
    if _JSON_NUMBERS.issuperset(map(type, numbers)):
        return numbers
    return [int(value) if _is_boolean(value) else value for value in numbers]


def _is_boolean(value: Any) -> bool:
    """Python's or numpy's, which have the same name."""
    return type(value).__name__ == "bool"


def action_labels(values: Any) -> list[str] | None:
    """The values' labels as text, even those of a default index. None for a plain sequence."""
    values = unpacked(values)
    return names(values.keys()) if hasattr(values, "items") else None


def in_order_of(labels: list[str] | None, values: Values) -> PerAction:
    """A list in the order of `labels`. Values whose names are not those stay a dict, for the caller to refuse.

    A plain sequence pairs by position. So does a default index, unless its numbers are the labels.
    """
    plain = per_action(values)
    own_labels = action_labels(values)
    if labels is None or own_labels is None or set(own_labels) != set(labels):
        return plain
    by_label = plain if isinstance(plain, dict) else dict(zip(own_labels, plain, strict=True))
    return [by_label[label] for label in labels]


def per_expert(values: Values, experts: list[str] | int | None = None) -> PerAction:
    """As `per_action`, with None for an absent expert. A Series labelled with the learner's `experts` goes by label.

    `experts` are their names, or their number if they have no names.
    """
    # A row of a frame whose columns are numbered is a named tuple with no real names.
    has_no_names = hasattr(values, "_fields") and all(map(_RENAMED_FIELD.fullmatch, values._fields))
    values = list(values) if has_no_names and not isinstance(experts, list) else unpacked(values)
    plain = per_action(values)
    labels = labels_of(values)
    if experts and labels is not None:
        by_label = dict(zip(names(labels), listed(values), strict=True))
        if isinstance(experts, list):
            if by_label.keys() <= set(experts):
                plain = by_label
        elif len(by_label) == experts and by_label.keys() == set(names(range(experts))):
            plain = [by_label[str(position)] for position in range(experts)]
    if isinstance(plain, list):
        return [number(value) for value in plain]
    return {name: number(value) for name, value in plain.items()}


def available(chosen: Any, actions: Any) -> Any:
    """The chosen actions as a list. An integer is a position, unless one of the `actions` has it as its name."""
    if not is_many(chosen) or isinstance(chosen, Mapping):
        return chosen
    known = set(actions) if isinstance(actions, list | dict) else set()
    return [str(name) if str(name) in known else name for name in listed(chosen)]


def row_label(row: Any) -> Any:
    """The index label of a row from pandas' iterrows or itertuples, or else None."""
    return row.name if hasattr(row, "iloc") and row.ndim == 1 else getattr(row, "Index", None)


def table(rows: Rows, experts: list[str] | None) -> tuple[Any, list[str] | None]:
    """Rows that are no frame, as lists or as an array of numbers; and the experts' names."""
    if _holds_numbers(rows):
        return rows, experts
    plain = [per_expert(row, experts) if is_many(row) else row for row in records(rows)]
    if not any(isinstance(row, dict) for row in plain):
        return plain, experts
    found = list(dict.fromkeys(name for row in plain if isinstance(row, dict) for name in row))
    if experts and set(experts).isdisjoint(found):
        raise InputError("The rows have names, and none is an expert's. Rename them, or send lists to go by position.")
    experts = experts or found
    return [[row.get(name) for name in experts] if isinstance(row, dict) else row for row in plain], experts


def records(rows: Any) -> list[Any]:
    """The rows of a sequence, as a list. numpy's records stay records, since `tolist` would drop their names."""
    return list(rows) if record_names(rows) else listed(rows)


def outcomes(column: Any, rows: Rows | None) -> Any:
    """One value for each of `rows`, as a list or as an array of numbers. A table of one column will do."""
    # A dict of columns has its index in its first column.
    like = next(iter(rows.values()), None) if isinstance(rows, Mapping) else rows
    column = aligned(without_xarray(column), like, "The outcomes")
    if getattr(column, "shape", ())[1:] == (1,):
        column = (column.to_numpy() if hasattr(column, "columns") else column)[:, 0]
    return column if _holds_numbers(column) else list(map(number, listed(column)))


def aligned(column: Any, like: Any, what: str) -> Any:
    """A Series in the order of the index of `like`. Other columns, and a default index, pair by position.

    `what` names the column in a refusal.
    """
    if isinstance(column, Mapping):
        raise InputError(f"{what} came as a dict, whose keys would be taken for numbers. Send a list or a Series.")
    index = labels_of(column)
    wanted = labels_of(like)
    if index is None or wanted is None or index.equals(wanted):
        return column
    if index.is_unique and wanted.is_unique and len(index) == len(wanted) and wanted.isin(index).all():
        return column.reindex(wanted)
    if not (are_positions(index) or are_positions(wanted)):
        raise InputError(
            f"{what} came with other labels than the rest, or with repeats in another order. Give "
            "all one index, or send lists to pair them by position."
        )
    return column


def with_nulls(values: Any) -> Any:
    """What `table` or `outcomes` gave, as lists with None for NaN."""
    if not _holds_numbers(values):
        return values
    return [list(map(or_none, row)) if isinstance(row, list) else or_none(row) for row in values.tolist()]


def listed(values: Any) -> list[Any]:
    """Any sequence, array or series as a list of Python's own values. Dates and durations are refused."""
    if getattr(getattr(values, "dtype", None), "kind", None) in ("m", "M"):
        raise _no_number()
    for method in ("to_pylist", "tolist", "to_list"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def names(labels: Iterable[Any]) -> list[str]:
    """The labels as text. Two that are then equal are refused."""
    if isinstance(labels, str):
        raise TypeError(f"Send names as a list, as in [{labels!r}], and not as one string.")
    texts = [str(label) for label in labels]
    if len(set(texts)) < len(texts):
        raise InputError("Two actions have the same name. Give each its own.")
    return texts


def expert_names(experts: Any) -> list[str]:
    """The experts' names. They are the values given, or the index of a Series of weights."""
    labels = labels_of(experts)
    holds_weights = labels is not None and experts.dtype.kind == "f" and not are_positions(labels)
    return names(labels if holds_weights else experts)


def number(value: Any) -> Any:
    """None for what is missing, and 0 or 1 for a boolean. The service judges the rest."""
    if type(value) is float:
        return value if value == value else None
    _check_is_no_time(value)
    if is_many(value):
        return value
    return int(value) if _is_boolean(value) else or_none(value)


def or_none(value: Any) -> Any:
    """None for NaN and for pandas.NA, which refuses to be compared."""
    return None if type(value).__name__ == "NAType" or value != value else value


def is_many(value: Any) -> bool:
    """Whether it holds values, by position or by name."""
    if type(value) in _JSON_SCALARS or isinstance(value, str | bytes):
        return False
    if type(value) in (list, dict) or record_names(value):
        return True
    if is_dataclass(value) or column_labels(value) is not None:
        return not isinstance(value, type)
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def labels_of(values: Any) -> Any:
    """A pandas object's index, or else None."""
    return values.index if hasattr(values, "iloc") else None


def record_names(values: Any) -> tuple[str, ...]:
    """The fields of a numpy record, or of an array of them. Anything else has none."""
    return getattr(getattr(values, "dtype", None), "names", None) or ()


def column_labels(values: Any) -> Any:
    """Those of a pandas or polars frame or of a pyarrow table, or else None."""
    if len(getattr(values, "shape", ())) != 2:
        return None
    return getattr(values, "column_names", getattr(values, "columns", None))


def _holds_numbers(values: Any) -> bool:
    """Whether it is a numpy array of numbers, which can be passed on with no conversion."""
    return type(values).__name__ == "ndarray" and values.dtype.kind in "fiu" and values.ndim > 0


def _check_is_no_time(value: Any) -> None:
    if isinstance(value, date | timedelta) or type(value).__name__ in ("datetime64", "timedelta64"):
        raise _no_number()


def _no_number() -> InputError:
    return InputError("Dates and durations are not numbers. Convert them to the unit that you mean, such as days.")


def are_positions(labels: Iterable[Any]) -> bool:
    """Whether a pandas index is the default one."""
    if hasattr(labels, "step"):
        return range(labels.start, labels.stop, labels.step) == range(len(labels))  # type: ignore[attr-defined, arg-type]
    return all(label == position for position, label in enumerate(labels))


def without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
