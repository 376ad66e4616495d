"""A bandit for means that drift and jump, with no window to choose.

Rewards are measured on the scale of `gains.py`. There are T periods, and K arms have pulls, with means mᵢ, whose
mean is m.

1. A reward's variance is v = (Σ (squares − reward · mᵢ) + c²) / (all pulls + 1). One more reward is taken to deviate by
   c, which is half the least of Σ squares / Σ reward, √(Σ squares) and 1.
   An arm has its own, vᵢ = (squares − reward · mᵢ + (mᵢ − m)²) / pulls, where that is larger.
   From here on, each period's pulls are multiplied by its factor in any shared seasonality: see `cycles.py`.
2. Arms differ by s² = (Σ (mᵢ − m)² + v (0.001 + 1 / the most pulls of an arm)) / K.
3. An arm's mean starts as normal around m, with variance s². In each period after its first pull it drifts by a
   variance of s² / (10 (T + 10)), and with a chance of 1 / (4 (T + 10)) jumps to a draw around m with variance 4 s².
4. A period with n pulls observes their mean, with variance vᵢ / n. The belief is a mixture, with a Kalman filter for no
   jump, and one for a last jump up to 1, 4, 16, … periods ago. Jumps of one such age are merged by mean and variance.
5. If the most pulled arm earns 4 deviations from what was expected, and the others' total favours the same factor by
   log odds of 3, the period's pulls are multiplied by all their reward over that expected. Even odds do if the
   period before had such a factor. If 10 or more pulls earned nothing, a first period needs no others, and a later
   one any. Such periods are taken out, and all is worked out once more, with no more taken out.
6. An arm with no pulls is centred on the others' present means.
7. Each variance is multiplied by (1 + 1/T) / 2. The probabilities are each belief's chance of being the largest.
8. An arm with no pulls gets at most a half. One that has earned something gets at most 1 − 2^−(1 + e/2), where
   e = reward² / squares counts its successes, such as clicks.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np

from horizonless.bandits import costs
from horizonless.bandits.algorithms.base import TAIL, Allocation, Bandit, SumName, Sums
from horizonless.bandits.algorithms.probability_of_best import best_of_normal_mixtures, most_normal_nodes
from horizonless.bandits.algorithms.tracking.reward_scale import ScaledSums, scale_rewards
from horizonless.common.arrays import Flags, Floats, Ints, row_sums, safe_divide

if TYPE_CHECKING:
    from horizonless.bandits.algorithms.tracking.kalman import Posterior

# An arm of which nothing is known is no likelier to be better than to be worse.
_MOST_FOR_A_NEW_ARM = 0.5
# One lucky success is no normal sample. What is held back from an arm halves with each this many that it makes.
_SUCCESSES_TO_HALVE = 2
# Keeps the variance of rewards that are all next to nothing above 0.
_LEAST_SIZE = 1e-30


class Totals(NamedTuple):
    """Over all periods."""

    pulls: Floats
    gains: Floats
    squares: Floats

    @classmethod
    def of(cls, sums: ScaledSums) -> "Totals":
        return cls(row_sums(sums.pulls), row_sums(sums.gains), row_sums(sums.squares))

    @property
    def means(self) -> Floats:
        return safe_divide(self.gains, self.pulls, 0.0)

    @property
    def deviations(self) -> Floats:
        """The sums of the squares around `means`."""
        return np.maximum(self.squares - self.gains * self.means, 0)

    def noise(self) -> float:
        """As if one more reward had been a surprise."""
        return float(
            (self.deviations.sum() + surprise(self.gains.sum(), self.squares.sum()) ** 2) / (self.pulls.sum() + 1)
        )

    def own_noises(self) -> Floats:
        """The next reward may be like the other arms', so a few equal ones prove no small variance."""
        gaps = self.means - self.means[self.pulls > 0].mean()
        return (self.deviations + gaps**2) / np.maximum(self.pulls, 1)

    def ceilings(self) -> Floats:
        # As many equal rewards would give the same sums. An arm that has earned nothing has had no luck.
        unlucky = np.where(self.pulls > 0, np.inf, 0.0)
        successes = np.divide(self.gains * self.gains, self.squares, out=unlucky, where=self.squares > 0)
        return 1 - (1 - _MOST_FOR_A_NEW_ARM) * 0.5 ** (successes / _SUCCESSES_TO_HALVE)


def surprise(gains: Floats | float, squares: Floats | float) -> Floats:
    """Half the size of a success. It comes from the rewards, so the range hardly matters."""
    sizes = np.minimum(squares / np.maximum(np.maximum(gains, squares), _LEAST_SIZE**2), np.sqrt(squares))
    return np.where(squares > 0, np.maximum(sizes, _LEAST_SIZE), 1.0) / 2


class NormalMixtures(NamedTuple):
    """A row for each, and a column for each of its parts."""

    weights: Floats
    means: Floats
    variances: Floats

    def of(self, rows: Ints | slice) -> "NormalMixtures":
        return NormalMixtures(self.weights[rows], self.means[rows], self.variances[rows])

    def moments(self) -> tuple[Floats, Floats]:
        means = row_sums(self.weights * self.means)
        return means, row_sums(self.weights * (self.variances + (self.means - means[:, None]) ** 2))

    def in_two_parts(self) -> "NormalMixtures":
        """The heaviest, and the rest as one with their mean and variance."""
        is_heaviest = np.arange(self.weights.shape[1]) == self.weights.argmax(axis=1)[:, None]
        shares = [self.weights * is_heaviest, self.weights * ~is_heaviest]
        weights = [row_sums(each) for each in shares]
        moments = (
            self._replace(weights=safe_divide(x, w[:, None], 0.0)).moments()
            for x, w in zip(shares, weights, strict=True)
        )
        return NormalMixtures(np.column_stack(weights), *map(np.column_stack, zip(*moments, strict=True)))

    def chances(self, arms: Ints) -> Floats:
        """Of being the largest among those."""
        return best_of_normal_mixtures(self.weights[arms], self.means[arms], np.sqrt(self.variances[arms]))

    def estimates(self) -> Floats:
        from horizonless.bandits.algorithms.tracking.kalman import quantiles

        ends = (quantiles(self.weights, self.means, np.sqrt(self.variances), level) for level in (TAIL, 1 - TAIL))
        return np.column_stack([row_sums(self.weights * self.means), *ends])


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


# Nobody knows how long things will stay as they are. So these are over the whole history, however long: a mean drifts
# by a tenth of the variance among the arms, and one arm in four jumps, to about twice as far out as the arms lie.
_DRIFT = 0.1
_JUMPS = 0.25
_AFTER_A_JUMP = 4.0
# A history of a few periods would otherwise be all change.
_MORE_PERIODS = 10
# Of a reward's variance: arms that look alike may still differ by some 3% of its deviation.
_LEAST_SPREAD = 0.001
# Jumps are told apart by their age in periods: up to 1, 4, 16 and so on.
_AGES = 4 ** np.arange(8)
# The second is only after a period was left out, which a request does not show before the work is done.
PASSES = 2
# The fields of `Observations`, whose module imports numba.
_Seen = tuple[Floats, Floats, Floats, Floats]


class Beliefs(NamedTuple):
    """What is believed of each arm, or of each arm in each segment."""

    gains: ScaledSums
    beliefs: NormalMixtures
    # With the variances that the probabilities use.
    sharper: NormalMixtures
    ceilings: Floats
    # By period: the factor of a shared change, which is 0 if no reward seems to have been recorded.
    factors: Floats

    def estimates(self) -> Floats:
        """As shares of the range. A change that all arms share still holds."""
        gains = self.beliefs.estimates() * self.factors[:, -1:]
        return (self.gains.origins[:, None] + self.gains.units[:, None] * gains).clip(0, 1)


class Tracking(Bandit):
    """Each arm's chance of having the largest mean now, if means drift and jump. Send sums by period."""

    source: ClassVar[str] = "Thompson (1933), with beliefs from Kalman filters over the time of the last jump"
    reads: ClassVar[SumName] = "reward"

    algorithm: Literal["tracking"] = "tracking"

    def cost(self, arms: int, periods: int) -> float:
        return PASSES * costs.beliefs(arms * periods) + costs.normal_integral(
            most_normal_nodes(arms * _components(periods))
        )

    def decide(self, sums: Sums) -> Allocation:
        if not sums.pulls.any():
            return undecided(len(sums.pulls))
        found, ignored = without_unrecorded(_posterior, sums)
        return Allocation(found.sharper.chances, found.ceilings, found.estimates(), ignored)


def _posterior(sums: Sums, may_ignore: bool) -> Beliefs:
    arms, periods = sums.pulls.shape
    gains = scale_rewards(sums, np.array([0, arms]))
    totals = Totals.of(gains)
    noise = totals.noise()
    counted = counted_pulls(gains)
    centre, spread = centre_and_spread(row_sums(counted), totals.gains, noise)
    seen = counted, gains.gains, np.zeros_like(counted), np.maximum(totals.own_noises(), noise)
    found = followed_together(seen, centre, spread, may_ignore)
    beliefs = NormalMixtures(*found[:3])
    # A new arm is like the others as they are now.
    is_new = totals.pulls == 0
    beliefs.means[is_new] = found.paths[~is_new, -1].mean()
    sharper = beliefs._replace(variances=beliefs.variances * variance_share(periods))
    return Beliefs(gains, beliefs, sharper, totals.ceilings(), found.factors)


def without_unrecorded(posterior: Callable[[Sums, bool], Beliefs], sums: Sums) -> tuple[Beliefs, Flags]:
    """Also gives the periods that it left out. Left in, they would still count in the scale and the variance."""
    found = posterior(sums, True)
    ignored = (found.factors == 0) & (sums.pulls > 0)
    if (found.factors == 0).any():
        recorded = sums._replace(pulls=np.where(ignored, 0, sums.pulls), rewards=np.where(ignored, 0, sums.rewards))
        found = posterior(recorded, False)
    return found, ignored


def undecided(arms: int) -> Allocation:
    """With no pull at all, a mean may be anywhere in the range."""
    return Allocation(lambda some: np.full(len(some), 1 / len(some)), 1.0, np.tile([0.5, TAIL, 1 - TAIL], (arms, 1)))


def counted_pulls(sums: ScaledSums) -> Floats:
    counted = sums.pulls * shared_factors(sums.pulls, sums.gains)
    # The least float times a small factor would be no pull at all.
    return np.where(counted > 0, counted, sums.pulls)


def centre_and_spread(pulls: Floats, gains: Floats, noise: float) -> tuple[float, float]:
    """The mean and the variance of the arms' means."""
    means = gains[pulls > 0] / pulls[pulls > 0]
    return float(means.mean()), float(means.var() + noise * (_LEAST_SPREAD + 1 / max(pulls.max(), 1)) / len(means))


def variance_share(periods: int) -> float:
    """The chance of a jump explores too, so with many periods half the variance is enough."""
    return (1 + 1 / periods) / 2


def followed_together(seen: _Seen, centre: float, spread: float, may_ignore: bool) -> "Posterior":
    arms = len(seen[0])
    centres = np.full(arms, centre)
    return followed(seen, (centres, np.full(arms, spread)), (centres, spread), np.array([0, arms]), 1.0, may_ignore)


def followed(
    seen: _Seen, first: tuple[Floats, Floats], change: tuple[Floats, float], starts: Ints, pace: float, may_ignore: bool
) -> "Posterior":
    """`first` has each arm's prior mean and variance. `change` has where each jumps to, and the variance among arms."""
    from horizonless.bandits.algorithms.tracking.kalman import Observations, Posterior, Priors, kalman_filter

    (arms, periods) = seen[0].shape
    (centres, spread) = change
    rate = pace / (periods + _MORE_PERIODS)
    priors = Priors(*first, _DRIFT * rate * spread, _JUMPS * rate, centres, _AFTER_A_JUMP * spread)
    found = Posterior(*np.zeros((3, arms, _components(periods))), *np.empty((2, arms, periods)))
    part_of_period = _AGES.searchsorted(periods - np.arange(periods))
    kalman_filter(Observations(*seen, len(starts) == 2, may_ignore), priors, starts, part_of_period, found)
    return found


def _components(periods: int) -> int:
    """One for no jump, and one for each age that a jump can have."""
    return 1 if periods == 1 else 2 + int(_AGES.searchsorted(periods - 1))
