"""The base of every input model, and the field types that several share."""

from itertools import islice
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

MAX_ROUND = 10**12
MAX_ACTIONS = 10**6

# No model has this many fields. Past it, the rest of the unknown ones go unreported.
_MOST_KEYS = 32

T = TypeVar("T")


class Model(BaseModel):
    """Strict input: no unknown field, no NaN, and null for an optional field leaves it out."""

    model_config = ConfigDict(
        strict=True, extra="forbid", allow_inf_nan=False, frozen=True, use_attribute_docstrings=True
    )

    # The fields whose null means more than that.
    keeps_null: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _drop_optional_nulls(cls, data: Any) -> Any:
        """Removes each null in an optional field, and caps the number of unknown fields that pydantic must report."""
        if type(data) is not dict or (len(data) <= _MOST_KEYS and None not in data.values()):
            return data
        fields = cls.model_fields
        kept = dict(islice(data.items(), _MOST_KEYS)) | {name: data[name] for name in fields if name in data}
        return {
            name: value
            for name, value in kept.items()
            if value is not None or name not in fields or fields[name].is_required() or name in cls.keeps_null
        }


def _whole(value: Any) -> Any:
    return int(value) if type(value) is float and value.is_integer() else value


# JSON Schema counts 10.0 as an integer. Put this after any Field(ge=…), or the schema loses the limit.
WHOLE = BeforeValidator(_whole)

# Without fail_fast, a long bad list costs one error object an item.
FAIL_FAST = Field(fail_fast=True)
Items = Annotated[list[T], FAIL_FAST]

Round = Annotated[int, Field(ge=1, le=MAX_ROUND), WHOLE]
Count = Annotated[int, Field(ge=0, le=MAX_ROUND), WHOLE]
Seed = Annotated[int, Field(ge=0, le=2**53 - 1), WHOLE]
NonNegative = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
# The limits keep every total and every bound finite.
RangeEnds = Annotated[Items[Annotated[float, Field(ge=-1e150, le=1e150)]], Field(min_length=2, max_length=2)]

# Starts the tag of each union that is told apart by shape, so that no pointer takes it for a key.
SHAPE_TAG = "\0"
LIST, OBJECT, TEXT, OTHER = (Tag(SHAPE_TAG + shape) for shape in ("list", "object", "text", "other"))
_TAGS: dict[type, str] = {list: LIST.tag, dict: OBJECT.tag, str: TEXT.tag}


def by_shape(expected: str) -> Discriminator:
    """Picks a union's member by JSON type, so that a fault gives one error and not one for each member."""
    return Discriminator(
        lambda value: _TAGS.get(type(value), OTHER.tag),
        custom_error_type="wrong_shape",
        custom_error_message=f"Input should be {expected}",
    )


ActionCount = Annotated[int, Field(ge=1, le=MAX_ACTIONS), WHOLE]
Experts = Annotated[
    Annotated[Items[str], LIST] | Annotated[ActionCount, OTHER], by_shape("a list of names, or a count")
]
