"""Reads a JSON object of columns as a raw table.

The parser holds the interpreter lock, so a large text is parsed in pieces, between which other threads can run.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic_core import from_json

from horizonless.common.errors import Refusal
from horizonless.tables.files.concat import concat_columns
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.raw_table import Cells, RawTable
from horizonless.tables.files.typed import cells_of_columns, raw_table_of_cells

# The characters in a piece, which takes some 20 ms to parse.
_PIECE = 2**20
# A comma at which the text may be cut. One before a "]" is invalid JSON, which cutting there would hide.
_COMMA = re.compile(r",(?!\s*\])")


def read_json(data: bytes, limits: Limits) -> RawTable:
    """Read bytes such as {"y": [1, 2], "a": [1.1, 1.8]}, or refuse them if they are invalid or pass the limits."""
    parts: dict[str, list[Cells]] = {}
    try:
        text = data.decode(json.detect_encoding(data))
        cells, lists = _count_cells_and_lists(text)
        limits.check_shape(cells, lists)
        limits.check_rows(cells // max(lists, 1))
        for piece in _pieces(text):
            for name, part in cells_of_columns(piece).items():
                parts.setdefault(name, []).append(part)
    except Refusal:
        raise
    except ValueError as fault:
        raise Refusal("invalid_json", f"The table is not JSON: {fault}. Send one object of columns.") from None
    limits.check_shape(sum(len(part) for column in parts.values() for part in column), len(parts))
    return raw_table_of_cells({name: concat_columns(column) for name, column in parts.items()})


def _count_cells_and_lists(text: str) -> tuple[int, int]:
    """Count the cells and the columns without parsing, so that the limits can be checked first.

    Outside strings, each comma or opening brace stands for one cell, and each opening bracket for one column.
    """
    # With these escapes gone, every quote opens or closes a string.
    unescaped = text.replace("\\\\", "").replace('\\"', "")
    cells = 0
    lists = 0
    starts_in_a_string = False
    for start in range(0, len(unescaped), _PIECE):
        marks = np.frombuffer(unescaped[start : start + _PIECE].encode(), np.uint8)
        is_in_a_string = np.logical_xor.accumulate(marks == ord('"')) ^ starts_in_a_string
        starts_in_a_string = bool(is_in_a_string[-1])
        outside = marks[~is_in_a_string].tobytes()
        cells += outside.count(b",") + outside.count(b"{")
        lists += outside.count(b"[")
    return cells, lists


def _pieces(text: str) -> Iterator[Any]:
    """Parse the object as several smaller objects. A column that is cut continues in the next one, under the same name.

    Each piece is cut at a comma, and closed with "]}". That is valid JSON only if the comma stands between two cells of
    a column. If it does not, a later comma is tried, at a distance that doubles each time.
    """
    start = 0
    opening = ""
    misses = 0
    while comma := _COMMA.search(text, start + _PIECE + 2**misses):
        try:
            piece = from_json(opening + text[start : comma.start()] + "]}")
        except ValueError:
            misses += 1
        else:
            yield piece
            start = comma.end()
            # The next piece starts inside the last column of this one, so it must open that column again: {"name":[
            opening = f"{{{json.dumps(next(reversed(piece)))}:["
            misses = 0
    try:
        yield from_json(opening + text[start:])
    except ValueError as fault:
        raise ValueError(f"{fault}, counted from about character {start:,}" if start else fault) from None
