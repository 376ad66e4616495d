"""The best strategy for two actions at every stopping time."""

import math
from typing import ClassVar, Literal

import numpy as np
from scipy.special import erfi

from horizonless import prices
from horizonless.arrays import Floats
from horizonless.errors import Refusal
from horizonless.quadrature import gauss_legendre
from horizonless.strategies.base import Bound, Strategy
from horizonless.strategies.two_actions import from_trailing, gap_between

# The root of e^x = √(πx) erfi(√x) at x = γ²/2.
GAMMA = 1.306929727719281

# Gives 1e-14 in round 1, where the integrand bends most.
_ORDER = 10


class AnytimeTwo(Strategy):
    """For exactly two actions: the least regret that any strategy can promise in every round at once."""

    source: ClassVar[str] = "Harvey, Liaw, Perkins and Randhawa (2020), Optimal anytime regret with two experts"

    algorithm: Literal["anytime_two"] = "anytime_two"

    def check_actions(self, actions: int) -> None:
        if actions != 2:
            raise Refusal(
                "inconsistent_request",
                f"anytime_two plays exactly two actions, not {actions}. For others, use exp_weights.",
            )

    def cost(self, actions: int, rounds: Floats) -> Floats:
        return prices.anytime_two(np.ones_like(rounds))

    def _decide(self, losses: Floats, rounds: Floats) -> Floats:
        """The trailing action gets (F(g+1) − F(g−1))/2, taken as an integral of F′ so that nothing cancels.

        F′(g) = (1 − erfi(g/√2t) / erfi(γ/√2))/2 up to g = γ√t, and 0 from there on.
        """
        edge = GAMMA * np.sqrt(rounds)
        start = np.minimum(gap_between(losses) - 1, edge)
        width = np.minimum(edge - start, 2)
        nodes, weights = gauss_legendre(_ORDER)
        scaled = (start[:, None] + width[:, None] * nodes) / np.sqrt(2 * rounds)[:, None]
        slopes = (1 - erfi(scaled) / erfi(GAMMA / math.sqrt(2))) / 2
        return from_trailing(losses, width * (slopes @ weights) / 2)

    def _bound(self, actions: int, rounds: int, best_loss: float) -> Bound:
        return Bound(GAMMA / 2 * math.sqrt(rounds), ("It is (γ/2)√S, from Harvey, Liaw, Perkins and Randhawa.",))
