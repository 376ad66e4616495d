"""The paper's horizon, Pr[T] ∝ T^−d: on whole rounds, and as a density."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from numpy.random import RandomState
from pydantic import Field
from scipy.special import beta, betaincc, zeta

from horizonless.common.arrays import Floats, chunks, least, normalised
from horizonless.common.quadrature import (
    GREGORY_STEPS,
    GREGORY_WEIGHTS,
    NEGLIGIBLE_E_FOLDS,
    SMOOTH_FROM,
    Rule,
    integral_rule,
    joined,
    pareto_rule,
    sum_rule,
    term_rule,
    thinning_rule,
)
from horizonless.core.horizons.base import Growth, Horizon, growing_blocks

# From round 12d on, T^−d changes slowly enough for Gregory's formula to reach 1e-10.
_SMOOTH_ROUNDS_PER_D = 12
# Past this multiple of t, (t + k)^−d is k^−d to within 0.1%, and from below.
_FAR_MULTIPLE = 1000
_OVERRUN_NODES = 500
# Nodes for the rounds left between SMOOTH_FROM and t. They give 1e-10 in any round.
_NEAR_NODES = 96
# The single terms of a sum from 1, and then Gregory's corrections to the integral from SMOOTH_FROM.
_FIRST_TERMS = (
    np.concatenate([np.arange(1, SMOOTH_FROM), SMOOTH_FROM + GREGORY_STEPS]),
    np.concatenate([np.ones(int(SMOOTH_FROM) - 1), GREGORY_WEIGHTS]),
)


class PowerLaw(Horizon):
    """Pr[T] ∝ T^−d. It never ends, and gives regret of order √T wherever the game stops."""

    type: Literal["power_law"] = "power_law"
    d: Annotated[float, Field(gt=1.5, le=20)] | None = None
    """The exponent. Each algorithm has its own default."""

    @property
    def exponent(self) -> float:
        if self.d is None:
            raise ValueError("This power law has no d yet: give it one, or hand it to a strategy.")
        return self.d

    @property
    def density(self) -> "Pareto":
        return Pareto(self.exponent)

    def rule(self, rounds: Floats) -> Rule:
        d = self.exponent
        smooth_from = _smooth_from(d)
        if least(rounds) >= smooth_from:
            nodes, weights = _tail_rule(d, rounds)
        else:
            start = np.maximum(rounds, smooth_from)
            terms, counted = term_rule(rounds, start - rounds)
            head = terms, counted * (terms / start[:, None]) ** -d
            nodes, weights = joined(head, _tail_rule(d, start))
        return nodes, normalised(weights)

    def fine_rule(self, rounds: Floats, fineness: int) -> Rule:
        d = self.exponent
        last = np.ceil((rounds + 1) * math.exp((NEGLIGIBLE_E_FOLDS + 2) / (d - 1)))
        nodes, weights = sum_rule(rounds, last, max(fineness, math.ceil(_smooth_from(d) / SMOOTH_FROM)))
        return nodes, normalised(weights * (nodes / rounds[:, None]) ** -d)

    def rule_size(self, rounds: Floats) -> Floats:
        tail_size = _tail_pattern(self.exponent)[0].size
        return np.maximum(_smooth_from(self.exponent) + tail_size - rounds, tail_size)

    def rounds_left_rule(self, rounds: Floats) -> Rule:
        """Single terms, and then two integrals that thin out both ways from t. Its size is the same in every round."""
        d = self.exponent
        column = rounds[:, None]
        pivot = column + (SMOOTH_FROM - 1)
        span = np.log(pivot / SMOOTH_FROM)
        unit, unit_weights = thinning_rule(_NEAR_NODES)
        near = pivot * np.exp(-span * unit)
        ratios, chances = pareto_rule(d - 1)
        terms, term_weights = (np.broadcast_to(array, (len(rounds), len(array))) for array in _FIRST_TERMS)
        nodes, lengths = joined(
            (terms, term_weights),
            (near, near * span * unit_weights),
            (pivot * ratios, pivot * (chances * ratios**d / (d - 1))),
        )
        return nodes, normalised(lengths * (1 + (nodes - 1) / column) ** -d)

    def short_rule_size(self, rounds: Floats) -> Floats:
        return np.full_like(rounds, len(_FIRST_TERMS[0]) + _NEAR_NODES + self.density.rule_size)

    def decay_mixture(self, rounds: Floats) -> Rule:
        """The distribution of T − t as a mixture of geometric distributions: their decays s and their shares.

        The mixing density is ∝ s^(d−1) e^−st / (1 − e^−s), summed by the trapezoid rule in ln s.
        """
        products, weights = _gamma_grid(self.exponent)
        decays = products / rounds[:, None]
        return decays, normalised(weights / -np.expm1(-decays))

    def moment(self, power: float, rounds: Floats) -> Floats:
        return zeta(self.exponent - power, rounds) / zeta(self.exponent, rounds)

    def sample(self, round: int, draws: int, random: RandomState) -> Floats:
        """Round the density's draws down, and reject enough of them to make the distribution exact."""
        d = self.exponent

        def excess(whole: Floats) -> Floats:
            return -1 / (whole * np.expm1((1 - d) * np.log1p(1 / whole)))

        greatest = excess(np.array([float(round)]))
        kept = np.empty(0)
        while len(kept) < draws:
            proposed = np.floor(self.density.sample(round, draws - len(kept), random))
            accepted = random.random_sample(len(proposed)) * greatest <= excess(proposed)
            kept = np.concatenate([kept, proposed[accepted]])
        return kept

    def overrun(self, rounds: int, growth: Growth = np.sqrt) -> float:
        # q_t falls with t and the root grows, so each block takes one from each of its ends.
        d = self.exponent
        first, last = growing_blocks(rounds)
        chances = first**-d / zeta(d, first)
        roots = np.concatenate([self._mean_left(growth, last[some]) for some in chunks(len(last), _OVERRUN_NODES)])
        return float(((last - first + 1) * chances * roots).sum())

    def _mean_left(self, growth: Growth, rounds: Floats) -> Floats:
        """E[growth(T−t) | T > t], from above. For d near 3/2 most of it lies in the far tail."""
        d = self.exponent
        far = _FAR_MULTIPLE * rounds
        steps, weights = sum_rule(np.ones_like(rounds), far)
        near = (weights * growth(steps) * (1 + steps / rounds[:, None]) ** -d).sum(axis=1)
        beyond = _FAR_MULTIPLE**-d * far * growth(far) / (d - 1.5)
        return (near + beyond) / (zeta(d, rounds + 1) * rounds**d)


def _smooth_from(d: float) -> float:
    return max(SMOOTH_FROM, math.ceil(_SMOOTH_ROUNDS_PER_D * d))


@lru_cache(maxsize=256)
def _tail_pattern(d: float) -> tuple[Floats, Floats, Floats]:
    """Gregory's nodes start + step, then the integral's nodes start · ratio, and the latter's weights."""
    ratios, weights = pareto_rule(d - 1)
    return (
        np.concatenate([np.ones_like(GREGORY_STEPS), ratios])[None],
        np.concatenate([GREGORY_STEPS, np.zeros_like(ratios)])[None],
        np.concatenate([np.zeros_like(GREGORY_STEPS), weights / (d - 1)])[None],
    )


def _tail_rule(d: float, start: Floats) -> Rule:
    """Σ_{T ≥ start} (T/start)^−d f(T)."""
    ratios, steps, integral_weights = _tail_pattern(d)
    column = start[:, None]
    # `dot` takes these outer products in half the time of `*`.
    nodes = column.dot(ratios)
    nodes += steps
    weights = column.dot(integral_weights)
    corrected = len(GREGORY_STEPS)
    np.multiply((column / nodes[:, :corrected]) ** d, GREGORY_WEIGHTS, out=weights[:, :corrected])
    return nodes, weights


@lru_cache(maxsize=256)
def _gamma_grid(d: float) -> Rule:
    """Points x = s·t, evenly spaced in ln x, with weights x^d e^−x. The step gives 1e-11."""
    step = min(0.28, 0.75 / math.sqrt(d))
    lowest = -(NEGLIGIBLE_E_FOLDS + 2) / (d - 1)
    products = np.exp(np.arange(lowest, math.log(30 + 2.5 * d) + step, step))
    return products, products**d * np.exp(-products)


@dataclass(frozen=True)
class Pareto:
    """The density ∝ T^−d on [t, ∞). Its methods mean what those of `Horizon` do."""

    d: float

    def rule(self, rounds: Floats) -> Rule:
        ratios, weights = pareto_rule(self.d - 1)
        return rounds[:, None] * ratios, weights[None]

    @property
    def rule_size(self) -> int:
        return len(pareto_rule(self.d - 1)[0])

    def rounds_left_rule(self, rounds: Floats) -> Rule:
        reach = rounds * math.expm1(NEGLIGIBLE_E_FOLDS / (self.d - 1))
        left, weights = integral_rule(np.ones_like(rounds), 1 + reach)
        return left, normalised(weights * (1 + (left - 1) / rounds[:, None]) ** -self.d)

    def moment(self, power: float, rounds: Floats) -> Floats:
        return rounds**power * (self.d - 1) / (self.d - 1 - power)

    def sample(self, round: int, draws: int, random: RandomState) -> Floats:
        return round * np.exp(random.standard_exponential(draws) / (self.d - 1))

    def overrun(self, rounds: int) -> float:
        d = self.d
        first, last = growing_blocks(rounds)
        chances = -np.expm1((1 - d) * np.log1p(1 / first))
        integral = beta(1.5, d - 1.5) * betaincc(1.5, d - 1.5, 1 / (last + 1))
        roots = (d - 1) * (1 + 1 / last) ** (d - 1) * np.sqrt(last) * integral
        return float(((last - first + 1) * chances * roots).sum())
