"""The floor and the caps of a request, and their checks. `where` names a segment in a message."""

from collections.abc import Container, Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from horizonless.common.arrays import Floats
from horizonless.common.errors import Refusal, quote
from horizonless.common.validation import pointer

# 1/N, rounded up, is still a floor that N arms can have.
_ROUNDING = 1e-12

Cap = Annotated[float, Field(ge=0, le=1)] | None


def check_floor(count: int, floor: float, where: str = "") -> None:
    if count * floor > 1 + _ROUNDING:
        detail = f"{count} arms{where} cannot each have a probability of {floor:g}. Send a floor of 1/{count} or less."
        raise Refusal("inconsistent_request", detail, "/floor")


def check_caps(given: Mapping[Any, float | None], arms: Container[Any], floor: float) -> None:
    for key, cap in given.items():
        if key not in arms:
            detail = f"caps names {quote(key)}, which is no arm. Check the spelling, or drop it with its arm."
            raise Refusal("inconsistent_request", detail, pointer(["caps", key]))
        if cap is not None and cap < floor:
            fault = f"has a cap of {cap:g}, under the floor of {floor:g}. Raise it, or leave that arm out."
            detail = f"Arm {quote(key) if isinstance(key, str) else key} {fault}"
            raise Refusal("inconsistent_request", detail, pointer(["caps", key]))


def caps_in_order(given: Mapping[Any, float | None], arms: Iterable[Any], where: str = "") -> Floats | None:
    """In the order of `arms`. None if no arm has one."""
    caps = [given.get(key) for key in arms]
    if all(cap is None for cap in caps):
        return None
    filled = np.array([1.0 if cap is None else cap for cap in caps])
    if filled.sum() < 1 - _ROUNDING:
        fault = f"sum to {filled.sum():.10g}, and every request needs an arm. Raise one, or leave an arm with none."
        raise Refusal("inconsistent_request", f"The caps{where} {fault}", "/caps")
    return filled
