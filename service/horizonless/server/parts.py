"""The parts that a server can serve. A part is imported only if it is chosen."""

import math
from collections.abc import Collection
from importlib import import_module
from typing import Any

from horizonless.common.errors import Refusal
from horizonless.common.installation import ALL_PARTS, INSTALLED_PARTS, Part, not_installed
from horizonless.common.operation import Operation

# Listed here so that a 404 can name the missing part without importing it. A test compares this with the operations.
PATHS: dict[Part, tuple[str, ...]] = {
    "core": ("/v1/weights", "/v1/weights/batch", "/v1/point", "/v1/guarantee", "/v1/games/solve", "/v1/games/audit"),
    "learners": ("/v1/step", "/v1/replay"),
    "bandits": ("/v1/bandit", "/v1/bandit/segments", "/v1/evaluate"),
    "forecasts": ("/v1/combine", "/v1/combine/table"),
}


def part_of(path: str) -> Part | None:
    """The part that has a POST route at this path, whether or not it is installed. None for any other path."""
    return next((part for part, paths in PATHS.items() if path in paths), None)


def not_found(path: str) -> Refusal:
    """The refusal of a path that is not served. If the path belongs to a part, it says how to get that part."""
    part = part_of(path)
    if part is None:
        return Refusal("not_found", "There is no such path. /docs lists the routes.")
    if part not in INSTALLED_PARTS:
        return Refusal("not_found", not_installed("This route", part))
    remedy = "Add it to --parts or HORIZONLESS_PARTS."
    return Refusal("not_found", f"This route is in the part {part}, which this server does not serve. {remedy}")


def operations(parts: Collection[Part] = INSTALLED_PARTS) -> list[Operation[Any, Any]]:
    """The JSON operations of those parts. /v1/combine/table is not one: it has an endpoint of its own."""
    modules = (import_module(f"horizonless.{part}.operations") for part in ALL_PARTS if part in parts)
    return [operation for module in modules for operation in module.OPERATIONS]


def warm_up(parts: Collection[Part] = INSTALLED_PARTS) -> None:
    """Answer each JSON operation's examples, so that no request pays for importing or compiling."""
    for operation in operations(parts):
        for body in (operation.example, *operation.more_examples):
            operation.answer(body, math.inf)
