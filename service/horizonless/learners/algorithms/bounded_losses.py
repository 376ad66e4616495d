"""The base of the update rules that need a range of loss, and the same experts in every round."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

from horizonless.common.algorithm import Algorithm
from horizonless.common.arrays import Flags, Floats, Ints, first_true, running_sum
from horizonless.common.errors import Refusal
from horizonless.common.loss_range import LossRange
from horizonless.common.messages import advice, option
from horizonless.learners.algorithms.update_rule import Mixture, Statistics, UpdateResult
from horizonless.learners.kernels.shared import Observed, Predictions

StrategyT = TypeVar("StrategyT", bound=Algorithm)


@dataclass(frozen=True)
class BoundedLossRule(ABC, Generic[StrategyT]):
    """An `UpdateRule` for a strategy whose losses must lie in [0, 1]. It scales the caller's losses to that range.

    Clipping and rounding can move a loss a little. So its sums have an entry `clipped`: the most that any loss moved in
    each round, summed over the rounds. The bound grows by twice that.
    """

    strategy: StrategyT
    # Of losses, even where the caller sends their negatives as rewards.
    loss_range: LossRange
    are_rewards: bool

    size: ClassVar[int] = 1
    has_a_bound: ClassVar[bool] = True
    learns_as_played: ClassVar[bool] = False

    @abstractmethod
    def blank(self, experts: int) -> Statistics: ...

    @abstractmethod
    def _weights_for(self, sums: Statistics, round: int) -> Floats:
        """The weights for that round, of shape (experts,)."""

    def rearranged(self, sums: Statistics, places: Ints) -> Statistics:
        """The first experts may join. After that, any change of experts is refused."""
        has_no_expert = any(not len(array) for arrays in sums.values() for array in arrays.values())
        if has_no_expert:
            self.strategy.check_actions(len(places))
            return self.blank(len(places))
        raise self._fixed_experts_refusal("join or leave")

    def mixture(self, sums: Statistics, present: Flags, round: int) -> Mixture:
        if not present.all():
            raise self._fixed_experts_refusal("be absent")
        return Mixture(self._weights_for(sums, round)[None], np.ones(1))

    def predictions(self, mixture: Mixture, values: Floats) -> Predictions:
        return Predictions(mixture.members, np.zeros((1, 1)), np.zeros((1, 1)))

    def _result(self, sums: Statistics, weights: Floats, observed: Observed) -> UpdateResult:
        """The result of `play`, with NaN for the weights of any round in which an expert is absent."""
        # Only a round with no outcome can have absences here, since any other was refused.
        weights[~observed.present.all(axis=1)] = np.nan
        return UpdateResult(sums, weights, np.zeros(len(weights), dtype=np.int64))

    def _in_callers_units(self, bound: float | None, rounds: int, clipped: Floats) -> float | None:
        """Turns a bound for losses in [0, 1] into one in the caller's units, and adds what clipping may have cost."""
        if bound is None:
            return None
        scaled_back = bound * self.loss_range.width if rounds else 0.0
        return scaled_back + 2 * float(clipped[0])

    def _scaled_losses(self, observed: Observed, clipped: Floats) -> tuple[Floats, Floats]:
        """The losses scaled to [0, 1], of shape (rounds, experts), and `clipped` after those rounds.

        A round that is not scored has losses of 0. Refuses a loss outside the range, and an absence in a scored round.
        """
        if (row := first_true(observed.scored & ~observed.present.all(axis=1))) is not None:
            raise self._fixed_experts_refusal("be absent", row)
        low = self.loss_range.low
        width = self.loss_range.width
        losses = np.where(observed.scored[:, None], observed.values, low)
        if (row := self.loss_range.first_outside(losses, 1)) is not None:
            raise self._out_of_range_refusal(losses[observed.scored], row)
        scaled = self._playable(self.loss_range.scale(losses, 1))
        moved = abs(scaled * width + low - losses).max(axis=1)
        return scaled, running_sum(clipped[0], moved)[-1:].copy()

    def _playable(self, scaled: Floats) -> Floats:
        """The scaled losses as they are. A strategy that takes only some, such as 0 and 1, rounds or refuses here."""
        return scaled

    def _out_of_range_refusal(self, losses: Floats, row: int) -> Refusal:
        """The refusal for a loss outside the range. It gives the range of all the rows, so one correction is enough."""
        kind = "rewards" if self.are_rewards else "losses"
        sign = -1 if self.are_rewards else 1
        # Adding 0 turns −0 into 0.
        least, most = np.sort(sign * np.array([losses.min(), losses.max()]) + 0.0)
        low, high = np.sort(sign * np.array(self.loss_range) + 0.0)
        return Refusal(
            "impossible_state",
            f"The {kind} leave the "
            + option("loss_range")
            + f" of [{low:.10g}, {high:.10g}]. Over all the rounds sent, they run from {least:.10g} to {most:.10g}. "
            + advice("Start again with a wider {loss_range}, or use scale_free or auto, which need none."),
            row=row,
        )

    def _fixed_experts_refusal(self, change: str, row: int | None = None) -> Refusal:
        return Refusal(
            "unsupported",
            f"{self.strategy.algorithm} needs the same experts in every round, so none may {change}. "
            "Use scale_free, auto, adahedge or ml_poly.",
            row=row,
        )
