"""The `horizonless` command."""

import click

from horizonless.api.openapi import as_yaml
from horizonless.cli.combine import combine
from horizonless.cli.replay import replay
from horizonless.cli.serve import serve


@click.group(commands=[serve, replay, combine], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="horizonless")
def main() -> None:
    """Weights for forecasters, models and strategies, with a limit on regret."""


@main.command()
def openapi() -> None:
    """Print the OpenAPI document."""
    click.echo(as_yaml(), nl=False)
