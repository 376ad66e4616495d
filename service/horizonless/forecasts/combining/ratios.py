"""One ratio from those of many series, in which no one row or series has much say."""

import numpy as np

from horizonless.common.arrays import Floats, Ints

# A series' ratio counts as no more than this, even where its divisor is 0.
MOST = 10.0
# Among fewer than ten series one often stands apart by chance, and among fewer than five none is an outlier.
_MANY_SERIES = 10
_SOME_SERIES = 5


def capped(ratios: Floats, scope: Ints) -> Floats:
    """Among many, the highest is no further from the next than the rest span, and nor is the lowest. None is NaN.

    Among some, the highest is no further than that from twice the next.
    """
    ratios = np.minimum(ratios, MOST)
    counts = np.bincount(scope)
    if counts.max(initial=0) < _SOME_SERIES:
        return ratios
    low, high = (np.where(counts < _SOME_SERIES, np.nan, x * _second_highest(x * ratios, scope)) for x in (-1, 1))
    is_many = counts >= _MANY_SERIES
    span = high - low
    least = (low - span) * is_many
    most = np.where(is_many, 1, 2) * high + span
    return np.fmin(np.fmax(ratios, least[scope]), most[scope])


def _second_highest(values: Floats, scope: Ints) -> Floats:
    highest, second = np.full((2, scope.max() + 1), -np.inf)
    np.maximum.at(highest, scope, values)
    is_highest = values == highest[scope]
    np.maximum.at(second, scope[~is_highest], values[~is_highest])
    return np.where(np.bincount(scope, is_highest) > 1, highest, second)


def by_series(ratios: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The capped ratios of the series that count, which are those that are not NaN, and their rows."""
    counts = ~np.isnan(ratios)
    return capped(ratios[counts], np.zeros(np.count_nonzero(counts), dtype=np.int64)), rows[counts]


def mean_of(ratios: Floats, rows: Floats) -> float | None:
    return float((ratios * rows).sum() / rows.sum()) if len(ratios) else None
