"""Layer 4: one ml_poly for each group and quantile level mixes the member blends, as they were predicted."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize
from horizonless.common.compiled import kernel
from horizonless.forecasts.combining.layers.cleaned import Batch, CleanedForecasts, ScaledErrors
from horizonless.forecasts.combining.layers.error_scales import ErrorScales, clipped, scaling_factor
from horizonless.forecasts.combining.layers.members import MemberBlends, MlPolyWeights
from horizonless.forecasts.combining.layers.steps import step_chunks
from horizonless.forecasts.combining.timeline import Steps


class Blend(NamedTuple):
    # (rows,): the combined forecast, centred on each row's median.
    values: Floats
    # (rows,): the standard deviation of the members' blends about it. None unless intervals were asked for.
    blend_disagreement: Floats | None
    # (weighed rows, experts)
    weights: Floats


def blended(
    cleaned: CleanedForecasts,
    steps: Steps,
    members: MemberBlends,
    weighed_rows: Ints,
    progress: Callable[[float], None],
) -> Blend:
    """Plays the members and their mixer over the whole table, a batch at a time.

    The mixer treats each member's blend as an expert. It learns from a row only when the outcome comes, which may be
    some batches later, so the members' errors wait in a ring buffer. `weighed_rows` are sorted, and are the rows for
    which each expert's final weight is wanted.
    """
    panel = cleaned.panel
    row_count, experts = cleaned.present.shape
    scope = panel.timeline.group
    if panel.table.levels is not None:
        scope = factorize(scope, factorize(panel.loss.levels))
    mixer = MlPolyWeights(scope, len(members))
    width = max(experts, len(members))
    member_errors = np.empty((_longest_wait(steps, width), len(members)))
    blend = Blend(
        values=np.empty(row_count),
        blend_disagreement=np.empty(row_count) if panel.options.quantiles else None,
        weights=np.zeros((len(weighed_rows), experts)),
    )

    def mix_batch(batch: Batch, member_weights: list[Floats]) -> None:
        """Fills in the batch's rows of `blend`. As a function, it frees its arrays before the next batch is ready."""
        rows = batch.chunk.predicted
        blends = np.empty((len(batch.forecasts), len(members)))
        for member, weights in enumerate(member_weights):
            _write_blends(weights, batch.forecasts, member, blends)
        _write_errors(blends, rows.start, cleaned.outcomes, cleaned.error_scales, member_errors)

        due = member_errors.take(batch.chunk.learned % len(member_errors), axis=0)
        errors = ScaledErrors(due, np.ones(due.shape, dtype=bool), batch.scaled_errors.loss)
        shares = mixer.predict_and_update(batch.chunk, np.ones(blends.shape, dtype=bool), errors)
        _mix(shares, blends, blend.values[rows])

        if blend.blend_disagreement is not None:
            blends -= blend.values[rows, None]
            blend.blend_disagreement[rows] = np.sqrt(np.einsum("ij,ij,ij->i", shares, blends, blends))
        wanted = slice(*weighed_rows.searchsorted([rows.start, rows.stop]))
        places = weighed_rows[wanted] - rows.start
        for share, weights in zip(shares[places].T, member_weights, strict=True):
            blend.weights[wanted] += share[:, None] * weights.take(places, axis=0)

    for batch, member_weights in members.weights(cleaned.batches(steps, width), cleaned.present.size):
        mix_batch(batch, member_weights)
        progress(batch.chunk.predicted.stop / row_count)
    return blend


def _longest_wait(steps: Steps, width: int) -> int:
    """The most rows predicted between a row and its outcome. A ring buffer of this length keeps each row until then."""
    return max(
        chunk.predicted.stop - chunk.learned.min(initial=chunk.predicted.start) for chunk in step_chunks(steps, width)
    )


@kernel
def _write_blends(weights: Floats, forecasts: Floats, member: int, blends: Floats) -> None:
    """Fills in one member's column of `blends`, (rows, members), with each row's weighted mean of the forecasts.

    `weights` and `forecasts` have the shape (rows, experts).
    """
    for row in range(len(forecasts)):
        total = 0.0
        for expert in range(forecasts.shape[1]):
            total += weights[row, expert] * forecasts[row, expert]
        blends[row, member] = total


@kernel
def _write_errors(blends: Floats, first_row: int, outcomes: Floats, scales: ErrorScales, ring: Floats) -> None:
    """Puts the scaled errors of a batch's `blends`, (rows, members), in the ring buffer.

    The batch begins at `first_row` of the table. No error is read from the buffer before its outcome is known.
    """
    for row in range(first_row, first_row + len(blends)):
        factor = scaling_factor(scales, row)
        place = row % len(ring)
        for member in range(blends.shape[1]):
            ring[place, member] = clipped((blends[row - first_row, member] - outcomes[row]) * factor)


@kernel
def _mix(shares: Floats, blends: Floats, values: Floats) -> None:
    """Fills in `values`, (rows,), with Σ share · blend. `shares` and `blends` have the shape (rows, members).

    A row's shares are NaN if the mixer has no positive regret against any member. They are then made equal, in place.
    """
    for row in range(len(blends)):
        total = 0.0
        for member in range(blends.shape[1]):
            if math.isnan(shares[row, member]):
                shares[row, member] = 1 / blends.shape[1]
            total += shares[row, member] * blends[row, member]
        values[row] = total


def uncrossed(values: Floats, forecast_codes: Ints) -> Floats:
    """Sorts the quantiles of each forecast, so that a higher level never has a lower value.

    `forecast_codes` has one code for all the rows of a forecast, and those rows are in the order of their levels.
    """
    rows = np.flatnonzero(~np.isnan(values))
    result = values.copy()
    result[rows] = values[rows[np.lexsort((values[rows], forecast_codes[rows]))]]
    return result
