"""Two actions, any real gap: the trailing action's probability."""

import math

import numpy as np
from scipy.special import betainc, ndtr

from horizonless.common.arrays import Floats, by_chunks, chunks, distinct_or_one
from horizonless.core import costs
from horizonless.core.horizons import Finite, Geometric, PowerLaw

# From here on, one Edgeworth term gives the binomial's distribution function to 1e-10.
_MANY_TOSSES = 20_000


def trailing(horizon: PowerLaw | Geometric | Finite, gaps: Floats, rounds: Floats) -> Floats:
    def average(gaps: Floats, rounds: Floats) -> Floats:
        rounds = distinct_or_one(rounds)
        if not isinstance(horizon, Finite):
            decays, shares = horizon.decay_mixture(rounds)
            return (shares * _under_geometric(gaps[:, None], decays)).sum(axis=1)
        horizons, weights = horizon.atoms(rounds)
        later = np.maximum(horizons - rounds[:, None], 0)
        mean = np.zeros_like(gaps)
        for atoms in chunks(later.shape[1], len(gaps)):
            mean += (weights[:, atoms] * _under_fixed(gaps[:, None], later[:, atoms])).sum(axis=1)
        return mean

    return by_chunks(average, gaps, rounds, _terms(horizon, rounds).max())


def cost(horizon: PowerLaw | Geometric | Finite, rounds: Floats) -> Floats:
    if not isinstance(horizon, Finite):
        return costs.geometric_terms(_terms(horizon, rounds))
    tosses = np.minimum(horizon.latest(rounds) - rounds, _MANY_TOSSES)
    return costs.binomial_terms(_terms(horizon, rounds), tosses)


def _terms(horizon: PowerLaw | Geometric | Finite, rounds: Floats) -> Floats:
    if isinstance(horizon, Finite):
        return horizon.atom_count(rounds)
    return np.full_like(rounds, horizon.decay_mixture(rounds[:1])[0].shape[1])


def _under_geometric(gaps: Floats, decays: Floats) -> Floats:
    """ξ^g/2 at whole gaps g and linear between, where ξ = e^−s/(1 + √(1 − e^−2s))."""
    log_ratio = -decays - np.log1p(np.sqrt(-np.expm1(-2 * decays)))
    whole = np.floor(gaps)
    return np.exp(whole * log_ratio) * (1 + (gaps - whole) * np.expm1(log_ratio)) / 2


def _under_fixed(gaps: Floats, later: Floats) -> Floats:
    """Pr[B < y], linear between whole y, where y = (n + 1 − g)/2 and B counts heads in n later rounds."""
    y = (later + 1 - gaps) / 2
    whole = np.floor(y)
    tosses = np.broadcast_to(later, y.shape)
    below = _heads_at_most(whole - 1, tosses)
    return below + (y - whole) * (_heads_at_most(whole, tosses) - below)


def _heads_at_most(heads: Floats, tosses: Floats) -> Floats:
    chance = (heads >= tosses).astype(float)
    uncertain = (heads >= 0) & (heads < tosses)
    few = uncertain & (tosses < _MANY_TOSSES)
    chance[few] = betainc(tosses[few] - heads[few], heads[few] + 1, 0.5)
    many = uncertain & ~few
    z = (2 * heads[many] + 1 - tosses[many]) / np.sqrt(tosses[many])
    density = np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    chance[many] = ndtr(z) + density * z * (z * z - 1) / (12 * tosses[many])
    return chance
