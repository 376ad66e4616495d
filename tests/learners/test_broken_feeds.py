"""A live `auto` beside a feed that breaks."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from horizonless import replay, step
from tests.learners import slow_learners
from tests.support import codes, forecast_data, observations_of, with_nulls

pytestmark = pytest.mark.filterwarnings("ignore::horizonless_client.HorizonlessWarning")

AUTO = {"algorithm": "auto"}
FAULTS = {
    "stuck at 0": lambda right, last: 0 * right,
    "far above": lambda right, last: 12 * right,
    "far below": lambda right, last: right / 12,
    "stale": lambda right, last: 0 * right + last,
    "as if in other units": lambda right, last: 2.5 * right,
}
SPELL = slice(60, 67)


def broken(fault, experts=4):
    forecasts, outcomes = forecast_data(80, experts)
    forecasts[SPELL, 0] = fault(forecasts[SPELL, 0], forecasts[59, 0])
    return forecasts, outcomes


def traced(forecasts, outcomes, strategy=AUTO, **timing):
    return replay(strategies=[strategy], forecasts=forecasts, outcomes=outcomes, trace=True, **timing)["results"][0]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("experts", [3, 4])
def test_a_broken_feed_counts_as_absent_and_is_named_while_it_lasts(fault, experts):
    forecasts, outcomes = broken(FAULTS[fault], experts)
    expected = traced(*broken(lambda right, last: np.nan, experts))["trace"]["forecast"]
    state = traced(forecasts[:59], outcomes[:59])["state"]
    for row in range(59, 70):
        reply = step(state=json.loads(json.dumps(state)), next_forecasts=forecasts[row], ticket=True)
        assert reply["forecast"] == pytest.approx(expected[row], rel=1e-12)
        named = [each for each in reply["warnings"] if "expert 0 says" in each["detail"] and fault in each["detail"]]
        assert (len(reply["warnings"]), len(named)) == ((1, 1) if 60 <= row < 67 else (0, 0))
        state = step(state=state, observations=[{"ticket": reply["ticket"], "outcome": outcomes[row]}])["state"]
    assert codes(replay(strategies=[AUTO], forecasts=forecasts, outcomes=outcomes)) == ["wild_value"]


def test_outcomes_bear_a_forecast_out_and_it_is_believed_the_next_time():
    forecasts, outcomes = forecast_data(80, 4)
    for spell in (slice(40, 43), slice(60, 62)):
        outcomes[spell] *= 6
        forecasts[spell, 0] *= 6
    weights = np.array(traced(forecasts, outcomes)["trace"]["probabilities"])[:, 0]
    assert np.flatnonzero(weights == 0).tolist() == [40]


def test_two_of_four_may_break_together():
    forecasts, outcomes = forecast_data(80, 4)
    forecasts[SPELL, :2] *= 12
    assert not np.array(traced(forecasts, outcomes)["trace"]["probabilities"])[SPELL, :2].any()


@pytest.mark.parametrize("factor", [0, -1, 12, 1 / 12])
def test_most_forecasters_may_break_together(factor):
    forecasts, outcomes = forecast_data(80, 12)
    emptied = forecasts.copy()
    emptied[SPELL, :7] = np.nan
    forecasts[SPELL, :7] *= factor
    expected = traced(emptied, outcomes)["trace"]["forecast"]
    assert traced(forecasts, outcomes)["trace"]["forecast"] == pytest.approx(expected, rel=1e-12)
    (warning,) = step(state=traced(forecasts[:60], outcomes[:60])["state"], next_forecasts=forecasts[60])["warnings"]
    assert ("expert 0 says" in warning["detail"], "and 2 more" in warning["detail"]) == (True, True)


@pytest.mark.parametrize("factor", [0, 1000])
def test_if_no_forecaster_is_sound_all_are_blended_with_a_warning(factor):
    forecasts, outcomes = forecast_data(80, 4)
    forecasts[SPELL] *= factor
    for row in (60, 63):
        reply = step(state=traced(forecasts[:row], outcomes[:row])["state"], next_forecasts=forecasts[row])
        assert reply["warnings"][0]["detail"].startswith("No forecast is sound")
        assert sum(reply["probabilities"]) == pytest.approx(1)
    (warning,) = replay(strategies=[AUTO], forecasts=forecasts, outcomes=outcomes)["warnings"]
    assert "Every feed looked broken in rounds 62, 63, 64, 65, 66 and 1 more" in warning["detail"]


def test_rounded_forecasts_that_repeat_by_chance_are_soon_left_alone():
    forecasts, outcomes = forecast_data(200, 4)
    weights = np.array(traced(forecasts.round(), outcomes)["trace"]["probabilities"])
    assert (forecasts[1:].round() == forecasts[:-1].round()).sum() > 50
    assert (weights[50:] > 0).all()


@pytest.mark.parametrize("algorithm", ["ml_poly", "adahedge"])
def test_the_published_learners_blend_every_forecast(algorithm):
    forecasts, outcomes = broken(FAULTS["far above"])
    rows = [dict(enumerate(row)) for row in forecasts.tolist()]
    slow = slow_learners.forecasts_of(slow_learners.build(range(4), algorithm), rows, outcomes, lambda row: row)
    result = traced(forecasts, outcomes, {"algorithm": algorithm})
    assert (result["trace"]["forecast"], result["state"]["version"]) == (pytest.approx(slow), 1)


@st.composite
def eventful_streams(draw):
    forecasts, outcomes = forecast_data(60, 4, draw(st.integers(0, 999)), draw(st.sampled_from([0, 0.1])))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(5, 55))
        expert = list(draw(st.sets(st.integers(0, 3), min_size=1)))
        spell, fault = slice(start, start + draw(st.integers(1, 5))), draw(st.sampled_from(list(FAULTS.values())))
        forecasts[spell, expert] = fault(forecasts[spell, expert], forecasts[start - 1, expert])
        if draw(st.booleans()):
            outcomes[spell] = fault(outcomes[spell], outcomes[start - 1]) + 0.5
    is_forecast = ~np.isnan(forecasts).all(axis=1)
    return forecasts[is_forecast], outcomes[is_forecast]


@given(eventful_streams(), st.sampled_from([0, 2]))
def test_it_follows_the_definition(stream, delay):
    rows = [{expert: x for expert, x in enumerate(row) if x is not None} for row in with_nulls(stream[0])]
    slow = slow_learners.forecasts_of(slow_learners.Auto(range(4)), rows, stream[1], lambda row: max(row - delay, 0))
    assert traced(*stream, delay=delay)["trace"]["forecast"] == pytest.approx(slow, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_late_tickets_agree_with_a_backtest(fault):
    (forecasts, outcomes), issued = broken(fault), []
    state = step(strategy=AUTO, experts=4)["state"]
    for row in range(70):
        late = [{"ticket": issued[row - 3]["ticket"], "outcome": outcomes[row - 3]}] if row > 2 else []
        issued.append(step(state=state, observations=late, next_forecasts=forecasts[row], ticket=True))
        state = issued[-1]["state"]
    expected = traced(forecasts[:70], outcomes[:70], delay=2)["trace"]["forecast"]
    assert [each["forecast"] for each in issued] == pytest.approx(expected, rel=1e-9)


def test_a_state_with_no_feeds_starts_to_watch_them():
    forecasts, outcomes = broken(FAULTS["far above"])
    new = traced(forecasts[:50], outcomes[:50])["state"]
    old = {name: value for name, value in new.items() if name != "feeds"} | {"version": 1}
    reply = step(
        state=old, observations=observations_of(forecasts[50:60], outcomes[50:60]), next_forecasts=forecasts[60]
    )
    assert (reply["state"]["version"], reply["probabilities"][0]) == (4, 0)


def test_the_watch_follows_experts_that_come_and_go():
    forecasts, outcomes = broken(FAULTS["stuck at 0"])
    named = [dict(zip("mnop", row, strict=True)) for row in forecasts.tolist()]
    seen = [{"forecasts": row, "outcome": outcome} for row, outcome in zip(named[:60], outcomes, strict=False)]
    state = step(strategy=AUTO, observations=seen, remove=["p"], experts=["a"])["state"]
    reply = step(state=state, experts=["b"], next_forecasts=named[60] | {"a": named[60]["n"], "p": None})
    assert [name for name in "amno" if not reply["probabilities"][name]] == ["m"]


@pytest.mark.parametrize("fault", ["stuck at 0", "far above", "far below"])
def test_every_outage_is_seen_in_a_noisy_series(fault):
    random = np.random.default_rng(0)
    outcomes = 100 * random.lognormal(0, 0.1, 100)
    forecasts = outcomes[:, None] * random.lognormal(0, [0.1, 0.3, 0.3, 0.3], (100, 4))
    for start in (30, 55, 80):
        forecasts[start : start + 4, 0] = FAULTS[fault](forecasts[start : start + 4, 0], forecasts[start - 1, 0])
    weights = np.array(traced(forecasts, outcomes)["trace"]["probabilities"])[:, 0]
    assert np.flatnonzero(weights == 0).tolist() == [start + day for start in (30, 55, 80) for day in range(4)]
