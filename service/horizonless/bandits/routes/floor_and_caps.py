"""Checks a request's floor and caps, which are the least and the most probability that an arm may get.

In these functions, `where` is text such as " of segment 'de'", which places the fault in a message.
"""

from collections.abc import Container, Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from horizonless.bandits.routes.arms import arm_label
from horizonless.common.arrays import Floats
from horizonless.common.errors import Refusal, quote
from horizonless.common.validation import pointer

# Lets N arms have a floor of 1/N that was rounded up, or caps of 1/N that were rounded down.
_ROUNDING = 1e-12

Cap = Annotated[float, Field(ge=0, le=1)] | None


def check_floor(count: int, floor: float, where: str = "") -> None:
    """Refuse a floor that `count` arms cannot all have, because their probabilities would sum to more than 1."""
    if count * floor > 1 + _ROUNDING:
        detail = f"{count} arms{where} cannot each have a probability of {floor:g}. Send a floor of 1/{count} or less."
        raise Refusal("inconsistent_request", detail, "/floor")


def check_caps(given: Mapping[Any, float | None], arms: Container[Any], floor: float) -> None:
    """Each cap must belong to an arm, and be at least the floor. A key is an arm's name or its index."""
    for key, cap in given.items():
        if key not in arms:
            detail = f"caps names {quote(key)}, which is no arm. Check the spelling, or drop it with its arm."
            raise Refusal("inconsistent_request", detail, pointer(["caps", key]))
        if cap is not None and cap < floor:
            fault = f"has a cap of {cap:g}, under the floor of {floor:g}. Raise it, or leave that arm out."
            raise Refusal("inconsistent_request", f"Arm {arm_label(key)} {fault}", pointer(["caps", key]))


def caps_in_order(given: Mapping[Any, float | None], arms: Iterable[Any], where: str = "") -> Floats | None:
    """(arms,): the caps in the order of `arms`, with 1 for an arm that has none. None if no arm has a cap.

    Caps that sum to less than 1 are refused.
    """
    caps = [given.get(key) for key in arms]
    if all(cap is None for cap in caps):
        return None
    filled = np.array([1.0 if cap is None else cap for cap in caps])
    if filled.sum() < 1 - _ROUNDING:
        fault = f"sum to {filled.sum():.10g}, and every request needs an arm. Raise one, or leave an arm with none."
        raise Refusal("inconsistent_request", f"The caps{where} {fault}", "/caps")
    return filled
