"""What the layers that blend start from: the forecasts without broken feeds and outliers, and their errors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Array, Flags, Floats, Ints, rowwise
from horizonless.common.compiled import kernel
from horizonless.common.threads import prefetch
from horizonless.forecasts.combining.layers.error_scales import (
    Units,
    clipped,
    measuring_factor,
)
from horizonless.forecasts.combining.layers.steps import (
    Record,
    Window,
    windows,
)
from horizonless.forecasts.combining.losses import RowLoss
from horizonless.forecasts.combining.panel import Arranged
from horizonless.forecasts.combining.timeline import Turns


class Part(NamedTuple):
    window: Window
    # Of the rows that it issues.
    forecasts: Floats
    present: Flags
    record: Record


@dataclass(frozen=True)
class Screened:
    """Forecasts and outcomes are measured from each row's median, which keeps their digits. The absent are 0."""

    rows: Arranged
    # Without the broken feeds.
    medians: Floats
    outcomes: Floats
    present: Flags
    units: Units

    def forecasts(self, some: slice) -> Floats:
        return _centred(self.rows.forecasts[some], self.medians[some], self.present[some])

    def rowwise(self, compute: Callable[..., Array], *more: Floats) -> Array:
        """`compute(forecasts, present, *more)`."""

        def chunk(forecasts: Floats, medians: Floats, present: Flags, *more: Floats) -> Array:
            return compute(_centred(forecasts, medians, present), present, *more)

        return rowwise(chunk, self.rows.forecasts, self.medians, self.present, *more)

    def record(self, some: Ints) -> Record:
        shape = (len(some), self.present.shape[1])
        loss = self.rows.loss
        record = Record(np.empty(shape), np.empty(shape, dtype=bool), RowLoss(loss.kind, loss.levels[some]))
        _record(some, self.rows.forecasts, self.medians, self.outcomes, self.present, self.units, record)
        return record

    def parts(self, turns: Turns, width: int) -> Iterator[Part]:
        made = (
            Part(each, self.forecasts(each.issued), self.present[each.issued], self.record(each.learned))
            for each in windows(turns, width)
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
def _record(
    rows: Ints, forecasts: Floats, medians: Floats, outcomes: Floats, present: Flags, units: Units, record: Record
) -> None:
    for place, row in enumerate(rows):
        factor = measuring_factor(units, row)
        for i in range(forecasts.shape[1]):
            error = clipped((forecasts[row, i] - medians[row] - outcomes[row]) * factor)
            record.errors[place, i] = error if present[row, i] else 0.0
            record.present[place, i] = present[row, i]
