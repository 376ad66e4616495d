"""Where a table is refused with the name of an option, following that advice works."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from horizonless.cli import main
from tests.forecasts.tables import table
from tests.tables.entry_points import AWKWARD, FILES, sample

CLEAN = sample("clean.csv", parse_dates=["date"])
UNDATED, CV = CLEAN.drop(columns="date"), table(absent=0)
LEADS = CV.ds - CV.cutoff
ONE_LEAD = CV[LEADS == 1].drop(columns="cutoff")
LONG = CLEAN.melt(["date", "y"], var_name="model")
HUB = sample("levels-clean.csv")
DAYS = CLEAN.date.dt.strftime

# A table, the flags with which it is refused, and then each remedy that the refusal names.
COMBINE = {
    "no outcome": (CLEAN.rename(columns={"y": "sold"}), "", "--outcome sold"),
    "no such column": (CLEAN, "--time day", "--time date"),
    "no such expert": (CLEAN, "--experts gan", "--experts gam"),
    "an expert twice": (CLEAN, "--experts gam,gam", "--experts gam"),
    "no such model": (LONG, "--model model --value value --experts gan", "--experts gam"),
    "no experts": (CLEAN[["date", "y"]].assign(actual_2=CLEAN.gam), "", "--experts actual_2"),
    "a copy": ("outcome-copy.csv", "", "--experts gam,ar"),
    "decimals": (b"a;y\n1.234;950\n", "", "--decimal comma", "--decimal point"),
    "day or month": ("ambiguous-dates.csv", "", "--dates day-first", "--dates month-first"),
    "another order": (CLEAN.assign(date=DAYS("%d/%m/%Y")), "--dates month-first", "--dates day-first"),
    "no dates": (CLEAN.assign(date=[f"day {x} of the reign" for x in range(40)]), "", "--keep-order"),
    "a bad date": (CLEAN.assign(date=DAYS("%F").mask(CLEAN.index == 9, "soon")), "", "--keep-order"),
    "no year": (pd.concat([CLEAN.assign(shop=x, date=DAYS("%d %b")) for x in "pq"]), "", "--keep-order"),
    "numbers and dates": (CLEAN.assign(cutoff=range(40), t=range(1, 41)), "--time date", "--time t"),
    "a cutoff in other terms": (CLEAN.assign(issue_week=np.arange(40) // 2), "", "--no-cutoff"),
    "a cutoff alone": (UNDATED.assign(made=range(40), n=1, k=range(1, 41)), "--cutoff made", "--time k"),
    "a time in parts": (
        UNDATED.assign(year=2000 + np.arange(40) // 12, month=1 + np.arange(40) % 12, k=range(1, 41), made=range(40)),
        "--cutoff made",
        "--time k",
    ),
    "its own cutoff": (CV.assign(cutoff=CV.cutoff + 2), "", "--delay 2"),
    "a lead": (CLEAN.assign(horizon=4), "", "--delay 3", "--lead horizon", "--no-cutoff"),
    "leads with no times": (
        UNDATED.assign(horizon=np.tile([1, 2], 20)),
        "",
        "--update-every 2",
        "--delay 1",
        "--no-cutoff",
    ),
    "blocks": (CV[CV.cutoff % 3 == 0], "--keep-order", "--update-every 3", "--no-cutoff"),
    "windows": (CLEAN.assign(fold=np.arange(40) % 4), "", "--no-cutoff"),
    "runs of a label": (
        ONE_LEAD.drop(columns="ds").rename(columns={"unique_id": "See"}),
        "",
        "--series See",
        "--no-series",
    ),
    "events": ("several-games-a-day.csv", "--outcome margin", "--keep-order"),
    "a label too few": (ONE_LEAD.assign(store="p"), "--series store", "--series unique_id"),
    "two outcomes": (
        pd.concat([CV.assign(k="p"), CV.assign(k="q", cutoff=CV.cutoff - 9, y=CV.y + 1)]),
        "--series unique_id",
        "--series k",
    ),
    "every row twice": (pd.concat([UNDATED] * 2), "", "--keep-order"),
    "half a long form": (
        LONG.rename(columns={"model": "who", "value": "what"}),
        "--model who",
        "--value what",
    ),
    "two columns of values": (LONG.rename(columns={"value": "p"}).assign(q=LONG.value + 1), "", "--value p"),
    "a long form with no time": (
        LONG.assign(date=np.tile(range(40), 3)).rename(columns={"date": "k"}),
        "--model model --value value",
        "--time k",
    ),
    "a hub's levels": (HUB.rename(columns={"output_type_id": "p"}), "", "--level p"),
}
REPLAY = {
    "several series": ("stacked-series.csv", "", "--keep-order"),
    "a date twice": ("duplicate-dates.csv", "", "--keep-order"),
    "no time, out of order": (CLEAN.assign(date=CLEAN.date.mask(CLEAN.index == 9))[::-1], "", "--keep-order"),
    "windows": (AWKWARD / "folds.csv", "", "--update-every 12", "--keep-order"),
    "a lead": (CLEAN.assign(horizon=4), "", "--delay 3", "--keep-order"),
    "leads with no times": (UNDATED.assign(horizon=np.tile([1, 2], 20)), "", "--update-every 2", "--keep-order"),
    "runs of a label": (COMBINE["runs of a label"][0], "", "--keep-order"),
    "no names": (b"0.5,0.25\n1,0\n", "", "--experts 0.5,0.25"),
}
CASES = {
    f"{command}, {name}": (command, *case)
    for command, cases in (("combine", COMBINE), ("replay", REPLAY))
    for name, case in cases.items()
}


def run(command, content, flags):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False).encode()
    data = content if isinstance(content, bytes) else (FILES / content).read_bytes()
    outcome = ["--outcome", "y"] if command == "replay" and not data.startswith(b"0") else []
    return CliRunner().invoke(main, [command, "-", *outcome, *flags.split()], input=data, catch_exceptions=False)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_following_the_advice_works(case):
    command, content, flags, *remedies = case
    refused = run(command, content, flags)
    assert refused.exit_code == 1
    known = {flag for each in main.get_command(None, command).params for flag in each.opts}
    assert set(re.findall("--[a-z-]+", refused.stderr)) <= known
    for remedy in remedies:
        assert remedy.split()[0] in refused.stderr
        # A second list of experts would add to the first.
        kept = re.sub(r"--experts \S+", "", flags) if "--experts" in remedy else flags
        assert (result := run(command, content, f"{kept} {remedy}")).exit_code == 0, result.stderr


def test_a_future_that_is_refused(tmp_path):
    (future := tmp_path / "future.csv").write_text(
        ONE_LEAD[-1:].assign(ds=99, cutoff=98).drop(columns="d").to_csv(index=False)
    )
    flags = f"--future {future}"
    for remedy in ("--experts a,b", "--no-cutoff"):
        assert remedy.split()[0] in run("combine", ONE_LEAD, flags).stderr
        flags += f" {remedy}"
    assert run("combine", ONE_LEAD, flags).exit_code == 0
