"""Weights that fall as a power of each expert's recent loss."""

import math

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.compiled import inner, kernel
from horizonless.forecasts.combining.layers.walk import (
    copies,
    each_turn,
    is_as_before,
    is_first_in_update,
    issued_in,
    learned_in,
)
from horizonless.forecasts.combining.layers.windows import Record, Scope, Window
from horizonless.forecasts.combining.timeline import Turns
from horizonless.learners.kernels.shared import ABSOLUTE, SQUARE

# An expert with twice the loss gets an eighth of the weight.
POWER = 3


class LossWeights:
    def __init__(self, scope: Ints, experts: int, forget: float, power: int = POWER, afresh: bool = True) -> None:
        self._scope = scope
        self._settings = (1.0 - forget, power, afresh)
        count = copies(scope)
        self._held = np.zeros((count, experts)), np.zeros(count), np.zeros(count, int)
        self._latest = np.full(count, -1)

    def next(self, window: Window, present: Flags, record: Record) -> Floats:
        """Unless `afresh`, they are NaN in a row whose scope has learned nothing."""
        weights = np.empty(present.shape)
        scope = Scope.of(self._scope, window)
        _follow(
            window.turns, window.first_turn, scope, present, record, self._latest, *self._settings, *self._held, weights
        )
        return weights


@kernel
def _follow(
    turns: Turns,
    first_turn: int,
    scope: Scope,
    present: Flags,
    record: Record,
    latest: Ints,
    keep: float,
    power: int,
    afresh: bool,
    sums: Floats,
    rows: Floats,
    last_turns: Ints,
    weights: Floats,
) -> None:
    """`latest` has the last row that each copy issued, if that was since its last update and in this window."""
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            copy = scope.issued[row]
            before = latest[copy]
            latest[copy] = row
            if not (afresh or rows[copy]):
                for i in range(weights.shape[1]):
                    weights[row, i] = np.nan
            elif is_as_before(present, row, before):
                for i in range(weights.shape[1]):
                    weights[row, i] = weights[before, i]
            else:
                weigh(sums[copy], rows[copy], present[row], power, weights[row])
        for row in learned_in(turns, turn):
            copy = scope.learned[row]
            fade = keep if is_first_in_update(last_turns, copy, first_turn + turn) else 1.0
            add_losses(sums[copy], fade, record, row)
            rows[copy] = rows[copy] * fade + 1
            latest[copy] = -1
    for copy in scope.issued:
        latest[copy] = -1


@inner
def add_losses(sums: Floats, fade: float, record: Record, row: int) -> None:
    """An absent expert is charged the row's mean loss, so that absence neither helps nor harms it."""
    total = 0.0
    count = 0
    kind = record.loss.kind
    level = record.loss.levels[row]
    for i in range(len(sums)):
        sums[i] *= fade
        if record.present[row, i]:
            error = record.errors[row, i]
            loss = error * error if kind == SQUARE else abs(error * (1.0 if kind == ABSOLUTE else (error > 0) - level))
            sums[i] = sums[i] + loss
            total = total + loss
            count = count + 1
    for i in range(len(sums) * (count < len(sums))):
        if not record.present[row, i]:
            sums[i] += total / count


@inner
def weigh(sums: Floats, rows: float, present: Flags, power: int, weights: Floats) -> None:
    """∝ (S + c)^−power. S is an expert's faded sum of losses, and c is one more row of the best's."""
    least = math.inf
    total = 0.0
    for i in range(len(sums)):
        if present[i]:
            least = min(least, sums[i])
    smoothing = least / max(rows, 1.0)
    for i in range(len(sums)):
        weights[i] = 0.0
        if present[i]:
            weights[i] = 1.0 if sums[i] == least else ((least + smoothing) / (sums[i] + smoothing)) ** power
            total += weights[i]
    for i in range(len(sums)):
        weights[i] /= total or 1.0
