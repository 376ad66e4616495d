"""Tsallis-INF (Zimmert and Seldin, 2021): online mirror descent on importance-weighted losses.

Unlike the other bandits it has no model of the rewards, so its bound holds even if an adversary chooses them.
"""

import math
from typing import ClassVar, Literal

import numpy as np

from horizonless.bandits import costs
from horizonless.bandits.algorithms.base import Allocation, Bandit, SumName, Sums
from horizonless.common.arrays import Floats, normalised

# The function that Newton's method solves is nearly linear, so it ends in under ten steps.
_MAX_NEWTON_STEPS = 50
_SUM_TOLERANCE = 1e-14
# An arm this far behind has no chance in floating point. Clipping to it keeps the gaps finite.
_MAX_GAP = 1e100


class TsallisInf(Bandit):
    """For rewards whose means may change, or be chosen against you. It has a bound on expected regret."""

    source: ClassVar[str] = "Zimmert and Seldin (2021), Theorem 1"
    reads: ClassVar[SumName] = "weighted_loss"

    algorithm: Literal["tsallis_inf"] = "tsallis_inf"

    def cost(self, arms: int, periods: int) -> float:
        # Beside Newton's steps, there is a pass over the arms for each period in which one of them joined.
        return costs.newton_steps(_MAX_NEWTON_STEPS + min(arms, periods), arms)

    def decide(self, sums: Sums) -> Allocation:
        """Weigh the arms by their total importance-weighted losses, by the formula of `_probabilities`."""
        losses = sums.weighted_losses.sum(axis=1) + _losses_before_joining(sums)
        total_pulls = float(sums.pulls.sum())
        return Allocation(lambda arms: _probabilities(losses[arms], sums.width, total_pulls))

    def bound(self, sums: Sums) -> float | None:
        """4 √(K S) + 1, for K arms and S pulls. The theorem does not cover arms that join late."""
        if _losses_before_joining(sums).any():
            return None
        return 4 * math.sqrt(len(sums.pulls) * sums.pulls.sum()) + 1


def _probabilities(losses: Floats, width: float, total_pulls: float) -> Floats:
    """Pᵢ = 4 / (η (Lᵢ − x))², with η = 2 / √(S + 1) after S pulls, and the x < min L that makes them sum to 1.

    L is `losses`, (arms,), over the range's `width`. With y = η (min L − x) / 2 and gapᵢ = η (Lᵢ − min L) / 2, that is
    Pᵢ = 1 / (y + gapᵢ)². Newton's method solves (Σ P)^−½ = 1 for y. It starts at y = 1, where the leader's P is 1.
    """
    with np.errstate(over="ignore"):
        gaps = (losses - losses.min()) / width / math.sqrt(total_pulls + 1)
    gaps = gaps.clip(max=_MAX_GAP)
    y = 1.0
    for _ in range(_MAX_NEWTON_STEPS):
        square_roots = 1 / (y + gaps)
        total = float(square_roots @ square_roots)
        if total <= 1 + _SUM_TOLERANCE:
            return normalised(square_roots * square_roots)
        # The slope of total^−½ in y is Σ P^1.5 / total^1.5, and the step is (1 − total^−½) over that.
        y += total * (math.sqrt(total) - 1) / float(square_roots**2 @ square_roots)
    raise ArithmeticError("Newton's method did not settle.")


def _losses_before_joining(sums: Sums) -> Floats:
    """(arms,): the loss that each arm starts with, which is the leader's at the time when it joined.

    An arm that joined with a loss of 0 would take all the traffic.
    """
    arm_count, periods = sums.pulls.shape
    starting_losses = np.zeros(arm_count)
    if not sums.are_by_period:
        return starting_losses
    is_active = (sums.pulls > 0) | (sums.weighted_losses > 0)
    # (arms,): each arm's first active period. One that has none joins now, after the last period.
    joined_in = np.where(is_active.any(axis=1), is_active.argmax(axis=1), periods)
    cumulative_losses = sums.weighted_losses.cumsum(axis=1)
    # The earliest arms start at 0. The others go in order, since the leader may have had a starting loss itself.
    for period in np.unique(joined_in)[1:]:
        losses_then = cumulative_losses[:, period - 1] + starting_losses
        starting_losses[joined_in == period] = losses_then[joined_in < period].min()
    return starting_losses
