"""What the commands that read a file have in common."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, NamedTuple, TypeVar

import click

from horizonless_client import text

if TYPE_CHECKING:
    from horizonless.files.sheet import Sheet

Command = TypeVar("Command", bound=Callable[..., Any])

MAX_BYTES = 4 * 2**30


class Reading(NamedTuple):
    """How to read a file, where it leaves that open."""

    decimal: str | None = None
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    sheet: str | None = None
    max_bytes: int = MAX_BYTES

    def read(self, file: BinaryIO, outcome: str | None = None) -> "Sheet":
        # pyarrow is slow to import, and neither --help nor serve needs it.
        from horizonless.cli.footers import without_footers
        from horizonless.files.opening import read_sheet

        return without_footers(read_sheet(file, self.max_bytes, self.sheet, outcome))


def reading_options(command: Command) -> Command:
    for option in (
        click.option(
            "--max-bytes",
            type=click.IntRange(1),
            default=MAX_BYTES,
            help="The largest file, unpacked.  [default: 4 GiB]",
        ),
        click.option("--sheet", metavar="NAME", help="The sheet of an .xlsx file.  [default: the first]"),
        click.option(
            "--dates", type=click.Choice(["day-first", "month-first", "year-first"]), help="How to read 01/02/24."
        ),
        click.option(
            "--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, if the file leaves it open."
        ),
        click.option("--keep-order", is_flag=True, help="Take the rows from the top, whatever their dates say."),
        click.option("--time", metavar="COLUMN", help="The column of dates or times.  [default: guessed]"),
        click.option(
            "--experts", metavar="A,B,…", help="The columns to combine.  [default: all that look like forecasts]"
        ),
    ):
        command = option(command)
    return command


def names_in(flag: str | None) -> list[str] | None:
    return next(csv.reader(flag.splitlines(), skipinitialspace=True)) if flag else None


@contextmanager
def file_errors_shown() -> Iterator[None]:
    from horizonless.files.sheet import FileError

    try:
        yield
    except FileError as error:
        raise click.ClickException(text.plain(str(error))) from None
