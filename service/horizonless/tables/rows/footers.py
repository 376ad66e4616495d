"""Drops the lines of a text file or a workbook that are no data: totals, scores, units and comments."""

import re
from collections.abc import Callable, Sequence
from typing import get_args

import numpy as np
import pyarrow.compute as pc

from horizonless.common.arrays import Floats
from horizonless.tables.columns import names
from horizonless.tables.files import dates, numbers
from horizonless.tables.files.raw_table import RawTable

# The label of a row of totals or scores.
_SUMMARY = re.compile(
    r"(grand |overall )?(totals?|sum|mean|average|avg|median|min|max|std|bias|r2|r?mse|mae|mad|[sw]?m?ape|mase):?",
    re.IGNORECASE,
)
# At most this many last rows are dropped.
_MOST_FOOTERS = 20
# Fewer rows than this can add up by chance.
_FEWEST_SUMMED = 3
# Dates are looked for in this many first columns, and in the last column.
_KEY_COLUMNS = 8
# A label such as "Total" is looked for in this many first columns.
_LABEL_COLUMNS = 2
# This many first cells of a column show its decimal mark.
_MARK_CELLS = 100
# A total may differ from the true sum by this share, since it was rounded for display.
_TOTAL_TOLERANCE = 1e-4


def without_footers(raw: RawTable, time: str | None) -> RawTable:
    """Drop comments, a first row of units or totals, and last rows of totals, scores or notes. Add a note of them.

    `time` is the column that the caller named, if any. Every row of a frame, Parquet or JSON is data, and is kept.
    """
    if raw.typed is not None or not len(raw):
        return raw
    raw = _without_comments(raw)
    classifier = _RowClassifier(raw, time)
    end = len(raw)
    while end > max(len(raw) - _MOST_FOOTERS, 1) and classifier.is_a_footer(end - 1):
        end -= 1
    has_heading = end > _FEWEST_SUMMED and classifier.first_is_a_heading()
    dropped = [raw.place(0)] if has_heading else []
    if end == len(raw) - 1:
        dropped.append(raw.place(end))
    elif end < len(raw):
        dropped.append(f"{raw.place(end)} to {raw.lines[-1]}")
    if not dropped:
        return raw
    start = 1 if has_heading else 0
    return raw.at(np.arange(start, end), f"Passed over as totals, scores or notes: {' and '.join(dropped)}.")


def _without_comments(raw: RawTable) -> RawTable:
    """Drop the lines that start with # and are comments.

    Such a line is a comment if it holds no number, or if it is a dated row that was commented out, as in "#2024-05-01".
    Any other is data, since "#1" may name a series, and "#N/A" is a missing value.
    """
    marked = np.flatnonzero(pc.starts_with(raw.columns[0], "#").to_numpy(zero_copy_only=False))
    if not 0 < len(marked) < len(raw):
        return raw
    every_row = np.arange(len(raw))
    # The decimal mark is not known yet, so a number under either one counts.
    parsed = [numbers.parse(cells.take(marked), mark) for cells in raw.columns for mark in get_args(numbers.Mark)]
    is_data = np.isfinite(parsed).any(axis=0)
    first_unmarked = np.delete(every_row, marked)[0]
    if dates.is_date(raw.cell(first_unmarked, 0)):
        is_data &= ~pc.match_substring_regex(raw.columns[0].take(marked), r"^#.*\d\d").to_numpy(zero_copy_only=False)
    comments = marked[~is_data]
    if not len(comments):
        return raw
    note = f"Passed over as comments: {len(comments)} lines, from {raw.place(int(comments[0]))}."
    return raw.at(np.delete(every_row, comments), note)


class _RowClassifier:
    """Tells rows of data from summaries, by comparing a row with typical rows near the top.

    It works before any roles are known, so it makes its own rough guess of the columns of times and of numbers.
    """

    def __init__(self, raw: RawTable, time: str | None) -> None:
        self._raw = raw
        # Row 0 may itself be a heading.
        typical_rows = (1, 2) if len(raw) > _FEWEST_SUMMED else (0,)
        header = raw.header
        numeric = [column for column in range(len(header)) if self._is_number(typical_rows[0], column)]
        key_columns = {*range(min(_KEY_COLUMNS, len(header))), len(header) - 1}
        dated = [column for column in key_columns if all(dates.is_date(raw.cell(row, column)) for row in typical_rows)]
        counts = [column for column in numeric if names.is_about_time(header[column]) or names.is_index(header[column])]
        named = raw.columns_named(time) if time else []
        self._time_columns = named or dated or counts
        self._number_columns = [column for column in numeric if column not in self._time_columns]

    def is_a_footer(self, row: int) -> bool:
        """Whether the row, which is near the bottom, is a total, a score or a note.

        A row that has a time is data, even if its series is called Total, unless that time is itself a sum.
        """
        raw = self._raw
        time_cells = self._time_cells(row)
        if _hold_a_time(time_cells):
            # In a row of totals, a spreadsheet may also have summed a count of time, such as the week.
            return self._summarises(row, np.sum, self._time_columns)
        if self._summarises(row, np.sum):
            return True
        follows_a_blank_line = raw.lines[row] > raw.lines[row - 1] + 1
        if time_cells:
            # The time is a word, so the row is a footer unless it looks like a pending forecast. Such a row, as one
            # called "tomorrow", has some numbers and lacks others, since it has no outcome.
            filled = sum(self._is_number(row, column) for column in self._number_columns)
            is_pending = 0 < filled < len(self._number_columns)
            return not is_pending or any(map(_SUMMARY.fullmatch, time_cells)) or follows_a_blank_line
        for column in range(min(_LABEL_COLUMNS, len(raw.header))):
            label = raw.cell(row, column)
            # A series may be called Total, and then has rows above too.
            if _SUMMARY.fullmatch(label) and raw.columns[column][:row].index(label).as_py() < 0:
                return True
        return bool(self._time_columns) and (follows_a_blank_line or self._summarises(row, np.mean))

    def first_is_a_heading(self) -> bool:
        """Whether the first row holds totals, units, or a second line of names."""
        time_cells = self._time_cells(0)
        if _hold_a_time(time_cells):
            return False
        if any(map(_SUMMARY.fullmatch, time_cells)):
            return True
        cells = [self._raw.cell(0, column) for column in self._number_columns]
        is_one_unit = bool(self._time_columns) and len(set(cells)) == 1
        are_words = not any(numbers.is_number(cell) or numbers.is_missing(cell) for cell in cells)
        return len(cells) > 1 and (is_one_unit or are_words)

    def _time_cells(self, row: int) -> list[str]:
        """The row's filled cells in the columns of times."""
        cells = [self._raw.cell(row, column) for column in self._time_columns]
        return [cell for cell in cells if not numbers.is_missing(cell)]

    def _is_number(self, row: int, column: int) -> bool:
        return numbers.is_number(self._raw.cell(row, column))

    def _summarises(self, row: int, statistic: Callable[[Floats], float], also: Sequence[int] = ()) -> bool:
        """Whether each number in the row equals the `statistic`, a sum or a mean, of the numbers above it.

        The columns `also` are tested besides the columns of numbers, and must be filled.
        """
        filled = [column for column in self._number_columns if self._is_number(row, column)]
        if not all(self._is_number(row, column) for column in also):
            return False
        for column in [*also, *filled]:
            cells = self._raw.columns[column]
            mark = numbers.decimal_mark([cells[:_MARK_CELLS]], self._raw.delimiter) or "."
            values = numbers.parse(cells[: row + 1], mark)
            above = values[:-1][np.isfinite(values[:-1])]
            if np.count_nonzero(above) < _FEWEST_SUMMED:
                return False
            with np.errstate(all="ignore"):
                if not np.isclose(values[-1], statistic(above), rtol=_TOTAL_TOLERANCE, atol=0):
                    return False
        return bool(filled)


def _hold_a_time(cells: list[str]) -> bool:
    """Whether any cell is a time. One that starts with a digit, or has two together, may be a misspelt time."""
    return any(re.search(r"^\d|\d\d", cell) or dates.is_date(cell) for cell in cells)
