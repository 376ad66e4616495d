"""Layers 1 and 2 in turn: what all the later layers start from."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize, row_medians, row_sums, rowwise
from horizonless.common.compiled import kernel
from horizonless.common.threads import prefetch, run_concurrently
from horizonless.forecasts.combining.layers.cleaned import Screened
from horizonless.forecasts.combining.layers.error_scales import FAR, TINY, error_sizes, find_units
from horizonless.forecasts.combining.layers.feeds import feed_verdicts
from horizonless.forecasts.combining.layers.members import add_losses
from horizonless.forecasts.combining.layers.steps import (
    Record,
    Scope,
    Window,
    copies,
    each_turn,
    is_first_in_update,
    issued_in,
    learned_in,
    windows,
)
from horizonless.forecasts.combining.panel import Arranged
from horizonless.forecasts.combining.timeline import Timeline, Turns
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


def screened(rows: Arranged) -> tuple[Timeline, Screened, Outliers, Verdicts]:
    """A broken feed counts as absent from the start."""
    medians = rows.medians
    as_sent, verdicts = run_concurrently(lambda: _as_sent(rows), lambda: feed_verdicts(rows), medians.size)
    present, sizes, spreads = as_sent
    del as_sent
    if rows.options.set_aside and len(some := np.unique(np.flatnonzero(verdicts & ASIDE) // verdicts.shape[1])):
        kept = np.where(verdicts[some] & ASIDE, np.nan, rows.forecasts[some])
        medians = medians.copy()
        present[some] = ~np.isnan(kept)
        medians[some] = row_medians(kept)
        sizes[some] = error_sizes(kept, rows.outcomes[some])
        spreads[some] = _spreads(kept, medians[some])
    outcomes = np.where(rows.scored, rows.outcomes - medians, 0.0)
    timeline, false_starts = started_again(rows.timeline, rows.timeline.turns(sizes > 0), sizes)
    turns = timeline.turns(rows.scored)
    units = find_units(turns, timeline.series, sizes, spreads)
    del sizes
    damped = np.flatnonzero(false_starts | (units.damping < np.where(units.settled, 1, 1 / _SURE_OUTLIER)))
    inputs = Screened(rows, medians, outcomes, present, units)
    found = Outliers(np.zeros((2, 0), dtype=np.int64), np.zeros(0, dtype=bool), damped)
    if rows.options.set_aside:
        reference_scales = np.maximum(units.at_issue, spreads, out=spreads)
        flags = outlying_forecasts(
            turns, timeline.series, rows, medians, present, reference_scales, _leading(inputs, timeline)
        )
        if flags.any():
            throughout(flags, present, timeline)
            row, expert = outliers = np.array(np.divmod(np.flatnonzero(flags), flags.shape[1]))
            distances = abs(rows.forecasts[row, expert] - medians[row])
            is_extreme = distances > _SURE_OUTLIER * FAR * reference_scales[row]
            is_sure = units.settled[row] | is_extreme
            found = Outliers(outliers[:, is_sure], is_extreme[is_sure], damped)
            present[row, expert] = False
    return timeline, inputs, found, verdicts


def _as_sent(rows: Arranged) -> tuple[Flags, Floats, Floats]:
    """Who is present in each row, the size of its errors, and its experts' spread."""
    sizes = rowwise(error_sizes, rows.forecasts, rows.outcomes)
    spreads = rowwise(_spreads, rows.forecasts, rows.medians)
    return rowwise(lambda some: ~np.isnan(some), rows.forecasts), sizes, spreads


def _spreads(forecasts: Floats, medians: Floats) -> Floats:
    return row_medians(abs(forecasts - medians[:, None]))


def _leading(inputs: Screened, timeline: Timeline) -> Flags:
    count, experts = inputs.present.shape
    leaders = Leaders(timeline.group, experts)
    each_window = windows(timeline.turns(inputs.units.learned > 0), experts)
    recorded = prefetch(((each, inputs.record(each.learned)) for each in each_window), count)
    return np.concatenate([leaders.next(each, inputs.present[each.issued], record) for each, record in recorded])


# Real errors seldom stay this many times under the first, for this many updates in a row.
_SMALLER = 30.0
_IN_A_ROW = 3
# Small errors that set in later are a quiet season, after which the unit is needed again.
_FIRST_UPDATES = 10


def started_again(timeline: Timeline, turns: Turns, sizes: Floats) -> tuple[Timeline, Flags]:
    """The timeline for the layers, and the first rows of each false start."""
    series = timeline.series
    never = len(turns.clock.issued)
    first, found = np.full((2, copies(series)), never)
    _find_false_starts(turns, series, sizes, first, found)
    is_false = (found < never)[series] & (timeline.update == first[series])
    if not is_false.any():
        return timeline, is_false
    series = factorize(series, (timeline.known > found[series]).astype(np.int64))
    return replace(timeline, series=series, cell=factorize(timeline.lead, series)), is_false


@kernel
def _find_false_starts(turns: Turns, series: Ints, sizes: Floats, first: Ints, found: Ints) -> None:
    """Fills in the turn of each series' first update, and that in which it proved false."""
    count = len(first)
    largest = np.zeros(count)
    at_first = np.zeros(count)
    updates = np.zeros(count, np.int64)
    small = np.zeros(count, np.int64)
    last_turns = np.zeros(count, np.int64)
    for turn in each_turn(turns):
        rows = learned_in(turns, turn)
        for row in rows:
            largest[series[row]] = max(largest[series[row]], sizes[row])
        for row in rows:
            copy = series[row]
            if updates[copy] < _FIRST_UPDATES + _IN_A_ROW and is_first_in_update(last_turns, copy, turn):
                if not updates[copy]:
                    first[copy] = turn
                    at_first[copy] = largest[copy]
                small[copy] = small[copy] + 1 if _SMALLER * PAST_ROUNDING * largest[copy] < at_first[copy] else 0
                if small[copy] == _IN_A_ROW:
                    found[copy] = min(found[copy], turn)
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
        self._sums = np.zeros((copies(group), experts))

    def next(self, window: Window, present: Flags, record: Record) -> Flags:
        """In each row, the experts with the least recent loss over the group; or none, if all are level."""
        leading = np.zeros_like(present)
        _lead(window.turns, Scope.of(self._group, window), present, record, self._sums, leading)
        return leading


def outlying_forecasts(
    turns: Turns,
    series: Ints,
    rows: Arranged,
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
    reach = np.zeros((copies(series), leading.shape[1]))
    _mark_outliers(
        turns, series, rows.forecasts, medians, present, rows.outcomes, reference_scales, leading, reach, outliers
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
def _lead(turns: Turns, group: Scope, present: Flags, record: Record, sums: Floats, leading: Flags) -> None:
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            least = math.inf
            most = 0.0
            copy = group.issued[row]
            for i in range(leading.shape[1]):
                if present[row, i]:
                    least = min(least, sums[copy, i])
                    most = max(most, sums[copy, i])
            for i in range(leading.shape[1]):
                leading[row, i] = sums[copy, i] <= least * PAST_ROUNDING < most
        # An update is of one group.
        fade = _LEADER_DECAY
        for row in learned_in(turns, turn):
            add_losses(sums[group.learned[row]], fade, record, row)
            fade = 1.0


@kernel
def _mark_outliers(
    turns: Turns,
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
    for turn in each_turn(turns):
        for row in issued_in(turns, turn):
            for i in range(forecasts.shape[1]):
                fence = _LEADERS_FENCE if leading[row, i] else FAR
                limit = max(fence * reference_scales[row], 2 * reach[series[row], i]) * PAST_ROUNDING
                is_out = reference_scales[row] > TINY and abs(forecasts[row, i] - medians[row]) > limit
                outliers[row, i] = is_out and present[row, i]
        for row in learned_in(turns, turn):
            for i in range(forecasts.shape[1]):
                forecast = forecasts[row, i] - medians[row]
                outcome = outcomes[row] - medians[row]
                if 2 * PAST_ROUNDING * abs(forecast - outcome) < abs(outcome):
                    reach[series[row], i] = max(reach[series[row], i], abs(forecast))
