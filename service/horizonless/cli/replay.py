"""`horizonless replay`: a backtest of a file, with no server."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, get_args

import click
from pydantic_core import from_json

from horizonless.cli import report
from horizonless.cli.options import read_file, reading_options, refusals_shown
from horizonless.cli.outputs import check_outputs, save_picture
from horizonless.cli.waiting import compiling_announced, progress_bar
from horizonless.common.errors import Refusal
from horizonless.common.messages import Option, spelled
from horizonless.common.schedule import Schedule
from horizonless.common.validation import validated
from horizonless.forecasts.table_api.query import names_in
from horizonless.learners.algorithms import AnyAdaptive, AnyAlgorithm
from horizonless.learners.loss_functions import LossUnion
from horizonless.learners.replay.backtest import Curves, ReplayReply
from horizonless.learners.routes.replay import ReplayOptions
from horizonless.tables.files.limits import limit_threads
from horizonless.tables.options import RowOptions
from horizonless.tables.spelling import as_flag, left_out_warnings
from horizonless_client.shared.conversions import loss_json

if TYPE_CHECKING:
    from horizonless.tables.rounds import TableRounds

# A replay estimated to take longer than this shows a progress bar.
_LONG_SECONDS = 0.3

# For messages: the flag behind each field of the request that has no flag of the same name.
_FLAG_OF_FIELD = {"loss": "--quantile", "strategies": "--algorithm"}
# The one algorithm with a parameter `delay`, which lowers its learning rate. --allow-for-delay sets it.
_TAKES_DELAY = "exp_weights"


def _names_in_union(union: Any, field: str) -> list[str]:
    """The name of each model in a union, such as each algorithm's, which is the default of its tag `field`."""
    return [model.model_fields[field].default for model in get_args(union)]


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--outcome", metavar="COLUMN", help="The column of what happened. Without it, the cells are losses.")
@click.option("--rewards", is_flag=True, help="The cells are rewards, of which more is better.")
@reading_options
@click.option(
    "--algorithm",
    "algorithms",
    multiple=True,
    type=click.Choice(_names_in_union(AnyAlgorithm, "algorithm")),
    default=_names_in_union(AnyAdaptive, "algorithm"),
    show_default=True,
    help="May be repeated.",
)
@click.option("--horizon", metavar="T", help="For the algorithms that take one: the last round, or a horizon as JSON.")
@click.option(
    "--loss", type=click.Choice(_names_in_union(LossUnion, "type")), help="Scores the forecasts.  [default: square]"
)
@click.option("--quantile", type=float, help="The quantile of pinball loss, which it implies.")
@click.option("--loss-range", nargs=2, type=float, metavar="LO HI", help="Of one round's loss.  [default: 0 1]")
@click.option("--update-every", type=click.IntRange(1), default=1, metavar="K", help="Outcomes come in blocks of K.")
@click.option("--delay", type=click.IntRange(0), default=0, metavar="K", help="Outcomes come K rounds late.")
@click.option("--allow-for-delay", is_flag=True, help="Slow exp_weights to suit --delay and --update-every.")
@click.option("--switches", type=click.IntRange(0), metavar="M", help="Also find the best sequence with M switches.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw weights and regret to this file.")
@click.option("--json", "as_json", is_flag=True, help="Print what /v1/replay would return.")
def replay(
    file: BinaryIO,
    outcome: str | None,
    rewards: bool,
    experts: tuple[str, ...],
    algorithms: tuple[str, ...],
    horizon: str | None,
    loss: str | None,
    quantile: float | None,
    loss_range: tuple[float, float] | None,
    update_every: int,
    delay: int,
    allow_for_delay: bool,
    switches: int | None,
    sheet: str | None,
    max_bytes: int,
    plot: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Backtest on FILE, which has a row for each round of one series, and a column for each expert.

    FILE is CSV, .csv.gz, .xlsx or Parquet, or - for standard input.
    """
    from horizonless.tables.rounds import read_rounds

    limit_threads()
    loss = _loss_name(loss, quantile, outcome)
    if rewards and outcome is not None:
        raise click.UsageError("With --outcome the cells are forecasts, and with --rewards they are rewards. Drop one.")
    if allow_for_delay and _TAKES_DELAY not in algorithms:
        raise click.UsageError(f"--allow-for-delay sets the rate of {_TAKES_DELAY}. Add --algorithm {_TAKES_DELAY}.")
    horizons = _horizon_parameters(horizon, algorithms)
    check_outputs({"--plot": plot}, [file])
    with refusals_shown():
        table = read_file(file, max_bytes, sheet, outcome)
        named = [name for listed in experts for name in names_in(listed)]
        data = read_rounds(table, RowOptions(**reading), outcome, named, Schedule(update_every, delay), quantile)
    cells = "rewards" if rewards else "losses"
    # With --json, standard output must hold only the JSON.
    click.echo(report.describe_columns(data, cells), err=as_json)
    strategies = [{"algorithm": algorithm} | horizons.get(algorithm, {}) for algorithm in algorithms]
    for strategy in strategies:
        if allow_for_delay and strategy["algorithm"] == _TAKES_DELAY:
            # The first outcome of a block also waits for the rest of that block.
            strategy["delay"] = data.schedule.delay + update_every - 1
    options = {
        "strategies": strategies,
        "experts": data.experts,
        "loss": loss_json(loss, quantile),
        "loss_range": None if loss_range is None else list(loss_range),
        "update_every": update_every,
        "delay": data.schedule.delay,
        "switches": switches,
    }
    with compiling_announced():
        reply = _run_backtest(options, data, rewards) if plot is None else _run_and_plot(options, data, rewards, plot)
    reply["warnings"] += left_out_warnings(data.doubts, as_flag)
    for warning in reply["warnings"]:
        click.echo(report.describe_warning(warning), err=True)
    if as_json:
        click.echo(json.dumps(reply))
    else:
        scoring = _describe_scoring(loss, outcome, rewards)
        click.echo("\n" + report.describe_replay(reply, data, scoring, _describe_timing(*data.schedule)))


def _horizon_parameters(text: str | None, algorithms: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    """Parse --horizon. Return {"horizon": …} by algorithm's name, for each algorithm that takes a horizon."""
    if text is None:
        return {}
    takers = [model().algorithm for model in get_args(AnyAlgorithm) if "horizon" in model.model_fields]
    if not set(takers) & set(algorithms):
        raise click.UsageError(
            f"No algorithm chosen takes --horizon. Add --algorithm, with one of {', '.join(takers)}."
        )
    try:
        horizon = from_json(text)
    except ValueError:
        example = '{"type": "geometric", "mean": 50}'
        raise click.UsageError(f"--horizon takes a number of rounds, or JSON such as '{example}'.") from None
    if not isinstance(horizon, dict):
        horizon = {"type": "fixed", "rounds": horizon}
    return {algorithm: {"horizon": horizon} for algorithm in takers}


def _loss_name(loss: str | None, quantile: float | None, outcome: str | None) -> str:
    """The loss that the flags ask for, after checking that they agree. --quantile alone means pinball loss."""
    name = loss or ("square" if quantile is None else "pinball")
    if (name == "pinball") != (quantile is not None):
        raise click.UsageError("--loss pinball needs --quantile, such as 0.9, and no other loss takes it.")
    if outcome is None and (loss or quantile):
        raise click.UsageError("--loss scores forecasts, so it needs --outcome. Without it the cells are losses.")
    return name


def _run_backtest(
    options: dict[str, Any], data: "TableRounds", rewards: bool, on_curves: Callable[[Curves], None] | None = None
) -> ReplayReply:
    """Validate the options and run the backtest. A refusal becomes a message that names the flag and the file's line.

    `on_curves` is called once for each algorithm, with its weights and regret in every round.
    """
    try:
        backtest = validated(ReplayOptions, options).backtest(data.values, data.outcomes, rewards)
        steps = len(data.values) * len(options["strategies"])
        with progress_bar("Replaying", steps, backtest.cost() >= _LONG_SECONDS) as bar:
            return backtest.run(bar.update, on_curves)
    except Refusal as refusal:
        where = "" if refusal.row is None else f"{data.place(refusal.row).capitalize()}. "
        raise click.ClickException(where + spelled(refusal.message, _as_replay_flag)) from None


def _as_replay_flag(option: Option) -> str:
    """Write a field of the request as the flag that sets it.

    For example, /strategies/0/horizon/d is "d in --horizon".
    """
    _, is_of_a_horizon, part = option.field.partition("/horizon")
    if is_of_a_horizon:
        return f"{part[1:]} in --horizon" if part else "--horizon"
    return _FLAG_OF_FIELD.get(option.name) or as_flag(option)


def _run_and_plot(options: dict[str, Any], data: "TableRounds", rewards: bool, path: Path) -> ReplayReply:
    """Run the backtest as `_run_backtest` does, and save a picture of it to `path`."""
    # matplotlib is optional, and slow to import.
    from horizonless.cli.plot import PlotData, figure

    plots: list[PlotData] = []
    reply = _run_backtest(options, data, rewards, lambda curves: plots.append(PlotData.of(curves)))
    save_picture(figure(reply, plots, data.experts), path)
    return reply


def _describe_scoring(loss: str, outcome: str | None, rewards: bool) -> str:
    """How the rounds were scored, as a phrase that follows "scored, with"."""
    if outcome:
        return f"{loss} loss"
    return "the negatives of the rewards as losses" if rewards else "losses as given"


def _describe_timing(update_every: int, delay: int) -> str:
    """A sentence on when the outcomes were taken to be known, since the totals and the bounds depend on that."""
    if update_every == 1 and delay == 0:
        return "Totals assume that each outcome is known before the next round; if not, see --delay."
    blocks = f" in blocks of {update_every}" if update_every > 1 else ""
    late = f" with a delay of {delay}" if delay else ""
    return f"Outcomes come{blocks}{late}, and a bound includes what that cost."
