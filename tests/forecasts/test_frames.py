"""Frames through the library, the client and Dask, against the route."""

import pickle
import re
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import horizonless
from horizonless_client import table_calls
from tests.forecasts.tables import EXPERTS, combine, request_of, table, with_levels

WHOLE = table(cutoffs=22)
IS_FUTURE = WHOLE.cutoff == 21
NUMBERED = WHOLE.assign(y=WHOLE.y.mask(WHOLE.ds > 21))
DATED = NUMBERED.assign(
    **{name: pd.Timestamp("2024-03-20") + pd.to_timedelta(WHOLE[name], "D") for name in ("ds", "cutoff")}
)
CV, FUTURE = DATED[~IS_FUTURE], DATED[IS_FUTURE].drop(columns=["y", "cutoff"])
REPLY = combine(
    **request_of(
        pd.concat([NUMBERED[~IS_FUTURE], NUMBERED[IS_FUTURE]]), quantiles=[0.1, 0.9, 0.5], weights=True, champion="b"
    )
)
EXPECTED = np.array([REPLY["forecast"], *(each["values"] for each in REPLY["quantiles"])], dtype=float)
NEW = ["combined", "combined-lo-80", "combined-hi-80", "combined-q-0.5"]


def each_time(frame, change):
    return frame.assign(**{name: change(frame[name]) for name in ("ds", "cutoff") if name in frame})


KINDS = {
    "pandas": lambda frame: frame,
    "nullable and categorical": lambda frame: frame.convert_dtypes().astype({"unique_id": "category"}),
    "zoned": lambda frame: each_time(frame, lambda times: times.dt.tz_localize("CET")),
    "periods": lambda frame: each_time(frame, lambda times: times.dt.to_period("D")),
    "date objects": lambda frame: each_time(frame, lambda times: times.dt.date),
    "text": lambda frame: each_time(frame, lambda times: times.astype(str)),
    "indexed": lambda frame: frame.set_index(["unique_id", "ds"]),
    "polars": pl.from_pandas,
    "polars dates": lambda frame: pl.from_pandas(frame).cast({"ds": pl.Date, "unique_id": pl.Categorical}),
    "pyarrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "lists": lambda frame: frame.to_dict("list"),
    "arrays": lambda frame: {name: column.to_numpy() for name, column in frame.items()},
    "Series": dict,
}


@pytest.fixture(params=["library", "client", "client without pyarrow"])
def entry_point(request, monkeypatch):
    if request.param == "client without pyarrow":
        monkeypatch.setattr(table_calls, "_can_use_parquet", lambda: False)
    return horizonless.combine if request.param == "library" else request.getfixturevalue("client").combine


def floats(column):
    return np.array(column.to_pylist() if hasattr(column, "to_pylist") else list(column), dtype=float)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_frame_in_and_the_same_kind_out_with_the_routes_numbers(entry_point, kind):
    cv, future = kind(CV), kind(FUTURE)
    result = entry_point(cv, future=future, intervals=[80], quantiles=[0.5], champion="b", weights=True)
    assert (type(result.frame), type(result.future), result.experts) == (type(cv), type(future), EXPERTS)
    found = [np.append(floats(result.frame[name]), floats(result.future[name])) for name in NEW]
    np.testing.assert_array_equal(found, EXPECTED)
    np.testing.assert_array_equal(floats(result.weights["a"]), floats(REPLY["weights"]["a"]))
    assert vars(result.scores.champion) == REPLY["scores"]["champion"]
    if isinstance(cv, pd.DataFrame):
        pd.testing.assert_frame_equal(result.frame.drop(columns=NEW), kind(CV))
        pd.testing.assert_frame_equal(result.future.drop(columns=[*NEW, "cutoff"]), future)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_last_weeks_future_can_be_appended_to_the_table(entry_point, kind):
    cv, outcomes = CV.dropna(subset="y"), WHOLE.y[IS_FUTURE].tolist()
    issued = entry_point(kind(cv), kind(FUTURE), intervals=[80]).future
    assert list(issued["cutoff"]) == list(kind(DATED[IS_FUTURE])["cutoff"]) or kind is KINDS["polars dates"]
    if isinstance(issued, pd.DataFrame):
        again = entry_point(pd.concat([kind(cv), issued.assign(y=outcomes)]), intervals=[80]).frame
        pd.testing.assert_frame_equal(again[NEW[:3]][len(cv) :], issued[NEW[:3]])


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_weights_come_beside_each_rows_keys(entry_point, kind):
    found = entry_point(kind(CV), kind(FUTURE)).weights_frame
    assert type(found) is type(kind(CV))
    assert list(getattr(found, "column_names", getattr(found, "columns", found))) == [
        "unique_id",
        "ds",
        "cutoff",
        *EXPERTS,
        "offset",
    ]
    np.testing.assert_array_equal(
        [floats(found[name]) for name in ("b", "offset")], [floats(REPLY["weights"]["b"]), floats(REPLY["offset"])]
    )
    assert [str(each) for each in found["unique_id"]] == [*CV.unique_id, *FUTURE.unique_id]


def test_pending_rows_of_the_table_get_their_cutoffs_and_weights_too(entry_point):
    both = pd.concat([CV.dropna(subset="y"), FUTURE])
    assert entry_point(both).frame.cutoff.equals(DATED.cutoff[both.index])
    weights = entry_point(both, only_pending=True, weights=True).weights_frame
    assert weights[["ds", "cutoff"]].equals(DATED[IS_FUTURE][["ds", "cutoff"]].reset_index(drop=True))


def test_keywords_name_the_columns(entry_point):
    frame = CV.rename(columns={"y": "sales", "ds": "day", "cutoff": "made", "a": 7})
    frame = frame.assign(
        shop=frame.unique_id != "s0",
        item=frame.pop("unique_id") == "s2",
        region="x",
        note="",
        b_err=frame.b - frame.sales,
    )
    keywords = {"outcome": "sales", "time": "day", "cutoff": "made", "series": ["shop", "item"], "group": "region"}
    result = entry_point(frame, **keywords, delay=timedelta(days=1), prior={7: 2}, loss="pinball", quantile=0.7)
    expected = combine(
        **request_of(NUMBERED[~IS_FUTURE], delay=1, prior={"a": 2}, loss={"type": "pinball", "quantile": 0.7})
    )
    np.testing.assert_array_equal(result.frame["combined"], floats(expected["forecast"]))
    assert result.left_out == {"note": "empty", "b_err": "a forecast's error"}
    assert entry_point(result.frame, **keywords).left_out["combined"] == "an earlier result"


def test_names_may_come_as_an_index_or_an_array(entry_point):
    result = entry_point(CV, experts=CV.columns[3:5], series=np.array(["unique_id"]))
    pd.testing.assert_frame_equal(result.frame, entry_point(CV, experts=["a", "b"]).frame)


@pytest.mark.parametrize("index", [lambda days: days, lambda days: days.to_period()])
def test_a_date_index_is_the_time(entry_point, index):
    rows = table(series=1, leads=1)[[*EXPERTS, "y"]]
    shuffled = rows.set_index(index(pd.date_range("2024-01-01", periods=len(rows)))).sample(frac=1, random_state=0)
    assert entry_point(shuffled).frame["combined"].sort_index().tolist() == entry_point(rows).frame["combined"].tolist()


def test_only_pending_keeps_the_rows_with_no_outcome(entry_point):
    whole, result = entry_point(CV, FUTURE), entry_point(CV, FUTURE, only_pending=True)
    pd.testing.assert_frame_equal(result.frame, whole.frame[CV.y.isna()])
    pd.testing.assert_frame_equal(result.future, whole.future)


WIDE = with_levels(table(absent=0))
HUB = (
    WIDE.melt(["unique_id", "ds", "cutoff", "level", "y"], var_name="model_id")
    .astype({"level": str})
    .assign(output_type="quantile")
)
HUB = pd.concat([HUB[:5].assign(output_type="pmf", level="large_increase"), HUB], ignore_index=True)
LEAD_1 = CV[::3].drop(columns="cutoff").rename(columns={"ds": "date"})
LONG = {"model": "model_id", "value": "value", "level": "level"}


@pytest.mark.parametrize("kind", ["pandas", "polars", "pyarrow", "lists"])
def test_a_hubs_long_form_is_combined_as_the_wide_one(entry_point, kind):
    result = entry_point(KINDS[kind](HUB), **LONG)
    assert floats(result.frame["combined"]).tolist() == combine(**request_of(WIDE))["forecast"]
    assert floats(result.frame["y"]).tolist() == WIDE.y.tolist()
    assert (result.experts, result.rows_left_out) == (EXPERTS, 5)
    assert entry_point(KINDS[kind](HUB), **LONG, experts=["d", "a"]).experts == ["d", "a"]


@pytest.mark.parametrize(
    ("frame", "keywords", "cause"),
    [
        (CV, {"outcome": "sales"}, "no column 'sales'.*'unique_id'"),
        (CV, {"experts": ["a", "y"]}, "another role"),
        (CV, {"future": FUTURE.drop(columns="a")}, "future has no column 'a'"),
        (CV, {"intervals": [0.8]}, "percentage"),
        (CV.assign(actual=CV.y), {}, "'actual' equals the outcome"),
        (CV.assign(y="soon"), {}, "'y': 'soon' is not a finite number"),
        (CV.assign(unique_id=CV.unique_id.mask(CV.index == 4)), {}, "row 4.*'unique_id' is empty"),
        (CV.drop(columns=["cutoff", "unique_id"]).rename(columns={"ds": "date"}), {}, "series=.*cutoff="),
        (CV.drop(columns="cutoff")[::3], {"future": FUTURE.assign(cutoff=CV.ds.max())}, "cutoff=None"),
        (CV.rename(columns={"a": "combined"}), {"experts": ["combined"]}, "overwrite"),
        (CV[:0], {}, "no rows"),
        (CV[["y", "ds"]], {}, "No column is left"),
        (pd.concat([HUB, HUB[-1:]]), LONG, "already has a forecast"),
        (HUB.assign(y=HUB.y + (HUB.index == 9)), LONG, "outcome differs"),
        ({"y": [1, 2], "a": [1]}, {}, "differ in length"),
        ([1, 2], {}, "is no table"),
    ],
)
def test_bad_frames_get_a_message_that_names_the_cause(entry_point, frame, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        entry_point(frame, **keywords)


def test_dates_that_rise_in_step_need_no_name(entry_point):
    assert entry_point(LEAD_1).frame.combined.equals(entry_point(LEAD_1, time="date").frame.combined)


def test_options_may_be_numpys(entry_point):
    result = entry_point(CV, intervals=[np.int64(80)], delay=np.timedelta64(2, "D"), outcome_range=(0, np.inf))
    assert result.frame.equals(entry_point(CV, intervals=[80], delay="P2D", outcome_range=[0, None]).frame)


@pytest.mark.parametrize("keywords", [{"intervals": [True]}, {"delay": True}, {"prior": {"a": True}}])
def test_a_boolean_is_no_number(entry_point, keywords):
    with pytest.raises(ValueError, match="takes numbers"):
        entry_point(CV, **keywords)


def test_a_whole_float_is_a_count_and_a_missing_value_is_no_number(entry_point):
    assert entry_point(CV, delay=2.0).frame.equals(entry_point(CV, delay=2).frame)
    with pytest.raises(ValueError, match="outcome_range"):
        entry_point(CV, outcome_range=(0, pd.NA))


def test_a_refusal_names_a_row_of_the_future_and_survives_pickling():
    with pytest.raises(horizonless.Refusal, match="row 0 of future") as caught:
        horizonless.combine(CV, FUTURE.assign(ds=CV.ds.min()))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), vars(copy)) == (str(caught.value), vars(caught.value))


def test_a_result_prints_as_a_short_table():
    many = CV.assign(**{f"more\x1b{place}": CV.a + place for place in range(1, 40)})
    printed = repr(horizonless.combine(many, intervals=[80], champion="b"))
    reading, scores = printed.split("\n\n")
    assert len(scores.splitlines()) < 25
    assert re.match(
        r"(?s)Outcome: y .*\nSeries: unique_id .*, 3 series\n.*\nExperts \(43\): a, .*\nLeft out: ", reading
    )
    assert ("Against b: " in printed, "33 more experts" in printed, "\x1b" in printed) == (True, True, False)


@pytest.mark.parametrize(
    ("frame", "keywords"), [(CV, {"future": FUTURE, "intervals": [80, 95]}), (HUB, LONG), (CV[["a", "y"]], {})]
)
def test_a_result_draws_itself(entry_point, frame, keywords, tmp_path):
    figure = entry_point(frame, only_pending=True, **keywords).plot()
    if entry_point is horizonless.combine:
        figure.savefig(tmp_path / "plot.png")
    assert len(figure.axes) == 2 + (3 if "unique_id" in frame else 1)
    assert len(figure.axes[0].collections) == len(keywords.get("intervals", "x" if keywords else ""))
    assert np.isfinite(figure.axes[0].lines[0].get_ydata()).sum() > 10


def test_a_prior_must_name_its_experts():
    with pytest.raises(ValueError, match="by name"):
        horizonless.combine(CV, prior=[1, 1, 5, 1])
