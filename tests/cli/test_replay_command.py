import gzip
import json
import os
import pty
import re
import subprocess
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import horizonless
from horizonless.cli import main, plot
from horizonless.learners.routes.replay import ReplayOptions
from tests.servers import BIN
from tests.support import ADAPTIVE, forecast_data

CLEAN = """\
gam,Zürich €,gbm,outcome
1234.5,1200.25,1300.75,1250.5
1134.5,1100.25,,1150.5
934.125,-900.25,1000,950.5
1234.5,1210.25,1330.75,1255.5
"""
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def with_column(title, cells, text=CLEAN):
    return "".join(f"{cell},{line}\n" for cell, line in zip([title, *cells], text.splitlines(), strict=True))


def replay(content, *flags, outcome="outcome"):
    data = content.encode() if isinstance(content, str) else content
    return CliRunner().invoke(main, ["replay", "-", *(["--outcome", outcome] if outcome else []), *flags], input=data)


def as_json(content, *flags, **more):
    result = replay(content, "--json", *flags, **more)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def drawn(losses, names, **options):
    plots, options = [], ReplayOptions(strategies=ADAPTIVE, experts=names, **options)
    reply = options.backtest(np.array(losses, float), None).run(on_curves=lambda x: plots.append(plot.PlotData.of(x)))
    return plot.figure(reply, plots, names), reply


def test_json_is_the_reply_of_the_route():
    rows = [[float(cell) if cell else None for cell in line.split(",")] for line in CLEAN.splitlines()[1:]]
    request = {
        "experts": ["gam", "Zürich €", "gbm"],
        "forecasts": [row[:3] for row in rows],
        "outcomes": [row[3] for row in rows],
    }
    assert as_json(CLEAN) == horizonless.replay(strategies=ADAPTIVE, **request)
    late = horizonless.replay(
        strategies=ADAPTIVE[1:2], loss={"type": "pinball", "quantile": 0.9}, update_every=2, delay=1, **request
    )
    assert as_json(CLEAN, "--algorithm", "ml_poly", "--quantile", "0.9", "--update-every", "2", "--delay", "1") == late


def test_without_an_outcome_the_cells_are_losses():
    reply = as_json(
        "a,b,c\n-1,2,0\n", "--algorithm", "fpl", "--loss-range", "-1", "2", "--experts", "b, a", outcome=None
    )
    assert reply == horizonless.replay(
        strategies=[{"algorithm": "fpl"}], experts=["b", "a"], losses=[[2, -1]], loss_range=[-1, 2]
    )


SAME_AS_CLEAN = {
    "date column": with_column("when", ["2024-01-01", "02.01.2024", "3 Jan 2024", "1/4/2024"]),
    "serial dates": with_column("Date", [45292, 45293, 45294, 45295]),
    "pandas index": with_column("", range(4)),
    "pandas index, read and saved again": with_column("Unnamed: 0", range(4)),
    "decimal commas": EUROPEAN,
    "thousands points": re.sub(r"\b1(\d{3})", r"1.\1", EUROPEAN),
    "thousands spaces": re.sub(r"\b1(\d{3})", "1\u00a0\\1", EUROPEAN),
    "thousands commas": re.sub(r"\b1(\d{3}[.\d]*)", r'"1,\1"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "blank rows": "\n" + CLEAN.replace("1150.5\n", "1150.5\n\n  \n") + ",,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "#N/A": CLEAN.replace(",,", ",#N/A,"),
    "minus sign": CLEAN.replace("-", "−"),
    "sep line": "sep=;\n" + EUROPEAN,
    "no units": CLEAN.replace("outcome\n", "outcome\n-,-,-,-\n"),
    "pandas index, saved thrice": with_column("Unnamed: 0.1", range(4)),
    "R's index": with_column("X", range(1, 5)),
    "date key": with_column("DateKey", [20240101, 20240102, 20240103, 20240104]),
    "a region called Total": with_column("region", ["Total"] * 4),
    "empty names at the end": CLEAN.replace("outcome", "outcome,,"),
    "title": "Load forecasts\n\n" + CLEAN,
    "title from a spreadsheet": "Load forecasts,,,\nVersion,2,,\n" + CLEAN,
    "comments": "# made by a, b, c\n" + CLEAN.replace("1150.5\n", "1150.5\n# checked\n") + "Source: us\n",
    "units": CLEAN.replace("outcome\n", "outcome\nMW,MW,MW,MW\n"),
    "a row above the names": "forecast,forecast,forecast,actual\n" + CLEAN,
    "totals with no label": CLEAN + "4537.625,2610.5,3631.5,4607\n",
    "accountants' brackets": CLEAN.replace("-900.25", "($900.25)"),
    "a quote inside a note": with_column("note", ['5" pipe', "", '"two\nlines"', "x"]),
    "gzip": gzip.compress(CLEAN.encode()),
    "capitals": CLEAN.replace("outcome", "Outcome"),
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_a_file_as_people_save_it(content):
    assert as_json(content) == as_json(CLEAN)


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (CLEAN.replace("gbm", "gam"), [], "2 columns are named 'gam'"),
        (CLEAN.replace("1100.25", "#DIV/0!"), [], "Line 3, column 'Zürich €': '#DIV/0!'"),
        (CLEAN.replace("1100.25", "1e999"), [], "Line 3"),
        (CLEAN.replace("1100.25", '"1100,25"'), [], "Line 3"),
        (CLEAN.replace("1100.25", "1,100.25"), [], "Line 3 has 5 cells"),
        (CLEAN.replace(",,", ","), [], "Line 3 has 3 cells"),
        ('a,outcome\n"1,234","1,250"\n', [], "--decimal"),
        ("a;outcome\n1.234;950\n", [], "--decimal"),
        ("", [], "no rows"),
        ('a,outcome,note\n1,2,"about\n1,2,ok\n', [], "unclosed quote"),
        ("a,outcome\n10 kg,2\n", [], "such as '10 kg'"),
        (b"PK\x03\x04\x00\x00\x81\x8d\x00", [], "no .xlsx workbook"),
        (b"\xd0\xcf\x00\x00\x81\x8d\x00", [], "CSV UTF-8"),
        ("a,outcome\n1,2\n\n1,0\n", ["--loss", "percentage"], "Line 4. In round 2: The outcome is 0"),
        ("a,outcome\n9,2\n", ["--algorithm", "exp_weights"], "--loss-range"),
        (CLEAN, ["--loss", "pinball"], "--quantile"),
        (CLEAN, ["--quantile", "2"], "--quantile"),
        (CLEAN, ["--experts", "gam,outcome"], "names the outcome"),
        (CLEAN, ["--experts", "gan"], "no column 'gan'"),
        (CLEAN, ["--plot", "/no/such/folder/plot.png"], "could not be written"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_gets_a_message_that_names_the_cause(content, flags, cause):
    result = replay(content, *flags)
    assert isinstance(result.exception, SystemExit)
    assert cause in result.stderr


def test_the_decimal_mark_can_be_given():
    assert as_json("a;outcome\n1.234;950\n", "--decimal", "comma") == as_json("a,outcome\n1234,950\n")


def test_a_likely_reading_is_pointed_out():
    assert "see --decimal" in replay("a;outcome\n1.234;1.250\n").stdout
    assert "see --decimal" not in replay(EUROPEAN).stdout
    assert "n (a counter)" in replay("n,a,outcome\n" + "".join(f"{n},1,2\n" for n in range(9))).stdout


def test_commas_in_names_and_names_like_labels():
    reply = as_json("a, MW;price_index\n1,5;2,5\n1,6;2,6\n", outcome=None)
    assert reply == as_json('"a, MW",price_index\n1.5,2.5\n1.6,2.6\n', outcome=None)
    assert list(reply["results"][0]["probabilities"]) == ["a, MW", "price_index"]


def test_a_file_without_a_header_is_not_short_of_a_round():
    assert "column names" in replay("0.5,0.25\n1,0\n", outcome=None).stderr


def test_the_report_says_what_it_took_and_shows_pending_forecasts():
    pending = CLEAN + "7,7,7,\n8,8,8\n"
    report = replay(with_column("", range(6), with_column("note", "abcdef", pending))).stdout
    assert "Experts (3): gam, Zürich €, gbm" in report
    assert "Left out: column 1 (no name, like a row index), note (not numbers, such as 'a')" in report
    assert "4 of 6 rounds scored" in report
    assert re.search(r"^line 7 +8 +8 +8$", report, re.MULTILINE)
    rmse = as_json(CLEAN)["results"][0]["mean_loss"] ** 0.5
    assert re.search(rf"^auto +{rmse:.6g} ", report, re.MULTILINE)
    assert "RMSE" not in replay(CLEAN, "--loss", "absolute").stdout


def test_backward_dates_are_pointed_out():
    assert "played from the bottom" in replay(with_column("date", [f"2024-01-0{day}" for day in (4, 3, 2, 1)])).stdout


def test_names_stay_text(tmp_path):
    names = ["Zürich €", "0", "<b>", "$x_1$", "=1+1", r"$\oops{$", "_under", "bell\x07\x1b[2J"]
    content = ",".join([*names, "outcome"]) + "\n" + ",".join("123456789") + "\n"
    result = replay(content, "--plot", tmp_path / "plot.png")
    shown = [*names[:-1], r"bell\x07\x1b[2J"]
    assert ", ".join(shown) in result.stdout
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert {text.get_text() for text in drawn([[0] * 8], names)[0].legends[0].texts} == set(shown)


def test_a_plot_of_fifty_experts_names_the_heaviest():
    names = [f"e{index}" for index in range(50)]
    losses = [[index != 42 for index in range(50)]] * 600
    labels = [text.get_text() for text in drawn(losses, names)[0].legends[0].texts]
    assert (len(labels), labels[0], labels[-1]) == (10, "the other 41", "e42")


def test_a_long_plot_has_few_points_and_shows_the_best_sequence_and_the_regret_against_it():
    losses = np.repeat([[0, 1], [1, 0], [0, 1]], [10_000, 20_000, 10_001], axis=0)
    picture, reply = drawn(losses, ["b", "a"], switches=2)
    assert picture.axes[3].get_title("left") == "The best sequence in hindsight"
    assert (
        plot._weights_of_sequence(reply["best_switching"], ["b", "a"], np.array([0, 20_000, 40_001]) + 0.5)[0].tolist()
        == [0.5] * 2
    )
    for line, result in zip(picture.axes[4].lines, reply["results"], strict=False):
        assert len(line.get_xdata()) < 5000
        assert line.get_xydata()[-1].tolist() == [40_001, result["switching_regret"]]


def test_switches_and_a_rate_for_the_delay(tmp_path):
    content = "a,b\n" + "0,1\n0.1,0.9\n" * 5 + "1,0\n0.9,0.1\n" * 5
    flags = ["--algorithm", "fixed_share", "--algorithm", "exp_weights", "--switches", "3", "--delay", "2"]
    printed = replay(content, *flags, "--plot", tmp_path / "plot.png", outcome=None).stdout
    assert "The best sequence is a from line 2, b from line 12." in printed
    assert re.search(r"best sequence \(1 switch\) +0.05 ", printed)
    assert re.search(r"Against it +regret +bound\nfixed_share +[\d.]+ +[\d.]+\nexp_weights +[\d.]+ +-", printed)
    reply = as_json(content, *flags, "--update-every", "4", "--allow-for-delay", outcome=None)
    assert reply["results"][1]["strategy"]["delay"] == 5
    assert "Add --algorithm exp_weights" in replay(content, "--allow-for-delay", outcome=None).stderr


def test_a_warning_is_printed():
    forecasts, outcomes = forecast_data(30, 3)
    outcomes[20] *= 1000
    printed = replay(pd.DataFrame(forecasts, columns=list("abc")).assign(outcome=outcomes).to_csv().encode())
    assert printed.stderr.startswith("Warning (wild_value): auto damped round 21")


def test_a_long_file_shows_progress_on_a_terminal_only(tmp_path):
    forecasts, outcomes = forecast_data(20_000, 3)
    pd.DataFrame(forecasts).assign(outcome=outcomes).to_csv(tmp_path / "long.csv")
    command = [BIN / "horizonless", "replay", tmp_path / "long.csv", "--outcome", "outcome"]
    command += ["--algorithm", "fpl", "--loss-range", "0", "400"]
    screen, terminal = pty.openpty()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reader:
        while more := reader.read(4096):
            shown += more
    assert b"100%" in shown
    assert replay((tmp_path / "long.csv").read_bytes()).stderr == ""


LOSSES = "a,b,c\n0.1,0.9,0.5\n0.8,0.2,0.4\n0.3,0.6,0.9\n"


@pytest.mark.parametrize(
    ("flag", "horizon"),
    [("3", {"type": "fixed", "rounds": 3}), ('{"type": "geometric", "mean": 5}', {"type": "geometric", "mean": 5})],
)
def test_a_horizon_goes_to_the_algorithms_that_take_one(flag, horizon):
    flags = ["--algorithm", "near_minimax", "--algorithm", "anytime", "--horizon", flag]
    strategies = [{"algorithm": "near_minimax", "horizon": horizon}, {"algorithm": "anytime"}]
    losses = [list(map(float, line.split(","))) for line in LOSSES.splitlines()[1:]]
    expected = horizonless.replay(strategies=strategies, experts=["a", "b", "c"], losses=losses)
    assert as_json(LOSSES, *flags, outcome=None) == expected
    assert f'near_minimax has the horizon {{"type": "{horizon["type"]}"' in replay(LOSSES, *flags, outcome=None).stdout


@pytest.mark.parametrize(("algorithm", "flag"), [("anytime", "3"), ("fpl", "soon"), ("fpl", "0"), ("fpl", "{}")])
def test_a_bad_horizon_names_its_flag(algorithm, flag):
    result = replay(LOSSES, "--algorithm", algorithm, "--horizon", flag, outcome=None)
    assert isinstance(result.exception, SystemExit)
    assert "--horizon" in result.stderr.splitlines()[-1]
