"""A belief about each arm's mean now: a mixture over when it last jumped. Importing this imports numba."""

import math
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.common.compiled import inner, kernel

# Keeps a part's weight from vanishing, so that their sum is never 0.
_LEAST_WEIGHT = 1e-100
# In deviations: a period's reward that is this far from what was expected is a change, and no chance.
_SURPRISE = 4.0
# The other arms must favour a shared change by these log odds, about 20 to 1, for one to begin.
_LOG_ODDS = 3.0
# A period that is this many times the usual is no scaled copy of one.
_MOST_FACTOR = 100.0
# Fewer pulls than this may all earn nothing by chance, however far out that is in deviations.
_FEWEST_IGNORED = 10
# Newton's steps, kept inside a bracket, find a quantile to this share of the heaviest part's deviation.
_PRECISION = 1e-9
_MOST_STEPS = 200
# In deviations. No quantile that is asked for lies further out.
_REACH = 8.0


class Observations(NamedTuple):
    """A row an arm, and a column a period."""

    pulls: Floats
    gains: Floats
    # The part of each gain that is known not to come from the mean that is followed.
    offsets: Floats
    # For each arm, the variance of one reward.
    noises: Floats
    # Whether these are all the rewards that there are, so that none at all suggests a fault in their recording.
    are_all: bool
    # False once the periods with such a fault have been taken out.
    may_ignore: bool


class Priors(NamedTuple):
    # For each arm, at first.
    means: Floats
    variances: Floats
    # A period's variance of drift, and its chance of a jump.
    drift: float
    hazard: float
    # Each arm's mean after a jump, and the variance around that.
    centres: Floats
    jump: float


class Posterior(NamedTuple):
    # A row an arm, and a column a part of its mixture. Part 0 has never jumped.
    weights: Floats
    means: Floats
    variances: Floats
    # By arm and period: the belief's mean after that period; and the factor by which its rewards were divided.
    paths: Floats
    factors: Floats


@kernel
def kalman_filter(seen: Observations, priors: Priors, starts: Ints, part_of_period: Ints, found: Posterior) -> None:
    """A Kalman filter for each part, from each arm's first pull. The arms between two `starts` are served together."""
    misses = np.empty(found.weights.shape[1])
    parts = np.zeros(len(seen.pulls), dtype=np.int64)
    found.weights[:, 0] = 1.0
    found.means[:, 0] = priors.means
    found.variances[:, 0] = priors.variances
    for group in range(len(starts) - 1):
        factor = 1.0
        for period in range(len(part_of_period)):
            for arm in range(starts[group], starts[group + 1]):
                if parts[arm]:
                    parts[arm] += parts[arm] == 1 or part_of_period[period] != part_of_period[period - 1]
                    _pass_a_period(found, priors, arm, parts[arm])
            factor = _shared_factor(seen, found, parts, (starts[group], starts[group + 1]), period, factor != 1)
            for arm in range(starts[group], starts[group + 1]):
                pulls = seen.pulls[arm, period]
                if pulls * factor > 0:
                    parts[arm] = max(parts[arm], 1)
                    reward = (seen.gains[arm, period] / factor - seen.offsets[arm, period]) / pulls
                    _observe(found, arm, reward, pulls * factor / seen.noises[arm], misses[: parts[arm]])
                found.paths[arm, period] = _moments(found, arm)[0]
                found.factors[arm, period] = factor


@inner
def _pass_a_period(found: Posterior, priors: Priors, arm: int, parts: int) -> None:
    """A jump joins the last part, which keeps the mean and the variance of the two."""
    weights = found.weights[arm]
    means = found.means[arm]
    variances = found.variances[arm]
    hazard = priors.hazard
    for part in range(parts):
        weights[part] *= 1 - hazard
        variances[part] += priors.drift
    last = parts - 1
    share = hazard / (weights[last] + hazard)
    gap = priors.centres[arm] - means[last]
    variances[last] = (1 - share) * (variances[last] + share * gap * gap) + share * priors.jump
    weights[last] += hazard
    means[last] += share * gap


@inner
def _moments(found: Posterior, arm: int) -> tuple[float, float]:
    weights = found.weights[arm]
    means = found.means[arm]
    mean = 0.0
    variance = 0.0
    for part in range(len(weights)):
        mean += weights[part] * means[part]
    for part in range(len(weights)):
        variance += weights[part] * (found.variances[arm, part] + (means[part] - mean) ** 2)
    return mean, variance


@inner
def _shared_factor(
    seen: Observations, found: Posterior, parts: Ints, arms: tuple[int, int], period: int, goes_on: bool
) -> float:
    """1, unless the arm with the most pulls is far from what was expected, and the others went with it."""
    leader = -1
    for arm in range(*arms):
        if parts[arm] and (leader < 0 or seen.pulls[arm, period] > seen.pulls[leader, period]):
            leader = arm
    if leader < 0:
        return 1.0
    own, own_expected, own_variance = _against_belief(seen, found, leader, period)
    if not (own_expected > 0 and (own - own_expected) ** 2 > _SURPRISE**2 * own_variance):
        return 1.0
    earned = expected = variance = pulls = 0.0
    for arm in range(*arms):
        pulls += seen.pulls[arm, period]
        if parts[arm] and arm != leader:
            each = _against_belief(seen, found, arm, period)
            earned = earned + each[0]
            expected = expected + each[1]
            variance = variance + each[2]
    support = (earned - expected) ** 2 - (earned - expected * own / own_expected) ** 2
    if own == earned == 0:
        # That is more often a fault in the recording. If it lasts, the leader may be dead: others must confirm it.
        is_fault = support > 0 or (seen.are_all and not goes_on)
        return 0.0 if is_fault and seen.may_ignore and pulls >= _FEWEST_IGNORED else 1.0
    factor = (own + earned) / (own_expected + expected)
    is_shared = support >= 0 if goes_on else support > 2 * _LOG_ODDS * variance
    return factor if is_shared and 0 < factor < _MOST_FACTOR else 1.0


@inner
def _against_belief(seen: Observations, found: Posterior, arm: int, period: int) -> tuple[float, float, float]:
    """An arm's gain in a period, and the mean and the variance that were expected of it."""
    pulls = seen.pulls[arm, period]
    (mean, variance) = _moments(found, arm)
    expected = pulls * mean + seen.offsets[arm, period]
    return seen.gains[arm, period], expected, pulls * (seen.noises[arm] + pulls * variance)


@inner
def _observe(found: Posterior, arm: int, reward: float, precision: float, misses: Floats) -> None:
    weights = found.weights[arm]
    means = found.means[arm]
    variances = found.variances[arm]
    least = math.inf
    total = 0.0
    for part in range(len(misses)):
        error = reward - means[part]
        shrink = 1 / (1 + variances[part] * precision)
        misses[part] = error * error * precision * shrink
        weights[part] = max(weights[part], _LEAST_WEIGHT) * math.sqrt(shrink)
        variances[part] *= shrink
        means[part] += error * variances[part] * precision
        least = min(least, misses[part])
    for part in range(len(misses)):
        weights[part] *= math.exp((least - misses[part]) / 2)
        total += weights[part]
    for part in range(len(misses)):
        weights[part] /= total


@kernel
def quantiles(weights: Floats, means: Floats, deviations: Floats, level: float) -> Floats:
    """Of each row's mixture of normal distributions."""
    found = np.empty(len(weights))
    for row in range(len(weights)):
        heaviest = weights[row].argmax()
        low = (means[row] - _REACH * deviations[row]).min()
        high = (means[row] + _REACH * deviations[row]).max()
        x = means[row, heaviest]
        for _ in range(_MOST_STEPS):
            excess = -level
            density = 0.0
            for part in range(weights.shape[1]):
                if weights[row, part]:
                    z = (x - means[row, part]) / deviations[row, part]
                    excess += weights[row, part] * math.erfc(-z / math.sqrt(2)) / 2
                    density += weights[row, part] * math.exp(-z * z / 2) / deviations[row, part]
            low, high = (low, x) if excess > 0 else (x, high)
            step = excess * math.sqrt(2 * math.pi) / density
            if min(high - low, abs(step)) <= _PRECISION * deviations[row, heaviest]:
                break
            x = x - step if low < x - step < high else (low + high) / 2
        found[row] = x
    return found
