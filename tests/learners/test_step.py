import numpy as np
import pytest

import horizonless
from horizonless import step
from horizonless.learners.expert_index import ExpertIndex
from tests.support import ADAPTIVE, EVERY_LEARNER, SCALE_FREE, STRATEGIES, assert_close, label, refusal, stored

AUTO, ADAHEDGE, HEDGE = ({"algorithm": name} for name in ("auto", "adahedge", "exp_weights"))
each_adaptive = pytest.mark.parametrize("strategy", ADAPTIVE, ids=label)


def losses(*rows):
    return [{"losses": row} for row in rows]


@each_adaptive
def test_one_call_equals_many_as_experts_come_and_go(strategy):
    observations = losses(
        {}, {"m": 3, "z": 1}, {"z": 2, "m": 1, "a": None}, {"a": 0, "b": 4}, {"m": None}, {"b": 1, "z": 2}
    )
    reply = step(strategy=strategy)
    assert reply["probabilities"] is None
    for observation in observations:
        reply = step(state=stored(reply["state"]), observations=[observation])
    assert reply == step(strategy=strategy, observations=observations)
    assert reply["round"] == 7


@pytest.mark.parametrize("strategy", STRATEGIES, ids=label)
def test_a_strategy_plays_as_on_the_weights_route_and_keeps_its_bound(strategy):
    random, totals, paid = np.random.default_rng(1), np.zeros(2), 0
    reply = step(strategy=strategy, experts=2, loss_range=[-1, 3], seed=4)
    for round in range(1, 31):
        single = horizonless.weights(
            strategy=strategy, cumulative_losses=totals, round=round, loss_range=[-1, 3], seed=4
        )
        assert_close(reply["probabilities"], single["probabilities"])
        assert reply["action_index"] == single["action_index"]
        row = random.uniform(-1, 3, 2) if round % 3 == 0 else np.roll([3, -1], np.argmax(reply["probabilities"]))
        totals, paid = totals + row, paid + row @ reply["probabilities"]
        reply = step(state=stored(reply["state"]), observations=losses(row), seed=4)
        assert_close([reply["total_loss"], reply["regret"]], [paid, paid - totals.min()])
        assert reply["regret_bound"] is None or reply["regret"] <= reply["regret_bound"]
    promised = horizonless.guarantee(
        strategy=strategy, actions=2, rounds=30, loss_range=[-1, 3], best_loss=totals.min()
    )
    assert reply["regret_bound"] == pytest.approx(promised["regret_bound"])


def test_clipping_a_loss_cannot_break_a_tight_bound():
    strategy = {"algorithm": "minimax", "horizon": {"type": "fixed", "rounds": 1}}
    reply = step(strategy=strategy, loss_range=[1e6, 1e6 + 1], observations=losses([1e6 - 2**-7, 1e6 + 1 + 2**-7]))
    assert reply["regret"] == 0.5 + 2**-7 <= reply["regret_bound"]


@pytest.mark.parametrize("strategy", EVERY_LEARNER, ids=label)
def test_rewards_are_negated_losses(strategy):
    rewarded = step(strategy=strategy, loss_range=[0, 10], observations=[{"rewards": [10, 1]}])
    punished = step(strategy=strategy, loss_range=[-10, 0], observations=losses([-10, -1]))
    assert rewarded["probabilities"] == punished["probabilities"] == step(state=rewarded["state"])["probabilities"]
    assert rewarded["probabilities"][0] > 0.5
    assert rewarded["total_loss"] == pytest.approx(-5.5)


@pytest.mark.parametrize("strategy", [*ADAPTIVE, SCALE_FREE, {"algorithm": "ml_poly", "forget": 0.5}, HEDGE], ids=label)
@pytest.mark.parametrize("missed", [{"forecasts": [1, 0], "outcome": None}, {"forecasts": [None, None], "outcome": 1}])
def test_a_missed_round_teaches_nothing(strategy, missed):
    before = step(strategy=strategy, observations=[{"forecasts": [0.2, 0.9], "outcome": 0.4}])
    assert step(state=before["state"], observations=[missed])["state"] == before["state"] | {"round": 3}


@each_adaptive
def test_next_forecasts_weigh_those_at_hand_and_change_nothing(strategy):
    before = step(strategy=strategy, observations=losses({"a": 1, "b": 0, "c": 2}, {"a": 0, "b": 1, "c": 0}))
    reply = step(state=before["state"], next_forecasts={"a": 1, "b": None, "c": 3, "new": 2})
    weights = reply["probabilities"]
    assert reply["state"] == before["state"]
    assert (weights["b"], sum(weights.values())) == (0, pytest.approx(1))
    assert reply["forecast"] == pytest.approx(weights["a"] + 3 * weights["c"] + 2 * weights["new"])
    assert weights == step(state=before["state"], experts=["new"], available=["a", "c", "new"])["probabilities"]


def test_available_takes_positions():
    assert step(strategy=ADAHEDGE, experts=3, available=[2.0, 0])["probabilities"] == [0.5, 0, 0.5]


def test_the_first_forecast_needs_no_history():
    assert step(strategy=AUTO, next_forecasts={"a": 1, "b": 3})["forecast"] == pytest.approx(2)


def test_a_removed_name_starts_afresh_and_voids_the_bound():
    before = step(strategy=ADAHEDGE, experts=["a"], observations=losses({"a": 0, "b": 5, "c": 1}))
    assert before["regret_bound"] is not None
    assert step(state=before["state"], remove=["unknown"], experts=["a"]) == before
    without = step(state=before["state"], remove=["a"])
    assert (list(without["probabilities"]), without["regret"], without["regret_bound"]) == (
        ["b", "c"],
        pytest.approx(1),
        None,
    )
    assert step(state=without["state"], experts=["a"])["state"]["regrets"] == pytest.approx([0, -3, 1])
    assert step(state=before["state"], observations=losses({"d": 1}))["regret_bound"] is None


def test_played_sets_the_totals_and_not_the_learning():
    observation = {"forecasts": {"a": 1, "b": 5}, "outcome": 2}
    prompt = step(strategy=ADAHEDGE, observations=[observation])
    late = step(strategy=ADAHEDGE, observations=[observation | {"played": {"b": 1, "gone": 0}}])
    assert late["probabilities"] == prompt["probabilities"]
    assert (late["total_loss"], late["regret"]) == (9, 8)
    assert late["regret_bound"] == pytest.approx(prompt["regret_bound"] + 9 - prompt["total_loss"])


def test_the_end_of_a_fixed_horizon():
    strategy = {"algorithm": "exp_weights", "horizon": {"type": "fixed", "rounds": 3}}
    last = step(strategy=strategy, observations=losses([0, 1]) * 3, next_forecasts=[1, 2], seed=1)
    assert (last["round"], last["probabilities"], last["forecast"], "action_index" in last) == (4, None, None, False)
    assert step(state=last["state"])["regret_bound"] == last["regret_bound"] >= last["regret"]
    refused = refusal(step, state=last["state"], observations=losses([0, 1]))
    assert (refused.code, refused.field) == ("horizon_passed", "/observations/0")


def test_round_catches_a_repeat():
    state = step(strategy=AUTO, round=1, observations=losses([0, 1]))["state"]
    refused = refusal(step, state=state, round=1, observations=losses([0, 1]))
    assert (refused.code, refused.expected_round) == ("round_mismatch", 2)


def test_settings_may_be_repeated():
    settings = {"strategy": {"algorithm": "fpl", "horizon": {"type": "table", "entries": [{"rounds": 9, "weight": 1}]}}}
    first = step(**settings, experts=2)
    assert step(**settings, state=stored(first["state"]), loss={"type": "square"}, loss_range=[0, 1]) == first


NAMED, POSITIONAL = losses({"a": 0, "b": 1}), losses([0, 1])


@pytest.mark.parametrize(
    ("strategy", "history", "request_", "code", "field"),
    [
        (AUTO, NAMED, {"strategy": ADAHEDGE}, "invalid_state", "/strategy"),
        (AUTO, NAMED, {"loss": {"type": "log"}}, "invalid_state", "/loss"),
        (AUTO, NAMED, {"gradient_trick": False}, "invalid_state", "/gradient_trick"),
        (AUTO, NAMED, {"feedback": "rewards"}, "invalid_state", "/feedback"),
        (HEDGE, NAMED, {"loss_range": [0, 2]}, "invalid_state", "/loss_range"),
        (AUTO, NAMED, {"observations": NAMED + POSITIONAL}, "inconsistent_request", "/observations/1"),
        (AUTO, NAMED, {"observations": [{"rewards": {"a": 1}}]}, "inconsistent_request", "/observations/0"),
        (AUTO, NAMED, {"experts": 2}, "inconsistent_request", "/experts"),
        (AUTO, NAMED, {"experts": ["c", "c"]}, "inconsistent_request", "/experts"),
        (AUTO, NAMED, {"available": [0]}, "inconsistent_request", "/available"),
        (AUTO, NAMED, {"available": []}, "inconsistent_request", "/available"),
        (AUTO, NAMED, {"next_forecasts": {"a": None}}, "inconsistent_request", "/next_forecasts"),
        (AUTO, POSITIONAL, {"observations": losses([1, 2, 3])}, "inconsistent_request", "/observations/0"),
        (AUTO, POSITIONAL, {"next_forecasts": {"a": 1}}, "inconsistent_request", "/next_forecasts"),
        (AUTO, POSITIONAL, {"available": [2]}, "inconsistent_request", "/available"),
        (AUTO, POSITIONAL, {"available": [1.5]}, "invalid_request", "/available/0"),
        (AUTO, POSITIONAL, {"remove": ["a"]}, "inconsistent_request", "/remove"),
        (AUTO, POSITIONAL, {"observations": [{"forecasts": [1, 2]}]}, "invalid_request", "/observations/0/outcome"),
        (AUTO, POSITIONAL, {"observations": [{"losses": [1, "2"]}]}, "invalid_request", "/observations/0/losses/1"),
        (AUTO, POSITIONAL, {"observations": [{"loss": [1, 2]}]}, "invalid_request", "/observations/0"),
        *(
            (AUTO, POSITIONAL, {"observations": [late]}, "inconsistent_request", "/observations/0/played")
            for late in (
                {"losses": [1, 2], "played": [0.5, 0.4]},
                {"losses": [1, None], "played": [0.5, 0.5]},
                {"losses": [1, 2], "played": [1]},
                {"losses": [1, 2], "played": {"a": 1}},
            )
        ),
        (HEDGE, NAMED, {"observations": NAMED + losses({"a": 1})}, "unsupported", "/observations/1"),
        (HEDGE, NAMED, {"experts": ["c"]}, "unsupported", "/experts"),
        (HEDGE, NAMED, {"remove": ["a"]}, "unsupported", "/remove"),
        (HEDGE, NAMED, {"available": ["a"]}, "unsupported", "/available"),
        (HEDGE, NAMED, {"observations": losses({"a": 0, "b": 2})}, "impossible_state", "/observations/0"),
        (
            {"algorithm": "minimax"},
            losses([0, 0, 0]),
            {"observations": losses([1, 1, 0])},
            "unsupported",
            "/observations/0",
        ),
    ],
)
def test_refusals(strategy, history, request_, code, field):
    refused = refusal(step, state=step(strategy=strategy, observations=history)["state"], **request_)
    assert (refused.code, refused.errors[0][0]) == (code, field)


def test_a_join_does_not_sort_the_long_names_anew():
    compared = []

    class Name(str):
        def __lt__(self, other):
            compared.append(self)
            return str.__lt__(self, other)

    roster = ExpertIndex().joined(map(Name, range(1000)))
    compared.clear()
    assert len(roster.joined([Name("5x")])) == 1001
    assert 0 < len(compared) < 1100


def test_played_weights_with_few_digits_add_no_regret_of_their_own():
    observation = {"losses": [1e9, 1e9], "played": [0.5, 0.5000009]}
    assert abs(step(strategy=ADAHEDGE, observations=[observation])["regret"]) < 1e-6
