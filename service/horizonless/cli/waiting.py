"""Tells the user what a wait is for: how far long work has come, or why a first run is slow."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click


def progress_bar(label: str, length: int, is_long: bool) -> Any:
    """A progress bar on standard error. It is hidden unless the work is long and a terminal is there to show it."""
    hidden = not (is_long and sys.stderr.isatty())
    return click.progressbar(length=length, label=f"{label:9}", file=sys.stderr, hidden=hidden)


@contextmanager
def compiling_announced() -> Iterator[None]:
    """Tell the user if numba starts to compile inside the block, and afterwards if it could not save the result."""
    # numba is slow to import, and --help does not need it.
    from numba.core import event

    from horizonless.common.compiled import unsaved

    class Announcer(event.Listener):
        """Listens to numba, and prints the message at the first compilation only."""

        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                later = "" if unsaved else " Later runs reuse the result."
                click.echo(f"Compiling, which takes up to a minute.{later}", err=True)
            self.announced = True

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", announcer := Announcer()):
        yield
    if announcer.announced and unsaved:
        remedy = "Set NUMBA_CACHE_DIR to a folder that you can write, or every run will compile."
        click.echo(f"The compiled code was not kept: {unsaved[0]}. {remedy}", err=True)
