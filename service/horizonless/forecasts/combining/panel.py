"""A table's numbers in the order of issue, as the layers and the scores read them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from horizonless.common.arrays import (
    Flags,
    Floats,
    Ints,
    are_greatest,
    chunks,
    factorize,
    row_medians,
    row_sums,
    rowwise,
)
from horizonless.common.names import ordered
from horizonless.common.threads import parallel_map
from horizonless.forecasts.combining.losses import RowLoss, row_loss
from horizonless.forecasts.combining.options import CombineOptions
from horizonless.forecasts.combining.timeline import Timeline
from horizonless.tables.forecast_table import ForecastTable, OwnQuantile

# No prior counts as less than this share of the largest, so that a product with it stays above 0.
_LEAST_PRIOR = 1e-100
# Columns are fetched one by one, so a chunk of a wide table must still have many rows.
_WIDEST_CHUNK = 64


@dataclass(frozen=True)
class SortedPanel:
    table: ForecastTable
    options: CombineOptions
    timeline: Timeline

    @cached_property
    def blended(self) -> list[str]:
        """The experts whose prior is above 0."""
        return ordered(name for name in self.table.experts if self.options.prior.get(name, 1))

    @cached_property
    def own_quantiles(self) -> list[OwnQuantile]:
        return [each for each in self.table.own_quantiles if each.owner is None or each.owner in self.blended]

    @cached_property
    def prior(self) -> Floats | None:
        prior = np.array([self.options.prior.get(name, 1.0) for name in self.blended])
        return None if prior.min() == prior.max() else np.maximum(prior / prior.max(), _LEAST_PRIOR)

    @cached_property
    def forecasts(self) -> Floats:
        """Of the blended experts."""
        columns = list(map(self.table.forecasts, self.blended))
        source = self.timeline.source
        forecasts = np.empty((len(source), len(columns)))

        def fill(rows: slice) -> None:
            forecasts[rows] = np.array([column.take(source[rows]) for column in columns]).T

        parallel_map(fill, list(chunks(len(source), min(len(columns), _WIDEST_CHUNK))), len(source))
        return forecasts

    @cached_property
    def outcomes(self) -> Floats:
        return self.table.outcomes[self.timeline.source]

    @cached_property
    def medians(self) -> Floats:
        return rowwise(row_medians, self.forecasts)

    @cached_property
    def scored(self) -> Flags:
        return ~np.isnan(self.medians) & ~np.isnan(self.outcomes)

    @cached_property
    def loss(self) -> RowLoss:
        levels = None if self.table.levels is None else self.table.levels[self.timeline.source]
        return row_loss(self.options.loss, levels, len(self.table))

    @cached_property
    def latest_updates(self) -> Ints:
        """For each row, the last update in which its series has an outcome; or else its group; or −1."""
        timeline = self.timeline
        has_outcome = ~np.isnan(self.outcomes)
        found = np.full(len(self.table), -1)
        for scope in (timeline.group, timeline.series):
            latest = np.full(scope.max() + 1, -1)
            np.maximum.at(latest, scope[has_outcome], timeline.update[has_outcome])
            found = np.where(latest[scope] >= 0, latest[scope], found)
        return found

    @cached_property
    def upcoming(self) -> Ints:
        """The rows to be acted on: past their series' last outcome, and from the latest cutoff for their time."""
        timeline = self.timeline
        rows = np.flatnonzero(np.isnan(self.outcomes))
        if not len(rows) or not len(rows := rows[timeline.update[rows] > self.latest_updates[rows]]):
            return rows
        when = factorize(timeline.series[rows], timeline.update[rows])
        current: Ints = rows[are_greatest(timeline.cutoff[rows], when)]
        return current[~self._are_left_behind(current)]

    def _are_left_behind(self, rows: Ints) -> Flags:
        """Those of a series that has ended: its group has had their outcomes, and is now mostly at a later cutoff.

        Where each series ends at a time of its own, the latest cutoff is not the commonest.
        """
        timeline = self.timeline
        has_outcome = ~np.isnan(self.outcomes)
        group = timeline.group[rows]
        cutoff = timeline.cutoff[rows]
        sizes = np.bincount(issue := factorize(group, cutoff))[issue]
        last_update, latest, at_latest, at_others = np.full((4, timeline.group[-1] + 1), -1)
        np.maximum.at(last_update, timeline.group[has_outcome], timeline.update[has_outcome])
        np.maximum.at(latest, group, cutoff)
        np.maximum.at(at_latest, group, sizes * (is_latest := cutoff == latest[group]))
        np.maximum.at(at_others, group, sizes * (is_past := ~is_latest & (timeline.update[rows] <= last_update[group])))
        return is_past & (at_latest > at_others)[group]

    def stale(self, updates: int) -> Ints:
        """The upcoming rows that could have used so many more updates, had their series' outcomes gone on."""
        if not len(rows := self.upcoming):
            return rows
        latest = self.latest_updates[rows]
        return rows[(latest >= 0) & (self.timeline.known[rows] > latest + updates)]

    def updates_known(self) -> Ints:
        """How many updates with something in them each row may use."""
        timeline = self.timeline
        before = np.append(0, (np.bincount(timeline.update, self.scored) > 0).cumsum())
        first_of_group = timeline.known[np.searchsorted(timeline.group, np.arange(timeline.group[-1] + 1))]
        return before[timeline.known] - before[first_of_group][timeline.group]

    def averages(self) -> Floats:
        return rowwise(_averages, self.forecasts, self.medians)

    def expert(self, name: str) -> Floats:
        return self.table.forecasts(name).take(self.timeline.source)

    def as_sent(self, values: Floats) -> Floats:
        """Rows in the order of the table."""
        restored = np.empty_like(values)
        restored[self.timeline.source] = values
        return restored


def _averages(forecasts: Floats, medians: Floats) -> Floats:
    """Measured from the median, so that equal forecasts average to exactly themselves."""
    present = ~np.isnan(forecasts)
    deviations = np.where(present, forecasts - medians[:, None], 0.0)
    return medians + row_sums(deviations) / np.maximum(row_sums(present), 1)
