"""A backtest's windows are known by their values, and no option lets their rows see the future."""

import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import horizonless
from horizonless.cli import main
from tests.tables.entry_points import FILES, Refused, by_name, combined

pytestmark = pytest.mark.filterwarnings("ignore::horizonless_client.HorizonlessWarning")

MODELS = ["naive", "smooth"]


def backtest(count=8, length=4, step=1, series=1, frequency="MS", offsets=0, seed=0):
    """With true cutoffs. `window` counts from 0, and `size` is that of the training set."""
    random = np.random.default_rng(seed)
    which, window, lead = (part.ravel() for part in np.indices((series, count, length)))
    size = 96 + step * window + offsets * which
    walks = 120 + 3 * random.normal(size=(series, size.max() + length)).cumsum(axis=1)
    times = np.arange(walks.shape[1]) + 1000
    if frequency is not None:
        times = pd.date_range("2012-01-02", periods=len(times), freq=frequency)
    frame = pd.DataFrame({"shop": [f"s{number}" for number in which], "ds": times[size + lead]})
    return frame.assign(
        cutoff=times[size - 1],
        y=walks[which, size + lead].round(2),
        naive=walks[which, size - 1].round(2),
        smooth=((walks[which, size - 1] + walks[which, size - 4]) / 2).round(2),
        window=window,
        size=size,
    )


def with_cutoffs(frame):
    return frame.drop(columns=["window", "size"])


def labelled(frame, **label):
    return with_cutoffs(frame).drop(columns="cutoff").assign(**label)


LABELS = {
    ".id": lambda frame: frame.window + 1,
    "iteration": lambda frame: frame.window,
    "Lauf": lambda frame: frame.window.max() - frame.window,
    "run_id": lambda frame: frame.window + 501,
    "replicate": lambda frame: "rep" + frame.window.astype(str),
    "origin": lambda frame: frame["size"],
    "n_train": lambda frame: frame["size"],
    "pooled": lambda frame: 3 * frame["size"],
    "it": lambda frame: 10 * (frame.window + 1),
}
SHAPES = {
    "overlapping": {},
    "few and long": {"count": 3, "length": 12},
    "overlapping by half, in several series": {"step": 2, "series": 3, "frequency": "W"},
    "end to end": {"step": 4, "frequency": "B"},
    "with gaps between": {"step": 6, "series": 2, "frequency": "D"},
    "series that end at other times": {"series": 3, "offsets": 5},
    "counts": {"step": 2, "frequency": None},
    "counts, end to end": {"step": 4, "series": 2, "frequency": None},
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("name", LABELS)
def test_windows_under_any_name_and_in_any_order(name, shape):
    frame = backtest(**shape)
    expected = combined(with_cutoffs(frame)).combined
    table = labelled(frame, **{name: LABELS[name](frame)})
    for rows in (table, table.sample(frac=1, random_state=0), table.sort_values("ds")[table.columns[::-1]]):
        answer = combined(rows)
        assert (answer.roles["cutoff"], sorted(answer.experts)) == (name, MODELS)
        np.testing.assert_allclose(answer.combined, expected[rows.index])
    np.testing.assert_allclose(combined(table, series="shop", cutoff=name).combined, expected)


@pytest.mark.parametrize("step", [1, 4])
@pytest.mark.parametrize("name", [".id", "origin"])
def test_every_entry_point_with_a_future_and_in_the_long_form(http, tmp_path, name, step):
    frame = backtest(series=2, step=step, count=9)
    is_past = frame.ds <= frame.cutoff.max()
    past, future = frame[is_past], frame[frame.window == 8].drop(columns="y")
    expected = combined(with_cutoffs(past), with_cutoffs(future)).combined
    table = labelled(past, **{name: LABELS[name](past)}).rename(columns={"shop": "Gewässer"})
    future = labelled(future).rename(columns={"shop": "Gewässer"})
    for entry_point in by_name(http, tmp_path).values():
        np.testing.assert_allclose(entry_point(table, future).combined, expected)
    long = table.melt(["Gewässer", "ds", name, "y"], var_name="who")
    np.testing.assert_allclose(combined(long).combined, expected[: len(past)])


def test_the_samples():
    for name, ratio in (("window-id.csv", 1.003), ("origin-as-count.csv", 0.944)):
        result = horizonless.combine(pd.read_csv(FILES / name))
        assert (round(result.scores.combined.ratio, 3), result.scores.combined.series) == (ratio, 1)


@pytest.mark.parametrize("step", [1, 4])
@pytest.mark.parametrize("name", [".id", "origin"])
def test_windows_that_lack_rows(name, step):
    frame = backtest(count=12, step=step).drop(index=[5, 6, 14, 27])
    table = labelled(frame, **{name: LABELS[name](frame)})
    np.testing.assert_allclose(combined(table).combined, combined(with_cutoffs(frame)).combined)


@pytest.mark.parametrize(("step", "frequency"), [(1, "MS"), (2, "W"), (1, "B"), (2, None), (3, "D")])
@pytest.mark.parametrize("name", [".id", "Lauf", "n_train", "pooled"])
def test_overlapping_windows_of_which_some_lack_their_first_lead(name, step, frequency):
    frame = backtest(count=12, step=step, series=2, frequency=frequency).drop(index=[0, 8, 20, 56, 92])
    table = labelled(frame, **{name: LABELS[name](frame)})
    np.testing.assert_allclose(combined(table).combined, combined(with_cutoffs(frame)).combined)


def test_a_time_that_every_window_lacks_moves_no_cutoff():
    frame = backtest(count=12, step=2)
    frame = frame[frame.ds != frame.ds[21]]
    np.testing.assert_allclose(
        combined(labelled(frame, fold=frame.window)).combined, combined(with_cutoffs(frame)).combined
    )


def test_a_delay_covers_windows_that_all_lack_their_first_lead():
    frame = backtest(count=12)
    frame = frame[frame.index % 4 > 0]
    np.testing.assert_allclose(
        combined(labelled(frame, fold=frame.window), delay=1).combined, combined(with_cutoffs(frame)).combined
    )


def test_two_windows_that_start_together_are_refused_unless_their_numbers_show_the_gap():
    frame = backtest(count=12).drop(index=8)
    with pytest.raises(Refused, match=r"'fold' is taken for a backtest's windows.*<cutoff>") as refusal:
        combined(labelled(frame, fold=frame.window**2))
    assert "<no_cutoff>" not in str(refusal.value)


@pytest.mark.parametrize("series", [1, 3])
@pytest.mark.parametrize("name", [".id", "iteration", "it", "pooled"])
def test_only_two_windows(name, series):
    frame = backtest(count=2, step=4, series=series)
    answer = combined(labelled(frame, **{name: LABELS[name](frame)}))
    np.testing.assert_allclose(answer.combined, combined(with_cutoffs(frame)).combined)


@pytest.mark.parametrize("step", [1, 4])
@pytest.mark.parametrize("frequency", ["W", "MS"])
def test_a_training_size_in_days_or_over_all_series(step, frequency):
    frame = backtest(step=step, series=2, frequency=frequency)
    expected = combined(with_cutoffs(frame)).combined
    for size in ((frame.cutoff - frame.cutoff.min()).dt.days + 90, 2 * frame["size"] - 100):
        np.testing.assert_allclose(combined(labelled(frame, train_days=size)).combined, expected)
        assert combined(with_cutoffs(frame).assign(n=size)).experts == MODELS


def test_a_good_forecast_that_rises_in_even_steps_is_no_training_size():
    plan = 500 + 8 * (np.arange(48) // 4)
    noise = np.random.default_rng(0).normal(size=(2, 48))
    frame = pd.DataFrame({"ds": np.arange(48), "y": plan + 3 * noise[0], "a": plan + noise[1], "b": plan})
    answer = combined(frame)
    assert ("cutoff" in answer.roles, answer.experts) == (False, ["a", "b"])


def test_a_poor_budget_that_rises_each_year_labels_no_windows():
    frame = labelled(backtest(count=48, length=1), budget=120 + 24 * (np.arange(48) // 12))
    assert "cutoff" not in combined(frame).roles


@pytest.mark.parametrize(
    "names", [("q10_naive", "q90_naive"), ("P10 naive", "P90 naive"), ("lo80_naive", "hi80_naive")]
)
def test_quantiles_whose_level_comes_first(names):
    frame = with_cutoffs(backtest(count=30))
    low, high = frame.naive - 5, frame.naive + 5
    result = horizonless.combine(frame.assign(**{names[0]: low, names[1]: high}), intervals=[80])
    expected = horizonless.combine(frame.assign(naive_q10=low, naive_q90=high), intervals=[80])
    assert result.experts == MODELS
    np.testing.assert_allclose(result.frame["combined-hi-80"], expected.frame["combined-hi-80"])


@pytest.mark.parametrize("step", [1, 4])
def test_times_in_parts_or_under_a_name_that_may_start_again(step):
    frame = backtest(step=step)
    table = labelled(frame, origin=frame["size"]).drop(columns="ds")
    months = 12 * frame.ds.dt.year + frame.ds.dt.month
    for times in ({"year": frame.ds.dt.year, "month": frame.ds.dt.month}, {"time": months}):
        np.testing.assert_allclose(combined(table.assign(**times)).combined, combined(with_cutoffs(frame)).combined)


@pytest.mark.parametrize("name", ["step", "period", "series"])
def test_windows_under_the_name_of_another_role(name):
    frame = backtest()
    assert combined(labelled(frame, **{name: frame.window + 1})).mean_loss == combined(with_cutoffs(frame)).mean_loss


def test_in_dask():
    frame = backtest(series=2)
    table = labelled(frame, origin=frame["size"], region="north")
    lazy = horizonless.combine(dd.from_pandas(table, npartitions=2), group="region")
    np.testing.assert_allclose(lazy.frame.compute().sort_index().combined, combined(with_cutoffs(frame)).combined)


def test_windows_that_are_named_as_series_still_say_what_was_known():
    frame = backtest()
    expected = combined(with_cutoffs(frame).assign(origin=frame["size"]), series="origin").combined
    np.testing.assert_allclose(combined(labelled(frame, origin=frame["size"]), series="origin").combined, expected)


@pytest.mark.parametrize("step", [1, 4])
def test_a_second_column_that_counts_the_windows_is_no_expert(step):
    frame = backtest(step=step)
    assert combined(labelled(frame, number=frame.window + 1, rows=frame["size"])).experts == MODELS
    assert combined(with_cutoffs(frame).assign(rows=frame["size"])).experts == MODELS


def test_a_flat_forecast_of_counts_labels_no_windows():
    frame = backtest(step=4).round({"y": 0, "naive": 0, "smooth": 0})
    answer = combined(labelled(frame))
    assert ("cutoff" in answer.roles, answer.experts) == (False, MODELS)


@pytest.mark.parametrize(("count", "length"), [(12, 3), (4, 10)])
def test_leads_are_no_windows_in_any_order(count, length):
    frame = backtest(count, length)
    expected = combined(with_cutoffs(frame)).combined
    table = labelled(frame, k=frame.groupby("window").cumcount() + 1)
    for rows in (table, table.sort_values(["k", "ds"]), table.sample(frac=1, random_state=0)):
        answer = combined(rows)
        assert answer.roles["lead"] == "k"
        np.testing.assert_allclose(answer.combined, expected[rows.index])


def test_where_nothing_tells_windows_from_leads_each_remedy_works():
    def noisy(frame):
        random = np.random.default_rng(0)
        return frame.assign(**{name: frame.y + random.normal(size=len(frame)) for name in MODELS})

    windows = noisy(backtest(count=3, length=12))
    leads = noisy(backtest(count=12, length=3))
    leads = leads.assign(window=leads.groupby("window").cumcount()).sort_values(["window", "ds"])
    for frame, option in ((windows, "cutoff"), (leads, "lead")):
        table = labelled(frame, k=frame.window + 1)
        with pytest.raises(Refused, match=r"windows or leads.*<cutoff>.*<lead>"):
            combined(table)
        np.testing.assert_allclose(combined(table, **{option: "k"}).combined, combined(with_cutoffs(frame)).combined)


@pytest.mark.parametrize("name", ["id", "store", "item_id"])
def test_series_that_start_in_turn_and_share_some_outcomes_stay_series(name):
    frame = backtest(count=6, length=20)
    sales = np.random.default_rng(0).poisson(1.5, len(frame))
    answer = combined(labelled(frame, **{name: frame.window + 1}).assign(y=sales, naive=sales / 2 + 0.7, smooth=1.5))
    assert (name in answer.roles["series"], "cutoff" in answer.roles) == (True, False)


def test_models_that_join_in_turn_are_no_windows():
    frame = labelled(backtest(step=4)).assign(third=lambda rows: rows.smooth + 1)
    long = frame.melt(["shop", "ds", "y"], var_name="who")
    long = long[long.groupby("who").cumcount() >= long.who.map({"naive": 0, "smooth": 3, "third": 6})]
    assert combined(long).roles["model"] == "who"


NO_WINDOWS = {
    "quarter_no": np.arange(48) // 3 + 1,
    "vuosi": 2020 + np.arange(48) // 12,
    "regime": np.repeat([1, 2, 3, 4], [5, 20, 9, 14]),
    "after": np.arange(48) // 24,
    "target": 110 + 5 * (np.arange(48) // 12),
}


@pytest.mark.parametrize("name", NO_WINDOWS)
def test_other_columns_that_rise_in_steps_are_no_windows(name):
    assert "cutoff" not in combined(labelled(backtest(12, step=4), **{name: NO_WINDOWS[name]})).roles


def test_with_no_times():
    overlapping = backtest()
    with pytest.raises(Refused, match=r"'.id' repeats outcomes.*<time>"):
        combined(labelled(overlapping, **{".id": overlapping.window + 1}).drop(columns="ds"))
    frame = backtest(step=4)
    table = labelled(frame, n_train=frame["size"]).drop(columns="ds")
    for options in ({}, {"update_every": 2}, {"update_every": 6}, {"delay": 1}):
        with pytest.raises(Refused, match=r"each other's outcomes.*<update_every>"):
            combined(table, **options)
    np.testing.assert_allclose(combined(table, update_every=4).combined, combined(with_cutoffs(frame)).combined)


def replay(table, *flags):
    arguments = ["replay", "-", "--outcome", "y", "--algorithm", "ml_poly", "--json", *flags]
    return CliRunner().invoke(main, arguments, input=table.to_csv(index=False), catch_exceptions=False)


BLOCKS = backtest(step=4)
IN_BLOCKS = {
    "fold": labelled(BLOCKS, fold=BLOCKS.window),
    "a count": labelled(BLOCKS, origin=BLOCKS["size"]),
    "dates": labelled(BLOCKS, issued=BLOCKS.cutoff),
    "leads": labelled(BLOCKS, horizon=BLOCKS.index % 4 + 1),
}


@pytest.mark.parametrize("table", IN_BLOCKS.values(), ids=IN_BLOCKS)
def test_blocks_that_would_see_the_future_are_refused(http, table):
    for size in (2, 3, 5, 6):
        assert "would see the future" in replay(table, "--update-every", str(size)).stderr
        with pytest.raises(Refused, match="would see the future"):
            combined(table, update_every=size)
    columns = table.drop(columns="y").astype({name: str for name in ("ds", "issued") if name in table})
    request = {"strategies": [{"algorithm": "ml_poly"}], "table": columns.to_dict("list"), "outcomes": list(table.y)}
    assert "would see the future" in http.post("/v1/replay", json=request | {"update_every": 2}).json["detail"]
    for size in (4, 8):
        assert replay(table, "--update-every", str(size)).stdout.endswith(
            replay(labelled(BLOCKS), "--update-every", str(size)).stdout
        )
        answer = combined(table, update_every=size)
        assert answer.mean_loss == pytest.approx(combined(labelled(BLOCKS), update_every=size).mean_loss)


def test_a_replay_of_windows_with_no_times_is_told_the_size_of_the_blocks():
    table = IN_BLOCKS["fold"].drop(columns="ds")
    message = replay(table).stderr
    assert "--update-every 4" in message
    assert "combine" not in message
    assert replay(table, "--update-every", "4").exit_code == 0


@pytest.mark.parametrize(
    "frame",
    [BLOCKS, BLOCKS[2:], BLOCKS.drop(index=9), BLOCKS.assign(cutoff=BLOCKS.cutoff - pd.DateOffset(months=1))],
    ids=["even", "a short first window", "a missing row", "from two steps ahead"],
)
def test_under_the_advice_of_a_replay_no_forecast_depends_on_a_later_outcome(frame):
    table = with_cutoffs(frame).reset_index(drop=True)
    option, value = re.search(r"with --(update-every|delay) (\d+)", replay(table).stderr).groups()
    assert replay(table, f"--{option}", value).exit_code == 0

    def forecasts(outcomes):
        options = {option.replace("-", "_"): int(value), "strategies": [{"algorithm": "ml_poly"}], "trace": True}
        reply = horizonless.replay(forecasts=table.drop(columns="y"), outcomes=outcomes, **options)
        return np.array(reply["results"][0]["trace"]["forecast"])

    for cutoff in table.cutoff.unique():
        made = table.cutoff == cutoff
        assert np.array_equal(forecasts(table.y.mask(table.ds > cutoff, table.y + 9))[made], forecasts(table.y)[made])


STACKED = pd.read_csv(FILES / "stacked-no-time.csv")
PLACES = STACKED.groupby("model_type").cumcount()
LONG_FORMS = {
    "in runs": STACKED,
    "in turns": STACKED.iloc[np.argsort(PLACES, kind="stable")],
    "numbered": STACKED.assign(model_type=STACKED.index // 20 + 1),
    "one that stops early": STACKED[:-4],
    "named as an id": STACKED.rename(columns={"model_type": "candidate_id"}),
    "in two stores": pd.concat([STACKED.assign(store="a"), STACKED.assign(store="b", actual=STACKED.actual + 1)]),
}


@pytest.mark.parametrize("table", LONG_FORMS.values(), ids=LONG_FORMS)
def test_the_long_form_needs_a_time(table):
    with pytest.raises(Refused, match=r"long form.*needs a time.*<time>") as refusal:
        combined(table)
    named = {"model": "model_type", "value": "prediction"} if "<model>" in str(refusal.value) else {}
    answer = combined(table.assign(k=PLACES[table.index].to_numpy()), time="k", **named)
    assert (len(answer.experts), answer.roles["model"]) == (3, table.columns[0])


def test_stacked_series_with_one_model_are_no_long_form():
    table = STACKED.assign(actual=STACKED.actual + STACKED.index // 20)
    with pytest.raises(Refused, match="<series>"):
        combined(table)
    assert combined(table, series="model_type").experts == ["prediction"]


@pytest.mark.parametrize("name", ["origin_id", "last_known_id", "known"])
def test_cutoffs_that_are_well_before_counts_of_time_are_no_windows(name):
    frame = with_cutoffs(backtest(count=20, frequency=None))
    frame = frame.assign(cutoff=frame.cutoff - 2)
    for options in ({}, {"cutoff": name}):
        assert combined(frame.rename(columns={"cutoff": name}), **options).mean_loss == combined(frame).mean_loss
