"""What the `library.py` of every part shares: running a route's `Operation` as a Python function.

A library function collects its arguments with `fields_of(locals())`, converts them with the function of the same name
in the client's `shared/conversions.py`, and passes them to `answer`. So it checks and refuses exactly as its route
does.
"""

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

# The fields that can hold a horizon inside them.
_STRATEGY_FIELDS = ("strategy", "strategies")

Keywords = ParamSpec("Keywords")
ReplyT = TypeVar("ReplyT")
# A JSON object, such as a strategy.
Json = Mapping[str, Any]


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    """Raise `Refusal` in place of the conversions' `InputError`, so that the library has one kind of error."""
    try:
        yield
    except InputError as error:
        raise Refusal("invalid_request", error.args[0]) from None


def as_request(fields: dict[str, Any]) -> Any:
    """Convert the fields to the types of JSON, which is what the request models validate."""
    with refusing_bad_input():
        return values.as_json(_with_horizons_as_json(fields))


def _with_horizons_as_json(value: Any) -> Any:
    """Convert each `horizon`, such as `Fixed(10)` or 10, to JSON: as a field of its own, or inside any strategy."""
    if isinstance(value, list | tuple):
        return list(map(_with_horizons_as_json, value))
    if not isinstance(value, dict):
        return value
    fields = {
        name: _with_horizons_as_json(field) if name in _STRATEGY_FIELDS else field for name, field in value.items()
    }
    if "horizon" in fields:
        fields["horizon"] = horizon_json(fields["horizon"])
    return fields


def fields_of(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The route's fields among a library function's arguments, without those that are None.

    Pass `locals()` before the function has assigned any variable, or that variable would be taken for a field.
    """
    return {name: value for name, value in arguments.items() if value is not None and name != "max_seconds"}


def refusing_like_a_route(function: Callable[Keywords, ReplyT]) -> Callable[Keywords, ReplyT]:
    """A decorator that makes a library function raise `Refusal` for all bad input.

    That includes an unknown or a missing keyword, for which Python would raise `TypeError`. A program may pass on a
    request that it received, as `weights(**body)`, and should then get the same error as from the route.
    """
    known = inspect.signature(function).parameters
    needed = [name for name, parameter in known.items() if parameter.default is parameter.empty]

    @wraps(function)
    def call(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> ReplyT:
        errors = [(pointer([name]), unknown_field(name)) for name in keywords if name not in known]
        errors += [(pointer([name]), "Field required.") for name in needed if name not in keywords]
        # The functions take only keywords. For a positional argument, Python's own TypeError is the clearer message.
        if errors and not arguments:
            raise refusal_of(errors)
        with refusing_bad_input():
            return function(*arguments, **keywords)

    return call


def answer(
    operation: Operation[Any, ReplyT], fields: dict[str, Any], max_seconds: float, arrays: dict[str, Any] | None = None
) -> ReplyT:
    """Validate the fields and run the operation. Emit the reply's warnings as Python warnings, and return the reply.

    `arrays` holds more fields, which are known to be valid. They skip the conversion to JSON and the validation, which
    would be slow for large arrays.
    """
    reply = operation.answer(as_request(fields), max_seconds, arrays)
    emit_warnings(cast(dict[str, Any], reply))
    return reply
