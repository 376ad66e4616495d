"""The Python client of the Horizonless service. Start at `Client`, in client.py.

The names in `__all__` are the whole public API. `shared/` holds the code that the service's library uses too.
"""

from horizonless_client.client import Client
from horizonless_client.errors import ApiError, HorizonlessError, HorizonlessWarning, TransportError
from horizonless_client.inputs import Estimate, Fixed, Game, Geometric, LastRound, PowerLaw, Table, Uniform
from horizonless_client.learner import Learner
from horizonless_client.results import (
    Audit,
    Bandit,
    Decision,
    Evaluation,
    Guarantee,
    Point,
    Replay,
    Segments,
    Solution,
    Step,
)
from horizonless_client.shared.combining import Combination

# This is the service's version too: every pyproject.toml reads it from here.
__version__ = "1.3.0"

__all__ = [
    "ApiError",
    "Audit",
    "Bandit",
    "Client",
    "Combination",
    "Decision",
    "Estimate",
    "Evaluation",
    "Fixed",
    "Game",
    "Geometric",
    "Guarantee",
    "HorizonlessError",
    "HorizonlessWarning",
    "LastRound",
    "Learner",
    "Point",
    "PowerLaw",
    "Replay",
    "Segments",
    "Solution",
    "Step",
    "Table",
    "TransportError",
    "Uniform",
]
