"""The layers, one after another. Importing this imports numba."""

from collections.abc import Callable

import numpy as np

from horizonless.arrays import Floats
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


def combine(rows: Arranged, progress: Callable[[float], None]) -> Combined:
    """`progress` is told the share of the work that is done."""
    options, has_levels = rows.options, rows.table.levels is not None
    timeline, inputs, record = screened(rows)
    all_turns, turns = timeline.turns(rows.scored), timeline.turns(inputs.units.learned > 0)
    lessons_known = timeline.lessons_known(all_turns)

    suspects = changes(rows, inputs.present)
    needs_weights = options.weights or bool(suspects)
    panel = Members(timeline, turns, inputs.forecasts, record, rows.prior, lessons_known)
    blends = np.empty((len(panel), len(rows.table)))
    for member, each in enumerate(panel.weights()):
        np.einsum("ij,ij->i", each, inputs.forecasts, out=blends[member])
        progress((member + 2) / (len(panel) + 3))
    del each, record
    if not needs_weights:
        del panel
    errors = inputs.units.measure(np.subtract(blends.T, inputs.outcomes[:, None], order="C"))
    shares = top.member_shares(turns, timeline.group, errors, rows.loss, has_levels)
    blend = np.einsum("ij,ji->i", shares, blends)
    discord = _deviations(blends, shares, blend) if options.quantiles else blend
    del blends, errors
    weights = _multiplied_through(panel, shares) if needs_weights else None
    changed = [each for each in suspects if weights is not None and each.matters(weights)]
    weights = weights if options.weights else None
    del shares

    forecast = rows.medians + blend
    if options.offset and rows.loss.kind == SQUARE:
        forecast += offsets(timeline, turns, inputs.units, inputs.outcomes - blend)
    floor, ceiling, quantile_ceiling = limits(options.outcome_range, rows.timeline, rows.forecasts, rows.outcomes)
    forecast = np.clip(forecast, floor, quantile_ceiling if has_levels else ceiling)
    if has_levels:
        forecast = top.uncrossed(forecast, timeline.forecast)

    quantiles, errors_known, stretch = [], None, None
    if options.quantiles:
        scales = Scales(timeline, all_turns, inputs, forecast, forecast - rows.medians, discord)
        margins, errors_known = error_quantiles(scales, options.quantiles)
        stretch = stretches(rows, all_turns)
        quantiles = [np.clip(forecast + stretch * margin, floor, quantile_ceiling) for margin in margins]
    return Combined(
        forecast=forecast,
        quantiles=quantiles,
        weights=weights,
        offset=None if weights is None else forecast - rows.medians - blend,
        set_aside=inputs.wild.set_aside,
        damped=inputs.wild.damped,
        changes=changed,
        lessons_known=lessons_known,
        errors_known=errors_known,
        stretched=None if stretch is None else stretch > 1,
    )


def _deviations(blends: Floats, shares: Floats, blend: Floats) -> Floats:
    """Overwrites `blends`."""
    blends -= blend
    deviations: Floats = np.sqrt(np.einsum("ij,ji,ji->i", shares, blends, blends))
    return deviations


def _multiplied_through(panel: Members, shares: Floats) -> Floats:
    weights = np.zeros(panel.forecasts.shape)
    for member, each in enumerate(panel.weights()):
        weights += shares[:, member, None] * each
    return weights
