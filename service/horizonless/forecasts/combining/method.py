"""The method of `combine`: the layers, one after another. Importing this imports numba.

Rows are predicted in the order of their cutoffs. Before each, the outcomes known by then are learned, one time after
another. layers/__init__.py explains the terms.

1. Each series has an error scale, the size of its usual error. Errors are damped and clipped at ten times that. If,
   early on, three times in a row have errors under a thirtieth of the first's, the series starts again as a new one.
2. A broken feed counts as absent: see layers/feeds.py. So does a forecast more than ten error scales, and ten times the
   experts' spread, from the row's median, unless its expert has been right that far out. For the expert with the least
   recent loss over the group, it is 100 times. An expert that is such an outlier in a quarter of a cutoff's rows, and
   in at least 20, is one in all.
3. Nine blends: the average and the median; both again, weighted by recent loss over the group; for the group, a mean
   weighted sharply by loss, and ml_poly; a mean weighted by recent loss in the series; and ml_poly for each series,
   and for each series and lead. The last four take the weights of the one before while they have no evidence.
   Under pinball loss the fifth and sixth are left out. A prior multiplies each blend's weights, raised to the power
   10 / (10 + the times learned).
4. One ml_poly for each group and quantile level mixes the blends.
5. Under square loss, a ridge regression of the residual on its own recent means removes a bias that all experts share.
6. For intervals, five estimates of the error's size, each times a decayed histogram of its shape, skewed and symmetric,
   are mixed by pinball loss. Two follow the experts' disagreement, and two the forecast's size. For its first ten
   errors, a series leans on what size and disagreement have meant in its group. One more error is added where the
   blends differ by over an error scale, and where experts are absent.
7. Where the table has the models' own quantiles at a level, they and the learned one go through layers 1 to 4 again.
   Each is first clipped to a radius around the learned one. That is half the width of the learned 80% interval, and
   grows if the model's record is the better one, or shrinks if it is the worse.

Arrays are as long as the table, so each is deleted as soon as it has served.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats
from horizonless.common.threads import run_concurrently
from horizonless.forecasts.combining.alerts import changes, outliers_to_report, rows_to_weigh
from horizonless.forecasts.combining.combined import Combined
from horizonless.forecasts.combining.layers import meta_learner
from horizonless.forecasts.combining.layers.cleaned import CleanedForecasts
from horizonless.forecasts.combining.layers.interval_scales import IntervalScales
from horizonless.forecasts.combining.layers.intervals import error_quantiles, widening_factors
from horizonless.forecasts.combining.layers.members import MemberBlends
from horizonless.forecasts.combining.layers.offset import offsets
from horizonless.forecasts.combining.layers.own_quantiles import WIDTH_LEVELS, OwnQuantiles, in_order
from horizonless.forecasts.combining.layers.screening import screen
from horizonless.forecasts.combining.outcome_range import limits
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps, Timeline
from horizonless.learners.kernels.shared import SQUARE

# For reports of progress: the shares of a run with no intervals that have passed before the blends, and after them.
_SCREENED = 0.3
_BLENDED = 0.9
# Intervals add this share to such a run.
_INTERVALS = 0.7


class _Intervals(NamedTuple):
    quantiles: list[Floats]
    errors_known: Floats | None = None
    widened: Flags | None = None


def combine(panel: SortedPanel, progress: Callable[[float], None]) -> Combined:
    """Runs the layers on a panel. `progress` is told the share of the work that is done."""
    options = panel.options
    whole = 1 + _INTERVALS if options.quantiles else 1

    timeline, cleaned, outliers, verdicts = screen(panel)
    suspects = changes(cleaned, verdicts)
    del verdicts
    outliers = outliers_to_report(panel, outliers)

    steps = timeline.steps(cleaned.error_scales.learned > 0)
    weighed_rows = np.arange(len(panel.table)) if options.weights else rows_to_weigh(suspects)
    blend, blend_disagreement, weights = meta_learner.blended(
        cleaned,
        steps,
        MemberBlends(timeline, panel),
        weighed_rows,
        progress=lambda share: progress((_SCREENED + share * (_BLENDED - _SCREENED)) / whole),
    )
    reported = [change for change in suspects if change.matters(weighed_rows, weights)]

    forecast, allowed = run_concurrently(
        partial(_with_offset, blend, cleaned, timeline, steps), partial(limits, panel, cleaned.present), len(blend)
    )
    forecast = np.clip(
        forecast, allowed.floor, allowed.ceiling if panel.table.levels is None else allowed.quantile_ceiling
    )
    if timeline.forecast is not None:
        forecast = meta_learner.uncrossed(forecast, timeline.forecast)
    offset = forecast - cleaned.medians - blend if options.weights else None
    quantile_range = (allowed.floor, allowed.quantile_ceiling)
    del steps, blend, allowed, weighed_rows

    intervals = _Intervals(quantiles=[])
    if options.quantiles and blend_disagreement is not None:
        intervals = _intervals(
            IntervalScales(timeline, timeline.steps(panel.scored), cleaned, forecast, blend_disagreement),
            options.quantiles,
            quantile_range,
            progress=lambda share: progress((1 + share * _INTERVALS) / whole),
        )
    return Combined(
        forecast=forecast,
        quantiles=intervals.quantiles,
        weights=weights if options.weights else None,
        offset=offset,
        set_aside=outliers.set_aside,
        damped=outliers.damped,
        changes=reported,
        errors_known=intervals.errors_known,
        widened=intervals.widened,
    )


def _with_offset(blend: Floats, cleaned: CleanedForecasts, timeline: Timeline, steps: Steps) -> Floats:
    """Layer 5: the forecast, which is each row's median, plus the `blend` that is centred on it, plus any offset."""
    panel = cleaned.panel
    forecast = cleaned.medians + blend
    if panel.options.offset and panel.loss.kind == SQUARE:
        forecast += offsets(timeline, steps, cleaned.error_scales, cleaned.outcomes - blend)
    return forecast


def _intervals(
    scales: IntervalScales,
    levels: list[float],
    value_range: tuple[Floats | float, Floats | float],
    progress: Callable[[float], None],
) -> _Intervals:
    """Layers 6 and 7: the quantiles at those levels, kept within `value_range`."""
    panel = scales.cleaned.panel
    all_levels = [*levels, *WIDTH_LEVELS] if panel.own_quantiles else levels
    margins, errors_known = error_quantiles(scales, all_levels, progress)
    widening = widening_factors(panel, scales.steps)
    quantiles = [np.clip(scales.forecast + widening * margin, *value_range, out=margin) for margin in margins]
    if panel.own_quantiles:
        *quantiles, low, high = quantiles
        own = OwnQuantiles(panel, scales.cleaned.present, high - low, value_range)
        quantiles = in_order(
            [_with_own(own, level, learned) for level, learned in zip(levels, quantiles, strict=True)], levels
        )
    return _Intervals(quantiles, errors_known, widening > 1)


def _with_own(own: OwnQuantiles, level: float, learned: Floats) -> Floats:
    """Layer 7: the `learned` quantile, combined with the models' own at that level if the table has any."""
    if level not in {column.level for column in own.panel.own_quantiles}:
        return learned
    combined = combine(own.as_a_panel(level, learned), progress=lambda share: None)
    return np.clip(combined.forecast, *own.limits)
