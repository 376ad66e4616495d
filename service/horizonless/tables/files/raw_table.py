"""`RawTable`, which holds a table's cells before anything is known of their meaning, and helpers for its columns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from horizonless.common.arrays import Ints
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import Text
from horizonless.common.threads import parallel_map

# A pyarrow array of numbers, booleans, dates or text. Text is trimmed, and empty where a cell is missing.
Cells = Any

Result = TypeVar("Result")

# A message lists at most this many columns or sheets.
MOST_LISTED = 20
# `parallel_map` measures work in cells of numbers. Parsing one cell of text costs as much as this many.
_TEXT_CELL_COST = 16


def damaged(detail: str) -> Refusal:
    """The refusal for bytes that cannot be read as a table."""
    return Refusal("invalid_table", detail)


def unclear(detail: Text) -> Refusal:
    """The refusal for a table whose meaning is inconsistent or ambiguous."""
    return Refusal("inconsistent_request", detail)


@dataclass(frozen=True)
class RawTable:
    """The names and the cells of a table's columns. Names may be empty, or repeat."""

    header: list[str]
    columns: list[Cells]
    # (rows,): in a text file or a workbook, the line on which each row ends, from 1. Otherwise its index, from 0.
    lines: Ints
    delimiter: str = ","
    # Notes for the report on what was skipped, or was read in a way that the user should know of.
    notes: list[Text] = field(default_factory=list)
    # The pyarrow table that the cells came from, and into which `lines` index. None for a text file or a workbook.
    typed: Any = None
    # Text that `with_advice` adds to any refusal. It names a workbook's other sheets, in case the wrong one was read.
    advice: Text = ""

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        """Where a row stands, for a message: "line 7" in a text file or a workbook, and else "row 5"."""
        return f"{'line' if self.typed is None else 'row'} {self.lines[row]}"

    def columns_named(self, name: str) -> list[int]:
        """The indexes of the columns of that name. With no exact match, case and surrounding spaces are ignored."""
        if name in self._columns_by_name:
            return self._columns_by_name[name]
        return [
            column for column, title in enumerate(self.header) if title.strip().casefold() == name.strip().casefold()
        ]

    def find(self, name: str, remedy: Text = "") -> int:
        """The index of the one column of that name. If there is none, or are several, the table is refused."""
        if not (found := self.columns_named(name)):
            raise unclear(f"There is no column {quote(name)}. {self.listing()}" + (" " + remedy if remedy else ""))
        if len(found) > 1:
            raise unclear(f"{len(found)} columns are named {quote(name)}. Give each its own name.")
        return found[0]

    def listing(self) -> str:
        """A sentence that lists the columns, for a message."""
        more = ", …" if len(self.header) > MOST_LISTED else ""
        return f"The columns are {', '.join(map(quote, self.header[:MOST_LISTED]))}{more}."

    def cell(self, row: int, column: int) -> str:
        """One cell as text. A missing cell is empty."""
        return text_of(self.columns[column][int(row) : int(row) + 1])[0]

    def longest_cell(self) -> int:
        """The length of the longest cell of text, in bytes."""
        texts = filter(is_text, self.columns)
        return max((pc.max(pc.binary_length(cells)).as_py() or 0 for cells in texts), default=0)

    def at(self, rows: Ints, note: str | None = None) -> "RawTable":
        """A table of only the rows with those indexes. `note` tells the user what was left out."""
        notes = self.notes if note is None else [*self.notes, note]
        return replace(self, columns=[cells.take(rows) for cells in self.columns], lines=self.lines[rows], notes=notes)

    @cached_property
    def _columns_by_name(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for column, title in enumerate(self.header):
            columns.setdefault(title, []).append(column)
        return columns


@contextmanager
def with_advice(raw: RawTable) -> Iterator[None]:
    """Add the table's `advice` to any refusal that is raised inside."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.code, refusal.message + raw.advice, refusal.field, row=refusal.row) from None


def map_columns(work: Callable[[Cells], Result], columns: Sequence[Cells]) -> list[Result]:
    """Apply `work` to each column, in threads if they are long."""
    return parallel_map(work, columns, len(columns[0]) * _TEXT_CELL_COST)


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def is_numeric(cells: Cells) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def text_of(cells: Cells) -> list[str]:
    """The cells as a text file would have them. A missing one is empty."""
    texts = [text or "" for text in cells.cast(pa.large_string()).to_pylist()]
    if pa.types.is_timestamp(cells.type):
        return [text.replace(".000000", "").removesuffix(" 00:00:00") for text in texts]
    if is_numeric(cells):
        return ["" if text == "nan" else text for text in texts]
    return texts


def without_zero_decimals(texts: Cells) -> Cells:
    """The texts with 1.0 written as 1. pandas writes integers that way when their column has gaps."""
    return pc.replace_substring_regex(texts, r"^(-?[0-9]+)\.0+$", r"\1")


def to_plain_array(column: Any) -> Cells:
    """Convert a pyarrow column to one simple array, with no chunks, dictionary, view or extension type."""
    if isinstance(column, pa.ChunkedArray):
        parts = list(map(to_plain_array, column.chunks or [pa.nulls(0, column.type)]))
        return pa.concat_arrays(parts) if len(parts) > 1 else parts[0]
    if pa.types.is_dictionary(column.type):
        return to_plain_array(column.dictionary).take(column.indices)
    if isinstance(column, pa.ExtensionArray):
        return to_plain_array(column.storage)
    if is_a_view(column.type):
        return column.cast(pa.large_string() if pa.types.is_string_view(column.type) else pa.large_binary())
    return column


def is_a_view(kind: Any) -> bool:
    """Whether the pyarrow type is a string or binary view, which polars uses and few pyarrow functions accept."""
    return bool(pa.types.is_string_view(kind) or pa.types.is_binary_view(kind))
