"""A Dask frame, combined on its cluster. Groups learn nothing from each other, so each partition stands alone.

The roles and the experts are settled first, on the top rows of some partitions, and then named for all.
"""

from functools import partial
from typing import Any, cast

import dask.dataframe as dd
import numpy as np
from narwhals.dependencies import is_dask_dataframe, is_pandas_dataframe

from horizonless import tables
from horizonless.files.sheet import Sheet
from horizonless.files.typed import sheet_of_table
from horizonless.hints import COMBINED, spelling_hints, spelt
from horizonless.library.inputs import refusing_bad_input
from horizonless.wire.table_query import read_query
from horizonless_client.combining import Ask, Combination, result_of, with_results
from horizonless_client.errors import InputError
from horizonless_client.frames import Frame
from horizonless_client.table_keywords import CombineKeywords, Query, query_of

# Enough to hold many times of a series, and few enough to be fetched at once.
_SAMPLED_PARTITIONS, _SAMPLED_ROWS = 16, 10_000


def combine_lazily(cv: Any, future: Any, keywords: CombineKeywords, ask: Ask) -> Combination:
    if keywords.get("group") is None or keywords.get("weights"):
        raise InputError("A Dask frame needs group, by which it is split, and takes no weights.")
    if is_pandas_dataframe(future):
        future = dd.from_pandas(future, npartitions=1)
    if not (future is None or is_dask_dataframe(future)):
        raise InputError("Beside a Dask frame, future must be a Dask or a pandas frame.")
    report, added = _settled(cv, future, keywords)
    roles = {role: name for role, name in report["roles"].items() if role != "lead" and isinstance(name, str)}
    named = keywords | roles | {"series": report["roles"].get("series"), "experts": report["experts"]}
    query, group = query_of(cast(CombineKeywords, named)), roles["group"]

    # Equal dtypes make a group hash alike in both, and so land in the partition of the same number.
    dtype = cv[group].dtype
    plain = {group: dtype.categories.dtype if dtype == "category" and cv[group].cat.known else dtype}
    parts = [cv] if future is None else [part.astype(plain) for part in (cv, future)]
    shuffled = [part.shuffle(group, npartitions=cv.npartitions, force=True) for part in parts]
    # The cutoffs that are inferred for a future are its table's times.
    inferred = {roles["cutoff"]: cv._meta.reset_index()[roles["time"]]} if {"cutoff", "time"} <= roles.keys() else {}
    metas = [_empty(added, part._meta, inferred) for part in shuffled]
    results = [
        dd.map_partitions(partial(_combined, which, ask, query, meta), *shuffled, meta=meta, align_dataframes=False)
        for which, meta in enumerate(metas)
    ]
    return result_of(report, results, {})


def _sample(table: Any) -> Sheet:
    chosen = np.unique(np.linspace(0, table.npartitions - 1, _SAMPLED_PARTITIONS).astype(int)).tolist()
    sample = table.partitions[chosen].map_partitions(lambda part: part.head(_SAMPLED_ROWS)).compute()
    return sheet_of_table(Frame(sample).as_arrow())


def _settled(cv: Any, future: Any, keywords: CombineKeywords) -> tuple[dict[str, Any], list[str]]:
    """A report with no scores, and the names of the new columns."""
    with spelling_hints("keywords"):
        query = read_query(query_of(keywords))
        # A model may have no forecast in the sample, and many elsewhere.
        expected = [str(name) for name, dtype in cv.dtypes.items() if dtype.kind == "f"]
        layout = tables.read_layout(
            [_sample(x) for x in (cv, future) if x is not None], query, query.options(), expected
        )
    roles = layout.roles.reported()
    if "model" in roles or not roles.keys() & {"time", "cutoff"}:
        raise InputError(
            "A Dask frame needs a time, since its rows do not stay in order, and cannot be in the long form."
        )
    report = {"roles": roles, "guessed": layout.roles.guessed, "series_count": None, "experts": layout.experts}
    left_out = {name: spelt(reason, "keywords") for name, reason in layout.left_out.items()}
    return report | {"left_out": left_out, "rows_left_out": 0, "notes": [], "scores": None}, [COMBINED, *query.levels()]


def _combined(which: int, ask: Ask, query: Query, meta: Any, *parts: Any) -> Any:
    if not len(parts[which]):
        return meta
    with refusing_bad_input():
        frames = list(map(Frame, parts))
        return with_results(frames, *ask(frames, query))[which].reindex(columns=meta.columns)


def _empty(added: list[str], part: Any, inferred: dict[str, Any]) -> Any:
    lacking = {name: times.array for name, times in inferred.items() if name not in (*part, *part.index.names)}
    return part.assign(**lacking, **{name: np.zeros(0) for name in added})
