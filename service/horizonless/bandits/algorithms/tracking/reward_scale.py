"""Puts rewards on a scale of their own, so that neither their zero nor their unit changes a decision.

A scaled reward is (reward − origin) / unit. Rewards that take two values, as clicks do, are scaled to 0 and 1. Other
rewards get the scale of the two-valued rewards that they most resemble:

1. A period's rewards have a mean m and a variance w. All the rewards have the mean M and the variance V.
2. With x = m − M, fit w + x² = V + γ x by least squares, weighting each period by its pulls. The fit is exact if
   rewards take two values, which are then M plus the roots of x² = V + γ x. No N rewards have a |γ| over √(N V).
3. The unit is the distance between the roots. The origin is the lower value, or the lowest m if that is less.
   It is also the lowest m if that period's rewards are all equal, and nearer to the lower value than to M.
4. Rewards that are all equal show no scale. Their unit is the range, or for a segment the other segments' median.

A row is an arm, or an arm in one segment. `starts` has each segment's first row, and then the count of rows.
"""

from typing import NamedTuple

import numpy as np

from horizonless.bandits.algorithms.base import Sums
from horizonless.common.arrays import Flags, Floats, Ints, row_sums, safe_divide

# The relative error that a long sum in double precision may have.
_ROUNDING = 1e-12
# With the range's width as 1. The third moments of rewards with a smaller variance would underflow.
_MIN_VARIANCE = 1e-120


class ScaledSums(NamedTuple):
    """The caller's sums, as they would be if each reward had been scaled before it was added."""

    # (rows, periods): the count of pulls, the sum of the scaled rewards, and the sum of their squares.
    pulls: Floats
    rewards: Floats
    squares: Floats
    # (rows,): origin + unit · scaled reward is the reward, with the caller's range as [0, 1].
    origins: Floats
    units: Floats

    def divided_by(self, factors: Floats) -> "ScaledSums":
        """The same sums, with each row's unit multiplied by its factor."""
        column = factors[:, None]
        return self._replace(
            rewards=self.rewards / column, squares=self.squares / column**2, units=self.units * factors
        )


class _Scales(NamedTuple):
    """Each segment's origin and unit. The arrays are (segments,), on the scale of `Sums.means`."""

    origins: Floats
    units: Floats
    # False if the segment's rewards are all equal, or it has none.
    are_known: Flags


def scale_rewards(sums: Sums, starts: Ints) -> ScaledSums:
    """The sums of the scaled rewards. All the rows of a segment share one scale."""
    pulls = sums.pulls
    if sums.variances is None:
        # Each reward is 0 or 1 already, and so is its own square.
        return ScaledSums(pulls, sums.rewards, sums.rewards, origins=np.zeros(len(pulls)), units=np.ones(len(pulls)))
    scales = _fit_scales(pulls, sums.means, sums.variances, starts)
    if not scales.are_known.all():
        scales = _borrow_missing_scales(scales, sums, sums.variances, starts)
    origins = _for_each_row(scales.origins, starts)
    units = _for_each_row(scales.units, starts)
    # A period that earned nothing must come out as exactly 0, since the filter looks for such periods.
    has_earned = (pulls > 0) & ~_all_rewards_equal(origins, sums.means, sums.variances)
    means = np.where(has_earned, np.maximum(sums.means - origins, 0), 0) / units
    variances = np.where(has_earned, sums.variances, 0) / units**2
    return ScaledSums(
        pulls=pulls,
        rewards=pulls * means,
        squares=pulls * (variances + means**2),
        origins=origins[:, 0] - sums.low,
        units=units[:, 0],
    )


def _fit_scales(pulls: Floats, means: Floats, variances: Floats, starts: Ints) -> _Scales:
    """Find each segment's origin and unit by steps 1 to 3. The arrays are (rows, periods).

    A segment whose rewards show no scale gets its one reward as its origin, and 1 as its unit.
    """
    counts = _segment_sums(pulls, starts)
    weights = safe_divide(pulls, _for_each_row(counts, starts), 0.0)

    def average(values: Floats) -> Floats:
        return _segment_sums(weights * values, starts)

    # In the notation of steps 1 and 2: overall_means is M, gaps is x, second_moments is w + x², overall_variances is V,
    # and slopes is γ.
    overall_means = average(means)
    gaps = means - _for_each_row(overall_means, starts)
    second_moments = variances + gaps**2
    overall_variances = average(second_moments)
    variances_of_means = average(gaps**2)
    means_differ = variances_of_means > (_ROUNDING * overall_means) ** 2 + _MIN_VARIANCE
    slopes = safe_divide(average(gaps * second_moments), np.where(means_differ, variances_of_means, 0), 0.0)
    steepest = np.sqrt(counts * overall_variances)
    slopes = slopes.clip(-steepest, steepest)

    units = np.sqrt(slopes**2 + 4 * overall_variances)
    # The sizes of the two roots. The smaller comes from their product, V, since a difference would lose its digits.
    larger_roots = (abs(slopes) + units) / 2
    smaller_roots = safe_divide(overall_variances, larger_roots, 0.0)
    lower_values = overall_means - np.where(slopes > 0, smaller_roots, larger_roots)

    lowest_of_rows = np.where(pulls > 0, means, np.inf).min(axis=1)
    lowest_means = np.minimum.reduceat(lowest_of_rows, starts[:-1])
    lowest_means = np.where(counts > 0, lowest_means, 0)
    # If a period's rewards all equal the lowest mean, then that is a reward that was really paid, such as no sale.
    paid_lowest = _all_rewards_equal(_for_each_row(lowest_means, starts), means, variances) & (pulls > 0)
    lowest_was_paid = np.logical_or.reduceat(paid_lowest.any(axis=1), starts[:-1])
    lowest_is_origin = lowest_was_paid & (lowest_means < (lower_values + overall_means) / 2)
    origins = np.where(lowest_is_origin, lowest_means, np.minimum(lower_values, lowest_means))

    are_known = means_differ | (overall_variances > _ROUNDING * overall_means**2 + _MIN_VARIANCE)
    return _Scales(np.where(are_known, origins, lowest_means), np.where(are_known, units, 1.0), are_known)


def _borrow_missing_scales(scales: _Scales, sums: Sums, variances: Floats, starts: Ints) -> _Scales:
    """Give each segment whose rewards are all equal, or that has none, the other segments' median scale (step 4).

    The origin is shifted just enough to put the segment's one reward in [0, 1]. If no segment has a scale of its own,
    the scale is fitted to all their rewards together.
    """
    if scales.are_known.any():
        usual_origin = np.median(scales.origins[scales.are_known])
        usual_unit = np.median(scales.units[scales.are_known])
    else:
        as_one_segment = _fit_scales(sums.pulls, sums.means, variances, starts[[0, -1]])
        usual_origin = as_one_segment.origins[0]
        usual_unit = as_one_segment.units[0]
    # So far, such a segment's origin is the one reward that it has paid.
    shifted_origins = np.clip(usual_origin, scales.origins - usual_unit, scales.origins)
    borrowed_origins = np.where(_segment_sums(sums.pulls, starts) > 0, shifted_origins, usual_origin)
    return scales._replace(
        origins=np.where(scales.are_known, scales.origins, borrowed_origins),
        units=np.where(scales.are_known, scales.units, usual_unit),
    )


def _all_rewards_equal(value: Floats, means: Floats, variances: Floats) -> Flags:
    """(rows, periods): whether all of a period's rewards had that value, as far as the sums can tell."""
    return (abs(means - value) <= _ROUNDING * abs(means)) & (variances <= _ROUNDING * means**2)


def _segment_sums(values: Floats, starts: Ints) -> Floats:
    """Sum over each segment's rows and over all periods: from (rows, periods) to (segments,)."""
    return np.add.reduceat(row_sums(values), starts[:-1])


def _for_each_row(values: Floats, starts: Ints) -> Floats:
    """Repeat each segment's value for each of its rows: from (segments,) to (rows, 1)."""
    return values.repeat(np.diff(starts))[:, None]
