"""What `combine` and `replay` share for their input: the flags for reading a file, the reading, and its refusals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

import click

from horizonless.common.errors import Refusal
from horizonless.common.messages import advice
from horizonless.tables.spelling import as_flag, spelling_options
from horizonless_client.shared import text

if TYPE_CHECKING:
    from horizonless.tables.files.raw_table import RawTable

Command = TypeVar("Command", bound=Callable[..., Any])

MAX_BYTES = 4 * 2**30


def read_file(file: BinaryIO, max_bytes: int, sheet: str | None = None, outcome: str | None = None) -> "RawTable":
    """Read a file of any supported format into cells. `outcome` names a column, which helps to find the header."""
    # pyarrow is slow to import, and --help does not need it.
    from horizonless.tables.files.limits import Limits
    from horizonless.tables.files.read import read_raw_table

    return read_raw_table(file, Limits(max_bytes, remedy=advice("Lift that limit with {max_bytes}.")), sheet, outcome)


def reading_options(command: Command) -> Command:
    """A decorator that adds the flags for reading a file. They are listed in reverse: --help shows the last first."""
    for option in (
        click.option(
            "--max-bytes",
            type=click.IntRange(1),
            default=MAX_BYTES,
            help="The largest file, decompressed.  [default: 4 GiB]",
        ),
        click.option("--sheet", metavar="NAME", help="The sheet of an .xlsx file.  [default: the first visible]"),
        click.option(
            "--dates", type=click.Choice(["day-first", "month-first", "year-first"]), help="How to read 01/02/24."
        ),
        click.option(
            "--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, if the file leaves it open."
        ),
        click.option("--keep-order", is_flag=True, help="Take the rows from the top, whatever their dates say."),
        click.option("--time", metavar="COLUMN", help="The column of dates or times.  [default: guessed]"),
        click.option(
            "--experts",
            metavar="A,B,…",
            multiple=True,
            help="The columns to combine.  [default: all that look like forecasts]",
        ),
    ):
        command = option(command)
    return command


@contextmanager
def refusals_shown() -> Iterator[None]:
    """Show a `Refusal` as the command's error message, with any option in it written as a flag, such as --time."""
    try:
        with spelling_options(as_flag):
            yield
    except Refusal as refusal:
        raise click.ClickException(text.printable(refusal.detail)) from None
