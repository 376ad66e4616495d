"""Which rows are known to which. Each row is issued, and later learned from what was issued."""

from typing import NamedTuple

import numpy as np

from horizonless.arrays import Ints
from horizonless.learners.kernels.shared import Clock


def wound(known: Ints, lesson_starts: Ints) -> Clock:
    """A turn for each lesson, and before it the rows that do not know that lesson yet.

    `known` counts the lessons that each row may use, and never falls. `lesson_starts` ends with the number of rows.
    """
    return Clock(np.searchsorted(known, np.arange(len(lesson_starts))), lesson_starts)


def for_one_issued_row() -> Clock:
    """A ticket's: the row was issued in an earlier call."""
    return Clock(np.array([1, 1]), np.array([0, 1]))


class Schedule(NamedTuple):
    """Outcomes come in blocks of `update_every` rounds, each `delay` rounds late."""

    update_every: int = 1
    delay: int = 0

    def known(self, count: int) -> Ints:
        """How many rounds have been learned when each is issued."""
        return self.revealed(np.arange(count) - self.delay)

    def revealed(self, due: Ints) -> Ints:
        """Of the outcomes that are no longer delayed, those in whole blocks."""
        revealed: Ints = np.maximum(due, 0) // self.update_every * self.update_every
        return revealed

    def clock(self, count: int) -> Clock:
        return wound(self.known(count), np.arange(count + 1))


PROMPT = Schedule()
