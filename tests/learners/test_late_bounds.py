"""A late outcome adds to the bound what it cost: against a prompt learner, every small game, and adversaries."""

from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from horizonless import replay, step
from tests.support import FIXED_SHARE, STRATEGIES, assert_close, forecast_data, label, stored

ADAHEDGE = {"algorithm": "adahedge"}
WITH_A_BOUND = [
    each
    for each in [ADAHEDGE, FIXED_SHARE, {"algorithm": "exp_weights", "delay": 2}, *STRATEGIES]
    if step(strategy=each, experts=2)["regret_bound"] is not None
]
ONE_OF_EACH = list({each["algorithm"]: each for each in reversed(WITH_A_BOUND)}.values())


def assert_is_the_prompt_bound_and_the_cost(late, prompt):
    cost = late["total_loss"] - prompt["total_loss"]
    assert_close(late["regret_bound"], prompt["regret_bound"] + max(cost, 0), 1e-7)
    assert late["regret"] <= late["regret_bound"]
    assert late["state"]["version"] == 1 + ("lateness" in late["state"])


@pytest.mark.parametrize("first", [[0, 1], [1, 1]], ids=str)
def test_every_small_game_with_every_horizon(first):
    """Those that start with [1, 0] mirror those that start with [0, 1]."""
    for rest in product([[0, 1], [1, 0], [1, 1]], repeat=3):
        prompt = replay(strategies=WITH_A_BOUND, losses=[first, *rest])["results"]
        for schedule in ({"delay": 1}, {"delay": 2}, {"update_every": 3}):
            late = replay(strategies=WITH_A_BOUND, losses=[first, *rest], **schedule)["results"]
            for pair in zip(late, prompt, strict=True):
                assert_is_the_prompt_bound_and_the_cost(*pair)


@pytest.mark.parametrize("strategy", ONE_OF_EACH, ids=label)
def test_tickets_in_every_order(strategy):
    reply, tickets = step(strategy=strategy, experts=2, ticket=True), []
    for losses in ([1, 0], [0, 1], [0, 1]):
        tickets.append(reply["ticket"])
        reply = step(state=reply["state"], observations=[{"losses": losses}], ticket=True)
    for order, losses in product(permutations(tickets), product([[0, 1], [1, 0]], repeat=3)):
        plain = [{"losses": each} for each in losses]
        late = step(state=reply["state"], observations=[x | {"ticket": t} for x, t in zip(plain, order, strict=True)])
        assert_is_the_prompt_bound_and_the_cost(late, step(state=reply["state"], observations=plain))


@pytest.mark.parametrize("strategy", ONE_OF_EACH, ids=label)
def test_an_adversary_that_hurts_each_tickets_favourite_and_loses_some(strategy):
    random, reply = np.random.default_rng(0), step(strategy=strategy, experts=2, ticket=True)
    out, learned = [], []
    for _ in range(6):
        out += [stored(reply["ticket"])] * 100
        due = [out.pop(random.integers(len(out))) for _ in range(95)]
        losses = [{"losses": np.eye(2)[np.argmax(each["members"][0])].tolist()} for each in due]
        observations = [each | {"ticket": ticket} for each, ticket in zip(losses, due, strict=True)]
        reply, learned = step(state=stored(reply["state"]), observations=observations, ticket=True), learned + losses
        assert reply["regret"] <= reply["regret_bound"]
    prompt = step(strategy=strategy, observations=learned)
    assert_is_the_prompt_bound_and_the_cost(reply, prompt)
    assert reply["regret"] > prompt["regret_bound"]


@pytest.mark.parametrize(
    "loss", [{"type": "square"}, {"type": "absolute"}, {"type": "pinball", "quantile": 0.9}], ids=str
)
@pytest.mark.parametrize("gradient_trick", [True, False])
def test_with_forecasts_the_cost_is_that_of_the_blends_real_losses(loss, gradient_trick):
    forecasts, outcomes = forecast_data(300, 3)
    outcomes[::7] = np.nan
    request = {"strategies": [ADAHEDGE, FIXED_SHARE], "forecasts": forecasts, "outcomes": outcomes, "loss": loss}
    request |= {"gradient_trick": gradient_trick, "loss_range": [0, 200]}
    for pair in zip(replay(**request, delay=20)["results"], replay(**request)["results"], strict=True):
        assert_is_the_prompt_bound_and_the_cost(*pair)


@given(st.lists(st.lists(st.sampled_from([None, 0, 1, 30]), min_size=3, max_size=3), min_size=1), st.integers(1, 9))
def test_it_holds_with_absences(losses, delay):
    (result,) = replay(strategies=[ADAHEDGE], losses=losses, delay=delay)["results"]
    assert result["regret"] <= result["regret_bound"]


def test_a_gain_while_an_expert_is_absent_does_not_hide_a_cost_while_it_is_present():
    cost = {"losses": {"a": 1, "b": 0, "c": 0}, "played": {"a": 1}}
    gain = {"losses": {"a": 0, "b": 0.01}, "played": {"a": 1}}
    first = step(strategy=ADAHEDGE, observations=[cost] * 20)
    reply = step(state=first["state"], observations=[gain] * 1000)
    assert (reply["regret"], reply["state"]["lateness"]) == (20, first["state"]["lateness"])
    assert reply["regret"] <= reply["regret_bound"]


def test_a_void_bound_stays_void_and_a_prompt_state_is_as_it_was():
    first = step(strategy={"algorithm": "exp_weights", "delay": 0}, observations=[{"losses": [0, 1]}], ticket=True)
    assert (first["state"]["version"], "delay" in first["state"]["strategy"] | first["ticket"]["strategy"]) == (
        1,
        False,
    )
    late = [{"ticket": first["ticket"], "losses": [1, 0]}] * 2
    reply = step(state=first["state"] | {"bounded": False}, observations=late)
    assert (reply["regret_bound"], reply["state"]["version"]) == (None, 1)
