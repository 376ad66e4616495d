"""What each column of a table's file is: as the flags say, or else as its name and its cells suggest."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from horizonless.arrays import Ints, ranks
from horizonless.cli.columns import NumberReader
from horizonless.cli.options import Reading
from horizonless.cli.row_order import MODEL, SERIES, codes_of, is_panel, paired
from horizonless.cli.time_names import calendar_part
from horizonless.cli.times import Times, earlier_dates, find_times, with_time_of_day
from horizonless.errors import quote
from horizonless.files import dates
from horizonless.files.numbers import is_number
from horizonless.files.sheet import FileError, Sheet
from horizonless_client.column_rules import CUTOFF

_OUTCOME = re.compile(r"y|outcome|actuals?|observed|observation|truth|y_true|oracle_value", re.IGNORECASE)
_VALUE = re.compile(r"value|forecast|prediction|pred|yhat|y_hat|y_pred", re.IGNORECASE)
_LEVEL = re.compile(r"level|quantile|quantile_level|output_type_id", re.IGNORECASE)
_LEAD = re.compile(r"horizon|lead|lead[ _]?time|h|steps?[ _]ahead", re.IGNORECASE)


@dataclass(frozen=True)
class Roles:
    # The columns of each role that has any, by their places.
    columns: dict[str, list[int]]
    guessed: set[str]
    times: Times | None
    # Whether no column could be read as times.
    is_undated: bool

    def one(self, role: str) -> int | None:
        return self.columns[role][0] if role in self.columns else None

    @property
    def taken(self) -> list[int]:
        return [column for columns in self.columns.values() for column in columns]


def find_roles(reader: NumberReader, reading: Reading, flags: dict[str, Any], experts: list[str] | None) -> Roles:
    """`flags` has the names given for each role, and `keep_order` and `is_late`."""
    sheet = reader.sheet
    roles = ("outcome", "series", "time", "cutoff", "level", "group", "model", "value")
    given = {role: [sheet.find(name) for name in flags[role]] for role in roles if flags[role]}
    columns = dict(given)

    def taken() -> list[int]:
        named = [column for column, name in enumerate(sheet.header) if name in (experts or ())]
        return named + [column for each in columns.values() for column in each]

    def guess(role: str, pattern: re.Pattern[str], most: int = 1) -> None:
        busy = set(taken())
        found = [column for column, name in enumerate(sheet.header) if pattern.fullmatch(name) and column not in busy]
        if role not in columns and found:
            columns[role] = found[:most]

    guess("outcome", re.compile("y"))
    guess("outcome", _OUTCOME)
    if "outcome" not in columns:
        raise FileError(f"Name the column of what happened, with --outcome. {sheet.listing()}")
    _guess_long_form(reader, columns, guess)
    guess("series", SERIES, most=len(sheet.header))
    if "series" not in given:
        _keep_series(columns, lambda column: 2 * codes_of(sheet, column).max() < len(sheet))

    times = None
    if not flags["keep_order"]:
        others = [column for column in taken() if column not in columns.get("time", ())]
        times = find_times(reader, flags["time"][0] if flags["time"] else None, reading.dates, others)
    if times is not None:
        columns["time"] = times.columns
        guess("cutoff", CUTOFF)
        if "cutoff" in columns and "cutoff" not in given and _is_a_forecast(reader, columns["cutoff"][0], times):
            del columns["cutoff"]
        if "cutoff" not in columns and not flags["is_late"] and (earlier := earlier_dates(reader, times, taken())):
            columns["cutoff"] = earlier[:1]
        if "series" in columns and "series" not in given and len(np.unique(times.values)) == len(sheet):
            _keep_series(columns, lambda column: reader.plain(column) is None)
        if "time" not in given:
            times = _telling_rows_apart(reader, columns, times, taken())
        if "model" not in columns and "series" not in given and experts is None:
            _find_long_form(reader, columns, times, taken())
        if times.is_cyclic and not _follows_the_calendar(sheet, columns, times):
            del columns["time"]
    if "cutoff" not in columns and not (flags["is_late"] or flags["keep_order"]):
        _check_no_leads(sheet, taken())
    return Roles(columns, columns.keys() - given.keys(), times if "time" in columns else None, times is None)


def _guess_long_form(reader: NumberReader, columns: dict[str, list[int]], guess: Any) -> None:
    """A column of models' names beside one of values. A column of levels goes by its name and its range."""
    given = set(columns)
    guess("model", MODEL)
    if "model" in columns and "model" not in given and reader.plain(columns["model"][0]) is not None:
        del columns["model"]
    if "model" in columns:
        guess("value", _VALUE)
    if "value" not in columns and "model" not in given:
        columns.pop("model", None)
    guess("level", _LEVEL)
    if "level" in columns and "level" not in given:
        levels = reader.lenient(columns["level"][0], reader.mark(columns["level"]) or ".")
        inside = levels[(levels > 0) & (levels < 1)]
        is_hub = "output_type" in reader.sheet.header and len(inside)
        if not (is_hub or (len(inside) == len(levels) >= 2 * len(np.unique(inside)))):
            del columns["level"]


def _keep_series(columns: dict[str, list[int]], is_a_label: Callable[[int], bool]) -> None:
    """A model may be called store or region too."""
    if "series" in columns:
        columns["series"] = list(filter(is_a_label, columns["series"]))
        if not columns["series"]:
            del columns["series"]


def _is_a_forecast(reader: NumberReader, column: int, times: Times) -> bool:
    """A model may be called reference or run. A cutoff is written as the times are."""
    plain = reader.plain(column)
    if plain is None or dates.readings_of_digits(reader.sheet.columns[column]):
        return False
    return times.values.dtype.kind == "M" or bool((plain % 1 > 0).any() and not (times.values % 1 > 0).any())


def _keys(sheet: Sheet, columns: dict[str, list[int]], but: int | None = None) -> list[Ints]:
    roles = ("series", "cutoff", "level", "model")
    return [codes_of(sheet, each) for role in roles for each in columns.get(role, ()) if each != but]


def _find_long_form(reader: NumberReader, columns: dict[str, list[int]], times: Times, taken: list[int]) -> None:
    """Under any names: one column of forecasts, and "series" that all have the same outcomes, and so are models."""
    sheet, outcome = reader.sheet, codes_of(reader.sheet, columns["outcome"][0])
    named = [column for column in range(len(sheet.header)) if sheet.header[column] and column not in taken]
    values = columns.get("value") or [each for each in named if all(map(is_number, reader.filled(each) or [""]))]
    for label in columns.get("series", ())[::-1] if len(values) == 1 else ():
        forecast = ranks(ranks(times.values.view(np.int64)), *_keys(sheet, columns, but=label))
        if len(sheet) > forecast.max() + 1 == ranks(forecast, outcome).max() + 1:
            columns["series"].remove(label)
            columns["model"], columns["value"] = [label], values
            if not columns["series"]:
                del columns["series"]
            return


def _follows_the_calendar(sheet: Sheet, columns: dict[str, list[int]], times: Times) -> bool:
    """False where the file's order is the better guide, as with fiscal years, or months and no year."""
    keys, name = _keys(sheet, columns), sheet.header[times.columns[0]]
    series = ranks(np.zeros(len(sheet), dtype=np.int64), *keys)
    order = np.argsort(series, kind="stable")
    steps = np.diff(times.values[order]).astype(float)[np.diff(series[order]) == 0]
    if not series.any() and times.direction > 0 and ((steps < 0).any() or times.values.dtype.kind == "M"):
        return False
    is_shuffled = not times.direction or calendar_part(name) == 0
    if times.values.dtype.kind == "M" or not (is_shuffled or (steps >= 0).all() or (steps <= 0).all()):
        raise FileError(
            f"The times in {quote(name)} have no year, or start again, so their order is not known. Add a column of "
            "dates; or, if each series starts at one time with its oldest row, pass --keep-order."
        )
    return True


def _telling_rows_apart(reader: NumberReader, columns: dict[str, list[int]], times: Times, taken: list[int]) -> Times:
    """If rows share all their keys, adds the hours, or else a column of labels that makes them series."""
    sheet, keys = reader.sheet, _keys(reader.sheet, columns)

    def key(of: Times) -> Ints:
        return ranks(ranks(of.values.view(np.int64)), *keys)

    if key(times).max() + 1 < len(sheet) and (finer := with_time_of_day(reader, times, taken)):
        times, columns["time"] = finer, finer.columns
    if (rows := key(times)).max() + 1 < len(sheet):
        for column in (column for column in range(len(sheet.header)) if column not in taken):
            label = codes_of(sheet, column)
            is_words = reader.plain(column) is None and 2 * label.max() < len(sheet) > 1.5 * (rows.max() + 1)
            if is_panel(label, rows) or (is_words and ranks(label, rows).max() + 1 == len(sheet)):
                columns["series"] = [*columns.get("series", ()), column]
                return times
        for pair in paired(sheet, [each for each in range(len(sheet.header)) if each not in taken], rows):
            columns["series"] = [*columns.get("series", ()), *pair]
            break
    return times


def _check_no_leads(sheet: Sheet, taken: list[int]) -> None:
    for column, name in enumerate(sheet.header):
        if _LEAD.fullmatch(name) and column not in taken and 0 < codes_of(sheet, column).max() < len(sheet) / 3:
            raise FileError(
                f"The column {quote(name)} shows forecasts of several leads, and no column says when they were made, "
                "so rows would see the future. Name such a column with --cutoff, or give --update-every or --delay."
            )
