"""A model whose feed sends zeros, changes units or goes stale."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import horizonless
from tests.forecasts import slow_method
from tests.forecasts.tables import EXPERTS, FAULTS, NO_RANGE, combine, request_of, table, with_a_fault

pytestmark = pytest.mark.filterwarnings("ignore::horizonless_client.HorizonlessWarning")

CLEAN = table(series=9, cutoffs=24, absent=0)
IS_BROKEN = CLEAN.unique_id.isin(["s1", "s2", "s6"]) & CLEAN.cutoff.between(19, 21)


def at_cutoff(frame, cutoff, **keywords):
    past = frame[frame.cutoff < cutoff].assign(y=frame.y.mask(frame.ds > cutoff))
    result = horizonless.combine(past, frame[frame.cutoff == cutoff].drop(columns="y"), weights=True, **keywords)
    weights = result.weights_frame[len(past) :].set_index(result.future.index)
    return result.future.combined, weights, "".join(x.detail for x in result.warnings if x.code == "changed_input")


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("experts", [EXPERTS, EXPERTS[:2]])
def test_a_broken_feed_counts_as_absent_and_is_named_in_every_run(fault, experts):
    broken, emptied = with_a_fault(CLEAN, "a", IS_BROKEN, fault), CLEAN.assign(a=CLEAN.a.mask(IS_BROKEN))
    for cutoff in range(18, 24):
        combined, _, warning = at_cutoff(broken, cutoff, experts=experts)
        np.testing.assert_allclose(combined, at_cutoff(emptied, cutoff, experts=experts)[0], rtol=1e-9)
        if 19 <= cutoff <= 21:
            assert [x for x in ("'a'", fault, "'s1'", "'s2'", "'s6'", "set aside") if x not in warning] == []
        else:
            assert not warning


def test_most_series_may_break_at_once_and_again():
    is_broken = (CLEAN.unique_id < "s7") & CLEAN.cutoff.isin([12, 13, 20, 21])
    _, weights, warning = at_cutoff(with_a_fault(CLEAN, "a", is_broken, "about 0.0"), 21)
    assert (weights.a.max(), "in 27 rows" in warning) == (0, True)


WIDE = table(series=12, cutoffs=24, absent=0)
IS_LATE = WIDE.cutoff >= 22


def broken_everywhere(frame, models, factor, rows=IS_LATE):
    return frame.assign(**{name: frame[name].mask(rows, frame[name] * factor) for name in models})


def named(warning):
    return [name for name in EXPERTS if f"'{name}'" in warning]


@pytest.mark.parametrize("factor", [0, -1, 12, 1 / 12])
@pytest.mark.parametrize("models", [["a"], ["a", "b", "d"]])
@pytest.mark.parametrize(("leads", "broken_leads"), [(3, 3), (3, 1), (1, 1)])
def test_models_that_break_in_every_series_count_as_absent(factor, models, leads, broken_leads):
    lead = WIDE.ds - WIDE.cutoff
    rows = IS_LATE & (lead <= broken_leads)
    broken = broken_everywhere(WIDE, models, factor, rows)[lead <= leads]
    emptied = broken_everywhere(WIDE, models, np.nan, rows)[lead <= leads]
    for cutoff in (22, 23):
        combined, _, warning = at_cutoff(broken, cutoff)
        np.testing.assert_allclose(combined, at_cutoff(emptied, cutoff)[0], rtol=1e-9)
        assert named(warning) == models


@pytest.mark.parametrize("factor", [2, 0.5])
@pytest.mark.parametrize(("models", "leads"), [(["a"], 3), (["a"], 1), (["a", "b", "d"], 3)])
def test_a_factor_of_two_is_enough_across_a_table(factor, models, leads):
    _, weights, warning = at_cutoff(broken_everywhere(WIDE, models, factor).query(f"ds - cutoff <= {leads}"), 22)
    assert (weights[models].max(axis=None), named(warning)) == (0, models)


@pytest.mark.parametrize("is_a_season", [False, True])
def test_a_moderate_move_that_two_models_share_is_believed_for_one_cutoff(is_a_season):
    frame = broken_everywhere(WIDE, ["a", "b", *["y"] * is_a_season], 2).query("ds == cutoff + 1")
    _, first, warning = at_cutoff(frame, 22)
    _, second, _ = at_cutoff(frame, 23)
    assert (first.a.min() > 0, "still used" in warning, second.a.max() > 0) == (True, True, is_a_season)


@pytest.mark.parametrize("factor", [0, 1000])
@pytest.mark.parametrize("series", [1, 12])
def test_if_no_model_is_sound_all_are_used_and_named(factor, series):
    frame = broken_everywhere(WIDE, EXPERTS, factor).head(series * 72)
    for cutoff in (22, 23):
        _, weights, warning = at_cutoff(frame, cutoff)
        assert (named(warning), "still used" in warning) == (EXPERTS, True)
        np.testing.assert_allclose(weights[EXPERTS].sum(axis=1), 1)


@pytest.mark.parametrize(("factor", "leads"), [(0, 1), (0, 3), (-1, 1), (12, 3), (1 / 12, 3)])
def test_the_outcomes_tell_which_side_of_a_split_vote_is_sound_in_one_series(factor, leads):
    frame = broken_everywhere(WIDE, ["a", "b"], factor).query(f"unique_id == 's0' and ds - cutoff <= {leads}")
    _, weights, warning = at_cutoff(frame, 22, experts=["a", "b", "c"])
    assert (weights.c.min(), named(warning)) == (pytest.approx(1), ["a", "b"])


@pytest.mark.parametrize("series", [1, 12])
def test_zeros_are_set_aside_in_a_short_table_with_one_lead(series):
    frame = broken_everywhere(WIDE, ["a"], 0, WIDE.cutoff == 8).head(series * 72).query("ds == cutoff + 1")
    _, weights, warning = at_cutoff(frame, 8)
    assert (weights.a.max(), named(warning)) == (0, ["a"])


def test_a_closing_day_is_believed_if_the_model_said_so_at_an_earlier_cutoff():
    frame = broken_everywhere(WIDE, ["a", "y"], 0, WIDE.ds == 22)
    believed = [at_cutoff(frame, cutoff)[1].a[frame.ds == 22].max() > 0 for cutoff in (19, 20, 21)]
    assert believed == [False, True, True]


@pytest.mark.parametrize("was_right", [False, True])
@pytest.mark.parametrize("series", [1, 12])
def test_a_closing_day_is_believed_if_the_model_was_right_about_one_before(was_right, series):
    frame = broken_everywhere(WIDE, ["a", *["y"] * was_right], 0, WIDE.ds.isin([9, 23]))
    _, weights, _ = at_cutoff(frame.head(series * 72).query("ds == cutoff + 1"), 22)
    assert (weights.a.max() > 0) == was_right


def test_a_closing_day_before_the_cutoff_does_not_excuse_a_week_of_zeros():
    frame = table(series=12, cutoffs=70, leads=7, absent=0).query("cutoff % 7 == 0")
    frame = broken_everywhere(frame, ["a", "b", "y"], 0, frame.ds % 7 == 0)
    _, weights, warning = at_cutoff(broken_everywhere(frame, ["a"], 0, frame.cutoff == 63), 63)
    assert (weights.a.max(), named(warning)) == (0, ["a"])


def test_models_that_follow_a_fall_in_every_series_are_believed():
    frame = broken_everywhere(WIDE, ["y"], 0.1, WIDE.ds >= 20)
    frame = broken_everywhere(frame, ["a", "b"], 0.1, WIDE.cutoff >= 20)
    _, weights, warning = at_cutoff(frame, 21)
    assert (weights[["a", "b"]].sum(axis=1).min() > 0, "stuck" in warning) == (True, False)


@pytest.mark.parametrize("models", [["a", "b"], ["a", "b", "d"]])
def test_models_that_contradict_themselves_lose_their_vote_in_a_series_with_a_wide_range(models):
    frame = broken_everywhere(CLEAN, ["y"], 30, CLEAN.ds == 3)
    frame = broken_everywhere(frame, models, 12, IS_BROKEN)
    for cutoff in range(19, 24):
        weights = at_cutoff(frame, cutoff)[1][models]
        assert (weights.max(axis=1) == 0).equals(IS_BROKEN[weights.index])


def test_a_model_that_follows_a_leap_in_one_series_is_believed():
    leaps = CLEAN.unique_id == "s1"
    frame = broken_everywhere(CLEAN, ["y"], 8, leaps & (CLEAN.ds >= 20))
    frame = broken_everywhere(frame, ["a"], 6, leaps & (CLEAN.cutoff >= 20))
    assert at_cutoff(frame, 20)[1].a.min() > 0


@pytest.mark.parametrize("factor", [0, -1, 12, 1 / 12])
@pytest.mark.parametrize("models", [["a"], ["a", "b", "d"]])
def test_a_fault_at_one_lead_in_some_series_counts_as_absent(factor, models):
    rows = IS_BROKEN & (CLEAN.ds == CLEAN.cutoff + 1)
    for cutoff in range(19, 23):
        combined, _, warning = at_cutoff(broken_everywhere(CLEAN, models, factor, rows), cutoff)
        np.testing.assert_allclose(combined, at_cutoff(broken_everywhere(CLEAN, models, np.nan, rows), cutoff)[0], 1e-9)
        assert ("'a'" in warning) == (cutoff < 22)


def test_a_late_rise_at_one_lead_may_be_a_promotion_like_an_earlier_one():
    frame = broken_everywhere(CLEAN, ["y"], 8, CLEAN.ds == 3)
    frame = broken_everywhere(frame, ["a", "b", "d"], 12, IS_BROKEN & (CLEAN.ds == CLEAN.cutoff + 1))
    assert "still used" in at_cutoff(frame, 19)[2]


@pytest.mark.parametrize("models", [["a"], ["a", "b", "d"]])
def test_a_join_that_doubles_some_series_counts_as_absent(models):
    for cutoff in range(19, 23):
        combined = at_cutoff(broken_everywhere(CLEAN, models, 2, IS_BROKEN), cutoff)[0]
        np.testing.assert_allclose(combined, at_cutoff(broken_everywhere(CLEAN, models, np.nan, IS_BROKEN), cutoff)[0])


def test_a_repaired_model_is_believed_though_it_forecasts_a_promotion():
    frame = broken_everywhere(CLEAN, ["a"], 12, IS_BROKEN)
    frame = broken_everywhere(frame, ["a"], 2.5, CLEAN.unique_id.isin(["s1"]) & (CLEAN.cutoff == 22))
    assert at_cutoff(frame, 22)[1].a.min() > 0


def test_a_broken_majority_does_not_lift_the_floor_at_zero():
    frame = WIDE.assign(
        y=WIDE.y * np.random.default_rng(0).choice([0.01, 1, 1, 1], (12, 27))[WIDE.index // 72, WIDE.ds]
    )
    result = horizonless.combine(broken_everywhere(frame, ["a", "b", "c"], -1), intervals=[99])
    assert result.frame["combined-lo-99"][IS_LATE].min() == 0


def test_a_table_with_all_its_outcomes_names_a_feed_that_is_broken_at_its_end():
    result = horizonless.combine(with_a_fault(CLEAN, "a", IS_BROKEN, "stuck at 0").query("cutoff <= 21"))
    assert "stuck at 0 in 9 rows" in result.warnings[0].detail


def test_it_can_be_turned_off():
    _, weights, warning = at_cutoff(with_a_fault(CLEAN, "a", IS_BROKEN, "stuck at 0"), 19, set_aside=False)
    assert (weights.a.min() > 0, "still used" in warning) == (True, True)


def test_a_shop_that_has_closed_is_believed_once_its_sales_show_it():
    closed = CLEAN.unique_id == "s1"
    frame = CLEAN.assign(a=CLEAN.a.mask(closed & (CLEAN.cutoff >= 19), 0), y=CLEAN.y.mask(closed & (CLEAN.ds > 19), 0))
    assert [at_cutoff(frame, cutoff)[1].a[closed].min() > 0 for cutoff in (19, 20, 21)] == [False, True, True]


def test_a_long_promotion_that_came_into_view_lead_by_lead_is_believed():
    lift = np.where((CLEAN.unique_id == "s1") & (CLEAN.ds > 19), 5, 1)
    assert at_cutoff(CLEAN.assign(a=CLEAN.a * lift, y=CLEAN.y * lift), 19)[1].a.min() > 0


def test_one_jump_at_a_single_lead_is_believed_with_a_warning_until_its_outcome_is_known():
    frame = with_a_fault(CLEAN, "a", IS_BROKEN, "about 1").query("ds == cutoff + 1").eval("a = a / 2.5 ** (a > 4 * y)")
    (_, first, warning), (_, second, _) = at_cutoff(frame, 19), at_cutoff(frame, 20)
    assert (first.a[IS_BROKEN].min() > 0, "still used" in warning, second.a[IS_BROKEN].max()) == (True, True, 0)


def test_rare_sales_raise_no_alarm_though_models_often_say_zero():
    sales = np.random.default_rng(0).choice([0.0, 1.5], (9, 27))
    which = pd.factorize(CLEAN.unique_id)[0]
    frame = CLEAN[["unique_id", "ds", "cutoff"]].assign(y=sales[which, CLEAN.ds], naive=sales[which, CLEAN.cutoff])
    frame = frame.assign(a=0.7, late=sales[which, CLEAN.cutoff - 1], b=0.9, c=0.5)
    assert [at_cutoff(frame, cutoff)[2] for cutoff in range(14, 24)] == [""] * 10
    screened, unscreened = (horizonless.combine(frame, set_aside=on).scores.combined.ratio for on in (True, False))
    assert screened == pytest.approx(unscreened, rel=0.01)


@st.composite
def eventful_tables(draw):
    series = draw(st.sampled_from([2, 3, 3, 10]))
    absent = draw(st.sampled_from([0, 0.1]))
    frame = table(draw(st.integers(0, 999)), series, cutoffs=15, leads=draw(st.integers(1, 3)), absent=absent)
    for _ in range(draw(st.integers(0, 2))):
        start = draw(st.integers(2, 13))
        rows = frame[draw(st.sampled_from(["cutoff", "ds"]))].between(start, start + draw(st.integers(0, 2)))
        models = draw(st.sets(st.sampled_from(EXPERTS), min_size=1))
        frame = broken_everywhere(frame, models, factor := draw(st.sampled_from([0, -1, 0.5, 2, 12])), rows)
        if factor > 0 and draw(st.booleans()):
            frame = broken_everywhere(frame, ["y"], factor, frame.ds.between(start + 1, start + 3))
    if draw(st.booleans()):
        rows = (frame.unique_id == "s0") & (frame.ds - frame.cutoff == draw(st.integers(1, 3))) & (frame.cutoff > 9)
        models = draw(st.sets(st.sampled_from(EXPERTS), min_size=1))
        frame = broken_everywhere(frame, models, draw(st.sampled_from([0, -1, 0.1, 12])), rows)
    for _ in range(draw(st.integers(1, 4))):
        start, fault = draw(st.integers(2, 14)), draw(st.sampled_from(list(FAULTS)))
        is_in = frame.unique_id.isin(draw(st.sets(st.sampled_from(["s0", "s1", "s2"]), min_size=1)))
        rows = is_in & frame.cutoff.between(start, start + draw(st.integers(0, 3)))
        frame = with_a_fault(frame, draw(st.sampled_from(EXPERTS)), rows, fault)
        if draw(st.booleans()):
            frame.loc[is_in & frame.ds.between(start + 1, start + 3), "y"] *= draw(st.sampled_from([0.01, 11]))
    return frame


@given(eventful_tables())
def test_it_follows_the_definition(frame):
    request = request_of(frame, **NO_RANGE)
    expected = np.array([row.forecast for row in slow_method.combine(request)], dtype=float)
    np.testing.assert_allclose(np.array(combine(**request)["forecast"], dtype=float), expected, 1e-6, 1e-6)


@pytest.mark.parametrize("fault", ["stuck at 0", "about 1", "about 0.0"])
def test_an_outage_does_not_make_a_model_pass_for_a_feature(fault):
    frame = table(series=9, cutoffs=10, absent=0).eval("a = y + (a - y) / 9")
    assert (
        "Promo"
        in horizonless.combine(with_a_fault(frame, "a", frame.cutoff > 5, fault).rename(columns={"a": "Promo"})).experts
    )


@pytest.mark.parametrize("fault", ["about 1", "about 0.0"])
def test_a_fault_ends_even_if_the_other_models_leap(fault):
    leap = np.where(CLEAN.cutoff == 22, 2.6, 1)
    frame = with_a_fault(CLEAN.assign(**CLEAN[["b", "c"]].mul(leap, axis=0)), "a", IS_BROKEN, fault)
    weights = at_cutoff(frame, 22, experts=["a", "b", "c"], prior={"a": 9})[1]
    assert ((weights.a == 0) == IS_BROKEN[weights.index]).all()


def test_a_series_that_never_sells_gets_no_wide_interval_when_its_one_wrong_model_is_missing():
    frame = table(series=6, cutoffs=40, absent=0).eval("a = y + (a - y) / 9")
    is_dead, is_last = frame.unique_id == "s0", frame.cutoff == frame.cutoff.max()
    frame.loc[is_dead, ["y", "b", "c", "d"]] = 0.0
    result = horizonless.combine(frame.assign(a=frame.a.mask(is_dead & is_last)), intervals=[95], set_aside=False)
    assert result.frame["combined-hi-95"][is_dead & is_last].max() < 0.1 * frame.a[is_dead].mean()
