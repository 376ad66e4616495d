"""Weights for the next round, with a limit on regret that needs no known horizon.

Each function takes the fields of the route of its name, and raises `Refusal` where the route would refuse.
"""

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
