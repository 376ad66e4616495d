"""Layer 1: each series' error scale, which is the size of its usual error.

Errors are divided by it. So series of any size can learn from each other, and no single row has much effect.
"""

import math
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, row_medians
from horizonless.common.compiled import inner, kernel
from horizonless.forecasts.combining.layers.steps import each_step, learned_in, predicted_in, scope_count
from horizonless.forecasts.combining.timeline import Steps

# An error counts as at most this many error scales. Heavy-tailed real errors seldom get there.
CLIP_LIMIT = 10.0
# A smaller magnitude counts as 0, which keeps its square and its inverse finite.
TINY = 1e-100
# A scale from fewer rows than this is often off by chance.
_SETTLED_ROWS = 10


class ErrorScales(NamedTuple):
    """The root mean square of the damped `error_sizes` learned so far in each row's series. Each array is (rows,)."""

    # The scale when the row was predicted, which is 0 until the series has one; and whether it rested on enough rows.
    at_prediction: Floats
    settled: Flags
    # The scale just after the row was learned. It is 0 if the row never was, or if the series still had no error.
    learned: Floats
    # At most 1: what the row's errors are multiplied by, so that its size is within the clip limit.
    damping: Floats

    def scale(self, errors: Floats) -> Floats:
        """Damps errors, divides them by their scale and clips them, in place. Their shape is (rows,) or (rows, any)."""
        factor = np.divide(self.damping, self.learned, out=np.zeros_like(self.learned), where=self.learned > 0)
        errors *= factor if errors.ndim == 1 else factor[:, None]
        return np.clip(errors, -CLIP_LIMIT, CLIP_LIMIT, out=errors)


@inner
def scaling_factor(scales: ErrorScales, row: int) -> float:
    """For a kernel: `clipped(error * scaling_factor(…))` is what `ErrorScales.scale` gives."""
    return scales.damping[row] / scales.learned[row] if scales.learned[row] > 0 else 0.0


@inner
def clipped(error: float) -> float:
    return min(max(error, -CLIP_LIMIT), CLIP_LIMIT)


def error_sizes(forecasts: Floats, outcomes: Floats) -> Floats:
    """For each row, the median of its experts' absolute errors that are not 0. It is NaN if there is none."""
    magnitudes = abs(forecasts - outcomes[:, None])
    magnitudes[magnitudes < TINY] = np.nan
    return row_medians(magnitudes)


def find_error_scales(steps: Steps, series: Ints, sizes: Floats, spreads: Floats) -> ErrorScales:
    """The error scales of every row. The arrays have the shape (rows,), and `sizes` come from `error_sizes`.

    `spreads` say how far each row's forecasts lie apart. They serve only to damp a series' first error, which has no
    scale to be held against.
    """
    rows = len(series)
    scales = ErrorScales(np.zeros(rows), np.zeros(rows, dtype=bool), np.zeros(rows), np.ones(rows))
    _track_error_scales(steps, series, scope_count(series), sizes, spreads, scales)
    return scales


@kernel
def _track_error_scales(
    steps: Steps, series: Ints, series_count: int, sizes: Floats, spreads: Floats, scales: ErrorScales
) -> None:
    """Fills in `scales`. After an error of size e, a scale s from n rows becomes √((n s² + e²) / (n + 1)).

    Before that, e is cut to `CLIP_LIMIT` times s, and the factor by which it was cut is the row's damping.
    """
    current = np.zeros(series_count)
    counts = np.zeros(series_count)
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            scales.at_prediction[row] = current[series[row]]
            scales.settled[row] = counts[series[row]] >= _SETTLED_ROWS
        for row in learned_in(steps, step):
            scale = current[series[row]]
            count = counts[series[row]]
            size = sizes[row]
            if size > 0:
                limit = CLIP_LIMIT * (scale or spreads[row])
                if size > limit > TINY:
                    scales.damping[row] = limit / size
                    size = limit
                scale = math.sqrt((count * scale * scale + size * size) / (count + 1))
                current[series[row]] = scale
                counts[series[row]] = count + 1
            scales.learned[row] = scale
