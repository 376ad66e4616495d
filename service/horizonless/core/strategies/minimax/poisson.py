"""Who alone has the least loss, when each action gains an independent Poisson count X.

    u_i = Σ_ℓ Pr[g_i + X_i = ℓ] Π_{j≠i} Pr[g_j + X_j > ℓ]

The summand is smooth on the scale of X's standard deviation, so the sum strides over the levels ℓ.
"""

import math

import numpy as np
from scipy.special import gammaln, ndtr

from horizonless.common.arrays import Floats, by_chunks, chunks
from horizonless.core import costs

# Levels within seven deviations of the leader's mean hold all but 1e-11 of the chance.
_DEVIATIONS = 7
# Small means have a longer upper tail than their deviation suggests.
_EXTRA_LEVELS = 10
# Past this mean, Temme's expansion is good to 2e-10 and needs no table.
_LARGE_MEAN = 2500
# The expansion holds a dozen arrays of this size at once.
_MOST_CELLS = 1 << 18
# Keeps a division by a survival chance finite. Its factor in the product cancels it.
TINY_CHANCE = 1e-100


def alone_least(gaps: Floats, means: Floats) -> Floats:
    """u for each row of whole-number gaps, where each action's count has that row's mean."""
    alone = np.empty_like(gaps)
    large = means > _LARGE_MEAN
    cells = 2 * _DEVIATIONS * _levels_per_deviation(gaps.shape[1]) * (gaps.shape[1] + 4)
    for rows, method in ((large, _by_expansion), (~large, _by_table)):
        if rows.any():
            alone[rows] = by_chunks(method, gaps[rows], means[rows], cells)
    return alone


def row_cost(actions: int) -> float:
    return costs.poisson_row(actions * _levels_per_deviation(actions))


def level_range(means: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest counts that matter."""
    spread = _DEVIATIONS * np.sqrt(means)
    return np.maximum(np.floor(means - spread), 0), np.ceil(means + spread) + _EXTRA_LEVELS


def chances(counts: Floats, means: Floats | float) -> Floats:
    """Pr[X = count]."""
    return np.exp(counts * np.log(means) - means - gammaln(counts + 1))


def _levels_per_deviation(actions: int) -> float:
    """The least of N counts is √(2 ln N) times sharper than one count. This many levels give 1e-9."""
    return max(6, 1.6 * math.sqrt(2 * math.log(actions)))


def _sum_over_levels(at_level: Floats, above_level: Floats) -> Floats:
    """Both are rows × actions × levels."""
    np.maximum(above_level, TINY_CHANCE, out=above_level)
    at_level /= above_level
    return (at_level @ above_level.prod(axis=1)[:, :, None])[:, :, 0]


def _by_table(gaps: Floats, means: Floats) -> Floats:
    """u, of shape (rows, actions), from a table of exact Poisson chances for each row. It serves small means."""
    lowest, highest = level_range(means)
    strides = np.maximum(np.floor(np.sqrt(means) / _levels_per_deviation(gaps.shape[1])), 1)
    levels = strides[:, None] * np.arange(((highest - lowest) // strides).max() + 1)

    # Each row's table has an empty slot at either end, for the counts that do not matter.
    width = int((highest - lowest).max()) + 3
    at_count = np.zeros((len(means), width))
    at_count[:, 1:-1] = chances(lowest[:, None] + np.arange(width - 2), means[:, None])
    above_count = np.zeros_like(at_count)
    above_count[:, :-1] = np.cumsum(at_count[:, :0:-1], axis=1)[:, ::-1]
    above_count /= above_count[:, :1].copy()

    slots = np.clip(levels[:, None, :] + (1 - gaps[:, :, None]), 0, width - 1).astype(np.intp)
    slots += width * np.arange(len(means))[:, None, None]
    return strides[:, None] * _sum_over_levels(at_count.take(slots), above_count.take(slots))


def _by_expansion(gaps: Floats, means: Floats) -> Floats:
    """u, of shape (rows, actions), from Temme's expansion of the Poisson chances. It serves large means."""
    stride = 1 / _levels_per_deviation(gaps.shape[1])
    levels = np.arange(-_DEVIATIONS, _DEVIATIONS + stride, stride)
    deviations = np.sqrt(means)[:, None, None]
    alone = np.zeros_like(gaps)
    for some in chunks(len(levels), gaps.size, _MOST_CELLS):
        z = np.maximum(levels[some] - gaps[:, :, None] / deviations, -_DEVIATIONS - 2)
        alone += _sum_over_levels(*_expanded_chances(z, deviations))
    return stride * deviations[:, 0] * alone


def _expanded_chances(z: Floats, deviations: Floats) -> tuple[Floats, Floats]:
    """Pr[X = k] by Stirling's series and Pr[X > k] by Temme's uniform expansion, at k = mean + z deviations."""
    # With k = mean · (1 + δ), w²/2 = k ln(k/mean) − (k − mean), as a series since the two terms cancel.
    delta = z / deviations
    w = z * np.sqrt(1 + delta * (-1 / 3 + delta * (1 / 6 + delta * (-1 / 10 + delta * (1 / 15 - delta / 21)))))
    inverse_root = 1 / (deviations * np.sqrt(1 + delta))
    inverse_count = inverse_root * inverse_root
    leading = np.exp(-0.5 * w * w) * inverse_root / math.sqrt(2 * math.pi)
    eta = w * inverse_root
    at_level = leading * (1 - inverse_count / 12)
    above_level = ndtr(-w) - leading * (2 / 3 - eta * (1 / 12 + eta * (2 / 135)) - inverse_count * (23 / 270))
    return at_level, above_level
