"""Lines of a text file or a workbook that do not fit its table: totals, scores, units and comments."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from horizonless.common.arrays import Floats
from horizonless.tables.columns import names
from horizonless.tables.files import dates, numbers
from horizonless.tables.files.raw_table import RawTable

_SUMMARY = re.compile(
    r"(grand |overall )?(totals?|sum|mean|average|avg|median|min|max|std|bias|r2|r?mse|mae|mad|[sw]?m?ape|mase):?",
    re.IGNORECASE,
)
_MOST_FOOTERS = 20
# Fewer rows than this can add up by chance.
_FEWEST_SUMMED = 3
# A table's keys stand in its first columns, or in its last.
_KEY_COLUMNS = 8


def without_footers(raw: RawTable, time: str | None) -> RawTable:
    """`time` is the column that the caller named. A frame, Parquet and JSON have no such lines."""
    if raw.typed is not None or not len(raw):
        return raw
    rows = _Rows(raw := _without_comments(raw), time)
    end = len(raw)
    while end > max(len(raw) - _MOST_FOOTERS, 1) and rows.is_a_summary(end - 1):
        end -= 1
    start = int(end > _FEWEST_SUMMED and rows.is_a_heading())
    if (start, end) == (0, len(raw)):
        return raw
    below = [raw.place(end) + (f" to {raw.lines[-1]}" if end < len(raw) - 1 else "")] if end < len(raw) else []
    lines = " and ".join([raw.place(0), *below] if start else below)
    return raw.at(np.arange(start, end), f"Passed over as totals, scores or notes: {lines}.")


def _without_comments(raw: RawTable) -> RawTable:
    """Lines that start with #, and either hold no number or have put it before a date. #1 may name a series."""
    marked = np.flatnonzero(pc.starts_with(raw.columns[0], "#").to_numpy(zero_copy_only=False))
    if not 0 < len(marked) < len(raw):
        return raw
    is_data = np.any([np.isfinite(numbers.parse(each.take(marked), ".")) for each in raw.columns], axis=0)
    if dates.is_date(raw.cell(np.delete(np.arange(len(raw)), marked)[0], 0)):
        is_data &= ~pc.match_substring_regex(raw.columns[0].take(marked), r"^#.*\d\d").to_numpy(zero_copy_only=False)
    if not len(rows := marked[~is_data]):
        return raw
    note = f"Passed over as comments: {len(rows)} lines, from {raw.place(int(rows[0]))}."
    return raw.at(np.delete(np.arange(len(raw)), rows), note)


class _Rows:
    """Holds a row against two near the top."""

    def __init__(self, raw: RawTable, time: str | None) -> None:
        self._raw = raw
        usual = (1, 2) if len(raw) > _FEWEST_SUMMED else (0,)
        width = len(raw.header)
        numeric = [each for each in range(width) if numbers.is_number(raw.cell(usual[0], each))]
        ends = {*range(min(_KEY_COLUMNS, width)), width - 1}
        dated = [each for each in ends if all(dates.is_date(raw.cell(row, each)) for row in usual)]
        counted = [
            each for each in numeric if names.is_about_time(raw.header[each]) or names.is_index(raw.header[each])
        ]
        self._times = (raw.named(time) if time else []) or dated or counted
        self._numbers = [each for each in numeric if each not in self._times]

    def is_a_summary(self, row: int) -> bool:
        """A row that has its time is data, whatever its series is called."""
        raw = self._raw
        (words, is_timed) = self._time(row)
        # A spreadsheet sums a count of time like any other column.
        if self._adds_up(row, np.sum, self._times if is_timed else []):
            return True
        if is_timed:
            return False
        if words:
            # "tomorrow" has forecasts, and no outcome yet.
            is_pending = 0 < self._count_of_numbers(row) < len(self._numbers)
            return not is_pending or any(map(_SUMMARY.fullmatch, words)) or raw.lines[row] > raw.lines[row - 1] + 1
        labels = [each for each in range(min(2, len(raw.header))) if _SUMMARY.fullmatch(raw.cell(row, each))]
        if any(raw.columns[each][:row].index(raw.cell(row, each)).as_py() < 0 for each in labels):
            return True
        return bool(self._times) and (raw.lines[row] > raw.lines[row - 1] + 1 or self._adds_up(row, np.mean, []))

    def is_a_heading(self) -> bool:
        """Totals on top; or units, or a second line of names."""
        (words, is_timed) = self._time(0)
        cells = [self._raw.cell(0, each) for each in self._numbers]
        if is_timed or any(map(_SUMMARY.fullmatch, words)):
            return not is_timed
        is_untimed = bool(self._times) and len(set(cells)) == 1
        return len(cells) > 1 and (is_untimed or not any(numbers.is_number(x) or numbers.is_missing(x) for x in cells))

    def _time(self, row: int) -> tuple[list[str], bool]:
        """The words in place of its time; and whether it has one, even if that is misspelt."""
        cells = [cell for each in self._times if not numbers.is_missing(cell := self._raw.cell(row, each))]
        return cells, any(re.search(r"^\d|\d\d", cell) or dates.is_date(cell) for cell in cells)

    def _count_of_numbers(self, row: int) -> int:
        return sum(numbers.is_number(self._raw.cell(row, each)) for each in self._numbers)

    def _adds_up(self, row: int, total: Callable[[Floats], float], times: list[int]) -> bool:
        """Whether each number of the row is that total of those above it, in those columns of times too."""
        filled = [each for each in self._numbers if numbers.is_number(self._raw.cell(row, each))]
        if not all(numbers.is_number(self._raw.cell(row, each)) for each in times):
            return False
        for column in (self._raw.columns[each] for each in times + filled):
            values: Floats = numbers.parse(
                column[: row + 1], numbers.decimal_mark([column[:100]], self._raw.delimiter) or "."
            )
            above = values[:-1][np.isfinite(values[:-1])]
            with np.errstate(all="ignore"):
                if np.count_nonzero(above) < _FEWEST_SUMMED or not np.isclose(values[-1], total(above), 1e-4, 0):
                    return False
        return bool(filled)
