"""The rule that `anytime` and `near_minimax` share, and its root search. docs/evidence/proofs.md has the proofs.

For a convex potential Ψ whose slope rises from 0 to 1, play

    P_i = Ψ(u − M_i + 1) − Ψ(u − M_i),    with the level u chosen so that Σ P_i = 1.

Every P_i rises with u. So the errors of all the P_i add up to |Σ P_i − 1|, and that one number certifies an answer.
"""

from typing import Protocol

import numpy as np

from horizonless.common.arrays import Floats, gaps_to_leader
from horizonless.core.strategies.two_actions import from_trailing, gap_between

# The most that |Σ P_i − 1| may be: far under the promised 1e-8, and well over the rounding of 100,000 terms.
_TOLERANCE = 1e-11
# Newton's method mostly needs under six steps. After this many, bisection alone goes on, since it cannot cycle.
_NEWTON_STEPS = 30
# Enough to narrow any bracket to neighbouring floats.
_BISECTION_STEPS = 70


class Potential(Protocol):
    """A family of potentials. Each row of a stack picks its own by `scales`, a column of widths in units of loss."""

    def increments(self, y: Floats, scales: Floats) -> tuple[Floats, Floats]:
        """Ψ(y + 1) − Ψ(y), and its derivative. Only the first needs to be accurate."""

    def bracket(self, gaps: Floats, scales: Floats) -> tuple[Floats, Floats, Floats]:
        """As new columns: a level at or below the root, a first guess, and a level at or above the root."""


def play(potential: Potential, losses: Floats, scales: Floats) -> Floats:
    """The probabilities for each row of `losses`, which has at least two actions."""
    scales = scales[:, None]
    if losses.shape[1] > 2:
        return _search(potential, gaps_to_leader(losses), scales)
    # For two actions both potentials have Ψ(y) − Ψ(−y) = y, so u + 1/2 is the mean of the two losses.
    trailing, _ = potential.increments((-0.5 * gap_between(losses) - 0.5)[:, None], scales)
    return from_trailing(losses, trailing[:, 0])


# A sum or a slope of 0 makes a step that is not finite, and so not inside the bracket.
@np.errstate(all="ignore")
def _search(potential: Potential, gaps: Floats, scales: Floats) -> Floats:
    """Newton's method on ln Σ P, which is nearly straight in u. A step that leaves the bracket becomes a bisection."""
    low, level, high = potential.bracket(gaps, scales)
    found = np.empty_like(gaps)
    rows = np.arange(len(gaps))
    for step in range(_NEWTON_STEPS + _BISECTION_STEPS):
        probabilities, slopes = potential.increments(level - gaps, scales)
        total = np.add.reduce(probabilities, axis=1, keepdims=True)
        error = np.log(total)
        is_solved = abs(error) <= _TOLERANCE
        if solved := np.count_nonzero(is_solved):
            found[rows] = probabilities
            if solved == len(rows):
                return found
            rest = np.flatnonzero(~is_solved)
            rows = rows[rest]
            gaps, scales, slopes, total, error, low, level, high = (
                array.take(rest, axis=0) for array in (gaps, scales, slopes, total, error, low, level, high)
            )
        np.copyto(low, level, where=error < 0.0)
        np.copyto(high, level, where=error > 0.0)
        level = level - error * total / np.add.reduce(slopes, axis=1, keepdims=True)
        is_inside = (low < level) & (level < high)
        if step >= _NEWTON_STEPS or np.count_nonzero(is_inside) < len(rows):
            level = np.where(is_inside & (step < _NEWTON_STEPS), level, (low + high) / 2)
    raise ArithmeticError("The search for the level of a potential did not converge.")
