"""A strategy's exact worst case: the solver's recursion, with P given and not chosen."""

import math

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.core import costs
from horizonless.core.games.loss_space import LossSpace
from horizonless.core.games.states import MOST_ROUNDS, Layer, StateGraph
from horizonless.core.strategies import Decider


class Auditor:
    def __init__(self, space: LossSpace, strategy: Decider, rounds: int) -> None:
        self._game = StateGraph(
            space, np.zeros(space.actions), rounds, strategy.shift_invariant, sort=strategy.symmetric
        )
        self._strategy = strategy

    def cost(self) -> float:
        game = self._game
        if game.rounds > MOST_ROUNDS:
            return math.inf
        deciding = game.state_counts @ self._strategy.cost(game.space.actions, np.arange(1.0, game.rounds + 1))
        return game.cost() + costs.audited_rounds(game.rounds) + float(deciding)

    def audit(self) -> tuple[float, Floats]:
        """The largest regret after the last round, and a sequence of losses that attains it."""
        layers, least = self._game.layers()
        values = -least
        worst_moves = []
        for round, layer in reversed(list(enumerate(layers, start=1))):
            plays = self._strategy.decide(layer.losses, np.full(len(layer.losses), float(round)))
            regrets = plays @ self._game.space.vectors.T + values[layer.following] - layer.shifts
            values = regrets.max(axis=1)
            worst_moves.append(regrets.argmax(axis=1))
        return float(values[0]), self._follow(layers, worst_moves[::-1])

    def _follow(self, layers: list[Layer], worst_moves: list[Ints]) -> Floats:
        """Play the worst moves from the start, and undo the sorting of states."""
        game = self._game
        losses = np.empty((game.rounds, game.space.actions))
        totals = np.zeros(game.space.actions, dtype=np.int64)
        state = 0
        for row, layer, moves in zip(losses, layers, worst_moves, strict=True):
            order = game.order(totals)
            move = moves[state]
            row[order] = game.space.vectors[move]
            totals[order] += game.moves[move]
            state = layer.following[state, move]
        return losses
