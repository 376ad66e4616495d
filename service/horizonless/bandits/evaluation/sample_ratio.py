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

from horizonless.bandits.evaluation.intervals import LoggedRewards, WeightedPolicy, has_floor, max_weight
from horizonless.common.arrays import Floats, Ints, first_rows

# The chance of a false alarm: for the test of a split, and for those of all policies together.
_FALSE_ALARM = 0.001
# A chance may have been stored in single precision.
ROUNDING = 1e-6
# The chances of a split may have been rounded, as three of 0.333 are.
_SPLIT_ROUNDING = 0.01
# The logarithms of the smallest and the largest stake a. The best one may be next to 0.
_LEAST_LOG_STAKE = -40.0
_MOST_LOG_STAKE = -1e-9


def weights_fit(policy: WeightedPolicy, log: LoggedRewards, policies: int) -> bool:
    """`policies` is how many are tested on this log."""
    if not policy.weights.any():
        # Nothing is known of it, which its interval already says.
        return True
    sides = [policy.weights / (1 + ROUNDING) - 1]
    if has_floor(log):
        sides.append((1 - ROUNDING - policy.weights) / max_weight(policy, log))
    # χ² counts both tails, and each of these tests has one.
    critical = chdtri(1, 2 * _FALSE_ALARM / (policies * len(sides)))
    return all(_likelihood_ratio(values, log.counts) < critical for values in sides)


def misfit_of_split(actions: Ints, probabilities: Floats, counts: Floats) -> list[tuple[int, float]]:
    """If a fixed split has the wrong counts: the actions with most rows missing and with most to spare.

    Each comes with its rows over those expected. Both are named, since counts cannot tell lost rows from repeated ones.

    `actions` holds each of the codes 0, 1, … at least once.
    """
    shares = probabilities[first_rows(actions)]
    is_fixed = np.allclose(probabilities, shares[actions], rtol=ROUNDING, atol=0)
    if len(shares) < 2 or not is_fixed or abs(shares.sum() - 1) > _SPLIT_ROUNDING:
        return []
    observed = np.bincount(actions, counts)
    expected = counts.sum() * shares / shares.sum()
    ratios = observed / expected
    with np.errstate(over="ignore"):
        pearson = (observed - expected) * (ratios - 1)
    # Pearson's statistic is too large where a rare action came once, and G where there are many small counts.
    statistic = min(pearson.sum(), 2 * observed @ np.log(ratios))
    if statistic < chdtri(len(shares) - 1, _FALSE_ALARM):
        return []
    signed = np.copysign(pearson, ratios - 1)
    return [(int(action), float(ratios[action])) for action in (signed.argmin(), signed.argmax())]


def _likelihood_ratio(values: Floats, counts: Floats) -> float:
    shares = counts / counts.sum()

    def slope(log_stake: float) -> float:
        return float(shares @ (values / (1 + math.exp(log_stake) * values)))

    # The statistic is concave in the stake, so it is largest where its slope is 0, or at an end.
    if slope(_LEAST_LOG_STAKE) <= 0:
        return 0.0
    best = _MOST_LOG_STAKE
    if slope(best) < 0:
        best = brentq(slope, _LEAST_LOG_STAKE, _MOST_LOG_STAKE, xtol=1e-4)
    return 2 * float(counts @ np.log1p(math.exp(best) * values))
