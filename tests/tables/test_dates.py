from datetime import datetime, timedelta
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from horizonless.tables.files import dates

PART = st.sampled_from(["0", "00", "1", "02", "2", "12", "13", "29", "30", "31", "32"])
DAY = st.tuples(PART, PART, st.sampled_from(["0000", "1900", "2023", "2024", "9999"]))


@settings(max_examples=200)
@given(st.lists(DAY | st.just(()), min_size=1, max_size=4), st.sampled_from("./-"), st.sampled_from(["", " 08:30"]))
def test_days_read_as_columns_are_those_read_one_by_one(days, mark, clock):
    def read_all():
        return {order: each.tolist() for order, each in dates.readings(cells).items()}

    cells = pa.array([mark.join(day) + clock * bool(day) for day in days], pa.large_string())
    with patch.object(dates, "_of_plain_numbers", lambda days: {}):
        slow = read_all()
    assert read_all() == slow


@pytest.mark.parametrize(
    "format",
    ["%d/%b/%Y:%H:%M:%S", "%Y-%m-%d_%H:%M", "%Y-%m-%d-%H:%M", "%Y %b %d %H:%M", "%d.%m.%Y, %H:%M", "%d%b%Y:%H:%M"],
)
def test_the_time_of_day_takes_no_part_of_the_day(format):
    times = [datetime(2022, 10, 31, 10, 5), datetime(2022, 12, 13, 0, 0), datetime(2023, 1, 20, 23, 59)]
    found = dates.readings(pa.array([each.strftime(format).upper() for each in times], pa.large_string()))
    assert [each.tolist() for each in found.values()] == [times]


def read(texts):
    (found,) = dates.readings(pa.array(texts, pa.large_string())).values()
    return found.tolist()


@pytest.mark.parametrize("day", ["2024-03-25 ", "2024-03-25T", "25.03.2024 "])
@pytest.mark.parametrize(
    ("spans", "hours"),
    [
        (["07:00-08:00", "22:00-23:00", "23:00-24:00"], [7, 22, 23]),
        (["06:00-14:00", "14:00-22:00", "22:00-06:00"], [6, 14, 22]),
        (["07:00-08:00", "08:00-09:00"], [7, 8]),
        (["00:00-12:00", "12:00-00:00"], [0, 12]),
        (["7:00-8:00", "10:00-11:00"], [7, 10]),
        (["10:00 am-11:00 am", "10:00 pm-11:00 pm"], [10, 22]),
    ],
)
def test_a_span_of_the_day_is_its_start_and_has_no_zone(day, spans, hours):
    texts = [day + span for span in spans]
    assert read(texts) == [datetime(2024, 3, 25, hour) for hour in hours]
    assert np.isnat(dates.offsets(pa.array(texts))).all()
    assert dates.times_of_day(pa.array(spans)).tolist() == [timedelta(hours=hour) for hour in hours]
    assert sorted(spans, key=dates.calendar_sort_key) == spans


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "America/New_York", "America/St_Johns"])
@pytest.mark.parametrize("step", ["h", "12h", "D"])
@pytest.mark.parametrize("start", [0, 9, 15])
def test_an_offset_is_not_taken_for_the_end_of_a_span(zone, step, start):
    utc = pd.date_range(f"2024-03-08 {start}:00", periods=80, freq=step)
    for precision in ("minutes", "seconds"):
        texts = [time.isoformat(" ", precision) for time in utc.tz_localize("UTC").tz_convert(zone)]
        assert read(texts) == utc.to_pydatetime().tolist()


def test_a_longer_day_beside_a_shorter_hour():
    assert dates.readings(pa.array(["1/9/2024 23:00", "1/10/2024 0:00"]))["month-first"].tolist() == [
        datetime(2024, 1, 9, 23),
        datetime(2024, 1, 10),
    ]


@pytest.mark.parametrize("label", ["Outlet 12", "Market 10", "Generator 11", "Decoder 2020", "Main 10"])
def test_a_word_that_only_starts_like_a_month_is_no_date(label):
    assert not dates.is_date(label)


@pytest.mark.parametrize(
    ("name", "month"),
    [("Sept.", 9), ("janv.", 1), ("févr.", 2), ("juil.", 7), ("juin", 6), ("März", 3), ("Mrz", 3), ("outubro", 10)],
)
def test_a_month_may_be_whole_or_cut_short(name, month):
    assert read([f"3 {name} 2020"]) == [datetime(2020, month, 3)]
    assert dates.calendar_sort_key(name) == month
