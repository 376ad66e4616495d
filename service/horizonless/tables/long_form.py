"""From a row for each model's forecast, to a column for each model."""

from collections.abc import Sequence

import numpy as np

from horizonless.arrays import Ints, by_appearance, first_rows
from horizonless.combining.table import ForecastTable
from horizonless.errors import quote
from horizonless.files.limits import Limits
from horizonless.files.sheet import text_of, unclear
from horizonless.hints import hint
from horizonless.tables import keys
from horizonless.tables.labels import Labels


def widened(
    long: ForecastTable, models: Labels, forecast: Ints, named: Sequence[str], limits: Limits
) -> tuple[ForecastTable, Ints]:
    """The wide table, and the first row of each of its forecasts. The rows of one forecast share a `forecast`."""
    codes = {name: code for code, name in enumerate(text_of(models.distinct))}
    if strangers := [name for name in named if name not in codes]:
        raise unclear(f"No row has the model {quote(strangers[0])}. Check its spelling in {hint('experts')}.")
    experts, forecast = list(dict.fromkeys(named or codes)), by_appearance(forecast)
    rows = first_rows(forecast)
    limits.check_shape(len(rows) * len(experts), len(experts))

    column = np.full(len(models.distinct), -1)
    column[[codes[name] for name in experts]] = np.arange(len(experts))
    forecasts, kept = np.full((len(rows), len(experts)), np.nan), column[models.codes] >= 0
    forecasts[forecast[kept], column[models.codes[kept]]] = long.forecasts[kept, 0]
    place, labels = long.place, long.labels
    wide = ForecastTable(
        experts,
        forecasts,
        long.outcomes[keys.first_known(forecast, long.outcomes)[rows]],
        series=None if long.series is None else long.series[rows],
        groups=None if long.groups is None else long.groups[rows],
        times=None if long.times is None else long.times.at(rows),
        cutoffs=None if long.cutoffs is None else long.cutoffs.at(rows),
        levels=None if long.levels is None else long.levels[rows],
        place=lambda row: place(rows[row]),
        labels=lambda row: labels(rows[row]),
    )
    return wide, rows
