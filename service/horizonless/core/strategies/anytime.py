"""Play with no horizon, from the erfi potential. docs/evidence/proofs.md has the proof of the bound.

In round t, the potential's slope at y is the curve p(z) of erfi.py, with z = y√(2/t). It is 0 to the left of z = −λ,
and 1 to the right of z = ρ.
"""

import math
from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np
from scipy.special import erfi

from horizonless.common.arrays import Floats, by_chunks, least
from horizonless.common.errors import Refusal
from horizonless.common.quadrature import gauss_lobatto
from horizonless.core import costs
from horizonless.core.strategies.base import Bound, Strategy
from horizonless.core.strategies.erfi import erfi_curve, gamma
from horizonless.core.strategies.potentials import play

# Nodes that integrate the slope over one unit of loss to 1e-12. It bends less as the rounds go on.
_EARLY_NODES = 14
_LATE_NODES = 5
_LATE_ROUND = 100
# The search starts this share of the mean gap above the level of a tie. The root lies between 0 and 1 of it.
_GUESS_SHARE = 0.6


class _WithoutHorizon(Strategy):
    cheaper: ClassVar[str] = "Send fewer actions."

    def cost(self, actions: int, rounds: Floats) -> Floats:
        return costs.erfi_potentials(np.where(rounds < _LATE_ROUND, _EARLY_NODES, _LATE_NODES), actions)

    def _decide(self, losses: Floats, rounds: Floats) -> Floats:
        return by_chunks(_decide_together, losses, rounds, losses.shape[1] * _LATE_NODES)

    def _bound(self, actions: int, rounds: int, best_loss: float) -> Bound:
        source = (
            "Harvey, Liaw, Perkins and Randhawa"
            if actions == 2
            else "docs/evidence/proofs.md, which is not peer-reviewed"
        )
        factor = gamma(actions)
        return Bound(factor * math.sqrt(rounds), (f"It is γ√S, with γ ≈ {factor:.4f}. The proof is in {source}.",))


class Anytime(_WithoutHorizon):
    """For any bounded losses, with no horizon: regret is at most γ√S after every round S. Optimal for two actions."""

    source: ClassVar[str] = "This project's docs/evidence/proofs.md, after Harvey, Liaw, Perkins and Randhawa (2020)"

    algorithm: Literal["anytime"] = "anytime"


class AnytimeTwo(_WithoutHorizon):
    """`anytime` for exactly two actions: the least regret that any strategy can promise in every round at once."""

    source: ClassVar[str] = "Harvey, Liaw, Perkins and Randhawa (2020), Optimal anytime regret with two experts"

    algorithm: Literal["anytime_two"] = "anytime_two"

    def check_actions(self, actions: int) -> None:
        if actions != 2:
            raise Refusal(
                "inconsistent_request",
                f"anytime_two plays exactly two actions, not {actions}. For others, use anytime.",
            )


def _decide_together(losses: Floats, rounds: Floats) -> Floats:
    node_count = _EARLY_NODES if least(rounds) < _LATE_ROUND else _LATE_NODES
    return play(_potential(losses.shape[1], node_count), losses, np.sqrt(rounds / 2))


class _ErfiPotential:
    """Its scale is √(t/2). It integrates the slope, since a difference of Ψ loses digits in late rounds."""

    def __init__(self, actions: int, node_count: int) -> None:
        self._curve = curve = erfi_curve(actions)
        self._ends = np.array([curve.left, curve.right])[:, None, None]
        nodes, weights = gauss_lobatto(node_count)
        self._between = np.column_stack([1 - nodes, nodes])
        self._mean_and_rise = np.array([weights, (nodes == 1) * 1.0 - (nodes == 0)]) / curve.span

    def increments(self, y: Floats, scales: Floats) -> tuple[Floats, Floats]:
        ends = self._ends * scales
        # Further left nothing changes, and erfi would overflow.
        y = np.maximum(y, ends[0] - 2.0)
        # Where the curved part begins and ends within [y, y + 1], counted from y.
        cuts = np.minimum(np.maximum(ends - y, 0.0), 1.0)
        slopes = erfi(self._between.dot(((y + cuts) / scales).reshape(2, -1)))
        slopes -= self._curve.lowest
        mean_and_rise = self._mean_and_rise.dot(slopes).reshape(cuts.shape)
        end = cuts[1]
        return (end - cuts[0]) * mean_and_rise[0] + (1.0 - end), mean_and_rise[1]

    def bracket(self, gaps: Floats, scales: Floats) -> tuple[Floats, Floats, Floats]:
        low = self._curve.left * scales - 1
        high = self._curve.right * scales
        reach = high - low
        mean_gap = np.add.reduce(np.minimum(gaps, reach), axis=1, keepdims=True) / gaps.shape[1]
        # Σ P bends downwards above high − 1, so Newton's method does best to start no higher.
        guess = np.minimum(self._curve.tie * scales + (_GUESS_SHARE * mean_gap - 0.5), high - 1)
        is_alone = np.add.reduce(gaps < reach, axis=1, keepdims=True) == 1
        return low, np.where(is_alone, high, guess), high


_potential = lru_cache(maxsize=1024)(_ErfiPotential)
