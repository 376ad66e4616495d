"""The average of softmax vectors over a range of learning rates."""

from functools import lru_cache

import numpy as np

from horizonless.common.arrays import CHUNK_CELLS, Floats, chunks, row_sums

# With one node at a time, the matrix products fall off their fast path.
_FEWEST_NODES = 4


def mean_softmax(losses: Floats, rates: Floats, weights: Floats) -> Floats:
    """Σ_k weights_k · softmax(−rates_k · losses), for each game. Its weights sum to 1."""
    if losses.shape[1] == 2 and len(losses) > 1:
        return _of_pairs(losses, rates, weights)
    gaps = (np.minimum.reduce(losses, axis=1, keepdims=True) - losses)[:, None, :]
    if losses.size * rates.shape[1] <= CHUNK_CELLS:
        return _weighted_sum(gaps, rates, weights)
    total = np.zeros_like(losses)
    for nodes in chunks(rates.shape[1], losses.size, max(CHUNK_CELLS, _FEWEST_NODES * losses.size)):
        total += _weighted_sum(gaps, rates[:, nodes], weights[:, nodes])
    return total


def _of_pairs(losses: Floats, rates: Floats, weights: Floats) -> Floats:
    """With one exponential a node, and no sums over rows of two, which numpy is slow at."""
    gap = losses[:, 1] - losses[:, 0]
    odds = rates * abs(gap)[:, None]
    with np.errstate(over="ignore"):
        np.exp(odds, out=odds)
    odds += 1
    # The smaller share is summed, since one taken from 1 would lose its digits.
    behind = np.where(gap == 0, 0.5, row_sums(np.divide(weights, odds, out=odds)))
    ahead = 1 - behind
    is_first_behind = gap < 0
    return np.column_stack([np.where(is_first_behind, behind, ahead), np.where(is_first_behind, ahead, behind)])


def _weighted_sum(gaps: Floats, rates: Floats, weights: Floats) -> Floats:
    scores = rates[:, :, None] * gaps
    np.exp(scores, out=scores)
    shares = weights / (scores @ _ones(scores.shape[2]))
    return (shares[:, None, :] @ scores)[:, 0]


@lru_cache(maxsize=1)
def _ones(count: int) -> Floats:
    """A product with ones sums short rows several times faster than `sum` does."""
    return np.ones(count)
