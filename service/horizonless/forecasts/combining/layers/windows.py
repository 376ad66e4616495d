"""The clock cut into windows, so that what has a cell for each expert is held for only a few rows at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, chunks
from horizonless.forecasts.combining.losses import RowLoss
from horizonless.forecasts.combining.timeline import Turns
from horizonless.learners.kernels.shared import Clock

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
