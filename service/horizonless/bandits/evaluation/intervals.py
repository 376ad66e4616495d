"""What another policy would have earned, and how much more than a baseline, from a log with rewards in [0, 1].

The intervals come from betting, since a bandit's rows are not independent and its means drift. To rule out a mean m,
imagine staking a fixed share of one's wealth, in each row, on the value being above m. If the true mean were m or less,
the bet would be fair or losing, so a large wealth is evidence against m.

For values x ≥ −B with conditional means μ, and a stake a < 1/B, Π (1 + a x) / (1 + a μ) is a martingale. By the
inequality of arithmetic and geometric means, it is at least the *wealth* Π (1 + a x) / (1 + a m)ⁿ, where m is the
average of the μ.

Take the mean of the wealth over several fixed stakes and forms of x. By Ville's inequality, the chance that this mean
ever reaches 40 is at most 1/40. So the largest m at which it reaches 40 is a lower confidence bound. Such bounds are
from Waudby-Smith, Wu, Ramdas, Karampatziakis and Mineiro (2022).

A row's reward is r. Its importance weight u is the policy's probability of its action over the logged one, and U is
the policy's largest probability over the floor. The baseline has u₀ and U₀. These are the forms of x, or *payoffs*:

| Bound             | x                    | B | With a floor, also                      | B                    |
| A policy's low    | u r                  | 0 |                                         |                      |
| Its high, negated | u (1 − r) − 1        | 1 | −u r                                    | U                    |
| A lift's low      | u r + u₀ (1 − r) − 1 | 1 | (u − u₀)(r − c), for c of 0, ¼, ½, ¾, 1 | max(c U, (1 − c) U₀) |

A lift's high end swaps the two policies. The estimate is Σ u r / Σ u, and an interval is widened to hold it.
A lift's is also widened to hold the interval from weights that are scaled to a mean of 1, at a wealth of 10. A log that
has lost some of one arm's rows would otherwise give a verdict between equal arms.

All this assumes a log that agrees with its probabilities and its floor, which sample_ratio.py tests.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from horizonless.common.arrays import Floats, chunks

# The stakes on a payoff that cannot be negative, for which no stake is too large.
_RISKLESS_STAKES: Floats = np.ldexp(1.0, np.arange(-12, 21))
# The stakes on any other payoff, as shares of the largest allowed stake, 1/B.
_STAKE_SHARES = np.append(2.0 ** np.arange(-16, 0), [0.75, 0.9])
# The values of c in a lift's payoff (u − u₀)(r − c). The bet varies least when c is near the typical reward.
_REWARD_CENTRES = (0, 0.25, 0.5, 0.75, 1)
# The wealth that rules out a mean. So each end of an interval is wrong with a chance of at most 1/40.
_TARGET_WEALTH = 40.0
# The target for a lift's second interval, from weights scaled to a mean of 1. That interval is only a safeguard, and
# with the full target it would delay verdicts by a tenth.
_TARGET_WEALTH_OF_THE_CHECK = 10.0
# A lower floor allows no stake that would narrow an interval.
_MIN_USEFUL_FLOOR = 1e-6
# Keeps scaled weights finite.
_MIN_MEAN_WEIGHT = 1e-6
_ROOT_TOLERANCE = 1e-14


class LoggedRewards(NamedTuple):
    """The rewards of a log, scaled to [0, 1]."""

    # (rows,): each row's reward, and how many requests it stands for, which is never 0.
    rewards: Floats
    counts: Floats
    # The least probability that any action had in any row.
    floor: float

    @property
    def has_floor(self) -> bool:
        return self.floor >= _MIN_USEFUL_FLOOR


class WeightedPolicy(NamedTuple):
    """A policy's importance weights on one log."""

    # (rows,): u, the policy's probability of the row's action over the logged probability.
    weights: Floats
    # The most probability that it gives any action, logged or not.
    max_probability: float


class Interval(NamedTuple):
    """An estimate of a mean reward or of a lift, with a 95% confidence interval."""

    # None if a policy would have chosen none of the logged actions.
    estimate: float | None
    low: float
    high: float


class _Payoff(NamedTuple):
    """One form of the value x that is bet on, from the table at the top of this module."""

    # (rows,): x.
    values: Floats
    # B: no row, logged or possible, has an x under −B.
    max_loss: float

    def stakes(self) -> Floats:
        """(stakes,): the stakes to bet on this payoff. No stake can lose the whole wealth in one row."""
        if self.max_loss == 0:
            return _RISKLESS_STAKES
        return np.asarray(_STAKE_SHARES / self.max_loss, dtype=np.float64)


def policy_value(policy: WeightedPolicy, log: LoggedRewards, is_trusted: bool) -> Interval:
    """The policy's mean reward. If the log is not trusted, the interval is the whole range."""
    estimate = _self_normalised_estimate(policy, log)
    if not is_trusted or estimate is None:
        return Interval(estimate, 0.0, 1.0)
    weighted_rewards = policy.weights * log.rewards
    low = _lower_bound([_Payoff(weighted_rewards, max_loss=0.0)], log)
    negated_payoffs = [_Payoff(policy.weights * (1 - log.rewards) - 1, max_loss=1.0)]
    if log.has_floor:
        negated_payoffs.append(_Payoff(-weighted_rewards, max_weight(policy, log)))
    high = max(-_lower_bound(negated_payoffs, log), 0.0)
    return _interval_around(estimate, low, high, least_possible=0.0)


def policy_lift(policy: WeightedPolicy, baseline: WeightedPolicy, log: LoggedRewards, is_trusted: bool) -> Interval:
    """The policy's mean reward less the baseline's. If the log is not trusted, the interval is the whole range."""
    policy_estimate = _self_normalised_estimate(policy, log)
    baseline_estimate = _self_normalised_estimate(baseline, log)
    if policy_estimate is None or baseline_estimate is None:
        return Interval(None, -1.0, 1.0)
    estimate = policy_estimate - baseline_estimate
    if not is_trusted:
        return Interval(estimate, -1.0, 1.0)
    scaled_policy = _with_mean_weight_of_one(policy, log)
    scaled_baseline = _with_mean_weight_of_one(baseline, log)
    low = min(
        _lower_bound_on_lift(policy, baseline, log, _TARGET_WEALTH),
        _lower_bound_on_lift(scaled_policy, scaled_baseline, log, _TARGET_WEALTH_OF_THE_CHECK),
    )
    high = max(
        -_lower_bound_on_lift(baseline, policy, log, _TARGET_WEALTH),
        -_lower_bound_on_lift(scaled_baseline, scaled_policy, log, _TARGET_WEALTH_OF_THE_CHECK),
    )
    return _interval_around(estimate, low, high, least_possible=-1.0)


def stakes_for_a_value(has_floor: bool) -> int:
    """How many stakes `policy_value` bets on each row, for the estimate of the cost."""
    risky_payoffs = 2 if has_floor else 1
    return len(_RISKLESS_STAKES) + len(_STAKE_SHARES) * risky_payoffs


def stakes_for_a_lift(has_floor: bool) -> int:
    """How many stakes `policy_lift` bets on each row, over its four bounds, for the estimate of the cost."""
    payoffs = 1 + len(_REWARD_CENTRES) if has_floor else 1
    return 4 * len(_STAKE_SHARES) * payoffs


def mean_weight(policy: WeightedPolicy, log: LoggedRewards) -> float:
    """The mean of u. It is near 1 in a large log that agrees with its probabilities."""
    return float(policy.weights @ (log.counts / log.counts.sum()))


def max_weight(policy: WeightedPolicy, log: LoggedRewards) -> float:
    """U, the largest importance weight that any row could have had, given the floor.

    It is raised to 1 if it is less. Under a true floor it cannot be, since the weights have an expected value of 1.
    """
    return max(policy.max_probability / log.floor, 1.0)


def effective_rows(policy: WeightedPolicy, log: LoggedRewards) -> float:
    """The effective sample size, (Σ u)² / Σ u²."""
    if not policy.weights.any():
        return 0.0
    weights = _relative_weights(policy)
    return float(weights @ log.counts) ** 2 / float(weights**2 @ log.counts)


def _self_normalised_estimate(policy: WeightedPolicy, log: LoggedRewards) -> float | None:
    """Σ u r / Σ u, or None if every weight is 0."""
    if not policy.weights.any():
        return None
    weights = _relative_weights(policy)
    return min(float((weights * log.rewards) @ log.counts) / float(weights @ log.counts), 1.0)


def _relative_weights(policy: WeightedPolicy) -> Floats:
    """The weights over the largest, so that their sums and squares cannot overflow."""
    return policy.weights / policy.weights.max()


def _with_mean_weight_of_one(policy: WeightedPolicy, log: LoggedRewards) -> WeightedPolicy:
    """The policy with its weights divided by their mean, which corrects for rows that were lost from the log."""
    mean = max(mean_weight(policy, log), _MIN_MEAN_WEIGHT)
    return WeightedPolicy(policy.weights / mean, policy.max_probability / mean)


def _interval_around(estimate: float, low: float, high: float, least_possible: float) -> Interval:
    """The bounds, widened to hold the estimate. Bounds that cross tell nothing, and give way to the whole range."""
    if low > high:
        return Interval(estimate, least_possible, 1.0)
    return Interval(estimate, min(low, estimate), max(high, estimate))


def _lower_bound_on_lift(policy: WeightedPolicy, baseline: WeightedPolicy, log: LoggedRewards, target: float) -> float:
    """A lower bound on the policy's mean reward less the baseline's, from bets that must reach the wealth `target`.

    The payoff u r + u₀ (1 − r) − 1 always applies. With a floor, so does (u − u₀)(r − c) for each centre c.
    """
    payoffs = [_Payoff(policy.weights * log.rewards + baseline.weights * (1 - log.rewards) - 1, max_loss=1.0)]
    if log.has_floor:
        weight_differences = policy.weights - baseline.weights
        for centre in _REWARD_CENTRES:
            max_loss = max(centre * max_weight(policy, log), (1 - centre) * max_weight(baseline, log))
            payoffs.append(_Payoff(weight_differences * (log.rewards - centre), max_loss))
    return _lower_bound(payoffs, log, target)


def _lower_bound(payoffs: list[_Payoff], log: LoggedRewards, target: float = _TARGET_WEALTH) -> float:
    """A lower confidence bound: the largest m at which the mean wealth over all payoffs and stakes reaches the target.

    The expected value of each payoff must be at most the quantity that is being bounded, which is at most 1. The wealth
    falls as m rises, so the bound is found as a root.
    """
    # (bets,). No stake depends on m, so the rows are read only once.
    stakes = np.concatenate([payoff.stakes() for payoff in payoffs])
    log_winnings = np.concatenate([_log_winnings(payoff, log.counts) for payoff in payoffs])
    requests = float(log.counts.sum())

    def log_wealth_over_target(mean: float) -> float:
        log_wealths = log_winnings - requests * np.log1p(stakes * mean)
        log_mean_wealth = float(np.logaddexp.reduce(log_wealths)) - math.log(len(log_wealths))
        return log_mean_wealth - math.log(target)

    # Subtracting from 0.0 avoids a bound of −0.0.
    least_possible = 0.0 - min(payoff.max_loss for payoff in payoffs)
    if log_wealth_over_target(least_possible) <= 0:
        return least_possible
    if log_wealth_over_target(1.0) >= 0:
        return 1.0
    return float(brentq(log_wealth_over_target, least_possible, 1.0, xtol=_ROOT_TOLERANCE, maxiter=200))


def _log_winnings(payoff: _Payoff, counts: Floats) -> Floats:
    """(stakes,): Σ ln(1 + a x) over the requests, for each stake a."""
    stakes = payoff.stakes()
    totals = np.zeros(len(stakes))
    for rows in chunks(len(counts), len(stakes)):
        totals += np.log1p(stakes[:, None] * payoff.values[rows]) @ counts[rows]
    return totals
