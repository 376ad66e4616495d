"""What the layers that blend start from: the forecasts without broken feeds and outliers, and their errors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Array, Flags, Floats, Ints, rowwise
from horizonless.common.compiled import kernel
from horizonless.common.threads import prefetch
from horizonless.forecasts.combining.layers.error_scales import (
    ErrorScales,
    clipped,
    measuring_factor,
)
from horizonless.forecasts.combining.layers.steps import (
    ScaledErrors,
    Window,
    windows,
)
from horizonless.forecasts.combining.losses import RowLoss
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps


class Batch(NamedTuple):
    window: Window
    # Of the rows that it issues.
    forecasts: Floats
    present: Flags
    scaled_errors: ScaledErrors


@dataclass(frozen=True)
class CleanedForecasts:
    """Forecasts and outcomes are measured from each row's median, which keeps their digits. The absent are 0."""

    panel: SortedPanel
    # Without the broken feeds.
    medians: Floats
    outcomes: Floats
    present: Flags
    error_scales: ErrorScales

    def forecasts(self, some: slice) -> Floats:
        return _centred(self.panel.forecasts[some], self.medians[some], self.present[some])

    def rowwise(self, compute: Callable[..., Array], *more: Floats) -> Array:
        """`compute(forecasts, present, *more)`."""

        def chunk(forecasts: Floats, medians: Floats, present: Flags, *more: Floats) -> Array:
            return compute(_centred(forecasts, medians, present), present, *more)

        return rowwise(chunk, self.panel.forecasts, self.medians, self.present, *more)

    def scaled_errors(self, some: Ints) -> ScaledErrors:
        shape = (len(some), self.present.shape[1])
        loss = self.panel.loss
        scaled_errors = ScaledErrors(
            np.empty(shape), np.empty(shape, dtype=bool), RowLoss(loss.kind, loss.levels[some])
        )
        _scale_errors(
            some, self.panel.forecasts, self.medians, self.outcomes, self.present, self.error_scales, scaled_errors
        )
        return scaled_errors

    def batches(self, steps: Steps, width: int) -> Iterator[Batch]:
        made = (
            Batch(each, self.forecasts(each.predicted), self.present[each.predicted], self.scaled_errors(each.learned))
            for each in windows(steps, width)
        )
        return prefetch(made, len(self.outcomes))


@kernel
def _centred(forecasts: Floats, medians: Floats, present: Flags) -> Floats:
    centred = np.empty_like(forecasts)
    for row in range(len(forecasts)):
        for i in range(forecasts.shape[1]):
            centred[row, i] = forecasts[row, i] - medians[row] if present[row, i] else 0.0
    return centred


@kernel
def _scale_errors(
    rows: Ints,
    forecasts: Floats,
    medians: Floats,
    outcomes: Floats,
    present: Flags,
    error_scales: ErrorScales,
    scaled_errors: ScaledErrors,
) -> None:
    for place, row in enumerate(rows):
        factor = measuring_factor(error_scales, row)
        for i in range(forecasts.shape[1]):
            error = clipped((forecasts[row, i] - medians[row] - outcomes[row]) * factor)
            scaled_errors.errors[place, i] = error if present[row, i] else 0.0
            scaled_errors.present[place, i] = present[row, i]
