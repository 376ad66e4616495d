"""Every sample table, through every entry point, gives the same roles and numbers, or the same refusal."""

import numpy as np
import pandas as pd
import pytest

from tests.forecasts.tables import combine, request_of, table, with_levels
from tests.support import assert_close
from tests.tables import entry_points
from tests.tables.entry_points import AWKWARD, FILES, Refused, sample

# What a user of pandas would pass to read the files that it cannot read unaided.
FOR_PANDAS = {
    "metadata-lines.csv": {"skiprows": 4},
    "title-line.csv": {"skiprows": 1},
    "r-write-table.txt": {"sep": " "},
    "two-row-header.csv": {"skiprows": [1]},
    "totals-row.csv": {"nrows": 40},
    "score-rows.csv": {"nrows": 40},
}
OUTCOMES = {"second-measurement.csv": "measured_heat", "several-games-a-day.csv": "margin"}
REFUSED = {
    "counter-in-rewards.csv": "Name the column of what happened",
    "stacked-no-time.csv": "long form.*'model_type'.*needs a time.*<time>",
    "ambiguous-dates.csv": "day/month.*<dates>",
    "duplicate-dates.csv": "at '2024-12-10': .* those of <place>",
    "duplicate-rows.csv": "those of <place>. Drop one",
    "outcome-copy.csv": "'actual' equals the outcome.*<experts>",
    "several-games-a-day.csv": "separate events.*<keep_order>",
}
# Every other sample is clean.csv, saved in another way.
TWINS = {
    "hub-no-target-date.csv": "hub-clean.csv",
    "levels-float-noise.csv": "levels-clean.csv",
    "newest-first-month-names.csv": "clean-monthly.csv",
    "newest-first-quarters.csv": "clean-quarterly.csv",
    "true-false.csv": "clean-events.csv",
}
HUB = {"oracle_value": "y", "location": "unique_id", "target_end_date": "ds", "origin_date": "cutoff"}
# The clean ones, with what their columns are and which of them are no forecasts.
CLEAN = {
    **{f"clean{each}.csv": ({"date": "ds"}, []) for each in ("", "-events", "-monthly", "-quarterly")},
    "best-blend-with-gaps.csv": ({"Actual": "y", "Date": "ds"}, []),
    "counter-beside-trend.csv": ({"actual": "y", "date": "ds"}, ["time_index"]),
    "origin-as-count.csv": ({}, ["origin"]),
    "window-id.csv": ({"actual": "y", "Month": "ds", ".model": "model_id", ".mean": "value"}, []),
    "decimal-years.csv": ({"Actual": "y", "Target date": "ds", "Date of survey": "cutoff"}, []),
    "hub-clean.csv": (HUB, ["horizon", "output_type", "output_type_id"]),
    "levels-clean.csv": (HUB | {"output_type_id": "level"}, ["output_type"]),
    "panel-integer-time.csv": ({"item_id": "unique_id", "t": "ds"}, []),
    "second-measurement.csv": ({"measured_heat": "y", "timestamp": "ds"}, ["measured_power"]),
    "stacked-series.csv": ({}, []),
    "two-experts-one-unscaled.csv": ({"Actual": "y", "Date": "ds"}, ["unscaled"]),
}


@pytest.fixture
def every_entry_point(http, tmp_path):
    """Sends a table through every entry point, holds them to one answer or one refusal, and gives or raises that."""

    def through(entry_point, tables, keywords):
        try:
            return entry_point(*tables, **keywords)
        except Refused as refusal:
            return refusal

    def call(*tables, **keywords):
        (_, first), *others = [
            (name, through(x, tables, keywords)) for name, x in entry_points.by_name(http, tmp_path).items()
        ]
        for name, other in others:
            if isinstance(first, Refused) or isinstance(other, Refused):
                assert str(other) == str(first), name
                continue
            assert (other.roles, other.experts, other.left_out) == (first.roles, first.experts, first.left_out), name
            assert other.warnings.keys() == first.warnings.keys(), name
            np.testing.assert_allclose(other.combined, first.combined, rtol=1e-9, err_msg=name)
            assert other.mean_loss == pytest.approx(first.mean_loss, rel=1e-9), name
        if isinstance(first, Refused):
            raise first
        return first

    return call


def mean_loss_of(name):
    """From the array route, whose roles are settled, and so which shares no rule with the entry points."""
    renamed, others = CLEAN[name]
    frame = sample(name).rename(columns=renamed).drop(columns=others)
    if "model_id" in frame:
        keys = list(frame.columns.drop(["model_id", "value"]))
        frame = frame.pivot(index=keys, columns="model_id", values="value").reset_index()
    if ".id" in frame:
        frame = frame.assign(ds=pd.to_datetime(frame.ds, format="%Y %b").rank(method="dense").astype(int))
        frame = frame.assign(cutoff=frame[".id"] - 1).drop(columns=".id")
    if name == "origin-as-count.csv":
        frame = frame.assign(ds=frame.index + 1, cutoff=frame.index // 4 * 4)
    if frame.ds.dtype.kind == "f":
        frame = frame.assign(ds=(4 * frame.ds).astype(int), cutoff=(4 * frame.cutoff).astype(int))
    return combine(**request_of(frame))["scores"]["combined"]["mean_loss"]


@pytest.mark.parametrize("name", sorted(path.name for path in FILES.iterdir()))
def test_one_answer(every_entry_point, monkeypatch, name):
    monkeypatch.setattr(entry_points, "as_frame", lambda table: sample(name, **FOR_PANDAS.get(name, {})))
    data, keywords = (FILES / name).read_bytes(), {"outcome": OUTCOMES[name]} if name in OUTCOMES else {}
    if name in REFUSED:
        with pytest.raises(Refused, match=REFUSED[name]):
            every_entry_point(data, **keywords)
    else:
        twin = name if name in CLEAN else TWINS.get(name, "clean.csv")
        assert every_entry_point(data, **keywords).mean_loss == pytest.approx(mean_loss_of(twin), rel=1e-9)


def test_a_future_and_options(every_entry_point):
    whole = table(cutoffs=22)
    past, future = whole[whole.ds <= 21], whole[whole.cutoff == 21]
    options = {"delay": 1, "prior": {"a": 0.5}, "offset": False, "champion": "b"}
    answer = every_entry_point(past, future.drop(columns=["y", "cutoff"]), **options, intervals=[80])
    expected = combine(**request_of(pd.concat([past, future.assign(y=None)]), **options))
    assert_close(np.nan_to_num(answer.combined), [each or 0 for each in expected["forecast"]], 1e-9)


CV = table(cutoffs=22)
DAYS = CV.assign(**{name: pd.Timestamp("2024-03-20") + pd.to_timedelta(CV[name], "D") for name in ("ds", "cutoff")})
ONE_SERIES = sample("clean.csv")


@pytest.mark.parametrize(
    ("frame", "keywords"),
    [
        (DAYS, {"delay": "P1D", "experts": ["a", "b"], "loss": "absolute", "set_aside": False}),
        (DAYS.set_index("ds"), {"series": "unique_id", "group": "unique_id", "loss": "pinball", "quantile": 0.9}),
        (DAYS.drop(columns="cutoff").assign(ahead=CV.ds - CV.cutoff), {"lead": "ahead"}),
        (DAYS.melt(["unique_id", "ds", "cutoff", "y"], var_name="who"), {"model": "who", "value": "value"}),
        (with_levels(CV), {"level": "level"}),
        (ONE_SERIES, {"series": None, "cutoff": None, "update_every": 3}),
        (ONE_SERIES[::-1], {"time": None}),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_each_option_means_the_same(every_entry_point, frame, keywords):
    assert every_entry_point(frame, **keywords).mean_loss > 0


@pytest.mark.parametrize(
    ("frame", "keywords", "named"),
    [
        (CV, {"outcome": "sales"}, "<outcome>"),
        (CV, {"champion": "nobody"}, "<champion>"),
        (CV, {"prior": {"a": -1}}, "<prior>"),
        (CV, {"delay": "soon"}, "<delay>"),
        (CV, {"update_every": 2}, "<update_every>"),
        (CV, {"loss": "pinball"}, "<loss> needs one <quantile>"),
        (CV.assign(cutoff=CV.ds), {}, "<delay>"),
        (CV.assign(a=CV.a.mask(CV.index == 0, np.inf)), {}, "<place>, column 'a'"),
        (CV.assign(h=CV.ds - CV.cutoff).drop(columns=["ds", "cutoff"]), {}, "<no_cutoff>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_same_option(every_entry_point, frame, keywords, named):
    with pytest.raises(Refused, match=named):
        every_entry_point(frame, **keywords)


def in_berlin(frame):
    return frame.assign(**{name: frame[name].dt.tz_localize("Europe/Berlin") for name in ("ds", "cutoff")})


def test_times_with_a_zone_are_local_times(every_entry_point):
    mornings = DAYS.assign(cutoff=DAYS.cutoff + pd.Timedelta(hours=32))
    assert every_entry_point(in_berlin(mornings)).mean_loss == pytest.approx(every_entry_point(DAYS).mean_loss)


def test_a_last_series_with_a_name_like_a_total_is_kept(every_entry_point):
    last = pd.DataFrame({"unique_id": ["Pepsi Max", "Total"], "ds": 25, "cutoff": 24, **dict.fromkeys("abcd", 31.5)})
    assert len(every_entry_point(CV, last).combined) == len(CV) + 2


def test_a_column_that_may_be_an_observation_gets_a_warning(every_entry_point):
    answer = every_entry_point(CV.rename(columns={"a": "Oracle"}))
    assert ("Oracle" in answer.warnings["column_left_out"], answer.left_out) == (True, {"Oracle"})


def test_ids_too_long_for_a_float(every_entry_point):
    frame = CV.assign(unique_id=2**60 + CV.unique_id.str[1].astype(int))
    answer = every_entry_point(frame[frame.ds <= 21], frame[frame.cutoff == 21].drop(columns="y"))
    assert answer.mean_loss == pytest.approx(every_entry_point(CV[CV.ds <= 21]).mean_loss)


@pytest.mark.parametrize(
    ("name", "roles", "twin"),
    [
        ("folds.csv", {"time": "date", "cutoff": "fold"}, {"update_every": 12}),
        ("week-53.csv", {"time": "ds"}, {}),
        ("clock-times.csv", {"series": ["road"], "time": "hora"}, {"series": "road"}),
        ("hourly-index-and-month.parquet", {"time": "ts_utc"}, {}),
        ("calendar-features.parquet", {"series": ["store"], "time": "week_start"}, {"experts": ["ets", "gbm"]}),
    ],
)
def test_an_awkward_file_gives_what_its_rows_do_as_they_stand(every_entry_point, name, roles, twin):
    frame = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(AWKWARD / name)
    answer = every_entry_point(frame)
    assert (answer.roles, "column_left_out" in answer.warnings) == ({"outcome": "y"} | roles, False)
    assert answer.mean_loss == pytest.approx(entry_points.combined(frame, keep_order=True, **twin).mean_loss)
