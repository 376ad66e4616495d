"""POST /v1/bandit/segments: against its model written out in full, and in the cases that it is for."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import horizonless
from horizonless.bandits.algorithms.tracking import hierarchy
from horizonless.bandits.routes.segments import SEGMENTS
from horizonless.common.validation import validated
from tests.bandits.slow_tracking import by_quadrature
from tests.bandits.test_tracking import (
    KINDS,
    PERIOD,
    SHIFTS,
    UNITS,
    drawn,
    listed,
    made_up,
    moved,
    one_bandit_a_row,
    overpaid,
    with_period,
)
from tests.benchmarks import segments as benchmark
from tests.support import assert_close, close_to, codes, refusal

KNOWN = {"small": {"pulls": 40, "reward": 21}, "large": {"pulls": 55, "reward": 44}}
NEW = {"small": {}, "large": {}}


def answer(segments, **fields):
    return horizonless.bandit_segments(segments=segments, **fields)["segments"]


def chances(segments, **fields):
    return pd.DataFrame({name: each["probabilities"] for name, each in answer(segments, **fields).items()}).T


def of_means(pulls, means):
    """Both are by segment, arm and period."""
    pulls, rewards = np.broadcast_arrays(pulls, np.multiply(pulls, means))
    return {
        s: {a: {"pulls": pulls[s, a], "reward": rewards[s, a]} for a in range(pulls.shape[1])}
        for s in range(len(pulls))
    }


@pytest.mark.parametrize("own_share", [0, 0.4, 1])
@pytest.mark.parametrize("seed", range(4))
def test_the_fit_is_the_posterior_of_the_whole_normal_model(seed, own_share):
    """That share of the cells have an arm that no other segment offers."""
    random = np.random.default_rng(seed)
    segments, arms = np.nonzero((random.random((6, 4)) < 0.7) | np.eye(6, 4, dtype=bool) | (np.arange(4) == 0))
    values, precisions = random.normal(0.5, 0.1 / (1 + seed), len(arms)), random.choice([0, 5, 300, 9000], len(arms))
    is_own = random.random(len(arms)) < own_share
    arms = np.unique(np.where(is_own, 4 + np.arange(len(arms)), arms), return_inverse=True)[1]
    effects = []
    seen, centre, logs, moments = precisions > 0, np.average(values, weights=precisions), [], []
    own = [np.average(values[x], weights=precisions[x] + 1e-99) for x in np.equal.outer(segments, segments)]
    of_levels = 0.1 + np.average((own - centre) ** 2, weights=precisions) / 0.2
    for deviation in 0.5 ** np.arange(1, 9):
        shared = of_levels * np.equal.outer(segments, segments) + np.equal.outer(arms, arms) / 10
        prior = 0.2 * (shared + deviation**2 * np.eye(len(arms)))
        total = prior[seen][:, seen] + np.diag(1 / precisions[seen])
        gain = prior[:, seen] @ np.linalg.inv(total)
        logs.append(3 * math.log(deviation) + stats.multivariate_normal.logpdf(values[seen] - centre, cov=total))
        mean = centre + gain @ (values[seen] - centre)
        effects.append(0.02 * np.equal.outer(arms, arms[seen]) @ np.linalg.solve(total, values[seen] - centre))
        moments.append([mean, np.diag(prior - gain @ prior[seen]) + mean**2])
    mean, square = np.average(moments, axis=0, weights=special.softmax(logs))
    found = hierarchy.fit(hierarchy.Cells(segments, arms), values, precisions.astype(float), 0.2)
    assert_close([found.means, found.variances], [mean, square - mean**2], 1e-10)
    assert_close(found.effects, special.softmax(logs) @ effects, 1e-10)


def test_plain_sums_give_the_fits_chances_and_intervals():
    pulls, rewards = np.array([[40.0, 55, 30, 10, 0, 0], [21, 38, 14, 4, 0, 0]])
    values, total = rewards / np.maximum(pulls, 1), rewards.sum()
    deviations, variance = rewards * (1 - values), (total * (1 - total / 135) + 0.25) / 136
    noises = np.maximum(deviations / np.maximum(pulls, 1), (deviations.sum() + variance) / (135 - 4 + 1))
    fit = hierarchy.fit(hierarchy.Cells(np.arange(6) // 2, np.arange(6) % 2), values, pulls / noises, variance)
    found = answer(of_means(pulls.reshape(3, 2), values.reshape(3, 2))).values()
    ends = fit.means[:, None] + np.outer(np.sqrt(fit.variances), stats.norm.ppf([0.5, 0.05, 0.95]))
    assert_close([list(x.values()) for each in found for x in each["estimates"].values()], ends.clip(0, 1), 1e-8)
    beliefs = np.column_stack(
        [np.ones(6), fit.means, np.sqrt(fit.contrast_variances * np.repeat([7 / 12, 7 / 12, 1 / 6], 2))]
    ).reshape(3, 2, 1, 3)
    assert_close([list(x["probabilities"].values()) for x in found], list(map(by_quadrature, beliefs.tolist())), 1e-7)


def test_one_segment_is_tracking():
    arms, limits = dict(zip("dcba", made_up(1), strict=True)), {"floor": 0.01, "caps": {"b": 0.1}}
    expected = horizonless.bandit(strategy={"algorithm": "tracking"}, arms=arms, **limits)
    assert answer({"all": arms}, **limits)["all"] == {name: expected[name] for name in ("probabilities", "estimates")}


def test_a_new_segment_starts_from_the_others_and_a_large_one_goes_its_own_way():
    found = chances(of_means(np.array([[500]] * 9 + [[0]]), [[0.7, 0.5]] * 8 + [[0.5, 0.7]] * 2))["0"]
    assert (found["0"] > 0.99, found["8"] < 0.01, found["9"] > 0.8) == (True, True, True)


@pytest.mark.parametrize("periods", [1, 30])
def test_an_arm_that_was_mostly_tried_on_easy_segments_does_not_look_better(periods):
    pulls = np.array([[900, 30], [30, 900]] * 3 + [[0, 0]])[..., None] * np.ones(periods) / periods
    means = np.array([[0.8, 0.9], [0.2, 0.3]] * 3 + [[0, 0]])[..., None]
    assert (chances(of_means(pulls, means))["1"] > 0.8).all()


@pytest.mark.parametrize(
    ("where", "dropped"), [(slice(None), range(20)), (slice(10), range(20)), (slice(19, 20), [19])]
)
def test_an_arm_that_breaks_is_dropped_where_the_evidence_says(where, dropped):
    """In the second case it had no pulls in half the segments after it broke."""
    pulls, means = (
        np.full((20, 2, 48), 10.0),
        np.linspace(0.3, 0.6, 20)[:, None, None] + np.array([[0.2], [0]]) * np.ones(48),
    )
    pulls[19] *= 9
    pulls[10:, 0, -3:] *= where != slice(10)
    means[where, 0, -3:] = 0.05
    found = chances(of_means(pulls, means))["0"].to_numpy()
    assert np.flatnonzero(found < 0.5).tolist() == list(dropped)


@pytest.mark.parametrize("change", ["the mix", "no rewards", "no rewards in one segment"])
def test_a_change_that_is_no_arms_moves_little(change):
    pulls, means = (
        np.tile([[90.0], [5]], (4, 1, 48)),
        np.array([0.8, 0.8, 0.3, 0.3])[:, None, None] + [[0.1], [0]] * np.ones(48),
    )
    if change == "the mix":
        pulls[:2, :, -4:], pulls[2:, :, :-4] = 0, pulls[2:, :, :-4] / 9
    else:
        means[: 1 if "one" in change else None, :, -1] = 0
    assert (chances(of_means(pulls, means))["0"] > 0.9).all()


@pytest.mark.parametrize(
    "world", ["An arm breaks in every segment at once", "The mix turns from easy segments to hard"]
)
def test_it_beats_one_bandit_for_all_and_one_for_each(world):
    ours, *rivals = (benchmark.regret(world, router, 0) for router in benchmark.ROUTERS)
    assert ours < min(rivals)


def test_segments_may_offer_different_arms_under_a_floor_and_caps(client):
    segments = {"de": KNOWN | {"canary": {}}, "pl": NEW, 7: {"small": {}}}
    found = client.bandit_segments(segments, floor=0.02, caps={"large": 0.6, "canary": 0.05}).segments
    assert found["de"].probabilities == pytest.approx({"small": 0.35, "large": 0.6, "canary": 0.05})
    assert (list(found["pl"].estimates), found["7"].probabilities) == (["small", "large"], {"small": pytest.approx(1)})
    assert chances({"a": NEW, "b": NEW}).eq(0.5).all(axis=None)


@pytest.mark.parametrize("periods", [1, 30])
def test_a_segment_of_small_rewards_learns_beside_one_of_large_ones(periods):
    means = np.array([[0.2, 0.22], [0.002, 0.001]])[..., None]
    found = chances(of_means(np.full((2, 2, periods), 1e5 / periods), means))["0"]
    assert (found["0"] < 0.02, found["1"] > 0.98) == (True, True)


def test_an_arm_that_dies_in_one_segment_is_dropped_at_once_though_no_other_was_pulled():
    pulls, means = np.tile([[30.0], [1]], (9, 1, 48)), np.tile([[0.8], [0.6]], (9, 1, 48))
    pulls[0, 1, -1] = means[0, 0, -1] = 0
    assert (chances(of_means(pulls, means))["0"] < 0.5).tolist() == [True] + [False] * 8


def test_a_new_arm_gets_at_most_half_anywhere():
    assert chances({"de": {"small": KNOWN["small"], "new": {}}, "pl": {"small": {}, "new": {}}})["new"].max() <= 0.5


@given(seed=st.integers(0, 99), width=st.sampled_from([1e-9, 500, 1e100]), wider=st.sampled_from([0, 100]))
def test_order_units_and_a_wider_range_do_not_matter(seed, width, wider):
    segments = {name: dict(zip("abcd", made_up(seed + x), strict=True)) for x, name in enumerate("xyz")}
    scaled = {
        name.swapcase() if name == "z" else name: {
            arm: x | {"reward": np.multiply(x["reward"], width), "squares": np.multiply(x["squares"], width**2)}
            for arm, x in reversed(arms.items())
        }
        for name, arms in segments.items()
    }
    found = chances(scaled, reward_range=[-wider * width, (1 + wider) * width])
    assert_close(found[list("abcd")], chances(segments), 1e-6)


def of_kind(kind, seed):
    return {name: dict(zip("abc", drawn(kind, seed + step), strict=True)) for step, name in enumerate("xyz")}


def with_moved(segments, names, shift, unit):
    return segments | {name: {arm: moved(x, shift, unit) for arm, x in segments[name].items()} for name in names}


@pytest.mark.parametrize("kind", KINDS)
@given(seed=st.integers(0, 99), shift=SHIFTS, unit=UNITS)
def test_a_shift_and_the_units_of_every_segment_do_not_matter(kind, seed, shift, unit):
    segments = of_kind(kind, seed) | {"new": {arm: {"pulls": 0, "reward": 0, "squares": 0} for arm in "abc"}}
    found = chances(with_moved(segments, "xyz", shift, unit), reward_range=[unit * (shift - 1), unit * (shift + 2)])
    assert_close(found, chances(segments), 1e-6)


@pytest.mark.parametrize("kind", KINDS)
@given(seed=st.integers(0, 99), shift=SHIFTS, unit=st.sampled_from([1e-9, 1e-3, 0.8, 1, 1000]))
def test_a_shift_and_the_units_of_one_segment_alone_do_not_matter(kind, seed, shift, unit):
    segments = of_kind(kind, seed)
    assert_close(chances(with_moved(segments, "y", shift, unit), reward_range=[-1e6, 1e6]), chances(segments), 1e-6)


def test_estimates_are_in_each_segments_own_units_and_a_new_segments_span_the_others():
    segments = of_kind("scores", 0)
    before = answer(segments | {"new": {"a": {}}})
    after = answer(with_moved(segments, "y", 3, 0.001) | {"new": {"a": {}}})
    for arm, estimate in before["y"]["estimates"].items():
        assert after["y"]["estimates"][arm] == pytest.approx({end: 0.001 * (x + 3) for end, x in estimate.items()})
    assert before["new"]["estimates"]["a"]["low"] > 0.3
    assert after["new"]["estimates"]["a"]["low"] < 0.1


@pytest.mark.parametrize("cheapest", [[1, 1.3, 1.6], [1.6, 1.3, 1]], ids=["alike", "reversed"])
def test_segments_whose_costs_span_a_thousandfold_do_as_well_as_bandits_of_their_own(cheapest):
    def together(sums):
        return chances({name: dict(enumerate(listed(row))) for name, row in enumerate(sums)}).to_numpy()

    costs = np.array([[2e-4], [2e-3], [2e-2], [0.2]]) * [cheapest, *[[1, 1.3, 1.6]] * 3]
    assert (overpaid(together, costs, seed=0) < overpaid(one_bandit_a_row, costs, seed=0) + 0.01).all()


@pytest.mark.parametrize("lost", ["y", "xyz"])
@pytest.mark.parametrize("cost", [1, 2e-4])
def test_a_period_that_earned_nothing_is_left_out_with_a_warning(cost, lost):
    segments = with_moved(of_kind("scores", 0), "xyz", 1 / cost - 1, cost)

    def reply(pulls):
        changed = {name: {arm: with_period(x, 7, pulls) for arm, x in segments[name].items()} for name in lost}
        return horizonless.bandit_segments(segments=segments | changed)

    assert (codes(reply(300)), codes(reply(0))) == (["missing_sum"], [])
    assert (
        f"period 7 (of 12, counted from 0) of segment {', '.join(map(repr, lost))},"
        in reply(300)["warnings"][0]["detail"]
    )
    assert reply(300)["segments"] == reply(0)["segments"]


@given(data=st.data(), periods=st.integers(1, 5))
def test_finite_input_gives_probabilities(data, periods):
    def sums(rows):
        pulls, means, are_clicks = np.array(rows).T
        return {"pulls": pulls, "reward": pulls * means, "squares": pulls * means ** (2 - are_clicks)}

    arms = st.dictionaries(
        st.sampled_from("abc"), st.lists(PERIOD, min_size=periods, max_size=periods).map(sums), min_size=1
    )
    for each in answer(dict(enumerate(data.draw(st.lists(arms, min_size=2, max_size=4))))).values():
        found = each["probabilities"].values()
        assert (min(found) >= 0, math.fsum(found)) == (True, pytest.approx(1, abs=1e-12))


@pytest.mark.parametrize(
    ("fields", "code", "field", "words"),
    [
        ({"segments": {}}, "invalid_request", "/segments", ""),
        ({"segments": {"de": {}}}, "invalid_request", "/segments/de", ""),
        (
            {"segments": {"de": {"a": {"reward": 1}}}},
            "impossible_state",
            "/segments/de/a/reward",
            "'a' of segment 'de'",
        ),
        (
            {"segments": {"de": KNOWN, "pl": {"a": {"pulls": [1]}}}},
            "inconsistent_request",
            "/segments/de/large/pulls",
            "",
        ),
        ({"caps": {"lrage": 0.1}}, "inconsistent_request", "/caps/lrage", "no arm"),
        ({"caps": {"large": 0.1}}, "inconsistent_request", "/caps", "segment 'pl'"),
        ({"floor": 0.6}, "inconsistent_request", "/floor", "segment 'de'"),
        ({"strategy": {"algorithm": "thompson"}}, "invalid_request", "/strategy/algorithm", "tracking"),
        ({"strategy": {}}, "invalid_request", "/strategy/algorithm", "required"),
    ],
)
def test_refusals(fields, code, field, words):
    refused = refusal(horizonless.bandit_segments, **{"segments": {"de": KNOWN, "pl": {"large": {}}}} | fields)
    assert (refused.code, refused.errors[0][0], words in refused.detail) == (code, field, True)


@pytest.mark.parametrize(("segments", "each"), [(1000, 1), (100, [1] * 168)], ids=["plain", "by period"])
def test_the_stated_sizes_fit_the_default_limits(http, segments, each):
    arms = {str(arm): {"pulls": each, "reward": each} for arm in range(10)}
    body = {"segments": dict.fromkeys(map(str, range(segments)), arms), "caps": {"0": 0.05}}
    reply = http.post("/v1/bandit/segments", json=body).json
    assert reply["segments"]["7"] == close_to(reply["segments"]["0"])


def test_the_cost_of_segments_with_arms_of_their_own_grows_as_their_count_does():
    def seconds(count):
        segments = {str(x): {f"{x}-{arm}": {"pulls": [1, 1]} for arm in range(5)} for x in range(count)}
        return SEGMENTS.plan(validated(SEGMENTS.request, {"segments": segments})).seconds

    assert seconds(2000) <= 10 * seconds(200)


def test_thousands_of_shared_arms_are_refused_before_they_take_room(http):
    body = {"segments": {str(x): {str(x): {"pulls": 1}, str(x + 1): {}} for x in range(1500)}}
    assert http.post("/v1/bandit/segments", json=body).json["code"] == "too_much_work"


def test_too_many_arms_are_refused_before_any_is_read(http):
    def code(path, **body):
        return http.post(path, json=body).json["code"]

    arms = dict.fromkeys(map(str, range(10_000)), "no arm")
    assert code("/v1/bandit/segments", segments={"de": arms, "pl": arms}) == "too_much_work"
    assert code("/v1/bandit/segments", segments={"de": {"a": "no arm"}}) == "invalid_request"
