"""Thompson sampling with Beta posteriors. Each arm's probability of being best is integrated, and never sampled."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import betainc, betaincinv

from horizonless.bandits import costs
from horizonless.bandits.algorithms.base import TAIL, Allocation, Bandit, SumName, Sums
from horizonless.bandits.algorithms.probability_of_best import Betas, max_beta_evaluations
from horizonless.common.arrays import Floats
from horizonless.common.models import MAX_ROUND

_Shape = Annotated[float, Field(ge=1e-6, le=MAX_ROUND)]
# How far the probability under a quantile may be from its level.
_LEVEL_TOLERANCE = 1e-7


class Thompson(Bandit):
    """Each arm's chance of having the largest mean, under a Beta belief. For means that stay put."""

    source: ClassVar[str] = "Thompson (1933)"
    reads: ClassVar[SumName] = "reward"

    algorithm: Literal["thompson"] = "thompson"
    alpha: _Shape = 1.0
    """Successes that each arm is credited with before any pull."""
    beta: _Shape = 1.0
    """Failures that each arm is charged with before any pull."""

    def cost(self, arms: int, periods: int) -> float:
        return costs.beta_integral(arms, max_beta_evaluations(arms))

    def decide(self, sums: Sums) -> Allocation:
        """Give each arm the probability that its mean is the largest, with a = α + successes and b = β + failures."""
        # (arms,): each arm's mean has the posterior Beta(a, b). A reward between 0 and 1 is part of a success.
        a = self.alpha + sums.rewards.sum(axis=1)
        b = self.beta + (sums.pulls - sums.rewards).sum(axis=1)
        estimates = np.column_stack([a / (a + b), _beta_quantiles(a, b, TAIL), _beta_quantiles(a, b, 1 - TAIL)])
        return Allocation(lambda arms: Betas(a[arms], b[arms]).probability_of_best(), estimates=estimates)


def _beta_quantiles(a: Floats, b: Floats, level: float) -> Floats:
    """(arms,): the quantile at `level` of each Beta(a, b).

    scipy's inverse is far off for some shapes, such as 1,000 and 10⁹. So each result is checked against the
    distribution function, and a wrong one is found again by bisection.
    """
    quantiles = betaincinv(a, b, level)
    # Written so that a NaN counts as wrong.
    is_wrong = ~(abs(betainc(a, b, quantiles) - level) <= _LEVEL_TOLERANCE)
    if is_wrong.any():
        quantiles[is_wrong] = _quantiles_by_bisection(a[is_wrong], b[is_wrong], level)
    return quantiles


def _quantiles_by_bisection(a: Floats, b: Floats, level: float) -> Floats:
    """(arms,): the quantile at `level` of each Beta(a, b), by bisection between 0 and 1.

    It bisects the floats' bit patterns as integers. Those have the same order as the floats, so 62 steps find a
    quantile to full precision, however near to 0 it is.
    """
    low = np.zeros(len(a), dtype=np.int64)
    high = np.ones(len(a)).view(np.int64)
    while (high - low > 1).any():
        middle = (low + high) // 2
        is_under = betainc(a, b, middle.view(np.float64)) < level
        low = np.where(is_under, middle, low)
        high = np.where(is_under, high, middle)
    return high.view(np.float64)
