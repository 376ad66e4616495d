"""The compiled loops of `tracking`: its Kalman filters, and quantiles of their result. Importing this imports numba.

The belief about an arm's mean is a mixture of normal distributions. Component 0 supposes that the mean has never
jumped, and each other one that its last jump has a certain age. Steps 3 to 5 in algorithm.py give the model.
Rewards are on the scale of reward_scale.py.
"""

import math
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.common.compiled import inner, kernel

# Keeps a component's weight from vanishing, so that the weights never sum to 0.
_MIN_WEIGHT = 1e-100
# A period's reward that is this many standard deviations from its prediction shows a change, and not chance.
_CHANGE_DEVIATIONS = 4.0
# A change is first taken as shared when the other arms favour that by these log odds, about 20 to 1.
_SHARED_LOG_ODDS = 3.0
# A period that earns this many times its prediction is not just a scaled copy of the usual one.
_MAX_SHARED_FACTOR = 100.0
# Fewer pulls than this may all earn nothing by chance, however many standard deviations out that is.
_MIN_PULLS_TO_IGNORE = 10

# A quantile is found to this share of the heaviest component's standard deviation.
_QUANTILE_PRECISION = 1e-9
_MAX_NEWTON_STEPS = 200
# No quantile that is asked for lies more standard deviations than this beyond every component.
_BRACKET_DEVIATIONS = 8.0


class Observations(NamedTuple):
    """The data of the filters. In a period, an arm's rewards sum to about factor · (pulls · mean + offset).

    The filter estimates the mean, and the factor, which all the arms of a segment share. The offset is the part of the
    sum that something else explains already. It is 0 without segments.
    """

    # (arms, periods)
    pulls: Floats
    rewards: Floats
    offsets: Floats
    # (arms,): the variance of one reward.
    noise_variances: Floats
    # (segments + 1,): each segment's first arm, and then the count of arms.
    starts: Ints
    # Whether a period that earned nothing may be ignored, as a fault in the recording.
    may_ignore: bool


class Dynamics(NamedTuple):
    """How a mean changes in one period."""

    drift_variance: float
    jump_probability: float
    # After a jump, the mean is normal with this mean, (arms,), and this variance.
    jump_means: Floats
    jump_variance: float
    # (periods,): jumps in consecutive periods with the same age class share one component.
    age_classes: Ints


class Posterior(NamedTuple):
    """The result of the filters, which the kernel fills in place."""

    # (arms, components): the mixtures.
    weights: Floats
    means: Floats
    variances: Floats
    # (arms, periods): the mixture's mean after each period.
    filtered_means: Floats
    # (arms, periods): the factor that the segment's arms shared. It is usually 1, and is 0 in an ignored period.
    shared_factors: Floats


@kernel
def kalman_filter(observations: Observations, dynamics: Dynamics, posterior: Posterior) -> None:
    """Filter every arm through the periods, in place. `posterior` comes with the prior in component 0.

    Each period of a segment has three steps: the beliefs advance by drift and a possible jump; the factor that the arms
    share is estimated; and each arm that was pulled is updated with its mean reward, corrected by that factor.
    """
    starts = observations.starts
    age_classes = dynamics.age_classes
    scratch = np.empty(posterior.weights.shape[1])
    # How many components each arm uses so far. It has none, and does not change, until its first pull.
    in_use = np.zeros(len(observations.pulls), dtype=np.int64)
    for segment in range(len(starts) - 1):
        arms = (starts[segment], starts[segment + 1])
        factor = 1.0
        for period in range(len(age_classes)):
            for arm in range(*arms):
                if in_use[arm] > 0:
                    # A jump in this period opens a new component, unless the newest has the same class of age.
                    if in_use[arm] == 1 or age_classes[period] != age_classes[period - 1]:
                        in_use[arm] += 1
                    _advance_one_period(posterior, dynamics, arm, in_use[arm])
            was_shared = factor != 1
            factor = _shared_factor(observations, posterior, in_use, arms, period, was_shared)
            for arm in range(*arms):
                pulls = observations.pulls[arm, period]
                if pulls * factor > 0:
                    in_use[arm] = max(in_use[arm], 1)
                    reward = observations.rewards[arm, period] / factor - observations.offsets[arm, period]
                    precision = pulls * factor / observations.noise_variances[arm]
                    _update(posterior, arm, reward / pulls, precision, scratch[: in_use[arm]])
                posterior.filtered_means[arm, period] = _mean_and_variance(posterior, arm)[0]
                posterior.shared_factors[arm, period] = factor


@inner
def _advance_one_period(posterior: Posterior, dynamics: Dynamics, arm: int, components: int) -> None:
    """The prediction step, for one arm whose first `components` components are in use.

    Every component's variance grows by the drift, and its weight shrinks by the chance of a jump. The jump is merged
    into the newest component, which takes the mean and the variance of their mixture.
    """
    weights = posterior.weights[arm]
    means = posterior.means[arm]
    variances = posterior.variances[arm]
    jump_probability = dynamics.jump_probability
    for component in range(components):
        weights[component] *= 1 - jump_probability
        variances[component] += dynamics.drift_variance
    newest = components - 1
    jump_share = jump_probability / (weights[newest] + jump_probability)
    gap = dynamics.jump_means[arm] - means[newest]
    widened = variances[newest] + jump_share * gap * gap
    variances[newest] = (1 - jump_share) * widened + jump_share * dynamics.jump_variance
    weights[newest] += jump_probability
    means[newest] += jump_share * gap


@inner
def _update(posterior: Posterior, arm: int, observed: float, precision: float, squared_z: Floats) -> None:
    """The update step: Bayes' rule for one arm, given its `observed` mean reward and the `precision` of that mean.

    Each component's weight is multiplied by its likelihood, and its mean m and variance v become

        v' = v / (1 + v · precision)
        m' = m + v' · precision · (observed − m)

    `squared_z`, (components in use,), is scratch space for each component's squared error over its predictive variance.
    """
    weights = posterior.weights[arm]
    means = posterior.means[arm]
    variances = posterior.variances[arm]
    smallest = math.inf
    for component in range(len(squared_z)):
        error = observed - means[component]
        # One less the Kalman gain.
        shrinkage = 1 / (1 + variances[component] * precision)
        squared_z[component] = error * error * precision * shrinkage
        weights[component] = max(weights[component], _MIN_WEIGHT) * math.sqrt(shrinkage)
        variances[component] *= shrinkage
        means[component] += error * variances[component] * precision
        smallest = min(smallest, squared_z[component])
    total = 0.0
    for component in range(len(squared_z)):
        # Measured from the best fit, the likelihoods cannot all underflow.
        weights[component] *= math.exp((smallest - squared_z[component]) / 2)
        total += weights[component]
    for component in range(len(squared_z)):
        weights[component] /= total


@inner
def _shared_factor(
    observations: Observations,
    posterior: Posterior,
    in_use: Ints,
    arms: tuple[int, int],
    period: int,
    was_shared: bool,
) -> float:
    """The factor by which the rewards of all a segment's arms seem multiplied in this period (step 5 of algorithm.py).

    `arms` is the segment's range of arms, as (start, stop). Only an arm that was pulled before has a prediction, and
    the *leader* is the one of those with the most pulls in this period. The factor is 1, unless the leader is far from
    its prediction and the other arms moved with it. It is 0 if the period's rewards seem not to have been recorded.
    `was_shared` says whether the previous period's factor differed from 1.
    """
    leader = -1
    for arm in range(*arms):
        if in_use[arm] > 0 and (leader < 0 or observations.pulls[arm, period] > observations.pulls[leader, period]):
            leader = arm
    if leader < 0:
        return 1.0
    leader_earned = observations.rewards[leader, period]
    leader_expected, leader_variance = _predicted_reward(observations, posterior, leader, period)
    has_changed = (leader_earned - leader_expected) ** 2 > _CHANGE_DEVIATIONS**2 * leader_variance
    if not (leader_expected > 0 and has_changed):
        return 1.0

    all_pulls = 0.0
    all_earned = 0.0
    others_earned = 0.0
    others_expected = 0.0
    others_variance = 0.0
    for arm in range(*arms):
        all_pulls += observations.pulls[arm, period]
        all_earned += observations.rewards[arm, period]
        if in_use[arm] > 0 and arm != leader:
            expected, variance = _predicted_reward(observations, posterior, arm, period)
            others_earned += observations.rewards[arm, period]
            others_expected += expected
            others_variance += variance
    # `evidence` / (2 · others_variance) is the log odds that the others changed by the leader's factor, against their
    # not changing.
    error_if_unchanged = others_earned - others_expected
    error_if_shared = others_earned - others_expected * leader_earned / leader_expected
    evidence = error_if_unchanged**2 - error_if_shared**2

    if leader_earned == 0 and others_earned == 0:
        # When all the traffic earns nothing, the first guess is a fault in the recording. If that lasts, or is in one
        # segment only, the leader may really have failed, so other arms must confirm the fault.
        is_all_traffic = len(observations.starts) == 2
        # A new arm is not among the others, but any reward of its own shows that the recording works.
        is_fault = all_earned == 0 and (evidence > 0 or (is_all_traffic and not was_shared))
        if is_fault and observations.may_ignore and all_pulls >= _MIN_PULLS_TO_IGNORE:
            return 0.0
        return 1.0
    factor = (leader_earned + others_earned) / (leader_expected + others_expected)
    begins = evidence > 2 * _SHARED_LOG_ODDS * others_variance
    continues = was_shared and evidence >= 0
    if (begins or continues) and 0 < factor < _MAX_SHARED_FACTOR:
        return factor
    return 1.0


@inner
def _predicted_reward(observations: Observations, posterior: Posterior, arm: int, period: int) -> tuple[float, float]:
    """The mean and the variance of the sum of an arm's rewards in a period, before they are seen."""
    pulls = observations.pulls[arm, period]
    mean, variance = _mean_and_variance(posterior, arm)
    expected = pulls * mean + observations.offsets[arm, period]
    return expected, pulls * (observations.noise_variances[arm] + pulls * variance)


@inner
def _mean_and_variance(posterior: Posterior, arm: int) -> tuple[float, float]:
    """The moments of one arm's mixture: μ = Σ w m, and Σ w (v + (m − μ)²)."""
    weights = posterior.weights[arm]
    means = posterior.means[arm]
    mean = 0.0
    for component in range(len(weights)):
        mean += weights[component] * means[component]
    variance = 0.0
    for component in range(len(weights)):
        variance += weights[component] * (posterior.variances[arm, component] + (means[component] - mean) ** 2)
    return mean, variance


@kernel
def mixture_quantiles(weights: Floats, means: Floats, deviations: Floats, level: float) -> Floats:
    """(rows,): the x with Σ w Φ((x − mean) / deviation) = level, from arrays of (rows, components).

    It is Newton's method inside a bracket, with a bisection in place of any step that would leave the bracket.
    """
    quantiles = np.empty(len(weights))
    for row in range(len(weights)):
        heaviest = weights[row].argmax()
        low = (means[row] - _BRACKET_DEVIATIONS * deviations[row]).min()
        high = (means[row] + _BRACKET_DEVIATIONS * deviations[row]).max()
        x = means[row, heaviest]
        for _ in range(_MAX_NEWTON_STEPS):
            # F(x) − level, and √(2π) f(x).
            excess = -level
            density = 0.0
            for component in range(weights.shape[1]):
                weight = weights[row, component]
                if weight != 0:
                    z = (x - means[row, component]) / deviations[row, component]
                    excess += weight * math.erfc(-z / math.sqrt(2)) / 2
                    density += weight * math.exp(-z * z / 2) / deviations[row, component]
            if excess > 0:
                high = x
            else:
                low = x
            step = excess * math.sqrt(2 * math.pi) / density
            if min(high - low, abs(step)) <= _QUANTILE_PRECISION * deviations[row, heaviest]:
                break
            x -= step
            if not low < x < high:
                x = (low + high) / 2
        quantiles[row] = x
    return quantiles
