"""POST /v1/combine: the request, and its way into arrays."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from horizonless.common.arrays import coded
from horizonless.common.errors import Refusal, quote
from horizonless.common.models import FAIL_FAST, OTHER, TEXT, WHOLE, Items, by_shape
from horizonless.common.operation import Job, Operation
from horizonless.common.validation import pointer
from horizonless.forecasts import costs
from horizonless.forecasts.combination import CombineReply, answer, as_json, cost, reply_shape, sorted_panel
from horizonless.forecasts.combining.options import CombineOptions, Level
from horizonless.forecasts.routes.json_times import local_instants
from horizonless.tables.forecast_table import LATEST, ForecastTable, tidy_levels

SPLIT_IT = (
    "Send the table to /v1/combine/table, which takes larger ones; or split it by groups, which learn nothing from "
    "each other. In Python and at the command it runs in-process, with no limit."
)

_KEYS = ("series", "times", "cutoffs", "levels", "groups")

_Label = Annotated[Annotated[str, TEXT] | Annotated[int, WHOLE, OTHER], by_shape("a string or an integer")]
_Time = Annotated[
    Annotated[str, TEXT] | Annotated[int, Field(ge=-LATEST, le=LATEST), WHOLE, OTHER],
    by_shape("an integer, or an ISO 8601 date or date-time"),
]


class CombineRequest(CombineOptions):
    """Combine each row of a table with what was known when its forecasts were made.

    So one call is both the backtest and today's forecast. Each column has one entry a row. There is no state, and no
    proven bound. The numbers may improve from release to release.
    """

    forecasts: Annotated[dict[str, Items[float | None]], FAIL_FAST, Field(min_length=1)]
    """A column for each expert. A null is an absence."""
    outcomes: Annotated[Items[float | None], Field(min_length=1)]
    """Null where not known, or not yet."""
    series: Items[_Label] | None = None
    """Default: one series, or one for each group."""
    times: Items[_Time] | None = None
    """What time the row is about: integers, or ISO 8601. Default: the row's place within its series and level."""
    cutoffs: Items[_Time | None] | None = None
    """The last time known when its forecasts were made.

    With no outcome, null is its series' latest time that has one; or its group's, if the series has had that cutoff
    already or has no outcome.
    """
    levels: Items[Level] | None = None
    """The row is this quantile of a forecast, and is judged by pinball loss."""
    groups: Items[_Label] | None = None
    """Series in different groups learn nothing from each other."""


def plan(request: CombineRequest) -> Job[CombineReply]:
    """Turns the JSON lists into a table of arrays, checks and sorts it, and estimates what combining it will cost."""
    _check_lengths(request)
    times, cutoffs = local_instants(request.times, request.cutoffs, request.delay_microseconds)
    table = ForecastTable(
        experts=list(request.forecasts),
        forecasts={name: np.array(column, dtype=float) for name, column in request.forecasts.items()}.__getitem__,
        outcomes=np.array(request.outcomes, dtype=float),
        series=None if request.series is None else coded(request.series)[0],
        groups=None if request.groups is None else coded(request.groups)[0],
        times=times,
        cutoffs=cutoffs,
        levels=None if request.levels is None else tidy_levels(np.array(request.levels)),
        labels=lambda row: [str(keys[row]) for keys in (request.series or request.groups, request.times) if keys],
    )
    panel = sorted_panel(table, request)
    seconds, memory = cost(panel, costs.columns(math.prod(reply_shape(panel)), "json"))
    return Job(seconds + _reading_cost(request), SPLIT_IT, lambda: as_json(answer(panel)), memory)


def _reading_cost(request: CombineRequest) -> float:
    columns = len(request.forecasts) + 1 + sum(getattr(request, name) is not None for name in _KEYS)
    dates = sum(isinstance(time, str) for times in (request.times, request.cutoffs) for time in set(times or ()))
    return costs.arrays(columns * len(request.outcomes), dates)


def _check_lengths(request: CombineRequest) -> None:
    columns = {("forecasts", name): column for name, column in request.forecasts.items()}
    others = {(name,): getattr(request, name) for name in _KEYS}
    for path, column in (columns | others).items():
        if column is not None and len(column) != len(request.outcomes):
            raise Refusal(
                "inconsistent_request",
                f"The column {quote(path[-1])} has {len(column)} rows and outcomes has {len(request.outcomes)}, so row "
                f"{min(len(column), len(request.outcomes))} is incomplete. Give every column an entry for each row, "
                "with null for a missing forecast or outcome.",
                pointer(list(path)),
            )


COMBINE = Operation(
    path="/v1/combine",
    name="combine",
    summary="Combine a table of forecasts",
    request=CombineRequest,
    reply=CombineReply,
    plan=plan,
    is_long=True,
    example={
        "forecasts": {"gam": [61.2, 62.0, 60.5, 59.8, 8.1, 8.4, 8.0], "ar": [60.1, 61.5, 61.0, 60.2, 7.7, 8.0, None]},
        "outcomes": [60.7, 61.5, 60.9, None, 7.9, 8.3, None],
        "series": ["north", "north", "north", "north", "south", "south", "south"],
        "times": ["2024-12-01", "2024-12-02", "2024-12-03", "2024-12-04", "2024-12-02", "2024-12-03", "2024-12-04"],
        "quantiles": [0.1, 0.9],
    },
)
