"""Layer 3: a panel of blends, from the most cautious to the most particular."""

from functools import partial
from itertools import pairwise

import numpy as np

from horizonless.common.arrays import Flags, Floats, row_sums
from horizonless.common.threads import run_all
from horizonless.forecasts.combining.arranged import Arranged
from horizonless.forecasts.combining.layers.loss_weights import POWER, LossWeights
from horizonless.forecasts.combining.layers.median import median_weights
from horizonless.forecasts.combining.layers.poly_weights import PolyWeights
from horizonless.forecasts.combining.layers.screening import Part
from horizonless.forecasts.combining.timeline import Timeline
from horizonless.learners.kernels.shared import PINBALL

# An expert with a tenth more loss gets a seventh of the weight. A whole group's rows can tell so small a gap.
_SHARP_POWER = 20
# A group learns from many rows an update, so it can remember 10 updates where a series, or a sharp choice, needs 50.
_SHORT = 0.1
_LONG = 0.02
# After this many updates, a prior counts by its square root.
_PRIOR_UPDATES = 10


class Members:
    def __init__(self, timeline: Timeline, rows: Arranged) -> None:
        experts = len(rows.blended)
        are_points = rows.loss.kind != PINBALL
        self._prior = rows.prior
        self._updates_known = None if rows.prior is None else rows.updates_known()
        self._recent = LossWeights(timeline.group, experts, _SHORT)
        # The two blends that trust a group's best made most hubs' quantiles a little worse.
        self._of_the_group = LossWeights(timeline.group, experts, _LONG, _SHARP_POWER if are_points else POWER)
        self._particular: list[LossWeights | PolyWeights] = [
            *([PolyWeights(timeline.group, experts)] if are_points else []),
            LossWeights(timeline.series, experts, _LONG, afresh=False),
            PolyWeights(timeline.series, experts),
            PolyWeights(timeline.cell, experts),
        ]
        self._are_points = are_points

    def __len__(self) -> int:
        return 4 + self._are_points + len(self._particular)

    def next(self, part: Part) -> list[Floats]:
        """Each member's weights for the rows of a window.

        One that has nothing to go by in a row takes those of the one before. So a new series gets its group's.
        """
        works = [partial(self._learned, each, part) for each in (self._of_the_group, *self._particular)]
        cautious, *chain = run_all(partial(self._cautious, part), *works, cells=part.forecasts.size)
        learned = [each for (each,) in chain]
        for before, weights in pairwise(learned):
            lacking = np.flatnonzero(np.isnan(weights[:, 0]))
            weights[lacking] = before[lacking]
        return cautious + learned[not self._are_points :]

    def _cautious(self, part: Part) -> list[Floats]:
        """The average and the median; and both again, weighted by recent loss."""
        rising = np.argsort(part.forecasts, axis=1)
        present = part.present
        means = [self._tilted(_even(present), part), *self._learned(self._recent, part)]
        return [each for mean in means for each in (mean, median_weights(part.forecasts, rising, present, mean.copy()))]

    def _learned(self, learner: LossWeights | PolyWeights, part: Part) -> list[Floats]:
        return [self._tilted(learner.next(part.window, part.present, part.record), part)]

    def _tilted(self, weights: Floats, part: Part) -> Floats:
        """Times a power of the prior that falls as evidence comes in."""
        if self._prior is not None and self._updates_known is not None:
            power = _PRIOR_UPDATES / (_PRIOR_UPDATES + self._updates_known[part.window.issued])
            weights *= self._prior ** power[:, None]
            totals = row_sums(weights)[:, None]
            np.divide(weights, totals, out=weights, where=totals > 0)
        return weights


def _even(present: Flags) -> Floats:
    return present / np.maximum(row_sums(present), 1)[:, None]
