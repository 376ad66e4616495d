"""The layers, one after another. Importing this imports numba."""

from collections.abc import Callable

import numpy as np

from horizonless.combining.arranged import Arranged
from horizonless.combining.changes import changes
from horizonless.combining.combined import Combined
from horizonless.combining.layers import top
from horizonless.combining.layers.intervals import error_quantiles
from horizonless.combining.layers.members import Members
from horizonless.combining.layers.offset import offsets
from horizonless.combining.layers.reach import stretches
from horizonless.combining.layers.scales import Scales
from horizonless.combining.layers.screening import screened
from horizonless.combining.outcome_range import limits
from horizonless.learners.kernels.shared import SQUARE

# The shares of the time that have passed before the blends and after them, and the time of intervals over all that.
_SCREENED, _BLENDED, _INTERVALS = 0.3, 0.9, 0.7


def combine(rows: Arranged, progress: Callable[[float], None]) -> Combined:
    """`progress` is told the share of the work that is done."""
    options, has_levels = rows.options, rows.table.levels is not None
    whole = 1 + _INTERVALS * bool(options.quantiles)
    timeline, inputs, wild = screened(rows)
    turns, suspects = timeline.turns(inputs.units.learned > 0), changes(rows, inputs.present)
    blend, discord, weights = top.blended(
        inputs,
        turns,
        Members(timeline, rows),
        with_weights=options.weights or bool(suspects),
        progress=lambda share: progress((_SCREENED + share * (_BLENDED - _SCREENED)) / whole),
    )
    changed = [each for each in suspects if weights is not None and each.matters(weights)]
    weights = weights if options.weights else None

    forecast = rows.medians + blend
    if options.offset and rows.loss.kind == SQUARE:
        forecast += offsets(timeline, turns, inputs.units, inputs.outcomes - blend)
    floor, ceiling, quantile_ceiling = limits(options.outcome_range, rows.timeline, rows.forecasts, rows.outcomes)
    forecast = np.clip(forecast, floor, quantile_ceiling if has_levels else ceiling)
    if timeline.forecast is not None:
        forecast = top.uncrossed(forecast, timeline.forecast)
    offset = None if weights is None else forecast - rows.medians - blend
    del turns, blend, ceiling

    quantiles, errors_known, stretch = [], None, None
    if options.quantiles and discord is not None:
        turns = timeline.turns(rows.scored)
        margins, errors_known = error_quantiles(
            Scales(timeline, turns, inputs, forecast, discord),
            options.quantiles,
            lambda share: progress((1 + share * _INTERVALS) / whole),
        )
        stretch = stretches(rows, turns)
        quantiles = [np.clip(forecast + stretch * each, floor, quantile_ceiling, out=each) for each in margins]
    return Combined(
        forecast=forecast,
        quantiles=quantiles,
        weights=weights,
        offset=offset,
        set_aside=wild.set_aside,
        damped=wild.damped,
        changes=changed,
        errors_known=errors_known,
        stretched=None if stretch is None else stretch > 1,
    )
