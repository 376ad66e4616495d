"""The interface of a bandit: it turns the caller's sums into probabilities, and knows nothing of names or draws.

The caller may split its sums into *periods*, such as hours, so that a bandit can see how the rewards change.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple

from horizonless.common.algorithm import Algorithm
from horizonless.common.arrays import Flags, Floats, Ints

SumName = Literal["reward", "weighted_loss"]
# The probability on each side of an estimate's credible interval, which is thus a 90% interval.
TAIL = 0.05


class Sums(NamedTuple):
    """The caller's sums, once checked. Each array is (arms, periods), with the oldest period first."""

    pulls: Floats
    # The sum of a period's rewards, each scaled so that the caller's range is [0, 1].
    rewards: Floats
    # The mean of a period's rewards, divided by the range's width. Unlike `rewards`, it is not shifted by the range's
    # lower end, because with a very wide range that shift would round away the differences between arms.
    means: Floats
    # The variance of a period's rewards, on the scale of `means`. None if every reward lay at an end of the range, as
    # clicks do.
    variances: Floats | None
    # The range's lower end, on the scale of `means`.
    low: float
    # Σ (high − reward) / probability, in the caller's units. Dividing these by a tiny width could overflow, so the
    # bandit scales only their differences.
    weighted_losses: Floats
    # The range's width, in the caller's units.
    width: float
    # False if the caller sent one number for each sum, which says nothing of when an arm joined.
    are_by_period: bool


class Allocation(NamedTuple):
    """How a bandit would share out the traffic, before the caller's floor and caps."""

    # Takes the indices of some arms, and returns their probabilities if only those were on offer.
    probabilities_among: Callable[[Ints], Floats]
    # (arms,): the highest probability that the bandit itself allows each arm, to hold back arms of which little is
    # known. They are called *ceilings*, to tell them from the caller's *caps*.
    ceilings: Floats | float = 1.0
    # (arms, 3): each arm's mean now, and the two ends of its credible interval, with the range scaled to [0, 1].
    estimates: Floats | None = None
    # (arms, periods): the sums that were left out, because their rewards seem not to have been recorded.
    ignored: Flags | None = None


class Bandit(Algorithm):
    # The field of an arm that the algorithm needs beside `pulls`.
    reads: ClassVar[SumName]

    @abstractmethod
    def cost(self, arms: int, periods: int) -> float:
        """The estimated seconds to decide once among all the arms, at the rates of bandits/costs.py."""

    @abstractmethod
    def decide(self, sums: Sums) -> Allocation:
        """How to share out the next pulls among the arms, given their sums so far."""

    def bound(self, sums: Sums) -> float | None:
        """A bound on the expected regret after these pulls, for rewards in [0, 1]. None if there is none."""
        return None
