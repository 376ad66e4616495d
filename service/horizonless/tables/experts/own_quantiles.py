"""The columns that hold the models' own quantiles, at the levels that were asked for."""

from collections.abc import Mapping, Sequence

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.common.messages import Text
from horizonless.tables.columns.names import is_a_result
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.experts.distributions import BOUND, level_of, owners_by_name, owners_of_bare_levels
from horizonless.tables.experts.forecast_detection import samples
from horizonless.tables.experts.selection import Evidence
from horizonless.tables.forecast_table import LARGEST, OwnQuantile
from horizonless.tables.options import ReadingOptions


def own_quantiles(
    reader: ColumnReader,
    experts: Sequence[str],
    left_out: Mapping[str, Text],
    evidence: Evidence,
    options: ReadingOptions,
) -> list[OwnQuantile]:
    """Named experts bring their own. Otherwise they are the columns that were left out as quantiles."""
    wanted = {round(level, 12): level for level in options.own_levels}
    header = {
        column: name
        for column, name in enumerate(reader.header)
        if (name in left_out or name in experts) and reader.holds_numbers(column) and not is_a_result(name)
    }
    levels = {name: level_of(name) for name in header.values()}
    points: dict[str | None, str] = dict(owners_by_name(header.values(), evidence.outcome or "").items())
    if any(level in wanted and (not model or model.startswith("_")) for model, level in levels.values()):
        points = _of_bare_levels(reader, header, evidence) | points
    # A model whose own column is no expert may be there by its median.
    points |= {
        x: name for name, (x, level) in levels.items() if level and name in experts and points.get(x) not in experts
    }
    return [
        OwnQuantile(name, wanted[level], owner)
        for name, (model, level) in levels.items()
        if level is not None and level in wanted and (name not in experts or level == 0.5)
        if (owner := points.get(model)) in experts or (owner is None and not options.experts)
        if options.experts or left_out.get(name, BOUND) == BOUND
    ]


def _of_bare_levels(reader: ColumnReader, header: Mapping[int, str], evidence: Evidence) -> dict[str | None, str]:
    outcome = reader.raw.find(evidence.outcome or "")
    found = reader.lenient_numbers([*header, outcome])
    outcomes = found.pop(outcome)
    with np.errstate(all="ignore"):
        owners = owners_of_bare_levels(next(samples(found, outcomes, evidence.series, evidence.times))[0], header)
    return {model: header[column] for model, column in owners.items()}


def quantile_column(tables: TableAndFuture, name: str) -> Floats:
    """A bound may be infinite, and a future may lack it. It is then absent."""
    parts = [
        next(iter(each.lenient_numbers(each.raw.named(name)[:1]).values()), np.full(len(each), np.nan))
        for each in tables.readers
    ]
    values = np.concatenate(parts)
    return np.where(abs(values) > LARGEST, np.nan, values)
