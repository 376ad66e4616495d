import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import horizonless
from tests.learners import slow_learners
from tests.support import ROOT, forecast_data

EXAMPLES = ROOT / "client" / "examples"


def run(script, *arguments):
    return subprocess.run([sys.executable, EXAMPLES / script, *arguments], capture_output=True, text=True)


def test_weighing_forecasters_agrees_with_a_replay(server, tmp_path):
    forecasts, outcomes = forecast_data(15, 2)
    pd.DataFrame(forecasts, columns=["a", "b"]).assign(outcome=outcomes).to_csv(tmp_path / "f.csv", index=False)
    output = run("weigh_forecasters.py", tmp_path / "f.csv", "--url", server.url).stdout
    printed = dict(re.findall(r"^(\S.*?) +([\d.]+) +[\d.]+$", output, re.MULTILINE))

    names = ["auto", "exp_weights", "minimax", "anytime_two"]
    replay = horizonless.replay(
        strategies=[{"algorithm": name} for name in names],
        forecasts=forecasts,
        outcomes=outcomes,
        loss_range=[0, np.max((forecasts - outcomes[:, None]) ** 2)],
    )
    expected = [score["mean_loss"] for score in (*replay["results"], replay["baselines"]["average"])]
    assert [float(printed[name]) for name in (*names, "plain average")] == pytest.approx(expected, rel=1e-6)


def test_the_daily_job_issues_what_the_formulas_do_two_days_late(server, client, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    from daily_job import EXPERTS, made_up_day

    output = run("daily_job.py", tmp_path, "--url", server.url).stdout
    forecasts, outcomes = zip(*map(made_up_day, range(1, 211)), strict=True)
    # The whole history is known when the job goes live.
    slow = slow_learners.forecasts_of(
        slow_learners.Auto(EXPERTS), forecasts, outcomes, lambda row: max(row - 2, 0 if row < 200 else 200)
    )
    assert re.findall(r"forecast ([\d.]+)", output) == [f"{forecast:.2f}" for forecast in slow[200:]]
    assert client.load_learner(tmp_path / "learner.json").round == 208


def test_the_papers_exact_claims_hold_and_a_wrong_one_would_not(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    from paper_claims import claims, equal

    checked = list(claims())
    assert len(checked) == 25
    assert [claim for claim in checked if not claim.holds] == []
    assert not equal("", "", [0.5, 0.5], [0.5, 0.5 + 1e-7]).holds
    assert not equal("", "", 1, float("nan")).holds


@pytest.mark.parametrize("algorithm", ["thompson", "tsallis_inf"])
def test_eight_processes_share_one_game(server, tmp_path, algorithm):
    flags = ["--url", server.url, "--algorithm", algorithm, "--requests", "300"]
    sent, total = re.search(
        r"Sent (\d+) .* to (\d+)", run("live_traffic.py", tmp_path / "sums.db", *flags).stdout
    ).groups()
    with closing(sqlite3.connect(tmp_path / "sums.db")) as db:
        rows = db.execute("SELECT arm, sum(pulls), sum(reward) FROM sums GROUP BY arm ORDER BY 2").fetchall()
    arms, pulls, rewards = zip(*rows, strict=True)
    assert (sum(pulls), sum(rewards), arms[-1] != "small") == (2400, int(total), True)
    assert sent == "2400"


def test_drawing_locally_gives_what_the_service_does(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    from live_traffic import SEED, draw

    keys, arms = list(map(str, range(300))), {"z": {"pulls": 4, "reward": 3}, "é": {}, "B": {"pulls": 1e6}, "a": {}}
    reply = horizonless.bandit(strategy={"algorithm": "thompson"}, arms=arms, seed=SEED, keys=keys)
    assert [draw(reply["probabilities"], key) for key in keys] == [each["action_name"] for each in reply["choices"]]


@pytest.mark.skipif(shutil.which("node") is None, reason="node is not installed")
def test_the_javascript_loop_plays_as_the_service_would(server):
    accepted = {"small": 0.55, "medium": 0.7, "large": 0.62}
    arms = {name: {"pulls": 0, "reward": 0} for name in accepted}
    for start in range(0, 2000, 25):
        keys = [f"request-{start + each}" for each in range(25)]
        for choice in horizonless.bandit(strategy={"algorithm": "thompson"}, arms=arms, seed=7, keys=keys)["choices"]:
            user = hashlib.sha256(choice["key"].replace("request", "user").encode()).digest()
            arms[choice["action_name"]]["pulls"] += 1
            arms[choice["action_name"]]["reward"] += int.from_bytes(user[:8]) / 2**64 < accepted[choice["action_name"]]
    assert json.loads(subprocess.check_output(["node", EXAMPLES / "live_traffic.mjs", server.url])) == arms


def test_mean_regret_stays_under_the_served_bound(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    from compare_bandits import WORLDS, play

    for world, (before, after) in WORLDS.items():
        regrets, bounds = zip(*(play("tsallis_inf", world, 3000, 3000, seed) for seed in range(4)), strict=True)
        totals = 1000 * np.array(before) + 2000 * np.array(after)
        # The game is long enough that choosing at random would break the bound.
        assert np.mean(regrets) < bounds[0] < totals.max() - totals.mean()
