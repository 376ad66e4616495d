"""Applies the caller's floor and caps, and the bandit's own ceilings, to an allocation."""

import numpy as np

from horizonless.bandits.algorithms.base import Allocation
from horizonless.common.arrays import Floats

# Stands in for a probability of 0. It is far under any rounding error, and large enough to divide by.
_NEGLIGIBLE = 1e-250
# When the trailing arms have less than this together, their probabilities show how much each is being explored, and
# not how good it is. A capped leader's excess must then not be shared out in proportion to them.
_EXPLORATION_SHARE = 0.05


def with_floor_and_caps(allocation: Allocation, arm_count: int, floor: float, caps: Floats | None) -> Floats:
    """The final probabilities, (arms,): each arm has the floor, and the bandit shares out the rest.

    The caller has checked that no cap is under the floor, and that the caps sum to at least 1.
    """
    above_floor = max(1 - arm_count * floor, 0)
    if caps is None or above_floor == 0:
        return floor + above_floor * _allocate_under_caps(allocation, np.ones(arm_count))
    # The excess of a capped arm should not lift another arm past its ceiling. So the ceilings count as caps too, unless
    # the limits would then sum to less than 1.
    caps_and_ceilings = np.minimum(caps, np.maximum(allocation.ceilings, floor))
    if caps_and_ceilings.sum() >= 1:
        caps = caps_and_ceilings
    caps_above_floor = np.minimum((caps - floor) / above_floor, 1)
    return np.minimum(floor + above_floor * _allocate_under_caps(allocation, caps_above_floor), caps)


def max_reallocations(caps: Floats | None, floor: float) -> int:
    """The most times that `with_floor_and_caps` may ask the bandit again, for the estimate of the cost.

    It asks again only after another arm has filled its cap, while some traffic is still left. So the answer is how many
    of the smallest caps fit together into the traffic above the floor. For example, the caps 0.1, 0.3 and 1 give 2.
    """
    if caps is None:
        return 0
    above_floor = 1 - len(caps) * floor
    return int(np.sum(np.sort(caps - floor).cumsum() < above_floor))


def _allocate_under_caps(allocation: Allocation, caps: Floats) -> Floats:
    """The bandit's probabilities, (arms,), limited by its own ceilings and by `caps`, (arms,).

    Usually an arm's excess over its cap is shared out in proportion to the other probabilities. But when the arms over
    their caps hold nearly everything, the others' probabilities are tiny, and say little about which of those is best.
    Then the capped arms are fixed at their caps, and the bandit is asked again among the rest.
    """
    probabilities = caps.copy()
    ceilings = np.broadcast_to(allocation.ceilings, len(caps))
    open_arms = np.arange(len(caps))
    remaining = 1.0
    while remaining > _NEGLIGIBLE:
        # Both are shares of the traffic that remains.
        wanted = capped(allocation.probabilities_among(open_arms), ceilings[open_arms])
        allowed = np.minimum(caps[open_arms] / remaining, 1)
        is_within_cap = wanted <= allowed
        if is_within_cap.sum() < 2 or wanted[is_within_cap].sum() >= _EXPLORATION_SHARE:
            probabilities[open_arms] = remaining * capped(wanted, allowed)
            return probabilities
        remaining -= caps[open_arms[~is_within_cap]].sum()
        open_arms = open_arms[is_within_cap]
    probabilities[open_arms] = 0.0
    return probabilities


def capped(probabilities: Floats, caps: Floats) -> Floats:
    """Water-filling: min(c · pᵢ, capᵢ), with the one factor c that makes the result sum to 1. All are (arms,).

    Arms with a probability of 0 get a share only once all the others are full, and then evenly. If the caps sum to less
    than 1, as the ceiling of a lone new arm does, the result is the caps scaled up to sum to 1.
    """
    if (probabilities <= caps).all():
        return probabilities
    shares = np.maximum(probabilities, _NEGLIGIBLE)
    # The order in which the arms reach their caps as c grows.
    order = np.argsort(caps / shares, kind="stable")
    sorted_caps = caps[order]
    sorted_shares = shares[order]
    # factors[k] is c, supposing that just the first k arms are full.
    caps_before = sorted_caps.cumsum() - sorted_caps
    shares_from_here = sorted_shares[::-1].cumsum()[::-1]
    factors = np.maximum(1 - caps_before, 0) / shares_from_here
    fits = factors * sorted_shares <= sorted_caps
    if not fits.any():
        return caps / caps.sum()
    full_count = fits.argmax()
    result = np.minimum(factors[full_count] * shares, caps)
    # If the full arms leave nothing over, rounding can make c zero, which would empty them too.
    full = order[:full_count]
    result[full] = caps[full]
    return result
