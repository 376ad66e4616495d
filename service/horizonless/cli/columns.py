"""Which columns of a file are experts, and their numbers. The rules are those for frames."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from horizonless.arrays import Floats, first_true, or_null
from horizonless.errors import quote
from horizonless.files import numbers
from horizonless.files.numbers import Mark
from horizonless.files.sheet import FileError, Sheet, each_column, is_text
from horizonless_client import column_rules
from horizonless_client.errors import InputError

_MOST_LISTED = 20
# Enough of a column's filled cells to tell what it holds.
_TASTE = 200
# So few rows can rise by chance.
_FEW_ROWS = 5
_WITH_A_UNIT = re.compile(r"[^\d\s]{0,4} ?-?\d+[.,]\d+ ?[^\d\s]{0,4}")


@dataclass(frozen=True)
class Columns:
    """Columns are given by their places in the sheet."""

    experts: list[int]
    # Of the experts and the outcome.
    numbers: dict[int, Floats]
    # Each column left out, with the reason.
    left_out: list[tuple[str, str]]
    notes: list[str]


class NumberReader:
    """Reads a sheet's columns with one decimal mark."""

    def __init__(self, sheet: Sheet, decimal: str | None) -> None:
        self.sheet, self._given = sheet, {"point": ".", "comma": ","}.get(decimal or "")
        self._plain = each_column(numbers.plainly, sheet.columns)

    def plain(self, column: int) -> Floats | None:
        return self._plain[column]

    def filled(self, column: int) -> list[str]:
        """Some of the cells that are not missing."""
        cells = self.sheet.columns[column]
        for some in (cells[:: max(len(cells) // _TASTE, 1)], cells):
            if len(kept := some.filter(~numbers.missing(some))):
                break
        return list(map(str, kept[:_TASTE].to_pylist()))

    def mark(self, columns: Sequence[int]) -> Mark | None:
        if self._given is not None:
            return "." if self._given == "." else ","
        if self.sheet.delimiter == "," and all(self.plain(column) is not None for column in columns):
            return "."
        return numbers.decimal_mark([self.sheet.columns[column] for column in columns], self.sheet.delimiter)

    def lenient(self, column: int, mark: Mark) -> Floats:
        """With infinity for a cell that is no number."""
        plain, cells = self.plain(column), self.sheet.columns[column]
        if plain is not None and (mark == "." or not is_text(cells)):
            return plain
        if (truths := numbers.truth_values(cells)) is not None:
            return truths
        return numbers.parse(cells, mark) if is_text(cells) else np.full(len(cells), np.inf)

    def read(self, columns: Sequence[int]) -> tuple[dict[int, Floats], list[str]]:
        """Each column's numbers, and notes on how they were read."""
        sheet, mark = self.sheet, self.mark(columns)
        if mark is None:
            raise self._ambiguous_mark(columns)
        found, notes = {column: self.lenient(column, mark) for column in columns}, []
        for column, values in found.items():
            if (row := first_true(np.isinf(values))) is not None:
                raise FileError(
                    f"Line {sheet.lines[row]}, column {quote(sheet.header[column])}: {quote(sheet.cell(row, column))} "
                    f"is not a finite number like -1234{mark}5. Correct it, or empty the cell if there is no value."
                )
        if sheet.delimiter != "," and numbers.could_mark_thousands([sheet.columns[each] for each in columns], mark):
            notes.append(
                f"Cells like 1{mark}234 are read as a little over 1. If the mark counts thousands, see --decimal."
            )
        if fractions := self.fractions(found):
            notes.append("Percentages are read as fractions, since the other columns lie between -1 and 1.")
        return found | fractions, notes

    def unit(self, column: int) -> str:
        cells = [] if self.plain(column) is not None else self.filled(column)
        return max((numbers.unit_of(cell) for cell in cells if numbers.is_number(cell)), default="")

    def fractions(self, found: dict[int, Floats]) -> dict[int, Floats]:
        """45% is 45, unless it stands beside plain numbers that are all fractions, as outcomes of 0 and 1 are."""
        percentages = {column: values for column, values in found.items() if self.unit(column) == "%"}
        others = [values for column, values in found.items() if column not in percentages]
        if percentages and others and not any((abs(values) > 1).any() for values in others):
            return {column: values / 100 for column, values in percentages.items()}
        return {}

    def _ambiguous_mark(self, columns: Sequence[int]) -> FileError:
        texts = [column for column in columns if is_text(self.sheet.columns[column])]
        marked = {
            each: pc.match_substring_regex(self.sheet.columns[each], r"\d[.,]\d").index(True).as_py() for each in texts
        }
        row, column = min((row, column) for column, row in marked.items() if row >= 0)
        return FileError(
            f"Line {self.sheet.lines[row]}: in {quote(self.sheet.cell(row, column))} the mark could set off "
            "decimals or thousands. Say which mark is decimal, with --decimal point or --decimal comma."
        )


def choose_columns(
    reader: NumberReader, outcome: int | None, experts: list[str] | None, taken: Collection[int] = ()
) -> Columns:
    """`taken` are the columns that have other roles."""
    sheet = reader.sheet
    others = [column for column in range(len(sheet.header)) if column != outcome and column not in taken]
    if experts is None:
        reasons, notes = _reasons(reader, outcome, others)
        chosen = [column for column in others if column not in reasons]
        _check_chosen(sheet, chosen, reasons, has_outcome=outcome is not None)
    else:
        chosen, notes = [sheet.find(name) for name in experts], []
        if not set(chosen) <= set(others) or len(set(chosen)) < len(chosen):
            raise FileError("--experts repeats a column, or names the outcome or a label. Name each expert once.")
        reasons = dict.fromkeys(sorted(set(others).difference(chosen)), "not in --experts")
    found, more_notes = reader.read(chosen if outcome is None else [*chosen, outcome])
    left_out = [
        (sheet.header[column] or f"column {column + 1}", reasons[column])
        for column in sorted(reasons)
        if sheet.header[column] or reader.filled(column)
    ]
    return Columns(chosen, found, left_out, more_notes + notes)


def _reasons(reader: NumberReader, outcome: int | None, others: list[int]) -> tuple[dict[int, str], list[str]]:
    """Why each column that is no expert is none; and notes on experts that may be none."""
    sheet = reader.sheet
    reasons = {column: reason for column in others if (reason := _why_not_numbers(reader, column))}
    numeric = [column for column in others if column not in reasons]
    everything = numeric if outcome is None else [*numeric, outcome]
    mark, rows = reader.mark(everything) or ".", column_rules.sample_rows(len(sheet), len(numeric))
    found = {column: reader.lenient(column, mark)[rows] for column in everything}
    sampled = {column: or_null(values) for column, values in (found | reader.fractions(found)).items()}
    samples, outcomes = (
        {sheet.header[each]: sampled[each] for each in numeric},
        None if outcome is None else sampled[outcome],
    )
    try:
        by_name = column_rules.non_experts(samples, outcomes)
    except InputError as error:
        raise FileError(str(error).replace("name the experts", "name the experts with --experts")) from None
    far_off = set() if outcomes is None else set(column_rules.far_off(samples, outcomes))
    units = {column: reader.unit(column) for column in everything}
    usual_unit = min(units.values(), default="") if outcome is None else units[outcome]

    notes, unlike = [], []
    for column in numeric:
        name = sheet.header[column]
        if name in by_name:
            reasons[column] = by_name[name]
        elif units[column] not in ("", usual_unit) and (name in far_off or (outcome is None and units[column] == "%")):
            reasons[column] = f"in other units, such as {quote(reader.filled(column)[0])}"
        elif len(sheet) > _FEW_ROWS and column_rules.rises(samples[name]):
            notes.append(f"{quote(name)} only rises, like a counter. If it is no expert, see --experts.")
        elif name in far_off:
            unlike.append(name)
    if unlike:
        named = ", ".join(map(quote, unlike[:_MOST_LISTED]))
        notes.append(f"Much further from the outcome than the other experts: {named}. To leave out, see --experts.")
    return reasons, notes


def _why_not_numbers(reader: NumberReader, column: int) -> str | None:
    name, plain = reader.sheet.header[column], reader.plain(column)
    filled = [] if plain is not None else reader.filled(column)
    if (not filled) if plain is None else np.isnan(plain).all():
        return "empty"
    # A column with a few bad cells is an expert whose cells need mending, not one to drop.
    texts = [cell for cell in filled if not numbers.is_number(cell)]
    if 2 * len(texts) > len(filled):
        if all(map(_WITH_A_UNIT.fullmatch, texts)) and len(set(texts)) > _FEW_ROWS:
            return f"numbers with a unit that is not known, such as {quote(texts[0])}. Remove it to use them"
        return column_rules.non_experts({name: []}, None).get(name) or f"not numbers, such as {quote(texts[0])}"
    return None


def _check_chosen(sheet: Sheet, chosen: list[int], reasons: dict[int, str], has_outcome: bool) -> None:
    titles = [sheet.header[column] for column in chosen]
    if not titles:
        listed = "".join(
            f" {quote(sheet.header[column])}: {reasons[column]}." for column in list(reasons)[:_MOST_LISTED]
        )
        raise FileError(f"No column is left to take as an expert.{listed} Name the columns of numbers with --experts.")
    counts = Counter(sheet.header)
    for title in (title for title in titles if counts[title] > 1):
        sheet.find(title)
    counting = any(titles == [str(first + place) for place in range(len(titles))] for first in (0, 1))
    if not has_outcome and all(map(numbers.is_number, titles)) and not counting:
        raise FileError(
            "The first line holds numbers. Add a line of column names, or confirm these names with --experts."
        )
