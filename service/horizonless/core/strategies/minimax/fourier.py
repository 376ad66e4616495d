"""The Poisson answer conditioned on a total of n, by Fourier inversion.

Totals are grouped in bands four deviations wide. One transform, at the band's middle, serves them all.
"""

import math

import numpy as np

from horizonless.common.arrays import Floats, Ints, chunks
from horizonless.core import costs
from horizonless.core.strategies.minimax import poisson

# Totals this many deviations apart share their angles. Two to the band's edge and seven more give 1e-10.
_PERIOD_DEVIATIONS = 9.5
_PERIOD_EXTRA = 16
# An angle whose transform is surely below this moves no probability by 1e-9.
_NEGLIGIBLE_TRANSFORM = 1e-13


def band_of(totals: Floats) -> Ints:
    return (np.sqrt(totals) // 2).astype(np.int64)


def band_cost(actions: int, bands: Ints) -> Floats:
    """Seconds for one game in each band."""
    middles = (2.0 * bands + 1) ** 2
    lowest, highest = poisson.level_range(middles / actions)
    cells = _angle_count(actions, middles) * (highest - lowest + 1)
    return costs.fourier_band(cells, actions)


def alone_least(gaps: Floats, band: int, totals: Floats, weights: Floats) -> Floats:
    """Σ_n weights[game, n] · u(n), over the `totals` n of one band."""
    actions = gaps.shape[1]
    middle = np.array([(2.0 * band + 1) ** 2])
    period = _period(middle)[0]
    angles = 2 * math.pi / period * np.arange(_angle_count(actions, middle)[0])
    # The period is odd, so each angle but 0 stands for its mirror image too.
    mirrored = np.where(angles > 0, 2, 1) / period
    inversion = (weights / poisson.chances(totals, middle)) @ np.exp(-1j * np.outer(totals, angles)) * mirrored

    lowest, highest = poisson.level_range(middle / actions)
    counts = np.arange(lowest[0], highest[0] + 1)
    chances = poisson.chances(counts, middle / actions)
    alone = np.zeros_like(gaps)
    for some in chunks(len(angles), actions * len(counts)):
        # Slot 0 stands for every count below the lowest.
        at_count = np.pad(chances[:, None] * np.exp(1j * np.outer(counts, angles[some])), ((1, 0), (0, 0)))
        above_count = np.full_like(at_count, poisson.TINY_CHANCE)
        above_count[:-1] += np.cumsum(at_count[:0:-1], axis=0)[::-1]
        above_count[above_count == 0] = poisson.TINY_CHANCE
        hazards = at_count / above_count
        for games in chunks(len(gaps), actions * at_count.size):
            slots = np.maximum(np.arange(1, len(counts) + 1) - gaps[games, :, None], 0).astype(np.intp)
            all_above = above_count[slots].prod(axis=1) * inversion[games, None, some]
            terms = hazards[slots].reshape(len(slots), actions, -1) @ all_above.reshape(len(slots), -1, 1)
            alone[games] += terms[:, :, 0].real
    return alone


def _period(middles: Floats) -> Floats:
    return (_PERIOD_DEVIATIONS * np.sqrt(middles) + _PERIOD_EXTRA) // 2 * 2 + 1


def _angle_count(actions: int, middles: Floats) -> Floats:
    """How many angles from 0 on can matter.

    Each of the other N − 1 actions multiplies the transform at θ by at most
    exp(−2μ sin²(θ/2)) + max Pr[X = k] / sin(θ/2), and no chance of a Poisson(μ) exceeds 1/√(2eμ).
    """
    half_factor = _NEGLIGIBLE_TRANSFORM ** (1 / (actions - 1)) / 2
    means = middles / actions
    sine = np.maximum(np.sqrt(-math.log(half_factor) / (2 * means)), 1 / np.sqrt(2 * math.e * means) / half_factor)
    return np.floor(np.arcsin(np.minimum(sine, 1)) / math.pi * _period(middles)) + 1
