"""The probability that each of several independent variables is the largest, which is what Thompson sampling plays.

For densities f and distribution functions F, it is Pᵢ = ∫ fᵢ Π_{j≠i} Fⱼ. `probability_of_best` integrates that on one
set of Gauss–Legendre panels for all the variables. The rest of this module chooses the panels and gives the densities,
for mixtures of normal distributions and for Beta distributions.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import legendre
from scipy.special import gammaln

from horizonless.common.arrays import Floats, Ints, chunks, normalised
from horizonless.common.quadrature import gauss_legendre, panel_rule

_NODES_IN_A_PANEL = 12
# Nothing forces the probabilities to sum to 1, so their sum is a check of the integration.
_SUM_TOLERANCE = 1e-7
# The product over the other variables is found by dividing by one F, which must thus not be 0.
_MIN_CDF = 1e-100

# A normal component is integrated to this many standard deviations from its mean. The mass beyond is 4e-11.
_NORMAL_SPAN = 6.5
# The widest panel, in standard deviations. The maximum of many variables is narrower than any one of them.
_PANEL_WIDTH_FOR_FEW = 2.0
_PANEL_WIDTH_FOR_MANY = 0.7
_FEW_VARIABLES = 30
# A component of a mixture with no more weight than this is left out.
_NEGLIGIBLE_WEIGHT = 1e-11
# The least standard deviation, as a share of the span of the means. Nodes any closer would be lost in rounding.
_MIN_RELATIVE_DEVIATION = 1e-7
# Exponents are clipped from below at this, since arithmetic on the subnormal numbers of a far tail would be slow.
_MIN_EXPONENT = -100.0
# For the estimate of the cost. Components share their edges, so the count of panels levels off at about this many.
# `make costs` compares the estimate with measured times.
_MAX_NORMAL_PANELS = 1200
_PANELS_FOR_A_COMPONENT = 20

# A Beta variable's panels end where its log density has dropped from the mode by as much as a normal one does at
# 0.7, 1.4, … 7.7 standard deviations. That resolves the maximum of thousands, and leaves out a mass under e^−29.
_LOG_DENSITY_DROPS = (0.7 * np.arange(1, 12)) ** 2 / 2
# With a shape under 1, the density drops slowly, yet bends sharply somewhere in this span. So these are always edges.
_FIXED_EDGES = np.arange(-48.0, 49.0, 3.0)
# A drop is sought between these logarithms of the distance from the mode. This many bisections find it to 0.05%.
_MIN_LOG_DISTANCE = -18.0
_MAX_LOG_DISTANCE = 18.0
_BISECTIONS = 16
# For x past this, ln(1 + eˣ) is x in floating point.
_SOFTPLUS_LINEAR_FROM = 40.0
# Variables share their edges. With shapes of every size, thousands of them had under 750 panels.
_MAX_BETA_PANELS = 850
# From here on, the error of Stirling's formula is 1 / (12 x) to within 3e-12.
_STIRLING_SERIES_FROM = 1000.0


def probability_of_best(densities: Callable[[Floats], Floats], count: int, edges: Floats, terms: int) -> Floats:
    """Pᵢ = ∫ fᵢ Π_{j≠i} Fⱼ, as (count,), for `count` variables.

    The integral is taken over the panels between the rising `edges`, (panels + 1,). Outside them, the chance that the
    largest variable lies there must be negligible.

    `densities` maps nodes, (1, nodes), to the densities f, (count, nodes). It works out `terms` values for each node,
    which sets how many panels fit in memory at once. Each F is integrated from its own density, downward from F = 1 at
    the top.
    """
    probabilities = np.zeros(count)
    falling_edges = edges[::-1]
    cdfs_at_top = np.ones((count, 1))
    for panels in chunks(len(edges) - 1, terms * _NODES_IN_A_PANEL):
        # Falling edges give negative weights.
        nodes, weights = panel_rule(falling_edges[None, panels.start : panels.stop + 1], _NODES_IN_A_PANEL)
        # (count, panels, nodes in a panel)
        masses = (densities(nodes) * -weights).reshape(count, -1, _NODES_IN_A_PANEL)
        # (count, panels)
        panel_masses = masses.sum(axis=2)
        cdfs_below_panel = cdfs_at_top - panel_masses.cumsum(axis=1)
        cdfs_above_panel = cdfs_below_panel + panel_masses
        cdfs = np.maximum(cdfs_above_panel[:, :, None] - masses @ _integration_matrix(), _MIN_CDF)
        probabilities += (masses / cdfs * cdfs.prod(axis=0)).sum(axis=(1, 2))
        cdfs_at_top = cdfs_below_panel[:, -1:]
    if not abs(probabilities.sum() - 1) < _SUM_TOLERANCE:
        raise ArithmeticError("The chances do not sum to 1.")
    return normalised(probabilities)


@cache
def _integration_matrix() -> Floats:
    """(nodes, nodes): turns the masses at a panel's nodes into the integrals from its start to each node.

    It is exact if the density is a polynomial of a degree under the count of nodes.
    """
    nodes, weights = gauss_legendre(_NODES_IN_A_PANEL)
    centred_nodes = 2 * nodes - 1
    # Column j is the Legendre series that is 1 at node j, and 0 at the others.
    interpolants = np.linalg.inv(legendre.legvander(centred_nodes, _NODES_IN_A_PANEL - 1))
    integrals = legendre.legval(centred_nodes, legendre.legint(interpolants, lbnd=-1))
    return integrals / (2 * weights[:, None])


def max_normal_evaluations(components: int) -> int:
    """The most evaluations of a component's density in `best_of_normal_mixtures`, for the estimate of the cost."""
    panels = min(components * _PANELS_FOR_A_COMPONENT, _MAX_NORMAL_PANELS)
    return components * panels * _NODES_IN_A_PANEL


def best_of_normal_mixtures(weights: Floats, means: Floats, deviations: Floats) -> Floats:
    """Each variable's probability of being the largest, (variables,), where each is a mixture of normal distributions.

    The weights, the means and the standard deviations of the components are (variables, components). Variables that
    have no real chance get 0 without being integrated. The others are the *contenders*.
    """
    matters = weights > _NEGLIGIBLE_WEIGHT
    # Measure from the highest mean, so that the nodes near it keep all their digits.
    means = means - means[matters].max()
    deviations = np.maximum(deviations, -_MIN_RELATIVE_DEVIATION * means[matters].min())
    # One variable surely lies above `low`, so a component that lies wholly below it cannot be the largest.
    lower_ends = np.where(matters, means - _NORMAL_SPAN * deviations, np.inf).min(axis=1)
    low = lower_ends.max()
    matters &= means + _NORMAL_SPAN * deviations > low
    is_contender = matters.any(axis=1)

    # From here on, the components that matter lie in one flat array, and `starts` has each contender's first.
    sizes = matters.sum(axis=1)
    starts = (sizes.cumsum() - sizes)[is_contender]
    means = means[matters]
    deviations = deviations[matters]
    peaks = (weights[matters] / deviations / math.sqrt(2 * math.pi))[:, None]
    inverse_widths = math.sqrt(0.5) / deviations

    def densities(nodes: Floats) -> Floats:
        """Σ peak · exp(−((node − mean) · inverse width)²). It works in place, since most of the time goes here."""
        values = nodes - means[:, None]
        values *= inverse_widths[:, None]
        values *= values
        np.negative(values, out=values)
        np.maximum(values, _MIN_EXPONENT, out=values)
        np.exp(values, out=values)
        values *= peaks
        return np.add.reduceat(values, starts)

    width = _PANEL_WIDTH_FOR_FEW if len(starts) <= _FEW_VARIABLES else _PANEL_WIDTH_FOR_MANY
    edges = _normal_edges(means, deviations, width, low)
    probabilities = np.zeros(len(weights))
    probabilities[is_contender] = probability_of_best(densities, len(starts), edges, terms=len(means))
    return probabilities


def _normal_edges(means: Floats, deviations: Floats, width: float, low: float) -> Floats:
    """The rising edges of the panels from `low` up, for components whose `means` and `deviations` are (components,).

    Across the span of each component, the edges are at most `width` of its standard deviations apart.
    """
    steps = _power_of_two_below(width * deviations)
    first = np.floor((means - _NORMAL_SPAN * deviations) / steps)
    last = np.ceil((means + _NORMAL_SPAN * deviations) / steps)
    # (components, edges). A component that needs fewer edges repeats its last.
    multiples = np.minimum(first[:, None] + np.arange((last - first).max() + 1), last[:, None])
    return np.unique(np.maximum(multiples * steps[:, None], low))


def _power_of_two_below(values: Floats) -> Floats:
    """The largest power of 2 that is at most each value.

    Edges are multiples of these, so similar variables share them.
    """
    return 2.0 ** np.floor(np.log2(values))


def max_beta_evaluations(count: int) -> int:
    """The most evaluations of a density for `count` Beta variables, for the estimate of the cost."""
    own_edges = 2 * len(_LOG_DENSITY_DROPS) + 1
    panels = min(count * own_edges + len(_FIXED_EDGES), _MAX_BETA_PANELS)
    return count * panels * _NODES_IN_A_PANEL


class Betas:
    """Variables X ~ Beta(a, b), with a and b of shape (variables,).

    All the work is on logit X. It has the same order as X, and its density is smooth and log-concave for any shapes.
    """

    def __init__(self, a: Floats, b: Floats) -> None:
        # These are (variables, 1). A variable with a > b is mirrored about its mode, so that one formula serves all.
        self._modes = (np.log(a) - np.log(b))[:, None]
        self._mirror_signs = np.where(a <= b, 1.0, -1.0)[:, None]
        self._smaller_shapes = np.minimum(a, b)[:, None]
        self._shape_sums = (a + b)[:, None]
        # The logarithm of the area under a density that is scaled to 1 at its mode.
        normal_log_areas = 0.5 * np.log(2 * math.pi * (a + b) / (a * b))
        log_areas = normal_log_areas + _stirling_error(a) + _stirling_error(b) - _stirling_error(a + b)
        self._log_areas = log_areas[:, None]

    def probability_of_best(self) -> Floats:
        """Each variable's probability of being the largest, (variables,)."""
        contenders, edges = self._contenders_and_edges()

        def densities(nodes: Floats) -> Floats:
            logs = self._log_density_ratios(nodes - self._modes[contenders], contenders)
            return np.exp(logs - self._log_areas[contenders])

        probabilities = np.zeros(len(self._modes))
        probabilities[contenders] = probability_of_best(densities, len(contenders), edges, terms=len(contenders))
        return probabilities

    def _contenders_and_edges(self) -> tuple[Ints, Floats]:
        """The indices of the variables that have a real chance to be the largest, and panel edges that suit them all.

        Each variable wants an edge wherever its log density has dropped by one of `_LOG_DENSITY_DROPS`. Those points
        are rounded to a grid that is finer than their spacing, so that similar variables share edges, and fewer panels
        are needed.
        """
        points = self._modes + self._distances_to_drops()
        # One variable surely lies above `low`, and all surely lie below `high`.
        low = points[:, 0].max()
        high = points[:, -1].max()
        contenders = np.flatnonzero(points[:, -1] > low)
        points = points[contenders]

        gaps = np.diff(points, axis=1)
        gaps_before = np.hstack([gaps[:, :1], gaps])
        gaps_after = np.hstack([gaps, gaps[:, -1:]])
        steps = _power_of_two_below(np.minimum(gaps_before, gaps_after) / 2)
        rounded_points = np.round(points / steps) * steps
        edges = np.concatenate([rounded_points.ravel(), _FIXED_EDGES, [low, high]])
        return contenders, np.unique(edges.clip(low, high))

    def _distances_to_drops(self) -> Floats:
        """(variables, points): how far from the mode the log density has dropped by each of `_LOG_DENSITY_DROPS`.

        A row rises from the farthest point on the left, through 0 for the mode, to the farthest on the right. Each
        distance is found by bisection on its logarithm.
        """
        sides = np.repeat([-1.0, 1.0], len(_LOG_DENSITY_DROPS))
        drops = np.concatenate([_LOG_DENSITY_DROPS[::-1], _LOG_DENSITY_DROPS])
        log_distances = np.full((len(self._modes), len(drops)), _MAX_LOG_DISTANCE)
        step = _MAX_LOG_DISTANCE - _MIN_LOG_DISTANCE
        for _ in range(_BISECTIONS):
            step /= 2
            nearer = log_distances - step
            is_past_the_drop = self._log_density_ratios(sides * np.exp(nearer), slice(None)) < -drops
            log_distances = np.where(is_past_the_drop, nearer, log_distances)
        return np.insert(sides * np.exp(log_distances), len(_LOG_DENSITY_DROPS), 0.0, axis=1)

    def _log_density_ratios(self, distances: Floats, variables: Ints | slice) -> Floats:
        """ln (f(mode + d) / f(mode)) = a d − (a + b) ln(1 + (e^d − 1) a / (a + b)), for d of (variables, points).

        Here a is the smaller of the two shapes, and d is mirrored where that is the second.
        """
        a = self._smaller_shapes[variables]
        total = self._shape_sums[variables]
        d = distances * self._mirror_signs[variables]
        # e^d could overflow. Far enough out the logarithm is linear in d, so the rest of d is added outside it.
        bounded = np.minimum(d, _SOFTPLUS_LINEAR_FROM + np.log(total / a))
        return a * d - total * (np.log1p(a / total * np.expm1(bounded)) + (d - bounded))


def _stirling_error(x: Floats) -> Floats:
    """The error of Stirling's formula: ln Γ(x) − ((x − ½) ln x − x + ½ ln 2π).

    For a large x the subtraction would cancel all the digits, so the first term of its series, 1 / (12 x), is used.
    """
    small = np.minimum(x, _STIRLING_SERIES_FROM)
    difference = gammaln(small) - (small - 0.5) * np.log(small) + small - 0.5 * math.log(2 * math.pi)
    return np.where(x < _STIRLING_SERIES_FROM, difference, 1 / (12 * x))
