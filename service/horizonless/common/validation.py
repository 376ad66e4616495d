"""Turns pydantic's errors into a refusal that points into the request as it was sent."""

import re
from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from horizonless.common.errors import COMPUTING_OWN_LOSS, Code, Refusal, quote
from horizonless.common.messages import option
from horizonless.common.models import SHAPE_TAG

_MOST_ERRORS = 5
_LONGEST_POINTER_BYTES = 200

# Fields that hold a tagged union, and the tag's name.
_TAG_FIELDS = {"strategy": "algorithm", "strategies": "algorithm", "horizon": "type", "loss": "type"}

_RANGE_REMEDIES = {
    "round": "round is the round about to be played, counted from 1: after n rounds, send n + 1.",
    "version": "Send it exactly as it was returned, to a release no older than the one that made it.",
}
_PARAMETER_REMEDIES = {
    "delay": "Only exp_weights does. In /v1/step the others need none: send late outcomes with tickets.",
    "horizon": "Leave it out, or use a strategy that takes one, such as near_minimax.",
    "prior": "For exp_weights and scale_free, send it beside cumulative_losses. Learners take none.",
    "forget": "The learners ml_poly, adahedge and scale_free do. With sums of your own, discount the old rounds.",
}
# For a field that is unknown where it stands, but is no misspelling.
_MISPLACED_REMEDIES = {
    **dict.fromkeys(["horizon", "delay", "b", "forget"], "It goes inside strategy, if the algorithm takes it."),
    **dict.fromkeys(["own_loss", "prior", "sticky"], "Send it to /v1/weights, or inside each game of a batch."),
}

M = TypeVar("M", bound=BaseModel)


def validated(model: type[M], data: Any, code: Code = "invalid_request", under: str = "") -> M:
    """The data as that model, or a refusal with that `code`. `under` is the pointer to the data within the request."""
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        faults = failure.errors(include_url=False, include_input=False)
    errors = [_describe(fault, data, under) for fault in faults if fault["type"] != "default_factory_not_called"]
    raise refusal_of(errors, code)


def refusal_of(errors: list[tuple[str, str]], code: Code = "invalid_request") -> Refusal:
    """One refusal for some errors, each of which is a pointer to a field and its message."""
    field, message = errors[0]
    return Refusal(code, (option(field) if field else "The body") + f": {message}", errors=errors[:_MOST_ERRORS])


def unknown_field(name: str) -> str:
    return f"Unknown field {quote(name)}. {_MISPLACED_REMEDIES.get(name, 'Check its spelling against /openapi.yaml.')}"


def _describe(fault: Mapping[str, Any], data: Any, under: str) -> tuple[str, str]:
    """One of pydantic's errors as a pointer and a message. For common mistakes, the message gains a remedy."""
    location = fault["loc"]
    message = fault["msg"] + "."
    ends_in_a_key = fault["type"] in ("extra_forbidden", "missing")
    path = [*_without_tags(location[:-1], data), location[-1]] if ends_in_a_key else _without_tags(location, data)
    match fault["type"]:
        case "union_tag_invalid" | "union_tag_not_found" if isinstance(_value_at(path, data), dict):
            path.append(fault["ctx"]["discriminator"].strip("'"))
            choices = fault["ctx"].get("expected_tags")
            message = f"Input should be one of {choices}." if choices else "Field required."
        case "string_pattern_mismatch" | "string_too_short" if path == ["delay"]:
            message = "Input should be a count, or a duration in weeks, days or less, such as P2D or PT6H."
        case "extra_forbidden" if isinstance(holder := _value_at(path[:-1], data), dict) and "algorithm" in holder:
            remedy = _PARAMETER_REMEDIES.get(str(path[-1]), "/v1/algorithms lists the parameters of each algorithm.")
            message = f"{quote(str(holder['algorithm']))} takes no {quote(str(path[-1]))}. {remedy}"
        case "extra_forbidden":
            message = unknown_field(str(path[-1]))
        case "int_type" if path[-2:-1] == ["available"]:
            message = "Input should be a name or a position. List the actions that are available, and not a mask."
        case "model_type" | "model_attributes_type" | "dict_type" | "union_tag_not_found":
            example = ', such as {"type": "fixed", "rounds": 20}' if path[-1:] == ["horizon"] else ""
            message = f"Input should be a JSON object{example}."
        case "greater_than_equal" | "less_than_equal" if path[-1] in _RANGE_REMEDIES:
            message += " " + _RANGE_REMEDIES[str(path[-1])]
        case "greater_than_equal" | "less_than_equal":
            # pydantic writes 1e150 out in full.
            message = re.sub(r"[\d.]*0{16}[\d.]*\d", lambda number: f"{float(number[0]):g}", message)
    if "own_loss" in path and fault["type"] != "extra_forbidden":
        message += " " + COMPUTING_OWN_LOSS
    return under + pointer(path), message


def _without_tags(location: tuple[int | str, ...], data: Any) -> list[int | str]:
    """The path to a field in the data, from pydantic's location of an error.

    In a union, pydantic adds the member's tag: ("strategy", "fpl", "b") is the field /strategy/b.
    """
    path: list[int | str] = []
    after_tag = False
    for part in location:
        node = _value_at(path, data)
        holder = next((key for key in reversed(path) if isinstance(key, str)), "")
        is_tag = str(part).startswith(SHAPE_TAG) or (
            holder in _TAG_FIELDS and isinstance(node, dict) and part == node.get(_TAG_FIELDS[holder])
        )
        after_tag = is_tag and not after_tag
        if not after_tag:
            path.append(part)
    return path


def _value_at(path: list[int | str], data: Any) -> Any:
    """The value at that path in the data, or None if there is none."""
    try:
        return reduce(getitem, path, data)
    except (LookupError, TypeError):
        return None


def pointer(path: list[int | str]) -> str:
    """The path as a JSON Pointer (RFC 6901). It stops short of a key that is too long to repeat."""
    text = ""
    for part in path:
        longer = text + "/" + str(part).replace("~", "~0").replace("/", "~1")
        if len(to_json(longer)) > _LONGEST_POINTER_BYTES:
            break
        text = longer
    return text
