"""Tells the user why a first run is slow."""

from contextlib import AbstractContextManager
from typing import Any

import click


def compiling_announced() -> AbstractContextManager[Any]:
    # numba is slow to import, and --help does not need it.
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                click.echo("Compiling, which takes up to half a minute. Later runs reuse the result.", err=True)
            self.announced = True

        def on_end(self, _: event.Event) -> None:
            pass

    listening: AbstractContextManager[Any] = event.install_listener("numba:compile", Announcer())
    return listening
