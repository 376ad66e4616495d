"""A table's file, and that of its future, as typed frames with the keywords that describe them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from horizonless.arrays import first_true
from horizonless.cli.columns import NumberReader, choose_columns
from horizonless.cli.options import Reading
from horizonless.cli.report import describe_experts
from horizonless.cli.roles import Roles, find_roles
from horizonless.cli.times import Times, calendar_times, read_times, unread_times, with_time_of_day
from horizonless.errors import quote
from horizonless.files import dates
from horizonless.files.sheet import Cells, FileError, Sheet, is_text
from horizonless_client.layout import is_a_result, output_type_to_combine

# Starts the name of a column that is not written out: times as they were read, beside the file's own spelling.
HIDDEN = "\0"
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")


@dataclass(frozen=True)
class TableFiles:
    sheets: list[Sheet]
    frames: list[Any]
    keywords: dict[str, Any]
    # Lines that say what each column was taken for.
    description: list[str]
    time_columns: list[str]

    def place(self, row: int) -> str:
        sheet, row = self._located(row)
        return f"line {sheet.lines[row]}{' of --future' * (sheet is not self.sheets[0])}"

    def time_of(self, row: int) -> str | None:
        """As the file has it."""
        sheet, row = self._located(row)
        return " ".join(sheet.cell(row, sheet.find(name)) for name in self.time_columns) or None

    def _located(self, row: int) -> tuple[Sheet, int]:
        history = self.sheets[0]
        return (history, row) if row < len(history) else (self.sheets[-1], row - len(history))


def read_tables(sheets: list[Sheet], reading: Reading, flags: dict[str, Any], experts: list[str] | None) -> TableFiles:
    sheet = sheets[0]
    first = NumberReader(sheet, reading.decimal)
    roles = find_roles(first, reading, flags, experts)
    names = {role: [sheet.header[column] for column in columns] for role, columns in roles.columns.items()}
    description = [
        f"{role.title()}: {', '.join(each)}{' (guessed)' * (role in roles.guessed)}" for role, each in names.items()
    ]
    if "model" in names:
        sheets = [_of_one_output_type(each, "level" in names) for each in sheets]
    readers = [first if each is sheet else NumberReader(each, reading.decimal) for each in sheets]

    keywords: dict[str, Any] = dict.fromkeys(("series", "time", "cutoff"))
    keywords |= {role: each if role == "series" else each[0] for role, each in names.items()}
    numeric, notes = (
        [*names.get("value", ()), *names.get("level", ())],
        [note for each in sheets for note in each.notes],
    )
    if "model" in names or "value" in names:
        keywords["experts"] = experts
    else:
        earlier = [column for column, name in enumerate(sheet.header) if is_a_result(name) and not experts]
        chosen = choose_columns(readers[0], roles.one("outcome"), experts, roles.taken + earlier)
        keywords["experts"] = [sheet.header[column] for column in chosen.experts]
        left_out = chosen.left_out + [(sheet.header[column], "an earlier result") for column in earlier]
        description += describe_experts(keywords["experts"], left_out)
        numeric, notes = numeric + keywords["experts"], notes + chosen.notes

    typed = [_numbers(reader, numeric + names["outcome"] * (reader is readers[0])) for reader in readers]
    if roles.times is not None:
        keywords |= _add_times(readers, typed, roles, reading, exact=flags["is_duration"])
    elif not flags["keep_order"] and roles.is_undated:
        notes += unread_times(readers[0], roles.taken)
    labels = {name for role in ("series", "group", "model", "time", "cutoff") for name in names.get(role, ())}
    frames = [_frame(reader, columns, labels) for reader, columns in zip(readers, typed, strict=True)]
    if len(frames) > 1:
        frames = [_as_texts(frame, names.get("series", []), frames) for frame in frames]
    return TableFiles(sheets, frames, keywords, description + notes, names.get("time", []))


def _as_texts(frame: Any, labels: list[str], frames: list[Any]) -> Any:
    """A series that one file has as a number, and the other as text, is the same series."""
    for name in labels:
        if name in frame.column_names and any(name in each.column_names and is_text(each[name]) for each in frames):
            frame = frame.set_column(frame.column_names.index(name), name, frame[name].cast(pa.string()))
    return frame


def _of_one_output_type(sheet: Sheet, has_levels: bool) -> Sheet:
    """Done before any cell is parsed, since the other types' levels are words."""
    if "output_type" not in sheet.header:
        return sheet
    kinds = sheet.columns[sheet.find("output_type")].cast(pa.string())
    wanted = output_type_to_combine(kinds.unique().to_pylist(), has_levels)
    rows = pc.indices_nonzero(pc.equal(kinds, wanted)).to_numpy().astype(np.int64)
    note = f"Left out: {len(sheet) - len(rows)} rows whose output_type is not {wanted}."
    return sheet if len(rows) in (0, len(sheet)) else sheet.at(rows, note)


def _find(reader: NumberReader, name: str) -> int:
    try:
        return reader.sheet.find(name)
    except FileError as error:
        raise FileError(f"In --future: {error}") from None


def _numbers(reader: NumberReader, names: list[str]) -> dict[str, Cells]:
    places = {name: column for column, name in enumerate(reader.sheet.header)}
    found, _ = reader.read([places[name] if name in places else _find(reader, name) for name in names])
    return {name: pa.array(values, from_pandas=True) for name, values in zip(names, found.values(), strict=False)}


def _add_times(
    readers: list[NumberReader], typed: list[dict[str, Cells]], roles: Roles, reading: Reading, exact: bool
) -> dict[str, str]:
    """Puts the times and cutoffs into `typed`, all read one way. Gives the keywords that name them."""
    header, cutoff = readers[0].sheet.header, roles.one("cutoff")
    names = [header[column] for column in roles.columns["time"]]
    places = [[_find(reader, name) for name in names] for reader in readers]
    if roles.times is not None and roles.times.is_cyclic and (len(names) > 1 or readers[0].plain(places[0][0]) is None):
        for columns, times in zip(typed, calendar_times(readers, names), strict=True):
            columns[HIDDEN + "time"] = _as_cells(times)
        return {"time": HIDDEN + "time"}

    wanted = [("time", file, columns[0]) for file, columns in enumerate(places)]
    if cutoff is not None:
        files = [file for file, reader in enumerate(readers) if header[cutoff] in reader.sheet.header]
        wanted += [("cutoff", file, _find(readers[file], header[cutoff])) for file in files]
    values = read_times([(readers[file], column) for _, file, column in wanted], reading.dates, exact)
    is_fractional = values[0].dtype.kind == "f" and any((each % 1 > 0).any() for each in values)
    if is_fractional:
        known = np.unique(np.concatenate(values))
        values = [np.where(np.isnan(each), np.nan, known.searchsorted(each)) for each in values]
    keywords = {"time": names[0]} | ({} if cutoff is None else {"cutoff": header[cutoff]})
    if is_fractional or names[1:] or not all(_is_written_as_read(readers[file], each) for _, file, each in wanted):
        keywords = {role: HIDDEN + role for role in keywords}
    for (role, file, column), times in zip(wanted, values, strict=True):
        _check_read(readers[file].sheet, column, times)
        finer = with_time_of_day(readers[file], Times([column], times), ()) if role == "time" and names[1:] else None
        if is_text(readers[file].sheet.columns[column]) or keywords[role].startswith(HIDDEN):
            typed[file][keywords[role]] = _as_cells(finer.values if finer else times)
    return keywords


def _is_written_as_read(reader: NumberReader, column: int) -> bool:
    """Whether its times, written out, would look as they do in the file."""
    cells = reader.sheet.columns[column]
    if reader.plain(column) is not None:
        return not dates.readings_of_digits(cells)
    return not is_text(cells) or all(_PLAIN_TIME.fullmatch(cell) for cell in reader.filled(column))


def _check_read(sheet: Sheet, column: int, times: NDArray[Any]) -> None:
    unread = np.isnan(times)
    if is_text(sheet.columns[column]):
        unread &= pc.binary_length(sheet.columns[column]).fill_null(0).to_numpy() > 0
        if (row := first_true(unread)) is not None:
            raise FileError(
                f"Line {sheet.lines[row]}, column {quote(sheet.header[column])}: {quote(sheet.cell(row, column))} is "
                "not a date like the others. Correct it, or take the rows from the top with --keep-order."
            )


def _as_cells(times: NDArray[Any]) -> Cells:
    """In the coarsest type that holds them, so that they are written as they were read."""
    cells = pa.array(times, from_pandas=True)
    for coarser in ("datetime64[D]", "datetime64[s]") if times.dtype.kind == "M" else ():
        if ((times.astype(coarser) == times) | np.isnat(times)).all():
            return pa.array(times.astype(coarser), from_pandas=True)
    is_whole = times.dtype.kind == "f" and not (times % 1 > 0).any() and not (abs(times) > 2**62).any()
    return cells.cast(pa.int64(), safe=False) if is_whole else cells


def _frame(reader: NumberReader, typed: dict[str, Cells], labels: set[str]) -> Any:
    columns: dict[str, Cells] = {}
    for column, (name, cells) in enumerate(zip(reader.sheet.header, reader.sheet.columns, strict=True)):
        if not (name or reader.filled(column)):
            continue
        if name not in typed and is_text(cells):
            plain = None if name in labels else reader.plain(column)
            # 007 is a code, and so is a number too long for a float.
            if plain is None or pc.match_substring_regex(cells, "^0[0-9]|^[0-9]{16}").true_count:
                cells = pc.if_else(pc.equal(cells, ""), None, cells)
            else:
                cells = pa.array(plain, from_pandas=True)
        columns[name if name and name not in columns else f"column {column + 1}"] = cells
    return pa.table(columns | typed)
