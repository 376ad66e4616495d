"""Tables that could see the future, under many names and spellings."""

import io

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import horizonless
from horizonless.cli import main
from tests.forecasts.tables import combine, request_of, table
from tests.tables.entry_points import PARQUET, PATH, Refused, combined, sample

CLEAN = sample("clean.csv", parse_dates=["date"])
UNDATED = CLEAN.drop(columns="date")
CLEAN_LOSS = pytest.approx(combine(**request_of(UNDATED))["scores"]["combined"]["mean_loss"])
CV = table(absent=0, cutoffs=16)
CV_FORECASTS = combine(**request_of(CV))["forecast"]
LEADS = CV.ds - CV.cutoff


def dated(counts, frequency="W"):
    return pd.date_range("2023-11-05", periods=counts.max() + 1, freq=frequency)[counts]


def assert_as_cv(answer):
    np.testing.assert_allclose(answer.combined, CV_FORECASTS, rtol=1e-9)


ORDERS = {
    "digits": {"stamp": CLEAN.date.dt.strftime("%Y%m%d").astype(int)},
    "month and year": {"month": pd.date_range("2021-03", periods=40, freq="MS").strftime("%m%Y")},
    "year": {"Year": range(1980, 2020)},
    "t": {"t": range(40)},
    "time_idx": {"time_idx": range(5, 45)},
    "day_index": {"DayIndex": range(40)},
    "period_id": {"period_id": range(201, 241)},
    "seconds": {"ts": 1_700_000_000 + np.arange(40) ** 2},
    "nanoseconds": {"timestamp": 1_700_000_000_000_000_000 + 1024 * np.arange(40)},
    "uneven serial dates": {"Date": 45000 + np.arange(40) ** 2},
    "decimal commas": {"Zeit": [f"{2001 + each / 4}".replace(".", ",") for each in range(40)]},
    "the origin alone": {"origin": range(40)},
    "a count beside the day of export": {"exported": "2025-02-03", "t": range(40)},
}


@pytest.mark.parametrize("columns", ORDERS.values(), ids=ORDERS)
def test_newest_first(columns):
    assert combined(UNDATED.assign(**columns)[::-1]).mean_loss == CLEAN_LOSS


def test_every_row_twice_with_no_dates():
    for doubled in (UNDATED.loc[UNDATED.index.repeat(2)], pd.concat([UNDATED, UNDATED])):
        with pytest.raises(Refused, match="Every row has a duplicate"):
            combined(doubled)


LEAD_COLUMNS = {
    "horizon": LEADS,
    "h": LEADS,
    "Weeks ahead": LEADS,
    "lead_days": 7 * LEADS,
    "forecastHorizon": "t+" + LEADS.astype(str),
    "step": pd.to_timedelta(7 * LEADS, "D"),
    "Wochen voraus": LEADS,
}


@pytest.mark.parametrize("name", LEAD_COLUMNS)
def test_a_lead_gives_the_cutoff(name):
    answer = combined(CV.drop(columns="cutoff").assign(ds=dated(CV.ds), **{name: LEAD_COLUMNS[name]}))
    assert answer.roles["lead"] == name
    assert_as_cv(answer)


@pytest.mark.parametrize("frequency", ["W", "MS", "ME", "QS", "B", "h"])
@pytest.mark.parametrize(("origin", "lead"), [("origin_date", "horizon"), ("date", "fh"), ("issued", "n")])
def test_a_lead_gives_the_time(frequency, origin, lead):
    answer = combined(CV.drop(columns=["ds", "cutoff"]).assign(**{origin: dated(CV.cutoff, frequency), lead: LEADS}))
    assert (answer.roles["cutoff"], answer.roles["lead"], "time" in answer.roles) == (origin, lead, False)
    assert_as_cv(answer)


def test_a_lead_beside_counts():
    assert_as_cv(combined(CV.drop(columns="cutoff").assign(horizon=LEADS)))
    assert_as_cv(combined(CV.drop(columns="ds").assign(horizon=LEADS)))


def test_a_lead_that_is_named_as_a_series_still_counts():
    frame = CV.assign(horizon=LEADS)
    answer = combined(frame.drop(columns="cutoff"), series=["unique_id", "horizon"])
    np.testing.assert_allclose(answer.combined, combined(frame, series=["unique_id", "horizon"]).combined)


def test_leads_in_blocks():
    blocks = CV[CV.cutoff % 3 == 0]
    frame, expected = blocks.drop(columns="cutoff").assign(horizon=LEADS), combined(blocks).combined
    np.testing.assert_allclose(combined(frame).combined, expected)
    np.testing.assert_allclose(combined(frame, update_every=3).combined, expected)


UNTOLD = {
    "always four ahead": CLEAN.assign(horizon=4),
    "no times": UNDATED.assign(horizon=np.tile([1, 2, 3, 4], 10)),
    "cut at a time, so that no unit shows": CV.drop(columns="cutoff").assign(horizon=LEADS)[CV.ds > 3],
    "origins whose forecasts never overlap": CV.drop(columns="ds").assign(horizon=LEADS)[CV.cutoff % 3 == 0],
    "in words": CV.drop(columns="cutoff").assign(reach=LEADS.map({1: "near", 2: "middling", 3: "far"})),
}


@pytest.mark.parametrize("frame", UNTOLD.values(), ids=UNTOLD)
def test_a_lead_whose_unit_cannot_be_told_is_refused(frame):
    with pytest.raises(Refused, match=r"would see the future.*<cutoff>"):
        combined(frame)


def test_each_remedy_for_such_a_lead():
    frame, late = UNTOLD["always four ahead"], combined(CLEAN, delay=3).mean_loss
    assert combined(frame, delay=3).mean_loss == pytest.approx(late)
    assert combined(frame, cutoff=None).mean_loss == CLEAN_LOSS != late
    with_cutoffs = combined(CLEAN.assign(cutoff=CLEAN.date - pd.Timedelta(days=4)))
    assert combined(frame, lead="horizon").mean_loss == pytest.approx(with_cutoffs.mean_loss)
    with pytest.raises(Refused, match="would see the future"):
        combined(frame, delay=1)


@pytest.mark.parametrize(
    ("time", "cutoff"),
    [
        ("date", "made then"),
        ("valid_time", "init_time"),
        ("Ziel", "Datum"),
        ("target", "date"),
        ("when", "Date of issue"),
    ],
)
def test_a_time_and_a_cutoff_under_any_names_and_in_any_order(time, cutoff):
    frame = CV.assign(ds=dated(CV.ds), cutoff=dated(CV.cutoff)).rename(columns={"ds": time, "cutoff": cutoff})
    assert_as_cv(combined(frame))
    assert_as_cv(combined(frame[frame.columns[::-1]]))
    assert_as_cv(combined(frame.set_index(["unique_id", cutoff, time])))


@pytest.mark.parametrize("name", ["origin", "train_end", "known up to"])
def test_a_cutoff_among_counts(name):
    assert_as_cv(combined(CV.rename(columns={"ds": "t", "cutoff": name})))


def test_what_only_looks_like_a_cutoff():
    others = {"origin": "JFK", "launched": dated(CV.unique_id.str[1].astype(int)) - pd.Timedelta(days=99)}
    one_lead = (
        CV.drop(columns="cutoff").assign(ds=dated(CV.ds), **others).rename(columns={"a": "reference"})[LEADS == 1]
    )
    answer = combined(one_lead)
    assert ("cutoff" in answer.roles, "reference" in answer.experts) == (False, True)


def test_a_row_about_its_own_cutoff_names_the_delay():
    with pytest.raises(Refused, match=r"own outcome.*<delay>"):
        combined(CV.assign(cutoff=CV.cutoff + 2))
    with pytest.raises(ValueError, match="delay=2"):
        horizonless.combine(CV.assign(cutoff=CV.cutoff + 2))


def test_dates_with_and_without_a_zone():
    with pytest.raises(Refused, match="have a zone"):
        combined(CV.assign(ds=dated(CV.ds).tz_localize("CET"), cutoff=dated(CV.cutoff)))


ONE_LEAD = CV[LEADS == 1].drop(columns="cutoff")
STACKED = combine(**request_of(ONE_LEAD))["forecast"]


@pytest.mark.parametrize("name", ["store", "Item ID", "city", "Filiale", "customer_no"])
@pytest.mark.parametrize("labels", [{"s0": "p", "s1": "q", "s2": "r"}, {"s0": 31, "s1": 30, "s2": 33}])
def test_series_with_no_dates_or_with_counts(name, labels):
    frame = ONE_LEAD.assign(unique_id=ONE_LEAD.unique_id.map(labels)).rename(columns={"unique_id": name, "ds": "t"})
    for each in (frame, frame.drop(columns="t")):
        answer = combined(each)
        assert answer.roles["series"] == [name]
        np.testing.assert_allclose(answer.combined, STACKED, rtol=1e-9)


def test_a_label_that_may_be_series_is_refused_where_there_are_no_times():
    frame = ONE_LEAD.drop(columns="ds").rename(columns={"unique_id": "Gewässer"})
    with pytest.raises(Refused, match=r"'Gewässer'.*<series>.*<no_series>"):
        combined(frame)
    np.testing.assert_allclose(combined(frame, series="Gewässer").combined, STACKED, rtol=1e-9)
    assert "series" not in combined(frame, series=None).roles
    assert combined(UNDATED.assign(split=np.repeat(["train", "test"], 20))).mean_loss == CLEAN_LOSS


@pytest.mark.parametrize(
    "columns",
    [
        {"date": [f"day {each} of the reign" for each in range(40)]},
        {"Week ending": [f"{each}/XIII" for each in range(40)]},
        {"päivä": [f"{1 + each % 28}. kuuta {2020 + each // 28}" for each in range(40)]},
        {"ds": [f"p{each}" for each in range(40)]},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_dates_that_cannot_be_read_are_refused(columns):
    with pytest.raises(Refused, match=r"cannot be read as a time.*<keep_order>"):
        combined(UNDATED.assign(**columns))
    assert combined(UNDATED.assign(**columns), keep_order=True).mean_loss == CLEAN_LOSS


def test_keeping_the_order_does_not_hide_leads():
    with pytest.raises(Refused, match=r"would see the future. Drop <keep_order>"):
        combined(CV, keep_order=True)
    with pytest.raises(Refused, match="each other's outcomes"):
        combined(CV[CV.cutoff % 3 == 0], keep_order=True)


@pytest.mark.parametrize("frequency", ["M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "W-MON", "D", "h", "15min"])
@pytest.mark.parametrize("as_index", [False, True])
def test_periods_in_parquet_are_times_and_come_back_as_they_came(http, tmp_path, frequency, as_index):
    frame = UNDATED.assign(p=pd.period_range("2019-01-01", periods=40, freq=frequency))[::-1].reset_index(drop=True)
    frame = frame.set_index("p") if as_index else frame
    expected = frame.assign(combined=horizonless.combine(CLEAN).frame.combined.to_numpy()[::-1])
    pd.testing.assert_frame_equal(horizonless.combine(frame).frame, expected)
    reply = http.post(PATH, data=frame.to_parquet(), headers={"Accept": PARQUET})
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(reply.data)), expected)
    CliRunner().invoke(main, ["combine", "-", "--out", tmp_path / "out.csv"], input=frame.to_parquet())
    assert pd.read_csv(tmp_path / "out.csv", dtype=str).p.tolist() == frame.reset_index().p.astype(str).tolist()


def test_periods_on_a_server_that_has_never_met_one(server, client):
    frame = CV.assign(ds=dated(CV.ds).to_period("W"), cutoff=dated(CV.cutoff))
    frame = frame.assign(cutoff=frame.cutoff - pd.Timedelta(days=6))
    np.testing.assert_allclose(client.combine(frame).frame.combined, CV_FORECASTS, rtol=1e-9)


def test_an_index_of_years_that_parquet_keeps_in_its_metadata(http):
    frame = UNDATED[::-1].set_axis(pd.RangeIndex(2019, 1979, -1, name="year"))
    assert "year" not in pq.read_schema(io.BytesIO(frame.to_parquet())).names
    assert http.post(PATH, data=frame.to_parquet()).json["scores"]["combined"]["mean_loss"] == CLEAN_LOSS


def test_a_reversed_count_of_rows_is_no_index_of_years():
    long = pd.concat([UNDATED] * 50, ignore_index=True) + np.arange(2000)[:, None] / 1000
    assert "time" not in horizonless.combine(long[::-1]).roles


def test_sales_of_about_12000_are_no_months():
    assert horizonless.combine((UNDATED + 11940).round()).experts == ["gam", "ar", "gbm"]


@pytest.mark.parametrize("name", ["lag", "fcst_lag", "months_out", "offset", "step"])
def test_a_lead_that_never_changes(name):
    third = CV[LEADS == 3].reset_index(drop=True)
    lagged = third.drop(columns="cutoff").assign(**{name: 3})
    with pytest.raises(Refused, match="made well ahead"):
        combined(lagged)
    assert combined(lagged, lead=name).mean_loss == pytest.approx(combined(third).mean_loss)


def test_a_count_that_starts_again_is_a_lead_unless_it_is_of_the_calendar():
    blocks = CV[CV.cutoff % 3 == 0].reset_index(drop=True)
    bare, count = blocks.drop(columns="cutoff"), blocks.ds - blocks.cutoff
    assert combined(bare.assign(bucket=count)).mean_loss == pytest.approx(combined(blocks).mean_loss)
    assert combined(bare.assign(shift=count)).mean_loss == pytest.approx(combined(bare).mean_loss)
    assert "one step ahead" in str(horizonless.combine(bare))


def test_the_runs_of_a_backtest_are_no_series():
    assert_as_cv(combined(CV.drop(columns="cutoff").assign(run_id=CV.cutoff + 100)))


@pytest.mark.parametrize(("frequency", "into"), [("MS", "4D"), ("QS", "40D"), ("YS", "100D"), ("D", "8h")])
def test_a_period_is_not_known_at_a_cutoff_inside_it(frequency, into):
    snapshots = dated(CV.cutoff + 1, frequency) + pd.Timedelta(into)
    assert_as_cv(combined(CV.assign(ds=dated(CV.ds, frequency), cutoff=snapshots)))
    ended = dated(CV.cutoff + 1, frequency) - pd.Timedelta("1s" if frequency == "D" else "1D")
    assert_as_cv(combined(CV.assign(ds=dated(CV.ds, frequency), cutoff=ended)))


def zoned(times, spelling):
    local = pd.Series(times).dt.tz_localize("Europe/Berlin")
    return {"typed": local, "text": local.map(pd.Timestamp.isoformat), "UTC": local.dt.tz_convert("UTC")}[spelling]


@pytest.mark.parametrize(("frequency", "into"), [("MS", "4D"), ("D", "8h"), ("D", "30min")])
@pytest.mark.parametrize(("times", "cutoffs"), [("typed", "typed"), ("text", "text"), ("typed", "UTC")])
def test_a_period_begins_at_local_midnight(frequency, into, times, cutoffs):
    starts = pd.date_range("2024-03-23", periods=30, freq=frequency)
    made = starts[CV.cutoff + 1] + pd.Timedelta(into)
    assert_as_cv(combined(CV.assign(ds=zoned(starts[CV.ds], times), cutoff=zoned(made, cutoffs))))


@pytest.mark.parametrize("start", ["2024-03-10", "2024-10-10"])
def test_a_delay_of_days_does_not_shift_when_the_clocks_change(start):
    frame = UNDATED.assign(ds=zoned(pd.date_range(start, periods=40), "text"))
    expected = combine(**request_of(UNDATED, delay=2))["forecast"]
    np.testing.assert_allclose(combined(frame, delay="P2D").combined, expected)
    assert combine(**request_of(frame, delay="P2D"))["forecast"] == expected


def test_a_future_in_utc_is_read_on_the_tables_clock():
    days = pd.date_range("2024-05-01", periods=30)
    plain = CV.assign(ds=days[CV.ds], cutoff=days[CV.cutoff + 1] + pd.Timedelta("8h"))
    frame, is_future = plain.assign(ds=zoned(plain.ds, "typed"), cutoff=zoned(plain.cutoff, "typed")), CV.cutoff == 15
    future = frame.assign(ds=zoned(plain.ds, "UTC"))[is_future]
    expected = combined(plain[~is_future], plain[is_future]).combined
    np.testing.assert_allclose(combined(frame[~is_future], future).combined, expected)


def test_the_hour_that_comes_twice_stays_two_hours():
    hours = pd.date_range("2024-10-26 12:00", periods=40, freq="30min", tz="Europe/Berlin")
    assert combined(UNDATED.assign(ds=hours)[::-1]).mean_loss == CLEAN_LOSS


@pytest.mark.parametrize("numbers", [lambda x: x // 3, lambda x: 9 - x // 3, lambda x: "Fold" + (x // 3).astype(str)])
@pytest.mark.parametrize("name", ["fold", "Window", "cv_split"])
def test_windows_give_the_cutoffs(name, numbers):
    blocks = CV[CV.cutoff % 3 == 0]
    frame = blocks.drop(columns="cutoff").assign(**{name: numbers(blocks.cutoff)})
    np.testing.assert_allclose(combined(frame).combined, combined(blocks).combined)


def test_windows_may_overlap_and_a_series_may_start_late_in_one():
    assert_as_cv(combined(CV.drop(columns="cutoff").assign(fold=CV.cutoff)))
    ragged = CV[(CV.cutoff % 3 == 0) & ((CV.unique_id != "s1") | (CV.ds > 5))]
    frame = ragged.drop(columns="cutoff").assign(fold=ragged.cutoff)
    np.testing.assert_allclose(combined(frame).combined, combined(ragged).combined)


def test_a_future_needs_no_window():
    blocks = CV[CV.cutoff % 3 == 0]
    past, future = blocks[blocks.cutoff < 15], blocks[blocks.cutoff == 15].drop(columns=["y", "cutoff"])
    result = horizonless.combine(past.rename(columns={"cutoff": "fold"}), future)
    assert result.future.equals(horizonless.combine(past, future).future.drop(columns="cutoff"))


@pytest.mark.parametrize(
    "frame",
    [CLEAN.assign(fold=np.arange(40) % 4), pd.concat([CLEAN.assign(window=7), CLEAN.assign(window=28)])],
    ids=["in turns", "variants"],
)
def test_windows_that_the_table_contradicts_are_refused(frame):
    with pytest.raises(Refused, match=r"windows.*<no_cutoff>"):
        combined(frame)


@pytest.mark.parametrize("name", ["month", "date", "billing_period"])
@pytest.mark.parametrize("unit", ["M", "D"])
def test_a_label_of_the_period_is_neither_the_time_nor_a_cutoff(name, unit):
    hours = pd.date_range("2024-01-30 20:00", periods=40, freq="4h")
    answer = combined(UNDATED.assign(**{name: hours.to_period(unit).astype(str), "ts_utc": hours})[::-1])
    assert (answer.roles, answer.mean_loss) == ({"outcome": "y", "time": "ts_utc"}, CLEAN_LOSS)


@pytest.mark.parametrize(("name", "format"), [("hora", "%H:%M"), ("time", "%I:%M %p"), ("slot", "%H:%M:%S")])
def test_times_of_day_alone(name, format):
    clock = pd.date_range("2024-01-01 09:00", periods=40, freq="15min").strftime(format)
    assert combined(UNDATED.assign(**{name: clock})[::-1]).mean_loss == CLEAN_LOSS


def test_keeping_the_order_does_not_hide_series():
    frame = ONE_LEAD.rename(columns={"unique_id": "road"})
    with pytest.raises(Refused, match=r"'road'.*<series>"):
        combined(frame, keep_order=True)


def test_a_guess_never_overrules_an_option():
    two_labels = ONE_LEAD.rename(columns={"unique_id": "item"}).assign(store="one")
    with pytest.raises(Refused, match="<series>"):
        combined(two_labels, series="store")
    with pytest.raises(Refused, match="<cutoff>"):
        combined(CV.drop(columns="ds").rename(columns={"cutoff": "t"}).assign(horizon=LEADS), time="t")
    assert combined(CLEAN[::-1], time="date", keep_order=True).mean_loss == combined(UNDATED[::-1]).mean_loss
    dotted = UNDATED[:12].assign(ds=[f"{1 + each // 4}.{1 + each % 4}.2024" for each in range(12)])
    assert combined(dotted, dates="month-first").mean_loss == combined(UNDATED[:12]).mean_loss
    assert "actual_plan" in combined(CLEAN.assign(actual_plan=1000 * CLEAN.gam), champion="actual_plan").experts


def test_a_delay_of_hours_does_not_shrink_when_the_clocks_change():
    frame = UNDATED.assign(ds=pd.date_range("2024-03-30 08:00", periods=40, freq="h", tz="Europe/Berlin"))
    expected = combine(**request_of(UNDATED, delay=3))["forecast"]
    np.testing.assert_allclose(combined(frame, delay="PT3H").combined, expected)
    assert (
        combine(**request_of(frame.assign(ds=frame.ds.map(pd.Timestamp.isoformat)), delay="PT3H"))["forecast"]
        == expected
    )


@pytest.mark.parametrize("zones", [["America/Santiago"] * 3, ["Europe/Berlin", "America/New_York", "Asia/Tokyo"]])
def test_days_in_several_zones_or_with_no_midnight(zones):
    days = pd.date_range("2024-08-30", periods=30)

    def spelt(times):
        pairs = zip(times, CV.unique_id, strict=True)
        return [time.tz_localize(zones[int(name[1])], nonexistent="shift_forward").isoformat() for time, name in pairs]

    assert_as_cv(combined(CV.assign(ds=spelt(days[CV.ds]), cutoff=spelt(days[CV.cutoff + 1] + pd.Timedelta("8h")))))


@pytest.mark.parametrize("name", ["fold", "kfold", "slice", "backtest"])
def test_windows_may_have_letters(name):
    blocks = CV[CV.cutoff % 3 == 0]
    frame = blocks.drop(columns="cutoff").assign(**{name: [chr(ord("A") + each) for each in blocks.cutoff]})
    np.testing.assert_allclose(combined(frame).combined, combined(blocks).combined)


def test_a_split_into_training_and_test_is_no_window():
    assert combined(CLEAN.assign(split=(CLEAN.index >= 30).astype(int))).mean_loss == CLEAN_LOSS


def in_blocks_of_six_days():
    """Forty days, of which each six were forecast together. The columns `horizon` and `origin` both show that."""
    days = np.arange(len(UNDATED))
    return UNDATED.assign(ds=dated(days + 1, "D"), horizon=days % 6 + 1, origin=dated(days // 6 * 6, "D"))


@pytest.mark.parametrize("days", [1, 4, 5, 9])
def test_a_delay_that_is_a_duration_is_held_against_the_leads(days):
    frame = in_blocks_of_six_days().drop(columns="origin")
    as_duration = combined(frame, delay=f"P{days}D").combined
    np.testing.assert_allclose(as_duration, combined(frame, delay=days).combined)
    # The last day of a block was forecast before the outcome of the block's first day was known.
    changed = frame.copy()
    changed.loc[30, "y"] += 50
    np.testing.assert_array_equal(combined(changed, delay=f"P{days}D").combined[:36], as_duration[:36])


def test_a_delay_that_is_a_duration_does_not_let_blocks_pass_the_cutoffs():
    frame = in_blocks_of_six_days().drop(columns="horizon")
    with pytest.raises(Refused, match="blocks of 2 times would see the future"):
        combined(frame, update_every=2, delay="P1D")
    late_enough = combined(frame, update_every=2, delay="P5D").combined
    without_cutoffs = combined(frame.drop(columns="origin"), update_every=2, delay="P5D").combined
    np.testing.assert_allclose(late_enough, without_cutoffs)
