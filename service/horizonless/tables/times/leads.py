"""Recognises a column of leads, and derives the cutoffs from the times, or the times from the cutoffs.

A *lead* says how far ahead a forecast is: time = cutoff + lead. A table does not state the lead's unit, so a lead of 2
may be two of the table's steps, two weeks or two hours. Each unit is tried, and is accepted only if the times or the
outcomes that it implies are consistent.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import Floats, Ints, factorize
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader, without_infinities
from horizonless.tables.files.dates import MATCHED_CHARACTERS
from horizonless.tables.files.raw_table import is_text

# Text that holds exactly one whole number, such as "h3", "t+3", "3 wk ahead" or "P3D". It captures the sign and digits.
_ONE_NUMBER = re.compile(r"\D*?((?<!\w)-)?(\d{1,15})(?:\.0+)?\D*")
# Enough leads for a year of days, or a fortnight of quarter hours. A column with more distinct values is no lead.
_MOST_LEADS = 1500
# The units of a clock in which a lead may count: a week, a day, an hour, a minute and a second.
_CLOCK_UNITS = np.array([7 * 86400, 86400, 3600, 60, 1], dtype="m8[s]").astype("m8[us]")
# A unit is accepted if over this share of the rows that it puts at one time agree on the outcome. The share is below 1
# to allow for revised outcomes. Under a wrong unit, few rows agree.
_LEAST_AGREEMENT = 0.9
_SHORTEST_MONTH = np.timedelta64(28, "D").astype("m8[us]")
# A gap of under this many steps is a single step, with no time missing inside it.
_LONGEST_SINGLE_STEP = 1.5
# A column that runs 1, 2, 1, 2 may be a flag. So an unnamed lead needs blocks this long, and this many of them.
_SHORTEST_BLOCK = 3
# Larger leads are not used, because adding them to a date could overflow.
_LONGEST_LEAD = 1e9


def read_leads(reader: ColumnReader, column: int) -> Floats:
    """The number in each cell, (rows,), even in text such as "3 wk ahead". NaN where a cell has none."""
    numbers = reader.as_numbers(column)
    if numbers is not None:
        return without_infinities(numbers)
    cells = reader.raw.columns[column]
    if not is_text(cells) or reader.count_distinct(column) > _MOST_LEADS:
        return np.full(len(reader), np.nan)
    distinct = np.array([_number_in(cell) for cell in cells.unique().to_pylist()])
    return distinct[reader.codes(column)]


def _number_in(cell: str) -> float:
    """The one whole number in a cell, such as 3 for "3 wk ahead". NaN if the cell has none, or several."""
    match = _ONE_NUMBER.fullmatch(cell[:MATCHED_CHARACTERS])
    if match is None:
        return np.nan
    sign, digits = match.groups("")
    return float(sign + digits)


def is_lead_column(reader: ColumnReader, column: int) -> bool:
    """Whether the column has the name of a lead, and values that confirm the name.

    The values must repeat. A clear name, such as `horizon`, needs only that, unless the values have fractions. A name
    that a model could have too, such as `h` or `day_ahead`, needs whole numbers that are about equally common.
    """
    name = reader.header[column]
    if not names.may_be_lead(name) or not reader.sample_cells(column):
        return False
    if reader.count_distinct(column) > _MOST_LEADS or not reader.values_repeat(column):
        return False
    leads = read_leads(reader, column)
    if names.is_lead(name):
        is_fractional = reader.as_numbers(column) is not None and (leads % 1 > 0).any()
        return not is_fractional or is_balanced(reader, column)
    return bool((leads % 1 == 0).all()) and is_balanced(reader, column)


def is_balanced(reader: ColumnReader, column: int) -> bool:
    """Whether the column's distinct values are about equally common, as leads are and forecasts are not."""
    return keys.are_balanced(np.bincount(reader.codes(column)))


def counts_in_blocks(reader: ColumnReader, column: int, series: Ints, times: NDArray[Any]) -> bool:
    """Whether the column runs 1, 2, …, n over and over, when the rows are sorted by series and time.

    The count may also start from 0. This pattern shows a lead under any name, except that of an index or of a calendar
    cycle such as `month`. `series` has codes, and both it and `times` are (rows,).
    """
    name = reader.header[column]
    leads = reader.plain_numbers(column)
    if leads is None or not reader.is_whole(column) or names.divides_time(name) or names.is_index(name):
        return False
    least = leads.min()
    length = reader.count_distinct(column)
    counts_up = least in (0, 1) and leads.max() == least + length - 1
    fills_blocks = _SHORTEST_BLOCK <= length <= len(leads) / _SHORTEST_BLOCK and len(leads) % length == 0
    if not (counts_up and fills_blocks):
        return False
    blocks = leads[np.lexsort((times, series))].reshape(-1, length)
    return bool((blocks == least + np.arange(length)).all())


def steps_spanned(leads: Floats) -> float:
    """How many steps lie between the last known outcome and the longest of the leads, (rows,).

    Leads that start at 1 or more count from the last known outcome, so 1, 2, 3 span 3 steps. Otherwise the smallest
    lead is the first unknown step, so 0, 1, 2 span 3 steps too. With no leads at all, the result is infinite.
    """
    known = leads[~np.isnan(leads)]
    if not len(known):
        return np.inf
    return float(known.max() - min(known.min() - 1, 0))


def cutoffs_from_leads(times: NDArray[Any], leads: Floats, default_to_steps: bool) -> NDArray[Any] | None:
    """Compute cutoff = time − lead, in the unit that fits. All arrays are (rows,).

    A unit fits if the earliest cutoff has every distinct lead. Under a wrong unit, the earliest cutoff has only the
    longest lead. If no unit fits, the result is None, unless `default_to_steps` says to count in the table's own steps.
    """
    lead_count = len(np.unique(leads[~np.isnan(leads)]))

    def fits(cutoffs: NDArray[Any]) -> bool:
        return len(np.unique(leads[cutoffs == np.nanmin(cutoffs)])) == lead_count > 1

    return _best_fitting(_shifted_in_each_unit(times, -leads), fits, default_to_steps)


def times_from_leads(
    cutoffs: NDArray[Any], leads: Floats, series: Ints, outcomes: Floats, default_to_steps: bool
) -> NDArray[Any] | None:
    """Compute time = cutoff + lead, in the unit that fits. All arrays are (rows,), and `series` has codes.

    A unit fits if the rows that it puts at the same series and time have the same outcome. If no unit fits, the result
    is None, unless `default_to_steps` says to count in the table's own steps. It is also None if any lead is missing.
    """
    # The models and quantile levels of one forecast share their outcome under any unit, so count each forecast once.
    forecast = factorize(series, keys.encode(cutoffs), keys.encode(leads))
    one_outcome_per_forecast = keys.first_outcome_only(forecast, outcomes)

    def fits(times: NDArray[Any]) -> bool:
        agreement = keys.outcome_agreement(factorize(series, keys.encode(times)), one_outcome_per_forecast)
        return agreement is not None and agreement > _LEAST_AGREEMENT

    if np.isnan(leads).any():
        return None
    return _best_fitting(_shifted_in_each_unit(cutoffs, leads), fits, default_to_steps)


def _best_fitting(
    candidates: Iterator[NDArray[Any]], fits: Callable[[NDArray[Any]], bool], default_to_steps: bool
) -> NDArray[Any] | None:
    """Choose among the times that the different units give: of those that fit, take the fewest distinct times.

    For example, calendar days also fit most of a table of working days, but they add times that fall on weekends. If no
    candidate fits, `default_to_steps` takes the first candidate, which counts in the table's own steps.
    """
    first = next(candidates, None)
    if first is None:
        return None
    fitting = filter(fits, chain([first], candidates))
    fallback = first if default_to_steps else None
    return min(fitting, key=lambda times: keys.count_distinct(keys.encode(times)), default=fallback)


def _shifted_in_each_unit(times: NDArray[Any], shifts: Floats) -> Iterator[NDArray[Any]]:
    """Yield `times + shifts`, all (rows,), once for each unit in which the shifts might count.

    The first unit is a step from one of the table's distinct times to the next. The second is a step along their
    regular grid, which also counts the times that the table lacks. Then come the units of a clock, or 1 if the times
    are numbers. Nothing is yielded if there is only one time, or if the shifts are unusable.
    """
    distinct = np.unique(times[~np.isnan(times)])
    if len(distinct) < 2 or np.isnan(shifts).all() or np.nanmax(abs(shifts)) > _LONGEST_LEAD:
        return
    are_dates = times.dtype.kind == "M"
    start = distinct[0]
    elapsed = (distinct - start).astype(float)
    ranks = distinct.searchsorted(times).clip(max=len(distinct) - 1)
    for positions in step_positions(distinct):
        targets = np.where(np.isnan(times), np.nan, positions[ranks] + shifts)
        # Past either end of the table, extrapolate with steps of the mean length.
        steps_outside = targets - targets.clip(0, positions[-1])
        shifted = np.interp(targets, positions, elapsed) + steps_outside * elapsed[-1] / positions[-1]
        yield start + shifted.round().astype("m8[us]") if are_dates else start + shifted
    for unit in _CLOCK_UNITS if are_dates else [1]:
        yield times + shifts * unit


def step_positions(distinct: NDArray[Any]) -> tuple[Floats, Floats]:
    """The two ways to number sorted distinct times, (times,): by their ranks, and by their positions on their grid.

    For a Thursday, a Friday and a Monday, the ranks are 0, 1, 2 and the positions on the grid are 0, 1, 4.
    """
    return np.arange(len(distinct), dtype=float), grid_positions(distinct)


def grid_positions(distinct: NDArray[Any]) -> Floats:
    """Number sorted distinct times, (times,), by their steps from the first, counting missing times too.

    For example, January, February and May get 0, 1 and 4. The step is the lower quartile of the gaps between the times.
    Each gap is rounded to whole steps, since months differ in length, and so do days when the clocks change.
    """
    gaps = np.diff((distinct - distinct[0]).astype(float))
    step = np.quantile(gaps, 0.25, method="lower")
    if distinct.dtype.kind == "M" and step >= _SHORTEST_MONTH.astype(float):
        # Months, quarters and years vary in length, so use their mean length.
        step = gaps[gaps < _LONGEST_SINGLE_STEP * step].mean()
    steps_in_gap = np.maximum(np.rint(gaps / step), 1)
    return np.append(0, steps_in_gap.cumsum())


def leads_by_name(reader: ColumnReader, name: str) -> Floats:
    """The leads in the column of that name, (rows,). They are all NaN if the reader's table lacks the column."""
    columns = reader.raw.columns_named(name)
    return read_leads(reader, columns[0]) if columns else np.full(len(reader), np.nan)
