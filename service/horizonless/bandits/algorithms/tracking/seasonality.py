"""Finds daily and weekly cycles that all arms share, so that `tracking` does not take them for an arm's change."""

import numpy as np

from horizonless.bandits.algorithms.tracking.reward_scale import ScaledSums
from horizonless.common.arrays import Floats, safe_divide

# The cycles that are tried, in periods: hours in a day, days in a week, and hours in a week. A *phase* is a position in
# a cycle, such as the hour of the day.
_SEASON_LENGTHS = (24, 7, 168)
# With no seasonality the F statistic is near 1, and seldom this large.
_F_BY_CHANCE = 3.0
# How many times the arms' means and the phases' factors are fitted in turn. More did not change the measured regret.
_SEASONAL_ITERATIONS = 3
# Factors stay between this and its inverse, so that every phase counts for something and none for everything.
_MIN_SEASONAL_FACTOR = 0.01


def seasonally_weighted_pulls(scaled: ScaledSums) -> Floats:
    """(arms, periods): the pulls, each multiplied by how much a pull earns in its period, relative to the average.

    For example, if rewards halve at night, 100 pulls at night count as about half as many as 100 by day. An arm that is
    seldom pulled was last seen at some other hour, so without this each night's dip would look like a failure of the
    leader alone. Each length of cycle is fitted in turn, to the pulls as weighted so far, if there are at least two
    whole cycles.
    """
    arm_count, periods = scaled.pulls.shape
    factors = np.ones(periods)
    for length in _SEASON_LENGTHS:
        if periods < 2 * length:
            continue
        whole_cycles = slice(periods % length, None)
        pulls = (scaled.pulls * factors)[:, whole_cycles].reshape(arm_count, -1, length)
        rewards = scaled.rewards[:, whole_cycles].reshape(arm_count, -1, length)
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
    """Fit a period's total reward as Σᵢ pullsᵢ · mᵢ times a factor for its phase, where mᵢ is arm i's mean.

    The sums are (arms, cycles, phases). Returns the factors, (phases,), and their *credibility*: the share of their
    distance from 1 that should be believed. The credibility is 1 − 3/F, and is 0 or less if there is no cycle. F is the
    statistic of an analysis of variance: the mean square between phases over that within them. Both are weighted by
    the expected reward, and with those weights the factors have a mean of 1.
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
