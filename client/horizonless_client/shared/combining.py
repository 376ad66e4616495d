"""The result of `combine`, in the caller's kind of frame. The client and the library differ only in whom they ask."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

from horizonless_client.results import required
from horizonless_client.shared import values
from horizonless_client.shared.frames import Frame, concat_columns, take_rows
from horizonless_client.shared.reports import describe, describe_reading
from horizonless_client.shared.scores import SCORE_COLUMNS, Scores, columns_of_role, score_keys, scores_from_json
from horizonless_client.shared.table_keywords import CombineKeywords, Options, options_of
from horizonless_client.shared.values import InputError
from horizonless_client.shared.warnings import ApiWarning, emit_warnings

# Takes the table and any future. Gives the route's report, and its compact columns as lists or arrays.
Ask = Callable[[list[Frame], Options], tuple[Mapping[str, Any], Mapping[str, Any]]]
# Returns the compact columns with the weights. Its argument says whether every row is wanted, even with `only_pending`.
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
        columns = self._with_weights(every_row=False)
        frames = [Frame(native) for native in (self.frame, self.future) if native is not None]
        new = _weights(columns)
        # An expert may be called offset too.
        new[OFFSET if "offset" in new else "offset"] = columns[OFFSET]
        keys = {}
        for role in _KEYS:
            for name in columns_of_role(self.roles.get(role, [])):
                title = "time" if name.startswith("__index_level_") else name
                keys[title] = concat_columns([_column_or_nulls(frame, name) for frame in frames])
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
        if not keys or not all(key in _SCORED_BY for key in keys):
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
        return picture(self._with_weights(every_row=True), self.roles, self.scores, series)

    def _with_weights(self, every_row: bool) -> Mapping[str, Any]:
        if self._weighed is None:
            raise InputError("A lazy result has no weights, and cannot be drawn. Compute one group, and combine that.")
        return self._weighed(every_row)


def picture(columns: Mapping[str, Any], roles: Mapping[str, Any], scores: Scores | None, series: Any = None) -> Any:
    """The figure of a result. matplotlib is imported only here."""
    from horizonless_client.shared.pictures.table import figure

    return figure(columns, _weights(columns), roles["outcome"], scores, series)


def combine(cv: Any, future: Any, keywords: CombineKeywords, ask: Ask) -> Combination:
    """Have `ask` combine the table, and add the new columns to the caller's own frames."""
    options = options_of(keywords)
    frames = [Frame(cv)] if future is None else [Frame(cv), Frame(future)]
    report, columns = ask(frames, options)
    natives = with_results(frames, report, columns)
    weighed = partial(_weighed, ask, frames, options, columns if options.get("weights") else None)
    scored = partial(_scored, ask, frames, options)
    return result_of(report, natives, columns, weighed, scored)


def _scored(ask: Ask, frames: list[Frame], options: Options, by: list[str]) -> Any:
    """Combine the table again, for a frame of its scores split by those keys."""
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
    """The compact columns with weights. `known` are those of the first call, and are used if they have the rows."""
    if known is not None and not (every_row and options.get("only_pending")):
        return known
    only_pending = bool(options.get("only_pending")) and not every_row
    return ask(frames, options | {"weights": True, "only_pending": only_pending})[1]


def with_results(frames: list[Frame], report: Mapping[str, Any], columns: Mapping[str, Any]) -> list[Any]:
    """The caller's table and any future as native frames: the rows that were combined, with the new columns."""
    # Each result row's index among those sent, counted through the table and then the future.
    rows = required(columns, "row")
    roles = required(report, "roles")
    table_size = len(frames[0])
    split = bisect_left(rows, table_size)
    is_every_row = len(rows) >= sum(map(len, frames)) and "model" not in roles
    times = frames[0].columns.get(str(roles.get("time")))
    new = [name for name in columns if name.startswith("combined") and not name.startswith((WEIGHT, OFFSET))]
    natives = []
    for frame, part, start in zip(frames, (slice(split), slice(split, None)), (0, table_size), strict=False):
        if not is_every_row:
            own_rows = [int(row) - start for row in rows[part]] if start else rows[part]
            frame = frame.at(own_rows, without=(roles.get("model"), roles.get("value")))
        if "cutoff_row" in columns:
            frame = _with_cutoffs(frame, roles["cutoff"], times, columns["cutoff_row"][part])
        natives.append(frame.with_columns({name: columns[name][part] for name in new}))
    return natives


def _with_cutoffs(frame: Frame, name: str, times: Any, sources: Any) -> Frame:
    """Fill in the inferred cutoffs. `sources` has the row of `times` that is each row's, or −1 if it has its own."""
    sources = sources.tolist() if hasattr(sources, "tolist") else sources
    if max(sources, default=-1) < 0:
        return frame
    cutoffs = take_rows(times, [max(source, 0) for source in sources])
    if min(sources) < 0:
        # Put the inferred cutoffs above the given ones, in one type, and let each row take one of its two.
        pool = concat_columns([cutoffs, _column_or_nulls(frame, name)])
        cutoffs = take_rows(pool, [row if source >= 0 else len(frame) + row for row, source in enumerate(sources)])
    return frame.with_keys({name: cutoffs})


def _column_or_nulls(frame: Frame, name: str) -> Any:
    return frame.columns[name] if name in frame.columns else [None] * len(frame)


def result_of(
    report: Mapping[str, Any],
    natives: list[Any],
    columns: Mapping[str, Any],
    weighed: Weighed | None = None,
    scored: Callable[[list[str]], Any] | None = None,
) -> Combination:
    """The result, from the route's report and compact columns, and the frames that `with_results` made."""
    return Combination(
        frame=natives[0],
        future=natives[1] if len(natives) > 1 else None,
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
    return {name.removeprefix(WEIGHT): column for name, column in columns.items() if name.startswith(WEIGHT)}
