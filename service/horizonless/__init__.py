"""Weights for the next round, with a limit on regret that needs no known horizon.

Each function takes the fields of the route of its name, and raises `Refusal` where the route would refuse.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from horizonless.errors import Refusal
    from horizonless.library.calls import (
        audit,
        bandit,
        evaluate,
        guarantee,
        point,
        replay,
        solve,
        step,
        weights,
        weights_batch,
    )
    from horizonless.library.research import decide
    from horizonless.library.tables import combine
    from horizonless.local import local_client
    from horizonless.strategies import Ball

__all__ = [
    "Ball",
    "Refusal",
    "audit",
    "bandit",
    "combine",
    "decide",
    "evaluate",
    "guarantee",
    "local_client",
    "point",
    "replay",
    "solve",
    "step",
    "weights",
    "weights_batch",
]

# Each name is imported on first use, so that a command loads only what it runs. Those not listed are routes.
_HOMES = {
    "Ball": "strategies",
    "Refusal": "errors",
    "combine": "library.tables",
    "decide": "library.research",
    "local_client": "local",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'horizonless' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"horizonless.{_HOMES.get(name, 'library.calls')}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
