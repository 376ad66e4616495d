"""The columns of frames as arrays, with no list on the way."""

from collections.abc import Callable
from typing import Any

import narwhals as nw
import numpy as np

from horizonless.arrays import Floats, Ints, by_appearance, first_rows, first_true, ranks
from horizonless.combining.table import ForecastTable, Instants
from horizonless.errors import Refusal
from horizonless.wire.instants import LATEST, coded, instants
from horizonless_client import table_json, values
from horizonless_client.frames import Column, as_list, as_time, kind_of
from horizonless_client.layout import Layout

Place = Callable[[int], str]


def forecast_table(layout: Layout, place: Place) -> tuple[ForecastTable, Ints | None]:
    """The table; and in the long form, the first row of each forecast."""
    if not sum(map(len, layout.frames)):
        raise Refusal("invalid_request", "The table has no rows. Send at least one.")
    series = [_labels(layout, name, place)[0] for name in layout.series]
    outcomes = _numbers(layout, layout.outcome)
    keys: dict[str, Any] = {
        "series": ranks(*series) if series else None,
        "groups": None if layout.group is None else _labels(layout, layout.group, place)[0],
        "times": None if layout.time is None else _instants(layout, layout.time, "times", place),
        "cutoffs": None if layout.cutoff is None else _instants(layout, layout.cutoff, "cutoffs", place),
        "levels": None if layout.level is None else _levels(layout, layout.level),
    }
    if layout.model is None or layout.value is None:
        forecasts = np.empty((len(outcomes), len(layout.experts)))
        for column, name in enumerate(layout.experts):
            forecasts[:, column] = _numbers(layout, name)
        return ForecastTable(layout.experts, forecasts, outcomes, **keys, place=place), None

    given = {field: key for field, key in keys.items() if key is not None}
    wide = by_appearance(ranks(*(ranks(part) for key in given.values() for part in _parts(key))))
    rows = first_rows(wide)
    experts, forecasts = _spread(layout, layout.model, layout.value, wide, place)
    kept: dict[str, Any] = {
        field: key.at(rows) if isinstance(key, Instants) else key[rows] for field, key in given.items()
    }
    table = ForecastTable(
        experts, forecasts, _one_each(outcomes, wide, place), **kept, place=lambda row: place(rows[row])
    )
    return table, rows


def _parts(key: Any) -> list[Any]:
    return [key.values, key.given] if isinstance(key, Instants) else [key]


def _spread(layout: Layout, model: str, value: str, wide: Ints, place: Place) -> tuple[list[str], Floats]:
    models, labels = _labels(layout, model, place)
    cells = ranks(wide, models)
    if (row := first_true(first_rows(cells)[cells] != np.arange(len(cells)))) is not None:
        raise table_json.repeated_forecast(place(row))
    forecasts = np.full((wide.max() + 1, len(labels)), np.nan)
    forecasts[wide, models] = _numbers(layout, value)
    columns = {str(labels[code]): code for code in np.argsort(first_rows(models))}
    experts = table_json.chosen_models(layout, list(columns))
    return experts, forecasts[:, [columns[name] for name in experts]]


def _one_each(outcomes: Floats, wide: Ints, place: Place) -> Floats:
    known, each = ~np.isnan(outcomes), np.full(wide.max() + 1, np.nan)
    np.fmax.at(each, wide, outcomes)
    if (row := first_true(known & (outcomes != each[wide]))) is not None:
        raise table_json.two_outcomes(place(row))
    return each


def _numbers(layout: Layout, name: str) -> Floats:
    parts = zip(layout.given(name), layout.frames, strict=True)
    return np.concatenate(
        [np.full(len(frame), np.nan) if part is None else _floats(part, name) for part, frame in parts]
    )


def _floats(column: Column, name: str) -> Floats:
    if isinstance(column, nw.Series) and (column.dtype.is_numeric() or column.dtype == nw.Boolean):
        return np.asarray(column.cast(nw.Float64).to_numpy(), dtype=float)
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiub" and column.ndim == 1:
        return np.ma.filled(column.astype(float), np.nan)
    return np.array(values.floats(as_list(column), name), dtype=float)


def _levels(layout: Layout, name: str) -> Floats:
    codes, distinct = _coded(layout, name)
    return np.array(values.floats(distinct, name, texts=True), dtype=float)[codes]


def _labels(layout: Layout, name: str, place: Place) -> tuple[Ints, list[Any]]:
    codes, distinct = _coded(layout, name)
    if None in distinct:
        raise table_json.no_label(place(int(np.argmax(codes == distinct.index(None)))), name)
    return codes, distinct


def _coded(layout: Layout, name: str) -> tuple[Ints, list[Any]]:
    """Each row's place among the distinct values of all frames, and those."""
    parts = [
        (np.zeros(len(frame), dtype=np.int64), [None][: len(frame)]) if column is None else _factorised(column)
        for column, frame in zip(layout.given(name), layout.frames, strict=True)
    ]
    merged, distinct = coded([value for _, labels in parts for value in labels])
    starts = np.cumsum([0, *(len(labels) for _, labels in parts)])
    return merged[np.concatenate([codes + start for (codes, _), start in zip(parts, starts, strict=False)])], distinct


def _factorised(column: Column) -> tuple[Ints, list[Any]]:
    if isinstance(column, np.ndarray) and column.dtype != object:
        distinct, codes = np.unique(column, return_inverse=True)
        return codes, as_list(distinct)
    if not isinstance(column, nw.Series) or not len(column):
        return coded(as_list(column))
    if column.implementation.is_pandas():
        codes, index = column.to_native().factorize(use_na_sentinel=False)
        return codes, as_list(index.astype(object))
    if column.dtype in (nw.Categorical, nw.Enum):
        column = column.cast(nw.String)
    labels = column.unique()
    return column.replace_strict(labels.to_list(), range(len(labels)), return_dtype=nw.Int64).to_numpy(), as_list(
        labels
    )


def _instants(layout: Layout, name: str, field: str, place: Place) -> Instants:
    parts = [_typed_instants(column) for column in layout.given(name) if column is not None]
    typed = [part for part in parts if part is not None]
    if len(typed) < len(parts) or len({part.calendar for part in typed}) > 1:
        codes, distinct = _coded(layout, name)
        return instants(codes, list(map(as_time, distinct)), field, place)
    times, given = np.concatenate([part.values for part in typed]), np.concatenate([part.given for part in typed])
    missing = (0, sum(map(len, layout.frames)) - len(times))
    return Instants(np.pad(times, missing), np.pad(given, missing), typed[0].calendar)


def _typed_instants(column: Column) -> Instants | None:
    """None unless it holds nothing but integers, or dates that need no parsing."""
    zone = None
    if isinstance(column, nw.Series):
        if column.dtype == nw.Datetime and (zone := column.dtype.time_zone):  # type: ignore[attr-defined]
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        column = column.to_numpy() if column.dtype.is_integer() or kind_of(column) == "times" else None
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "iM":
        return None
    if column.dtype.kind == "i":
        fits = not len(column) or -LATEST <= column.min() <= column.max() <= LATEST
        return Instants(column.astype(np.int64), np.ones(len(column), dtype=bool), "integers") if fits else None
    given = ~np.isnat(column)
    times = np.where(given, column.astype("datetime64[us]").view(np.int64), 0)
    return Instants(times, given, "dates with a zone" if zone else "dates with no zone")
