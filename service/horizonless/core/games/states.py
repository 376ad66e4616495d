"""The states that a game can reach, round by round, with equivalent ones merged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import comb

from horizonless.common.arrays import Floats, Ints, gaps_to_leader
from horizonless.common.costs import memory_cost
from horizonless.core import costs
from horizonless.core.games.loss_space import LossSpace, common_grid

# Longer games are refused with no estimate, since one takes a step for each round.
MOST_ROUNDS = 10**5

# Partitions into more parts than this are past any limit, so they need not be counted.
_MOST_PARTS = 100


@dataclass(frozen=True)
class Layer:
    """One round. `following[state, move]` is a state of the next round, less `shifts[state, move]`."""

    losses: Floats
    following: Ints
    shifts: Floats


@dataclass(frozen=True)
class StateGraph:
    """The states of a game of `rounds` rounds, from the cumulative losses `start`.

    With `sort`, states are sorted if the space is symmetric. With `shift`, their least loss is 0. With `cap`, a gap
    too wide to close is cut to the rounds left, which suits a value but not a strategy that reads the gap.
    """

    space: LossSpace
    start: Floats
    rounds: int
    shift: bool
    cap: bool = False
    sort: bool = True

    @property
    def _is_sorted(self) -> bool:
        return self.sort and self.space.symmetric

    @cached_property
    def _gaps(self) -> Floats:
        return np.minimum(gaps_to_leader(self.start), self.rounds)

    @cached_property
    def grid(self) -> int:
        return common_grid(self._gaps, self.space.grid)

    @cached_property
    def moves(self) -> Ints:
        return np.round(self.space.vectors * self.grid).astype(np.int64)

    def order(self, losses: Floats | Ints) -> Ints:
        """Which action stands at each place of the merged state."""
        return np.argsort(losses, kind="stable") if self._is_sorted else np.arange(len(losses))

    def layers(self) -> tuple[list[Layer], Floats]:
        """Each round's layer, and the least loss of each final state."""
        states = np.round(self._gaps[self.order(self._gaps)] * self.grid).astype(np.int64)[None]
        layers = []
        for left in reversed(range(self.rounds)):
            reached = (states[:, None, :] + self.moves).reshape(-1, self.space.actions)
            if self._is_sorted:
                reached.sort(axis=1)
            shifts = reached.min(axis=1) * self.shift
            reached -= shifts[:, None]
            if self.cap:
                np.minimum(reached, left * self.grid, out=reached)
            distinct, following = _merge(reached)
            shape = (len(states), -1)
            layers.append(Layer(states / self.grid, following.reshape(shape), shifts.reshape(shape) / self.grid))
            states = distinct
        return layers, states.min(axis=1) / self.grid

    @cached_property
    def state_counts(self) -> Floats:
        """The most states that each round can have, counted without listing them."""
        space = self.space
        actions = self.space.actions
        played = np.arange(self.rounds, dtype=float)
        reach = played * space.grid
        with np.errstate(over="ignore"):
            # Multisets of moves, and points of the grid. With `shift`, some coordinate of a point is 0.
            points = actions * (reach + 1) ** (actions - 1) if self.shift else (reach + 1) ** actions
            counts: Floats = np.minimum(comb(played + space.size - 1, played), points)
            if self._is_sorted and self.grid == space.grid:
                widest = reach + self._gaps.max() * space.grid
                if self.cap:
                    widest = np.minimum(widest, (self.rounds - played) * space.grid)
                free = actions - self.shift
                counts = np.minimum(counts, comb(widest + free, free))
            if self._is_sorted and space.one_odd and not self._gaps.any():
                counts = np.minimum(counts, _partitions(self.rounds, actions))
        return np.minimum(counts, 1e30)

    def cost(self) -> float:
        """Seconds for `layers`, or the cost of their memory if that is more."""
        moves = self.state_counts * self.space.size
        actions = self.space.actions
        seconds = costs.game_layers(self.rounds, float(moves.sum()), actions)
        kept = float(16 * moves.sum() + 8 * actions * self.state_counts.sum())
        return max(seconds, memory_cost(kept + float(moves.max()) * (50 + 56 * actions)))


def _merge(states: Ints) -> tuple[Ints, Ints]:
    """The distinct rows, and where each row went."""
    radix = int(states.max()) + 1
    width = states.shape[1]
    if width < 63 and radix**width < 2**63:
        keys = states @ radix ** np.arange(width)
    else:
        keys = states.view(f"V{8 * width}")[:, 0]
    _, first, slots = np.unique(keys, return_index=True, return_inverse=True)
    return states[first], slots


def _partitions(count: int, parts: int) -> Floats:
    """For each k below `count`, the ways to write k as a sum of at most `parts` whole numbers."""
    ways = np.zeros(count)
    ways[0] = 1
    for part in range(1, min(parts, _MOST_PARTS) + 1):
        ways = np.pad(ways, (0, -count % part)).reshape(-1, part).cumsum(axis=0).ravel()[:count]
    return ways
