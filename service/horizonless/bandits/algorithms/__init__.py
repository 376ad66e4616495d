"""Algorithms for when only the chosen action's reward is seen: one module or folder for each.

base.py defines what they have in common. caps.py applies the caller's limits to the probabilities of any of them, and
probability_of_best.py is the integral that `thompson` and `tracking` both use.
"""

from horizonless.bandits.algorithms.thompson import Thompson
from horizonless.bandits.algorithms.tracking.algorithm import Tracking
from horizonless.bandits.algorithms.tsallis_inf import TsallisInf

# The routes, the spec and /v1/algorithms find the bandits through this union.
AnyBandit = Tracking | Thompson | TsallisInf
