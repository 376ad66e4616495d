"""For layer 6: estimates of how large each row's error will be. intervals.py turns each into quantiles.

No single estimate suits every table. Errors may be steady, may follow their recent past, or may grow with the forecast
or with the experts' disagreement. So there are five, and the past decides how they are mixed.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize, row_medians, row_sums, safe_divide
from horizonless.common.compiled import inner, kernel
from horizonless.common.threads import run_all
from horizonless.forecasts.combining.layers.cleaned import CleanedForecasts
from horizonless.forecasts.combining.layers.error_scales import CLIP_LIMIT, TINY
from horizonless.forecasts.combining.layers.members import POWER, weigh_by_loss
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

# A mean at one lead is shrunk by this many rows towards the mean over all leads, of its series or of its group.
_SHRINKAGE_ROWS = 10
# The shares forgotten at each update, for memories of all time and of some 5, 20 and 50 updates.
_FULL_MEMORY = 0.0
_SHORT_MEMORY = 0.2
_MIDDLE_MEMORY = 0.05
_LONG_MEMORY = 0.02
# The share of the third scale that follows the experts' spread.
_SPREAD_SHARE = 0.7
# The share of the error's variance that is left when the forecast, or the experts' deviation, falls to 0.
_VARIANCE_FLOOR = 0.1
# Bounds on the forecast over its usual size. Errors lean one way in a promotion, and the other in a lull.
_SIZE_BANDS = np.array([0.5, 0.8, 1.25, 2.0]) * PAST_ROUNDING
# In error scales. A smaller error is the rounding of a blend, and nothing to divide by.
_ROUNDING = 1e-9


class Scale(NamedTuple):
    # (rows,): the estimated size of the error, and the scope whose rows share one histogram.
    sizes: Floats
    scope: Ints


@dataclass(frozen=True)
class IntervalScales:
    """Every array here has the shape (rows,). A *usual* value is a decayed mean of those known at the row's cutoff."""

    timeline: Timeline
    steps: Steps
    cleaned: CleanedForecasts
    forecast: Floats
    # The standard deviation of the member blends that the forecast was mixed from.
    blend_disagreement: Floats

    @cached_property
    def errors(self) -> Floats:
        """Outcomes less forecasts, damped and clipped, in the data's own units."""
        scaled = np.nan_to_num(self.cleaned.error_scales.scale(self.cleaned.outcomes - self._centred_forecast))
        scaled[abs(scaled) < _ROUNDING] = 0.0
        return scaled * self.cleaned.error_scales.learned

    def series_scales(self) -> list[Scale]:
        """Five scales from each series' own errors. They are NaN until it has one."""
        sizes = abs(self.errors)
        by_memory, by_forecast = run_all(
            lambda: self._by_past_errors(sizes), lambda: self._by_the_forecast(sizes), cells=len(sizes)
        )
        return by_memory + by_forecast

    def _by_past_errors(self, sizes: Floats) -> list[Scale]:
        """Three scales from the mean absolute error: over all time, over a short memory, and over a middle one.

        The third also grows with the experts' spread. `sizes` are the absolute errors.
        """
        spreads = self.cleaned.rowwise(_spreads, self._centred_forecast)
        widening = 1 - _SPREAD_SHARE + _SPREAD_SHARE * self._ratio_to_usual(spreads, spreads)
        scope = self.timeline.group_lead
        return [
            Scale(self._usual(sizes, _FULL_MEMORY), scope),
            Scale(self._usual(sizes, _SHORT_MEMORY), scope),
            Scale(self._usual(sizes, _MIDDLE_MEMORY) * widening, scope),
        ]

    def _by_the_forecast(self, sizes: Floats) -> list[Scale]:
        """Two scales: one grows with the root of the forecast's size, and one also with the experts' standard
        deviation.

        The first shares its histogram among rows whose forecasts are about equally far from their usual size. The
        second shares it among rows in which the same expert stands apart, on the same side.
        """
        error_scales = self.cleaned.error_scales
        relative_size = self._ratio_to_usual(abs(self.forecast), abs(self.forecast) * error_scales.damping)
        by_size = self._usual(sizes, _LONG_MEMORY) * _growth_factor(relative_size)
        size_bands = factorize(self.timeline.group, _SIZE_BANDS.searchsorted(relative_size))
        del relative_size
        relative_deviation = self._ratio_to_usual(self._deviations, self._scaled_deviations() * error_scales.learned)
        dissenters = factorize(self.timeline.group, self.cleaned.rowwise(_dissenter_codes, error_scales.at_prediction))
        return [Scale(by_size, size_bands), Scale(by_size * _growth_factor(relative_deviation), dissenters)]

    def group_scale(self) -> tuple[Scale, Floats]:
        """A scale for a series with no past, from what the other series of its group have shown.

        They give the usual error for each unit of forecast, and for each unit of the experts' standard deviation. Each
        ratio gives an estimate for this row, and the scale is the root mean square of the two. The second result is the
        error scale that this implies. Both are NaN until the group has an error.
        """
        error_sizes = abs(self.errors)
        forecast_sizes = abs(self.forecast)
        usual = self._usual_in_the_group
        scaled_error = usual(safe_divide(error_sizes, self.cleaned.error_scales.learned, 0.0, TINY))
        error_per_size = usual(safe_divide(error_sizes, np.maximum(forecast_sizes, error_sizes), 0.0, TINY))
        error_per_deviation = safe_divide(scaled_error, usual(self._scaled_deviations()), 0.0, _ROUNDING)
        scale = np.hypot(forecast_sizes * error_per_size, self._deviations * error_per_deviation) / np.sqrt(2)
        return Scale(scale, self.timeline.group), safe_divide(scale, scaled_error, 0.0, _ROUNDING)

    def extra_deviation(self, guessed_error_scales: Floats) -> Floats:
        """The standard deviation of an error that the past does not show.

        It comes from blends that differ by over an error scale, as at a first promotion, and from absent experts.
        """
        known = self.cleaned.error_scales.at_prediction
        error_scales = np.where(known > 0, known, guessed_error_scales)
        # This is √(d² − s²), without squares that could overflow.
        excess = np.maximum(self.blend_disagreement - error_scales, 0)
        from_blends = np.sqrt(excess) * np.sqrt(self.blend_disagreement + error_scales)
        if self.cleaned.present.all():
            return from_blends
        # Where the other experts are exact, the series' own error scale may be that of the very one that is absent.
        return np.hypot(from_blends, self._from_absences() * np.fmin(error_scales, CLIP_LIMIT * guessed_error_scales))

    def _from_absences(self) -> Floats:
        """In error scales: the standard deviation of the error that a row's absences add, beyond what is usual."""
        error_scales = self.cleaned.error_scales
        errors = self.cleaned.rowwise(_expert_errors, np.nan_to_num(self._centred_forecast), self.cleaned.outcomes)
        scope = self.timeline.group_lead
        added = _added_losses(
            self._learning_steps, scope, scope_count(scope), error_scales.scale(errors), self.cleaned.present
        )
        has_a_past = error_scales.at_prediction > 0
        added -= np.where(has_a_past, self._usual(added, _MIDDLE_MEMORY), self._usual_in_the_group(added))
        return np.sqrt(np.fmax(added, 0))

    @property
    def _centred_forecast(self) -> Floats:
        return self.forecast - self.cleaned.medians

    @cached_property
    def _learning_steps(self) -> Steps:
        """Steps that learn nothing from a series until it has an error.

        Rows such as the zeros before a launch would otherwise pass for exact forecasts.
        """
        return self.timeline.steps(self.cleaned.error_scales.learned > 0)

    def _usual(self, values: Floats, forget: float) -> Floats:
        """The usual value for each row's series and lead, shrunk towards that of its whole series."""
        return _shrunk_mean(self.steps, self.timeline.series, self.timeline.series_lead, values, forget)

    def _usual_in_the_group(self, values: Floats) -> Floats:
        """The usual value for each row's group and lead, shrunk towards that of its whole group."""
        return _shrunk_mean(self._learning_steps, self.timeline.group, self.timeline.group_lead, values, _LONG_MEMORY)

    def _ratio_to_usual(self, values: Floats, damped_values: Floats) -> Floats:
        """Each value over its usual value, up to the clip limit. It is 1 where there is no usual value yet.

        The usual value is learned from the `damped_values`, so that one outlier does not spoil it.
        """
        return np.minimum(safe_divide(values, self._usual(damped_values, _MIDDLE_MEMORY), 1.0, TINY), CLIP_LIMIT)

    @cached_property
    def _deviations(self) -> Floats:
        """The standard deviation of each row's forecasts."""
        return self.cleaned.rowwise(_standard_deviations)

    def _scaled_deviations(self) -> Floats:
        return self.cleaned.error_scales.scale(self._deviations.copy())


def _growth_factor(relative: Floats) -> Floats:
    """√(f + (1 − f) · relative), where f is `_VARIANCE_FLOOR`.

    It multiplies an error whose variance grows in line with some quantity. `relative` is that quantity over its usual
    value.
    """
    return np.sqrt(_VARIANCE_FLOOR + (1 - _VARIANCE_FLOOR) * relative)


def _shrunk_mean(steps: Steps, wide: Ints, narrow: Ints, values: Floats, forget: float) -> Floats:
    """For each row: (Σ + k · m) / (n + k), where k is `_SHRINKAGE_ROWS`.

    Σ and n are the decayed sum and count of the values in its `narrow` scope, and m is their decayed mean in its `wide`
    one. It is NaN until the wide scope has a value.
    """
    in_wide = safe_divide(*decayed_sums(steps, wide, values, forget), np.nan, TINY)
    sums, counts = decayed_sums(steps, narrow, values, forget)
    # In place, since each array is as long as the table.
    in_wide *= _SHRINKAGE_ROWS
    sums += in_wide
    counts += _SHRINKAGE_ROWS
    sums /= counts
    return sums


def _expert_errors(forecasts: Floats, present: Flags, combined: Floats, outcomes: Floats) -> Floats:
    """Of shape (rows, experts). An absent expert has the combination's error."""
    return np.where(present, forecasts, combined[:, None]) - outcomes[:, None]


def _spreads(forecasts: Floats, present: Flags, combined: Floats) -> Floats:
    """The median distance of each row's forecasts from the combination."""
    return row_medians(np.where(present, abs(forecasts - combined[:, None]), np.nan))


def _standard_deviations(forecasts: Floats, present: Flags) -> Floats:
    """The standard deviation of each row's forecasts, over those present. The absent are 0 in `forecasts`."""
    counts = np.maximum(row_sums(present), 1)
    centred = (forecasts - (row_sums(forecasts) / counts)[:, None]) * present
    return np.sqrt(row_sums(centred * centred) / counts)


def _dissenter_codes(forecasts: Floats, present: Flags, error_scales: Floats) -> Ints:
    """For each row, a code for the expert that is furthest from the median, and for its side.

    Expert i has the code 2i + 1 below the median, and 2i + 2 above. The code is 0 if another expert is as far, or if
    the distance is within one error scale. `forecasts` are centred on the median.
    """
    distances = abs(forecasts)
    expert = distances.argmax(axis=1)
    furthest = forecasts[np.arange(len(expert)), expert]
    is_alone = row_sums(distances * PAST_ROUNDING >= abs(furthest)[:, None]) == 1
    is_far = abs(furthest) > error_scales * PAST_ROUNDING
    return np.where(is_alone & is_far, 1 + 2 * expert + (furthest > 0), 0)


@kernel
def _added_losses(steps: Steps, scope: Ints, scopes: int, errors: Floats, present: Flags) -> Floats:
    """For each row, how much more square loss a blend of those present has than a blend of all. It is never negative.

    `errors` are scaled, and have the shape (rows, experts). Each loss is wᵀCw, where C holds the decayed means of the
    products of the experts' errors, and w weighs each expert by its own loss. An absent expert has the combination's
    error, so one that stays away is missed less and less. One that was never seen is not missed.
    """
    experts = errors.shape[1]
    added = np.zeros(len(scope))
    # Only the lower triangles are kept.
    products = np.zeros((scopes, experts, experts))
    was_seen = np.zeros((scopes, experts), np.bool_)
    row_counts = np.zeros(scopes)
    last_steps = np.zeros(scopes, np.int64)
    everyone = np.empty(experts, np.bool_)
    losses = np.empty(experts)
    weights = np.empty(experts)
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            row_scope = scope[row]
            has_an_absence = False
            for expert in range(experts):
                everyone[expert] = present[row, expert] or was_seen[row_scope, expert]
                losses[expert] = products[row_scope, expert, expert]
                has_an_absence |= everyone[expert] != present[row, expert]
            if has_an_absence:
                weigh_by_loss(losses, row_counts[row_scope], present[row], POWER, weights)
                with_those_present = _quadratic_form(products[row_scope], weights)
                weigh_by_loss(losses, row_counts[row_scope], everyone, POWER, weights)
                added[row] = (
                    max(with_those_present - _quadratic_form(products[row_scope], weights), 0.0) / row_counts[row_scope]
                )
        for row in learned_in(steps, step):
            row_scope = scope[row]
            decay = 1 - _LONG_MEMORY if is_first_in_update(last_steps, row_scope, step) else 1.0
            row_counts[row_scope] = row_counts[row_scope] * decay + 1
            for i in range(experts):
                was_seen[row_scope, i] |= present[row, i]
                for j in range(i + 1):
                    products[row_scope, i, j] = products[row_scope, i, j] * decay + errors[row, i] * errors[row, j]
    return added


@inner
def _quadratic_form(lower_triangle: Floats, weights: Floats) -> float:
    """wᵀCw, for a symmetric C."""
    total = 0.0
    for i in range(len(weights)):
        off_diagonal = 0.0
        for j in range(i):
            off_diagonal += lower_triangle[i, j] * weights[j]
        total += weights[i] * (2 * off_diagonal + lower_triangle[i, i] * weights[i])
    return total
