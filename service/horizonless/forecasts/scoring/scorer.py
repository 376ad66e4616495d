"""Scores: a ratio that weighs series of any size alike, and totals in which the large ones count most."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize, or_null, rowwise
from horizonless.forecasts.combining.losses import RowLoss
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.learners.kernels.shared import HIT, SQUARE


class Score(NamedTuple):
    rows: int
    series: int
    mean_loss: float | None
    wape: float | None
    bias: float | None
    ratio: float | None


class Scorer:
    """Scores forecasts against the plain average on the same rows."""

    def __init__(self, panel: SortedPanel) -> None:
        self.panel = panel

    @cached_property
    def average_losses(self) -> Floats:
        return self.losses(self.panel.averages())

    def losses(self, forecasts: Floats) -> Floats:
        """NaN where there is no forecast or no outcome. A miss within rounding is a hit, and no divisor."""

        def of_some(forecasts: Floats, outcomes: Floats, levels: Floats) -> Floats:
            errors = forecasts - outcomes
            errors[abs(errors) <= HIT * abs(forecasts)] = 0.0
            return RowLoss(self.panel.loss.kind, levels).of(errors)

        return rowwise(of_some, forecasts, self.panel.outcomes, self.panel.loss.levels)

    def sums(self, scope: Ints, losses: Floats, counted: Flags) -> Floats:
        return np.bincount(scope, losses if counted.all() else np.where(counted, losses, 0.0)).astype(float)

    def ratios(self, scope: Ints, losses: Floats, divisors: Floats, counted: Flags) -> tuple[Floats, Floats]:
        """In each scope, of RMSE under square loss and else of mean loss, or NaN if both are 0; and its rows."""
        ours, theirs = (self.sums(scope, each, counted) for each in (losses, divisors))
        if self.panel.loss.kind == SQUARE:
            ours = np.sqrt(ours)
            theirs = np.sqrt(theirs)
        with np.errstate(all="ignore"):
            return ours / theirs, np.bincount(scope, None if counted.all() else counted).astype(float)

    def score(self, forecasts: Floats) -> Score:
        losses = self.losses(forecasts)
        series = self.panel.timeline.series
        counted = ~np.isnan(losses)
        ratios, sizes = by_series(*self.ratios(series, losses, self.average_losses, counted & self.panel.scored))
        rows = int(np.count_nonzero(counted))
        mean_loss = float(losses.sum() if rows == len(losses) else np.nansum(losses)) / rows if rows else None
        del losses
        return Score(rows, len(ratios), mean_loss, *self._wape_and_bias(forecasts, counted), mean_of(ratios, sizes))

    def _wape_and_bias(self, forecasts: Floats, counted: Flags) -> tuple[float | None, float | None]:
        """Quantiles are meant to miss, so they have neither."""
        outcomes = self.panel.outcomes if counted.all() else self.panel.outcomes[counted]
        errors = (forecasts if counted.all() else forecasts[counted]) - outcomes
        with np.errstate(all="ignore"):
            wape, bias = or_null(np.array([abs(errors).sum(), errors.sum()]) / abs(outcomes).sum())
        return (wape, bias) if self.panel.table.levels is None else (None, None)

    def by_lead(self, forecasts: Floats) -> list[tuple[int, int, float | None]]:
        """Each lead that has a scored row, with its rows and its ratio."""
        timeline = self.panel.timeline
        ahead = timeline.steps_ahead
        cell = timeline.cell if ahead is timeline.lead else factorize(factorize(ahead), timeline.series)
        ratios, sizes = self.ratios(cell, self.losses(forecasts), self.average_losses, self.panel.scored)
        lead_of_cell = np.empty(len(ratios), dtype=np.int64)
        lead_of_cell[cell] = ahead
        (leads, place) = np.unique(lead_of_cell, return_inverse=True)
        counts = ~np.isnan(ratios)
        ratios[counts] = capped(ratios[counts], place[counts])
        rows, says, totals = (np.bincount(place, x) for x in (sizes, sizes * counts, sizes * np.nan_to_num(ratios)))
        return [
            (lead, int(size), total / say if say else None)
            for lead, size, total, say in zip(leads.tolist(), rows, totals.tolist(), says.tolist(), strict=True)
            if size
        ]

    def share_at_or_below(self, quantiles: Floats) -> float | None:
        counted = int((self.panel.scored & ~np.isnan(quantiles)).sum())
        return int((self.panel.outcomes <= quantiles).sum()) / counted if counted else None

    def coverage_by_level(self, forecasts: Floats) -> list[tuple[float, float | None]]:
        levels, place = np.unique(self.panel.loss.levels, return_inverse=True)
        below = np.bincount(place, self.panel.outcomes <= forecasts)
        counted = np.bincount(place, self.panel.scored)
        return [
            (level, hits / count if count else None)
            for level, hits, count in zip(levels.tolist(), below.tolist(), counted.tolist(), strict=True)
        ]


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
