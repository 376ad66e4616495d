"""Algorithms for when only the chosen action's reward is seen: one module each."""

from horizonless.bandits.algorithms.base import Bandit, Decision, Sums
from horizonless.bandits.algorithms.caps import limited, most_repeats
from horizonless.bandits.algorithms.thompson import Thompson
from horizonless.bandits.algorithms.tracking.algorithm import Tracking
from horizonless.bandits.algorithms.tsallis_inf import TsallisInf

AnyBandit = Tracking | Thompson | TsallisInf

__all__ = ["AnyBandit", "Bandit", "Decision", "Sums", "Thompson", "Tracking", "TsallisInf", "limited", "most_repeats"]
