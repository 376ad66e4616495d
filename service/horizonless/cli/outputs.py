"""Writes a command's output files. An output never replaces an input, and a failure leaves the old file whole."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from typing import Any, BinaryIO

import click

from horizonless_client.shared.combining import NEEDS_MATPLOTLIB
from horizonless_client.shared.saving import atomic_write
from horizonless_client.shared.text import printable

_DOTS_PER_INCH = 120


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[BinaryIO | None]) -> None:
    """Refuse, before any work, outputs that would overwrite an input or each other, or a plot with no matplotlib.

    `outputs` maps each flag, such as "--out", to its path, or to None if the flag was not given.
    """
    paths = {flag: path for flag, path in outputs.items() if path is not None}
    for file in filter(None, inputs):
        for flag, path in paths.items():
            if _is_the_file(file, path):
                raise click.UsageError(f"{flag} names a file that is being read, and would overwrite it. Name another.")
    for (flag, path), (other_flag, other_path) in combinations(paths.items(), 2):
        if os.path.realpath(path) == os.path.realpath(other_path):
            raise click.UsageError(f"{flag} and {other_flag} name one file. Give each its own.")
    if "--plot" in paths and find_spec("matplotlib") is None:
        raise click.ClickException(f"--plot {NEEDS_MATPLOTLIB}")


def _is_the_file(file: BinaryIO, path: Path) -> bool:
    """Whether `path` is the open file.

    This compares the files themselves, since redirected standard input has no name.
    """
    with suppress(OSError):
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    return False


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Open a file to be replaced atomically. A failure to write it becomes the command's error message."""
    try:
        # `atomic_write` renames a draft over the file, which the system allows even if the file is read-only.
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError("it is read-only")
        with atomic_write(path) as file:
            yield file
    except (OSError, RuntimeError, ValueError) as fault:
        cause = getattr(fault, "strerror", None) or str(fault).rstrip(".")
        raise click.ClickException(printable(f"{path} could not be written, and is as it was: {cause}.")) from None


def save_picture(figure: Any, path: Path) -> None:
    """Save a matplotlib figure in the format of the path's ending, or as PNG if it has none."""
    with writing(path) as file:
        figure.savefig(file, format=path.suffix[1:] or "png", dpi=_DOTS_PER_INCH)
