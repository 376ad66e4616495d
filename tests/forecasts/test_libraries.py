"""docs/guides/libraries.md, with the real libraries. `make libraries` installs them."""

import numpy as np
import pytest

from tests.pages import blocks
from tests.support import assert_close

pytest.importorskip("hierarchicalforecast", reason="`make libraries` runs these")
FORECASTING, _, RECIPE, TOTALS, *_ = blocks("docs/guides/libraries.md", "python")


@pytest.fixture(scope="module")
def forecast():
    exec(FORECASTING, names := {})
    return names


@pytest.fixture(scope="module")
def totals(forecast):
    exec(RECIPE + TOTALS, names := dict(forecast))
    return names


def assert_coherent(rows):
    sums = rows.groupby([rows.unique_id.str.count("/"), "ds"]).combined.sum()
    assert_close(sums[1] / sums[0], np.ones(7), 1e-5)
    assert_close(sums[2] / sums[0], np.ones(7), 1e-5)
    assert (rows[["combined", "combined-lo-80"]] >= 0).all(axis=None)
    assert (rows["combined-lo-80"] <= rows["combined-hi-80"]).all()


def test_both_libraries_frames_go_in_untouched(forecast):
    result = forecast["result"]
    assert result.experts == ["AutoETS", "SeasonalNaive", "LinearRegression"]
    assert result.roles == {"outcome": "y", "series": ["unique_id"], "time": "ds", "cutoff": "cutoff"}
    assert (len(result.future), result.future.notna().all(axis=None)) == (56, True)
    assert result.scores.combined.ratio < 1
    assert result.quantile_columns == [f"{x}-{end}-80" for x in result.experts[:2] for end in ("lo", "hi")]
    by_series = forecast["evaluate"](result.frame.drop(columns="cutoff"), [forecast["rmse"]])
    assert (by_series.combined**2).mean() == pytest.approx(result.scores.combined.mean_loss, rel=1e-5)


def test_totals_add_up_and_keep_their_intervals(totals):
    before, after = totals["result"].future, totals["next_week"]
    with pytest.raises(AssertionError):
        assert_coherent(before)
    assert_coherent(after)
    widths = [
        (each["combined-hi-80"] - each["combined-lo-80"])[after["combined-lo-80"] > 0] for each in (before, after)
    ]
    assert_close(*widths, 1e-6)


@pytest.mark.parametrize("scale", [1e-3, 1e6])
def test_a_total_far_under_its_parts_and_an_unsold_product_leave_nothing_negative_in_any_units(totals, scale):
    rows, new = totals["result"].future.copy(), ["combined", "combined-lo-80", "combined-hi-80"]
    rows.loc[rows.unique_id == "all", new] /= 50
    rows.loc[rows.unique_id == "all/0/0", new] = 0.0
    others = rows.assign(**rows[new] * scale).sample(frac=1, random_state=0)
    found, scaled = (totals["reconciled"](each, totals["summing"], totals["tags"]) for each in (rows, others))
    assert_coherent(found)
    assert_close(scaled[new].sort_index() / scale, found[new], 1e-5)
