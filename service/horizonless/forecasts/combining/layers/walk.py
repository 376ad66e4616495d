"""The clock as the layers walk it: in each turn some rows are issued, and then one update is learned."""

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.compiled import inner, kernel
from horizonless.forecasts.combining.timeline import Turns


@inner
def each_turn(turns: Turns) -> range:
    return range(len(turns.clock.issued) - 1)


@inner
def issued_in(turns: Turns, turn: int) -> range:
    return range(turns.clock.issued[turn], turns.clock.issued[turn + 1])


@kernel
def learned_in(turns: Turns, turn: int) -> Ints:
    """A kernel only because an inner function cannot return a slice."""
    return turns.rows[turns.clock.learned[turn] : turns.clock.learned[turn + 1]]


@inner
def is_first_in_update(last_turns: Ints, copy: int, turn: int) -> bool:
    """True once for each copy of a learner that has a row in this update. `last_turns` starts as zeros."""
    first: bool = last_turns[copy] != turn + 1
    last_turns[copy] = turn + 1
    return first


@inner
def is_as_before(present: Flags, row: int, before: int) -> bool:
    """Whether the same experts are present as in an earlier row. `before` is −1 if there is none."""
    if before < 0:
        return False
    same = True
    for i in range(present.shape[1]):
        same &= present[row, i] == present[before, i]
    return same


def copies(scope: Ints) -> int:
    return int(scope.max()) + 1


def faded_sums(turns: Turns, scope: Ints, values: Floats, forget: float) -> tuple[Floats, Floats]:
    """As each row is issued: the sum of the values learned in its scope, and their count, both faded by update."""
    sums = np.empty(len(scope))
    counts = np.empty(len(scope))
    _fade(turns, scope, values, 1.0 - forget, np.zeros((copies(scope), 2)), np.zeros(copies(scope), int), sums, counts)
    return sums, counts


@kernel
def _fade(
    turns: Turns, scope: Ints, values: Floats, keep: float, held: Floats, last_turns: Ints, sums: Floats, counts: Floats
) -> None:
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            sums[row] = held[scope[row], 0]
            counts[row] = held[scope[row], 1]
        for row in learned_in(turns, turn):
            copy = scope[row]
            fade = keep if is_first_in_update(last_turns, copy, turn) else 1.0
            held[copy, 0] = held[copy, 0] * fade + values[row]
            held[copy, 1] = held[copy, 1] * fade + 1
