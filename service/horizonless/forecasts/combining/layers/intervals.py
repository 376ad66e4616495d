"""Layer 6: quantiles of the final forecast's error, as a scale times a shape, mixed over ten candidates."""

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
from horizonless.forecasts.combining.layers.members import weigh
from horizonless.forecasts.combining.layers.steps import (
    decayed_sums,
    each_step,
    is_first_in_update,
    learned_in,
    predicted_in,
    scope_count,
)
from horizonless.forecasts.combining.losses import pinball
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps

# Candidates are always judged here, so that a quantile does not depend on which others were asked for.
_JUDGED = (0.025, 0.1, 0.9, 0.975)
# The candidates' losses differ by a few per cent, so it takes a high power to tell them apart.
_POWER = 20
# In units. One spike must not decide between the candidates.
_MOST_LOSS = 30.0
# A scale from no more errors than this is too noisy to say anything of the shape.
FEW_ERRORS = 4
# Until it has this many errors, a series takes a falling share of its intervals from its group.
_OWN_ERRORS = 10
# Of the Student's t of an unusual error. Its deviation is a guess, so its tails are heavier than normal.
_DEGREES = 10


class Margins(NamedTuple):
    # For each level, what to add to each row's forecast.
    by_level: list[Floats]
    # How many errors each row knew, of its series and lead.
    errors_known: Floats


class _Candidate(NamedTuple):
    scale: Floats
    # For each level, a standard quantile for each occasion: a set of rows that read one histogram at one time.
    shape: dict[float, Floats]
    occasion: Ints

    def margins(self, level: float, rows: Ints | slice) -> Floats:
        return self.scale[rows] * self.shape[level][self.occasion[rows]]


def error_quantiles(scales: IntervalScales, levels: list[float], progress: Callable[[float], None]) -> Margins:
    timeline = scales.timeline
    steps = scales.steps
    learned = scales.cleaned.error_scales.learned > 0
    errors_known = decayed_sums(steps, timeline.cell, scales.errors, 0.0)[1]
    wanted = [*levels, 0.5]
    shapely = learned & (errors_known > FEW_ERRORS)
    count = len(learned)
    pairs = parallel_map(lambda scale: _candidates(scales, scale, shapely, wanted), scales.of_the_series(), count)
    progress(1 / 2)
    margins = _mixed(scales, [each for pair in pairs for each in pair], wanted)
    del pairs
    progress(3 / 4)

    # Zeros before a launch say nothing of the errors after it.
    telling = (learned | (scales.forecast != 0)).astype(float)
    (of_the_group, unit) = scales.of_the_group()
    own = np.minimum(decayed_sums(steps, timeline.series, telling, 0.0)[0] / _OWN_ERRORS, 1)
    young = np.flatnonzero((own < 1) & ~np.isnan(of_the_group.sizes))
    borrowed = _candidates(scales, of_the_group, learned, wanted)[0]
    own = own[young]
    for margin, level in zip(margins, wanted, strict=True):
        margin[young] = own * np.nan_to_num(margin[young]) + (1 - own) * borrowed.margins(level, young)
    del telling, of_the_group, borrowed
    middle = margins.pop()
    unusual = scales.unusual(unit)
    wider = np.flatnonzero(unusual > 0)
    for margin, level in zip(margins, levels, strict=True):
        margin[wider] = _widened(margin[wider], middle[wider], level, unusual[wider])
    return Margins(margins, errors_known)


def _widened(margin: Floats, middle: Floats, level: float, deviation: Floats) -> Floats:
    """As by one more, independent error."""
    more = float(stdtrit(_DEGREES, level)) * deviation
    return middle + np.copysign(np.hypot(margin - middle, more), level - 0.5)


def _candidates(scales: IntervalScales, scale: Scale, is_learned: Flags, levels: list[float]) -> list[_Candidate]:
    """With the errors' shape as it is, and made symmetric."""
    timeline = scales.timeline
    errors = scales.errors
    wanted = (*_JUDGED, *levels)
    is_learned = is_learned & (scale.sizes > TINY)
    occasion = factorize(timeline.known, scale.scope)
    standardised = np.divide(errors, scale.sizes, out=np.zeros_like(errors), where=is_learned)
    read_at = np.unique([*wanted, *(1 - level for level in wanted)])
    table = standard_quantiles(timeline.steps(is_learned), scale.scope, occasion, standardised, read_at)
    skewed = dict(zip(read_at.tolist(), table.T, strict=True))
    symmetric = {level: (skewed[level] - skewed[1 - level]) / 2 for level in wanted}
    return [_Candidate(scale.sizes, shape, occasion) for shape in (skewed, symmetric)]


def _mixed(scales: IntervalScales, candidates: list[_Candidate], levels: list[float]) -> list[Floats]:
    """By their pinball loss so far, over the group."""
    timeline = scales.timeline
    errors = scales.errors
    error_scales = scales.cleaned.error_scales.learned
    judged = (error_scales > 0) & ~np.isnan(candidates[0].scale)
    updates = int(timeline.update.max()) + 1
    error_scales = np.where(judged, error_scales, np.inf)
    shares = np.empty((updates, len(candidates)))
    group = np.empty(updates, dtype=np.int64)
    some_rows = list(chunks(len(errors), 1))

    def judge(column: int) -> None:
        losses = np.empty(len(errors))
        for rows in some_rows:
            misses = (pinball(candidates[column].margins(level, rows) - errors[rows], level) for level in _JUDGED)
            losses[rows] = np.where(judged[rows], np.minimum(sum(misses) / error_scales[rows], _MOST_LOSS), 0.0)
        shares[:, column] = np.bincount(timeline.update, losses)

    def mix(rows: slice) -> None:
        # A row that knows no update has no scale either.
        for share, candidate in zip(shares[timeline.known[rows] - 1].T, candidates, strict=True):
            scale = candidate.scale[rows] * share
            occasion = candidate.occasion[rows]
            for margin, level in zip(margins, levels, strict=True):
                margin[rows] += scale * candidate.shape[level][occasion]

    parallel_map(judge, range(len(candidates)), len(errors))
    group[timeline.update] = timeline.group
    _weigh_each_update(group, np.bincount(timeline.update, judged).astype(float), shares)
    margins = [np.zeros(len(errors)) for _ in levels]
    parallel_map(mix, some_rows, len(errors))
    return margins


@kernel
def _weigh_each_update(group: Ints, rows: Floats, losses: Floats) -> None:
    """Turns each update's losses into the weights that hold after it."""
    sums = np.zeros(losses.shape[1])
    everyone = np.ones(losses.shape[1], np.bool_)
    count = 0.0
    for update in range(len(group)):
        keep = 1.0 if update and group[update] == group[update - 1] else 0.0
        count = count * keep + rows[update]
        for i in range(len(sums)):
            sums[i] = sums[i] * keep + losses[update, i]
        weigh(sums, count, everyone, _POWER, losses[update])


# Edges are sinh(−6 … 6): a twentieth of a scale apart in the middle, and out to 200 scales.
BINS = 240
_REACH = 6.0
_EDGES = np.sinh(np.linspace(-_REACH, _REACH, BINS + 1))
# Fifty rows' worth of heavy tails, so that a short history does not give narrow intervals.
_PRIOR = 50 * np.diff(stdtr(5, _EDGES))
# A tail quantile needs some 200 updates.
_HISTOGRAM_DECAY = 1 - 0.005


def standard_quantiles(steps: Steps, scope: Ints, occasion: Ints, standardised: Floats, levels: Floats) -> Floats:
    """A row of quantiles at the rising `levels` for each occasion: a set of rows issued in one turn and scope."""
    table = np.full((scope_count(occasion), len(levels)), np.nan)
    counts = np.zeros((scope_count(scope), BINS))
    last_steps = np.zeros(scope_count(scope), int)
    _fill_and_read_histograms(steps, scope, occasion, standardised, levels, counts, last_steps, table)
    return table


@kernel
def _fill_and_read_histograms(
    steps: Steps,
    scope: Ints,
    occasion: Ints,
    standardised: Floats,
    levels: Floats,
    counts: Floats,
    last_steps: Ints,
    table: Floats,
) -> None:
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            if math.isnan(table[occasion[row], 0]):
                _read(counts[scope[row]], levels, table[occasion[row]])
        for row in learned_in(steps, step):
            copy = scope[row]
            if is_first_in_update(last_steps, copy, step):
                for bin in range(BINS):
                    counts[copy, bin] *= _HISTOGRAM_DECAY
            # Shared between the two nearest bins, so that rounding cannot move a whole row across an edge.
            place = min(max((math.asinh(standardised[row]) / _REACH + 1) * BINS / 2 - 0.5, 0.0), BINS - 1.0)
            bin = min(int(place), BINS - 2)
            counts[copy, bin] += bin + 1 - place
            counts[copy, bin + 1] += place - bin


@inner
def _read(counts: Floats, levels: Floats, quantiles: Floats) -> None:
    total = 0.0
    for bin in range(BINS):
        total += counts[bin] + _PRIOR[bin]
    bin = 0
    below = 0.0
    for i in range(len(levels)):
        while bin < BINS - 1 and below + (counts[bin] + _PRIOR[bin]) < levels[i] * total:
            bin, below = bin + 1, below + (counts[bin] + _PRIOR[bin])
        inside = (levels[i] * total - below) / (counts[bin] + _PRIOR[bin])
        quantiles[i] = min(_EDGES[bin] + inside * (_EDGES[bin + 1] - _EDGES[bin]), _EDGES[bin + 1])


def widening_factors(panel: SortedPanel, steps: Steps) -> Floats:
    """What to multiply each row's interval by: the root of its steps ahead, over those of the errors known."""
    timeline = panel.timeline
    leads = panel.timeline.lead.astype(float)
    sums, counts = decayed_sums(steps, timeline.group, leads, 0.0)
    is_untried = (decayed_sums(steps, timeline.group_lead, leads, 0.0)[1] == 0) & (counts > 0)
    further = np.maximum(np.divide(leads * counts, sums, out=np.ones_like(sums), where=is_untried), 1)
    if panel.table.cutoffs is None:
        # Without cutoffs the clock runs on past the last outcome, as if each row to come knew the one before.
        unknown = np.maximum(timeline.known - 1 - panel.latest_updates, 0)
        further *= 1 + unknown / (1 + timeline.update - timeline.known)
    return np.sqrt(further)
