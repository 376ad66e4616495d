"""Layer 3: a panel of seven blends, from the most cautious to the most particular."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from horizonless.arrays import Flags, Floats, Ints, row_sums, rowwise
from horizonless.combining.layers.loss_weights import loss_weights
from horizonless.combining.layers.median import median_weights
from horizonless.combining.layers.poly_weights import poly_weights
from horizonless.combining.layers.units import Units
from horizonless.combining.losses import RowLoss
from horizonless.combining.timeline import Timeline, Turns

SIZE = 7

# An expert with twice the loss gets an eighth of the weight.
_POWER = 3
# A group learns from many rows a lesson, so it can remember 10 lessons where a series needs 50.
_GROUP_FORGET, _SERIES_FORGET = 0.1, 0.02
# After this many lessons, a prior counts by its square root.
_PRIOR_LESSONS = 10


@dataclass(frozen=True)
class Members:
    timeline: Timeline
    turns: Turns
    forecasts: Floats
    present: Flags
    outcomes: Floats
    units: Units
    loss: RowLoss
    # None if it is the same for all.
    prior: Floats | None
    lessons_known: Ints

    def weights(self) -> Iterator[Floats]:
        """Each member's weights for every row. All seven would fill the memory, so each overwrites the one before."""
        timeline, turns, present = self.timeline, self.turns, self.present
        losses = self.loss.of(self._errors())
        rising = rowwise(lambda rows: np.argsort(rows, axis=1).astype(np.int32), self.forecasts)
        weights = present / np.maximum(row_sums(present), 1)[:, None]

        yield self._tilted(weights)
        yield median_weights(self.forecasts, rising, present, weights)
        yield self._tilted(loss_weights(turns, timeline.group, losses, present, _GROUP_FORGET, _POWER, weights))
        yield median_weights(self.forecasts, rising, present, weights)
        yield self._tilted(loss_weights(turns, timeline.series, losses, present, _SERIES_FORGET, _POWER, weights))
        del losses, rising
        errors = self._errors()
        for scope in (timeline.series, timeline.cell):
            yield self._tilted(poly_weights(turns, scope, errors, present, self.loss, weights))

    def _errors(self) -> Floats:
        """In units, and 0 for the absent."""
        errors = self.forecasts - self.outcomes[:, None]
        errors[~self.present] = 0.0
        return self.units.measure(errors)

    def _tilted(self, weights: Floats) -> Floats:
        """Times a power of the prior that falls as evidence comes in."""
        if self.prior is None:
            return weights
        weights *= self.prior ** (_PRIOR_LESSONS / (_PRIOR_LESSONS + self.lessons_known))[:, None]
        totals = row_sums(weights)[:, None]
        tilted: Floats = np.divide(weights, totals, out=weights, where=totals > 0)
        return tilted
