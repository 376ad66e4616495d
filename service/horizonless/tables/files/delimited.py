"""The body of a text file, as columns of text. pyarrow does the parsing."""

import csv
import re
from collections.abc import Callable
from typing import Any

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

# pyarrow needs each row inside one block.
_BLOCK = 2**26
# Each is read on its own, which is slow. So many are no comments or notes.
_MOST_RAGGED = 100_000


def read_delimited(text: str, limits: Limits, known: str | None = None) -> RawTable:
    # Excel's first line, which names the separator. An empty line in its place keeps the lines' numbers.
    text = re.sub(r"\Asep=.(?=[\r\n])", "", text) if text.startswith("sep=") else text
    try:
        limits.check_lines(text)
        layout = sniff_layout(limits.top_of(text), known)
        named = max((place + 1 for place, name in enumerate(layout.names) if name), default=1)
        width = max(named, layout.width)
        limits.check_lines(text, width)
        columns, ragged, lines = _body(text, layout, width)
    except (csv.Error, pa.ArrowInvalid) as fault:
        cause = quote(str(fault), longest=100)
        raise damaged(f"The file is not valid CSV: {cause}. Check for an unclosed quote or ragged rows.") from None
    raw = RawTable(
        (layout.names + [""] * width)[:width],
        columns,
        np.delete(lines, list(ragged)),
        layout.delimiter,
        [*layout.notes],
    )
    raw = _without_blank_rows(raw)
    if ragged:
        raw = _mended(raw, {int(lines[row]): cells for row, cells in ragged.items()}, named)
    if not len(raw):
        raise damaged("The file has no rows of data. It needs a line of column names, then a row a round.")
    _check_nothing_beyond(raw, layout)
    return raw


def _body(text: str, layout: TextLayout, width: int) -> tuple[list[Cells], dict[int, list[str]], Ints]:
    """The columns, the ragged rows, and the line on which each row of either kind ends."""
    start = layout.last.end
    end = len(text)
    while end > start and text[end - 1] in "\r\n":
        end -= 1
    if end == start:
        return [pa.array([], pa.string())] * width, {}, np.arange(0)
    if end == len(text) or layout.delimiter == " " or text.find('"', start) >= 0:
        body = _tightened(text[start:end], layout.delimiter) + "\n"
        columns, ragged = _parsed(body.encode(), layout.delimiter, width, '"' in body)
        return columns, ragged, layout.last.line + _lines(body, layout.delimiter, len(columns[0]) + len(ragged))
    # A large text is slow to copy, and this one needs no change.
    data = memoryview(text.encode())[len(text[:start].encode()) : end + 1 - len(text) or None]
    columns, ragged = _parsed(data, layout.delimiter, width, has_quotes=False)
    return columns, ragged, layout.last.line + 1 + np.arange(len(columns[0]) + len(ragged))


def _tightened(body: str, delimiter: str) -> str:
    """Without the spaces that align cells, which pyarrow would take for cells or for the start of one."""
    if delimiter != " " and ' "' not in body:
        return body
    quotes = {rf'(?m)(^|{re.escape(delimiter)}) +"': r'\1"'}
    # Python's own `re` would hold the interpreter for seconds.
    text = pa.array([body], pa.large_string())
    for pattern, replacement in ({"  +": " ", r"(?m)^ | (\r|$)": r"\1"} if delimiter == " " else quotes).items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    return str(text[0].as_py())


def _parsed(
    data: bytes | memoryview, delimiter: str, width: int, has_quotes: bool
) -> tuple[list[Cells], dict[int, list[str]]]:
    """The rows of that width as columns, and the cells of each other row by its place."""
    ragged = {}
    names = list(map(str, range(width)))

    def keep(row: Any) -> str:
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
        # Only without threads does a ragged row come with its number.
        table = read({"use_threads": False, "block_size": _BLOCK}, keep)
    return map_columns(_trimmed, table.columns), ragged


def _trimmed(column: Any) -> Cells:
    cells = column.combine_chunks()
    # Most columns hold nothing but visible ASCII, which their bytes show at once.
    is_bare = np.frombuffer(cells.buffers()[2], dtype=np.int8).min(initial=127) > ord(" ")
    return cells if is_bare else pc.utf8_trim_whitespace(cells)


def _lines(body: str, delimiter: str, rows: int) -> Ints:
    """The line on which each row ends. A row of several lines may be an unclosed quote, which pyarrow lets pass."""
    if '"' not in body or (max(body.count("\n"), body.count("\r")) == rows and body.count('"') % 2 == 0):
        return np.arange(1, rows + 1)
    return np.array([row.line for row in rows_of(body, delimiter, strict=True)])


def _without_blank_rows(raw: RawTable) -> RawTable:
    blank = np.arange(len(raw))
    for column in raw.columns:
        if len(blank):
            blank = blank[pc.binary_length(column).to_numpy()[blank] == 0]
    return raw.at(np.delete(np.arange(len(raw)), blank)) if len(blank) else raw


def _mended(raw: RawTable, ragged: dict[int, list[str]], named: int) -> RawTable:
    """With the rows that are only short of an empty cell, and without comments."""
    width = len(raw.header)
    kept = {}
    comments = list[int]()
    last_whole = raw.lines[-1] if len(raw) else max(ragged)
    for line, cells in ragged.items():
        if not any(cells):
            continue
        is_below = line > last_whole and len(cells) < named - 1
        # Words under the table may head a second one, such as of scores.
        if cells[0].startswith("#") or (is_below and (not any(map(is_number, cells)) or line - 1 in comments[-1:])):
            comments.append(line)
        # The last rows may stop before their last cell, as those do whose outcome is not yet typed in.
        elif len(cells) < named - (line > last_whole) or any(cells[width:]):
            raise _ragged(line, len(cells), named)
        else:
            kept[line] = (cells + [""] * width)[:width]
    columns = [
        pa.concat_arrays([column, pa.array([cells[place] for cells in kept.values()], column.type)])
        for place, column in enumerate(raw.columns)
    ]
    lines = np.append(raw.lines, np.array(list(kept), dtype=np.int64))
    note = f"Passed over as comments or notes: {len(comments)} lines, from line {comments[0]}." if comments else None
    return RawTable(raw.header, columns, lines, raw.delimiter, raw.notes).at(np.argsort(lines), note)


def _check_nothing_beyond(raw: RawTable, layout: TextLayout) -> None:
    for column in raw.columns[len(layout.names) :]:
        if (row := first_true(pc.binary_length(column).to_numpy() > 0)) is not None:
            raise _ragged(raw.lines[row], len(raw.header), len(layout.names))


def _ragged(line: int, cells: int, names: int) -> Refusal:
    return damaged(
        f"Line {line} has {cells} cells, and the line of names has {names}. Leave a cell empty where there is no "
        "value, and quote a number that holds the separator."
    )
