"""`tracking`: Thompson sampling for means that drift and jump, with no window to choose.

Each arm has a *belief*, which is the posterior distribution of its mean reward now. An arm's probability is the chance
that its mean is the largest.

Rewards are on the scale of reward_scale.py. There are T periods, and K arms have pulls. Their mean rewards are mᵢ,
and the mean of those is m. In the formulas, `pulls`, `reward` and `squares` are one arm's sums over all the periods.

1. A reward's variance is v = (Σ (squares − reward · mᵢ) + c²) / (all pulls + 1). The term c² is one imagined
   reward that keeps v above 0. Its deviation c is half the least of Σ squares / Σ reward, √(Σ squares) and 1.
   An arm uses its own variance, vᵢ = (squares − reward · mᵢ + (mᵢ − m)²) / pulls, where that is larger.
   From here on, each period's pulls are multiplied by its factor in any seasonality that the arms share.
2. The variance between arms is s² = (Σ (mᵢ − m)² + v (0.001 + 1 / the most pulls of an arm)) / K.
3. An arm's mean starts as normal around m, with variance s². In each period after its first pull it drifts by a
   variance of s² / (10 (T + 10)), and with a chance of 1 / (4 (T + 10)) jumps to a draw around m with variance 4 s².
4. A period with n pulls observes their mean, with variance vᵢ / n. The belief is a mixture, with a Kalman filter for no
   jump, and one for a last jump up to 1, 4, 16, … periods ago. Jumps of one such age are merged by mean and variance.
5. A change may be shared by all arms, as when a holiday halves every reward, and then it says nothing of which arm is
   best. So a period has a *shared factor*, by which its pulls are multiplied. The factor is 1, unless the most pulled
   arm's reward is 4 standard deviations from its prediction, and the other arms moved with it. Their total must favour
   the same change by log odds of 3, or by any margin if the previous period had a factor too. The factor is then the
   period's total reward over its total prediction.
   If such a period has 10 or more pulls and earned nothing, its factor is 0: its rewards were probably not recorded.
   The first period of such a run needs no evidence from the other arms, and a later one needs some. These periods are
   removed, and all the steps are run once more, in which no further period may be removed.
6. An arm with no pulls is centred on the others' present means.
7. Each variance is multiplied by (1 + 1/T) / 2. The probabilities are each belief's chance of being the largest.
8. An arm with no pulls gets at most a half. One that has earned something gets at most 1 − 2^−(1 + e/2), where
   e = reward² / squares counts its successes, such as clicks.

The loops of steps 3 to 5 are compiled, in kalman.py.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np

from horizonless.bandits import costs
from horizonless.bandits.algorithms.base import TAIL, Allocation, Bandit, SumName, Sums
from horizonless.bandits.algorithms.probability_of_best import best_of_normal_mixtures, max_normal_evaluations
from horizonless.bandits.algorithms.tracking.reward_scale import ScaledSums, scale_rewards
from horizonless.bandits.algorithms.tracking.seasonality import seasonally_weighted_pulls
from horizonless.common.arrays import Flags, Floats, Ints, row_sums, safe_divide

if TYPE_CHECKING:
    from horizonless.bandits.algorithms.tracking.kalman import Observations, Posterior

# Nobody knows how fast means change, so these rates are for the whole history, however long. Over it, a mean drifts by
# a tenth of the variance between arms, and one arm in four jumps, to a draw with four times that variance.
_DRIFT_SHARE = 0.1
_JUMPS_PER_ARM = 0.25
_JUMP_VARIANCE_RATIO = 4.0
# Added to the history's length. A history of a few periods would otherwise be all change.
_EXTRA_PERIODS = 10
# As a share of a reward's variance. Arms that look alike may still differ by some 3% of its standard deviation.
_MIN_BETWEEN_VARIANCE = 0.001
# The oldest jump in each component of the mixture, in periods: 1, 4, 16 and so on.
_JUMP_AGES = 4 ** np.arange(8)
# The fit runs a second time only if a period is ignored. That is not known in advance, so the cost counts both passes.
MAX_PASSES = 2

# The most probability of an arm with no pulls, which is no likelier to be better than the others than to be worse.
_NEW_ARM_CEILING = 0.5
# The normal model overrates an arm after one lucky success. So some traffic is withheld from a little-known arm, and
# the share withheld halves each time that the arm gains this many successes.
_SUCCESSES_TO_HALVE = 2
# Keeps the variance above 0 when all rewards are nearly 0.
_MIN_SUCCESS_SIZE = 1e-30


class Tracking(Bandit):
    """Each arm's chance of having the largest mean now, if means drift and jump. Send sums by period."""

    source: ClassVar[str] = "Thompson (1933), with beliefs from Kalman filters over the time of the last jump"
    reads: ClassVar[SumName] = "reward"

    algorithm: Literal["tracking"] = "tracking"

    def cost(self, arms: int, periods: int) -> float:
        filters = MAX_PASSES * costs.kalman_filters(arms * periods)
        return filters + costs.normal_integral(max_normal_evaluations(arms * _component_count(periods)))

    def decide(self, sums: Sums) -> Allocation:
        """Fit a belief about each arm's mean now, and give each arm the probability that its mean is the largest."""
        if not sums.pulls.any():
            return even_allocation(len(sums.pulls))
        beliefs, ignored = fit_without_unrecorded_periods(_fit_beliefs, sums)
        return Allocation(beliefs.for_sampling.probability_of_best, beliefs.ceilings, beliefs.estimates(), ignored)


class NormalMixtures(NamedTuple):
    """A mixture of normal distributions in each row. The arrays are (rows, components)."""

    weights: Floats
    means: Floats
    variances: Floats

    @classmethod
    def of(cls, posterior: "Posterior") -> "NormalMixtures":
        return cls(posterior.weights, posterior.means, posterior.variances)

    def take(self, rows: Ints | slice) -> "NormalMixtures":
        return NormalMixtures(self.weights[rows], self.means[rows], self.variances[rows])

    def moments(self) -> tuple[Floats, Floats]:
        """(rows,) each: the mean μ = Σ w m, and the variance Σ w (v + (m − μ)²)."""
        means = row_sums(self.weights * self.means)
        variances = row_sums(self.weights * (self.variances + (self.means - means[:, None]) ** 2))
        return means, variances

    def reduced_to_two(self) -> "NormalMixtures":
        """(rows, 2): keep the heaviest component, and merge the rest into one that has their mean and variance.

        Fewer components make the probability of being best quicker to integrate.
        """
        is_heaviest = np.arange(self.weights.shape[1]) == self.weights.argmax(axis=1)[:, None]
        reduced = NormalMixtures(*np.empty((3, len(self.weights), 2)))
        for component, is_member in enumerate([is_heaviest, ~is_heaviest]):
            weights = np.where(is_member, self.weights, 0.0)
            totals = row_sums(weights)
            means, variances = self._replace(weights=safe_divide(weights, totals[:, None], 0.0)).moments()
            reduced.weights[:, component] = totals
            reduced.means[:, component] = means
            reduced.variances[:, component] = variances
        return reduced

    def probability_of_best(self, rows: Ints) -> Floats:
        """For each of those rows, its probability of being the largest among them."""
        chosen = self.take(rows)
        return best_of_normal_mixtures(chosen.weights, chosen.means, np.sqrt(chosen.variances))

    def means_and_intervals(self) -> Floats:
        """(rows, 3): the mean, and the two ends of the credible interval."""
        from horizonless.bandits.algorithms.tracking.kalman import mixture_quantiles

        deviations = np.sqrt(self.variances)
        lows = mixture_quantiles(self.weights, self.means, deviations, TAIL)
        highs = mixture_quantiles(self.weights, self.means, deviations, 1 - TAIL)
        return np.column_stack([row_sums(self.weights * self.means), lows, highs])


class Beliefs(NamedTuple):
    """What is believed of each arm's mean now. With segments, a row is an arm in one segment."""

    # The sums that were fitted. The mixtures are on their scale.
    scaled: ScaledSums
    # The beliefs that the reply reports, as means and intervals.
    for_estimates: NormalMixtures
    # The beliefs that set the probabilities. They have the smaller variances of step 7, so that they explore less.
    for_sampling: NormalMixtures
    # (rows,): the most probability that each arm may get, by step 8.
    ceilings: Floats
    # (rows, periods): the factor by which all the arms' rewards changed together, by step 5. It is usually 1.
    shared_factors: Floats

    def estimates(self) -> Floats:
        """(rows, 3): each mean and its credible interval, with the caller's range scaled to [0, 1].

        If all the arms shared a change in the last period, the estimates assume that it is still in force.
        """
        estimates = self.for_estimates.means_and_intervals() * self.shared_factors[:, -1:]
        return (self.scaled.origins[:, None] + self.scaled.units[:, None] * estimates).clip(0, 1)


class Prior(NamedTuple):
    """Where each arm's mean starts, and how it may change. The arrays are (arms,)."""

    means: Floats
    variances: Floats
    # The centre of the draw after a jump.
    jump_means: Floats
    # s², which sets the size of both drift and jumps.
    between_variance: float
    # Multiplies the rates of drift and of jumps.
    pace: float = 1.0

    @classmethod
    def from_totals(cls, pulls: Floats, rewards: Floats, noise_variance: float) -> "Prior":
        """The prior of step 2: every arm starts at the mean of the arms' means, with the variance between them, s².

        `pulls` and `rewards` are totals of shape (arms,), and `noise_variance` is the variance of one reward, v.
        """
        has_pulls = pulls > 0
        arm_means = rewards[has_pulls] / pulls[has_pulls]
        least_variance = noise_variance * (_MIN_BETWEEN_VARIANCE + 1 / max(pulls.max(), 1)) / len(arm_means)
        between_variance = float(arm_means.var() + least_variance)
        means = np.full(len(pulls), arm_means.mean())
        variances = np.full(len(pulls), between_variance)
        return cls(means, variances, jump_means=means, between_variance=between_variance)


class Totals(NamedTuple):
    """Scaled sums over all the periods. The arrays are (arms,)."""

    pulls: Floats
    rewards: Floats
    squares: Floats

    @classmethod
    def of(cls, scaled: ScaledSums) -> "Totals":
        return cls(row_sums(scaled.pulls), row_sums(scaled.rewards), row_sums(scaled.squares))

    def grouped(self, sum_groups: Callable[[Floats], Floats]) -> "Totals":
        """The totals of groups of rows, such as segments. `sum_groups` sums an array of (rows,) to (groups,)."""
        return Totals(sum_groups(self.pulls), sum_groups(self.rewards), sum_groups(self.squares))

    @property
    def means(self) -> Floats:
        return safe_divide(self.rewards, self.pulls, 0.0)

    @property
    def squared_deviations(self) -> Floats:
        """Σ (reward − the arm's mean)²."""
        return np.maximum(self.squares - self.rewards * self.means, 0)

    @property
    def successes(self) -> Floats:
        """e = (Σ reward)² / Σ reward²: how many equal rewards would give these sums. For clicks, it is their count."""
        return safe_divide(self.rewards * self.rewards, self.squares, 0.0)

    def pooled_variance(self) -> float:
        """The variance of one reward around its own arm's mean, pooled over all the arms. This is v of step 1."""
        imagined = imagined_deviation(self.rewards.sum(), self.squares.sum())
        return float((self.squared_deviations.sum() + imagined**2) / (self.pulls.sum() + 1))

    def own_variances(self) -> Floats:
        """(arms,): the variance of one reward of each arm, which is vᵢ of step 1.

        It includes one more deviation, from the arm's mean to the mean of all the arms. The next reward may be like the
        other arms', so a few equal rewards must not give a variance of 0.
        """
        gaps = self.means - self.means[self.pulls > 0].mean()
        return (self.squared_deviations + gaps**2) / np.maximum(self.pulls, 1)

    def ceilings(self) -> Floats:
        """(arms,): the most probability that each arm may get, which is 1 − 2^−(1 + e/2) after e successes (step 8).

        The ceiling guards against luck. An arm that was pulled and earned nothing has had no luck, and so has no
        ceiling.
        """
        withheld = (1 - _NEW_ARM_CEILING) * 0.5 ** (self.successes / _SUCCESSES_TO_HALVE)
        earned_nothing = (self.pulls > 0) & (self.squares == 0)
        return np.where(earned_nothing, 1.0, 1 - withheld)


def _fit_beliefs(sums: Sums, may_ignore: bool) -> Beliefs:
    """Fit each arm's belief from its sums, by steps 1 to 8. `may_ignore` lets step 5 mark periods as unrecorded."""
    from horizonless.bandits.algorithms.tracking.kalman import Observations

    arm_count, periods = sums.pulls.shape
    one_segment = np.array([0, arm_count])
    scaled = scale_rewards(sums, one_segment)
    totals = Totals.of(scaled)
    noise_variance = totals.pooled_variance()
    pulls = seasonally_weighted_pulls(scaled)
    observations = Observations(
        pulls=pulls,
        rewards=scaled.rewards,
        offsets=np.zeros_like(pulls),
        noise_variances=np.maximum(totals.own_variances(), noise_variance),
        starts=one_segment,
        may_ignore=may_ignore,
    )
    posterior = run_filter(observations, Prior.from_totals(row_sums(pulls), totals.rewards, noise_variance))
    mixtures = NormalMixtures.of(posterior)
    # Step 6: an arm with no pulls is centred on what the others earn now, and not on what they earned on average.
    is_new = totals.pulls == 0
    mixtures.means[is_new] = posterior.filtered_means[~is_new, -1].mean()
    for_sampling = mixtures._replace(variances=mixtures.variances * sampling_variance_share(periods))
    return Beliefs(scaled, mixtures, for_sampling, totals.ceilings(), posterior.shared_factors)


def fit_without_unrecorded_periods(fit: Callable[[Sums, bool], Beliefs], sums: Sums) -> tuple[Beliefs, Flags]:
    """Fit the beliefs, and if some periods seem unrecorded, fit again without them.

    Returns the beliefs, and a mask of the sums that were left out, (arms, periods). The filter skips such a period by
    itself, but the period would still distort the scale and the variance of the rewards, and so the second fit is
    needed.

    The second argument of `fit` says whether it may mark periods as unrecorded.
    """
    beliefs = fit(sums, True)
    is_unrecorded = beliefs.shared_factors == 0
    ignored = is_unrecorded & (sums.pulls > 0)
    if is_unrecorded.any():
        recorded = sums._replace(pulls=np.where(ignored, 0, sums.pulls), rewards=np.where(ignored, 0, sums.rewards))
        beliefs = fit(recorded, False)
    return beliefs, ignored


def even_allocation(arm_count: int) -> Allocation:
    """For when no arm has been pulled: equal probabilities, and means that may lie anywhere in the range."""
    estimates = np.tile([0.5, TAIL, 1 - TAIL], (arm_count, 1))
    return Allocation(lambda arms: np.full(len(arms), 1 / len(arms)), estimates=estimates)


def imagined_deviation(rewards: Floats | float, squares: Floats | float) -> Floats:
    """The deviation c of the imagined reward in step 1, which is half the size of a typical success.

    That size is Σ reward² / Σ reward, and is at most 1. It comes from the sums, so that a `reward_range` that is far
    too wide hardly matters. The arguments are sums of one shape, which is also the result's.
    """
    divisors = np.maximum(np.maximum(rewards, squares), _MIN_SUCCESS_SIZE**2)
    sizes = np.minimum(squares / divisors, np.sqrt(squares))
    return np.where(squares > 0, np.maximum(sizes, _MIN_SUCCESS_SIZE), 1.0) / 2


def sampling_variance_share(periods: int) -> float:
    """The share of each belief's variance that is used for the probabilities: (1 + 1/T) / 2, for T periods (step 7).

    With one period this is plain Thompson sampling. With many, the chance of a jump causes exploration too, and so half
    the variance is enough.
    """
    return (1 + 1 / periods) / 2


def run_filter(observations: "Observations", prior: Prior) -> "Posterior":
    """Run each arm's Kalman filters through the periods, from the prior, and return the posterior (steps 3 to 5).

    This sets the rates of drift and jumps for the length of the history, and allocates the arrays that the kernel
    fills.
    """
    from horizonless.bandits.algorithms.tracking.kalman import Dynamics, Posterior, kalman_filter

    arm_count, periods = observations.pulls.shape
    rate = prior.pace / (periods + _EXTRA_PERIODS)
    ages = periods - np.arange(periods)
    dynamics = Dynamics(
        drift_variance=_DRIFT_SHARE * rate * prior.between_variance,
        jump_probability=_JUMPS_PER_ARM * rate,
        jump_means=prior.jump_means,
        jump_variance=_JUMP_VARIANCE_RATIO * prior.between_variance,
        age_classes=_JUMP_AGES.searchsorted(ages),
    )
    mixture_shape = (arm_count, _component_count(periods))
    posterior = Posterior(
        weights=np.zeros(mixture_shape),
        means=np.zeros(mixture_shape),
        variances=np.zeros(mixture_shape),
        filtered_means=np.empty((arm_count, periods)),
        shared_factors=np.empty((arm_count, periods)),
    )
    posterior.weights[:, 0] = 1.0
    posterior.means[:, 0] = prior.means
    posterior.variances[:, 0] = prior.variances
    kalman_filter(observations, dynamics, posterior)
    return posterior


def _component_count(periods: int) -> int:
    """The count of components in each arm's mixture: one for no jump, and one for each class of a jump's age."""
    if periods == 1:
        return 1
    return 2 + int(_JUMP_AGES.searchsorted(periods - 1))
