"""Fixed share with no horizon: exponential weights that keep a little on every action, and so can follow a change."""

import math

import numpy as np

from horizonless.common.arrays import Floats, normalised
from horizonless.common.errors import Refusal
from horizonless.common.schedule import Schedule
from horizonless.core.strategies.base import ROUNDING_MARGIN
from horizonless.core.strategies.fixed_share import FixedShare, learning_rates
from horizonless.learners import costs
from horizonless.learners.algorithms.bounded_losses import BoundedLossRule
from horizonless.learners.algorithms.update_rule import PlaySettings, Statistics, UpdateResult
from horizonless.learners.kernels.shared import Observed, Predictions


class FixedShareRule(BoundedLossRule[FixedShare]):
    """Its sums are the weights, held as `lags`: ln(largest weight / each weight).

    So a learner that knows nothing holds exact zeros. kernels/fixed_share.py has the update.
    """

    def blank(self, experts: int) -> Statistics:
        return _sums(np.zeros(experts), np.zeros(1))

    def check(self, sums: Statistics, round: int) -> None:
        lags = sums["fixed_share"]["lags"]
        # The leader's lag is 0. Each weight is at least 1 / (N · round), which limits how far the others can lag.
        largest_lag = ROUNDING_MARGIN * math.log1p(len(lags) * (round - 1))
        if len(lags) and (lags.min() > 0 or lags.max() > largest_lag):
            raise Refusal("invalid_state", "Its weights are further apart than its rounds allow.")

    def play(self, sums: Statistics, observed: Observed, settings: PlaySettings) -> UpdateResult:
        sums, lags = self._after_rounds(sums, observed, settings.pending)
        settings.progress(len(observed.values))
        lags_at_prediction = lags[settings.schedule.known(len(observed.values))]
        return self._result(sums, normalised(np.exp(-lags_at_prediction)), observed)

    def learn(self, sums: Statistics, observed: Observed, predicted: Predictions) -> UpdateResult:
        return UpdateResult(self._after_rounds(sums, observed)[0], predicted.weights, np.zeros(1, dtype=np.int64))

    def bound(self, sums: Statistics, rounds: int, switches: int) -> float | None:
        bound = self.strategy.bound(len(sums["fixed_share"]["lags"]), max(rounds, 1), switches).value
        return self._in_callers_units(bound, rounds, sums["fixed_share"]["clipped"])

    def cost(self, experts: int, first_round: int, count: int, schedule: Schedule) -> float:
        return costs.fixed_share_rounds(count + 1, experts) + self.strategy.bound_cost(first_round + count)

    def _weights_for(self, sums: Statistics, round: int) -> Floats:
        return normalised(np.exp(-sums["fixed_share"]["lags"]))

    def _after_rounds(self, sums: Statistics, observed: Observed, pending: int = 0) -> tuple[Statistics, Floats]:
        """The sums after all but the `pending` rounds, and the lags on the way, of shape (rounds + 1, experts)."""
        from horizonless.learners.kernels.fixed_share import play_rounds

        scaled, clipped = self._scaled_losses(observed, sums["fixed_share"]["clipped"])
        count, experts = scaled.shape
        first = observed.first_round
        lags = np.empty((count + 1, experts))
        lags[0] = sums["fixed_share"]["lags"]
        rates = learning_rates(experts, np.maximum(np.arange(first - 1.0, first + count), 1))
        play_rounds(np.ascontiguousarray(scaled), first, rates, lags)
        return _sums(lags[count - pending].copy(), clipped), lags


def _sums(lags: Floats, clipped: Floats) -> Statistics:
    return {"fixed_share": {"lags": lags, "clipped": clipped}}
