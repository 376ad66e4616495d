"""The play of `scale_free`. regulariser.py defines Ω, and docs/evidence/proofs.md has the proof of the bound.

R_i is the caller's own total loss less that of action i. The scale c is the largest Q·R / Ω(Q) over mixtures Q.
If c > 0, play the Q that attains it. With the curve p of erfi.py, that is

    P_i = w_i max(p(a R_i − b), 0),    where a = 1/c and b solve Σ P = 1 and a P·R = Ω(P).

If no R_i is above 0, play the actions with the largest, in proportion to their prior.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import erfi

from horizonless.common.arrays import Flags, Floats, chunks, normalised
from horizonless.core.strategies.scale_free.regulariser import Regulariser, even_regulariser

# Below this share of the probability, the available actions' own shares would be mostly rounding error.
LEAST_AVAILABLE_SHARE = 1e-7

# An action whose regret is so many times the largest, but negative, has no chance under any prior.
_LOWEST_REGRET = -1e6
# Newton's method takes one more step after both equations hold to this, which leaves only rounding error.
_TOLERANCE = 1e-9
# It mostly needs four steps, and no state is known that needs over 12.
_MOST_STEPS = 100
# The leader's z starts this share of the mean gap in z above that of a tie.
_GUESS_SHARE = 0.6

# The sum over the actions of a product. numpy's type stubs lack `axis`.
_dot: Callable[[Floats, Floats], Any] = partial(np.vecdot, axis=0)


def play(regrets: Floats, shares: Floats | None = None) -> Floats:
    """The probabilities of each game. `regrets` is (games, N), and so are the prior's `shares`, whose rows sum to 1."""
    games, actions = regrets.shape
    if actions == 1:
        return np.ones_like(regrets)
    if games == 1:
        return _solve(regrets[0], None if shares is None else shares[0])[0][None]
    probabilities = np.empty_like(regrets)
    for chunk in chunks(games, actions):
        some_shares = None if shares is None else shares[chunk].T.copy()
        probabilities[chunk] = _solve(regrets[chunk].T.copy(), some_shares)[0].T
    return probabilities


def among(available: Flags, probabilities: Floats, regrets: Floats, shares: Floats | None = None) -> Floats:
    """The `probabilities` that `play` gave, scaled up over the available actions. All arrays are (games, N).

    Where those actions have next to nothing, the rule is applied to them alone. Each game must have one.
    """
    kept = probabilities * available
    totals = np.add.reduce(kept, axis=1, keepdims=True)
    kept /= np.maximum(totals, LEAST_AVAILABLE_SHARE)
    is_starved = totals < LEAST_AVAILABLE_SHARE
    if not is_starved.any():
        return kept
    counts = available.sum(axis=1, keepdims=True)
    for count in set(counts[is_starved].tolist()):
        cells = available & is_starved & (counts == count)
        their_shares = None if shares is None else normalised(shares[cells].reshape(-1, count))
        kept[cells] = play(regrets[cells].reshape(-1, count), their_shares).ravel()
    return kept


def scale(regrets: Floats) -> float:
    """c for one game of two actions or more, with no prior."""
    return max(float(regrets.max()), 0.0) / float(_solve(regrets, None)[1])


def _solve(regrets: Floats, shares: Floats | None) -> tuple[Floats, Floats]:
    """P, and a in units of the largest regret, by Newton's method on a and b together.

    The arrays are (N,) for one game, or else (N, games). So a sum over one game's actions is a scalar, on which numpy
    works ten times faster than on an array.
    """
    actions = len(regrets)
    regulariser = even_regulariser(actions) if shares is None else Regulariser(actions, actions * shares)
    curve = regulariser.curve
    regrets = _relative_to_largest(regrets)
    weights = np.ones_like(regrets) if shares is None else regulariser.weights
    weighted_regrets = weights * regrets

    # c is at least the ratio of the best single action, and at most the largest regret over the least Ω.
    highest_a = 1 / np.maximum.reduce(regrets / regulariser.at_action)
    lowest_a = regulariser.at_prior
    a = highest_a
    gaps = np.minimum(a * (1 - regrets), curve.right - curve.left)
    b = a - curve.tie - _GUESS_SHARE / actions * _dot(weights, gaps)

    is_solved = False
    for _ in range(_MOST_STEPS):
        # No action has a probability above 1, and the leader has at least its prior.
        scores = a * regrets
        b = np.maximum(b, np.maximum.reduce(scores - regulariser.certain_z))
        b = np.minimum(b, a - curve.tie)
        z = np.maximum(scores - b, curve.left)
        heights = erfi(z) - curve.lowest
        total = _dot(weights, heights) / curve.span
        if is_solved:
            probabilities = np.maximum(weights * heights, 0)
            return probabilities / np.add.reduce(probabilities), a

        exponentials = np.exp(z * z)
        omega = regulariser.omega_factor * _dot(weights, exponentials)
        regret = _dot(weighted_regrets, heights) / curve.span
        # The largest a Q·R − Ω(Q) − b (Σ Q − 1). It is 0 at the solution, and an error in b hardly changes it.
        surplus = a * regret - omega - b * (total - 1)
        is_solved = not np.count_nonzero(~(abs(total - 1) + abs(surplus) <= _TOLERANCE))

        # The surplus rises with a by P·R, which is Ω/a at the solution. Far from it, only b is corrected.
        surplus_slope = np.maximum(regret / total, omega / (2 * a))
        next_a = a - surplus / surplus_slope * (abs(total - 1) <= 0.5)
        next_a = np.minimum(np.maximum(next_a, lowest_a), highest_a)

        # The slope of p is 2ω. The step is on ln Σ P, which is nearly straight in b.
        slopes = exponentials * (z > curve.left)
        total_slope = _dot(weights, slopes)
        mean_regret = _dot(weighted_regrets, slopes) / total_slope
        correction = total * np.log(total) / (2 * regulariser.omega_factor * total_slope)
        b = b + correction + (next_a - a) * mean_regret
        a = next_a
    raise ArithmeticError("The search for the scale of scale_free did not converge.")


@np.errstate(over="ignore")
def _relative_to_largest(regrets: Floats) -> Floats:
    """Regrets with the same play, whose largest is 1. Actions are on the first axis."""
    largest = np.maximum.reduce(regrets)
    if np.count_nonzero(has_no_scale := largest <= 0):
        # Leaders that tie far ahead of the rest share the probability by their prior, as the rule asks here.
        leaders_only = np.where(regrets == largest, 1.0, -math.inf)
        regrets = np.where(has_no_scale, leaders_only, regrets)
        largest = np.where(has_no_scale, 1.0, largest)
    return np.maximum(regrets / largest, _LOWEST_REGRET)
