import dask
import dask.dataframe as dd
import pandas as pd
import pytest
from dask.distributed import Client as DaskClient
from dask.distributed import LocalCluster

import horizonless
from horizonless.forecasts import library
from tests.forecasts.test_frames import CV, FUTURE, NEW
from tests.support import assert_close

cv, future = (
    pd.concat(
        [each.assign(unique_id=each.unique_id + g, g=g, a=each.a + k) for k, g in enumerate("vwxyz")],
        ignore_index=True,
    )
    for each in (CV, FUTURE)
)


def test_dask_combines_each_group_on_its_cluster():
    expected = horizonless.combine(cv, future, group="g", intervals=[80])
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster,
        DaskClient(cluster),
    ):
        lazy = horizonless.combine(dd.from_pandas(cv, npartitions=4), future, group="g", intervals=[80])
        for part, whole in ((lazy.frame, expected.frame), (lazy.future, expected.future)):
            assert isinstance(part, dd.DataFrame)
            assert_close(part.compute().sort_index()[NEW[:3]].fillna(0), whole[NEW[:3]].fillna(0), 1e-9)
        twice = horizonless.combine(dd.from_pandas(pd.concat([cv, cv]), npartitions=2), group="g")
        with pytest.raises(horizonless.Refusal, match=r"In the group .*Drop one"):
            twice.frame.compute()
    with pytest.raises(horizonless.Refusal, match="equals the outcome"):
        horizonless.combine(dd.from_pandas(cv.assign(actual=cv.y), npartitions=2), group="g").frame.compute()
    new = horizonless.combine(
        dd.from_pandas(cv.astype({"g": "category"}), npartitions=2),
        future.assign(g="new", unique_id="new " + future.unique_id),
        group="g",
    )
    assert len(new.future.compute()) == len(future)
    with pytest.raises(horizonless.Refusal, match="needs group"):
        horizonless.combine(dd.from_pandas(cv, npartitions=2))


def assert_as_in_memory(lazy):
    expected, keys = horizonless.combine(cv, future, group="g"), ["unique_id", "cutoff", "ds"]
    for part, whole in zip(dask.compute(lazy.frame, lazy.future), (expected.frame, expected.future), strict=True):
        assert_close(part.sort_values(keys).combined.fillna(0), whole.sort_values(keys).combined.fillna(0), 1e-9)


def test_a_categorical_group_from_parquet(tmp_path):
    cv.to_parquet(tmp_path, partition_cols=["g"], index=False)
    assert_as_in_memory(horizonless.combine(dd.read_parquet(tmp_path), future, group="g"))
    cv.astype({"g": "category"}).to_parquet(path := tmp_path / "one.parquet")
    assert_as_in_memory(horizonless.combine(dd.read_parquet(path), future, group="g"))


def test_levels_may_come_from_a_generator():
    lazy = horizonless.combine(dd.from_pandas(cv, npartitions=2), group="g", quantiles=(n / 10 for n in (1, 9)))
    expected = horizonless.combine(cv, group="g", quantiles=[0.1, 0.9]).frame
    columns = ["combined-q-0.1", "combined-q-0.9"]
    assert_close(lazy.frame.compute().sort_index()[columns].fillna(0), expected[columns].fillna(0), 1e-9)


def test_a_group_in_the_index():
    lazy = horizonless.combine(dd.from_pandas(cv.set_index("g"), npartitions=3), future.set_index("g"), group="g")
    assert_as_in_memory(lazy)
    assert lazy.frame.compute().index.name == "g"


def test_a_group_that_is_a_float_in_one_table_and_an_integer_in_the_other():
    past, coming = (x.assign(g=x.g.map(ord).astype(kind)) for x, kind in ((cv, float), (future, int)))
    assert_as_in_memory(horizonless.combine(dd.from_pandas(past, npartitions=3), coming, group="g"))


@pytest.mark.parametrize(("label", "fault"), [("other", "one group"), (None, "is empty")])
@pytest.mark.parametrize("where", ["table", "future"])
def test_a_series_in_two_groups_or_in_none_is_refused(where, label, fault):
    both = {"table": cv.copy(), "future": future.copy()}
    both[where].loc[1, "g"] = label
    with pytest.raises(horizonless.Refusal, match=fault):
        horizonless.combine(dd.from_pandas(both["table"], npartitions=4), both["future"], group="g").future.compute()


def test_scores_and_warnings_by_group_come_from_one_pass(monkeypatch):
    def counting(frames, query):
        asked.append(len(frames[0]))
        return ask(frames, query)

    asked, ask = [], library._combine_tables
    failed = future.assign(**{name: future[name].mask(future.g == "w") for name in "abc"})
    alone = {g: horizonless.combine(cv[cv.g == g], failed[failed.g == g], group="g", champion="a") for g in "vwxyz"}
    monkeypatch.setattr(library, "_combine_tables", counting)
    lazy = horizonless.combine(dd.from_pandas(cv, npartitions=3), failed, group="g", champion="a")
    *_, scores, warnings = dask.compute(
        lazy.frame, lazy.future, lazy.scores_by_group, lazy.warnings_by_group, scheduler="synchronous"
    )
    assert sum(asked) == len(cv)
    scores = scores.set_index(["group", "model"])
    for group, result in alone.items():
        assert scores.ratio[group, "combined"] == pytest.approx(result.scores.combined.ratio)
        assert scores.wape[group, "b"] == pytest.approx(result.scores.experts["b"].wape)
        assert scores.verdict[group, "combined"] == result.scores.champion.verdict
        assert warnings.code[warnings.group == group].tolist() == [each.code for each in result.warnings]
    assert warnings.group[warnings.code == "changed_input"].tolist() == ["w"]


def test_an_expert_named_as_a_baseline_has_a_row_of_its_own():
    named = cv.rename(columns={"a": "average", "b": "median"})
    scores = horizonless.combine(dd.from_pandas(named, npartitions=2), group="g").scores_by_group.compute()
    assert not scores.duplicated(["group", "model"]).any()
    assert {"average", "average (expert)", "median (expert)"} <= {*scores.model}


def test_quantiles_with_no_point_forecast_are_reported():
    frame = cv.assign(gbm_q10=cv.y * 0.9, gbm_q90=cv.y * 1.1)
    lazy = horizonless.combine(dd.from_pandas(frame, npartitions=2), group="g", intervals=[80])
    assert (list(lazy.left_out), lazy.quantile_columns) == (["gbm_q10", "gbm_q90"], [])
    assert "'gbm_q90' (a quantile with no point forecast" in lazy.warnings[0].detail
