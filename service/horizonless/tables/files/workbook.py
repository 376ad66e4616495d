"""Reads one sheet of an .xlsx file. The sheet is written out as CSV, so that the rules for text files apply to it."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from typing import Any

from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import Text, advice
from horizonless.tables.files.delimited import read_delimited
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.raw_table import MOST_LISTED, RawTable, damaged, unclear

# The XML tag of a formula.
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
# Programs that cannot calculate formulas set this flag, and may store 0 as each formula's value.
_UNCALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')


def read_workbook(data: bytes, limits: Limits, name: str | None, known: str | None) -> RawTable:
    """Read the sheet of that `name`, or with no name the first visible one.

    `known` is the name of one of its columns, which helps to find the line of names.
    """
    try:
        title, titles, rows = _load_sheet(data, limits, name)
    except Refusal:
        raise
    except Exception as fault:  # openpyxl passes on whatever its zip and XML readers raise.
        cause = quote(str(fault), longest=100)
        raise damaged(f"The file is no .xlsx workbook that can be read ({cause}). Save it again, or as CSV.") from None
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    # Every row is padded to the widest, at a byte or more a cell, so a small sheet can make a huge text.
    limits.check_size(width * len(rows))
    csv.writer(text).writerows((*row, *[None] * (width - len(row))) for row in rows)
    note = f"Sheet: {quote(title)}"
    sheet_advice: Text = ""
    if len(titles) > 1:
        note += f", of {_listed(titles)}"
        place = f" That is in the sheet {quote(title)}, of {_listed(titles)}. "
        sheet_advice = place + advice("Pick another with {sheet}.")
    try:
        sheet = read_delimited(text.getvalue(), limits, known)
    except Refusal as refusal:
        raise Refusal(refusal.code, refusal.message + sheet_advice) from None
    return replace(sheet, notes=[note, *sheet.notes], advice=sheet_advice)


def _load_sheet(data: bytes, limits: Limits, name: str | None) -> tuple[str, list[str], list[list[Any]]]:
    """Load a sheet. Return its title, the titles of all the sheets, and the values in its rows."""
    import openpyxl

    archive = zipfile.ZipFile(io.BytesIO(data))
    limits.check_size(sum(member.file_size for member in archive.infolist()))
    sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
    titles = [sheet.title for sheet in sheets]
    if name is None:
        chosen = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    else:
        chosen = [sheet for sheet in sheets if sheet.title == name]
    if not chosen:
        cause = "No sheet of cells is visible" if name is None else f"There is no sheet {quote(name)}"
        raise unclear(f"{cause}. The sheets are {_listed(titles)}. " + advice("Pick one with {sheet}."))
    cells = _rows_of_cells(chosen[0])
    parts = [part for part in archive.namelist() if part.endswith(".xml")]
    # Formulas need a second load of the workbook, so first see whether it has any.
    if any(_FORMULA.search(archive.read(part)) for part in parts):
        formulas = _rows_of_cells(openpyxl.load_workbook(io.BytesIO(data), read_only=True)[chosen[0].title])
        is_flagged = any(_UNCALCULATED.search(archive.read(part)) for part in parts if part.endswith("workbook.xml"))
        _check_calculated(cells, formulas, is_flagged)
    return chosen[0].title, titles, [[cell.value for cell in row] for row in cells]


def _rows_of_cells(sheet: Any) -> list[Any]:
    # Some writers state a wrong size, which would cut the rows short.
    sheet.reset_dimensions()
    return list(sheet.iter_rows())


def _check_calculated(cells: list[Any], formulas: list[Any], is_flagged: bool) -> None:
    """Refuse formulas that have no stored value, which would otherwise be read as empty cells or as zeros.

    `cells` and `formulas` are the rows of one sheet, loaded once for its stored values and once for its formulas.
    `is_flagged` says that the program that wrote the workbook marked it as still to be calculated.
    """
    pairs = (pair for rows in zip(cells, formulas, strict=True) for pair in zip(*rows, strict=True))
    results = [cell for cell, formula in pairs if formula.data_type == "f"]
    # A formula that was calculated to empty text has no value either, but has the type "str". It is a missing value.
    lacking = [cell for cell in results if cell.value is None and cell.data_type != "str"]
    # The flag alone proves nothing. But if every result is also 0 or empty, they are taken for placeholders.
    if not lacking and is_flagged and not any(cell.value for cell in results):
        lacking = results
    if lacking:
        raise damaged(
            f"{len(lacking)} formulas, from the cell {lacking[0].coordinate}, have no stored value. Open the workbook "
            "in a spreadsheet and save it, which calculates them."
        )


def _listed(titles: list[str]) -> str:
    return ", ".join(map(quote, titles[:MOST_LISTED]))
