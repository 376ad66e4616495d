"""A column of dates as people write them. Each distinct day and each distinct time of day is parsed once."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import chain, takewhile
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from horizonless.common.arrays import Ints
from horizonless.common.threads import run_concurrently
from horizonless.tables.files.date_words import numbers_of, parsed, time_of_day, words_of
from horizonless.tables.files.raw_table import Cells, is_text

Dates = NDArray[np.datetime64]
Order = Literal["day-first", "month-first", "year-first"]
# None is for dates that can be read in only one way.
Readings = dict[Order | None, Dates]

# Formats are for a date's words and numbers with one space between them.
_DAYS = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%G w %V %u")
_MONTHS = ("%b %Y", "%Y %b", "%Y %m", "%m %Y", "%Y m %m")
_SHORT_MONTHS = ("%b %y", "%y %b", "%m %y")
_AMBIGUOUS: dict[Order, tuple[str, ...]] = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
}
_ANY = (*_DAYS, *_MONTHS, "%b %y", "%y %b", *chain(*_AMBIGUOUS.values()))
_YEAR = r"((?:19|20)\d\d)"
_MONTH = "(0[1-9]|1[0-2])"
# Dates with no mark between their parts, or with one that makes them look like decimals.
_DIGITS = {
    rf"^{_YEAR}{_MONTH}([0-3]\d)$": r"\1-\2-\3",
    rf"^([0-3]?\d)([0-3]\d){_YEAR}$": r"\1/\2/\3",
    rf"^([01]?\d)\.?{_YEAR}$": r"\1/\2",
    rf"^{_YEAR}\.(0?[1-9]|1[0-2])$": r"\1-\2",
}
# ISO 8601's basic form, and that of C's ctime.
_CLOCK_LAST = {
    rf"^{_YEAR}{_MONTH}(\d\d)T(\d\d)(\d\d)(\d\d)?Z?$": r"\1-\2-\3 \4:\5:\6",
    rf"^(.*) (\d\d:\d\d:\d\d)(?: [A-Z]+)? {_YEAR}$": r"\1 \3 \2",
}
_DAY_AND_CLOCK = r"^(?P<day>.*?)(?:(?:[ ,]+|[T:_-]|\b)(?P<clock>[0-9]{1,2}:[0-9]{2}.*))?$"
_PLAIN_DAY = r"^(?P<one>[0-9]{1,2})[./-](?P<other>[0-9]{1,2})[./-](?P<year>[0-9]{4})$"
_OFFSET = r"[0-9]:[0-9]{2}(?::[0-9.]+)? ?(?P<zone>Z|[-+][0-9]{2}(?::?[0-9]{2})?)$"
_SAMPLE_CELLS = 41
# No date has more bytes than this.
_LONGEST = 200
_TYPE = "datetime64[us]"


def readings(cells: Cells) -> Readings:
    """The column as dates, with NaT where a cell is none. Empty if it holds no dates. An offset is turned into UTC."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return {None: cells.to_numpy(zero_copy_only=False).astype(_TYPE)}
    if not is_text(cells):
        return {}
    # pyarrow parses ISO 8601 quickly. One cell is tried first, since it is slow to fail on a whole column.
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            cells[:1].cast(pa.timestamp("us", zone))
            return {None: cells.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)}
    days, clocks = _split(_rewritten(cells, _CLOCK_LAST) or cells.fill_null(""))
    coded, times = run_concurrently(days.dictionary_encode, lambda: times_of_day(clocks), len(cells))
    found = _of_plain_numbers(coded.dictionary) or _of_words(coded.dictionary.to_pylist())
    counts = {order: np.count_nonzero(~np.isnat(values)) for order, values in found.items()}
    best = [order for order in found if counts[order] == max(counts.values()) > 0]
    if None in best:
        best = [None]
    return {order: found[order][coded.indices.to_numpy()] + times for order in best}


def _of_words(days: list[str]) -> Readings:
    """The readings of distinct days, parsed one at a time."""
    words = list(map(words_of, days))
    # Only the readings that fit the most of a few days are tried on all.
    some = words[:: max(len(words) // _SAMPLE_CELLS, 1)]
    options = _formats(words)
    fits = {order: np.count_nonzero(~np.isnat(_days(some, formats))) for order, formats in options.items()}
    return {order: _days(words, options[order]) for order in options if fits[order] == max(fits.values())}


def _of_plain_numbers(days: Cells) -> Readings:
    """A fast `_of_words`, for days that are all like 31/12/2024 or are empty. It gives no readings for any others."""
    parts = pc.extract_regex(days, _PLAIN_DAY)
    if parts.null_count > pc.equal(days, "").true_count:
        return {}
    one, other, year = [part.cast(pa.int64()).fill_null(0).to_numpy() for part in parts.flatten()]
    return {"day-first": _in_the_calendar(year, other, one), "month-first": _in_the_calendar(year, one, other)}


def _in_the_calendar(year: Ints, month: Ints, day: Ints) -> Dates:
    """The dates with those parts, and NaT for one that does not exist, such as 31 June. All arrays are (days,)."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months + (day - 1).astype("timedelta64[D]")
    exists = (year > 0) & (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    return np.where(exists, days.astype(_TYPE), np.datetime64("NaT", "us"))


def readings_of_digits(cells: Cells) -> Readings:
    """The readings of numbers such as 20241231, 31122024, 122024 or 12.2024. There are none unless all spell dates."""
    if _rewritten(cells[:1].cast(pa.string()), _DIGITS) is None:
        return {}
    text = cells.cast(pa.string())
    # Without a 2024.10, the cell 2024.1 may be October after a spreadsheet, or a tenth of a year.
    if re.fullmatch(r"\d{4}\.\d+", text[0].as_py() or "") and not pc.ends_with(text, ".10").true_count:
        return {}
    # Sales such as 12003 and 12017 would read as January 2003 and January 2017. Real dates have several months.
    if re.fullmatch(r"\d{5,6}", text[0].as_py()) and len(pc.utf8_slice_codeunits(text, 0, -4).unique()) == 1:
        return {}
    rewritten = _rewritten(text, _DIGITS)
    if rewritten is None:
        return {}
    return {order: values for order, values in readings(rewritten).items() if not np.isnat(values).any()}


def ordered_within_years(cells: Cells) -> Dates | None:
    """A year with a count of weeks or other periods, as in KW 10 2025. Only the order of the result is right."""
    return _all_as(cells, [numbers_of(cell) for cell in _distinct(cells)], ("%Y %j", "%j %Y"))


def days_of_no_year(cells: Cells) -> Dates | None:
    """Days such as 31 Dec, placed in one leap year. None unless every cell is one."""
    return _all_as(cells, [f"{words_of(cell)} 2000" for cell in _distinct(cells)], ("%d %b %Y", "%b %d %Y"))


def times_of_day(cells: Cells) -> NDArray[np.timedelta64]:
    """Each cell's time since midnight. It is 0 for an empty cell, and NaT for one that is no time of day."""
    coded = cells.dictionary_encode()
    distinct = [time_of_day((cell or "").lstrip()) for cell in coded.dictionary.to_pylist()]
    return np.array(distinct, dtype="timedelta64[us]")[coded.indices.to_numpy()]


def offsets(cells: Cells) -> NDArray[np.timedelta64]:
    """How far each date's clock is ahead of UTC. NaT for one that does not say."""
    none = np.broadcast_to(np.timedelta64("NaT", "us"), len(cells))
    if not (is_text(cells) or getattr(cells.type, "tz", None)):
        return none
    coded = cells.dictionary_encode(null_encoding="encode")
    if is_text(cells):
        zones = pc.extract_regex(coded.dictionary, _OFFSET).flatten()[0]
        if zones.null_count == len(zones):
            return none
        # Midnight at +01:00 is one hour before midnight in UTC, so its time of day is the offset's negative.
        midnights = pc.utf8_replace_slice(zones, 0, 0, "00:00").fill_null("no time")
        distinct = -times_of_day(midnights)
    else:
        distinct = np.asarray(pc.local_timestamp(coded.dictionary)) - np.asarray(coded.dictionary)
    return np.asarray(distinct[coded.indices.to_numpy()])


def is_date(cell: str) -> bool:
    """Whether the cell is a date in any format that is known. A plain number is none."""
    day = re.match(_DAY_AND_CLOCK, cell.replace("\n", " ")[:100], re.ASCII)
    if day is None or re.fullmatch(r"[-+]?[0-9]*[.,]?[0-9]*", cell):
        return False
    words = words_of(day["day"])
    return any(parsed(words, format) for format in _ANY) or any(re.match(pattern, cell) for pattern in _CLOCK_LAST)


def _rewritten(cells: Cells, rewrites: dict[str, str]) -> Cells | None:
    """The cells rewritten by the first pattern that they all match, or None if there is no such pattern."""
    for pattern, replacement in rewrites.items():
        if all(pc.match_substring_regex(some, pattern).true_count == len(some) for some in (cells[:1], cells)):
            return pc.replace_substring_regex(cells, pattern, replacement)
    return None


def _split(cells: Cells) -> tuple[Cells, Cells]:
    """Split each cell into its day and its time of day."""
    first = re.match(_DAY_AND_CLOCK, cells[0].as_py(), re.ASCII)
    colons = pc.min_max(pc.find_substring(cells, ":")).as_py()
    if first is not None:
        # If every clock starts where the first does, one character after its day, slicing is much faster than matching.
        cut = first.start("clock")
        are_aligned = colons["min"] == colons["max"] == cut + 2 and first.end("day") == cut - 1
        if are_aligned and not pc.string_is_ascii(cells).false_count:
            data = cells.cast(pa.large_binary())
            days = pc.binary_slice(data, 0, cut - 1)
            clocks = pc.binary_slice(data, cut, _LONGEST)
            return days.view(pa.large_string()), clocks.view(pa.large_string())
    parts = pc.extract_regex(pc.replace_substring(cells, "\n", " "), _DAY_AND_CLOCK)
    return parts.field("day"), parts.field("clock")


def _formats(words: list[str]) -> dict[Order | None, tuple[str, ...]]:
    """The formats to try on these distinct days, for each reading."""
    first_days = words[:4]

    def gives_distinct_months(format: str) -> bool:
        months = {moment.month if (moment := parsed(day, format)) else day for day in first_days}
        return len(months) == len(first_days)

    # Months change from row to row, and years seldom. So "Dec 30", "Dec 31" are days, and not two Decembers.
    short_months = filter(gives_distinct_months, _SHORT_MONTHS)
    return dict([(None, (*_DAYS, *_MONTHS, *short_months)), *_AMBIGUOUS.items()])


def _days(words: list[str], formats: tuple[str, ...]) -> Dates:
    """Each day by the first format that fits it, or NaT. Only formats that fit some of a sample are tried."""
    sample = words[:: max(len(words) // 20, 1)]
    fitting = [format for format in formats if any(parsed(day, format) for day in sample)]
    if not fitting:
        return np.full(len(words), "NaT", _TYPE)

    def parse(day: str) -> datetime | None:
        return next(filter(None, (parsed(day, format) for format in fitting)), None)

    return pa.array(list(map(parse, words)), pa.timestamp("us")).to_numpy(zero_copy_only=False)


def _distinct(cells: Cells) -> list[str]:
    return list(cells.fill_null("").unique().to_pylist()) if is_text(cells) else [""]


def _all_as(cells: Cells, words: list[str], formats: tuple[str, ...]) -> Dates | None:
    """The cells as dates, by the first format that fits them all, or None. `words` has one entry a distinct cell."""
    for format in formats:
        days = list(takewhile(bool, (parsed(day, format) for day in words)))
        if len(days) == len(words):
            return np.array(days, dtype=_TYPE)[cells.dictionary_encode().indices.to_numpy()]
    return None
