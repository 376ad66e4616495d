"""The convex function Ω of `scale_free`, and its regret bound. docs/evidence/proofs.md has the proof.

With the curve p(z) of erfi.py and its inverse z(p), and a weight w_i = N π_i for each action's prior π_i,

    ω(p) = exp(z(p)²) / (√π (erfi ρ + erfi λ)),    Ω(Q) = Σ w_i ω(Q_i / w_i).
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.core.strategies.base import ROUNDING_MARGIN
from horizonless.core.strategies.erfi import erfi_curve


class Regulariser:
    """Ω for N ≥ 2 actions, as seen from the actions whose `weights` are given. Each array has their shape."""

    def __init__(self, actions: int, weights: Floats) -> None:
        self.curve = curve = erfi_curve(actions)
        self.weights = weights
        # ω is this many times exp(z²).
        self.omega_factor = 1 / (math.sqrt(math.pi) * curve.span)
        # The z at which an action has all the probability, and Ω there.
        self.certain_z = curve.inverse(1 / weights)
        own_term = weights * np.exp(self.certain_z**2)
        other_terms = (actions - weights) * math.exp(curve.left**2)
        self.at_action = self.omega_factor * (own_term + other_terms)
        # Ω is least at the prior.
        self.at_prior = self.omega_factor * actions * math.exp(curve.tie**2)


@lru_cache(maxsize=1024)
def even_regulariser(actions: int) -> Regulariser:
    """With no prior, every action has the weight 1."""
    return Regulariser(actions, np.ones(1))


class Spreads(NamedTuple):
    """All that the bound needs to know of the rounds. A round's spread is its largest loss less its least."""

    largest: float = 0.0
    # The root of the sum of their squares, which does not overflow where that sum would.
    norm: float = 0.0
    # The scale c before the first of these rounds.
    first_scale: float = 0.0
    # The sum of what the weights really played lost, in the rounds where that was more than the rule's own would have.
    excess: float = 0.0


def regret_bound(actions: int, spreads: Spreads, least_share: float | None = None) -> float:
    """Ω(Q) (βm + √(y₀² + V/2) + excess / Ω(π)), where Q is the action whose share of the prior is least."""
    regulariser = even_regulariser(actions)
    if least_share is not None:
        regulariser = Regulariser(actions, np.array([actions * least_share]))
    kappa = (regulariser.certain_z.item() - regulariser.curve.left) / 3
    beta = kappa + (1 + 2 * kappa**2) / math.sqrt(8)
    offset = beta * spreads.largest
    start = max(spreads.first_scale, spreads.largest / regulariser.at_prior, offset) - offset
    scale = offset + math.hypot(start, spreads.norm / math.sqrt(2)) + spreads.excess / regulariser.at_prior
    return float(regulariser.at_action.item()) * scale * ROUNDING_MARGIN
