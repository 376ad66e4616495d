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
# In that check, a line may have this many possible delimiters for each column allowed, since cells may hold words.
_MARKS_A_COLUMN = 10
# Enough for ten lines of the widest table that is served.
_HEAD_CHARACTERS = 2**21
# Some rules read cells in Python, a character at a time, so a cell's length is limited too.
_LONGEST_CELL = 2**16


@dataclass(frozen=True)
class Limits:
    """By default there are none. `remedy` ends each refusal."""

    bytes: float = math.inf
    cells: float = math.inf
    columns: float = math.inf
    remedy: Text = ""
    # Raises if the work on so many rows would be refused, whatever they hold.
    check_work: Callable[[int], None] = lambda rows: None
    # What the tables before this one took.
    bytes_taken: int = 0
    cells_taken: int = 0
    rows_taken: int = 0

    def after(self, size: int, rows: int, columns: int) -> "Limits":
        """The limits that are left for the future, after a table of that many bytes, rows and columns."""
        return replace(self, bytes_taken=size, cells_taken=rows * columns, rows_taken=rows)

    def check_rows(self, rows: int) -> None:
        self.check_work(self.rows_taken + rows)

    def check_size(self, size: int) -> None:
        if self.bytes_taken + size > self.bytes:
            raise Refusal("too_large", f"The table, decompressed, holds over {self.bytes:,} bytes. " + self.remedy)

    def check_shape(self, cells: int, columns: int) -> None:
        if self.cells_taken + cells > self.cells:
            raise Refusal("too_large", f"The table has over {self.cells:,} cells. " + self.remedy)
        if columns > self.columns:
            raise Refusal("too_large", f"The table has over {self.columns:,} columns. " + self.remedy)

    def check_cell(self, size: int) -> None:
        if size > _LONGEST_CELL and math.isfinite(self.bytes):
            detail = f"A cell holds over {_LONGEST_CELL:,} bytes. Check for an unclosed quote, or drop its column."
            raise Refusal("too_large", detail)

    def top_of(self, text: str) -> str:
        """The part that is searched for the names and the separator."""
        return text[:_HEAD_CHARACTERS] if math.isfinite(self.bytes) else text

    def check_lines(self, text: str, width: int | None = None) -> None:
        """Check a text's shape by counting its lines. Until `width` is known, estimate it from possible delimiters."""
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
    """Cap pyarrow's threads, of which it would start one for each core. Only our own programs may call this."""
    import pyarrow as pa

    pa.set_cpu_count(min(pa.cpu_count(), MOST_THREADS))
