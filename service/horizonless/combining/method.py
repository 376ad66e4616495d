"""The layers, one after another. Importing this imports numba."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from horizonless.arrays import Flags, Floats, row_medians, rowwise
from horizonless.combining.arranged import Arranged
from horizonless.combining.combined import Combined
from horizonless.combining.layers import members, top
from horizonless.combining.layers.intervals import error_quantiles
from horizonless.combining.layers.offset import offsets
from horizonless.combining.layers.set_aside import wild_forecasts
from horizonless.combining.layers.units import FAR, Units, find_units
from horizonless.combining.outcome_range import limits
from horizonless.learners.kernels.shared import SQUARE

# Until its unit settles, a series passes FAR units by chance. Only this many times further is then worth a warning.
_SURELY_WILD = 100.0


class _Screened(NamedTuple):
    """After layers 1 and 2. Forecasts and outcomes are measured from each row's median, which keeps their digits."""

    forecasts: Floats
    outcomes: Floats
    present: Flags
    units: Units
    surely_wild: Flags


def combine(rows: Arranged, progress: Callable[[float], None]) -> Combined:
    """`progress` is told the share of the work that is done."""
    timeline, options, has_levels = rows.timeline, rows.options, rows.table.levels is not None
    forecasts, outcomes, present, units, surely_wild = _screened(rows)
    all_turns, turns = timeline.turns(rows.scored), timeline.turns(units.learned > 0)
    lessons_known = timeline.lessons_known(all_turns)

    panel = members.Members(timeline, turns, forecasts, present, outcomes, units, rows.loss, rows.prior, lessons_known)
    blends = np.empty((members.SIZE, len(outcomes)))
    for member, each in enumerate(panel.weights()):
        np.einsum("ij,ij->i", each, forecasts, out=blends[member])
        progress((member + 2) / (members.SIZE + 3))
    blends[:, np.isnan(rows.medians)] = 0.0

    if not options.weights:
        del panel, each, forecasts
    errors = units.measure(np.subtract(blends.T, outcomes[:, None], order="C"))
    shares = top.member_shares(turns, timeline.group, errors, rows.loss, has_levels)
    blend = np.einsum("ij,ji->i", shares, blends)
    weights = _multiplied_through(panel, shares) if options.weights else None
    del blends, errors, shares

    forecast = rows.medians + blend
    if options.offset and rows.loss.kind == SQUARE:
        forecast += offsets(timeline, turns, units, outcomes - blend)
    floor, ceiling, quantile_ceiling = limits(options.outcome_range, timeline, rows.forecasts, rows.outcomes)
    forecast = np.clip(forecast, floor, quantile_ceiling if has_levels else ceiling)
    if has_levels:
        forecast = top.uncrossed(forecast, timeline.forecast)

    quantiles, errors_known = [], None
    if options.quantiles:
        spreads = rowwise(_spreads, rows.forecasts, present, forecast)
        residuals = rows.outcomes - forecast
        margins, errors_known = error_quantiles(timeline, all_turns, units, residuals, spreads, options.quantiles)
        quantiles = [np.clip(forecast + margin, floor, quantile_ceiling) for margin in margins]
    return Combined(
        forecast=forecast,
        quantiles=quantiles,
        weights=weights,
        offset=None if weights is None else forecast - rows.medians - blend,
        set_aside=surely_wild,
        damped=units.damping < np.where(units.settled, 1, 1 / _SURELY_WILD),
        lessons_known=lessons_known,
        errors_known=errors_known,
    )


def _screened(rows: Arranged) -> _Screened:
    series, turns = rows.timeline.series, rows.timeline.turns(rows.scored)
    forecasts = rows.forecasts - rows.medians[:, None]
    outcomes = np.where(rows.scored, rows.outcomes - rows.medians, 0.0)
    spreads = rowwise(lambda some: row_medians(abs(some)), forecasts)
    units = find_units(turns, series, rows.forecasts, rows.outcomes, spreads)
    wild = surely_wild = np.zeros(forecasts.shape, dtype=bool)
    if rows.options.set_aside:
        yardsticks = np.maximum(units.at_issue, spreads)
        wild = wild_forecasts(turns, series, forecasts, outcomes, yardsticks)
        least = np.where(units.settled, 0, _SURELY_WILD * FAR * yardsticks)[:, None]
        surely_wild = wild & ((forecasts > least) | (forecasts < -least))
    present = ~(np.isnan(forecasts) | wild)
    forecasts[~present] = 0.0
    return _Screened(forecasts, outcomes, present, units, surely_wild)


def _spreads(forecasts: Floats, present: Flags, forecast: Floats) -> Floats:
    return row_medians(np.where(present, abs(forecasts - forecast[:, None]), np.nan))


def _multiplied_through(panel: members.Members, shares: Floats) -> Floats:
    weights = np.zeros(panel.forecasts.shape)
    for member, each in enumerate(panel.weights()):
        weights += shares[:, member, None] * each
    return weights
