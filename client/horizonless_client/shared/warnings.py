"""The warnings in a reply, and how they become Python warnings."""

import sys
import traceback
import warnings
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from horizonless_client.errors import HorizonlessWarning

_PACKAGES = ("horizonless", "horizonless_client")


class ApiWarning(dict[str, str]):
    """One of a reply's `warnings`."""

    @property
    def code(self) -> str:
        return self["code"]

    @property
    def detail(self) -> str:
        return self["detail"]


def emit_warnings(reply: Mapping[str, Any]) -> list[ApiWarning]:
    """The reply's warnings, after passing each to `warnings.warn` in the name of the user's own line."""
    found = list(map(ApiWarning, reply.get("warnings", ())))
    for warning in found:
        # Entry points lie at different depths, so our own frames are counted to find the first that is the user's.
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        ours = takewhile(lambda frame: frame.f_globals.get("__name__", "").split(".")[0] in _PACKAGES, frames)
        warnings.warn(HorizonlessWarning(warning.code, warning.detail), stacklevel=1 + len(list(ours)))
    return found
