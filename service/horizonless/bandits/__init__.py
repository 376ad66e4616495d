"""Algorithms for when only the chosen action's reward is seen: one module each."""

from horizonless.bandits.base import Bandit, Sums
from horizonless.bandits.caps import limited
from horizonless.bandits.thompson import Thompson
from horizonless.bandits.tracking import Tracking
from horizonless.bandits.tsallis_inf import TsallisInf

AnyBandit = Tracking | Thompson | TsallisInf

__all__ = ["AnyBandit", "Bandit", "Sums", "Thompson", "Tracking", "TsallisInf", "limited"]
