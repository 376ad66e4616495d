"""Layer 3: a panel of blends, from the most cautious to the most particular."""

import math
from functools import partial
from itertools import pairwise

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, row_sums
from horizonless.common.compiled import inner, kernel
from horizonless.common.threads import run_all
from horizonless.forecasts.combining.layers.cleaned import Batch
from horizonless.forecasts.combining.layers.steps import (
    ScaledErrors,
    Window,
    WindowScopes,
    each_step,
    is_as_before,
    is_first_in_update,
    learned_in,
    predicted_in,
    scope_count,
)
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps, Timeline
from horizonless.learners.kernels import ml_poly
from horizonless.learners.kernels.gradients import gradient_at
from horizonless.learners.kernels.shared import ABSOLUTE, PINBALL, SQUARE, Gradient, PolySums

# An expert with a tenth more loss gets a seventh of the weight. A whole group's rows can tell so small a gap.
_SHARP_POWER = 20
# A group learns from many rows an update, so it can remember 10 updates where a series, or a sharp choice, needs 50.
_SHORT = 0.1
_LONG = 0.02
# After this many updates, a prior counts by its square root.
_PRIOR_UPDATES = 10


# An expert with twice the loss gets an eighth of the weight.
POWER = 3


class LossWeights:
    def __init__(self, scope: Ints, experts: int, forget: float, power: int = POWER, afresh: bool = True) -> None:
        self._scope = scope
        self._settings = (1.0 - forget, power, afresh)
        count = scope_count(scope)
        self._held = np.zeros((count, experts)), np.zeros(count), np.zeros(count, int)
        self._latest = np.full(count, -1)

    def next(self, window: Window, present: Flags, scaled_errors: ScaledErrors) -> Floats:
        """Unless `afresh`, they are NaN in a row whose scope has learned nothing."""
        weights = np.empty(present.shape)
        scope = WindowScopes.of(self._scope, window)
        _predict_and_update_losses(
            window.steps,
            window.first_step,
            scope,
            present,
            scaled_errors,
            self._latest,
            *self._settings,
            *self._held,
            weights,
        )
        return weights


@kernel
def _predict_and_update_losses(
    steps: Steps,
    first_step: int,
    scope: WindowScopes,
    present: Flags,
    scaled_errors: ScaledErrors,
    latest: Ints,
    keep: float,
    power: int,
    afresh: bool,
    sums: Floats,
    rows: Floats,
    last_steps: Ints,
    weights: Floats,
) -> None:
    """`latest` has the last row that each copy issued, if that was since its last update and in this window."""
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            copy = scope.predicted[row]
            before = latest[copy]
            latest[copy] = row
            if not (afresh or rows[copy]):
                for i in range(weights.shape[1]):
                    weights[row, i] = np.nan
            elif is_as_before(present, row, before):
                for i in range(weights.shape[1]):
                    weights[row, i] = weights[before, i]
            else:
                weigh(sums[copy], rows[copy], present[row], power, weights[row])
        for row in learned_in(steps, step):
            copy = scope.learned[row]
            decay = keep if is_first_in_update(last_steps, copy, first_step + step) else 1.0
            add_losses(sums[copy], decay, scaled_errors, row)
            rows[copy] = rows[copy] * decay + 1
            latest[copy] = -1
    for copy in scope.predicted:
        latest[copy] = -1


@inner
def add_losses(sums: Floats, decay: float, scaled_errors: ScaledErrors, row: int) -> None:
    """An absent expert is charged the row's mean loss, so that absence neither helps nor harms it."""
    total = 0.0
    count = 0
    kind = scaled_errors.loss.kind
    level = scaled_errors.loss.levels[row]
    for i in range(len(sums)):
        sums[i] *= decay
        if scaled_errors.present[row, i]:
            error = scaled_errors.errors[row, i]
            loss = error * error if kind == SQUARE else abs(error * (1.0 if kind == ABSOLUTE else (error > 0) - level))
            sums[i] = sums[i] + loss
            total = total + loss
            count = count + 1
    for i in range(len(sums) * (count < len(sums))):
        if not scaled_errors.present[row, i]:
            sums[i] += total / count


@inner
def weigh(sums: Floats, rows: float, present: Flags, power: int, weights: Floats) -> None:
    """∝ (S + c)^−power. S is an expert's faded sum of losses, and c is one more row of the best's."""
    least = math.inf
    total = 0.0
    for i in range(len(sums)):
        if present[i]:
            least = min(least, sums[i])
    smoothing = least / max(rows, 1.0)
    for i in range(len(sums)):
        weights[i] = 0.0
        if present[i]:
            weights[i] = 1.0 if sums[i] == least else ((least + smoothing) / (sums[i] + smoothing)) ** power
            total += weights[i]
    for i in range(len(sums)):
        weights[i] /= total or 1.0


# A difference under this share of what it came from is rounding, which a scale-free learner would take for an update.
_ROUNDING = 1e-9


class MlPolyWeights:
    def __init__(self, scope: Ints, experts: int) -> None:
        self._scope = scope
        count = scope_count(scope)
        sums = PolySums(np.zeros((count, experts)), np.zeros((count, experts)), np.zeros(count))
        self._held = sums, np.zeros((count, experts)), np.zeros(count, int), np.zeros((count, experts))

    def next(self, window: Window, present: Flags, scaled_errors: ScaledErrors) -> Floats:
        """NaN in a row where nobody present has a positive regret. The absent have errors of 0."""
        weights = np.empty(present.shape)
        scope = WindowScopes.of(self._scope, window)
        _predict_and_update_ml_poly(
            window.steps, window.first_step, scope, present, scaled_errors, *self._held, weights
        )
        return weights


@kernel
def _predict_and_update_ml_poly(
    steps: Steps,
    first_step: int,
    scope: WindowScopes,
    present: Flags,
    scaled_errors: ScaledErrors,
    sums: PolySums,
    pending: Floats,
    last_steps: Ints,
    scores: Floats,
    weights: Floats,
) -> None:
    """`scores` are each copy's weights before they are scaled to the experts present."""
    experts = weights.shape[1]
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            copy = scope.predicted[row]
            total = 0.0
            for i in range(experts):
                total += scores[copy, i] * present[row, i]
            factor = 1 / total if total else np.nan
            for i in range(experts):
                weights[row, i] = scores[copy, i] * present[row, i] * factor
        due = learned_in(steps, step)
        for row in due:
            _add_regrets(scores, scope.learned[row], scaled_errors, row, pending)
        for row in due:
            if is_first_in_update(last_steps, scope.learned[row], first_step + step):
                _update(sums, scope.learned[row], pending, scores)


@inner
def _add_regrets(scores: Floats, copy: int, scaled_errors: ScaledErrors, row: int, regrets: Floats) -> None:
    blend = 0.0
    total = 0.0
    plain = 0.0
    count = 0
    largest = 1.0
    for i in range(scores.shape[1]):
        error = scaled_errors.errors[row, i]
        is_present = scaled_errors.present[row, i]
        blend = blend + scores[copy, i] * error
        total = total + scores[copy, i] * is_present
        plain = plain + error
        count = count + is_present
        largest = max(largest, abs(error))
    blend = blend / total if total else plain / count
    noise = _ROUNDING * largest
    factor = (
        gradient_at(Gradient(scaled_errors.loss.kind, scaled_errors.loss.levels[row]), blend, 0.0)
        if abs(blend) > noise
        else 0.0
    )
    for i in range(scores.shape[1]):
        advantage = blend - scaled_errors.errors[row, i]
        regrets[copy, i] = _sum(
            regrets[copy, i], factor * advantage * (scaled_errors.present[row, i] & (abs(advantage) > noise))
        )


@inner
def _update(sums: PolySums, copy: int, regrets: Floats, scores: Floats) -> None:
    ml_poly.update(sums, copy, regrets[copy], 1.0)
    for i in range(regrets.shape[1]):
        sums.regrets[copy, i] *= abs(sums.regrets[copy, i]) >= _ROUNDING * abs(regrets[copy, i])
        regrets[copy, i] = 0.0
        scores[copy, i] = ml_poly.score(sums, copy, i)


@inner
def _sum(total: float, term: float) -> float:
    """0 if the two cancel, as they often do in whole-number data."""
    return total + term if abs(total + term) > _ROUNDING * abs(term) else 0.0


def median_weights(forecasts: Floats, rising: Ints, present: Flags, weights: Floats) -> Floats:
    """Turns `weights` into those that give their median. `rising` sorts each row of `forecasts`.

    Tied forecasts share their weight equally. Each stands at its cumulative weight less half its own, and the median
    is interpolated between them.
    """
    _each_row(forecasts, rising, present, weights, np.empty(forecasts.shape[1], int), np.empty(forecasts.shape[1]))
    return weights


@kernel
def _each_row(forecasts: Floats, rising: Ints, present: Flags, weights: Floats, kept: Ints, given: Floats) -> None:
    for row in range(len(forecasts)):
        count = 0
        start = 0
        below = 0.0
        before = 0.0
        has_ties = False
        last = np.nan
        for place in range(len(kept)):
            i = kept[count] = rising[row, place]
            given[i] = weights[row, i]
            weights[row, i] = 0.0
            if present[row, i]:
                # With no ties, the walk may start at the last forecast before the middle.
                is_early = below + given[i] / 2 < 0.5
                start = count if is_early else start
                before = below if is_early else before
                count = count + 1
                below = below + given[i]
                has_ties = has_ties | (forecasts[row, i] == last)
                last = forecasts[row, i]
        start, before = (0, 0.0) if has_ties else (start, before)
        _one_row(forecasts[row], given, kept[start:count], before, weights[row])


@inner
def _one_row(forecasts: Floats, weights: Floats, experts: Ints, below: float, result: Floats) -> None:
    """Walks the runs of tied forecasts from the weight `below`, until the last of a run stands at or past a half."""
    start = 0
    previous_start = 0
    previous_place = 0.0
    while start < len(experts):
        end = start
        mass = 0.0
        while end < len(experts) and forecasts[experts[end]] == forecasts[experts[start]]:
            end, mass = end + 1, mass + weights[experts[end]]
        half_each = mass / (end - start) / 2
        first_place = below + half_each
        last_place = below + mass - half_each
        if last_place >= 0.5 or end == len(experts):
            share = (0.5 - previous_place) / (first_place - previous_place) if start and first_place > 0.5 else 1.0
            for place in range(previous_start, start):
                result[experts[place]] = (1 - share) / (start - previous_start)
            for place in range(start, end):
                result[experts[place]] = share / (end - start)
            return
        start, below, previous_start, previous_place = end, below + mass, start, last_place


class Members:
    def __init__(self, timeline: Timeline, panel: SortedPanel) -> None:
        experts = len(panel.blended)
        are_points = panel.loss.kind != PINBALL
        self._prior = panel.prior
        self._updates_known = None if panel.prior is None else panel.updates_known()
        self._recent = LossWeights(timeline.group, experts, _SHORT)
        # The two blends that trust a group's best made most hubs' quantiles a little worse.
        self._of_the_group = LossWeights(timeline.group, experts, _LONG, _SHARP_POWER if are_points else POWER)
        self._particular: list[LossWeights | MlPolyWeights] = [
            *([MlPolyWeights(timeline.group, experts)] if are_points else []),
            LossWeights(timeline.series, experts, _LONG, afresh=False),
            MlPolyWeights(timeline.series, experts),
            MlPolyWeights(timeline.cell, experts),
        ]
        self._are_points = are_points

    def __len__(self) -> int:
        return 4 + self._are_points + len(self._particular)

    def next(self, batch: Batch) -> list[Floats]:
        """Each member's weights for the rows of a window.

        One that has nothing to go by in a row takes those of the one before. So a new series gets its group's.
        """
        works = [partial(self._learned, each, batch) for each in (self._of_the_group, *self._particular)]
        cautious, *chain = run_all(partial(self._cautious, batch), *works, cells=batch.forecasts.size)
        learned = [each for (each,) in chain]
        for before, weights in pairwise(learned):
            lacking = np.flatnonzero(np.isnan(weights[:, 0]))
            weights[lacking] = before[lacking]
        return cautious + learned[not self._are_points :]

    def _cautious(self, batch: Batch) -> list[Floats]:
        """The average and the median; and both again, weighted by recent loss."""
        rising = np.argsort(batch.forecasts, axis=1)
        present = batch.present
        means = [self._tilted(_even(present), batch), *self._learned(self._recent, batch)]
        return [
            each for mean in means for each in (mean, median_weights(batch.forecasts, rising, present, mean.copy()))
        ]

    def _learned(self, learner: LossWeights | MlPolyWeights, batch: Batch) -> list[Floats]:
        return [self._tilted(learner.next(batch.window, batch.present, batch.scaled_errors), batch)]

    def _tilted(self, weights: Floats, batch: Batch) -> Floats:
        """Times a power of the prior that falls as evidence comes in."""
        if self._prior is not None and self._updates_known is not None:
            power = _PRIOR_UPDATES / (_PRIOR_UPDATES + self._updates_known[batch.window.predicted])
            weights *= self._prior ** power[:, None]
            totals = row_sums(weights)[:, None]
            np.divide(weights, totals, out=weights, where=totals > 0)
        return weights


def _even(present: Flags) -> Floats:
    return present / np.maximum(row_sums(present), 1)[:, None]
