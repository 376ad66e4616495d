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
from horizonless.bandits.algorithms.base import TAIL, Bandit, Decision, SumName, Sums
from horizonless.bandits.algorithms.cycles import shared_factors
from horizonless.bandits.algorithms.gains import Gains, gains_of
from horizonless.bandits.algorithms.largest_normal import most_nodes
from horizonless.bandits.algorithms.mixtures import Mixtures
from horizonless.bandits.algorithms.totals import Totals
from horizonless.common.arrays import Flags, Floats, Ints, row_sums

if TYPE_CHECKING:
    from horizonless.bandits.algorithms.beliefs import Followed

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
# The fields of `Seen`, whose module imports numba.
_Seen = tuple[Floats, Floats, Floats, Floats]


class Posterior(NamedTuple):
    """What is believed of each arm, or of each arm in each segment."""

    gains: Gains
    beliefs: Mixtures
    # With the variances that the probabilities use.
    sharper: Mixtures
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
        return PASSES * costs.beliefs(arms * periods) + costs.normal_integral(most_nodes(arms * _components(periods)))

    def decide(self, sums: Sums) -> Decision:
        if not sums.pulls.any():
            return undecided(len(sums.pulls))
        found, ignored = without_unrecorded(_posterior, sums)
        return Decision(found.sharper.chances, found.ceilings, found.estimates(), ignored)


def _posterior(sums: Sums, may_ignore: bool) -> Posterior:
    arms, periods = sums.pulls.shape
    gains = gains_of(sums, np.array([0, arms]))
    totals = Totals.of(gains)
    noise = totals.noise()
    counted = counted_pulls(gains)
    centre, spread = centre_and_spread(row_sums(counted), totals.gains, noise)
    seen = counted, gains.gains, np.zeros_like(counted), np.maximum(totals.own_noises(), noise)
    found = followed_together(seen, centre, spread, may_ignore)
    beliefs = Mixtures(*found[:3])
    # A new arm is like the others as they are now.
    is_new = totals.pulls == 0
    beliefs.means[is_new] = found.paths[~is_new, -1].mean()
    sharper = beliefs._replace(variances=beliefs.variances * variance_share(periods))
    return Posterior(gains, beliefs, sharper, totals.ceilings(), found.factors)


def without_unrecorded(posterior: Callable[[Sums, bool], Posterior], sums: Sums) -> tuple[Posterior, Flags]:
    """Also gives the periods that it left out. Left in, they would still count in the scale and the variance."""
    found = posterior(sums, True)
    ignored = (found.factors == 0) & (sums.pulls > 0)
    if (found.factors == 0).any():
        recorded = sums._replace(pulls=np.where(ignored, 0, sums.pulls), rewards=np.where(ignored, 0, sums.rewards))
        found = posterior(recorded, False)
    return found, ignored


def undecided(arms: int) -> Decision:
    """With no pull at all, a mean may be anywhere in the range."""
    return Decision(lambda some: np.full(len(some), 1 / len(some)), 1.0, np.tile([0.5, TAIL, 1 - TAIL], (arms, 1)))


def counted_pulls(sums: Gains) -> Floats:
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


def followed_together(seen: _Seen, centre: float, spread: float, may_ignore: bool) -> "Followed":
    arms = len(seen[0])
    centres = np.full(arms, centre)
    return followed(seen, (centres, np.full(arms, spread)), (centres, spread), np.array([0, arms]), 1.0, may_ignore)


def followed(
    seen: _Seen, first: tuple[Floats, Floats], change: tuple[Floats, float], starts: Ints, pace: float, may_ignore: bool
) -> "Followed":
    """`first` has each arm's prior mean and variance. `change` has where each jumps to, and the variance among arms."""
    from horizonless.bandits.algorithms.beliefs import Followed, Priors, Seen, follow

    (arms, periods) = seen[0].shape
    (centres, spread) = change
    rate = pace / (periods + _MORE_PERIODS)
    priors = Priors(*first, _DRIFT * rate * spread, _JUMPS * rate, centres, _AFTER_A_JUMP * spread)
    found = Followed(*np.zeros((3, arms, _components(periods))), *np.empty((2, arms, periods)))
    part_of_period = _AGES.searchsorted(periods - np.arange(periods))
    follow(Seen(*seen, len(starts) == 2, may_ignore), priors, starts, part_of_period, found)
    return found


def _components(periods: int) -> int:
    """One for no jump, and one for each age that a jump can have."""
    return 1 if periods == 1 else 2 + int(_AGES.searchsorted(periods - 1))
