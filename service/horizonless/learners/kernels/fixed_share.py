"""The rounds of fixed share."""

import math

from horizonless.common.arrays import Floats
from horizonless.common.compiled import kernel


@kernel
def play_rounds(losses: Floats, first_round: int, rates: Floats, lags: Floats) -> None:
    """V ∝ P^(η_t / η_{t−1}) · exp(−η_t Z), and the next P = (t V + 1/N) / (t + 1).

    `rates` start at the round before the first. Each row of `lags` is filled in from the one above.
    """
    experts = losses.shape[1]
    for row in range(len(losses)):
        after = lags[row + 1]
        total = 0.0
        most = 0.0
        for i in range(experts):
            after[i] = math.exp(-rates[row + 1] * (lags[row, i] / rates[row] + losses[row, i]))
            total += after[i]
        for i in range(experts):
            after[i] = (first_round + row) * after[i] / total + 1 / experts
            most = max(most, after[i])
        for i in range(experts):
            after[i] = math.log(most / after[i])
