"""The learners' ml_poly with the gradient trick, taught a whole lesson at a time."""

import numpy as np

from horizonless.arrays import Flags, Floats, Ints
from horizonless.combining.layers.loss_weights import Record
from horizonless.combining.layers.walk import copies, each_turn, is_as_before, is_first_in_lesson, issued_in, learned_in
from horizonless.combining.losses import RowLoss
from horizonless.combining.timeline import Turns
from horizonless.compiled import inner, kernel
from horizonless.learners.kernels import ml_poly
from horizonless.learners.kernels.shared import PolySums, Slope
from horizonless.learners.kernels.slopes import slope_at

# A difference under this share of what it came from is rounding, which a scale-free learner would take for a lesson.
_ROUNDING = 1e-9


def poly_weights(turns: Turns, scope: Ints, record: Record, weights: Floats) -> Floats:
    """Overwrites `weights` in each row where somebody present has a positive regret. The absent have errors of 0."""
    count, experts = copies(scope), weights.shape[1]
    sums = PolySums(np.zeros((count, experts)), np.zeros((count, experts)), np.zeros(count))
    pending = np.zeros((count, experts))
    _follow(turns, scope, *record, sums, pending, np.zeros(count, int), np.empty(experts), weights)
    return weights


@kernel
def _follow(
    turns: Turns,
    scope: Ints,
    errors: Floats,
    present: Flags,
    loss: RowLoss,
    sums: PolySums,
    pending: Floats,
    last_turns: Ints,
    now: Floats,
    weights: Floats,
) -> None:
    for turn in each_turn(turns):
        before, has_a_favourite = -1, False
        for row in issued_in(turns, turn):
            if not is_as_before(scope, present, row, before):
                has_a_favourite = _has_a_favourite(sums.regrets[scope[row]], present[row])
                ml_poly.weigh(sums, scope[row], present[row], now)
            for i in range(len(now) * has_a_favourite):
                weights[row, i] = now[i]
            before = row
        before = -1
        for row in learned_in(turns, turn):
            if not is_as_before(scope, present, row, before):
                ml_poly.weigh(sums, scope[row], present[row], now)
            before = row
            _add_regrets(now, errors[row], present[row], Slope(loss.kind, loss.levels[row]), pending[scope[row]])
        for row in learned_in(turns, turn):
            if is_first_in_lesson(last_turns, scope[row], turn):
                _update(sums, scope[row], pending[scope[row]])


@inner
def _has_a_favourite(regrets: Floats, present: Flags) -> bool:
    found = False
    for i in range(len(regrets)):
        found |= present[i] & (regrets[i] > 0)
    return found


@inner
def _add_regrets(weights: Floats, errors: Floats, present: Flags, slope: Slope, regrets: Floats) -> None:
    blend, noise = 0.0, _ROUNDING
    for i in range(len(errors)):
        blend += weights[i] * errors[i]
        noise = max(noise, _ROUNDING * abs(errors[i]))
    factor = slope_at(slope, blend, 0.0) if abs(blend) > noise else 0.0
    for i in range(len(errors)):
        if present[i] and abs(blend - errors[i]) > noise:
            regrets[i] = _sum(regrets[i], factor * (blend - errors[i]))


@inner
def _update(sums: PolySums, copy: int, regrets: Floats) -> None:
    ml_poly.update(sums, copy, regrets, 1.0)
    for i in range(len(regrets)):
        if abs(sums.regrets[copy, i]) < _ROUNDING * abs(regrets[i]):
            sums.regrets[copy, i] = 0.0
        regrets[i] = 0.0


@inner
def _sum(total: float, term: float) -> float:
    """0 if the two cancel, as they often do in whole-number data."""
    return total + term if abs(total + term) > _ROUNDING * abs(term) else 0.0
