"""A Dask frame, combined on its cluster. Groups learn nothing from each other, so each partition stands alone."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from narwhals.dependencies import is_dask_dataframe, is_pandas_dataframe

from horizonless.combining.options import CombineOptions
from horizonless.library.inputs import refusing_bad_input
from horizonless.validation import validated
from horizonless_client import column_rules
from horizonless_client.combining import Answer, Call, Combination, prepare
from horizonless_client.errors import InputError
from horizonless_client.frames import Frame
from horizonless_client.layout import COMBINED, CombineKeywords, layout


def combine_lazily(cv: Any, future: Any, keywords: CombineKeywords, answer: Answer) -> Combination:
    import dask.dataframe as dd

    if keywords.get("group") is None or keywords.get("weights") or keywords.get("model") is not None:
        raise InputError("A Dask frame needs group, by which it is split, and takes neither weights nor the long form.")
    if is_pandas_dataframe(future):
        future = dd.from_pandas(future, npartitions=1)
    if not (future is None or is_dask_dataframe(future)):
        raise InputError("Beside a Dask frame, future must be a Dask or a pandas frame.")
    call = prepare(cv._meta, None if future is None else future._meta, keywords, answer)
    found = call.layout
    if found.time is None:
        raise InputError("A Dask frame needs a time, since its rows do not stay in order. Name its column with time.")
    if keywords.get("experts") is None and (doubtful := column_rules.doubtful(found.experts)):
        raise InputError(f"Only its rows could show if {doubtful[0]!r} is a forecast. Name the experts.")
    validated(CombineOptions, call.options)

    # Equal dtypes make a group hash alike in both, and so land in the partition of the same number.
    dtype = cv[found.group].dtype
    plain = {found.group: dtype.categories.dtype if dtype == "category" and cv[found.group].cat.known else dtype}
    parts = [cv] if future is None else [part.astype(plain) for part in (cv, future)]
    shuffled = [part.shuffle(found.group, npartitions=cv.npartitions, force=True) for part in parts]
    results = [
        dd.map_partitions(
            partial(_combined, which, call, dict(keywords)),
            *shuffled,
            meta=_empty(call, part._meta),
            align_dataframes=False,
        )
        for which, part in enumerate(shuffled)
    ]
    return Combination(results[0], None if future is None else results[1], None, [], found.experts, found.left_out)


def _combined(which: int, call: Call, keywords: Any, *parts: Any) -> Any:
    if not len(parts[which]):
        return _empty(call, parts[which])
    with refusing_bad_input():
        for name, reason in layout(parts[0], None, keywords).left_out.items():
            if name in call.layout.experts:
                raise InputError(f"Its rows show that {name!r} is no forecast ({reason}). Name the experts.")
        result = replace(call, layout=replace(call.layout, frames=list(map(Frame, parts)))).run()
    return (result.frame, result.future)[which]


def _empty(call: Call, part: Any) -> Any:
    return part.assign(**{name: np.zeros(0) for name in (COMBINED, *call.levels)})
