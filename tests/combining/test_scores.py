"""Scores against their definitions, and the champion's verdicts against a simulation."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.signal import lfilter

from horizonless.combining.champion import duel
from horizonless.combining.options import CombineOptions
from horizonless.combining.scores import Scorer
from horizonless.combining.table import ForecastTable, Instants
from horizonless.wire.combination import arranged
from tests.combining.tables import EXPERTS, combine, request_of, table, with_levels


def ratio(frame, forecast, loss=np.square, root=0.5, against=None):
    against = frame[EXPERTS].mean(axis=1) if against is None else against
    losses = pd.DataFrame({"ours": loss(forecast - frame.y), "theirs": loss(against - frame.y)}).dropna()
    sums = losses.groupby(frame.unique_id).sum()
    return ((sums.ours / sums.theirs) ** root).mean()


@pytest.mark.parametrize(("name", "loss", "root"), [("square", np.square, 0.5), ("absolute", np.abs, 1)])
def test_scores_follow_their_definitions(name, loss, root):
    frame = table().assign(y=lambda each: each.y.mask(each.ds > 13))
    reply = combine(**request_of(frame, loss={"type": name}, champion="b"))
    scores, combined = reply["scores"], pd.Series(reply["forecast"], dtype=float)
    rivals = {"combined": combined, "average": frame[EXPERTS].mean(axis=1), "median": frame[EXPERTS].median(axis=1)}
    for key, forecast in (rivals | dict(frame[EXPERTS])).items():
        losses = loss(forecast - frame.y).dropna()
        expected = {"rows": len(losses), "mean_loss": losses.mean(), "ratio": ratio(frame, forecast, loss, root)}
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


@pytest.mark.parametrize(("series", "cutoffs"), [(1, 30), (4, 30), (9, 1)])
def test_the_best_blend_is_the_best(series, cutoffs):
    frame = table(1, series, cutoffs, absent=0).assign(d=lambda each: each.d.mask(each.index == 2))
    found = combine(**request_of(frame))["scores"]["best_blend"]
    searched = minimize(
        lambda weights: ratio(frame, frame[["a", "b", "c"]] @ weights),
        np.full(3, 1 / 3),
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    )
    assert found["ratio"] == pytest.approx(searched.fun, abs=1e-7)
    assert found["weights"] == pytest.approx(dict(zip("abc", searched.x, strict=True)), abs=1e-3)


def test_the_best_blend_ignores_an_expert_in_the_wrong_units():
    frame = table(absent=0)
    plain = combine(**request_of(frame))["scores"]["best_blend"]["weights"]
    weights = combine(**request_of(frame.assign(e=frame.a * 1e12)))["scores"]["best_blend"]["weights"]
    assert weights["e"] < 1e-11
    assert sum(weights.values()) == pytest.approx(sum(plain.values()))


def verdicts(worse_by, cutoffs, leads=3, series=20, runs=200):
    """Shocks are shared by series (0.3), last through time, and add up over leads. The two errors correlate 0.8."""
    which, cutoff, lead = (each.ravel() for each in np.indices((series, cutoffs, leads)))
    given, zeros = np.ones(len(which), dtype=bool), np.zeros(len(which))
    times, made = Instants(cutoff + lead + 1, given, "integers"), Instants(cutoff, given, "integers")
    rows = arranged(ForecastTable(["a"], zeros[:, None], zeros, which, None, times, made), CombineOptions())
    random, found = np.random.default_rng(0), Counter()

    def errors():
        shocks = 0.3**0.5 * random.normal(size=cutoffs + leads) + 0.7**0.5 * random.normal(
            size=(series, cutoffs + leads)
        )
        totals = lfilter([1], [1, -0.5], shocks).cumsum(axis=1)
        return (totals[which, cutoff + lead + 1] - totals[which, cutoff])[rows.timeline.source]

    for _ in range(runs):
        ours = errors()
        found[duel(Scorer(rows), ours, worse_by * (0.8 * ours + 0.6 * errors())).verdict] += 1 / runs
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
