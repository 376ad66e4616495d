"""Derives cutoffs from a column that labels the windows of a backtest.

A *window* is a run of consecutive times that were forecast together, so its cutoff is the last time before it. For
example, if fold 1 covers January to March and fold 2 covers April to June, their cutoffs are December and March. This
module recognises such a column by its name, and `window_detection.py` recognises it by its values alone.
"""

from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize, factorize_times, first_rows, first_true, least_in_scope
from horizonless.common.errors import quote
from horizonless.common.messages import Text, advice
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.files.numbers import missing
from horizonless.tables.forecast_table import Calendar, Instants
from horizonless.tables.times import leads

# A window is *scattered* if the span from its first time to its last holds over this many times as many times as the
# window has. That allows for some missing rows. A fold that was drawn at random spans twice as many, or more.
_WIDEST_SPAN = 1.5
# A column still labels windows if up to this share of the rows are in scattered windows.
_MOST_SCATTERED = 0.25
# Windows are regularly spaced if at least this share of them start or end where their numbers predict.
_LEAST_ON_SCHEDULE = 0.75
# A column named `split` divides training from test data if its largest part is over this many times the next.
_LARGEST_PART_RATIO = 1.5


def is_named_window_column(reader: ColumnReader, column: int) -> bool:
    """Whether the column has a name such as `fold` or `window`, and repeated labels that confirm the name."""
    name = reader.header[column]
    if not names.is_window(name) or not reader.values_repeat(column):
        return False
    numbers = window_numbers(reader, name)
    distinct, sizes = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if not len(distinct) or (distinct % 1).any():
        return False
    if len(distinct) == 1:
        # A `window` of 28 in every row is a model's parameter.
        return bool(distinct[0] <= 1)
    is_train_test_split = "split" in names.words(name) and sizes.max() > _LARGEST_PART_RATIO * np.sort(sizes)[-2]
    return not is_train_test_split


def window_numbers(reader: ColumnReader, name: str) -> Floats:
    """Read the named column as each row's window number, (rows,), with NaN for a row that is in no window.

    Labels such as "fold 3" give the number inside them. Labels such as A and B get arbitrary codes. The future's codes
    are negative, so that its windows never share a number with the table's.
    """
    columns = reader.raw.columns_named(name)
    if not columns:
        return np.full(len(reader), np.nan)
    column = columns[0]
    numbers = leads.read_leads(reader, column)
    is_numeric = reader.plain_numbers(column) is not None
    # Labels such as "train" and "test", or a single label, are no windows. They must stay NaN, and get no codes.
    if is_numeric or "split" in names.words(name) or reader.count_distinct(column) == 1:
        return numbers
    is_missing = missing(reader.raw.columns[column])
    label_count = reader.count_distinct(column) - int(is_missing.any())
    number_count = len(np.unique(numbers[~np.isnan(numbers)]))
    # The numbers inside the labels are used only if every label has a number of its own, which hashes do not. One
    # label, such as "future", may have no number.
    if number_count >= max(label_count - 1, 1):
        return numbers
    codes = -1.0 - reader.codes(column) if reader.is_future else reader.codes(column)
    return np.where(is_missing, np.nan, codes)


def first_scattered(window: Ints, series_time: Ints) -> int | None:
    """The first row of a scattered window, if there are too many such rows for a backtest. Otherwise None.

    A window is scattered if its times are far from consecutive, as those of a random fold are. `window` has codes, and
    `series_time` is the rank of each row's (series, time) pair. Both are (rows,).
    """
    spans, time_counts = keys.spans_and_counts(series_time, window)
    is_scattered = (spans > _WIDEST_SPAN * time_counts)[window]
    return first_true(is_scattered) if is_scattered.mean() > _MOST_SCATTERED else None


def window_cutoffs(tables: TableAndFuture, name: str, times: Instants, series: Ints) -> Instants:
    """Give each row the last time before its window as its cutoff. A row that is in no window gets no cutoff.

    `name` is the column that labels the windows, and `series`, (rows,), has codes. Each series has windows of its own.
    Windows that do not follow each other in time are refused.
    """
    numbers = np.concatenate([window_numbers(reader, name) for reader in tables.readers])
    time = factorize_times(times.values)
    distinct_times = times.values[first_rows(time)]

    # The next arrays cover only the rows that are in a window.
    rows = np.flatnonzero(~np.isnan(numbers))
    number_code = keys.encode(numbers[rows])
    window = factorize(series[rows], number_code)
    series_time = factorize(series, time)[rows]

    examples = first_rows(window)
    first_times, last_times = keys.extremes(time[rows], window)
    spans = _Spans(series=series[rows][examples], number=numbers[rows][examples], start=first_times, end=last_times)
    do_overlap = keys.count_distinct(factorize(series_time, window)) > keys.count_distinct(factorize(series_time))
    starts = _scheduled_starts(spans, distinct_times, times.calendar) if do_overlap else spans.start

    if fault := _first_out_of_sequence(name, spans, starts, window, series_time, do_overlap):
        bad_row, detail = fault
        raise tables.refusal(int(rows[bad_row]), detail)

    # A series that begins inside a window was still forecast with the other series. So windows that have the same
    # number and the same end all take the earliest of their starts.
    starts = least_in_scope(starts, factorize(number_code[examples], spans.end))
    # No row has a time before the first, so any earlier values serve as cutoffs there.
    last_known = np.where(starts > 0, distinct_times[np.maximum(starts - 1, 0)], distinct_times[0] + starts - 1)
    cutoffs = np.zeros_like(times.values)
    cutoffs[rows] = last_known[window]
    return Instants(cutoffs, ~np.isnan(numbers), times.calendar, are_windows=True)


def _out_of_sequence_fault(name: str, suggest_no_cutoff: bool) -> Text:
    """The cause and the remedy for a column of windows that do not follow each other in time."""
    remedy = advice("Add any rows that it lacks, or add a column of cutoffs and name it with {cutoff}.")
    if suggest_no_cutoff:
        remedy += advice(" If each row was forecast one step ahead, say {no_cutoff}.")
    cause = f"{quote(name)} is taken for a backtest's windows, which follow each other in time, and this one does not. "
    return cause + remedy


class _Spans(NamedTuple):
    """The windows of all series, sorted by series. Each array has the shape (windows,)."""

    series: Ints
    number: Floats
    # The ranks of the window's first and last time.
    start: Ints
    end: Ints


def _scheduled_starts(spans: _Spans, distinct_times: Ints, calendar: Calendar) -> Ints:
    """The rank of the time at which each window would start if it lacked no rows, (windows,).

    A window whose first rows were dropped seems to start late, and would get a cutoff that shows it too much. Where
    windows are regularly spaced, the window's number shows the true start. A rank is negative if that start is before
    the table's first time.

    The spacing may be regular in the table's own times or on their grid, which differ at weekends and missing times. If
    both fit, the one under which fewer rows are lacking is taken. If neither fits, the starts are unchanged.
    """
    if len(distinct_times) < 2:
        return spans.start
    typed_times = distinct_times if calendar == "integers" else distinct_times.view("datetime64[us]")
    candidates = []
    for positions in leads.step_positions(typed_times):
        starts = _starts_on_schedule(spans, positions)
        if starts is not None:
            ranks = np.where(starts < 0, starts, positions.searchsorted(starts))
            candidates.append(ranks.astype(np.int64))
    return max(candidates, key=np.sum, default=spans.start)


def _starts_on_schedule(spans: _Spans, positions: Floats) -> Floats | None:
    """Fit start = offset + slope × window number, and return the fitted starts as positions, (windows,).

    `positions`, (distinct times,), numbers the times in steps. The slope is the median move of a start or an end for
    each unit of the window number, and each series has its own offset. Only a window that ends on schedule and starts
    late is moved, since it lacks its first rows. The result is None if too few windows fit the line.
    """
    start = positions[spans.start]
    end = positions[spans.end]
    order = np.lexsort((spans.number, spans.series))
    # (windows − 1,): whether the next window in that order is of the same series.
    has_next = np.diff(spans.series[order]) == 0
    if not has_next.any():
        return None
    strides = np.diff([start[order], end[order]])[:, has_next]
    slope = np.median(strides / np.diff(spans.number[order])[has_next])
    shift = slope * (spans.number - spans.number.min())
    # With the slope removed, all the complete windows of a series have the same start and the same end.
    start_offset = np.rint(start - shift).astype(np.int64)
    end_offset = np.rint(end - shift).astype(np.int64)
    missing_steps = start_offset - least_in_scope(start_offset, spans.series)
    ends_on_schedule = end_offset == keys.greatest_in_scope(end_offset, spans.series)
    if slope == 0 or np.mean((missing_steps == 0) | ends_on_schedule) < _LEAST_ON_SCHEDULE:
        return None
    return start - np.where(ends_on_schedule, missing_steps, 0)


def _first_out_of_sequence(
    name: str, spans: _Spans, starts: Ints, window: Ints, series_time: Ints, do_overlap: bool
) -> tuple[int, Text] | None:
    """The first row whose window does not follow the one before it, and the text of the refusal; or None.

    `starts` has each window's first time. `window` and `series_time` have codes for the rows that are in a window.
    """
    # Two windows of one series that start together are *variants* of one forecast, such as with 1 and 2 years of
    # history. A *scattered* window has times that are not consecutive, as a fold of a shuffled split has.
    series_and_start = factorize(spans.series, factorize(starts))
    is_a_variant = keys.is_repeat(series_and_start)[window]
    bad_row = first_true(is_a_variant) if is_a_variant.any() else first_scattered(window, series_time)
    if bad_row is None:
        return None
    # Suggest `no_cutoff` only where it would work. If all of a series' windows start together, each then becomes a
    # series. If none overlap, the rows need no label. Any other table would be refused again, for repeated rows.
    are_all_variants = keys.count_distinct(series_and_start) == len(np.unique(spans.series))
    return bad_row, _out_of_sequence_fault(name, suggest_no_cutoff=are_all_variants or not do_overlap)
