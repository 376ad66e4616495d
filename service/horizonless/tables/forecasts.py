"""A table and its future, from raw tables to a `ForecastTable` and a report of all that was decided on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from horizonless.common.arrays import Ints, factorize, places_in_scope, row_medians
from horizonless.common.errors import quote
from horizonless.common.messages import Text, advice
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.labels import Labels, look_alikes, read_labels
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.experts.distributions import check_quantiles
from horizonless.tables.experts.own_quantiles import own_quantiles, quantile_column
from horizonless.tables.experts.selection import Evidence, ExpertSelection, check_guess, guessed_experts, named_experts
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.raw_table import RawTable, unclear, with_advice
from horizonless.tables.forecast_table import ForecastTable, OwnQuantile, tidy_levels
from horizonless.tables.options import ReadingOptions
from horizonless.tables.roles.assignment import Roles
from horizonless.tables.roles.inference import find_roles
from horizonless.tables.rows import hubs, long_form
from horizonless.tables.rows.duplicates import distinct_forecasts
from horizonless.tables.rows.footers import without_footers
from horizonless.tables.rows.timing import check_timing, in_blocks, one_step_ahead_note, read_timing
from horizonless.tables.times.inferred_cutoffs import inferred_cutoffs

_LABELS = ("series", "group", "model")


@dataclass(frozen=True)
class Layout:
    """What each column is. The reasons and the notes may name options."""

    # Less the rows that were left out; and each one's place among all that were sent.
    tables: TableAndFuture
    sent: Ints
    roles: Roles
    labels: dict[str, list[Labels]]
    series: Ints
    # None in the long form.
    experts: list[str]
    left_out: dict[str, Text]
    # Those left out that behave like forecasts, each with its reason.
    doubts: list[str]
    notes: list[Text]
    own_quantiles: list[OwnQuantile]


@dataclass(frozen=True)
class Forecasts:
    table: ForecastTable
    roles: Roles
    left_out: dict[str, Text]
    doubts: list[str]
    notes: list[Text]
    # Names of series or models that may be one, misspelt.
    look_alikes: list[str]
    tables: TableAndFuture
    # For each row of `table`: its row of the tables, and its place among all the rows that were sent.
    source: Ints
    sent: Ints
    rows_left_out: int

    @cached_property
    def inferred(self) -> Ints | None:
        """For each row of `table`, the row whose time can fill its empty cutoff, or −1. None if there is no such."""
        has_columns = "cutoff" in self.roles.names and len(self.roles.names.get("time", ())) == 1
        return inferred_cutoffs(self.table) if has_columns and not self.roles.has_windows else None


def read_layout(raw_tables: Sequence[RawTable], options: ReadingOptions, expected: Sequence[str] = ()) -> Layout:
    """The second raw table, if there is one, is the future. Columns that are `expected` may be experts though empty."""
    with with_advice(raw_tables[0]):
        tables, sent, hub_kind = _kept_rows(raw_tables, options)
        roles = find_roles(tables.first, options, hub_kind)
        tables.require([name for role in (*_LABELS, "time", "level", "value") for name in roles.names.get(role, ())])
        labels = {role: [read_labels(tables, name) for name in roles.names.get(role, ())] for role in _LABELS}
        series = keys.combined_key(len(tables), *(each.codes for each in labels["series"] or labels["group"]))
        new = tables.only_in_the_future()
        named = [name for name in options.experts if name not in new]
        selection = choose_experts(
            tables, roles, named or options.experts, series, options.forecast_quantile, options.sure_experts, expected
        )
    tables.require(experts := [tables.first.header[column] for column in selection.experts], are_experts=True)
    left_out = selection.left_out(tables.first)
    doubts = selection.doubts(tables.first)
    notes = list[Text]()
    if new and experts:
        future = tables.readers[-1]
        more = _newcomers(tables.readers[-1], new, experts, options, series)
        joining = [future.header[column] for column in more.experts]
        experts = experts + joining
        left_out = left_out | more.left_out(future)
        doubts = doubts + more.doubts(future)
        if joining:
            notes.append(f"New in the future, and weighed as newcomers: {', '.join(map(quote, joining))}.")
    if roles.gives_way_to_blocks(options):
        left_out[roles.names["cutoff"][0]] = advice("cutoffs, which {update_every} replaces")
    own = list[OwnQuantile]()
    if experts and options.own_levels:
        own = own_quantiles(tables.first, experts, left_out, _evidence(tables.first, roles, series, None), options)
        used = {each.name for each in own}
        left_out = {name: why for name, why in left_out.items() if name not in used}
    return Layout(tables, sent, roles, labels, series, experts, left_out, doubts, notes, own)


def read_forecasts(raw_tables: Sequence[RawTable], options: ReadingOptions, limits: Limits) -> Forecasts:
    layout = read_layout(raw_tables, options)
    tables = layout.tables
    labels = layout.labels
    experts = layout.experts
    (outcome,) = layout.roles.names["outcome"]
    level = layout.roles.one("level")
    value = layout.roles.one("value")
    notes = tables.read_numbers([*experts, *filter(None, (value, level))], outcome)
    outcomes = tables.column(outcome)
    groups = labels["group"][0].codes if labels["group"] else None
    timing = in_blocks(read_timing(tables, layout.roles, options, layout.series, outcomes), options, groups)
    times, cutoffs, roles, series = timing
    check_timing(tables, timing, options)
    quantile_names = {each.name for each in layout.own_quantiles}.difference(experts)
    table = ForecastTable(
        experts or [str(value)],
        lambda name: quantile_column(tables, name) if name in quantile_names else tables.column(name),
        outcomes,
        series,
        groups=groups,
        times=times,
        cutoffs=cutoffs,
        levels=None if level is None else tidy_levels(tables.column(level)),
        own_quantiles=layout.own_quantiles,
        place=tables.place,
        labels=partial(_labels, tables, roles),
    )
    models: Labels | None = next(iter(labels["model"]), None)
    forecast = distinct_forecasts(tables, table, roles, models, options.keep_order)
    alike = look_alikes(tables, [each for role in _LABELS for each in labels[role]], table)
    dropped = sum(map(len, raw_tables)) - len(tables)
    sent = layout.sent
    if models is None:
        source = np.arange(len(tables)) if dropped else sent
    else:
        table, source = long_form.pivot_wide(table, models, forecast, options.experts, limits)
        sent = sent[source]
    if options.is_loss_implied and options.forecast_quantile is not None and level is None:
        check_quantiles(table, options.forecast_quantile)
    notes += one_step_ahead_note(roles, options)
    notes = list(dict.fromkeys([note for each in tables.readers for note in each.raw.notes] + notes + layout.notes))
    for reader in tables.readers:
        reader.clear_cache()
    return Forecasts(table, roles, layout.left_out, layout.doubts, notes, alike, tables, source, sent, dropped)


def _kept_rows(raw_tables: Sequence[RawTable], options: ReadingOptions) -> tuple[TableAndFuture, Ints, str | None]:
    """The rows that are forecasts, and their places among all; and for a hub's table, their kind."""
    starts = [0, len(raw_tables[0])]
    parts = [
        (ColumnReader(without_footers(raw, options.time), options.decimal, is_future=place > 0), raw, starts[place])
        for place, raw in enumerate(raw_tables)
        if len(raw)
    ]
    if not parts:
        raise unclear("The table has no rows. Send at least one.")
    if (kind := hubs.wanted_kind(parts[0][0], options)) is not None:
        parts = [(hubs.of_one_kind(reader, kind, options.time), raw, start) for reader, raw, start in parts]
        parts = [part for part in parts if len(part[0])]
    sent = np.concatenate([_places(reader.raw, raw, start) for reader, raw, start in parts])
    readers = [reader for reader, _, _ in parts]
    if readers[0].is_future:
        readers[0] = _with_no_outcomes(readers[0], raw_tables[0], options)
    return TableAndFuture(readers), sent, kind


def _places(kept: RawTable, whole: RawTable, start: int) -> Ints:
    return (
        np.arange(start, start + len(kept)) if len(kept) == len(whole) else start + whole.lines.searchsorted(kept.lines)
    )


def _with_no_outcomes(future: ColumnReader, table: RawTable, options: ReadingOptions) -> ColumnReader:
    """Where there is no history yet, the future takes its empty columns, and the roles are found in it."""
    lacking = [name for name in table.header if name == options.outcome or names.is_outcome(name)]
    lacking = [name for name in lacking if not future.raw.named(name)]
    columns = [*future.raw.columns, *[pa.nulls(len(future), pa.float64())] * len(lacking)]
    return ColumnReader(
        replace(future.raw, header=future.header + lacking, columns=columns), options.decimal, is_future=True
    )


def choose_experts(
    tables: TableAndFuture,
    roles: Roles,
    named: Sequence[str],
    series: Ints,
    level: float | None,
    sure: Sequence[str] = (),
    expected: Sequence[str] = (),
) -> ExpertSelection:
    reader = tables.first
    future = tables.readers[-1]
    outcome = roles.one("outcome")
    free = sorted(set(range(len(reader.header))).difference(*map(reader.raw.named, roles.taken)))
    if "model" in roles.names:
        return ExpertSelection([], dict.fromkeys(free, "no role in the long form"))
    if named:
        return named_experts(reader, named, free)
    to_come = {name for column, name in enumerate(future.header) if future.is_future and future.holds_numbers(column)}
    selection = guessed_experts(reader, free, _evidence(reader, roles, series, level), sure, {*expected, *to_come})
    check_guess(reader, selection, has_outcome=outcome is not None)
    return selection


def _evidence(reader: ColumnReader, roles: Roles, series: Ints, level: float | None) -> Evidence:
    series = series[: len(reader)]
    times = places_in_scope(series) if roles.times is None else roles.times.ranks
    cutoff = roles.one("cutoff")
    is_one_window = cutoff is not None and len(set(reader.sample_cells(reader.raw.find(cutoff)))) == 1
    return Evidence(roles.one("outcome"), series, times, level, is_one_window=is_one_window)


def _newcomers(
    future: ColumnReader, new: list[str], experts: list[str], options: ReadingOptions, series: Ints
) -> ExpertSelection:
    """Of the future's own columns. It has no outcomes, so the other experts' median stands in for them."""
    columns = list(map(future.raw.find, new))
    series = factorize(series[-len(future) :])
    if options.experts:
        return named_experts(future, [name for name in new if name in options.experts], columns)
    established = future.lenient_numbers(list(map(future.raw.find, experts)))
    medians = row_medians(np.column_stack(list(established.values())))
    evidence = Evidence(None, series, np.zeros_like(series), options.forecast_quantile, medians)
    selection = guessed_experts(future, [*established, *columns], evidence, [*experts, *options.sure_experts])
    return selection._replace(experts=[each for each in selection.experts if each in columns])


def _labels(tables: TableAndFuture, roles: Roles, row: int) -> list[str]:
    (reader, own) = tables.located(row)
    found = roles.names
    parts = (found.get("series") or found.get("group", []), found.get("time") or found.get("cutoff", []))
    return [", ".join(reader.raw.cell(own, reader.raw.find(name)) for name in each) for each in parts if each]
