"""The range of one round's loss, and the map from it to [0, 1]."""

from typing import NamedTuple, Self

import numpy as np

from horizonless.arrays import Floats, first_true
from horizonless.errors import CHECK_THE_ROUND, Refusal

# A running sum may stray this far outside its range, as a share of the range's largest magnitude.
TOLERANCE = 1e-6
# For a range far from 0 that would be many widths. So it stops at this share of one, beyond each sum's rounding.
_MOST_WIDTHS, _ROUNDING = 0.01, 2.0**-53


class LossRange(NamedTuple):
    low: float
    high: float

    @classmethod
    def checked(cls, ends: list[float], field: str = "loss_range") -> Self:
        low, high = ends
        if low >= high:
            raise Refusal(
                "inconsistent_request",
                f"{field} is [{low:g}, {high:g}]. Send [lo, hi] with lo below hi.",
                f"/{field}",
            )
        return cls(low, high)

    @property
    def width(self) -> float:
        return self.high - self.low

    def first_outside(self, totals: Floats, played: Floats | float) -> int | None:
        """The first row of `totals` that `played` rounds cannot reach."""
        size = max(abs(self.low), abs(self.high))
        slack = np.minimum(TOLERANCE * size, _MOST_WIDTHS * self.width + _ROUNDING * size * (played + 1))
        return first_true((totals < (self.low - slack) * played) | (totals > (self.high + slack) * played))

    def scale(self, totals: Floats, played: Floats | float) -> Floats:
        """The totals of `played` rounds, as if each round's loss lay in [0, 1]."""
        floor = self.low * played
        return np.minimum((np.clip(totals, floor, self.high * played) - floor) / self.width, played)

    def scale_cumulative(self, losses: Floats, rounds: Floats) -> Floats:
        """Scale each game's cumulative losses, or refuse those that no game could have."""
        played = rounds[:, None] - 1
        if (row := self.first_outside(losses, played)) is not None:
            count = int(played[row, 0])
            raise Refusal(
                "impossible_state",
                f"Round {count + 1} follows {count} played rounds, so with loss_range [{self.low:.10g}, "
                f"{self.high:.10g}] each cumulative loss lies in [{self.low * count + 0:.10g}, "
                f"{self.high * count + 0:.10g}]. These run from {losses[row].min():.10g} to "
                f"{losses[row].max():.10g}. Either send the loss_range of one round's loss, or {CHECK_THE_ROUND}",
                row=row,
            )
        return self.scale(losses, played)


UNIT = LossRange(0.0, 1.0)
