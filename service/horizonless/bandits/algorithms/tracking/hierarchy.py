"""A hierarchical normal model: a cell's mean is its segment's level, plus its arm's effect, plus an interaction.

With v the variance of a reward, levels are normal around the mean of all rewards, and effects around 0. An effect's
variance is v / 10, and a level's is that plus the variance of the segments' own means. The interactions' deviation τ is
√v times one of 1/2, 1/4, … 1/256. Each is weighted by τ³ times its marginal likelihood.
The effect of an arm that only one segment offers is merged with its interaction. Eliminating the levels then leaves
one linear system the size of the other arms, so the time is linear in the segments.
"""

from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, normalised, safe_divide

# Of v: arms seldom differ by more than a third of a reward's deviation.
_OF_EFFECTS = 0.1
SYSTEMS = 8
_INTERACTION_SHARES = 4.0 ** -np.arange(1, SYSTEMS + 1)
# A router that pools too much never sees what would correct it, so small interactions need evidence.
_PRIOR_LOGS = 1.5 * np.log(_INTERACTION_SHARES)


class Cells(NamedTuple):
    """An arm on offer in a segment is a cell. They are in the order of their segments."""

    segments: Ints
    arms: Ints

    def starts(self) -> Ints:
        """Each segment's first cell, and then the count of cells."""
        return self.segments.searchsorted(np.arange(self.segments[-1] + 2))

    def by_segment(self, values: Floats) -> Floats:
        return np.bincount(self.segments, values).astype(float)

    def by_arm(self, values: Floats) -> Floats:
        order = self.arms.argsort(kind="stable")
        return np.add.reduceat(values[order], self.arms[order].searchsorted(np.arange(self.arms.max() + 1)))


class _SharedCells(NamedTuple):
    """The cells of the arms that several segments offer, with those arms numbered anew from 0."""

    flags: Flags
    segments: Ints
    arms: Ints
    arm_count: int

    @classmethod
    def of(cls, cells: Cells) -> "_SharedCells":
        is_shared = np.bincount(cells.arms) > 1
        flags = is_shared[cells.arms]
        places = is_shared.cumsum() - 1
        return cls(flags, cells.segments[flags], places[cells.arms[flags]], int(is_shared.sum()))


class Fit(NamedTuple):
    """For each cell, but for the last."""

    means: Floats
    effects: Floats
    variances: Floats
    # The variances less what all cells of a segment share, which changes no choice among them.
    contrasts: Floats
    # The interactions' variance.
    interaction: float


def fit(cells: Cells, values: Floats, precisions: Floats, variance: float) -> Fit:
    """`values` are the cells' observed means."""
    centre = (values @ precisions / precisions.sum()) if precisions.any() else 0.0
    # In units of √v, so that no unit of the caller's is too small or too large.
    unit = np.sqrt(variance)
    values = (values - centre) / unit
    precisions = precisions * variance
    totals, sizes = (cells.by_segment(each) for each in (values * precisions, precisions))
    # A level that is shrunk too much leaves the rest to the arms that were tried there.
    of_levels = _OF_EFFECTS + float(totals @ safe_divide(totals, sizes * sizes.sum(), 0.0))
    shared = _SharedCells.of(cells)
    found = [_fit(cells, shared, values, precisions, of_levels, share) for share in _INTERACTION_SHARES]
    logs = _PRIOR_LOGS + [log for log, _ in found]
    weights = normalised(np.exp(logs - logs.max()))
    (means, effects, variances, contrasts) = np.stack([x for _, x in found], axis=1)
    between = weights @ (means - weights @ means) ** 2
    return Fit(
        centre + unit * (weights @ means),
        unit * (weights @ effects),
        variance * (weights @ variances + between),
        variance * (weights @ contrasts + between),
        variance * float(weights @ _INTERACTION_SHARES),
    )


def _fit(
    cells: Cells, shared: _SharedCells, values: Floats, precisions: Floats, of_levels: float, interaction: float
) -> tuple[float, Floats]:
    """The log of the marginal likelihood, less a term that all priors share; and the arrays of `Fit`."""
    segments = cells.segments
    # The variance of what a cell shares with no other, and the share of its estimate that comes from the rest.
    private = np.where(shared.flags, interaction, interaction + _OF_EFFECTS)
    pooled = 1 / (1 + private * precisions)
    weights = precisions * pooled
    table = np.zeros((segments[-1] + 1, shared.arm_count))
    table[shared.segments, shared.arms] = weights[shared.flags]
    level_precisions = 1 / of_levels + np.bincount(segments, weights)
    effect_precisions = 1 / _OF_EFFECTS + table.sum(axis=0)
    shares = table / level_precisions[:, None]
    system = np.diag(effect_precisions) - table.T @ shares
    covariance = np.linalg.inv(system)
    levels = np.bincount(segments, weights * values) / level_precisions
    effects = covariance @ np.bincount(shared.arms, (weights * (values - levels[segments]))[shared.flags])
    levels -= shares @ effects
    misses = values - levels[segments]
    misses[shared.flags] -= effects[shared.arms]
    misfit = weights @ misses**2 + levels @ levels / of_levels + effects @ effects / _OF_EFFECTS
    log = (np.log(pooled).sum() - np.log(level_precisions).sum() - np.linalg.slogdet(system)[1] - misfit) / 2

    def effects_less(mixes: Floats, rows: Ints) -> Floats:
        """The variance of each cell's shared effect, less its row's mix of those."""
        across = mixes @ covariance
        found: Floats = (across * mixes).sum(axis=1)[rows]
        found[shared.flags] += covariance.diagonal()[shared.arms] - 2 * across[rows[shared.flags], shared.arms]
        return found.clip(min=0)

    of_level = 1 / level_precisions[segments]
    least = np.minimum.reduceat(pooled, cells.starts()[:-1])[segments]
    variances = pooled**2 * (effects_less(shares, segments) + of_level)
    usual_mix = normalised(effect_precisions)[None]
    contrasts = pooled**2 * effects_less(usual_mix, np.zeros_like(segments)) + (pooled - least) ** 2 * of_level
    cell_effects = _OF_EFFECTS * weights * misses
    cell_effects[shared.flags] = effects[shared.arms]
    own = pooled * private
    return float(log), np.array([values - pooled * misses, cell_effects, variances + own, contrasts + own])
