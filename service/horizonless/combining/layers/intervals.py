"""Layer 6: quantiles of the final forecast's error, as a scale times a shape, mixed over six candidates."""

from collections.abc import Iterator

import numpy as np

from horizonless.arrays import Floats, ranks
from horizonless.combining.layers.histograms import standard_quantiles
from horizonless.combining.layers.loss_weights import loss_weights
from horizonless.combining.layers.units import FAR, TINY, Units
from horizonless.combining.layers.walk import faded_sums
from horizonless.combining.losses import pinball
from horizonless.combining.timeline import Timeline, Turns

# Candidates are always judged here, so that a quantile does not depend on which others were asked for.
_JUDGED = (0.025, 0.1, 0.9, 0.975)
_CANDIDATES = 6
# The candidates' losses differ by a few per cent, so it takes a high power to tell them apart.
_POWER = 10
# In units. One spike must not decide between the candidates.
_MOST_LOSS = 30.0
# A cell borrows this many rows' worth from its series.
_SERIES_ROWS = 10
# A scale from no more errors than this is too noisy to say anything of the shape.
FEW_ERRORS = 4
# The share of the third scale that follows the experts' disagreement.
_SPREAD_SHARE = 0.7
# In units. A smaller error is the rounding of a blend, and no scale to divide by.
_ROUNDING = 1e-9


def error_quantiles(
    timeline: Timeline, turns: Turns, units: Units, residuals: Floats, spreads: Floats, levels: list[float]
) -> tuple[list[Floats], Floats]:
    """For each level, what to add to each row's forecast; and how many errors each row's cell knew."""
    measured = np.nan_to_num(units.measure(residuals.copy()))
    measured[abs(measured) < _ROUNDING] = 0.0
    errors, learned = measured * units.learned, units.learned > 0
    errors_known = faded_sums(turns, timeline.cell, errors, 0.0)[1]
    read_at = np.unique([*_JUDGED, *levels, *(1 - level for level in (*_JUDGED, *levels))])
    occasion = ranks(timeline.known, timeline.group_lead)

    # Each candidate is a scale for each row, and a row of standard quantiles for each occasion.
    candidates: list[tuple[Floats, dict[float, Floats]]] = []
    for scale in _scales(timeline, turns, abs(errors), spreads):
        shapely = learned & (errors_known > FEW_ERRORS) & (scale > TINY)
        standardised = np.divide(errors, scale, out=np.zeros_like(errors), where=shapely)
        table = standard_quantiles(timeline.turns(shapely), timeline.group_lead, occasion, standardised, read_at)
        skewed = dict(zip(read_at.tolist(), table.T, strict=True))
        symmetric = {level: (skewed[level] - skewed[1 - level]) / 2 for level in (*_JUDGED, *levels)}
        candidates += [(scale, skewed), (scale, symmetric)]

    judged = learned & ~np.isnan(candidates[0][0])
    losses = np.zeros((len(errors), _CANDIDATES))
    for column, (scale, shape) in enumerate(candidates):
        loss = sum(pinball(scale * shape[level][occasion] - errors, level) for level in _JUDGED)
        np.divide(loss, units.learned, out=losses[:, column], where=judged)
    everyone = np.ones(losses.shape, dtype=bool)
    losses, shares = np.minimum(losses, _MOST_LOSS, out=losses), np.zeros_like(losses)
    loss_weights(timeline.turns(judged), timeline.group, losses, everyone, 0.0, _POWER, shares)

    margins = [np.zeros(len(errors)) for _ in levels]
    for share, (scale, shape) in zip(shares.T, candidates, strict=True):
        weighted = share * scale
        for margin, level in zip(margins, levels, strict=True):
            margin += weighted * shape[level][occasion]
    return margins, errors_known


def _scales(timeline: Timeline, turns: Turns, sizes: Floats, spreads: Floats) -> Iterator[Floats]:
    """The usual error over all time; lately; and in between, widened when the experts disagree more than usual."""

    def usual(values: Floats, forget: float) -> Floats:
        """NaN until the series has a value."""
        sums, counts = faded_sums(turns, timeline.series, values, forget)
        in_series = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
        sums, counts = faded_sums(turns, timeline.cell, values, forget)
        in_cell: Floats = (sums + _SERIES_ROWS * in_series) / (counts + _SERIES_ROWS)
        return in_cell

    yield usual(sizes, 0.0)
    yield usual(sizes, 0.2)
    usual_spread = usual(spreads, 0.05)
    disagreement = np.divide(spreads, usual_spread, out=np.ones_like(spreads), where=usual_spread > TINY)
    yield usual(sizes, 0.05) * (1 - _SPREAD_SHARE + _SPREAD_SHARE * np.minimum(disagreement, FAR))
