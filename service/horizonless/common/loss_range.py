"""The range of one round's loss, and the map from it to [0, 1]."""

from typing import NamedTuple, Self

import numpy as np

from horizonless.common.arrays import Flags, Floats, first_true
from horizonless.common.errors import CHECK_THE_ROUND, Refusal
from horizonless.common.messages import option

# A running sum may stray this far outside its range, as a share of the range's largest magnitude. It is moved inside.
TOLERANCE = 1e-6
# For a range far from 0 that would be many widths. So it stops at this share of one, beyond each sum's rounding.
_MOST_WIDTHS = 0.01
_ROUNDING = 2.0**-53


class LossRange(NamedTuple):
    low: float
    high: float

    @classmethod
    def checked(cls, ends: list[float], field: str = "loss_range") -> Self:
        low, high = ends
        if low >= high:
            raise Refusal(
                "inconsistent_request",
                option(field) + f" is [{low:g}, {high:g}]. Send [lo, hi] with lo below hi.",
                f"/{field}",
            )
        return cls(low, high)

    @property
    def width(self) -> float:
        return self.high - self.low

    def first_outside(self, totals: Floats, played: Floats | float) -> int | None:
        """The first row of `totals` that `played` rounds cannot reach."""
        return first_true(self._are_outside(totals, played))

    def _are_outside(self, totals: Floats, played: Floats | float) -> Flags:
        """Whether each total lies outside what `played` rounds can reach, by more than the tolerance."""
        size = max(abs(self.low), abs(self.high))
        slack = np.minimum(TOLERANCE * size, _MOST_WIDTHS * self.width + _ROUNDING * size * (played + 1))
        return (totals < (self.low - slack) * played) | (totals > (self.high + slack) * played)

    def scale(self, totals: Floats, played: Floats | float) -> Floats:
        """The totals of `played` rounds, as if each round's loss lay in [0, 1]."""
        floor = self.low * played
        return np.minimum((np.clip(totals, floor, self.high * played) - floor) / self.width, played)

    def scale_cumulative(self, losses: Floats, rounds: Floats, missing: int = 0) -> Floats:
        """Scale each game's cumulative losses, or refuse those that no game could have.

        If rounds may be `missing`, only the gaps between the results mean anything.
        """
        played = rounds[:, None] - 1
        # A range that holds 0 reaches in more rounds all that it does in fewer.
        summed = self._rounds_in(losses, played, missing) if missing and not self.low <= 0 <= self.high else played
        if (row := self.first_outside(losses, summed)) is not None:
            raise self._impossible(losses[row], int(played[row, 0]), missing, row)
        return self.scale(self._shifted_inside(losses, summed), summed)

    def _shifted_inside(self, totals: Floats, played: Floats) -> Floats:
        """Each row moved as a whole, since the weights follow the gaps, and clipping one total would change those.

        Only a row that is wider than the range is then clipped, and only in the totals that are furthest behind.
        """
        below = totals.min(axis=1, keepdims=True) - self.low * played
        above = totals.max(axis=1, keepdims=True) - self.high * played
        return totals - np.minimum(below, np.maximum(above, 0))

    def _impossible(self, totals: Floats, count: int, missing: int, row: int) -> Refusal:
        """The refusal for cumulative losses that `count` rounds cannot give, even with `missing` of them left out."""
        ends = f"[{self.low:.10g}, {self.high:.10g}]"
        found = f"{totals.min():.10g} to {totals.max():.10g}"
        if missing and count:
            cause = (
                f"Each cumulative loss must sum the same rounds, {max(count - missing, 0)} to {count} of them, and "
                f"with loss_range {ends} no such count gives losses from {found}. Either raise delay, or send"
            )
        else:
            cause = (
                f"Round {count + 1} follows {count} played rounds, so with loss_range {ends} each cumulative loss lies "
                f"in [{self.low * count + 0:.10g}, {self.high * count + 0:.10g}]. These run from {found}. "
                f"{'' if self.low <= 0 <= self.high else 'If they lack some rounds, use exp_weights with a delay. '}"
                "Either send"
            )
        return Refusal("impossible_state", f"{cause} the loss_range of one round's loss, or {CHECK_THE_ROUND}", row=row)

    def _rounds_in(self, totals: Floats, played: Floats, missing: int) -> Floats:
        """The fewest rounds that could give each row, or one less if the row passes that by rounding alone."""
        with np.errstate(over="ignore"):
            needed = np.ceil(abs(totals).max(axis=1, keepdims=True) / max(abs(self.low), abs(self.high)))
        enough, fewer = (np.clip(count, np.maximum(played - missing, 0), played) for count in (needed, needed - 1))
        return np.where(self._are_outside(totals, enough).any(axis=1, keepdims=True), fewer, enough)


UNIT = LossRange(0.0, 1.0)
