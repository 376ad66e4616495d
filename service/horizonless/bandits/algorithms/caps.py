"""Probabilities under a floor and caps."""

import numpy as np

from horizonless.bandits.algorithms.base import Allocation
from horizonless.common.arrays import Floats

# Far under the error of any chance, and large enough to divide by.
_NEXT_TO_NONE = 1e-250
# Under this total, the chances of the arms that trail say how much each is explored, and not how good it is.
_EXPLORING_SHARE = 0.05


def with_floor_and_caps(decision: Allocation, count: int, floor: float, caps: Floats | None) -> Floats:
    """Each arm has the floor, and the bandit shares out the rest. No cap is under the floor, nor their sum under 1."""
    rest = max(1 - count * floor, 0)
    if caps is None or not rest:
        return floor + rest * _under(np.ones(count), decision)
    # The excess of a caller's cap must not lift an arm past the bandit's own, while another can take it.
    both = np.minimum(caps, np.maximum(decision.ceilings, floor))
    caps = both if both.sum() >= 1 else caps
    return np.minimum(floor + rest * _under(np.minimum((caps - floor) / rest, 1), decision), caps)


def max_reallocations(caps: Floats | None, floor: float) -> int:
    """How often `with_floor_and_caps` can decide again. Each time, an arm has filled its cap."""
    return 0 if caps is None else int(np.sum(np.sort(caps - floor).cumsum() < 1 - len(caps) * floor))


def _under(caps: Floats, decision: Allocation) -> Floats:
    """When a capped canary is plainly the best, its excess must go to the best of the rest."""
    found = caps.copy()
    arms = np.arange(len(caps))
    left = 1.0
    ceilings = np.broadcast_to(decision.ceilings, len(caps))
    while left > _NEXT_TO_NONE:
        chances = capped(decision.probabilities_among(arms), ceilings[arms])
        shares = np.minimum(caps[arms] / left, 1)
        others = chances <= shares
        if others.sum() < 2 or chances[others].sum() >= _EXPLORING_SHARE:
            found[arms] = left * capped(chances, shares)
            return found
        left = left - caps[arms[~others]].sum()
        arms = arms[others]
    found[arms] = 0.0
    return found


def capped(chances: Floats, caps: Floats) -> Floats:
    """The excess goes to the others in proportion, or evenly if they have none."""
    if (chances <= caps).all():
        return chances
    # Those with no chance get theirs once all the others are full.
    shares = np.maximum(chances, _NEXT_TO_NONE)
    order = np.argsort(caps / shares, kind="stable")
    # If the first k are at their caps, the others' chances are multiplied by factors[k].
    factors = np.maximum(1 - (caps[order].cumsum() - caps[order]), 0) / shares[order][::-1].cumsum()[::-1]
    fits = factors * shares[order] <= caps[order]
    found: Floats = caps / caps.sum()
    if fits.any():
        full = order[: fits.argmax()]
        found = np.minimum(factors[len(full)] * shares, caps)
        # The factor does not lift these to their caps if, with rounding, they leave nothing for the others.
        found[full] = caps[full]
    return found
