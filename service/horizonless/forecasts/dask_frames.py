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


class _Reading(NamedTuple):
    """What the sample showed about the table."""

    # The report of the whole result. It has no scores, since nothing has been combined yet.
    report: dict[str, Any]
    # Keywords such as {"time": "ds"}, which each group is given so that it does not guess for itself.
    roles: dict[str, str]
    # The names of the columns that combining will add.
    new_columns: list[str]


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
    tables = [cv] if future is None else [cv, future]

    # The keywords are read twice below, which an iterator would not allow.
    listed = {name: list(value) for name, value in keywords.items() if isinstance(value, Iterator)}
    keywords = cast(CombineKeywords, keywords | listed)
    reading = _settle_roles(cv, future, keywords)
    series = reading.report["roles"].get("series")
    settled_keywords = keywords | reading.roles | {"series": series, "experts": reading.report["experts"]}
    options = options_of(cast(CombineKeywords, settled_keywords))

    group = reading.roles["group"]
    shuffled, check = _shuffle_by_group(tables, group, series or [group])
    metas = _result_metas(tables, reading)
    packed = dd.map_partitions(
        partial(_combine_partition, combine_tables, options, metas),
        *shuffled,
        check,
        meta=_empty_frame(cv._meta, {"results": object}),
        align_dataframes=False,
    )
    in_packed_order = [*metas.frames, metas.scores, metas.warnings]
    *frames, scores, warnings = (
        packed.map_partitions(_pick_result, place, meta=meta) for place, meta in enumerate(in_packed_order)
    )
    result = make_combination(reading.report, frames, {})
    return LazyCombination(**vars(result), scores_by_group=scores, warnings_by_group=warnings)


def _shuffle_by_group(tables: list[Any], group: str, series: list[str]) -> tuple[list[Any], Any]:
    """Partition the table and any future alike, by group. Also return the lazy check that no series has two groups."""
    keyed = []
    for table in tables:
        meta = _with_text_keys(table._meta, group, series)
        keyed.append(table.map_partitions(_with_text_keys, group, series, meta=meta))
    pairs = dd.concat([table[[_SERIES, _GROUP]].reset_index(drop=True) for table in keyed])
    pairs = pairs.drop_duplicates(split_out=1)
    check = pairs.map_partitions(_check_one_group_each, meta=pairs._meta)
    shuffled = [table.shuffle(_GROUP, npartitions=tables[0].npartitions, force=True) for table in keyed]
    return shuffled, check


def _result_metas(tables: list[Any], reading: _Reading) -> _ResultMetas:
    """The metas of the combined table and any future, of the scores, and of the warnings."""
    table_meta = tables[0]._meta
    roles = reading.roles
    inferred = {}
    if {"cutoff", "time"} <= roles.keys():
        # A future's inferred cutoffs are copied from the table's times, and so have the type of those.
        inferred[roles["cutoff"]] = _column_or_level(table_meta, roles["time"])
    return _ResultMetas(
        frames=[_result_meta(reading.new_columns, table._meta, inferred) for table in tables],
        scores=_empty_frame(table_meta, {"group": "string", "model": "string", **_SCORE_TYPES, "verdict": "string"}),
        warnings=_empty_frame(table_meta, dict.fromkeys(("group", "code", "detail"), "string")),
    )


def _sample(table: Any) -> RawTable:
    """The top rows of some partitions, spread over the whole frame."""
    chosen = np.unique(np.linspace(0, table.npartitions - 1, _SAMPLED_PARTITIONS).astype(int)).tolist()
    sample = table.partitions[chosen].map_partitions(lambda part: part.head(_SAMPLED_ROWS)).compute()
    return raw_table_of_arrow(Frame(sample).as_arrow())


def _settle_roles(cv: Any, future: Any, keywords: CombineKeywords) -> _Reading:
    """Read a sample of the table, to decide for all the groups what each column is."""
    with spelling_options(as_keyword):
        options = checked_keywords(options_of(keywords))
        # A model may have no forecast in the sample and many elsewhere, so any column of floats may be a model.
        expected = [str(name) for name, dtype in cv.dtypes.items() if dtype.kind == "f"]
        layout = read_layout([_sample(table) for table in (cv, future) if table is not None], options, expected)
    found = layout.roles.without_cutoff() if layout.roles.update_every_replaces_cutoff(options) else layout.roles
    roles = found.reported()
    if "model" in roles or not roles.keys() & {"time", "cutoff"}:
        raise InputError(
            "A Dask frame needs a time, since its rows do not stay in order, and cannot be in the long form."
        )
    # Each group is given the list of experts, and then uses only the quantiles that belong to one of those.
    ownerless = [quantile.name for quantile in layout.own_quantiles if quantile.owner is None]
    left_out = {name: spelled(reason, as_keyword) for name, reason in layout.left_out.items()}
    left_out |= dict.fromkeys(ownerless, _NO_POINT_FORECAST)
    doubts = list(dict.fromkeys(layout.doubts + [f"{quote(name)} ({_NO_POINT_FORECAST})" for name in ownerless]))
    report = {
        "roles": roles,
        "guessed": found.guessed,
        "series_count": None,
        "experts": layout.experts,
        "quantile_columns": [column.name for column in layout.own_quantiles if column.owner is not None],
        "left_out": left_out,
        "rows_left_out": 0,
        "notes": [],
        "scores": None,
        "warnings": left_out_warnings(doubts, as_keyword),
    }
    # A column of leads, or of a backtest's windows, is read differently when it is named than when it is guessed.
    # So those are not passed on, and each group guesses them again.
    guessed_again = ("lead", "cutoff") if layout.roles.has_windows else ("lead",)
    passed_on = {role: name for role, name in roles.items() if role not in guessed_again and isinstance(name, str)}
    return _Reading(report, passed_on, [COMBINED, *options.levels()])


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
        if labels.dtype.kind == "f":
            # Whole floats become integers, so that 7.0 is written as 7.
            labels = labels.convert_dtypes()
        return labels.astype("string").str.strip().array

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
    # For the table and for any future, the combined rows of each group.
    combined: list[list[Any]] = [[] for _ in metas.frames]
    scores: list[tuple[Any, ...]] = []
    warnings: list[tuple[Any, ...]] = []
    for group, tables in _split_into_groups(parts):
        if not len(tables[0]):
            tables[1] = _with_columns_of_table(tables[1], tables[0], metas.frames[1])
        with _naming_the_group(group), refusing_bad_input():
            frames = list(map(Frame, tables))
            report, columns = combine_tables(frames, options)
            natives = add_result_columns(frames, report, columns)
        for pieces, native, meta in zip(combined, natives, metas.frames, strict=True):
            if len(native):
                pieces.append(native.reindex(columns=meta.columns))
        scores += [(group, *row) for row in _score_rows(report["scores"])]
        warnings += [(group, warning["code"], warning["detail"]) for warning in report["warnings"]]
    results = [concat(pieces or [meta]) for pieces, meta in zip(combined, metas.frames, strict=True)]
    results.append(_frame_of_rows(scores, metas.scores))
    results.append(_frame_of_rows(warnings, metas.warnings))
    return type(metas.scores)({"results": [tuple(results)]})


def _split_into_groups(parts: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Each group in a partition, with its rows of the table and of any future. Either may be empty."""
    rows_by_group = [part.groupby(_GROUP, dropna=False).indices for part in parts]
    for group in dict.fromkeys(name for by_group in rows_by_group for name in by_group):
        pairs = zip(parts, rows_by_group, strict=True)
        yield group, [part.take(by_group.get(group, [])).drop(columns=_GROUP) for part, by_group in pairs]


def _with_columns_of_table(future: Any, table: Any, future_meta: Any) -> Any:
    """Add empty columns to the future of a group that has no rows in the table.

    Such a future is read as the whole table, so it must have every column that the options name, such as the cutoff.
    The columns added are those that the table and `future_meta` both have, and that the future lacks.
    """
    lacking = table.columns.intersection(future_meta.columns).difference(future.columns)
    # With `allow_fill`, the position −1 gives a missing value of the column's own type.
    missing = [-1] * len(future)
    return future.assign(**{name: table[name].array.take(missing, allow_fill=True) for name in lacking})


def _frame_of_rows(rows: list[tuple[Any, ...]], meta: Any) -> Any:
    """A frame of those rows, with the columns and the types of `meta`."""
    return type(meta)(rows, columns=meta.columns).astype(meta.dtypes)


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
    if scores is None:
        return
    blends = ["combined", "average", "median"]
    names = model_names(blends, list(scores["experts"]))
    all_scores = [*(scores[blend] for blend in blends), *scores["experts"].values()]
    for name, score in zip(names, all_scores, strict=True):
        verdict = scores.get("champion", {}).get("verdict") if name == "combined" else None
        yield name, *map(score.get, _SCORE_TYPES), verdict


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
