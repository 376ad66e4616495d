import json

import numpy as np
import pandas as pd
import pytest

from horizonless.forecasts.routes.combine import COMBINE
from tests.forecasts.tables import combine, request_of, table
from tests.support import SHARED_DATA, close_to, codes, needs_shared_data, refusal

ONE_SERIES = table(series=1, cutoffs=30, leads=1).drop(columns=["unique_id", "ds", "cutoff"])
DAYS = pd.date_range("2024-03-20", periods=30)
SMALL = {"forecasts": {"a": [1, 2, 3], "b": [2, None, 4]}, "outcomes": [1, 2, None]}


def forecast(frame=ONE_SERIES, **more):
    return combine(**request_of(frame, **more))["forecast"]


@pytest.mark.parametrize(("update_every", "delay"), [(1, 0), (1, 2), (4, 0), (4, 3)])
def test_without_cutoffs_a_row_knows_what_it_would_in_a_replay(update_every, delay):
    timing = {"update_every": update_every, "delay": delay}
    before, after = (
        forecast(**timing),
        forecast(ONE_SERIES.assign(y=ONE_SERIES.y + 2 * (ONE_SERIES.index == 9)), **timing),
    )
    first_to_know = next(row for row in range(30) if max(row - delay, 0) // update_every * update_every > 9)
    assert before[:first_to_know] == after[:first_to_know]
    assert before[first_to_know] != after[first_to_know]
    leads = combine(**request_of(ONE_SERIES, **timing))["scores"]["by_lead"]
    assert [each["rows"] for each in leads] == np.bincount((np.arange(30) - delay) % update_every).tolist()


@pytest.mark.parametrize("update_every", [4, 6])
def test_blocks_keep_to_a_delay_in_hours_when_a_night_releases_many_outcomes_at_once(update_every):
    hours = pd.date_range("2024-01-01", periods=24 * 5, freq="h")
    hours = hours[(hours.hour >= 7) & (hours.hour < 22)]
    frame = table(series=1, cutoffs=len(hours), leads=1).drop(columns=["unique_id", "ds", "cutoff"])
    timing = {"times": hours.strftime("%Y-%m-%dT%H:%M").tolist(), "delay": "PT12H", "update_every": update_every}
    # Each row is forecast at the time before its own.
    due = np.append(0, hours.searchsorted(hours[:-1] - pd.Timedelta("12h"), side="right"))
    known = due // update_every * update_every
    before = np.array(forecast(frame, **timing))
    for row in range(10, 55):
        after = np.array(forecast(frame.assign(y=frame.y + 2 * (frame.index == row)), **timing))
        assert np.array_equal(before != after, known > row)


@pytest.mark.parametrize(
    "times",
    [
        DAYS.strftime("%Y-%m-%d"),
        DAYS.tz_localize("UTC").tz_convert("CET").map(pd.Timestamp.isoformat),
        DAYS.strftime("%Y-%m-%dT06:00Z"),
    ],
)
@pytest.mark.parametrize("duration", ["P2D", "PT48H", "P1DT1H"])
def test_dates_and_durations_are_as_counts(times, duration):
    assert forecast(times=list(times), delay=duration) == forecast(delay=2)
    with_cutoffs = forecast(ONE_SERIES[1:], times=list(times[1:]), cutoffs=list(times[:-1]), delay=duration)
    assert with_cutoffs == forecast(ONE_SERIES[1:], delay=2)


def test_a_pending_row_with_no_cutoff_takes_its_series_latest_outcome():
    frame = table(leads=1).assign(y=lambda each: each.y.mask(each.ds > np.where(each.unique_id == "s0", 11, 12)))
    latest = frame.cutoff.mask(frame.y.isna(), np.where(frame.unique_id == "s0", 11, 12))
    unsaid = [
        None if pending else cutoff for pending, cutoff in zip(frame.y.isna(), frame.cutoff.tolist(), strict=True)
    ]
    assert forecast(frame, cutoffs=unsaid) == forecast(frame.assign(cutoff=latest))


def test_an_expert_with_prior_0_is_scored_and_nothing_else():
    without = combine(**request_of(ONE_SERIES.drop(columns="a"), weights=True, quantiles=[0.9]))
    reply = combine(**request_of(ONE_SERIES, prior={"a": 0}, weights=True, quantiles=[0.9]))
    assert reply["scores"]["experts"].pop("a")["ratio"] > 0
    assert set(reply["weights"].pop("a")) == {0}
    assert reply == without


def test_a_prior_rules_at_first_and_evidence_in_the_end():
    weights = combine(**request_of(table(series=1, cutoffs=300, leads=1, absent=0), prior={"d": 1000}, weights=True))[
        "weights"
    ]["d"]
    assert (weights[0] > 0.9, weights[-1] < 0.2) == (True, True)


def test_the_offset_removes_a_shared_bias_and_can_be_turned_off():
    biased = table(cutoffs=200, absent=0).assign(y=lambda each: each.y * 1.5)
    assert combine(**request_of(biased))["scores"]["combined"]["ratio"] < 0.5
    assert combine(**request_of(biased, offset=False, weights=True))["offset"] == close_to([0.0] * len(biased))


def test_setting_aside_can_be_turned_off():
    request = {"forecasts": {"a": [1], "b": [2], "c": [9000]}, "outcomes": [None], "weights": True}
    assert (combine(**request)["weights"]["c"], codes(combine(**request))) == ([0], ["wild_value", "short_history"])
    assert combine(**request, set_aside=False)["weights"]["c"][0] > 0.2


def test_the_default_range_follows_what_is_known():
    falling = pd.DataFrame({"a": [0.9] * 60 + [0.01] * 3, "y": [0.0] * 61 + [-1, 0]})
    assert forecast(falling, outcome_range=[None, None])[60] < 0 == forecast(falling)[60] == forecast(falling)[61]
    assert forecast(falling)[62] < 0
    events = pd.DataFrame({"a": [0.1] * 60 + [0.99], "y": [1.0] * 61})
    reply = combine(**request_of(events, quantiles=[0.9]))
    assert reply["forecast"][60] == 1 < reply["quantiles"][0]["values"][60]
    assert forecast(events.assign(y=0.9))[60] > 1
    assert set(forecast(outcome_range=[5, 6])) == {6}


@pytest.mark.parametrize(
    ("least", "others", "has_floor"), [(0, 0.01, True), (0.001, 0.01, True), (-1, 0.01, False), (0, -0.01, False)]
)
def test_one_model_below_zero_does_not_lift_the_floor_and_most_models_or_an_outcome_do(least, others, has_floor):
    sales = np.tile([least, 2.0], 30)
    rows = pd.DataFrame({"a": [*sales, -0.5], "b": [1.0] * 60 + [others], "c": [1.1] * 60 + [others]})
    assert (forecast(rows.assign(y=[*sales, 0]))[60] >= 0) == has_floor


def test_only_pending_keeps_the_rows_with_no_outcome():
    request = request_of(
        ONE_SERIES.assign(y=ONE_SERIES.y.mask(ONE_SERIES.index % 14 == 1)), weights=True, quantiles=[0.5]
    )
    whole, reply = combine(**request), combine(**request, only_pending=True)
    assert (reply["rows"], reply["scores"]) == ([1, 15, 29], whole["scores"])
    for columns in (lambda r: r["forecast"], lambda r: r["weights"]["b"], lambda r: r["quantiles"][0]["values"]):
        assert columns(reply) == columns(whole)[1::14]


def test_with_no_outcome_there_are_no_scores_and_no_quantiles():
    reply = combine(forecasts={"a": [1, None], "b": [3, None]}, outcomes=[None, None], quantiles=[0.5])
    assert (reply["forecast"], reply["scores"], reply["quantiles"][0]["values"]) == ([2, None], None, [None, None])
    assert codes(reply) == ["short_history"]


@pytest.mark.parametrize(
    ("fields", "code", "field"),
    [
        ({"series": [1, 2]}, "inconsistent_request", "/series"),
        ({"forecasts": {"a/b": [1]}}, "inconsistent_request", "/forecasts/a~1b"),
        ({"times": [1, 2, 1]}, "inconsistent_request", "/times/2"),
        ({"times": [1, 2, 3], "cutoffs": [0, 2, 2]}, "inconsistent_request", "/cutoffs/1"),
        ({"times": [1, 2, 3], "cutoffs": [0, None, 2]}, "inconsistent_request", "/cutoffs/1"),
        ({"times": [1, 2, 3], "cutoffs": [0, 1, 2], "update_every": 2}, "inconsistent_request", "/update_every"),
        ({"cutoffs": [0, 1, 2]}, "inconsistent_request", "/cutoffs"),
        ({"times": ["2024-01-01", "2024-01-02T00:00Z", "2024-01-03"]}, "inconsistent_request", "/times/1"),
        ({"times": [1, 2, 3], "cutoffs": ["2024-01-01"] * 3}, "inconsistent_request", "/cutoffs/0"),
        ({"times": ["2024-01-01", "2024-01-02", "3/1/24"]}, "invalid_request", "/times/2"),
        ({"series": [1, 1, 1], "groups": [1, 1, 2]}, "inconsistent_request", "/groups/2"),
        ({"levels": [0.1] * 3, "quantiles": [0.5]}, "inconsistent_request", "/quantiles"),
        ({"delay": "P2D"}, "inconsistent_request", "/delay"),
        ({"delay": "P1M"}, "invalid_request", "/delay"),
        ({"loss": {"type": "log"}}, "unsupported", "/loss"),
        ({"prior": {"c": 1}}, "inconsistent_request", "/prior"),
        ({"prior": {"a": 0, "b": 0}}, "inconsistent_request", "/prior"),
        ({"champion": "c"}, "inconsistent_request", "/champion"),
        ({"outcome_range": [1, 0]}, "inconsistent_request", "/outcome_range"),
        ({"outcomes": [1, 1e200, 1]}, "unsupported", "/outcomes/1"),
    ],
)
def test_refusals(fields, code, field):
    refused = refusal(combine, **SMALL | fields)
    assert (refused.code, refused.errors[0][0]) == (code, field)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"series": [1, 2]}, "row 2"),
        ({"forecasts": {"a/b": [1]}}, "row 1"),
        ({"times": [1, 2, 1]}, "row 0"),
        ({"times": [1, 2, 3], "cutoffs": [0, 2, 2]}, "set delay"),
        ({"prior": {"c": 1}}, "'c'"),
        ({"champion": "c"}, "'c'"),
    ],
)
def test_a_refusal_names_what_its_field_cannot(fields, named):
    assert named in refusal(combine, **SMALL | fields).detail


def test_a_table_that_is_too_large_is_told_how_to_split(http):
    rows = 600_000
    table = {"forecasts": {"a": [1] * rows, "b": [2] * rows}, "outcomes": [1] * rows}
    for response in (
        http.post("/v1/combine", data=json.dumps(table, separators=(",", ":"))),
        http.post("/v1/combine", data=b" " * 5_000_000),
    ):
        assert response.json["code"] in ("too_much_work", "too_large")
        assert ("by groups" in response.json["detail"], "in-process" in response.json["detail"]) == (True, True)


@needs_shared_data
@pytest.mark.parametrize("path", sorted(SHARED_DATA.glob("tables/*.csv.gz")), ids=lambda path: path.name)
def test_a_real_table_fits_in_one_request_and_beats_ml_poly(http, path):
    rival = pd.read_csv(SHARED_DATA / "benchmark.csv", index_col="file").rival[f"tables/{path.name}"]
    request = request_of(pd.read_csv(path), weights=True, quantiles=[0.025, 0.1, 0.9, 0.975])
    assert http.post("/v1/combine", data=json.dumps(request)).json["scores"]["combined"]["ratio"] < rival


def test_the_example_reaches_the_intervals_and_the_best_blend():
    reply = combine(**COMBINE.example)
    assert reply["quantiles"][0]["values"][-1] < reply["forecast"][-1]
    assert reply["scores"]["best_blend"]["ratio"] < 1
