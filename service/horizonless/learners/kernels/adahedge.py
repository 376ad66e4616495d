"""adahedge (de Rooij, van Erven, Grünwald and Koolen, 2014)."""

import math

from horizonless.common.arrays import Flags, Floats
from horizonless.common.compiled import inner
from horizonless.learners.kernels.shared import VANISHING, HedgeSums


@inner
def predict(sums: HedgeSums, copy: int, present: Flags, weights: Floats) -> None:
    """P = softmax(ηR), with η = ln N/Δ."""
    temperature = _temperature(sums, copy)
    lead = -math.inf
    total = 0.0
    for i in range(len(weights)):
        if present[i]:
            lead = max(lead, sums.regrets[copy, i])
    for i in range(len(weights)):
        weights[i] = math.exp((sums.regrets[copy, i] - lead) / temperature) if present[i] else 0.0
        total += weights[i]
    for i in range(len(weights)):
        weights[i] /= total


@inner
def update(sums: HedgeSums, copy: int, regrets: Floats, decay: float) -> bool:
    """Fade the sums by `decay`, and add one round's regrets. False if a sum has overflowed.

    The gap Δ sums the growth of ln Σ e^{ηR} / η.
    """
    sums.gap[copy] *= decay
    temperature = _temperature(sums, copy)
    lead_before = -math.inf
    lead_after = -math.inf
    for i in range(len(regrets)):
        sums.regrets[copy, i] *= decay
        lead_before = max(lead_before, sums.regrets[copy, i])
        lead_after = max(lead_after, sums.regrets[copy, i] + regrets[i])
    before = 0.0
    after = 0.0
    finite = True
    for i in range(len(regrets)):
        before += math.exp((sums.regrets[copy, i] - lead_before) / temperature)
        sums.regrets[copy, i] += regrets[i]
        after += math.exp((sums.regrets[copy, i] - lead_after) / temperature)
        finite &= math.isfinite(sums.regrets[copy, i] - lead_after)
    sums.gap[copy] += max(lead_after - lead_before + temperature * math.log(after / before), 0.0)
    return finite and math.isfinite(_temperature(sums, copy))


@inner
def _temperature(sums: HedgeSums, copy: int) -> float:
    """1/η, since η overflows as Δ vanishes. A lone expert has no regret, so any value serves it."""
    return sums.gap[copy] / math.log(max(sums.regrets.shape[1], 2)) + VANISHING
