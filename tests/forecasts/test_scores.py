"""Scores against their definitions, and the champion's verdicts against a simulation."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.signal import lfilter

import horizonless
from horizonless.forecasts.combination import sorted_panel
from horizonless.forecasts.combining.options import CombineOptions
from horizonless.forecasts.scoring.champion import compare
from horizonless.forecasts.scoring.scorer import Scorer, capped
from horizonless.tables.forecast_table import ForecastTable, Instants
from tests.forecasts.tables import EXPERTS, combine, request_of, table, with_levels
from tests.tables.entry_points import sample


def ratio(frame, forecast, loss=np.square, root=0.5, against=None):
    against = frame[EXPERTS].mean(axis=1) if against is None else against
    losses = pd.DataFrame({"ours": loss(forecast - frame.y), "theirs": loss(against - frame.y)}).dropna()
    sums = losses.assign(rows=1).groupby(frame.unique_id).sum()
    return np.average((sums.ours / sums.theirs) ** root, weights=sums.rows)


@pytest.mark.parametrize(("name", "loss", "root"), [("square", np.square, 0.5), ("absolute", np.abs, 1)])
def test_scores_follow_their_definitions(name, loss, root):
    frame = table().assign(y=lambda each: each.y.mask(each.ds > 13))
    reply = combine(**request_of(frame, loss={"type": name}, champion="b"))
    scores, combined = reply["scores"], pd.Series(reply["forecast"], dtype=float)
    rivals = {"combined": combined, "average": frame[EXPERTS].mean(axis=1), "median": frame[EXPERTS].median(axis=1)}
    for key, forecast in (rivals | dict(frame[EXPERTS])).items():
        losses = loss(forecast - frame.y).dropna()
        expected = {"rows": len(losses), "mean_loss": losses.mean(), "ratio": ratio(frame, forecast, loss, root)}
        errors, total = (forecast - frame.y).dropna(), abs(frame.y[losses.index]).sum()
        expected |= {"series": 3, "wape": abs(errors).sum() / total, "bias": errors.sum() / total}
        assert (scores | scores["experts"])[key] == pytest.approx(expected)
    by_lead = [ratio(frame, combined.where(frame.ds - frame.cutoff == lead), loss, root) for lead in (1, 2, 3)]
    assert [each["ratio"] for each in scores["by_lead"]] == pytest.approx(by_lead)
    assert sum(each["rows"] for each in scores["by_lead"]) == scores["combined"]["rows"]
    assert scores["champion"]["ratio"] == pytest.approx(ratio(frame, combined, loss, root, against=frame.b))


def test_coverage_of_levels():
    frame = with_levels(table(absent=0))
    reply = combine(**request_of(frame))
    shares = (frame.y <= reply["forecast"]).groupby(frame.level).mean()
    assert reply["scores"]["coverage"] == [{"level": level, "share": share} for level, share in shares.items()]
    assert reply["scores"]["best_blend"] is None


@pytest.mark.parametrize("absent", [0, 0.02, 0.3])
@pytest.mark.parametrize(("series", "cutoffs"), [(1, 30), (4, 30), (9, 2)])
def test_the_best_blend_is_the_best(series, cutoffs, absent):
    frame = table(1, series, cutoffs, absent=absent)[2:].dropna(subset=EXPERTS, how="all")
    found = combine(**request_of(frame))["scores"]["best_blend"]

    def blend_ratio(weights):
        return ratio(frame, frame[EXPERTS].fillna(0) @ weights / (frame[EXPERTS].notna() @ weights))

    sums_to_one = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    searched = minimize(blend_ratio, np.full(4, 1 / 4), bounds=[(1e-12, 1)] * 4, constraints=sums_to_one, tol=1e-12)
    assert found["ratio"] == pytest.approx(searched.fun, abs=1e-7)
    assert found["weights"] == pytest.approx(dict(zip(EXPERTS, searched.x, strict=True)), abs=1e-3)


def test_a_gap_does_not_keep_an_expert_from_the_best_blend():
    scores = horizonless.combine(sample("best-blend-with-gaps.csv")).scores
    assert scores.best_blend.ratio == pytest.approx(0.53, abs=0.01)


def test_the_best_blend_ignores_an_expert_in_the_wrong_units():
    frame = table(absent=0)
    plain = combine(**request_of(frame))["scores"]["best_blend"]["weights"]
    weights = combine(**request_of(frame.assign(e=frame.a * 1e12)))["scores"]["best_blend"]["weights"]
    assert weights["e"] < 1e-11
    assert sum(weights.values()) == pytest.approx(sum(plain.values()))


SHOPS = table(series=20, cutoffs=60, leads=1, absent=0)


def scores_with(frame):
    return combine(**request_of(frame, champion="c"))["scores"]


@pytest.mark.parametrize("series", [3, 20])
def test_one_row_of_a_new_series_turns_nothing(series):
    frame = SHOPS[: 60 * series]
    stray = {"unique_id": "new", "ds": 60, "cutoff": 59, "y": 50, "a": 40, "b": 45, "c": 50.001, "d": 45}
    before, after = scores_with(frame), scores_with(pd.concat([frame, pd.DataFrame([stray])]))
    assert (before["champion"]["verdict"], after["champion"]["verdict"]) == ("better", "better")
    assert after["champion"]["series"] == after["combined"]["series"] == series + 1
    assert after["champion"]["ratio"] == pytest.approx(before["champion"]["ratio"], abs=10 / len(frame))


@pytest.mark.parametrize(("delisted", "verdict"), [(1, "better"), (18, "worse")])
def test_series_in_which_the_champion_is_exact_count_and_one_does_not_rule(delisted, verdict):
    is_gone = SHOPS.index < 60 * delisted
    champion = scores_with(SHOPS.assign(y=SHOPS.y.mask(is_gone, 0), c=SHOPS.c.mask(is_gone, 0), a=SHOPS.a + 1))[
        "champion"
    ]
    assert (champion["verdict"], champion["series"]) == (verdict, 20)


@pytest.mark.parametrize("series", [3, 5, 9])
def test_among_few_series_one_cannot_make_it_worse(series):
    frame = SHOPS[: 60 * series]
    frame = frame.assign(y=frame.y.mask(frame.index < 60, 0), c=frame.c.mask(frame.index < 60, 0))
    assert scores_with(frame)["champion"]["verdict"] == "better"


def test_a_series_in_which_all_are_exact_does_not_count():
    frame = SHOPS.assign(**{name: SHOPS[name].mask(SHOPS.unique_id == "s0", 0) for name in (*EXPERTS, "y")})
    assert scores_with(frame)["champion"]["series"] == 19


@given(st.lists(st.lists(st.sampled_from([0, 0.5, 0.9, 1, 1.1, 3, 50, np.inf]), min_size=1, max_size=14), min_size=1))
def test_ratios_are_tamed_as_defined(scopes):
    def slowly(ratios):
        rising = sorted(min(each, 10) for each in ratios)
        if len(ratios) < 5:
            return np.minimum(ratios, 10)
        span, is_many = rising[-2] - rising[1], len(ratios) >= 10
        return np.clip(ratios, (rising[1] - span) * is_many, min((2 - is_many) * rising[-2] + span, 10))

    scope = np.repeat(np.arange(len(scopes)), list(map(len, scopes)))
    found = capped(np.concatenate(scopes).astype(float), scope)
    assert found == pytest.approx(np.concatenate(list(map(slowly, scopes))))


def verdicts(worse_by, cutoffs, leads=3, series=20, runs=200):
    """Shocks are shared by series (0.3), last through time, and add up over leads. The two errors correlate 0.8."""
    which, cutoff, lead = (each.ravel() for each in np.indices((series, cutoffs, leads)))
    given, zeros = np.ones(len(which), dtype=bool), np.zeros(len(which))
    times, made = Instants(cutoff + lead + 1, given, "integers"), Instants(cutoff, given, "integers")
    rows = sorted_panel(ForecastTable(["a"], lambda name: zeros, zeros, which, None, times, made), CombineOptions())
    random, found = np.random.default_rng(0), Counter()

    def errors():
        shocks = 0.3**0.5 * random.normal(size=cutoffs + leads) + 0.7**0.5 * random.normal(
            size=(series, cutoffs + leads)
        )
        totals = lfilter([1], [1, -0.5], shocks).cumsum(axis=1)
        return (totals[which, cutoff + lead + 1] - totals[which, cutoff])[rows.timeline.source]

    for _ in range(runs):
        ours = errors()
        found[compare(Scorer(rows), ours, worse_by * (0.8 * ours + 0.6 * errors())).verdict] += 1 / runs
    return found


@pytest.mark.parametrize(("cutoffs", "leads"), [(100, 1), (100, 3), (30, 3), (40, 7)])
def test_where_neither_is_better_a_verdict_is_rare(cutoffs, leads):
    assert verdicts(1, cutoffs, leads)["unclear"] >= 0.9


def test_a_real_difference_is_found():
    assert verdicts(1.2, 100)["better"] >= 0.9
    assert verdicts(1 / 1.2, 100)["worse"] >= 0.9


@pytest.mark.parametrize(("cutoffs", "verdict"), [(17, "unclear"), (18, "better")])
def test_a_verdict_needs_three_runs_of_cutoffs(cutoffs, verdict):
    champion = combine(**request_of(table(cutoffs=cutoffs, absent=0), champion="d"))["scores"]["champion"]
    assert (champion["verdict"], champion["low"] is None) == (verdict, verdict == "unclear")
