"""POST /v1/evaluate: against its definition, and its coverage in simulated logs."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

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


def slow_bound(*forms, odds=40):
    """Each form is its values, and the most that one can lose."""
    shares = [*(2.0**k for k in range(-16, 0)), 0.75, 0.9]
    bets = [
        (x, a) for x, most in forms for a in ([each / most for each in shares] if most else 2.0 ** np.arange(-12, 21))
    ]
    low, high = -min(most for _, most in forms), 1.0
    for _ in range(50):
        mean = (low + high) / 2
        wealth = np.mean([math.exp(min(np.log((1 + a * x) / (1 + a * mean)).sum(), 99)) for x, a in bets])
        low, high = (mean, high) if wealth >= odds else (low, mean)
    return low


@pytest.mark.parametrize("floor", [0, 0.2])
def test_it_follows_its_definition(floor):
    log, policies = made_up(300), {"mostly_b": {"a": 0.1, "b": 0.9}, "mostly_a": {"a": 0.7, "b": 0.3}}
    reply = horizonless.evaluate(**log, floor=floor, policies=policies, baseline="mostly_a")
    u, u0 = ((log.actions.map(each) / log.probabilities).to_numpy() for each in policies.values())
    # The floor may have been rounded.
    r, (most, most0) = log.rewards.to_numpy(), np.array([0.9, 0.7]) / (0.2 * (1 - 1e-6))

    def lift(u, u0, most, most0, odds):
        by_floor = [((u - u0) * (r - c), max(c * most, (1 - c) * most0)) for c in (0, 0.25, 0.5, 0.75, 1) if floor]
        return slow_bound((u * r + u0 * (1 - r) - 1, 1), *by_floor, odds=odds)

    expected = {
        "estimate": u @ r / u.sum(),
        "low": slow_bound((u * r, 0)),
        "high": -slow_bound((u * (1 - r) - 1, 1), *([(-u * r, most)] if floor else [])),
        "effective_rows": u.sum() ** 2 / (u @ u),
    }
    both = [(u / x, u0 / y, most / x, most0 / y, odds) for x, y, odds in ((1, 1, 40), (u.mean(), u0.mean(), 10))]
    lows, highs = zip(*((lift(a, b, c, d, odds), -lift(b, a, d, c, odds)) for a, b, c, d, odds in both), strict=True)
    ends = {"low": min(lows), "high": max(highs), "verdict": "unclear"}
    assert reply["policies"]["mostly_b"].pop("lift") == pytest.approx(
        {"estimate": expected["estimate"] - u0 @ r / u0.sum(), **ends}, abs=1e-9
    )
    assert reply["policies"]["mostly_b"] == pytest.approx(expected, abs=1e-9)
    assert "lift" not in reply["policies"]["mostly_a"]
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


@pytest.mark.parametrize("floor", [0, 0.1])
def test_equal_policies_seldom_get_a_verdict_under_drift_however_often_one_looks(floor):
    assert np.mean([logs.has_a_false_verdict(floor, seed) for seed in range(40)]) <= 0.05


def test_a_lift_is_in_the_rewards_units_and_turns_with_its_baseline(client):
    log, policies = made_up(20_000).eval("rewards = 500 * rewards - 7"), {0: {"a": 1}, 1: {"b": 1}}
    better, worse = (
        client.evaluate(**log, policies=policies, baseline=x, floor=0.2, reward_range=[-7, 493])
        .policies[str(1 - x)]
        .lift
        for x in (0, 1)
    )
    assert (better.verdict, worse.verdict, better.low < 37.5 < better.high) == ("better", "worse", True)
    assert (worse.low, worse.estimate, worse.high) == pytest.approx((-better.high, -better.estimate, -better.low))


@pytest.mark.parametrize("baseline", ["old", "new"])
def test_an_arm_that_joined_late_is_not_found_worse_for_the_rows_that_it_missed(baseline):
    log = {
        "actions": ["a", "a", "a", "a", "b", "b"],
        "probabilities": [1, 1, 0.5, 0.5, 0.5, 0.5],
        "rewards": [1, 0] * 3,
    }
    policies = {"old": {"a": 1}, "new": {"b": 1}}
    reply = horizonless.evaluate(
        **log, counts=[9000, 1000] + [4500, 500] * 2, floor=0.5, policies=policies, baseline=baseline
    )
    assert [x["lift"]["verdict"] for x in reply["policies"].values() if "lift" in x] == ["unclear"]


@pytest.mark.parametrize("floor", [0, 0.5])
@pytest.mark.parametrize("rows", [(11_000, 9000), (98_000, 102_000)])
def test_rows_lost_from_one_arm_give_no_verdict_between_equal_arms(rows, floor):
    for clicks in np.random.default_rng(0).binomial(rows, 0.3, (20, 2)):
        assert logs.verdict(np.column_stack([(0, 1), (0.5, 0.5), rows, clicks]), floor) == "unclear"


def split(counts, probabilities, **fields):
    """`counts` has each action's clicks, and then its other rows. Each action alone is a policy."""
    names = list("abcdefghij"[: len(probabilities)])
    log = {"actions": np.repeat(names, 2), "probabilities": np.repeat(probabilities, 2), "rewards": [1, 0] * len(names)}
    fields = {"policies": {name: {name: 1} for name in names}, "baseline": "a"} | fields
    return horizonless.evaluate(**log, counts=counts, **fields)


def is_contradicted(reply):
    return any("does not agree" in warning["detail"] for warning in reply["warnings"])


@pytest.mark.parametrize("floor", [0, 0.01, 0.5])
@pytest.mark.parametrize("failures", [13_500, 13_800, 16_300, 0])
def test_a_log_that_contradicts_its_probabilities_gives_no_verdict_and_no_interval(failures, floor):
    reply = split([35_000, 15_000, 35_000, failures], [0.5, 0.5], floor=floor)
    lift = reply["policies"]["b"]["lift"]
    assert (lift["low"], lift["high"], lift["verdict"]) == (-1, 1, "unclear")
    assert [(value["low"], value["high"]) for value in reply["policies"].values()] == [(0, 1)] * 2
    assert is_contradicted(reply)


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.9, 0.1], [0.25] * 4])
def test_a_split_is_doubted_where_a_chi_squared_test_is_at_one_in_a_thousand(shares):
    outcomes = set()
    for lost in range(0, 2000, 50):
        rows = np.multiply(shares, 100_000).astype(int)
        rows[-1] -= lost
        chance = stats.chisquare(rows, rows.sum() * np.array(shares)).pvalue
        if not 0.0008 < chance < 0.0012:
            counts = np.column_stack([rows // 2, rows - rows // 2]).ravel()
            assert is_contradicted(split(counts, shares)) == (chance < 0.001)
            outcomes.add(chance < 0.001)
    assert outcomes == {False, True}


def varying_log(seed, lost=0.0):
    """Two equal arms, whose probabilities change each period. That share of b's failures is lost."""
    random = np.random.default_rng(seed)
    of_b = random.uniform(0.2, 0.8, 50)
    pulls = random.multinomial(2000, np.column_stack([1 - of_b, of_b])).T
    clicks = random.binomial(pulls, 0.7)
    failures = random.binomial(pulls - clicks, [[1], [1 - lost]])
    return {
        "actions": np.tile(np.repeat(["a", "b"], 50), 2),
        "probabilities": np.tile(np.append(1 - of_b, of_b), 2),
        "rewards": np.repeat([1, 0], 100),
        "counts": np.append(clicks, failures),
    }


@pytest.mark.parametrize("floor", [0, 0.2])
def test_lost_rows_are_found_where_the_probabilities_vary_and_an_honest_log_is_seldom_doubted(floor):
    def doubted(seeds, lost):
        fields = {"policies": {"a": {"a": 1}, "b": {"b": 1}}, "floor": floor}
        return sum(is_contradicted(horizonless.evaluate(**varying_log(seed, lost), **fields)) for seed in range(seeds))

    assert doubted(20, lost=0.15) == 20
    assert doubted(300, lost=0) <= 1


@pytest.mark.parametrize(
    "log",
    [
        {"actions": ["a"], "probabilities": [0.999], "counts": [500]},
        {"actions": ["a"], "probabilities": [1 - 1e-7], "counts": [10**12]},
        {"actions": ["a", "b"], "probabilities": [0.9999, 0.0001], "counts": [200, 1]},
        {"actions": ["a", "b", "c"], "probabilities": [0.333] * 3, "counts": [10_000] * 3},
        {"actions": ["a", "b", "c"], "probabilities": [0.5] * 3, "counts": [10_000, 5000, 5000]},
    ],
    ids=["no rare action", "single precision", "one rare action", "rounded", "b replaced by c"],
)
def test_honest_logs_that_look_odd_are_not_doubted(log):
    policies = {name: {name: 1} for name in "ab"}
    assert not is_contradicted(horizonless.evaluate(**log, rewards=[1] * len(log["actions"]), policies=policies))


def test_rows_with_a_count_of_0_are_as_if_they_were_not_there():
    log = made_up().assign(counts=1)
    unused = pd.DataFrame({"actions": list(map(str, range(50))), "probabilities": 0.01, "rewards": 1, "counts": 0})
    policies = {"p": {"b": 0.9, "7": 0.1}}
    expected = horizonless.evaluate(**log, policies=policies)
    assert horizonless.evaluate(**pd.concat([unused, log], ignore_index=True), policies=policies) == expected
    assert "chose '7'" in expected["warnings"][0]["detail"]


def test_the_advice_on_overlap_can_be_followed():
    def advice(probabilities, **fields):
        log = {"actions": ["a", "b"], "probabilities": probabilities, "rewards": [1, 0]}
        return horizonless.evaluate(**log, **B, **fields)["warnings"][0]["detail"]

    assert advice([0.5, 0.5], floor=0.5).endswith("Send more rows.")
    assert advice([0.5, 0.5]).endswith("at least 0.5, send that as floor.")
    assert "higher floor" in advice([0.99, 0.01], floor=0.01)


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
    floor, policies = has_floor * min(log["probabilities"]), {"one": {1: 1}, "even": {0: 0.5, 1: 0.5}}
    found = horizonless.evaluate(**log, floor=floor, policies=policies, baseline="even")["policies"]["one"]
    assert -1 <= found["lift"]["low"] <= found["lift"]["high"] <= 1
    assert 0 <= found["low"] <= (found["low"] if found["estimate"] is None else found["estimate"]) <= found["high"] <= 1


def test_the_client_takes_columns(client):
    log = made_up()
    found = client.evaluate(log.actions, log.probabilities.to_numpy(), log.rewards[::-1], {"b": pd.Series({"b": 1})})
    assert vars(found.policies["b"]) == close_to(
        horizonless.evaluate(**log, **B)["policies"]["always_b"] | {"lift": None}
    )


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
        ({"baseline": "b"}, "inconsistent_request", "/baseline"),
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


def test_the_action_that_lost_rows_is_named_first():
    log = {"actions": ["a", "b"], "probabilities": [0.5, 0.5], "rewards": [1, 1], "counts": [1000, 600]}
    (warning,) = horizonless.evaluate(**log, policies={"a": {"a": 1}})["warnings"]
    assert "the action 'b' has 0.75 times the rows that it should, the action 'a' has 1.25" in warning["detail"]


def test_a_misspelt_action_costs_only_its_own_policy_and_is_no_broken_log():
    log = {"actions": ["a", "b"], "probabilities": [0.5, 0.5], "rewards": [0.2, 0.8], "counts": [1000, 1000]}
    policies = {"a": {"a": 1}, "b": {"b": 1}, "typo": {"a": 0.5, "bb": 0.5}}
    reply = horizonless.evaluate(**log, policies=policies, floor=0.5, baseline="a")
    (warning,) = reply["warnings"]
    assert "Check the spelling" in warning["detail"]
    assert "does not agree" not in warning["detail"]
    assert reply["policies"]["b"]["lift"]["verdict"] == "better"
    typo = reply["policies"]["typo"]
    assert (typo["low"], typo["high"], typo["lift"]["verdict"]) == (0, 1, "unclear")
