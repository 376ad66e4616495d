"""Formats text for a terminal or a picture. Names come from users' files, so they are made safe to print."""

import textwrap
import unicodedata
from collections.abc import Sequence

_WIDTH = 100
_LONGEST_NAME = 32


def printable(text: str) -> str:
    """Write control and format characters as escapes, such as \\x1b, so that the text cannot control a terminal."""
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cf") else char for char in text)


def short_name(name: str) -> str:
    """A name that is safe to print, with its middle cut out if it is long."""
    text = printable(name)
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[-half:]}"


def format_number(value: float | None) -> str:
    """A number with six significant digits, or in full if it is in the millions or billions. None becomes a dash."""
    if value is None:
        return "-"
    return f"{value:.0f}" if 1e6 <= abs(value) < 1e12 else f"{value:.6g}"


def format_table(header: list[str], rows: Sequence[list[str]]) -> str:
    """Align rows of text in columns: the first column to the left, and the others to the right."""
    first_width, *other_widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = []
    for first, *others in (header, *rows):
        cells = [first.ljust(first_width), *map(str.rjust, others, other_widths)]
        lines.append("  ".join(cells))
    return "\n".join(lines)


def wrapped(line: str) -> str:
    """Wrap a long line and indent its continuation. Names such as `combined-lo-80` are never broken."""
    return textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
