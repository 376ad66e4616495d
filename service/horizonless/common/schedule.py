"""When outcomes become known."""

from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Ints


class Schedule(NamedTuple):
    """Outcomes come in blocks of `update_every` rounds, each `delay` rounds late."""

    update_every: int = 1
    delay: int = 0

    def known(self, count: int) -> Ints:
        """How many rounds have been learned when each is issued."""
        return self.revealed(np.arange(count) - self.delay)

    def revealed(self, due: Ints) -> Ints:
        """Of the outcomes that are no longer delayed, those in whole blocks."""
        return np.maximum(due, 0) // self.update_every * self.update_every


UNDELAYED = Schedule()
