"""What another policy would have earned, and how much more than a baseline, from a log with rewards in [0, 1].

A bandit's log is not independent, and its means drift, so the intervals come from bets with fixed stakes. For values
x ≥ −B with conditional means μ, and a stake a < 1/B, Π (1 + a x) / (1 + a μ) is a martingale. By the inequality of
arithmetic and geometric means, it is at least the *wealth* Π (1 + a x) / (1 + a m)ⁿ, where m is the average of the μ.
So by Ville's inequality, the mean wealth over fixed stakes and forms of x ever reaches 40 with a chance of at most
1/40. A lower bound on m is the largest m at which it does. Bounds from bets are those of Waudby-Smith, Wu, Ramdas,
Karampatziakis and Mineiro (2022).

A row's weight u is the policy's chance of its action over the logged one, and U is its largest chance over the floor.

| Bound             | x                    | B | With a floor, also                      | B                    |
| A policy's low    | u r                  | 0 |                                         |                      |
| Its high, negated | u (1 − r) − 1        | 1 | −u r                                    | U                    |
| A lift's low      | u r + u₀ (1 − r) − 1 | 1 | (u − u₀)(r − c), for c of 0, ¼, ½, ¾, 1 | max(c U, (1 − c) U₀) |

A lift's high end swaps the two policies. The estimate is Σ u r / Σ u, and an interval is stretched to hold it.
A lift's is also stretched to hold the one from weights that are scaled to a mean of 1, at odds of 10. A log that
has lost some of one arm's rows would otherwise give a verdict between equal arms.

All this assumes a log that agrees with its probabilities and its floor, which `sample_ratio.py` tests.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from horizonless.common.arrays import Floats, chunks

# Stakes where nothing can be lost; and otherwise as shares of all that can be.
_FREE_STAKES = 2.0 ** np.arange(-12, 21)
_STAKES = np.append(2.0 ** np.arange(-16, 0), [0.75, 0.9])
_CENTRES = (0, 0.25, 0.5, 0.75, 1)
# Each end is wrong with a chance of at most one in this many.
_ODDS = 40.0
# A second bound, which only checks the first. At the same odds it would delay verdicts by a tenth.
_ODDS_OF_A_CHECK = 10.0
# A lower floor allows no stake that would narrow an interval.
_LEAST_FLOOR = 1e-6
_PRECISION = 1e-14


class LoggedRewards(NamedTuple):
    rewards: Floats
    # How many requests each row stands for. None is 0.
    counts: Floats
    floor: float


class WeightedPolicy(NamedTuple):
    weights: Floats
    largest_chance: float


class Interval(NamedTuple):
    # None if a policy would have chosen none of the logged actions.
    estimate: float | None
    low: float
    high: float


class _Form(NamedTuple):
    values: Floats
    # B: no value is under its negative.
    most_lost: float


def policy_value(policy: WeightedPolicy, log: LoggedRewards, is_trusted: bool) -> Interval:
    """From a log that is not trusted, the interval is the whole range."""
    estimate = _estimate(policy, log)
    if not is_trusted:
        return Interval(estimate, 0.0, 1.0)
    gains = policy.weights * log.rewards
    negated = [_Form(policy.weights * (1 - log.rewards) - 1, 1.0)]
    if has_floor(log):
        negated.append(_Form(-gains, max_weight(policy, log)))
    low = _lower_bound([_Form(gains, 0.0)], log)
    high = max(-_lower_bound(negated, log), 0.0)
    return _holding(estimate, low, high, least=0.0)


def policy_lift(policy: WeightedPolicy, baseline: WeightedPolicy, log: LoggedRewards, is_trusted: bool) -> Interval:
    ours = _estimate(policy, log)
    theirs = _estimate(baseline, log)
    estimate = None if ours is None or theirs is None else ours - theirs
    if not is_trusted or estimate is None:
        return Interval(estimate, -1.0, 1.0)

    def low(one: WeightedPolicy, other: WeightedPolicy, odds: float) -> float:
        forms = [_Form(one.weights * log.rewards + other.weights * (1 - log.rewards) - 1, 1.0)]
        gaps = one.weights - other.weights
        for centre in _CENTRES if has_floor(log) else ():
            most_lost = max(centre * max_weight(one, log), (1 - centre) * max_weight(other, log))
            forms.append(_Form(gaps * (log.rewards - centre), most_lost))
        return _lower_bound(forms, log, odds)

    pairs = [(policy, baseline, _ODDS), (_scaled(policy, log), _scaled(baseline, log), _ODDS_OF_A_CHECK)]
    least = min(low(one, other, odds) for one, other, odds in pairs)
    most = max(-low(other, one, odds) for one, other, odds in pairs)
    return _holding(estimate, least, most, least=-1.0)


def mean_weight(policy: WeightedPolicy, log: LoggedRewards) -> float:
    """Near 1, in a large log that agrees with its probabilities."""
    return float(policy.weights @ (log.counts / log.counts.sum()))


def _scaled(policy: WeightedPolicy, log: LoggedRewards) -> WeightedPolicy:
    mean = max(mean_weight(policy, log), _LEAST_FLOOR)
    return WeightedPolicy(policy.weights / mean, policy.largest_chance / mean)


def effective_rows(policy: WeightedPolicy, log: LoggedRewards) -> float:
    """(Σ u)² / Σ u²."""
    if not policy.weights.any():
        return 0.0
    shares = policy.weights / policy.weights.max()
    return float(shares @ log.counts) ** 2 / float(shares**2 @ log.counts)


def stakes_in(with_floor: bool, is_a_lift: bool) -> int:
    """How many pass over each row, for the cost."""
    if is_a_lift:
        return 4 * len(_STAKES) * (1 + len(_CENTRES) * with_floor)
    return len(_FREE_STAKES) + len(_STAKES) * (1 + with_floor)


def _estimate(policy: WeightedPolicy, log: LoggedRewards) -> float | None:
    if not policy.weights.any():
        return None
    shares = policy.weights / policy.weights.max()
    return min(float((shares * log.rewards) @ log.counts) / float(shares @ log.counts), 1.0)


def _holding(estimate: float | None, low: float, high: float, least: float) -> Interval:
    if estimate is None or low > high:
        return Interval(estimate, least, 1.0)
    return Interval(estimate, min(low, estimate), max(high, estimate))


def has_floor(log: LoggedRewards) -> bool:
    return log.floor >= _LEAST_FLOOR


def max_weight(policy: WeightedPolicy, log: LoggedRewards) -> float:
    """Under a true floor it is at least the weights' mean, which is 1."""
    return max(policy.largest_chance / log.floor, 1.0)


def _lower_bound(forms: list[_Form], log: LoggedRewards, odds: float = _ODDS) -> float:
    """Every form has the mean in question or less, and that mean is at most 1."""
    wealth = _Wealth(forms, log.counts)
    least = 0.0 - min(each.most_lost for each in forms)

    def surplus(mean: float) -> float:
        return wealth.log_at(mean) - math.log(odds)

    if surplus(least) <= 0:
        return least
    return 1.0 if surplus(1.0) >= 0 else float(brentq(surplus, least, 1.0, xtol=_PRECISION, maxiter=200))


class _Wealth:
    """The stakes do not depend on the mean that is tested, so the rows are read once."""

    def __init__(self, forms: list[_Form], counts: Floats) -> None:
        by_form = [np.asarray(_STAKES / x.most_lost if x.most_lost else _FREE_STAKES, dtype=np.float64) for x in forms]
        self._stakes = np.concatenate(by_form)
        self._rows = float(counts.sum())
        self._logs = np.concatenate(
            [_logs_won(x.values, counts, stakes) for x, stakes in zip(forms, by_form, strict=True)]
        )

    def log_at(self, mean: float) -> float:
        logs = self._logs - self._rows * np.log1p(self._stakes * mean)
        return float(np.logaddexp.reduce(logs)) - math.log(len(logs))


def _logs_won(values: Floats, counts: Floats, stakes: Floats) -> Floats:
    logs = np.zeros(len(stakes))
    for some in chunks(len(values), len(stakes)):
        logs += np.log1p(stakes[:, None] * values[some]) @ counts[some]
    return logs
