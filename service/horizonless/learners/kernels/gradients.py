"""Each loss function's derivative in the forecast."""

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.common.compiled import inner, kernel
from horizonless.learners.kernels.shared import ABSOLUTE, HIT, LOG, NO_GRADIENT, PERCENTAGE, SQUARE, Gradient, Observed


@inner
def gradient_at(gradient: Gradient, forecast: float, outcome: float) -> float:
    """The derivative of the loss at that forecast. It is 0 at a hit, and 1 if the values are losses already."""
    if gradient.loss == NO_GRADIENT:
        return 1.0
    if gradient.loss == LOG:
        # A blend of ones can round to just above 1.
        forecast = min(forecast, 1.0)
    miss = forecast - outcome
    if miss == 0:
        return 0.0
    if gradient.loss == SQUARE:
        return 2 * miss
    if gradient.loss == LOG:
        return miss / (forecast * (1 - forecast))
    sign = 1.0 if miss > 0 else -1.0
    if gradient.loss == ABSOLUTE:
        return sign
    if gradient.loss == PERCENTAGE:
        return sign / abs(outcome)
    return (miss > 0) - gradient.quantile


@inner
def gradient_of_blend(observed: Observed, row: int, blend: float, magnitude: float) -> float:
    """The factor that turns blend − value into a regret. It is 0 if the blend is right to within rounding.

    `magnitude` is the blend of the absolute values.
    """
    outcome = observed.outcomes[row]
    hit = observed.gradient.loss != NO_GRADIENT and abs(blend - outcome) <= HIT * magnitude
    return 0.0 if hit else gradient_at(observed.gradient, blend, outcome)


@kernel
def gradients_at(gradient: Gradient, forecasts: Floats, outcomes: Floats) -> Floats:
    """`gradient_at` for each round. The arrays have the shape (rounds,)."""
    gradients = np.empty(len(forecasts))
    for row in range(len(forecasts)):
        gradients[row] = gradient_at(gradient, forecasts[row], outcomes[row])
    return gradients
