"""The docs' examples run, and what they show is true."""

import ast
import io
import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import horizonless
from horizonless.common.errors import Code
from horizonless.common.warnings import Code as WarningCode
from horizonless.core.strategies.scale_free.regulariser import Spreads, even_regulariser, regret_bound
from horizonless.server.settings import Settings
from horizonless_client import HorizonlessWarning
from tests.forecasts.tables import EXPERTS, table, with_levels
from tests.pages import blocks, text
from tests.servers import BIN
from tests.support import ROOT, assert_close, close_to

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/guides/traffic.md", "docs/guides/weights.md"])
def test_curl_calls_get_the_replies_shown(http, page):
    calls = re.findall(r"curl [\d.:]+(\S+) -d '(.*)'\n(.*)", text(page))
    assert calls
    for path, body, shown in calls:
        assert http.post(path, data=body).json == close_to(json.loads(shown))


def test_the_readmes_client_call(server):
    *setup, call, shown = blocks("README.md", "pycon")[0].replace(">>> ", "").splitlines()
    exec("\n".join(setup).replace("http://127.0.0.1:8000", server.url), names := {})
    assert eval(call, names) == close_to(ast.literal_eval(shown))


def test_the_python_pages_run(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(blocks("docs/reference/client.md", "python") + blocks("docs/evidence/guarantees.md", "python"))
    exec(code.replace("http://127.0.0.1:8000", server.url), {})
    printed = capsys.readouterr().out
    assert "422 impossible_state" in printed
    assert printed.endswith("".join(blocks("docs/evidence/guarantees.md", "text")))


def test_the_guide_to_weights_shows_the_examples_code_and_prints_what_it_shows(server, capsys):
    code = blocks("docs/guides/weights.md", "python")
    assert code[1] in text("client/examples/sql_weights.py")
    assert blocks("docs/guides/weights.md", "js")[0] in text("client/examples/sql_weights.mjs")
    exec("\n".join(code).replace("http://127.0.0.1:8000", server.url), names := {})
    for round, losses in ((8, {"gam": 1, "gbm": np.nan}), (8, {"gam": 1}), (9, {"gam": 1, "gbm": 1})):
        with pytest.raises(ValueError, match="finite loss for each"):
            names["record"](names["db"], round, losses)
    names["db"].close()
    assert capsys.readouterr().out == "".join(blocks("docs/guides/weights.md", "text"))


def test_the_constants_of_scale_frees_bound():
    (row,) = re.findall(r"^\| k \|(.*)\|$", text("docs/evidence/guarantees.md"), re.MULTILINE)
    for actions, shown in zip((2, 3, 10, 1000), row.split("|"), strict=True):
        assert 0 <= float(shown) - regret_bound(actions, Spreads(largest=1)) < 0.01
    (factor,) = re.findall(r"under ([\d.]+) for up to 100,000 actions", text("docs/evidence/guarantees.md"))
    regularisers = map(even_regulariser, (2, 10, 1000, 100_000))
    assert 0 < float(factor) - max(each.at_action.item() / each.at_prior for each in regularisers) < 0.1


def run_commands(commands, folder):
    """With the folder in place of /tmp, and this interpreter's programs in place of a clone's."""
    script = commands.replace("/tmp/", f"{folder}/").replace(".venv/bin", str(BIN))
    return subprocess.run(["bash", "-ec", script], cwd=ROOT, capture_output=True, text=True, check=True).stdout


def test_the_readmes_table_and_the_guide_to_it(server, tmp_path):
    lines = blocks("docs/guides/combining.md", "console")[0].splitlines()
    commands = [line[2:] for line in lines if line.startswith("$ ")]
    assert blocks("README.md", "sh")[1].replace("\\\n    ", "").splitlines() == commands[::2]
    printed = run_commands("\n".join(commands), tmp_path).splitlines()
    shown = [line for line in lines if not line.startswith(("$ ", "…"))]
    assert printed[: len(shown)] == shown
    assert (tmp_path / "demand" / "combined.png").is_file()

    code = blocks("docs/guides/combining.md", "python")[:1] + blocks("docs/reference/combine.md", "python")
    code += [block for block in blocks("docs/guides/libraries.md", "python") if "dask" in block]
    exec("\n".join(code).replace("/tmp/", f"{tmp_path}/"), names := {})
    assert (len(names["orders"]), len(names["combined"]), len(names["weights"])) == (84, 84, 31)

    if shutil.which("curl"):
        calls = blocks("docs/reference/api.md", "sh")[0].replace("127.0.0.1:8000", server.url)
        report, end = json.JSONDecoder().raw_decode(replies := run_commands(calls, tmp_path))
        assert report["scores"]["champion"]["verdict"] == "better"
        assert pd.read_csv(io.StringIO(replies[end:])).combined.tolist() == close_to(names["orders"].combined.tolist())


def test_the_weekly_job_prints_what_it_shows_and_gives_the_same_orders_at_every_entry_point(server, tmp_path, capsys):
    making, sending = (
        block.replace("127.0.0.1:8000", server.url) for block in blocks("docs/guides/combining.md", "(?:ba)?sh")
    )
    run_commands(making.splitlines()[-1], tmp_path)
    code = "\n".join(blocks("docs/guides/combining.md", "python")[1:]).replace("http://127.0.0.1:8000", server.url)
    exec(code.replace("/tmp/", f"{tmp_path}/"), names := {})
    assert capsys.readouterr().out == "".join(blocks("docs/guides/combining.md", "text"))
    orders, new = names["orders"], ["combined", "combined-q-0.95"]
    assert_close(names["served"][new], orders[new], 1e-9)
    is_broken = (names["forecasts"].cutoff == names["forecasts"].cutoff.max()) & names["forecasts"].Naive.notna()
    for fault in (0, 12, 1 / 12):
        broken, emptied = (
            names["forecasts"].assign(Promo=lambda x, by=by: x.Promo.mask(is_broken, x.Promo * by))
            for by in (fault, np.nan)
        )
        with pytest.warns(HorizonlessWarning, match="changed_input: 'Promo'"):
            assert_close(*(names["plan"](each, names["sales"]).combined for each in (broken, emptied)), 1e-9)
    sales = names["sales"]
    latest = sales.ds == sales.ds.max()
    for wrong in (
        sales.drop(sales.index[latest][1:]),
        sales.assign(y=sales.y.mask(latest)),
        pd.concat([sales, sales[latest].assign(ds="2025-05-11")]),
    ):
        with pytest.raises(RuntimeError, match="sales must end"):
            names["plan"](names["forecasts"], wrong)
    if shutil.which("curl"):
        run_commands(sending, tmp_path)
        assert_close(pd.read_csv(tmp_path / "shop/orders.csv").tail(len(orders))[new], orders[new], 1e-9)
        assert json.loads((tmp_path / "shop/backtest.json").read_text())["scores"]["champion"]["name"] == "Promo"
        assert set(json.loads((tmp_path / "shop/scores.json").read_text())["scores_by"]["lead"]) == {1, 2, 3, 4}


def test_the_recipe_for_hubs_gives_each_target_its_own_outcomes():
    keys = {"unique_id": "location", "ds": "target_end_date", "cutoff": "origin_date", "level": "output_type_id"}
    cases = with_levels(table(absent=0)).assign(target="cases")
    wide = pd.concat([cases, cases.assign(target="deaths", **(cases[[*EXPERTS, "y"]] / 9))], ignore_index=True)
    hub = wide.assign(cutoff=wide.cutoff + 2, horizon=wide.ds - wide.cutoff - 2, output_type="quantile")
    hub = hub.rename(columns=keys | {"a": "hub-ensemble", "y": "oracle_value"})
    peaks = hub[hub.target == "cases"].assign(target="peak", target_end_date=None, horizon=None)
    hub = pd.concat([hub, peaks, hub.assign(output_type="pmf", output_type_id="rise", oracle_value=1.0)])
    ids = [*keys.values(), "target", "horizon", "output_type"]
    names = {
        "horizonless": horizonless,
        "model_output": hub.drop(columns="oracle_value").melt(ids, var_name="model_id"),
        "oracle_output": hub[["target", "location", "target_end_date", "output_type", "oracle_value"]],
    }
    exec(*(block for block in blocks("docs/guides/libraries.md", "python") if "oracle" in block), names)
    right = horizonless.combine(wide, series=["target", "unique_id"], prior={"a": 0})
    assert names["result"].frame.combined.tolist() == close_to(right.frame.combined.tolist())


def test_the_guide_shows_the_examples_own_job_and_its_code_runs(server, tmp_path):
    code = blocks("docs/guides/forecasting.md", "python")
    assert code[-1] in text("client/examples/daily_job.py")
    (folder := tmp_path / "forecasts").mkdir()
    (folder / "history.csv").write_text("day,a,b,outcome\n1,1,4,1\n2,2,7,2\n")
    exec("\n".join(code).replace("http://127.0.0.1:8000", server.url).replace("/tmp/", f"{tmp_path}/"), names := {})
    day = names["date"](2025, 1, 3)
    assert 3 <= names["daily_job"](names["client"], folder / "job.json", day, {"a": 3, "b": 9}, {}) < 6


def test_the_code_of_the_guide_to_traffic_runs(server, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "client" / "examples")
    guide = blocks("docs/guides/traffic.md", "python")
    *recipe, experiment = (
        x.replace("http://127.0.0.1:8000", server.url).replace("/tmp/", f"{tmp_path}/") for x in guide
    )
    exec("\n".join(recipe), names := {})
    assert names["db"].run("SELECT segment, reward FROM log") == [("de", pytest.approx(0.0696 / 0.07))]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(names["router"].route, map(str, range(60)))) <= {"small", "large", "canary"}
    exec(experiment, names)
    assert names["lift"].verdict == "better"


@pytest.mark.parametrize(
    ("rounds", "strategy", "more"),
    [
        (230, {"algorithm": "exp_weights"}, {}),
        (12_000, {"algorithm": "exp_weights", "delay": 24}, {}),
        (2800, {"algorithm": "fixed_share"}, {"switches": 2}),
        (160_000, {"algorithm": "fixed_share"}, {"switches": 20}),
    ],
)
def test_the_rounds_after_which_a_bound_is_of_use(rounds, strategy, more):
    bound = horizonless.guarantee(strategy=strategy, actions=10, rounds=rounds, **more)["regret_bound"]
    assert (bound / rounds, f" {rounds:,} " in text("docs/evidence/guarantees.md")) == (
        pytest.approx(0.1, rel=0.02),
        True,
    )


def test_the_guide_for_researchers_prints_what_it_shows(capsys):
    exec("\n".join(blocks("docs/guides/research.md", "python")), {})
    assert capsys.readouterr().out == "".join(blocks("docs/guides/research.md", "text"))


@pytest.mark.parametrize("page", PAGES[2:], ids=lambda page: page.name)
def test_the_modules_that_a_page_names_exist(page):
    modules = [path.as_posix() for top in ("service", "client", "tests") for path in (ROOT / top).rglob("*.py")]
    assert [x for x in re.findall(r"`([\w/]+\.py)`", text(page)) if not any(m.endswith(f"/{x}") for m in modules)] == []


def test_every_setting_and_code_is_documented():
    assert [
        name
        for name in Settings.model_fields
        if f"`HORIZONLESS_{name.upper()}`" not in text("docs/reference/deployment.md")
    ] == []
    assert [
        code for code in get_args(Code) + get_args(WarningCode) if f"`{code}`" not in text("docs/reference/api.md")
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / file if file else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
