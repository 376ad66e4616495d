"""Online linear optimisation in the unit ball (Theorem 6)."""

from typing import Annotated, ClassVar, Literal

import numpy as np

from horizonless.common.arrays import Floats, by_chunks, distinct_or_one
from horizonless.core.horizons import AnyHorizon, Finite, Geometric, LastRound, Pareto, PowerLaw
from horizonless.core.strategies.base import QUADRATURE_MARGIN, Bound, OverHorizon, with_default_d

DEFAULT_D = 2.0

_TYPICAL_NODES = 500


class Ball(OverHorizon):
    """Picks a point in a ball against linear losses: the mean of −W/√(‖W‖² + T − t + 1) over the horizon."""

    source: ClassVar[str] = "Luo and Schapire (2014), Theorem 6"

    algorithm: Literal["ball"] = "ball"
    horizon: Annotated[AnyHorizon, with_default_d(DEFAULT_D)] = PowerLaw(d=DEFAULT_D)
    """The distribution of the last round."""

    @property
    def _distribution(self) -> Pareto | Geometric | Finite:
        return self.horizon.density if isinstance(self.horizon, PowerLaw) else self.horizon

    def decide(self, gradients: Floats, rounds: Floats | float) -> Floats:
        """A point in the unit ball for each game. The input is not checked.

        Args:
            gradients: A row for each game: the sum of its past gradients, each of norm at most 1.
            rounds: The round about to be played, from 1: one number, or one for each game.

        >>> Ball().decide(np.array([[3.0, 0.0]]), 10).round(3).tolist()
        [[-0.632, 0.0]]
        """
        round_of_game = np.broadcast_to(np.asarray(rounds, dtype=float), len(gradients))
        return by_chunks(self._average, np.asarray(gradients, dtype=float), round_of_game, _TYPICAL_NODES)

    def _average(self, gradients: Floats, rounds: Floats) -> Floats:
        # The power law has a closed form in ₂F₁, but scipy's loses digits when d is near a whole number.
        rounds_left, weights = self._distribution.rounds_left_rule(distinct_or_one(rounds))
        squared_norms = (gradients**2).sum(axis=1, keepdims=True)
        points: Floats = -gradients * (weights / np.sqrt(squared_norms + rounds_left)).sum(axis=1, keepdims=True)
        return points + 0.0  # No −0.0 in replies.

    def bound(self, rounds: int) -> Bound:
        """The most regret, for gradients of norm at most 1.

        Args:
            rounds: How many rounds are played.

        >>> round(Ball().bound(100).value, 1)
        30.6
        """
        if isinstance(self.horizon, LastRound):
            return Bound(None, ("With last_round, ball can have linear regret (Example 3). Use power_law.",))
        value = float(self._distribution.moment(0.5, np.ones(1))[0]) + self._distribution.overrun(rounds)
        return Bound(value * QUADRATURE_MARGIN, ("It comes from the proof of Theorem 6, for any dimension.",))
