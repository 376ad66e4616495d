"""A route's fields as Python callers have them, into JSON. The conversions are the client's."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from horizonless.common.errors import Refusal
from horizonless.common.operation import Operation
from horizonless.common.validation import pointer, refusal_of, unknown_field
from horizonless_client.shared import values
from horizonless_client.shared.conversions import horizon_json
from horizonless_client.shared.values import InputError
from horizonless_client.shared.warnings import emit_warnings

# Nobody else waits on an in-process call, so the limit only has to stop one that would never end.
MAX_SECONDS = 60.0
RAISE_THE_LIMIT = "To wait for it, raise max_seconds."

_HOLD_HORIZONS = ("strategy", "strategies")

Keywords = ParamSpec("Keywords")
ReplyT = TypeVar("ReplyT")
# A JSON object, such as a strategy.
Json = Mapping[str, Any]


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise Refusal("invalid_request", error.args[0]) from None


def as_request(fields: dict[str, Any]) -> Any:
    with refusing_bad_input():
        return values.as_json(_with_plain_horizons(fields))


def _with_plain_horizons(value: Any) -> Any:
    """Any horizon as its JSON, wherever it stands among the fields."""
    if isinstance(value, list | tuple):
        return list(map(_with_plain_horizons, value))
    if not isinstance(value, dict):
        return value
    plain = {name: _with_plain_horizons(each) if name in _HOLD_HORIZONS else each for name, each in value.items()}
    return plain | {"horizon": horizon_json(plain["horizon"])} if "horizon" in plain else plain


def fields_of(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The route's fields among a function's arguments. None leaves one out."""
    return {name: value for name, value in arguments.items() if value is not None and name != "max_seconds"}


def refusing_like_a_route(function: Callable[Keywords, ReplyT]) -> Callable[Keywords, ReplyT]:
    """Bad input gets a `Refusal`. So does an unknown or missing keyword, since callers pass on requests as `**body`."""
    known = inspect.signature(function).parameters
    needed = [name for name, parameter in known.items() if parameter.default is parameter.empty]

    @wraps(function)
    def call(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> ReplyT:
        errors = [(pointer([name]), unknown_field(name)) for name in keywords if name not in known]
        errors += [(pointer([name]), "Field required.") for name in needed if name not in keywords]
        if errors and not arguments:
            raise refusal_of(errors)
        with refusing_bad_input():
            return function(*arguments, **keywords)

    return call


def answer(
    operation: Operation[Any, ReplyT], fields: dict[str, Any], max_seconds: float, arrays: dict[str, Any] | None = None
) -> ReplyT:
    reply = operation.answer(as_request(fields), max_seconds, arrays)
    emit_warnings(cast(dict[str, Any], reply))
    return reply
