"""Parses a column of dates as people write them.

A general parser guesses each cell alone, and could read 01/02 and 13/02 in different orders. Here the whole column is
read one way. A *reading* is the column's dates under one order of day, month and year. If several orders fit, all their
readings are returned, and `times/parsing.py` chooses among them.

`readings` splits each cell into a day and a time of day. `_words_of` reduces each distinct day to words such as "31 dec
2024", which are tried against `strptime` formats.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import chain, takewhile
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from horizonless.common.arrays import Ints
from horizonless.common.threads import run_concurrently
from horizonless.tables.files import clock_spans
from horizonless.tables.files.raw_table import Cells, is_text

Dates = NDArray[np.datetime64]
Order = Literal["day-first", "month-first", "year-first"]
# The (rows,) dates under each order that fits. The key is None for dates that can be read in only one way.
Readings = dict[Order | None, Dates]

# `strptime` formats for the result of `_words_of`, in which one space divides the words and numbers.
_DAYS = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%G w %V %u")
_MONTHS = ("%b %Y", "%Y %b", "%Y %m", "%m %Y", "%Y m %m")
_SHORT_MONTHS = ("%b %y", "%y %b", "%m %y")
_AMBIGUOUS: dict[Order, tuple[str, ...]] = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
}
# The formats by which a single cell counts as a date. "%m %y" is left out, since any two small numbers fit it.
_ANY_FORMAT = (*_DAYS, *_MONTHS, "%b %y", "%y %b", *chain(*_AMBIGUOUS.values()))
_YEAR = r"((?:19|20)\d\d)"
_MONTH = "(0[1-9]|1[0-2])"
# Rewrites for dates that look like numbers: 20241231, 31122024, 122024 or 12.2024, and 2024.12.
_DIGITS = {
    rf"^{_YEAR}{_MONTH}([0-3]\d)$": r"\1-\2-\3",
    rf"^([0-3]?\d)([0-3]\d){_YEAR}$": r"\1/\2/\3",
    rf"^([01]?\d)\.?{_YEAR}$": r"\1/\2",
    rf"^{_YEAR}\.(0?[1-9]|1[0-2])$": r"\1-\2",
}
# Rewrites that put a time of day last, and give it colons: for 20241231T235900, and for "Tue Dec 31 23:59:00 2024".
_CLOCK_LAST = {
    rf"^{_YEAR}{_MONTH}(\d\d)T(\d\d)(\d\d)(\d\d)?Z?$": r"\1-\2-\3 \4:\5:\6",
    rf"^(.*) (\d\d:\d\d:\d\d)(?: [A-Z]+)? {_YEAR}$": r"\1 \3 \2",
}
# Splits a cell at its time of day, if it has one.
_DAY_AND_CLOCK = r"^(?P<day>.*?)(?:(?:[ ,]+|[T:_-]|\b)(?P<clock>[0-9]{1,2}:[0-9]{2}.*))?$"
_PLAIN_DAY = r"^(?P<one>[0-9]{1,2})[./-](?P<other>[0-9]{1,2})[./-](?P<year>[0-9]{4})$"
_OFFSET = r"[0-9]:[0-9]{2}(?::[0-9.]+)? ?(?P<zone>Z|[-+][0-9]{2}(?::?[0-9]{2})?)$"
# About this many distinct days decide which orders are tried on the whole column.
_SAMPLE_CELLS = 41
# About this many distinct days decide which formats are tried.
_FORMAT_SAMPLE_CELLS = 20
# No date has more bytes than this.
_LONGEST = 200
# A pattern for a time reads only this many characters of a cell, which bounds the work on a very long one.
MATCHED_CHARACTERS = 100
# This many first days must have different months, for one of the `_SHORT_MONTHS` to be tried.
_FIRST_DAYS = 4
_TYPE = "datetime64[us]"
# Each month's name in English, and then in German, French, Spanish, Italian, Portuguese and Dutch. The first three
# letters of a name, or any longer start of it, also stand for the month.
_SPELLINGS = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar feber février fevrier febrero febbraio fevereiro februari",
    "march märz maerz marz mrz mars marzo março marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre setiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
)
_MONTH_NUMBERS = {
    name[:length]: month
    for month, spellings in enumerate(_SPELLINGS, start=1)
    for name in spellings.split()
    for length in range(3, len(name) + 1)
    # It starts both juin and juillet.
    if name[:length] != "jui"
}
# Weekdays, the endings of 1st and 2nd, words such as "of" and "FY", and the East Asian signs for year, month and day.
_IGNORED_WORDS = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(of|del?|fy)(?![a-z])|[年月日년월일]"
)
# As in Q3, quarter 3, T3 or 3Q.
_QUARTER = re.compile(r"(?:q|qtr|quarter|\bt) ?([1-4])(?!\d)|(?<!\d)([1-4])q")
_WORD = re.compile(r"[^\W\d_]+|[0-9]+")
# A time of day: hours and minutes, seconds, their fraction, am or pm, and an offset. Any text after that, such as a
# zone's name, is ignored.
_CLOCK = re.compile(r"(\d+:\d\d)(:\d\d)?(\.\d{1,6})?\d* ?([ap]m)? ?(z|[-+]\d\d(?::?\d\d|$))?", re.IGNORECASE)
# A year of two digits that would be further ahead than this is of the last century.
_MOST_YEARS_AHEAD = 20


def readings(cells: Cells) -> Readings:
    """Each way to read the column as dates, with NaT for a cell that is no date. Empty if the column holds no dates.

    Only the orders that fit the most distinct days are returned. Dates that have an offset, or a zone in their
    type, are given in UTC. A zone's name in text, such as EST, is ignored.
    """
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return {None: cells.to_numpy(zero_copy_only=False).astype(_TYPE)}
    if not is_text(cells):
        return {}
    cells = clock_spans.starts_only(cells)
    # pyarrow parses ISO 8601 quickly. One cell is tried first, since it is slow to fail on a whole column.
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            cells[:1].cast(pa.timestamp("us", zone))
            return {None: cells.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)}
    days, clocks = _split_day_and_clock(_rewritten(cells, _CLOCK_LAST) or cells.fill_null(""))
    coded, times = run_concurrently(days.dictionary_encode, lambda: _parse_clocks(clocks), len(cells))
    found = _of_plain_numbers(coded.dictionary) or _of_words(coded.dictionary.to_pylist())
    counts = {order: np.count_nonzero(~np.isnat(values)) for order, values in found.items()}
    best = [order for order in found if counts[order] == max(counts.values()) > 0]
    if None in best:
        best = [None]
    return {order: found[order][coded.indices.to_numpy()] + times for order in best}


def _of_words(days: list[str]) -> Readings:
    """The readings of distinct days, each as a (days,) array. Each day is parsed on its own, which is slow."""
    words = list(map(_words_of, days))
    # To save time, an order is tried on all the days only if no other order fits more of a sample.
    some = words[:: max(len(words) // _SAMPLE_CELLS, 1)]
    options = _formats_by_order(words)
    fits = {order: np.count_nonzero(~np.isnat(_parse_days(some, formats))) for order, formats in options.items()}
    return {order: _parse_days(words, options[order]) for order in options if fits[order] == max(fits.values())}


def _of_plain_numbers(days: Cells) -> Readings:
    """A fast `_of_words`, for distinct days that are all like 31/12/2024 or are empty.

    For any other days, the result is empty.
    """
    parts = pc.extract_regex(days, _PLAIN_DAY)
    if parts.null_count > pc.equal(days, "").true_count:
        return {}
    first, second, year = [part.cast(pa.int64()).fill_null(0).to_numpy() for part in parts.flatten()]
    return {"day-first": _dates_from_parts(year, second, first), "month-first": _dates_from_parts(year, first, second)}


def _dates_from_parts(year: Ints, month: Ints, day: Ints) -> Dates:
    """The dates with those parts, and NaT for one that does not exist, such as 31 June. All arrays are (days,)."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months + (day - 1).astype("timedelta64[D]")
    exists = (year > 0) & (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    return np.where(exists, days.astype(_TYPE), np.datetime64("NaT", "us"))


def readings_of_digits(cells: Cells) -> Readings:
    """Each way to read numbers such as 20241231, 31122024, 122024 or 12.2024 as dates. Every cell must spell a date."""
    if _rewritten(cells[:1].cast(pa.string()), _DIGITS) is None:
        return {}
    text = cells.cast(pa.string())
    # A spreadsheet shortens October, 2024.10, to 2024.1, which is also January or a tenth of a year. So such cells are
    # months only if some cell still ends in .10.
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
    """Give stand-in dates, (rows,), to cells that hold a year and a count of periods, such as "KW 10 2025".

    The count is read as a day of the year, so the dates are wrong but sort correctly. None unless every cell fits.
    """
    return _parse_all_alike(cells, [_numbers_of(cell) for cell in _distinct(cells)], ("%Y %j", "%j %Y"))


def days_of_no_year(cells: Cells) -> Dates | None:
    """Read days such as "31 Dec" as dates in the leap year 2000, (rows,). None unless every cell is such a day."""
    return _parse_all_alike(cells, [f"{_words_of(cell)} 2000" for cell in _distinct(cells)], ("%d %b %Y", "%b %d %Y"))


def times_of_day(cells: Cells) -> NDArray[np.timedelta64]:
    """Each cell's time since midnight. It is 0 for an empty cell, and NaT for one that is no time of day."""
    return _parse_clocks(clock_spans.starts_only(cells))


def _parse_clocks(cells: Cells) -> NDArray[np.timedelta64]:
    """`times_of_day`, for cells that are known to hold no spans. Each distinct cell is parsed once."""
    coded = cells.dictionary_encode()
    distinct = [time_of_day((cell or "").lstrip()) for cell in coded.dictionary.to_pylist()]
    return np.array(distinct, dtype="timedelta64[us]")[coded.indices.to_numpy()]


def offsets(cells: Cells) -> NDArray[np.timedelta64]:
    """How far each date's clock is ahead of UTC, (rows,). It is NaT for a date that has no offset or zone."""
    none = np.broadcast_to(np.timedelta64("NaT", "us"), len(cells))
    if not (is_text(cells) or getattr(cells.type, "tz", None)):
        return none
    coded = cells.dictionary_encode(null_encoding="encode")
    if is_text(cells):
        zones = pc.extract_regex(clock_spans.starts_only(coded.dictionary), _OFFSET).flatten()[0]
        if zones.null_count == len(zones):
            return none
        # Parse "00:00+01:00" as a time of day. That gives −1 hour in UTC, which is the negative of the offset.
        midnights = pc.utf8_replace_slice(zones, 0, 0, "00:00").fill_null("no time")
        distinct = -_parse_clocks(midnights)
    else:
        distinct = np.asarray(pc.local_timestamp(coded.dictionary)) - np.asarray(coded.dictionary)
    return np.asarray(distinct[coded.indices.to_numpy()])


def is_date(cell: str) -> bool:
    """Whether one cell is a date in any known format. A plain number, such as 20241231, does not count."""
    day = re.match(_DAY_AND_CLOCK, cell.replace("\n", " ")[:MATCHED_CHARACTERS], re.ASCII)
    if day is None or re.fullmatch(r"[-+]?[0-9]*[.,]?[0-9]*", cell):
        return False
    words = _words_of(day["day"])
    return any(_strptime(words, format) for format in _ANY_FORMAT) or any(
        re.match(pattern, cell) for pattern in _CLOCK_LAST
    )


def _rewritten(cells: Cells, rewrites: dict[str, str]) -> Cells | None:
    """The cells rewritten by the first pattern that they all match, or None if there is no such pattern."""
    for pattern, replacement in rewrites.items():
        if all(pc.match_substring_regex(some, pattern).true_count == len(some) for some in (cells[:1], cells)):
            return pc.replace_substring_regex(cells, pattern, replacement)
    return None


def _split_day_and_clock(cells: Cells) -> tuple[Cells, Cells]:
    """Split each cell into its day and its time of day, both as text. The time of day is empty if there is none."""
    first = re.match(_DAY_AND_CLOCK, cells[0].as_py(), re.ASCII)
    colons = pc.min_max(pc.find_substring(cells, ":")).as_py()
    if first is not None:
        # If every clock starts where the first does, one character after its day, slicing is much faster than matching.
        cut = first.start("clock")
        are_aligned = colons["min"] == colons["max"] == cut + 2 and first.end("day") == cut - 1
        if are_aligned and not pc.string_is_ascii(cells).false_count:
            data = cells.cast(pa.large_binary())
            # "1/9/2024 23:00" and "1/10/2024 0:00" have their colons in one place, but not their spaces.
            separators = pc.binary_slice(data, cut - 1, cut)
            if not pc.equal(separators, separators[0]).false_count:
                days = pc.binary_slice(data, 0, cut - 1)
                clocks = pc.binary_slice(data, cut, _LONGEST)
                return days.view(pa.large_string()), clocks.view(pa.large_string())
    parts = pc.extract_regex(pc.replace_substring(cells, "\n", " "), _DAY_AND_CLOCK)
    return parts.field("day"), parts.field("clock")


def _formats_by_order(words: list[str]) -> dict[Order | None, tuple[str, ...]]:
    """For each order of day, month and year, the formats to try on the distinct days, which `_words_of` has reduced."""
    first_days = words[:_FIRST_DAYS]

    def gives_distinct_months(format: str) -> bool:
        months = {moment.month if (moment := _strptime(day, format)) else day for day in first_days}
        return len(months) == len(first_days)

    # A format of only a month and a two-digit year is tried only if the first days then have different months, as
    # monthly data has.
    # So "Dec 30" and "Dec 31" are taken for days, and not for December 2030 and 2031.
    short_months = filter(gives_distinct_months, _SHORT_MONTHS)
    return dict([(None, (*_DAYS, *_MONTHS, *short_months)), *_AMBIGUOUS.items()])


def _parse_days(words: list[str], formats: tuple[str, ...]) -> Dates:
    """Parse each day by the first format that fits it, as a (days,) array with NaT where none does.

    To save time, only the formats that fit some day of a sample are tried.
    """
    sample = words[:: max(len(words) // _FORMAT_SAMPLE_CELLS, 1)]
    fitting = [format for format in formats if any(_strptime(day, format) for day in sample)]
    if not fitting:
        return np.full(len(words), "NaT", _TYPE)

    def parse(day: str) -> datetime | None:
        return next(filter(None, (_strptime(day, format) for format in fitting)), None)

    return pa.array(list(map(parse, words)), pa.timestamp("us")).to_numpy(zero_copy_only=False)


def _distinct(cells: Cells) -> list[str]:
    """The distinct cells in order of first appearance. A column that is not text gives one empty cell."""
    return list(cells.fill_null("").unique().to_pylist()) if is_text(cells) else [""]


def _parse_all_alike(cells: Cells, words: list[str], formats: tuple[str, ...]) -> Dates | None:
    """Parse the cells, (rows,), by the first format that fits them all, or return None.

    `words` holds the text to parse for each distinct cell, in order of first appearance.
    """
    for format in formats:
        days = list(takewhile(bool, (_strptime(day, format) for day in words)))
        if len(days) == len(words):
            return np.array(days, dtype=_TYPE)[cells.dictionary_encode().indices.to_numpy()]
    return None


def _words_of(day: str) -> str:
    """Reduce a day's text to its words and numbers, with one space between them: "Tue, 3rd März 2020" is "3 mar 2020".

    A month gets its English abbreviation, a quarter becomes its first month, and an ISO week becomes its Monday. A span
    of two dates becomes its start.
    """
    text = _IGNORED_WORDS.sub(" ", day.lower())
    text = _QUARTER.sub(_first_month_of_quarter, text)
    words = [_english(month) if (month := _MONTH_NUMBERS.get(word)) else word for word in _WORD.findall(text)]
    if len(words) > 2 and words[1] == "w":
        return " ".join(_in_iso_weeks(*words))
    is_a_span = len(words) == 6
    return " ".join(words[:3] if is_a_span else words)


def _first_month_of_quarter(match: re.Match[str]) -> str:
    """The English abbreviation of the first month of the quarter that `_QUARTER` matched, with a space on each side."""
    quarter = int(match[1] or match[2])
    return f" {_english(3 * quarter - 2)} "


def _english(month: int) -> str:
    """The English abbreviation of a month, counted from 1."""
    return _SPELLINGS[month - 1][:3]


def _in_iso_weeks(year: str, mark: str, week: str, *day: str) -> tuple[str, ...]:
    """The words of an ISO week date, with Monday as the default day.

    Epidemiological and retail years have a week 53 where ISO has none. It becomes the Friday of week 52, and so sorts
    between its two neighbours.
    """
    last = _strptime(f"{year} 12 28", "%Y %m %d")
    if week == "53" and last is not None and last.isocalendar().week < 53:
        return () if day else (year, mark, "52", "5")
    return year, mark, week, *(day or "1")


def _numbers_of(day: str) -> str:
    """Only the numbers in a text, with one space between them: "KW 10 2025" is "10 2025"."""
    return " ".join(re.findall("[0-9]+", day))


def _strptime(words: str, format: str) -> datetime | None:
    """Parse with `strptime`, or return None if the text does not fit the format.

    A year of two digits that would lie too far ahead is moved back by a century.
    """
    with suppress(ValueError):
        found = datetime.strptime(words, format)
        is_too_late = "%y" in format and found.year > datetime.now().year + _MOST_YEARS_AHEAD
        return found.replace(year=found.year - 100) if is_too_late else found
    return None


def time_of_day(text: str) -> timedelta | None:
    """Parse a time such as "7:15 pm" as the time since midnight.

    With an offset, the result is in UTC, and may be negative. Empty text gives 0, and text that is no time of day gives
    None.
    """
    if not text:
        return timedelta(0)
    if text.startswith("24:00"):
        return timedelta(days=1)
    match = _CLOCK.match(text)
    if match is None:
        return None
    clock, seconds, fraction, am_pm, zone = match.groups("")
    words = f"{clock}{seconds or ':00'}{fraction or '.0'}{am_pm}"
    format = "%I:%M:%S.%f%p" if am_pm else "%H:%M:%S.%f"
    if zone:
        # strptime needs the minutes of an offset: +01 becomes +0100.
        words += "Z" if zone.upper() == "Z" else zone.ljust(5, "0")
        format += "%z"
    moment = _strptime(words, format)
    if moment is None:
        return None
    return moment - datetime(1900, 1, 1, tzinfo=UTC if zone else None)


def calendar_sort_key(cell: str) -> float | None:
    """A number that sorts as this part of a date does, such as Sep, Q3, FY2024 or 07:15. None if it is no such part."""
    if cell and (clock := time_of_day(cell.partition("-")[0] or cell)) is not None:
        return clock.total_seconds()
    numbers = re.findall("[0-9]{1,9}", cell)[:3]
    if not numbers:
        return _MONTH_NUMBERS.get(next(iter(_WORD.findall(cell.lower())), ""))
    # Later numbers break ties, so P1 W2 comes after P1 W1.
    return sum(int(number) / 1e4**index for index, number in enumerate(numbers))
