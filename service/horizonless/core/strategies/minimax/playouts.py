"""The paper's own method: play the rest of the game at random."""

import numpy as np
from numpy.random import RandomState

from horizonless.common.arrays import Floats

# numpy's binomial works in floats. Past this many rounds a normal count is the closer one, within 1e-7.
_MOST_EXACT_ROUNDS = 1e14


def random_playouts(gaps: Floats, later_rounds: Floats, random: RandomState) -> Floats:
    """For each playout, 1/N + min(M + X + e_i) less the mean of that over i, where X is multinomial."""
    actions = len(gaps)
    draws = len(later_rounds)
    totals = np.empty((draws, actions))
    remaining = np.minimum(later_rounds, _MOST_EXACT_ROUNDS).astype(np.int64)
    for action in range(actions - 1):
        taken = random.binomial(remaining, 1 / (actions - action))
        totals[:, action] = taken
        remaining -= taken
    totals[:, -1] = remaining
    long = later_rounds > _MOST_EXACT_ROUNDS
    totals[long] = np.sqrt(later_rounds[long, None] / actions) * random.standard_normal((long.sum(), actions))
    totals += gaps

    least, second = np.partition(totals, 1, axis=1)[:, :2].T
    lead = np.minimum(second - least, 1)
    playouts = np.repeat((1 - lead)[:, None] / actions, actions, axis=1)
    playouts[np.arange(draws), totals.argmin(axis=1)] += lead
    return playouts
