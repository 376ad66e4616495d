"""The docs' examples run, and what they show is true."""

import ast
import json
import re
from typing import get_args

import pytest

from horizonless.api.settings import Settings
from horizonless.errors import Code
from horizonless.wire import cautions
from tests.support import ROOT, close_to

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text(page), re.DOTALL)


def test_the_readmes_curl_call(http):
    path, body, shown = re.search(r"curl [\d.:]+(\S+) -d '(.*)'\n(.*)", blocks("README.md", "console")[0]).groups()
    assert http.post(path, data=body).json == close_to(json.loads(shown))


def test_the_readmes_client_call(server):
    *setup, call, shown = blocks("README.md", "pycon")[0].replace(">>> ", "").splitlines()
    exec("\n".join(setup).replace("http://127.0.0.1:8000", server.url), names := {})
    assert eval(call, names) == close_to(ast.literal_eval(shown))


def test_the_python_pages_run(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(blocks("docs/client.md", "python") + blocks("docs/guarantees.md", "python"))
    exec(code.replace("http://127.0.0.1:8000", server.url), {})
    assert "422 impossible_state" in capsys.readouterr().out


def test_the_guide_shows_the_examples_own_job():
    assert blocks("docs/forecasting.md", "python")[-1] in text("client/examples/daily_job.py")


def test_every_setting_and_code_is_documented():
    assert [
        name for name in Settings.model_fields if f"`HORIZONLESS_{name.upper()}`" not in text("docs/deployment.md")
    ] == []
    assert [code for code in get_args(Code) + get_args(cautions.Code) if f"`{code}`" not in text("docs/api.md")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / file if file else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
