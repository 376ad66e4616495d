"""Exponential weights, averaged over the horizon (Theorem 8)."""

import math
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from horizonless.common.arrays import Floats, by_chunks, distinct_or_one
from horizonless.common.models import Count
from horizonless.core import costs
from horizonless.core.horizons import AnyHorizon, LastRound, PowerLaw
from horizonless.core.horizons.base import growing_blocks
from horizonless.core.strategies.base import QUADRATURE_MARGIN, Bound, Strategy, Tuning, power_law_d, with_default_d
from horizonless.core.strategies.softmax import mean_softmax

DEFAULT_D = 4.0


def _default_b(fields: dict[str, Any]) -> float:
    """The b that makes the bound's leading term least."""
    if (d := power_law_d(fields)) is not None:
        undelayed = (4 * d - 2) / (d - 1.5)
    else:
        undelayed = 4.0 if isinstance(fields.get("horizon"), LastRound) else 8.0
    return undelayed / _lateness_factor(fields.get("delay", 0))


def _lateness_factor(delay: int) -> int:
    """Sums that lack d rounds cost a round at most dη/4, beside the η/8 of an undelayed one."""
    return 1 + 2 * delay


class ExpWeights(Strategy):
    """Exponential weights (Hedge): the mean of softmax(−η_T M) over the horizon T. For any bounded losses."""

    source: ClassVar[str] = "Luo and Schapire (2014), Theorem 8"

    algorithm: Literal["exp_weights"] = "exp_weights"
    horizon: Annotated[AnyHorizon, with_default_d(DEFAULT_D)] = PowerLaw(d=DEFAULT_D)
    """The distribution of the last round."""
    delay: Count = 0
    """The most earlier rounds whose losses are not yet in the sums. `round` is still the true round."""
    b: Tuning = Field(default_factory=_default_b)
    """η_T = √(b ln N / T). Default: (4d−2)/(d−3/2) for power_law, 4 for last_round, else 8; over 1 + 2·delay."""

    @property
    def missing_rounds(self) -> int:
        return self.delay

    def cost(self, actions: int, rounds: Floats) -> Floats:
        return costs.softmaxes(self.horizon.rule_size(rounds), actions)

    def _decide(self, losses: Floats, rounds: Floats) -> Floats:
        if len(losses) == 1:
            return self._average(losses, rounds)
        return by_chunks(self._average, losses, rounds, losses.shape[1] * self.horizon.rule_size(rounds).max())

    def _average(self, losses: Floats, rounds: Floats) -> Floats:
        horizons, weights = self.horizon.rule(distinct_or_one(rounds))
        return mean_softmax(losses, self.rates(losses.shape[1], horizons), weights)

    def rates(self, actions: int, horizons: Floats) -> Floats:
        return np.sqrt(self.b * math.log(actions) / horizons)

    def _bound(self, actions: int, rounds: int, best_loss: float) -> Bound:
        return self.bound_against(math.log(actions), actions, rounds)

    def bound_against(self, surprise: float, actions: int, rounds: int) -> Bound:
        """ln(1/π) · E[1/η_T | T > S] + ((1 + 2·delay)/8) Σ_{t≤S} E[η_T | T ≥ t]. The terms of the sum fall with t.

        `surprise` is ln(1/π) for the action's prior π, which is 1/N unless one is given.
        """
        if self.horizon.ends_by(rounds):
            root = math.sqrt(rounds)
        else:
            root = float(self.horizon.moment(0.5, np.array([rounds + 1.0]))[0])
        first, last = growing_blocks(rounds)
        inverse_roots = float((last - first + 1) @ self.horizon.moment(-0.5, first))
        inverse_roots *= _lateness_factor(self.delay)
        root *= surprise / math.log(actions)
        value = math.sqrt(math.log(actions)) * (root / math.sqrt(self.b) + math.sqrt(self.b) * inverse_roots / 8)
        late = ", with its second term multiplied by 1 + 2·delay" if self.delay else ""
        return Bound(value * QUADRATURE_MARGIN, (f"It is Equation 21, from the proof of Theorem 8{late}.",))
