"""The update rule that makes any strategy of the core a learner, by keeping its cumulative losses."""

import numpy as np

from horizonless.common.arrays import Floats, chunks, running_sum
from horizonless.common.errors import Refusal
from horizonless.common.schedule import Schedule
from horizonless.core.strategies import Strategy
from horizonless.learners.algorithms.bounded_losses import BoundedLossRule
from horizonless.learners.algorithms.update_rule import PlaySettings, Statistics, UpdateResult
from horizonless.learners.kernels.shared import Observed, Predictions

# How many rows are decided between reports of progress.
_PROGRESS_ROWS = 1000


class CumulativeLossRule(BoundedLossRule[Strategy]):
    """Its sums are the cumulative losses, from which the strategy decides as it does for /v1/weights."""

    def blank(self, experts: int) -> Statistics:
        return _sums(np.zeros(experts), np.zeros(1))

    def check(self, sums: Statistics, round: int) -> None:
        losses = sums["cumulative"]["losses"]
        if (losses > round - 1).any():
            raise Refusal("invalid_state", "Its cumulative losses are more than its rounds allow.")
        self.strategy.check(losses[None], np.array([float(round)]))

    def play(self, sums: Statistics, observed: Observed, settings: PlaySettings) -> UpdateResult:
        """See `UpdateRule.play`. Weights depend only on the known losses, so all rounds are decided at once."""
        # Rows with no outcome add nothing to the sums.
        sums, totals = self._after_rounds(sums, observed)
        # Rounds that know the same number of outcomes get the same weights, which are computed once.
        known, known_of = np.unique(settings.schedule.known(len(observed.values)), return_inverse=True)
        decided = np.empty((len(known), totals.shape[1]))
        for chunk in chunks(len(known), 1, _PROGRESS_ROWS):
            decided[chunk] = self.strategy.decide(
                totals[known[chunk]], observed.first_round + known[chunk].astype(float)
            )
            settings.progress(len(known[chunk]))
        settings.progress(len(known_of) - len(known))
        return self._result(sums, decided[known_of], observed)

    def learn(self, sums: Statistics, observed: Observed, predicted: Predictions) -> UpdateResult:
        return UpdateResult(self._after_rounds(sums, observed)[0], predicted.weights, np.zeros(1, dtype=np.int64))

    def bound(self, sums: Statistics, rounds: int, switches: int) -> float | None:
        losses = sums["cumulative"]["losses"]
        clipped = sums["cumulative"]["clipped"]
        bound = None if switches else self.strategy.bound(len(losses), max(rounds, 1), float(losses.min())).value
        return self._in_callers_units(bound, rounds, clipped)

    def cost(self, experts: int, first_round: int, count: int, schedule: Schedule) -> float:
        known = np.append(np.unique(schedule.known(count)), count)
        playable = np.minimum(first_round + known.astype(float), self.strategy.last_round)
        return float(self.strategy.cost(experts, playable).sum()) + self.strategy.bound_cost(int(playable[-1]))

    def _weights_for(self, sums: Statistics, round: int) -> Floats:
        return self.strategy.decide(sums["cumulative"]["losses"][None], np.array([float(round)]))[0]

    def _playable(self, scaled: Floats) -> Floats:
        return self.strategy.checked_round_losses(scaled)

    def _after_rounds(self, sums: Statistics, observed: Observed) -> tuple[Statistics, Floats]:
        """The sums after these rounds, and the cumulative losses on the way, of shape (rounds + 1, experts)."""
        scaled, clipped = self._scaled_losses(observed, sums["cumulative"]["clipped"])
        totals = running_sum(sums["cumulative"]["losses"], scaled)
        return _sums(totals[-1], clipped), totals


def _sums(losses: Floats, clipped: Floats) -> Statistics:
    """`losses` are scaled to [0, 1] a round."""
    return {"cumulative": {"losses": losses, "clipped": clipped}}
