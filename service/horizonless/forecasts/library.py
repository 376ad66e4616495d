"""`horizonless.combine`, which takes a frame and returns the same kind of frame.

The frames are handled by the client's `shared/combining.py`. This module supplies the step that does the work.
"""

from collections.abc import Mapping
from typing import Any, Unpack

from narwhals.dependencies import is_dask_dataframe

from horizonless.common.library import refusing_bad_input
from horizonless.forecasts.table_api.options import checked_keywords
from horizonless.tables.spelling import as_keyword, spelling_options
from horizonless_client import Combination
from horizonless_client.shared import combining
from horizonless_client.shared.conversions import arrays_of
from horizonless_client.shared.frames import Frame
from horizonless_client.shared.table_keywords import CombineKeywords, Options, with_keywords_documented
from horizonless_client.shared.values import InputError


@with_keywords_documented
def combine(cv: Any, future: Any = None, **keywords: Unpack[CombineKeywords]) -> Combination:
    """Combine each row of a table of forecasts with what was known when they were made, as POST /v1/combine/table.

    A table that could be read in two ways raises `Refusal`, which names the keyword that settles it. There is no
    limit on work.

    Args:
        cv: A pandas or polars frame, a pyarrow table or a dict of columns. It has a column of outcomes, and one for
            each model. A Dask frame needs `group`.
        future: More forecasts, with no outcome yet.

    Returns:
        A `Combination`. Its `frame` and `future` are the rows given, in the same kind of frame, with the column
        `combined` and any intervals and quantiles. `scores` compares that with each model. Print it to see how the
        table was read.

    >>> table = {"y": [10, 12, 11, None], "high": [12, 14, 13, 15], "good": [10.5, 12.5, 11.5, 13.5]}
    >>> result = combine(table, offset=False)
    >>> result.experts, [round(value, 1) for value in result.frame["combined"]]
    (['high', 'good'], [11.2, 12.7, 11.5, 13.5])
    """
    with refusing_bad_input():
        if is_dask_dataframe(cv):
            from horizonless.forecasts.dask_frames import combine_lazily

            return combine_lazily(cv, future, keywords, _combine_tables)
        if is_dask_dataframe(future):
            raise InputError("future is a Dask frame, and the table is not. Compute it, or make both Dask frames.")
        return combining.combine(cv, future, keywords, _combine_tables)


def _combine_tables(frames: list[Frame], options: Options) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """Combine the table and any future in this process.

    Return the report and the compact columns, as the route would.
    """
    # pyarrow is slow to import, and only a table needs it.
    from horizonless.forecasts.table_api.job import TableJob
    from horizonless.tables.files.typed import raw_table_of_arrow

    with spelling_options(as_keyword):
        raw_tables = [raw_table_of_arrow(frame.as_arrow()) for frame in frames]
        job = TableJob(raw_tables, checked_keywords(options), as_keyword)
    result = job.run()
    return result.report(), arrays_of(result.compact())
