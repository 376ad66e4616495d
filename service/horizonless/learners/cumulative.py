"""The method that makes any strategy a learner, by keeping its cumulative losses."""

from dataclasses import dataclass

import numpy as np

from horizonless.arrays import Flags, Floats, Ints, chunks, first_true, running_sum
from horizonless.errors import Refusal
from horizonless.learners.clock import Schedule
from horizonless.learners.kernels.shared import Issued, Lessons
from horizonless.learners.method import Mix, Progress, Sums, Taught
from horizonless.loss_range import LossRange
from horizonless.strategies import Strategy

# How many rows are decided between reports of progress.
_PROGRESS_ROWS = 1000


@dataclass(frozen=True)
class Cumulative:
    strategy: Strategy
    loss_range: LossRange
    size: int = 1

    def blank(self, experts: int) -> Sums:
        return _sums(np.zeros(experts), 0.0)

    def rearranged(self, sums: Sums, places: Ints) -> Sums:
        if len(sums["cumulative"]["losses"]):
            raise self._fixed_experts("join or leave")
        self.strategy.check_actions(len(places))
        return self.blank(len(places))

    def check(self, sums: Sums, round: int) -> None:
        losses = sums["cumulative"]["losses"]
        if (losses > round - 1).any():
            raise Refusal("invalid_state", "Its cumulative losses are more than its rounds allow.")
        self.strategy.check(losses[None], np.array([float(round)]))

    def mix(self, sums: Sums, present: Flags, round: int) -> Mix:
        if not present.all():
            raise self._fixed_experts("be absent")
        return Mix(self.strategy.decide(sums["cumulative"]["losses"][None], np.array([float(round)])), np.ones(1))

    def issue(self, mix: Mix, values: Floats) -> Issued:
        return Issued(mix.members, np.zeros((1, 1)), np.zeros((1, 1)))

    def play(self, sums: Sums, lessons: Lessons, schedule: Schedule, progress: Progress) -> Taught:
        sums, totals = self._added(sums, lessons)
        known, known_of = np.unique(schedule.known(len(lessons.values)), return_inverse=True)
        decided = np.empty((len(known), totals.shape[1]))
        for some in chunks(len(known), 1, _PROGRESS_ROWS):
            decided[some] = self.strategy.decide(totals[known[some]], lessons.first_round + known[some].astype(float))
            progress(len(known[some]))
        progress(len(known_of) - len(known))
        # Only a round with no outcome can have absences here. The strategy has no weights for it.
        weights = decided[known_of]
        weights[~lessons.present.all(axis=1)] = np.nan
        return Taught(sums, weights, np.zeros(len(weights), dtype=np.int64))

    def learn(self, sums: Sums, lessons: Lessons, issued: Issued) -> Taught:
        return Taught(self._added(sums, lessons)[0], issued.weights, np.zeros(1, dtype=np.int64))

    def bound(self, sums: Sums, rounds: int) -> float | None:
        losses, (clipped,) = sums["cumulative"]["losses"], sums["cumulative"]["clipped"]
        bound = self.strategy.bound(len(losses), max(rounds, 1), float(losses.min())).value
        return None if bound is None else (bound * self.loss_range.width if rounds else 0.0) + 2 * float(clipped)

    def cost(self, experts: int, first_round: int, count: int, schedule: Schedule) -> float:
        known = np.append(np.unique(schedule.known(count)), count)
        playable = np.minimum(first_round + known.astype(float), self.strategy.last_round)
        return float(self.strategy.cost(experts, playable).sum()) + self.strategy.bound_cost(int(playable[-1]))

    def _added(self, sums: Sums, lessons: Lessons) -> tuple[Sums, Floats]:
        """The sums after these rows; and the cumulative losses before each, and after the last."""
        if (row := first_true(lessons.scored & ~lessons.present.all(axis=1))) is not None:
            raise self._fixed_experts("be absent", row)
        low, width = self.loss_range.low, self.loss_range.width
        losses = np.where(lessons.scored[:, None], lessons.values, low)
        if (row := self.loss_range.first_outside(losses, 1)) is not None:
            raise Refusal(
                "impossible_state",
                f"The losses run from {losses[row].min():.10g} to {losses[row].max():.10g}, but loss_range allows "
                f"losses in [{low + 0:.10g}, {self.loss_range.high + 0:.10g}] (rewards count as negated losses). "
                "Start again with a wider loss_range, or use auto, which needs none.",
                row=row,
            )
        scaled = self.strategy.checked_round_losses(self.loss_range.scale(losses, 1))
        totals = running_sum(sums["cumulative"]["losses"], scaled)
        moved = abs(scaled * width + low - losses).max(axis=1)
        return _sums(totals[-1], running_sum(sums["cumulative"]["clipped"][0], moved)[-1]), totals

    def _fixed_experts(self, change: str, row: int | None = None) -> Refusal:
        return Refusal(
            "unsupported",
            f"{self.strategy.algorithm} needs the same experts in every round, so none may {change}. "
            "Use auto, adahedge or ml_poly.",
            row=row,
        )


def _sums(losses: Floats, clipped: float) -> Sums:
    """`losses` are scaled to [0, 1] a round. `clipped` sums the most that clipping and rounding moved a loss."""
    return {"cumulative": {"losses": losses, "clipped": np.array([clipped])}}
