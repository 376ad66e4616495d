"""Field types and checks that several routes share."""

from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field, WithJsonSchema

from horizonless.algorithm import Algorithm
from horizonless.errors import Refusal, blaming
from horizonless.horizons.base import horizon_passed
from horizonless.models import FAIL_FAST, LIST, OBJECT, Items, Positive, by_shape
from horizonless.strategies import Player, Strategy, with_prior

T = TypeVar("T")

_LIST_OR_OBJECT = by_shape("a list of numbers, or an object of numbers keyed by name")

PerAction = Annotated[
    Annotated[Items[T], Field(min_length=1), LIST] | Annotated[dict[str, T], FAIL_FAST, Field(min_length=1), OBJECT],
    _LIST_OR_OBJECT,
]
# An expert is absent when its value is null or its name is missing, so an object may be empty.
PerExpert = Annotated[
    Annotated[Items[T | None], Field(min_length=1), LIST] | Annotated[dict[str, T | None], FAIL_FAST, OBJECT],
    _LIST_OR_OBJECT,
]

Prior = Annotated[
    Annotated[Items[Positive], Field(min_length=1)] | None,
    Field(description="For `exp_weights`: each action's weight before any loss, in any units."),
]

# Keeps every point and every bound finite.
Length = Annotated[float, Field(ge=1e-100, le=1e100)]

StrategyEcho = Annotated[
    dict[str, Any],
    WithJsonSchema(
        {
            "type": "object",
            "description": "The strategy as sent, with every default filled in.",
            "properties": {"algorithm": {"type": "string"}},
            "required": ["algorithm"],
        }
    ),
]


def check_strategy(strategy: Algorithm, field: str = "/strategy") -> None:
    try:
        strategy.check_parameters()
    except Refusal as refusal:
        refusal.field = f"{field}{refusal.field}"
        raise


def player_of(strategy: Strategy, prior: list[float] | None, actions: int) -> Player:
    if prior is None:
        return strategy
    player = with_prior(strategy, np.array([prior]))
    if len(prior) != actions:
        detail = f"prior has {len(prior)} entries. Send one for each of the {actions} actions."
        raise Refusal("inconsistent_request", detail, "/prior")
    return player


def check_game(strategy: Algorithm, actions: int, rounds: int) -> None:
    """For a request that describes a whole game by its `actions` and `rounds`."""
    check_strategy(strategy)
    with blaming("/actions"):
        strategy.check_actions(actions)
    if rounds > strategy.last_round:
        raise horizon_passed(rounds, strategy.last_round, "/rounds")
