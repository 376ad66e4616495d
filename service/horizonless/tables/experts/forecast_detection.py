"""The one test of whether a column behaves like a forecast. It is made series by series, on the earliest rows.

In a series, a column *follows* the outcome if it is of the outcome's size, varies, and either moves with the outcome or
is about as near to it as the best column. It is *far* if nearly all its values lie well outside the outcomes' range.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize
from horizonless.tables.columns.keys import FEWEST_ROWS

# A guess reads no more times than this, so rows that are appended later cannot change it.
EARLIEST_TIMES = 200
# A sample has enough series for a vote. The more columns, the fewer rows, so that a wide table stays quick.
_MOST_SERIES = 50
_SAMPLE_CELLS = 100_000
_SAMPLE_ROWS = (400, 5000)
# Of a column that follows: its most bias as a share of the outcome, and its least correlation.
_MOST_BIAS = 0.5
_LEAST_CORRELATION = 0.5
# The mean of rare sales misses by up to twice what a column of zeros does.
_AS_NEAR = 2
# Outcomes' range is widened by this factor, and by this many of the best column's mean errors.
_WIDER = 2
_ERRORS = 3
# A forecast that is this many times the outcome, or as small a part of it, may be a slip of units.
_SLIP = 4
# A model that failed for a time has more than this share of its values in that range.
_NEARLY_NONE = 0.1
# The share of the votes that decides. A small feature is far only in series that are not small, so fewer do there.
_MOST = 0.5
_MANY = 0.25


class ColumnSample:
    """Columns beside the outcome, in some rows that are sorted by series and time."""

    def __init__(self, columns: Mapping[int, Floats], outcomes: Floats, series: Ints, times: Ints) -> None:
        self.columns = columns
        self.outcomes = outcomes
        self.series = series
        self.times = times
        # Short series are judged as one.
        self._series = factorize(
            np.where(np.bincount(series, ~np.isnan(outcomes))[series] < FEWEST_ROWS, 0, series + 1)
        )
        self._low, self._high = np.full((2, self._series.max() + 1), np.nan)
        np.fmin.at(self._low, self._series, outcomes)
        np.fmax.at(self._high, self._series, outcomes)
        self.spreads = self._means(abs(self._centred(outcomes)))[self._series]
        self._misses = {column: self._means(abs(values - outcomes)) for column, values in columns.items()}
        self._best = np.fmin.reduce([np.where(each > 0, each, np.nan) for each in self._misses.values()])

    def passes(self, column: int) -> bool:
        """Whether it follows the outcome in most series."""
        values, votes = self._votes(column)
        return bool(votes @ (self._follows(values) | self._moves_but_for_an_outage(values)) > _MOST * votes.sum())

    def fails(self, column: int) -> bool:
        """It neither passes nor fails if too few rows could show it."""
        return bool(self._votes(column)[1].sum() >= FEWEST_ROWS) and not self.passes(column)

    def is_near(self, column: int) -> bool:
        """Whether in most series it is about as near to the outcome as the best column is."""
        votes = np.bincount(self._series, ~np.isnan(self.columns[column] + self.outcomes))
        return bool(votes @ ~(self._misses[column] > _AS_NEAR * self._best) > _MOST * votes.sum())

    def is_as_near_as_naive(self, column: int) -> bool:
        """Whether in most series it is about as near to the outcome as the outcome of the time before is."""
        is_next = np.append(False, (np.diff(self.series) == 0) & (np.diff(self.times) > 0))
        naive = self._means(np.where(is_next, abs(np.diff(self.outcomes, prepend=np.nan)), np.nan))
        votes = np.bincount(self._series, ~np.isnan(self.columns[column] + self.outcomes))
        return bool(votes @ (self._misses[column] <= _AS_NEAR * naive) > _MOST * votes.sum())

    def is_far(self, column: int) -> bool:
        values, votes = self._votes(column)
        is_far = self._is_far(values) & (self._misses[column] > self._best)
        return bool(votes @ is_far > _MANY * votes.sum() and votes.sum() >= FEWEST_ROWS)

    def _votes(self, column: int) -> tuple[Floats, Floats]:
        """Its values that have an outcome; and how many of those each series has, unless its outcomes are all equal."""
        values = np.where(np.isnan(self.outcomes), np.nan, self.columns[column])
        return values, np.bincount(self._series, ~np.isnan(values)) * (self._high > self._low)

    def _moves_but_for_an_outage(self, values: Floats) -> Flags:
        """A feed that sent zeros, or was in other units, for under half the rows is still a model."""
        is_sound = (values <= _SLIP * self.outcomes) & (_SLIP * values >= self.outcomes)
        is_mostly_sound = self._means(np.where(np.isnan(values), np.nan, is_sound)) > _MOST
        return is_mostly_sound & self._follows(np.where(is_sound, values, np.nan), may_be_only_near=False)

    def _follows(self, values: Floats, may_be_only_near: bool = True) -> Flags:
        # One slip must not hide a good model, so it counts as no further out than the range is wide.
        low = (2 * self._low - self._high)[self._series]
        high = (2 * self._high - self._low)[self._series]
        values, outcomes = values.clip(low, high), np.where(np.isnan(values), np.nan, self.outcomes)
        ours = self._centred(values)
        theirs = self._centred(outcomes)
        variance = self._means(ours**2)
        errors = values - outcomes
        moves = self._means(ours * theirs) > _LEAST_CORRELATION * np.sqrt(variance * self._means(theirs**2))
        is_near = ~(self._means(abs(errors)) > _AS_NEAR * self._best)
        is_of_its_size = abs(self._means(errors)) <= _MOST_BIAS * self._means(abs(outcomes))
        varies = variance > (1e-9 * (self._high - self._low)) ** 2
        return np.asarray(is_of_its_size & varies & (moves | (is_near & may_be_only_near)))

    def _is_far(self, values: Floats) -> Flags:
        low = np.fmin(self._low / _WIDER, self._low * _WIDER)
        high = np.fmax(self._high / _WIDER, self._high * _WIDER)
        # Small features lie near 0, so errors widen the range towards 0 only if it holds 0 already.
        low = np.where(self._low > 0, low, np.fmin(low, self._low - _ERRORS * self._best))
        high = np.where(self._high < 0, high, np.fmax(high, self._high + _ERRORS * self._best))
        is_inside = (values >= low[self._series]) & (values <= high[self._series])
        # A zero may be a baseline, or a feed that failed.
        return self._means(np.where(np.isnan(values) | (values == 0), np.nan, is_inside)) < _NEARLY_NONE

    def _centred(self, values: Floats) -> Floats:
        return values - self._means(values)[self._series]

    def _means(self, values: Floats) -> Floats:
        """Of each series, and NaN for one with no value."""
        is_given = ~np.isnan(values)
        return np.bincount(self._series, np.where(is_given, values, 0)) / np.bincount(self._series, is_given)


def samples(
    columns: Mapping[int, Floats], outcomes: Floats, series: Ints, times: Ints
) -> Iterator[tuple[ColumnSample, list[int]]]:
    """Each with the columns to judge on it. One that starts late is judged on the first span of times that has it.

    `times` are ranks.
    """
    spans = times // EARLIEST_TIMES
    starting = defaultdict(list)
    first = _rows(spans == 0, series, times, len(columns))
    for column, values in columns.items():
        is_early = np.isfinite(values[first] + outcomes[first]).sum() >= FEWEST_ROWS
        counts = np.array([FEWEST_ROWS]) if is_early else np.bincount(spans, np.isfinite(values + outcomes))
        starting[(counts >= FEWEST_ROWS).argmax()].append(column)
    for span, judged in starting.items():
        rows = _rows(spans == span, series, times, len(columns)) if span else first
        sampled = {column: values[rows] for column, values in columns.items()}
        yield ColumnSample(sampled, outcomes[rows], factorize(series[rows]), times[rows]), judged


def _rows(is_wanted: Flags, series: Ints, times: Ints, width: int) -> Ints:
    """Spread over the series and their times."""
    rows = np.flatnonzero(is_wanted)
    most = int(np.clip(_SAMPLE_CELLS / max(width, 1), *_SAMPLE_ROWS))
    if len(rows) > most:
        codes = factorize(series[rows])
        rows = rows[codes % (1 + min(codes.max() // _MOST_SERIES, len(rows) // most)) == 0]
    rows = rows[np.lexsort((times[rows], series[rows]))]
    # At uneven steps, so as not to fall in with a season.
    steps = np.arange(most)
    return rows if len(rows) <= most else rows[(steps * len(rows) + steps**3 % len(rows)) // most]
