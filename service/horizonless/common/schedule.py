"""When outcomes become known."""

from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Ints


class Schedule(NamedTuple):
    """Outcomes come in blocks of `update_every` rounds, each `delay` rounds late."""

    update_every: int = 1
    delay: int = 0

    def known(self, count: int) -> Ints:
        """For each of `count` rounds, how many outcomes have been learned when it is predicted."""
        return self.revealed(np.arange(count) - self.delay)

    def revealed(self, due: Ints) -> Ints:
        """How many outcomes are known, where `due` of them are past their delay. Only whole blocks are revealed."""
        return np.maximum(due, 0) // self.update_every * self.update_every


UNDELAYED = Schedule()
