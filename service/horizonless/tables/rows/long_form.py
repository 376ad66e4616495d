"""Pivots the long form, with a row for each model's forecast, to the wide form, with a column for each model."""

from collections.abc import Sequence

import numpy as np

from horizonless.common.arrays import Ints, by_appearance, first_rows
from horizonless.common.errors import quote
from horizonless.common.messages import advice
from horizonless.tables.columns import keys
from horizonless.tables.columns.labels import Labels
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.forecast_table import ForecastTable


def pivot_wide(
    long: ForecastTable, models: Labels, forecast: Ints, named: Sequence[str], limits: Limits
) -> tuple[ForecastTable, Ints]:
    """Return the wide table, and for each of its rows the index of the first long row that it came from.

    `forecast`, (long rows,), is a key that is equal for rows that differ only in their model. `named` are the models
    that the caller wants, and none means all. A model with no row for a forecast gets NaN there.
    """
    codes = {name: code for code, name in enumerate(models.distinct.to_pylist())}
    if unknown := [name for name in named if name not in codes]:
        raise unclear(f"No row has the model {quote(unknown[0])}. " + advice("Check its spelling in {experts}."))
    experts = list(dict.fromkeys(named or codes))
    forecast = by_appearance(forecast)
    rows = first_rows(forecast)
    limits.check_shape(len(rows) * len(experts), len(experts))

    # Each model's index among the experts, or −1 if it is not wanted.
    expert_of_model = np.full(len(models.distinct), -1)
    expert_of_model[[codes[name] for name in experts]] = np.arange(len(experts))
    forecasts = np.full((len(experts), len(rows)), np.nan)
    kept = expert_of_model[models.codes] >= 0
    forecasts[expert_of_model[models.codes[kept]], forecast[kept]] = long.forecasts(*long.experts)[kept]
    # The lambdas below must not refer to `long`, which would keep its arrays in memory.
    place = long.place
    labels = long.labels
    wide = ForecastTable(
        experts,
        dict(zip(experts, forecasts, strict=True)).__getitem__,
        long.outcomes[keys.first_with_outcome(forecast, long.outcomes)[rows]],
        series=None if long.series is None else long.series[rows],
        groups=None if long.groups is None else long.groups[rows],
        times=None if long.times is None else long.times.at(rows),
        cutoffs=None if long.cutoffs is None else long.cutoffs.at(rows),
        levels=None if long.levels is None else long.levels[rows],
        place=lambda row: place(rows[row]),
        labels=lambda row: labels(rows[row]),
    )
    return wide, rows
