"""Decides what calls for a warning: experts that are absent, outlying or from a broken feed, and outlying outcomes.

A large table has some oddity in every week, and a warning for each would soon be ignored. So if a table has rows to
come, only a change counts, and only in the *current rows*: those that the caller is about to act on. A table with none
is a backtest, and all its outliers are reported. forecasts/warnings.py writes the sentences.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import pdtrc

from horizonless.common.arrays import Flags, Floats, Ints, are_greatest, greatest_by_scope, safe_divide
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Timeline
from horizonless.learners.kernels.verdicts import (
    ASIDE,
    DOUBTED,
    FAULT,
    NEW,
    ONE_LEAD,
    REPEATED,
    WIDESPREAD,
    ZEROS,
    Verdicts,
)

if TYPE_CHECKING:
    # It imports numba, which the command must not wait for.
    from horizonless.forecasts.combining.layers.cleaned import CleanedForecasts

# An absence is reported if it is this many times as common as it has been.
_UNUSUAL_FACTOR = 3
# An expert carries weight if it has the first share on average, or the second in any one row.
_SOME_WEIGHT = 0.1
_MOST_WEIGHT = 0.5
# Among many series and models, some show a fault in every week. A count is reported if chance gives it this seldom.
_SIGNIFICANCE = 0.002
# A fault in fewer series is mostly a poor fit. It is reported only as it begins, and only if it would move the
# forecasts by this many usual errors.
_SEVERAL_SERIES = 3
_LEAST_HARM = 1.0

# The kinds of change beside the faults of a broken feed.
ABSENT = -1
OUTLYING = -2


class Outliers(NamedTuple):
    """The outlying forecasts and outcomes that may call for a warning."""

    # (2, count): the row and the expert of each forecast that was set aside.
    set_aside: Ints
    # (count,): whether it was a hundred times past the limit.
    are_extreme: Flags
    # The rows whose errors were damped.
    damped: Ints


class Change(NamedTuple):
    """One expert's latest forecasts are not as they were."""

    expert: int
    # ABSENT, OUTLYING or a type of fault.
    kind: int
    is_used: bool
    # In the order of prediction.
    rows: Ints
    # The rows that show what weight it would have had, or None if it calls for a warning whatever its weight.
    weighed: Ints | None
    # The weight from which it calls for a warning.
    least_weight: float = _SOME_WEIGHT

    def matters(self, rows: Ints, every_weight: Floats) -> bool:
        """Whether the expert had enough weight for this change to call for a warning.

        `every_weight` has the shape (len(rows), experts). `rows` are sorted, and include all that are to be `weighed`.
        """
        if self.weighed is None or not len(self.weighed):
            return True
        weights = every_weight[rows.searchsorted(self.weighed), self.expert]
        # A model that leads in one series is missed there, however little weight it has on average.
        is_missed = self.kind in (ABSENT, OUTLYING) and weights.max() >= _MOST_WEIGHT
        return bool(weights.mean() >= self.least_weight or is_missed)


def changes(cleaned: "CleanedForecasts", verdicts: Verdicts) -> list[Change]:
    """The experts whose forecasts have changed in the current rows.

    Those are the rows to come. If the table has none, they are the rows of each series' last cutoff, and only broken
    feeds are looked for.
    """
    panel = cleaned.panel
    if not panel.scored.any():
        return []
    timeline = panel.timeline
    current_rows = (
        panel.upcoming if len(panel.upcoming) else np.flatnonzero(are_greatest(timeline.cutoff, timeline.series))
    )
    finder = _ChangeFinder(cleaned, current_rows)
    found: list[Change] = []
    for expert in range(len(panel.blended)):
        is_used = cleaned.present[:, expert]
        has_a_fault = verdicts[current_rows, expert] & (ASIDE | DOUBTED) > 0
        if has_a_fault.any():
            found += finder.faults(expert, is_used, verdicts[:, expert], current_rows[has_a_fault])
        if len(panel.upcoming):
            found += finder.absences(expert, is_used, ~has_a_fault)
    found = [change for change in found if len(change.rows)]
    return _widespread_first(found, verdicts)


def _widespread_first(found: list[Change], verdicts: Verdicts) -> list[Change]:
    """If any fault is widespread, puts those first, and drops the changes that they may have caused.

    Feeds that break across the table upset the consensus, so a sound expert can look out of line. Only a change that
    does not rest on the consensus is kept: an absence, or an expert that is stuck in most series.
    """
    widespread = []
    independent_of_consensus = []
    for change in found:
        if (verdicts[change.rows, change.expert] & WIDESPREAD).any():
            widespread.append(change)
            continue
        is_in_most_series = change.weighed is None
        if change.kind == ABSENT or (change.kind in (ZEROS, REPEATED) and is_in_most_series):
            independent_of_consensus.append(change)
    return widespread + independent_of_consensus if widespread else found


def rows_to_weigh(found: list[Change]) -> Ints:
    """The sorted rows whose weights `Change.matters` will need."""
    wanted = [change.weighed for change in found if change.weighed is not None]
    return np.unique(np.concatenate(wanted)) if wanted else np.zeros(0, dtype=np.int64)


def outliers_to_report(panel: SortedPanel, outliers: Outliers) -> Outliers:
    """The outliers that call for a warning. In a table with no rows to come, that is all of them.

    Otherwise it is the extreme forecasts in the rows to come, and damping at each series' last outcome. Each counts
    only if it is in more series than the table's past explains.
    """
    if not len(panel.upcoming):
        return outliers
    timeline = panel.timeline
    # A less extreme forecast matters only if its expert had weight, and `changes` finds that.
    extremes = outliers.set_aside[:, outliers.are_extreme]
    aside = extremes[0]
    is_upcoming = np.isin(aside, panel.upcoming)
    if not _is_significant(timeline, aside[is_upcoming], aside[~is_upcoming], timeline.cutoff):
        is_upcoming[:] = False
    damped = outliers.damped
    is_last = timeline.update[damped] == panel.latest_updates[damped]
    if not _is_significant(timeline, damped[is_last], damped[~is_last], timeline.update):
        is_last[:] = False
    return Outliers(extremes[:, is_upcoming], np.ones(is_upcoming.sum(), dtype=bool), damped[is_last])


def _is_significant(timeline: Timeline, current_rows: Ints, earlier: Ints, periods: Ints) -> bool:
    """Whether the `current_rows` are in more series than chance explains.

    It is a Poisson test, whose rate is the mean number of series that the `earlier` rows cover in one period. `periods`
    numbers each row's cutoff, or its time.
    """
    count = _series_count(timeline, current_rows)
    if not count:
        return False
    earlier_periods, _ = np.unique([periods[earlier], timeline.series[earlier]], axis=1)
    # An earlier outage counts as no larger than this one.
    rate = np.minimum(np.bincount(earlier_periods), count).sum() / (periods.max() + 1)
    return bool(pdtrc(count - 1, rate) < _SIGNIFICANCE)


def _series_count(timeline: Timeline, rows: Ints) -> int:
    return len(np.unique(timeline.series[rows]))


class _ChangeFinder:
    """Compares the current rows with those before them, for one expert at a time.

    In its methods, `is_used` and `verdicts` are that expert's, and have an entry for every row of the table.
    """

    def __init__(self, cleaned: "CleanedForecasts", current_rows: Ints) -> None:
        self._cleaned = cleaned
        self._panel = cleaned.panel
        self._current_rows = current_rows

    def faults(self, expert: int, is_used: Flags, verdicts: Verdicts, faulty: Ints) -> Iterator[Change]:
        """A change for each type of fault that is unusual for the expert.

        `faulty` lists the current rows in which it is set aside or doubted. The fewer series a fault is in, the more
        weight the expert must have had for the change to matter.
        """
        timeline = self._panel.timeline
        faults = verdicts[faulty] & FAULT
        sound = self._current_rows[is_used[self._current_rows] & (verdicts[self._current_rows] == 0)]
        for fault, used in product(np.unique(faults).tolist(), (False, True)):
            changed = faulty[(faults == fault) & (is_used[faulty] == used)]
            if (verdicts[changed] & WIDESPREAD).any():
                yield Change(expert, fault, used, changed, weighed=None)
                continue
            if not len(changed):
                continue
            earlier = self._earlier_faults(changed, verdicts)
            if not _is_significant(timeline, changed, earlier, timeline.cutoff):
                continue
            series_count = _series_count(timeline, changed)
            if 2 * series_count > _series_count(timeline, self._current_rows):
                yield Change(expert, fault, used, changed, weighed=None)
            elif series_count >= _SEVERAL_SERIES:
                yield Change(expert, fault, used, changed, weighed=sound)
            elif (verdicts[changed] & NEW).any():
                least_weight = self._harmful_weight(expert, changed, series_count)
                yield Change(expert, fault, used, changed, weighed=sound, least_weight=least_weight)

    def _harmful_weight(self, expert: int, changed: Ints, series_count: int) -> float:
        """The weight at which the `changed` forecasts would move their series by `_LEAST_HARM` error scales in all."""
        distances = abs(self._panel.forecasts[changed, expert] - self._cleaned.medians[changed])
        with np.errstate(over="ignore", divide="ignore"):
            errors = safe_divide(distances, self._cleaned.error_scales.at_prediction[changed], 0.0)
            return float(_LEAST_HARM / (errors.mean() * series_count))

    def _earlier_faults(self, changed: Ints, verdicts: Verdicts) -> Ints:
        """The rows in which the expert had the same type of fault as in the `changed` rows, before this spell of it."""
        timeline = self._panel.timeline
        # If the rows mix faults of whole submissions and of single leads, the least code is that of the whole ones.
        kind = FAULT | WIDESPREAD | ONE_LEAD
        alike = np.flatnonzero(verdicts & kind == (verdicts[changed] & kind).min())
        onsets = alike[verdicts[alike] & NEW > 0]
        # The present fault began in each of its series at that series' last onset, and is left out from there on.
        series_count = timeline.series.max() + 1
        last_onsets = greatest_by_scope(timeline.cutoff[onsets], timeline.series[onsets], series_count, otherwise=0)
        is_changed = np.zeros(series_count, dtype=bool)
        is_changed[timeline.series[changed]] = True
        series = timeline.series[alike]
        return alike[~is_changed[series] | (timeline.cutoff[alike] < last_onsets[series])]

    def absences(self, expert: int, is_used: Flags, has_no_fault: Flags) -> Iterator[Change]:
        """The current rows that lack an expert which their series had before, if that is unusual for the expert.

        `has_no_fault` has an entry for each current row. A broken feed is left to `faults`.
        """
        is_gone = ~is_used[self._current_rows] & has_no_fault
        if not is_gone.any():
            return
        is_gone &= (self._previous_rows >= 0) & is_used[self._previous_rows]
        rows_with_a_past = np.count_nonzero(self._previous_rows >= 0)
        if is_gone.sum() > _UNUSUAL_FACTOR * self._dropout_rate(is_used) * rows_with_a_past:
            is_absent = np.isnan(self._panel.forecasts[self._current_rows, expert])
            for kind, rows in ((ABSENT, is_gone & is_absent), (OUTLYING, is_gone & ~is_absent)):
                yield Change(expert, kind, False, self._current_rows[rows], self._previous_rows[rows])

    @cached_property
    def _previous_rows(self) -> Ints:
        """For each current row, the last scored row of its series and lead, or else of its series; or −1."""
        timeline = self._panel.timeline
        rows = self._current_rows
        is_asked = np.zeros(timeline.series.max() + 1, dtype=bool)
        is_asked[timeline.series[rows]] = True
        among = np.flatnonzero(is_asked[timeline.series] & self._panel.scored)
        found = np.full(len(rows), -1)
        for scope in (timeline.series, timeline.series_lead):
            last = greatest_by_scope(among, scope[among], scope.max() + 1)[scope[rows]]
            found = np.where(last >= 0, last, found)
        return found

    def _dropout_rate(self, is_used: Flags) -> float:
        """The share of all past rows in which the expert dropped out: their series had it at that lead before."""
        order, has_one_before = self._by_series_lead
        if len(order) < 2:
            return 0.0
        has_dropped_out = has_one_before & is_used[order[:-1]] & ~is_used[order[1:]]
        return float(np.mean(has_dropped_out))

    @cached_property
    def _by_series_lead(self) -> tuple[Ints, Flags]:
        """The scored rows sorted by series and lead, and whether each after the first has those of the one before."""
        series_lead = self._panel.timeline.series_lead
        scored = np.flatnonzero(self._panel.scored)
        order = scored[np.argsort(series_lead[scored], kind="stable")]
        return order, np.diff(series_lead[order]) == 0
