"""Rounds of data, and what a set of weights loses on them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from horizonless.common.arrays import Flags, Floats, first_true
from horizonless.common.errors import Refusal
from horizonless.learners.kernels.shared import HIT, NO_GRADIENT, ROUNDING, Gradient, Observed
from horizonless.learners.loss_functions import LossFunction


@dataclass(frozen=True)
class Rounds:
    """One row a round and one column an expert, with NaN for what is missing.

    `values` are forecasts if there are `outcomes`, and else losses.
    """

    values: Floats
    outcomes: Floats | None
    loss: LossFunction

    @classmethod
    def from_feedback(
        cls, feedback: str | None, values: Floats, outcomes: Sequence[float | None] | Floats | None, loss: LossFunction
    ) -> "Rounds":
        """Rounds from one kind of observation. Rewards become losses, by a change of sign."""
        if feedback == "forecasts":
            return cls(values, np.array(outcomes, dtype=float), loss)
        return cls(-values if feedback == "rewards" else values, None, loss)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def present(self) -> Flags:
        return ~np.isnan(self.values)

    @cached_property
    def scored(self) -> Flags:
        """The rounds that have something to learn from, and count in the totals."""
        somebody: Flags = np.logical_or.reduce(self.present, axis=1)
        return somebody if self.outcomes is None else somebody & ~np.isnan(self.outcomes)

    @cached_property
    def counted(self) -> Flags:
        """Of shape (rounds, experts): those present in a round that is scored."""
        return self.present & self.scored[:, None]

    @cached_property
    def filled(self) -> Floats:
        """The values, with 0 for the absent."""
        return np.where(self.present, self.values, 0.0)

    @cached_property
    def expert_losses(self) -> Floats:
        """Of shape (rounds, experts), with 0 in the cells that are not `counted`."""
        if self.outcomes is None:
            return self.filled
        self.loss.check(self.values, np.where(self.scored, self.outcomes, np.nan))
        with np.errstate(all="ignore"):
            return finite(np.where(self.counted, self.loss.value(self.values, self.outcomes[:, None]), 0.0))

    def for_update_rule(self, first_round: int, uses_gradients: bool) -> Observed:
        """These rounds as a rule takes them: the forecasts under the gradient trick, and else each expert's loss."""
        # This also refuses forecasts that the loss cannot score, so it is needed under the gradient trick too.
        values = self.expert_losses
        outcomes = np.zeros(len(self))
        gradient = Gradient(NO_GRADIENT)
        if self.outcomes is not None and uses_gradients:
            values = self.filled
            # numba would compile anew for an array that is strided or read-only.
            outcomes = np.require(self.outcomes, requirements=["C", "W"])
            gradient = self.loss.gradient
        return Observed(
            first_round=first_round,
            values=values,
            present=self.present,
            eligible=self.present,
            scored=self.scored,
            outcomes=outcomes,
            gradient=gradient,
        )

    def blends(self, weights: Floats) -> Floats:
        """The weighted mean of each round's values: a combined forecast, or a mean loss."""
        with np.errstate(all="ignore"):
            blends: Floats = (weights * self.filled).sum(axis=1)
        return blends

    def own_losses(self, weights: Floats) -> Floats:
        """What those weights lose in each round, and 0 if it is not scored. A miss within rounding is a hit."""
        blends = self.blends(weights)
        if self.outcomes is None:
            return finite(np.where(self.scored, blends, 0.0))
        with np.errstate(all="ignore"):
            magnitudes = (weights * abs(self.filled)).sum(axis=1)
            has_missed = (abs(blends - self.outcomes) > HIT * magnitudes) | np.isinf(blends)
            losses = self.loss.value(np.where(has_missed, blends, self.outcomes), self.outcomes)
        return finite(np.where(self.scored, losses, 0.0))

    def rounding(self, observed: Observed, weights: Floats) -> Floats:
        """For each round, the most regret that the update rule may have ignored as rounding. It joins the bound."""
        largest = abs(self.expert_losses).max(axis=1)
        if observed.gradient.loss != NO_GRADIENT:
            from horizonless.learners.kernels.gradients import gradients_at

            gradients = gradients_at(observed.gradient, self.blends(weights), observed.outcomes)
            with np.errstate(all="ignore"):
                largest = np.maximum(largest, abs(observed.values).max(axis=1) * abs(gradients))
        return np.where(self.scored, 2 * ROUNDING * largest, 0.0)


def overflow(row: int | None = None) -> Refusal:
    """The refusal for numbers too large to compute with, at that row."""
    return Refusal(
        "unsupported",
        "A loss, its slope or its square is infinite in floating point. Check for an outlier, or send the data "
        "in larger units.",
        row=row,
    )


@contextmanager
def overflow_refused(row: int | None = None) -> Iterator[None]:
    """Turns numpy's floating-point errors inside it into that refusal."""
    try:
        with np.errstate(all="raise", under="ignore"):
            yield
    except FloatingPointError:
        raise overflow(row) from None


def finite(rows: Floats, skip: int = 0) -> Floats:
    """Returns `rows`, or refuses the first that has overflowed.

    The first `skip` rows are starting values, so the refusal does not count them as rounds.
    """
    if (row := first_true(~np.isfinite(rows))) is not None:
        raise overflow(max(row - skip, 0))
    return rows
