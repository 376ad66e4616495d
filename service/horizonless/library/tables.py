"""`horizonless.combine`: a frame in, the same kind of frame out."""

from collections.abc import Callable
from typing import Any, Unpack

from narwhals.dependencies import is_dask_dataframe

from horizonless.combining.options import CombineOptions
from horizonless.library.frame_arrays import Place, forecast_table
from horizonless.library.inputs import as_request, refusing_bad_input
from horizonless.library.lazy_tables import combine_lazily
from horizonless.validation import validated
from horizonless.wire import combination
from horizonless_client.combining import Combination, prepare
from horizonless_client.layout import CombineKeywords, Layout


def combine(cv: Any, future: Any = None, **keywords: Unpack[CombineKeywords]) -> Combination:
    """Combine each row of a table of forecasts with what was known when they were made, as POST /v1/combine.

    `cv` is a pandas or polars frame, a pyarrow table or a dict of columns, or a Dask frame with `group`. `future`
    holds more forecasts, with no outcome. There is no limit on work.

    >>> table = {"y": [10, 12, 11, None], "high": [12, 14, 13, 15], "good": [10.5, 12.5, 11.5, 13.5]}
    >>> combine(table, offset=False).frame["combined"][0]
    11.25
    """
    with refusing_bad_input():
        if is_dask_dataframe(cv):
            return combine_lazily(cv, future, keywords, answer)
        return prepare(cv, future, keywords, answer).run()


def answer(
    layout: Layout,
    options: dict[str, Any],
    place: Place | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> tuple[dict[str, Any], list[str], Any]:
    checked = validated(CombineOptions, as_request(options))
    table, first_rows = forecast_table(layout, place or layout.place)
    return combination.answer(combination.arranged(table, checked), progress), table.experts, first_rows
