"""A table and its future, one under the other. Rows are counted through both."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import Text, advice
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files.raw_table import unclear


@dataclass
class TableAndFuture:
    readers: list[ColumnReader]
    # For each of them, the columns that were read as numbers, by name.
    numbers: list[dict[str, Floats]] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(map(len, self.readers))

    @property
    def first(self) -> ColumnReader:
        return self.readers[0]

    def located(self, row: int) -> tuple[ColumnReader, int]:
        return (self.first, row) if row < len(self.first) else (self.readers[-1], row - len(self.first))

    def place(self, row: int) -> str:
        reader, own = self.located(row)
        return reader.place(own)

    def refusal(self, row: int, fault: Text) -> Refusal:
        return Refusal("inconsistent_request", f"In {self.place(row)}: " + fault, row=row)

    def only_in_the_future(self) -> list[str]:
        return [name for name in self.readers[-1].header if name and not self.first.raw.named(name)]

    def require(self, names: Sequence[str], are_experts: bool = False) -> None:
        for name in names:
            if not self.readers[-1].raw.named(name):
                remedy = (
                    advice(
                        "If it is a model that gave no forecast, add it with empty cells. If it is known only "
                        "afterwards, it is no forecast: leave it out, with {experts}."
                    )
                    if are_experts
                    else "Add it, filled in as it is in the table."
                )
                raise unclear(advice("{future} has no column ") + f"{quote(name)}. " + remedy)

    def read_numbers(self, names: Sequence[str], outcome: str) -> list[Text]:
        """Gives notes on how they were read. A future's outcomes are not."""
        notes = []
        for reader in self.readers:
            wanted = [name for name in names if reader.raw.named(name)] + ([] if reader.is_future else [outcome])
            found, more = reader.read(list(map(reader.raw.find, wanted)))
            self.numbers.append(dict(zip(wanted, found.values(), strict=True)))
            notes += more
        return notes

    def column(self, name: str) -> Floats:
        pairs = zip(self.readers, self.numbers, strict=True)
        parts = [each[name] if name in each else np.full(len(reader), np.nan) for reader, each in pairs]
        return np.concatenate(parts) if parts[1:] else parts[0]
