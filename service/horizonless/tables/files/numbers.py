"""Parses numbers as people write them: with a decimal point or comma, marked thousands, a currency or a percent sign.

A *mark* is the decimal mark. A *plain* number is written as a program writes it, such as -1234.5 or 1e3.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from horizonless.common.arrays import Flags, Floats
from horizonless.tables.files.raw_table import Cells, is_numeric, is_text

Mark = Literal[".", ","]

_MISSING = {"", "-", "--", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"}
_TRUE = ["true", "yes", "t", "y", "wahr", "vrai", "verdadero"]
_FALSE = ["false", "no", "f", "n", "falsch", "faux", "falso"]
# A space, a no-break space and a narrow no-break space.
_GAP = " \u00a0\u202f"
# The characters that separate thousands under either decimal mark.
_GROUPING = f"'’{_GAP}"
_CODES = "EUR|USD|GBP|CHF|JPY|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|TRY|AED"
_CURRENCY = f"(?:[A-Z]{{1,2}})?[$]|[€£¥₹₩₽₺₪฿₫₴₦₱]|{_CODES}|kr|zł|Kč"
_UNIT = f"[{_GAP}]*(?:{_CURRENCY}|%)[{_GAP}]*"
# A unit before or after a number. The two groups capture a sign or bracket outside the unit, which must be kept.
_UNIT_AT_AN_END = rf"^(\(?[-+−]?){_UNIT}|{_UNIT}(\)?)$"
# Most files show their decimal mark within this many rows.
_FIRST_ROWS = 1000
# This many first cells are tried before a whole column is read as plain numbers, or as true and false.
_TRIAL_NUMBERS = 10
_TRIAL_TRUTHS = 100
# A number with a currency or a percent sign has fewer characters than this.
_LONGEST = 32
# Room for any float that is written out in full.
_MOST_DIGITS = 1100
# A bare number that is over this many times the median of those with a mark suggests that the mark separates thousands.
_THOUSANDS_RATIO = 10


def _pattern(mark: str, thousands: str) -> str:
    """The regular expression of a number with that decimal mark, and perhaps with that mark between thousands."""
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_GROUPING}][0-9]{{3}})+"
    unsigned = rf"(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return f"^[-+−]?{unsigned}$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER = re.compile("|".join(_PATTERNS.values()))


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, or a word for a missing value such as NA."""
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark, with or without a currency or a percent sign."""
    if len(cell) >= _LONGEST:
        return len(cell) <= _MOST_DIGITS and bool(_EITHER.match(cell))
    return bool(_EITHER.match(cell) or _EITHER.match(re.sub(_UNIT_AT_AN_END, r"\1\2", cell)))


def is_signed_number(cell: str) -> bool:
    """As `is_number`, but a negative number may also be in brackets, as accountants write it.

    That is for a column of data. In the search for a line of names, "(1)" is more often the number of a column.
    """
    is_in_brackets = cell.startswith("(") and cell.endswith(")")
    return is_number(cell[1:-1] if is_in_brackets else cell)


def count_up(cells: list[str]) -> bool:
    """Whether the cells are exactly 0, 1, 2, … or 1, 2, 3, …, as pandas and R number rows and columns."""
    return any(cells == [str(start + index) for index in range(len(cells))] for start in (0, 1))


def missing(cells: Cells) -> Flags:
    """Which cells are empty, or hold a word for a missing value."""
    if not is_text(cells):
        return _flags(pc.is_null(cells, nan_is_null=True))
    return _flags(pc.is_in(pc.ascii_lower(cells.fill_null("")), pa.array(_MISSING, cells.type)))


def unit_of(cell: str) -> Literal["", "%", "currency"]:
    """The kind of unit that a cell is written with. The cell must be a number."""
    if _EITHER.match(cell):
        return ""
    return "%" if "%" in cell else "currency"


def parse_plain(cells: Cells) -> Floats | None:
    """Parse a column in which every cell is a plain number, empty or NA. The result is None for any other column.

    This is the common case, and is much faster than `parse`.
    """
    if not is_text(cells):
        return _floats(cells) if is_numeric(cells) else None
    # Try a few cells first, since pyarrow is slow to fail on a whole column of words.
    with suppress(pa.ArrowInvalid):
        for some in (cells[:_TRIAL_NUMBERS], cells):
            empty = pc.or_(pc.equal(some, ""), pc.equal(some, "NA"))
            numbers = _floats(pc.if_else(empty, None, some) if empty.true_count else some)
        return numbers
    return None


def with_points(cells: Cells) -> Cells:
    """Rewrite decimal commas as points. Any point becomes an underscore, so that 1.234 is no plain number."""
    return pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")


def parse(cells: Cells, mark: Mark) -> Floats:
    """The cells as numbers with that decimal mark. NaN is a missing value, and infinity a cell that is no number."""
    if not is_text(cells):
        return _floats(cells) if is_numeric(cells) else np.where(missing(cells), np.nan, np.inf)
    numbers = parse_plain(cells if mark == "." else with_points(cells))
    if numbers is not None:
        return numbers
    texts = _without_units(cells)
    texts = pc.if_else(pc.match_substring_regex(texts, _PATTERNS[mark]), texts, "inf")
    texts = pc.replace_substring_regex(texts, f"[{_GROUPING}{_other_mark(mark)}]", "")
    texts = pc.replace_substring(texts, "−", "-")
    texts = pc.replace_substring(texts, ",", ".")
    return np.where(missing(cells), np.nan, _floats(texts))


def _other_mark(mark: Mark) -> Mark:
    return "," if mark == "." else "."


def truth_values(cells: Cells) -> Floats | None:
    """Read words such as TRUE and FALSE as 1 and 0, with NaN for a missing value. None for any other column."""
    if pa.types.is_boolean(cells.type):
        return _floats(cells)
    if not is_text(cells):
        return None
    # The first filled cell rules out most columns.
    first = next(filter(None, cells[:_TRIAL_TRUTHS].to_pylist()), "")
    if first.lower() not in {*_TRUE, *_FALSE, *_MISSING}:
        return None
    lower = pc.ascii_lower(cells)
    is_true = _flags(pc.is_in(lower, pa.array(_TRUE, cells.type)))
    is_false = _flags(pc.is_in(lower, pa.array(_FALSE, cells.type)))
    if not (is_true | is_false | missing(cells)).all():
        return None
    return np.select([is_true, is_false], [1.0, 0.0], np.nan)


def could_mark_thousands(columns: Sequence[Cells], mark: Mark) -> bool:
    """Whether some cells hold the mark, and all those would be numbers too if it separated thousands, as in 1,234."""
    for cells in _growing_samples(columns):
        marked = cells.filter(pc.match_substring(cells, mark))
        if not _matches(marked, _other_mark(mark)).all():
            return False
    return len(marked) > 0


def decimal_mark(columns: Sequence[Cells], delimiter: str, written_alike: Sequence[Cells] = ()) -> Mark | None:
    """Find the decimal mark of the columns. The result is None if cells such as 1,234 could be read either way.

    The first cell that is a number under only one mark decides, as 1,5 and 1,234.5 do. If the columns have no such
    cell, the top rows of the columns `written_alike` are searched for one. Failing that, the file's `delimiter` and the
    sizes of the numbers are used.
    """
    for cells in _growing_samples(columns):
        if mark := _shown_mark(cells):
            return mark
    top_rows = next(_growing_samples(written_alike))
    return _shown_mark(top_rows) or _mark_of_ambiguous_numbers(cells.filter(_matches(cells, ".")), delimiter)


def _shown_mark(cells: Cells) -> Mark | None:
    """The decimal mark of the first cell that is a number under only one mark. None if there is no such cell."""
    with_point = _matches(cells, ".")
    decisive = with_point != _matches(cells, ",")
    if not decisive.any():
        return None
    return "." if with_point[decisive.argmax()] else ","


def _mark_of_ambiguous_numbers(cells: Cells, delimiter: str) -> Mark | None:
    """Choose the decimal mark for cells that are all numbers under both marks, such as 950 and 1.234, or give None.

    In a comma-separated file, a point is decimal, and a comma leaves the question open. In any other file, the one mark
    that occurs is decimal, unless the sizes of the numbers speak against it.
    """
    points = _flags(pc.match_substring(cells, "."))
    commas = _flags(pc.match_substring(cells, ","))
    if not commas.any() and (delimiter == "," or not points.any()):
        return "."
    if delimiter == "," or (points.any() and commas.any()):
        return None
    # Beside 1.234, a bare 950 suggests that the mark counts thousands.
    mark: Mark = "." if points.any() else ","
    sizes = abs(parse(cells, mark))
    marked = points | commas
    return None if sizes[~marked].max(initial=0) > _THOUSANDS_RATIO * np.median(sizes[marked]) else mark


def _growing_samples(columns: Sequence[Cells]) -> Iterator[Cells]:
    """Yield the text cells of all the columns in one array, without units: first the top rows, and then all rows.

    A caller can mostly stop after the first array, which is cheap.
    """
    texts = [cells.cast(pa.large_string()) for cells in columns if is_text(cells)] or [pa.array([], pa.large_string())]
    yield _without_units(pa.concat_arrays([cells[:_FIRST_ROWS] for cells in texts]))
    yield _without_units(pa.concat_arrays(texts))


def _without_units(cells: Cells) -> Cells:
    """Remove any currency or percent sign, and rewrite an accountant's (12) as -12."""
    bare = pc.replace_substring_regex(cells.fill_null(""), _UNIT_AT_AN_END, r"\1\2")
    return pc.replace_substring_regex(bare, r"^\((.*)\)$", r"-\1")


def _matches(cells: Cells, mark: Mark) -> Flags:
    """Which cells are numbers under that decimal mark."""
    return _flags(pc.match_substring_regex(cells, _PATTERNS[mark]))


def _flags(cells: Cells) -> Flags:
    return cells.to_numpy(zero_copy_only=False)


def _floats(cells: Cells) -> Floats:
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
