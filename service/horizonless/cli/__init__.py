"""The `horizonless` command."""

import gc
from importlib import import_module

import click

_COMMANDS = ["combine", "openapi", "replay", "serve"]
# Start-up makes some half a million lasting objects. At Python's default, collections take a fifth of a short run.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


class _Commands(click.Group):
    """Each is in the module of its name, which is imported only if it is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None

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
@click.version_option(package_name="horizonless")
def main() -> None:
    """Weights for forecasters, models and strategies, with a limit on regret."""


def program() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        main()
    finally:
        # Spares the last collections, of memory that the system takes back anyway.
        gc.freeze()
