"""A table's numbers in the order of prediction, as the layers and the scores read them."""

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
    greatest_by_scope,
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
    """Arrays have the rows on their first axis, in the order of `timeline`. NaN is an absent value."""

    table: ForecastTable
    options: CombineOptions
    timeline: Timeline

    @cached_property
    def blended(self) -> list[str]:
        """The experts whose prior is above 0."""
        return ordered(name for name in self.table.experts if self.options.prior.get(name, 1))

    @cached_property
    def own_quantiles(self) -> list[OwnQuantile]:
        return [column for column in self.table.own_quantiles if column.owner is None or column.owner in self.blended]

    @cached_property
    def prior(self) -> Floats | None:
        """For each blended expert, with the largest at 1. None if all are equal."""
        prior = np.array([self.options.prior.get(name, 1.0) for name in self.blended])
        return None if prior.min() == prior.max() else np.maximum(prior / prior.max(), _LEAST_PRIOR)

    @cached_property
    def forecasts(self) -> Floats:
        """Of shape (rows, blended experts)."""
        columns = list(map(self.table.forecasts, self.blended))
        source = self.timeline.source
        forecasts = np.empty((len(source), len(columns)))

        def fill(rows: slice) -> None:
            forecasts[rows] = np.array([column.take(source[rows]) for column in columns]).T

        parallel_map(fill, list(chunks(len(source), min(len(columns), _WIDEST_CHUNK))), len(source))
        return forecasts

    @cached_property
    def outcomes(self) -> Floats:
        """NaN where the outcome is not known."""
        return self.table.outcomes[self.timeline.source]

    @cached_property
    def medians(self) -> Floats:
        return rowwise(row_medians, self.forecasts)

    @cached_property
    def scored(self) -> Flags:
        """The rows that have an outcome and a forecast."""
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
            latest = greatest_by_scope(timeline.update[has_outcome], scope[has_outcome], scope.max() + 1)
            found = np.where(latest[scope] >= 0, latest[scope], found)
        return found

    @cached_property
    def upcoming(self) -> Ints:
        """The rows to be acted on: past their series' last outcome, and from the latest cutoff for their time."""
        timeline = self.timeline
        rows = np.flatnonzero(np.isnan(self.outcomes))
        if len(rows):
            rows = rows[timeline.update[rows] > self.latest_updates[rows]]
        if not len(rows):
            return rows
        series_time = factorize(timeline.series[rows], timeline.update[rows])
        rows = rows[are_greatest(timeline.cutoff[rows], series_time)]
        return rows[~self._have_ended(rows)]

    def _have_ended(self, rows: Ints) -> Flags:
        """Which of those rows are the last forecasts of a series that has ended, such as a delisted product.

        Such a row is from an earlier cutoff than its group's latest, and about a time for which the group has had
        outcomes. But if each series ends at a time of its own, nearly all rows look like that. So the test applies only
        where the latest cutoff has more of these rows than any such earlier one.
        """
        timeline = self.timeline
        has_outcome = ~np.isnan(self.outcomes)
        group = timeline.group[rows]
        cutoff = timeline.cutoff[rows]

        def greatest_in_group(values: Ints, groups: Ints) -> Ints:
            """For each of the `rows`, the greatest of the values whose entry in `groups` is that row's group."""
            return greatest_by_scope(values, groups, timeline.group[-1] + 1)[group]

        last_update = greatest_in_group(timeline.update[has_outcome], timeline.group[has_outcome])
        is_latest = cutoff == greatest_in_group(cutoff, group)
        is_past = ~is_latest & (timeline.update[rows] <= last_update)
        group_cutoff = factorize(group, cutoff)
        sizes = np.bincount(group_cutoff)[group_cutoff]
        latest_is_commonest = greatest_in_group(sizes * is_latest, group) > greatest_in_group(sizes * is_past, group)
        return is_past & latest_is_commonest

    def stale(self, updates: int) -> Ints:
        """The upcoming rows whose series has no outcome in at least the last so many updates before their cutoff.

        A series that has never had an outcome is judged by those of its group.
        """
        rows = self.upcoming
        if not len(rows):
            return rows
        latest = self.latest_updates[rows]
        return rows[(latest >= 0) & (self.timeline.known[rows] > latest + updates)]

    def updates_known(self) -> Ints:
        """How many of its group's updates each row may use, counting only those with a scored row."""
        timeline = self.timeline
        has_a_scored_row = np.bincount(timeline.update, self.scored) > 0
        scored_before = np.append(0, has_a_scored_row.cumsum())
        first_rows_of_groups = np.searchsorted(timeline.group, np.arange(timeline.group[-1] + 1))
        # A group's first row knows none of its own updates, so its `known` is the group's first.
        first_updates = timeline.known[first_rows_of_groups]
        return scored_before[timeline.known] - scored_before[first_updates][timeline.group]

    def averages(self) -> Floats:
        """The plain average of the forecasts that are present in each row."""
        return rowwise(_averages, self.forecasts, self.medians)

    def expert(self, name: str) -> Floats:
        """One expert's column, whether or not it is blended."""
        return self.table.forecasts(name).take(self.timeline.source)

    def as_sent(self, values: Floats) -> Floats:
        """Puts rows back in the order of the table."""
        restored = np.empty_like(values)
        restored[self.timeline.source] = values
        return restored


def _averages(forecasts: Floats, medians: Floats) -> Floats:
    """Each row's mean. It is measured from the median, so that equal forecasts average to exactly themselves."""
    deviations = forecasts - medians[:, None]
    absent = np.isnan(forecasts)
    if not absent.any():
        return medians + row_sums(deviations) / forecasts.shape[1]
    deviations[absent] = 0.0
    return medians + row_sums(deviations) / np.maximum(row_sums(~absent), 1)
