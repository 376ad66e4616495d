"""The chance that each of several independent variables is the largest: ∫ f_i Π_{j≠i} F_j.

All share one set of Gauss–Legendre panels, on which each F is integrated from its own density.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from horizonless.common.arrays import Floats, chunks, normalised
from horizonless.common.quadrature import gauss_legendre, panel_rule

ORDER = 12
# The chances are checked by their sum, which nothing forces to be 1.
_MOST_ERROR = 1e-7
_LEAST_CDF = 1e-100


def chances_of_largest(densities: Callable[[Floats], Floats], count: int, edges: Floats, terms: int) -> Floats:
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
