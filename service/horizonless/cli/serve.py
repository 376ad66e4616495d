"""`horizonless serve`. Its flags and its environment variables are generated from the fields of `Settings`."""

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
_SETTING_WITHOUT_FLAG = "api_key"
# `--parts core --parts bandits` means the same as `--parts core,bandits`.
_REPEATABLE_SETTING = "parts"
_METAVARS: dict[Any, str] = {int: "N", float: "SECONDS", str: "ADDRESS"}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _environment_variable(name: str) -> str:
    return f"HORIZONLESS_{name.upper()}"


def _format_default(default: object) -> object:
    return ",".join(default) if isinstance(default, tuple) else default


def _flags_of_settings() -> list[click.Parameter]:
    """A flag for each setting. Each defaults to None, so that `read_settings` can tell whether it was given."""
    return [
        click.Option(
            [_flag(name)],
            is_flag=field.annotation is bool,
            multiple=name == _REPEATABLE_SETTING,
            default=None,
            metavar=_METAVARS.get(field.annotation, "A,B,…"),
            help=f"{field.description}  [{_environment_variable(name)}; default: {_format_default(field.default)}]",
        )
        for name, field in Settings.model_fields.items()
        if name != _SETTING_WITHOUT_FLAG
    ]


def read_settings(flags: dict[str, Any]) -> Settings:
    """Validate the settings. A flag overrides an environment variable, which overrides the default."""
    variables = {name: _environment_variable(name) for name in Settings.model_fields}
    from_environment = {name: os.environ[variable] for name, variable in variables.items() if variable in os.environ}
    repeats = flags.get(_REPEATABLE_SETTING)
    flags = flags | {_REPEATABLE_SETTING: ",".join(repeats) if repeats else None}
    from_flags = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings.model_validate(from_environment | from_flags)
    except ValidationError as failure:
        message = _describe_bad_setting(failure)
    # This is raised outside the handler, so that it keeps no link to pydantic's error, which may quote the API key.
    raise click.UsageError(message)


def _describe_bad_setting(failure: ValidationError) -> str:
    """Name the first wrong setting by its flag and its variable, and quote its value unless that is the API key."""
    fault = failure.errors()[0]
    name = str(fault["loc"][0])
    message = fault["msg"].removeprefix("Value error, ")
    if name == _SETTING_WITHOUT_FLAG:
        return f"Bad setting {_environment_variable(name)}: {message}."
    return f"Bad setting {_flag(name)} or {_environment_variable(name)} ({fault['input']!r}): {message}."


@click.command(params=_flags_of_settings())
def serve(**flags: Any) -> None:
    """Run the service. Set HORIZONLESS_API_KEY to make every /v1 route ask for that bearer token."""
    if sys.platform == "win32":
        raise click.ClickException("gunicorn needs Unix. Serve in WSL or Docker, or use horizonless.local_client().")
    settings = read_settings(flags)
    metrics_folder = tempfile.mkdtemp(prefix="horizonless-metrics-")
    master_pid = os.getpid()
    # The workers keep their metrics in this folder. prometheus_client reads the variable when it is imported, and so
    # the app is imported only afterwards.
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder
    share_one_heap()
    from horizonless.server import app, worker

    try:
        # The announcement imports numba. A server of the core alone does not need it, and the small install lacks it.
        with nullcontext() if set(settings.parts) == {"core"} else compiling_announced():
            application = app.create_app(settings)
        worker.serve(application, settings)
    finally:
        # A forked worker also runs this block when it exits, and must not delete the folder that the others use.
        if os.getpid() == master_pid:
            shutil.rmtree(metrics_folder, ignore_errors=True)
