"""ml_poly (Gaillard, Stoltz and van Erven, 2014), with the scale-free rate of the R package opera.

Let r_i be our loss less expert i's in one round, and R_i = Σ r_i. The weights are proportional to

    max(R_i, 0) / (B + Σ r_i²),

where B is the largest r² yet. For example, after one round with regrets of 2, 1 and −3, B is 9. The weights are then in
the ratio 2/13 to 1/10 to 0.

Each function works on one `copy` in `sums`. Its other arrays have the shape (experts,).
"""

import math

from horizonless.common.arrays import Flags, Floats
from horizonless.common.compiled import inner
from horizonless.learners.kernels.shared import VANISHING, PolySums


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
