"""The strategy's parameters, checks and bound, and the choice of method.

For two actions: a binomial for a known T, and a closed form for a geometric one, of which a power law is a mixture.
For more: `mixture` under those two distributions, and else `finite`, which takes each possible T in turn.
"""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.random import RandomState
from scipy.special import beta

from horizonless.common.arrays import Floats, first_true, gaps_to_leader
from horizonless.common.errors import Refusal
from horizonless.core.horizons import AnyHorizon, Finite, Fixed, LastRound, PowerLaw
from horizonless.core.strategies.base import QUADRATURE_MARGIN, Bound, SampledStrategy, with_default_d
from horizonless.core.strategies.minimax import finite, mixture, pair
from horizonless.core.strategies.minimax.playouts import random_playouts
from horizonless.core.strategies.two_actions import from_trailing, gap_between

DEFAULT_D = 2.35

_ONE_LOSER = "at most one action loses in a round, and it loses the whole loss_range"
_ROUNDING = 1e-6


class Minimax(SampledStrategy):
    """The game-theoretic optimum: for two actions, or for more if only one takes a whole loss each round."""

    source: ClassVar[str] = "Luo and Schapire (2014), Theorems 1, 2, 4 and 10"

    algorithm: Literal["minimax"] = "minimax"
    horizon: Annotated[AnyHorizon, with_default_d(DEFAULT_D)] = PowerLaw(d=DEFAULT_D)
    """The distribution of the last round."""

    def check(self, losses: Floats, rounds: Floats) -> None:
        # A caller's running sum gathers rounding error as it grows.
        tolerance = np.minimum(_ROUNDING + 1e-10 * rounds, 0.01)
        _check_whole(losses, tolerance[:, None], rounds - 1, "whole units that sum to at most round − 1")

    def checked_round_losses(self, losses: Floats) -> Floats:
        _check_whole(losses, _ROUNDING, 1.0, "of that kind")
        return np.round(losses) if losses.shape[1] > 2 else losses

    def cost(self, actions: int, rounds: Floats) -> Floats:
        if actions <= 2:
            return pair.cost(self.horizon, rounds) * (actions - 1)
        if isinstance(self.horizon, Finite):
            return finite.cost(self.horizon, actions, rounds)
        return mixture.cost(self.horizon, actions, rounds)

    def _decide(self, losses: Floats, rounds: Floats) -> Floats:
        """For N > 2, P_i = u_i + (1 − Σu)/N.

        u_i is the chance that action i alone has the least loss after T − t more unit losses fall at random.
        """
        actions = losses.shape[1]
        if actions == 2:
            return from_trailing(losses, pair.trailing(self.horizon, gap_between(losses), rounds))
        gaps = gaps_to_leader(np.round(losses))
        if isinstance(self.horizon, Finite):
            alone = finite.alone_least(self.horizon, gaps, rounds)
        else:
            alone = mixture.alone_least(self.horizon, gaps, rounds)
        return alone + (1 - alone.sum(axis=1, keepdims=True)) / actions

    def playouts(self, losses: Floats, round: int, draws: int, random: RandomState) -> Floats:
        gaps = gaps_to_leader(np.round(losses) if len(losses) > 2 else losses)
        return random_playouts(gaps, self.horizon.sample(round, draws, random) - round, random)

    def bound_cost(self, rounds: int) -> float:
        return super().bound_cost(rounds) * (4 if isinstance(self.horizon, PowerLaw) else 1)

    def _bound(self, actions: int, rounds: int, best_loss: float) -> Bound:
        if isinstance(self.horizon, LastRound):
            return Bound(None, ("With last_round, minimax can have linear regret (Example 2). Use power_law.",))
        if actions == 2 and isinstance(self.horizon, Fixed):
            return Bound(
                two_action_value(self.horizon.rounds) * QUADRATURE_MARGIN,
                ("It is the exact value of the game of the horizon's length (Theorems 1 and 10).",),
            )
        constant = math.sqrt(2 * (actions - 1) * math.log(actions)) / actions
        roots = float(self.horizon.moment(0.5, np.ones(1))[0]) + self.horizon.overrun(rounds)
        one_loser = (
            f"With more than two actions it holds only if {_ONE_LOSER}: each round's loss is 0 or a basis "
            "vector. Cumulative losses cannot show that; /v1/step and /v1/replay check every round.",
        )
        return Bound(constant * roots * QUADRATURE_MARGIN, (*(one_loser if actions > 2 else ()), "It is Theorem 4."))


def two_action_value(rounds: int) -> float:
    """V(0, T) = T · 2^−T · C(T−1, ⌊T/2⌋), which is 1/B(⌈T/2⌉, 1/2)."""
    return float(1 / beta((rounds + 1) // 2, 0.5))


def _check_whole(losses: Floats, tolerance: Floats | float, most: Floats | float, needed: str) -> None:
    if losses.shape[1] <= 2:
        return
    whole = np.round(losses)
    row = first_true((np.abs(losses - whole) > tolerance).any(axis=1) | (whole.sum(axis=1) > most))
    if row is not None:
        raise Refusal(
            "unsupported",
            f"With more than two actions, minimax plays only games in which {_ONE_LOSER}. "
            f"These losses are not {needed}. Use near_minimax or anytime, which take any losses.",
            row=row,
        )
