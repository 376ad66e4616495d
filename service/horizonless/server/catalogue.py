"""The bodies of GET /v1/algorithms, which is built from the models of the operations, and of GET /healthz."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, get_args

from pydantic.json_schema import SkipJsonSchema

from horizonless.common.algorithm import Algorithm
from horizonless.common.installation import INSTALLED_PARTS, Part, installed_version
from horizonless.common.operation import Reply
from horizonless.server.parts import operations

ALGORITHMS_PATH = "/v1/algorithms"
HEALTH = {"status": "ok", "version": installed_version()}


class AlgorithmEntry(Reply):
    algorithm: str
    description: str
    source: str
    routes: list[str]
    """The routes that take it."""
    parameters: dict[str, str]
    """What each parameter means."""
    defaults: dict[str, Any]
    """Each parameter's value when only `algorithm` is sent."""
    horizons: list[str]
    """The types of horizon that it takes."""


class AlgorithmsReply(Reply):
    algorithms: list[AlgorithmEntry]


def catalogue(parts: Collection[Part] = INSTALLED_PARTS) -> AlgorithmsReply:
    """The reply of /v1/algorithms: an entry for each algorithm that the requests of those parts can name.

    A learner's route may take a model with the same name as a model in `core`, but with more parameters. The entry is
    built from the last model found, and `learners` comes after `core`, so that all the parameters are listed.
    """
    models = {}
    routes = defaultdict(list)
    for operation in operations(parts):
        for field in operation.request.model_fields.values():
            for model in _algorithms_in(field.annotation):
                name = model.model_fields["algorithm"].default
                routes[name].append(operation.path)
                models[name] = model
    return {"algorithms": [_entry(model, routes[name]) for name, model in models.items()]}


def _algorithms_in(annotation: Any) -> Iterator[type[Algorithm]]:
    """The algorithms anywhere inside a type annotation, except those that are hidden from the spec."""
    if isinstance(annotation, type) and issubclass(annotation, Algorithm):
        yield annotation
    arguments = get_args(annotation)
    is_hidden = any(type(argument) is SkipJsonSchema for argument in arguments)
    if not is_hidden:
        for argument in arguments:
            yield from _algorithms_in(argument)


def _entry(algorithm: type[Algorithm], routes: list[str]) -> AlgorithmEntry:
    """Describe an algorithm from its pydantic model: the docstrings give the text, and the fields give the defaults."""
    schema = algorithm.model_json_schema()
    defaults = algorithm.model_validate({}).model_dump()
    name = defaults.pop("algorithm")
    properties = schema["properties"]
    horizons = []
    if "horizon" in defaults:
        horizons = list(properties["horizon"]["discriminator"]["mapping"])
    return {
        "algorithm": name,
        "description": schema["description"],
        "source": algorithm.source,
        "routes": routes,
        "parameters": {parameter: properties[parameter]["description"] for parameter in defaults},
        "defaults": defaults,
        "horizons": horizons,
    }
