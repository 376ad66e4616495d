"""Short rules that stand in for long sums and integrals.

A rule is a pair of arrays, nodes and weights, with one row for each game. The rules serve functions
that are analytic within 0.45 of the real axis in the logarithm of their argument. That covers a
softmax of two million actions, whose poles lie at 2·arctan(π / ln N).
"""

import math
from functools import lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.polynomial.legendre import Legendre, leggauss

from horizonless.common.arrays import Floats
from horizonless.common.models import MAX_ROUND

Rule = tuple[Floats, Floats]

# A tail lighter than e^−23, or 1e-10, needs no nodes.
NEGLIGIBLE_E_FOLDS = 23.0

# ln N for the largest such softmax. A sharper function needs rules as many times as fine.
SHARPEST = 14.5

# From this term on, Gregory's corrections are good to 1e-10 of the sum.
SMOOTH_FROM = 64.0

# Twelve nodes to a panel this wide in the logarithm give 1e-11.
_PANEL_ORDER = 12
_PANEL_WIDTH = 0.75
# Enough for a density that falls by NEGLIGIBLE_E_FOLDS over a short span.
_FEWEST_PANELS = 3

# `condensed` interpolates through this many nodes on each panel, which gives 1e-10 on panels 2 wide in the logarithm.
_CONDENSED_ORDER = 32
_CONDENSED_PANELS = 12
CONDENSED_SIZE = int(SMOOTH_FROM) + _CONDENSED_PANELS * _CONDENSED_ORDER


def _gregory_weights() -> Floats:
    """w such that Σ_{k≥0} f(k) = ∫₀^∞ f + Σ_k w_k f(k), up to the seventh difference of f."""
    coefficients = (1 / 2, 1 / 12, 1 / 24, 19 / 720, 3 / 160, 863 / 60480, 275 / 24192)
    return np.array(
        [
            (-1) ** k * sum(c * math.comb(order, k) for order, c in enumerate(coefficients))
            for k in range(len(coefficients))
        ]
    )


GREGORY_WEIGHTS = _gregory_weights()
GREGORY_STEPS = np.arange(len(GREGORY_WEIGHTS), dtype=float)


@lru_cache(maxsize=512)
def gauss_legendre(order: int) -> Rule:
    """The Gauss–Legendre rule on [0, 1]."""
    nodes, weights = leggauss(order)
    return (nodes + 1) / 2, weights / 2


def gauss_lobatto(order: int) -> Rule:
    """The Gauss–Lobatto rule on [0, 1], whose nodes include both ends."""
    polynomial = Legendre.basis(order - 1)
    # These roots are real, yet numpy 2.5 and later give them a complex type.
    inner_nodes = polynomial.deriv().roots().real
    nodes = np.concatenate([[-1], inner_nodes, [1]])
    return (nodes + 1) / 2, 1 / (order * (order - 1) * polynomial(nodes) ** 2)


def panel_rule(edges: Floats, order: int) -> Rule:
    """Gauss–Legendre between each two neighbours in a row of `edges`."""
    nodes, weights = gauss_legendre(order)
    widths = np.diff(edges)[:, :, None]
    shape = (len(edges), -1)
    return (edges[:, :-1, None] + widths * nodes).reshape(shape), (widths * weights).reshape(shape)


@lru_cache(maxsize=256)
def thinning_rule(order: int) -> Rule:
    """A rule on [0, 1] for an integrand that fades towards 1. Its nodes thin out, since errors there count little."""
    unit, weights = gauss_legendre(order)
    return (unit + unit**6) / 2, weights * (1 + 6 * unit**5) / 2


@lru_cache(maxsize=256)
def pareto_rule(index: float) -> Rule:
    """The mean of f(X), where Pr[X > x] = x^−index for x ≥ 1. Good to 2e-9; a single row."""
    unit, unit_weights = thinning_rule(math.ceil(14 + 126 / index))
    e_folds = NEGLIGIBLE_E_FOLDS * unit
    weights = unit_weights * np.exp(-e_folds)
    return np.exp(e_folds / index), weights / weights.sum()


def _panel_count(first: Floats, last: Floats) -> Floats:
    """How many panels the span from `first` to `last` needs."""
    return np.ceil(np.log(np.maximum(last / first, 1)) / _PANEL_WIDTH) + _FEWEST_PANELS


def integral_rule(first: Floats, last: Floats, fineness: int = 1) -> Rule:
    """The integral from `first` to `last`, on panels of equal width in the logarithm."""
    span = np.log1p((last - first) / first)
    edges = span[:, None] * np.linspace(0, 1, fineness * int(_panel_count(first, last).max()) + 1)
    logs, weights = panel_rule(edges, _PANEL_ORDER)
    nodes = first[:, None] * np.exp(logs)
    return nodes, weights * nodes


def term_rule(first: Floats, counts: Floats) -> Rule:
    """`counts` single terms from `first` on. Shorter rows are padded with terms of weight 0."""
    steps = np.arange(counts.max(), dtype=float)
    return first[:, None] + steps, (steps < counts[:, None]).astype(float)


def joined(*rules: Rule) -> Rule:
    """One rule for the sum of several."""
    return np.hstack([nodes for nodes, _ in rules]), np.hstack([weights for _, weights in rules])


def sum_rule(first: Floats, last: Floats, fineness: int = 1) -> Rule:
    """The sum over the whole numbers from `first` to `last`: single terms, then Gregory's formula."""
    start = np.maximum(first, fineness * SMOOTH_FROM)
    terms = term_rule(first, np.minimum(last + 1, start) - first)
    has_tail = (last >= start)[:, None]
    if not has_tail.any():
        return terms
    end = np.maximum(last, start)
    corrections = has_tail * GREGORY_WEIGHTS
    return joined(
        terms,
        (start[:, None] + GREGORY_STEPS, corrections),
        integral_rule(start, end, fineness),
        (end[:, None] - GREGORY_STEPS, corrections),
    )


def sum_rule_size(first: Floats, last: Floats) -> Floats:
    """How many nodes `sum_rule` has for each row."""
    start = np.maximum(first, SMOOTH_FROM)
    tail = 2 * len(GREGORY_WEIGHTS) + _PANEL_ORDER * _panel_count(start, last)
    return np.minimum(last + 1, start) - first + tail * (last >= start)


def condensed(nodes: Floats, weights: Floats) -> Rule:
    """One row of a rule over any whole numbers from 1 to MAX_ROUND, as a row of CONDENSED_SIZE nodes.

    Small numbers keep a node each. Each other passes its weight to the Chebyshev nodes of its panel, in the
    proportions in which interpolation would use them.
    """
    terms = np.arange(1.0, SMOOTH_FROM + 1)
    is_term = nodes <= SMOOTH_FROM
    term_weights = np.bincount(nodes[is_term].astype(np.int64) - 1, weights[is_term], len(terms))

    width = math.log((MAX_ROUND + 1) / SMOOTH_FROM) / _CONDENSED_PANELS
    panels = np.arange(_CONDENSED_PANELS)[:, None]
    place, panel = np.modf(np.log(nodes[~is_term] / SMOOTH_FROM) / width)
    moments = ((panel == panels) * weights[~is_term]) @ chebvander(2 * place - 1, _CONDENSED_ORDER - 1)
    points = chebpts1(_CONDENSED_ORDER)
    panel_weights = moments @ np.linalg.inv(chebvander(points, _CONDENSED_ORDER - 1))
    panel_nodes = SMOOTH_FROM * np.exp(width * (panels + (points + 1) / 2))
    return np.append(terms, panel_nodes), np.append(term_weights, panel_weights)


def fine_rule_size(fineness: int) -> float:
    """The most nodes that a horizon's `fine_rule` has. No tail reaches further than e^50 times its start."""
    return 2 * fineness * float(sum_rule_size(np.ones(1), np.exp([50.0]))[0])
