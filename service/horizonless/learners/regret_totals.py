"""What was scored: the totals, the regrets, and whether the bound still holds."""

from dataclasses import dataclass, field, replace

import numpy as np

from horizonless.common.arrays import Floats, Ints, running_sum
from horizonless.learners.expert_index import rearranged
from horizonless.learners.rounds import Rounds, finite


@dataclass(frozen=True)
class RegretTotals:
    """What the caller has lost so far, and how that compares with each expert. The update rule keeps its own sums."""

    total_loss: float = 0.0
    # (experts,): the regret of the weights really played against each expert, over the rounds in which it was present.
    regrets: Floats = field(default_factory=lambda: np.zeros(0))
    any_scored: bool = False
    # False once the experts have changed after a scored round, or an outcome came late and its cost was not counted.
    # That voids the bound, except for a rule that `learns_as_played`.
    bounded: bool = True
    # What floating point may have added to the regrets. It joins the bound.
    rounding: float = 0.0
    # What the weights that were played lost, less what they would have with no delay. Above 0 it joins the bound.
    lateness: float = 0.0

    @property
    def regret(self) -> float:
        return float(self.regrets.max()) if len(self.regrets) else 0.0

    def rearranged(self, places: Ints) -> "RegretTotals":
        """The totals after experts came or went. They are no longer `bounded`, unless nothing has been scored yet."""
        regrets = rearranged(self.regrets, places)
        bounded = self.bounded and not self.any_scored
        return replace(self, regrets=regrets, bounded=bounded, lateness=0.0)

    @property
    def slack(self) -> float:
        """What rounding and late outcomes add to the bound."""
        return self.rounding + max(self.lateness, 0.0)

    def after_rounds(
        self, rounds: Rounds, own_losses: Floats, rounding: Floats, undelayed: Floats | None
    ) -> tuple["RegretTotals", Floats]:
        """The totals after those rounds, and the cumulative regrets after each, of shape (rounds, experts).

        The arrays have the shape (rounds,). `undelayed` is what a learner with no delay would have lost. If it is None,
        the totals are no longer `bounded`.
        """
        with np.errstate(all="ignore"):
            # Each running sum has the earlier total as its row 0, and then a row for each round.
            totals = finite(running_sum(self.total_loss, own_losses), skip=1)
            regrets = rounds.counted * (own_losses[:, None] - rounds.expert_losses)
            regrets = finite(running_sum(self.regrets, regrets), skip=1)
            roundings = finite(running_sum(self.rounding, rounding), skip=1)
            lateness = self.lateness
            # A caller passes `own_losses` itself where delay cost nothing, and then there is nothing to add.
            if undelayed is not None and undelayed is not own_losses:
                lateness = self._lateness_after(rounds, own_losses - undelayed)
        any_scored = self.any_scored or bool(rounds.scored.any())
        bounded = self.bounded and undelayed is not None
        regret_totals = RegretTotals(
            total_loss=float(totals[-1]),
            regrets=regrets[-1].copy(),
            any_scored=any_scored,
            bounded=bounded,
            rounding=float(roundings[-1]),
            lateness=lateness,
        )
        return regret_totals, regrets[1:]

    def _lateness_after(self, rounds: Rounds, costs: Floats) -> float:
        """The `lateness` with each scored round's cost of delay added.

        A regret leaves out the rounds in which its expert is absent, so a gain in those may not offset a cost.
        """
        costs = np.where(rounds.present.all(axis=1), costs, np.maximum(costs, 0)) * rounds.scored
        return float(finite(running_sum(self.lateness, costs), skip=1)[-1])
