"""The ways in which the engine saves time and memory change no number."""

import numpy as np
import pytest

from horizonless.common import arrays, threads
from horizonless.forecasts.combining.layers import steps
from horizonless.forecasts.scoring import best_blend
from tests.forecasts.tables import combine, request_of, table, with_a_fault, with_levels
from tests.support import assert_close

CASES = {
    "intervals": lambda: request_of(table(), quantiles=[0.1, 0.9], weights=True, champion="a", prior={"b": 3}),
    "late": lambda: request_of(table(1), delay=4, weights=True),
    "groups": lambda: (
        request_of(frame := table(2), weights=True)
        | {"groups": (frame.unique_id == frame.unique_id[0]).astype(int).tolist()}
    ),
    "levels": lambda: request_of(with_levels(table(3)), weights=True),
    "faults": lambda: request_of(with_faults_in_every_series(), weights=True),
}


def with_faults_in_every_series():
    """Threads share the series among them, so each must find its own broken feed and its own outlier."""
    frame = table(4, series=7, cutoffs=30)
    series = frame.unique_id.factorize()[0]
    frame = with_a_fault(frame, "a", frame.cutoff.between(12 + series, 14 + series), "about 1")
    frame.loc[(frame.cutoff == 25) & (frame.ds == 27), "b"] *= 1e4
    frame.loc[frame.cutoff == 28, "c"] *= 12
    return frame


@pytest.mark.parametrize("cells", [1, 40, 200])
@pytest.mark.parametrize("case", CASES)
def test_the_size_of_a_chunk_does_not_matter(monkeypatch, case, cells):
    whole = combine(**CASES[case]())
    monkeypatch.setattr(steps, "STEP_CHUNK_CELLS", cells)
    assert combine(**CASES[case]()) == whole


@pytest.mark.parametrize("case", CASES)
def test_the_number_of_cores_does_not_matter(monkeypatch, case):
    monkeypatch.setattr(threads, "_MANY_CELLS", 0)
    monkeypatch.setattr(steps, "STEP_CHUNK_CELLS", 200)
    whole, replies = combine(**CASES[case]()), []
    monkeypatch.setattr(arrays.chunks, "__defaults__", (50,))
    for count in (1, 3):
        monkeypatch.setattr(threads, "usable_cores", lambda count=count: count)
        replies.append(combine(**CASES[case]()))
    assert replies[0] == replies[1]
    assert replies[0]["forecast"] == whole["forecast"]


def test_three_threads_set_aside_the_faults_of_every_series(monkeypatch):
    monkeypatch.setattr(threads, "_MANY_CELLS", 0)
    monkeypatch.setattr(threads, "usable_cores", lambda: 3)
    frame = with_faults_in_every_series()
    weights = combine(**request_of(frame, weights=True))["weights"]
    series = frame.unique_id.factorize()[0]
    is_faulty = {"a": frame.cutoff == 13 + series, "b": (frame.cutoff == 25) & (frame.ds == 27)}
    for expert, rows in is_faulty.items():
        assert set(np.array(weights[expert])[rows]) == {0}


def test_a_fault_in_a_thread_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)
    with pytest.raises(ZeroDivisionError):
        threads.parallel_map(lambda each: 1 / each, [1, 0, 2], 1e9)
    with pytest.raises(ZeroDivisionError):
        list(threads.pipelined([abs], (1 / each for each in (1, 0, 2)), 1e9))
    with pytest.raises(ZeroDivisionError):
        list(threads.pipelined([abs, lambda number: 1 / number], [1, 0, 2], 1e9))


@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_each_work_of_a_pipeline_sees_the_items_in_order(monkeypatch, count):
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)
    seen = []

    def count_seen(item):
        seen.append(item)
        return len(seen)

    results = list(threads.pipelined([count_seen, str], range(count), 1e9))
    assert results == [(item, [item + 1, str(item)]) for item in range(count)]


@pytest.mark.parametrize("shared", [0, 3])
@pytest.mark.parametrize("series", [1, 6])
def test_the_descent_for_many_experts_finds_the_best_blend_of_the_exact_fits(monkeypatch, series, shared):
    random = np.random.default_rng(series)
    errors = random.normal(size=(600, 120)) * np.linspace(1, 3, 120) + shared * random.normal(size=(600, 1))
    errors[:, 0] *= 1e6
    request = {
        "forecasts": {f"m{place}": (50 + each).tolist() for place, each in enumerate(errors.T)},
        "outcomes": [50] * 600,
        "series": (np.arange(600) % series).tolist(),
    }
    found = combine(**request)["scores"]["best_blend"]
    monkeypatch.setattr(best_blend, "MANY_EXPERTS", 1000)
    exact = combine(**request)["scores"]["best_blend"]
    assert found["ratio"] == pytest.approx(exact["ratio"], rel=1e-6)
    assert_close(list(found["weights"].values()), list(exact["weights"].values()), 1e-3)
