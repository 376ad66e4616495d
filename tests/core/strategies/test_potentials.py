"""`anytime` and `near_minimax` against their definitions, and the steps of docs/evidence/proofs.md."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import horizonless
from horizonless.core.strategies import potentials
from tests.core.strategies import slow_potentials as slow
from tests.support import assert_close, refusal

ANYTIME = {"algorithm": "anytime"}


def near_minimax(type, **fields):
    return {"algorithm": "near_minimax", "horizon": {"type": type, **fields}}


def decided(strategy, losses, counts, round):
    """The probability of one action with each loss."""
    return horizonless.decide(strategy, np.repeat(losses, counts), round, max_seconds=60)[np.cumsum(counts) - 1]


def states(actions, unit, round):
    """A close race, a clear leader, and a leader far enough ahead to decide the game."""
    counts = [1, 1, actions - 2] if actions > 2 else [1, 1]
    for gaps in ([0, 0.13, 0.4], [0, 0.9, 1.25], [0, 2.2, 2.6], [0, 9, 40]):
        yield np.minimum(np.array(gaps[: len(counts)]) * unit, round - 1).tolist(), counts


@pytest.mark.parametrize(
    ("strategy", "losses", "round", "expected"),
    [
        (ANYTIME, [2, 3.5, 5], 10, [0.6241267273, 0.3034589390, 0.0724143337]),
        (ANYTIME, [0, 0, 1, 4], 5, [0.4092536565, 0.4092536565, 0.1814926870, 0]),
        (ANYTIME, [400, 410, 425, 470], 1000, [0.5618621204, 0.3141780767, 0.1239598029, 0]),
        (near_minimax("fixed", rounds=10), [2, 3.5, 5], 10, [1, 0, 0]),
        (near_minimax("fixed", rounds=11), [2, 3.5, 5], 10, [0.8356434632, 0.1628486433, 0.0015078935]),
        (near_minimax("fixed", rounds=100), [2, 3.5, 5], 10, [0.4451825548, 0.3284148829, 0.2264025623]),
        (near_minimax("geometric", mean=20), [2, 3.5, 5], 10, [0.6187415418, 0.2776325050, 0.1036259532]),
        (
            near_minimax("fixed", rounds=2000),
            [400, 410, 425, 470],
            1000,
            [0.5803173847, 0.3346314088, 0.0850382303, 0.0000129762],
        ),
    ],
)
def test_known_values(strategy, losses, round, expected):
    assert_close(horizonless.decide(strategy, losses, round), expected, 2e-10)


@pytest.mark.parametrize("actions", [2, 3, 10, 100_000])
@pytest.mark.parametrize("round", [2, 3, 99, 100, 10**6, 10**12])
def test_anytime_in_forty_digits(actions, round):
    for losses, counts in states(actions, round**0.5, round):
        expected = slow.play(slow.erfi_potential(actions, round), losses, counts)
        assert_close(decided(ANYTIME, losses, counts, round) * counts, expected * counts, 1e-10)
        if actions == 2:
            assert_close(decided({"algorithm": "anytime_two"}, losses, counts, round), expected, 1e-10)


@pytest.mark.parametrize("actions", [2, 3, 100_000])
@pytest.mark.parametrize("left", [0, 1, 2, 4086, 4087, 10**12 // 2])
def test_a_known_horizon_in_forty_digits(actions, left):
    round = 10**12 - left
    for losses, counts in states(actions, (left + 1) ** 0.5, round):
        expected = slow.play(slow.gaussian_potential(left), losses, counts) * counts
        assert_close(decided(near_minimax("fixed", rounds=10**12), losses, counts, round) * counts, expected, 1e-10)
        assert_close(slow.gaussian_plays(losses, counts, np.array([float(left)]))[0] * counts, expected, 1e-9)


def table(rounds):
    weights = np.random.default_rng(0).random(len(rounds)) ** 8
    entries = [{"rounds": int(last), "weight": float(weight)} for last, weight in zip(rounds, weights, strict=True)]
    return near_minimax("table", entries=entries)


@pytest.mark.parametrize(
    ("strategy", "round", "unit", "actions"),
    [
        (near_minimax("power_law", d=2.35), 3, 1, 3),
        (near_minimax("power_law", d=2.35), 1000, 30, 20_000),
        (near_minimax("power_law", d=2.35), 10**12, 10**6, 2),
        (near_minimax("power_law", d=1.501), 10**9, 30_000, 1000),
        (near_minimax("power_law", d=20), 300, 3, 10),
        (near_minimax("power_law", d=20), 10**12, 10**5, 1000),
        (near_minimax("geometric", mean=1.2), 50, 1, 4),
        (near_minimax("geometric", mean=10), 10**12, 3, 1000),
        (near_minimax("geometric", mean=1e12), 10**9, 10**6, 1000),
        (near_minimax("uniform", low=1, high=164), 100, 5, 3),
        (near_minimax("uniform", low=10**12 - 2, high=10**12), 10**9, 10**6, 3),
        (near_minimax("uniform", low=1, high=10**12), 10**9, 10**6, 1000),
        (table([5, 40, 41, 41, 10**12]), 40, 1, 5),
        (table(range(1, 10_001)), 300, 50, 1000),
        (table(np.geomspace(10**4, 10**12, 2000)), 10**4, 1000, 20_000),
    ],
    ids=lambda value: value["horizon"]["type"] if isinstance(value, dict) else None,
)
def test_the_mean_over_each_horizon(strategy, round, unit, actions):
    left, chances = slow.rounds_left(strategy["horizon"], round)
    losses, counts = list(states(actions, unit, round))[1 + (actions > 100)]
    assert_close(decided(strategy, losses, counts, round), chances @ slow.gaussian_plays(losses, counts, left), 2e-9)


def test_a_long_table_in_a_stack_of_different_rounds():
    strategy, rounds, losses = table(range(1, 1001)), [9, 400, 800, 1000], [0, 3.5, 8]
    for found, round in zip(horizonless.decide(strategy, [losses] * 4, rounds), rounds, strict=True):
        left, chances = slow.rounds_left(strategy["horizon"], round)
        assert_close(found, chances @ slow.gaussian_plays(losses, [1, 1, 1], left))


def test_an_action_far_behind_gets_exactly_nothing_from_anytime():
    assert horizonless.decide(ANYTIME, [[0, 50, 70], [0, 0, 70]], 100).tolist() == [[1, 0, 0], [0.5, 0.5, 0]]


@pytest.mark.parametrize("strategy", [ANYTIME, near_minimax("geometric", mean=3000)], ids=["anytime", "near_minimax"])
def test_bisection_alone_finds_the_same_and_a_failed_search_raises(strategy, monkeypatch):
    losses = np.random.default_rng(0).random((20, 4)) * np.geomspace(0.1, 99, 20)[:, None]
    expected = horizonless.decide(strategy, losses, 100)
    monkeypatch.setattr(potentials, "_NEWTON_STEPS", 0)
    assert_close(horizonless.decide(strategy, losses, 100), expected, 1e-10)
    monkeypatch.setattr(potentials, "_BISECTION_STEPS", 5)
    with pytest.raises(ArithmeticError):
        horizonless.decide(strategy, losses, 100)


@st.composite
def steps(draw):
    """A round, real-valued cumulative losses before it, and its own losses."""
    actions, round = draw(st.integers(2, 5)), draw(st.integers(1, 4) | st.integers(1, 500))
    before = st.floats(0, min(round - 1, 2 * round**0.5))
    columns = (before, st.sampled_from([0.0, 1.0]) | st.floats(0, 1))
    return round, *(np.array(draw(st.lists(each, min_size=actions, max_size=actions))) for each in columns)


@given(step=steps())
def test_the_one_step_inequality_of_anytime(step):
    round, before, losses = step
    previous, present = (slow.erfi_potential(len(losses), t) for t in (round - 1, round))
    paid = horizonless.decide(ANYTIME, before, round) @ losses
    assert paid + slow.value(present, before + losses) <= slow.value(previous, before) + 1e-10


@given(step=steps(), left=st.integers(0, 4) | st.integers(0, 5000))
def test_the_one_step_inequality_of_near_minimax(step, left):
    round, before, losses = step
    previous, present = map(slow.gaussian_potential, (left + 1, left))
    paid = horizonless.decide(near_minimax("fixed", rounds=round + left), before, round) @ losses
    assert paid + slow.value(present, before + losses) <= slow.value(previous, before) + 1e-10


def bound(strategy, actions, rounds):
    return horizonless.guarantee(strategy=strategy, actions=actions, rounds=rounds)["regret_bound"]


@pytest.mark.parametrize("actions", [2, 3, 10, 1000, 10**6, 10**12])
def test_the_bounds_for_no_horizon_and_a_known_one(actions):
    assert bound(ANYTIME, actions, 10**4) == pytest.approx(100 * float(slow.gamma(actions)), rel=1e-13)
    quantile = special.ndtri(1 / actions)
    exact = actions * math.exp(-(quantile**2) / 2) / math.sqrt(2 * math.pi) * math.sqrt(201 + math.log(200)) / 2
    assert exact <= bound(near_minimax("fixed", rounds=200), actions, 150) <= exact * (1 + 2e-8)


@pytest.mark.parametrize(("actions", "rounds"), [(2, 60), (3, 20), (4, 10), (5, 6)])
def test_no_small_game_beats_a_bound(actions, rounds):
    horizons = [near_minimax("power_law"), near_minimax("geometric", mean=4), near_minimax("uniform", low=2, high=60)]
    for played in (1, 2, 3, rounds):
        for strategy in (ANYTIME, near_minimax("fixed", rounds=played), *horizons):
            audit = horizonless.audit(strategy=strategy, actions=actions, rounds=played, loss_space="binary")
            assert audit["worst_regret"] <= audit["regret_bound"]


@pytest.mark.parametrize(("strategy", "expected"), [(ANYTIME, 1.017), (near_minimax("fixed", rounds=16), 0.765)])
def test_the_worst_case_of_five_actions(strategy, expected):
    audit = horizonless.audit(strategy=strategy, actions=5, rounds=16, loss_space="binary")
    assert round(audit["worst_regret"] / 4, 3) == expected


@pytest.mark.parametrize("strategy", [ANYTIME, near_minimax("power_law")], ids=["anytime", "near_minimax"])
def test_neither_takes_a_prior_or_a_delay(strategy):
    game = {"cumulative_losses": [0, 1, 1], "round": 3}
    refused = refusal(horizonless.weights, strategy=strategy, prior=[1, 2, 3], **game)
    assert (refused.code, refused.field) == ("unsupported", "/prior")
    refused = refusal(horizonless.weights, strategy=strategy | {"delay": 1}, **game)
    assert (refused.code, refused.errors[0][0]) == ("invalid_request", "/strategy/delay")


def test_the_guarantee_gives_the_limit_on_expected_regret():
    entries = [{"rounds": 10, "weight": 3}, {"rounds": 90, "weight": 1}]
    known = [bound(near_minimax("fixed", rounds=each["rounds"]), 3, 1) for each in entries]
    reply = horizonless.guarantee(strategy=near_minimax("table", entries=entries), actions=3, rounds=5)
    assert f"≈ {0.75 * known[0] + 0.25 * known[1]:.6g} times" in " ".join(reply["assumptions"])


def test_a_horizon_in_the_wrong_place_or_form_gets_its_remedy():
    game = {"cumulative_losses": [0, 1, 1], "round": 3}
    for strategy, remedy in ((ANYTIME, "such as near_minimax"), ({"algorithm": "near_minimax"}, '"type": "fixed"')):
        ((field, message),) = refusal(horizonless.weights, strategy=strategy | {"horizon": "20"}, **game).errors
        assert field == "/strategy/horizon"
        assert remedy in message
