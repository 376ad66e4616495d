"""Tables that were once read wrongly with no message."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner

import horizonless
from horizonless.cli import main
from horizonless.tables.files.concat import concat_columns
from tests.tables.entry_points import combined

pytestmark = pytest.mark.filterwarnings("ignore::horizonless_client.HorizonlessWarning")


def forecasts(rows=40):
    random = np.random.default_rng(0)
    outcomes = 100 + 20 * random.normal(size=rows)
    return pd.DataFrame(
        {"y": outcomes, "a": outcomes + random.normal(size=rows), "b": outcomes + random.normal(size=rows)}
    )


def replay(frame, **csv):
    return CliRunner().invoke(main, ["replay", "-", "--outcome", "y", "--json"], input=frame.to_csv(index=False, **csv))


def test_spans_of_the_day_keep_their_order():
    spans = ["07:00-08:00", "12:00-13:00", "17:00-18:00", "22:00-23:00"]
    times = [f"2024-01-{day:02} {span}" for day in range(1, 11) for span in spans]
    dated = forecasts().assign(time=times)
    assert replay(dated).stdout == replay(forecasts()).stdout != ""
    assert horizonless.combine(dated).frame.combined.equals(horizonless.combine(forecasts()).frame.combined)


def test_the_outcome_in_whole_numbers_is_no_forecast():
    with pytest.raises(horizonless.Refusal, match="'m' equals the outcome"):
        horizonless.combine(forecasts().assign(m=lambda rows: rows.y.round()))


def test_a_forecast_in_whole_numbers_of_a_slow_series_stays():
    outcomes = pd.Series(np.linspace(0, 9, 400))
    frame = pd.DataFrame({"y": outcomes, "a": outcomes.shift().bfill().round(), "b": outcomes + 0.3})
    assert "a" in horizonless.combine(frame, prior={"b": 1}).experts


@pytest.mark.parametrize("csv", [{}, {"sep": ";", "decimal": ","}])
def test_one_date_with_two_different_rows_is_refused_under_either_decimal_mark(csv):
    days = pd.date_range("2024-01-01", periods=40).to_numpy().copy()
    days[20] = days[19]
    assert "Keep one of the two" in replay(forecasts().assign(date=days), **csv).stderr


def test_shops_whose_names_start_like_a_month_are_series():
    frame = forecasts(120).assign(shop=np.repeat([f"Outlet {number}" for number in range(10, 16)], 20))
    assert horizonless.combine(frame).roles["series"] == ["shop"]


@pytest.mark.parametrize(("kind", "text"), [(pa.float32(), "1234567.89"), (pa.float64(), "9007199254740993")])
def test_text_that_a_column_of_floats_cannot_hold_keeps_its_digits(kind, text):
    assert concat_columns([pa.array([1.5], kind), pa.array([text])]).to_pylist() == ["1.5", text]
    assert concat_columns([pa.array([1.5], kind), pa.array(["0.1"])]).type == kind


def test_columns_that_are_mostly_negative_numbers_in_brackets():
    frame = forecasts().round(1)
    assert replay(frame.map("({})".format)).stdout == replay(-frame).stdout != ""


def test_a_row_that_starts_with_a_missing_outcome_is_no_comment_under_decimal_commas():
    frame = forecasts().assign(y=lambda rows: rows.y[:38])
    german = frame.to_csv(index=False, na_rep="#N/A", sep=";", decimal=",").encode()
    np.testing.assert_allclose(combined(german).combined, combined(frame).combined)


def test_a_quantile_under_one_percent_is_no_median():
    frame = forecasts().assign(**{"0.5%": lambda rows: rows.a - 3, "99.5%": lambda rows: rows.a + 3})
    result = horizonless.combine(frame, intervals=[99])
    assert result.experts == ["a", "b"]
    assert result.quantile_columns == ["0.5%", "99.5%"]


def test_leads_are_held_against_the_blocks_of_each_group():
    steps = np.tile(np.arange(30), 2)
    days = pd.date_range("2024-01-01", periods=30)
    frame = forecasts(60).assign(region=np.repeat(["north", "south"], 30), ds=days[steps], horizon=steps % 3 + 1)
    assert len(horizonless.combine(frame.drop(index=[30, 31, 32]), group="region", update_every=3).frame) == 57
    # The south now starts at lead 2, so each of its blocks would end with lead 1 of the next forecast.
    with pytest.raises(horizonless.Refusal, match="would see the future"):
        horizonless.combine(frame.drop(index=30), group="region", update_every=3)


def as_percentages(column):
    return column.map("{:.0%}".format)


def with_marked_thousands(frame):
    """A file as a German spreadsheet saves it. Only the outcomes have decimals, and so show the decimal mark."""
    cells = {name: frame[name].map(("{:,.1f}" if name == "y" else "{:,.0f}").format) for name in frame}
    return pd.DataFrame(cells).to_csv(index=False, sep=";").translate(str.maketrans(",.", ".,")).encode()


def test_percentages_of_the_future_and_of_quantiles_are_written_as_the_tables_are():
    frame = (forecasts() / 200).round(2)
    frame["a-lo-80"] = (frame.a - 0.01).round(2)
    frame["a-hi-80"] = (frame.a + 0.01).round(2)
    signed = frame.drop(columns="y").apply(as_percentages).assign(y=frame.y)
    expected, result = (
        horizonless.combine(rows[:38], rows[38:].drop(columns="y"), intervals=[80]) for rows in (frame, signed)
    )
    new = ["combined", "combined-lo-80", "combined-hi-80"]
    np.testing.assert_allclose(result.frame[new], expected.frame[new])
    np.testing.assert_allclose(result.future[new], expected.future[new])


def test_thousands_of_the_future_are_written_as_the_tables_are():
    frame = (20 * forecasts()).round()
    table = frame[:38]
    future = frame[38:].drop(columns="y")
    result = combined(with_marked_thousands(table), with_marked_thousands(future))
    np.testing.assert_allclose(result.combined, combined(table, future).combined)


def test_a_future_with_another_delimiter_need_not_be_written_as_the_table_is():
    table = forecasts()
    future = pd.DataFrame({"a": [101.125], "b": [102.375]})
    result = combined(table.to_csv(index=False).encode(), future.to_csv(index=False, sep=";", decimal=",").encode())
    np.testing.assert_allclose(result.combined, combined(table, future).combined)


def test_a_column_that_is_left_out_keeps_its_thousands(tmp_path):
    frame = (20 * forecasts()).assign(stock=1200)
    out = tmp_path / "out.csv"
    arguments = ["combine", "-", "--experts", "a,b", "--out", str(out)]
    assert CliRunner().invoke(main, arguments, input=with_marked_thousands(frame)).exit_code == 0
    assert set(pd.read_csv(out, dtype=str).stock) == {"1.200"}


def test_series_in_a_dict_are_matched_by_label_though_a_list_comes_first():
    frame = forecasts()
    shuffled = {"a": frame.a.tolist(), "y": frame.y, "b": frame.b[::-1]}
    assert horizonless.combine(shuffled).scores == horizonless.combine(frame).scores


def test_series_of_a_log_are_matched_by_label_though_the_actions_are_a_list():
    log = pd.DataFrame({"probabilities": [0.8, 0.2, 0.8, 0.8], "rewards": [1.0, 0.0, 1.0, 0.0]})
    shared = {"actions": ["a", "b", "a", "a"], "probabilities": log.probabilities, "policies": {"b": {"b": 1}}}
    in_order = horizonless.evaluate(rewards=log.rewards, **shared)
    assert horizonless.evaluate(rewards=log.rewards[::-1], **shared) == in_order


@pytest.mark.parametrize("as_a_dict", [False, True])
def test_outcomes_that_are_matched_by_label_do_not_reorder_the_rows(as_a_dict):
    frame = forecasts()
    rows = dict(frame[["a", "b"]].items()) if as_a_dict else frame[["a", "b"]]

    def played(outcomes):
        return horizonless.replay(strategies=[{"algorithm": "ml_poly"}], forecasts=rows, outcomes=outcomes)

    assert played(frame.y.rename_axis("t")[::-1]) == played(frame.y)


def test_a_long_id_is_written_as_it_came(tmp_path):
    frame = forecasts().assign(barcode=4006381334351)
    CliRunner().invoke(main, ["combine", "-", "--out", tmp_path / "out.csv"], input=frame.to_csv(index=False))
    assert set(pd.read_csv(tmp_path / "out.csv", dtype=str).barcode) == {"4006381334351"}
