"""Whether a log agrees with its own probabilities. A/B tools call a log that does not a sample ratio mismatch.

A bandit's probabilities vary from row to row, so the test is on a policy's weights u, whose mean should be 1:

- It is at most 1 in any honest log. A larger mean shows that other actions' rows were lost, or these were repeated.
- It is at least 1 if the floor is true. A smaller mean shows that these rows were lost, or were not on offer.

Each side is a likelihood ratio test on values x ≥ −1 with a mean of at most 0. Its statistic is the largest
2 Σ ln(1 + a x) over a in [0, 1), which is Owen's empirical likelihood ratio. For two actions it is the G-test.
A fixed split also has the usual test of its counts, which needs no floor and no policy.

Unlike the intervals, these tests are for one look. More looks raise more false alarms, which only hold a verdict back.
"""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri

from horizonless.bandits.evaluation.intervals import LoggedRewards, WeightedPolicy, max_weight
from horizonless.common.arrays import Floats, Ints, first_rows

# The chance of a false alarm: for the test of a split, and for the tests of all policies together.
_SIGNIFICANCE = 0.001
# The relative error of a probability that was stored in single precision.
PROBABILITY_ROUNDING = 1e-6
# How far from 1 the probabilities of a split may sum if they were rounded, as three of 0.333 were.
_SPLIT_ROUNDING = 0.01
# The stake a is sought by its logarithm, between these, because the best one may be very near 0.
_MIN_LOG_STAKE = -40.0
_MAX_LOG_STAKE = -1e-9


def mean_weight_is_plausible(policy: WeightedPolicy, log: LoggedRewards, policy_count: int) -> bool:
    """Whether the policy's importance weights are consistent with a true mean of 1, as they are in a complete log.

    The chance of a false alarm is divided among the `policy_count` policies that are tested.
    """
    if not policy.weights.any():
        # The log knows nothing of this policy, which its interval already says.
        return True
    # The values x of each side. The first has a positive mean if the weights are too large, the second if too small.
    sides = [policy.weights / (1 + PROBABILITY_ROUNDING) - 1]
    if log.has_floor:
        sides.append((1 - PROBABILITY_ROUNDING - policy.weights) / max_weight(policy, log))
    # The χ² distribution covers deviations in both directions, and each side tests one, hence the factor of 2.
    critical_value = chdtri(1, 2 * _SIGNIFICANCE / (policy_count * len(sides)))
    return all(_likelihood_ratio_statistic(values, log.counts) < critical_value for values in sides)


def mismatched_actions(actions: Ints, probabilities: Floats, counts: Floats) -> list[tuple[int, float]]:
    """Test the counts of a fixed split, in which each action has the same probability in every row, by the χ² test.

    If they fail, return the action that is most under-represented and the one that is most over-represented, each with
    its count over the expected count. Both are named, since counts cannot tell lost rows from repeated ones. The list
    is empty if the counts pass, or if the log is not a fixed split.

    The arrays are (rows,), and `actions` holds each of the codes 0, 1, … at least once.
    """
    split = probabilities[first_rows(actions)]
    is_fixed = np.allclose(probabilities, split[actions], rtol=PROBABILITY_ROUNDING, atol=0)
    if len(split) < 2 or not is_fixed or abs(split.sum() - 1) > _SPLIT_ROUNDING:
        return []
    observed = np.bincount(actions, counts)
    expected = counts.sum() * split / split.sum()
    ratios = observed / expected
    with np.errstate(over="ignore"):
        pearson_terms = (observed - expected) * (ratios - 1)
    g_statistic = 2 * observed @ np.log(ratios)
    # Each statistic has its own false alarms: Pearson's where a rare action came once, and G where there are many
    # small counts. So both must be over the critical value.
    if min(pearson_terms.sum(), g_statistic) < chdtri(len(split) - 1, _SIGNIFICANCE):
        return []
    signed_terms = np.copysign(pearson_terms, ratios - 1)
    return [(int(action), float(ratios[action])) for action in (signed_terms.argmin(), signed_terms.argmax())]


def _likelihood_ratio_statistic(values: Floats, counts: Floats) -> float:
    """The largest 2 Σ count · ln(1 + a x) over a in [0, 1), for the `values` x. Both arrays are (rows,)."""
    shares = counts / counts.sum()

    def derivative(log_stake: float) -> float:
        return float(shares @ (values / (1 + math.exp(log_stake) * values)))

    # The statistic is concave in a, so it is largest where its derivative is 0, or else at an end.
    if derivative(_MIN_LOG_STAKE) <= 0:
        return 0.0
    log_stake = _MAX_LOG_STAKE
    if derivative(log_stake) < 0:
        log_stake = brentq(derivative, _MIN_LOG_STAKE, _MAX_LOG_STAKE, xtol=1e-4)
    return 2 * float(counts @ np.log1p(math.exp(log_stake) * values))
