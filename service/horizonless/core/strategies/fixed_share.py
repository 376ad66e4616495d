"""Fixed share with no horizon: its rates and its bound. It needs more than cumulative losses, so a learner plays it."""

import math
from typing import ClassVar, Literal

import numpy as np

from horizonless.common.algorithm import Algorithm
from horizonless.common.arrays import Floats
from horizonless.core import costs
from horizonless.core.horizons.base import growing_blocks
from horizonless.core.strategies.base import ONE_ACTION, ROUNDING_MARGIN, Bound

# The bound's sums take this many terms one by one, and the rest in blocks, from above.
_EXACT_TERMS = 10_000


class FixedShare(Algorithm):
    """Follows a best action that changes, with a bound for any number of switches. Nothing to tune but loss_range."""

    source: ClassVar[str] = "After Cesa-Bianchi, Gaillard, Lugosi and Stoltz (2012)"

    algorithm: Literal["fixed_share"] = "fixed_share"

    def bound_cost(self, rounds: int) -> float:
        return costs.moments(min(rounds, 2 * _EXACT_TERMS))

    def bound(self, actions: int, rounds: int, switches: int) -> Bound:
        """(ln N + m ln(NS)) / η_S + Σ_{t<S} (ln(1 + 1/t) / η_t + η_t / 8) + η_0 / 8. The terms fall with t."""
        if actions == 1:
            return ONE_ACTION
        exact = min(rounds - 1, _EXACT_TERMS)
        first, last = growing_blocks(rounds - 1 - exact)
        starts = np.append(np.arange(1.0, exact + 1), first + exact)
        sizes = np.append(np.ones(exact), last - first + 1)
        rates = learning_rates(actions, starts)
        (at_first, at_last) = learning_rates(actions, np.array([1.0, rounds]))
        staying = sizes @ (np.log1p(1 / starts) / rates + rates / 8) + at_first / 8
        value = float((math.log(actions) + switches * math.log(actions * rounds)) / at_last + staying)
        return Bound(
            value * ROUNDING_MARGIN, ("It is that of fixed share with a falling rate, and a share of 1/(t + 1).",)
        )


def learning_rates(actions: int, rounds: Floats) -> Floats:
    return 2 * np.sqrt(np.log(actions * (rounds + 1)) / (rounds + 1))
