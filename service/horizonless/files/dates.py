"""Dates as people write them. Each distinct day and each distinct time of day is parsed once."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from horizonless.files.sheet import Cells, is_text

Dates = NDArray[np.datetime64]
Order = Literal["day-first", "month-first"]

# Formats are for a date's words and numbers with one space between them.
_CLEAR = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%b %Y", "%Y %b", "%Y %m", "%m %Y")
_MORE_CLEAR = ("%Y m %m", "%G w %V %u", "%b %y")
_AMBIGUOUS: dict[Order, tuple[str, ...]] = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
}
_CLOCK = r"^(?P<day>.*?)[ T,]*(?P<clock>(?:[0-9]{1,2}:[0-9]{2}.*)?)$"
_CLOCKS = (
    "%H:%M",
    "%H:%M:%S",
    "%H:%M:%S.%f",
    "%I:%M %p",
    "%I:%M:%S %p",
    "%I:%M%p",
    "%H:%M%z",
    "%H:%M:%S%z",
    "%H:%M:%S %Z",
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b")
_QUARTER = re.compile(r"q(?:tr|uarter)? ?([1-4])(?!\d)|(?<!\d)([1-4])q")
# A year of two digits that would be further ahead than this is of the last century.
_MOST_YEARS_AHEAD = 20
_TYPE = "datetime64[us]"


def readings(cells: Cells) -> dict[Order | None, Dates]:
    """The column as dates, with NaT where a cell is none. Empty if it holds no dates, and two if both orders fit.

    Times with a zone are given in UTC.
    """
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return {None: cells.to_numpy(zero_copy_only=False).astype(_TYPE)}
    if not is_text(cells) or not any(is_date(cell or "") for cell in cells[:: max(len(cells) // 5, 1)][:9].to_pylist()):
        return {}
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            cells[:1].cast(pa.timestamp("us", zone))
            return {None: cells.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)}
    parts = pc.extract_regex(pc.replace_substring(cells.fill_null(""), "\n", " "), _CLOCK)
    days, clocks = parts.field("day").dictionary_encode(), times_of_day(parts.field("clock"))
    distinct = days.dictionary.to_pylist()
    found = {order: _days(distinct, formats) for order, formats in _formats(distinct).items()}
    counts = {order: np.count_nonzero(~np.isnat(each)) for order, each in found.items()}
    best = [order for order in found if counts[order] == max(counts.values()) > 0]
    return {order: found[order][days.indices.to_numpy()] + clocks for order in ([None] if None in best else best)}


def times_of_day(cells: Cells) -> NDArray[np.timedelta64]:
    """0 for an empty cell, and NaT for one that is no time of day."""
    coded = cells.dictionary_encode()
    distinct = np.array(list(map(_clock, coded.dictionary.to_pylist())), dtype="timedelta64[us]")
    times: NDArray[np.timedelta64] = distinct[coded.indices.to_numpy()]
    return times


def is_date(cell: str) -> bool:
    day = re.match(_CLOCK, cell.replace("\n", " ")[:100])
    formats = (*_CLEAR, *_MORE_CLEAR, *_AMBIGUOUS["day-first"], *_AMBIGUOUS["month-first"])
    is_decimal = re.fullmatch(r"[-+]?[0-9]*[.,]?[0-9]*", cell)
    return day is not None and not is_decimal and _first(_day_parser(day["day"]), formats) is not None


def _formats(days: list[str]) -> dict[Order | None, tuple[str, ...]]:
    # "Dec 30", "Dec 31" are days with no year, and not two Decembers.
    months = [_words(day)[:3] for day in days[:3]]
    formats: dict[Order | None, tuple[str, ...]] = {
        None: _CLEAR + _MORE_CLEAR[: None if len(set(months)) == len(months) else -1]
    }
    # Nobody writes the month first with dots.
    return formats | {order: each for order, each in _AMBIGUOUS.items() if order == "day-first" or "." not in days[0]}


def _days(days: list[str], formats: tuple[str, ...]) -> Dates:
    """The formats that fit any of a few days are tried on all."""
    some = list(map(_day_parser, days[:: max(len(days) // 20, 1)]))
    fitting = tuple(each for each in formats if any(_first(parser, (each,)) for parser in some))
    return np.array([_first(_day_parser(day), fitting) if fitting else None for day in days], dtype=_TYPE)


def _words(day: str) -> str:
    """Quarters become their first month, month names their first three letters, and ISO weeks their Monday."""
    text = _WEEKDAY.sub("", day.lower())
    text = _QUARTER.sub(lambda match: f" {('jan', 'apr', 'jul', 'oct')[int(match[1] or match[2]) - 1]} ", text)
    words = [word[:3] if word.isalpha() else word for word in re.findall(r"[^\W\d_]+|[0-9]+", text)]
    return " ".join(words + ["1"] * (words[1:2] == ["w"] and len(words) == 3))


def _day_parser(day: str) -> Callable[[str], datetime]:
    words = _words(day)

    def parse(format: str) -> datetime:
        found = datetime.strptime(words, format)
        is_too_late = "%y" in format and found.year > datetime.now().year + _MOST_YEARS_AHEAD
        return found.replace(year=found.year - 100) if is_too_late else found

    return parse


def _clock(text: str) -> Any:
    if not text or text.startswith("24:00"):
        return np.timedelta64(24 if text else 0, "h")
    found = _first(lambda format: datetime.strptime(text, format), _CLOCKS)
    return found and found - datetime(1900, 1, 1, tzinfo=found.tzinfo and UTC)


def _first(parse: Callable[[str], datetime], formats: tuple[str, ...]) -> datetime | None:
    for format in formats:
        with suppress(ValueError):
            return parse(format)
    return None
