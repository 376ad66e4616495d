"""Columns that were given no role, yet show that rows would see the future."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from horizonless_client import column_rules
from horizonless_client.errors import InputError
from horizonless_client.frames import Frame, as_list, as_time, kind_of, picked

_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ].*)?)?")
# A date that takes fewer values is when a series began, or when the file was saved.
_FEWEST_CUTOFFS = 3


def check_in_order(frame: Frame, keys: Sequence[str]) -> None:
    """With no times, a row's time is its place among those with its `keys`. Dates can show that to be wrong."""
    for name in _date_columns(frame):
        places, date_at = Counter[Any](), dict[int, str]()
        for date, *key in zip(_times(frame[name]), *(as_list(frame[each]) for each in keys), strict=True):
            place = places[tuple(key)] = places[tuple(key)] + 1
            if date is not None and (date_at.setdefault(place, date) != date or date < date_at.get(place - 1, date)):
                raise InputError(
                    f"The dates in {name!r} do not rise in step, so rows would see the future. Pass time={name!r}, "
                    "with series if there are several; or time=None to take the rows as they stand."
                )


def check_no_cutoff(frame: Frame, time: str, taken: Sequence[str]) -> None:
    """A column that is always before the time says when the forecasts were made."""
    rows, dated = column_rules.sample_rows(len(frame), 1), set(_date_columns(frame))
    times = _times(picked(frame[time], rows))
    for name in (name for name in frame.columns if name not in taken):
        if name in dated or column_rules.CUTOFF.fullmatch(name):
            pairs = [pair for pair in zip(_times(picked(frame[name], rows)), times, strict=True) if None not in pair]
            is_before = all(type(made) is type(about) and made < about for made, about in pairs)
            if is_before and len({made for made, _ in pairs}) >= _FEWEST_CUTOFFS:
                raise InputError(
                    f"{name!r} is always before the time, as a cutoff is, and rows would see the future without it. "
                    f"Pass cutoff={name!r}; or cutoff=None if each outcome was known before the next forecast."
                )


def _date_columns(frame: Frame) -> Iterator[str]:
    for name, column in frame.columns.items():
        kind = kind_of(column)
        first = as_list(picked(column, [0]))[0] if kind == "other" and len(frame) else None
        if kind == "times" or (isinstance(first, str) and _ISO_DATE.fullmatch(first)):
            yield name


def _times(column: Any) -> list[Any]:
    """Integers, or text that sorts as the dates do."""
    times = map(as_time, as_list(column))
    return [time.replace(" ", "T").removesuffix("T00:00:00") if isinstance(time, str) else time for time in times]
