"""The top of a text file: its delimiter, its line of names, and where its data starts."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from horizonless.tables.files.numbers import is_missing, is_number
from horizonless.tables.files.raw_table import damaged

# A comma comes late, since it also stands inside names and numbers, and a space last.
_DELIMITERS = "\t;|, "
# Rows with something in them, from among the first so many.
_SAMPLE_ROWS = 100
_SEARCHED_ROWS = 20_000
# A very wide table shows its shape in fewer rows.
_SAMPLE_CELLS = 50_000
_FEWEST_SAMPLED = 10
# Rows of numbers above the names, past which they are a table of their own.
_MOST_PARAMETERS = 3
# Few lines of names alone are longer.
_LONG_LINE = 200
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Row(NamedTuple):
    cells: list[str]
    line: int
    # Where the next row starts in the text.
    end: int


class TextLayout(NamedTuple):
    delimiter: str
    names: list[str]
    # How many cells most rows have.
    width: int
    # The last row before the data.
    last: Row
    notes: list[str]


def rows_of(text: str, delimiter: str, strict: bool = False) -> Iterator[Row]:
    # Under the wrong delimiter, a whole line is one cell.
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(text):
            end = line.end()
            yield line[0].strip(" \r\n") + "\n" if delimiter == " " else line[0]

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=strict)
    return (Row([cell.strip() for cell in cells], reader.line_num, end) for cells in reader)


def sniff_layout(text: str, known: str | None = None) -> TextLayout:
    """`known` is the name of a column, which settles which line holds the names."""
    samples = {each: _sample(text, each) for each in _DELIMITERS}
    delimiter = max(_DELIMITERS, key=lambda each: _fit(samples[each], each))
    rows = samples[delimiter]
    if len(rows) < 2:
        cause = "Its line breaks may be lost, as with curl's -d for --data-binary. " if len(text) > _LONG_LINE else ""
        cause = "It looks like JSON. " if text[:1] in ("{", "[") else cause
        raise damaged(f"The file has no rows of data. {cause}It needs a line of column names, then a row a round.")
    width = _usual_width(rows)
    place, last = _header_rows(rows, width)
    if known is not None and known.casefold() not in map(str.casefold, rows[place].cells):
        place = next((at for at, row in enumerate(rows[:-1]) if known in row.cells and len(row.cells) == width), place)
        last = max(last, place)
    names = rows[place].cells
    if len(names) == width - 1 and _has_row_names(
        rows[last + 1 :], text[rows[last].end : rows[last].end + 1], delimiter == " "
    ):
        names = ["", *names]
    # With two lines of names, a column may be named in either.
    for other in rows[place + 1 : last + 1] + rows[max(place - 1, 0) : place]:
        if (
            len(other.cells) == len(names)
            and not any(map(is_number, other.cells))
            and sum(map(bool, other.cells)) > (other.line < rows[place].line)
        ):
            names = [name or spare.strip("-") for name, spare in zip(names, other.cells, strict=True)]
    skipped = [str(row.line) for row in rows[: last + 1] if row is not rows[place]]
    notes = [f"The names are those of line {rows[place].line}. Passed over: line {', '.join(skipped)}."]
    return TextLayout(delimiter, names, width, rows[last], notes if skipped else [])


def _sample(text: str, delimiter: str) -> list[Row]:
    rows = list[Row]()
    cells = 0
    searched = islice(rows_of(text, delimiter), _SEARCHED_ROWS)
    for row in islice((row for row in searched if any(row.cells)), _SAMPLE_ROWS):
        rows.append(row)
        if (cells := cells + len(row.cells)) > _SAMPLE_CELLS and len(rows) >= _FEWEST_SAMPLED:
            break
    return rows


def _usual_width(rows: list[Row]) -> int:
    """Among the rows that hold a number, since a long title may outnumber a short table."""
    counts = Counter(len(row.cells) for row in [row for row in rows[1:] if any(map(is_number, row.cells))] or rows)
    return max(counts, key=lambda width: (counts[width], width))


def _fit(rows: list[Row], delimiter: str) -> int:
    """How many of the first rows this delimiter cuts alike, from a line that could be the names."""
    width = _usual_width(rows) if any(len(row.cells) > 1 for row in rows) else 0
    cut = [row for row in rows if len(row.cells) > 1 and width - 1 <= len(row.cells)]
    if width < 2 or not cut or (cut[0] is not rows[0] and all(map(is_number, cut[0].cells))):
        return 0
    if delimiter == " " and any(re.search("[\t;|,]", cell) for cell in rows[_header_rows(rows, width)[0]].cells):
        return 0
    return sum(len(row.cells) == width for row in cut)


def _header_rows(rows: list[Row], width: int) -> tuple[int, int]:
    """The places of the row of names, and of the last row before the data.

    Names and units are words over the columns that hold numbers further down. Of those rows, the names vary most.
    """
    whole = [row.cells for row in rows if len(row.cells) == width]
    later = whole[len(whole) // 2 :][:10]
    numeric = [column for column in range(width) if any(is_number(cells[column]) for cells in later)]
    # Each run of wordy rows, and how many rows of numbers stand under it.
    runs = [list[int]()]
    sizes = [0]
    first_wide = None
    for place, (cells, _, _) in enumerate(rows):
        if len(cells) < width - 1 or (cells[0].startswith("#") and len(cells) != width):
            continue
        filled = [cells[column] for column in numeric if column < len(cells) and not is_missing(cells[column])]
        numbers = sum(map(is_number, filled))
        if first_wide is None and 2 * sum(map(bool, cells)) > width:
            first_wide = place
        sizes[-1] += numbers >= max(min(2, len(numeric)), 1) and place > 0
        if not numbers and 2 * len(filled) >= len(numeric) > 0:
            runs, sizes = ([*runs, [place]], [*sizes, 0]) if sizes[-1] else ([*runs[:-1], [*runs[-1], place]], sizes)
    # A few parameters may stand above the table, with names of their own.
    wordy = next(
        (run for run, size in zip(runs, sizes, strict=True) if size > _MOST_PARAMETERS or size == max(sizes)), []
    )
    wordy = wordy if _stands_apart(rows, wordy) else runs[0]
    place = max(wordy, key=lambda each: len(set(rows[each].cells) - {""})) if wordy else first_wide or 0
    last = max(wordy, default=place)
    if last + 1 < len(rows) and _is_filler(rows[last + 1].cells, rows[place].cells):
        last += 1
    return place, last


def _stands_apart(rows: list[Row], wordy: list[int]) -> bool:
    """Whether it is under a blank line, or else under rows that are mostly empty, as no table's own rows are."""
    above = rows[: min(wordy, default=0)]
    is_sparse = all(2 * sum(map(is_number, each.cells)) <= len(each.cells) for each in above)
    return bool(above) and (is_sparse or rows[wordy[0]].line > above[-1].line + 1)


def _is_filler(cells: list[str], names: list[str]) -> bool:
    """Dashes under the names, or the line on which pandas names its index."""
    return not "".join(cells).strip("-") or not (names[0] or any(cells[1:]) or re.search(r"\d", cells[0]))


def _has_row_names(rows: list[Row], first_character: str, spaced: bool) -> bool:
    """R and pandas write no name over them. They count the rows, or else all differ and are quoted or no numbers."""
    firsts = [row.cells[0] for row in rows]
    counts = len(rows) > 2 and any(firsts == [str(start + place) for place in range(len(rows))] for start in (0, 1))
    are_names = len(set(firsts)) == len(rows) > 0 and (first_character == '"' or (spaced and not is_number(firsts[0])))
    return any(row.cells[-1] for row in rows) and (counts or are_names)
