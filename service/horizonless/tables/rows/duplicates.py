"""Refuses rows that repeat or contradict each other.

A repeated row would count twice, and could learn its own outcome from the first copy.
"""

from functools import partial

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize, first_true
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import advice
from horizonless.common.threads import run_concurrently
from horizonless.tables.columns import keys
from horizonless.tables.columns.labels import Labels
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.forecast_table import ForecastTable
from horizonless.tables.roles.assignment import Roles
from horizonless.tables.times.parsing import OR_KEEP_ORDER

# A table counts as doubled only if it has this many different rows, among this many first rows. Fewer may be chance.
_MANY_ROWS = 20
_SAMPLE_ROWS = 10_000
_TELL_APART = advice("name the columns that tell them apart, with {series}, {cutoff} or {level}")


def distinct_forecasts(
    tables: TableAndFuture, table: ForecastTable, roles: Roles, models: Labels | None, keep_order: bool
) -> Ints:
    """Return the (rows,) key of series, time, cutoff and level, after checking that it identifies each forecast.

    Rows may share a code only in the long form, and only if they differ in their `models`. Two different outcomes for
    one series and time are refused too. In a table with no times, each row gets a code of its own.
    """
    if table.times is None or table.series is None:
        if not keep_order:
            values = np.column_stack([*map(table.forecasts, table.experts), table.outcomes])
            check_not_doubled(tables.first, values[: len(tables.first)])
        return np.arange(len(table))
    time = keys.encode(table.times.values)
    coded, conflict = run_concurrently(
        partial(_forecast_codes, table, [table.series, time], models),
        partial(_first_conflict, table.series, time, table.outcomes),
        len(table),
    )
    forecast, repeat = coded
    if repeat:
        raise _repeated_row_refusal(tables, table, roles, *repeat)
    if conflict:
        raise _two_outcomes_refusal(tables, table.outcomes, *conflict)
    return forecast


def _forecast_codes(
    table: ForecastTable, parts: list[Ints], models: Labels | None
) -> tuple[Ints, tuple[int, int] | None]:
    """Add the cutoff and the level to the keys in `parts`, and return the joint key with its first repeat.

    The repeat is a row and the earlier row that has the same key and model, or None. All arrays are (rows,).
    """
    if table.cutoffs is not None:
        # The code 0 is for a missing cutoff.
        parts.append(np.where(table.cutoffs.given, 1 + keys.encode(table.cutoffs.values), 0))
    if table.levels is not None:
        parts.append(keys.encode(table.levels))
    forecast = keys.combined_key(len(table), *parts)
    return forecast, keys.first_repeat(forecast if models is None else factorize(forecast, models.codes))


def check_not_doubled(reader: ColumnReader, values: Floats) -> None:
    """Refuse a table whose `values`, (rows, columns), hold every row twice: as aabbcc, or as abcabc.

    This is for tables with no times, where a few equal rows may be real, and only a complete doubling is clearly a
    mistake.
    """
    half = len(values) // 2
    in_pairs = (values[::2], values[1::2], 1)
    in_halves = (values[:half], values[half:], half)
    for originals, copies, first_copy in (in_pairs, in_halves):
        if not np.array_equal(originals, copies, equal_nan=True):
            continue
        if len(np.unique(originals[:_SAMPLE_ROWS], axis=0)) >= _MANY_ROWS:
            # "line 2" becomes "lines 2 and 3".
            places = f"{reader.place(0).replace(' ', 's ', 1)} and {reader.raw.lines[first_copy]}"
            raise unclear(f"Every row has a duplicate, as on {places}. Drop them. " + OR_KEEP_ORDER)


def _repeated_row_refusal(tables: TableAndFuture, table: ForecastTable, roles: Roles, row: int, first: int) -> Refusal:
    """The refusal for a row that has the same series, time, cutoff and level as the earlier row `first`."""
    reader, own_row = tables.located(row)
    time = " ".join(reader.raw.cell(own_row, reader.raw.find(name)) for name in roles.names.get("time", ()))
    fault = (
        f"this model already has a forecast for that series, cutoff, time and level, in {tables.place(first)}"
        if "model" in roles.names
        else f"the series, cutoff, time and level are those of {tables.place(first)}"
    )
    remedy = "Drop one of the two rows, or " + _TELL_APART + "."
    if abs(table.outcomes[row] - table.outcomes[first]) > 0 and not roles.has_any("model", "cutoff"):
        remedy = (
            advice(
                "Their outcomes differ. If they are separate events, such as a day's games, and the oldest come "
                "first, {keep_order} takes the rows as they stand, and {update_every} says how many outcomes come at "
                "once. Otherwise correct one, or "
            )
            + _TELL_APART
            + "."
        )
    at_time = f", at {quote(time)}" if time else ""
    detail = f"In {tables.place(row)}{at_time}: {fault}. " + remedy
    return Refusal("inconsistent_request", detail, row=row)


def _first_conflict(series: Ints, time: Ints, outcomes: Floats) -> tuple[int, int] | None:
    """Find the first row whose outcome differs from an earlier outcome of its series and time.

    Return that row and the earlier row, or None. All arrays are (rows,).
    """
    first = keys.first_with_outcome(factorize(series, time), outcomes)
    row = first_true(keys.differ(outcomes, outcomes[first]))
    return None if row is None else (row, int(first[row]))


def _two_outcomes_refusal(tables: TableAndFuture, outcomes: Floats, row: int, first: int) -> Refusal:
    """The refusal for two outcomes of one series and time. One is a revision, or belongs to another series."""
    return tables.refusal(
        row,
        f"the outcome differs from that in {tables.place(first)}, for the same series and time: {outcomes[row]:.10g} "
        f"and {outcomes[first]:.10g}. "
        + advice(
            "Give both the same; or if they are of different things, name the columns that tell them apart with "
            "{series}."
        ),
    )
