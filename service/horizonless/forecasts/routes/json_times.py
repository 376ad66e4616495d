"""The times and cutoffs of /v1/combine, from integers or ISO 8601 text into arrays."""

import re
from collections.abc import Hashable, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from horizonless.common.arrays import Ints, coded
from horizonless.common.errors import Refusal, quote
from horizonless.tables.forecast_table import LATEST, Calendar, Instants
from horizonless.tables.times import zones

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def local_instants(
    times: Sequence[Hashable] | None, cutoffs: Sequence[Hashable] | None, delay_microseconds: int | None
) -> list[Instants | None]:
    """The times and the cutoffs as instants, or None for a list that was not sent.

    Dates that have a zone are moved to local time, unless `zones.local` finds that UTC suits them better.
    """
    sent = {"times": times, "cutoffs": cutoffs}
    read = {field: _instants(*coded(column), field) for field, column in sent.items() if column}
    columns = [instants for instants, _ in read.values()]
    if times and all(column.calendar == "dates with a zone" or not column.given.any() for column in columns):
        missing = np.datetime64("NaT", "us")
        dated = [np.where(column.given, column.values.view("datetime64[us]"), missing) for column in columns]
        offsets = [offset.view("timedelta64[us]") for _, offset in read.values()]
        local = zones.local(dated, offsets, time_columns=1, delay_microseconds=delay_microseconds)
        for column, moved in zip(columns, local, strict=True):
            column.values[column.given] = moved.view(np.int64)[column.given]
    return [read[field][0] if field in read else None for field in sent]


def _instants(codes: Ints, distinct: Sequence[object], field: str) -> tuple[Instants, Ints]:
    """Parses a column in which row r has the time `distinct[codes[r]]`, so that each distinct time is parsed once.

    Returns the instants in UTC, and each row's offset from UTC. Refuses a column that mixes kinds of time.
    """

    def first_row(index: int) -> int:
        return int(np.argmax(codes == index))

    values = []
    calendar = None
    for index, time in enumerate(distinct):
        if time is None:
            values.append((0, 0))
            continue
        try:
            value, kind = _parsed(time)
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
    """One time as (its value in UTC, its offset from UTC), and its kind. Raises ValueError if it is no time.

    A date is counted in microseconds, and an integer stays as it is. A month, such as 2024-12, means its first day.
    """
    if isinstance(time, int) and abs(time) <= LATEST:
        return (time, 0), "integers"
    if not isinstance(time, str):
        raise ValueError(time)
    is_a_month = re.fullmatch("[0-9]{4}-[0-9]{2}", time)
    moment = datetime.fromisoformat(time + "-01" if is_a_month else time)
    if (offset := moment.utcoffset()) is None:
        return ((moment.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND, 0), "dates with no zone"
    return ((moment - _EPOCH) // _MICROSECOND, offset // _MICROSECOND), "dates with a zone"
