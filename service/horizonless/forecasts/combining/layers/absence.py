"""For layer 6: how much error a row gains by the experts that it lacks."""

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.compiled import inner, kernel
from horizonless.forecasts.combining.layers.loss_weights import POWER, weigh
from horizonless.forecasts.combining.layers.walk import copies, each_turn, is_first_in_update, issued_in, learned_in
from horizonless.forecasts.combining.timeline import Turns

# As long a memory as makes an expert the leader.
_KEEP = 1 - 0.02


def added_losses(turns: Turns, scope: Ints, errors: Floats, present: Flags) -> Floats:
    """In units: the square loss of a blend of those present, less that of a blend of all; or 0 if that is more.

    Both come from the faded products of the experts' errors, and weigh each by its own. An absent expert's entry in
    `errors` is the combination's, so one that stays away is missed less and less. One never seen is not missed.
    """
    count = copies(scope)
    experts = errors.shape[1]
    products = np.zeros((count, experts, experts))
    seen = np.zeros((count, experts), dtype=bool)
    gained = np.zeros(len(scope))
    _follow(turns, scope, errors, present, products, seen, gained)
    return gained


@kernel
def _follow(
    turns: Turns, scope: Ints, errors: Floats, present: Flags, products: Floats, seen: Flags, gained: Floats
) -> None:
    """`products` are lower triangles."""
    count, experts = seen.shape
    rows = np.zeros(count)
    last_turns = np.zeros(count, np.int64)
    everyone = np.empty(experts, np.bool_)
    losses = np.empty(experts)
    weights = np.empty(experts)
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            copy = scope[row]
            lacks_one = False
            for i in range(experts):
                everyone[i] = present[row, i] or seen[copy, i]
                losses[i] = products[copy, i, i]
                lacks_one |= everyone[i] != present[row, i]
            if lacks_one:
                weigh(losses, rows[copy], present[row], POWER, weights)
                lacking = _loss(products[copy], weights)
                weigh(losses, rows[copy], everyone, POWER, weights)
                gained[row] = max(lacking - _loss(products[copy], weights), 0.0) / rows[copy]
        for row in learned_in(turns, turn):
            copy = scope[row]
            fade = _KEEP if is_first_in_update(last_turns, copy, turn) else 1.0
            rows[copy] = rows[copy] * fade + 1
            for i in range(experts):
                seen[copy, i] |= present[row, i]
                for j in range(i + 1):
                    products[copy, i, j] = products[copy, i, j] * fade + errors[row, i] * errors[row, j]


@inner
def _loss(products: Floats, weights: Floats) -> float:
    total = 0.0
    for i in range(len(weights)):
        across = 0.0
        for j in range(i):
            across += products[i, j] * weights[j]
        total += weights[i] * (2 * across + products[i, i] * weights[i])
    return total
