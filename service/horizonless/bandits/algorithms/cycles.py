"""A daily or weekly seasonality that all arms share.

An arm that is seldom pulled was last seen at some other hour. Without this, each night looks like the leader's failure.

Over the latest whole cycles, at least two, a period's reward is fitted as Σ pullsᵢ · mᵢ, times a factor for its phase.
The factors are scaled to a mean of 1, and their distance from 1 is multiplied by max(1 − 3/F, 0). F is the mean square
between phases over that within them, each weighed by the reward expected.
Each length is fitted in turn, to the pulls times the factors so far.
"""

import numpy as np

from horizonless.common.arrays import Floats, safe_divide

# Hours in a day, days in a week, and hours in a week.
_LENGTHS = (24, 7, 168)
# With no seasonality F is near 1, and seldom this large.
_CHANCE = 3.0
# Of fitting the arms and the phases in turn. More changed no regret.
_STEPS = 3
# A phase in which nothing was earned still says a little about the arms, and no phase says everything.
_LEAST_FACTOR = 0.01


def shared_factors(pulls: Floats, rewards: Floats) -> Floats:
    """For each period, how much more a pull earns then than on average."""
    periods = pulls.shape[1]
    factors = np.ones(periods)
    for length in (each for each in _LENGTHS if periods >= 2 * each):
        by_cycle = (each[:, periods % length :].reshape(len(pulls), -1, length) for each in (pulls * factors, rewards))
        # Sums near the ends of floating point give no fit, and no seasonality is taken.
        with np.errstate(all="ignore"):
            fitted, belief = _fitted(*by_cycle)
        if belief > 0 and np.isfinite(fitted).all():
            factors *= 1 + belief * (fitted[np.arange(-periods, 0) % length] - 1)
            factors = factors.clip(_LEAST_FACTOR, 1 / _LEAST_FACTOR)
    return factors


def _fitted(pulls: Floats, rewards: Floats) -> tuple[Floats, float]:
    """From sums by arm, cycle and phase: each phase's factor, and how far to believe them."""
    by_phase = pulls.sum(axis=1)
    earned = rewards.sum(axis=0)
    by_arm = rewards.sum(axis=(1, 2))
    factors = np.ones(pulls.shape[2])
    for _ in range(_STEPS):
        means = safe_divide(by_arm, by_phase @ factors, 0.0)
        factors = safe_divide(earned.sum(axis=0), usual := means @ by_phase, 1.0)
    expected = np.einsum("i,ijk->jk", means, pulls)
    level = usual @ factors / usual.sum()
    phases = np.count_nonzero(usual)
    cells = np.count_nonzero(expected)
    if not 1 < phases <= cells / 2:
        return factors, 0.0
    between = usual @ (factors - level) ** 2 / (phases - 1)
    within = safe_divide((earned - expected * factors) ** 2, expected, 0.0).sum() / (cells - phases)
    return factors / level, float(1 - _CHANCE * within / between)
