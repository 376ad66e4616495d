"""Weights that fall as a power of each expert's recent loss."""

import math

import numpy as np

from horizonless.arrays import Flags, Floats, Ints
from horizonless.combining.layers.walk import copies, each_turn, is_first_in_lesson, issued_in, learned_in
from horizonless.combining.timeline import Turns
from horizonless.compiled import inner, kernel


def loss_weights(
    turns: Turns, scope: Ints, losses: Floats, present: Flags, forget: float, power: int, weights: Floats
) -> Floats:
    """Fills `weights`, ∝ (S + c)^−power. S is an expert's faded sum of losses, and c is one more row of the best's.

    An absent expert is charged the row's mean loss, so that absence neither helps nor harms it.
    """
    count = copies(scope)
    weights.fill(0.0)
    sums, rows, last_turns = np.zeros((count, losses.shape[1])), np.zeros(count), np.zeros(count, int)
    _follow(turns, scope, losses, present, 1.0 - forget, power, sums, rows, last_turns, weights)
    return weights


@kernel
def _follow(
    turns: Turns,
    scope: Ints,
    losses: Floats,
    present: Flags,
    keep: float,
    power: int,
    sums: Floats,
    rows: Floats,
    last_turns: Ints,
    weights: Floats,
) -> None:
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            _weigh(sums[scope[row]], rows[scope[row]], present[row], power, weights[row])
        for row in learned_in(turns, turn):
            copy, total, count = scope[row], 0.0, 0
            fade = keep if is_first_in_lesson(last_turns, copy, turn) else 1.0
            for i in range(losses.shape[1]):
                if present[row, i]:
                    total, count = total + losses[row, i], count + 1
            for i in range(losses.shape[1]):
                sums[copy, i] = sums[copy, i] * fade + (losses[row, i] if present[row, i] else total / count)
            rows[copy] = rows[copy] * fade + 1


@inner
def _weigh(sums: Floats, rows: float, present: Flags, power: int, weights: Floats) -> None:
    least, total = math.inf, 0.0
    for i in range(len(sums)):
        if present[i]:
            least = min(least, sums[i])
    cushion = least / max(rows, 1.0)
    for i in range(len(sums)):
        if present[i]:
            weights[i] = 1.0 if sums[i] == least else ((least + cushion) / (sums[i] + cushion)) ** power
            total += weights[i]
    for i in range(len(sums)):
        weights[i] /= total or 1.0
