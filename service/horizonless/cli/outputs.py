"""The files that a command writes. None replaces an input, and a failure leaves the old file whole."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import click

from horizonless_client.shared.saving import atomic_write
from horizonless_client.shared.text import printable

_DOTS_AN_INCH = 120


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[BinaryIO | None]) -> None:
    """`outputs` has each flag's path."""
    paths = {flag: path for flag, path in outputs.items() if path is not None}
    for file in filter(None, inputs):
        for flag, path in paths.items():
            if _is_the_file(file, path):
                raise click.UsageError(f"{flag} names a file that is being read, and would overwrite it. Name another.")
    if len({os.path.realpath(path) for path in paths.values()}) < len(paths):
        raise click.UsageError(f"{' and '.join(paths)} name one file. Give each its own.")
    if "--plot" in paths and find_spec("matplotlib") is None:
        raise click.ClickException(
            "--plot needs matplotlib, of the extra `plot`. Install it with: pip install matplotlib"
        )


def _is_the_file(file: BinaryIO, path: Path) -> bool:
    """By what is open and not by its name, which standard input lacks."""
    with suppress(OSError):
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    return False


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    try:
        # A rename would pass over the file's own protection.
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError("it is read-only")
        with atomic_write(path) as file:
            yield file
    except (OSError, RuntimeError, ValueError) as fault:
        cause = getattr(fault, "strerror", None) or str(fault).rstrip(".")
        raise click.ClickException(printable(f"{path} could not be written, and is as it was: {cause}.")) from None


def save_picture(figure: Any, path: Path) -> None:
    with writing(path) as file:
        figure.savefig(file, format=path.suffix[1:] or "png", dpi=_DOTS_AN_INCH)
