"""Finds daily and weekly cycles that all arms share, so that `tracking` does not take them for an arm's change."""

import numpy as np

from horizonless.bandits.algorithms.tracking.reward_scale import ScaledSums
from horizonless.common.arrays import Floats, safe_divide

# Hours in a day, days in a week, and hours in a week.
_SEASON_LENGTHS = (24, 7, 168)
# With no seasonality the F statistic is near 1, and seldom this large.
_F_BY_CHANCE = 3.0
# Rounds of fitting the arms' means and the phases' factors in turn. More changed no regret.
_SEASONAL_ITERATIONS = 3
# Factors stay between this and its inverse, so that every phase counts for something and none for everything.
_MIN_SEASONAL_FACTOR = 0.01


def seasonally_weighted_pulls(scaled: ScaledSums) -> Floats:
    """(arms, periods): the pulls, each times how much more a pull earns in its period than on average.

    An arm that is seldom pulled was last seen at some other hour. So without this, each night's dip would look like a
    failure of the leader alone. Each length of season is fitted in turn, to the pulls times the factors so far.
    """
    arm_count, periods = scaled.pulls.shape
    factors = np.ones(periods)
    for length in _SEASON_LENGTHS:
        if periods < 2 * length:
            continue
        whole_seasons = slice(periods % length, None)
        pulls = (scaled.pulls * factors)[:, whole_seasons].reshape(arm_count, -1, length)
        rewards = scaled.rewards[:, whole_seasons].reshape(arm_count, -1, length)
        # Sums near the ends of floating point give no finite fit, and then no seasonality is assumed.
        with np.errstate(all="ignore"):
            phase_factors, credibility = _fit_season(pulls, rewards)
        if credibility > 0 and np.isfinite(phase_factors).all():
            phases = np.arange(-periods, 0) % length
            factors *= 1 + credibility * (phase_factors[phases] - 1)
            factors = factors.clip(_MIN_SEASONAL_FACTOR, 1 / _MIN_SEASONAL_FACTOR)
    weighted = scaled.pulls * factors
    # A tiny count of pulls must not underflow to none.
    return np.where(weighted > 0, weighted, scaled.pulls)


def _fit_season(pulls: Floats, rewards: Floats) -> tuple[Floats, float]:
    """Fit a period's reward as Σ pullsᵢ · mᵢ times a factor for its phase, from sums of (arms, seasons, phases).

    Returns the factors, (phases,), with a mean of 1, and the share of their distance from 1 to believe. That share
    is 1 − 3/F, where F is the mean square between phases over that within them, each weighted by the expected reward.
    """
    pulls_by_arm_and_phase = pulls.sum(axis=1)
    rewards_by_period = rewards.sum(axis=0)
    rewards_by_arm = rewards.sum(axis=(1, 2))
    factors = np.ones(pulls.shape[2])
    for _ in range(_SEASONAL_ITERATIONS):
        arm_means = safe_divide(rewards_by_arm, pulls_by_arm_and_phase @ factors, 0.0)
        expected_by_phase = arm_means @ pulls_by_arm_and_phase
        factors = safe_divide(rewards_by_period.sum(axis=0), expected_by_phase, 1.0)

    expected_by_period = np.einsum("i,ijk->jk", arm_means, pulls)
    phase_count = np.count_nonzero(expected_by_phase)
    period_count = np.count_nonzero(expected_by_period)
    if not 1 < phase_count <= period_count / 2:
        return factors, 0.0
    mean_factor = expected_by_phase @ factors / expected_by_phase.sum()
    between = expected_by_phase @ (factors - mean_factor) ** 2 / (phase_count - 1)
    residuals = rewards_by_period - expected_by_period * factors
    within = safe_divide(residuals**2, expected_by_period, 0.0).sum() / (period_count - phase_count)
    return factors / mean_factor, float(1 - _F_BY_CHANCE * within / between)
