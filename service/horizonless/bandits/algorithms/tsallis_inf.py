"""Tsallis-INF with importance-weighted losses."""

import math
from typing import ClassVar, Literal

import numpy as np

from horizonless.bandits import costs
from horizonless.bandits.algorithms.base import Allocation, Bandit, SumName, Sums
from horizonless.common.arrays import Floats, normalised

# The iteration is nearly linear, and ends in under ten steps.
_MOST_STEPS = 50
_CLOSE_ENOUGH = 1e-14
# An arm this far behind has no chance in floating point.
_FAR_BEHIND = 1e100


class TsallisInf(Bandit):
    """For rewards whose means may change, or be chosen against you. It has a bound on expected regret."""

    source: ClassVar[str] = "Zimmert and Seldin (2021), Theorem 1"
    reads: ClassVar[SumName] = "weighted_loss"

    algorithm: Literal["tsallis_inf"] = "tsallis_inf"

    def cost(self, arms: int, periods: int) -> float:
        return costs.newton_steps(_MOST_STEPS + min(arms, periods), arms)

    def decide(self, sums: Sums) -> Allocation:
        losses = sums.weighted_losses.sum(axis=1) + _charges(sums)
        pulls = float(sums.pulls.sum())
        return Allocation(lambda some: _chances(losses[some], sums.width, pulls))

    def bound(self, sums: Sums) -> float | None:
        return None if _charges(sums).any() else 4 * math.sqrt(len(sums.pulls) * sums.pulls.sum()) + 1


def _chances(losses: Floats, width: float, pulls: float) -> Floats:
    """P_i = 4 / (η (L_i − x))², with η = 2 / √(S + 1) and the x < min L that makes them sum to 1.

    With y = η (min L − x) / 2, that is 1 / (y + gap_i)². Newton's method is on the sum's inverse root, from y = 1.
    """
    with np.errstate(over="ignore"):
        gaps = ((losses - losses.min()) / width / math.sqrt(pulls + 1)).clip(max=_FAR_BEHIND)
        y = 1.0
    for _ in range(_MOST_STEPS):
        roots = 1 / (y + gaps)
        total = float(roots @ roots)
        if total <= 1 + _CLOSE_ENOUGH:
            return normalised(roots * roots)
        y += total * (math.sqrt(total) - 1) / float(roots**2 @ roots)
    raise ArithmeticError("Newton's method did not settle.")


def _charges(sums: Sums) -> Floats:
    """For each arm, the leader's loss in the periods before its own first. At 0 it would take all the traffic."""
    (arms, periods) = sums.pulls.shape
    is_active = (sums.pulls > 0) | (sums.weighted_losses > 0)
    charges = np.zeros(arms)
    first = np.where(is_active.any(axis=1), is_active.argmax(axis=1), periods)
    if sums.are_by_period:
        so_far = sums.weighted_losses.cumsum(axis=1)
        for period in np.unique(first)[1:]:
            charges[first == period] = (so_far[:, period - 1] + charges)[first < period].min()
    return charges
