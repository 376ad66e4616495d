"""`scale_free` against its definition, and the steps of its proof in docs/evidence/proofs.md."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import horizonless
from horizonless.core.strategies.scale_free import rule
from horizonless.core.strategies.scale_free.regulariser import Regulariser
from tests.core.adversary import from_regrets_alone, worst_regrets
from tests.core.strategies import slow_scale_free as slow
from tests.support import SCALE_FREE, assert_close


def decided(regrets, **more):
    return horizonless.decide(SCALE_FREE, -np.asarray(regrets, dtype=float), 1, own_loss=0, **more)


def bound(actions, rounds, **more):
    return horizonless.guarantee(strategy=SCALE_FREE, actions=actions, rounds=rounds, **more)["regret_bound"]


def random_states(random, games, actions, prior_digits):
    """Close races, far leaders and ties, with the largest regret from a hundredth of the gaps to a hundred times."""
    shape = (games, actions)
    kinds = [random.normal(size=shape), random.standard_cauchy(shape), random.integers(3, size=shape)]
    kinds += [random.random(shape) < 0.01, -(10 ** random.uniform(-6, 3, shape))]
    gaps = np.choose(random.integers(len(kinds), size=(games, 1)), kinds)
    regrets = gaps - gaps.max(axis=1, keepdims=True) + 10 ** random.uniform(-2, 2, (games, 1))
    prior = 10 ** (-prior_digits * random.random(shape) ** random.choice([0.2, 1, 5], (games, 1)))
    return regrets, prior / prior.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("losses", "own_loss", "prior", "expected"),
    [
        ([2, 3.5, 5], 4, None, [0.7062926179, 0.2934690756, 0.0002383065]),
        ([2, 3.5, 5], 1.5, None, [1, 0, 0]),
        ([2, 3.5, 5], 4, [1, 1, 8], [0.8986172646, 0.1013827354, 0]),
        ([4150, 4320], 4260, None, [0.8124947783, 0.1875052217]),
        ([30, 32, 4], [33, 33, 3], None, [0.6321828199, 0.3028369675, 0.0649802126]),
        ([0, 0, 0], 0, [1, 1, 8], [0.1, 0.1, 0.8]),
        ([5, 7, 5], -3, [1, 9, 3], [0.25, 0, 0.75]),
        ([7], 9, None, [1]),
    ],
)
def test_known_values(losses, own_loss, prior, expected):
    assert_close(horizonless.decide(SCALE_FREE, losses, 1, prior=prior, own_loss=own_loss), expected, 1e-10)


def test_known_scales_and_bounds():
    assert_close(
        [rule.scale(np.array(x)) for x in ([2, 0.5, -1], [110.0, -60], [-1.0, -2])], [1.8414529856, 125.7903865709, 0]
    )
    assert_close([bound(n, 1000) for n in (2, 3, 10, 1000)], [21.843599, 29.61333, 45.357336, 76.201541], 1e-6)
    assert_close(bound(3, 1000, prior=[1, 1, 8]), 48.34549, 1e-6)


@pytest.mark.parametrize("actions", [3, 10, 1000, 100_000])
@pytest.mark.parametrize(
    ("regrets", "prior"),
    [
        ([1, 0.9, 0.7], [1, 1, 1]),
        ([1, 0.2, -1e-6], [1, 1, 1]),
        ([1, 0.99, 0.5], [1e-9, 50, 1]),
        ([1, 0.3, 0.001], [1e-290, 1e-30, 1]),
    ],
)
def test_many_actions_against_the_definition(actions, regrets, prior):
    counts = [1, 1, actions - 2]
    expected, _ = slow.Definition(prior, counts).play(regrets)
    found = decided(np.repeat(regrets, counts), prior=np.repeat(prior, counts))
    assert_close(found[:3] * counts, np.multiply(expected, counts), 1e-11)


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(2, 4), st.sampled_from([0, 2, 40]), st.sets(st.integers(0, 3), min_size=1))
def test_priors_and_absences_against_the_definition(seed, actions, prior_digits, chosen):
    (regrets,), (prior,) = random_states(np.random.default_rng(seed), 1, actions, prior_digits)
    available = sorted({action % actions for action in chosen})
    found = decided(regrets, prior=prior, available=np.isin(range(actions), available))
    assert_close(found, slow.play(regrets, prior, available))


@pytest.mark.parametrize("share", [1.5e-7, 0.5e-7])
def test_available_actions_with_next_to_nothing(share):
    """Just above the threshold their tiny shares are scaled up. Just below it, the rule sees them alone."""
    regrets = np.array([2.0, -1, -1 - 1e-7])
    for step in 0.5 ** np.arange(40):
        regrets[1:] += step if decided(regrets)[1:].sum() < share else -step
    assert decided(regrets)[1:].sum() == pytest.approx(share, rel=1e-3)
    found = decided(regrets, available=[False, True, True])
    assert_close(found, slow.play(regrets, available=[1, 2]))
    assert (found[2] > 0) == (share > rule.LEAST_AVAILABLE_SHARE)


@pytest.mark.parametrize("unit", [2.0**-1072, 1e-150, 1e150, 8e307])
def test_units_do_not_matter(unit):
    losses, own_loss = np.array([-2, -0.5, 1, 2]), 1.5
    expected = horizonless.decide(SCALE_FREE, losses, 1, own_loss=own_loss)
    assert_close(horizonless.decide(SCALE_FREE, losses * unit, 1, own_loss=own_loss * unit), expected, 1e-14)
    assert decided([5e-324, -unit, -1e308])[0] == 1


@pytest.mark.parametrize("actions", [2, 3, 10, 300])
@pytest.mark.parametrize("prior_digits", [0, 3, 290])
def test_the_search_is_short_and_a_stack_equals_its_games(actions, prior_digits, monkeypatch):
    monkeypatch.setattr(rule, "_MOST_STEPS", 13)
    random = np.random.default_rng(actions)
    regrets, prior = random_states(random, 80_000 // actions, actions, prior_digits)
    regrets[::7] -= 1
    available = random.random(regrets.shape) < 0.5
    available[:, 0] = True
    together = decided(regrets, prior=prior, available=available)
    assert_close(together.sum(axis=1), 1, 1e-12)
    for game in random.choice(len(regrets), 20):
        assert_close(together[game], decided(regrets[game], prior=prior[game], available=available[game]))


def scales(regrets, shares):
    """c, as the ratio that the play attains."""
    play, weights = rule.play(regrets, shares), shares * regrets.shape[1]
    regulariser = Regulariser(regrets.shape[1], weights)
    omega = regulariser.omega_factor * (weights * np.exp(regulariser.curve.inverse(play / weights) ** 2)).sum(axis=1)
    return np.maximum((play * regrets).sum(axis=1) / omega, 0)


@pytest.mark.parametrize("prior", [[1, 1], [1, 1, 1], [1] * 12, [1, 99], [1e-9, 1, 5, 5]], ids=str)
@pytest.mark.parametrize("is_own_play", [True, False])
def test_one_step_raises_the_scale_no_more_than_the_proof_says(prior, is_own_play):
    """With a spread of 1, a scale c becomes at most the theorem's limit for one round from c, plus the excess."""
    random, definition = np.random.default_rng(0), slow.Definition(prior)
    regrets = random_states(random, 3000, len(prior), 0)[0] * 10 ** random.uniform(-1, 2, (3000, 1))
    regrets[::9] -= regrets[::9].max(axis=1, keepdims=True)
    shares = np.broadcast_to(np.array(prior) / sum(prior), regrets.shape)
    losses = np.clip(random.uniform(-2, 3, regrets.shape), 0, 1)
    play = rule.play(regrets, shares)
    played = play if is_own_play else random.dirichlet([0.3] * len(prior), len(regrets))
    increments = (played * losses).sum(axis=1, keepdims=True) - losses

    kappa = float(definition.lam + definition.z(1 / min(definition.weights))) / 3
    beta, least_omega = kappa + (1 + 2 * kappa**2) / math.sqrt(8), float(definition.at_prior())
    before, after = scales(regrets, shares), scales(regrets + increments, shares)
    start = np.maximum(before, max(1 / least_omega, beta)) - beta
    excess = np.maximum((play * increments).sum(axis=1), 0)
    growth = (after - before) / (beta + np.sqrt(start**2 + 0.5) + excess / least_omega - before)
    assert 0.4 < growth.max() <= 1 + 1e-6


@pytest.mark.parametrize(
    ("prior", "rounds", "least_ratio"), [([1, 1], 200, 0.85), ([1, 1, 1], 30, 0.65), ([1, 1, 8], 30, 0.5)], ids=str
)
def test_the_bound_holds_against_a_searched_adversary(prior, rounds, least_ratio):
    worst = worst_regrets(from_regrets_alone(lambda regrets: decided(regrets, prior=prior)), len(prior), rounds)
    ratios = worst / [bound(len(prior), round, prior=prior) for round in range(1, rounds + 1)]
    assert least_ratio < ratios.max() <= 1


@pytest.mark.parametrize(("forget", "absent", "growth"), [(0, 0, 1), (0, 0.4, 1), (0, 0, 1.3), (0.05, 0.2, 1)])
def test_the_bound_holds_for_the_spreads_seen_with_absences_and_forgetting(forget, absent, growth):
    """The adversary mostly hurts the actions that have more than their share."""
    random, regrets, spreads = np.random.default_rng(0), np.zeros((500, 4)), []
    for round in range(60):
        available = random.random(regrets.shape) >= absent
        available[:, round % 4] = True
        play = decided(regrets, available=available)
        spread = growth**round * random.random()
        losses = spread * ((play > 0.25) ^ (random.random(regrets.shape) < 0.2))
        regrets = (1 - forget) * regrets + available * ((play * losses).sum(axis=1, keepdims=True) - losses)
        spreads.append(spread)
    limit = slow.Definition([1] * 4).bound(spreads, forget=forget)
    # The lower limit only shows that the adversary is a real one.
    assert limit / 5 < regrets.max() <= limit


@pytest.mark.parametrize("prior", [[1] * 5, [1, 3], [1e-200, 1, 1]], ids=str)
def test_the_guarantee_is_the_theorems(prior):
    found = bound(len(prior), 50, prior=prior, loss_range=[-1, 2])
    assert found == pytest.approx(slow.Definition(prior).bound([3] * 50), rel=1e-8)


def point(gradient, own_loss, **more):
    request = {"cumulative_gradient": gradient, "own_loss": own_loss, "round": 1, **more}
    return np.array(horizonless.point(strategy=SCALE_FREE, **request)["point"])


@pytest.mark.parametrize("own_loss", [-1e300, -5, -1, 0, 9, 1e300])
@pytest.mark.parametrize(("radius", "unit"), [(1, 1), (7, 1e-3), (1e-100, 1e-200), (1e-100, 4e307)])
def test_a_point_is_the_play_of_two_actions(own_loss, radius, unit):
    # Beside a huge own loss, the slow version too would lose the 5.
    best, opposite = slow.play([np.clip(own_loss, -1e12, 1e12) + x for x in (5, -5)])
    found = point([3 * unit, 0, -4 * unit], np.clip(own_loss * (radius * unit), -1e308, 1e308), radius=radius)
    assert_close(found / radius, (best - opposite) * np.array([-0.6, 0, 0.8]))
    assert point([0, 0], own_loss).tolist() == [0, 0]


@pytest.mark.parametrize("dimensions", [1, 2, 5])
@pytest.mark.parametrize("push", [0, 0.1, 1])
def test_the_bound_holds_in_a_ball(dimensions, push):
    """The adversary moves across the summed gradient, which is the worst for a ball, or against the point."""
    random, total, own_loss = np.random.default_rng(0), np.zeros(dimensions), 0.0
    for round in range(1, 201):
        played = point(total, own_loss, radius=3)
        gradient = random.normal(size=dimensions)
        if dimensions > 1 and total.any():
            gradient -= total * (gradient @ total) / (total @ total)
        gradient += push * played
        gradient *= 2 / np.linalg.norm(gradient)
        total, own_loss = total + gradient, own_loss + played @ gradient
        regret = own_loss + 3 * np.linalg.norm(total)
        assert regret <= bound(dimensions, round, radius=3, gradient_bound=2)
    assert regret > 0.3 * bound(dimensions, 200, radius=3, gradient_bound=2)
    assert bound(dimensions, 200, radius=1) == bound(9, 200, gradient_bound=1) == pytest.approx(2 * bound(2, 200))
