"""Layer 3: a panel of blends, from the most cautious to the most particular."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from horizonless.arrays import Floats, Ints, row_sums, rowwise
from horizonless.combining.layers.loss_weights import POWER, Record, loss_weights
from horizonless.combining.layers.median import median_weights
from horizonless.combining.layers.poly_weights import poly_weights
from horizonless.combining.timeline import Timeline, Turns
from horizonless.learners.kernels.shared import PINBALL

# An expert with a tenth more loss gets a seventh of the weight. A whole group's rows can tell so small a gap.
_SHARP_POWER = 20
# A group learns from many rows a lesson, so it can remember 10 lessons where a series, or a sharp choice, needs 50.
_SHORT, _LONG = 0.1, 0.02
# After this many lessons, a prior counts by its square root.
_PRIOR_LESSONS = 10


@dataclass(frozen=True)
class Members:
    timeline: Timeline
    turns: Turns
    forecasts: Floats
    record: Record
    # None if it is the same for all.
    prior: Floats | None
    lessons_known: Ints

    def __len__(self) -> int:
        return 9 if self._are_points else 7

    def weights(self) -> Iterator[Floats]:
        """Each member's weights for every row. All would fill the memory, so each overwrites the one before.

        A member that has nothing to go by in a row leaves it as it is. So a new series gets its group's weights.
        """
        timeline, turns, forecasts, present = self.timeline, self.turns, self.forecasts, self.record.present
        rising = rowwise(lambda rows: np.argsort(rows, axis=1).astype(np.int32), forecasts)
        weights = present / np.maximum(row_sums(present), 1)[:, None]

        def by_loss(scope: Ints, forget: float, power: int, afresh: bool = True) -> Floats:
            return self._tilted(loss_weights(turns, scope, self.record, forget, power, weights, afresh))

        yield (tilted := self._tilted(weights))
        yield median_weights(forecasts, rising, present, tilted)
        yield (tilted := by_loss(timeline.group, _SHORT, POWER))
        yield median_weights(forecasts, rising, present, tilted)
        del rising
        tilted = by_loss(timeline.group, _LONG, _SHARP_POWER if self._are_points else POWER)
        if self._are_points:
            yield tilted
            yield self._tilted(poly_weights(turns, timeline.group, self.record, weights))
        yield by_loss(timeline.series, _LONG, POWER, afresh=False)
        for scope in (timeline.series, timeline.cell):
            yield self._tilted(poly_weights(turns, scope, self.record, weights))

    @property
    def _are_points(self) -> bool:
        """The two blends that trust a group's best made most hubs' quantiles a little worse."""
        return self.record.loss.kind != PINBALL

    def _tilted(self, weights: Floats) -> Floats:
        """Times a power of the prior that falls as evidence comes in."""
        if self.prior is None:
            return weights
        tilted = weights * self.prior ** (_PRIOR_LESSONS / (_PRIOR_LESSONS + self.lessons_known))[:, None]
        totals = row_sums(tilted)[:, None]
        np.divide(tilted, totals, out=tilted, where=totals > 0)
        return tilted
