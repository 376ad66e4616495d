"""Scores that weigh every series alike: a ratio for each, and then the mean of those."""

from typing import NamedTuple

import numpy as np

from horizonless.arrays import Flags, Floats, Ints
from horizonless.combining.arranged import Arranged
from horizonless.learners.kernels.shared import HIT, SQUARE


class Score(NamedTuple):
    rows: int
    mean_loss: float | None
    ratio: float | None


class Scorer:
    """Scores forecasts against the plain average on the same rows."""

    def __init__(self, rows: Arranged) -> None:
        self.rows = rows
        self.averages = rows.averages()
        self.average_losses = self.losses(self.averages)

    def losses(self, forecasts: Floats) -> Floats:
        """NaN where there is no forecast or no outcome. A miss within rounding is a hit, and no divisor."""
        errors = forecasts - self.rows.outcomes
        errors[abs(errors) <= HIT * abs(forecasts)] = 0.0
        return self.rows.loss.of(errors)

    def sums(self, scope: Ints, losses: Floats, counted: Flags) -> Floats:
        sums: Floats = np.bincount(scope, losses if counted.all() else np.where(counted, losses, 0.0)).astype(float)
        return sums

    def ratios(self, sums: Floats, divisors: Floats) -> Floats:
        """Of RMSE under square loss, and else of mean loss. NaN where the divisor is 0."""
        if self.rows.loss.kind == SQUARE:
            sums, divisors = np.sqrt(sums), np.sqrt(divisors)
        with np.errstate(all="ignore"):
            ratios = sums / divisors
        return np.where(np.isfinite(ratios), ratios, np.nan)

    def score(self, forecasts: Floats) -> Score:
        losses, series = self.losses(forecasts), self.rows.timeline.series
        counted = ~np.isnan(losses)
        compared, rows = counted & self.rows.scored, int(counted.sum())
        ratios = self.ratios(self.sums(series, losses, compared), self.sums(series, self.average_losses, compared))
        return Score(rows, float(losses.sum(where=counted)) / rows if rows else None, mean_of(ratios))

    def by_lead(self, forecasts: Floats) -> list[tuple[int, int, float | None]]:
        """Each lead that has a scored row, with its rows and its ratio."""
        timeline, scored = self.rows.timeline, self.rows.scored
        ratios = self.ratios(
            *(self.sums(timeline.cell, losses, scored) for losses in (self.losses(forecasts), self.average_losses))
        )
        lead_of_cell = np.empty(len(ratios), dtype=np.int64)
        lead_of_cell[timeline.cell] = timeline.lead
        leads, place = np.unique(lead_of_cell, return_inverse=True)
        rows = np.bincount(place, np.bincount(timeline.cell, scored))
        totals, counts = np.bincount(place, np.nan_to_num(ratios)), np.bincount(place, ~np.isnan(ratios))
        return [
            (lead, int(size), total / count if count else None)
            for lead, size, total, count in zip(leads.tolist(), rows, totals.tolist(), counts.tolist(), strict=True)
            if size
        ]

    def share_at_or_below(self, quantiles: Floats) -> float | None:
        counted = int((self.rows.scored & ~np.isnan(quantiles)).sum())
        return int((self.rows.outcomes <= quantiles).sum()) / counted if counted else None

    def coverage_by_level(self, forecasts: Floats) -> list[tuple[float, float | None]]:
        levels, place = np.unique(self.rows.loss.levels, return_inverse=True)
        below, counted = np.bincount(place, self.rows.outcomes <= forecasts), np.bincount(place, self.rows.scored)
        return [
            (level, hits / count if count else None)
            for level, hits, count in zip(levels.tolist(), below.tolist(), counted.tolist(), strict=True)
        ]


def mean_of(ratios: Floats) -> float | None:
    known = ratios[~np.isnan(ratios)]
    return float((known / len(known)).sum()) if len(known) else None
