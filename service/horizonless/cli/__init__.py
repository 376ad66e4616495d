"""The `horizonless` command."""

import gc
from importlib import import_module

import click

from horizonless.common.installation import INSTALLED_PARTS, Part, installed_version, not_installed

# Each with the part that it needs.
_COMMANDS: dict[str, Part] = {"combine": "forecasts", "openapi": "core", "replay": "learners", "serve": "core"}
# Start-up makes some half a million lasting objects. At Python's default, collections take a fifth of a short run.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


class _MissingCommand(click.Command):
    """Whatever its arguments, it says which install has it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        raise click.ClickException(not_installed(f"The command {self.name}", _COMMANDS[str(self.name)]))


class _Commands(click.Group):
    """Each is in the module of its name, which is imported only if it is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if _COMMANDS[cmd_name] not in INSTALLED_PARTS:
            return _MissingCommand(cmd_name, short_help="Needs the full install.")
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (MemoryError, RuntimeError) as fault:
            # A thread needs memory too.
            if isinstance(fault, RuntimeError) and "new thread" not in str(fault):
                raise
            remedy = "A table must fit several times over. Split it by groups, drop old rows, or use Parquet."
            raise click.ClickException(f"There is not enough memory. {remedy}") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(installed_version())
def main() -> None:
    """Weights for forecasters, models and strategies, with a limit on regret."""


def program() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        main()
    finally:
        # Spares the last collections, of memory that the system takes back anyway.
        gc.freeze()
