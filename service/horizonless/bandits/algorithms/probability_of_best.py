"""The chance that each of several independent variables is the largest: ∫ f_i Π_{j≠i} F_j.

All share one set of Gauss–Legendre panels, on which each F is integrated from its own density.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import legendre
from scipy.special import gammaln

from horizonless.common.arrays import Floats, Ints, chunks, normalised
from horizonless.common.quadrature import gauss_legendre, panel_rule

ORDER = 12
# The chances are checked by their sum, which nothing forces to be 1.
_MOST_ERROR = 1e-7
_LEAST_CDF = 1e-100


def probability_of_best(densities: Callable[[Floats], Floats], count: int, edges: Floats, terms: int) -> Floats:
    """`densities` takes a row of nodes and gives one for each of `count` variables, from `terms` rows of its own."""
    # From the right, where every F is 1.
    chances = np.zeros(count)
    falling = edges[::-1]
    cdfs_at_edge = np.ones((count, 1))
    for some in chunks(len(edges) - 1, terms * ORDER):
        nodes, weights = panel_rule(falling[None, some.start : some.stop + 1], ORDER)
        masses = (densities(nodes) * -weights).reshape(count, -1, ORDER)
        whole = masses.sum(axis=2)
        cdfs_after = cdfs_at_edge - whole.cumsum(axis=1)
        cdfs = np.maximum((cdfs_after + whole)[:, :, None] - masses @ _shares_before(), _LEAST_CDF)
        chances += (masses / cdfs * cdfs.prod(axis=0)).sum(axis=(1, 2))
        cdfs_at_edge = cdfs_after[:, -1:]
    if not abs(chances.sum() - 1) < _MOST_ERROR:
        raise ArithmeticError("The chances do not sum to 1.")
    return normalised(chances)


@cache
def _shares_before() -> Floats:
    """[j, k] is the share of node j's mass that lies before node k, if the density is a polynomial."""
    nodes, weights = gauss_legendre(ORDER)
    coefficients = np.linalg.inv(legendre.legvander(2 * nodes - 1, ORDER - 1))
    return legendre.legval(2 * nodes - 1, legendre.legint(coefficients, lbnd=-1)) / (2 * weights[:, None])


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
_MOST_NORMAL_PANELS = 1200


def most_normal_nodes(parts: int) -> int:
    """How many values of a density that many parts can take."""
    return parts * min(parts * 20, _MOST_NORMAL_PANELS) * ORDER


def best_of_normal_mixtures(weights: Floats, means: Floats, deviations: Floats) -> Floats:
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
    chances[contenders] = probability_of_best(
        densities, len(starts), _edges(means, deviations, widest, low), len(means)
    )
    return chances


def _edges(means: Floats, deviations: Floats, widest: float, low: float) -> Floats:
    """Multiples of a power of two, so that like parts share them."""
    step = 2.0 ** np.floor(np.log2(widest * deviations))
    first = np.floor((means - _REACH * deviations) / step)
    last = np.ceil((means + _REACH * deviations) / step)
    places = np.minimum(first[:, None] + np.arange((last - first).max() + 1), last[:, None])
    return np.unique(np.maximum(places * step[:, None], low))


# A variable's panels end where its log density has fallen as a normal one does at 0.7, 1.4, … 7.7 deviations. That
# resolves the largest of thousands, and leaves out a mass under e^−29.
_FALLS = (0.7 * np.arange(1, 12)) ** 2 / 2
# With a shape under 1, the density bends within a few units of t somewhere in here, however slowly it falls.
_BENDS = np.arange(-48.0, 49.0, 3.0)
# Where a fall can lie, as the logarithm of its distance from the mode; and halvings that find it to 0.05%.
_NEAREST = -18.0
_FURTHEST = 18.0
_HALVINGS = 16
# Past this, e^d is too large for the form of the density that keeps its digits near the mode.
_FAR_RIGHT = 40.0
# Variables share their edges. With shapes of every size, thousands of them had under 750 panels.
_MOST_BETA_PANELS = 850


def most_beta_nodes(count: int) -> int:
    """How many values of a density `count` variables can take."""
    return count * min(count * (2 * len(_FALLS) + 1) + len(_BENDS), _MOST_BETA_PANELS) * ORDER


class Betas:
    def __init__(self, a: Floats, b: Floats) -> None:
        # Each is measured from its mode, and mirrored if need be so that its first shape is the smaller.
        self._mode = (np.log(a) - np.log(b))[:, None]
        self._side = np.where(a <= b, 1.0, -1.0)[:, None]
        self._small = np.minimum(a, b)[:, None]
        self._total = (a + b)[:, None]
        self._log_area = 0.5 * np.log(2 * math.pi * (a + b) / (a * b)) + _stirling(a) + _stirling(b) - _stirling(a + b)

    def probability_of_best(self) -> Floats:
        (contenders, edges) = self._panels()
        chances = np.zeros(len(self._mode))

        def densities(nodes: Floats) -> Floats:
            logs = self._log_densities(nodes - self._mode[contenders], contenders) - self._log_area[contenders, None]
            return np.exp(logs)

        chances[contenders] = probability_of_best(densities, len(contenders), edges, len(contenders))
        return chances

    def _panels(self) -> tuple[Ints, Floats]:
        """The variables that can be the largest, and edges that suit them all."""
        points = self._mode + self._distances_to_falls()
        low = points[:, 0].max()
        high = points[:, -1].max()
        contenders = np.flatnonzero(points[:, -1] > low)
        points = points[contenders]
        # Rounding each point to a power of two near its spacing lets like variables share their edges.
        gaps = np.diff(points, axis=1)
        spacing = np.minimum(np.hstack([gaps[:, :1], gaps]), np.hstack([gaps, gaps[:, -1:]]))
        step = 2.0 ** np.floor(np.log2(spacing / 2))
        edges = np.concatenate([(np.round(points / step) * step).ravel(), _BENDS, [low, high]])
        return contenders, np.unique(edges.clip(low, high))

    def _distances_to_falls(self) -> Floats:
        """In rising order, with 0 in the middle."""
        sides = np.repeat([-1.0, 1.0], len(_FALLS))
        falls = np.concatenate([_FALLS[::-1], _FALLS])
        logs = np.full((len(self._mode), len(falls)), _FURTHEST)
        step = _FURTHEST - _NEAREST
        for _ in range(_HALVINGS):
            step /= 2
            logs -= step * (self._log_densities(sides * np.exp(logs - step), slice(None)) < -falls)
        return np.insert(sides * np.exp(logs), len(_FALLS), 0.0, axis=1)

    def _log_densities(self, distances: Floats, which: Ints | slice) -> Floats:
        """Over that at the mode: a·d − (a + b) ln(1 + (e^d − 1) a / (a + b))."""
        small = self._small[which]
        total = self._total[which]
        d = distances * self._side[which]
        near = np.minimum(d, _FAR_RIGHT + np.log(total / small))
        return small * d - total * (np.log1p(small / total * np.expm1(near)) + (d - near))


def _stirling(x: Floats) -> Floats:
    """ln Γ(x) less Stirling's formula, which for a large x would cancel all its digits."""
    small = np.minimum(x, 1000.0)
    rest = gammaln(small) - (small - 0.5) * np.log(small) + small - 0.5 * math.log(2 * math.pi)
    return np.where(x < 1000, rest, 1 / (12 * x))
