"""Thompson sampling, with its chances integrated and never sampled."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import betainc, betaincinv

from horizonless.bandits import costs
from horizonless.bandits.algorithms.base import TAIL, Allocation, Bandit, SumName, Sums
from horizonless.bandits.algorithms.probability_of_best import Betas, most_beta_nodes
from horizonless.common.arrays import Floats
from horizonless.common.models import MAX_ROUND

_Shape = Annotated[float, Field(ge=1e-6, le=MAX_ROUND)]
# Of the mass under a quantile.
_MOST_ERROR = 1e-7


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
        return costs.beta_nodes(arms, most_beta_nodes(arms))

    def decide(self, sums: Sums) -> Allocation:
        a = self.alpha + sums.rewards.sum(axis=1)
        b = self.beta + (sums.pulls - sums.rewards).sum(axis=1)
        estimates = np.column_stack([a / (a + b), _quantiles(a, b, TAIL), _quantiles(a, b, 1 - TAIL)])
        return Allocation(lambda some: Betas(a[some], b[some]).probability_of_best(), estimates=estimates)


def _quantiles(a: Floats, b: Floats, level: float) -> Floats:
    """scipy's inverse is far off for some shapes, such as 1,000 and 10⁹, so each is held against the distribution."""
    found: Floats = betaincinv(a, b, level)
    is_wrong = ~(abs(betainc(a, b, found) - level) <= _MOST_ERROR)
    if is_wrong.any():
        found[is_wrong] = _bisected(a[is_wrong], b[is_wrong], level)
    return found


def _bisected(a: Floats, b: Floats, level: float) -> Floats:
    """Positive floats are in the order of their bits, so halving those finds a quantile of any size in 62 steps."""
    low = np.zeros(len(a), dtype=np.int64)
    high = np.ones(len(a)).view(np.int64)
    while (high - low > 1).any():
        middle = (low + high) // 2
        is_under = betainc(a, b, middle.view(np.float64)) < level
        low = np.where(is_under, middle, low)
        high = np.where(is_under, high, middle)
    return high.view(np.float64)
