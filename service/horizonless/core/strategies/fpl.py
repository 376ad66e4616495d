"""Follow the perturbed leader, as exact probabilities (Lemma 2, Theorem 7).

With gaps g to the leader and noise uniform on [0, Δ],

    P_i = ∫₀^∞ E[ 1{Δ ≥ y + g_i} Δ⁻¹ Π_{j≠i} min(1, (y + g_j)/Δ) ] dy.

Below, gaps are sorted and measured in units of the least Δ that the horizon allows.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.random import RandomState
from pydantic import Field

from horizonless.common.arrays import Floats, by_chunks, chunks, gaps_to_leader
from horizonless.common.quadrature import Rule, joined, panel_rule, pareto_rule
from horizonless.core import costs
from horizonless.core.horizons import Finite, Fixed, LastRound, PowerLaw, Table
from horizonless.core.strategies.base import Bound, SampledStrategy, Tuning, power_law_d, with_default_d

DEFAULT_D = 1 + math.sqrt(3) / 2

# The integrand changes by a factor of about e² across a panel, where six nodes give 1e-11.
_ORDER = 6
_E_FOLDS_PER_PANEL = 2


def _default_b(fields: dict[str, Any]) -> float:
    d = power_law_d(fields)
    return 1.0 if d is None else (d - 1.5) / ((d - 0.5) * (d - 1))


class Fpl(SampledStrategy):
    """Follow the perturbed leader: each action's exact chance to lead once uniform noise is added."""

    source: ClassVar[str] = "Luo and Schapire (2014), Lemma 2 and Theorem 7"

    algorithm: Literal["fpl"] = "fpl"
    horizon: Annotated[PowerLaw | Fixed | Table | LastRound, Field(discriminator="type"), with_default_d(DEFAULT_D)] = (
        PowerLaw(d=DEFAULT_D)
    )
    """The distribution of the last round."""
    b: Tuning = Field(default_factory=_default_b)
    """The noise is uniform on [0, √(bTN)]. Default: (d−3/2)/((d−1/2)(d−1)) for power_law, else 1."""

    def _noise_width(self, actions: int, horizons: Floats) -> Floats:
        return np.sqrt(self.b * actions * horizons)

    def cost(self, actions: int, rounds: Floats) -> Floats:
        if isinstance(self.horizon, PowerLaw):
            nodes = _node_count(actions, _noise_index(self.horizon))
            return np.full_like(rounds, costs.fpl_power_law(nodes, actions))
        return costs.fpl_atoms(self.horizon.atom_count(rounds) * _node_count(actions, 0), actions)

    def _decide(self, losses: Floats, rounds: Floats) -> Floats:
        order = np.argsort(losses, axis=1)
        gaps = gaps_to_leader(np.take_along_axis(losses, order, axis=1))
        if isinstance(self.horizon, PowerLaw):
            widths = self._noise_width(gaps.shape[1], rounds)[:, None]
            chances = _under_pareto_noise(gaps / widths, _noise_index(self.horizon))
        else:
            chances = self._average_over_atoms(self.horizon, gaps, rounds)
        return np.take_along_axis(chances, np.argsort(order, axis=1), axis=1)

    def _average_over_atoms(self, horizon: Finite, gaps: Floats, rounds: Floats) -> Floats:
        actions = gaps.shape[1]

        def average(gaps: Floats, rounds: Floats) -> Floats:
            horizons, weights = horizon.atoms(rounds)
            scaled = gaps[:, None, :] / self._noise_width(actions, horizons)[:, :, None]
            chances = _under_known_noise(scaled.reshape(-1, actions)).reshape(scaled.shape)
            return np.einsum("gk,gkn->gn", weights, chances)

        return by_chunks(average, gaps, rounds, actions * horizon.atom_count(rounds).max())

    def playouts(self, losses: Floats, round: int, draws: int, random: RandomState) -> Floats:
        distribution = self.horizon.density if isinstance(self.horizon, PowerLaw) else self.horizon
        widths = self._noise_width(len(losses), distribution.sample(round, draws, random))
        perturbed = gaps_to_leader(losses) + widths[:, None] * random.random_sample((draws, len(losses)))
        return (perturbed.argmin(axis=1)[:, None] == np.arange(len(losses))).astype(float)

    def _bound(self, actions: int, rounds: int, best_loss: float) -> Bound:
        assumptions = ("It comes from the proof of Theorem 7.",)
        if isinstance(self.horizon, PowerLaw):
            d = self.horizon.exponent
            root_b = math.sqrt(self.b)
            factor = (d - 1) / (root_b * (d - 0.5)) + root_b * (d - 1) ** 2 / (d - 1.5)
            return Bound(2 * math.sqrt(rounds * actions) * factor, assumptions)
        if isinstance(self.horizon, Fixed):
            width = math.sqrt(self.b * self.horizon.rounds * actions)
            return Bound(width + rounds * actions / width, assumptions)
        return Bound(None, (f"No theorem covers fpl with a {self.horizon.type} horizon. Use power_law or fixed.",))


def _noise_index(horizon: PowerLaw) -> float:
    """Δ ∝ √T, so Δ is Pareto with twice the index of T."""
    return 2 * (horizon.exponent - 1)


def _even_panels(actions: int, index: float) -> int:
    return math.ceil((actions + 2 * index) / _E_FOLDS_PER_PANEL)


def _node_count(actions: int, index: float) -> int:
    tail = len(pareto_rule(index)[0]) if index else 0
    return _ORDER * (_even_panels(actions, index) + actions - 1) + tail


def _unit_rule(gaps: Floats, index: float) -> Rule:
    """y from 0 to 1, on even panels that are cut again at each kink, y = 1 − g_j."""
    even = np.tile(np.linspace(0, 1, _even_panels(gaps.shape[1], index) + 1), (len(gaps), 1))
    return panel_rule(np.sort(np.hstack([even, np.maximum(1 - gaps[:, 1:], 0)])), _ORDER)


def _integrate(
    gaps: Floats, index: float, rule: Callable[[Floats], Rule], integrand: Callable[[Floats], Floats]
) -> Floats:
    """Σ_y weight · integrand(y + gaps), for each game."""
    total = np.zeros_like(gaps)
    for games in chunks(len(gaps), gaps.shape[1] * _node_count(gaps.shape[1], index)):
        # A panel of no width at y = 0 would put a 0 under a logarithm or a division.
        y, weights = rule(gaps[games])
        y = np.maximum(y, 1e-100)
        for nodes in chunks(y.shape[1], gaps[games].size):
            values = integrand(y[:, nodes, None] + gaps[games, None, :])
            total[games] += (weights[:, None, nodes] @ values)[:, 0]
    return total


def _under_known_noise(gaps: Floats) -> Floats:
    def integrand(reach: Floats) -> Floats:
        return np.minimum(reach, 1).prod(axis=2, keepdims=True) * (reach < 1) / reach

    return _integrate(gaps, 0, lambda gaps: _unit_rule(gaps, 0), integrand)


def _under_pareto_noise(gaps: Floats, index: float) -> Floats:
    powers = index + np.arange(1, gaps.shape[1] + 1)
    beyond, chances = pareto_rule(index)
    lengths = chances * beyond ** (index + 1) / index

    def rule(gaps: Floats) -> Rule:
        rows = (len(gaps), 1)
        return joined(_unit_rule(gaps, index), (np.tile(beyond, rows), np.tile(lengths, rows)))

    def integrand(reach: Floats) -> Floats:
        """While Δ lies between the k-th and the next reach, k actions can win, and the mean is closed."""
        logs = np.log(reach)
        products = np.cumsum(logs, axis=2)
        log_edges = np.maximum(logs, 0)
        pieces = np.exp(products - powers * log_edges)
        pieces[:, :, :-1] -= np.exp(products[:, :, :-1] - powers[:-1] * log_edges[:, :, 1:])
        pieces *= index / powers
        return np.cumsum(pieces[:, :, ::-1], axis=2)[:, :, ::-1] / reach

    return _integrate(gaps, index, rule, integrand)
