"""Exponential weights, averaged over the best action's final loss (Theorem 9)."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from horizonless.common.arrays import Floats, by_chunks
from horizonless.core import costs
from horizonless.core.horizons import PowerLaw
from horizonless.core.strategies.base import Bound, Strategy, with_default_d
from horizonless.core.strategies.softmax import mean_softmax

DEFAULT_D = 2.5 + math.sqrt(2)


class FirstOrder(Strategy):
    """Exponential weights whose regret grows with the best action's loss, and not with the rounds."""

    source: ClassVar[str] = "Luo and Schapire (2014), Theorem 9"
    shift_invariant: ClassVar[bool] = False

    algorithm: Literal["first_order"] = "first_order"
    horizon: Annotated[PowerLaw, Field(discriminator="type"), with_default_d(DEFAULT_D)] = PowerLaw(d=DEFAULT_D)
    """The distribution of the best action's final loss."""

    def cost(self, actions: int, rounds: Floats) -> Floats:
        return costs.softmaxes(np.full_like(rounds, self.horizon.density.rule_size), actions)

    def _decide(self, losses: Floats, rounds: Floats) -> Floats:
        cells = losses.shape[1] * self.horizon.density.rule_size
        return by_chunks(self._average, losses, losses.min(axis=1), cells)

    def _average(self, losses: Floats, least: Floats) -> Floats:
        final_losses, weights = self.horizon.density.rule(least + 1)
        return mean_softmax(losses, np.sqrt(math.log(losses.shape[1]) / final_losses), weights)

    def _bound(self, actions: int, rounds: int, best_loss: float) -> Bound:
        d = self.horizon.exponent
        log_n = math.log(actions)
        rho = math.sqrt(best_loss + 1)
        start = (d - 1) / (d - 1.5)
        end = (d - 1) * math.sqrt(best_loss) / (d - 0.5)
        between = 2 * (d - 1) ** 2 / (d - 0.5) * ((rho - 1) / (d - 1.5) + 1 - 1 / rho)
        return Bound(
            log_n * (1 + (d - 1) * math.log1p(best_loss)) + math.sqrt(log_n) * (start + end + between),
            (
                "The best action's total loss is at most best_loss, which defaults to the worst case.",
                "It is the sum of the terms in the proof of Theorem 9.",
            ),
        )
