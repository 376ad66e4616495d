"""Whether a column labels a backtest's windows, by its values and under any name.

Each value of such a column covers a run of consecutive times, and a series' runs start one after another. Runs that
overlap have the same outcomes, as series do not. Runs that do not overlap must be numbered regularly.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize, first_rows, least_in_scope
from horizonless.tables.columns import counters, keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.times import leads, windows
from horizonless.tables.times.parsing import ParsedTimes, holds_dates

# Only windows that overlap can be mistaken for leads, and "either" says that nothing tells them apart.
WindowVerdict = Literal["separate windows", "windows", "leads", "either"]

# A large table is judged on whole series that have about this many rows.
_SAMPLE_ROWS = 20_000
# Enough cells to find a fraction in a column of forecasts.
_TOP_ROWS = 200
# Two values that follow each other may be a flag, or a split into training and test, and need more evidence.
_FEWEST_WINDOWS = 3
# The share of the steps between windows that must be regular, since a window may lack its first rows.
_REGULAR = 0.75
# Windows of a month differ in length by less than this share, and so do most that lack a row.
_SLACK = 0.25
# A sign test decides if one side wins this share of the pairs, and by this many standard deviations.
_WINNING = 0.8
_DEVIATIONS = 3
_YEARS = (1800, 2200)
# A column whose mean error is within this factor of the best column's is a forecast, even if it rises regularly.
_AS_NEAR = 2


@dataclass(frozen=True)
class Runs:
    """The runs of times that a column's values cover, sorted by series and then by their first time."""

    # For each sampled row: its place in the table, its run, and the rank of its series and time.
    rows: Ints
    run: Ints
    place: Ints
    # For each run. `first` and `last` are places, and `start` and `end` are those times' ranks in the table.
    number: Floats
    first: Ints
    last: Ints
    start: Ints
    end: Ints
    # For each run but the last: whether the next is of the same series.
    has_next: Flags

    def steps(self, values: Floats | Ints) -> Floats:
        """From each run to the next of its series."""
        return np.diff(values)[self.has_next].astype(float)

    @property
    def overlap(self) -> bool:
        return bool((self.first[1:] <= self.last[:-1]).any())

    @property
    def length(self) -> float:
        return float(np.median(self.last - self.first + 1))

    @property
    def count(self) -> float:
        """The mean number of runs in a series."""
        return len(self.first) / (len(self.first) - np.count_nonzero(self.has_next))


def could_label_windows(reader: ColumnReader, column: int) -> bool:
    """Whole numbers or words that repeat. Floats, which most columns hold, are ruled out by a few cells."""
    name = reader.header[column]
    if names.is_usual(name, names.USUAL_SERIES) or names.is_model(name) or len(reader.raw.named(name)) != 1:
        return False
    numbers = reader.numeric(column)
    if numbers is not None and (np.floor(top := numbers[:_TOP_ROWS]) < top).any():
        return False
    return 1 < reader.count_distinct(column) <= len(reader) / 2 and not holds_dates(reader, column)


class SampledRows:
    """Those of the first series, whole; and the earliest of them. `time` has ranks."""

    def __init__(self, series: Ints, time: Ints) -> None:
        self.series = series
        self.time = time
        self.whole = np.flatnonzero(_are_first(series))
        self.earliest = self.whole[_are_first(time[self.whole])]


def _are_first(codes: Ints) -> Flags:
    return np.asarray(codes <= np.bincount(codes).cumsum().searchsorted(_SAMPLE_ROWS))


def runs_of(reader: ColumnReader, column: int, sample: SampledRows) -> Runs | None:
    """None unless the values cover runs of times that start one after another."""
    series = sample.series
    time = sample.time
    rows = sample.whole
    earliest = sample.earliest
    codes = reader.codes(column)
    # Most columns of a large table are ruled out by its earliest times, at little cost.
    if len(earliest) < len(rows) and _numbered_runs(codes[earliest], series[earliest], time[earliest]) is None:
        return None
    numbers = windows.window_numbers(reader, reader.header[column])
    rows = rows[~np.isnan(numbers[rows])]
    if not len(rows) or (found := _numbered_runs(codes[rows], series[rows], time[rows])) is None:
        return None
    run, place = found
    examples = first_rows(run)
    runs = Runs(
        rows,
        run,
        place,
        number=numbers[rows[examples]],
        first=least_in_scope(place, run)[examples],
        last=-least_in_scope(-place, run)[examples],
        start=least_in_scope(time[rows], run)[examples],
        end=-least_in_scope(-time[rows], run)[examples],
        has_next=np.diff(series[rows[examples]]) == 0,
    )
    return runs if runs.has_next.any() and runs.length > 1 else None


def _numbered_runs(codes: Ints, series: Ints, time: Ints) -> tuple[Ints, Ints] | None:
    """Each row's run and place, as `Runs` has them."""
    label = factorize(series, codes)
    place = factorize(series, time)
    first = factorize(least_in_scope(place, label))
    # Two windows start together if the earlier lacks its first row. Series and variants all do.
    if (
        2 * keys.count_distinct(first) <= keys.count_distinct(label)
        or windows.first_scattered(label, place) is not None
    ):
        return None
    return factorize(first, label), place


def counts_training_rows(runs: Runs, times: ParsedTimes, any_multiple: bool = False) -> bool:
    """Whether the numbers rise by the steps from one window to the next, as the size of a training set does."""
    rises = runs.steps(runs.number)
    positions: list[Floats | Ints] = [runs.first, runs.last]
    if times.given.all():
        # Times that are in no row count all the same.
        distinct = times.values[first_rows(times.ranks)]
        grid = leads.grid_positions(distinct, (distinct - distinct[0]).astype(float))
        positions += [grid[runs.start], grid[runs.end]]
    # A single rise is a multiple of its steps too often by chance.
    if any_multiple and len(rises) > 1:
        fits = [counters.are_proportional(rises, runs.steps(position)) for position in positions]
    else:
        fits = [rises == runs.steps(position) for position in positions]
    return bool(np.any(fits, axis=0).mean() >= _REGULAR)


def verdict(
    reader: ColumnReader, column: int, runs: Runs, times: ParsedTimes, outcomes: Floats, others: list[int]
) -> WindowVerdict | None:
    """None if it labels neither windows nor leads. `others` are the columns that may hold forecasts."""
    if runs.overlap and keys.count_distinct(factorize(runs.place, runs.run)) == keys.count_distinct(runs.place):
        # Values that take turns, as those of a flag do.
        return None
    name = reader.header[column]
    outcomes = outcomes[runs.rows]
    shared = keys.outcome_agreement(runs.place, keys.first_outcome_only(factorize(runs.place, runs.run), outcomes))
    has_numbers = not np.isnan(leads.read_leads(reader, column)).all()
    found = reader.lenient_numbers([other for other in others if reader.holds_numbers(other)]).values()
    forecasts = [values[runs.rows] for values in found if _is_of_their_size(values[runs.rows], outcomes)]
    is_counted = has_numbers and _is_counted(name, runs, times, outcomes, forecasts)
    if shared is None:
        may_be_series = names.may_be_series(name) if runs.overlap else names.is_series(name)
        if may_be_series or not is_counted:
            return None
    elif shared <= keys.SHARED or (names.is_series(name) and shared < 1):
        return None
    elif reader.numeric(column) is None:
        # In the long form, models that joined one after another all last to the end.
        if np.mean(runs.steps(runs.last) > 0) < _REGULAR and len(forecasts) < 2:
            return None
    elif not is_counted and _is_of_their_size(runs.number[runs.run], outcomes):
        # A flat forecast has one value in each window too.
        return None
    if not runs.overlap:
        return "separate windows"
    return _windows_or_leads(name, runs, forecasts, has_numbers)


def _is_counted(name: str, runs: Runs, times: ParsedTimes, outcomes: Floats, forecasts: list[Floats]) -> bool:
    """Whether the values number the runs, or count their training rows. A week's or a year's number does neither."""
    values = runs.number[runs.run]
    if names.mentions_time(name) and not names.is_cutoff(name):
        return False
    if counts_training_rows(runs, times):
        return True
    is_scaled_size = counts_training_rows(runs, times, any_multiple=True) and not names.is_feature(name)
    if is_scaled_size and runs.count >= _FEWEST_WINDOWS:
        return not _is_as_near_as_the_best(values, outcomes, forecasts)
    if not _are_evenly_numbered(runs):
        return False
    least = runs.number.min()
    counts_from_its_step = least == abs(np.median(runs.steps(runs.number)))
    if runs.count < _FEWEST_WINDOWS:
        are_equally_long = np.mean(runs.steps(runs.first) == runs.steps(runs.last)) >= _REGULAR
        has_evidence = counts_from_its_step or any(_is_flat_in_each(runs, forecast) for forecast in forecasts)
        if runs.count < 2 or not (are_equally_long and has_evidence):
            return False
    if names.is_cutoff(name):
        return True
    if names.divides_time(name) or names.is_feature(name):
        return False
    if least <= 1:
        return True
    if counts_from_its_step or is_scaled_size:
        return not _is_as_near_as_the_best(values, outcomes, forecasts)
    return not (_YEARS[0] < least < _YEARS[1] or _is_of_their_size(values, outcomes))


def _are_evenly_numbered(runs: Runs) -> bool:
    """Whether most runs are about equally long, and the number mostly changes by one amount between them."""
    rises = runs.steps(runs.number)
    # (2, runs − 1): from start to start, and from end to end. A window that lacks a row upsets only one of the two.
    strides = np.stack([runs.steps(runs.first), runs.steps(runs.last)])
    usual = np.median(strides)
    is_even = (abs(strides - usual) <= _SLACK * usual).any(axis=0)
    return bool(min(np.mean(rises == np.median(rises)), is_even.mean()) >= _REGULAR)


def _is_flat_in_each(runs: Runs, forecast: Floats) -> bool:
    """Whether a forecast keeps one value through each run and changes between runs, as a naive one does in windows."""
    levels = forecast[first_rows(runs.run)]
    return bool((forecast == levels[runs.run]).all() and np.mean(runs.steps(levels) != 0) >= _REGULAR)


def _is_as_near_as_the_best(values: Floats, outcomes: Floats, forecasts: list[Floats]) -> bool:
    """Whether the values are of the outcomes' size, and their mean error is about as small as any forecast's."""

    def mean_error(forecast: Floats) -> float:
        return float(np.nanmean(abs(forecast - outcomes)))

    if not _is_of_their_size(values, outcomes):
        return False
    return mean_error(values) <= _AS_NEAR * min(map(mean_error, forecasts), default=np.inf)


def _is_of_their_size(values: Floats, outcomes: Floats) -> bool:
    known = ~np.isnan(values + outcomes)
    return bool(2 * abs(values - outcomes)[known].sum() < abs(outcomes[known]).sum())


def _windows_or_leads(name: str, runs: Runs, forecasts: Iterable[Floats], has_numbers: bool) -> WindowVerdict:
    """Three windows of twelve times have the very times of three leads at twelve cutoffs. Other signs must decide."""
    rises = runs.steps(runs.number)
    if has_numbers and np.median(rises) < 0 and runs.number.min() >= 0:
        return "windows"
    signs = {_smoother_along(runs, values) for values in forecasts} - {"either"}
    if len(signs) == 1:
        return signs.pop()
    if names.may_be_lead(name):
        return "leads"
    # The rows that were forecast together are mostly written together.
    moves = np.diff(runs.place) != 0
    along_runs = np.diff(runs.run) == 0
    across_runs = np.diff(runs.place - runs.first[runs.run]) == 0
    if np.mean((across_runs & (abs(np.diff(runs.run)) == 1))[moves]) >= 0.5:
        return "leads"
    # Leads start near 0, and rise at least as fast as their first times do.
    unit = np.median(rises / np.maximum(runs.steps(runs.first), 1))
    fits_leads = not has_numbers or (unit >= 1 and runs.number.min() <= np.ptp(runs.number) + unit)
    if not fits_leads or runs.count > runs.length or names.may_be_series(name):
        return "windows"
    if np.mean((along_runs & (abs(np.diff(runs.place)) == 1))[moves]) < 0.5:
        return "leads" if runs.length >= 2 * runs.count else "either"
    return "either" if runs.length >= 2 * runs.count else "windows"


def _smoother_along(runs: Runs, forecasts: Floats) -> WindowVerdict:
    """Forecasts from one cutoff differ less than those from two. This is a sign test of that.

    Each is compared with two for one later time: that of its own run, and that at the same offset in the next run.
    """
    width = int(runs.place.max()) + 1
    cells, rows = np.unique(runs.run * width + runs.place, return_index=True)
    run = runs.run[rows]
    shift = np.append(np.diff(runs.first), 0)[run]
    is_compared = np.append(runs.has_next, False)[run] & (runs.place[rows] + shift <= runs.last[run])

    def change_to(wanted: Ints) -> Floats:
        found = cells.searchsorted(wanted).clip(max=len(cells) - 1)
        return np.where(is_compared & (cells[found] == wanted), abs(forecasts[rows[found]] - forecasts[rows]), np.nan)

    along = change_to(cells + shift)
    across = change_to(cells + shift + width)
    wins = np.count_nonzero(along < across)
    losses = np.count_nonzero(along > across)
    if max(wins, losses) < _WINNING * (wins + losses) or abs(wins - losses) <= _DEVIATIONS * np.sqrt(wins + losses):
        return "either"
    return "windows" if wins > losses else "leads"
