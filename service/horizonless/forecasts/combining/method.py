"""The layers, one after another. Importing this imports numba.

Rows are issued in order of cutoff. Before each, the rows that have become usable are learned, one time after another.
Every layer is judged on what the one before it issued, and never on what it would say now.
Before them all, a broken feed is made absent: see layers/feed_levels.py and learners/kernels/feeds.py.

1. Each series has a unit, the size of its usual error. Errors are damped and clipped at ten units. If, early on, three
   times in a row have errors under a thirtieth of the first's, the series starts again as a new one.
2. A forecast more than ten units, and ten times the experts' spread, from the row's median counts as absent, unless
   its expert has been right that far out. For the expert with the least recent loss over the group, it is 100 times.
   An expert that is set aside in a quarter of a cutoff's rows, and in at least 20, is so in all.
3. Nine blends: the average and the median; both again, weighted by recent loss over the group; for the group, a mean
   weighted sharply by loss, and ml_poly; a mean weighted by recent loss in the series; and ml_poly for each series,
   and for each series and lead. The last four take the weights of the one before while they have nothing to go by.
   Under pinball loss the fifth and sixth are left out. A prior multiplies each blend's weights, raised to the power
   10 / (10 + the times learned).
4. One ml_poly for each group and level mixes the blends.
5. Under square loss, a ridge regression of the residual on its own recent means removes a bias that all experts share.
6. For intervals, five estimates of the error's scale, each times an exponentially weighted histogram of its shape,
   skewed and symmetric, are mixed by pinball loss. Two follow the experts' disagreement, and two the forecast's size.
   For its first ten errors, a series leans on what size and disagreement have meant in its group. One more error is
   added where the blends differ by over a unit, and for absent experts, from the products of the experts' past errors.
7. Where the table has the models' own quantiles at a level, they and the learned one go through layers 1 to 4 again.
   Each is first held within half the learned 80% interval's width of that one, or more if its record is better.
"""

from collections.abc import Callable

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.forecasts.combining.alerts import changes, outliers_to_report, rows_to_weigh
from horizonless.forecasts.combining.combined import Combined
from horizonless.forecasts.combining.layers import meta_learner
from horizonless.forecasts.combining.layers.interval_scales import IntervalScales
from horizonless.forecasts.combining.layers.intervals import error_quantiles, widening_factors
from horizonless.forecasts.combining.layers.members import Members
from horizonless.forecasts.combining.layers.offset import offsets
from horizonless.forecasts.combining.layers.own_quantiles import WIDTH_LEVELS, OwnQuantiles, in_order
from horizonless.forecasts.combining.layers.screening import screen
from horizonless.forecasts.combining.outcome_range import limits
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.learners.kernels.shared import SQUARE

# The shares of the time that have passed before the blends and after them, and the time of intervals over all that.
_SCREENED = 0.3
_BLENDED = 0.9
_INTERVALS = 0.7


def combine(panel: SortedPanel, progress: Callable[[float], None]) -> Combined:
    """`progress` is told the share of the work that is done."""
    options = panel.options
    has_levels = panel.table.levels is not None
    whole = 1 + _INTERVALS if options.quantiles else 1
    timeline, cleaned, outliers, verdicts = screen(panel)
    steps = timeline.steps(cleaned.error_scales.learned > 0)
    suspects = changes(cleaned, verdicts)
    del verdicts
    outliers = outliers_to_report(panel, outliers)
    weighed = np.arange(len(panel.table)) if options.weights else rows_to_weigh(suspects)
    blend, blend_disagreement, weights = meta_learner.blended(
        cleaned,
        steps,
        Members(timeline, panel),
        weighed,
        progress=lambda share: progress((_SCREENED + share * (_BLENDED - _SCREENED)) / whole),
    )
    changed = [change for change in suspects if change.matters(weighed, weights)]

    forecast = cleaned.medians + blend
    if options.offset and panel.loss.kind == SQUARE:
        forecast += offsets(timeline, steps, cleaned.error_scales, cleaned.outcomes - blend)
    floor, ceiling, quantile_ceiling = limits(panel, cleaned.present)
    forecast = np.clip(forecast, floor, quantile_ceiling if has_levels else ceiling)
    if timeline.forecast is not None:
        forecast = meta_learner.uncrossed(forecast, timeline.forecast)
    offset = forecast - cleaned.medians - blend if options.weights else None
    del steps, blend, ceiling, weighed

    quantiles = []
    errors_known = None
    widening = None
    if options.quantiles and blend_disagreement is not None:
        steps = timeline.steps(panel.scored)
        margins, errors_known = error_quantiles(
            IntervalScales(timeline, steps, cleaned, forecast, blend_disagreement),
            [*options.quantiles, *(WIDTH_LEVELS if panel.own_quantiles else ())],
            lambda share: progress((1 + share * _INTERVALS) / whole),
        )
        widening = widening_factors(panel, steps)
        quantiles = [np.clip(forecast + widening * each, floor, quantile_ceiling, out=each) for each in margins]
        if panel.own_quantiles:
            *quantiles, low, high = quantiles
            own = OwnQuantiles(panel, cleaned.present, high - low, (floor, quantile_ceiling))
            quantiles = _with_own(own, quantiles, options.quantiles)
    return Combined(
        forecast=forecast,
        quantiles=quantiles,
        weights=weights if options.weights else None,
        offset=offset,
        set_aside=outliers.set_aside,
        damped=outliers.damped,
        changes=changed,
        errors_known=errors_known,
        widened=None if widening is None else widening > 1,
    )


def _with_own(own: OwnQuantiles, learned: list[Floats], levels: list[float]) -> list[Floats]:
    shared = {each.level for each in own.panel.own_quantiles}
    blended = [
        np.clip(combine(own.as_a_table(level, each), lambda share: None).forecast, *own.limits)
        if level in shared
        else each
        for level, each in zip(levels, learned, strict=True)
    ]
    return in_order(blended, levels)
