"""A column that counts, or never changes, is no expert unless it is named or is a good forecast."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import horizonless
from horizonless.cli import main
from tests.tables.entry_points import FILES, combined, sample

TREND = sample("counter-beside-trend.csv").drop(columns="time_index")
REWARDS = sample("counter-in-rewards.csv").drop(columns="episode")
MODELS = ["ridge", "forest"]
COUNTERS = {
    "from 0": lambda rows: np.arange(rows),
    "from 7": lambda rows: np.arange(rows) + 7,
    "down": lambda rows: np.arange(rows)[::-1],
    "with gaps": lambda rows: np.arange(rows) + np.arange(rows) // 9,
    "by two": lambda rows: 2 * np.arange(rows),
    "a constant": lambda rows: np.full(rows, 13),
}


def test_the_samples():
    assert combined((FILES / "counter-beside-trend.csv").read_bytes()).mean_loss == pytest.approx(0.083, abs=5e-4)
    result = CliRunner().invoke(main, ["replay", str(FILES / "counter-in-rewards.csv"), "--rewards"])
    assert "best expert (ucb)" in result.stdout


@pytest.mark.parametrize("counter", COUNTERS.values(), ids=COUNTERS)
def test_beside_a_trend(counter):
    frame = TREND.assign(k=counter(len(TREND)))
    for rows in (frame, frame.sample(frac=1, random_state=0), frame.drop(columns="date")):
        assert combined(rows).experts == MODELS
    panel = pd.concat([frame.assign(store="a"), frame.assign(store="b", actual=frame.actual + 0.1)])
    assert combined(panel.sort_values("date")).experts == MODELS
    assert combined(frame, experts=["k", "ridge"]).experts == ["k", "ridge"]
    assert "k" in combined(frame, champion="k").experts


@pytest.mark.parametrize("cells", ["rewards", "losses"])
@pytest.mark.parametrize(
    "counter",
    [
        *COUNTERS.values(),
        lambda rows: 500 + 100 * np.arange(rows),
        lambda rows: np.random.default_rng(0).permutation(rows),
        lambda rows: np.full(rows, 0.01),
    ],
)
def test_among_rewards_or_losses(http, counter, cells):
    frame = REWARDS.assign(k=counter(len(REWARDS)))
    strategies = [{"algorithm": "ml_poly"}]
    expected = horizonless.replay(strategies=strategies, **{cells: REWARDS})["results"]
    assert horizonless.replay(strategies=strategies, **{cells: frame})["results"] == expected
    reply = http.post("/v1/replay", json={"strategies": strategies, "table": frame.to_dict("list"), "cells": cells})
    assert reply.json["results"] == json.loads(json.dumps(expected))
    assert "'k'" in reply.json["warnings"][0]["detail"]


def test_a_constant_loss_stays_where_it_is_the_only_rival():
    losses = pd.DataFrame({"safe": 0.4, "bold": REWARDS.ucb})
    assert horizonless.replay(strategies=[{"algorithm": "ml_poly"}], losses=losses)["warnings"] == []


def test_a_constant_gets_a_warning():
    assert "'k' (never changes)" in combined(TREND.assign(k=13)).warnings["column_left_out"]


NOISE = np.random.default_rng(0).normal(size=(3, 40))
TIME = np.arange(40)
REAL = {
    "the mean of a level series": (50 + 3 * NOISE[0], 50),
    "a base rate": ((NOISE[0] > 0.5).astype(int), 0.3),
    "a straight line": (100 + 2 * TIME + 5 * NOISE[0], 101 + 2 * TIME),
    "a line of fractions": (TIME / 2 + 3 * NOISE[0], TIME / 2),
    "a line that rises by one": (100 + TIME + NOISE[0], 100 + TIME),
}


@pytest.mark.parametrize(("outcomes", "forecasts"), REAL.values(), ids=REAL)
def test_a_real_forecast_that_is_flat_or_straight_stays(outcomes, forecasts):
    frame = pd.DataFrame({"y": outcomes, "a": outcomes + NOISE[1], "b": outcomes + NOISE[2], "k": forecasts})
    assert combined(frame).experts == ["a", "b", "k"]


def test_a_flat_forecast_of_one_window_stays():
    assert combined(TREND.assign(cutoff="2024-04-30", ses=11.7)).experts == [*MODELS, "ses"]
    assert combined(TREND.assign(naive=11.7)).experts == [*MODELS, "naive"]
