"""The warnings in a reply, and how they become Python warnings."""

import sys
import traceback
import warnings
from collections.abc import Mapping
from itertools import takewhile
from types import FrameType
from typing import Any

from horizonless_client.errors import HorizonlessWarning

_OUR_PACKAGES = ("horizonless", "horizonless_client")


class ApiWarning(dict[str, str]):
    """One of a reply's `warnings`: a dict, whose stable `code` and readable `detail` are also attributes."""

    @property
    def code(self) -> str:
        return self["code"]

    @property
    def detail(self) -> str:
        return self["detail"]


def emit_warnings(reply: Mapping[str, Any]) -> list[ApiWarning]:
    """Pass each of the reply's warnings to `warnings.warn`, attributed to the user's own line, and return them."""
    found = list(map(ApiWarning, reply.get("warnings", ())))
    for warning in found:
        # The entry points call this from different depths, so our own frames are counted to find the user's.
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        our_frames = list(takewhile(_is_our_code, frames))
        warnings.warn(HorizonlessWarning(warning.code, warning.detail), stacklevel=1 + len(our_frames))
    return found


def _is_our_code(frame: FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").split(".")[0]
    return package in _OUR_PACKAGES
