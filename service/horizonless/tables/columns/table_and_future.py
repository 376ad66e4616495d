"""A table and its future, read as one table.

The *future* is an optional second table, which holds the latest forecasts and no outcomes. Its rows are numbered after
those of the first table.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import Floats
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import Text, advice
from horizonless.tables.columns.reader import ColumnReader, Notation
from horizonless.tables.files.raw_table import unclear


@dataclass
class TableAndFuture:
    # The table's reader, and then the future's if there is one.
    readers: list[ColumnReader]
    # For each reader, the columns that `read_numbers` has read, by name.
    numbers: list[dict[str, Floats]] = field(default_factory=list)
    # How those columns are written in the first table. It is None until they have been read.
    notation: Notation | None = None

    def __len__(self) -> int:
        return sum(map(len, self.readers))

    @property
    def first(self) -> ColumnReader:
        """The table's reader, on which roles are guessed. It is the future's if the table has no rows."""
        return self.readers[0]

    def located(self, row: int) -> tuple[ColumnReader, int]:
        """The reader that holds a row, and the row's index there."""
        if row < len(self.first):
            return self.first, row
        return self.readers[-1], row - len(self.first)

    def place(self, row: int) -> str:
        """Where a row stands, for a message: "line 7", or "row 3 of future"."""
        reader, own_row = self.located(row)
        return reader.place(own_row)

    def refusal(self, row: int, fault: Text) -> Refusal:
        """The refusal for one row of either table. `fault` continues a sentence such as "In line 7: "."""
        return Refusal("inconsistent_request", f"In {self.place(row)}: " + fault, row=row)

    def only_in_the_future(self) -> list[str]:
        """The names of the future's columns that the table lacks."""
        return [name for name in self.readers[-1].header if name and not self.first.raw.columns_named(name)]

    def require(self, names: Sequence[str], are_experts: bool = False) -> None:
        """Refuse a future that lacks any of the named columns. `are_experts` chooses the remedy for forecasts."""
        remedy: Text = "Add it, filled in as it is in the table."
        if are_experts:
            remedy = advice(
                "If it is a model that gave no forecast, add it with empty cells. If it is known only "
                "afterwards, it is no forecast: leave it out, with {experts}."
            )
        for name in names:
            if not self.readers[-1].raw.columns_named(name):
                raise unclear(advice("{future} has no column ") + f"{quote(name)}. " + remedy)

    def read_numbers(self, names: Sequence[str], outcome: str) -> list[Text]:
        """Parse the named columns and the outcome, and keep them for `column`. Return notes on how they were read.

        A cell that is no number is refused. Outcomes are never read from the future.
        """
        notes = []
        for reader in self.readers:
            wanted = [name for name in names if reader.raw.columns_named(name)]
            if not reader.is_future:
                wanted.append(outcome)
            values, own_notes = reader.strict_numbers([reader.raw.find(name) for name in wanted], self.notation)
            self.notation = self.notation or reader.notation(values)
            self.numbers.append(dict(zip(wanted, values.values(), strict=True)))
            notes += own_notes
        return notes

    def column(self, name: str) -> Floats:
        """A column that `read_numbers` has read, (rows,). It is NaN in a table that lacks it."""
        parts = [
            columns[name] if name in columns else np.full(len(reader), np.nan)
            for reader, columns in zip(self.readers, self.numbers, strict=True)
        ]
        return concatenated(parts)


def concatenated(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """As `np.concatenate`, but a single array is not copied."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
