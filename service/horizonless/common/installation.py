"""Which of the two packages is installed: `horizonless`, with every part, or `horizonless-core`."""

from importlib.util import find_spec
from typing import Literal, get_args

Part = Literal["core", "learners", "bandits", "forecasts"]
ALL_PARTS: tuple[Part, ...] = get_args(Part)

# Every other part needs numba. An editable install of the core sees their code, but does not have that.
INSTALLED_PARTS = tuple(
    part for part in ALL_PARTS if part == "core" or (find_spec("numba") and find_spec(f"horizonless.{part}"))
)


def installed_version() -> str:
    # It is slow to import, and the library does not need it.
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("horizonless")
    except PackageNotFoundError:
        return version("horizonless-core")


def not_installed(what: str, part: Part) -> str:
    """The message for `what`, such as a route, when its part is not installed."""
    return (
        f"{what} is in the part {part}, which only the full install has: "
        "run `pip uninstall horizonless-core` and then `pip install .` in a clone of the project, or use `make serve`."
    )
