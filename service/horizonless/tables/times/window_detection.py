"""Decides whether a column labels the windows of a backtest, from its values and under any name.

A *run* is the rows of one series that have one value of the column. In a column of windows, each run covers consecutive
times, and the runs of a series start one after another. For example:

    time     1 2 3  2 3 4  3 4 5
    column   1 1 1  2 2 2  3 3 3

`runs_of` finds the runs, and `verdict` judges them. Where runs have outcomes for the same times, most of those must
agree, which the outcomes of separate series do not. Where they have none, the runs must be numbered regularly. Leads
form overlapping runs too, so the last step tells windows from leads.

windows.py recognises such a column by its name, and derives the cutoffs.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize, first_rows, least_in_scope
from horizonless.tables.columns import counters, keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.experts.forecast_detection import AS_NEAR
from horizonless.tables.times import leads, windows
from horizonless.tables.times.parsing import FIRST_YEAR, LAST_YEAR, ParsedTimes, holds_dates

# "separate windows" do not overlap, and "windows" do. "either" means overlapping runs that could be windows or leads.
WindowVerdict = Literal["separate windows", "windows", "leads", "either"]

# A large table is judged on whole series that have about this many rows.
_SAMPLE_ROWS = 20_000
# Enough cells to find a fraction in a column of forecasts.
_TOP_ROWS = 200
# Two values that follow each other may be a flag, or a split into training and test, and need more evidence.
_FEWEST_WINDOWS = 3
# A pattern from one run to the next must hold for this share of the runs. It need not hold for all, since a window may
# lack its first rows.
_LEAST_REGULAR = 0.75
# Runs are evenly spaced if each stride differs from the median stride by at most this share. That allows for months of
# different lengths, and for most windows that lack a row.
_STRIDE_TOLERANCE = 0.25
# The sign test decides only if one side wins this share of the comparisons, and leads by this many standard deviations.
_LEAST_WINNING_SHARE = 0.8
_LEAST_DEVIATIONS = 3


@dataclass(frozen=True)
class Runs:
    """The runs of times that a column's values cover, sorted by series and then by their first time."""

    # (sampled rows,): each row's index in the table, the index of its run, and the rank of its (series, time) pair.
    rows: Ints
    run: Ints
    series_time: Ints
    # (runs,): the column's value in each run, as a number.
    number: Floats
    # (runs,): the least and the greatest `series_time` in each run. They count only the times that the series has.
    first: Ints
    last: Ints
    # (runs,): the ranks of each run's first and last time among all the times of the table.
    start: Ints
    end: Ints
    # (runs − 1,): whether the next run is of the same series.
    has_next: Flags

    def steps(self, values: Floats | Ints) -> Floats:
        """The change in a (runs,) array from each run to the next run of its series."""
        return np.diff(values)[self.has_next].astype(float)

    @property
    def overlap(self) -> bool:
        """Whether any run starts before the previous run of its series has ended."""
        return bool((self.first[1:] <= self.last[:-1]).any())

    @property
    def length(self) -> float:
        """The median number of times in a run."""
        return float(np.median(self.last - self.first + 1))

    @property
    def count(self) -> float:
        """The mean number of runs in a series."""
        return len(self.first) / (len(self.first) - np.count_nonzero(self.has_next))


def could_label_windows(reader: ColumnReader, column: int) -> bool:
    """A cheap first test: whether the column holds whole numbers or words that repeat, and no dates."""
    name = reader.header[column]
    if names.is_usual(name, names.USUAL_SERIES) or names.is_model(name) or len(reader.raw.columns_named(name)) != 1:
        return False
    numbers = reader.as_numbers(column)
    if numbers is not None:
        # Most columns hold fractions, which a few cells show.
        top = numbers[:_TOP_ROWS]
        if (np.floor(top) < top).any():
            return False
    return reader.count_distinct(column) > 1 and reader.values_repeat(column) and not holds_dates(reader, column)


class SampledRows:
    """The sample of rows on which windows are judged, so that a large table stays quick.

    `series` has codes and `time` has ranks, both (rows,). `whole` has the indexes of all the rows of the first few
    series. `earliest` has those of them with the earliest times, which is fewer only if the series are very long.
    """

    def __init__(self, series: Ints, time: Ints) -> None:
        self.series = series
        self.time = time
        self.whole = np.flatnonzero(_fill_the_sample(series))
        self.earliest = self.whole[_fill_the_sample(time[self.whole])]


def _fill_the_sample(codes: Ints) -> Flags:
    """Flag the rows of the codes 0, 1, …, up to the code at which the sample is full. `codes` is (rows,)."""
    return np.asarray(codes <= np.bincount(codes).cumsum().searchsorted(_SAMPLE_ROWS))


def runs_of(reader: ColumnReader, column: int, sample: SampledRows) -> Runs | None:
    """Find the runs of the column in the sample, or return None if they could not be windows.

    They could be windows if they cover consecutive times, start one after another, and mostly have several times each.
    At least one series must have several runs.
    """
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
    found = _numbered_runs(codes[rows], series[rows], time[rows]) if len(rows) else None
    if found is None:
        return None
    run, series_time = found
    examples = rows[first_rows(run)]
    first, last = keys.extremes(series_time, run)
    start, end = keys.extremes(time[rows], run)
    runs = Runs(
        rows=rows,
        run=run,
        series_time=series_time,
        number=numbers[examples],
        first=first,
        last=last,
        start=start,
        end=end,
        has_next=np.diff(series[examples]) == 0,
    )
    return runs if runs.has_next.any() and runs.length > 1 else None


def _numbered_runs(codes: Ints, series: Ints, time: Ints) -> tuple[Ints, Ints] | None:
    """Return each row's `run` and `series_time`, as in `Runs`, given the column's `codes`. All arrays are (rows,).

    The result is None if the runs mostly start together, or are scattered over time.
    """
    unsorted_run = factorize(series, codes)
    series_time = factorize(series, time)
    run_start = factorize(least_in_scope(series_time, unsorted_run))
    # Two windows start together only if the earlier lacks its first row. Series and variants of a model all do so.
    start_together = 2 * keys.count_distinct(run_start) <= keys.count_distinct(unsorted_run)
    if start_together or windows.first_scattered(unsorted_run, series_time) is not None:
        return None
    return factorize(run_start, unsorted_run), series_time


def are_training_sizes(runs: Runs, times: ParsedTimes, any_multiple: bool = False) -> bool:
    """Whether the runs' numbers are the sizes of a growing training set.

    Such a size rises by as many as the time steps from one window to the next: it is 100, 112, 124 for windows that are
    12 steps apart. With `any_multiple`, it may rise by a fixed multiple of the steps, as a size summed over series
    does.
    """
    rises = runs.steps(runs.number)
    positions: list[Floats | Ints] = [runs.first, runs.last]
    if times.given.all():
        # The training set also grows by the times that are in no row, so count along the times' grid too.
        distinct = times.values[first_rows(times.ranks)]
        grid = leads.grid_positions(distinct)
        positions += [grid[runs.start], grid[runs.end]]
    # A single rise is a multiple of its steps too often by chance.
    if any_multiple and len(rises) > 1:
        fits = [counters.are_proportional(rises, runs.steps(position)) for position in positions]
    else:
        fits = [rises == runs.steps(position) for position in positions]
    return bool(np.any(fits, axis=0).mean() >= _LEAST_REGULAR)


def verdict(
    reader: ColumnReader, column: int, runs: Runs, *, times: ParsedTimes, outcomes: Floats, others: list[int]
) -> WindowVerdict | None:
    """Decide what the column's runs are. None means neither windows nor leads, but series, models or a forecast.

    `outcomes` is (rows,). `others` are the other columns with no role, among which the forecasts give evidence.
    """
    run_and_time = factorize(runs.series_time, runs.run)
    if runs.overlap and keys.count_distinct(run_and_time) == keys.count_distinct(runs.series_time):
        # The runs interleave and share no time, as the values of a flag do.
        return None
    name = reader.header[column]
    outcomes = outcomes[runs.rows]
    agreement = keys.outcome_agreement(runs.series_time, keys.first_outcome_only(run_and_time, outcomes))
    has_numbers = not np.isnan(leads.read_leads(reader, column)).all()
    forecasts = _likely_forecasts(reader, others, runs.rows, outcomes)
    is_numbered = has_numbers and _is_numbered_like_windows(name, runs, times, outcomes, forecasts)
    if agreement is None:
        # No two runs have an outcome for one time, so only the numbering can show windows.
        # Runs that overlap look like series, so even a vague name such as `id` rules them out. Others need a clear one.
        may_be_series = names.may_be_series(name) if runs.overlap else names.is_series(name)
        if may_be_series or not is_numbered:
            return None
    elif agreement <= keys.SHARED_OUTCOMES or (names.is_series(name) and agreement < 1):
        # Runs that have different outcomes at the same time are series.
        return None
    elif reader.as_numbers(column) is None:
        # Words may name the models of the long form, which joined one after another. Unlike windows, such models all
        # last to the end, and the table has only one column of forecasts.
        end_in_turn = np.mean(runs.steps(runs.last) > 0) >= _LEAST_REGULAR
        if not end_in_turn and len(forecasts) < 2:
            return None
    elif not is_numbered and _has_size_of_outcomes(runs.number[runs.run], outcomes):
        # The column is a flat forecast, which also has one value in each window.
        return None
    if not runs.overlap:
        return "separate windows"
    return _windows_or_leads(name, runs, forecasts, has_numbers)


def _likely_forecasts(reader: ColumnReader, columns: list[int], rows: Ints, outcomes: Floats) -> list[Floats]:
    """The values in `rows` of each column that has the size of the outcomes. All arrays are (sampled rows,)."""
    numbers = reader.lenient_numbers([column for column in columns if reader.holds_numbers(column)])
    sampled = [values[rows] for values in numbers.values()]
    return [values for values in sampled if _has_size_of_outcomes(values, outcomes)]


def _is_numbered_like_windows(
    name: str, runs: Runs, times: ParsedTimes, outcomes: Floats, forecasts: list[Floats]
) -> bool:
    """Whether the column's values are training sizes, or number the runs as 1, 2, 3 or 10, 20, 30 do.

    The tests go from the surest sign to the weakest: sizes that grow by one with each time; multiples of such sizes;
    and even numbering. Week numbers, years, prices and flat forecasts can pass the weaker two, and are ruled out by
    their names or by being as near to the outcome as a forecast. `outcomes` and each of the `forecasts` are (sampled
    rows,).
    """
    values = runs.number[runs.run]
    if names.mentions_time(name) and not names.is_cutoff(name):
        return False
    if are_training_sizes(runs, times):
        return True
    # A price or a budget may rise by a multiple of the steps too.
    may_be_a_size = not (names.is_feature(name) or names.is_forecast(name))
    is_scaled_size = may_be_a_size and are_training_sizes(runs, times, any_multiple=True)
    if is_scaled_size and runs.count >= _FEWEST_WINDOWS:
        return not _is_as_near_as_the_best(values, outcomes, forecasts)
    # It holds no training sizes, so it must count the runs evenly.
    if not _are_evenly_numbered(runs):
        return False
    if runs.count < _FEWEST_WINDOWS and not _are_two_windows(runs, forecasts):
        return False
    # Many other things rise evenly too. First the name tells them apart, and then the values do.
    if names.is_cutoff(name):
        return True
    if names.divides_time(name) or names.is_feature(name):
        return False
    # What is left to rule out is a year, or a flat forecast that happens to rise evenly.
    least = runs.number.min()
    if least <= 1:
        return True
    if is_scaled_size or (may_be_a_size and _counts_from_its_step(runs)):
        return not _is_as_near_as_the_best(values, outcomes, forecasts)
    return not (FIRST_YEAR < least < LAST_YEAR or _has_size_of_outcomes(values, outcomes))


def _are_two_windows(runs: Runs, forecasts: list[Floats]) -> bool:
    """Whether a column with only two runs in a series labels windows, and is no flag.

    The runs must be equally long. They must also be numbered like 1 and 2, or have a forecast that is flat in each run.
    """
    are_equally_long = np.mean(runs.steps(runs.first) == runs.steps(runs.last)) >= _LEAST_REGULAR
    if runs.count < 2 or not are_equally_long:
        return False
    return _counts_from_its_step(runs) or any(_is_flat_in_each(runs, forecast) for forecast in forecasts)


def _counts_from_its_step(runs: Runs) -> bool:
    """Whether the least number equals the step between numbers, as in 1, 2, 3 or 10, 20, 30."""
    return bool(runs.number.min() == abs(np.median(runs.steps(runs.number))))


def _are_evenly_numbered(runs: Runs) -> bool:
    """Whether most runs are evenly spaced in time, and their numbers mostly change by one amount."""
    rises = runs.steps(runs.number)
    # (2, runs − 1): from start to start, and from end to end. A window that lacks a row upsets only one of the two.
    strides = np.stack([runs.steps(runs.first), runs.steps(runs.last)])
    usual = np.median(strides)
    is_even = (abs(strides - usual) <= _STRIDE_TOLERANCE * usual).any(axis=0)
    return bool(min(np.mean(rises == np.median(rises)), is_even.mean()) >= _LEAST_REGULAR)


def _is_flat_in_each(runs: Runs, forecast: Floats) -> bool:
    """Whether a forecast, (sampled rows,), is constant within each run and mostly changes between runs.

    A naive forecast behaves so in the windows of a backtest.
    """
    first_values = forecast[first_rows(runs.run)]
    return bool((forecast == first_values[runs.run]).all() and np.mean(runs.steps(first_values) != 0) >= _LEAST_REGULAR)


def _is_as_near_as_the_best(values: Floats, outcomes: Floats, forecasts: list[Floats]) -> bool:
    """Whether the values are about as accurate as the best of the `forecasts`, and so may be a forecast too.

    Accuracy is the mean absolute error, and all arrays are (sampled rows,).
    """

    def mean_error(forecast: Floats) -> float:
        return float(np.nanmean(abs(forecast - outcomes)))

    if not _has_size_of_outcomes(values, outcomes):
        return False
    return mean_error(values) <= AS_NEAR * min(map(mean_error, forecasts), default=np.inf)


def _has_size_of_outcomes(values: Floats, outcomes: Floats) -> bool:
    """Whether the values could be a forecast: Σ|value − outcome| < ½ Σ|outcome|. Both arrays are (rows,)."""
    known = ~np.isnan(values + outcomes)
    return bool(2 * abs(values - outcomes)[known].sum() < abs(outcomes[known]).sum())


def _windows_or_leads(name: str, runs: Runs, forecasts: Iterable[Floats], has_numbers: bool) -> WindowVerdict:
    """Tell overlapping windows from leads.

    The times alone cannot decide, because three windows of twelve times cover the same times as three leads at twelve
    cutoffs. So the evidence is taken from the strongest to the weakest: the direction of the numbering, the forecasts,
    the column's name, the order of the rows, and the shape of the table.
    """
    rises = runs.steps(runs.number)
    # A longer lead never starts earlier, but windows may be numbered backwards.
    if has_numbers and np.median(rises) < 0 and runs.number.min() >= 0:
        return "windows"
    votes = {_sign_test(runs, values) for values in forecasts} - {"either"}
    if len(votes) == 1:
        return votes.pop()
    if names.may_be_lead(name):
        return "leads"
    # Rows that were forecast together are mostly written together. So successive rows move from run to run if the runs
    # are leads, and along one run if the runs are windows.
    share_across_runs, share_along_run = _moves_between_rows(runs)
    if share_across_runs >= 0.5:
        return "leads"
    # Leads, such as 1, 2, 3 or 24, 48, 72, rise by at least 1 for each step by which their first times do. They also
    # start near 0, which means within their own range of it. Training sizes such as 100, 101, 102 do not.
    rise_per_step = np.median(rises / np.maximum(runs.steps(runs.first), 1))
    starts_near_zero = runs.number.min() <= np.ptp(runs.number) + rise_per_step
    fits_leads = not has_numbers or (rise_per_step >= 1 and starts_near_zero)
    # A name such as `id` may label windows, as in fable, but never leads.
    if not fits_leads or runs.count > runs.length or names.may_be_series(name):
        return "windows"
    # A table mostly has many more cutoffs than leads, so a few long runs suggest leads.
    are_few_and_long = runs.length >= 2 * runs.count
    if share_along_run < 0.5:
        return "leads" if are_few_and_long else "either"
    return "either" if are_few_and_long else "windows"


def _moves_between_rows(runs: Runs) -> tuple[float, float]:
    """Describe the order of the rows by two shares of the successive rows that differ in series or time.

    The first share moves to the same offset in a neighbouring run. The second moves to a neighbouring time of one run.
    """
    time_steps = np.diff(runs.series_time)
    run_steps = np.diff(runs.run)
    offset_in_run = runs.series_time - runs.first[runs.run]
    goes_across_runs = (np.diff(offset_in_run) == 0) & (abs(run_steps) == 1)
    goes_along_run = (run_steps == 0) & (abs(time_steps) == 1)
    time_changes = time_steps != 0
    return goes_across_runs[time_changes].mean(), goes_along_run[time_changes].mean()


def _sign_test(runs: Runs, forecasts: Floats) -> WindowVerdict:
    """Tell windows from leads by one model's forecasts, (sampled rows,), which differ less within one cutoff.

    Each forecast is compared with two forecasts of one later time: the one in its own run, and the one at the same
    offset in the next run. If the runs are windows, the first shares its cutoff, and is usually nearer. If the runs are
    leads, the second does. The result is "either" unless one side clearly wins.
    """
    # Each (run, series_time) pair is packed into one integer, a *cell*, so that binary search can find its neighbours.
    width = int(runs.series_time.max()) + 1
    cells, rows = np.unique(runs.run * width + runs.series_time, return_index=True)
    run = runs.run[rows]
    # (cells,): by how many times the next run starts after the cell's own run.
    stride = np.append(np.diff(runs.first), 0)[run]
    has_next_run = np.append(runs.has_next, False)[run]
    is_compared = has_next_run & (runs.series_time[rows] + stride <= runs.last[run])

    def change_to(neighbours: Ints) -> Floats:
        """(cells,): the absolute change from each cell's forecast to its neighbour's. NaN if there is no such pair."""
        found = cells.searchsorted(neighbours).clip(max=len(cells) - 1)
        change = abs(forecasts[rows[found]] - forecasts[rows])
        return np.where(is_compared & (cells[found] == neighbours), change, np.nan)

    along = change_to(cells + stride)
    across = change_to(cells + stride + width)
    for_windows = np.count_nonzero(along < across)
    for_leads = np.count_nonzero(along > across)
    pairs = for_windows + for_leads
    is_one_sided = max(for_windows, for_leads) >= _LEAST_WINNING_SHARE * pairs
    is_significant = abs(for_windows - for_leads) > _LEAST_DEVIATIONS * np.sqrt(pairs)
    if not (is_one_sided and is_significant):
        return "either"
    return "windows" if for_windows > for_leads else "leads"
