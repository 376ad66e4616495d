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
from horizonless.common.warnings import WarningCode
from horizonless.core.strategies.scale_free.regulariser import Spreads, even_regulariser, regret_bound
from horizonless.server.settings import Settings
from horizonless_client import HorizonlessWarning
from tests.forecasts.tables import EXPERTS, table, with_levels
from tests.pages import blocks, text
from tests.servers import BIN, free_port
from tests.support import ROOT, assert_close, close_to

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/guides/traffic.md", "docs/guides/weights.md", "docs/reference/api.md"]
)
def test_curl_calls_get_the_replies_shown(http, page):
    calls = re.findall(r"curl [\d.:]+(\S+) -d '(.*)'\n(.*)", text(page))
    assert calls
    for path, body, shown in calls:
        assert http.post(path, data=body).json == close_to(json.loads(shown))


def test_the_readme_plays_a_file_from_its_own_sums(server, tmp_path, capsys):
    run_commands(blocks("README.md", "sh")[1], tmp_path)
    (code,) = blocks("README.md", "python")
    exec(code.replace("http://127.0.0.1:8000", server.url).replace("/tmp/", f"{tmp_path}/"), {})
    assert [capsys.readouterr().out] == blocks("README.md", "text")


def test_the_smallest_learner(server):
    *setup, call, shown = blocks("docs/guides/forecasting.md", "pycon")[0].replace(">>> ", "").splitlines()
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


def test_the_first_table_of_the_guide_to_combining(server, tmp_path):
    lines = blocks("docs/guides/combining.md", "console")[0].splitlines()
    commands = [line[2:] for line in lines if line.startswith("$ ")]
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


def test_the_backtest_of_a_live_learner_prints_what_it_shows(server, tmp_path):
    (example,) = blocks("docs/guides/forecasting.md", "sh")
    run_commands(f"{example.strip()} --url {server.url}", tmp_path)
    command, shown = blocks("docs/guides/forecasting.md", "console")[0].split("\n", 1)
    assert run_commands(command.removeprefix("$ "), tmp_path) == shown


def test_the_traffic_example_prints_lines_like_those_shown(server, tmp_path):
    """Its figures vary from run to run, so only the words are compared, on a shorter run."""
    (block,) = [block for block in blocks("docs/guides/traffic.md", "console") if "live_traffic.py" in block]
    command, *shown = block.splitlines()
    printed = run_commands(f"{command.removeprefix('$ ')} --url {server.url} --requests 100", tmp_path).splitlines()
    words = [[re.sub(r"[\d.]+", "0", line).partition(": ")[0] for line in lines[:5]] for lines in (printed, shown)]
    assert words[0] == words[1]


def test_the_replay_of_a_strategy_with_a_horizon_runs(tmp_path):
    table(series=1, cutoffs=112, leads=1, absent=0)[[*EXPERTS, "y"]].to_csv(tmp_path / "file.csv", index=False)
    (command,) = blocks("docs/reference/algorithms.md", "sh")
    printed = run_commands(".venv/bin/" + command.replace("FILE", "/tmp/file.csv"), tmp_path)
    assert "112 of 112 rounds scored" in printed


def test_the_smallest_body_of_combine(http):
    (body,) = blocks("docs/reference/api.md", "json")
    assert 60.5 <= http.post("/v1/combine", data=body).json["forecast"][2] <= 61


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_a_request_is_found_in_the_log_as_shown(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    script = blocks("docs/reference/deployment.md", "sh")[0].replace("127.0.0.1:8000", address)
    start, call, search = script.splitlines()
    # The line is logged just after the reply is sent.
    patient_search = f"for _ in $(seq 100); do {search} && break; sleep 0.1; done"
    settings = f"export HORIZONLESS_BIND={address} HORIZONLESS_WORKERS=1 HORIZONLESS_PARTS=core"
    lines = ["cd /tmp/", settings, f".venv/bin/{start}", "trap 'kill $!; wait' EXIT", f"{call} >reply", patient_search]
    logged = json.loads(run_commands("\n".join(lines), tmp_path))
    (shown,) = map(json.loads, blocks("docs/reference/deployment.md", "json"))
    varying = dict.fromkeys(["time", "duration_ms", "bytes"])
    assert logged | varying == shown | varying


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


@pytest.mark.parametrize("page", PAGES[:1] + PAGES[2:], ids=lambda page: page.name)
def test_the_make_targets_and_the_files_in_commands_exist(page):
    targets = re.findall(r"^([a-z-]+):", text("Makefile"), re.MULTILINE)
    assert set(re.findall(r"(?:`|^)make ([a-z-]+)", text(page), re.MULTILINE)) <= set(targets)
    paths = re.findall(r"\b(?:client/examples|service/deploy)/[\w.]*\w", text(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_pages_that_the_code_and_the_spec_name_exist():
    sources = [ROOT / "openapi.yaml", *(ROOT / "service").rglob("*.py"), *(ROOT / "client").rglob("*.py")]
    named = {page for source in sources for page in re.findall(r"docs/[\w/]+\.md", text(source))}
    assert "docs/evidence/proofs.md" in named
    assert [page for page in named if not (ROOT / page).is_file()] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / file for file in re.findall(r"\]\(([^)#]+)", text("README.md"))}
    assert set(PAGES[1:]) <= linked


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
