"""ml_poly (Gaillard, Stoltz and van Erven, 2014), with the scale-free rate of opera."""

import math

from horizonless.common.arrays import Flags, Floats
from horizonless.common.compiled import inner
from horizonless.learners.kernels.shared import VANISHING, PolySums


@inner
def score(sums: PolySums, copy: int, i: int) -> float:
    """max(R_i, 0) / (B + Σ r_i²), where B is the largest r² yet."""
    return max(sums.regrets[copy, i], 0.0) / (sums.squares[copy, i] + (sums.largest_square[copy] + VANISHING))


@inner
def predict(sums: PolySums, copy: int, present: Flags, weights: Floats) -> None:
    """In proportion to the scores; uniform if no regret is positive."""
    total = 0.0
    count = 0
    for i in range(len(weights)):
        weights[i] = score(sums, copy, i) if present[i] else 0.0
        total += weights[i]
        count += present[i]
    for i in range(len(weights)):
        weights[i] = weights[i] / total if total else present[i] / count


@inner
def update(sums: PolySums, copy: int, regrets: Floats, decay: float) -> bool:
    """Fade the sums by `decay`, and add one round's regrets. False if a sum has overflowed."""
    largest = sums.largest_square[copy] * decay
    most_squares = 0.0
    finite = True
    for i in range(len(regrets)):
        square = regrets[i] * regrets[i]
        sums.regrets[copy, i] = sums.regrets[copy, i] * decay + regrets[i]
        sums.squares[copy, i] = sums.squares[copy, i] * decay + square
        largest = max(largest, square)
        most_squares = max(most_squares, sums.squares[copy, i])
        finite &= math.isfinite(sums.regrets[copy, i])
    sums.largest_square[copy] = largest
    return finite and math.isfinite(largest + most_squares)


@inner
def shrink(sums: PolySums, copy: int, most: float) -> None:
    """Scale past regrets until no R, and no root of Σ r², passes `most`. The weights stay as they are."""
    size = most
    for i in range(sums.regrets.shape[1]):
        size = max(size, abs(sums.regrets[copy, i]), math.sqrt(sums.squares[copy, i]))
    # Twice by the factor, since its square may underflow.
    factor = most / size
    for i in range(sums.regrets.shape[1]):
        sums.regrets[copy, i] *= factor
        sums.squares[copy, i] = sums.squares[copy, i] * factor * factor
    sums.largest_square[copy] = sums.largest_square[copy] * factor * factor
