"""Layer 3: a panel of seven blends, from the most cautious to the most particular."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from horizonless.arrays import Flags, Floats, Ints, row_sums
from horizonless.combining.layers.loss_weights import loss_weights
from horizonless.combining.layers.median import median_weights
from horizonless.combining.layers.poly_weights import poly_weights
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
    # In units, and 0 for the absent.
    errors: Floats
    loss: RowLoss
    # None if it is the same for all.
    prior: Floats | None
    lessons_known: Ints

    def weights(self) -> Iterator[Floats]:
        """Each member's weights for every row. They come one at a time, since all seven would fill the memory."""
        timeline, turns, present = self.timeline, self.turns, self.present
        rising, losses = np.argsort(self.forecasts, axis=1), self.loss.of(self.errors)

        equal = self._tilted(present / np.maximum(row_sums(present), 1)[:, None])
        yield equal
        yield median_weights(self.forecasts, rising, present, equal)
        del equal

        pooled = self._tilted(loss_weights(turns, timeline.group, losses, present, _GROUP_FORGET, _POWER))
        yield pooled
        yield median_weights(self.forecasts, rising, present, pooled)
        del pooled, rising

        yield self._tilted(loss_weights(turns, timeline.series, losses, present, _SERIES_FORGET, _POWER))
        for scope in (timeline.series, timeline.cell):
            yield self._tilted(poly_weights(turns, scope, self.errors, present, self.loss))

    def _tilted(self, weights: Floats) -> Floats:
        """Times a power of the prior that falls as evidence comes in."""
        if self.prior is None:
            return weights
        weights *= self.prior ** (_PRIOR_LESSONS / (_PRIOR_LESSONS + self.lessons_known))[:, None]
        totals = row_sums(weights)[:, None]
        tilted: Floats = np.divide(weights, totals, out=weights, where=totals > 0)
        return tilted
