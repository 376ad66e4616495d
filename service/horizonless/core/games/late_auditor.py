"""The exact worst case of a strategy that learns each round's losses a fixed number of rounds late.

A state is the sums that the strategy has seen, and a queue of the moves that it has yet to see, oldest first, as the
digits of one number. Regret against one action adds up round by round, so a move that is never seen joins no queue.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import Floats, gaps_to_leader
from horizonless.common.costs import memory_cost
from horizonless.core import costs
from horizonless.core.games.loss_space import ListedSpace, LossSpace
from horizonless.core.games.states import MOST_ROUNDS, Layer, StateGraph
from horizonless.core.strategies import Decider

# The moves are listed to estimate the cost, so a larger space is refused with no estimate.
_MOST_CELLS = 10**5

Moves = NDArray[np.unsignedinteger]


class LateAuditor:
    """For a strategy that reads only the gaps between the sums."""

    def __init__(self, space: LossSpace, strategy: Decider, rounds: int, delay: int) -> None:
        self._space = space
        self._strategy = strategy
        self._rounds = rounds
        self._delay = min(delay, rounds)
        self._ever_seen = max(rounds - 1 - delay, 0)
        self._comparators = range(1 if space.symmetric and strategy.symmetric else space.actions)

    def cost(self) -> float:
        if self._rounds > MOST_ROUNDS or self._space.size * self._space.actions > _MOST_CELLS:
            return math.inf
        rounds = np.arange(1.0, self._rounds + 1)
        moves = float(self._game.space.size)
        seen = np.maximum(rounds - 1 - self._delay, 0)
        sums = self._game.state_counts[seen.astype(int)]
        with np.errstate(over="ignore"):
            states = sums * moves ** (np.minimum(rounds - 1, self._ever_seen) - seen)
            work = costs.late_states(self._rounds, float(states.sum()) * moves)
            kept = float(2 * states.sum() + 32 * moves * states.max() + 8 * self._space.actions * sums.sum())
        deciding = float(sums @ self._strategy.cost(self._space.actions, rounds)) + costs.audited_rounds(self._rounds)
        return self._game.cost() + max(deciding + len(self._comparators) * work, memory_cost(kept))

    def audit(self) -> tuple[float, Floats]:
        """The largest regret after the last round, and a sequence of losses that attains it."""
        by_sums = self._game.layers()[0]
        layers = [by_sums[max(round - 1 - self._delay, 0)] for round in range(1, self._rounds + 1)]
        plays = [self._strategy.decide(x.losses, np.full(len(x.losses), t)) for t, x in enumerate(layers, start=1)]
        return max(
            (self._worst_against(comparator, layers, plays) for comparator in self._comparators),
            key=lambda found: found[0],
        )

    @cached_property
    def _game(self) -> StateGraph:
        """Moves that differ by the same loss for every action are one."""
        vectors = self._space.vectors
        distinct = vectors[np.unique(gaps_to_leader(vectors), axis=0, return_index=True)[1]]
        return StateGraph(
            ListedSpace(distinct), np.zeros(self._space.actions), self._ever_seen + 1, shift=True, sort=False
        )

    def _worst_against(self, comparator: int, layers: list[Layer], plays: list[Floats]) -> tuple[float, Floats]:
        """The largest regret against one action, and a sequence of losses that attains it, by backward induction.

        `values` holds the most regret still to be gained, with a row for each state of the sums that the strategy has
        seen, and a column for each queue of moves that it has yet to see. `plays` has its probabilities for each round
        and state.
        """
        vectors = self._game.space.vectors
        values = np.zeros((len(plays[-1]), 1))
        worst_moves = list[Moves]()
        for round in range(self._rounds, 0, -1):
            regrets = plays[round - 1] @ vectors.T - vectors[:, comparator]
            if self._delay < round < self._rounds:
                values = values[layers[round - 1].following].reshape(len(regrets), -1)
            if round <= self._ever_seen:
                by_move = values.reshape(len(regrets), -1, len(vectors)) + regrets[:, None, :]
                moves = by_move.argmax(axis=2)
                values = np.take_along_axis(by_move, moves[:, :, None], axis=2)[:, :, 0]
            else:
                moves = regrets.argmax(axis=1)[:, None]
                values = values + regrets.max(axis=1)[:, None]
            worst_moves.append(moves.astype(np.min_scalar_type(len(vectors))))
        return float(values[0, 0]), vectors[self._worst_sequence(layers, worst_moves[::-1])]

    def _worst_sequence(self, layers: list[Layer], worst_moves: list[Moves]) -> list[int]:
        """Plays the `worst_moves` forward from the start, and returns the move of each round.

        The queue of unseen moves is kept as one number, with a digit for each move.
        """
        played = list[int]()
        state = 0
        queue = 0
        count = len(self._game.space.vectors)
        for round, (layer, moves) in enumerate(zip(layers, worst_moves, strict=True), start=1):
            played.append(int(moves[state, queue if round <= self._ever_seen else 0]))
            if round <= self._ever_seen:
                queue = (queue * count + played[-1]) % count ** min(round, self._delay)
            if self._delay < round < self._rounds:
                state = layer.following[state, played[round - 1 - self._delay]]
        return played
