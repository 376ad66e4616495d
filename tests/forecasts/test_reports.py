"""Scores by series, lead and cutoff; and what is said of a champion."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import horizonless
from horizonless.cli import main
from tests.forecasts.tables import EXPERTS, table

pytestmark = pytest.mark.filterwarnings("ignore::horizonless_client.HorizonlessWarning")

CV = table(series=4).assign(y=lambda each: each.y.mask(each.ds > 14))
RESULT = horizonless.combine(CV, champion="a")
FIGURES = ["rows", "mean_loss", "wape", "bias"]


def by_definition(frame, keys):
    frame = frame.assign(average=frame[EXPERTS].mean(axis=1), lead=frame.ds - frame.cutoff).dropna(subset="y")
    long = frame.melt([*keys, "y"], ["combined", "average", *EXPERTS], "model").eval("error = value - y")
    sums = long.assign(
        rows=long.error.notna(), loss=long.error**2, miss=abs(long.error), size=abs(long.y).mask(long.error.isna())
    )
    sums = sums.groupby([*keys, "model"]).sum()
    return sums.assign(mean_loss=sums.loss / sums.rows, wape=sums.miss / sums["size"], bias=sums.error / sums["size"])[
        FIGURES
    ]


@pytest.mark.parametrize("by", ["series", "lead", "cutoff", ["lead", "series"], ["series", "lead", "cutoff"]], ids=str)
@pytest.mark.parametrize("combine", [horizonless.combine, horizonless.local_client().combine])
def test_scores_follow_their_definition(by, combine):
    keys = [each.replace("series", "unique_id") for each in ([by] if isinstance(by, str) else by)]
    found = combine(CV, only_pending=True).scores_frame(by=by)
    assert list(found.columns) == [*keys, "model", *FIGURES]
    pd.testing.assert_frame_equal(found.set_index([*keys, "model"]).sort_index(), by_definition(RESULT.frame, keys))


def test_keys_keep_the_tables_own_names_and_types():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(CV.cutoff, "D")
    own = CV.assign(store=7, item=CV.unique_id, origin=days, date=days + pd.to_timedelta(CV.ds - CV.cutoff, "D"))
    frame = pl.from_pandas(own.drop(columns=["unique_id", "ds", "cutoff"]))
    found = horizonless.combine(frame, series=["store", "item"]).scores_frame(["series", "cutoff"])
    assert found[:, :3].schema == frame["store", "item", "origin"].schema
    leads = horizonless.combine(CV.drop(columns="cutoff").assign(horizon=CV.ds - CV.cutoff), lead="horizon")
    assert leads.scores_frame("lead").equals(RESULT.scores_frame("lead").rename(columns={"lead": "horizon"}))


def test_a_table_with_no_keys_or_no_outcomes():
    columns = {"y": [1.0, 2.0, 3.0], "m": [2.0, 3.0, 4.0], "n": [1.5, 2.0, 2.0]}
    assert horizonless.combine(columns).scores_frame()["model"] == ["combined", "average", "m", "n"]
    assert horizonless.combine(columns).scores_frame("cutoff")["row"] == [0] * 4 + [1] * 4 + [2] * 4
    assert len(horizonless.combine(CV.assign(y=np.nan)).scores_frame("lead")) == 0
    with pytest.raises(ValueError, match="'series', 'lead' or 'cutoff'"):
        RESULT.scores_frame("unique_id")


@pytest.mark.parametrize(("flags", "by"), [([], "series"), (["--scores-by", "cutoff,lead"], ["cutoff", "lead"])])
def test_the_command_writes_them(tmp_path, flags, by):
    CV.to_csv(source := tmp_path / "cv.csv", index=False)
    assert (
        CliRunner().invoke(main, ["combine", str(source), "--scores", str(tmp_path / "s.csv"), *flags]).exit_code == 0
    )
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "s.csv"), RESULT.scores_frame(by), check_dtype=False)
    for wrong in (["--scores", str(source)], ["--scores-by", "lead"], ["--scores", "s.txt"]):
        assert CliRunner().invoke(main, ["combine", str(source), *wrong]).exit_code == 2


def test_the_route_gives_them(http):
    found = http.post("/v1/combine/table?scores_by=series", data=CV.to_csv(index=False)).json["scores_by"]
    expected = RESULT.scores_frame()
    assert (found["series"], found["wape"]) == (expected.unique_id.tolist(), pytest.approx(expected.wape.tolist()))


def test_the_champions_counts():
    both = RESULT.frame.dropna(subset=["y", "a"])
    gains, champion = (both.a - both.y) ** 2 - (both.combined - both.y) ** 2, RESULT.scores.champion
    by_series, by_cutoff = (gains.groupby(both[key]).sum() for key in ("unique_id", "cutoff"))
    assert (champion.series_better, champion.series) == ((by_series > 0).sum(), 4)
    assert (champion.cutoffs_better, champion.cutoffs) == ((by_cutoff > 0).sum(), 14)


def test_the_verdict_names_its_loss_and_says_when_wape_disagrees():
    random = np.random.default_rng(0)
    sales = pd.DataFrame({"y": 5.0 * (random.random(900) < 0.3), "median": 0.0, "mean": 1.5, "rough": 1.2})
    printed = str(horizonless.combine(sales, champion="median"))
    assert [x for x in ("better, by square loss", "WAPE disagrees", "--loss absolute") if x not in printed] == []
    assert "WAPE disagrees" not in str(horizonless.combine(CV, champion="d"))


def test_a_product_that_never_sold_does_not_decide_the_ratio_or_fill_the_picture():
    frame = table(series=20, cutoffs=30, absent=0)
    unsold = frame.assign(unique_id="un" + frame.unique_id, y=0.0, a=0.0, b=0.01, c=0.02, d=0.03)
    alone, both = (horizonless.combine(x, champion="a") for x in (frame, pd.concat([frame, unsold[: len(frame) // 4]])))
    assert both.scores.champion.ratio == pytest.approx(alone.scores.champion.ratio, abs=0.1)
    assert both.scores.champion.series > alone.scores.champion.series
    names = max(([label.get_text() for label in axes.get_yticklabels()] for axes in both.plot().axes), key=len)
    assert [name for name in names if name.startswith("un")] == []


def test_the_picture_names_the_series_that_gained_and_lost_most():
    frame = table(series=20, cutoffs=30, absent=0)
    frame["a"] += (frame.y - frame.a) * frame.unique_id.map({"s7": 0.9, "s13": -9}).fillna(0)
    figure = horizonless.combine(frame, champion="a").plot()
    figure.savefig(io.BytesIO())
    names = max(([label.get_text() for label in axes.get_yticklabels()] for axes in figure.axes), key=len)
    assert (len(names), names[0].split()[0], names[-1].split()[0]) == (12, "s13", "s7")


WHOLE = table(absent=0, cutoffs=24, leads=4)
AHEAD = WHOLE.ds - WHOLE.cutoff
KEPT = {
    "some cutoffs lack their first": (WHOLE.cutoff % 3 > 0) | (AHEAD > 1),
    "a time that no row has": (WHOLE.cutoff % 4 == 0) & ((WHOLE.cutoff % 8 > 0) | (AHEAD > 1)),
    "one series lacks the middle": (WHOLE.unique_id != "s1") | (AHEAD != 2),
    "all start at the third": AHEAD > 2,
}
CALENDARS = {
    "counts": np.arange(30),
    "tens": 10 * np.arange(30),
    **{
        x: pd.date_range("2023-11-06", periods=30, freq=x)
        for x in ("15min", "h", "bh", "D", "B", "W", "4W", "MS", "ME")
    },
    **{x: pd.date_range("2019-11-06", periods=30, freq=x) for x in ("QS", "QE", "YS")},
}


@pytest.mark.parametrize("calendar", CALENDARS.values(), ids=CALENDARS)
@pytest.mark.parametrize("kept", KEPT.values(), ids=KEPT)
def test_a_lead_is_the_distance_from_the_cutoff(kept, calendar):
    result = horizonless.combine(WHOLE.assign(ds=calendar[WHOLE.ds], cutoff=calendar[WHOLE.cutoff])[kept])
    expected = ((result.frame.a - result.frame.y) ** 2).groupby(AHEAD[kept]).agg(["mean", "size"])
    found = result.scores_frame("lead").query("model == 'a'")
    assert found.lead.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found.mean_loss, expected["mean"])
    assert {score.lead: score.rows for score in result.scores.by_lead} == expected["size"].to_dict()


def leads_of(frame):
    return {score.lead: score.rows for score in horizonless.combine(frame).scores.by_lead}


def test_leads_where_the_distance_alone_would_mislead():
    expected = AHEAD.value_counts().to_dict()

    def dated(days):
        return WHOLE.assign(**{x: pd.Timestamp("2024-01-01") + pd.to_timedelta(days(WHOLE[x]), "D") for x in TIMES})

    assert leads_of(dated(lambda weeks: 7 * weeks + WHOLE.unique_id.str[1].astype(int))) == expected
    uneven = np.random.default_rng(0).uniform(1, 9, 30).cumsum()
    assert leads_of(dated(lambda steps: uneven[steps])) == expected
    months = pd.date_range("2022-01", periods=30, freq="MS")
    assert (
        leads_of(WHOLE.assign(ds=months[WHOLE.ds], cutoff=months[WHOLE.cutoff + 1] + pd.Timedelta("26D"))) == expected
    )
    apart = WHOLE[WHOLE.cutoff % 8 == 0]
    assert leads_of(apart.rename(columns={"cutoff": "fold"})) == dict.fromkeys([1, 2, 3, 4], 9)


TIMES = ["ds", "cutoff"]


def test_an_expert_named_as_a_baseline_has_a_row_of_its_own():
    result = horizonless.combine(WHOLE.rename(columns={"a": "average", "b": "average (expert)", "c": "median"}))
    scores = result.scores_frame("lead")
    assert not scores.duplicated(["lead", "model"]).any()
    assert scores.mean_loss[scores.model == "average"].mean() == pytest.approx(result.scores.average.mean_loss)
    assert "median (expert)" in str(result)


@pytest.mark.parametrize(
    ("series", "by", "titles"),
    [
        (["lead"], ["series", "lead"], ["lead_", "lead"]),
        (["lead"], ["lead", "series"], ["lead", "lead_"]),
        (["model", "model_"], ["series"], ["model_", "model__"]),
    ],
)
def test_a_series_column_named_like_another_key_is_not_lost(series, by, titles):
    labels = {name: CV.unique_id + name for name in series}
    scores = horizonless.combine(CV.drop(columns="unique_id").assign(**labels), series=series).scores_frame(by)
    assert list(scores.columns) == [*titles, "model", *FIGURES]
    for name in series:
        assert set(scores[name + "_"]) == set(labels[name])


@pytest.mark.parametrize(("series", "dividers"), [(3, 0), (12, 0), (13, 1)])
def test_the_picture_has_a_gap_only_where_series_are_left_out_between_its_ends(series, dividers):
    frame = table(series=series, cutoffs=30, absent=0)
    unsold = frame[frame.unique_id == "s0"].assign(unique_id="unsold", y=0.0, a=0.0, b=0.01, c=0.02, d=0.03)
    figure = horizonless.combine(pd.concat([frame, unsold]), champion="a").plot()
    (heat_map,) = (axes for axes in figure.axes if axes.images)
    assert len(heat_map.lines) == dividers
