"""More than two actions, under a horizon of finitely many rounds.

n later rounds are independent Poisson counts conditioned on a total of n. For small n the conditioning is
a Fourier inversion; for large n it is a correction to the unconditioned answer.
"""

import math

import numpy as np

from horizonless.common.arrays import Floats, Ints, by_chunks
from horizonless.core.horizons import Finite
from horizonless.core.strategies.minimax import fourier, poisson

# From this many later rounds on, the correction is good to 1e-9. What it leaves out falls as 1/n².
_FAR = 150**2
# With fewer rounds than this for each action, the Poisson answer is not smooth enough to correct.
_FAR_PER_ACTION = 80

_STENCIL = np.arange(-2.0, 3.0)
_SECOND, _THIRD, _FOURTH = np.array([[0, 1, -2, 1, 0], [-0.5, 1, 0, -1, 0.5], [1, -4, 6, -4, 1]])


def alone_least(horizon: Finite, gaps: Floats, rounds: Floats) -> Floats:
    def average(gaps: Floats, rounds: Floats) -> Floats:
        horizons, all_weights = horizon.atoms(rounds)
        games, atoms = np.nonzero(all_weights)
        later = horizons[games, atoms] - rounds[games]
        weights = all_weights[games, atoms]
        far = later >= _far_from(gaps.shape[1])
        mean = _near(gaps, games[~far], later[~far], weights[~far])
        if far.any():
            alone = by_chunks(_far, gaps[games[far]], later[far], len(_STENCIL) * gaps.shape[1])
            np.add.at(mean, games[far], weights[far, None] * alone)
        return mean

    return by_chunks(average, gaps, rounds, gaps.shape[1] * horizon.atom_count(rounds).max())


def cost(horizon: Finite, actions: int, rounds: Floats) -> Floats:
    """An upper estimate from the number of possible horizons and the two ends of their range."""
    count = horizon.atom_count(rounds)
    far_from = _far_from(actions)
    fewest = horizon.earliest(rounds) - rounds
    most = horizon.latest(rounds) - rounds
    far = np.clip(most - far_from + 1, 0, count)
    low, high = (fourier.band_of(np.minimum(later, far_from - 1)) for later in (fewest, most))
    band_costs = fourier.band_cost(actions, np.arange(high.max() + 1))
    running = np.cumsum(band_costs)
    near = np.minimum(running[high] - running[low] + band_costs[low], count * band_costs[high])
    return near * (fewest < far_from) + far * len(_STENCIL) * poisson.row_cost(actions)


def _far_from(actions: int) -> int:
    return max(_FAR, _FAR_PER_ACTION * actions)


def _near(gaps: Floats, games: Ints, later: Floats, weights: Floats) -> Floats:
    mean = np.zeros_like(gaps)
    bands = fourier.band_of(later)
    for band in np.unique(bands):
        inside = bands == band
        rows, row_of = np.unique(games[inside], return_inverse=True)
        totals, total_of = np.unique(later[inside], return_inverse=True)
        table = np.zeros((len(rows), len(totals)))
        table[row_of, total_of] = weights[inside]
        mean[rows] += fourier.alone_least(gaps[rows], int(band), totals, table)
    return mean


def _far(gaps: Floats, later: Floats) -> Floats:
    """g − (n/2) g″ + (n/3) g‴ + (n²/8) g⁗ at λ = n, where g is the Poisson answer. Steps are √n."""
    actions = gaps.shape[1]
    step = np.sqrt(later)[:, None]
    means = (later[:, None] + step * _STENCIL) / actions
    nearby = poisson.alone_least(np.repeat(gaps, len(_STENCIL), axis=0), means.ravel())
    weights = (_STENCIL == 0) - _SECOND / 2 + _THIRD / (3 * step) + _FOURTH / 6
    alone: Floats = (weights[:, None, :] @ nearby.reshape(len(gaps), -1, actions))[:, 0]
    return alone + _three_way_tie(gaps, later) if actions == 3 else alone


def _three_way_tie(gaps: Floats, later: Floats) -> Floats:
    """The part of u with period 3 in n, less what all actions share. No smooth function of n has it.

    Three actions can all tie only when their total loss is a multiple of 3. The effect is of order n^(−3/2),
    and of order 1/n² or less with more actions.
    """
    variance = later[:, None] / 3
    leads = gaps.mean(axis=1, keepdims=True) - gaps
    tie = math.sqrt(3) / (2 * math.pi * variance) * np.exp(-(leads**2).sum(axis=1, keepdims=True) / (2 * variance))
    phase = np.array([1, -1, 0])[((later + gaps.sum(axis=1)) % 3).astype(int)]
    return phase[:, None] * tie * leads / (9 * variance)
