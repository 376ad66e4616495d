"""`tracking` for many segments at once, which learn from each other as far as their rewards agree.

A *cell* is one arm in one segment. Each segment's rewards are first put on a scale of their own, by reward_scale.py.
One segment's clicks may still be a hundredth of another's. So a segment whose standard deviation is far from the
usual one is then divided by the ratio of the two.

1. hierarchy.py fits each cell's mean to its totals, as a segment's intercept, an arm's effect and an interaction.
2. Each arm's rewards, less what the intercepts and interactions explain, are summed by period and filtered as in
   `tracking`. That gives the arm's effect through time, from all segments' evidence. A cell whose rewards fall far
   below those of the arm's other cells in a period counts for little there.
3. The totals are moved to what they would have been under each arm's present effect, and fitted again. Steps 2 and 3
   run twice, so that a change in the mix of segments is told from a change in an arm.
4. Each cell is filtered too, with what the other cells say of it as its prior. So an arm can break in one segment.
5. A cell's belief is its own filter's, plus the recent change in its arm's effect. The probabilities are its chance
   of being the largest in its segment, with a share of the variance that falls from `tracking`'s to a sixth as more
   segments explore together.
6. Unless all rewards lie at the ends of the range, the estimates are widened for the doubt in each segment's scale.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from horizonless.bandits import costs
from horizonless.bandits.algorithms.base import Allocation, Sums
from horizonless.bandits.algorithms.probability_of_best import max_normal_evaluations
from horizonless.bandits.algorithms.tracking import hierarchy
from horizonless.bandits.algorithms.tracking.algorithm import (
    MAX_PASSES,
    Beliefs,
    NormalMixtures,
    Prior,
    Totals,
    Tracking,
    even_allocation,
    fit_without_unrecorded_periods,
    imagined_deviation,
    run_filter,
    sampling_variance_share,
)
from horizonless.bandits.algorithms.tracking.hierarchy import Cells
from horizonless.bandits.algorithms.tracking.reward_scale import ScaledSums, scale_rewards
from horizonless.bandits.algorithms.tracking.seasonality import seasonally_weighted_pulls
from horizonless.common.arrays import Floats, row_sums, safe_divide

# How many times the arms' effects are filtered and the hierarchy is fitted again (steps 2 and 3).
_REFITS = 2
# Each segment's variance starts from this many imagined rewards. With fewer, a short run of luck would set it.
_IMAGINED_REWARDS = 4
# With e successes, the variance of an estimate grows by 1 + this / e, for the doubt in its segment's scale.
_SCALE_DOUBT = 4
# A segment is rescaled only if the logarithm of its standard deviation differs from the usual one by more than this,
# plus an allowance for chance.
_LOG_DEVIATION_TOLERANCE = 0.4
# Keeps the weights of the usual deviation from summing to 0 when no cell has two pulls.
_MIN_SEGMENT_WEIGHT = 1e-9
# A cell that falls more standard deviations than this below its arm is an outlier. A rise never is, since one rare
# click lies as far out.
_OUTLIER_DEVIATIONS = 3.0
# The iterations of reweighted least squares that find those outliers.
_REWEIGHTINGS = 3
# The share of the variance that is sampled with very many segments, which explore for each other. A larger share
# earned less on real questions.
_MIN_VARIANCE_SHARE = 1 / 6
# The other cells are taken to give at least this share of a cell's precision. Less would be lost in rounding.
_MIN_SHARE_FROM_OTHERS = 1e-3


def decide(sums: Sums, cells: Cells) -> list[Allocation]:
    """An allocation for each segment. `sums` has a row for each cell."""
    starts = cells.starts()
    segment_count = len(starts) - 1
    if segment_count == 1:
        return [Tracking().decide(sums)]
    if not sums.pulls.any():
        return [even_allocation(size) for size in np.diff(starts)]
    beliefs, ignored = fit_without_unrecorded_periods(partial(_fit_beliefs, cells), sums)
    estimates = beliefs.estimates()
    allocations = []
    for start, stop in pairwise(starts):
        rows = slice(start, stop)
        probabilities_among = beliefs.for_sampling.take(rows).probability_of_best
        allocations.append(Allocation(probabilities_among, beliefs.ceilings[rows], estimates[rows], ignored[rows]))
    return allocations


def cost(arm_counts: list[int], reallocations: list[int], shared_arms: int, periods: int) -> float:
    """The estimated seconds of `decide`.

    `arm_counts` and `reallocations` have an entry for each segment: its count of arms, and how often its caps may make
    it decide again. `shared_arms` counts the arms that more than one segment offers.
    """
    cell_count = sum(arm_counts)
    if len(arm_counts) == 1:
        return costs.with_reallocations(Tracking().cost(cell_count, periods), reallocations[0])
    if periods > 1:
        passes = MAX_PASSES
        fits_in_a_pass = 1 + _REFITS
        components = 2
    else:
        passes = 1
        fits_in_a_pass = 1
        components = 1
    integrals = sum(
        costs.with_reallocations(costs.normal_integral(max_normal_evaluations(arm_count * components)), repeats)
        for arm_count, repeats in zip(arm_counts, reallocations, strict=True)
    )
    systems = passes * fits_in_a_pass * len(hierarchy.INTERACTION_VARIANCES)
    fits = costs.linear_systems(systems, cell_count, len(arm_counts), shared_arms)
    filters = passes * costs.kalman_filters(2 * cell_count * periods)
    return integrals + fits + filters


def _fit_beliefs(cells: Cells, sums: Sums, may_ignore: bool) -> Beliefs:
    """Fit each cell's belief from its sums, by steps 1 to 6.

    `may_ignore` lets the filters mark periods as unrecorded.
    """
    periods = sums.pulls.shape[1]
    scaled = scale_rewards(sums, cells.starts())
    totals = Totals.of(scaled)
    segment_totals = totals.grouped(cells.sum_by_segment)
    in_deviations = scaled.divided_by(_relative_deviations(totals, cells)[cells.segments])

    model = _PooledModel(in_deviations, cells, may_ignore)
    if periods > 1:
        for _ in range(_REFITS):
            model.filter_effects_and_refit()
    mixtures, contrast_variances, shared_factors = model.filter_cells()

    # The segments that have pulls divide the exploration among them.
    has_pulls = segment_totals.pulls > 0
    share_to_divide = sampling_variance_share(periods) - _MIN_VARIANCE_SHARE
    variance_shares = np.where(has_pulls, share_to_divide / has_pulls.sum(), 0) + _MIN_VARIANCE_SHARE
    for_sampling = mixtures._replace(variances=contrast_variances * variance_shares[cells.segments, None])

    if sums.variances is not None:
        # As in Student's t, a scale that rests on few rewards widens the interval. For rewards other than clicks,
        # `successes` is their effective number.
        inflation = 1 + _SCALE_DOUBT / np.maximum(segment_totals.successes, 1)
        added = _variance_of_unknown_scales(scaled, segment_totals, cells)
        widened = mixtures.variances * inflation[cells.segments, None] + added[cells.segments, None]
        mixtures = mixtures._replace(variances=widened)
    ceilings = totals.grouped(cells.sum_by_arm).ceilings()[cells.arms]
    return Beliefs(in_deviations, mixtures, for_sampling, ceilings, shared_factors)


def _variance_of_unknown_scales(scaled: ScaledSums, segment_totals: Totals, cells: Cells) -> Floats:
    """(segments,): the variance to add to the estimates of a segment with no pulls, and 0 for the others.

    Each segment has a scale, on which reward = origin + unit · scaled reward. A segment with no pulls borrows a typical
    scale from the others. But scaling hides how much segments differ in what they pay, and the new one may pay like any
    of them. So this is the mean square of how far the others' mean rewards move when they are put on the borrowed
    scale.
    """
    has_pulls = segment_totals.pulls > 0
    if has_pulls.all():
        return np.zeros(len(has_pulls))
    first_cells = cells.starts()[:-1]
    origins = scaled.origins[first_cells]
    units = scaled.units[first_cells]
    # All segments with no pulls borrow the same scale, so any one of them will do.
    new_segment = int(has_pulls.argmin())
    on_own_scale = segment_totals.means
    on_borrowed_scale = (origins + units * on_own_scale - origins[new_segment]) / units[new_segment]
    moves = (on_borrowed_scale - on_own_scale)[has_pulls]
    return np.where(has_pulls, 0, np.mean(moves**2))


def _relative_deviations(totals: Totals, cells: Cells) -> Floats:
    """(segments,): the standard deviation of each segment's rewards over the usual one, or 1 if the two are alike.

    Dividing by this gives all the segments about the same noise, so that one prior on effects suits them all. The usual
    deviation is a geometric mean over the segments, in which those with more pulls count a little more.
    """
    segment_totals = totals.grouped(cells.sum_by_segment)
    squared_deviations = cells.sum_by_segment(totals.squared_deviations)
    degrees_of_freedom = cells.sum_by_segment(np.maximum(totals.pulls - 1, 0))
    # A segment that has earned nothing imagines rewards like those of all the segments.
    imagined = np.where(
        segment_totals.squares > 0,
        imagined_deviation(segment_totals.rewards, segment_totals.squares),
        imagined_deviation(segment_totals.rewards.sum(), segment_totals.squares.sum()),
    )
    variances = (squared_deviations + _IMAGINED_REWARDS * imagined**2) / (degrees_of_freedom + _IMAGINED_REWARDS)
    log_deviations = np.log(variances) / 2
    log_ratios = log_deviations - np.average(log_deviations, weights=np.log1p(degrees_of_freedom) + _MIN_SEGMENT_WEIGHT)
    tolerances = _LOG_DEVIATION_TOLERANCE + 1 / np.sqrt(1 + segment_totals.successes)
    differs = (abs(log_ratios) > tolerances) & (degrees_of_freedom > 0)
    return np.where(differs, np.exp(log_ratios), 1.0)


class _PooledModel:
    """The model that pools the segments (steps 1 to 4). Creating it makes the first fit of the hierarchy.

    In a period, a cell's rewards sum to about pulls · shared factor · (the cell's mean now + effect offset). The
    *effect offset* is how much higher the arm's effect was in that period than it is now.
    """

    def __init__(self, scaled: ScaledSums, cells: Cells, may_ignore: bool) -> None:
        self._cells = cells
        self._may_ignore = may_ignore
        # (cells, periods)
        self._pulls = seasonally_weighted_pulls(scaled)
        self._rewards = scaled.rewards

        totals = Totals.of(scaled)
        # The variance of a reward around the mean of all rewards.
        self._total_variance = totals.grouped(lambda values: values.sum(keepdims=True)).pooled_variance()
        # Its variance around its own cell's mean. Until some cell has two pulls, that is the total variance.
        degrees_of_freedom = np.maximum(totals.pulls - 1, 0).sum()
        self._noise_variance = float(totals.squared_deviations.sum() + self._total_variance) / (degrees_of_freedom + 1)
        # (cells,): a cell uses its own variance where that is larger.
        own_variances = totals.squared_deviations / np.maximum(totals.pulls, 1)
        self._noise_variances = np.maximum(own_variances, self._noise_variance)

        # The rest is what step 2 finds. Until it runs, no effect is taken to have changed.
        # (cells, periods): the factor that all arms shared, and the arm's effect then less its effect now.
        self._shared_factors = np.ones_like(scaled.pulls)
        self._effect_offsets = np.zeros_like(scaled.pulls)
        # For each cell, the doubt that change adds to its arm's present effect: a mixture with a mean of 0.
        zeros = np.zeros((len(scaled.pulls), 1))
        self._effect_changes = NormalMixtures(weights=np.ones_like(zeros), means=zeros, variances=zeros)
        self._variance_between_arms = 0.0
        self._fit_hierarchy(weights=1.0)

    def _fit_hierarchy(self, weights: Floats | float) -> None:
        """Fit the hierarchy to each cell's totals, corrected to what they would be under the arms' present effects.

        This is step 1, and step 3 once the effects have been filtered. `weights`, (cells, periods), discounts outliers.
        """
        pulls = self._pulls * self._shared_factors
        total_pulls = row_sums(weights * pulls)
        total_rewards = row_sums(weights * (self._rewards - pulls * self._effect_offsets))
        self._observed_means = safe_divide(total_rewards, total_pulls, 0.0)
        self._precisions = total_pulls / self._noise_variances
        self._fit = hierarchy.fit(self._cells, self._observed_means, self._precisions, self._total_variance)

    def _robust_weights(self) -> Floats:
        """(cells, periods): weights that keep a failure in one segment from counting against the arm everywhere.

        A cell's *shortfall* is how far its reward fell below its prediction, after allowing for the shift that its arm
        had in all segments in that period. The weight is 1 up to a limit of a few standard deviations, and (limit /
        shortfall)⁴ beyond.

        Each arm's shift in each period is found by reweighted least squares. That starts from no shift, so only a fall
        in most of the arm's segments moves it.
        """
        cells = self._cells
        expected = self._pulls * self._shared_factors * (self._fit.means[:, None] + self._effect_offsets)
        residuals = self._rewards - expected
        limits = _OUTLIER_DEVIATIONS * np.sqrt(self._pulls * self._noise_variances[:, None])
        shifts = np.zeros_like(self._pulls)
        for _ in range(_REWEIGHTINGS):
            shortfalls = self._pulls * shifts - residuals
            ratios = np.divide(limits, shortfalls, out=np.ones_like(shortfalls), where=shortfalls > limits)
            weights = np.square(np.square(ratios))
            arm_shifts = safe_divide(
                cells.sum_by_arm(weights * residuals), cells.sum_by_arm(weights * self._pulls), 0.0
            )
            shifts = arm_shifts[cells.arms]
        return weights

    def filter_effects_and_refit(self) -> None:
        """Track each arm's effect through time, and fit the hierarchy again (steps 2 and 3)."""
        weights = self._robust_weights()
        self._filter_effects(weights)
        self._fit_hierarchy(weights)

    def _filter_effects(self, weights: Floats) -> None:
        """Sum each arm's cells with `weights`, (cells, periods), and filter the sums to track its effect (step 2)."""
        from horizonless.bandits.algorithms.tracking.kalman import Observations

        cells = self._cells
        cell_pulls = weights * self._pulls
        intercepts_and_interactions = self._fit.means - self._fit.effects
        # (arms, periods)
        pulls = cells.sum_by_arm(cell_pulls)
        rewards = cells.sum_by_arm(weights * self._rewards)
        explained_rewards = cells.sum_by_arm(cell_pulls * intercepts_and_interactions[:, None])
        # (arms,)
        total_pulls = row_sums(pulls)
        summed_variances = cells.sum_by_arm(row_sums(cell_pulls) * self._noise_variances)
        noise_variances = safe_divide(summed_variances, total_pulls, 0.0).clip(min=self._noise_variance)

        observations = Observations(
            pulls=pulls,
            rewards=rewards,
            offsets=explained_rewards,
            noise_variances=noise_variances,
            starts=np.array([0, len(pulls)]),
            may_ignore=self._may_ignore,
        )
        prior = Prior.from_totals(total_pulls, row_sums(rewards - explained_rewards), self._noise_variance)
        posterior = run_filter(observations, prior)

        effects_now = posterior.filtered_means[:, -1:]
        self._variance_between_arms = prior.between_variance
        self._effect_offsets = (posterior.filtered_means - effects_now)[cells.arms]
        self._shared_factors = posterior.shared_factors[cells.arms]
        # The hierarchy already has the variance of an effect that never changes, so only the excess is kept.
        effects = NormalMixtures.of(posterior).reduced_to_two()
        static_variances = 1 / (1 / prior.between_variance + total_pulls / noise_variances)
        excess_variances = np.maximum(effects.variances - static_variances[:, None], 0)
        changes = NormalMixtures(effects.weights, effects.means - effects_now, excess_variances)
        self._effect_changes = changes.take(cells.arms)

    def filter_cells(self) -> tuple[NormalMixtures, Floats, Floats]:
        """Track each cell's own mean through time, and add the recent change in its arm's effect (steps 4 and 5).

        Returns three things: each cell's belief; the variances of that belief's components without the uncertainty that
        its whole segment shares, (cells, components); and the factors by which all arms changed together, (cells,
        periods).
        """
        from horizonless.bandits.algorithms.tracking.kalman import Observations

        fit = self._fit
        starts = self._cells.starts()
        pulls = self._pulls * self._shared_factors
        observations = Observations(
            pulls=pulls,
            rewards=self._rewards,
            offsets=pulls * self._effect_offsets,
            noise_variances=self._noise_variances,
            starts=starts,
            may_ignore=self._may_ignore,
        )
        # The filter will see the cell's own rewards, so its prior must leave them out, or they would count twice. That
        # prior is the fit divided by the cell's own likelihood, and has this share of the fit's precision.
        share_from_others = np.maximum(1 - self._precisions * fit.variances, _MIN_SHARE_FROM_OTHERS)
        prior = Prior(
            means=self._observed_means + (fit.means - self._observed_means) / share_from_others,
            variances=fit.variances / share_from_others,
            jump_means=fit.means,
            between_variance=self._variance_between_arms + fit.interaction_variance,
            # An arm is as likely to change in some one segment as in all of them at once.
            pace=1 / (len(starts) - 1),
        )
        posterior = run_filter(observations, prior)

        means, variances = NormalMixtures.of(posterior).moments()
        changes = self._effect_changes
        # What change adds to the hierarchy's variance: that of the arm everywhere, and that of this cell alone.
        added = changes.variances + np.maximum(variances - fit.variances, 0)[:, None]
        mixtures = NormalMixtures(changes.weights, means[:, None] + changes.means, fit.variances[:, None] + added)
        return mixtures, fit.contrast_variances[:, None] + added, self._shared_factors * posterior.shared_factors
