"""Files as forecasters save them. Each in `files/` stands for a kind, so most are also tried in other spellings."""

import gzip
import io
import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from horizonless.cli import main
from tests.support import close_to
from tests.tables.entry_points import AWKWARD

FILES = Path(__file__).parent / "files"
CLEAN = pd.read_csv(FILES / "clean.csv", parse_dates=["date"])
EXPERTS = list(CLEAN.columns.drop(["date", "y"]))
FIRST = CLEAN[EXPERTS[0]]
each_command = pytest.mark.parametrize("command", ["replay", "combine"])


def run(command, content, *flags, outcome="y"):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    data = (FILES / content).read_bytes() if str(content).endswith((".csv", ".txt")) else content
    return CliRunner().invoke(main, [command, "-", "--outcome", outcome, *flags], input=data, catch_exceptions=False)


def scores(command, content, *flags, **more):
    result = run(command, content, "--json", *flags, **more)
    assert result.exit_code == 0, result.output
    reply = json.loads(result.stdout)
    return reply["scores"] if command == "combine" else reply


def experts(content, *flags):
    return list(scores("combine", content, *flags)["experts"])


def message(command, content, *flags, **more):
    result = run(command, content, *flags, **more)
    assert (isinstance(result.exception, SystemExit), result.exit_code) == (True, 1), result.output
    return result.stderr


LIKE_CLEAN = (
    "error-columns intervals-nixtla intervals-prophet intervals-r season-and-flag constant-id newest-first-day-month "
    "newest-first-month-day shuffled-dates score-rows title-line metadata-lines two-row-header totals-row "
    "currency-signs percent-signs"
)
TWINS = {f"{name}.csv": "clean.csv" for name in LIKE_CLEAN.split()} | {
    "r-write-table.txt": "clean.csv",
    "newest-first-month-names.csv": "clean-monthly.csv",
    "newest-first-quarters.csv": "clean-quarterly.csv",
    "true-false.csv": "clean-events.csv",
}


@each_command
@pytest.mark.parametrize(("file", "twin"), TWINS.items())
def test_a_file_gives_what_its_clean_twin_does(command, file, twin):
    found, expected = scores(command, file), scores(command, twin)
    # A state lists its experts by name, and two files have another name for gam.
    for result in (*found.get("results", ()), *expected.get("results", ())):
        del result["state"]
    assert json.loads(re.sub('"(yhat|Point Forecast)"', '"gam"', json.dumps(found))) == close_to(expected)


@pytest.mark.parametrize(
    ("file", "rmse"), [("clean", 0.906), ("clean-monthly", 5.40), ("clean-quarterly", 11.06), ("clean-events", 0.380)]
)
def test_the_clean_files(file, rmse):
    (result,) = scores("replay", f"{file}.csv", "--algorithm", "ml_poly")["results"]
    assert result["mean_loss"] ** 0.5 == pytest.approx(rmse, rel=2e-3)


@each_command
@pytest.mark.parametrize(
    ("file", "causes"),
    [("outcome-copy.csv", ["'actual'", "--experts"]), ("ambiguous-dates.csv", ["'date'", "day/month", "month/day"])],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(command, file, causes):
    assert [cause for cause in causes if cause not in message(command, file)] == []


@each_command
def test_a_flag_overrides_a_rule(command):
    assert scores(command, "outcome-copy.csv", "--experts", ",".join(EXPERTS)) == scores(command, "clean.csv")
    as_they_stand = scores(command, "ambiguous-dates.csv", "--keep-order")
    assert scores(command, "ambiguous-dates.csv", "--dates", "month-first") == as_they_stand
    assert scores(command, "ambiguous-dates.csv", "--dates", "day-first") != as_they_stand
    assert "gam_error" in experts("error-columns.csv", "--experts", "gam,gam_error")


def test_duplicates():
    assert scores("replay", "duplicate-rows.csv") == scores("replay", "clean.csv")
    assert "2024-12-10" in message("replay", "duplicate-dates.csv")
    assert "2024-12-10" in message("combine", "duplicate-dates.csv")
    assert "lines 2 and 3" in message("replay", CLEAN.drop(columns="date").loc[CLEAN.index.repeat(2)])
    assert "those of line 2" in message("combine", "duplicate-rows.csv")


TWO = pd.concat([CLEAN.assign(shop="a"), CLEAN.assign(shop="b", y=CLEAN.y + 1)])
NOT_ONE_SERIES = {
    "stacked": ("stacked-series.csv", "y"),
    "long": ("long-form.csv", "actual"),
    "interleaved": (TWO.sort_values("date", kind="stable"), "y"),
    "numbered": (TWO.assign(shop=np.repeat([7, 9], 40), date=np.tile(range(40), 2)), "y"),
    "two labels": (pd.concat([TWO.assign(article="p"), TWO.assign(article="q", y=TWO.y - 2)]), "y"),
    "no times": (TWO.drop(columns="date").rename(columns={"shop": "unique_id"}), "y"),
    "leads": (CLEAN.assign(cutoff=CLEAN.date[::5].repeat(5).to_numpy() - np.timedelta64(1, "D")), "y"),
}


@pytest.mark.parametrize(("content", "outcome"), NOT_ONE_SERIES.values(), ids=NOT_ONE_SERIES)
def test_replay_refuses_the_tables_that_combine_reads(content, outcome):
    assert "horizonless combine" in message("replay", content, outcome=outcome)
    found = scores("combine", content, outcome=outcome)
    assert (list(found["experts"]), found["combined"]["ratio"] < 1) == (EXPERTS, True)
    assert scores("replay", content, "--keep-order", outcome=outcome)["rounds"] >= 40


@each_command
@pytest.mark.parametrize(
    "format",
    [
        "%d.%m.%Y",
        "%Y%m%d",
        "%d/%m/%y",
        "%m-%d-%Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%a %d %b %Y",
        "%Y/%m/%d %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%Y-%m-%dT%H:%M:%SZ",
        "%d%m%Y",
        "%y-%m-%d",
        "%m.%d.%Y",
        "%Y-%j",
        "%Y年%m月%d日",
        "%Y%m%dT%H%M",
        "%a %b %d %H:%M:%S %Y",
        "%Y-%m-%d %H:%M:%S CET",
        "%Y-%m-%d %H:%M:%S.000 +0100",
        "%d.%m.%Y 00:00 - %d.%m.%Y 01:00",
        "%Y-%m-%d/2025-01-01",
    ],
)
def test_newest_first_in_any_format(command, format):
    newest_first = CLEAN.assign(date=CLEAN.date.dt.strftime(format))[::-1]
    assert scores(command, newest_first) == close_to(scores(command, CLEAN))


MONTHS = pd.period_range("2021-03", periods=40, freq="M")
FRENCH = ["janv.", "févr.", "mars", "avr.", "mai", "juin", "juil.", "août", "sept.", "oct.", "nov.", "déc."]
CALENDARS = {
    **{each: {"period": MONTHS.strftime(each)} for each in ("%Y-%m", "%b-%y", "%m/%Y", "%YM%m", "%B %Y")},
    **{each: {"month": MONTHS.strftime(each)} for each in ("%m.%Y", "%Y.%m", "%m/%y", "%y-%b", "%Y%m")},
    "French": {"date": [f"{FRENCH[each.month - 1]} {each.year}" for each in MONTHS]},
    "decimal years": {"time": MONTHS.year + (MONTHS.month - 1) / 12},
    "a year and a month's name": {"Jahr": MONTHS.year, "Monat": MONTHS.strftime("%b")},
    "a year and a period": {"Year": MONTHS.year, "Period": MONTHS.strftime("P%m")},
    "digits under any name": {"when": CLEAN.date.dt.strftime("%Y%m%d")},
    "beside other dates": {"last_updated": CLEAN.date.sample(frac=1, random_state=0).array, "Datum": CLEAN.date},
    "counted weeks": {"week": pd.date_range("2024-06-03", periods=40, freq="W-MON").strftime("KW %V %G")},
    **{
        each: {"when": pd.period_range("1961Q2", periods=40, freq="Q").strftime(each)}
        for each in ("%YQ%q", "Q%q %Y", "%Y-Q%q", "T%q %Y", "Q%q FY%Y")
    },
    "weeks": {"week": pd.date_range("2024-06-03", periods=40, freq="W-MON").strftime("%G-W%V")},
    "years": {"Year": range(1980, 2020)},
    "two columns": {"year": MONTHS.year, "month": MONTHS.month},
    "hours apart": {"date": np.repeat(["2024-01-01", "2024-01-02"], 20), "hour": np.tile(range(20), 2)},
}


@each_command
@pytest.mark.parametrize("calendar", CALENDARS.values(), ids=CALENDARS)
@pytest.mark.parametrize("step", [1, -1])
def test_other_calendars_in_either_order(command, calendar, step):
    assert scores(command, CLEAN.drop(columns="date").assign(**calendar)[::step]) == close_to(scores(command, CLEAN))


AS_THEY_STAND = {
    "several events a day": {"date": CLEAN.date[::4].repeat(4).to_numpy(), "match": [f"m{i}" for i in range(40)]},
    "the end of summer time": {"date": pd.date_range("2024-10-26", periods=40, freq="h", tz="CET").tz_localize(None)},
    "months with no year": {"date": "", "month": MONTHS.month},
    "days with no year": {"date": pd.date_range("2024-12-10", periods=40).strftime("%b %d")},
    "fiscal years": {"date": "", "year": MONTHS.asfreq("Y-MAR").year, "month": MONTHS.month},
    "hours with no day": {"date": "", "time": np.arange(7, 47) % 24},
    "how long a model took": {"date": "", "time": np.random.default_rng(0).exponential(size=40)},
    "a missing date": {"date": CLEAN.date.mask(CLEAN.index == 7)},
}


@pytest.mark.parametrize("columns", AS_THEY_STAND.values(), ids=AS_THEY_STAND)
def test_rows_that_are_in_order_are_left_so(columns):
    assert scores("replay", CLEAN.assign(**columns)) == scores("replay", CLEAN)


def test_days_with_no_year_that_run_backwards():
    newest_first = CLEAN.assign(date=AS_THEY_STAND["days with no year"]["date"])[::-1]
    assert scores("replay", newest_first) == scores("replay", CLEAN)
    assert "no year" in message("combine", newest_first)


@each_command
def test_dates_that_cannot_be_read_are_refused(command):
    assert "--keep-order" in message(command, CLEAN.assign(date=[f"day {each} of the reign" for each in range(40)]))


HEADER, *LINES = (FILES / "clean.csv").read_text().splitlines()
EXTRA_LINES = {
    "scores of any name": [HEADER, *LINES, "Mittelwert,64.1,64.2,64.3,64", "Streuung,4.1,4.2,4.3,4"],
    "scores with no label": [HEADER, *LINES, "", ",2.12,2.17,1.83,0"],
    "a table of scores": [HEADER, *LINES, "", "model,RMSE,MAE", "gam,2.1,1.9", "ar,2.2,1.8"],
    "totals on top": [HEADER, "Total,2544.41,2530.79,2440.05,2492.05", *LINES],
    "units like numbers": [HEADER, ",000,000,000,000", *LINES],
    "other names above": ["when,Model A,Model B,Model C,Observed", HEADER, *LINES],
    "numbers above": ["Site,1042,,,", "Lat,48.8,Lon,2.3,", HEADER, *LINES],
    "a row commented out": [HEADER, *LINES[:9], "#2024-12-01,1,2,3,4", *LINES[9:]],
    "row names with no quotes": [line.replace(",", " ") for line in (HEADER.removeprefix("date,"), *LINES)],
}


@each_command
@pytest.mark.parametrize("lines", EXTRA_LINES.values(), ids=EXTRA_LINES)
def test_lines_that_are_no_rounds(command, lines):
    assert scores(command, "\n".join(lines)) == scores(command, CLEAN)


def test_last_rows_that_are_rounds():
    assert scores("replay", "\n".join([HEADER, *LINES, "tomorrow,58,57,59,"]))["rounds"] == 41
    assert scores("replay", "\n".join([HEADER, *LINES, ",58,57,59,58"]))["scored_rounds"] == 41
    teams = CLEAN.assign(date=[*(f"Team {each}" for each in range(39)), "All Blacks"]).rename(columns={"date": "team"})
    assert scores("replay", teams) == scores("replay", CLEAN)


@pytest.mark.parametrize("name", ["Pepsi Max", "Total Care", "Total", "#1"])
@pytest.mark.parametrize("time", ["t", "week"])
def test_a_last_row_that_fits_the_table_is_data(name, time):
    frame = CLEAN.drop(columns="date").assign(**{time: range(40)}, item=["Cola"] * 39 + [name])
    assert scores("combine", frame[["item", time, *EXPERTS, "y"]])["combined"]["rows"] == 40


@each_command
def test_other_tables_in_a_sheet(command):
    def sheet(name):
        return (AWKWARD / f"{name}.xlsx").read_bytes()

    assert "Experts (2): MA, SES" in run(command, sheet("parameters-above-header"), outcome="Sales").stdout
    assert "Line 19" in message(command, sheet("second-table-below"), outcome="Sales")
    parameters = ["alpha,beta,gamma,phi,m", "0.1,0.2,0.3,0.9,7", "", HEADER, *LINES]
    assert scores(command, "\n".join(parameters)) == scores(command, CLEAN)


@pytest.mark.parametrize("names", [("variable", "value"), (".model", ".mean"), ("Modell", "Prognose")])
def test_the_long_form_under_any_names(names):
    long = CLEAN.melt(["date", "y"], var_name=names[0], value_name=names[1])
    assert scores("combine", long) == scores("combine", CLEAN)


@pytest.mark.parametrize(
    "copy", [CLEAN.y.round(1), CLEAN.y.astype("f").astype(float), CLEAN.y.mask(CLEAN.index == 3, 70)]
)
def test_a_copy_of_the_outcome_need_not_be_exact(copy):
    assert "'actual' equals the outcome" in message("replay", CLEAN.assign(actual=copy))


def test_yesterdays_value_of_a_rate_that_seldom_changes_is_no_copy():
    rate = pd.Series(np.repeat(np.arange(30) / 4, 50))
    assert experts(pd.DataFrame({"y": rate, "naive": rate.shift()})) == ["naive"]


NOISE = np.random.default_rng(0).normal(size=(3, 40)).round(2)
NO_EXPERTS = {
    "errors": {"miss": CLEAN.y - FIRST, "APE": 100 * abs(FIRST / CLEAN.y - 1), "sqErr": (FIRST - CLEAN.y) ** 2},
    "another model's error": {"ensemble_residual": NOISE[0]},
    "bounds": {
        "lwr": FIRST - 2,
        "upr": FIRST + 2,
        "q05": FIRST - 3,
        "q95": FIRST + 3,
        "Low": FIRST - 1,
        "High": FIRST + 1,
    },
    "levels": {"2.5%": FIRST - 3, "97.5%": FIRST + 3, "gam_10": FIRST - 2, "gam_90": FIRST + 2, "upper_80": FIRST + 1},
    "Prophet's parts": {"trend": FIRST - 9, "trend_lower": FIRST - 9, "weekly": 9 + NOISE[0], "additive_terms": 9.5},
    "ids of any name": {"Kunde": 1042, "store": 64, "serial": np.arange(700, 740)},
    "one bound": {f"{EXPERTS[0]}_upper": FIRST + 2, "CI.lo.95": FIRST - 4, "CI.hi.95": FIRST + 4},
    "codes": {
        "is_promo": NOISE[0] > 1,
        "dow": CLEAN.date.dt.day_of_week,
        "strike": (NOISE[1] > 1) * 1,
        "store_id": 4711,
    },
}
STILL_EXPERTS = {
    "error_correction": CLEAN.y + 2 * NOISE[0],
    "upper_air": CLEAN.y + 9 + NOISE[0],
    "seasonal_naive": (CLEAN.y + 3 * NOISE[0]).round(),
    "last_week": (CLEAN.y + 3 * NOISE[1]).round(),
    "budget": 100,
    "ets-q4": CLEAN.y + NOISE[1] / 2,
    "reference": CLEAN.y + NOISE[2] / 2,
    "region": CLEAN.y.round(-1),
    "ma_30": CLEAN.y - 1 + NOISE[0],
    "ma_70": CLEAN.y + 1 + NOISE[1],
    "very_good": CLEAN.y + NOISE[0] / 100,
    "high_res": CLEAN.y + NOISE[1],
    "low_res": CLEAN.y + NOISE[2],
    "low": CLEAN.y - 2,
    "high": CLEAN.y + 2,
}


@pytest.mark.parametrize("columns", NO_EXPERTS.values(), ids=NO_EXPERTS)
def test_what_is_no_forecast_is_left_out_with_a_reason(columns):
    table = CLEAN.assign(**columns).round(dict.fromkeys(columns, 2))
    assert experts(table) == EXPERTS
    printed = " ".join(run("replay", table).stdout.split())
    assert [name for name in columns if f"{name} (" not in printed] == []


def test_forecasts_with_suspicious_names_or_values_stay_experts():
    assert experts(CLEAN.assign(**STILL_EXPERTS)) == [*EXPERTS, *STILL_EXPERTS]


def test_a_poor_model_of_the_outcomes_size_stays():
    assert experts(CLEAN.assign(low=45 + NOISE[0])) == [*EXPERTS, "low"]


def test_signs_in_some_columns_only():
    signed = CLEAN.assign(**{EXPERTS[0]: FIRST.map("{} €".format), "share": [f"{abs(x)}%" for x in NOISE[0]]})
    assert scores("replay", signed) == scores("replay", CLEAN)
    events = pd.read_csv(FILES / "clean-events.csv")
    percent = events.assign(
        **{name: (100 * events[name]).round(6).map("{}%".format) for name in events.columns[1:-1] if name != "y"}
    )
    assert scores("replay", percent) == close_to(scores("replay", events))


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(buffer):
    with pd.ExcelWriter(buffer) as writer:
        CLEAN[::-1].to_excel(writer, sheet_name="load", index=False, startrow=2)
        writer.sheets["load"]["A1"] = "Load forecasts"
        CLEAN[:5].to_excel(writer, sheet_name="short", index=False)


FORMATS = {
    "xlsx": saved(workbook),
    "parquet": saved(CLEAN[::-1].to_parquet),
    "gzip": gzip.compress((FILES / "clean.csv").read_bytes() + b"\n" * 5000),
}


@each_command
@pytest.mark.parametrize("format", FORMATS)
def test_other_formats_and_their_limit(command, format):
    assert scores(command, FORMATS[format]) == close_to(scores(command, CLEAN))
    assert "--max-bytes" in message(command, FORMATS[format], "--max-bytes", "1000")
    assert message(command, FORMATS[format][:-30])


def test_text_that_parquet_stores_once_counts_each_time():
    repeated = saved(CLEAN.assign(note="x" * 10_000).to_parquet)
    assert "--max-bytes" in message("replay", repeated, "--max-bytes", "100000")


def test_a_sheet_is_picked_by_name():
    assert scores("replay", FORMATS["xlsx"], "--sheet", "short")["rounds"] == 5
    assert "'load', 'short'" in message("replay", FORMATS["xlsx"], "--sheet", "long")


def book(*sheets):
    """Each sheet is a title, a state and its rows."""
    made = openpyxl.Workbook()
    made.remove(made.active)
    for title, state, rows in sheets:
        (sheet := made.create_sheet(title)).sheet_state = state
        for row in rows:
            sheet.append(row)
    made.active = [state for _, state, _ in sheets].index("visible")
    return saved(made.save)


ROWS = [list(CLEAN), *CLEAN.to_numpy().tolist()]


@each_command
def test_the_first_visible_sheet_is_read_and_named(command):
    data = book(("scratch", "hidden", ROWS[:9]), ("load", "visible", ROWS))
    assert scores(command, data) == scores(command, CLEAN)
    assert "Sheet: 'load'" in run(command, data).stdout


@each_command
@pytest.mark.parametrize("cover", [[], [["Load forecasts"]], [["author", "y"], ["us", 2024]]])
def test_a_sheet_that_holds_no_table_names_the_others(command, cover):
    data = book(("cover", "visible", cover), ("load", "visible", ROWS))
    assert re.search("'cover', 'load'.*--sheet", message(command, data))


@each_command
def test_formulas_with_no_stored_value(command):
    data = book(("load", "visible", [*ROWS[:5], [*ROWS[5][:2], "=B6+1", *ROWS[5][3:]], *ROWS[6:]]))
    assert "from the cell C6, have no stored value" in message(command, data)


def test_lines_longer_than_the_csv_modules_limit():
    wide = pd.DataFrame(np.random.default_rng(0).random((3, 8000))).add_prefix("m").assign(y=0.5)
    assert len(scores("replay", wide, "--algorithm", "ml_poly")["results"][0]["probabilities"]) == 8000


def test_rewards_are_negated_losses():
    def weights(table, *flags):
        printed = CliRunner().invoke(main, ["replay", "-", *flags], input=table.to_csv(index=False)).output
        return printed.partition("Final weights")[2] or printed

    assert weights(CLEAN[EXPERTS], "--rewards") == weights(-CLEAN[EXPERTS]) != weights(CLEAN[EXPERTS])
    assert "Drop one" in weights(CLEAN, "--rewards", "--outcome", "y")
