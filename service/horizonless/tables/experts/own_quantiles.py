"""Picks the columns that hold the models' own quantiles, at the levels that the caller's options need."""

from collections.abc import Mapping, Sequence

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.common.messages import Text
from horizonless.tables.columns.names import is_result
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.experts.distributions import BOUND, owners_of_bare_levels
from horizonless.tables.experts.forecast_detection import samples
from horizonless.tables.experts.quantile_names import LEVEL_DECIMALS, MEDIAN, owners_by_name, parse_quantile
from horizonless.tables.experts.selection import Evidence, values_and_outcomes
from horizonless.tables.forecast_table import LARGEST, OwnQuantile
from horizonless.tables.options import ReadingOptions


def own_quantiles(
    reader: ColumnReader,
    experts: Sequence[str],
    left_out: Mapping[str, Text],
    evidence: Evidence,
    options: ReadingOptions,
) -> list[OwnQuantile]:
    """Find the quantile columns at the wanted levels, each with its *owner*: the expert that is its point forecast.

    If the caller named the experts, only the quantiles of those experts count. Otherwise a column counts if it was left
    out as a quantile, unless its owner was left out too. An expert that is a median also counts as its own quantile.
    """
    # Levels from names are rounded, so they are looked up by the rounded form of each wanted level.
    wanted = {round(level, LEVEL_DECIMALS): level for level in options.own_levels}
    header = {
        column: name
        for column, name in enumerate(reader.header)
        if (name in left_out or name in experts) and reader.holds_numbers(column) and not is_result(name)
    }
    quantiles = {name: parse_quantile(name) for name in header.values()}
    owners: dict[str | None, str] = dict(owners_by_name(header.values(), evidence.outcome or "").items())
    if any(quantile.level in wanted and quantile.is_bare for quantile in quantiles.values()):
        owners = _owners_by_values(reader, header, evidence) | owners
    # If a model's point forecast is no expert, and one of its quantiles is, that quantile owns the others.
    owners |= {
        model: name
        for name, (model, level) in quantiles.items()
        if level and name in experts and owners.get(model) not in experts
    }
    found = []
    for name, (model, level) in quantiles.items():
        if level is None or level not in wanted or (name in experts and level != MEDIAN):
            continue
        owner = owners.get(model)
        if options.experts:
            is_usable = owner in experts
        else:
            is_usable = (owner is None or owner in experts) and left_out.get(name, BOUND) == BOUND
        if is_usable:
            found.append(OwnQuantile(name, wanted[level], owner))
    return found


def _owners_by_values(reader: ColumnReader, header: Mapping[int, str], evidence: Evidence) -> dict[str | None, str]:
    """Find the owners of columns such as 0.9 from their values, since their names do not say whose they are."""
    values, outcomes = values_and_outcomes(reader, list(header), evidence)
    with np.errstate(all="ignore"):
        sample, _ = next(samples(values, outcomes, evidence.series, evidence.times))
        owners = owners_of_bare_levels(sample, header)
    return {model: header[column] for model, column in owners.items()}


def quantile_column(tables: TableAndFuture, name: str) -> Floats:
    """Read a column of quantiles through the table and its future, (rows,).

    Unlike an expert's column, it is never refused. It is NaN where a cell is infinite, too large or no number, and in a
    table that lacks the column.
    """
    parts = []
    for reader in tables.readers:
        columns = reader.raw.columns_named(name)
        parts.append(reader.lenient_column(columns[0], tables.notation) if columns else np.full(len(reader), np.nan))
    values = np.concatenate(parts)
    return np.where(abs(values) > LARGEST, np.nan, values)
