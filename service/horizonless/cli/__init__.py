"""The `horizonless` command.

combine.py, replay.py, serve.py and openapi.py are its subcommands. The other modules are what those share: options.py
reads the input, outputs.py writes files, report.py and plot.py show results, and waiting.py shows progress.
"""

import gc
from importlib import import_module

import click

from horizonless.common.installation import INSTALLED_PARTS, Part, installed_version, not_installed

# Each subcommand, with the part of the service that it needs.
_COMMANDS: dict[str, Part] = {"combine": "forecasts", "openapi": "core", "replay": "learners", "serve": "core"}
# Start-up makes about half a million objects that stay alive. At Python's default threshold, garbage collection takes a
# fifth of a short run.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


class _MissingCommand(click.Command):
    """Stands in for a subcommand that the small install lacks. Whatever its arguments, it says what to install."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        raise click.ClickException(not_installed(f"The command {self.name}", _COMMANDS[str(self.name)]))


class _Commands(click.Group):
    """The subcommands.

    Each is imported from the module of its name only when it is needed, so that start-up is quick.
    """

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if _COMMANDS[cmd_name] not in INSTALLED_PARTS:
            return _MissingCommand(cmd_name, short_help="Needs the full install.")
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        """Run the subcommand. If it runs out of memory, show a message with a remedy, and not a traceback."""
        try:
            return super().invoke(ctx)
        except (MemoryError, RuntimeError) as fault:
            # With no memory left for a thread's stack, Python raises RuntimeError("can't start new thread").
            if isinstance(fault, RuntimeError) and "new thread" not in str(fault):
                raise
            remedy = "A table must fit several times over. Split it by groups, drop old rows, or use Parquet."
            raise click.ClickException(f"There is not enough memory. {remedy}") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(installed_version())
def main() -> None:
    """Weights for forecasters, models and strategies, with a limit on regret."""


def program() -> None:
    """The installed script: `main`, with garbage collection tuned for a process that runs one command and exits."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        main()
    finally:
        # This skips the garbage collection at exit, of memory that the system takes back anyway.
        gc.freeze()
