"""`horizonless.combine` for a Dask frame. Groups learn nothing from each other, so each is combined on its own.

1. The columns' roles and the experts are found once, from a sample, so that every group is read in the same way.
2. The rows are shuffled, so that all the rows of a group lie in one partition.
3. Each partition combines its groups one at a time, by the same steps as a pandas frame.

Only the sample is computed here, and the rest waits until the caller computes a result. Dask must know each result's
columns and types in advance, from an empty frame that it calls the *meta*.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import dask.dataframe as dd
import numpy as np
from dask.dataframe.dispatch import concat
from narwhals.dependencies import is_dask_dataframe, is_pandas_dataframe

from horizonless.common.errors import Refusal, quote
from horizonless.common.library import refusing_bad_input
from horizonless.common.messages import spelled
from horizonless.forecasts.scoring.breakdown import model_names
from horizonless.forecasts.table_api.options import checked_keywords
from horizonless.tables.files.raw_table import RawTable
from horizonless.tables.files.typed import raw_table_of_arrow
from horizonless.tables.forecasts import read_layout
from horizonless.tables.options import COMBINED
from horizonless.tables.spelling import as_keyword, left_out_warnings, spelling_options
from horizonless_client.shared.combining import Combination, CombineTables, add_result_columns, make_combination
from horizonless_client.shared.frames import Frame
from horizonless_client.shared.table_keywords import CombineKeywords, Options, options_of
from horizonless_client.shared.values import InputError

# The sample takes up to this many rows from each of this many partitions. That is enough to show many times of a
# series, and little enough to fetch at once.
_SAMPLED_PARTITIONS = 16
_SAMPLED_ROWS = 10_000
# Temporary columns that hold each row's group and series as text.
_GROUP = "__group__"
_SERIES = "__series__"
# Why a column such as `AutoETS-lo-80` is left out if there is no column `AutoETS`.
_NO_POINT_FORECAST = "a quantile with no point forecast, which a Dask frame cannot use"
_SCORE_TYPES = {"rows": int, "series": int, "mean_loss": float, "wape": float, "bias": float, "ratio": float}


@dataclass(frozen=True, repr=False)
class LazyCombination(Combination):
    """The result for a Dask frame. Its `frame` and `future` are Dask frames, and so are the two attributes below.

    Compute them in one call of `dask.compute`, and each group is combined only once.

    Attributes:
        scores_by_group: A row of scores for each group and model.
        warnings_by_group: A row for each warning, with its group, code and detail.
    """

    scores_by_group: Any
    warnings_by_group: Any


class _ResultMetas(NamedTuple):
    """The meta of each result. `frames` has that of the table, and then that of any future."""

    frames: list[Any]
    scores: Any
    warnings: Any


def combine_lazily(cv: Any, future: Any, keywords: CombineKeywords, combine_tables: CombineTables) -> Combination:
    """Build the Dask graph that combines each group by `combine_tables`, and return its lazy results."""
    if keywords.get("group") is None:
        raise InputError("A Dask frame needs group, a column such as the region, by which it is split.")
    if keywords.get("weights"):
        raise InputError("A lazy result has no weights. Compute one group, and combine that.")
    if is_pandas_dataframe(future):
        future = dd.from_pandas(future, npartitions=1)
    if not (future is None or is_dask_dataframe(future)):
        raise InputError("Beside a Dask frame, future must be a Dask or a pandas frame.")
    report, roles, added = _settle_roles(cv, future, keywords)
    named = keywords | roles | {"series": report["roles"].get("series"), "experts": report["experts"]}
    options = options_of(cast(CombineKeywords, named))
    group = roles["group"]

    parts = [cv] if future is None else [cv, future]
    series = report["roles"].get("series") or [group]
    keyed = [
        part.map_partitions(_with_text_keys, group, series, meta=_with_text_keys(part._meta, group, series))
        for part in parts
    ]
    pairs = dd.concat([part[[_SERIES, _GROUP]].reset_index(drop=True) for part in keyed]).drop_duplicates(split_out=1)
    checked = pairs.map_partitions(_check_one_group_each, meta=pairs._meta)
    shuffled = [part.shuffle(_GROUP, npartitions=cv.npartitions, force=True) for part in keyed]

    # The cutoffs that are inferred for a future are its table's times.
    inferred = (
        {roles["cutoff"]: _column_or_level(cv._meta, roles["time"])} if {"cutoff", "time"} <= roles.keys() else {}
    )
    metas = _ResultMetas(
        [_result_meta(added, part._meta, inferred) for part in parts],
        _empty_frame(cv._meta, {"group": "string", "model": "string", **_SCORE_TYPES, "verdict": "string"}),
        _empty_frame(cv._meta, dict.fromkeys(("group", "code", "detail"), "string")),
    )
    holder = _empty_frame(cv._meta, {"results": object})
    held = dd.map_partitions(
        partial(_combine_partition, combine_tables, options, metas),
        *shuffled,
        checked,
        meta=holder,
        align_dataframes=False,
    )
    *frames, scores, warnings = (
        held.map_partitions(_pick_result, place, meta=meta) for place, meta in enumerate([*metas.frames, *metas[1:]])
    )
    return LazyCombination(
        **vars(make_combination(report, frames, {})), scores_by_group=scores, warnings_by_group=warnings
    )


def _sample(table: Any) -> RawTable:
    """The top rows of some partitions, spread over the whole frame."""
    chosen = np.unique(np.linspace(0, table.npartitions - 1, _SAMPLED_PARTITIONS).astype(int)).tolist()
    sample = table.partitions[chosen].map_partitions(lambda part: part.head(_SAMPLED_ROWS)).compute()
    return raw_table_of_arrow(Frame(sample).as_arrow())


def _settle_roles(cv: Any, future: Any, keywords: CombineKeywords) -> tuple[dict[str, Any], dict[str, str], list[str]]:
    """Read a sample of the table, to decide for all the groups what each column is."""
    with spelling_options(as_keyword):
        options = checked_keywords(options_of(keywords))
        # A model may have no forecast in the sample, and many elsewhere.
        expected = [str(name) for name, dtype in cv.dtypes.items() if dtype.kind == "f"]
        layout = read_layout([_sample(table) for table in (cv, future) if table is not None], options, expected)
    found = layout.roles.without_cutoff() if layout.roles.gives_way_to_blocks(options) else layout.roles
    roles = found.reported()
    if "model" in roles or not roles.keys() & {"time", "cutoff"}:
        raise InputError(
            "A Dask frame needs a time, since its rows do not stay in order, and cannot be in the long form."
        )
    report: dict[str, Any] = {
        "roles": roles,
        "guessed": found.guessed,
        "series_count": None,
        "experts": layout.experts,
        # The experts are then named, which keeps out the quantiles of any other model.
        "quantile_columns": [column.name for column in layout.own_quantiles if column.owner is not None],
    }
    left_out = {name: spelled(reason, as_keyword) for name, reason in layout.left_out.items()}
    ownerless = [quantile.name for quantile in layout.own_quantiles if quantile.owner is None]
    left_out |= dict.fromkeys(ownerless, _NO_POINT_FORECAST)
    doubts = list(dict.fromkeys(layout.doubts + [f"{quote(name)} ({_NO_POINT_FORECAST})" for name in ownerless]))
    report |= {"left_out": left_out, "rows_left_out": 0, "notes": [], "scores": None}
    # Leads and windows are found again in each group, since naming them says more than a guess does.
    unnamed = ("lead", "cutoff") if layout.roles.has_windows else ("lead",)
    named = {role: name for role, name in roles.items() if role not in unnamed and isinstance(name, str)}
    return report | {"warnings": left_out_warnings(doubts, as_keyword)}, named, [COMBINED, *options.levels()]


def _column_or_level(part: Any, name: str) -> Any:
    """A column of a pandas frame, or a level of its index, by name."""
    return Frame(part).columns[name]


def _with_text_keys(part: Any, group: str, series: list[str]) -> Any:
    """Add the temporary columns of each row's group and series.

    They hold text, so that a key goes to the same partition from the table and from the future, even if it is the
    integer 7 in one and the float 7.0 in the other.
    """

    def text(name: str) -> Any:
        labels = _column_or_level(part, name)
        return (labels.convert_dtypes() if labels.dtype.kind == "f" else labels).astype("string").str.strip().array

    names = text(series[0])
    for name in series[1:]:
        names = names + ", " + text(name)
    return part.assign(**{_GROUP: text(group), _SERIES: names})


def _check_one_group_each(pairs: Any) -> Any:
    """Refuse a series that is in two groups, which no single group could notice. Otherwise return an empty frame.

    `pairs` has a row for each distinct pair of a series and a group in the whole table.
    """
    pairs = pairs.dropna()
    if len(twice := pairs[pairs.duplicated(_SERIES)]):
        name = twice[_SERIES].iloc[0]
        groups = " and ".join(map(quote, sorted(pairs[_GROUP][pairs[_SERIES] == name])[:2]))
        detail = f"The series {quote(name)} is in the groups {groups}. Give each series one group."
        raise Refusal("inconsistent_request", detail)
    return pairs.head(0)


def _combine_partition(
    combine_tables: CombineTables, options: Options, metas: _ResultMetas, *parts_and_check: Any
) -> Any:
    """Combine each group in one partition.

    `parts_and_check` holds the partition of the table, that of any future, and last the empty result of
    `_check_one_group_each`. That is passed only so that Dask runs the check first.

    Dask expects one frame back. So the results are returned as a tuple in a frame of one cell, and `_pick_result`
    unpacks it.
    """
    parts = [part.drop(columns=_SERIES) for part in parts_and_check[:-1]]
    places = [part.groupby(_GROUP, dropna=False).indices for part in parts]
    pieces = [[meta] for meta in metas.frames]
    scores = list[Any]()
    warnings = list[Any]()
    for group in dict.fromkeys(name for by_group in places for name in by_group):
        own = [part.take(rows.get(group, [])).drop(columns=_GROUP) for part, rows in zip(parts, places, strict=True)]
        if not len(own[0]):
            # A new group's future is then the whole table, and needs the cutoffs that were named.
            lacking = own[0].columns.intersection(metas.frames[1].columns).difference(own[1].columns)
            own[1] = own[1].assign(
                **{name: own[0][name].array.take([-1] * len(own[1]), allow_fill=True) for name in lacking}
            )
        with _naming_the_group(group), refusing_bad_input():
            frames = list(map(Frame, own))
            report, columns = combine_tables(frames, options)
            for collected, frame in zip(pieces, add_result_columns(frames, report, columns), strict=True):
                if len(frame):
                    collected.append(frame.reindex(columns=collected[0].columns))
        scores += [(group, *row) for row in _score_rows(report["scores"])]
        warnings += [(group, warning["code"], warning["detail"]) for warning in report["warnings"]]
    results = [concat(collected[1:] or collected) for collected in pieces]
    results += [
        type(meta)(rows, columns=meta.columns).astype(meta.dtypes)
        for meta, rows in zip(metas[1:], (scores, warnings), strict=True)
    ]
    return type(metas.scores)({"results": [tuple(results)]})


@contextmanager
def _naming_the_group(group: str) -> Iterator[None]:
    """Add the group's name to a refusal, and say that any row number in it counts within the group."""
    try:
        yield
    except Refusal as refusal:
        detail = f"In the group {quote(group)}, whose rows are counted on their own: {refusal.detail}"
        raise Refusal(refusal.code, detail, refusal.field) from None


def _score_rows(scores: Mapping[str, Any] | None) -> Iterator[tuple[Any, ...]]:
    """One group's rows of `scores_by_group`, without the group: the model, its scores, and the verdict or None."""
    if scores is not None:
        champion = scores.get("champion", {})
        ours = ["combined", "average", "median"]
        figures = [*(scores[name] for name in ours), *scores["experts"].values()]
        for name, score in zip(model_names(ours, list(scores["experts"])), figures, strict=True):
            yield name, *map(score.get, _SCORE_TYPES), champion.get("verdict") if name == "combined" else None


def _pick_result(held: Any, place: int) -> Any:
    """The result at `place` in the tuple that `_combine_partition` returned."""
    return held["results"].iloc[0][place]


def _empty_frame(like: Any, types: Mapping[str, Any]) -> Any:
    """An empty frame with those columns, from the same library as `like`."""
    return type(like)(columns=list(types)).astype(types)


def _result_meta(added: list[str], part: Any, inferred: dict[str, Any]) -> Any:
    """The meta of a combined table or future: the input's meta `part`, with the columns that combining adds.

    `added` names the new columns of floats. `inferred` has the column of cutoffs, which is added to a future that lacks
    it.
    """
    lacking = {name: times.array for name, times in inferred.items() if name not in (*part, *part.index.names)}
    return part.assign(**lacking, **{name: np.zeros(0) for name in added})
