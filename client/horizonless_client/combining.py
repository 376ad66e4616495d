"""The result of `combine`, in the caller's kind of frame. The client and the library differ only in whom they ask."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

from horizonless_client import text, values
from horizonless_client.columns import concat_columns, take_rows
from horizonless_client.errors import InputError
from horizonless_client.frames import Frame
from horizonless_client.results import ApiWarning, emit_warnings, required
from horizonless_client.scores import SCORE_COLUMNS, Scores, describe, score_keys, scores_from_json
from horizonless_client.table_keywords import CombineKeywords, Options, options_of

# Takes the table and any future. Gives the route's report, and its compact columns as lists or arrays.
Ask = Callable[[list[Frame], Options], tuple[Mapping[str, Any], Mapping[str, Any]]]
# Gives the compact columns with their weights: of every row, or else of those in the result.
Weighed = Callable[[bool], Mapping[str, Any]]

WEIGHT = "combined-weight-"
OFFSET = "combined-offset"
_KEYS = ("series", "time", "cutoff", "lead", "level")
_SCORED_BY = ("series", "lead", "cutoff")


@dataclass(frozen=True, repr=False)
class Combination:
    """The result of `combine`.

    Attributes:
        frame: The rows given, with the combined forecasts as more columns.
        future: The same for the future, if one was given.
        scores: Of the combination and each model, over the rows with an outcome. None if there are none.
        warnings: What to check before the forecasts are used.
        roles: The column of each role that the table has, such as "time". For "series" it is a list.
        experts: The models that were combined.
        quantile_columns: The columns of the models' own quantiles that joined the intervals and quantiles.
        left_out: Each other column, with the reason.
        rows_left_out: How many rows were totals, comments, or of another output_type in a forecast hub's table.
        weights: With `weights=True`, each model's weight in each row of `frame`, and then of `future`.
        offset: With `weights=True`, what was added to the blend in those rows.
    """

    frame: Any
    future: Any
    scores: Scores | None
    warnings: list[ApiWarning]
    roles: dict[str, Any]
    experts: list[str]
    quantile_columns: list[str]
    left_out: dict[str, str]
    rows_left_out: int
    weights: dict[str, Any] | None
    offset: Any
    _report: Mapping[str, Any] = field(compare=False)
    _weighed: Weighed | None = field(compare=False)
    _scored: Callable[[list[str]], Any] | None = field(compare=False)

    def __repr__(self) -> str:
        return f"{describe_reading(self._report)}\n\n{describe(self.scores)}"

    @cached_property
    def weights_frame(self) -> Any:
        """Each row's series, time and cutoff, a column of weights for each expert, and `offset`.

        Its rows are those of `frame`, and then of `future`. Without `weights=True`, the table is combined once more.
        """
        columns = self._with_weights(False)
        frames = [Frame(x) for x in (self.frame, self.future) if x is not None]
        new = _weights(columns)
        new[OFFSET if "offset" in new else "offset"] = columns[OFFSET]
        names = [name for role in _KEYS for name in _columns_of(self.roles.get(role, []))]
        keys = {name: concat_columns([x.columns.get(name, [None] * len(x)) for x in frames]) for name in names}
        keys = {"time" if name.startswith("__index_level_") else name: each for name, each in keys.items()}
        return frames[0].with_keys(keys or {"row": columns["row"]}, alone=True).with_columns(new)

    def scores_frame(self, by: str | Iterable[str] = "series") -> Any:
        """The scores of `combined`, `average` and each expert, split up. The table is combined once more.

        Args:
            by: "series", "lead" or "cutoff", or a list of them.

        Returns:
            A frame like the table. It has those keys, and then `model`, `rows`, `mean_loss`, `wape` and `bias`.

        >>> result = client.combine({"store": list("aabb"), "y": [1, 2, 8, 9], "m": [2, 3, 8, 7], "n": [1, 2, 6, 7]})
        >>> scores = result.scores_frame(by="series")
        >>> [row for row in zip(scores["store"], scores["model"], scores["mean_loss"]) if row[1] == "m"]
        [('a', 'm', 1.0), ('b', 'm', 2.0)]
        """
        if self._scored is None:
            raise InputError("A lazy result has scores_by_group. For more, compute one group, and combine that.")
        keys: list[Any] = values.listed(by) if values.is_many(by) else [by]
        if not keys or not all(each in _SCORED_BY for each in keys):
            raise InputError(f"by is {by!r}. Give 'series', 'lead' or 'cutoff', or a list of them.")
        return self._scored(list(dict.fromkeys(keys)))

    def plot(self, series: Any = None) -> Any:
        """A matplotlib figure of a few series, the weights over time, and the ratio by lead.

        With a champion, it also shows the error against that over time, and the series that gained and lost most.

        Args:
            series: The name of a series to draw, or a list of names. Default: a few are chosen.

        >>> result = client.combine({"y": [10, 12, 11], "a": [12, 14, 13], "b": [9, 11, 12]})
        >>> result.plot().savefig("combined.png")
        """
        if find_spec("matplotlib") is None:
            raise ImportError("plot needs matplotlib, of the extra `plot`. Install it with: pip install matplotlib")
        return picture(self._with_weights(True), self.roles, self.scores, series)

    def _with_weights(self, every_row: bool) -> Mapping[str, Any]:
        if self._weighed is None:
            raise InputError("A lazy result has no weights, and cannot be drawn. Compute one group, and combine that.")
        return self._weighed(every_row)


def picture(columns: Mapping[str, Any], roles: Mapping[str, Any], scores: Scores | None, series: Any = None) -> Any:
    from horizonless_client.pictures.table import figure

    return figure(columns, _weights(columns), roles["outcome"], scores, series)


def combine(cv: Any, future: Any, keywords: CombineKeywords, ask: Ask) -> Combination:
    options = options_of(keywords)
    frames = [Frame(native) for native in ((cv,) if future is None else (cv, future))]
    report, columns = ask(frames, options)
    weighed = partial(_weighed, ask, frames, options, columns if options.get("weights") else None)
    return result_of(
        report, with_results(frames, report, columns), columns, weighed, partial(_scored, ask, frames, options)
    )


def _scored(ask: Ask, frames: list[Frame], options: Options, by: list[str]) -> Any:
    # Quantiles do not change the scores, and take time.
    asked = {name: value for name, value in options.items() if name not in ("interval", "quantiles", "weights")}
    report = ask(frames, asked | {"scores_by": by, "only_pending": True})[0]
    found = required(report, "scores_by")
    table = frames[0]
    keys = {
        title: found[title] if name is None else take_rows(table.columns[name], found["row"])
        for title, name in score_keys(by, required(report, "roles")).items()
    }
    named = table.with_keys(keys | {name: found[name] for name in SCORE_COLUMNS[:2]}, alone=True)
    return named.with_columns({name: found[name] for name in SCORE_COLUMNS[2:]})


def _weighed(
    ask: Ask, frames: list[Frame], options: Options, known: Mapping[str, Any] | None, every_row: bool
) -> Mapping[str, Any]:
    if known is not None and not (every_row and options.get("only_pending")):
        return known
    only_pending = bool(options.get("only_pending")) and not every_row
    return ask(frames, options | {"weights": True, "only_pending": only_pending})[1]


def with_results(frames: list[Frame], report: Mapping[str, Any], columns: Mapping[str, Any]) -> list[Any]:
    rows = required(columns, "row")
    roles = required(report, "roles")
    size = len(frames[0])
    split = bisect_left(rows, size)
    times = frames[0].columns.get(str(roles.get("time")))
    halves = slice(split), slice(split, None)
    if len(rows) < sum(map(len, frames)) or "model" in roles:
        parts = (rows[:split], [int(row) - size for row in rows[split:]])
        frames = [
            frame.at(part, (roles.get("model"), roles.get("value"))) for frame, part in zip(frames, parts, strict=False)
        ]
    if "cutoff_row" in columns:
        pairs = zip(frames, halves, strict=False)
        frames = [_with_cutoffs(frame, roles["cutoff"], times, columns["cutoff_row"][half]) for frame, half in pairs]
    new = [name for name in columns if name.startswith("combined") and not name.startswith((WEIGHT, OFFSET))]
    return [
        x.with_columns({name: columns[name][half] for name in new}) for x, half in zip(frames, halves, strict=False)
    ]


def _with_cutoffs(frame: Frame, name: str, times: Any, sources: Any) -> Frame:
    """`sources` has the row of `times` that is each row's inferred cutoff, or −1."""
    sources = sources.tolist() if hasattr(sources, "tolist") else sources
    if max(sources, default=-1) < 0:
        return frame
    cutoffs = take_rows(times, [max(row, 0) for row in sources])
    if min(sources) < 0:
        both = concat_columns([cutoffs, frame.columns.get(name, [None] * len(frame))])
        cutoffs = take_rows(both, [place + len(frame) * (row < 0) for place, row in enumerate(sources)])
    return frame.with_keys({name: cutoffs})


def result_of(
    report: Mapping[str, Any],
    natives: list[Any],
    columns: Mapping[str, Any],
    weighed: Weighed | None = None,
    scored: Callable[[list[str]], Any] | None = None,
) -> Combination:
    return Combination(
        frame=natives[0],
        future=natives[1] if natives[1:] else None,
        scores=scores_from_json(required(report, "scores")),
        warnings=emit_warnings(report),
        **{
            name: required(report, name)
            for name in ("roles", "experts", "quantile_columns", "left_out", "rows_left_out")
        },
        weights=_weights(columns) or None,
        offset=columns.get(OFFSET),
        _report=report,
        _weighed=weighed,
        _scored=scored,
    )


def _weights(columns: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(WEIGHT): each for name, each in columns.items() if name.startswith(WEIGHT)}


def _columns_of(role: Any) -> list[str]:
    return role if isinstance(role, list) else [role]


def describe_reading(report: Mapping[str, Any]) -> str:
    """What each column was taken for."""
    counted = f", {count:,} series" if (count := report["series_count"]) else ""
    lines = []
    for role, columns in ({"outcome": None, "series": ["no column"]} | report["roles"]).items():
        names = ", ".join(_columns_of(columns))
        guessed = " (guessed)" if role in report["guessed"] else ""
        lines.append(f"{role.title()}: {names}{guessed}{counted if role == 'series' else ''}")
    experts, left_out = describe_experts(report["experts"], report["left_out"])
    own = [f"Own quantiles ({len(x)}): {', '.join(x)}" for x in [report["quantile_columns"]] if x]
    lines += [experts, *own, left_out, *report["notes"]]
    return "\n".join(text.wrapped(text.plain(line)) for line in lines)


def describe_experts(experts: list[str], left_out: Mapping[str, str]) -> list[str]:
    reasons = ", ".join(f"{name} ({why})" for name, why in left_out.items())
    return [f"Experts ({len(experts)}): {', '.join(experts)}", f"Left out: {reasons or 'nothing'}"]
