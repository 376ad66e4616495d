"""Reads a raw table's columns as numbers, dates or codes, and caches the results, which many rules ask for.

There are four ways to read numbers, from the narrowest to the widest:

- `plain_numbers` takes only what a program writes, such as -1234.5. `as_numbers` also takes decimal commas. Both give
  None for any other column, and serve for keys and times.
- `strict_numbers` also takes thousands, currencies and percentages, and refuses a bad cell. It reads the final values.
- `lenient_numbers` makes a bad cell NaN, and serves for guessing roles.

To ask only whether a column is meant to hold numbers, however they are written, use `holds_numbers`.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from horizonless.common.arrays import Floats, Ints, first_true
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import Text, advice
from horizonless.tables.files import dates, numbers
from horizonless.tables.files.numbers import Mark
from horizonless.tables.files.raw_table import Cells, RawTable, is_text, map_columns, text_of, unclear

# Enough of a column's filled cells to tell what it holds.
_SAMPLE_CELLS = 200


class Notation(NamedTuple):
    """How a table's outcomes and forecasts are written.

    Its future and its quantiles are read later, and must get the same scale. Their own cells may not show that scale.
    """

    # The columns' cells, which may show the decimal mark, and the delimiter of their file.
    columns: list[Cells]
    delimiter: str
    # Whether 45% is 0.45, and not 45.
    has_fractions: bool


class ColumnReader:
    """A raw table with ways to read its columns. A column is given by its index, and every array is (rows,).

    Every column is tried as plain numbers at the start. Any other reading is made when it is asked for.

    Three cached functions are attributes. `sample_cells(column)` gives some of the cells that are not missing, as text,
    and is empty only for an empty column. `date_readings(column)` gives each way to read the column as dates, and
    `digit_date_readings(column)` does so for numbers such as 20241231.
    """

    def __init__(self, raw: RawTable, decimal: str | None, is_future: bool = False) -> None:
        """`decimal` is the caller's decimal mark, "point" or "comma". `is_future` marks the table of pending rows."""
        self.raw = raw
        self.header = raw.header
        self.is_future = is_future
        self._decimal = decimal
        self._plain = map_columns(numbers.parse_plain, raw.columns)
        # The caches must not refer to `self`. A reference cycle would keep the table alive until garbage collection.
        self._codes = cache(lambda column: _codes(raw, column))
        sample_cells = cache(lambda column: _sample_cells(raw, column))
        self.sample_cells = sample_cells
        self._count_of_numbers = cache(lambda column: sum(map(numbers.is_signed_number, sample_cells(column))))
        self.date_readings = cache(lambda column: dates.readings(raw.columns[column]))
        self.digit_date_readings = cache(lambda column: dates.readings_of_digits(raw.columns[column]))

    def __len__(self) -> int:
        return len(self.raw)

    def at(self, rows: Ints, note: str) -> "ColumnReader":
        """A reader of only those rows. The note tells the user what was left out."""
        return ColumnReader(self.raw.at(rows, note), self._decimal, self.is_future)

    def clear_cache(self) -> None:
        """Free the memory of the cached codes, once the rules no longer need them."""
        self._codes.cache_clear()

    def place(self, row: int) -> str:
        """Where a row stands, for a message: "line 7", or "row 3 of future"."""
        return self.raw.place(row) + (" of future" if self.is_future else "")

    def refusal(self, row: int, fault: Text) -> Refusal:
        """The refusal for one row. `fault` continues a sentence such as "In line 7: "."""
        return Refusal("inconsistent_request", f"In {self.place(row)}: " + fault, row=row)

    def bad_cell(self, row: int, column: int, fault: Text) -> Refusal:
        """The refusal that quotes one cell. `fault` continues the sentence, as in "is not a date"."""
        cell = f"{self.place(row).capitalize()}, column {quote(self.header[column])}"
        return Refusal("inconsistent_request", f"{cell}: {quote(self.raw.cell(row, column))} " + fault, row=row)

    def codes(self, column: int) -> Ints:
        """Code the column's distinct cells as 0, 1, … in order of first appearance. A missing cell has a code too."""
        return self._codes(column)[0]

    def count_distinct(self, column: int) -> int:
        return self._codes(column)[1]

    def values_repeat(self, column: int) -> bool:
        """Whether each distinct cell stands in two or more rows on average, as labels do and most forecasts do not."""
        return 2 * self.count_distinct(column) <= len(self)

    def plain_numbers(self, column: int) -> Floats | None:
        """The column's numbers, with NaN for an empty cell. None unless all are plain, such as -1234.5 or 1e3."""
        return self._plain[column]

    def as_numbers(self, column: int) -> Floats | None:
        """As `plain_numbers`, but a column of numbers with decimal commas, such as 1234,5, is accepted too."""
        cells = self.raw.columns[column]
        if self._plain[column] is None and is_text(cells):
            has_commas = any("," in cell for cell in self.sample_cells(column))
            return numbers.parse_plain(numbers.with_points(cells)) if has_commas else None
        return self._plain[column]

    def is_whole(self, column: int) -> bool:
        """Whether every cell is a plain whole number. The first rows are tested first, which rules out most columns."""
        plain = self._plain[column]
        return plain is not None and all((np.trunc(part) == part).all() for part in (plain[:_SAMPLE_CELLS], plain))

    def holds_numbers(self, column: int) -> bool:
        """Whether the column is meant to hold numbers: it has `sample_cells`, and at least half of them are numbers.

        Its other cells are then mistakes, which `strict_numbers` reports.
        """
        if (plain := self._plain[column]) is not None:
            return not (np.isnan(plain[0]) and np.isnan(plain).all())
        return 2 * self._count_of_numbers(column) >= len(self.sample_cells(column)) > 0

    def decimal_mark(self, columns: Sequence[int], notation: Notation | None = None) -> Mark | None:
        """The decimal mark of the columns: the caller's, or else the one that their cells show. None if either fits.

        Where their cells leave it open, those of `notation` may settle it, if they come from the same kind of file.
        """
        if self._decimal is not None:
            return "." if self._decimal == "point" else ","
        if self.raw.delimiter == "," and all(self.plain_numbers(column) is not None for column in columns):
            return "."
        written_alike = notation.columns if notation and notation.delimiter == self.raw.delimiter else []
        return numbers.decimal_mark([self.raw.columns[column] for column in columns], self.raw.delimiter, written_alike)

    def parse_column(self, column: int, mark: Mark) -> Floats:
        """The column's numbers under that decimal mark. NaN is a missing value, and infinity a cell that is no number.

        A column of words such as TRUE and FALSE gives 1 and 0.
        """
        plain = self.plain_numbers(column)
        cells = self.raw.columns[column]
        if plain is not None and (mark == "." or not is_text(cells)):
            return plain
        truths = numbers.truth_values(cells)
        return numbers.parse(cells, mark) if truths is None else truths

    def lenient_numbers(self, columns: Sequence[int], notation: Notation | None = None) -> dict[int, Floats]:
        """Each column's numbers, under one decimal mark. Nothing is refused: a cell that is no number is NaN."""
        mark = self.decimal_mark(columns, notation) or "."
        parsed = {column: self.parse_column(column, mark) for column in columns}
        parsed |= self._percentages_as_fractions(parsed, notation)
        return {column: without_infinities(values) for column, values in parsed.items()}

    def lenient_column(self, column: int, notation: Notation | None = None) -> Floats:
        return self.lenient_numbers([column], notation)[column]

    def strict_numbers(
        self, columns: Sequence[int], notation: Notation | None = None
    ) -> tuple[dict[int, Floats], list[Text]]:
        """Each column's numbers under one decimal mark, and notes for the report on how they were read.

        A cell that is neither a number nor missing is refused, and so is a decimal mark that could be either.
        `notation` is that of the columns that were read before these, if any.
        """
        raw = self.raw
        mark = self.decimal_mark(columns, notation)
        if mark is None:
            raise self._ambiguous_mark_refusal(columns)
        found = {column: self.parse_column(column, mark) for column in columns}
        notes = list[Text]()
        for column, values in found.items():
            if (row := first_true(np.isinf(values))) is not None:
                fault = f"is not a finite number like -1234{mark}5. Correct it, or empty the cell if there is no value."
                raise self.bad_cell(row, column, fault)
        if raw.delimiter != "," and numbers.could_mark_thousands([raw.columns[column] for column in columns], mark):
            notes.append(
                f"Cells like 1{mark}234 are read as a little over 1. "
                + advice("If the mark counts thousands, see {decimal}.")
            )
        if fractions := self._percentages_as_fractions(found, notation):
            notes.append("Percentages are read as fractions, since the other columns lie between -1 and 1.")
        return found | fractions, notes

    def unit(self, column: int) -> str:
        """The kind of unit that the column's numbers are written with: "%", "currency", or "" for none."""
        cells = [] if self.plain_numbers(column) is not None else self.sample_cells(column)
        return max((numbers.unit_of(cell) for cell in cells if numbers.is_number(cell)), default="")

    def notation(self, found: dict[int, Floats]) -> Notation:
        """How the columns are written. `found` has their numbers, by their indexes."""
        return Notation([self.raw.columns[column] for column in found], self.raw.delimiter, self._has_fractions(found))

    def _has_fractions(self, found: dict[int, Floats]) -> bool:
        """Whether there are columns other than percentages, and all of those lie in [−1, 1]."""
        others = [values for column, values in found.items() if self.unit(column) != "%"]
        return bool(others) and not any((abs(values) > 1).any() for values in others)

    def _percentages_as_fractions(self, found: dict[int, Floats], notation: Notation | None) -> dict[int, Floats]:
        """Return the columns of percentages divided by 100, if the table holds fractions. `notation` may say so.

        So 45% is 0.45 beside outcomes of 0 and 1. Otherwise the result is empty, and 45% stays 45.
        """
        percentages = {column: values for column, values in found.items() if self.unit(column) == "%"}
        if percentages and (notation or self.notation(found)).has_fractions:
            return {column: values / 100 for column, values in percentages.items()}
        return {}

    def _ambiguous_mark_refusal(self, columns: Sequence[int]) -> Refusal:
        """The refusal for cells such as 1,234, which may be over a thousand or just over 1. It quotes the first."""
        texts = [column for column in columns if is_text(self.raw.columns[column])]
        examples = []
        for column in texts:
            row = pc.match_substring_regex(self.raw.columns[column], r"\d[.,]\d").index(True).as_py()
            if row >= 0:
                examples.append((row, column))
        row, column = min(examples, default=(0, texts[0]))
        return unclear(
            f"{self.place(row).capitalize()}: in {quote(self.raw.cell(row, column))} the mark could set off "
            "decimals or thousands. " + advice("Say which is decimal, with {decimal:point} or {decimal:comma}.")
        )


def _codes(raw: RawTable, column: int) -> tuple[Ints, int]:
    """Each row's code, and the number of distinct cells."""
    coded = raw.columns[column].dictionary_encode(null_encoding="encode")
    return coded.indices.to_numpy().astype(np.int64), len(coded.dictionary)


def without_infinities(values: Floats) -> Floats:
    """The values with NaN in place of each infinity. The array is copied only if it holds any."""
    is_infinite = np.isinf(values)
    return np.where(is_infinite, np.nan, values) if is_infinite.any() else values


def _sample_cells(raw: RawTable, column: int) -> list[str]:
    """At most `_SAMPLE_CELLS` of the cells that are not missing, as text.

    They are taken at even intervals from the top, and span at least half of the column. If all of those are missing,
    the first filled cells are taken instead.
    """
    cells = raw.columns[column]
    spaced = cells[:: max(len(cells) // _SAMPLE_CELLS, 1)]
    filled = spaced.filter(~numbers.missing(spaced))
    if not len(filled):
        filled = cells.filter(~numbers.missing(cells))
    return text_of(filled[:_SAMPLE_CELLS])
