"""What every bandit offers. It turns the caller's sums into probabilities, and knows nothing of names or draws."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple

from horizonless.common.algorithm import Algorithm
from horizonless.common.arrays import Flags, Floats, Ints

SumName = Literal["reward", "weighted_loss"]
# The mass on each side of an estimate's credible interval.
TAIL = 0.05


class Sums(NamedTuple):
    """A row an arm and a column a period, oldest first. One pull's reward is scaled to lie in [0, 1]."""

    pulls: Floats
    rewards: Floats
    # The mean and the variance of a period's rewards, in units of the range's width. Unlike `rewards`, the means keep
    # the caller's 0, so that a wide range costs them no digits. `low` is the range's lower end on that scale.
    means: Floats
    # None if every reward lay at an end of the range.
    variances: Floats | None
    low: float
    # In the caller's units, in which the range has this width. Only their gaps are sure to stay finite when scaled.
    weighted_losses: Floats
    width: float
    # False for plain numbers, which say nothing of when an arm joined.
    are_by_period: bool


class Allocation(NamedTuple):
    # The probabilities of the arms at these places, if no other were on offer.
    probabilities_among: Callable[[Ints], Floats]
    # The most that each arm should get, whatever the caller's caps.
    ceilings: Floats | float = 1.0
    # For each arm: its mean now, and the ends of a credible interval, scaled as the rewards are.
    estimates: Floats | None = None
    # By arm and period: the sums that were left out, since their rewards seem not to have been recorded.
    ignored: Flags | None = None


class Bandit(Algorithm):
    # The sum that it needs beside the pulls.
    reads: ClassVar[SumName]

    @abstractmethod
    def cost(self, arms: int, periods: int) -> float:
        """The seconds that a decision among all the arms takes, at the rates of costs.py."""

    @abstractmethod
    def decide(self, sums: Sums) -> Allocation: ...

    def bound(self, sums: Sums) -> float | None:
        """The most expected regret after these pulls."""
        return None
