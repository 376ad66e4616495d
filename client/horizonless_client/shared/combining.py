"""`combine` for Python callers: has the table combined, and returns the result in the caller's own kind of frame.

The client and the library share all of this. They differ only in the `CombineTables` function that they supply: one
calls the route, and the other runs the same job in this process. That function returns two things:

- The *report* is the route's JSON reply without its rows: the columns' roles, the experts, the scores and the warnings.
- The *compact columns* are the results alone, without the caller's own columns: `combined`, any intervals, quantiles
  and weights, and `row`. That is each result's position among the rows sent, counted through the table and then the
  future. Some rows, such as totals, have no result. With the weights come the columns that a picture needs, such as
  each row's parsed `series`, `time` and `outcome`. If the service inferred cutoffs, `cutoff_row` locates them.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

from horizonless_client.results import required
from horizonless_client.shared import values
from horizonless_client.shared.frames import UNNAMED_INDEX_PREFIX, Frame, concat_columns, take_rows
from horizonless_client.shared.reports import describe_reading, describe_scores
from horizonless_client.shared.scores import (
    SCORE_FIGURES,
    SCORE_LABELS,
    Scores,
    columns_of_role,
    score_keys,
    scores_from_json,
)
from horizonless_client.shared.table_keywords import CombineKeywords, Options, options_of
from horizonless_client.shared.values import InputError
from horizonless_client.shared.warnings import ApiWarning, emit_warnings

# Takes the table and any future, with the options. Returns the report, and the compact columns as lists or arrays.
CombineTables = Callable[[list[Frame], Options], tuple[Mapping[str, Any], Mapping[str, Any]]]
# Returns the compact columns with the weights. Its argument says whether every row is wanted, despite `only_pending`.
GetWeights = Callable[[bool], Mapping[str, Any]]

# The names of compact columns. The prefix is followed by an expert's name.
WEIGHT_PREFIX = "combined-weight-"
OFFSET_COLUMN = "combined-offset"
# The roles of the columns that identify a row.
_KEY_ROLES = ("series", "time", "cutoff", "lead", "level")
# The keys by which scores can be split.
_SCORE_SPLITS = ("series", "lead", "cutoff")
NEEDS_MATPLOTLIB = "needs matplotlib, of the extra `plot`. Install it with: pip install matplotlib"


@dataclass(frozen=True, repr=False)
class Combination:
    """The result of `combine`.

    Attributes:
        frame: The rows given, with the combined forecasts as more columns.
        future: The same for the future, if one was given.
        scores: The scores of the combination and of each model, over the rows with an outcome. None if no row has one.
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
    # These two may combine the table again, for results that were not asked for at first. A Dask result has neither.
    _get_weights: GetWeights | None = field(compare=False)
    _get_scores: Callable[[list[str]], Any] | None = field(compare=False)

    def __repr__(self) -> str:
        return f"{describe_reading(self._report)}\n\n{describe_scores(self.scores)}"

    @cached_property
    def weights_frame(self) -> Any:
        """Each row's series, time, cutoff, lead and level, a column of weights for each expert, and `offset`.

        Its rows are those of `frame`, and then of `future`. Without `weights=True`, the table is combined once more.
        """
        columns = self._with_weights(every_row=False)
        frames = [Frame(native) for native in (self.frame, self.future) if native is not None]
        new = _weights_by_expert(columns)
        # An expert may be called offset too.
        new[OFFSET_COLUMN if "offset" in new else "offset"] = columns[OFFSET_COLUMN]
        keys = {}
        for role in _KEY_ROLES:
            for name in columns_of_role(self.roles.get(role, [])):
                title = "time" if name.startswith(UNNAMED_INDEX_PREFIX) else name
                keys[title] = concat_columns([_column_or_nulls(frame, name) for frame in frames])
        return frames[0].with_key_columns(keys or {"row": columns["row"]}, alone=True).with_float_columns(new)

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
        if self._get_scores is None:
            raise InputError("A lazy result has scores_by_group. For more, compute one group, and combine that.")
        keys: list[Any] = values.as_list(by) if values.is_collection(by) else [by]
        if not keys or not all(key in _SCORE_SPLITS for key in keys):
            raise InputError(f"by is {by!r}. Give 'series', 'lead' or 'cutoff', or a list of them.")
        return self._get_scores(list(dict.fromkeys(keys)))

    def plot(self, series: Any = None) -> Any:
        """A matplotlib figure of a few series, the weights over time, and the ratio by lead.

        With a champion, it also compares the two errors over time, and shows the series that gained and lost most.

        Args:
            series: The name of a series to draw, or a list of names. Default: a few are chosen.

        >>> result = client.combine({"y": [10, 12, 11], "a": [12, 14, 13], "b": [9, 11, 12]})
        >>> result.plot().savefig("combined.png")
        """
        if find_spec("matplotlib") is None:
            raise ImportError(f"plot {NEEDS_MATPLOTLIB}")
        return draw_combination(self._with_weights(every_row=True), self.roles, self.scores, series)

    def _with_weights(self, every_row: bool) -> Mapping[str, Any]:
        if self._get_weights is None:
            raise InputError("A lazy result has no weights, and cannot be drawn. Compute one group, and combine that.")
        return self._get_weights(every_row)


def draw_combination(
    columns: Mapping[str, Any], roles: Mapping[str, Any], scores: Scores | None, series: Any = None
) -> Any:
    """Draw the figure of a result, from compact columns that have the weights of every row.

    `series` names the series to show. matplotlib is optional, so it is imported only here.
    """
    from horizonless_client.shared.pictures.table import figure

    return figure(columns, _weights_by_expert(columns), roles["outcome"], scores, series)


def combine(cv: Any, future: Any, keywords: CombineKeywords, combine_tables: CombineTables) -> Combination:
    """Combine the table `cv` and any `future` by `combine_tables`, and add the new columns to the caller's frames."""
    options = options_of(keywords)
    frames = [Frame(cv)] if future is None else [Frame(cv), Frame(future)]
    report, columns = combine_tables(frames, options)
    natives = add_result_columns(frames, report, columns)
    get_weights = partial(
        _columns_with_weights, combine_tables, frames, options, columns if options.get("weights") else None
    )
    get_scores = partial(_split_scores, combine_tables, frames, options)
    return make_combination(report, natives, columns, get_weights, get_scores)


def _split_scores(combine_tables: CombineTables, frames: list[Frame], options: Options, by: list[str]) -> Any:
    """Combine the table again, and return a frame of its scores for each value of the keys in `by`.

    The report names each group of rows by the position of one example row. The keys are taken from that row of the
    caller's own table, so that they keep their types.
    """
    # Quantiles and weights do not change the scores, and take time. `only_pending` keeps the reply small.
    needed = {name: value for name, value in options.items() if name not in ("interval", "quantiles", "weights")}
    report, _ = combine_tables(frames, needed | {"scores_by": by, "only_pending": True})
    scores = required(report, "scores_by")
    table = frames[0]
    keys = {
        title: scores[title] if name is None else take_rows(table.columns[name], scores["row"])
        for title, name in score_keys(by, required(report, "roles")).items()
    }
    labels = {name: scores[name] for name in SCORE_LABELS}
    figures = {name: scores[name] for name in SCORE_FIGURES}
    return table.with_key_columns(keys | labels, alone=True).with_float_columns(figures)


def _columns_with_weights(
    combine_tables: CombineTables,
    frames: list[Frame],
    options: Options,
    known: Mapping[str, Any] | None,
    every_row: bool,
) -> Mapping[str, Any]:
    """The compact columns with the weights, for which the table is combined again unless the first call gave them.

    `known` holds the first call's columns if they have weights. They are not enough if `every_row` is wanted and that
    call returned only the pending rows.
    """
    if known is not None and not (every_row and options.get("only_pending")):
        return known
    only_pending = bool(options.get("only_pending")) and not every_row
    _, columns = combine_tables(frames, options | {"weights": True, "only_pending": only_pending})
    return columns


def add_result_columns(frames: list[Frame], report: Mapping[str, Any], columns: Mapping[str, Any]) -> list[Any]:
    """The caller's table and any future as native frames: only the rows that have a result, with the new columns."""
    rows = required(columns, "row")
    roles = required(report, "roles")
    table = frames[0]
    # `rows` is sorted, so the table's results come first, and the future's follow.
    table_result_count = bisect_left(rows, len(table))
    results_of_frames = (slice(table_result_count), slice(table_result_count, None))
    first_rows = (0, len(table))
    # A long form always goes through `take`, even if it has one model, since its columns of models and values must go.
    keeps_every_row = len(rows) >= sum(map(len, frames)) and "model" not in roles
    times = table.columns.get(str(roles.get("time")))
    new_names = [name for name in columns if name.startswith("combined") and not is_weight_or_offset(name)]
    natives = []
    for frame, results, first_row in zip(frames, results_of_frames, first_rows, strict=False):
        if not keeps_every_row:
            own_rows = [int(row) - first_row for row in rows[results]] if first_row else rows[results]
            frame = frame.take(own_rows, without=(roles.get("model"), roles.get("value")))
        if "cutoff_row" in columns:
            frame = _with_cutoffs(frame, roles["cutoff"], times, columns["cutoff_row"][results])
        natives.append(frame.with_float_columns({name: columns[name][results] for name in new_names}))
    return natives


def is_weight_or_offset(name: str) -> bool:
    """Whether a column of results explains the combined forecast, and so is not shown beside the forecasts."""
    return name.startswith((WEIGHT_PREFIX, OFFSET_COLUMN))


def _with_cutoffs(frame: Frame, name: str, times: Any, sources: Any) -> Frame:
    """Fill the column `name` with the cutoffs that the service inferred, as it does for a future that has none.

    An inferred cutoff is one of the table's `times`, and is copied from there so that it keeps the caller's type. For
    each row of `frame`, `sources` has the position in `times` to copy, or −1 if the row has a cutoff of its own.
    """
    sources = sources.tolist() if hasattr(sources, "tolist") else sources
    if max(sources, default=-1) < 0:
        return frame
    cutoffs = take_rows(times, [max(source, 0) for source in sources])
    if min(sources) < 0:
        # Some rows keep their own cutoff. Stack the inferred column on the given one, which gives both one type, and
        # select each row's cutoff from the first half or the second.
        pool = concat_columns([cutoffs, _column_or_nulls(frame, name)])
        cutoffs = take_rows(pool, [row if source >= 0 else len(frame) + row for row, source in enumerate(sources)])
    return frame.with_key_columns({name: cutoffs})


def _column_or_nulls(frame: Frame, name: str) -> Any:
    """A column of the frame, or a column of None if it is absent, as a future's cutoffs may be."""
    return frame.columns[name] if name in frame.columns else [None] * len(frame)


def make_combination(
    report: Mapping[str, Any],
    natives: list[Any],
    columns: Mapping[str, Any],
    get_weights: GetWeights | None = None,
    get_scores: Callable[[list[str]], Any] | None = None,
) -> Combination:
    """Build the result, and emit its warnings. `natives` are the frames that `add_result_columns` returned."""
    return Combination(
        frame=natives[0],
        future=natives[1] if len(natives) > 1 else None,
        scores=scores_from_json(required(report, "scores")),
        warnings=emit_warnings(report),
        roles=required(report, "roles"),
        experts=required(report, "experts"),
        quantile_columns=required(report, "quantile_columns"),
        left_out=required(report, "left_out"),
        rows_left_out=required(report, "rows_left_out"),
        weights=_weights_by_expert(columns) or None,
        offset=columns.get(OFFSET_COLUMN),
        _report=report,
        _get_weights=get_weights,
        _get_scores=get_scores,
    )


def _weights_by_expert(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Each expert's column of weights among the compact columns. The dict is empty if no weights were asked for."""
    return {
        name.removeprefix(WEIGHT_PREFIX): column for name, column in columns.items() if name.startswith(WEIGHT_PREFIX)
    }
