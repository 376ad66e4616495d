"""Columns that hold the models' own quantiles."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import horizonless
from tests.forecasts.slow_sums import pinball
from tests.tables.entry_points import combined

pytestmark = pytest.mark.filterwarnings("ignore::horizonless_client.HorizonlessWarning")

RANDOM = np.random.default_rng(0)
SERIES, TIME = (each.ravel() for each in np.indices((6, 80)))
MEAN, DEVIATION = 100 + 9 * np.sin(TIME + SERIES), RANDOM.choice([1, 8], len(TIME))
POINTS = pd.DataFrame({"unique_id": SERIES, "ds": TIME + 1, "cutoff": TIME, "y": RANDOM.normal(MEAN, DEVIATION)})
POINTS = POINTS.assign(ETS=MEAN, Other=RANDOM.normal(MEAN, 6), Third=RANDOM.normal(MEAN, 7))
ENDS = {"combined-lo-80": 0.1, "combined-hi-80": 0.9}


def exact(level):
    return norm.ppf(level, MEAN, DEVIATION)


NIXTLA = POINTS.assign(**{"ETS-lo-80": exact(0.1), "ETS-hi-80": exact(0.9), "ETS-hi-95": exact(0.975)})
LEARNED = horizonless.combine(POINTS, intervals=[80]).frame
BLENDED = horizonless.combine(NIXTLA, intervals=[80]).frame


def loss(frame):
    later = frame[TIME > 20]
    return sum(pinball(later[name] - later.y, level).mean() for name, level in ENDS.items())


def test_a_model_that_knows_the_spread_improves_the_interval_and_not_the_forecast():
    assert loss(BLENDED) < 0.85 * loss(LEARNED)
    assert BLENDED.combined.equals(LEARNED.combined)


def test_coverage_counts_the_rows_that_have_a_quantile_and_no_point_forecast():
    frame = POINTS.assign(gbm_q10=exact(0.1), gbm_q90=exact(0.9))
    frame.loc[TIME < 30, ["ETS", "Other", "Third"]] = np.nan
    result = horizonless.combine(frame, intervals=[80])
    assert result.frame[list(ENDS)].notna().all(axis=None)
    shares = {level: (frame.y <= result.frame[name]).mean() for name, level in ENDS.items()}
    assert {coverage.level: coverage.share for coverage in result.scores.coverage} == pytest.approx(shares)


def test_a_model_whose_interval_is_far_too_wide_does_little_harm():
    wide = POINTS.assign(**{"ETS-lo-80": MEAN - 90, "ETS-hi-80": MEAN + 900})
    assert loss(horizonless.combine(wide, intervals=[80]).frame) < 1.02 * loss(LEARNED)


@pytest.mark.parametrize(
    "names",
    [
        ("ETS-lo-80", "ETS-median", "ETS-hi-80"),
        ("ETS-q10", "ETS-q50", "ETS-q90"),
        ("ETS_ql0.1", "ETS_ql0.5", "ETS_ql0.9"),
        ("ETS_p10", "ETS_p50", "ETS_p90"),
        ("0.1", "0.5", "0.9"),
    ],
)
def test_each_librarys_names_give_the_same_and_a_median_is_no_second_model(names):
    frame = POINTS.assign(**dict(zip(names, map(exact, (0.1, 0.5, 0.9)), strict=True)))
    for experts in (None, ["ETS", "Other", "Third"]):
        result = horizonless.combine(frame, intervals=[80], experts=experts)
        assert (result.experts, result.quantile_columns) == (["ETS", "Other", "Third"], [names[0], names[2]])
        assert list(result.left_out) == [names[1]]
        np.testing.assert_allclose(result.frame[list(ENDS)], BLENDED[list(ENDS)], rtol=1e-9)
    assert combined(frame).experts == ["ETS", "Other", "Third"]


@pytest.mark.parametrize(
    ("point", "pattern"), [("GBM_mean", "GBM_q{}"), ("tft", "tft_y_q{}00"), ("predictions_x", "{}_x")]
)
def test_a_point_forecast_is_found_under_a_longer_or_shorter_name(point, pattern):
    frame = POINTS.rename(columns={"ETS": point}).assign(**{pattern.format(x): exact(x) for x in (0.1, 0.5, 0.9)})
    result = horizonless.combine(frame, intervals=[80])
    assert result.experts == [point, "Other", "Third"]
    np.testing.assert_allclose(result.frame[list(ENDS)], BLENDED[list(ENDS)], rtol=1e-9)


def test_bare_levels_are_known_by_their_order_wherever_they_are():
    levels = {str(x): np.maximum(exact(x), 108) for x in (0.1, 0.8, 0.9)}
    frame, experts = POINTS.assign(**levels), ["ETS", "Other", "Third"]
    assert (
        horizonless.combine(frame).experts
        == horizonless.combine(frame, loss="pinball", quantile=0.95).experts
        == experts
    )
    future = POINTS.assign(**{str(x): exact(x) for x in (0.1, 0.9)})[TIME == 79].drop(columns="y")
    assert horizonless.combine(POINTS[TIME < 79], future).experts == experts
    tuned = POINTS.rename(columns={"Other": "0.2", "Third": "0.4"})
    assert horizonless.combine(tuned).experts == ["ETS", "0.2", "0.4"]


def test_a_median_that_is_named_as_an_expert_brings_its_quantiles():
    frame = POINTS.assign(**{str(x): exact(x) for x in (0.1, 0.5, 0.9)})
    assert horizonless.combine(frame, intervals=[80], experts=["0.5", "Other"]).quantile_columns == ["0.1", "0.9"]


@pytest.mark.parametrize(
    "names", [("y_q0.100", "y_q0.500", "y_q0.900"), ("0.1", "0.5", "0.9"), ("0.1_x", "0.5_x", "0.9_x")]
)
def test_a_model_with_only_quantiles_is_there_by_its_median(names):
    frame = POINTS.drop(columns="ETS").assign(**dict(zip(names, map(exact, (0.1, 0.5, 0.9)), strict=True)))
    result = horizonless.combine(frame, intervals=[80])
    assert (result.experts, result.quantile_columns) == (["Other", "Third", names[1]], [names[0], names[2]])


@pytest.mark.parametrize("keywords", [{"own_quantiles": False}, {"experts": ["Other", "Third"]}, {"prior": {"ETS": 0}}])
def test_they_can_be_kept_out(keywords):
    result, plain = (horizonless.combine(each, intervals=[80], **keywords) for each in (NIXTLA, POINTS))
    assert (result.quantile_columns, result.frame[list(ENDS)].equals(plain.frame[list(ENDS)])) == ([], True)


def test_under_pinball_loss_they_are_the_experts():
    frame = NIXTLA.assign(**{"Other-q90": POINTS.Other + 9})
    assert horizonless.combine(frame, quantile=0.9).experts == ["ETS-hi-80", "Other-q90"]
    assert horizonless.combine(frame, loss="pinball", quantile=0.8).experts == ["ETS", "Other", "Third"]


def test_quantiles_never_cross_or_see_the_future():
    frame = NIXTLA.assign(**{"ETS-hi-80": MEAN - 5})
    levels = [0.9, 0.1, 0.85, 0.975]
    whole, cut = (
        horizonless.combine(x, quantiles=levels).frame for x in (frame, frame.assign(y=frame.y.mask(TIME >= 40, 7)))
    )
    rising = whole[[f"combined-q-{each}" for each in sorted(levels)]]
    assert not (rising.diff(axis=1) < 0).any(axis=None)
    assert cut[rising.columns][TIME <= 40].equals(rising[TIME <= 40])


def test_a_future_may_lack_them_and_a_bound_may_be_infinite():
    past, future = NIXTLA[TIME < 79].copy(), POINTS[TIME == 79].drop(columns="y")
    past.loc[5, "ETS-hi-80"] = np.inf
    for entry_point in (horizonless.combine, horizonless.local_client().combine):
        np.testing.assert_allclose(
            entry_point(past, future, intervals=[80]).future[list(ENDS)], LEARNED[TIME == 79][list(ENDS)]
        )


def test_they_are_set_aside_with_their_models_broken_feed():
    columns, is_broken = ["ETS", "ETS-lo-80", "ETS-hi-80"], (SERIES == 2) & (TIME > 76)
    broken, emptied = (
        NIXTLA.assign(**{name: NIXTLA[name].mask(is_broken, x) for name in columns}) for x in (0, np.nan)
    )
    found, expected = (horizonless.combine(each, intervals=[80]).frame[list(ENDS)] for each in (broken, emptied))
    np.testing.assert_allclose(found, expected, rtol=1e-9)


ENTRY_POINTS = [horizonless.combine, horizonless.local_client().combine]
MODELS = ["ETS", "Other", "Third"]


@pytest.mark.parametrize("entry_point", ENTRY_POINTS, ids=["library", "client"])
@pytest.mark.parametrize("level", [0.95, 0.8, 0.1])
def test_one_quantile_of_point_forecasts_is_refused_and_each_remedy_works(entry_point, level):
    with pytest.raises(ValueError, match=r"quantiles=.*loss='pinball'"):
        entry_point(POINTS, quantile=level)
    found = entry_point(POINTS, quantiles=[level]).frame[TIME > 20]
    assert (found.y <= found[f"combined-q-{level}"]).mean() == pytest.approx(level, abs=0.05)
    assert entry_point(POINTS, quantile=level, loss="pinball").experts == MODELS


@pytest.mark.parametrize("entry_point", ENTRY_POINTS, ids=["library", "client"])
def test_forecasts_of_a_quantile_are_known_by_their_values(entry_point):
    frame = POINTS.assign(ETS=exact(0.9), Other=exact(0.92), Third=exact(0.88))
    assert entry_point(frame, quantile=0.9).scores == entry_point(frame, loss="pinball", quantile=0.9).scores


@pytest.mark.parametrize("name", ["ETS-q50", "ETS-median", "ETS_p50", "0.5"])
def test_point_forecasts_stay_beside_a_median(name):
    result = horizonless.combine(POINTS.assign(**{name: MEAN + 0.01}), quantile=0.5)
    assert (result.experts, result.warnings) == (["Other", "Third", name], [])


def test_a_model_that_lacks_the_quantile_is_named():
    frame = POINTS.assign(**{"ETS-hi-80": MEAN + 30})
    (warning,) = horizonless.combine(frame, quantile=0.9).warnings
    assert [name for name in MODELS if f"'{name}'" in warning.detail] == ["Other", "Third"]


@pytest.mark.parametrize(
    "columns",
    [{"y_mu": MEAN, "y_sigma": DEVIATION}, {"y_lambda": MEAN}, {"y_loc": MEAN, "y_scale": DEVIATION}],
    ids=str,
)
def test_a_model_that_gives_only_its_parameters_is_there_by_its_mean(columns):
    result = horizonless.combine(POINTS.drop(columns="ETS").assign(**columns))
    assert result.experts == ["Other", "Third", next(iter(columns))]


@pytest.mark.parametrize(
    "name",
    [
        "y_s0",
        "Other_s12",
        "Other_weight",
        "Other-scale",
        "Other-lo-80",
        "new_q90",
        "Other-median",
        "y_log_mu",
        "",
        "id",
    ],
)
@pytest.mark.parametrize("keywords", [{}, {"loss": "pinball", "quantile": 0.9}])
def test_no_name_silently_removes_a_model(name, keywords):
    answer = combined(POINTS.rename(columns={"ETS": name}), **keywords)
    assert name in answer.experts or f"'{name}'" in answer.warnings["column_left_out"]


def test_a_models_own_bounds_leave_with_no_warning():
    assert horizonless.combine(NIXTLA).warnings == []


@pytest.mark.parametrize("pattern", ["ETS_q{}_d1.0", "ETS_q{}_d0.5", "{}_y", "{}_x", "{}_2", "{}.y", "{}_right"])
def test_quantiles_with_a_suffix(pattern):
    frame = POINTS.assign(**{pattern.format(level): exact(level) for level in (0.1, 0.5, 0.9)})
    result = horizonless.combine(frame, intervals=[80])
    assert (result.experts, result.warnings) == (MODELS, [])
    np.testing.assert_allclose(result.frame[list(ENDS)], BLENDED[list(ENDS)], rtol=1e-9)


@pytest.mark.parametrize("levels", [("0.1", "0.5", "0.9"), ("p10", "p50", "p90"), ("q10", "q50", "q90")])
def test_two_frames_that_pandas_merged(levels):
    keys = POINTS[["unique_id", "ds", "cutoff"]]
    one, other = (
        keys.assign(predictions=point, **dict(zip(levels, (point - 6, point, point + 6), strict=True)))
        for point in (POINTS.ETS, POINTS.Other)
    )
    result = horizonless.combine(one.merge(other, on=list(keys)).assign(y=POINTS.y), intervals=[80])
    assert (result.experts, len(result.quantile_columns)) == (["predictions_x", "predictions_y"], 4)


@pytest.mark.parametrize(
    ("name", "factor"), [("ETS_p95", 1.1), ("ETS_p99", 1.5), ("ETS-P5", 0.9), ("ETS_p97.5", 1.2), ("ETS_upper", 1.9)]
)
def test_a_bound_that_is_a_multiple_of_its_model(name, factor):
    assert horizonless.combine(POINTS.assign(**{name: factor * MEAN})).experts == MODELS
    assert name in horizonless.combine(POINTS.assign(**{name: MEAN + POINTS.Other - POINTS.Third})).experts
