"""Layer 5: an offset for the bias that all the experts share, which no blend of them can remove.

For each group and lead, it is a ridge regression of the blend's residual on four recent means of that residual.
"""

import math
from functools import partial

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.common.compiled import inner, kernel
from horizonless.common.threads import run_all
from horizonless.forecasts.combining.layers.error_scales import ErrorScales
from horizonless.forecasts.combining.layers.steps import (
    DecayedSum,
    add_value,
    decayed_sum,
    each_step,
    is_first_in_update,
    learned_in,
    predicted_in,
    scope_count,
)
from horizonless.forecasts.combining.timeline import Steps, Timeline

# Each mean's decay. A series at one lead has a slow mean and a fast one. The whole series has a fast one, and that of
# its last update alone.
_SERIES_LEAD_DECAYS = (1 - 0.02, 1 - 0.3)
_SERIES_DECAYS = (1 - 0.3, 0.0)
_FEATURES = len(_SERIES_LEAD_DECAYS) + len(_SERIES_DECAYS)
# The ridge weighs as much as this many updates. It counts updates, since many series with one shock are one event.
_RIDGE_UPDATES = 30.0
# Keeps the equations solvable when the residuals have vanished beside the features.
_LEAST_RIDGE = 1e-9


def offsets(timeline: Timeline, steps: Steps, scales: ErrorScales, residuals: Floats) -> Floats:
    """What to add to each row's blend. `residuals` are outcomes less blends, and are overwritten."""
    scaled = scales.scale(residuals)
    features = np.empty((_FEATURES, len(scaled)))

    def write_means(scope: Ints, decays: tuple[float, ...], means: Floats) -> None:
        running = tuple(decayed_sum(decay, scope_count(scope)) for decay in decays)
        _write_recent_means(steps, scope, scaled, scales.learned, running, means)

    run_all(
        partial(write_means, timeline.series_lead, _SERIES_LEAD_DECAYS, features[: len(_SERIES_LEAD_DECAYS)]),
        partial(write_means, timeline.series, _SERIES_DECAYS, features[len(_SERIES_LEAD_DECAYS) :]),
        cells=len(scaled),
    )
    scope = timeline.group_lead
    return _regress(steps, scope, scope_count(scope), features, scaled, scales.learned)


@kernel
def _write_recent_means(
    steps: Steps, scope: Ints, residuals: Floats, scales: Floats, running: tuple[DecayedSum, ...], means: Floats
) -> None:
    """Fills in `means`, of shape (running sums, rows), with the recent mean residuals as each row is predicted.

    They are in the data's own units. The count is raised by 1, which shrinks a mean of few rows towards 0.
    """
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            for feature in range(len(running)):
                total = running[feature].sums[scope[row]]
                count = running[feature].counts[scope[row]]
                means[feature, row] = total / (count + 1)
        for row in learned_in(steps, step):
            for feature in range(len(running)):
                add_value(running[feature], scope[row], step, residuals[row] * scales[row])


@kernel
def _regress(steps: Steps, scope: Ints, scopes: int, features: Floats, residuals: Floats, scales: Floats) -> Floats:
    """Each row's features, of shape (_FEATURES, rows), times the coefficients fitted before it was predicted.

    The fit is in error scales, which `residuals` are in already, so that series of any size count alike.
    """
    result = np.zeros(len(residuals))
    # For each scope, the lower triangle of Σ z zᵀ, where z is a row's features and then its residual.
    moments = np.zeros((scopes, _FEATURES + 1, _FEATURES + 1))
    coefficients = np.zeros((scopes, _FEATURES))
    updates = np.zeros(scopes)
    last_steps = np.zeros(scopes, np.int64)
    point = np.empty(_FEATURES + 1)
    cholesky = np.empty((_FEATURES + 1, _FEATURES))
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            for i in range(_FEATURES):
                result[row] += coefficients[scope[row], i] * features[i, row]
        for row in learned_in(steps, step):
            for i in range(_FEATURES):
                point[i] = features[i, row] / scales[row]
            point[_FEATURES] = residuals[row]
            for i in range(_FEATURES + 1):
                for j in range(i + 1):
                    moments[scope[row], i, j] += point[i] * point[j]
        for row in learned_in(steps, step):
            row_scope = scope[row]
            if is_first_in_update(last_steps, row_scope, step):
                updates[row_scope] += 1
                ridge = _RIDGE_UPDATES * moments[row_scope, _FEATURES, _FEATURES] / updates[row_scope]
                _solve_ridge(moments[row_scope], ridge, cholesky, coefficients[row_scope])
    return result


@inner
def _solve_ridge(moments: Floats, ridge: float, cholesky: Floats, coefficients: Floats) -> None:
    """Solves (XᵀX + ridge · I) β = Xᵀy into `coefficients`. `cholesky` is room for the factor.

    Xᵀy is the last row of `moments`, so factoring that row too does the forward substitution.
    """
    for j in range(_FEATURES):
        for i in range(j, _FEATURES + 1):
            rest = moments[i, j]
            for k in range(j):
                rest -= cholesky[i, k] * cholesky[j, k]
            if i == j:
                cholesky[j, j] = math.sqrt(rest + max(ridge, _LEAST_RIDGE * (1 + moments[j, j])))
            else:
                cholesky[i, j] = rest / cholesky[j, j]
    # Back substitution.
    for j in range(_FEATURES - 1, -1, -1):
        rest = cholesky[_FEATURES, j]
        for k in range(j + 1, _FEATURES):
            rest -= cholesky[k, j] * coefficients[k]
        coefficients[j] = rest / cholesky[j, j]
