"""A Dask frame, combined on its cluster. Groups learn nothing from each other, so each stands alone.

The roles and the experts are settled first, on the top rows of some partitions, and then named for all.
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

# Enough to hold many times of a series, and few enough to be fetched at once.
_SAMPLED_PARTITIONS = 16
_SAMPLED_ROWS = 10_000
# Columns of our own, by which rows are sorted out.
_GROUP = "__group__"
_SERIES = "__series__"
_OWNERLESS = "a quantile with no point forecast, which a Dask frame cannot use"
_FIGURES = {"rows": int, "series": int, "mean_loss": float, "wape": float, "bias": float, "ratio": float}


@dataclass(frozen=True, repr=False)
class LazyCombination(Combination):
    """These are Dask frames too. Computed together with `frame` and `future`, all come from one pass."""

    scores_by_group: Any
    warnings_by_group: Any


class _Results(NamedTuple):
    """Empty frames that give Dask the columns and types of each result."""

    frames: list[Any]
    scores: Any
    warnings: Any


def combine_lazily(cv: Any, future: Any, keywords: CombineKeywords, combine_tables: CombineTables) -> Combination:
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
    keyed = [part.map_partitions(_keyed, group, series, meta=_keyed(part._meta, group, series)) for part in parts]
    pairs = dd.concat([part[[_SERIES, _GROUP]].reset_index(drop=True) for part in keyed]).drop_duplicates(split_out=1)
    checked = pairs.map_partitions(_check_one_group_each, meta=pairs._meta)
    shuffled = [part.shuffle(_GROUP, npartitions=cv.npartitions, force=True) for part in keyed]

    # The cutoffs that are inferred for a future are its table's times.
    inferred = {roles["cutoff"]: _column(cv._meta, roles["time"])} if {"cutoff", "time"} <= roles.keys() else {}
    metas = _Results(
        [_empty(added, part._meta, inferred) for part in parts],
        _records(cv._meta, {"group": "string", "model": "string", **_FIGURES, "verdict": "string"}),
        _records(cv._meta, dict.fromkeys(("group", "code", "detail"), "string")),
    )
    holder = _records(cv._meta, {"results": object})
    held = dd.map_partitions(
        partial(_combine_partition, combine_tables, options, metas),
        *shuffled,
        checked,
        meta=holder,
        align_dataframes=False,
    )
    *frames, scores, warnings = (
        held.map_partitions(_taken, place, meta=meta) for place, meta in enumerate([*metas.frames, *metas[1:]])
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
    """A report with no scores; the roles to name for each group; and the names of the new columns."""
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
    left_out |= dict.fromkeys(ownerless, _OWNERLESS)
    doubts = list(dict.fromkeys(layout.doubts + [f"{quote(name)} ({_OWNERLESS})" for name in ownerless]))
    report |= {"left_out": left_out, "rows_left_out": 0, "notes": [], "scores": None}
    # Leads and windows are found again in each group, since naming them says more than a guess does.
    unnamed = ("lead", "cutoff") if layout.roles.has_windows else ("lead",)
    named = {role: name for role, name in roles.items() if role not in unnamed and isinstance(name, str)}
    return report | {"warnings": left_out_warnings(doubts, as_keyword)}, named, [COMBINED, *options.levels()]


def _column(part: Any, name: str) -> Any:
    """A column, or a level of the index."""
    return Frame(part).columns[name]


def _keyed(part: Any, group: str, series: list[str]) -> Any:
    """Adds the group and the series as text, which hashes alike in the table and its future whatever their types."""

    def text(name: str) -> Any:
        labels = _column(part, name)
        return (labels.convert_dtypes() if labels.dtype.kind == "f" else labels).astype("string").str.strip().array

    names = text(series[0])
    for name in series[1:]:
        names = names + ", " + text(name)
    return part.assign(**{_GROUP: text(group), _SERIES: names})


def _check_one_group_each(pairs: Any) -> Any:
    pairs = pairs.dropna()
    if len(twice := pairs[pairs.duplicated(_SERIES)]):
        name = twice[_SERIES].iloc[0]
        groups = " and ".join(map(quote, sorted(pairs[_GROUP][pairs[_SERIES] == name])[:2]))
        detail = f"The series {quote(name)} is in the groups {groups}. Give each series one group."
        raise Refusal("inconsistent_request", detail)
    return pairs.head(0)


def _combine_partition(combine_tables: CombineTables, options: Options, metas: _Results, *parts_and_check: Any) -> Any:
    """Combines each group in one partition. The last argument is there only to make Dask run the check of the groups.

    Dask wants one frame back, so the results come as a tuple in a frame of one cell. `_taken` picks them out.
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
        with _naming(group), refusing_bad_input():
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
def _naming(group: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        detail = f"In the group {quote(group)}, whose rows are counted on their own: {refusal.detail}"
        raise Refusal(refusal.code, detail, refusal.field) from None


def _score_rows(scores: Mapping[str, Any] | None) -> Iterator[tuple[Any, ...]]:
    if scores is not None:
        champion = scores.get("champion", {})
        ours = ["combined", "average", "median"]
        figures = [*(scores[name] for name in ours), *scores["experts"].values()]
        for name, score in zip(model_names(ours, list(scores["experts"])), figures, strict=True):
            yield name, *map(score.get, _FIGURES), champion.get("verdict") if name == "combined" else None


def _taken(held: Any, place: int) -> Any:
    return held["results"].iloc[0][place]


def _records(like: Any, types: Mapping[str, Any]) -> Any:
    """An empty frame with those columns, from the same library as `like`."""
    return type(like)(columns=list(types)).astype(types)


def _empty(added: list[str], part: Any, inferred: dict[str, Any]) -> Any:
    """What Dask calls the meta of a result: the empty `part`, with the columns that combining adds."""
    lacking = {name: times.array for name, times in inferred.items() if name not in (*part, *part.index.names)}
    return part.assign(**lacking, **{name: np.zeros(0) for name in added})
