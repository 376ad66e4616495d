"""ml_poly (Gaillard, Stoltz and van Erven, 2014), with the scale-free rate of the R package opera.

Let r_i be our loss less expert i's in one round, and R_i = Σ r_i. The weights are proportional to

    max(R_i, 0) / (B + Σ r_i²),

where B is the largest r² yet. For example, after one round with regrets of 2, 1 and −3, B is 9. The weights are then in
the ratio 2/13 to 1/10 to 0:

>>> sums = PolySums.blank(copies=1, experts=3)
>>> is_finite = update(sums, copy=0, regrets=np.array([2.0, 1.0, -3.0]), decay=1.0)
>>> weights = np.empty(3)
>>> predict(sums, copy=0, present=np.ones(3, dtype=bool), weights=weights)
>>> weights.round(3).tolist()
[0.606, 0.394, 0.0]

This file is the whole rule. Its callers only supply each round's regrets: ensemble.py for a live learner, and
`MlPolyWeights` for `combine`. Each function works on one `copy` in `sums`. Its other arrays have the shape (experts,).
"""

import math
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats
from horizonless.common.compiled import inner
from horizonless.learners.kernels.shared import VANISHING


class PolySums(NamedTuple):
    """Several independent copies of ml_poly. States store these names."""

    # (copies, experts): R_i = Σ r_i, and Σ r_i².
    regrets: Floats
    squares: Floats
    # (copies,): B, the largest r² yet.
    largest_square: Floats

    @classmethod
    def blank(cls, copies: int, experts: int) -> "PolySums":
        return cls(np.zeros((copies, experts)), np.zeros((copies, experts)), np.zeros(copies))


@inner
def score(sums: PolySums, copy: int, expert: int) -> float:
    """One expert's weight, before the weights are scaled to sum to 1."""
    return max(sums.regrets[copy, expert], 0.0) / (sums.squares[copy, expert] + (sums.largest_square[copy] + VANISHING))


@inner
def predict(sums: PolySums, copy: int, present: Flags, weights: Floats) -> None:
    """Fills in the weights of those present. They are even if none has a positive regret."""
    total = 0.0
    count = 0
    for expert in range(len(weights)):
        weights[expert] = score(sums, copy, expert) if present[expert] else 0.0
        total += weights[expert]
        count += present[expert]
    for expert in range(len(weights)):
        weights[expert] = weights[expert] / total if total else present[expert] / count


@inner
def update(sums: PolySums, copy: int, regrets: Floats, decay: float) -> bool:
    """Multiplies the sums by `decay`, and adds one round's regrets. Returns false if a sum has overflowed."""
    largest_square = sums.largest_square[copy] * decay
    largest_sum = 0.0
    is_finite = True
    for expert in range(len(regrets)):
        square = regrets[expert] * regrets[expert]
        sums.regrets[copy, expert] = sums.regrets[copy, expert] * decay + regrets[expert]
        sums.squares[copy, expert] = sums.squares[copy, expert] * decay + square
        largest_square = max(largest_square, square)
        largest_sum = max(largest_sum, sums.squares[copy, expert])
        is_finite &= math.isfinite(sums.regrets[copy, expert])
    sums.largest_square[copy] = largest_square
    return is_finite and math.isfinite(largest_square + largest_sum)


@inner
def shrink(sums: PolySums, copy: int, limit: float) -> None:
    """Scales the past regrets until no R_i, and no root of Σ r_i², passes the limit. The weights stay as they are."""
    size = limit
    for expert in range(sums.regrets.shape[1]):
        size = max(size, abs(sums.regrets[copy, expert]), math.sqrt(sums.squares[copy, expert]))
    factor = limit / size
    # The squares are multiplied twice, since the factor's own square may underflow.
    for expert in range(sums.regrets.shape[1]):
        sums.regrets[copy, expert] *= factor
        sums.squares[copy, expert] = sums.squares[copy, expert] * factor * factor
    sums.largest_square[copy] = sums.largest_square[copy] * factor * factor
