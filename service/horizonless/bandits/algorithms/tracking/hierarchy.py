"""A hierarchical normal model: a cell's mean is its segment's intercept, plus its arm's effect, plus an interaction.

A *cell* is one arm in one segment. With v the variance of a reward, the priors are normal:

| Term        | Mean                    | Variance                                             |
| Intercept   | The mean of all rewards | v / 10, plus the variance of the segments' own means |
| Effect      | 0                       | v / 10                                               |
| Interaction | 0                       | τ², where τ / √v is one of 1/2, 1/4, … 1/256         |

The fits for the values of τ are averaged, each weighted by τ³ times its marginal likelihood.
The effect of an arm that only one segment offers is merged with its interaction. Eliminating the intercepts then leaves
one linear system, with a row for each other arm. So the time is linear in the count of segments.
"""

from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, normalised, safe_divide

# The prior variance of an arm's effect, as a share of v.
# Arms seldom differ by more than a third of a reward's standard deviation.
_EFFECT_VARIANCE = 0.1
# The candidates for τ² / v. Each takes one linear system.
INTERACTION_VARIANCES = 4.0 ** -np.arange(1, 9)
# The log prior of each candidate, ln τ³. It favours a large τ, which pools less: segments that are pooled too much stop
# exploring, and then never see the evidence that would correct it.
_LOG_PRIORS = 1.5 * np.log(INTERACTION_VARIANCES)


class Cells(NamedTuple):
    """Each cell's segment and arm, as indices of shape (cells,). The cells are sorted by segment."""

    segments: Ints
    arms: Ints

    def starts(self) -> Ints:
        """(segments + 1,): each segment's first cell, and then the count of cells."""
        return self.segments.searchsorted(np.arange(self.segments[-1] + 2))

    def sum_by_segment(self, values: Floats) -> Floats:
        """Sum the cells of each segment: from (cells,) to (segments,)."""
        return np.bincount(self.segments, values).astype(float)

    def sum_by_arm(self, values: Floats) -> Floats:
        """Sum the cells of each arm over all the segments: from (cells, ...) to (arms, ...)."""
        order = self.arms.argsort(kind="stable")
        first_cells = self.arms[order].searchsorted(np.arange(self.arms.max() + 1))
        return np.add.reduceat(values[order], first_cells)


class Fit(NamedTuple):
    """The posterior of each cell's mean. Each array is (cells,)."""

    means: Floats
    # The part of each mean that is its arm's effect.
    effects: Floats
    variances: Floats
    # The variances without the uncertainty that all the cells of a segment share, such as that of its intercept. That
    # part moves all its arms together, and so cannot change which of them is best.
    contrast_variances: Floats
    # τ², the variance of the interactions.
    interaction_variance: float


class _SharedCells(NamedTuple):
    """The cells of the *shared* arms, which several segments offer. Those arms are numbered anew from 0."""

    # (cells,)
    mask: Flags
    # (shared cells,)
    segments: Ints
    arms: Ints
    arm_count: int

    @classmethod
    def of(cls, cells: Cells) -> "_SharedCells":
        is_shared_arm = np.bincount(cells.arms) > 1
        mask = is_shared_arm[cells.arms]
        new_numbers = is_shared_arm.cumsum() - 1
        return cls(mask, cells.segments[mask], new_numbers[cells.arms[mask]], int(is_shared_arm.sum()))


class _Standardised(NamedTuple):
    """The data, measured from the mean of all rewards in units of √v, so that no number is very small or large."""

    # (cells,): each cell's observed mean, and its precision.
    values: Floats
    precisions: Floats
    # The prior variance of a segment's intercept.
    intercept_variance: float


def fit(cells: Cells, observed_means: Floats, precisions: Floats, reward_variance: float) -> Fit:
    """Fit the model for each candidate τ, and average the fits by their posterior probabilities.

    `observed_means` and `precisions` are (cells,): each cell's mean reward, and one over the variance of that mean,
    which is 0 for a cell with no pulls. `reward_variance` is v.
    """
    overall_mean = 0.0
    if precisions.any():
        overall_mean = observed_means @ precisions / precisions.sum()
    unit = np.sqrt(reward_variance)
    values = (observed_means - overall_mean) / unit
    precisions = precisions * reward_variance

    # An intercept that was shrunk too much would leave the rest to the effects of the arms that were tried there. So
    # the intercepts' prior is as wide as the segments' own means are spread.
    segment_sums = cells.sum_by_segment(values * precisions)
    segment_precisions = cells.sum_by_segment(precisions)
    # The sum of their products with `segment_sums` is the variance of the segments' means, weighted by precision.
    means_over_total = safe_divide(segment_sums, segment_precisions * segment_precisions.sum(), 0.0)
    data = _Standardised(values, precisions, _EFFECT_VARIANCE + float(segment_sums @ means_over_total))

    shared = _SharedCells.of(cells)
    candidates = [
        _fit_for_one_interaction_variance(variance, cells, shared, data) for variance in INTERACTION_VARIANCES
    ]
    log_weights = _LOG_PRIORS + [log_likelihood for log_likelihood, _ in candidates]
    weights = normalised(np.exp(log_weights - log_weights.max()))
    # (candidates, cells)
    means = np.array([candidate.means for _, candidate in candidates])
    effects = np.array([candidate.effects for _, candidate in candidates])
    variances = np.array([candidate.variances for _, candidate in candidates])
    contrast_variances = np.array([candidate.contrast_variances for _, candidate in candidates])
    # By the law of total variance, the candidates' disagreement on a mean adds to its variance.
    between_candidates = weights @ (means - weights @ means) ** 2
    return Fit(
        means=overall_mean + unit * (weights @ means),
        effects=unit * (weights @ effects),
        variances=reward_variance * (weights @ variances + between_candidates),
        contrast_variances=reward_variance * (weights @ contrast_variances + between_candidates),
        interaction_variance=reward_variance * float(weights @ INTERACTION_VARIANCES),
    )


def _fit_for_one_interaction_variance(
    interaction_variance: float, cells: Cells, shared: _SharedCells, data: _Standardised
) -> tuple[float, Fit]:
    """The log marginal likelihood and the posterior, for one value of τ² / v. All values are standardised.

    The likelihood lacks a term that is the same for every τ. The comments below give the steps of the linear algebra.
    """
    segments = cells.segments
    values = data.values

    # Integrate out what each cell shares with no other. Its value then observes intercept + effect, with the precision
    # `weights`. In its estimate, intercept + effect has the share `pooling`, and its own value has the rest.
    private_variances = np.where(shared.mask, interaction_variance, interaction_variance + _EFFECT_VARIANCE)
    pooling = 1 / (1 + private_variances * data.precisions)
    weights = data.precisions * pooling

    # The joint precision of the intercepts and the effects has two diagonal blocks, joined by `coupling`, which is
    # (segments, shared arms). Eliminating the intercepts leaves its Schur complement.
    coupling = np.zeros((segments[-1] + 1, shared.arm_count))
    coupling[shared.segments, shared.arms] = weights[shared.mask]
    intercept_precisions = 1 / data.intercept_variance + cells.sum_by_segment(weights)
    effect_precisions = 1 / _EFFECT_VARIANCE + coupling.sum(axis=0)
    # How far an intercept's estimate falls when an effect rises by 1.
    intercept_slopes = coupling / intercept_precisions[:, None]
    schur_complement = np.diag(effect_precisions) - coupling.T @ intercept_slopes
    effect_covariance = np.linalg.inv(schur_complement)

    # Solve for the intercepts as if there were no effects, then for the effects, and correct the intercepts.
    intercepts = cells.sum_by_segment(weights * values) / intercept_precisions
    unexplained = weights * (values - intercepts[segments])
    effects = effect_covariance @ np.bincount(shared.arms, unexplained[shared.mask])
    intercepts -= intercept_slopes @ effects
    residuals = values - intercepts[segments]
    residuals[shared.mask] -= effects[shared.arms]

    # The log of a normal marginal likelihood is −½ (the penalised sum of squares + the log determinant).
    misfit = (
        weights @ residuals**2
        + intercepts @ intercepts / data.intercept_variance
        + effects @ effects / _EFFECT_VARIANCE
    )
    _, log_determinant_of_schur = np.linalg.slogdet(schur_complement)
    log_determinants = np.log(pooling).sum() - np.log(intercept_precisions).sum() - log_determinant_of_schur
    log_likelihood = (log_determinants - misfit) / 2

    def variance_of_effect_minus(combinations: Floats, rows: Ints) -> Floats:
        """(cells,): Var(the cell's shared effect − c · effects), where c is the cell's row of `combinations`."""
        covariances = combinations @ effect_covariance
        result = (covariances * combinations).sum(axis=1)[rows]
        with_own_effect = covariances[rows[shared.mask], shared.arms]
        result[shared.mask] += effect_covariance.diagonal()[shared.arms] - 2 * with_own_effect
        return result.clip(min=0)

    # A cell's variance is that of its private part, plus that of intercept + effect, times the square of its share.
    intercept_variances = 1 / intercept_precisions[segments]
    own_variances = pooling * private_variances
    pooled_variances = pooling**2 * (variance_of_effect_minus(intercept_slopes, segments) + intercept_variances)

    # For a choice within a segment, an effect matters only against the average effect. The intercept matters only as
    # far as a cell leans on it more than the segment's best-known cell does.
    average_effect = normalised(effect_precisions)[None]
    effect_contrasts = pooling**2 * variance_of_effect_minus(average_effect, np.zeros_like(segments))
    least_pooling = np.minimum.reduceat(pooling, cells.starts()[:-1])[segments]
    intercept_contrasts = (pooling - least_pooling) ** 2 * intercept_variances

    # An arm that is not shared takes its prior's part of the cell's residual as its effect.
    cell_effects = _EFFECT_VARIANCE * weights * residuals
    cell_effects[shared.mask] = effects[shared.arms]
    return float(log_likelihood), Fit(
        means=values - pooling * residuals,
        effects=cell_effects,
        variances=pooled_variances + own_variances,
        contrast_variances=effect_contrasts + intercept_contrasts + own_variances,
        interaction_variance=interaction_variance,
    )
