"""Rewards on a scale of their own, so that neither their zero nor their unit changes a decision.

A gain is (reward − origin) / unit. Where rewards take two values, as clicks do, their gains are 0 and 1.

1. A period has a mean m and a variance w. All rewards have the mean M and the variance V.
2. With x = m − M, fit w + x² = V + γ x by least squares, each period weighed by its pulls. That is exact if rewards
   take two values, which are then M plus the roots of x² = V + γ x. No N rewards have a |γ| over √(N V).
3. The unit is the distance between the roots. The origin is the lower one, or the lowest m if that is less.
   It is also the lowest m if that period's rewards are all equal, and nearer to the lower root than to M.
4. Rewards that are all equal show no scale. Their unit is the range, or for a segment the other segments' median.
"""

from typing import NamedTuple

import numpy as np

from horizonless.bandits.algorithms.base import Sums
from horizonless.common.arrays import Flags, Floats, Ints, row_sums, safe_divide

# Of a mean, or of its square: a long sum in double precision may be this far off.
_ROUNDING = 1e-12
# In units of the range. The third moments of rewards with a smaller variance would underflow.
_LEAST_VARIANCE = 1e-120


class ScaledSums(NamedTuple):
    """The sums have a row an arm and a column a period."""

    pulls: Floats
    gains: Floats
    squares: Floats
    # For each row, as shares of the range, whose lower end is 0.
    origins: Floats
    units: Floats

    def divided_by(self, factors: Floats) -> "ScaledSums":
        """With each row's unit that many times as large."""
        column = factors[:, None]
        return ScaledSums(self.pulls, self.gains / column, self.squares / column**2, self.origins, self.units * factors)


class _Scales(NamedTuple):
    """For each group of rows."""

    origins: Floats
    units: Floats
    # False if its rewards are all equal, or it has none.
    are_known: Flags


def scale_rewards(sums: Sums, starts: Ints) -> ScaledSums:
    """The rows between two `starts` share a scale."""
    pulls = sums.pulls
    if sums.variances is None:
        return ScaledSums(pulls, sums.rewards, sums.rewards, np.zeros(len(pulls)), np.ones(len(pulls)))
    scales = _scales(pulls, sums.means, sums.variances, starts)
    if not scales.are_known.all():
        scales = _borrowed(scales, sums, sums.variances, starts)
    origins = scales.origins.repeat(np.diff(starts))
    units = scales.units.repeat(np.diff(starts))
    is_nothing = _are_all_at(origins[:, None], sums.means, sums.variances)
    counts = (pulls > 0) & ~is_nothing
    means = np.where(counts, np.maximum(sums.means - origins[:, None], 0), 0) / units[:, None]
    variances = np.where(counts, sums.variances, 0) / units[:, None] ** 2
    return ScaledSums(pulls, pulls * means, pulls * (variances + means**2), origins - sums.low, units)


def _scales(pulls: Floats, means: Floats, variances: Floats, starts: Ints) -> _Scales:
    firsts = starts[:-1]

    def by_row(values: Floats) -> Floats:
        return values.repeat(np.diff(starts))[:, None]

    totals = np.add.reduceat(row_sums(pulls), firsts)
    shares = safe_divide(pulls, by_row(totals), 0.0)

    def average(values: Floats) -> Floats:
        return np.add.reduceat(row_sums(shares * values), firsts)

    centres = average(means)
    gaps = means - by_row(centres)
    second_moments = variances + gaps**2
    spreads = average(second_moments)
    between = average(gaps**2)
    means_differ = between > (_ROUNDING * centres) ** 2 + _LEAST_VARIANCE
    steepest = np.sqrt(totals * spreads)
    slopes = safe_divide(average(gaps * second_moments), np.where(means_differ, between, 0), 0.0)
    slopes = slopes.clip(-steepest, steepest)
    units = np.sqrt(slopes**2 + 4 * spreads)
    # The root that is nearer to M is found from their product, −V, since a difference would lose its digits.
    further = (abs(slopes) + units) / 2
    roots = centres - np.where(slopes > 0, safe_divide(spreads, further, 0.0), further)

    lowest = np.minimum.reduceat(np.where(pulls > 0, means, np.inf).min(axis=1), firsts)
    lowest = np.where(totals > 0, lowest, 0)
    was_paid = np.logical_or.reduceat((_are_all_at(by_row(lowest), means, variances) & (pulls > 0)).any(axis=1), firsts)
    origins = np.where(was_paid & (lowest < (roots + centres) / 2), lowest, np.minimum(roots, lowest))
    are_known = means_differ | (spreads > _ROUNDING * centres**2 + _LEAST_VARIANCE)
    return _Scales(np.where(are_known, origins, lowest), np.where(are_known, units, 1.0), are_known)


def _borrowed(scales: _Scales, sums: Sums, variances: Floats, starts: Ints) -> _Scales:
    """A group whose rewards are all equal is put on the usual scale, moved as little as makes its gains 0 to 1."""
    if scales.are_known.any():
        origin = np.median(scales.origins[scales.are_known])
        unit = np.median(scales.units[scales.are_known])
    else:
        together = _scales(sums.pulls, sums.means, variances, starts[[0, -1]])
        origin = together.origins[0]
        unit = together.units[0]
    has_pulls = np.add.reduceat(row_sums(sums.pulls), starts[:-1]) > 0
    moved = np.where(has_pulls, np.clip(origin, scales.origins - unit, scales.origins), origin)
    return scales._replace(
        origins=np.where(scales.are_known, scales.origins, moved), units=np.where(scales.are_known, scales.units, unit)
    )


def _are_all_at(value: Floats, means: Floats, variances: Floats) -> Flags:
    """For each period: whether all its rewards had that value, as far as the sums can tell."""
    return (abs(means - value) <= _ROUNDING * abs(means)) & (variances <= _ROUNDING * means**2)
