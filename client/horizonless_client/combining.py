"""`combine`, from its keywords to its result. The client and the library differ only in how the rows get there."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from importlib.util import find_spec
from numbers import Real
from typing import Any

from horizonless_client import values
from horizonless_client.errors import InputError
from horizonless_client.inputs import loss_json
from horizonless_client.layout import COMBINED, ColumnKeywords, CombineKeywords, Layout, layout
from horizonless_client.results import Caution, cautions, required
from horizonless_client.scores import Scores, describe, scores_from_json
from horizonless_client.transport import without_none

# Takes the options, and gives the route's reply, the experts, and in the long form the first row of each forecast.
Answer = Callable[[Layout, dict[str, Any]], tuple[Mapping[str, Any], list[str], Sequence[int] | None]]


@dataclass(frozen=True, repr=False)
class Combination:
    """`frame` and `future` are the rows given, with the combined forecasts as more columns."""

    frame: Any
    future: Any
    scores: Scores | None
    warnings: list[Caution]
    experts: list[str]
    left_out: dict[str, str]
    # Those of another output_type, in a forecast hub's table.
    rows_left_out: int = 0
    # With weights=True: a value for each row of `frame`, and then of `future`.
    weights: dict[str, Any] | None = None
    offset: Any = None
    _call: "Call | None" = field(default=None, compare=False)

    def __repr__(self) -> str:
        return (
            "No scores: no row has an outcome, or the result is lazy." if self.scores is None else describe(self.scores)
        )

    def plot(self, series: Sequence[Any] | None = None) -> Any:
        """A matplotlib figure of a few series, the weights over time, and the ratio by lead."""
        if find_spec("matplotlib") is None:
            raise ImportError("plot needs matplotlib, of the extra `plot`. Install it with: pip install matplotlib")
        from horizonless_client.table_picture import figure

        if self._call is None:
            raise InputError("A lazy result cannot be drawn. Compute one group, and combine that.")
        call = self._call
        # The picture needs every row, and its weights.
        if self.weights is None or call.options.get("only_pending"):
            whole = replace(call, options=call.options | {"weights": True, "only_pending": False})
            return whole.result(*whole.answer(whole.layout, whole.options), quietly=True).plot(series)
        return figure(call.layout, [self.frame, self.future], self.weights, self.scores, series)


@dataclass(frozen=True)
class Call:
    layout: Layout
    options: dict[str, Any]
    # The level of each new column that is a quantile.
    levels: dict[str, float]
    answer: Answer

    def result(
        self, reply: Mapping[str, Any], experts: list[str], rows: Sequence[int] | None, quietly: bool = False
    ) -> Combination:
        found = self.layout
        by_level = {each["level"]: each["values"] for each in (required(reply, "quantiles") if self.levels else ())}
        new = {COMBINED: required(reply, "forecast")} | {name: by_level[level] for name, level in self.levels.items()}
        if "rows" in reply:
            rows = reply["rows"] if rows is None else [int(rows[row]) for row in reply["rows"]]
        size, frames = len(found.frames[0]), found.frames
        split = size if rows is None else bisect_left(rows, size)
        if rows is not None:
            parts = (rows[:split], [int(row) - size for row in rows[split:]])
            frames = [frame.at(part, (found.model, found.value)) for frame, part in zip(frames, parts, strict=False)]
        natives = [
            frame.with_columns({name: column[part] for name, column in new.items()})
            for frame, part in zip(frames, (slice(split), slice(split, None)), strict=False)
        ]
        return Combination(
            frame=natives[0],
            future=natives[1] if len(natives) > 1 else None,
            scores=scores_from_json(required(reply, "scores")),
            warnings=[] if quietly else cautions(reply),
            experts=experts,
            left_out=found.left_out,
            rows_left_out=found.rows_left_out,
            weights=reply.get("weights"),
            offset=reply.get("offset"),
            _call=self,
        )

    def run(self) -> Combination:
        return self.result(*self.answer(self.layout, self.options))


def prepare(table: Any, future: Any, keywords: CombineKeywords, answer: Answer) -> Call:
    if unknown := keywords.keys() - CombineKeywords.__optional_keys__:
        raise TypeError(f"combine() got an unexpected keyword argument {min(unknown)!r}")
    options = without_none({name: x for name, x in keywords.items() if name not in ColumnKeywords.__optional_keys__})
    levels = _levels(options.pop("intervals", ()), options.pop("quantiles", ()))
    options["quantiles"] = list(dict.fromkeys(levels.values())) or None
    if not isinstance(options.get("loss"), Mapping):
        options["loss"] = loss_json(options.get("loss"), options.pop("quantile", None))
    if values.is_many(ends := options.get("outcome_range")):
        options["outcome_range"] = [None if end in (-math.inf, math.inf) else end for end in values.listed(ends)]
    delay: Any = options.get("delay")
    if isinstance(
        delay := delay.astype("m8[us]").item() if type(delay).__name__ == "timedelta64" else delay, timedelta
    ):
        options["delay"] = f"P{delay.days}DT{delay.seconds}.{delay.microseconds:06}S"
    if "prior" in options:
        options["prior"] = dict(
            zip(values.names(options["prior"].keys()), dict(options["prior"]).values(), strict=True)
        )
    if "champion" in options:
        options["champion"] = str(options["champion"])
    found = layout(table, future, keywords)
    if found.model is None and (taken := {COMBINED, *levels} & {*found.experts, *found.roles}):
        raise InputError(f"The result would overwrite the column {min(taken)!r}. Rename that column.")
    return Call(found, without_none(options), levels, answer)


def _levels(intervals: Any, quantiles: Any) -> dict[str, float]:
    """The names are Nixtla's, so that its tools score and draw the result as it is."""
    widths, asked = (values.listed(each) if values.is_many(each) else [each] for each in (intervals, quantiles))
    if not all(isinstance(width, Real) and 1 <= float(width) < 100 for width in widths):
        raise InputError("An interval's width is a percentage from 1 to under 100, as in intervals=[80, 95].")
    levels = {}
    for width in widths:
        levels[f"{COMBINED}-lo-{width:g}"] = round((100 - float(width)) / 200, 12)
        levels[f"{COMBINED}-hi-{width:g}"] = round((100 + float(width)) / 200, 12)
    return levels | {f"{COMBINED}-q-{level}": level for level in asked}
