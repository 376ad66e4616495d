"""POST /v1/evaluate: against its definition, and its coverage in simulated logs."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import horizonless
from tests.benchmarks import logs, worlds
from tests.support import close_to, codes, refusal

LOG = {"actions": ["a", "b", "a"], "probabilities": [0.7, 0.3, 0.9], "rewards": [1, 0, 0]}
B = {"policies": {"always_b": {"b": 1}}}


def made_up(rows=600, seed=0):
    random = np.random.default_rng(seed)
    of_b = random.choice([0.2, 0.5], rows)
    is_b = random.random(rows) < of_b
    rewards = (random.random(rows) < np.where(is_b, 0.2, 0.1)) * random.choice([0.5, 1], rows)
    return pd.DataFrame(
        {"actions": np.where(is_b, "b", "a"), "probabilities": np.where(is_b, of_b, 1 - of_b), "rewards": rewards}
    )


def slow_bound(values, odds, most=1.0):
    low, high = 0.0, most
    for _ in range(50):
        mean = (low + high) / 2
        logs_of = [sum(math.log(1 + 2**-k * (x / mean - 1)) for x in values) for k in range(1, 21)]
        low, high = (mean, high) if sum(math.exp(min(each, 99)) for each in logs_of) / 20 >= odds else (low, mean)
    return low


@pytest.mark.parametrize("floor", [0, 0.2])
def test_it_follows_its_definition(floor):
    log = made_up(300)
    reply = horizonless.evaluate(**log, floor=floor, policies={"mostly_b": {"a": 0.1, "b": 0.9}})
    u, r = np.where(log.actions == "b", 0.9, 0.1) / log.probabilities, log.rewards
    high = 1 - slow_bound(u * (1 - r), 80 if floor else 40)
    high = min(high, 5 - slow_bound(5 - u * r, 80, 5)) if floor else high
    expected = {
        "estimate": u @ r / u.sum(),
        "low": slow_bound(u * r, 40),
        "high": high,
        "effective_rows": u.sum() ** 2 / (u @ u),
    }
    assert reply["policies"]["mostly_b"] == pytest.approx(expected, abs=1e-9)
    assert (reply["rows"], reply["logged"]) == (300, pytest.approx(r.mean()))


@given(seed=st.integers(0, 99), floor=st.sampled_from([0, 0.2]))
def test_counts_lists_order_and_units_do_not_matter(seed, floor):
    log = made_up(seed=seed)
    expected = horizonless.evaluate(**log, **B, floor=floor)
    grouped = log.value_counts().rename("counts").reset_index()
    assert horizonless.evaluate(**grouped, **B, floor=floor) == close_to(expected)
    by_row = {"always_b": (log.actions == "b").sample(frac=1, random_state=seed)}
    assert horizonless.evaluate(**log, policies=by_row, floor=floor) == close_to(expected)
    money = horizonless.evaluate(**log.assign(rewards=500 * log.rewards - 7), **B, floor=floor, reward_range=[-7, 493])
    for name in ("estimate", "low", "high"):
        assert money["policies"]["always_b"][name] == pytest.approx(500 * expected["policies"]["always_b"][name] - 7)


@pytest.mark.parametrize("floor", [0, 0.02])
@pytest.mark.parametrize("algorithm", ["tracking", "thompson"])
def test_intervals_hold_the_truth_in_a_bandits_log(algorithm, floor):
    world = worlds.World(worlds.steps([0.6, 0.56, 0.5], (10, 2, 0.66), (20, 0, 0.3))[:30], 1000)
    found = np.concatenate([logs.judged(partial(worlds.served, algorithm), world, floor, seed) for seed in range(20)])
    held, width = found.mean(axis=0)
    assert (held >= 0.95, width < (0.15 if floor else 0.6)) == (True, True)


def test_a_floor_that_an_action_did_not_have_is_not_believed():
    log = made_up(20_000)
    early = log.index < 10_000
    log.loc[early, ["actions", "probabilities"]] = "a", 1
    reply = horizonless.evaluate(**log, floor=0.2, policies={"always_b": {"b": 1}, "misspelt": {"B": 1}})
    assert reply["policies"]["always_b"]["high"] > 0.15
    assert reply["policies"]["misspelt"] == {"estimate": None, "low": 0, "high": 1, "effective_rows": 0}
    assert "on offer" in reply["warnings"][0]["detail"]


def test_only_a_thin_log_warns():
    assert codes(horizonless.evaluate(**LOG, **B)) == ["little_overlap"]
    assert (
        codes(horizonless.evaluate(**made_up(), **B)) == codes(horizonless.evaluate(**made_up(), **B, floor=0.2)) == []
    )


@given(
    rows=st.lists(
        st.tuples(
            st.integers(0, 1),
            st.sampled_from([5e-324, 1e-15, 0.5, 1]),
            st.sampled_from([0, 1e-300, 1]),
            st.sampled_from([1, 10**12]),
        ),
        min_size=1,
        max_size=5,
    ),
    has_floor=st.booleans(),
)
def test_any_log_gives_an_interval_in_range(rows, has_floor):
    log = dict(zip(("actions", "probabilities", "rewards", "counts"), zip(*rows, strict=True), strict=True))
    reply = horizonless.evaluate(**log, floor=has_floor * min(log["probabilities"]), policies={"one": {1: 1}})
    found = reply["policies"]["one"]
    assert 0 <= found["low"] <= (found["low"] if found["estimate"] is None else found["estimate"]) <= found["high"] <= 1


def test_the_client_takes_columns(client):
    log = made_up()
    found = client.evaluate(log.actions, log.probabilities.to_numpy(), log.rewards[::-1], {"b": pd.Series({"b": 1})})
    assert vars(found.policies["b"]) == close_to(horizonless.evaluate(**log, **B)["policies"]["always_b"])


@pytest.mark.parametrize(
    ("fields", "code", "field"),
    [
        ({"probabilities": [0.7, 0, 0.9]}, "invalid_request", "/probabilities/1"),
        ({"rewards": [1, None, 0]}, "invalid_request", "/rewards/1"),
        ({"floor": 0.4}, "inconsistent_request", "/probabilities/1"),
        ({"rewards": [1, 0]}, "inconsistent_request", "/rewards"),
        ({"counts": [0, 0, 0]}, "inconsistent_request", "/counts"),
        ({"rewards": [1, 0, 3]}, "impossible_state", "/rewards/2"),
        ({"policies": {"p": [1, 0]}}, "inconsistent_request", "/policies/p"),
        ({"policies": {"p": {"a": 0.5, "b": 0.4}}}, "inconsistent_request", "/policies/p"),
        ({"policies": {"p": {}}}, "inconsistent_request", "/policies/p"),
        ({"policies": {}}, "invalid_request", "/policies"),
    ],
)
def test_refusals(fields, code, field):
    refused = refusal(horizonless.evaluate, **LOG | B | fields)
    assert (refused.code, refused.errors[0][0]) == (code, field)


def test_too_much_is_refused(http):
    rewards, policies = np.linspace(0, 1, 50_000).round(6).tolist(), {str(each): {"a": 1} for each in range(100)}
    body = {"actions": ["a"] * 50_000, "probabilities": [1] * 50_000, "rewards": rewards, "policies": policies}
    assert http.post("/v1/evaluate", json=body).json["code"] == "too_much_work"


def test_a_misspelt_action_and_an_interval_of_many_means_are_warned_of():
    log = {"actions": ["a", "a", "b", "b"], "probabilities": [0.8, 0.8, 0.2, 0.2], "rewards": [1, 0, 1, 0]}

    def warnings(policy, **fields):
        found = horizonless.evaluate(**log, counts=[2400, 5600, 700, 1300], policies={"p": policy}, **fields)
        return " ".join(each["detail"] for each in found["warnings"])

    assert warnings({"a": 0.9, "b": 0.1}) == ""
    assert "chose 'B'" in warnings({"a": 0.9, "B": 0.1})
    assert "can tell little about 'p'" in warnings({"b": 1}, reward_range=[0, 100])
