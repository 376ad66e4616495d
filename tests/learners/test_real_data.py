"""Accuracy on real forecasts, against figures measured with other code."""

import numpy as np
import pandas as pd
import pytest

from tests.support import SHARED_DATA, needs_shared_data

pytestmark = needs_shared_data

BOOKMAKERS = ["B365", "BW", "IW", "WH", "VC"]


def rmse(client, table, strategies, **timing):
    replay = client.replay(table.drop(columns="outcome"), table["outcome"], strategies=strategies, **timing)
    scores = [replay.baselines.average, replay.baselines.best_expert, *replay.results]
    return np.sqrt([score.mean_loss for score in scores])


@pytest.mark.parametrize(
    ("file", "opera", "average_best_ml_poly_adahedge"),
    [
        ("fr_load_weekly.csv", 1457.48, [1560.17, 1479.80, 1457.476, 1460.506]),
        ("de_price_hourly.csv", 5.59124, [5.98366, 6.07986, 5.600706, 5.558456]),
        ("epl_bookmakers.csv", 0.459810, [0.459831, 0.459601, 0.459772, 0.459779]),
    ],
)
def test_rmse_in_one_request(client, file, opera, average_best_ml_poly_adahedge):
    table = pd.read_csv(SHARED_DATA / file)
    if "B365" in table:
        table = table[[*BOOKMAKERS, "outcome"]].dropna()
    *others, auto = rmse(client, table, ["ml_poly", "adahedge", "auto"])
    np.testing.assert_allclose(others, average_best_ml_poly_adahedge, rtol=4e-6)
    assert auto <= 1.01 * opera


def test_auto_beats_the_average_on_prices_that_come_a_day_at_a_time(client):
    table = pd.read_csv(SHARED_DATA / "de_price_hourly.csv")
    average, _, auto = rmse(client, table, ["auto"], update_every=24)
    assert auto < 5.95 < average


def test_auto_matches_the_average_where_experts_come_and_go(client):
    average, _, auto = rmse(client, pd.read_csv(SHARED_DATA / "epl_bookmakers.csv"), ["auto"])
    assert auto <= 1.001 * average
