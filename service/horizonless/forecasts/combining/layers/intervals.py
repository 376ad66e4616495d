"""Layer 6: quantiles of the final forecast's error.

A *candidate* gives a quantile as a scale, from interval_scales.py, times a quantile of the past errors divided by their
scales. Those come from a decayed histogram. Five scales, each with a skewed and a symmetric shape, make ten candidates,
which are mixed by their pinball loss.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from horizonless.common.arrays import Flags, Floats, Ints, chunks, factorize
from horizonless.common.compiled import inner, kernel
from horizonless.common.threads import parallel_map
from horizonless.forecasts.combining.layers.error_scales import TINY
from horizonless.forecasts.combining.layers.interval_scales import IntervalScales, Scale
from horizonless.forecasts.combining.layers.members import weigh_by_loss
from horizonless.forecasts.combining.layers.steps import (
    decayed_sums,
    each_step,
    is_first_in_update,
    learned_in,
    predicted_in,
    scope_count,
)
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps
from horizonless.learners.loss_functions import pinball

# Candidates are always judged at these levels, so that a quantile does not depend on which others were asked for.
_JUDGED_LEVELS = (0.025, 0.1, 0.9, 0.975)
# The candidates' losses differ by a few per cent, so it takes a high power to tell them apart.
_POWER = 20
# In error scales. One spike must not decide between the candidates.
_MOST_LOSS = 30.0
# A scale from no more errors than this is too noisy to say anything of the shape.
FEW_ERRORS = 4
# Until it has this many errors, a series takes a falling share of its intervals from its group.
_OWN_ERRORS = 10
# An extra error follows Student's t with these degrees of freedom. Its size is a guess, so its tails are heavy.
_DEGREES_OF_FREEDOM = 10

# A histogram's edges are sinh(−6 … 6): a twentieth of a scale apart in the middle, and out to 200 scales.
BINS = 240
_HALF_RANGE = 6.0
_EDGES = np.sinh(np.linspace(-_HALF_RANGE, _HALF_RANGE, BINS + 1))
# Fifty rows' worth of Student's t join each histogram, so that a short history does not give narrow intervals.
_PRIOR_COUNTS = 50 * np.diff(stdtr(5, _EDGES))
# A tail quantile needs some 200 updates.
_HISTOGRAM_DECAY = 1 - 0.005


class Margins(NamedTuple):
    # For each level, what to add to each row's forecast.
    by_level: list[Floats]
    # How many errors each row knew, of its series and lead.
    errors_known: Floats


class _Candidate(NamedTuple):
    """One estimate of the quantiles: a scale for each row, times the quantiles of the standardised past errors."""

    # (rows,)
    scale: Floats
    # (rows,): rows that read the same histogram in the same step share a number, which is their *reading*.
    reading: Ints
    # For each level, of shape (readings,): the quantile of the errors divided by their scales.
    standard_quantiles: dict[float, Floats]

    def margins(self, level: float, rows: Ints | slice) -> Floats:
        return self.scale[rows] * self.standard_quantiles[level][self.reading[rows]]


class _HistogramRows(NamedTuple):
    """Each array has the shape (rows,)."""

    # The histogram that the row reads and adds to, and the number of its reading.
    scope: Ints
    reading: Ints
    # The row's error, divided by its scale.
    standardised_errors: Floats


def error_quantiles(scales: IntervalScales, levels: list[float], progress: Callable[[float], None]) -> Margins:
    """The margins at those levels: what to add to each row's forecast to get its quantiles.

    The candidates are mixed first. Then a young series is moved towards its group, and last the margins widen for any
    extra error that the past does not show.
    """
    is_learned = scales.cleaned.error_scales.learned > 0
    _, errors_known = decayed_sums(scales.steps, scales.timeline.series_lead, scales.errors, 0.0)
    shows_the_shape = is_learned & (errors_known > FEW_ERRORS)
    # The median is the point about which an interval is widened.
    with_median = [*levels, 0.5]
    pairs = parallel_map(
        lambda scale: _candidates(scales, scale, shows_the_shape, with_median), scales.series_scales(), len(is_learned)
    )
    progress(1 / 2)
    margins = _mixed_margins(scales, [candidate for pair in pairs for candidate in pair], with_median)
    del pairs
    progress(3 / 4)

    group_scale, guessed_error_scales = scales.group_scale()
    _shrink_towards_group(scales, group_scale, with_median, margins)
    del group_scale
    median = margins.pop()
    extra = scales.extra_deviation(guessed_error_scales)
    rows = np.flatnonzero(extra > 0)
    for margin, level in zip(margins, levels, strict=True):
        margin[rows] = _with_extra_error(margin[rows], median[rows], level, extra[rows])
    return Margins(margins, errors_known)


def _shrink_towards_group(
    scales: IntervalScales, group_scale: Scale, levels: list[float], margins: list[Floats]
) -> None:
    """Mixes the group's margins into those of series with few errors of their own, in place."""
    is_learned = scales.cleaned.error_scales.learned > 0
    # Zeros before a launch say nothing of the errors after it.
    is_informative = is_learned | (scales.forecast != 0)
    error_counts, _ = decayed_sums(scales.steps, scales.timeline.series, is_informative.astype(float), 0.0)
    rows = np.flatnonzero((error_counts < _OWN_ERRORS) & ~np.isnan(group_scale.sizes))
    series_share = error_counts[rows] / _OWN_ERRORS
    del error_counts
    group_candidate, _ = _candidates(scales, group_scale, is_learned, levels)
    for margin, level in zip(margins, levels, strict=True):
        margin[rows] = series_share * np.nan_to_num(margin[rows]) + (1 - series_share) * group_candidate.margins(
            level, rows
        )


def _with_extra_error(margin: Floats, median: Floats, level: float, deviation: Floats) -> Floats:
    """Widens a margin as one more independent error would: their distances from the median add in squares."""
    extra = float(stdtrit(_DEGREES_OF_FREEDOM, level)) * deviation
    return median + np.copysign(np.hypot(margin - median, extra), level - 0.5)


def widening_factors(panel: SortedPanel, steps: Steps) -> Floats:
    """What to multiply each row's margins by. It is above 1 where the row looks further ahead than the known errors.

    Errors are then taken to grow as a random walk's do, by the root of the lead. If the group knows no error at the
    row's lead, the factor is the root of that lead over the mean lead known. In a table with no cutoffs, it also grows
    with the steps that have passed since the series' last outcome.
    """
    timeline = panel.timeline
    leads = timeline.lead.astype(float)
    lead_sums, error_counts = decayed_sums(steps, timeline.group, leads, 0.0)
    _, errors_at_the_lead = decayed_sums(steps, timeline.group_lead, leads, 0.0)
    is_untried = (errors_at_the_lead == 0) & (error_counts > 0)
    ratios = np.maximum(np.divide(leads * error_counts, lead_sums, out=np.ones_like(leads), where=is_untried), 1)
    if panel.table.cutoffs is None:
        # Without cutoffs, each row to come counts as knowing the one before. Add the steps whose outcomes it lacks.
        unknown_steps = np.maximum(timeline.known - 1 - panel.latest_updates, 0)
        ratios *= 1 + unknown_steps / (1 + timeline.update - timeline.known)
    return np.sqrt(ratios)


def _candidates(scales: IntervalScales, scale: Scale, is_learned: Flags, levels: list[float]) -> list[_Candidate]:
    """The two candidates of one scale: with the shape that the errors have shown, and with that shape made symmetric.

    Only the rows that `is_learned` flags go into the histograms.
    """
    timeline = scales.timeline
    wanted = (*_JUDGED_LEVELS, *levels)
    is_learned = is_learned & (scale.sizes > TINY)
    standardised = np.divide(scales.errors, scale.sizes, out=np.zeros_like(scales.errors), where=is_learned)
    reading = factorize(timeline.known, scale.scope)
    # The symmetric shape at a level also needs the quantile at 1 − level.
    with_mirrors = np.unique([*wanted, *(1 - level for level in wanted)])
    quantiles = np.full((scope_count(reading), len(with_mirrors)), np.nan)
    rows = _HistogramRows(scale.scope, reading, standardised)
    _read_histograms(timeline.steps(is_learned), rows, scope_count(scale.scope), with_mirrors, quantiles)
    skewed = dict(zip(with_mirrors.tolist(), quantiles.T, strict=True))
    symmetric = {level: (skewed[level] - skewed[1 - level]) / 2 for level in wanted}
    return [_Candidate(scale.sizes, reading, skewed), _Candidate(scale.sizes, reading, symmetric)]


@kernel
def _read_histograms(steps: Steps, rows: _HistogramRows, scopes: int, levels: Floats, quantiles: Floats) -> None:
    """Keeps a decayed histogram of the standardised errors for each scope, and reads it as rows are predicted.

    The results go into `quantiles`, of shape (readings, levels), which start as NaN. `levels` are sorted.
    """
    scope, reading, errors = rows
    counts = np.zeros((scopes, BINS))
    last_steps = np.zeros(scopes, np.int64)
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            if math.isnan(quantiles[reading[row], 0]):
                _histogram_quantiles(counts[scope[row]], levels, quantiles[reading[row]])
        for row in learned_in(steps, step):
            row_scope = scope[row]
            if is_first_in_update(last_steps, row_scope, step):
                for bin in range(BINS):
                    counts[row_scope, bin] *= _HISTOGRAM_DECAY
            # An error is shared between the two nearest bins, so that rounding cannot move all of it across an edge.
            position = min(max((math.asinh(errors[row]) / _HALF_RANGE + 1) * BINS / 2 - 0.5, 0.0), BINS - 1.0)
            bin = min(int(position), BINS - 2)
            counts[row_scope, bin] += bin + 1 - position
            counts[row_scope, bin + 1] += position - bin


@inner
def _histogram_quantiles(counts: Floats, levels: Floats, quantiles: Floats) -> None:
    """Fills in `quantiles` from one histogram and the prior, by linear interpolation inside a bin."""
    total = 0.0
    for bin in range(BINS):
        total += counts[bin] + _PRIOR_COUNTS[bin]
    bin = 0
    below = 0.0
    for place, level in enumerate(levels):
        while bin < BINS - 1 and below + (counts[bin] + _PRIOR_COUNTS[bin]) < level * total:
            below += counts[bin] + _PRIOR_COUNTS[bin]
            bin += 1
        share_of_bin = (level * total - below) / (counts[bin] + _PRIOR_COUNTS[bin])
        quantiles[place] = min(_EDGES[bin] + share_of_bin * (_EDGES[bin + 1] - _EDGES[bin]), _EDGES[bin + 1])


def _mixed_margins(scales: IntervalScales, candidates: list[_Candidate], levels: list[float]) -> list[Floats]:
    """Each level's margins, with the candidates weighted by their pinball loss so far over the row's group."""
    timeline = scales.timeline
    shares = _candidate_shares(scales, candidates)
    row_count = len(scales.errors)
    margins = [np.zeros(row_count) for _ in levels]

    def mix(rows: slice) -> None:
        # A row that knows none of its group's updates reads the shares of some other update. That does no harm, since
        # its scale is NaN.
        for share, candidate in zip(shares[timeline.known[rows] - 1].T, candidates, strict=True):
            scale = candidate.scale[rows] * share
            reading = candidate.reading[rows]
            for margin, level in zip(margins, levels, strict=True):
                margin[rows] += scale * candidate.standard_quantiles[level][reading]

    parallel_map(mix, list(chunks(row_count, 1)), row_count)
    return margins


def _candidate_shares(scales: IntervalScales, candidates: list[_Candidate]) -> Floats:
    """Of shape (updates, candidates): the weights that hold after each update.

    A candidate's loss in a row is its pinball loss, summed over the judged levels, and measured in error scales.
    """
    timeline = scales.timeline
    errors = scales.errors
    is_judged = (scales.cleaned.error_scales.learned > 0) & ~np.isnan(candidates[0].scale)
    divisors = np.where(is_judged, scales.cleaned.error_scales.learned, np.inf)
    update_count = scope_count(timeline.update)
    losses = np.empty((update_count, len(candidates)))

    def sum_losses(column: int) -> None:
        candidate = candidates[column]
        by_row = np.empty(len(errors))
        for rows in chunks(len(errors), 1):
            total = sum(pinball(candidate.margins(level, rows) - errors[rows], level) for level in _JUDGED_LEVELS)
            by_row[rows] = np.where(is_judged[rows], np.minimum(total / divisors[rows], _MOST_LOSS), 0.0)
        losses[:, column] = np.bincount(timeline.update, by_row)

    parallel_map(sum_losses, range(len(candidates)), len(errors))
    group = np.empty(update_count, dtype=np.int64)
    group[timeline.update] = timeline.group
    _losses_to_weights(group, np.bincount(timeline.update, is_judged).astype(float), losses)
    return losses


@kernel
def _losses_to_weights(group: Ints, row_counts: Floats, losses: Floats) -> None:
    """Turns `losses`, of shape (updates, candidates), into weights, in place.

    Row u gets the weights for the losses summed over its group, up to and with update u. `group` and `row_counts` have
    an entry for each update.
    """
    sums = np.zeros(losses.shape[1])
    everyone = np.ones(losses.shape[1], np.bool_)
    row_count = 0.0
    for update in range(len(group)):
        if update and group[update] != group[update - 1]:
            sums[:] = 0.0
            row_count = 0.0
        row_count += row_counts[update]
        for candidate in range(len(sums)):
            sums[candidate] += losses[update, candidate]
        weigh_by_loss(sums, row_count, everyone, _POWER, losses[update])
