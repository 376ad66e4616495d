"""Reads a table and its future for `combine`: from raw tables to a `ForecastTable`, with a report of each decision.

`read_layout` decides what each column is. `read_forecasts` calls it, and then reads the numbers and times and checks
the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from horizonless.common.arrays import Ints, factorize, row_medians
from horizonless.common.errors import quote
from horizonless.common.messages import Text, advice
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.labels import Labels, look_alikes, read_labels
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.experts.distributions import check_quantiles
from horizonless.tables.experts.own_quantiles import own_quantiles, quantile_column
from horizonless.tables.experts.selection import (
    Evidence,
    ExpertHints,
    ExpertSelection,
    choose_experts,
    evidence_of,
    guessed_experts,
    named_experts,
)
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.raw_table import RawTable, unclear, with_advice
from horizonless.tables.forecast_table import ForecastTable, OwnQuantile, tidy_levels
from horizonless.tables.options import ReadingOptions
from horizonless.tables.roles.assignment import Roles
from horizonless.tables.roles.inference import find_roles
from horizonless.tables.rows import hubs, long_form
from horizonless.tables.rows.duplicates import distinct_forecasts
from horizonless.tables.rows.footers import without_footers
from horizonless.tables.times.inferred_cutoffs import inferred_cutoffs
from horizonless.tables.times.look_ahead import check_times_after_cutoffs, one_step_ahead_note
from horizonless.tables.times.timing import read_timing, with_blocks_for_cutoffs

# The roles whose columns hold names.
_LABEL_ROLES = ("series", "group", "model")


@dataclass(frozen=True)
class Layout:
    """What each column of a table is. The reasons and the notes may name options."""

    # The rows that were kept, after dropping footers and a hub's other kinds of forecast.
    tables: TableAndFuture
    # (rows,): each kept row's index among all the rows that were sent.
    sent: Ints
    roles: Roles
    # By role: the columns that name series, groups and models.
    labels: dict[str, list[Labels]]
    # (rows,): a code for each series.
    series: Ints
    # The names of the columns of forecasts. The list is empty in the long form, whose experts are its models.
    experts: list[str]
    # For each column that has no role and is no expert, the reason.
    left_out: dict[str, Text]
    # The columns that were left out though they behave like forecasts, each with its reason.
    doubts: list[str]
    notes: list[Text]
    own_quantiles: list[OwnQuantile]


@dataclass(frozen=True)
class Forecasts:
    """A table as arrays, with the report of how it was read. Fields with no comment are explained in `Layout`."""

    table: ForecastTable
    roles: Roles
    left_out: dict[str, Text]
    doubts: list[str]
    notes: list[Text]
    # Descriptions of pairs of series or models whose names may be two spellings of one name.
    look_alikes: list[str]
    tables: TableAndFuture
    # For each row of `table`: its row in `tables`, and its index among all the rows that were sent. In the long form,
    # these give the first of the rows that were pivoted into it.
    source: Ints
    sent: Ints
    rows_left_out: int

    @cached_property
    def inferred(self) -> Ints | None:
        """For each row of `table`, the row whose time cell can fill its empty cutoff cell, or −1.

        It is None unless the table has one column of times, and a column of cutoffs with some empty cells.
        """
        has_columns = "cutoff" in self.roles.names and len(self.roles.names.get("time", ())) == 1
        return inferred_cutoffs(self.table) if has_columns and not self.roles.has_windows else None


def read_layout(raw_tables: Sequence[RawTable], options: ReadingOptions, expected: Sequence[str] = ()) -> Layout:
    """Decide what each column is. A second raw table is the future.

    The columns named in `expected` may be experts even if they are empty in this table.
    """
    with with_advice(raw_tables[0]):
        tables, sent, hub_kind = _kept_rows(raw_tables, options)
        roles = find_roles(tables.first, options, hub_kind)
        tables.require(roles.columns_of(*_LABEL_ROLES, "time", "level", "value"))
        labels = {role: [read_labels(tables, name) for name in roles.columns_of(role)] for role in _LABEL_ROLES}
        series = keys.combined_key(len(tables), *(column.codes for column in labels["series"] or labels["group"]))
        new_columns = tables.only_in_the_future()
        named_in_table = [name for name in options.experts if name not in new_columns]
        hints = ExpertHints(
            named=named_in_table or options.experts,
            level=options.forecast_quantile,
            sure=options.sure_experts,
            expected=expected,
        )
        selection = choose_experts(tables, roles, series, hints)
    layout = Layout(
        tables=tables,
        sent=sent,
        roles=roles,
        labels=labels,
        series=series,
        experts=[tables.first.header[column] for column in selection.experts],
        left_out=selection.left_out(tables.first),
        doubts=selection.doubts(tables.first),
        notes=[],
        own_quantiles=[],
    )
    tables.require(layout.experts, are_experts=True)
    if new_columns and layout.experts:
        layout = _with_new_experts(layout, new_columns, options)
    if roles.update_every_replaces_cutoff(options):
        layout.left_out[roles.names["cutoff"][0]] = advice("cutoffs, which {update_every} replaces")
    if layout.experts and options.own_levels:
        layout = _with_own_quantiles(layout, options)
    return layout


def _with_new_experts(layout: Layout, new_columns: list[str], options: ReadingOptions) -> Layout:
    """Add the experts among the columns that only the future has, and the reasons for leaving out the others."""
    future = layout.tables.readers[-1]
    selection = _select_new_experts(future, new_columns, layout.experts, options, layout.series)
    newcomers = [future.header[column] for column in selection.experts]
    notes = list(layout.notes)
    if newcomers:
        notes.append(f"New in the future, and weighed as newcomers: {', '.join(map(quote, newcomers))}.")
    return replace(
        layout,
        experts=layout.experts + newcomers,
        left_out=layout.left_out | selection.left_out(future),
        doubts=layout.doubts + selection.doubts(future),
        notes=notes,
    )


def _with_own_quantiles(layout: Layout, options: ReadingOptions) -> Layout:
    """Add the columns that hold the models' own quantiles at the wanted levels. They no longer count as left out."""
    reader = layout.tables.first
    evidence = evidence_of(reader, layout.roles, layout.series, level=None)
    quantiles = own_quantiles(reader, layout.experts, layout.left_out, evidence, options)
    used = {quantile.name for quantile in quantiles}
    left_out = {name: reason for name, reason in layout.left_out.items() if name not in used}
    return replace(layout, own_quantiles=quantiles, left_out=left_out)


def read_forecasts(raw_tables: Sequence[RawTable], options: ReadingOptions, limits: Limits) -> Forecasts:
    """Read a table, and perhaps its future, as arrays with a column for each model. Refuse what cannot be combined."""
    layout = read_layout(raw_tables, options)
    tables = layout.tables
    (outcome,) = layout.roles.names["outcome"]
    number_notes = tables.read_numbers([*layout.experts, *layout.roles.columns_of("value", "level")], outcome)
    table, roles = _as_arrays(layout, options)
    models = layout.labels["model"][0] if layout.labels["model"] else None
    forecast_key = distinct_forecasts(tables, table, roles, models, options.keep_order)
    misspellings = look_alikes(tables, [column for role in _LABEL_ROLES for column in layout.labels[role]], table)
    rows_left_out = sum(map(len, raw_tables)) - len(tables)
    sent = layout.sent
    if models is not None:
        table, source = long_form.pivot_wide(table, models, forecast_key, options.experts, limits)
        sent = sent[source]
    else:
        # If no rows were left out, `sent` already is 0, 1, 2, …, and sharing it saves memory.
        source = np.arange(len(tables)) if rows_left_out else sent
    if options.is_loss_implied and options.forecast_quantile is not None and "level" not in roles.names:
        check_quantiles(table, options.forecast_quantile)
    notes = [note for reader in tables.readers for note in reader.raw.notes]
    notes += number_notes + one_step_ahead_note(roles, options) + layout.notes
    for reader in tables.readers:
        reader.clear_cache()
    return Forecasts(
        table=table,
        roles=roles,
        left_out=layout.left_out,
        doubts=layout.doubts,
        notes=list(dict.fromkeys(notes)),
        look_alikes=misspellings,
        tables=tables,
        source=source,
        sent=sent,
        rows_left_out=rows_left_out,
    )


def _as_arrays(layout: Layout, options: ReadingOptions) -> tuple[ForecastTable, Roles]:
    """Build a `ForecastTable` of the kept rows, with their times and cutoffs. A long form is not pivoted yet.

    The roles are returned too, because reading the times can change them.
    """
    tables = layout.tables
    outcomes = tables.column(layout.roles.names["outcome"][0])
    groups = layout.labels["group"][0].codes if layout.labels["group"] else None
    timing = read_timing(tables, layout.roles, options, layout.series, outcomes, groups)
    timing = with_blocks_for_cutoffs(timing, options, groups)
    check_times_after_cutoffs(tables, timing.times, timing.cutoffs, options)
    level = layout.roles.one("level")
    quantile_names = {quantile.name for quantile in layout.own_quantiles}.difference(layout.experts)
    table = ForecastTable(
        experts=layout.experts or layout.roles.columns_of("value"),
        forecasts=lambda name: quantile_column(tables, name) if name in quantile_names else tables.column(name),
        outcomes=outcomes,
        series=timing.series,
        groups=groups,
        times=timing.times,
        cutoffs=timing.cutoffs,
        levels=None if level is None else tidy_levels(tables.column(level)),
        own_quantiles=layout.own_quantiles,
        place=tables.place,
        labels=partial(_row_labels, tables, timing.roles),
    )
    return table, timing.roles


def _kept_rows(raw_tables: Sequence[RawTable], options: ReadingOptions) -> tuple[TableAndFuture, Ints, str | None]:
    """Drop footers, and in a hub's table the kinds of forecast that are not combined.

    Return the kept rows, their (rows,) indexes among all the rows that were sent, and the hub's kind or None.
    """
    readers = [
        ColumnReader(without_footers(raw, options.time), options.decimal, is_future=index > 0)
        for index, raw in enumerate(raw_tables)
        if len(raw)
    ]
    if not readers:
        raise unclear("The table has no rows. Send at least one.")
    kind = hubs.wanted_kind(readers[0], options)
    if kind is not None:
        readers = [hubs.of_one_kind(reader, kind, options.time) for reader in readers]
        readers = [reader for reader in readers if len(reader)]
    sent = np.concatenate([_indexes_as_sent(reader, raw_tables) for reader in readers])
    if readers[0].is_future:
        readers[0] = _with_no_outcomes(readers[0], raw_tables[0], options)
    return TableAndFuture(readers), sent, kind


def _indexes_as_sent(reader: ColumnReader, raw_tables: Sequence[RawTable]) -> Ints:
    """The index of each of the reader's rows among all that were sent, counted through the table and its future."""
    whole = raw_tables[1] if reader.is_future else raw_tables[0]
    start = len(raw_tables[0]) if reader.is_future else 0
    if len(reader) == len(whole):
        return np.arange(start, start + len(reader))
    return start + whole.lines.searchsorted(reader.raw.lines)


def _with_no_outcomes(future: ColumnReader, table: RawTable, options: ReadingOptions) -> ColumnReader:
    """Give the future the table's outcome column, with empty cells, for a table that has no rows yet.

    The roles are then found in the future, which needs an outcome column for that.
    """
    lacking = [name for name in table.header if name == options.outcome or names.is_outcome(name)]
    lacking = [name for name in lacking if not future.raw.columns_named(name)]
    columns = [*future.raw.columns, *[pa.nulls(len(future), pa.float64())] * len(lacking)]
    return ColumnReader(
        replace(future.raw, header=future.header + lacking, columns=columns), options.decimal, is_future=True
    )


def _select_new_experts(
    future: ColumnReader, new_columns: list[str], experts: list[str], options: ReadingOptions, series: Ints
) -> ExpertSelection:
    """Select the experts among the columns that only the future has.

    The future has no outcomes, so a new column is compared with the median of the established `experts` in each row.
    `series`, (rows,), has the codes of the table's rows and then of the future's.
    """
    columns = [future.raw.find(name) for name in new_columns]
    if options.experts:
        return named_experts(future, [name for name in new_columns if name in options.experts], columns)
    series = factorize(series[-len(future) :])
    established = future.lenient_numbers([future.raw.find(name) for name in experts])
    medians = row_medians(np.column_stack(list(established.values())))
    evidence = Evidence(
        outcome=None, series=series, times=np.zeros_like(series), level=options.forecast_quantile, stand_in=medians
    )
    selection = guessed_experts(future, [*established, *columns], evidence, sure=[*experts, *options.sure_experts])
    return selection._replace(experts=[column for column in selection.experts if column in columns])


def _row_labels(tables: TableAndFuture, roles: Roles, row: int) -> list[str]:
    """A row's series and its time as they were sent, as far as the table has them. Messages name a row by these."""
    reader, own_row = tables.located(row)
    series = roles.series_columns
    time = roles.columns_of("time") or roles.columns_of("cutoff")
    return [
        ", ".join(reader.raw.cell(own_row, reader.raw.find(name)) for name in titles)
        for titles in (series, time)
        if titles
    ]
