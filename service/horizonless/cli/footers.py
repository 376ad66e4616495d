"""Rows under a table that are no rounds: totals, scores and notes."""

import re

import numpy as np

from horizonless.files import dates, numbers
from horizonless.files.sheet import Sheet, is_text

_SUMMARY = re.compile(
    r"\b(totals?|sum|summe|gesamt|mean|average|avg|median|overall|all|min|max|std|count|bias|score|corr|r2"
    r"|r?mse|mae|s?mape|wape|mase|crps|brier|source|notes?)\b",
    re.IGNORECASE,
)
_MOST_FOOTERS = 20
# Labels stand in the first columns, after an index at most.
_LABEL_COLUMNS = 2
# Fewer rows than this can add up by chance.
_FEWEST_SUMMED = 3


def without_footers(sheet: Sheet) -> Sheet:
    if not all(map(is_text, sheet.columns)):
        return sheet
    end = len(sheet)
    while end > max(len(sheet) - _MOST_FOOTERS, 1) and (_has_a_label(sheet, end - 1) or _adds_up(sheet, end - 1)):
        end -= 1
    if end == len(sheet):
        return sheet
    lines = f"line {sheet.lines[end]}" + f" to {sheet.lines[-1]}" * (end < len(sheet) - 1)
    return sheet.at(np.arange(end), f"Passed over as totals, scores or notes: {lines}.")


def _has_a_label(sheet: Sheet, row: int) -> bool:
    """A word where the first row has a date or a number. A series called Total has a date of its own."""
    if any(dates.is_date(sheet.cell(row, column)) for column in range(min(len(sheet.header), 2 * _LABEL_COLUMNS))):
        return False
    for column in range(min(len(sheet.header), _LABEL_COLUMNS)):
        label, first = sheet.cell(row, column), sheet.cell(0, column)
        is_a_score = _SUMMARY.search(label) and sheet.columns[column][:row].index(label).as_py() < 0
        if is_a_score and not _SUMMARY.search(first):
            return True
        if dates.is_date(first) and re.search(r"[^\W\d]{3}", label) and not _holds_a_number(sheet, row):
            return True
    return False


def _holds_a_number(sheet: Sheet, row: int) -> bool:
    return any(numbers.is_number(sheet.cell(row, column)) for column in range(len(sheet.header)))


def _adds_up(sheet: Sheet, row: int) -> bool:
    """Whether each number of the row is the sum, or in a row with no label the mean, of those above it."""
    unlabelled = not sheet.cell(row, 0) and bool(sheet.cell(0, 0)) and not numbers.is_number(sheet.cell(0, 0))
    filled = [each for column, each in enumerate(sheet.columns) if numbers.is_number(sheet.cell(row, column))]
    for cells in filled:
        column = numbers.parse(cells[: row + 1], numbers.decimal_mark([cells[:100]], sheet.delimiter) or ".")
        above = column[:-1][np.isfinite(column[:-1])]
        if np.count_nonzero(above) < _FEWEST_SUMMED:
            return False
        with np.errstate(all="ignore"):
            is_mean = unlabelled and np.isclose(column[-1], above.mean(), rtol=1e-3, atol=0)
            if not (is_mean or np.isclose(column[-1], above.sum(), atol=0)):
                return False
    return bool(filled)
