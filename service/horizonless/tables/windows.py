"""A column that numbers a backtest's windows. Each window was forecast at the last time before it."""

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize, factorize_times, first_rows, first_true, least_in_scope
from horizonless.common.errors import quote
from horizonless.common.messages import advice
from horizonless.tables import keys, leads, names
from horizonless.tables.files.numbers import missing
from horizonless.tables.forecast_table import Instants
from horizonless.tables.reader import Reader
from horizonless.tables.stack import Stack

# A window may lack some rows. Folds that were drawn at random, or in turns, span twice their times or more.
_WIDEST = 1.5
# Up to this share of the rows may be in windows that lack more.
_MANY = 0.25


def numbers_windows(reader: Reader, column: int) -> bool:
    """A `window` of 28 in every row is a model's parameter."""
    if not names.is_a_window(reader.header[column]) or 2 * reader.distinct(column) > len(reader):
        return False
    numbers = window_numbers(reader, reader.header[column])
    numbers, sizes = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if "split" in names.words(reader.header[column]) and len(sizes) > 1 and sizes.max() > _WIDEST * np.sort(sizes)[-2]:
        # One into training and test.
        return False
    return len(numbers) > 0 and not (numbers % 1).any() and (len(numbers) > 1 or numbers[0] <= 1)


def window_numbers(reader: Reader, name: str) -> Floats:
    """NaN for a row in no window. Labels such as A and B are numbered, and the future's are windows of their own."""
    if not (columns := reader.raw.named(name)):
        return np.full(len(reader), np.nan)
    numbers = leads.leads_in(reader, columns[0])
    if reader.plain(columns[0]) is not None or "split" in names.words(name) or reader.distinct(columns[0]) == 1:
        return numbers
    is_missing = missing(reader.raw.columns[columns[0]])
    # A few labels may hold a number by chance, as hashes do. One that holds none may be the future's.
    labels = reader.distinct(columns[0]) - int(is_missing.any())
    if len(np.unique(numbers[~np.isnan(numbers)])) >= max(labels - 1, 1):
        return numbers
    codes = -1.0 - reader.codes(columns[0]) if reader.is_future else reader.codes(columns[0])
    return np.where(is_missing, np.nan, codes)


def first_scattered(window: Ints, place: Ints) -> int | None:
    """The first row of a window that is far from a run of consecutive places, if many windows are."""
    first = least_in_scope(place, window)
    last = -least_in_scope(-place, window)
    sizes = np.bincount(window[first_rows(factorize(window, place))])[window]
    is_scattered = last - first + 1 > _WIDEST * sizes
    return first_true(is_scattered) if is_scattered.mean() > _MANY else None


def window_cutoffs(stack: Stack, name: str, numbers: Floats, times: Instants, series: Ints) -> Instants:
    """`numbers` has NaN for a row in no window, which then has no cutoff."""
    rows = np.flatnonzero(~np.isnan(numbers))
    time = factorize_times(times.values)
    number = keys.coded(numbers[rows])
    window = factorize(series[rows], number)
    place = factorize(series, time)[rows]
    # Two windows of one series that start together are variants of a forecast, such as by the length of its history.
    is_a_variant = least_in_scope(window, factorize(least_in_scope(place, window))) != window
    row = first_true(is_a_variant) if is_a_variant.any() else first_scattered(window, place)
    if row is not None:
        raise stack.refusal(
            int(rows[row]),
            f"{quote(name)} is taken for a backtest's windows, which follow each other in time, and this one does not. "
            + advice(
                "Add any rows that it lacks, or add a column of cutoffs and name it with {cutoff}. If each row was "
                "forecast one step ahead, say {no_cutoff}."
            ),
        )
    # A series that starts late was still forecast with the others, whose window ends when its own does.
    starts = least_in_scope(time[rows], factorize(number, -least_in_scope(-time[rows], window)))
    known = times.values[first_rows(time)]
    cutoffs = np.zeros_like(times.values)
    cutoffs[rows] = np.append(known[0] - 1, known)[starts]
    return Instants(cutoffs, ~np.isnan(numbers), times.calendar, are_windows=True)
