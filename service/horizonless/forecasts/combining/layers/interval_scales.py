"""For layer 6: guesses at the size of each row's error, each with the rows that share its histogram."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize, row_medians, row_sums, safe_divide
from horizonless.common.compiled import inner, kernel
from horizonless.common.threads import run_all
from horizonless.forecasts.combining.layers.cleaned import CleanedForecasts
from horizonless.forecasts.combining.layers.error_scales import CLIP_LIMIT, TINY
from horizonless.forecasts.combining.layers.members import POWER, weigh
from horizonless.forecasts.combining.layers.steps import (
    decayed_sums,
    each_step,
    is_first_in_update,
    learned_in,
    predicted_in,
    scope_count,
)
from horizonless.forecasts.combining.timeline import Steps, Timeline
from horizonless.learners.kernels.shared import PAST_ROUNDING

# A cell borrows this many rows' worth from its series, and a lead from its group.
_BORROWED_ROWS = 10
# Memories of all time, and of some 5, 20 and 50 updates.
_EVER = 0.0
_SHORT = 0.2
_MIDDLE = 0.05
_LONG = 0.02
# The share of the third scale that follows the experts' disagreement.
_SPREAD_SHARE = 0.7
# What is left of the error's variance when the forecast, or the experts' deviation, falls to 0.
_FLOOR = 0.1
# Of the forecast over its usual size. Errors lean one way in a promotion, and the other in a lull.
_BANDS = np.array([0.5, 0.8, 1.25, 2.0]) * PAST_ROUNDING
# In units. A smaller error is the rounding of a blend, and no scale to divide by.
_ROUNDING = 1e-9


class Scale(NamedTuple):
    sizes: Floats
    scope: Ints


@dataclass(frozen=True)
class IntervalScales:
    timeline: Timeline
    steps: Steps
    cleaned: CleanedForecasts
    forecast: Floats
    # The deviation of the blends that it was mixed from.
    blend_disagreement: Floats

    @property
    def centre(self) -> Floats:
        """The forecast, measured from each row's median."""
        return self.forecast - self.cleaned.medians

    @cached_property
    def errors(self) -> Floats:
        """Outcomes less forecasts: damped, and clipped at FAR units."""
        measured = np.nan_to_num(self.cleaned.error_scales.measure(self.cleaned.outcomes - self.centre))
        measured[abs(measured) < _ROUNDING] = 0.0
        return measured * self.cleaned.error_scales.learned

    def of_the_series(self) -> list[Scale]:
        """NaN until the series has an error."""
        timeline = self.timeline
        cleaned = self.cleaned
        sizes = abs(self.errors)

        def over_the_usual(values: Floats, as_learned: Floats) -> Floats:
            return np.minimum(safe_divide(values, self._usual(as_learned, _MIDDLE), 1.0, TINY), CLIP_LIMIT)

        def by_spread() -> list[Scale]:
            spreads = cleaned.rowwise(_spreads, self.centre)
            widening = 1 - _SPREAD_SHARE + _SPREAD_SHARE * over_the_usual(spreads, spreads)
            plain = [self._usual(sizes, _EVER), self._usual(sizes, _SHORT), self._usual(sizes, _MIDDLE) * widening]
            return [Scale(each, timeline.group_lead) for each in plain]

        def by_height() -> list[Scale]:
            height = over_the_usual(abs(self.forecast), abs(self.forecast) * cleaned.error_scales.damping)
            grown = self._usual(sizes, _LONG) * np.sqrt(_FLOOR + (1 - _FLOOR) * height)
            bands = factorize(timeline.group, _BANDS.searchsorted(height))
            del height
            deviation = over_the_usual(self._deviations, self._deviations_in_units() * cleaned.error_scales.learned)
            model_disagreement = factorize(
                timeline.group, cleaned.rowwise(_disagreement_classes, cleaned.error_scales.at_prediction)
            )
            return [Scale(grown, bands), Scale(grown * np.sqrt(_FLOOR + (1 - _FLOOR) * deviation), model_disagreement)]

        return [each for some in run_all(by_spread, by_height, cells=len(sizes)) for each in some]

    def of_the_group(self) -> tuple[Scale, Floats]:
        """For a series with no past: what its forecast's size, and its experts' deviation, have meant in the others.

        Also the unit that goes with that scale. NaN until the group has an error.
        """
        sizes = abs(self.errors)
        heights = abs(self.forecast)
        usual = self._usual_in_the_group
        error = usual(safe_divide(sizes, self.cleaned.error_scales.learned, 0.0, TINY))
        by_height = heights * usual(safe_divide(sizes, np.maximum(heights, sizes), 0.0, TINY))
        by_deviation = self._deviations * safe_divide(error, usual(self._deviations_in_units()), 0.0, _ROUNDING)
        scale = np.hypot(by_height, by_deviation) / np.sqrt(2)
        return Scale(scale, self.timeline.group), safe_divide(scale, error, 0.0, _ROUNDING)

    def unusual(self, guessed_units: Floats) -> Floats:
        """The deviation of an error that the past does not show.

        It comes of blends that differ by more than a unit, as at a first promotion, and of experts that a row lacks.
        """
        error_scales = np.where(
            self.cleaned.error_scales.at_prediction > 0, self.cleaned.error_scales.at_prediction, guessed_units
        )
        of_blends = np.sqrt(np.maximum(self.blend_disagreement - error_scales, 0)) * np.sqrt(
            self.blend_disagreement + error_scales
        )
        if self.cleaned.present.all():
            return of_blends
        # Where the rest are exact, the unit may be the error of the very expert that is missing.
        return np.hypot(of_blends, self._lacking() * np.fmin(error_scales, CLIP_LIMIT * guessed_units))

    def _lacking(self) -> Floats:
        """In units, and past what is usual."""
        present = self.cleaned.present
        error_scales = self.cleaned.error_scales
        errors = self.cleaned.rowwise(_errors, np.nan_to_num(self.centre), self.cleaned.outcomes)
        gained = added_losses(self._learning_steps, self.timeline.group_lead, error_scales.measure(errors), present)
        gained -= np.where(
            error_scales.at_prediction > 0, self._usual(gained, _MIDDLE), self._usual_in_the_group(gained)
        )
        return np.sqrt(np.fmax(gained, 0))

    @cached_property
    def _learning_steps(self) -> Steps:
        """Without the rows of a product that is not yet on sale, which would teach that forecasts are exact."""
        return self.timeline.steps(self.cleaned.error_scales.learned > 0)

    def _usual_in_the_group(self, values: Floats) -> Floats:
        return _usual(self._learning_steps, self.timeline.group, self.timeline.group_lead, values, _LONG)

    def _usual(self, values: Floats, forget: float) -> Floats:
        return _usual(self.steps, self.timeline.series, self.timeline.cell, values, forget)

    @cached_property
    def _deviations(self) -> Floats:
        return self.cleaned.rowwise(_deviations)

    def _deviations_in_units(self) -> Floats:
        return self.cleaned.error_scales.measure(self._deviations.copy())


def _usual(steps: Steps, wide: Ints, narrow: Ints, values: Floats, forget: float) -> Floats:
    """The faded mean in the narrow scope, drawn towards that in the wide one. NaN until that has a value."""
    in_wide = safe_divide(*decayed_sums(steps, wide, values, forget), np.nan, TINY)
    sums, counts = decayed_sums(steps, narrow, values, forget)
    sums += np.multiply(in_wide, _BORROWED_ROWS, out=in_wide)
    sums /= np.add(counts, _BORROWED_ROWS, out=counts)
    return sums


def _errors(forecasts: Floats, present: Flags, centre: Floats, outcomes: Floats) -> Floats:
    return np.where(present, forecasts, centre[:, None]) - outcomes[:, None]


def _spreads(forecasts: Floats, present: Flags, centre: Floats) -> Floats:
    return row_medians(np.where(present, abs(forecasts - centre[:, None]), np.nan))


def _deviations(forecasts: Floats, present: Flags) -> Floats:
    """Standard deviations. The absent are 0 in `forecasts`."""
    counts = np.maximum(row_sums(present), 1)
    centred = (forecasts - (row_sums(forecasts) / counts)[:, None]) * present
    return np.sqrt(row_sums(centred * centred) / counts)


def _disagreement_classes(forecasts: Floats, present: Flags, error_scales: Floats) -> Ints:
    """A code for the expert that is furthest from the median, and its side; or 0 if it is within a unit, or tied."""
    distances = abs(forecasts)
    expert = distances.argmax(axis=1)
    furthest = forecasts[np.arange(len(expert)), expert]
    is_alone = row_sums(distances * PAST_ROUNDING >= abs(furthest)[:, None]) == 1
    return (1 + 2 * expert + (furthest > 0)) * (is_alone & (abs(furthest) > error_scales * PAST_ROUNDING))


# As long a memory as makes an expert the leader.
_PRODUCT_DECAY = 1 - 0.02


def added_losses(steps: Steps, scope: Ints, errors: Floats, present: Flags) -> Floats:
    """In units: the square loss of a blend of those present, less that of a blend of all; or 0 if that is more.

    Both come from the faded products of the experts' errors, and weigh each by its own. An absent expert's entry in
    `errors` is the combination's, so one that stays away is missed less and less. One never seen is not missed.
    """
    count = scope_count(scope)
    experts = errors.shape[1]
    products = np.zeros((count, experts, experts))
    seen = np.zeros((count, experts), dtype=bool)
    gained = np.zeros(len(scope))
    _find_added_losses(steps, scope, errors, present, products, seen, gained)
    return gained


@kernel
def _find_added_losses(
    steps: Steps, scope: Ints, errors: Floats, present: Flags, products: Floats, seen: Flags, gained: Floats
) -> None:
    """`products` are lower triangles."""
    count, experts = seen.shape
    rows = np.zeros(count)
    last_steps = np.zeros(count, np.int64)
    everyone = np.empty(experts, np.bool_)
    losses = np.empty(experts)
    weights = np.empty(experts)
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            copy = scope[row]
            lacks_one = False
            for i in range(experts):
                everyone[i] = present[row, i] or seen[copy, i]
                losses[i] = products[copy, i, i]
                lacks_one |= everyone[i] != present[row, i]
            if lacks_one:
                weigh(losses, rows[copy], present[row], POWER, weights)
                lacking = _loss(products[copy], weights)
                weigh(losses, rows[copy], everyone, POWER, weights)
                gained[row] = max(lacking - _loss(products[copy], weights), 0.0) / rows[copy]
        for row in learned_in(steps, step):
            copy = scope[row]
            decay = _PRODUCT_DECAY if is_first_in_update(last_steps, copy, step) else 1.0
            rows[copy] = rows[copy] * decay + 1
            for i in range(experts):
                seen[copy, i] |= present[row, i]
                for j in range(i + 1):
                    products[copy, i, j] = products[copy, i, j] * decay + errors[row, i] * errors[row, j]


@inner
def _loss(products: Floats, weights: Floats) -> float:
    total = 0.0
    for i in range(len(weights)):
        across = 0.0
        for j in range(i):
            across += products[i, j] * weights[j]
        total += weights[i] * (2 * across + products[i, i] * weights[i])
    return total
