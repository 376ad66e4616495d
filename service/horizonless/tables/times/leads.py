"""A column of how far ahead each row is. With a time it gives the cutoff, and with a cutoff the time.

A lead does not say in what it counts. Each unit is tried, and one is taken only if the table bears it out.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import Floats, Ints, factorize
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files.raw_table import is_text

# As in h3, t+3, 3 wk ahead or P3D.
_ONE_NUMBER = re.compile(r"\D*?((?<!\w)-)?(\d{1,15})(?:\.0+)?\D*")
# More values than a year has days, or a fortnight quarters of an hour, are no leads.
_MOST_LEADS = 1500
# A week, a day, an hour, a minute and a second.
_UNITS = np.array([7 * 86400, 86400, 3600, 60, 1], dtype="m8[s]").astype("m8[us]")
# Revisions may have changed a few outcomes. Under a wrong unit, hardly any agree.
_AGREEING = 0.9
_DAYS_A_MONTH = 28
# Two values that take turns are as likely a flag.
_SHORTEST_BLOCK = 3


def read_leads(reader: ColumnReader, column: int) -> Floats:
    """NaN where a cell gives none."""
    if (numbers := reader.numeric(column)) is not None:
        return np.where(np.isinf(numbers), np.nan, numbers)
    if not is_text(cells := reader.raw.columns[column]) or reader.count_distinct(column) > _MOST_LEADS:
        return np.full(len(reader), np.nan)
    matches = (_ONE_NUMBER.fullmatch(cell[:100]) for cell in cells.unique().to_pylist())
    each_row: Floats = np.array([match and f"{match[1] or ''}{match[2]}" for match in matches], dtype=float)
    return each_row[reader.codes(column)]


def is_a_lead(reader: ColumnReader, column: int) -> bool:
    """By its name, unless its cells are a model's: some of those are called h, or day_ahead."""
    name = reader.header[column]
    if not names.may_be_lead(name) or not reader.sample_cells(column):
        return False
    if reader.count_distinct(column) > min(_MOST_LEADS, len(reader) / 2):
        return False
    leads = read_leads(reader, column)
    if names.is_lead(name):
        is_fractional = reader.numeric(column) is not None and (leads % 1 > 0).any()
        return not is_fractional or is_balanced(reader, column)
    return bool((leads % 1 == 0).all()) and is_balanced(reader, column)


def is_balanced(reader: ColumnReader, column: int) -> bool:
    """Whether its values are about equally common, unlike those of a forecast."""
    counts = np.bincount(reader.codes(column))
    return bool(counts.max() <= 2 * counts.min())


def counts_in_blocks(reader: ColumnReader, column: int, series: Ints, times: NDArray[Any]) -> bool:
    """Under any name: whether in each series it counts from 0 or 1 to the same end, time after time, and again."""
    name = reader.header[column]
    leads = reader.plain(column)
    if leads is None or not reader.is_whole(column) or names.divides_time(name) or names.is_index(name):
        return False
    least = leads.min()
    length = reader.count_distinct(column)
    if least not in (0, 1) or not _SHORTEST_BLOCK <= length <= len(leads) / _SHORTEST_BLOCK or len(leads) % length:
        return False
    if leads.max() != least + length - 1:
        return False
    return bool((leads[np.lexsort((times, series))].reshape(-1, length) == least + np.arange(length)).all())


def steps_spanned(leads: Floats) -> float:
    """How far the longest lead is from the last known outcome, if they count steps from 1, or from 0."""
    known = leads[~np.isnan(leads)]
    if not len(known):
        return np.inf
    return float(known.max() - min(known.min() - 1, 0))


def cutoffs_from_leads(times: NDArray[Any], leads: Floats, in_steps: bool) -> NDArray[Any] | None:
    """Under the right unit the first cutoff has every lead, and under any other it has only the longest."""
    distinct = len(np.unique(leads[~np.isnan(leads)]))

    def fits(cutoffs: NDArray[Any]) -> bool:
        return len(np.unique(leads[cutoffs == np.nanmin(cutoffs)])) == distinct > 1

    return _best(_moved(times, -leads), fits, in_steps)


def times_from_leads(
    cutoffs: NDArray[Any], leads: Floats, series: Ints, outcomes: Floats, in_steps: bool
) -> NDArray[Any] | None:
    """Under the right unit, rows that are about one time have one outcome."""
    once = keys.first_outcome_only(factorize(series, keys.encode(cutoffs), keys.encode(leads)), outcomes)

    def fits(times: NDArray[Any]) -> bool:
        return (keys.outcome_agreement(factorize(series, keys.encode(times)), once) or 0) > _AGREEING

    return None if np.isnan(leads).any() else _best(_moved(cutoffs, leads), fits, in_steps)


def _best(
    candidates: Iterator[NDArray[Any]], fits: Callable[[NDArray[Any]], bool], in_steps: bool
) -> NDArray[Any] | None:
    """Days fit most of a table of working days too, but then fewer rows meet at one time."""
    first = next(candidates, None)
    fitting = filter(fits, () if first is None else chain([first], candidates))
    return min(fitting, key=lambda each: keys.count_distinct(keys.encode(each)), default=first if in_steps else None)


def _moved(times: NDArray[Any], by: Floats) -> Iterator[NDArray[Any]]:
    """The times moved by so many steps: of the times that there are, of their grid, or of a clock."""
    known = np.unique(times[~np.isnan(times)])
    if len(known) < 2 or np.isnan(by).all() or np.nanmax(abs(by)) > 1e9:
        return
    is_dated = times.dtype.kind == "M"
    start = known[0]
    offsets = (known - start).astype(float)
    for places in (np.arange(len(known), dtype=float), grid_positions(known, offsets)):
        wanted = np.where(np.isnan(times), np.nan, places[known.searchsorted(times).clip(max=len(known) - 1)] + by)
        # Past either end, steps are of the mean length.
        beyond = (wanted - wanted.clip(0, places[-1])) * offsets[-1] / places[-1]
        moved = np.interp(wanted, places, offsets) + beyond
        yield start + moved.round().astype("m8[us]") if is_dated else start + moved
    for unit in _UNITS if is_dated else [1]:
        yield times + by * unit


def grid_positions(known: NDArray[Any], offsets: Floats) -> Floats:
    """Each time's count of steps from the first. Months differ in length, and so do days where the clocks change."""
    gaps = np.diff(offsets)
    step = np.quantile(gaps, 0.25, method="lower")
    if known.dtype.kind == "M" and step >= _DAYS_A_MONTH * _UNITS[1].astype(float):
        step = gaps[gaps < 1.5 * step].mean()
    return np.append(0, np.maximum(np.rint(gaps / step), 1).cumsum())
