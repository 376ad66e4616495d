"""Layer 5: an offset for the bias that all the experts share, which no blend of them can remove."""

import math

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.common.compiled import inner, kernel
from horizonless.forecasts.combining.layers.error_scales import ErrorScales
from horizonless.forecasts.combining.layers.steps import (
    each_step,
    is_first_in_update,
    learned_in,
    predicted_in,
    scope_count,
)
from horizonless.forecasts.combining.timeline import Steps, Timeline

_DECAYS = (1 - 0.02, 1 - 0.3, 1 - 0.3, 0.0)
_FEATURES = len(_DECAYS)
# The pull towards no offset is that of this many updates. Updates, since many series with one shock are one event.
_RIDGE_UPDATES = 30.0
# Keeps the equations solvable when the residuals have vanished beside the features.
_LEAST_RIDGE = 1e-9


def offsets(timeline: Timeline, steps: Steps, error_scales: ErrorScales, residuals: Floats) -> Floats:
    """For each lead, a ridge regression of the residual on its own recent means: slow and fast, by cell and series.

    Overwrites `residuals`.
    """
    measured = error_scales.measure(residuals)
    count = scope_count(timeline.group_lead)
    result = np.zeros(len(residuals))
    moments = np.zeros((count, _FEATURES + 1, _FEATURES + 1))
    coefficients = np.zeros((count, _FEATURES))
    features = _recent_means(
        steps, timeline.cell, timeline.series, measured, error_scales.learned, np.empty((len(residuals), _FEATURES))
    )
    _predict_and_fit(
        steps, timeline.group_lead, features, measured, error_scales.learned, moments, coefficients, result
    )
    return result


@kernel
def _recent_means(
    steps: Steps, cell: Ints, series: Ints, residuals: Floats, error_scales: Floats, means: Floats
) -> Floats:
    """Each is drawn towards 0 by one more row. The first two are by cell, and the others by series."""
    scopes = cell.max() + 1
    held = np.zeros((scopes, _FEATURES, 2))
    last_steps = np.zeros((_FEATURES, scopes), np.int64)
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            for i in range(_FEATURES):
                copy = cell[row] if i < _FEATURES // 2 else series[row]
                means[row, i] = held[copy, i, 0] / (held[copy, i, 1] + 1)
        for row in learned_in(steps, step):
            for i in range(_FEATURES):
                copy = cell[row] if i < _FEATURES // 2 else series[row]
                decay = _DECAYS[i] if last_steps[i, copy] != step + 1 else 1.0
                last_steps[i, copy] = step + 1
                held[copy, i, 0] = held[copy, i, 0] * decay + residuals[row] * error_scales[row]
                held[copy, i, 1] = held[copy, i, 1] * decay + 1
    return means


@kernel
def _predict_and_fit(
    steps: Steps,
    scope: Ints,
    features: Floats,
    residuals: Floats,
    error_scales: Floats,
    moments: Floats,
    coefficients: Floats,
    result: Floats,
) -> None:
    """`moments` sums the products of the features and the residual, which comes last. Its lower triangle is used."""
    updates = np.zeros(len(coefficients))
    last_steps = np.zeros(len(coefficients), np.int64)
    point = np.empty(_FEATURES + 1)
    factor = np.empty((_FEATURES + 1, _FEATURES))
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            for i in range(_FEATURES):
                result[row] += coefficients[scope[row], i] * features[row, i]
        for row in learned_in(steps, step):
            for i in range(_FEATURES + 1):
                point[i] = features[row, i] / error_scales[row] if i < _FEATURES else residuals[row]
                for j in range(i + 1):
                    moments[scope[row], i, j] += point[i] * point[j]
        for row in learned_in(steps, step):
            copy = scope[row]
            if is_first_in_update(last_steps, copy, step):
                updates[copy] += 1
                ridge = _RIDGE_UPDATES * moments[copy, _FEATURES, _FEATURES] / updates[copy]
                _solve(moments[copy], ridge, factor, coefficients[copy])


@inner
def _solve(moments: Floats, ridge: float, factor: Floats, coefficients: Floats) -> None:
    """By Cholesky. Factoring the residual's row too does the forward substitution."""
    for j in range(_FEATURES):
        for i in range(j, _FEATURES + 1):
            rest = moments[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if i == j:
                factor[j, j] = math.sqrt(rest + max(ridge, _LEAST_RIDGE * (1 + moments[j, j])))
            else:
                factor[i, j] = rest / factor[j, j]
    for j in range(_FEATURES - 1, -1, -1):
        rest = factor[_FEATURES, j]
        for k in range(j + 1, _FEATURES):
            rest -= factor[k, j] * coefficients[k]
        coefficients[j] = rest / factor[j, j]
