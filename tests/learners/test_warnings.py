"""Answers that are valid, yet probably not what the caller meant."""

import json

import numpy as np
import pytest

from horizonless import replay, step
from horizonless.server.endpoints.json_routes import _next_request_bytes
from horizonless_client import HorizonlessWarning
from tests.support import codes, forecast_data, observations_of

AUTO = {"algorithm": "auto"}


def later_rmse(forecasts, outcomes, start):
    reply = replay(strategies=[AUTO], forecasts=forecasts, outcomes=outcomes, trace=True)
    errors = np.array(reply["results"][0]["trace"]["forecast"]) - outcomes
    return np.sqrt(np.mean(errors[start:] ** 2)), codes(reply)


@pytest.mark.parametrize("row", [0, 1, 5, 9, 10, 11, 600])
@pytest.mark.parametrize("column", range(5))
def test_one_outlying_value_does_no_lasting_harm(row, column):
    table = np.column_stack(forecast_data(3000, 4))
    clean, no_codes = later_rmse(table[:, :4], table[:, 4], row + 1200)
    table[row, column] *= 10_000
    rmse, wild_codes = later_rmse(table[:, :4], table[:, 4], row + 1200)
    assert rmse <= 1.05 * clean
    assert (no_codes, wild_codes) == ([], ["wild_value"])


@pytest.mark.parametrize("spell", [slice(8, 12), slice(300, 302), slice(300, 305), slice(300, 324)], ids=str)
@pytest.mark.parametrize(("column", "factor"), [(0, 10_000), (0, 0), (3, 1000), (4, 1000)])
def test_a_spell_of_outlying_values_is_outlived(spell, column, factor):
    random = np.random.default_rng(0)
    table = 100 + random.normal(size=(1200, 1)).cumsum(axis=0) / 3 + random.normal(size=(1200, 5)) * [1, 2, 3, 4, 0]
    clean, _ = later_rmse(table[:, :4], table[:, 4], spell.stop + 200)
    table[spell, column] *= factor
    assert later_rmse(table[:, :4], table[:, 4], spell.stop + 200)[0] <= 1.15 * clean


def test_a_season_that_returns_is_not_outlying():
    forecasts, outcomes = forecast_data(1100, 4)
    scale = np.where(np.arange(1100) % 365 < 150, 1, 0.01)
    assert later_rmse(forecasts * scale[:, None], outcomes * scale, 0)[1] == []


@pytest.mark.parametrize(("unscored", "wild_row"), [(slice(10), 10), (slice(10), 11), (slice(10, 11), 3)])
def test_unscored_rounds_hide_no_outlying_value(unscored, wild_row):
    forecasts, outcomes = forecast_data(3000, 4)
    outcomes[unscored] = np.nan
    clean, no_codes = later_rmse(forecasts, outcomes, 1200)
    outcomes[wild_row] *= 10_000
    rmse, wild_codes = later_rmse(forecasts, outcomes, 1200)
    assert (rmse <= 1.05 * clean, no_codes, wild_codes) == (True, [], ["wild_value"])


@pytest.mark.parametrize("error", [0, 1e-6, 1e-3])
@pytest.mark.parametrize("seed", range(10))
def test_a_near_perfect_expert_is_not_outlying(error, seed):
    random = np.random.default_rng(seed)
    outcomes = 10 + random.normal(size=300)
    rmse, found = later_rmse(outcomes[:, None] + random.normal(size=(300, 4)) * [error, 1, 1, 1], outcomes, 100)
    assert (rmse < 0.1, found) == (True, [])


def test_a_lasting_change_of_scale_is_followed():
    forecasts, outcomes = forecast_data(1500, 4)
    scale = np.where(np.arange(1500) < 100, 1, 1e6)
    forecasts[100:] = forecasts[100:, ::-1]
    rescaled, _ = later_rmse(forecasts * scale[:, None], outcomes * scale, 500)
    assert rescaled / 1e6 <= 1.05 * later_rmse(forecasts, outcomes, 500)[0]


@pytest.mark.parametrize(("factor", "found"), [(1, []), (0, ["wild_value"]), (1000, ["wild_value"])])
def test_an_outlying_forecast_is_named_before_it_is_used(factor, found):
    forecasts, outcomes = (each + 1000 for each in forecast_data(41, 3))
    state = step(strategy=AUTO, observations=observations_of(forecasts[:40], outcomes[:40]))["state"]
    reply = step(state=state, next_forecasts=forecasts[40] * [1, factor, 1])
    assert (codes(reply), reply["state"]) == (found, state)
    assert all("expert 1 says" in each["detail"] for each in reply["warnings"])


def test_outlying_rounds_are_named_once_and_the_rest_counted():
    forecasts, outcomes = forecast_data(40, 3)
    outcomes[20:27] *= 1e12
    (warning,) = step(strategy=AUTO, observations=observations_of(forecasts, outcomes))["warnings"]
    assert "rounds 21, 22, 23, 24, 25 and 2 more" in warning["detail"]


@pytest.mark.parametrize("asking", [{"next_forecasts": {"a": 1, "bb": 2}}, {"available": ["a", "bb"]}])
def test_a_mistyped_name_is_weighed_with_a_warning(asking):
    fresh = step(strategy=AUTO, experts=["a", "b"], **asking)
    state = step(state=fresh["state"], observations=[{"forecasts": {"a": 1, "b": 2}, "outcome": 2}])["state"]
    with pytest.warns(HorizonlessWarning, match="unknown_expert: .*'bb'"):
        warned = step(state=state, **asking)
    introduced = step(state=state, experts=["bb"], **asking)
    assert warned["probabilities"] == introduced["probabilities"]
    assert codes(fresh) == codes(introduced) == codes(step(state=state, next_forecasts={"a": 1, "bb": None})) == []


def test_one_reward_a_round_points_to_the_bandit():
    reply = step(strategy=AUTO, experts=["a", "b"], observations=[{"rewards": {"a": 1}}, {"rewards": {"b": 0}}])
    assert reply["probabilities"] == pytest.approx({"a": 0.5, "b": 0.5})
    assert codes(reply) == ["one_expert_observed"]
    assert "/v1/bandit" in reply["warnings"][0]["detail"]
    assert codes(step(strategy=AUTO, observations=[{"rewards": {"a": 1}}])) == []
    assert codes(step(strategy=AUTO, observations=[{"forecasts": [1, None], "outcome": 1}])) == []


@pytest.mark.parametrize(("experts", "fits"), [(10_000, True), (22_000, False)])
def test_a_state_that_cannot_be_sent_back_is_warned_of(http, experts, fits):
    losses = np.random.default_rng(0).random(experts).tolist()
    stepped = http.post("/v1/step", json={"strategy": AUTO, "observations": [{"losses": losses}]}).json
    replayed = http.post("/v1/replay", json={"strategies": [AUTO], "losses": [losses]}).json
    assert codes(stepped) == codes(replayed) == ([] if fits else ["state_too_large"])
    assert http.post("/v1/step", json={"state": stepped["state"]}).status_code == (200 if fits else 413)


def test_the_size_of_the_next_request_is_that_of_pythons_own_json():
    result = {"state": {"experts": ["a", "b"]}, "probabilities": {"a": 0.25, "b": 0.75}}
    assert _next_request_bytes(result) == len(json.dumps([result["state"], result["probabilities"]]))
