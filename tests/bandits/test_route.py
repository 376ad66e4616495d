import hashlib
import math
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, chisquare

import horizonless
from horizonless.bandits.algorithms.caps import capped
from tests.support import EVERY_BANDIT, assert_close, close_to, codes, refusal

ARMS = {
    "red": {"pulls": 120, "reward": 31, "weighted_loss": 200},
    "blue": {"pulls": 95, "reward": 33, "weighted_loss": 180},
    "new": {"weighted_loss": 180},
}
each_algorithm = pytest.mark.parametrize("algorithm", EVERY_BANDIT)


def bandit(algorithm="thompson", arms=ARMS, **fields):
    return horizonless.bandit(strategy={"algorithm": algorithm}, arms=arms, **fields)


@given(
    losses=st.lists(st.sampled_from([0, 1e-9, 1, 7e8]) | st.floats(0, 1000), min_size=1, max_size=30),
    copies=st.sampled_from([1, 100]),
    pulls=st.sampled_from([0, 0.5, 10, 1e9]),
)
def test_tsallis_inf_solves_its_equation(losses, copies, pulls):
    arms = [{"pulls": pulls, "weighted_loss": loss} for loss in losses * copies]
    reply, total = bandit("tsallis_inf", arms), pulls * len(arms)
    chances, gaps, eta = (
        np.array(reply["probabilities"]),
        np.array(losses * copies) - min(losses),
        2 / math.sqrt(total + 1),
    )
    x = -2 / (eta * math.sqrt(chances.max()))
    np.testing.assert_allclose(chances, 4 / (eta * (gaps - x)) ** 2, rtol=1e-10)
    assert chances.sum() == pytest.approx(1, abs=1e-12)
    assert reply["regret_bound"] == pytest.approx(4 * math.sqrt(len(arms) * total) + 1)


@each_algorithm
def test_a_range_scales_the_sums_and_the_bound(algorithm):
    in_units = {
        name: arm
        | {"reward": 10 * arm.get("reward", 0) + 5 * arm.get("pulls", 0), "weighted_loss": 10 * arm["weighted_loss"]}
        for name, arm in ARMS.items()
    }
    plain, scaled = bandit(algorithm), bandit(algorithm, in_units, reward_range=[5, 15])
    for each in plain.get("estimates", {}).values():
        each.update({name: 5 + 10 * value for name, value in each.items()})
    assert scaled == close_to(plain | {"regret_bound": plain["regret_bound"] and 10 * plain["regret_bound"]})


@each_algorithm
def test_a_floor_lifts_every_arm_and_voids_the_bound(algorithm):
    plain, floored = bandit(algorithm, list(ARMS.values())), bandit(algorithm, list(ARMS.values()), floor=0.1)
    assert_close(floored["probabilities"], 0.1 + 0.7 * np.array(plain["probabilities"]))
    assert floored["regret_bound"] is None
    assert bandit(algorithm, [{}] * 9 + [ARMS["red"]], floor=0.1)["probabilities"] == [0.1] * 10


def test_draws_follow_the_documented_rule_and_the_probabilities():
    keys = [f"request-{each}" for each in range(100_000)]
    reply = bandit(seed=7, keys=[*keys, "request-5"])
    chances, choices = reply["probabilities"], reply["choices"]
    assert (list(chances), choices[-1]) == (list(ARMS), choices[5])
    for key, choice in zip(keys[:100], choices, strict=False):
        u = (int(hashlib.sha256(f"7:{key}".encode()).hexdigest()[:16], 16) >> 11) / 2**53
        name = "blue" if u < chances["blue"] else "new" if u < chances["blue"] + chances["new"] else "red"
        assert choice == {"key": key, "action_name": name, "probability": chances[name]}
    counts = pd.Series(choice["action_name"] for choice in choices[:-1]).value_counts()[list(chances)]
    assert chisquare(counts, [100_000 * chance for chance in chances.values()]).pvalue > 0.01


def test_sticky_draws_follow_the_documented_rule_and_move_only_to_an_arm_that_joins(client):
    keys, arms = (
        [f"usér-{each}" for each in range(20_000)],
        {f"arm {each}": {"pulls": 9, "reward": each} for each in range(3, 9)},
    )
    before = bandit(arms=arms, seed=7, keys=keys, sticky=True)
    chances, drawn = before["probabilities"], pd.Series(x["action_name"] for x in before["choices"])
    for key, name in zip(keys[:200], drawn, strict=False):
        bits = {x: int(hashlib.sha256(f"7:{key}:{x}".encode()).hexdigest()[:16], 16) >> 11 for x in arms}
        assert name == min(arms, key=lambda x, bits=bits: -math.log((1 + bits[x]) / 2**53) / chances[x])
    assert (
        chisquare(drawn.value_counts().reindex(list(arms), fill_value=0), [20_000 * x for x in chances.values()]).pvalue
        > 0.01
    )
    after = client.bandit(arms | {"a canary": {}}, "thompson", caps={"a canary": 0.04}, seed=7, keys=keys, sticky=True)
    assert 0.035 < np.mean(drawn != [each.action for each in after.choices]) < 0.06


def test_thompsons_estimates_are_its_beliefs_and_tsallis_inf_has_none(client):
    found = client.bandit(ARMS, "thompson").estimates
    assert list(found) == list(ARMS)
    assert list(vars(found["red"]).values()) == pytest.approx([32 / 122, *beta.ppf([0.05, 0.95], 32, 90)])
    assert client.bandit([{}]).estimates[0].mean == 0.5
    assert client.bandit(ARMS, "tsallis_inf").estimates is None


def test_caps_that_leave_nothing_but_for_rounding_are_filled():
    assert_close(capped(np.array([0.0, 1.0]), np.array([1.0, 1 - 2**-53])), [0, 1])
    for first in np.arange(1, 100) / 100:
        caps = np.array([first, 1 - first, 1])
        assert_close(capped(np.array([0.3, 0.7, 0]), caps), [first, 1 - first, 0])


def test_a_null_sum_is_none_where_it_cannot_matter():
    assert bandit(arms=[{"pulls": 0, "reward": None}, {"pulls": 9, "weighted_loss": None}]) == bandit(
        arms=[{}, {"pulls": 9}]
    )


def test_the_client_takes_mappings_lists_and_frames(client):
    expected = bandit("tsallis_inf", seed=1, keys=["a"], floor=0.01)
    for arms in (ARMS, pd.DataFrame(ARMS).T.fillna(0)):
        result = client.bandit(arms, "tsallis_inf", seed=1, keys=iter("a"), floor=0.01)
        assert (result.probabilities, result.choices[0].action) == (
            expected["probabilities"],
            expected["choices"][0]["action_name"],
        )
    (choice,) = client.bandit([{}, {"pulls": np.int64(50), "reward": 50}], alpha=0.5, seed=1, keys=["a"]).choices
    assert (choice.key, choice.action, choice.probability > 0.9) == ("a", 1, True)
    assert set(EVERY_BANDIT) == {each.algorithm for each in client.algorithms() if "/v1/bandit" in each.routes}


def test_a_key_may_be_a_uuid(client):
    assert client.bandit([{}], seed=1, keys=[UUID(int=5)]).choices[0].key == str(UUID(int=5))


def test_the_other_algorithms_sum_alone_gets_a_warning():
    assert codes(bandit("tsallis_inf", [{"pulls": 3, "reward": 1}, {}])) == ["missing_sum"]
    assert codes(bandit("thompson", [{"pulls": 3}, {}])) == codes(bandit("tsallis_inf")) == []
    assert bandit("tsallis_inf", [{"pulls": 3, "weighted_loss": 1}], reward_range=[1, 2])["probabilities"] == [1]


@pytest.mark.parametrize(
    ("fields", "code", "field"),
    [
        ({"arms": {"a/b": {"pulls": 2, "reward": 3}}}, "impossible_state", "/arms/a~1b/reward"),
        ({"arms": [{}, {"reward": 1}]}, "impossible_state", "/arms/1/reward"),
        ({"arms": [{"pulls": 2}], "reward_range": [1, 2]}, "impossible_state", "/arms/0/reward"),
        ({"arms": [{"pulls": -1}]}, "impossible_state", "/arms/0/pulls"),
        ({"arms": [{"weighted_loss": -1}]}, "impossible_state", "/arms/0/weighted_loss"),
        ({"arms": [{"rewards": 1}]}, "invalid_request", "/arms/0/rewards"),
        ({"arms": []}, "invalid_request", "/arms"),
        ({"arms": [{}] * 10_001}, "invalid_request", "/arms"),
        ({"floor": 0.34}, "inconsistent_request", "/floor"),
        ({"arms": [{"pulls": [1, 2], "reward": [1]}]}, "inconsistent_request", "/arms/0/reward"),
        ({"arms": [{"pulls": [1, 2]}, {"pulls": 3}]}, "inconsistent_request", "/arms/1/pulls"),
        ({"arms": [{"pulls": [1, 9], "reward": [2, 0]}]}, "impossible_state", "/arms/0/reward/0"),
        ({"arms": [{"pulls": [1, None]}]}, "invalid_request", "/arms/0/pulls/1"),
        ({"arms": [{"pulls": [0] * 10_001}]}, "invalid_request", "/arms/0/pulls"),
        ({"arms": [{"pulls": [1e12] * 2}]}, "unsupported", "/arms/0/pulls"),
        ({"arms": [{"pulls": 9, "reward": 3, "squares": 9}]}, "impossible_state", "/arms/0/squares"),
        ({"arms": [{"pulls": 9, "reward": 3, "squares": 0.9}]}, "impossible_state", "/arms/0/squares"),
        (
            {"algorithm": "tsallis_inf", "arms": ARMS | {"new": {"pulls": 9, "reward": 3}}},
            "impossible_state",
            "/arms/new/weighted_loss",
        ),
        ({"caps": {"red": 0.3, "blue": 0.3, "new": 0.3}}, "inconsistent_request", "/caps"),
        ({"caps": {"new": 0.01}, "floor": 0.02}, "inconsistent_request", "/caps/new"),
        ({"caps": {"nwe": 0.1}}, "inconsistent_request", "/caps/nwe"),
        ({"caps": [1, 1, 1]}, "inconsistent_request", "/caps"),
        ({"arms": [{"pulls": 500, "reward": None}]}, "invalid_request", "/arms/0/reward"),
        (
            {"algorithm": "tsallis_inf", "arms": [{"pulls": [5], "weighted_loss": None}]},
            "invalid_request",
            "/arms/0/weighted_loss",
        ),
        ({"arms": [{}], "sticky": True}, "inconsistent_request", "/sticky"),
        ({"seed": 1}, "inconsistent_request", "/keys"),
        ({"keys": ["a"]}, "inconsistent_request", "/seed"),
        ({"reward_range": [0, 1e300]}, "invalid_request", "/reward_range/1"),
        ({"reward_range": [1, 1]}, "inconsistent_request", "/reward_range"),
    ],
)
def test_refusals(fields, code, field):
    refused = refusal(bandit, **fields)
    assert (refused.code, refused.errors[0][0], "0" * 20 in refused.detail) == (code, field, False)


SUMS = st.sampled_from([0, 5e-324, 1e-9, 0.5, 1, 1e12])


@each_algorithm
@given(
    arms=st.lists(st.tuples(SUMS, st.floats(0, 1), SUMS | st.just(1e308)), min_size=1, max_size=5),
    ends=st.sampled_from([[0, 1], [0, 5e-324], [-1e150, 1e150], [1e16, 1e16 + 2], [-3, 7]]),
)
def test_extreme_sums_give_a_distribution(algorithm, arms, ends):
    low, high = ends
    sums = [
        {"pulls": n, "reward": n * (low + mean * (high - low)), "weighted_loss": n * (high - low) + loss}
        for n, mean, loss in arms
    ]
    chances = bandit(algorithm, sums, reward_range=ends)["probabilities"]
    assert (min(chances) >= 0, math.fsum(chances)) == (True, pytest.approx(1, abs=1e-12))


@pytest.mark.parametrize("algorithm", ["thompson", "tsallis_inf"])
def test_periods_are_added_up(algorithm):
    split = {name: {field: [x / 4, 3 * x / 4] for field, x in arm.items()} for name, arm in ARMS.items()}
    assert bandit(algorithm, split) == close_to(bandit(algorithm))


def test_tsallis_inf_charges_a_late_arm_as_the_leader_was():
    losses = {"a": [9, 5, 5], "b": [7, 9, 9], "late": [0, 2, 3], "new": [0, 0, 0]}
    reply = bandit("tsallis_inf", {name: {"pulls": np.sign(x), "weighted_loss": x} for name, x in losses.items()})
    totals = {"a": (3, 19), "b": (3, 25), "late": (2, 12), "new": (0, 12)}
    expected = bandit("tsallis_inf", {name: {"pulls": n, "weighted_loss": x} for name, (n, x) in totals.items()})
    assert reply == close_to(expected | {"regret_bound": None})


def test_mean_regret_stays_under_the_served_bound():
    means = np.array([[0.5, 0.4, 0.2], [0.5, 0.4, 0.9]]).repeat([1000, 2000], axis=0)

    def regret_and_bound(random):
        arms, earned = [{"pulls": 0, "weighted_loss": 0} for _ in range(3)], 0
        for mean in means:
            chances = (reply := bandit("tsallis_inf", arms))["probabilities"]
            arm, earned = random.choice(3, p=chances), earned + mean @ chances
            arms[arm]["pulls"] += 1
            arms[arm]["weighted_loss"] += (random.random() > mean[arm]) / chances[arm]
        return means.sum(axis=0).max() - earned, reply["regret_bound"]

    regret, bound = np.mean([regret_and_bound(np.random.default_rng(seed)) for seed in range(3)], axis=0)
    # The game is long enough that choosing at random would break the bound.
    assert regret < bound < means.sum(axis=0).max() - means.sum(axis=0).mean()


def slowly_capped(chances, caps):
    chances, full = np.array(chances), np.zeros(len(caps), dtype=bool)
    while (over := chances > np.add(caps, 1e-15)).any() and not (full := full | over).all():
        shares = chances * ~full if (chances * ~full).any() else 1.0 * ~full
        chances = np.where(full, caps, shares / shares.sum() * (1 - np.dot(full, caps)))
    return chances


def slowly_shared(arms, caps):
    chances = np.array(bandit(arms=arms)["probabilities"])
    others = chances <= caps
    if others.sum() < 2 or chances[others].sum() >= 0.05:
        return slowly_capped(chances, caps)
    found, left = caps.copy(), max(1 - caps[~others].sum(), 0)
    found[others] = left and left * slowly_shared([arms[x] for x in np.flatnonzero(others)], caps[others] / left)
    return found


@given(
    arms=st.lists(
        st.tuples(st.sampled_from([0, 30, 10**6]), st.floats(0, 1), st.sampled_from([0, 0.1, 0.3, 1])),
        min_size=1,
        max_size=6,
    ),
    floor=st.sampled_from([0, 0.05]),
)
def test_caps_share_out_the_excess_in_proportion_or_evenly(arms, floor):
    sums = [{"pulls": pulls, "reward": pulls * mean} for pulls, mean, _ in arms] + [{"pulls": 10**6}]
    caps, rest = np.maximum([cap for _, _, cap in arms] + [1], floor), 1 - floor * len(sums)
    expected = floor + rest * slowly_shared(sums, (caps - floor) / rest)
    assert_close(bandit(arms=sums, caps=caps, floor=floor)["probabilities"], expected, 1e-12)
    chances = bandit("tracking", sums, caps=caps, floor=floor)["probabilities"]
    assert ((chances <= caps).all(), min(chances) >= floor, math.fsum(chances)) == (
        True,
        True,
        pytest.approx(1, abs=1e-12),
    )


def test_a_cap_voids_the_bound():
    assert bandit("tsallis_inf", caps={"new": 0.9})["regret_bound"] is None


def test_under_tracking_a_winning_canarys_excess_goes_to_the_best_of_the_rest(client):
    means = {"canary": 0.8, "second": 0.7, "good": 0.6, "poor": 0.3}
    arms = {name: {"pulls": [500] * 48, "reward": [500 * mean] * 48} for name, mean in means.items()}
    result = client.bandit(arms, caps={"canary": 0.05, "second": 0.1})
    assert result.strategy == {"algorithm": "tracking"}
    assert result.probabilities == pytest.approx({"canary": 0.05, "second": 0.1, "good": 0.85, "poor": 0}, abs=0.01)


@each_algorithm
def test_a_caps_excess_does_not_go_to_an_arm_that_is_known_to_be_broken(algorithm):
    arms = [{"pulls": 2000, "reward": 2000 * x, "weighted_loss": 6000 * (1 - x)} for x in (0.8, 0.5, 0.01)]
    assert_close(bandit(algorithm, arms, caps=[0.1, None, None])["probabilities"], [0.1, 0.9, 0], 1e-3)


def test_caps_on_every_arm_of_a_long_history_are_within_the_limit(http):
    arms = [{"pulls": [9] * 672, "reward": [each % 9] * 672} for each in range(30)]
    body = {"strategy": {"algorithm": "tracking"}, "arms": arms, "caps": [0.5] * 30}
    assert http.post("/v1/bandit", json=body).status_code == 200


def test_many_empty_arms_beside_a_long_history_are_refused_before_they_take_room(http):
    body = {"strategy": {"algorithm": "tsallis_inf"}, "arms": [{"pulls": [1] * 10_000}] + [{}] * 9999}
    assert http.post("/v1/bandit", json=body).json["code"] == "too_much_work"
