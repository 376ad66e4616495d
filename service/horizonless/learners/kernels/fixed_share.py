"""The rounds of fixed share (Cesa-Bianchi, Gaillard, Lugosi and Stoltz, 2012)."""

import math

from horizonless.common.arrays import Floats
from horizonless.common.compiled import kernel


@kernel
def play_rounds(losses: Floats, first_round: int, rates: Floats, lags: Floats) -> None:
    """After round t with losses Z: V ∝ P^(η_t / η_{t−1}) · exp(−η_t Z), and the next P = (t V + 1/N) / (t + 1).

    `losses` has the shape (rounds, experts). `rates` are the η, from the round before the first. Weights are held as
    `lags`, ln(largest weight / each weight), of shape (rounds + 1, experts). The first row is given, and this fills in
    the rest.
    """
    experts = losses.shape[1]
    for row in range(len(losses)):
        # This row of the result holds V, then P, and at last the lags.
        result = lags[row + 1]
        total = 0.0
        for expert in range(experts):
            result[expert] = math.exp(-rates[row + 1] * (lags[row, expert] / rates[row] + losses[row, expert]))
            total += result[expert]
        largest = 0.0
        for expert in range(experts):
            result[expert] = (first_round + row) * result[expert] / total + 1 / experts
            largest = max(largest, result[expert])
        for expert in range(experts):
            result[expert] = math.log(largest / result[expert])
