"""The clock as the layers walk it: in each turn some rows are issued, and then one update is learned."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, chunks
from horizonless.common.compiled import inner, kernel
from horizonless.forecasts.combining.losses import RowLoss
from horizonless.forecasts.combining.timeline import Turns
from horizonless.learners.kernels.shared import Clock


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


# Two megabytes of floats: each step on a window repays its call and its thread, and finds it in the processor's cache.
WINDOW_CELLS = 2**18


class Window(NamedTuple):
    """Some rows in a row, and the whole updates that come due while they are issued."""

    issued: slice
    learned: Ints
    # These count along the two above, from 0.
    turns: Turns
    first_turn: int


class Record(NamedTuple):
    """What forecasts are judged by, in a window's learned rows: their errors in units, under a loss."""

    errors: Floats
    present: Flags
    loss: RowLoss


class Scope(NamedTuple):
    """Which copy of a learner each of a window's rows belongs to."""

    issued: Ints
    learned: Ints

    @classmethod
    def of(cls, scope: Ints, window: Window) -> "Scope":
        return cls(scope[window.issued], scope[window.learned])


def windows(turns: Turns, width: int) -> Iterator[Window]:
    """Updates that no row may use are in none."""
    (issued, learned) = turns.clock
    first = 0
    for rows in chunks(count := int(issued[-1]), width, WINDOW_CELLS):
        start = rows.start
        stop = min(rows.stop, count)
        last = int(issued.searchsorted(stop - 1, side="right")) - 1
        clock = Clock(
            issued[first : last + 2].clip(start, stop) - start,
            np.minimum(learned[first : last + 2], learned[last]) - learned[first],
        )
        due = turns.rows[learned[first] : learned[last]]
        yield Window(slice(start, stop), due, Turns(clock, np.arange(len(due))), first)
        first = last
