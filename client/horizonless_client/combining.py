"""The result of `combine`, in the caller's kind of frame. The client and the library differ only in whom they ask."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from typing import Any

from horizonless_client import text
from horizonless_client.errors import InputError
from horizonless_client.frames import Frame
from horizonless_client.results import Caution, cautions, required
from horizonless_client.scores import Scores, describe, scores_from_json
from horizonless_client.table_keywords import CombineKeywords, Query, query_of

# Takes the table and any future. Gives the route's report, and its compact columns as lists or arrays.
Ask = Callable[[list[Frame], Query], tuple[Mapping[str, Any], Mapping[str, Any]]]
# Gives the compact columns of every row, with its weights.
Whole = Callable[[], Mapping[str, Any]]

WEIGHT, OFFSET = "combined-weight-", "combined-offset"


@dataclass(frozen=True, repr=False)
class Combination:
    """`frame` and `future` are the rows given, with the combined forecasts as more columns."""

    frame: Any
    future: Any
    scores: Scores | None
    warnings: list[Caution]
    # The column of each role that the table has, such as "time"; for "series", a list.
    roles: dict[str, Any]
    experts: list[str]
    left_out: dict[str, str]
    # Totals, and those of another output_type in a forecast hub's table.
    rows_left_out: int
    # With weights=True: a value for each row of `frame`, and then of `future`.
    weights: dict[str, Any] | None
    offset: Any
    _report: Mapping[str, Any] = field(compare=False)
    _whole: Whole | None = field(compare=False)

    def __repr__(self) -> str:
        return f"{describe_reading(self._report)}\n\n{describe(self.scores)}"

    def plot(self, series: Any = None) -> Any:
        """A matplotlib figure of a few series, the weights over time, and the ratio by lead."""
        if self._whole is None:
            raise InputError("A lazy result cannot be drawn. Compute one group, and combine that.")
        if find_spec("matplotlib") is None:
            raise ImportError("plot needs matplotlib, of the extra `plot`. Install it with: pip install matplotlib")
        return picture(self._whole(), self.roles, self.scores, series)


def picture(columns: Mapping[str, Any], roles: Mapping[str, Any], scores: Scores | None, series: Any = None) -> Any:
    from horizonless_client.table_picture import figure

    return figure(columns, _weights(columns), roles["outcome"], scores, series)


def combine(cv: Any, future: Any, keywords: CombineKeywords, ask: Ask) -> Combination:
    query = query_of(keywords)
    frames = [Frame(native) for native in ((cv,) if future is None else (cv, future))]
    report, columns = ask(frames, query)
    is_whole = keywords.get("weights") and not keywords.get("only_pending")
    whole = partial(dict, columns) if is_whole else partial(_whole, ask, frames, query)
    return result_of(report, with_results(frames, report, columns), columns, whole)


def _whole(ask: Ask, frames: list[Frame], query: Query) -> Mapping[str, Any]:
    others = [pair for pair in query if pair[0] not in ("weights", "only_pending")]
    return ask(frames, [*others, ("weights", "true")])[1]


def with_results(frames: list[Frame], report: Mapping[str, Any], columns: Mapping[str, Any]) -> list[Any]:
    rows, roles, size = required(columns, "row"), required(report, "roles"), len(frames[0])
    split = bisect_left(rows, size)
    if len(rows) < sum(map(len, frames)) or "model" in roles:
        parts = (rows[:split], [int(row) - size for row in rows[split:]])
        frames = [
            frame.at(part, (roles.get("model"), roles.get("value"))) for frame, part in zip(frames, parts, strict=False)
        ]
    new = [name for name in columns if name.startswith("combined") and not name.startswith((WEIGHT, OFFSET))]
    return [
        frame.with_columns({name: columns[name][part] for name in new})
        for frame, part in zip(frames, (slice(split), slice(split, None)), strict=False)
    ]


def result_of(
    report: Mapping[str, Any], natives: list[Any], columns: Mapping[str, Any], whole: Whole | None = None
) -> Combination:
    return Combination(
        frame=natives[0],
        future=natives[1] if natives[1:] else None,
        scores=scores_from_json(required(report, "scores")),
        warnings=cautions(report),
        **{name: required(report, name) for name in ("roles", "experts", "left_out", "rows_left_out")},
        weights=_weights(columns) or None,
        offset=columns.get(OFFSET),
        _report=report,
        _whole=whole,
    )


def _weights(columns: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(WEIGHT): values for name, values in columns.items() if name.startswith(WEIGHT)}


def describe_reading(report: Mapping[str, Any]) -> str:
    """What each column was taken for."""
    counted, lines = f", {count:,} series" if (count := report["series_count"]) else "", []
    for role, columns in ({"outcome": None, "series": ["no column"]} | report["roles"]).items():
        names = ", ".join(columns if isinstance(columns, list) else [columns])
        lines.append(
            f"{role.title()}: {names}{' (guessed)' * (role in report['guessed'])}{counted * (role == 'series')}"
        )
    lines += describe_experts(report["experts"], report["left_out"]) + report["notes"]
    return "\n".join(text.wrapped(text.plain(line)) for line in lines)


def describe_experts(experts: list[str], left_out: Mapping[str, str]) -> list[str]:
    reasons = ", ".join(f"{name} ({why})" for name, why in left_out.items())
    return [f"Experts ({len(experts)}): {', '.join(experts)}", f"Left out: {reasons or 'nothing'}"]
