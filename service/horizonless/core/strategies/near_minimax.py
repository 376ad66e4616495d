"""Play close to the minimax optimum, from a Gaussian potential. docs/evidence/proofs.md has the proofs of the bounds.

With r rounds left after this one, Ψ(y) = E max(y + σG, 0) for a standard normal G, where σ = ½√(r + 1 + ln r), or 0
for r = 0. That gives the play for a known last round, and the decision is its mean over the horizon.
"""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from scipy.special import ndtr, ndtri

from horizonless.common.arrays import Flags, Floats, by_chunks, chunks, distinct_or_one, gaps_to_leader
from horizonless.core import costs
from horizonless.core.horizons import AnyHorizon, Fixed, LastRound, PowerLaw
from horizonless.core.strategies.base import QUADRATURE_MARGIN, Bound, Strategy, with_default_d
from horizonless.core.strategies.minimax.strategy import DEFAULT_D
from horizonless.core.strategies.potentials import play

# From this σ on, a difference of Ψ would lose digits, and three terms of a series give 1e-11.
_WIDE = 32.0
# The normal distribution has under 1e-15 beyond this many deviations.
_TAIL = 8.0


class NearMinimax(Strategy):
    """For any bounded losses, when you know the last round or its distribution: close to the least possible regret."""

    source: ClassVar[str] = "This project's docs/evidence/proofs.md, with the random horizon of Luo and Schapire (2014)"

    algorithm: Literal["near_minimax"] = "near_minimax"
    horizon: Annotated[AnyHorizon, with_default_d(DEFAULT_D)] = PowerLaw(d=DEFAULT_D)
    """The distribution of the last round."""

    def cost(self, actions: int, rounds: Floats) -> Floats:
        nodes = self.horizon.short_rule_size(rounds)
        return costs.gaussian_potentials(nodes, actions) + self.horizon.short_rule_cost(rounds)

    def bound_cost(self, rounds: int) -> float:
        return super().bound_cost(rounds) * (4 if isinstance(self.horizon, PowerLaw) else 2)

    def _decide(self, losses: Floats, rounds: Floats) -> Floats:
        return by_chunks(self._average, losses, rounds, losses.shape[1] * self.horizon.short_rule_size(rounds).max())

    def _average(self, losses: Floats, rounds: Floats) -> Floats:
        rounds_left, weights = self.horizon.short_rule(distinct_or_one(rounds))
        shape = len(losses), weights.shape[1]
        sigmas = np.broadcast_to(sigma(rounds_left - 1), shape)
        weights = np.broadcast_to(weights, shape)
        mean = np.zeros_like(losses)
        for nodes in chunks(shape[1], losses.size):
            plays = _for_known_horizons(losses, sigmas[:, nodes], weights[:, nodes] != 0)
            mean += np.einsum("gk,gkn->gn", weights[:, nodes], plays)
        return mean

    def _bound(self, actions: int, rounds: int, best_loss: float) -> Bound:
        if isinstance(self.horizon, LastRound):
            return Bound(None, ("With last_round, near_minimax has no bound. If you know no horizon, use anytime.",))
        # σ(T) − ½√T fades as T grows, so the rule may cut off a heavy tail that the moment has in full.
        horizons, weights = self.horizon.rule(np.ones(1))
        mean_sigma = self.horizon.moment(0.5, np.ones(1))[0] / 2 + np.vdot(weights, sigma(horizons) - horizons**0.5 / 2)
        factor = float(actions * _density(ndtri(1 / actions))) * QUADRATURE_MARGIN
        expected = (
            "If the last round is drawn from the horizon, and the losses do not depend on it, the expected regret is "
            f"at most C·E σ(T) ≈ {factor * mean_sigma:.6g} times the width of the loss range."
        )
        notes = ("The proof is in docs/evidence/proofs.md, which is not peer-reviewed.",)
        value = factor * float(mean_sigma + self.horizon.overrun(rounds, sigma))
        return Bound(value, notes if isinstance(self.horizon, Fixed) else (expected, *notes))


def sigma(rounds_left: Floats) -> Floats:
    """σ(r) = ½√(r + 1 + ln r), and σ(0) = 0."""
    return np.where(rounds_left > 0, np.sqrt(rounds_left + 1 + np.log(np.maximum(rounds_left, 1))) / 2, 0)


def _for_known_horizons(losses: Floats, sigmas: Floats, is_needed: Flags) -> Floats:
    """The play of each game at each of its `sigmas`, as games × sigmas × actions. Those not needed are 0."""
    plays = np.zeros((*sigmas.shape, losses.shape[1]))
    is_last = sigmas == 0
    is_wide = sigmas >= _WIDE
    for potential, applies in ((None, is_last), (_NARROW_GAUSSIAN, ~(is_last | is_wide)), (_WIDE_GAUSSIAN, is_wide)):
        games, nodes = np.nonzero(applies & is_needed)
        if len(games):
            chosen = losses[games]
            plays[games, nodes] = play(potential, chosen, sigmas[games, nodes]) if potential else _in_last_round(chosen)
    return plays


def _in_last_round(losses: Floats) -> Floats:
    """With σ = 0 the root has a closed form: the play is the projection of −M onto the simplex."""
    excess = gaps_to_leader(losses)
    # The second pass removes the rounding of the first one's long sums.
    for _ in range(2):
        levels = (1 + np.sort(excess).cumsum(axis=1)) / np.arange(1, excess.shape[1] + 1)
        excess -= levels.min(axis=1, keepdims=True)
    return np.maximum(-excess, 0)


def _density(z: Floats) -> Floats:
    """φ, the standard normal density."""
    return np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)


class _Gaussian:
    """Its scale is σ."""

    def bracket(self, gaps: Floats, scales: Floats) -> tuple[Floats, Floats, Floats]:
        """The root lies between the level of a tie, and that of the two best actions alone."""
        # An increment is close to Φ((y + ½) / spread).
        spread = np.sqrt(scales**2 + 1 / 12)
        others = np.partition(gaps, 1)[:, 1:] / spread
        pair = np.minimum(others[:, :1] / 2, _TAIL)
        # One step of Newton's method from the pair's level, on the log-odds of the leader.
        hazard = _density(pair) / ndtr(-pair)
        further = others - others[:, :1]
        runners_up = np.exp(-further * (hazard + 0.4 * further)).sum(axis=1, keepdims=True)
        tie = ndtri(1 / gaps.shape[1])
        guess = np.maximum(pair + ndtri(1 / (1 + runners_up)) * math.sqrt(2 / math.pi) / hazard, tie)
        return tie * spread - 1, guess * spread - 0.5, (pair + 1) * spread


class _NarrowGaussian(_Gaussian):
    def increments(self, y: Floats, scales: Floats) -> tuple[Floats, Floats]:
        z = np.stack([y, y + 1]) / scales
        slopes = ndtr(z)
        values = z * slopes + _density(z)
        return scales * (values[1] - values[0]), slopes[1] - slopes[0]


class _WideGaussian(_Gaussian):
    def increments(self, y: Floats, scales: Floats) -> tuple[Floats, Floats]:
        """The mean of the slope Φ(y/σ) over [y, y + 1], by its Taylor series about the middle."""
        step = 1 / scales
        z = (y + 0.5) * step
        density = _density(z)
        return ndtr(z) - density * z * (step**2 / 24 + step**4 / 1920 * (z * z - 3)), density * step


_NARROW_GAUSSIAN = _NarrowGaussian()
_WIDE_GAUSSIAN = _WideGaussian()
