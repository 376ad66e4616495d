"""Sniffs the top of a text file: its delimiter, its line of names, and where its data starts."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from horizonless.common.errors import Refusal
from horizonless.tables.files.numbers import is_missing, is_number
from horizonless.tables.files.raw_table import damaged

# In order of preference. A comma comes late, since it also stands inside names and numbers.
_DELIMITERS = "\t;|, "
# The sample has this many rows that are not blank, from among this many first rows.
_SAMPLE_ROWS = 100
_SEARCHED_ROWS = 20_000
# A very wide table shows its shape in fewer rows.
_SAMPLE_CELLS = 50_000
_FEWEST_SAMPLED = 10
# Up to this many rows of numbers may stand above the names, as parameters. More are the table itself.
_MOST_PARAMETERS = 3
# A file of one line that is longer than this has probably lost its line breaks.
_LONG_LINE = 200
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Row(NamedTuple):
    cells: list[str]
    # The line on which it ends, counted from 1.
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


@dataclass
class _Block:
    """A candidate for the table: some rows of words, which may be names or units, and the numbers under them."""

    word_rows: list[int] = field(default_factory=list)
    number_rows: int = 0


def rows_of(text: str, delimiter: str, strict: bool = False) -> Iterator[Row]:
    """Parse rows lazily, with Python's csv module. Unlike pyarrow, it accepts rows of any width."""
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
    """Find the delimiter and the names. `known` is the name of a column, which settles which line holds the names."""
    samples = {delimiter: _sample(text, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(_DELIMITERS, key=lambda candidate: _fit(samples[candidate], candidate))
    rows = samples[delimiter]
    if len(rows) < 2:
        raise _no_data(text)
    width = _usual_width(rows)
    header, last = _header_rows(rows, width)
    if known is not None and known.casefold() not in map(str.casefold, rows[header].cells):
        having_it = (index for index, row in enumerate(rows[:-1]) if known in row.cells and len(row.cells) == width)
        header = next(having_it, header)
        last = max(last, header)
    names = rows[header].cells
    starts_with_a_quote = text.startswith('"', rows[last].end)
    if len(names) == width - 1 and _has_row_names(rows[last + 1 :], starts_with_a_quote, is_spaced=delimiter == " "):
        names = ["", *names]
    # With two lines of names, a column may be named in either. A line above with one cell is only a title.
    for below in rows[header + 1 : last + 1]:
        names = _completed(names, below.cells)
    if header > 0 and sum(map(bool, rows[header - 1].cells)) > 1:
        names = _completed(names, rows[header - 1].cells)
    skipped = [str(row.line) for row in rows[: last + 1] if row is not rows[header]]
    notes = [f"The names are those of line {rows[header].line}. Passed over: line {', '.join(skipped)}."]
    return TextLayout(delimiter, names, width, rows[last], notes if skipped else [])


def _no_data(text: str) -> Refusal:
    cause = ""
    if text.startswith(("{", "[")):
        cause = "It looks like JSON. "
    elif len(text) > _LONG_LINE:
        cause = "Its line breaks may be lost, as with curl's -d for --data-binary. "
    return damaged(f"The file has no rows of data. {cause}It needs a line of column names, then a row a round.")


def _completed(names: list[str], cells: list[str]) -> list[str]:
    """The names, with each empty one taken from another line, if that line has as many cells and no numbers."""
    if len(cells) != len(names) or any(map(is_number, cells)):
        return names
    return [name or spare.strip("-") for name, spare in zip(names, cells, strict=True)]


def _sample(text: str, delimiter: str) -> list[Row]:
    """The first rows that are not blank, as that delimiter cuts them."""
    rows = list[Row]()
    cells = 0
    searched = islice(rows_of(text, delimiter), _SEARCHED_ROWS)
    for row in islice((row for row in searched if any(row.cells)), _SAMPLE_ROWS):
        rows.append(row)
        cells += len(row.cells)
        if cells > _SAMPLE_CELLS and len(rows) >= _FEWEST_SAMPLED:
            break
    return rows


def _usual_width(rows: list[Row]) -> int:
    """The commonest number of cells, among the rows that hold a number. A long title may outnumber a short table."""
    with_numbers = [row for row in rows[1:] if any(map(is_number, row.cells))]
    counts = Counter(len(row.cells) for row in with_numbers or rows)
    return max(counts, key=lambda width: (counts[width], width))


def _fit(rows: list[Row], delimiter: str) -> int:
    """A delimiter's score: how many rows it cuts to one width. It is 0 if no line could then be the names."""
    width = _usual_width(rows) if any(len(row.cells) > 1 for row in rows) else 0
    wide = [row for row in rows if len(row.cells) > 1 and len(row.cells) >= width - 1]
    if width < 2 or not wide:
        return 0
    if wide[0] is not rows[0] and all(map(is_number, wide[0].cells)):
        # It cuts numbers, as a decimal comma does, and leaves the names whole.
        return 0
    if delimiter == " ":
        header, _ = _header_rows(rows, width)
        if any(re.search("[\t;|,]", cell) for cell in rows[header].cells):
            return 0
    return sum(len(row.cells) == width for row in wide)


def _header_rows(rows: list[Row], width: int) -> tuple[int, int]:
    """The indexes of the row of names, and of the last row before the data.

    Names and units are words over the columns that hold numbers further down. Of those rows, the names vary most.
    """
    candidates = [index for index, row in enumerate(rows) if _may_be_of_the_table(row.cells, width)]
    blocks = _blocks(rows, candidates, width)
    # A few parameters may stand above the table, with names of their own.
    most = max(block.number_rows for block in blocks)
    table = next(block for block in blocks if block.number_rows > _MOST_PARAMETERS or block.number_rows == most)
    word_rows = table.word_rows if _stands_apart(rows, table.word_rows) else blocks[0].word_rows
    if word_rows:
        header = max(word_rows, key=lambda index: len(set(rows[index].cells) - {""}))
    else:
        # The names are numbers too, so take the first row that is mostly filled.
        header = next((index for index in candidates if 2 * sum(map(bool, rows[index].cells)) > width), 0)
    last = max(word_rows, default=header)
    if last + 1 < len(rows) and _is_filler(rows[last + 1].cells, rows[header].cells):
        last += 1
    return header, last


def _may_be_of_the_table(cells: list[str], width: int) -> bool:
    """Whether a row is wide enough, and is no comment. The names may lack a first cell, over the rows' names."""
    is_a_comment = cells[0].startswith("#") and len(cells) != width
    return len(cells) >= width - 1 and not is_a_comment


def _blocks(rows: list[Row], candidates: list[int], width: int) -> list[_Block]:
    """Split the candidate rows wherever words follow numbers."""
    whole = [row.cells for row in rows if len(row.cells) == width]
    typical = whole[len(whole) // 2 :][:10]
    numeric = [column for column in range(width) if any(is_number(cells[column]) for cells in typical)]
    enough_numbers = 2 if len(numeric) >= 2 else 1
    blocks = [_Block()]
    for index in candidates:
        cells = rows[index].cells
        filled = [cells[column] for column in numeric if column < len(cells) and not is_missing(cells[column])]
        numbers = sum(map(is_number, filled))
        if numbers >= enough_numbers and index > 0:
            blocks[-1].number_rows += 1
        elif numbers == 0 and numeric and 2 * len(filled) >= len(numeric):
            if blocks[-1].number_rows:
                blocks.append(_Block())
            blocks[-1].word_rows.append(index)
    return blocks


def _stands_apart(rows: list[Row], word_rows: list[int]) -> bool:
    """Whether those rows start a new table: they follow a blank line, or rows with too few numbers to be data."""
    above = rows[: min(word_rows, default=0)]
    if not above:
        return False
    is_sparse = all(2 * sum(map(is_number, row.cells)) <= len(row.cells) for row in above)
    return is_sparse or rows[word_rows[0]].line > above[-1].line + 1


def _is_filler(cells: list[str], names: list[str]) -> bool:
    """Whether the row under the names is only dashes, or is the line on which pandas names its index."""
    are_dashes = not "".join(cells).strip("-")
    names_the_index = not names[0] and not any(cells[1:]) and not re.search(r"\d", cells[0])
    return are_dashes or names_the_index


def _has_row_names(rows: list[Row], starts_with_a_quote: bool, is_spaced: bool) -> bool:
    """Whether the first cells are the rows' names, over which R and pandas write no name.

    They count the rows; or else they all differ, and are quoted or are words in a table aligned with spaces.
    """
    if not any(row.cells[-1] for row in rows):
        # The extra cell comes from a delimiter at the end of each line.
        return False
    firsts = [row.cells[0] for row in rows]
    if len(rows) > 2 and any(firsts == [str(start + index) for index in range(len(rows))] for start in (0, 1)):
        return True
    return len(set(firsts)) == len(rows) and (starts_with_a_quote or (is_spaced and not is_number(firsts[0])))
