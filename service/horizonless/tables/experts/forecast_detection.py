"""The one test of whether a column behaves like a forecast. It is made series by series, on the earliest rows.

In one series, a column *follows* the outcome if it has about the outcome's size, varies, and is either correlated with
the outcome or about as accurate as the best column. A column *passes* the test if it follows the outcome in most
series. It is *far* if nearly all its values lie well outside the outcomes' range.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize
from horizonless.tables.columns.keys import FEWEST_ROWS

# A guess reads only this many times, so rows that are appended later cannot change it.
EARLIEST_TIMES = 200
# A sample that is too large drops whole series, but keeps at least about this many, which is enough for a vote.
_ENOUGH_SERIES = 50
# A sample has about this many cells, so that a wide table stays quick, but its number of rows stays in this range.
_SAMPLE_CELLS = 100_000
_SAMPLE_ROWS = (400, 5000)
# To follow the outcome, a column's bias must be at most this share of the outcomes' mean size. It counts as correlated
# above this correlation.
_MOST_BIAS = 0.5
_LEAST_CORRELATION = 0.5
# A column is about as near to the outcome as another if its mean absolute error is at most this multiple of the
# other's. For rare sales, the true mean has up to twice the error of a column of zeros.
AS_NEAR = 2
# To test for far values, the ends of the outcomes' range are moved outwards by this factor, or by this multiple of the
# best column's mean absolute error if that is further.
_RANGE_FACTOR = 2
_RANGE_ERRORS = 3
# A value that is over this many times the outcome, or as many times smaller, is taken for a fault in the feed.
_FAULT_RATIO = 4
# A far column has under this share of its values in the widened range. A model that failed for a time has more.
_NEARLY_NONE = 0.1
# The shares of the votes that decide. Most tests need a majority. A smaller share makes a column far, since a feature
# with small values is far only from the large series.
_MAJORITY = 0.5
_FAR_SHARE = 0.25
# A column counts as constant if its standard deviation is under this share of the outcomes' range.
_ROUNDING_NOISE = 1e-9


class ColumnSample:
    """A sample of the candidate columns beside the outcome, with the tests that compare them.

    The rows are sorted by series and time. Each array that is passed in is (rows,): `series` has codes, and `times` has
    ranks. A test is made in each series, and then the series vote. A *voter* is one series, except that all the series
    with too few outcomes form a single voter. It has one vote for each of its rows that has both a value and an
    outcome.
    """

    def __init__(self, columns: Mapping[int, Floats], outcomes: Floats, series: Ints, times: Ints) -> None:
        self.columns = columns
        self.outcomes = outcomes
        self.series = series
        self.times = times
        # (rows,): each row's voter.
        is_short = np.bincount(series, ~np.isnan(outcomes))[series] < FEWEST_ROWS
        self._voter = factorize(np.where(is_short, 0, series + 1))
        # (voters,): the range of the outcomes.
        self._low = np.full(self._voter.max() + 1, np.nan)
        self._high = self._low.copy()
        np.fmin.at(self._low, self._voter, outcomes)
        np.fmax.at(self._high, self._voter, outcomes)
        # (rows,): the mean absolute deviation of the outcomes of the row's voter.
        self.spreads = self._means(abs(self._centred(outcomes)))[self._voter]
        # (voters,): each column's mean absolute error, and the least of those. A copy of the outcome does not count.
        self._errors = {column: self._means(abs(values - outcomes)) for column, values in columns.items()}
        self._best_error = np.fmin.reduce([np.where(errors > 0, errors, np.nan) for errors in self._errors.values()])

    def passes(self, column: int) -> bool:
        """Whether the column follows the outcome in most series."""
        values = self._scored_values(column)
        follows = self._follows(values) | self._follows_but_for_an_outage(values)
        return _wins(follows, self._votes(values), _MAJORITY)

    def fails(self, column: int) -> bool:
        """Whether the column does not pass, though it has enough rows. With too few, it neither passes nor fails."""
        return bool(self._votes(self._scored_values(column)).sum() >= FEWEST_ROWS) and not self.passes(column)

    def is_near(self, column: int) -> bool:
        """Whether in most series the column is about as near to the outcome as the best column is."""
        is_much_worse = self._errors[column] > AS_NEAR * self._best_error
        return _wins(~is_much_worse, self._scored_rows(column), _MAJORITY)

    def is_as_near_as_naive(self, column: int) -> bool:
        """Whether in most series the column is about as near to the outcome as the previous outcome is."""
        has_previous = np.append(False, (np.diff(self.series) == 0) & (np.diff(self.times) > 0))
        changes = abs(np.diff(self.outcomes, prepend=np.nan))
        naive_error = self._means(np.where(has_previous, changes, np.nan))
        return _wins(self._errors[column] <= AS_NEAR * naive_error, self._scored_rows(column), _MAJORITY)

    def is_far(self, column: int) -> bool:
        """Whether in many series the column lies well outside the outcomes' range, and is not the best column."""
        values = self._scored_values(column)
        votes = self._votes(values)
        is_far = self._is_out_of_range(values) & (self._errors[column] > self._best_error)
        return _wins(is_far, votes, _FAR_SHARE) and bool(votes.sum() >= FEWEST_ROWS)

    def _scored_values(self, column: int) -> Floats:
        """(rows,): the column's values, with NaN in the rows that have no outcome."""
        return np.where(np.isnan(self.outcomes), np.nan, self.columns[column])

    def _scored_rows(self, column: int) -> Floats:
        """(voters,): how many rows have both a value and an outcome."""
        return np.bincount(self._voter, ~np.isnan(self.columns[column] + self.outcomes)).astype(float)

    def _votes(self, values: Floats) -> Floats:
        """(voters,): how many of the values, (rows,), each voter has. It is 0 if the outcomes never change."""
        return np.where(self._high > self._low, np.bincount(self._voter, ~np.isnan(values)), 0)

    def _follows_but_for_an_outage(self, values: Floats) -> Flags:
        """(voters,): whether the values, (rows,), follow the outcome once the faulty ones are left out.

        A feed that sent zeros or other units in under half the rows is still a model. Its other values must be
        correlated with the outcome. That they are near to it shows nothing, since they were chosen for being near.
        """
        is_sound = (values <= _FAULT_RATIO * self.outcomes) & (_FAULT_RATIO * values >= self.outcomes)
        is_mostly_sound = self._means(np.where(np.isnan(values), np.nan, is_sound)) > _MAJORITY
        return is_mostly_sound & self._follows(np.where(is_sound, values, np.nan), may_be_only_near=False)

    def _follows(self, values: Floats, may_be_only_near: bool = True) -> Flags:
        """(voters,): whether the values, (rows,), vary, have little bias, and track the outcome.

        They track the outcome if they are correlated with it. With `may_be_only_near`, it is also enough that they are
        about as near to the outcome as the best column is.
        """
        # Clip the values at one range beyond the outcomes' range, so that a single outlier does not hide a good model.
        low = (2 * self._low - self._high)[self._voter]
        high = (2 * self._high - self._low)[self._voter]
        values = values.clip(low, high)
        outcomes = np.where(np.isnan(values), np.nan, self.outcomes)
        centred_values = self._centred(values)
        centred_outcomes = self._centred(outcomes)
        variance = self._means(centred_values**2)
        covariance = self._means(centred_values * centred_outcomes)
        is_correlated = covariance > _LEAST_CORRELATION * np.sqrt(variance * self._means(centred_outcomes**2))
        errors = values - outcomes
        is_near = ~(self._means(abs(errors)) > AS_NEAR * self._best_error)
        has_little_bias = abs(self._means(errors)) <= _MOST_BIAS * self._means(abs(outcomes))
        varies = variance > (_ROUNDING_NOISE * (self._high - self._low)) ** 2
        tracks = is_correlated | is_near if may_be_only_near else is_correlated
        return has_little_bias & varies & tracks

    def _is_out_of_range(self, values: Floats) -> Flags:
        """(voters,): whether nearly all the values, (rows,), lie outside the outcomes' widened range."""
        low = np.fmin(self._low / _RANGE_FACTOR, self._low * _RANGE_FACTOR)
        high = np.fmax(self._high / _RANGE_FACTOR, self._high * _RANGE_FACTOR)
        # Features often have values near 0. So the errors may not widen the range towards 0, unless it holds 0 already.
        low = np.where(self._low > 0, low, np.fmin(low, self._low - _RANGE_ERRORS * self._best_error))
        high = np.where(self._high < 0, high, np.fmax(high, self._high + _RANGE_ERRORS * self._best_error))
        is_inside = (values >= low[self._voter]) & (values <= high[self._voter])
        # Zeros do not count, since they may be a baseline, or a feed that failed.
        return self._means(np.where(np.isnan(values) | (values == 0), np.nan, is_inside)) < _NEARLY_NONE

    def _centred(self, values: Floats) -> Floats:
        """(rows,): the values less their voter's mean."""
        return values - self._means(values)[self._voter]

    def _means(self, values: Floats) -> Floats:
        """(voters,): the mean of each voter's values, and NaN for one with none."""
        is_given = ~np.isnan(values)
        return np.bincount(self._voter, np.where(is_given, values, 0)) / np.bincount(self._voter, is_given)


def _wins(in_favour: Flags, votes: Floats, share: float) -> bool:
    """Whether the series that are in favour have more than that share of the votes. Both arrays are (voters,)."""
    return bool(votes @ in_favour > share * votes.sum())


def samples(
    columns: Mapping[int, Floats], outcomes: Floats, series: Ints, times: Ints
) -> Iterator[tuple[ColumnSample, list[int]]]:
    """Yield samples of the table, each with the columns to judge on it. All arrays are (rows,), and `times` are ranks.

    Time is cut into spans of `EARLIEST_TIMES`. A column is judged on the first span in which it has enough rows with
    outcomes. That is the first span for most columns, and a later one for a model that started late.
    """
    span_of_row = times // EARLIEST_TIMES
    earliest = _sampled_rows(span_of_row == 0, series, times, len(columns))
    columns_by_span = defaultdict(list)
    for column, values in columns.items():
        if np.isfinite(values[earliest] + outcomes[earliest]).sum() >= FEWEST_ROWS:
            span = 0
        else:
            rows_by_span = np.bincount(span_of_row, np.isfinite(values + outcomes))
            span = int((rows_by_span >= FEWEST_ROWS).argmax())
        columns_by_span[span].append(column)
    for span, judged in columns_by_span.items():
        rows = earliest if span == 0 else _sampled_rows(span_of_row == span, series, times, len(columns))
        sampled = {column: values[rows] for column, values in columns.items()}
        yield ColumnSample(sampled, outcomes[rows], factorize(series[rows]), times[rows]), judged


def _sampled_rows(is_wanted: Flags, series: Ints, times: Ints, width: int) -> Ints:
    """Choose some of the wanted rows, and return their indexes sorted by series and time.

    The arrays are (rows,). `width` is the number of columns, and a wider table gets fewer rows.
    """
    rows = np.flatnonzero(is_wanted)
    size = int(np.clip(_SAMPLE_CELLS / max(width, 1), *_SAMPLE_ROWS))
    if len(rows) > size:
        # Drop whole series first, since each test needs many rows of one series.
        codes = factorize(series[rows])
        every = 1 + min(codes.max() // _ENOUGH_SERIES, len(rows) // size)
        rows = rows[codes % every == 0]
    rows = rows[np.lexsort((times[rows], series[rows]))]
    if len(rows) <= size:
        return rows
    # Cut the rows into `size` equal stretches, and take one row from each. The offset varies from stretch to stretch,
    # so that the sample does not fall in step with a season.
    stretch = np.arange(size)
    jitter = stretch**3 % len(rows)
    return rows[(stretch * len(rows) + jitter) // size]
