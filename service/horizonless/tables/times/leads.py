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
# Enough leads for a year of days, or a fortnight of quarter hours. A column with more distinct values is no lead.
_MOST_LEADS = 1500
# A week, a day, an hour, a minute and a second.
_UNITS = np.array([7 * 86400, 86400, 3600, 60, 1], dtype="m8[s]").astype("m8[us]")
# Under the right unit, rows about one time agree on this share of outcomes, even with revisions. Otherwise few do.
_AGREEING = 0.9
_DAYS_A_MONTH = 28
# A count that runs 1, 2, 1, 2 may as well be a flag, so a block of leads must be this long.
_SHORTEST_BLOCK = 3
# A longer lead could overflow a date.
_LONGEST_LEAD = 1e9


def read_leads(reader: ColumnReader, column: int) -> Floats:
    """The number in each cell, (rows,), even in text such as "3 wk ahead". NaN where a cell has none."""
    numbers = reader.numeric(column)
    if numbers is not None:
        return np.where(np.isinf(numbers), np.nan, numbers)
    cells = reader.raw.columns[column]
    if not is_text(cells) or reader.count_distinct(column) > _MOST_LEADS:
        return np.full(len(reader), np.nan)
    distinct = np.array([_number_in(cell) for cell in cells.unique().to_pylist()])
    return distinct[reader.codes(column)]


def _number_in(cell: str) -> float:
    match = _ONE_NUMBER.fullmatch(cell[:100])
    if match is None:
        return np.nan
    sign, digits = match.groups("")
    return float(sign + digits)


def is_a_lead(reader: ColumnReader, column: int) -> bool:
    """Whether it is named as a lead, and its values bear that out. Some models are called h, or day_ahead."""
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
    return keys.are_balanced(np.bincount(reader.codes(column)))


def counts_in_blocks(reader: ColumnReader, column: int, series: Ints, times: NDArray[Any]) -> bool:
    """Whether it runs 1, 2, …, n (or from 0) again and again through each series' times, as a lead does."""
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
    blocks = leads[np.lexsort((times, series))].reshape(-1, length)
    return bool((blocks == least + np.arange(length)).all())


def steps_spanned(leads: Floats) -> float:
    """How many steps the longest lead is after the last known outcome. Leads may count from 1, or from 0 or less."""
    known = leads[~np.isnan(leads)]
    if not len(known):
        return np.inf
    return float(known.max() - min(known.min() - 1, 0))


def cutoffs_from_leads(times: NDArray[Any], leads: Floats, in_steps: bool) -> NDArray[Any] | None:
    """Each row's time less its lead, (rows,). None if no unit fits, unless `in_steps` says to count the table's times.

    Under the right unit the earliest cutoff has every lead. Under any other it has only the longest.
    """
    distinct = len(np.unique(leads[~np.isnan(leads)]))

    def fits(cutoffs: NDArray[Any]) -> bool:
        return len(np.unique(leads[cutoffs == np.nanmin(cutoffs)])) == distinct > 1

    return _best(_moved(times, -leads), fits, in_steps)


def times_from_leads(
    cutoffs: NDArray[Any], leads: Floats, series: Ints, outcomes: Floats, in_steps: bool
) -> NDArray[Any] | None:
    """Each row's cutoff plus its lead, (rows,). None if no unit fits, unless `in_steps` says to count table times.

    Under the right unit, the rows that are about one time have one outcome.
    """
    once = keys.first_outcome_only(factorize(series, keys.encode(cutoffs), keys.encode(leads)), outcomes)

    def fits(times: NDArray[Any]) -> bool:
        return (keys.outcome_agreement(factorize(series, keys.encode(times)), once) or 0) > _AGREEING

    return None if np.isnan(leads).any() else _best(_moved(cutoffs, leads), fits, in_steps)


def _best(
    candidates: Iterator[NDArray[Any]], fits: Callable[[NDArray[Any]], bool], in_steps: bool
) -> NDArray[Any] | None:
    """Of the candidates that fit, the one with the fewest distinct times. If none fits, `in_steps` takes the first.

    Calendar days also fit most of a table of working days, but they add times that fall on weekends.
    """
    first = next(candidates, None)
    if first is None:
        return None
    fitting = filter(fits, chain([first], candidates))
    fallback = first if in_steps else None
    return min(fitting, key=lambda times: keys.count_distinct(keys.encode(times)), default=fallback)


def _moved(times: NDArray[Any], by: Floats) -> Iterator[NDArray[Any]]:
    """`times + by`, both (rows,), in each unit in turn: the table's own times, their grid, and a clock's units."""
    distinct = np.unique(times[~np.isnan(times)])
    if len(distinct) < 2 or np.isnan(by).all() or np.nanmax(abs(by)) > _LONGEST_LEAD:
        return
    are_dates = times.dtype.kind == "M"
    start = distinct[0]
    offsets = (distinct - start).astype(float)
    rank = distinct.searchsorted(times).clip(max=len(distinct) - 1)
    for positions in (np.arange(len(distinct), dtype=float), grid_positions(distinct)):
        target = np.where(np.isnan(times), np.nan, positions[rank] + by)
        # Past either end of the table, extrapolate with steps of the mean length.
        beyond = (target - target.clip(0, positions[-1])) * offsets[-1] / positions[-1]
        moved = np.interp(target, positions, offsets) + beyond
        yield start + moved.round().astype("m8[us]") if are_dates else start + moved
    for unit in _UNITS if are_dates else [1]:
        yield times + by * unit


def grid_positions(distinct: NDArray[Any]) -> Floats:
    """For sorted distinct times, (times,): each one's number of steps from the first, counting the missing times too.

    The step is the lower quartile of the gaps. Gaps are rounded to whole steps, since months differ in length, and so
    do days where the clocks change.
    """
    gaps = np.diff((distinct - distinct[0]).astype(float))
    step = np.quantile(gaps, 0.25, method="lower")
    if distinct.dtype.kind == "M" and step >= _DAYS_A_MONTH * _UNITS[1].astype(float):
        step = gaps[gaps < 1.5 * step].mean()
    return np.append(0, np.maximum(np.rint(gaps / step), 1).cumsum())


def leads_by_name(reader: ColumnReader, name: str) -> Floats:
    """The leads in that column, (rows,), or NaN if this table lacks it."""
    columns = reader.raw.named(name)
    return read_leads(reader, columns[0]) if columns else np.full(len(reader), np.nan)
