"""The Python client of the Horizonless service."""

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

# The one version, of the service too.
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
