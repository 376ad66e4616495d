"""Beliefs that are mixtures of normal distributions, and what `tracking` and its segments make of them."""

from typing import NamedTuple

import numpy as np

from horizonless.bandits.algorithms.base import TAIL
from horizonless.bandits.algorithms.largest_normal import chances_of_mixtures
from horizonless.common.arrays import Floats, Ints, row_sums, safe_divide


class Mixtures(NamedTuple):
    """A row for each, and a column for each of its parts."""

    weights: Floats
    means: Floats
    variances: Floats

    def of(self, rows: Ints | slice) -> "Mixtures":
        return Mixtures(self.weights[rows], self.means[rows], self.variances[rows])

    def moments(self) -> tuple[Floats, Floats]:
        means = row_sums(self.weights * self.means)
        return means, row_sums(self.weights * (self.variances + (self.means - means[:, None]) ** 2))

    def in_two_parts(self) -> "Mixtures":
        """The heaviest, and the rest as one with their mean and variance."""
        is_heaviest = np.arange(self.weights.shape[1]) == self.weights.argmax(axis=1)[:, None]
        shares = [self.weights * is_heaviest, self.weights * ~is_heaviest]
        weights = [row_sums(each) for each in shares]
        moments = (
            self._replace(weights=safe_divide(x, w[:, None], 0.0)).moments()
            for x, w in zip(shares, weights, strict=True)
        )
        return Mixtures(np.column_stack(weights), *map(np.column_stack, zip(*moments, strict=True)))

    def chances(self, arms: Ints) -> Floats:
        """Of being the largest among those."""
        return chances_of_mixtures(self.weights[arms], self.means[arms], np.sqrt(self.variances[arms]))

    def estimates(self) -> Floats:
        from horizonless.bandits.algorithms.beliefs import quantiles

        ends = (quantiles(self.weights, self.means, np.sqrt(self.variances), level) for level in (TAIL, 1 - TAIL))
        return np.column_stack([row_sums(self.weights * self.means), *ends])
