"""Promotions, models that fail, and series and models that are new."""

import numpy as np
import pandas as pd
import pytest

import horizonless
from tests.forecasts.tables import EXPERTS, table

pytestmark = pytest.mark.filterwarnings("ignore::horizonless_client.HorizonlessWarning")


def weeks(best_noise=0.1, series=20, seed=0):
    """A history of 40 weeks and the next, with its outcomes. `best` has that share of the others' noise."""
    random = np.random.default_rng(seed)
    which, week, lead = (each.ravel() for each in np.indices((series, 41, 7)))
    size, outcomes = 10.0 ** (which % 3), 100 + 5 * random.normal(size=len(which))
    noises = {"best": 5 * best_noise, "a": 5, "b": 5, "c": 5}
    numbers = {name: size * (outcomes + noise * random.normal(size=len(which))) for name, noise in noises.items()}
    keys = {"unique_id": [f"s{each}" for each in which], "ds": 7 * week + lead + 1, "cutoff": 7 * week}
    frame = pd.DataFrame(keys | numbers | {"y": size * outcomes})
    return frame[week < 40], frame[week == 40].drop(columns="y"), frame.y[week == 40]


CV, FUTURE, OUTCOMES = weeks()


def warned(result):
    return {each.code: each.detail for each in result.warnings}


def covered(future, outcomes):
    return outcomes.between(future["combined-lo-90"], future["combined-hi-90"]).mean()


@pytest.mark.parametrize(("says", "expected"), [(20, 20), (2000, 0.55)])
def test_the_leader_is_believed_at_a_first_promotion_within_reason(says, expected):
    sales = np.tile([0, 1, 0, 0, 2.0], 6)
    cv = pd.DataFrame({"y": sales, "flat": 0.6, "low": 0.5, "good": sales + np.random.default_rng(0).random(30) / 9})
    result = horizonless.combine(cv, pd.DataFrame({"flat": [0.6], "low": 0.5, "good": says}), quantiles=[0.95])
    assert result.future.combined[0] == pytest.approx(expected, rel=0.1)
    assert result.future["combined-q-0.95"][0] > expected
    assert ("It is set aside" in warned(result).get("changed_input", "")) == (says == 2000)


def test_only_the_leader_is_believed_that_far_out():
    result = horizonless.combine(CV, FUTURE.assign(a=FUTURE.a * 3), weights=True, only_pending=True)
    assert (result.weights["a"] == 0).all()


@pytest.mark.parametrize("best_noise", [0.02, 0.1, 0.3, 0.6])
def test_intervals_are_honest_without_the_best_model(best_noise):
    shares = []
    for cv, future, outcomes in (weeks(best_noise, seed=seed) for seed in range(5)):
        result = horizonless.combine(cv, future.assign(best=np.nan), intervals=[90])
        shares.append(covered(result.future, outcomes))
        assert "'best' carried weight, and is now absent in 140 rows" in warned(result)["changed_input"]
    assert 0.85 <= np.mean(shares) <= 0.95


def test_intervals_stay_honest_while_it_stays_away():
    whole = pd.concat([CV, FUTURE.assign(y=OUTCOMES)])
    frame = horizonless.combine(whole.assign(best=whole.best.mask(whole.cutoff >= 140)), intervals=[90]).frame
    months = frame[frame.cutoff >= 140].groupby(lambda row: (frame.cutoff[row] - 140) // 28)
    shares = [covered(month, month.y) for _, month in months]
    assert 0.85 <= min(shares) <= np.mean(shares) <= 0.95


@pytest.mark.parametrize(
    ("values", "finding"),
    [
        (0.0, "stuck at 0 in 140 rows with no outcome, such as 's0' at '281' (row 0 of future)"),
        (FUTURE.best.mask(FUTURE.unique_id == "s4", 0), "stuck at 0 in 7 rows with no outcome, such as 's4'"),
        (FUTURE.best.mask(FUTURE.unique_id != "s0", 0), "stuck at 0 in 133 rows"),
        (FUTURE.best.mask(FUTURE.ds == 281, 0), "stuck at 0 in 20 rows with no outcome, such as 's0' at '281'"),
        (FUTURE.best.mask(FUTURE.unique_id < "s14", FUTURE.best * 3.6), "as if in other units, in 42 rows"),
        (FUTURE.best.mask(FUTURE.unique_id < "s14", FUTURE.best / 1000), "about 0.001 times the other models"),
        (FUTURE.best / 12, "about 0.083 times the other models, as if in other units, in 140 rows"),
        (FUTURE.best * 3.5, "about 3.5 times"),
        (-FUTURE.best, "about -1 times"),
        (FUTURE.best * np.where(FUTURE.unique_id < "s3", 1000, 2), "about 980 times"),
        (FUTURE.best.mask(FUTURE.index == FUTURE.index[9]), "absent in 1 row with no outcome, such as 's1' at '283'"),
    ],
)
def test_a_model_that_fails_is_named(values, finding):
    assert finding in warned(horizonless.combine(CV, FUTURE.assign(best=values)))["changed_input"]


@pytest.mark.parametrize(
    "ordinary",
    [
        lambda each: each,
        lambda each: each.assign(a=each.a.mask(each.cutoff == 280)),
        lambda each: each.assign(best=each.best.mask(each.cutoff >= 273)),
        lambda each: each.assign(best=each.best.mask(each.ds - each.cutoff > 3)),
        lambda each: each.assign(best=each.best.mask(np.random.default_rng(0).random(len(each)) < 0.1)),
        lambda each: each.assign(best=each.best.mask(each.ds % 7 == 0, 0)),
        lambda each: each.assign(best=each.best.mask(each.ds.isin([282, 283]), each.best * 3.5)),
        lambda each: each.assign(
            best=each.best.mask((each.cutoff % 140 == 0) & (each.unique_id < "s14"), each.best * 3.5)
        ),
        lambda each: each.assign(
            best=each.best.mask(each.cutoff == 70),
            y=each.get("y", np.nan) * (each.ds / each.ds.mask(each.cutoff == 70)),
        ),
    ],
    ids=[
        "as ever",
        "one with no weight",
        "gone already",
        "only near leads",
        "often absent",
        "shut on Sundays",
        "a first promotion",
        "a promotion as before",
        "an old gap",
    ],
)
def test_an_ordinary_week_has_no_changed_input(ordinary):
    assert "changed_input" not in warned(horizonless.combine(ordinary(CV), ordinary(FUTURE)))


@pytest.mark.parametrize(("last_outcome", "series", "is_stale"), [(275, 20, True), (276, 20, False), (200, 5, False)])
def test_outcomes_that_stopped_coming_are_named(last_outcome, series, is_stale):
    has_stopped = CV.unique_id.isin(CV.unique_id.unique()[:series]) & (CV.ds > last_outcome)
    result = horizonless.combine(CV.assign(y=CV.y.mask(has_stopped)), FUTURE)
    assert ("no outcome for 140 rows, such as 's0' at '281'" in warned(result).get("short_history", "")) == is_stale
    assert is_stale or not result.warnings


def test_older_rows_that_are_still_to_come_do_not_hide_a_fault():
    cv = CV.assign(y=CV.y.mask(CV.cutoff == 273))
    result = horizonless.combine(cv, FUTURE.assign(best=FUTURE.best.mask(FUTURE.unique_id == "s4", 0)))
    assert "stuck at 0 in 7 rows" in warned(result)["changed_input"]


def test_rows_to_come_that_each_have_their_own_cutoff_can_be_stale():
    cv, future = (each[each.unique_id == "s0"].assign(cutoff=lambda rows: rows.ds - 1) for each in (CV, FUTURE))
    assert (
        "repeating its last forecasts, in 6 rows"
        in warned(horizonless.combine(cv, future.assign(best=99.5)))["changed_input"]
    )


def test_only_outliers_in_the_rows_to_come_are_named():
    cv, future = (
        each.assign(c=each.c.mask((each.ds % 140 == 2) & (each.unique_id < "s13"), 1e9)) for each in (CV, FUTURE)
    )
    detail = warned(horizonless.combine(cv, future))["wild_value"]
    assert detail.startswith("Set aside, as far from the other forecasts: 'c' in 's0' at '282' (row 1 of future), ")
    assert "of future)" in detail.rpartition(" at ")[2]


def test_an_outlier_that_comes_every_week_is_no_news():
    cv, future = (
        each.assign(c=each.c.mask((each.ds % 7 == 2) & (each.unique_id == "s0"), 1e9)) for each in (CV, FUTURE)
    )
    assert (list(warned(horizonless.combine(cv))), list(warned(horizonless.combine(cv, future)))) == (
        ["wild_value"],
        [],
    )


def test_old_events_are_no_news_once_there_is_a_future():
    def warnings_with_a_spike_at(time):
        cv = CV.assign(y=CV.y.mask(CV.ds == time, 3 * CV.y))
        return ["wild_value" in warned(horizonless.combine(cv, future)) for future in (None, FUTURE)]

    assert (warnings_with_a_spike_at(100), warnings_with_a_spike_at(280)) == ([True, False], [True, True])


def test_a_row_that_no_model_forecasts_is_named():
    future = pd.concat([FUTURE, FUTURE[:1].assign(unique_id="new", best=np.nan, a=np.nan, b=np.nan, c=np.nan)])
    detail = warned(horizonless.combine(CV, future))["changed_input"]
    assert detail.startswith("No model has a forecast for 1 row, such as 'new' at '281'")


def test_a_late_outcome_does_not_give_a_series_an_old_cutoff():
    whole = table(absent=0).assign(y=lambda each: each.y.mask(each.ds > 13))
    cv, future = whole[whole.cutoff < 13], whole[whole.cutoff == 13].drop(columns=["y", "cutoff"])
    one_late = cv.assign(y=cv.y.mask((cv.ds == 13) & (cv.unique_id == "s1")))
    assert set(horizonless.combine(one_late, future).future.cutoff) == {13}
    with pytest.raises(horizonless.Refusal, match=r"'s0' at '14'.*Fill in the outcomes"):
        horizonless.combine(cv.assign(y=cv.y.mask(cv.ds == 13)), future)


def test_a_model_that_only_the_future_has_joins():
    future = FUTURE.assign(new=FUTURE.a + 1, price=2.5, **{"new-lo-80": FUTURE.a - 9})
    result = horizonless.combine(CV, future, champion="new")
    assert (result.experts, set(result.left_out)) == (["best", "a", "b", "c", "new"], {"price", "new-lo-80"})
    assert result.future.equals(horizonless.combine(CV.assign(new=np.nan), future).future)
    assert not result.future.combined.equals(horizonless.combine(CV, FUTURE).future.combined)
    assert horizonless.combine(CV, future, experts=["a", "new"]).experts == ["a", "new"]


@pytest.mark.parametrize("also_lacks_the_best", [False, True])
def test_a_new_series_gets_its_groups_weights_and_errors(also_lacks_the_best):
    cv, future, outcomes = weeks(series=100)
    is_new = future.unique_id.str.len() == 3
    future = future.assign(best=future.best.mask(is_new & also_lacks_the_best))
    result = horizonless.combine(cv[cv.unique_id.str.len() == 2], future, intervals=[90])
    assert 0.85 <= covered(result.future[is_new], outcomes[is_new]) <= 0.95
    assert (result.weights_frame.best[-7:].min() > 0.9) != also_lacks_the_best


def test_a_launch_after_zeros_has_an_interval():
    dormant = CV.unique_id == "s0"
    cv = CV.assign(**{name: CV[name].mask(dormant, 0) for name in ("best", "a", "b", "c", "y")})
    launch = horizonless.combine(cv, FUTURE, intervals=[90]).future[:7]
    assert (launch["combined-hi-90"] - launch["combined-lo-90"]).between(0.5, 5).all()


@pytest.mark.parametrize("factor", [100, 10_000])
@pytest.mark.parametrize(("series", "leads", "rows"), [(1, 1, 1), (3, 2, 1), (1, 1, 7)])
def test_first_rows_in_the_wrong_units_do_no_lasting_harm(factor, series, leads, rows):
    def late(frame):
        result = horizonless.combine(frame, intervals=[90])
        own = result.frame.query("unique_id == 's0' and cutoff > 200")
        width = (own["combined-hi-90"] - own["combined-lo-90"]).mean()
        return np.array([np.mean((own.combined - own.y) ** 2) ** 0.5, width]), warned(result)

    frame = table(1, series, cutoffs=400, leads=leads, absent=0)
    clean, _ = late(frame)
    frame.loc[: rows - 1, [*EXPERTS, "y"]] *= factor
    found, warnings = late(frame)
    assert (found <= 1.15 * clean).all()
    assert "'s0' at '1' (row 0)" in warnings["wild_value"]


@pytest.mark.parametrize("has_cutoffs", [False, True])
def test_intervals_widen_past_the_leads_that_were_tried(has_cutoffs):
    whole = table(series=1, cutoffs=60, leads=1, absent=0)[["ds", "y", *EXPERTS, *["cutoff"] * has_cutoffs]]
    future = pd.DataFrame({"ds": range(61, 65), **whole[EXPERTS].iloc[-1]})
    result = horizonless.combine(whole, future, intervals=[90], offset=False)
    widths = result.future["combined-hi-90"] - result.future["combined-lo-90"]
    assert (widths / widths[0]).tolist() == pytest.approx(np.sqrt([1, 2, 3, 4]), rel=0.15)
    assert ("update_every" in warned(result)["short_history"]) != has_cutoffs


def test_a_block_that_was_declared_is_not_widened():
    cv, future = (each.drop(columns="cutoff") for each in (CV, FUTURE))
    blocks, cut = (
        horizonless.combine(*x, intervals=[90], **y)
        for x, y in [((cv, future), {"update_every": 7}), ((CV, FUTURE), {})]
    )
    assert blocks.future["combined-hi-90"].equals(cut.future["combined-hi-90"])


def test_a_delisted_products_last_rows_raise_no_alarm_for_ever_and_a_ragged_tables_do():
    whole = table(series=6, cutoffs=40, absent=0)
    first, ends = whole.unique_id == whole.unique_id[0], whole.unique_id.factorize()[0]

    def alarms(last_cutoffs):
        rows = whole.assign(y=whole.y.mask(whole.ds > last_cutoffs))
        rows.loc[first & (whole.cutoff == last_cutoffs), EXPERTS] = np.nan
        return [each.code for each in horizonless.combine(rows[whole.cutoff <= last_cutoffs]).warnings]

    assert "changed_input" not in alarms(np.where(first, 20, 39))
    assert "changed_input" in alarms(20 + 3 * ends)
