"""Scores: a ratio that weighs series of any size alike, and totals in which the large ones count most."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize, or_null, rowwise
from horizonless.forecasts.combining.losses import RowLoss
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.learners.kernels.shared import HIT, SQUARE

# A series' ratio counts as no more than this, even where its divisor is 0.
LARGEST_RATIO = 10.0
# Among fewer than ten series one often stands apart by chance, and among fewer than five none is an outlier.
_MANY_SERIES = 10
_SOME_SERIES = 5


class Score(NamedTuple):
    rows: int
    series: int
    mean_loss: float | None
    wape: float | None
    bias: float | None
    ratio: float | None


class Scorer:
    """Scores forecasts against the plain average on the same rows.

    Arguments are (rows,), in the panel's order. A `scope` gives each row a code from 0, such as that of its series, and
    a result by scope has an entry for each code.
    """

    def __init__(self, panel: SortedPanel) -> None:
        self.panel = panel

    @property
    def average_losses(self) -> Floats:
        return self._average[0]

    @property
    def average_score(self) -> Score:
        return self._average[1]

    @cached_property
    def _average(self) -> tuple[Floats, Score]:
        """Both at once, so that the plain average is computed once and need not be kept."""
        averages = self.panel.averages()
        losses = self.losses(averages)
        return losses, self._score(averages, losses, losses)

    def losses(self, forecasts: Floats) -> Floats:
        """NaN where there is no forecast or no outcome. A miss within rounding is 0, so that no ratio divides by it."""

        def of_some(forecasts: Floats, outcomes: Floats, levels: Floats) -> Floats:
            errors = forecasts - outcomes
            errors[abs(errors) <= HIT * abs(forecasts)] = 0.0
            return RowLoss(self.panel.loss.kind, levels).of(errors)

        return rowwise(of_some, forecasts, self.panel.outcomes, self.panel.loss.levels)

    def sums(self, scope: Ints, losses: Floats, counted: Flags) -> Floats:
        """The total in each scope, over the rows that are `counted`."""
        return np.bincount(scope, losses if counted.all() else np.where(counted, losses, 0.0)).astype(float)

    def ratios(self, scope: Ints, losses: Floats, divisors: Floats, counted: Flags) -> tuple[Floats, Floats]:
        """Each scope's ratio of `losses` to `divisors`, or NaN if both are 0; and its count of rows.

        Under square loss it is a ratio of RMSEs.
        """
        ours = self.sums(scope, losses, counted)
        theirs = self.sums(scope, divisors, counted)
        if self.panel.loss.kind == SQUARE:
            ours = np.sqrt(ours)
            theirs = np.sqrt(theirs)
        with np.errstate(all="ignore"):
            return ours / theirs, np.bincount(scope, None if counted.all() else counted).astype(float)

    def score(self, forecasts: Floats) -> Score:
        """The scores of one forecast for each row, over the rows that have both it and an outcome."""
        average_losses = self.average_losses
        return self._score(forecasts, self.losses(forecasts), average_losses)

    def _score(self, forecasts: Floats, losses: Floats, average_losses: Floats) -> Score:
        series = self.panel.timeline.series
        counted = ~np.isnan(losses)
        # An expert that is not blended may forecast a row that has no average. Only the ratio must leave that row out.
        ratios, sizes = by_series(*self.ratios(series, losses, average_losses, counted & self.panel.scored))
        rows = int(np.count_nonzero(counted))
        mean_loss = float(losses.sum() if rows == len(losses) else np.nansum(losses)) / rows if rows else None
        return Score(rows, len(ratios), mean_loss, *self._wape_and_bias(forecasts, counted), mean_of(ratios, sizes))

    def _wape_and_bias(self, forecasts: Floats, counted: Flags) -> tuple[float | None, float | None]:
        """Σ |error| / Σ |outcome|, and Σ error / Σ |outcome|. Quantiles are meant to miss, so they have neither."""
        outcomes = self.panel.outcomes if counted.all() else self.panel.outcomes[counted]
        errors = (forecasts if counted.all() else forecasts[counted]) - outcomes
        with np.errstate(all="ignore"):
            wape, bias = or_null(np.array([abs(errors).sum(), errors.sum()]) / abs(outcomes).sum())
        return (wape, bias) if self.panel.table.levels is None else (None, None)

    def by_lead(self, forecasts: Floats) -> list[tuple[int, int, float | None]]:
        """Each lead that has a scored row, with its rows and its ratio."""
        timeline = self.panel.timeline
        ahead = timeline.steps_ahead
        # The timeline's own pairs of series and lead serve, unless scores count leads in another way.
        series_lead = timeline.series_lead if ahead is timeline.lead else factorize(factorize(ahead), timeline.series)
        ratios, sizes = self.ratios(series_lead, self.losses(forecasts), self.average_losses, self.panel.scored)
        lead_of_scope = np.empty(len(ratios), dtype=np.int64)
        lead_of_scope[series_lead] = ahead
        leads, place = np.unique(lead_of_scope, return_inverse=True)
        has_a_ratio = ~np.isnan(ratios)
        ratios[has_a_ratio] = capped(ratios[has_a_ratio], place[has_a_ratio])
        row_counts = np.bincount(place, sizes)
        # A lead's ratio is the mean of its series' ratios, weighted by their rows.
        weights = np.bincount(place, sizes * has_a_ratio).tolist()
        totals = np.bincount(place, sizes * np.nan_to_num(ratios)).tolist()
        return [
            (lead, int(size), total / weight if weight else None)
            for lead, size, total, weight in zip(leads.tolist(), row_counts, totals, weights, strict=True)
            if size
        ]

    def share_at_or_below(self, quantiles: Floats) -> float | None:
        """How often the outcome was at or below its row's quantile. A calibrated quantile gives its own level."""
        # A row that is not scored, for lack of a point forecast, may still have a model's own quantile.
        counted = int((~np.isnan(self.panel.outcomes) & ~np.isnan(quantiles)).sum())
        return int((self.panel.outcomes <= quantiles).sum()) / counted if counted else None

    def coverage_by_level(self, forecasts: Floats) -> list[tuple[float, float | None]]:
        """For a table of quantiles: each level, and the share of its outcomes at or below the forecast."""
        levels, place = np.unique(self.panel.loss.levels, return_inverse=True)
        below = np.bincount(place, self.panel.outcomes <= forecasts)
        counted = np.bincount(place, self.panel.scored)
        return [
            (level, hits / count if count else None)
            for level, hits, count in zip(levels.tolist(), below.tolist(), counted.tolist(), strict=True)
        ]


def capped(ratios: Floats, scope: Ints) -> Floats:
    """Winsorises the ratios in each scope, so that no one series has much say. None may be NaN.

    With ten series or more, the highest may pass the second highest only by the span of all the rest, and likewise for
    the lowest. With five to nine, only the highest is limited, and it may pass twice the second highest by that span.
    """
    ratios = np.minimum(ratios, LARGEST_RATIO)
    counts = np.bincount(scope)
    if counts.max(initial=0) < _SOME_SERIES:
        return ratios
    # NaN is no limit.
    second_lowest = np.where(counts < _SOME_SERIES, np.nan, -_second_highest(-ratios, scope))
    second_highest = np.where(counts < _SOME_SERIES, np.nan, _second_highest(ratios, scope))
    span = second_highest - second_lowest
    is_many = counts >= _MANY_SERIES
    floor = np.where(is_many, second_lowest - span, 0.0)
    ceiling = np.where(is_many, 1, 2) * second_highest + span
    return np.fmin(np.fmax(ratios, floor[scope]), ceiling[scope])


def _second_highest(values: Floats, scope: Ints) -> Floats:
    """For each scope. It equals the highest if two are tied for that."""
    highest = np.full(scope.max() + 1, -np.inf)
    np.maximum.at(highest, scope, values)
    is_highest = values == highest[scope]
    second = np.full(len(highest), -np.inf)
    np.maximum.at(second, scope[~is_highest], values[~is_highest])
    return np.where(np.bincount(scope, is_highest) > 1, highest, second)


def by_series(ratios: Floats, row_counts: Floats) -> tuple[Floats, Floats]:
    """The capped ratios of the series whose ratio is not NaN, and their counts of rows."""
    has_a_ratio = ~np.isnan(ratios)
    one_scope = np.zeros(np.count_nonzero(has_a_ratio), dtype=np.int64)
    return capped(ratios[has_a_ratio], one_scope), row_counts[has_a_ratio]


def mean_of(ratios: Floats, row_counts: Floats) -> float | None:
    """The mean of the series' ratios, weighted by their rows. None if there is no series."""
    return float((ratios * row_counts).sum() / row_counts.sum()) if len(ratios) else None
