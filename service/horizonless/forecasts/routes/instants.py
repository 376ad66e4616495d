"""Times and labels as JSON has them, into arrays."""

import re
from collections.abc import Hashable, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from horizonless.common.arrays import Ints, coded
from horizonless.common.errors import Refusal, quote
from horizonless.tables import zones
from horizonless.tables.forecast_table import LATEST, Calendar, Instants

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def local_instants(
    times: Sequence[Hashable] | None, cutoffs: Sequence[Hashable] | None, delay_microseconds: int | None
) -> list[Instants | None]:
    """Each time is an integer, ISO 8601 text or None."""
    read = {field: _instants(*coded(each), field) for field, each in (("times", times), ("cutoffs", cutoffs)) if each}
    if times and all(each.calendar == "dates with a zone" or not each.given.any() for each, _ in read.values()):
        missing = np.datetime64("NaT", "us")
        dated = [np.where(x.given, x.values.view("datetime64[us]"), missing) for x, _ in read.values()]
        offsets = [each.view("timedelta64[us]") for _, each in read.values()]
        for (each, _), moved in zip(read.values(), zones.local(dated, offsets, 1, delay_microseconds), strict=True):
            each.values[each.given] = moved.view(np.int64)[each.given]
    return [read[field][0] if field in read else None for field in ("times", "cutoffs")]


def _instants(codes: Ints, distinct: Sequence[object], field: str) -> tuple[Instants, Ints]:
    """Row r has the time `distinct[codes[r]]`. They come in UTC, beside each one's offset from it."""

    def first_row(index: int) -> int:
        return int(np.argmax(codes == index))

    values = []
    calendar = None
    for index, time in enumerate(distinct):
        try:
            value, kind = ((0, 0), calendar) if time is None else _parsed(time)
        except ValueError:
            row = first_row(index)
            detail = (
                f"In row {row}: {quote(str(time))} in {field} is not an integer, or an ISO 8601 date or date-time. "
                "Write it like 2024-12-31 or 2024-12-31T18:00."
            )
            raise Refusal("invalid_request", detail, f"/{field}/{row}", row=row) from None
        if calendar not in (None, kind):
            row = first_row(index)
            detail = f"In row {row}: {field} mix {kind} with {calendar}. Write them all one way."
            raise Refusal("inconsistent_request", detail, f"/{field}/{row}", row=row)
        values.append(value)
        calendar = kind
    given = np.array([time is not None for time in distinct])
    moments, offsets = np.array(values, dtype=np.int64).T
    return Instants(moments[codes], given[codes], calendar or "integers"), offsets[codes]


def _parsed(time: object) -> tuple[tuple[int, int], Calendar]:
    if isinstance(time, int) and abs(time) <= LATEST:
        return (time, 0), "integers"
    if not isinstance(time, str):
        raise ValueError(time)
    moment = datetime.fromisoformat(time + "-01" if re.fullmatch("[0-9]{4}-[0-9]{2}", time) else time)
    if (offset := moment.utcoffset()) is None:
        return ((moment.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND, 0), "dates with no zone"
    return ((moment - _EPOCH) // _MICROSECOND, offset // _MICROSECOND), "dates with a zone"
