"""Reads a text file as columns of text. `sniff.py` finds the layout, and pyarrow parses the rows under the names.

A *ragged* row has more or fewer cells than the others. It may be a comment, a row that lacks its last cell, or a fault.
"""

import csv
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from horizonless.common.arrays import Ints, first_true
from horizonless.common.errors import Refusal, quote
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.numbers import is_number
from horizonless.tables.files.raw_table import Cells, RawTable, damaged, map_columns
from horizonless.tables.files.sniff import TextLayout, rows_of, sniff_layout

# The bytes in one of pyarrow's blocks, when a file is parsed again. It is large, since a row must fit in one block.
_BLOCK = 2**26
# Ragged rows are parsed one at a time, which is slow. A file with more than this many is refused.
_MOST_RAGGED = 100_000


class _Body(NamedTuple):
    """The rows under the names."""

    # The rows of the usual width.
    columns: list[Cells]
    # The cells of each other row, by its index among all the rows.
    ragged: dict[int, list[str]]
    # (all rows,): the line on which each row ends, whether it is ragged or not.
    lines: Ints


def read_delimited(text: str, limits: Limits, known: str | None = None) -> RawTable:
    """Read CSV, or text with another delimiter.

    `known` is the name of one column, which helps to find the line of names.
    """
    if text.startswith("sep="):
        # Excel may write a first line such as "sep=;". It is emptied and not removed, so that line numbers stay right.
        text = re.sub(r"\Asep=.(?=[\r\n])", "", text)
    try:
        limits.check_lines(text)
        layout = sniff_layout(limits.top_of(text), known)
        # The number of columns up to the last one that has a name.
        named_width = max((column + 1 for column, name in enumerate(layout.names) if name), default=1)
        width = max(named_width, layout.width)
        limits.check_lines(text, width)
        body = _read_body(text, layout, width)
    except (csv.Error, pa.ArrowInvalid) as fault:
        cause = quote(str(fault), longest=100)
        raise damaged(f"The file is not valid CSV: {cause}. Check for an unclosed quote or ragged rows.") from None
    lines = np.delete(body.lines, list(body.ragged))
    raw = RawTable(_padded(layout.names, width), body.columns, lines, layout.delimiter, list(layout.notes))
    raw = _without_blank_rows(raw)
    if body.ragged:
        raw = _with_ragged_rows(raw, {int(body.lines[row]): cells for row, cells in body.ragged.items()}, named_width)
    if not len(raw):
        raise damaged("The file has no rows of data. It needs a line of column names, then a row a round.")
    _check_nothing_beyond(raw, layout)
    return raw


def _padded(cells: list[str], width: int) -> list[str]:
    """The cells cut to that width, or filled up to it with empty cells."""
    return (cells + [""] * width)[:width]


def _read_body(text: str, layout: TextLayout, width: int) -> _Body:
    """Parse the rows under the names into `width` columns, ignoring the line breaks at the end of the text.

    Text with quotes, aligned with spaces, or with no last line break is copied and prepared first. Any other text is
    only encoded, and has one row on each line.
    """
    start = layout.last.end
    end = len(text)
    while end > start and text[end - 1] in "\r\n":
        end -= 1
    if end == start:
        return _Body([pa.array([], pa.string())] * width, {}, np.arange(0))
    lacks_last_line_break = end == len(text)
    if lacks_last_line_break or layout.delimiter == " " or text.find('"', start) >= 0:
        body = _without_alignment(text[start:end], layout.delimiter) + "\n"
        columns, ragged = _parsed(body.encode(), layout.delimiter, width, has_quotes='"' in body)
        lines = _line_numbers(body, layout.delimiter, len(columns[0]) + len(ragged))
        return _Body(columns, ragged, layout.last.line + lines)
    # A large text is slow to copy, so take a view of its bytes. The view keeps one of the last line breaks.
    encoded = text.encode()
    spare_line_breaks = len(text) - end - 1
    data = memoryview(encoded)[len(text[:start].encode()) : len(encoded) - spare_line_breaks]
    columns, ragged = _parsed(data, layout.delimiter, width, has_quotes=False)
    return _Body(columns, ragged, layout.last.line + 1 + np.arange(len(columns[0]) + len(ragged)))


def _without_alignment(body: str, delimiter: str) -> str:
    """Remove the spaces that only align cells.

    If the delimiter is a space, pyarrow would take them for empty cells. Otherwise it would miss a quote that follows
    them.
    """
    if delimiter == " ":
        replacements = {"  +": " ", r"(?m)^ | (\r|$)": r"\1"}
    elif ' "' in body:
        replacements = {rf'(?m)(^|{re.escape(delimiter)}) +"': r'\1"'}
    else:
        return body
    # Python's own `re` would hold the interpreter lock for seconds.
    text = pa.array([body], pa.large_string())
    for pattern, replacement in replacements.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    return str(text[0].as_py())


def _parsed(
    data: bytes | memoryview, delimiter: str, width: int, has_quotes: bool
) -> tuple[list[Cells], dict[int, list[str]]]:
    """Parse with pyarrow. Return the rows of that width as columns, and each ragged row's cells by its index."""
    ragged = {}
    names = list(map(str, range(width)))

    def keep(row: Any) -> str:
        """Record a ragged row and tell pyarrow to skip it, or to fail if there is too much to parse in Python."""
        if row.actual_columns > width + _MOST_RAGGED:
            return "error"
        ragged[row.number - 1] = next(rows_of(row.text + "\n", delimiter)).cells
        return "skip" if len(ragged) <= _MOST_RAGGED else "error"

    def read(reading: dict[str, Any], on_ragged: Callable[[Any], str] | None) -> Any:
        return arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, **reading),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )

    try:
        table = read({}, None)
    except pa.ArrowInvalid:
        # The file may have ragged rows. pyarrow gives their row numbers only without threads, so parse it again that
        # way.
        table = read({"use_threads": False, "block_size": _BLOCK}, keep)
    return map_columns(_trimmed, table.columns), ragged


def _trimmed(column: Any) -> Cells:
    """Join a column's chunks into one array, and strip the white space around each cell."""
    cells = column.combine_chunks()
    # Trimming is slow, and needless if every byte is visible ASCII. Read as signed bytes, spaces, control characters
    # and all non-ASCII bytes are at most 32, so one minimum tests that.
    is_bare = np.frombuffer(cells.buffers()[2], dtype=np.int8).min(initial=127) > ord(" ")
    return cells if is_bare else pc.utf8_trim_whitespace(cells)


def _line_numbers(body: str, delimiter: str, rows: int) -> Ints:
    """The line of the body on which each row ends, (rows,), counted from 1.

    If some row spans several lines, the body is parsed again strictly. That also finds an unclosed quote, which pyarrow
    accepts.
    """
    if '"' not in body or (max(body.count("\n"), body.count("\r")) == rows and body.count('"') % 2 == 0):
        return np.arange(1, rows + 1)
    return np.array([row.line for row in rows_of(body, delimiter, strict=True)])


def _without_blank_rows(raw: RawTable) -> RawTable:
    """Drop the rows in which every cell is empty."""
    blank = np.arange(len(raw))
    for column in raw.columns:
        if len(blank):
            blank = blank[pc.binary_length(column).to_numpy()[blank] == 0]
    return raw.at(np.delete(np.arange(len(raw)), blank)) if len(blank) else raw


def _with_ragged_rows(raw: RawTable, ragged: dict[int, list[str]], named_width: int) -> RawTable:
    """Put the ragged rows that are data back into the table, in their order, and note the comments that are skipped.

    `ragged` has each ragged row's cells by its line. `named_width` counts the columns up to the last that has a name.
    """
    kept, comments = _sort_out_ragged_rows(raw, ragged, named_width)
    columns = [
        pa.concat_arrays([column, pa.array([cells[index] for cells in kept.values()], column.type)])
        for index, column in enumerate(raw.columns)
    ]
    lines = np.append(raw.lines, np.array(list(kept), dtype=np.int64))
    note = f"Passed over as comments or notes: {len(comments)} lines, from line {comments[0]}." if comments else None
    return RawTable(raw.header, columns, lines, raw.delimiter, raw.notes).at(np.argsort(lines), note)


def _sort_out_ragged_rows(
    raw: RawTable, ragged: dict[int, list[str]], named_width: int
) -> tuple[dict[int, list[str]], list[int]]:
    """Return the ragged rows that are data, padded and by their lines, and the lines of those that are comments.

    A row is a comment if it starts with #, or is a short note under the table. It is data if it has a cell for every
    name, and no filled cell beyond the table's width. Under the last row of the usual width, it may also lack one cell.
    Any other ragged row is refused, since its cells may be in the wrong columns.
    """
    width = len(raw.header)
    kept = {}
    comments: list[int] = []
    last_whole_line = raw.lines[-1] if len(raw) else max(ragged)
    for line, cells in ragged.items():
        if not any(cells):
            continue
        is_below = line > last_whole_line
        # Words under the table may head a second table, such as one of scores, whose rows are then skipped too.
        follows_a_comment = line - 1 in comments[-1:]
        is_a_note = not any(map(is_number, cells)) or follows_a_comment
        # The last rows may stop before their last cell, as rows do whose outcome is not yet typed in.
        fewest_cells = named_width - 1 if is_below else named_width
        is_short = len(cells) < fewest_cells
        if cells[0].startswith("#") or (is_below and is_short and is_a_note):
            comments.append(line)
        elif is_short or any(cells[width:]):
            raise _ragged_row_refusal(line, len(cells), named_width)
        else:
            kept[line] = _padded(cells, width)
    return kept, comments


def _check_nothing_beyond(raw: RawTable, layout: TextLayout) -> None:
    """Refuse a filled cell beyond the end of the line of names. A column under an empty name in that line is fine."""
    for column in raw.columns[len(layout.names) :]:
        if (row := first_true(pc.binary_length(column).to_numpy() > 0)) is not None:
            raise _ragged_row_refusal(raw.lines[row], len(raw.header), len(layout.names))


def _ragged_row_refusal(line: int, cells: int, names: int) -> Refusal:
    return damaged(
        f"Line {line} has {cells} cells, and the line of names has {names}. Leave a cell empty where there is no "
        "value, and quote a number that holds the separator."
    )
