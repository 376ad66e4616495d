"""Text for a terminal or a picture, in which a user's names stay text."""

import textwrap
import unicodedata
from collections.abc import Sequence

_WIDTH = 100
_LONGEST_NAME = 32


def plain(text: str) -> str:
    """With control characters spelt out, so that it cannot drive the terminal."""
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cf") else char for char in text)


def short(name: str) -> str:
    """A name that is safe to print, with its middle cut out if it is long."""
    text = plain(name)
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[-half:]}"


def number(value: float | None) -> str:
    """Six significant digits, but with no exponent for millions and billions."""
    if value is None:
        return "-"
    return f"{value:.0f}" if 1e6 <= abs(value) < 1e12 else f"{value:.6g}"


def table(header: list[str], rows: Sequence[list[str]]) -> str:
    """Rows of text in columns. The first is aligned to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for first, *rest in (header, *rows)
    )


def wrapped(line: str) -> str:
    return textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
