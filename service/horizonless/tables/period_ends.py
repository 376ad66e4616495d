"""A month is often dated by its first day, and a day by its midnight. Neither has an outcome until it is over."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_DAY = np.timedelta64(1, "D")
_HOUR = np.timedelta64(1, "h")


def at_their_ends(times: NDArray[Any], cutoffs: NDArray[Any]) -> NDArray[Any]:
    """The times moved to their period's last day or hour, if a cutoff falls inside a period and not on either end."""
    if times.dtype.kind != "M" or cutoffs.dtype.kind != "M":
        return times
    made = cutoffs[~np.isnat(cutoffs)]
    if (times.view(np.int64) % _DAY.astype("m8[us]").astype(np.int64)).any() or times.min() == times.max():
        return times
    if _are_firsts(times[:: len(times) // 50 + 1]) and _are_firsts(times):
        months = times.astype("M8[M]")
        length = np.gcd.reduce((months - months[0]).astype(np.int64))
        starts = months[0] + (made.astype("M8[M]") - months[0]) // np.timedelta64(length, "M") * length
        is_inside = (made >= starts + _DAY) & (made < (starts + length) - _DAY)
        return ((months + length) - _DAY).astype(times.dtype) if is_inside.any() else times
    into_the_day = made - made.astype("M8[D]")
    is_inside = (into_the_day > 0 * _HOUR) & (into_the_day < _DAY - _HOUR)
    return times + (_DAY - _HOUR) if is_inside.any() else times


def _are_firsts(times: NDArray[Any]) -> bool:
    return bool((times.astype("M8[M]") == times).all())
