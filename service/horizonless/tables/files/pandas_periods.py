"""Converts between pandas' periods and dates or text, without importing pandas, which may not be installed.

Arrow stores a period as a *count* of periods since 1970, and the column's *frequency* beside it. For example, with the
frequency "M", the count 14 is March 1971. "Q-NOV" means quarters of a year that ends in November.
"""

import json
import re
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from horizonless.common.errors import quote
from horizonless.tables.files.raw_table import Cells, damaged

_EXTENSION = "pandas.period"
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
# The Monday on which pandas' week 0 starts, for weeks that end on Sunday. Week 1 holds 1 January 1970.
_WEEK_0 = np.datetime64("1969-12-22")
_DAY = np.timedelta64(1, "D")
# A period's mean length is measured over this many periods. As months, they are one whole cycle of leap years.
_MEASURED_PERIODS = 4800
# numpy's unit for each of pandas' plain frequencies, in the spellings of pandas 2.2 and of those before.
_UNITS = {"M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s", "ms": "ms", "L": "ms"}
_UNITS |= {"us": "us", "U": "us", "ns": "ns", "N": "ns"}
_FREQUENCY = re.compile(
    rf"[0-9]*(?:([YAQ])-({'|'.join(_MONTHS)})|(W)-({'|'.join(_WEEKDAYS)})|(B|{'|'.join(_UNITS)})())"
)


def frequency_of(field: Any) -> str | None:
    """The frequency of a pyarrow field that holds periods, or None for any other field.

    Once pandas has registered its extension type, the field has that type. Until then, only the field's metadata shows
    it.
    """
    kind = getattr(field.type, "value_type", field.type)
    about = field.metadata or {}
    if getattr(kind, "extension_name", None) == _EXTENSION:
        return str(kind.freq)
    if about.get(b"ARROW:extension:name") == _EXTENSION.encode():
        return str(json.loads(about.get(b"ARROW:extension:metadata", b"{}")).get("freq"))
    return None


def starts(counts: Cells, frequency: str) -> Cells:
    """The first moment of each period, as timestamps."""
    first = _start_dates(counts.fill_null(0).to_numpy(), frequency).astype("datetime64[us]")
    return pa.array(first, mask=counts.is_null().to_numpy(zero_copy_only=False))


def starting_at(dates: NDArray[np.datetime64], frequency: str) -> Cells | None:
    """The counts of the periods that start at the dates, (rows,). None unless each date is the start of a period."""
    first, later = _start_dates(np.array([0, _MEASURED_PERIODS]), frequency).astype(dates.dtype)
    if np.isnat(dates).any() or first == later:
        return None
    # Estimate each count from the mean length of a period. The next line checks that the estimate is exact.
    counts = np.rint((dates - first) / (later - first) * _MEASURED_PERIODS).astype(np.int64)
    return pa.array(counts) if (_start_dates(counts, frequency) == dates).all() else None


def as_text(counts: Cells, frequency: str) -> Cells:
    """Write the periods as pandas prints them, such as 2024-05, 2024Q2 or 2024-05-06/2024-05-12."""
    numbers = counts.fill_null(0).to_numpy()
    unit, _ = _unit_and_end(frequency)
    first = _start_dates(numbers, frequency)
    if unit == "Q":
        texts = [f"{1970 + count // 4}Q{count % 4 + 1}" for count in numbers]
    elif unit in ("Y", "A"):
        texts = [str(1970 + count) for count in numbers]
    elif unit == "W":
        texts = [f"{day}/{day + 6 * _DAY}" for day in first]
    else:
        minutes = ":00" if _UNITS.get(unit) == "h" else ""
        texts = [str(start).replace("T", " ") + minutes for start in first]
    return pa.array(texts, pa.string(), mask=counts.is_null().to_numpy(zero_copy_only=False))


def _unit_and_end(frequency: str) -> tuple[str, str]:
    """Split a frequency such as "Q-NOV" into its unit, "Q", and the month or weekday on which it ends, "NOV".

    The end is empty for units other than years, quarters and weeks. An unknown frequency is refused.
    """
    if (match := _FREQUENCY.fullmatch(frequency)) is None:
        raise damaged(f"A column holds periods of the unknown frequency {quote(frequency)}. Convert it to dates.")
    unit, end = (part for part in match.groups() if part is not None)
    return unit, end


def _start_dates(counts: NDArray[Any], frequency: str) -> NDArray[Any]:
    """The first moment of each period, from pandas' counts since 1970. Both arrays are (periods,)."""
    unit, end = _unit_and_end(frequency)
    if unit in ("Y", "A", "Q"):
        # A fiscal year starts 11 months before the month in which it ends.
        months: NDArray[Any] = counts * (3 if unit == "Q" else 12) + _MONTHS.index(end) - 11
        return months.astype("datetime64[M]")
    if unit == "W":
        days = 7 * counts + (_WEEKDAYS.index(end) + 1) % 7
        return np.asarray(_WEEK_0 + days * _DAY)
    if unit == "B":
        return np.asarray(np.busday_offset(np.datetime64("1970-01-01"), counts))
    return counts.astype(f"datetime64[{_UNITS[unit]}]")
