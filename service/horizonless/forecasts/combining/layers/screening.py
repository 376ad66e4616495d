"""Layer 2: what is kept out of the blends.

- A broken feed, which feeds.py finds.
- An *outlier*: a single forecast that is far from the others in its row.
- A *false start*: a series' first errors, if they prove to be far larger than all that follow.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize, opens_a_run, row_medians, row_sums, rowwise
from horizonless.common.compiled import kernel
from horizonless.common.threads import pipelined
from horizonless.forecasts.combining.alerts import Outliers
from horizonless.forecasts.combining.layers.cleaned import CleanedForecasts, ScaledErrors
from horizonless.forecasts.combining.layers.error_scales import CLIP_LIMIT, TINY, error_sizes, find_error_scales
from horizonless.forecasts.combining.layers.feeds import feed_verdicts
from horizonless.forecasts.combining.layers.members import add_losses
from horizonless.forecasts.combining.layers.steps import (
    ChunkScopes,
    SeriesRange,
    StepChunk,
    each_step,
    is_first_in_update,
    is_in_range,
    learned_in,
    predicted_in,
    scope_count,
    share_series_among_threads,
    step_chunks,
)
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps, Timeline
from horizonless.learners.kernels.shared import PAST_ROUNDING
from horizonless.learners.kernels.verdicts import ASIDE, FAULT, HIGH, ONE_LEAD, Verdicts

# While a series has few errors, its rows pass the clip limit by chance. So a warning needs this many times the limit.
_EXTREME = 100.0
# A promotion can be tens of error scales out. A wrong unit or a typing error is mostly hundreds.
_LEADERS_LIMIT = 100.0
# Promotions are rare, so the leader is chosen over some 50 updates.
_LEADER_DECAY = 1 - 0.02
# An expert that is an outlier in this share of a cutoff's rows, and in this many, has a fault and no promotion.
_MUCH_OF_A_CUTOFF = 0.25
_FEWEST_OUTLIERS = 20
# A start was false if the errors stay this many times smaller than the first, for this many updates in a row.
_FAR_SMALLER = 30.0
_UPDATES_IN_A_ROW = 3
# Small errors that set in after this many updates are a quiet season, after which the old scale is needed again.
_FIRST_UPDATES = 10


class Screening(NamedTuple):
    # A series that had a false start counts as two in this timeline.
    timeline: Timeline
    cleaned: CleanedForecasts
    outliers: Outliers
    feed_verdicts: Verdicts


class _RowSummaries(NamedTuple):
    """What the later layers need to know of each row, once its broken feeds are left out."""

    # (rows, experts)
    present: Flags
    # (rows,): the median forecast, the median distance from it, and the median absolute error.
    medians: Floats
    spreads: Floats
    error_sizes: Floats


def screen(panel: SortedPanel) -> Screening:
    """Sets aside the broken feeds, finds the error scales of what is left, and then sets aside the outliers."""
    summaries, verdicts = _without_broken_feeds(panel)
    present, medians, spreads, sizes = summaries
    del summaries
    timeline, false_starts = _restarted_after_false_starts(panel.timeline, sizes)
    steps = timeline.steps(panel.scored)
    scales = find_error_scales(steps, timeline.series, sizes, spreads)
    del sizes
    centred_outcomes = np.where(panel.scored, panel.outcomes - medians, 0.0)
    cleaned = CleanedForecasts(panel, medians, centred_outcomes, present, scales)

    distance_units = np.maximum(scales.at_prediction, spreads, out=spreads)
    set_aside = _outliers(cleaned, timeline, steps, distance_units)
    present[set_aside] = False
    if panel.options.set_aside:
        set_aside = _with_single_high_forecasts(set_aside, verdicts)
    return Screening(timeline, cleaned, _worth_a_warning(cleaned, set_aside, distance_units, false_starts), verdicts)


def _with_single_high_forecasts(outliers: tuple[Ints, Ints], verdicts: Verdicts) -> tuple[Ints, Ints]:
    """Adds the single forecasts that the rule for feeds set aside as too high, since a warning calls them outliers."""
    # ONE_LEAD is the highest bit, so this is a quick test that no verdict has it.
    if verdicts.max() < ONE_LEAD:
        return outliers
    rows, experts = outliers
    more_rows, more_experts = np.nonzero(verdicts & (ONE_LEAD | ASIDE | FAULT) == ONE_LEAD | ASIDE | HIGH)
    return np.append(rows, more_rows), np.append(experts, more_experts)


def _worth_a_warning(
    cleaned: CleanedForecasts, set_aside: tuple[Ints, Ints], distance_units: Floats, false_starts: Flags
) -> Outliers:
    """The forecasts that were set aside and the rows that were damped, less those that a young series has by chance.

    `set_aside` has the row and the expert of each such forecast. The other arrays have the shape (rows,).
    """
    scales = cleaned.error_scales
    rows, experts = set_aside
    distances = abs(cleaned.panel.forecasts[rows, experts] - cleaned.medians[rows])
    are_extreme = distances > _EXTREME * CLIP_LIMIT * distance_units[rows]
    are_sure = scales.settled[rows] | are_extreme
    is_surely_damped = scales.damping < np.where(scales.settled, 1, 1 / _EXTREME)
    damped = np.flatnonzero(false_starts | is_surely_damped)
    return Outliers(np.array(set_aside)[:, are_sure], are_extreme[are_sure], damped)


def _without_broken_feeds(panel: SortedPanel) -> tuple[_RowSummaries, Verdicts]:
    """The summaries of the forecasts that are not set aside, and the verdict on every forecast.

    Few rows have a broken feed. So all rows are summarised as they stand, and then those few again.
    """
    verdicts = feed_verdicts(panel)
    summaries = _summaries(panel.forecasts, panel.medians, panel.outcomes)
    rows = np.unique(np.flatnonzero(verdicts & ASIDE) // verdicts.shape[1])
    if panel.options.set_aside and len(rows):
        kept = np.where(verdicts[rows] & ASIDE, np.nan, panel.forecasts[rows])
        summaries = summaries._replace(medians=panel.medians.copy())
        for whole, part in zip(summaries, _summaries(kept, row_medians(kept), panel.outcomes[rows]), strict=True):
            whole[rows] = part
    return summaries, verdicts


def _summaries(forecasts: Floats, medians: Floats, outcomes: Floats) -> _RowSummaries:
    return _RowSummaries(
        present=rowwise(lambda chunk: ~np.isnan(chunk), forecasts),
        medians=medians,
        spreads=rowwise(lambda chunk, middles: row_medians(abs(chunk - middles[:, None])), forecasts, medians),
        error_sizes=rowwise(error_sizes, forecasts, outcomes),
    )


def _restarted_after_false_starts(timeline: Timeline, sizes: Floats) -> tuple[Timeline, Flags]:
    """The timeline, in which a series with a false start begins again as a new series; and the rows of those starts.

    The error scale damps any later outlier. But the first error sets that scale, so only the errors after it can show
    that it was an outlier. `sizes` has each row's error size.
    """
    series = timeline.series
    steps = timeline.steps(sizes > 0)
    never = len(steps.schedule.predicted)
    first_steps = np.full(scope_count(series), never)
    restart_steps = np.full(scope_count(series), never)
    _find_false_starts(steps, series, sizes, first_steps, restart_steps)
    is_false = (restart_steps < never)[series] & (timeline.update == first_steps[series])
    if not is_false.any():
        return timeline, is_false
    is_after_restart = timeline.known > restart_steps[series]
    series = factorize(series, is_after_restart.astype(np.int64))
    return replace(timeline, series=series, series_lead=factorize(timeline.lead, series)), is_false


@kernel
def _find_false_starts(steps: Steps, series: Ints, sizes: Floats, first_steps: Ints, restart_steps: Ints) -> None:
    """Fills in, for each series, the step of its first update and any step in which that proved a false start.

    It does so when the largest error of an update is far smaller than that of the first, several times in a row.
    """
    count = len(first_steps)
    largest_now = np.zeros(count)
    largest_at_first = np.zeros(count)
    updates = np.zeros(count, np.int64)
    small_in_a_row = np.zeros(count, np.int64)
    last_steps = np.zeros(count, np.int64)
    for step in each_step(steps):
        rows = learned_in(steps, step)
        for row in rows:
            largest_now[series[row]] = max(largest_now[series[row]], sizes[row])
        for row in rows:
            row_series = series[row]
            if updates[row_series] < _FIRST_UPDATES + _UPDATES_IN_A_ROW and is_first_in_update(
                last_steps, row_series, step
            ):
                if not updates[row_series]:
                    first_steps[row_series] = step
                    largest_at_first[row_series] = largest_now[row_series]
                is_small = _FAR_SMALLER * PAST_ROUNDING * largest_now[row_series] < largest_at_first[row_series]
                small_in_a_row[row_series] = small_in_a_row[row_series] + 1 if is_small else 0
                if small_in_a_row[row_series] == _UPDATES_IN_A_ROW:
                    restart_steps[row_series] = min(restart_steps[row_series], step)
                updates[row_series] += 1
                largest_now[row_series] = 0.0


class _OutlierInputs(NamedTuple):
    # (rows, experts)
    forecasts: Floats
    present: Flags
    is_leader: Flags
    # (rows,)
    series: Ints
    medians: Floats
    outcomes: Floats
    # The series' error scale, or the experts' spread if that is more.
    distance_units: Floats


def _outliers(cleaned: CleanedForecasts, timeline: Timeline, steps: Steps, distance_units: Floats) -> tuple[Ints, Ints]:
    """The row and the expert of each forecast that is over ten `distance_units` from its row's median.

    The expert with the least recent loss has a wider limit, so it is believed at a series' first promotion. Any expert
    is believed out to twice the distance at which it has been right in that series.
    """
    panel = cleaned.panel
    if not panel.options.set_aside:
        return np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64)
    inputs = _OutlierInputs(
        forecasts=panel.forecasts,
        present=cleaned.present,
        is_leader=_leaders(cleaned, timeline),
        series=timeline.series,
        medians=cleaned.medians,
        outcomes=panel.outcomes,
        distance_units=distance_units,
    )
    is_outlier = np.zeros_like(cleaned.present)
    mark = partial(_mark_outliers, steps, inputs, is_outlier)
    share_series_among_threads(mark, scope_count(timeline.series), is_outlier.size)
    if is_outlier.any():
        _mark_whole_cutoffs(is_outlier, cleaned.present, timeline)
    return np.divmod(np.flatnonzero(is_outlier), is_outlier.shape[1])


@kernel
def _mark_outliers(steps: Steps, inputs: _OutlierInputs, is_outlier: Flags, share: SeriesRange) -> None:
    """Fills in `is_outlier`, of shape (rows, experts), for the series of the `share`.

    A distance from the median is *confirmed* once the expert has stood there and missed by under half as much as the
    median did.
    """
    experts = inputs.forecasts.shape[1]
    confirmed_distances = np.zeros((share.stop, experts))
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            series = inputs.series[row]
            if not is_in_range(series, share):
                continue
            distance_unit = inputs.distance_units[row]
            for expert in range(experts):
                multiple = _LEADERS_LIMIT if inputs.is_leader[row, expert] else CLIP_LIMIT
                limit = max(multiple * distance_unit, 2 * confirmed_distances[series, expert]) * PAST_ROUNDING
                is_out = distance_unit > TINY and abs(inputs.forecasts[row, expert] - inputs.medians[row]) > limit
                is_outlier[row, expert] = is_out and inputs.present[row, expert]
        for row in learned_in(steps, step):
            series = inputs.series[row]
            if not is_in_range(series, share):
                continue
            outcome = inputs.outcomes[row] - inputs.medians[row]
            for expert in range(experts):
                forecast = inputs.forecasts[row, expert] - inputs.medians[row]
                if 2 * PAST_ROUNDING * abs(forecast - outcome) < abs(outcome):
                    confirmed_distances[series, expert] = max(confirmed_distances[series, expert], abs(forecast))


def _mark_whole_cutoffs(is_outlier: Flags, present: Flags, timeline: Timeline) -> None:
    """Where an expert is an outlier in much of a cutoff, marks it as one in the cutoff's other rows too.

    Its fault is most likely there as well, hidden by large errors. A row that would be left with no forecast is spared.
    """
    # Cutoff k of the table has the rows from `bounds[k]` up to `bounds[k + 1]`.
    bounds = np.append(np.flatnonzero(opens_a_run(timeline.group, timeline.cutoff)), len(is_outlier))
    outlying_rows = np.flatnonzero(is_outlier) // is_outlier.shape[1]
    outliers_by_cutoff = np.diff(outlying_rows.searchsorted(bounds))
    for cutoff in np.flatnonzero(outliers_by_cutoff >= _FEWEST_OUTLIERS):
        rows = slice(bounds[cutoff], bounds[cutoff + 1])
        counts = is_outlier[rows].sum(axis=0)
        has_failed = (counts >= _FEWEST_OUTLIERS) & (counts > _MUCH_OF_A_CUTOFF * present[rows].sum(axis=0))
        failed = is_outlier[rows] | (has_failed & present[rows])
        leaves_someone = row_sums(failed) < row_sums(present[rows])
        is_outlier[rows][leaves_someone] = failed[leaves_someone]


def _leaders(cleaned: CleanedForecasts, timeline: Timeline) -> Flags:
    """Of shape (rows, experts): whether the expert has the least recent loss over the row's group.

    If all have the same loss, none leads.
    """
    row_count, experts = cleaned.present.shape
    is_leader = np.zeros_like(cleaned.present)
    losses = np.zeros((scope_count(timeline.group), experts))
    steps = timeline.steps(cleaned.error_scales.learned > 0)

    def errors_of(chunk: StepChunk) -> ScaledErrors:
        return cleaned.scaled_errors(chunk.learned)

    for chunk, (errors,) in pipelined([errors_of], step_chunks(steps, experts), row_count):
        groups = ChunkScopes.of(timeline.group, chunk)
        rows = chunk.predicted
        _mark_leaders(chunk.steps, groups, cleaned.present[rows], errors, losses, is_leader[rows])
    return is_leader


@kernel
def _mark_leaders(
    steps: Steps, groups: ChunkScopes, present: Flags, errors: ScaledErrors, losses: Floats, is_leader: Flags
) -> None:
    """Fills in `is_leader` for one chunk.

    `losses` has the shape (groups, experts), and carries the decayed sums on to the next chunk.
    """
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            group = groups.predicted[row]
            least = math.inf
            most = 0.0
            for expert in range(losses.shape[1]):
                if present[row, expert]:
                    least = min(least, losses[group, expert])
                    most = max(most, losses[group, expert])
            for expert in range(losses.shape[1]):
                is_leader[row, expert] = losses[group, expert] <= least * PAST_ROUNDING < most
        # All the rows of an update are in one group, whose sums decay at the first.
        decay = _LEADER_DECAY
        for row in learned_in(steps, step):
            add_losses(losses[groups.learned[row]], decay, errors, row)
            decay = 1.0
