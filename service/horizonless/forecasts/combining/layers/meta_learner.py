"""Layer 4: one ml_poly for each group and level, over the members' blends as they were issued."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize
from horizonless.common.compiled import kernel
from horizonless.common.threads import prefetch
from horizonless.forecasts.combining.layers.cleaned import CleanedForecasts
from horizonless.forecasts.combining.layers.error_scales import ErrorScales, clipped, measuring_factor
from horizonless.forecasts.combining.layers.members import Members, MlPolyWeights
from horizonless.forecasts.combining.layers.steps import ScaledErrors, windows
from horizonless.forecasts.combining.timeline import Steps


class Blend(NamedTuple):
    # Measured from each row's median.
    values: Floats
    # For intervals: the deviation of the members' blends.
    blend_disagreement: Floats | None
    # The experts' weights in the rows that were asked for, which rise.
    weights: Floats


def blended(
    cleaned: CleanedForecasts, steps: Steps, members: Members, weighed_rows: Ints, progress: Callable[[float], None]
) -> Blend:
    panel = cleaned.panel
    (count, experts) = cleaned.present.shape
    scope = (
        panel.timeline.group
        if panel.table.levels is None
        else factorize(panel.timeline.group, factorize(panel.loss.levels))
    )
    top = MlPolyWeights(scope, len(members))
    width = max(experts, len(members))
    # A ring, which keeps a row until it is learned.
    longest_wait = max(x.predicted.stop - x.learned.min(initial=x.predicted.start) for x in windows(steps, width))
    errors = np.empty((longest_wait, len(members)))
    blend_disagreement = np.empty(count) if panel.options.quantiles else None
    blend = Blend(np.empty(count), blend_disagreement, np.zeros((len(weighed_rows), experts)))
    weighed = ((batch, members.next(batch)) for batch in cleaned.batches(steps, width))
    for (window, forecasts, _, scaled_errors), weights in prefetch(weighed, count):
        some = window.predicted
        blends = np.empty((len(forecasts), len(members)))
        for member, each in enumerate(weights):
            _blend(each, forecasts, member, blends)
        _keep_errors(blends, some.start, cleaned.outcomes, cleaned.error_scales, errors)
        learned = errors.take(window.learned % longest_wait, axis=0)
        updates = ScaledErrors(learned, np.ones(learned.shape, dtype=bool), scaled_errors.loss)
        shares = top.next(window, np.ones(blends.shape, dtype=bool), updates)
        _mix(shares, blends, blend.values[some])
        if blend.blend_disagreement is not None:
            blends -= blend.values[some, None]
            blend.blend_disagreement[some] = np.sqrt(np.einsum("ij,ij,ij->i", shares, blends, blends))
        wanted = slice(*weighed_rows.searchsorted([some.start, some.stop]))
        among = weighed_rows[wanted] - some.start
        for share, each in zip(shares[among].T, weights, strict=True):
            blend.weights[wanted] += share[:, None] * each.take(among, axis=0)
        progress(some.stop / count)
    return blend


@kernel
def _blend(weights: Floats, forecasts: Floats, member: int, blends: Floats) -> None:
    for row in range(len(forecasts)):
        total = 0.0
        for i in range(forecasts.shape[1]):
            total += weights[row, i] * forecasts[row, i]
        blends[row, member] = total


@kernel
def _keep_errors(blends: Floats, first_row: int, outcomes: Floats, error_scales: ErrorScales, ring: Floats) -> None:
    for row in range(first_row, first_row + len(blends)):
        factor = measuring_factor(error_scales, row)
        place = row % len(ring)
        for member in range(blends.shape[1]):
            ring[place, member] = clipped((blends[row - first_row, member] - outcomes[row]) * factor)


@kernel
def _mix(shares: Floats, blends: Floats, values: Floats) -> None:
    """Shares that are NaN become equal."""
    for row in range(len(blends)):
        total = 0.0
        for member in range(blends.shape[1]):
            if math.isnan(shares[row, member]):
                shares[row, member] = 1 / blends.shape[1]
            total += shares[row, member] * blends[row, member]
        values[row] = total


def uncrossed(values: Floats, forecast: Ints) -> Floats:
    """The quantiles of each forecast, which stand in the order of their levels, sorted."""
    rows = np.flatnonzero(~np.isnan(values))
    result = values.copy()
    result[rows] = values[rows[np.lexsort((values[rows], forecast[rows]))]]
    return result
