"""How much of a table may be read. Each limit is checked before the memory is spent."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

from horizonless.common.errors import Refusal
from horizonless.common.messages import Text
from horizonless.common.threads import MOST_THREADS

# Before the delimiter is known, this many first lines are checked for being far too wide.
_FIRST_LINES = 200
# In that check, a line may hold this many possible delimiters for each column allowed, since text has spaces and
# commas.
_MARKS_A_COLUMN = 10
# With limits, only this many first characters are sniffed. They hold ten lines of the widest table that is served.
_HEAD_CHARACTERS = 2**21
# Some rules read cells in Python, a character at a time, so a cell's length is limited too.
_LONGEST_CELL = 2**16


@dataclass(frozen=True)
class Limits:
    """The most that one request may read, in a table and its future together. By default there are no limits.

    Each `check_…` method raises a refusal if its limit is passed. `remedy` is the last sentence of the refusals for
    too many bytes, cells or columns.
    """

    bytes: float = math.inf
    cells: float = math.inf
    columns: float = math.inf
    remedy: Text = ""
    # Raises a refusal if a table of that many rows would take too long to combine, whatever the rows hold.
    check_work: Callable[[int], None] = lambda rows: None
    # When the future is read: how much of each limit the first table has used.
    bytes_taken: int = 0
    cells_taken: int = 0
    rows_taken: int = 0

    def after(self, size: int, rows: int, columns: int) -> "Limits":
        """The limits that are left for the future, after a table of that many bytes, rows and columns."""
        return replace(self, bytes_taken=size, cells_taken=rows * columns, rows_taken=rows)

    def check_rows(self, rows: int) -> None:
        """Refuse a number of rows that would take too long to combine."""
        self.check_work(self.rows_taken + rows)

    def check_size(self, size: int) -> None:
        """Refuse a size in bytes, after decompression, that passes the limit."""
        if self.bytes_taken + size > self.bytes:
            raise Refusal("too_large", f"The table, decompressed, holds over {self.bytes:,} bytes. " + self.remedy)

    def check_shape(self, cells: int, columns: int) -> None:
        if self.cells_taken + cells > self.cells:
            raise Refusal("too_large", f"The table has over {self.cells:,} cells. " + self.remedy)
        if columns > self.columns:
            raise Refusal("too_large", f"The table has over {self.columns:,} columns. " + self.remedy)

    def check_cell(self, size: int) -> None:
        """Refuse a cell of that many bytes if it is too long. This applies only where the table's size is limited."""
        if size > _LONGEST_CELL and math.isfinite(self.bytes):
            detail = f"A cell holds over {_LONGEST_CELL:,} bytes. Check for an unclosed quote, or drop its column."
            raise Refusal("too_large", detail)

    def top_of(self, text: str) -> str:
        """The start of a text file, which is searched for the names and the delimiter.

        With no limits, it is the whole text.
        """
        return text[:_HEAD_CHARACTERS] if math.isfinite(self.bytes) else text

    def check_lines(self, text: str, width: int | None = None) -> None:
        """Check the shape of a text file by counting its lines, before the file is parsed.

        `width` is the number of columns. Until it is known, a low estimate is made from the possible delimiters in the
        first lines.
        """
        if math.isinf(self.cells):
            return
        rows = max(text.count("\n"), text.count("\r")) - 1
        if width is None:
            lines = islice(re.finditer(r"[^\r\n]+", text), _FIRST_LINES)
            marks = max((sum(map(line[0].count, "\t;|, ")) for line in lines), default=0)
            self.check_shape(rows, marks // _MARKS_A_COLUMN)
        else:
            self.check_shape(width * rows, width)
            self.check_rows(rows)


def limit_threads() -> None:
    """Cap pyarrow's threads, of which it would start one for each core.

    The setting holds for the whole process. So the server and the commands call this, and the library must not.
    """
    import pyarrow as pa

    pa.set_cpu_count(min(pa.cpu_count(), MOST_THREADS))
