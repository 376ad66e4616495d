"""The chance that each of several mixtures of normal distributions is the largest."""

import math

import numpy as np

from horizonless.bandits.algorithms.largest import ORDER, chances_of_largest
from horizonless.common.arrays import Floats

# In deviations. What lies beyond is a mass of 4e-11.
_REACH = 6.5
# Panels are at most this many deviations wide. The largest of many is narrower than any one of them.
_WIDEST_FOR_FEW = 2.0
_WIDEST_FOR_MANY = 0.7
_FEW = 30
# A part with less weight changes no chance that matters.
_NEGLIGIBLE = 1e-11
# Of the span of the means. The nodes of a narrower part would be lost in rounding.
_NARROWEST = 1e-7
# Parts share their edges, so the panels stop growing with them. `make costs` holds this against the clock.
_MOST_PANELS = 1200


def most_nodes(parts: int) -> int:
    """How many values of a density that many parts can take."""
    return parts * min(parts * 20, _MOST_PANELS) * ORDER


def chances_of_mixtures(weights: Floats, means: Floats, deviations: Floats) -> Floats:
    """Each has a row a variable, and a column for each of its parts."""
    counts = weights > _NEGLIGIBLE
    means = means - means[counts].max()
    deviations = np.maximum(deviations, -_NARROWEST * means[counts].min())
    low = np.where(counts, means - _REACH * deviations, np.inf).min(axis=1).max()
    counts &= means + _REACH * deviations > low
    contenders = counts.any(axis=1)
    sizes = counts.sum(axis=1)
    means = means[counts]
    deviations = deviations[counts]
    starts = (sizes.cumsum() - sizes)[contenders]
    heights = (weights[counts] / deviations / math.sqrt(2 * math.pi))[:, None]
    rates = math.sqrt(0.5) / deviations

    def densities(nodes: Floats) -> Floats:
        values = nodes - means[:, None]
        values *= rates[:, None]
        values *= values
        # Subnormal numbers are slow to make.
        np.exp(np.maximum(np.negative(values, out=values), -100.0, out=values), out=values)
        return np.add.reduceat(np.multiply(values, heights, out=values), starts)

    widest = _WIDEST_FOR_FEW if len(starts) <= _FEW else _WIDEST_FOR_MANY
    chances = np.zeros(len(weights))
    chances[contenders] = chances_of_largest(densities, len(starts), _edges(means, deviations, widest, low), len(means))
    return chances


def _edges(means: Floats, deviations: Floats, widest: float, low: float) -> Floats:
    """Multiples of a power of two, so that like parts share them."""
    step = 2.0 ** np.floor(np.log2(widest * deviations))
    first = np.floor((means - _REACH * deviations) / step)
    last = np.ceil((means + _REACH * deviations) / step)
    places = np.minimum(first[:, None] + np.arange((last - first).max() + 1), last[:, None])
    return np.unique(np.maximum(places * step[:, None], low))
