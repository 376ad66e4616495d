"""The value of a game and an optimal play:

V_t(M) = min_P max_Z [ P·Z − q_t min(M+Z) + (1 − q_t) V_{t+1}(M+Z) ],  q_t = Pr[T = t | T ≥ t].
"""

import math

import numpy as np

from horizonless.common.arrays import Floats, chunks, normalised
from horizonless.common.costs import memory_cost
from horizonless.core import costs
from horizonless.core.games.loss_space import LossSpace
from horizonless.core.games.states import MOST_ROUNDS, StateGraph
from horizonless.core.horizons import Finite

# Setting up a programme costs more than solving a state, so states are solved together.
_PROGRAMME_CELLS = 4000
# HiGHS's tightest. Its defaults would allow 1e-7 a round.
_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10, "presolve": False}


class Solver:
    def __init__(self, space: LossSpace, losses: Floats, round: int, horizon: Finite) -> None:
        self._game = StateGraph(space, losses, int(horizon.last) - round + 1, shift=True, cap=True)
        self._round = round
        self._horizon = horizon

    def cost(self) -> float:
        game = self._game
        if game.rounds > MOST_ROUNDS:
            return math.inf
        moves = game.space.size
        actions = game.space.actions
        solving = costs.linear_programmes(game.rounds, float(game.state_counts.sum()), moves, actions)
        return game.cost() + max(solving, memory_cost(moves * (1200 + 120 * actions)))

    def solve(self) -> tuple[float, Floats]:
        game = self._game
        layers, values = game.layers()
        for played, layer in reversed(list(enumerate(layers))):
            # A merged state's least loss is 0, so stopping there is worth 0.
            going_on = 1 - self._horizon.stop_chance(self._round + played)
            plays, values = _minimax(game.space.vectors, going_on * values[layer.following] - layer.shifts)

        play = np.empty(game.space.actions)
        play[game.order(game.start)] = plays[0]
        if game.space.symmetric:
            # Optimal plays form a convex set, so tied actions can share their weight.
            _, group = np.unique(game.start, return_inverse=True)
            play = (np.bincount(group, play) / np.bincount(group))[group]
        return float(values[0] - game.start.min()), play


def _minimax(vectors: Floats, futures: Floats) -> tuple[Floats, Floats]:
    """For each row of `futures`, the P that minimises max_Z P·Z + future[Z], and that minimum."""
    # They take longer to import than all the rest of the core.
    from scipy import sparse
    from scipy.optimize import linprog

    moves, actions = vectors.shape
    plays = np.empty((len(futures), actions))
    # A state's variables are P and then v, with P·Z − v ≤ −future[Z] for each Z.
    is_value = np.append(np.zeros(actions), 1)
    for states in chunks(len(futures), (moves + 1) * (actions + 1), _PROGRAMME_CELLS):
        lagging = futures[states].max(axis=1, keepdims=True) - futures[states]
        one_block_a_state = sparse.eye_array(len(lagging))
        result = linprog(
            np.tile(is_value, len(lagging)),
            A_ub=sparse.kron(one_block_a_state, np.hstack([vectors, -np.ones((moves, 1))]), format="coo"),
            b_ub=lagging.ravel(),
            A_eq=sparse.kron(one_block_a_state, 1 - is_value[None], format="coo"),
            b_eq=np.ones(len(lagging)),
            method="highs-ds",
            options=_OPTIONS,
        )
        if not result.success:
            raise RuntimeError(f"A linear programme failed: {result.message}")
        plays[states] = normalised(np.maximum(result.x.reshape(-1, actions + 1)[:, :actions], 0))
    return plays, (plays @ vectors.T + futures).max(axis=1)
