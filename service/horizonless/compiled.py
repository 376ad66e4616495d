"""How kernels are compiled. Importing this imports numba, so modules that do are imported on first use.

Compiled code checks no bounds and raises no floating-point error: its caller checks shapes before it, and
finiteness after it.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent
_SOURCES = sorted([Path(__file__), *_ROOT.glob("learners/kernels/*.py"), *_ROOT.glob("combining/**/*.py")])
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """A function that Python calls. It is compiled on first use, and cached on disk where that can be written."""
    # numba keys its cache by the function's own file, and would miss a change to one that it calls.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return cast(Function, njit(function, cache=True, nogil=True, error_model="numpy"))
    except RuntimeError:
        return cast(Function, njit(function, nogil=True, error_model="numpy"))


def inner(function: Function) -> Function:
    """A function that kernels call. Called from Python, it runs as plain Python.

    It cannot make an array, and so spends no time on counting references.
    """
    return register_jitable(error_model="numpy", _nrt=False)(function)
