"""What the layers that blend start from: the forecasts without broken feeds and outliers, and their scaled errors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Array, Flags, Floats, Ints, rowwise
from horizonless.common.compiled import kernel
from horizonless.forecasts.combining.layers.error_scales import ErrorScales, clipped, scaling_factor
from horizonless.forecasts.combining.layers.steps import StepChunk, step_chunks
from horizonless.forecasts.combining.losses import RowLoss
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps


class ScaledErrors(NamedTuple):
    """For the rows that a chunk learns. The arrays have the shape (rows, experts), and the absent have errors of 0."""

    errors: Floats
    present: Flags
    loss: RowLoss


class Batch(NamedTuple):
    """The numbers for one chunk."""

    chunk: StepChunk
    # (predicted rows, experts)
    forecasts: Floats
    present: Flags
    scaled_errors: ScaledErrors


@dataclass(frozen=True)
class CleanedForecasts:
    """Forecasts and outcomes are centred on each row's median, so that a large level costs no digits."""

    panel: SortedPanel
    # (rows,): the medians leave out broken feeds, and the outcomes are centred on them.
    medians: Floats
    outcomes: Floats
    # (rows, experts): false where a forecast is absent or set aside.
    present: Flags
    error_scales: ErrorScales

    def rowwise(self, compute: Callable[..., Array], *more: Floats) -> Array:
        """`compute(centred forecasts, present, *more)`, a chunk of rows at a time."""

        def on_chunk(forecasts: Floats, medians: Floats, present: Flags, *more: Floats) -> Array:
            return compute(_centred(forecasts, medians, present), present, *more)

        return rowwise(on_chunk, self.panel.forecasts, self.medians, self.present, *more)

    def scaled_errors(self, rows: Ints) -> ScaledErrors:
        """The experts' errors in those rows: damped, divided by the error scale, and clipped."""
        present = self.present.take(rows, axis=0)
        errors = _scaled_errors(rows, present, self.panel.forecasts, self.medians, self.outcomes, self.error_scales)
        return ScaledErrors(errors, present, RowLoss(self.panel.loss.kind, self.panel.loss.levels[rows]))

    def batches(self, steps: Steps, width: int) -> Iterator[Batch]:
        """The whole table, a chunk at a time. `width` is the number of cells that the caller holds for each row."""
        return map(self._batch, step_chunks(steps, width))

    def _batch(self, chunk: StepChunk) -> Batch:
        rows = chunk.predicted
        forecasts = _centred(self.panel.forecasts[rows], self.medians[rows], self.present[rows])
        return Batch(chunk, forecasts, self.present[rows], self.scaled_errors(chunk.learned))


@kernel
def _centred(forecasts: Floats, medians: Floats, present: Flags) -> Floats:
    """Each forecast less its row's median, and 0 for the absent."""
    centred = np.empty_like(forecasts)
    for row in range(len(forecasts)):
        for expert in range(forecasts.shape[1]):
            centred[row, expert] = forecasts[row, expert] - medians[row] if present[row, expert] else 0.0
    return centred


@kernel
def _scaled_errors(
    rows: Ints, present: Flags, forecasts: Floats, medians: Floats, outcomes: Floats, scales: ErrorScales
) -> Floats:
    """Of shape (len(rows), experts), with 0 for the absent.

    `present` has that shape too. The other arrays are for the whole table, and `outcomes` are centred on the medians.
    """
    errors = np.empty(present.shape)
    for place, row in enumerate(rows):
        factor = scaling_factor(scales, row)
        for expert in range(forecasts.shape[1]):
            error = clipped((forecasts[row, expert] - medians[row] - outcomes[row]) * factor)
            errors[place, expert] = error if present[place, expert] else 0.0
    return errors
