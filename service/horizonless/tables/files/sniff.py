"""Sniffs the top of a text file: its delimiter, its line of names, and where its data starts.

Files that people save may have titles, parameters, units or comments above the data. So a sample of rows is cut with
each possible delimiter, and the delimiter that gives the most rows of one width wins. The names are then the row of
words that stands over the columns of numbers.
"""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from horizonless.common.errors import Refusal
from horizonless.tables.files.numbers import count_up, is_missing, is_number
from horizonless.tables.files.raw_table import damaged

# In order of preference. A comma comes late, since it also stands inside names and numbers.
_DELIMITERS = "\t;|, "
# The sample has this many rows that are not blank, from among this many first rows.
_SAMPLE_ROWS = 100
_SEARCHED_ROWS = 20_000
# In a very wide table, sampling stops after this many cells, once it has this many rows.
_SAMPLE_CELLS = 50_000
_FEWEST_SAMPLED = 10
# Up to this many rows of numbers may stand above the names, as parameters. More are the table itself.
_MOST_PARAMETERS = 3
# A file of one line that is longer than this has probably lost its line breaks.
_LONG_LINE = 200
# This many rows, from the middle of the sample, show which columns hold numbers.
_TYPICAL_ROWS = 10
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Row(NamedTuple):
    """One parsed row of a text file. It spans several lines if a quoted cell holds a line break."""

    cells: list[str]
    # The line on which it ends, counted from 1.
    line: int
    # Where the next row starts in the text.
    end: int


class TextLayout(NamedTuple):
    """What sniffing found, and notes for the report on any lines that were skipped."""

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
    """Parse rows lazily, with Python's csv module, which unlike pyarrow accepts rows of any width.

    With `strict`, a fault in the quoting raises `csv.Error`.
    """
    # Lift the csv module's limit on a cell's length, because under a wrong delimiter a whole line is one cell.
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
    """Find the delimiter and the names.

    `known` is the name of a column. If the line that was found lacks it in any case of letters, the first line that has
    it exactly is taken instead.
    """
    samples = {delimiter: _sample(text, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(_DELIMITERS, key=lambda candidate: _delimiter_score(samples[candidate], candidate))
    rows = samples[delimiter]
    if len(rows) < 2:
        raise _no_data_refusal(text)
    width = _usual_width(rows)
    # Indexes into `rows`: the row of names, and the last row before the data.
    header, last = _header_rows(rows, width)
    if known is not None and known.casefold() not in map(str.casefold, rows[header].cells):
        with_known = (index for index, row in enumerate(rows[:-1]) if known in row.cells and len(row.cells) == width)
        header = next(with_known, header)
        last = max(last, header)
    names = rows[header].cells
    starts_with_a_quote = text.startswith('"', rows[last].end)
    if len(names) == width - 1 and _has_row_names(rows[last + 1 :], starts_with_a_quote, is_spaced=delimiter == " "):
        names = ["", *names]
    for row in _other_rows_of_names(rows, header, last):
        names = _completed(names, row.cells)
    skipped = [str(row.line) for row in rows[: last + 1] if row is not rows[header]]
    notes = [f"The names are those of line {rows[header].line}. Passed over: line {', '.join(skipped)}."]
    return TextLayout(delimiter, names, width, rows[last], notes if skipped else [])


def _other_rows_of_names(rows: list[Row], header: int, last: int) -> list[Row]:
    """The rows that may name a column whose name is empty in the row `header`, as in a table with two lines of names.

    They are the rows between the names and the data, and then the row above the names. That row is only a title if it
    has one filled cell.
    """
    others = rows[header + 1 : last + 1]
    if header > 0 and sum(map(bool, rows[header - 1].cells)) > 1:
        others.append(rows[header - 1])
    return others


def _no_data_refusal(text: str) -> Refusal:
    """The refusal for a text with fewer than two rows. It names the likely cause, if there is one."""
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
    """The commonest number of cells in a row.

    Rows that hold no number are not counted if any do, since the lines of a long title may outnumber those of a short
    table.
    """
    with_numbers = [row for row in rows[1:] if any(map(is_number, row.cells))]
    counts = Counter(len(row.cells) for row in with_numbers or rows)
    return max(counts, key=lambda width: (counts[width], width))


def _delimiter_score(rows: list[Row], delimiter: str) -> int:
    """Score a delimiter by how many of the rows it cuts to the usual width.

    The score is 0 if it leaves no line of names.
    """
    width = _usual_width(rows) if any(len(row.cells) > 1 for row in rows) else 0
    wide = [row for row in rows if len(row.cells) > 1 and len(row.cells) >= width - 1]
    if width < 2 or not wide:
        return 0
    if wide[0] is not rows[0] and all(map(is_number, wide[0].cells)):
        # The delimiter cuts the numbers and leaves the names whole, so it is a decimal comma or a thousands separator.
        return 0
    if delimiter == " ":
        # A space is the delimiter only if the names hold no other delimiter.
        header, _ = _header_rows(rows, width)
        if any(re.search("[\t;|,]", cell) for cell in rows[header].cells):
            return 0
    return sum(len(row.cells) == width for row in wide)


def _header_rows(rows: list[Row], width: int) -> tuple[int, int]:
    """Find the row of names and the last row before the data, as indexes into `rows`.

    Names and units are words that stand over the columns of numbers. If several rows hold such words, the row with the
    most distinct cells is the names, since units repeat.
    """
    candidates = [index for index, row in enumerate(rows) if _may_be_of_the_table(row.cells, width)]
    blocks = _blocks(rows, candidates, width)
    # A few parameters may stand above the table, with names of their own. So the table is the first block that is too
    # long to be parameters, or is the longest.
    most = max(block.number_rows for block in blocks)
    table = next(block for block in blocks if block.number_rows > _MOST_PARAMETERS or block.number_rows == most)
    # Words in the middle of the data start no new table, and then the names are those of the first block.
    word_rows = table.word_rows if _starts_a_later_table(rows, table.word_rows) else blocks[0].word_rows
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
    """Whether a row is wide enough to belong to the table, and is no comment.

    It may be one cell short, because R and pandas write no name over the column of row names.
    """
    is_a_comment = cells[0].startswith("#") and len(cells) != width
    return len(cells) >= width - 1 and not is_a_comment


def _blocks(rows: list[Row], candidates: list[int], width: int) -> list[_Block]:
    """Split the rows with the indexes `candidates` into blocks. A new block starts wherever words follow numbers.

    A row counts as numbers or as words by its cells in the columns that typically hold numbers. A row that is mixed, or
    mostly empty, counts as neither. The file's first row is never data, since names may be numbers too.
    """
    whole = [row.cells for row in rows if len(row.cells) == width]
    typical = whole[len(whole) // 2 :][:_TYPICAL_ROWS]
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


def _starts_a_later_table(rows: list[Row], word_rows: list[int]) -> bool:
    """Whether the rows of words start a new table below something else, such as a title or some parameters.

    They do if they follow a blank line, or only rows with too few numbers to be data.
    """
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
    """Whether the first cell of each row of data is the row's name, over which R and pandas write no column name.

    Row names count the rows. Or else they all differ, and are quoted, or are words in a table aligned with spaces.
    """
    if not any(row.cells[-1] for row in rows):
        # The extra cell comes from a delimiter at the end of each line.
        return False
    firsts = [row.cells[0] for row in rows]
    if len(rows) > 2 and count_up(firsts):
        return True
    return len(set(firsts)) == len(rows) and (starts_with_a_quote or (is_spaced and not is_number(firsts[0])))
