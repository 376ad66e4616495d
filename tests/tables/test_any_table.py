"""Whatever a table holds, it gets a refusal with a code or an answer that adds up; and a sound one gets an answer."""

import io
import json
import os
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from horizonless import Refusal
from horizonless.tables.files import json_columns
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.parquet import read_parquet
from tests.support import close_to, forecast_data
from tests.tables.entry_points import AWKWARD, FILES, PARQUET, PATH, as_parquet

EXAMPLES = 5 * int(os.environ.get("FUZZ_EXAMPLES", "30"))
NAMES = [
    *("y", "a", "b", "ds", "date", "t", "year", "month", "hour", "cutoff", "origin", "horizon", "h", "unique_id"),
    *("store", "city", "model", "value", "level", "output_type", "target", "price", "a_q0.9", "a-df", "err", ""),
]
CELLS = [
    st.integers(-1, 3),
    st.integers(1, 2),
    st.integers(),
    st.floats(-9, 9),
    st.floats(),
    st.sampled_from([0.1, 0.5, 2001.25, 20240101, 20240102, 1e18]),
    st.sampled_from(["2024-01-01", "2024-01-02", "2024-02-01", "2024-03-01T05:00"]),
    st.sampled_from(["01/02/2024", "13/02/2024", "Dec 30", "2024 Q4", "9999-12-31", "2024-01-01T00:00Z", "10:30"]),
    st.sampled_from(["p", "q", "P", "mean", "quantile"]),
    st.sampled_from(["1,5", "1.234", "45%", "$3", "h1", "h2", "#x", "Total", "true", "NA", "inf"]),
    st.booleans(),
    st.none(),
]
REFUSALS = {
    (400, "invalid_table"),
    *((422, code) for code in ("inconsistent_request", "invalid_request", "unsupported")),
}
ROLES = ["outcome", "series", "time", "cutoff", "lead", "level", "group", "model", "value", "experts", "champion"]
OPTIONS = ["keep_order=true", "no_series=true", "no_cutoff=true", "delay=1", "delay=P1D", "update_every=2"]
OPTIONS += ["interval=80", "weights=true&compact=true", "only_pending=true", "decimal=comma", "dates=day-first"]


@st.composite
def tables(draw, names=None):
    rows = draw(st.integers(1, 12))
    names = names or ["y", "a", *draw(st.lists(st.sampled_from(NAMES[2:]), max_size=5, unique=True))]
    columns = {}
    for name in names:
        cells = draw(st.sampled_from(CELLS + CELLS[3:4] * 20 * (name in ("y", "a"))))
        columns[name] = draw(st.lists(cells, min_size=rows, max_size=rows))
        if draw(st.integers(0, 9)) == 9:
            columns[name][draw(st.integers(0, rows - 1))] = draw(st.one_of(CELLS))
    return columns


def as_csv(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "\n".join(",".join("" if cell is None else f'"{cell}"' for cell in row) for row in rows).encode()


def is_answered(response):
    if response.status_code != 200:
        assert (response.status_code, response.json["code"]) in REFUSALS, response.json
    return response.status_code == 200


def test_any_columns(http):
    answers = Counter()

    @settings(max_examples=EXAMPLES)
    @given(tables(), st.data())
    def fuzz(table, data):
        roles = st.tuples(st.sampled_from(ROLES), st.sampled_from(list(table))).map("=".join)
        url = f"{PATH}?{'&'.join(data.draw(st.lists(roles | st.sampled_from(OPTIONS), max_size=2)))}"
        future = data.draw(st.none() | tables(list(table)[1:]))
        headers = {"Accept": data.draw(st.sampled_from(["application/json", "text/csv", PARQUET]))}
        parts = {name: (io.BytesIO(as_csv(x)), name) for name, x in (("table", table), ("future", future)) if x}
        answers["CSV"] += is_answered(http.post(url, data=parts, headers=headers))
        answers["JSON"] += is_answered(http.post(url, json=table, headers=headers))
        outcomes = data.draw(st.sampled_from([[float(row % 3) for row in range(len(table["y"]))], None]))
        replay = {"strategies": [{"algorithm": "ml_poly"}], "table": table, "outcomes": outcomes}
        answers["replay"] += is_answered(http.post("/v1/replay", json=replay))

    fuzz()
    assert min(answers.values()) >= EXAMPLES / 10, answers


@given(st.integers(6, 30), st.integers(0, 2**32), st.data())
def test_a_sound_table_gets_the_array_routes_answer_whatever_text_stands_beside_it(http, rows, seed, data):
    forecasts, outcomes = forecast_data(rows, 2, seed)
    models = dict(zip("ab", forecasts.T.tolist(), strict=True))
    remark = data.draw(st.text("abc ;é", min_size=1))
    columns = {"ds": list(range(rows)), "y": outcomes.tolist(), "remark": [remark] * rows} | models
    sent = {name: columns[name] for name in data.draw(st.permutations(list(columns)))}
    expected = http.post("/v1/combine", json={"forecasts": models, "outcomes": columns["y"]}).json["scores"]["combined"]
    for body in ({"json": sent}, {"data": as_csv(sent)}):
        assert http.post(PATH, **body).json["scores"]["combined"] == close_to(expected)


def test_a_damaged_footer_is_refused_and_ends_no_process(http):
    reply = http.post(PATH, data=(AWKWARD / "damaged-footer.parquet").read_bytes())
    assert (reply.status_code, reply.json["code"]) == (400, "invalid_table")
    whole, random = (AWKWARD / "long-ids-past.parquet").read_bytes(), Random(0)
    footer, refused = int.from_bytes(whole[-8:-4], "little"), 0
    for _ in range(4 * EXAMPLES):
        data = bytearray(whole)
        data[-9 - random.randrange(footer)] ^= 1 << random.randrange(8)
        try:
            read_parquet(bytes(data), Limits(2**20, 2**20, 100))
        except Refusal:
            refused += 1
    assert 0 < refused < 4 * EXAMPLES


@pytest.mark.parametrize("save", [bytes, as_parquet])
def test_any_damage(http, save):
    whole, answered = save((FILES / "stacked-series.csv").read_bytes()), []

    @settings(max_examples=EXAMPLES)
    @given(st.lists(st.tuples(st.integers(0, len(whole) - 1), st.integers(0, 255)), min_size=1, max_size=3))
    def fuzz(changes):
        data = bytearray(whole)
        for place, byte in changes:
            data[place] = byte
        answered.append(is_answered(http.post(PATH, data=bytes(data), headers={"Accept": "text/csv"})))

    fuzz()
    assert is_answered(http.post(PATH, data=whole))
    assert set(answered) == {True, False}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_marks_inside_json_strings_are_no_cells(monkeypatch, encoding):
    monkeypatch.setattr(json_columns, "_PIECE", 64)
    notes = ['a, b, "c, {d}", [e], é\\', ",,,,[[[[", '\\",'] * 10
    data = json.dumps({"y": list(range(30)), "a, [b]": notes}, ensure_ascii=False).encode(encoding)
    assert json_columns.read_json(data, Limits(cells=60, columns=2)).columns[1].to_pylist() == notes
    with pytest.raises(Refusal, match="over 59 cells"):
        json_columns.read_json(data, Limits(cells=59))
