"""adahedge (de Rooij, van Erven, Grünwald and Koolen, 2014).

The weights are softmax(ηR), where R holds the cumulative regrets and η = ln N / Δ. The mixability gap Δ sums each
round's growth of the potential ln Σ exp(ηR) / η.

Each function works on one `copy` in `sums`. Its other arrays have the shape (experts,).
"""

import math
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats
from horizonless.common.compiled import inner
from horizonless.learners.kernels.shared import VANISHING


class HedgeSums(NamedTuple):
    """Several independent copies of adahedge. States store these names."""

    # (copies, experts)
    regrets: Floats
    # (copies,): Δ, the cumulative mixability gap.
    gap: Floats

    @classmethod
    def blank(cls, copies: int, experts: int) -> "HedgeSums":
        return cls(np.zeros((copies, experts)), np.zeros(copies))


@inner
def predict(sums: HedgeSums, copy: int, present: Flags, weights: Floats) -> None:
    """Fills in the weights of those present."""
    temperature = _temperature(sums, copy)
    # Regrets are measured from the largest, so that no exponential overflows.
    largest = -math.inf
    for expert in range(len(weights)):
        if present[expert]:
            largest = max(largest, sums.regrets[copy, expert])
    total = 0.0
    for expert in range(len(weights)):
        weights[expert] = math.exp((sums.regrets[copy, expert] - largest) / temperature) if present[expert] else 0.0
        total += weights[expert]
    for expert in range(len(weights)):
        weights[expert] /= total


@inner
def update(sums: HedgeSums, copy: int, regrets: Floats, decay: float) -> bool:
    """Multiplies the sums by `decay`, and adds one round's regrets. Returns false if a sum has overflowed."""
    sums.gap[copy] *= decay
    temperature = _temperature(sums, copy)
    largest_before = -math.inf
    largest_after = -math.inf
    for expert in range(len(regrets)):
        sums.regrets[copy, expert] *= decay
        largest_before = max(largest_before, sums.regrets[copy, expert])
        largest_after = max(largest_after, sums.regrets[copy, expert] + regrets[expert])
    total_before = 0.0
    total_after = 0.0
    is_finite = True
    for expert in range(len(regrets)):
        total_before += math.exp((sums.regrets[copy, expert] - largest_before) / temperature)
        sums.regrets[copy, expert] += regrets[expert]
        total_after += math.exp((sums.regrets[copy, expert] - largest_after) / temperature)
        is_finite &= math.isfinite(sums.regrets[copy, expert] - largest_after)
    growth = largest_after - largest_before + temperature * math.log(total_after / total_before)
    sums.gap[copy] += max(growth, 0.0)
    return is_finite and math.isfinite(_temperature(sums, copy))


@inner
def _temperature(sums: HedgeSums, copy: int) -> float:
    """1/η, since η overflows as Δ vanishes. A lone expert has no regret, so any value serves it."""
    return sums.gap[copy] / math.log(max(sums.regrets.shape[1], 2)) + VANISHING
