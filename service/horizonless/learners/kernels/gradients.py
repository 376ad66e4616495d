"""Each loss function's derivative in the forecast."""

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.common.compiled import inner, kernel
from horizonless.learners.kernels.shared import ABSOLUTE, HIT, LOG, NO_SLOPE, PERCENTAGE, SQUARE, Slope, Updates


@inner
def slope_at(slope: Slope, forecast: float, outcome: float) -> float:
    """0 where the forecast equals the outcome."""
    if slope.loss == NO_SLOPE:
        return 1.0
    if slope.loss == LOG:
        # A blend of ones can round to just above 1.
        forecast = min(forecast, 1.0)
    miss = forecast - outcome
    if miss == 0:
        return 0.0
    if slope.loss == SQUARE:
        return 2 * miss
    if slope.loss == LOG:
        return miss / (forecast * (1 - forecast))
    sign = 1.0 if miss > 0 else -1.0
    if slope.loss == ABSOLUTE:
        return sign
    if slope.loss == PERCENTAGE:
        return sign / abs(outcome)
    return (miss > 0) - slope.quantile


@inner
def loss_factor(updates: Updates, row: int, blend: float, magnitude: float) -> float:
    """What turns a row's values into losses, and so its advantages into regrets."""
    outcome = updates.outcomes[row]
    hit = updates.slope.loss != NO_SLOPE and abs(blend - outcome) <= HIT * magnitude
    return 0.0 if hit else slope_at(updates.slope, blend, outcome)


@kernel
def slopes_at(slope: Slope, forecasts: Floats, outcomes: Floats) -> Floats:
    slopes = np.empty(len(forecasts))
    for row in range(len(forecasts)):
        slopes[row] = slope_at(slope, forecasts[row], outcomes[row])
    return slopes
