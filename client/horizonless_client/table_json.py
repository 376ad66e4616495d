"""A table of forecasts as the columns of /v1/combine."""

from collections.abc import Iterable
from typing import Any

from horizonless_client import values
from horizonless_client.errors import InputError
from horizonless_client.frames import as_list, as_time
from horizonless_client.layout import Layout


def columns_json(layout: Layout) -> tuple[dict[str, Any], list[int] | None]:
    """The columns; and in the long form, the first row of each forecast."""
    columns: dict[str, Any] = {"outcomes": _numbers(layout, layout.outcome)}
    # Numbers stand for the names of series and groups, which the service does not need.
    for field, names in (("series", layout.series), ("groups", [layout.group] if layout.group else [])):
        if names:
            columns[field] = _coded(zip(*(_labels(layout, name) for name in names), strict=True))
    for field, name in (("times", layout.time), ("cutoffs", layout.cutoff)):
        if name is not None:
            columns[field] = list(map(as_time, _cells(layout, name)))
    if layout.level is not None:
        columns["levels"] = values.floats(_cells(layout, layout.level), layout.level, texts=True)
    if layout.model is None or layout.value is None:
        return columns | {"forecasts": {name: _numbers(layout, name) for name in layout.experts}}, None
    return _widened(layout, columns, list(map(str, _labels(layout, layout.model))), _numbers(layout, layout.value))


def _widened(
    layout: Layout, columns: dict[str, Any], models: list[str], forecasts: list[float | None]
) -> tuple[dict[str, Any], list[int]]:
    wide_rows = _coded(zip(*(column for field, column in columns.items() if field != "outcomes"), strict=True))
    first_rows = sorted({wide: row for row, wide in reversed(list(enumerate(wide_rows)))}.values())
    outcomes: list[float | None] = [None] * len(first_rows)
    wide: dict[str, list[float | None]] = {model: outcomes.copy() for model in dict.fromkeys(models)}
    seen = set()
    for row, (place, model, outcome) in enumerate(zip(wide_rows, models, columns["outcomes"], strict=True)):
        if (place, model) in seen:
            raise repeated_forecast(layout.place(row))
        if outcome is not None and outcomes[place] not in (None, outcome):
            raise two_outcomes(layout.place(row))
        seen.add((place, model))
        wide[model][place], outcomes[place] = forecasts[row], outcomes[place] if outcome is None else outcome
    kept = {field: [column[row] for row in first_rows] for field, column in columns.items()}
    chosen = {name: wide[name] for name in chosen_models(layout, list(wide))}
    return kept | {"outcomes": outcomes, "forecasts": chosen}, first_rows


def chosen_models(layout: Layout, models: list[str]) -> list[str]:
    if strangers := set(layout.experts).difference(models):
        raise InputError(f"No row has the model {min(strangers)!r}. Check its spelling in experts.")
    return layout.experts or models


def repeated_forecast(place: str) -> InputError:
    return InputError(
        f"In {place}: this model already has a forecast for that series, cutoff, time and level. Drop one of the "
        "rows, or name the columns that tell them apart, with series, cutoff or level."
    )


def two_outcomes(place: str) -> InputError:
    return InputError(f"In {place}: the outcome differs from another model's for the same forecast. Give it one.")


def no_label(place: str, name: str) -> InputError:
    return InputError(f"In {place}: the column {name!r} is empty. Fill it in, or drop the row.")


def _cells(layout: Layout, name: str) -> list[Any]:
    parts = zip(layout.given(name), layout.frames, strict=True)
    return [cell for column, frame in parts for cell in ([None] * len(frame) if column is None else as_list(column))]


def _numbers(layout: Layout, name: str) -> list[float | None]:
    return values.floats(_cells(layout, name), name)


def _labels(layout: Layout, name: str) -> list[Any]:
    cells = _cells(layout, name)
    if None in cells:
        raise no_label(layout.place(cells.index(None)), name)
    return cells


def _coded(keys: Iterable[Any]) -> list[int]:
    codes: dict[Any, int] = {}
    return [codes.setdefault(key, len(codes)) for key in keys]
