"""Layer 1: a unit for each series, so that series of any size can teach each other, and no one row teaches much."""

import math
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, row_medians
from horizonless.common.compiled import inner, kernel
from horizonless.forecasts.combining.layers.steps import each_step, learned_in, predicted_in, scope_count
from horizonless.forecasts.combining.timeline import Steps

# Past this many units an error is no longer taken at its word. Heavy-tailed real errors seldom get there.
CLIP_LIMIT = 10.0
# A smaller magnitude counts as 0, which keeps its square and its inverse finite.
TINY = 1e-100
# A unit from fewer rows than this is often off by chance.
_SETTLED_ROWS = 10


class ErrorScales(NamedTuple):
    """For each row. A unit is the root mean square of the sizes learned so far in the row's series."""

    at_prediction: Floats
    settled: Flags
    # Just after the row was learned, and 0 if it never was.
    learned: Floats
    # What its errors were multiplied by, to cut its size to FAR units.
    damping: Floats

    def measure(self, errors: Floats) -> Floats:
        """Errors, a row or an entry for each row, as every layer learns from them: damped, in units and clipped.

        They are changed in place.
        """
        factor = np.divide(self.damping, self.learned, out=np.zeros_like(self.learned), where=self.learned > 0)
        errors *= factor if errors.ndim == 1 else factor[:, None]
        return np.clip(errors, -CLIP_LIMIT, CLIP_LIMIT, out=errors)


@inner
def measuring_factor(error_scales: ErrorScales, row: int) -> float:
    """With `clipped`, this is `ErrorScales.measure` for a kernel."""
    return error_scales.damping[row] / error_scales.learned[row] if error_scales.learned[row] > 0 else 0.0


@inner
def clipped(error: float) -> float:
    return min(max(error, -CLIP_LIMIT), CLIP_LIMIT)


def find_error_scales(steps: Steps, series: Ints, sizes: Floats, spreads: Floats) -> ErrorScales:
    """`spreads` judge a row's size while there is no unit."""
    rows = len(series)
    count = scope_count(series)
    error_scales = ErrorScales(np.zeros(rows), np.zeros(rows, dtype=bool), np.zeros(rows), np.ones(rows))
    _track_error_scales(steps, series, sizes, spreads, np.zeros(count), np.zeros(count), error_scales)
    return error_scales


def error_sizes(forecasts: Floats, outcomes: Floats) -> Floats:
    """A row's size is the median of its experts' non-zero absolute errors."""
    magnitudes = abs(forecasts - outcomes[:, None])
    magnitudes[magnitudes < TINY] = np.nan
    return row_medians(magnitudes)


@kernel
def _track_error_scales(
    steps: Steps,
    series: Ints,
    sizes: Floats,
    spreads: Floats,
    current: Floats,
    counts: Floats,
    error_scales: ErrorScales,
) -> None:
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            error_scales.at_prediction[row] = current[series[row]]
            error_scales.settled[row] = counts[series[row]] >= _SETTLED_ROWS
        for row in learned_in(steps, step):
            unit = current[series[row]]
            size = sizes[row]
            count = counts[series[row]]
            if size > 0:
                limit = CLIP_LIMIT * (unit or spreads[row])
                if size > limit > TINY:
                    error_scales.damping[row] = limit / size
                    size = limit
                unit = math.sqrt((count * unit * unit + size * size) / (count + 1))
                current[series[row]] = unit
                counts[series[row]] = count + 1
            error_scales.learned[row] = unit
