"""Exponential weights that start from a prior over the actions: P ∝ π · exp(−η_T M), averaged over the horizon."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from horizonless.common.arrays import Floats, chunks, normalised
from horizonless.common.errors import Refusal
from horizonless.common.quadrature import SHARPEST, fine_rule_size
from horizonless.core import costs
from horizonless.core.strategies.base import FOR_THE_LEAST_PRIOR, Bound, Player, Strategy
from horizonless.core.strategies.exp_weights import ExpWeights


def with_prior(strategy: Strategy, prior: Floats) -> Player:
    """`prior` is positive, with a row for each game or one for all."""
    if not isinstance(strategy, ExpWeights):
        raise no_prior(strategy.algorithm)
    logs = np.log(prior) - np.log(prior.max(axis=1, keepdims=True))
    return _WithPrior(strategy, logs) if logs.any() else strategy


def no_prior(algorithm: str) -> Refusal:
    detail = f"{algorithm} takes no prior. Leave it out, or ask exp_weights or scale_free for weights."
    return Refusal("unsupported", detail, "/prior")


@dataclass(frozen=True)
class _WithPrior:
    strategy: ExpWeights
    # The largest in each row is 0.
    logs: Floats

    symmetric: ClassVar[bool] = False
    shift_invariant: ClassVar[bool] = True

    def cost(self, actions: int, rounds: Floats) -> Floats:
        return 2 * costs.softmaxes(self._rule_size(rounds), actions)

    def decide(self, losses: Floats, rounds: Floats) -> Floats:
        actions = losses.shape[1]
        horizon = self.strategy.horizon
        logs = np.broadcast_to(self.logs, losses.shape)
        leads = losses.min(axis=1, keepdims=True) - losses
        decided = np.zeros_like(losses)
        for games in chunks(len(losses), actions * self._rule_size(rounds).max()):
            some = rounds[games]
            horizons, weights = horizon.rule(some) if self._fineness == 1 else horizon.fine_rule(some, self._fineness)
            rates = self.strategy.rates(actions, horizons)
            for nodes in chunks(rates.shape[1], leads[games].size):
                scores = rates[:, nodes, None] * leads[games, None] + logs[games, None]
                shares = normalised(np.exp(scores - scores.max(axis=2, keepdims=True)))
                decided[games] += (weights[:, None, nodes] @ shares)[:, 0]
        return normalised(np.maximum(decided, 0))

    def bound(self, actions: int, rounds: int, best_loss: float) -> Bound:
        bound = self.strategy.bound_against(self._surprise, actions, rounds)
        return Bound(bound.value, (*bound.assumptions, FOR_THE_LEAST_PRIOR))

    @cached_property
    def _surprise(self) -> float:
        """ln(1 / π) for the least π, with each prior scaled to sum to 1."""
        return float((np.log(np.exp(self.logs).sum(axis=1)) - self.logs.min(axis=1)).max())

    @property
    def _fineness(self) -> int:
        """An action with a tiny prior takes over within a narrow range of T, as one of 1/π equal actions would."""
        return math.ceil(self._surprise / SHARPEST)

    def _rule_size(self, rounds: Floats) -> Floats:
        return self.strategy.horizon.rule_size(rounds) + (self._fineness > 1) * fine_rule_size(self._fineness)
