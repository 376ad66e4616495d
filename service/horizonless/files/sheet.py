"""A file's columns, before anything is known of what they mean."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pyarrow as pa

from horizonless.arrays import Ints
from horizonless.errors import quote

# A pyarrow array: text, unless the file had types of its own.
Cells = Any

Result = TypeVar("Result")

_MOST_LISTED = 20
# Shorter columns do not repay a thread.
_MANY_ROWS = 2000


class FileError(Exception):
    """Its message names the cause and the remedy."""


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    columns: list[Cells]
    # Where each row ends in the file.
    lines: Ints
    delimiter: str = ","
    # What was passed over, or read in a way that the user should know of.
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> int:
        exact = [index for index, title in enumerate(self.header) if title == name.strip()]
        found = exact or [i for i, title in enumerate(self.header) if title.casefold() == name.strip().casefold()]
        if not found:
            raise FileError(f"There is no column {quote(name)}. {self.listing()}")
        if len(found) > 1:
            raise FileError(f"{len(found)} columns are named {quote(name)}. Give each its own name.")
        return found[0]

    def listing(self) -> str:
        more = ", …" * (len(self.header) > _MOST_LISTED)
        return f"The columns are {', '.join(map(quote, self.header[:_MOST_LISTED]))}{more}."

    def cell(self, row: int, column: int) -> str:
        value = self.columns[column][int(row)].as_py()
        return "" if value is None else str(value)

    def at(self, rows: Ints, note: str | None = None) -> "Sheet":
        notes = self.notes if note is None else [*self.notes, note]
        return replace(self, columns=[each.take(rows) for each in self.columns], lines=self.lines[rows], notes=notes)


def each_column(work: Callable[[Cells], Result], columns: Sequence[Cells]) -> list[Result]:
    """pyarrow lets go of the interpreter, so long columns are worked on side by side."""
    if len(columns[0]) < _MANY_ROWS:
        return list(map(work, columns))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, columns))


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))
