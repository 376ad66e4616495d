"""One date's text, reduced to the words that `strptime` can read."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

# How each month starts in English, and then in German, French, Spanish, Italian, Portuguese and Dutch.
_SPELLINGS = (
    "jan jän ene gen",
    "feb fév fev",
    "mar mär mrz maa mrt",
    "apr avr abr",
    "may mai mag mei",
    "jun juin giu",
    "jul juil lug",
    "aug aoû aou ago",
    "sep set",
    "oct okt ott out",
    "nov",
    "dec dez déc dic",
)
_MONTHS = {start: place + 1 for place, starts in enumerate(_SPELLINGS) for start in starts.split()}
_IGNORED_WORDS = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(of|del?|fy)(?![a-z])|[年月日년월일]"
)
_QUARTER = re.compile(r"(?:q|qtr|quarter|\bt) ?([1-4])(?!\d)|(?<!\d)([1-4])q")
_WORD = re.compile(r"[^\W\d_]+|[0-9]+")
# What follows, such as a zone's name or the end of a span, does not change the order.
_CLOCK = re.compile(r"(\d+:\d\d)(:\d\d)?(\.\d{1,6})?\d* ?([ap]m)? ?(z|[-+]\d\d(?::?\d\d|$))?", re.IGNORECASE)
# A year of two digits that would be further ahead than this is of the last century.
_MOST_YEARS_AHEAD = 20


def words_of(day: str) -> str:
    """The date's words and numbers, with one space between them.

    Quarters become their first month, months their English name, ISO weeks their Monday, and spans their start.
    """
    text = _IGNORED_WORDS.sub(" ", day.lower())
    text = _QUARTER.sub(_first_month_of_quarter, text)
    words = [_english(month) if (month := _month(word)) else word for word in _WORD.findall(text)]
    if len(words) > 2 and words[1] == "w":
        return " ".join(_in_iso_weeks(*words))
    is_a_span = len(words) == 6
    return " ".join(words[:3] if is_a_span else words)


def _first_month_of_quarter(match: re.Match[str]) -> str:
    quarter = int(match[1] or match[2])
    return f" {_english(3 * quarter - 2)} "


def _english(month: int) -> str:
    return _SPELLINGS[month - 1][:3]


def _in_iso_weeks(year: str, mark: str, week: str, *day: str) -> tuple[str, ...]:
    """The words of an ISO week date, with Monday as the default day.

    Epidemiological and retail years have a week 53 where ISO has none. It becomes the Friday of week 52, and so sorts
    between its two neighbours.
    """
    last = parsed(f"{year} 12 28", "%Y %m %d")
    if week == "53" and last is not None and last.isocalendar().week < 53:
        return () if day else (year, mark, "52", "5")
    return year, mark, week, *(day or "1")


def numbers_of(day: str) -> str:
    return " ".join(re.findall("[0-9]+", day))


def parsed(words: str, format: str) -> datetime | None:
    """`strptime`, with None for text that does not fit the format."""
    with suppress(ValueError):
        found = datetime.strptime(words, format)
        is_too_late = "%y" in format and found.year > datetime.now().year + _MOST_YEARS_AHEAD
        return found.replace(year=found.year - 100) if is_too_late else found
    return None


def time_of_day(text: str) -> timedelta | None:
    """The time since midnight, in UTC if the text has an offset. It is 0 for no text, and None for any other text."""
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
    moment = parsed(words, format)
    if moment is None:
        return None
    return moment - datetime(1900, 1, 1, tzinfo=UTC if zone else None)


def place_in_calendar(cell: str) -> float | None:
    """A number that sorts as this part of a date does, such as Sep, Q3, FY2024 or 07:15. None if it is no such part."""
    if cell and (clock := time_of_day(cell)) is not None:
        return clock.total_seconds()
    numbers = re.findall("[0-9]{1,9}", cell)[:3]
    if not numbers:
        return _month(cell.lower())
    # Later numbers break ties, so P1 W2 comes after P1 W1.
    return sum(int(number) / 1e4**index for index, number in enumerate(numbers))


def _month(word: str) -> int | None:
    return _MONTHS.get(word[:4]) or _MONTHS.get(word[:3])
