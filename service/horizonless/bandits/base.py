"""What every bandit offers. It turns the caller's sums into probabilities, and knows nothing of names or draws."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

from horizonless.algorithm import Algorithm
from horizonless.arrays import Floats


class Sums(NamedTuple):
    """For each arm, scaled so that one pull's reward lies in [0, 1]."""

    pulls: Floats
    rewards: Floats
    # Less the least of them, which changes no probability.
    weighted_losses: Floats


class Bandit(Algorithm):
    # The sum that it needs beside the pulls.
    reads: ClassVar[str]

    @abstractmethod
    def cost(self, arms: int) -> float: ...

    @abstractmethod
    def decide(self, sums: Sums) -> Floats: ...

    def bound(self, sums: Sums) -> float | None:
        """The most expected regret after these pulls."""
        return None
