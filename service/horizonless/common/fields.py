"""Field types and checks that several routes share."""

from typing import Annotated, Any, TypeVar

from pydantic import Field, WithJsonSchema

from horizonless.common.algorithm import Algorithm
from horizonless.common.errors import Refusal
from horizonless.common.models import FAIL_FAST, LIST, OBJECT, OTHER, TEXT, WHOLE, Items, by_shape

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
NameOrPosition = Annotated[
    Annotated[str, TEXT] | Annotated[int, Field(ge=0), WHOLE, OTHER], by_shape("a name or a position")
]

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
    """Refuses a strategy whose parameters disagree. `field` is where the strategy stands in the request."""
    try:
        strategy.check_parameters()
    except Refusal as refusal:
        refusal.field = f"{field}{refusal.field}"
        raise
