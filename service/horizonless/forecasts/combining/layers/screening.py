"""Layers 1 and 2 in turn: what all the later layers start from."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize, row_medians, row_sums, rowwise
from horizonless.common.compiled import kernel
from horizonless.common.threads import prefetch, run_concurrently
from horizonless.forecasts.combining.layers.cleaned import CleanedForecasts
from horizonless.forecasts.combining.layers.error_scales import CLIP_LIMIT, TINY, error_sizes, find_error_scales
from horizonless.forecasts.combining.layers.feeds import feed_verdicts
from horizonless.forecasts.combining.layers.members import add_losses
from horizonless.forecasts.combining.layers.steps import (
    ScaledErrors,
    Window,
    WindowScopes,
    each_step,
    is_first_in_update,
    learned_in,
    predicted_in,
    scope_count,
    windows,
)
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps, Timeline
from horizonless.learners.kernels.shared import PAST_ROUNDING
from horizonless.learners.kernels.verdicts import ASIDE, Verdicts

# Until its unit settles, a series passes FAR units by chance. Then only this many times further is worth a warning.
_SURE_OUTLIER = 100.0


class Outliers(NamedTuple):
    # (2, count): the row and the expert of each forecast that was set aside.
    set_aside: Ints
    # (count,): whether it was a hundred times past the limit.
    are_extreme: Flags
    # The rows whose outcomes were scaled down.
    damped: Ints


def screen(panel: SortedPanel) -> tuple[Timeline, CleanedForecasts, Outliers, Verdicts]:
    """A broken feed counts as absent from the start."""
    medians = panel.medians
    as_sent, verdicts = run_concurrently(lambda: _as_sent(panel), lambda: feed_verdicts(panel), medians.size)
    present, sizes, spreads = as_sent
    del as_sent
    if panel.options.set_aside and len(some := np.unique(np.flatnonzero(verdicts & ASIDE) // verdicts.shape[1])):
        kept = np.where(verdicts[some] & ASIDE, np.nan, panel.forecasts[some])
        medians = medians.copy()
        present[some] = ~np.isnan(kept)
        medians[some] = row_medians(kept)
        sizes[some] = error_sizes(kept, panel.outcomes[some])
        spreads[some] = _spreads(kept, medians[some])
    outcomes = np.where(panel.scored, panel.outcomes - medians, 0.0)
    timeline, false_starts = started_again(panel.timeline, panel.timeline.steps(sizes > 0), sizes)
    steps = timeline.steps(panel.scored)
    error_scales = find_error_scales(steps, timeline.series, sizes, spreads)
    del sizes
    damped = np.flatnonzero(
        false_starts | (error_scales.damping < np.where(error_scales.settled, 1, 1 / _SURE_OUTLIER))
    )
    cleaned = CleanedForecasts(panel, medians, outcomes, present, error_scales)
    found = Outliers(np.zeros((2, 0), dtype=np.int64), np.zeros(0, dtype=bool), damped)
    if panel.options.set_aside:
        reference_scales = np.maximum(error_scales.at_prediction, spreads, out=spreads)
        flags = outlying_forecasts(
            steps, timeline.series, panel, medians, present, reference_scales, _leading(cleaned, timeline)
        )
        if flags.any():
            throughout(flags, present, timeline)
            row, expert = outliers = np.array(np.divmod(np.flatnonzero(flags), flags.shape[1]))
            distances = abs(panel.forecasts[row, expert] - medians[row])
            is_extreme = distances > _SURE_OUTLIER * CLIP_LIMIT * reference_scales[row]
            is_sure = error_scales.settled[row] | is_extreme
            found = Outliers(outliers[:, is_sure], is_extreme[is_sure], damped)
            present[row, expert] = False
    return timeline, cleaned, found, verdicts


def _as_sent(panel: SortedPanel) -> tuple[Flags, Floats, Floats]:
    """Who is present in each row, the size of its errors, and its experts' spread."""
    sizes = rowwise(error_sizes, panel.forecasts, panel.outcomes)
    spreads = rowwise(_spreads, panel.forecasts, panel.medians)
    return rowwise(lambda some: ~np.isnan(some), panel.forecasts), sizes, spreads


def _spreads(forecasts: Floats, medians: Floats) -> Floats:
    return row_medians(abs(forecasts - medians[:, None]))


def _leading(cleaned: CleanedForecasts, timeline: Timeline) -> Flags:
    count, experts = cleaned.present.shape
    leaders = Leaders(timeline.group, experts)
    each_window = windows(timeline.steps(cleaned.error_scales.learned > 0), experts)
    recorded = prefetch(((each, cleaned.scaled_errors(each.learned)) for each in each_window), count)
    return np.concatenate(
        [leaders.next(each, cleaned.present[each.predicted], scaled_errors) for each, scaled_errors in recorded]
    )


# Real errors seldom stay this many times under the first, for this many updates in a row.
_SMALLER = 30.0
_IN_A_ROW = 3
# Small errors that set in later are a quiet season, after which the unit is needed again.
_FIRST_UPDATES = 10


def started_again(timeline: Timeline, steps: Steps, sizes: Floats) -> tuple[Timeline, Flags]:
    """The timeline for the layers, and the first rows of each false start."""
    series = timeline.series
    never = len(steps.schedule.predicted)
    first, found = np.full((2, scope_count(series)), never)
    _find_false_starts(steps, series, sizes, first, found)
    is_false = (found < never)[series] & (timeline.update == first[series])
    if not is_false.any():
        return timeline, is_false
    series = factorize(series, (timeline.known > found[series]).astype(np.int64))
    return replace(timeline, series=series, cell=factorize(timeline.lead, series)), is_false


@kernel
def _find_false_starts(steps: Steps, series: Ints, sizes: Floats, first: Ints, found: Ints) -> None:
    """Fills in the turn of each series' first update, and that in which it proved false."""
    count = len(first)
    largest = np.zeros(count)
    at_first = np.zeros(count)
    updates = np.zeros(count, np.int64)
    small = np.zeros(count, np.int64)
    last_steps = np.zeros(count, np.int64)
    for step in each_step(steps):
        rows = learned_in(steps, step)
        for row in rows:
            largest[series[row]] = max(largest[series[row]], sizes[row])
        for row in rows:
            copy = series[row]
            if updates[copy] < _FIRST_UPDATES + _IN_A_ROW and is_first_in_update(last_steps, copy, step):
                if not updates[copy]:
                    first[copy] = step
                    at_first[copy] = largest[copy]
                small[copy] = small[copy] + 1 if _SMALLER * PAST_ROUNDING * largest[copy] < at_first[copy] else 0
                if small[copy] == _IN_A_ROW:
                    found[copy] = min(found[copy], step)
                updates[copy] = updates[copy] + 1
                largest[copy] = 0.0


# A promotion can be tens of units out. A slip of units or of the hand is mostly hundreds.
_LEADERS_FENCE = 100.0
# Events are rare, so that record is kept over some 50 updates.
_LEADER_DECAY = 1 - 0.02
# Of the rows of one cutoff. No promotion puts this share, and this many, past their fence at once.
_MUCH = 0.25
_FEWEST_OUTLIERS = 20


class Leaders:
    def __init__(self, group: Ints, experts: int) -> None:
        self._group = group
        self._sums = np.zeros((scope_count(group), experts))

    def next(self, window: Window, present: Flags, scaled_errors: ScaledErrors) -> Flags:
        """In each row, the experts with the least recent loss over the group; or none, if all are level."""
        leading = np.zeros_like(present)
        _lead(window.steps, WindowScopes.of(self._group, window), present, scaled_errors, self._sums, leading)
        return leading


def outlying_forecasts(
    steps: Steps,
    series: Ints,
    panel: SortedPanel,
    medians: Floats,
    present: Flags,
    reference_scales: Floats,
    leading: Flags,
) -> Flags:
    """An outlier is further from the row's median than FAR times its reference scale.

    A leader has a wider fence, so it is believed at a series' first promotion. Any expert's reach is the furthest out
    that it has been while missing by under half as much as the median, and within twice that it is spared.
    """
    outliers = np.zeros_like(leading)
    reach = np.zeros((scope_count(series), leading.shape[1]))
    _mark_outliers(
        steps, series, panel.forecasts, medians, present, panel.outcomes, reference_scales, leading, reach, outliers
    )
    return outliers


def throughout(outliers: Flags, present: Flags, timeline: Timeline) -> None:
    """An expert that is an outlier in much of a cutoff has failed there, also where a series' large errors hide that.

    It adds those forecasts to `outliers`. Both arrays have the shape (rows, experts).
    """
    opens_a_cutoff = (timeline.cutoff[1:] != timeline.cutoff[:-1]) | (timeline.group[1:] != timeline.group[:-1])
    bounds = np.concatenate([[0], 1 + np.flatnonzero(opens_a_cutoff), [len(outliers)]])
    outlying_rows = np.flatnonzero(outliers) // outliers.shape[1]
    for cutoff in np.flatnonzero(np.diff(outlying_rows.searchsorted(bounds)) >= _FEWEST_OUTLIERS):
        rows = slice(bounds[cutoff], bounds[cutoff + 1])
        counts = outliers[rows].sum(axis=0)
        has_failed = (counts >= _FEWEST_OUTLIERS) & (counts > _MUCH * present[rows].sum(axis=0))
        failed = outliers[rows] | (has_failed & present[rows])
        leaves_someone = row_sums(failed) < row_sums(present[rows])
        outliers[rows][leaves_someone] = failed[leaves_someone]


@kernel
def _lead(
    steps: Steps, group: WindowScopes, present: Flags, scaled_errors: ScaledErrors, sums: Floats, leading: Flags
) -> None:
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            least = math.inf
            most = 0.0
            copy = group.predicted[row]
            for i in range(leading.shape[1]):
                if present[row, i]:
                    least = min(least, sums[copy, i])
                    most = max(most, sums[copy, i])
            for i in range(leading.shape[1]):
                leading[row, i] = sums[copy, i] <= least * PAST_ROUNDING < most
        # An update is of one group.
        decay = _LEADER_DECAY
        for row in learned_in(steps, step):
            add_losses(sums[group.learned[row]], decay, scaled_errors, row)
            decay = 1.0


@kernel
def _mark_outliers(
    steps: Steps,
    series: Ints,
    forecasts: Floats,
    medians: Floats,
    present: Flags,
    outcomes: Floats,
    reference_scales: Floats,
    leading: Flags,
    reach: Floats,
    outliers: Flags,
) -> None:
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            for i in range(forecasts.shape[1]):
                fence = _LEADERS_FENCE if leading[row, i] else CLIP_LIMIT
                limit = max(fence * reference_scales[row], 2 * reach[series[row], i]) * PAST_ROUNDING
                is_out = reference_scales[row] > TINY and abs(forecasts[row, i] - medians[row]) > limit
                outliers[row, i] = is_out and present[row, i]
        for row in learned_in(steps, step):
            for i in range(forecasts.shape[1]):
                forecast = forecasts[row, i] - medians[row]
                outcome = outcomes[row] - medians[row]
                if 2 * PAST_ROUNDING * abs(forecast - outcome) < abs(outcome):
                    reach[series[row], i] = max(reach[series[row], i], abs(forecast))
