"""How kernels are compiled. Importing this imports numba, so modules that do are imported on first use.

Compiled code checks no bounds and raises no floating-point error: its caller checks shapes before it, and
finiteness after it.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_KERNEL_FOLDERS = ("learners/kernels", "forecasts/combining", "forecasts/scoring")
_SOURCES = sorted([Path(__file__), *(path for folder in _KERNEL_FOLDERS for path in (_ROOT / folder).rglob("*.py"))])
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]

# Why compiled code could not be kept, for whoever tells the user.
unsaved: list[str] = []


class _Cache(FunctionCache):
    """A cache only saves time, so one that cannot be read or written stops no run.

    Damage inside the machine code is not seen, and can cause a crash: docs/reference/deployment.md has the remedy.
    numba offers no public way to do this, so pyproject.toml bounds its version.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        # Unpickling a damaged file can raise anything.
        except Exception:
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
        except Exception as fault:
            unsaved.append(getattr(fault, "strerror", None) or "its cache is damaged")


def kernel(function: Function) -> Function:
    """A function that Python calls. It is compiled on first use, and cached on disk where that can be written."""
    # numba keys its cache by the function's own file, and would miss a change to one that it calls.
    function.__qualname__ += f"_{_DIGEST}"
    # Without `_nrt`, a kernel that an inner function calls would inherit its ban on making arrays.
    compiled = njit(function, nogil=True, error_model="numpy", _nrt=True)  # type: ignore[call-overload]
    try:
        compiled._cache = _Cache(function)  # type: ignore[no-untyped-call]
    except RuntimeError:
        unsaved.append("no folder for it can be written")
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """A function that kernels call. Called from Python, it runs as plain Python.

    It cannot make an array, and so spends no time on counting references.
    """
    return register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function)
