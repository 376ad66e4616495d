"""`horizonless combine`: a table of forecasts in a file, with no server."""

import gzip
import json
import os
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from horizonless.cli import report
from horizonless.cli.options import read_file, reading_options, refusals_shown
from horizonless.cli.outputs import check_outputs, save_picture, writing
from horizonless.cli.waiting import compiling_announced, progress_bar
from horizonless.forecasts.combination import as_json
from horizonless.forecasts.table_api.query import read_query
from horizonless.tables.files.limits import limit_threads
from horizonless.tables.spelling import as_flag
from horizonless_client.shared.combining import draw_combination
from horizonless_client.shared.conversions import arrays_of
from horizonless_client.shared.reports import describe_reading
from horizonless_client.shared.scores import score_keys, scores_from_json

if TYPE_CHECKING:
    from horizonless.forecasts.table_api.job import TableJob, TableResult

# A table with this many forecasts, or a file of more than this many bytes, takes long enough for a progress bar.
_MANY_FORECASTS = 250_000
_MANY_BYTES = 5_000_000
_PARQUET_ENDINGS = (".parquet", ".pq")
_CSV_ENDINGS = (".csv", ".csv.gz")
# gzip's own default. Python's 9 takes several times as long, and saves little.
_COMPRESSION_LEVEL = 6
_PATH = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--future", type=click.File("rb"), metavar="FILE", help="More forecasts, with no outcome yet.")
@click.option("--out", type=_PATH, help="Write the rows with their combined forecasts, as .csv or .parquet.")
@click.option("--plot", type=_PATH, help="Draw a few series, the weights, and the gains on any --champion.")
@click.option("--scores", type=_PATH, help="Write each model's scores, by --scores-by, as .csv or .parquet.")
@click.option("--scores-by", metavar="KEY,…", multiple=True, help="Any of series, lead and cutoff.  [default: series]")
@click.option("--json", "json_only", is_flag=True, help="Print what /v1/combine would return.")
@click.option("--outcome", metavar="COLUMN", help="What happened.  [default: guessed]")
@click.option("--series", metavar="A,B,…", multiple=True, help="The columns that name a series.  [default: guessed]")
@click.option("--no-series", is_flag=True, help="The table is one series, whatever its columns are called.")
@click.option("--cutoff", metavar="COLUMN", help="The last time known when forecasting.  [default: guessed]")
@click.option("--no-cutoff", is_flag=True, help="No column says when forecasts were made, or how far ahead.")
@click.option("--lead", metavar="COLUMN", help="With no cutoff or no time: how many steps ahead a row is.")
@click.option("--level", metavar="COLUMN", help="The quantile that each row is.  [default: guessed]")
@click.option("--group", metavar="COLUMN", help="Series in different groups learn nothing from each other.")
@click.option("--model", metavar="COLUMN", help="In the long form, whose forecast a row is.  [default: guessed]")
@click.option("--value", metavar="COLUMN", help="In the long form, the forecast.  [default: guessed]")
@reading_options
@click.option("--delay", default="0", metavar="K", help="Outcomes come K times late, or after a duration such as P2D.")
@click.option("--update-every", type=click.IntRange(1), default=1, metavar="K", help="Outcomes come in blocks of K.")
@click.option("--loss", type=click.Choice(["square", "absolute", "pinball"]), help="[default: square]")
@click.option("--quantile", metavar="P", multiple=True, help="That of --loss pinball; without it, one to give.")
@click.option("--quantiles", metavar="P,Q,…", multiple=True, help="Quantiles to give, such as 0.5,0.9.")
@click.option("--interval", metavar="PERCENT", multiple=True, help="An interval to give, such as 80.")
@click.option("--own-quantiles/--no-own-quantiles", default=True, help="Blend in columns such as AutoETS-lo-80.")
@click.option("--champion", metavar="NAME", help="An expert to be judged against.")
@click.option("--prior", metavar="NAME=W", multiple=True, help="An expert's weight before any evidence.  [default: 1]")
@click.option("--offset/--no-offset", default=True, help="Correct the blend's recent bias.")
@click.option("--set-aside/--no-set-aside", default=True, help="Treat a broken feed or an outlier as absent.")
@click.option("--outcome-range", nargs=2, metavar="LO HI", help="Where forecasts must stay. `none` is no limit.")
@click.option("--weights", is_flag=True, help="Also give each row's weights and offset.")
@click.option("--only-pending", is_flag=True, help="Give only the rows that have no outcome.")
def combine(
    file: BinaryIO,
    future: BinaryIO | None,
    out: Path | None,
    plot: Path | None,
    scores: Path | None,
    json_only: bool,
    sheet: str | None,
    max_bytes: int,
    **flags: Any,
) -> None:
    """Combine the forecasts in FILE, each row with what was known when they were made.

    FILE is CSV, .csv.gz, .xlsx or Parquet, or - for standard input. It may hold many series and cutoffs.
    """
    from horizonless.forecasts.table_api.job import TableJob

    limit_threads()
    _check_table_endings({"--out": out, "--scores": scores})
    if flags["scores_by"] and scores is None:
        raise click.UsageError("--scores-by needs --scores, the file to write them to.")
    if not any(flags["scores_by"]):
        flags["scores_by"] = None if scores is None else "series"
    check_outputs({"--out": out, "--plot": plot, "--scores": scores}, [file, future])
    with refusals_shown():
        options = read_query(_as_query(flags))
        with progress_bar("Reading", 2, _is_large_file(file)) as bar:
            raw_tables = [read_file(file, max_bytes, sheet, options.outcome)]
            if future:
                raw_tables.append(read_file(future, max_bytes))
            bar.update(1)
            job = TableJob(raw_tables, options, as_flag)
            bar.update(1)
    # With --json, standard output must hold only the JSON.
    click.echo(describe_reading(job.reading()), err=json_only)
    with compiling_announced():
        result = _run_with_progress(job, json_only)
    if out is not None:
        with progress_bar("Writing", 1, _is_large_table(job)) as bar:
            _write_table(result.as_sent(), out)
            bar.update(1)
    if scores is not None:
        _write_table(result.scores_table(score_keys(options.scores_by, job.reading()["roles"])), scores)
    if plot is not None:
        _save_plot(result, plot)
    for warning in result.reply["warnings"]:
        click.echo(report.describe_warning(warning), err=True)
    click.echo(json.dumps(as_json(result.reply)) if json_only else "\n" + report.describe_combination(result))


def _check_table_endings(outputs: dict[str, Path | None]) -> None:
    """Refuse an output whose ending does not say how to write a table. `outputs` maps each flag to its path."""
    for flag, path in outputs.items():
        if path is not None and not path.name.lower().endswith(_CSV_ENDINGS + _PARQUET_ENDINGS):
            raise click.UsageError(f"{flag} must end in .csv, .csv.gz or .parquet, which says how to write it.")


def _as_query(flags: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The flags as the (name, text) pairs of a URL's query, so that the route's own parser can read them.

    click gives a tuple for a flag that is repeated or takes several values, and each value becomes a pair.
    """
    for name, given in flags.items():
        if isinstance(given, tuple):
            yield from ((name, str(value)) for value in given)
        elif given is not None:
            yield name, str(given)


def _is_large_file(file: BinaryIO) -> bool:
    name = getattr(file, "name", "")
    return os.path.isfile(name) and os.path.getsize(name) > _MANY_BYTES


def _is_large_table(job: "TableJob") -> bool:
    return len(job.read.table) * len(job.read.table.experts) >= _MANY_FORECASTS


def _run_with_progress(job: "TableJob", json_only: bool) -> "TableResult":
    """Combine the table, with a progress bar if it is large."""
    with progress_bar("Combining", 100, _is_large_table(job)) as bar:
        # With --json, warnings number the rows from 0 as /v1/combine does. Otherwise they name lines of the file.
        return job.run(lambda share: bar.update(round(100 * share) - bar.pos), count_rows=json_only)


def _write_table(table: Any, path: Path) -> None:
    """Write an Arrow table as Parquet, CSV or compressed CSV, according to the path's ending."""
    from horizonless.tables.files.writing import write_csv, write_parquet

    name = path.name.lower()
    write = write_parquet if name.endswith(_PARQUET_ENDINGS) else write_csv
    is_compressed = name.endswith(".gz")
    with (
        writing(path) as file,
        gzip.GzipFile("", "wb", _COMPRESSION_LEVEL, file) if is_compressed else nullcontext(file) as destination,
    ):
        write(table, destination)


def _save_plot(result: "TableResult", path: Path) -> None:
    """Draw the result. The picture needs the weights of every row, so the job is run again if the result lacks them."""
    job = result.job
    scores = scores_from_json(result.reply["scores"])
    has_all_weights = job.options.weights and not job.options.only_pending
    full_result = result if has_all_weights else job.in_full().run()
    figure = draw_combination(arrays_of(full_result.compact()), job.reading()["roles"], scores)
    save_picture(figure, path)
