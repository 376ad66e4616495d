"""What each column of a table of forecasts is, from the keywords of `combine`."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, TypedDict

import narwhals as nw

from horizonless_client import column_rules, timing_checks, values
from horizonless_client.errors import InputError
from horizonless_client.frames import Frame, as_list, kind_of, picked

# What a result's own columns are named, or start with.
COMBINED = "combined"

_USUAL_NAMES = {"series": "unique_id", "time": "ds", "cutoff": "cutoff"}
_SINGLE_ROLES = ("time", "cutoff", "level", "group", "model", "value")
_MOST_LISTED = 20


class ColumnKeywords(TypedDict, total=False):
    outcome: str
    series: str | Sequence[str] | None
    time: str | None
    cutoff: str | None
    level: str | None
    group: str | None
    experts: Iterable[str] | None
    model: str | None
    value: str | None


class CombineKeywords(ColumnKeywords, total=False):
    """The columns, and then the options of /v1/combine."""

    delay: int | str | timedelta
    update_every: int
    loss: str | Mapping[str, Any]
    quantile: float
    prior: Mapping[str, float]
    offset: bool
    set_aside: bool
    outcome_range: Sequence[float | None]
    quantiles: Iterable[float]
    intervals: Iterable[float]
    champion: str
    weights: bool
    only_pending: bool


@dataclass(frozen=True)
class Layout:
    # The table, and then the future if there is one. Rows are counted through both.
    frames: list[Frame]
    outcome: str
    series: list[str]
    time: str | None
    cutoff: str | None
    level: str | None
    group: str | None
    # In the long form these name columns, and `experts` names models: all of them if it is empty.
    model: str | None
    value: str | None
    experts: list[str]
    left_out: dict[str, str]
    rows_left_out: int = 0

    @property
    def roles(self) -> list[str]:
        named = [self.outcome, *self.series, self.time, self.cutoff, self.level, self.group, self.model, self.value]
        return [name for name in named if name is not None]

    def given(self, name: str) -> list[Any]:
        """The column in each frame. None where the future has none, or has no use for it."""
        history, *future = self.frames
        return [history[name], *(frame[name] if name in frame and name != self.outcome else None for frame in future)]

    def place(self, row: int) -> str:
        history = len(self.frames[0])
        return f"row {row}" if row < history else f"row {row - history} of future"


def is_a_result(name: str) -> bool:
    """Whether `combine` gives a column that name."""
    return re.fullmatch(rf"{COMBINED}(-(lo|hi|q|weight)-.+|-offset)?", name) is not None


def output_type_to_combine(kinds: Collection[Any], has_levels: bool) -> str:
    return "quantile" if has_levels else "mean" if "mean" in kinds else "median"


def layout(table: Any, future: Any, keywords: CombineKeywords) -> Layout:
    frames = [Frame(native) for native in ((table,) if future is None else (table, future))]
    found = _roles(frames, keywords)
    experts = None if (named := keywords.get("experts")) is None else values.names(named)
    if experts == [] or set(experts or ()) & set(found.roles if found.model is None else ()):
        raise InputError("experts is empty, or names a column that has another role. Name the columns of forecasts.")
    found = _with_experts(found, experts) if found.model is None else _long(replace(found, experts=experts or []))
    for name in found.roles + (found.experts if found.model is None else []):
        if name not in (found.outcome, found.cutoff) and name not in frames[-1]:
            raise InputError(f"future has no column {name!r}. Add it, with empty cells for a missing forecast.")
    for name in found.series if all(map(len, frames)) else ():
        if len({isinstance(as_list(picked(frame[name], [0]))[0], str) for frame in frames}) > 1:
            raise InputError(f"{name!r} holds text in one of the table and future, and not in the other. Convert one.")
    if found.cutoff is None and "cutoff" not in keywords and _USUAL_NAMES["cutoff"] in frames[-1]:
        raise InputError("future has cutoffs and the table has none. Give the table its own, or pass cutoff=None.")
    return found


def _roles(frames: list[Frame], keywords: CombineKeywords) -> Layout:
    frame = frames[0]
    usual: dict[str, Any] = {role: name for role, name in _USUAL_NAMES.items() if name in frame}
    usual.setdefault("time", next((name for name, level in frame.index.items() if kind_of(level) == "times"), None))
    # Naming the usual column is the same as leaving it out.
    given = usual | {
        role: name for role, name in keywords.items() if not (isinstance(name, str) and name == _USUAL_NAMES.get(role))
    }
    series: Any = given.get("series")
    outcome = str(given.get("outcome", "y"))
    others = {role: None if given.get(role) is None else str(given[role]) for role in _SINGLE_ROLES}
    listed = [] if series is None else values.names(series) if values.is_many(series) else [str(series)]
    found = Layout(frames, outcome, listed, **others, experts=[], left_out={}, rows_left_out=0)
    for name in found.roles:
        _check_has(frame, name, "outcome" if name == outcome else "its keyword")
    if (found.model is None) != (found.value is None):
        raise InputError("The long form needs both model and value. Name the other column too.")
    if kind_of(frame[outcome]) == "times":
        raise InputError(f"The outcome {outcome!r} holds dates. Name the column of numbers that happened.")
    if found.time is None and "time" not in keywords:
        timing_checks.check_in_order(frame, [name for name in found.roles[1:] if name != found.value])
    if found.time is not None and found.cutoff is None and not {"cutoff", "delay", "update_every"} & keywords.keys():
        timing_checks.check_no_cutoff(frame, found.time, found.roles)
    return found


def _check_has(frame: Frame, name: str, keyword: str) -> None:
    if name not in frame:
        names = ", ".join(map(repr, list(frame.columns)[:_MOST_LISTED]))
        raise InputError(f"There is no column {name!r}. The columns are {names}. Name the right one with {keyword}.")


def _with_experts(found: Layout, experts: list[str] | None) -> Layout:
    frame = found.frames[0]
    others = [name for name in frame.columns if name not in found.roles]
    if experts is not None:
        for name in experts:
            _check_has(frame, name, "experts")
        named = set(experts)
        return replace(
            found, experts=experts, left_out={name: "not in experts" for name in others if name not in named}
        )
    left_out = {name: "not numbers" for name in others if kind_of(frame[name]) != "numbers"}
    left_out |= {name: "an earlier result" for name in others if is_a_result(name)}
    rows = column_rules.sample_rows(len(frame), len(others))
    samples = {name: values.floats(as_list(picked(frame[name], rows)), name) for name in others if name not in left_out}
    left_out |= column_rules.non_experts(
        samples, values.floats(as_list(picked(frame[found.outcome], rows)), found.outcome)
    )
    if len(left_out) == len(others):
        reasons = "".join(f" {name!r}: {why}." for name, why in list(left_out.items())[:_MOST_LISTED])
        raise InputError(f"No column is left to take as an expert.{reasons} Name them with experts.")
    return replace(found, experts=[name for name in others if name not in left_out], left_out=left_out)


def _long(found: Layout) -> Layout:
    """A forecast hub's table mixes kinds of forecast, of which only one is combined."""
    if found.time is None:
        raise InputError("The long form needs a time, to tell which rows belong together. Name its column with time.")
    if "output_type" not in found.frames[0]:
        return found
    kinds = set(_distinct(found.frames[0]["output_type"]))
    wanted = output_type_to_combine(kinds, found.level is not None)
    if wanted not in kinds:
        raise InputError(f"No row has the output_type {wanted!r}. For quantiles, pass level='output_type_id'.")
    kept = [
        frame.at(_rows_equal(frame["output_type"], wanted)) if "output_type" in frame else frame
        for frame in found.frames
    ]
    dropped = sum(map(len, found.frames)) - sum(map(len, kept))
    left_out = {"output_type": f"{dropped} rows that are not {wanted!r}"} if dropped else {}
    return replace(found, frames=kept, left_out=left_out, rows_left_out=dropped)


def _distinct(column: Any) -> list[Any]:
    return as_list(column.unique() if isinstance(column, nw.Series) else column)


def _rows_equal(column: Any, wanted: str) -> Any:
    if isinstance(column, nw.Series):
        return (column.cast(nw.String) == wanted).fill_null(False).arg_true()
    return [row for row, value in enumerate(column) if value == wanted]
