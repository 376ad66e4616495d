"""`horizonless combine`: a table of forecasts in a file, with no server."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import click

from horizonless.cli import report
from horizonless.cli.compiling import compiling_announced
from horizonless.cli.options import Reading, file_errors_shown, names_in, reading_options
from horizonless.cli.outputs import check_outputs, save_picture, writing
from horizonless.errors import Refusal, quote
from horizonless.library.inputs import refusing_bad_input
from horizonless.library.tables import answer
from horizonless.wire.combination import as_json
from horizonless_client import text
from horizonless_client.combining import Combination, prepare
from horizonless_client.layout import COMBINED, CombineKeywords

if TYPE_CHECKING:
    from horizonless.cli.table_files import TableFiles

# A table of more cells than this takes long enough for a progress bar.
_MANY_CELLS = 500_000
_ROLES = ("outcome", "series", "time", "cutoff", "level", "group", "model", "value")
_OUT_ENDINGS = (".csv", ".csv.gz", ".parquet", ".pq")
_NO_LIMIT = ("none", "null", "inf", "-inf")
_PATH = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--future", type=click.File("rb"), metavar="FILE", help="More forecasts, with no outcome yet.")
@click.option("--out", type=_PATH, help="Write the rows with their combined forecasts, as .csv or .parquet.")
@click.option("--plot", type=_PATH, help="Draw a few series, the weights and the ratio by lead to this file.")
@click.option("--json", "json_only", is_flag=True, help="Print what /v1/combine would return.")
@click.option("--outcome", metavar="COLUMN", help="What happened.  [default: guessed]")
@click.option("--series", metavar="A,B,…", multiple=True, help="The columns that name a series.  [default: guessed]")
@click.option("--cutoff", metavar="COLUMN", help="When each forecast was made.  [default: guessed]")
@click.option("--level", metavar="COLUMN", help="The quantile that each row is.  [default: guessed]")
@click.option("--group", metavar="COLUMN", help="Series in different groups learn nothing from each other.")
@click.option("--model", metavar="COLUMN", help="In the long form, whose forecast a row is.  [default: guessed]")
@click.option("--value", metavar="COLUMN", help="In the long form, the forecast.  [default: guessed]")
@reading_options
@click.option("--delay", default="0", metavar="K", help="Outcomes come K times late, or after a duration such as P2D.")
@click.option("--update-every", type=click.IntRange(1), default=1, metavar="K", help="Outcomes come in blocks of K.")
@click.option("--loss", type=click.Choice(["square", "absolute", "pinball"]), help="[default: square]")
@click.option("--quantile", type=float, multiple=True, help="That of --loss pinball; without it, one to give.")
@click.option("--quantiles", metavar="P,Q,…", multiple=True, help="Quantiles to give, such as 0.5,0.9.")
@click.option("--interval", "--intervals", metavar="PERCENT", multiple=True, help="An interval to give, such as 80.")
@click.option("--champion", metavar="NAME", help="An expert to be judged against.")
@click.option("--prior", metavar="NAME=W", multiple=True, help="An expert's weight before any evidence.  [default: 1]")
@click.option("--offset/--no-offset", default=True, help="Correct the blend's recent bias.")
@click.option("--set-aside/--no-set-aside", default=True, help="Treat a wild forecast as an absence.")
@click.option("--outcome-range", nargs=2, metavar="LO HI", help="Where forecasts must stay. `none` is no limit.")
@click.option("--weights", is_flag=True, help="Also give each row's weights and offset.")
@click.option("--only-pending", is_flag=True, help="Give only the rows that have no outcome.")
def combine(
    file: BinaryIO, future: BinaryIO | None, out: Path | None, plot: Path | None, json_only: bool, **flags: Any
) -> None:
    """Combine the forecasts in FILE, each row with what was known when they were made.

    FILE is CSV, .csv.gz, .xlsx or Parquet, or - for standard input. It may hold many series and cutoffs.
    """
    if out is not None and not out.name.lower().endswith(_OUT_ENDINGS):
        raise click.UsageError("--out must end in .csv, .csv.gz or .parquet, which says how to write it.")
    check_outputs({"--out": out, "--plot": plot}, [file, future])
    options = _options(flags)
    with file_errors_shown():
        tables = _read([file] if future is None else [file, future], flags, options)
        click.echo("\n".join(text.wrapped(text.plain(line)) for line in tables.description), err=json_only)
        with compiling_announced(), _refusals_shown(tables):
            reply, result, added = _run(tables, options, json_only)
        if out is not None:
            _write(result, out)
        if plot is not None:
            save_picture(result.plot(), plot)
    for caution in reply["warnings"]:
        click.echo(report.describe_caution(caution), err=True)
    click.echo(
        json.dumps(as_json(reply))
        if json_only
        else "\n" + report.describe_combination(result, tables.keywords | {"time": tables.time_columns}, added)
    )


def _options(flags: dict[str, Any]) -> dict[str, Any]:
    options = {name: flags[name] for name in ("update_every", "loss", "champion", "offset", "set_aside", "weights")}
    quantiles = list(flags["quantile"])
    if flags["loss"] == "pinball":
        if len(quantiles) != 1:
            raise click.UsageError("--loss pinball needs one --quantile, such as 0.9. Ask for more with --quantiles.")
        options["quantile"] = quantiles.pop()
    priors = [each.rpartition("=") for each in flags["prior"]]
    if not all(name for name, _, _ in priors):
        raise click.UsageError("--prior takes a name and a weight, as in --prior gam=2.")
    ends = flags["outcome_range"]
    return options | {
        "only_pending": flags["only_pending"],
        "delay": int(flags["delay"]) if re.fullmatch("-?[0-9]{1,20}", flags["delay"]) else flags["delay"],
        "quantiles": quantiles + [_number(x, "--quantiles") for each in flags["quantiles"] for x in each.split(",")],
        "intervals": [_number(x, "--interval") for each in flags["interval"] for x in each.split(",")],
        "prior": {name: _number(weight, "--prior") for name, _, weight in priors},
        "outcome_range": ends
        and [None if end.lower() in _NO_LIMIT else _number(end, "--outcome-range") for end in ends],
    }


def _number(cell: str, flag: str) -> float:
    try:
        return float(cell)
    except ValueError:
        raise click.UsageError(f"{flag} takes numbers, and {cell!r} is none.") from None


def _read(files: list[BinaryIO], flags: dict[str, Any], options: dict[str, Any]) -> "TableFiles":
    from horizonless.cli.table_files import read_tables

    reading = Reading(**{name: flags[name] for name in Reading._fields})
    sheets = [reading.read(files[0], flags["outcome"]), *map(reading._replace(sheet=None).read, files[1:])]
    named: dict[str, Any] = {role: [flags[role]] if flags[role] else [] for role in _ROLES}
    named["series"] = [name for each in flags["series"] for name in names_in(each) or ()]
    named["keep_order"], named["is_duration"] = flags["keep_order"], isinstance(options["delay"], str)
    named["is_late"] = options["delay"] != 0 or options["update_every"] > 1
    return read_tables(sheets, reading, named, names_in(flags["experts"]))


def _run(tables: "TableFiles", options: dict[str, Any], json_only: bool) -> tuple[Any, Combination, list[str]]:
    """The route's reply, the result, and the names of its new columns."""
    cells = sum(frame.num_rows * frame.num_columns for frame in tables.frames)
    keywords, future = cast(CombineKeywords, tables.keywords | options), (*tables.frames, None)[1]
    call = prepare(tables.frames[0], future, keywords, answer)
    hidden = cells < _MANY_CELLS or not sys.stderr.isatty()
    with click.progressbar(length=100, label="Combining", file=sys.stderr, hidden=hidden) as bar:
        # The route's reply counts rows, and a person counts lines.
        place = "row {}".format if json_only else tables.place
        answered = answer(call.layout, call.options, place, lambda share: bar.update(round(100 * share) - bar.pos))
    return answered[0], call.result(*answered, quietly=True), [COMBINED, *call.levels]


@contextmanager
def _refusals_shown(tables: "TableFiles") -> Iterator[None]:
    try:
        with refusing_bad_input():
            yield
    except Refusal as refusal:
        message = re.sub(
            r"^/?(delay|prior|quantiles|champion|loss|outcome_range|update_every)\b(/\w+)?", _flag, refusal.detail
        )
        message = message.replace("set delay", "set --delay").replace(
            "series, cutoffs or levels that", "--series, --cutoff or --level that"
        )
        is_of_a_time = (refusal.field or "").startswith(("/times/", "/cutoffs/")) and "model" not in tables.keywords
        if is_of_a_time and refusal.row is not None and (time := tables.time_of(refusal.row)):
            message = message.replace(":", f", at {quote(time)}:", 1)
        raise click.ClickException(text.plain(message)) from None


def _flag(match: re.Match[str]) -> str:
    return "--" + match[1].replace("_", "-")


def _write(result: Combination, path: Path) -> None:
    import pyarrow as pa

    from horizonless.cli.table_files import HIDDEN
    from horizonless.files.writing import joined, write_table

    table = joined([frame for frame in (result.frame, result.future) if frame is not None])
    more = {f"combined-weight-{name}": weights for name, weights in (result.weights or {}).items()}
    more |= {} if result.offset is None else {"combined-offset": result.offset}
    table = table.drop_columns([name for name in table.column_names if name in more or name.startswith(HIDDEN)])
    for name, values in more.items():
        table = table.append_column(name, pa.array(values, from_pandas=True))
    with writing(path) as file:
        write_table(table, file, path.name)
