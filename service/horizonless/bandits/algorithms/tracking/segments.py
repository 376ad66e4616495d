"""`tracking` for many segments at once, which learn from each other as far as their rewards agree.

Each segment's rewards are first put on a scale of their own, by `gains.py`. One segment's clicks may still be a
hundredth of another's, so each is then measured in its own deviation.

1. `hierarchy.py` fits each cell's mean to its totals.
2. Each arm's rewards, less what their segments' levels and interactions explain, are summed by period and followed as
   in `tracking`. That is the arm's effect through time, from all segments' evidence. A segment whose rewards
   fall far below the others' in a period counts for little there.
3. The totals are moved to what they would have been under each arm's present effect, and fitted again. Steps 2 and 3
   run twice, so that a change in the mix of segments is told from a change in an arm.
4. Each cell is followed too, from what the other cells say of it. So an arm can break in one segment alone.
5. A cell's belief is the sum of the two. The probabilities are its chance of being the largest in its segment, with a
   share of the variance that falls from `tracking`'s to a sixth as more segments explore together.
6. Unless all rewards lie at the ends of the range, the estimates are widened for the doubt in each segment's scale.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from horizonless.bandits import costs
from horizonless.bandits.algorithms.base import Allocation, Sums
from horizonless.bandits.algorithms.probability_of_best import most_normal_nodes
from horizonless.bandits.algorithms.tracking import algorithm, hierarchy
from horizonless.bandits.algorithms.tracking.algorithm import NormalMixtures, Totals, surprise
from horizonless.bandits.algorithms.tracking.hierarchy import Cells
from horizonless.bandits.algorithms.tracking.reward_scale import ScaledSums, scale_rewards
from horizonless.common.arrays import Floats, row_sums, safe_divide

_ROUNDS = 2
# Each segment's variance starts as if so many rewards had been surprises. Fewer would let a short run of luck rule.
_SURPRISES = 4
# A deviation whose logarithm is this near the usual one's is left as it is. With few successes, so is one further off.
_ALIKE = 0.4
# In deviations: a fall beyond this is the segment's own. A rise is left, since one rare click is as far out.
_OWN_FALL = 3.0
_REWEIGHTINGS = 3
# Of the variance, with very many segments. They explore for each other, and more earned less on real questions.
_LEAST_SHARE = 1 / 6
# Of a cell's precision, the other cells are taken to give at least this share. Less would be lost in rounding.
_LEAST_FROM_OTHERS = 1e-3


def decide(sums: Sums, cells: Cells) -> list[Allocation]:
    """One for each segment."""
    starts = cells.starts()
    if len(starts) == 2:
        return [algorithm.Tracking().decide(sums)]
    if not sums.pulls.any():
        return [algorithm.undecided(size) for size in np.diff(starts)]
    found, ignored = algorithm.without_unrecorded(partial(_posterior, cells), sums)
    estimates = found.estimates()
    places = (slice(*ends) for ends in pairwise(starts))
    return [Allocation(found.sharper.of(x).chances, found.ceilings[x], estimates[x], ignored[x]) for x in places]


def cost(sizes: list[int], repeats: list[int], shared_arms: int, periods: int) -> float:
    """`sizes` and `repeats` have an entry for each segment. A shared arm is on offer in more than one."""
    cells = sum(sizes)
    if len(sizes) == 1:
        return costs.repeated(algorithm.Tracking().cost(cells, periods), repeats[0])
    integrals = (costs.normal_integral(most_normal_nodes(size * min(periods, 2))) for size in sizes)
    rounds = _ROUNDS if periods > 1 else 0
    passes = algorithm.PASSES if periods > 1 else 1
    fits = costs.linear_systems(passes * (1 + rounds) * hierarchy.SYSTEMS, cells, len(sizes), shared_arms)
    filters = passes * costs.beliefs(2 * cells * periods)
    return sum(map(costs.repeated, integrals, repeats)) + fits + filters


def _posterior(cells: Cells, sums: Sums, may_ignore: bool) -> algorithm.Beliefs:
    periods = sums.pulls.shape[1]
    gains = scale_rewards(sums, cells.starts())
    totals = Totals.of(gains)
    doubts = _doubt_of_scale(gains, totals, cells)
    gains = gains.divided_by(_units(totals, cells))
    model = _Model(gains, cells, may_ignore)
    for _ in range(_ROUNDS if periods > 1 else 0):
        model.follow_effects()
    beliefs, contrasts, factors = model.beliefs()
    has_begun = cells.by_segment(totals.pulls) > 0
    shares = (algorithm.variance_share(periods) - _LEAST_SHARE) * has_begun / has_begun.sum() + _LEAST_SHARE
    sharper = beliefs._replace(variances=contrasts * shares[cells.segments, None])
    if sums.variances is not None:
        beliefs = beliefs._replace(variances=beliefs.variances * _widening(totals, cells)[:, None] + doubts[:, None])
    ceilings = Totals(*map(cells.by_arm, totals)).ceilings()[cells.arms]
    return algorithm.Beliefs(gains, beliefs, sharper, ceilings, factors)


def _widening(totals: Totals, cells: Cells) -> Floats:
    """For each cell, a factor on its estimate's variance. As in Student's t, a scale from few rewards is uncertain."""
    gains = cells.by_segment(totals.gains)
    squares = cells.by_segment(totals.squares)
    successes = safe_divide(gains * gains, squares, 0.0)
    factors: Floats = 1 + _SURPRISES / np.maximum(successes, 1)
    return factors[cells.segments]


def _doubt_of_scale(gains: ScaledSums, totals: Totals, cells: Cells) -> Floats:
    """For each cell: 0, or if its segment has no pulls, the variance among segments that their own scales hide."""
    pulls = cells.by_segment(totals.pulls)
    if (pulls > 0).all():
        return np.zeros(len(cells.segments))
    means = safe_divide(cells.by_segment(totals.gains), pulls, 0.0)
    origins = gains.origins[cells.starts()[:-1]]
    units = gains.units[cells.starts()[:-1]]
    # Segments with no pulls all have the same borrowed scale.
    new = int(pulls.argmin())
    hidden = (origins + units * means - origins[new]) / units[new] - means
    return np.where(pulls > 0, 0, np.mean(hidden[pulls > 0] ** 2))[cells.segments]


def _units(totals: Totals, cells: Cells) -> Floats:
    """For each cell: the deviation of its segment's rewards over the usual one, or 1 if the two are alike."""
    gains, squares, deviations, spare = (
        cells.by_segment(each)
        for each in (totals.gains, totals.squares, totals.deviations, np.maximum(totals.pulls - 1, 0))
    )
    surprises = np.where(squares > 0, surprise(gains, squares), surprise(gains.sum(), squares.sum()))
    logs = np.log((deviations + _SURPRISES * surprises**2) / (spare + _SURPRISES)) / 2
    logs -= np.average(logs, weights=np.log1p(spare) + 1e-9)
    by_chance = _ALIKE + 1 / np.sqrt(1 + safe_divide(gains * gains, squares, 0.0))
    return np.exp(logs * (abs(logs) > by_chance) * (spare > 0))[cells.segments]


class _Model:
    def __init__(self, sums: ScaledSums, cells: Cells, may_ignore: bool) -> None:
        self._may_ignore = may_ignore
        totals = Totals.of(sums)
        self._cells = cells
        self._gains = sums.gains
        self._variance = Totals(*(each.sum(keepdims=True) for each in totals)).noise()
        # Within cells. A cell's first pull shows none of it, and until others do it is the whole variance.
        self._noise = float(totals.deviations.sum() + self._variance) / (np.maximum(totals.pulls - 1, 0).sum() + 1)
        self._noises = np.maximum(totals.deviations / np.maximum(totals.pulls, 1), self._noise)
        self._counted = algorithm.counted_pulls(sums)
        # By cell and period: the factor of a shared change, and the arm's effect then less its effect now.
        self._factors = np.ones_like(sums.pulls)
        self._moves = np.zeros_like(sums.pulls)
        unchanged = np.zeros((len(sums.pulls), 1))
        self._changes = NormalMixtures(unchanged + 1, unchanged, unchanged)
        self._spread = 0.0
        self._refit(1.0)

    def _refit(self, weights: Floats | float) -> None:
        counted = self._counted * self._factors
        pulls = row_sums(weights * counted)
        gains = row_sums(weights * (self._gains - counted * self._moves))
        self._values = safe_divide(gains, pulls, 0.0)
        self._precisions = pulls / self._noises
        self._fit = hierarchy.fit(self._cells, self._values, self._precisions, self._variance)

    def _weights(self) -> Floats:
        """By cell and period. The search for an arm's shift starts at 0, so only a general fall moves it."""
        cells = self._cells
        counted = self._counted
        weights = np.ones_like(self._counted)
        excess = self._gains - counted * self._factors * (self._fit.means[:, None] + self._moves)
        reach = _OWN_FALL * np.sqrt(counted * self._noises[:, None])
        shifts = np.zeros_like(counted)
        for _ in range(_REWEIGHTINGS):
            fall = counted * shifts - excess
            weights = np.square(np.square(np.divide(reach, fall, out=np.ones_like(fall), where=fall > reach)))
            shifts = safe_divide(cells.by_arm(weights * excess), cells.by_arm(weights * counted), 0.0)[cells.arms]
        return weights

    def follow_effects(self) -> None:
        cells = self._cells
        by_arm = self._cells.by_arm
        weights = self._weights()
        counted = weights * self._counted
        offsets = by_arm(counted * (self._fit.means - self._fit.effects)[:, None])
        pulls = by_arm(counted)
        gains = by_arm(weights * self._gains)
        totals = row_sums(pulls)
        noises = safe_divide(by_arm(row_sums(counted) * self._noises), totals, 0.0).clip(min=self._noise)
        centre, self._spread = algorithm.centre_and_spread(totals, row_sums(gains - offsets), self._noise)
        found = algorithm.followed_together((pulls, gains, offsets, noises), centre, self._spread, self._may_ignore)
        self._moves = (found.paths - found.paths[:, -1:])[cells.arms]
        self._factors = found.factors[cells.arms]
        effects = NormalMixtures(*found[:3]).in_two_parts()
        # The fit has the variance that an effect would have if it never changed.
        from_change = np.maximum(effects.variances - 1 / (1 / self._spread + totals / noises)[:, None], 0)
        self._changes = NormalMixtures(effects.weights, effects.means - found.paths[:, -1:], from_change).of(cells.arms)
        self._refit(weights)

    def beliefs(self) -> tuple[NormalMixtures, Floats, Floats]:
        """With their parts' variances less what a whole segment shares, and the factors of shared changes."""
        fit = self._fit
        starts = self._cells.starts()
        counted = self._counted * self._factors
        # What the other cells say of each: the fit, less the cell's own evidence.
        from_others = np.maximum(1 - self._precisions * fit.variances, _LEAST_FROM_OTHERS)
        first = self._values + (fit.means - self._values) / from_others, fit.variances / from_others
        seen = (counted, self._gains, counted * self._moves, self._noises)
        spread = self._spread + fit.interaction
        # An arm is as likely to change in one of the segments as in all.
        found = algorithm.followed(seen, first, (fit.means, spread), starts, 1 / (len(starts) - 1), self._may_ignore)
        now, variances = NormalMixtures(*found[:3]).moments()
        weights, moves, from_change = self._changes
        from_change = from_change + np.maximum(variances - fit.variances, 0)[:, None]
        beliefs = NormalMixtures(weights, now[:, None] + moves, fit.variances[:, None] + from_change)
        return beliefs, fit.contrasts[:, None] + from_change, self._factors * found.factors
