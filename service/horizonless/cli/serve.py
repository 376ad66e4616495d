"""`horizonless serve`. Its flags and variables are read off the settings."""

import os
import shutil
import sys
import tempfile
from contextlib import nullcontext
from typing import Any

import click
from pydantic import ValidationError

from horizonless.cli.waiting import compiling_announced
from horizonless.server.process import share_one_heap
from horizonless.server.settings import Settings

# A flag would show the key in the list of processes.
_NO_FLAG = "api_key"
# Its flag may be repeated.
_LIST = "parts"
_METAVARS: dict[Any, str] = {int: "N", float: "SECONDS", str: "ADDRESS"}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _variable(name: str) -> str:
    return f"HORIZONLESS_{name.upper()}"


def _shown(default: object) -> object:
    return ",".join(default) if isinstance(default, tuple) else default


def _options() -> list[click.Parameter]:
    return [
        click.Option(
            [_flag(name)],
            is_flag=field.annotation is bool,
            multiple=name == _LIST,
            default=None,
            metavar=_METAVARS.get(field.annotation, "A,B,…"),
            help=f"{field.description}  [{_variable(name)}; default: {_shown(field.default)}]",
        )
        for name, field in Settings.model_fields.items()
        if name != _NO_FLAG
    ]


def read_settings(flags: dict[str, Any]) -> Settings:
    given = {name: os.environ[_variable(name)] for name in Settings.model_fields if _variable(name) in os.environ}
    flags = flags | {_LIST: ",".join(flags[_LIST]) if flags.get(_LIST) else None}
    try:
        return Settings.model_validate(given | {name: value for name, value in flags.items() if value is not None})
    except ValidationError as failure:
        fault = failure.errors()[0]
    name = str(fault["loc"][0])
    message = fault["msg"].removeprefix("Value error, ")
    setting = _variable(name) if name == _NO_FLAG else f"{_flag(name)} or {_variable(name)} ({fault['input']!r})"
    raise click.UsageError(f"Bad setting {setting}: {message}.")


@click.command(params=_options())
def serve(**flags: Any) -> None:
    """Run the service. Set HORIZONLESS_API_KEY to make every /v1 route ask for that bearer token."""
    if sys.platform == "win32":
        raise click.ClickException("gunicorn needs Unix. Serve in WSL or Docker, or use horizonless.local_client().")
    settings = read_settings(flags)
    folder = tempfile.mkdtemp(prefix="horizonless-metrics-")
    master = os.getpid()
    # prometheus_client reads this as it is imported, so the app is imported after.
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
    share_one_heap()
    from horizonless.server import app, worker

    try:
        # The announcement needs numba, which the core does without.
        with nullcontext() if set(settings.parts) == {"core"} else compiling_announced():
            application = app.create_app(settings)
        worker.serve(application, settings)
    finally:
        # Workers leave through here too.
        if os.getpid() == master:
            shutil.rmtree(folder, ignore_errors=True)
