from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import horizonless
from horizonless.core.games.loss_space import ListedSpace, NamedSpace
from horizonless.core.games.states import StateGraph
from tests.core import definitions
from tests.support import assert_close

LOPSIDED = [[1, 0, 0.5], [0, 1, 0], [0.25, 0.25, 1]]
THIRDS = [[1 / 3, 0, 0], [0, 1 / 3, 0], [0, 0, 1 / 3], [1, 1, 0], [1, 0, 1], [0, 1, 1]]
ROTATIONS = [[1, 0.3, 0], [0, 1, 0.3], [0.3, 0, 1]]
IRRATIONAL = [[2**-0.5, 0, 0.1], [0.2, np.pi / 4, 1]]
SPACES = ["basis", "one_winner", "binary", LOPSIDED, THIRDS, ROTATIONS, IRRATIONAL]


def brute_force(losses, round, horizon, space):
    """The value, and what each move is worth after it, with no sorting, shifting or batching."""
    moves = np.array(definitions.loss_vectors(space, len(losses)), dtype=float)

    def futures(state, round):
        lasts, weights = definitions.chances(horizon, round)
        stop = weights[lasts == round].sum()
        following = [tuple(np.add(state, move)) for move in moves]
        return np.array([-stop * min(s) + (0 if stop == 1 else (1 - stop) * value(s, round + 1)) for s in following])

    @cache
    def value(state, round):
        is_value = [0] * len(state) + [1]
        inequalities = np.hstack([moves, -np.ones((len(moves), 1))])
        bounds = [(0, 1)] * len(state) + [(None, None)]
        return linprog(is_value, inequalities, -futures(state, round), [1 - np.array(is_value)], [1], bounds).fun

    return value(tuple(losses), round), moves, futures(losses, round)


def assert_agrees(losses, round, horizon, space):
    reply = horizonless.solve(cumulative_losses=losses, round=round, horizon=horizon, loss_space=space)
    value, moves, futures = brute_force(losses, round, horizon, space)
    assert_close(reply["value"], value)
    assert_close((moves @ reply["probabilities"] + futures).max(), value)
    assert_close(sum(reply["probabilities"]), 1, 1e-12)


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("losses", [[2, 1, 1], [1.3, 5.9, 0.45]])
@pytest.mark.parametrize(
    "horizon", [{"type": "fixed", "rounds": 9}, {"type": "uniform", "low": 2, "high": 10}], ids=str
)
def test_the_value_and_the_play_match_brute_force(space, losses, horizon):
    assert_agrees(losses, 7, horizon, space)


@given(st.lists(st.lists(st.sampled_from([0, 0.1, 0.5, 1]), min_size=2, max_size=2), min_size=1, max_size=4))
def test_any_small_space_matches_brute_force(space):
    assert_agrees([0.7, 0.2], 2, {"type": "table", "entries": [{"rounds": r, "weight": r} for r in (1, 2, 4)]}, space)


def test_averaging_is_not_optimal_in_example_1():
    horizon = {"type": "uniform", "low": 3, "high": 4}
    reply = horizonless.solve(
        cumulative_losses={"z": 2, "y": 1, "x": 1}, round=3, horizon=horizon, loss_space="one_winner"
    )
    assert reply == {"value": pytest.approx(-0.5), "probabilities": pytest.approx({"x": 0.5, "y": 0.5, "z": 0})}


def test_a_long_game_of_two_has_the_closed_form():
    reply = horizonless.solve(
        cumulative_losses=[0, 0], round=1, horizon={"type": "fixed", "rounds": 80}, loss_space="binary"
    )
    assert_close(reply["value"], float(definitions.value((0, 0), 80)))


@pytest.mark.parametrize("space", [*SPACES, np.eye(3).tolist(), [[0] * 3, [0.4] * 3, [1] * 3]], ids=str)
@pytest.mark.parametrize(
    ("start", "shift", "cap"),
    [([0, 0, 0], False, False), ([0, 0, 0], True, False), ([3, 0, 1], True, True), ([0.37, 0, 2.9], True, True)],
)
def test_the_costed_count_of_states_is_never_too_low(space, start, shift, cap):
    space = NamedSpace(space, 3) if isinstance(space, str) else ListedSpace(np.array(space, dtype=float))
    game = StateGraph(space, np.array(start, dtype=float), 9, shift, cap)
    assert (np.array([len(layer.losses) for layer in game.layers()[0]]) <= np.round(game.state_counts)).all()
