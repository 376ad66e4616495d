"""The learners' ml_poly with the gradient trick, taught a whole update at a time."""

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.compiled import inner, kernel
from horizonless.forecasts.combining.layers.walk import (
    copies,
    each_turn,
    is_first_in_update,
    issued_in,
    learned_in,
)
from horizonless.forecasts.combining.layers.windows import Record, Scope, Window
from horizonless.forecasts.combining.timeline import Turns
from horizonless.learners.kernels import ml_poly
from horizonless.learners.kernels.shared import PolySums, Slope
from horizonless.learners.kernels.slopes import slope_at

# A difference under this share of what it came from is rounding, which a scale-free learner would take for an update.
_ROUNDING = 1e-9


class PolyWeights:
    def __init__(self, scope: Ints, experts: int) -> None:
        self._scope = scope
        count = copies(scope)
        sums = PolySums(np.zeros((count, experts)), np.zeros((count, experts)), np.zeros(count))
        self._held = sums, np.zeros((count, experts)), np.zeros(count, int), np.zeros((count, experts))

    def next(self, window: Window, present: Flags, record: Record) -> Floats:
        """NaN in a row where nobody present has a positive regret. The absent have errors of 0."""
        weights = np.empty(present.shape)
        scope = Scope.of(self._scope, window)
        _follow(window.turns, window.first_turn, scope, present, record, *self._held, weights)
        return weights


@kernel
def _follow(
    turns: Turns,
    first_turn: int,
    scope: Scope,
    present: Flags,
    record: Record,
    sums: PolySums,
    pending: Floats,
    last_turns: Ints,
    scores: Floats,
    weights: Floats,
) -> None:
    """`scores` are each copy's weights before they are scaled to the experts present."""
    experts = weights.shape[1]
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            copy = scope.issued[row]
            total = 0.0
            for i in range(experts):
                total += scores[copy, i] * present[row, i]
            factor = 1 / total if total else np.nan
            for i in range(experts):
                weights[row, i] = scores[copy, i] * present[row, i] * factor
        due = learned_in(turns, turn)
        for row in due:
            _add_regrets(scores, scope.learned[row], record, row, pending)
        for row in due:
            if is_first_in_update(last_turns, scope.learned[row], first_turn + turn):
                _update(sums, scope.learned[row], pending, scores)


@inner
def _add_regrets(scores: Floats, copy: int, record: Record, row: int, regrets: Floats) -> None:
    blend = 0.0
    total = 0.0
    plain = 0.0
    count = 0
    largest = 1.0
    for i in range(scores.shape[1]):
        error = record.errors[row, i]
        is_present = record.present[row, i]
        blend = blend + scores[copy, i] * error
        total = total + scores[copy, i] * is_present
        plain = plain + error
        count = count + is_present
        largest = max(largest, abs(error))
    blend = blend / total if total else plain / count
    noise = _ROUNDING * largest
    factor = slope_at(Slope(record.loss.kind, record.loss.levels[row]), blend, 0.0) if abs(blend) > noise else 0.0
    for i in range(scores.shape[1]):
        advantage = blend - record.errors[row, i]
        regrets[copy, i] = _sum(
            regrets[copy, i], factor * advantage * (record.present[row, i] & (abs(advantage) > noise))
        )


@inner
def _update(sums: PolySums, copy: int, regrets: Floats, scores: Floats) -> None:
    ml_poly.update(sums, copy, regrets[copy], 1.0)
    for i in range(regrets.shape[1]):
        sums.regrets[copy, i] *= abs(sums.regrets[copy, i]) >= _ROUNDING * abs(regrets[copy, i])
        regrets[copy, i] = 0.0
        scores[copy, i] = ml_poly.score(sums, copy, i)


@inner
def _sum(total: float, term: float) -> float:
    """0 if the two cancel, as they often do in whole-number data."""
    return total + term if abs(total + term) > _ROUNDING * abs(term) else 0.0
