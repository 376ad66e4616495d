"""Algorithms for when only the chosen action's reward is seen: one module or folder each."""

from horizonless.bandits.algorithms.base import Allocation, Bandit, Sums
from horizonless.bandits.algorithms.caps import max_reallocations, with_floor_and_caps
from horizonless.bandits.algorithms.thompson import Thompson
from horizonless.bandits.algorithms.tracking.algorithm import Tracking
from horizonless.bandits.algorithms.tsallis_inf import TsallisInf

AnyBandit = Tracking | Thompson | TsallisInf

__all__ = [
    "Allocation",
    "AnyBandit",
    "Bandit",
    "Sums",
    "Thompson",
    "Tracking",
    "TsallisInf",
    "max_reallocations",
    "with_floor_and_caps",
]
