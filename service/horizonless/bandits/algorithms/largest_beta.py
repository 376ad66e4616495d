"""The chance that each of several Beta variables is the largest.

The integral is over t = logit x, where every density is smooth and log-concave, whatever its shapes.
"""

import math

import numpy as np
from scipy.special import gammaln

from horizonless.bandits.algorithms.largest import ORDER, chances_of_largest
from horizonless.common.arrays import Floats, Ints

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
_MOST_PANELS = 850


def most_nodes(count: int) -> int:
    """How many values of a density `count` variables can take."""
    return count * min(count * (2 * len(_FALLS) + 1) + len(_BENDS), _MOST_PANELS) * ORDER


class Betas:
    def __init__(self, a: Floats, b: Floats) -> None:
        # Each is measured from its mode, and mirrored if need be so that its first shape is the smaller.
        self._mode = (np.log(a) - np.log(b))[:, None]
        self._side = np.where(a <= b, 1.0, -1.0)[:, None]
        self._small = np.minimum(a, b)[:, None]
        self._total = (a + b)[:, None]
        self._log_area = 0.5 * np.log(2 * math.pi * (a + b) / (a * b)) + _stirling(a) + _stirling(b) - _stirling(a + b)

    def chances_of_largest(self) -> Floats:
        (contenders, edges) = self._panels()
        chances = np.zeros(len(self._mode))

        def densities(nodes: Floats) -> Floats:
            logs = self._log_densities(nodes - self._mode[contenders], contenders) - self._log_area[contenders, None]
            return np.exp(logs)

        chances[contenders] = chances_of_largest(densities, len(contenders), edges, len(contenders))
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
