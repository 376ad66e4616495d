"""More than two actions, under a geometric or power-law horizon.

A geometric number of later rounds is Poisson(λ) with λ exponential, and given λ the actions' counts are
independent. So u is one integral over λ of the Poisson answer, taken by the trapezoid rule in ln λ.
"""

import math
from functools import lru_cache

import numpy as np

from horizonless.common.arrays import Floats, by_chunks
from horizonless.common.quadrature import NEGLIGIBLE_E_FOLDS, Rule
from horizonless.core.horizons import Geometric, PowerLaw
from horizonless.core.strategies.minimax import poisson

# The step in ln λ near the typical λ. It widens past _EVEN_E_FOLDS, as the weight fades.
_STEP = 0.28
_EVEN_E_FOLDS = 7
# e^−λ is nothing once λ is e⁴ times its mean.
_EXPONENTIAL_REACH = 4.0

# While each action's mean count is a few times ln N, the least of many counts climbs in visible stairs.
# Extra nodes go there. Without them 200 actions are off by 5e-5; with them, by less than 1e-9.
_STAIRS_MEAN_PER_LOG = 2.0
_STAIRS_WIDTH = 1.3
_STAIRS_NODES_PER_LOG = 9
_FEWEST_STAIRS_NODES = 48

_NEWTON_STEPS = 4


def alone_least(horizon: PowerLaw | Geometric, gaps: Floats, rounds: Floats) -> Floats:
    """u, of shape (games, actions): the chance that each action alone has the least loss when the game ends.

    `gaps` are the losses less the leader's, and `rounds` has each game's present round.
    """
    actions = gaps.shape[1]
    index = _tail_index(horizon)
    stairs = _STAIRS_MEAN_PER_LOG * math.log(actions) * actions

    def average(gaps: Floats, rounds: Floats) -> Floats:
        centres, centre_of = np.unique(np.round(np.log(_typical_total(horizon, rounds) / stairs)), return_inverse=True)
        grids = np.stack([_grid(index, _stairs_nodes(actions), centre) for centre in centres], axis=1)
        logs, steps = grids[:, centre_of]
        totals = stairs * np.exp(logs)

        decays, shares = horizon.decay_mixture(rounds)
        rates = np.expm1(decays)
        densities = (np.exp(-totals[:, :, None] * rates[:, None, :]) @ (shares * rates)[:, :, None])[:, :, 0]
        later = poisson.alone_least(np.repeat(gaps, totals.shape[1], axis=0), totals.ravel() / actions)
        # The change from the present standing vanishes with λ, so the grid can stop short of λ = 0.
        leads = gaps == 0
        now = leads & (leads.sum(axis=1, keepdims=True) == 1)
        change = later.reshape(len(gaps), -1, actions) - now[:, None, :]
        return now + ((densities * totals * steps)[:, None, :] @ change)[:, 0]

    return by_chunks(average, gaps, rounds, _node_count(index, _stairs_nodes(actions)) * (actions + 30))


def cost(horizon: PowerLaw | Geometric, actions: int, rounds: Floats) -> Floats:
    nodes = _node_count(_tail_index(horizon), _stairs_nodes(actions))
    return np.full_like(rounds, nodes * poisson.row_cost(actions))


def _tail_index(horizon: PowerLaw | Geometric) -> float:
    return horizon.exponent - 1 if isinstance(horizon, PowerLaw) else math.inf


def _typical_total(horizon: PowerLaw | Geometric, rounds: Floats) -> Floats:
    if isinstance(horizon, Geometric):
        return np.full_like(rounds, horizon.mean - 1)
    return np.maximum(rounds / (horizon.exponent - 1), 1)


def _ends(index: float) -> Floats:
    """How far ln λ must reach on either side of the typical λ."""
    return np.array([-NEGLIGIBLE_E_FOLDS, NEGLIGIBLE_E_FOLDS / index + min(_EXPONENTIAL_REACH, index)])


def _stairs_nodes(actions: int) -> int:
    return max(_FEWEST_STAIRS_NODES, math.ceil(_STAIRS_NODES_PER_LOG * math.log(actions)))


def _node_count(index: float, stairs_nodes: int) -> int:
    return math.ceil(np.ptp(_even_position(_ends(index), index)[0])) + stairs_nodes


def _even_position(offsets: Floats, index: float) -> Rule:
    """How many nodes lie between the typical λ and each offset from it, and their density there."""
    scale = _EVEN_E_FOLDS / min(index, 1)
    return scale * np.arcsinh(offsets / scale) / _STEP, 1 / (_STEP * np.hypot(1, offsets / scale))


@lru_cache(maxsize=1024)
def _grid(index: float, stairs_nodes: int, centre: float) -> Rule:
    """Nodes in ln λ, counted from the stairs, and the step at each. `centre` is the typical ln λ."""

    def position(logs: Floats) -> Rule:
        count, density = _even_position(logs - centre, index)
        bump = np.tanh(logs / _STAIRS_WIDTH)
        return count + stairs_nodes / 2 * bump, density + stairs_nodes / (2 * _STAIRS_WIDTH) * (1 - bump**2)

    fine = centre + np.interp(np.linspace(0, 1, 500), [0, 1], _ends(index))
    counts = position(fine)[0]
    targets, spacing = np.linspace(counts[0], counts[-1], _node_count(index, stairs_nodes), retstep=True)
    logs = np.interp(targets, counts, fine)
    for _ in range(_NEWTON_STEPS):
        count, density = position(logs)
        logs -= (count - targets) / density
    return logs, spacing / density
