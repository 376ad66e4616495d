"""What was scored: the totals, the regrets, and whether the bound still holds."""

from dataclasses import dataclass, field, replace

import numpy as np

from horizonless.arrays import Floats, Ints, running_sum
from horizonless.learners.roster import rearranged
from horizonless.learners.rounds import Rounds, finite


@dataclass(frozen=True)
class Ledger:
    total_loss: float = 0.0
    # Against each expert, as played.
    regrets: Floats = field(default_factory=lambda: np.zeros(0))
    any_scored: bool = False
    # False once a late outcome or a change of experts has voided the bound.
    bounded: bool = True
    # What floating point may have added to the regrets. It joins the bound.
    rounding: float = 0.0

    @property
    def regret(self) -> float:
        return float(self.regrets.max()) if len(self.regrets) else 0.0

    def rearranged(self, places: Ints) -> "Ledger":
        return replace(self, regrets=rearranged(self.regrets, places), bounded=self.bounded and not self.any_scored)

    def charged(self, rounds: Rounds, paid: Floats, rounding: Floats, prompt: bool) -> tuple["Ledger", Floats]:
        """After paying `paid` in those rounds; and the regrets after each."""
        with np.errstate(all="ignore"):
            totals = finite(running_sum(self.total_loss, paid), skip=1)
            regrets = rounds.counted * (paid[:, None] - rounds.expert_losses)
            regrets = finite(running_sum(self.regrets, regrets), skip=1)
            roundings = finite(running_sum(self.rounding, rounding), skip=1)
        any_scored = self.any_scored or bool(rounds.scored.any())
        ledger = Ledger(
            float(totals[-1]), regrets[-1].copy(), any_scored, self.bounded and prompt, float(roundings[-1])
        )
        return ledger, regrets[1:]
