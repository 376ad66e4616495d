"""`tracking` against a slow version from its definition in its module, and its properties."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import horizonless
from horizonless.bandits.algorithms.probability_of_best import best_of_normal_mixtures
from tests.bandits.slow_tracking import by_quadrature, slow_tracking
from tests.benchmarks import worlds
from tests.support import assert_close, codes


def tracking(arms, **fields):
    return horizonless.bandit(strategy={"algorithm": "tracking"}, arms=arms, **fields)["probabilities"]


def made_up(seed, arms=4, periods=20, cycle=1):
    """One arm joins late, one jumps, and for odd seeds one is new."""
    random = np.random.default_rng(seed)
    means, pulls = random.uniform(0.4, 0.6, (arms, 1)).repeat(periods, axis=1), random.poisson(30, (arms, periods))
    means[0, random.integers(periods) :], pulls[1, : periods // 2] = random.random(), 0
    pulls[-1] *= 1 - seed % 2
    pulls[0] *= 10 ** (seed % 3)
    rewards = random.binomial(pulls, means * (1 - np.arange(periods) % cycle / cycle / 2))
    squares = 0.5 * rewards + 0.5 * rewards**2 / np.maximum(pulls, 1)
    columns = (each.tolist() for each in (pulls, rewards, squares))
    return [dict(zip(("pulls", "reward", "squares"), arm, strict=True)) for arm in zip(*columns, strict=True)]


@pytest.mark.parametrize(
    ("periods", "cycle"), [*((each, 1) for each in (1, 2, 5, 6, 17, 300)), (30, 7), (110, 24), (520, 168)]
)
@pytest.mark.parametrize("seed", range(3))
def test_it_follows_its_definition(periods, cycle, seed):
    check_definition(made_up(seed, periods=periods, cycle=cycle))


def check_definition(arms):
    reply, (chances, estimates) = horizonless.bandit(strategy={"algorithm": "tracking"}, arms=arms), slow_tracking(arms)
    assert_close(reply["probabilities"], chances, 1e-6)
    assert_close([list(each.values()) for each in reply["estimates"]], estimates, 1e-6)


def after_a_fall(factors, others, own_only=False):
    """The leader earns 0.6 and the other 0.5, until the last periods, in which the other has these pulls."""
    pulls, factors = np.array([[900] * 12, [100] * (12 - len(others)) + others]), [1] * (12 - len(factors)) + factors
    rewards = pulls * np.array([[0.6], [0.5]]) * [factors, [1] * 12 if own_only else factors]
    return [{"pulls": n, "reward": r, "squares": r} for n, r in zip(pulls.tolist(), rewards.tolist(), strict=True)]


@pytest.mark.parametrize(
    ("factors", "others"),
    [([0], [100]), ([0], [0]), ([0, 0, 0], [9, 1, 1]), ([0, 1], [0, 0]), ([0.5], [100]), ([0.5] * 3, [100, 0, 2])],
)
def test_a_fall_that_all_arms_share_moves_little(factors, others):
    check_definition(arms := after_a_fall(factors, others))
    assert tracking(arms)[0] > tracking(after_a_fall([1] * len(factors), others))[0] - 0.05


@pytest.mark.parametrize(("factors", "others"), [([0], [4]), ([0, 0], [0, 0]), ([0.5], [100]), ([0.5], [0])])
def test_the_leaders_own_fall_moves_the_traffic(factors, others):
    check_definition(arms := after_a_fall(factors, others, own_only=True))
    assert tracking(arms)[0] < 0.02


@pytest.mark.parametrize("periods", [1, 6])
def test_a_period_in_which_only_a_new_arm_earned_was_recorded(periods):
    sums = [([1000] * (10 + periods), [clicks] * 10 + [0] * periods) for clicks in (100, 90)]
    sums.append(([0] * 10 + [500] * periods, [0] * 10 + [25] * periods))
    arms = [{"pulls": pulls, "reward": clicks, "squares": clicks} for pulls, clicks in sums]
    reply = horizonless.bandit(strategy={"algorithm": "tracking"}, arms=arms)
    assert not reply["warnings"]
    assert reply["probabilities"][2] > 0.99
    check_definition(arms)


def test_rare_clicks_seldom_give_one_of_many_like_arms_half_the_traffic():
    runs = np.random.default_rng(0).binomial(2, 0.0046, (60, 34, 168)).tolist()
    assert np.mean([max(tracking([{"pulls": [2] * 168, "reward": x} for x in run])) > 0.5 for run in runs]) <= 0.1


def test_one_pull_does_not_rule_an_arm_out():
    assert (
        tracking([{"pulls": 1000, "reward": 300, "squares": 90.9}, {"pulls": 1, "reward": 0, "squares": 0}])[1] > 0.01
    )


@pytest.mark.parametrize("ends", [[0, 500], [-500, 500], [-1e9, 1e9]])
def test_a_lucky_arm_is_held_back_under_any_range(ends):
    arms = [{"pulls": 24_000, "reward": 28_800, "squares": 1_440_000}, {"pulls": 20, "reward": 300, "squares": 90_000}]
    expected = slow_tracking([{name: [sums] for name, sums in arm.items()} for arm in arms])[0][1]
    assert tracking(arms, reward_range=ends)[1] == pytest.approx(expected, abs=1e-4)
    assert expected < 0.65


def test_the_estimates_hold_a_steady_mean_about_nine_times_in_ten():
    random = np.random.default_rng(0)
    means = random.uniform(0.3, 0.6, 500)
    arms = [{"pulls": 400, "reward": each} for each in random.binomial(400, means).tolist()]
    found = horizonless.bandit(strategy={"algorithm": "tracking"}, arms=arms)["estimates"]
    assert 0.86 < np.mean([x["low"] < mean < x["high"] for x, mean in zip(found, means, strict=True)]) < 0.94


@pytest.mark.parametrize(("count", "scales"), [(2, 6), (5, 3), (30, 0), (31, 0), (12, 1)])
def test_the_integral(count, scales):
    random = np.random.default_rng(count)
    deviations = 0.999 * 10 ** -random.uniform(0, scales, (count, 1 + (count < 20)))
    means, weights = (
        deviations * random.normal(0, 0.2, deviations.shape),
        random.dirichlet([1] * deviations.shape[1], count),
    )
    expected = by_quadrature(np.stack([weights, means, deviations], axis=2).tolist())
    assert_close(best_of_normal_mixtures(weights, means, deviations), expected, 1e-7)


@pytest.mark.parametrize("count", [30, 31, 500])
def test_many_like_arms_are_even(count):
    assert_close(tracking([{"pulls": [9, 9], "reward": [3, 4]}] * count), np.full(count, 1 / count), 1e-9)


@given(seed=st.integers(0, 999), order=st.permutations(range(4)))
def test_the_order_of_arms_does_not_matter(seed, order):
    arms = made_up(seed, cycle=7)
    assert_close(tracking([arms[place] for place in order]), np.array(tracking(arms))[order], 1e-9)


def moved(arm, shift=0.0, unit=1.0):
    """As if each reward r had been unit · (r + shift)."""
    pulls, reward, squares = (np.array(arm[name]) for name in ("pulls", "reward", "squares"))
    shifted_squares = squares + 2 * shift * reward + shift**2 * pulls
    return {"pulls": pulls, "reward": unit * (reward + shift * pulls), "squares": unit**2 * shifted_squares}


def drawn(kind, seed, periods=12):
    """The sums of three like arms' single rewards, which lie in [0, 1]. Some periods have one pull or none."""
    random = np.random.default_rng(seed)
    draw = {
        "clicks": lambda mean, count: 1.0 * (random.random(count) < mean / 4),
        "scores": lambda mean, count: random.beta(20 * mean, 20 * (1 - mean), count),
        "sales": lambda mean, count: (random.random(count) < mean / 3) * random.random(count),
        "fixed prices": lambda mean, count: np.full(count, mean),
    }[kind]
    arms = []
    for mean in random.uniform(0.5, 0.55, 3):
        rewards = [draw(mean, count) for count in random.poisson(random.choice([2, 40]), periods)]
        sums = [(len(some), some.sum(), some @ some) for some in rewards]
        arms.append(dict(zip(("pulls", "reward", "squares"), np.transpose(sums), strict=True)))
    return arms


KINDS = ["clicks", "scores", "sales", "fixed prices"]
# Much further out, the rounding of the squares would show beside prices that differ by 0.001.
SHIFTS = st.sampled_from([0, -1, -0.4, 0.3, 7, -10])
UNITS = st.sampled_from([1e-9, 0.3, 1, 500, 1e100])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("periods", [1, 12])
def test_it_follows_its_definition_for_each_kind_of_reward(kind, periods):
    check_definition(drawn(kind, 3, periods))


@pytest.mark.parametrize("kind", [*KINDS, "seasonal"])
@given(seed=st.integers(0, 999), shift=SHIFTS, unit=UNITS, wider=st.sampled_from([0, 1, 1e4]))
def test_a_shift_the_units_of_reward_and_a_wider_range_do_not_matter(kind, seed, shift, unit, wider):
    arms = made_up(seed, cycle=1 + seed % 7) if kind == "seasonal" else drawn(kind, seed)
    ends = [unit * (shift - wider), unit * (shift + 1 + wider)]
    assert_close(tracking([moved(arm, shift, unit) for arm in arms], reward_range=ends), tracking(arms), 1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("cost", [2e-3, 2e-4, 2e-5])
def test_small_costs_may_be_taken_from_one(kind, cost):
    arms = drawn(kind, 1)
    assert_close(tracking([moved(arm, 1 / cost - 1, cost) for arm in arms]), tracking(arms), 1e-3)


def overpaid(choose, costs, seed, periods=40):
    """For each row of `costs`, as a share of its least. `choose` takes sums by row, arm, kind and period."""
    random = np.random.default_rng(seed)
    sums = np.zeros((*costs.shape, 3, periods))
    paid = np.zeros(len(costs))
    for period in range(periods):
        chances = np.array(choose(sums[..., :period]))
        paid += (chances * costs).sum(axis=1) / periods
        for cell, pulls in np.ndenumerate(random.multinomial(50, chances)):
            rewards = 1 - costs[cell] * random.uniform(0.5, 1.5, pulls)
            sums[cell][:, period] = pulls, rewards.sum(), rewards @ rewards
    return paid / costs.min(axis=1) - 1


def listed(sums):
    return [dict(zip(("pulls", "reward", "squares"), arm, strict=True)) for arm in sums.tolist()]


def one_bandit_a_row(sums):
    return [tracking(listed(row)) for row in sums]


@pytest.mark.parametrize("cost", [2e-2, 2e-4, 2e-6])
def test_it_finds_the_cheapest_arm_from_one_less_a_small_cost(cost):
    assert overpaid(one_bandit_a_row, cost * np.array([[1, 1.3, 1.6]]), seed=0) < 0.03


def with_period(arm, period, pulls):
    """With that many pulls in that period, which all earned 0."""
    changed = {name: np.array(sums, dtype=float) for name, sums in arm.items()}
    changed["pulls"][period] = pulls
    changed["reward"][period] = changed["squares"][period] = 0
    return changed


@pytest.mark.parametrize("period", [5, 11])
@pytest.mark.parametrize(("kind", "cost"), [("clicks", 1), ("scores", 1), ("scores", 2e-4)])
def test_a_period_that_earned_nothing_is_left_out_with_a_warning(kind, cost, period):
    arms = [{name: 10 * sums for name, sums in moved(arm, 1 / cost - 1, cost).items()} for arm in drawn(kind, 0)]
    lost, empty = (
        horizonless.bandit(strategy={"algorithm": "tracking"}, arms=[with_period(x, period, pulls) for x in arms])
        for pulls in (1000, 0)
    )
    assert (codes(lost), codes(empty)) == (["missing_sum"], [])
    assert f"period {period} (of 12" in lost["warnings"][0]["detail"]
    assert lost | {"warnings": []} == empty


def test_a_few_failures_of_a_reliable_arm_are_no_fault_in_recording():
    arms = [{"pulls": [1000, 1000, 2], "reward": [980, 980, 0], "squares": [980, 980, 0]}]
    arms.append({"pulls": [100, 100, 0], "reward": [97, 97, 0], "squares": [97, 97, 0]})
    check_definition(arms)
    assert codes(horizonless.bandit(strategy={"algorithm": "tracking"}, arms=arms)) == []


PERIOD = st.tuples(st.sampled_from([0, 5e-324, 1e-9, 1, 1e4, 1e11]), st.sampled_from([0, 1e-12, 0.5, 1]), st.booleans())


@given(st.integers(1, 7).flatmap(lambda n: st.lists(st.lists(PERIOD, min_size=n, max_size=n), min_size=1, max_size=5)))
@pytest.mark.parametrize("repeats", [1, 8])
def test_finite_input_gives_probabilities(repeats, arms):
    def sums(periods):
        pulls, means, are_clicks = np.array(periods * repeats).T
        pulls = pulls.clip(max=1e11 / repeats)
        return {"pulls": pulls, "reward": pulls * means, "squares": pulls * means ** (2 - are_clicks)}

    chances = tracking(list(map(sums, arms)))
    assert (min(chances) >= 0, math.fsum(chances)) == (True, pytest.approx(1, abs=1e-12))


def test_a_new_arm_gets_at_most_half_and_less_where_the_others_differ():
    old, broken = {"pulls": 100_000, "reward": 3000}, {"pulls": [1000] * 50, "reward": [600] * 45 + [100] * 5}
    assert tracking([old, {}])[1] <= 0.5
    assert tracking([broken, {}])[1] <= 0.5
    assert tracking([old, old | {"reward": 2000}, {}])[2] < 0.25
    assert tracking([{}, {}, {}]) == tracking([{"pulls": []}] * 3) == [1 / 3] * 3


def test_the_excess_of_a_cap_does_not_lift_a_new_arm_past_half_while_another_can_take_it():
    good, poor = ({"pulls": 1000, "reward": reward} for reward in (500, 100))
    assert_close(tracking([good, poor, {}], caps=[0.1, None, None]), [0.1, 0.4, 0.5], 1e-9)
    assert_close(tracking([good, {}], caps=[0.1, None]), [0.1, 0.9], 1e-9)


def test_a_clear_leader_gets_all_the_traffic_when_what_is_held_back_is_lost_in_rounding():
    for clicks in range(98, 112):
        assert_close(tracking([{"pulls": 10_000}, {"pulls": 200, "reward": clicks}]), [0, 1])


def test_one_lucky_sale_does_not_take_all_the_traffic():
    arms = [{"pulls": 48_000, "reward": 192_000, "squares": 20_640_000}, {"pulls": 1, "reward": 150, "squares": 22_500}]
    assert tracking(arms, reward_range=[0, 200])[1] < 0.65


@pytest.mark.parametrize("ends", [[0, 500], [0, 1e6], [-1e6, 1e6]])
def test_it_learns_from_money_however_generous_the_range(ends):
    arms = [{"pulls": 5000, "reward": 5000 * mean, "squares": 5000 * 2 * mean**2} for mean in (2.0, 2.2)]
    assert tracking(arms, reward_range=ends)[1] > 0.99


@pytest.mark.parametrize("name", ["A loser improves", "The leader breaks", "An outage"])
def test_it_follows_a_change(name):
    judged, others = worlds.worlds(0)
    ours, fading = (partial(worlds.served, "tracking"), partial(worlds.fading, 48))
    regrets = [np.mean([worlds.regret(x, (judged | others)[name], seed) for seed in range(2)]) for x in (ours, fading)]
    assert regrets[0] < regrets[1]


def test_a_dip_that_all_arms_share_each_night_does_not_pass_for_the_leaders_failure():
    world = worlds.worlds(0)[1]["Nights, with rewards 12 periods late"]
    assert worlds.play(partial(worlds.served, "tracking"), world, 0)[0][120:, 0].mean() > 0.95
