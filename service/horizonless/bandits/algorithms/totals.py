"""What the totals say of the rewards' variance, and of luck. The formulas are in `tracking.py`."""

from typing import NamedTuple

import numpy as np

from horizonless.bandits.algorithms.gains import Gains
from horizonless.common.arrays import Floats, row_sums, safe_divide

# An arm of which nothing is known is no likelier to be better than to be worse.
_MOST_FOR_A_NEW_ARM = 0.5
# One lucky success is no normal sample. What is held back from an arm halves with each this many that it makes.
_SUCCESSES_TO_HALVE = 2
# Keeps the variance of rewards that are all next to nothing above 0.
_LEAST_SIZE = 1e-30


class Totals(NamedTuple):
    """Over all periods."""

    pulls: Floats
    gains: Floats
    squares: Floats

    @classmethod
    def of(cls, sums: Gains) -> "Totals":
        return cls(row_sums(sums.pulls), row_sums(sums.gains), row_sums(sums.squares))

    @property
    def means(self) -> Floats:
        return safe_divide(self.gains, self.pulls, 0.0)

    @property
    def deviations(self) -> Floats:
        """The sums of the squares around `means`."""
        return np.maximum(self.squares - self.gains * self.means, 0)

    def noise(self) -> float:
        """As if one more reward had been a surprise."""
        return float(
            (self.deviations.sum() + surprise(self.gains.sum(), self.squares.sum()) ** 2) / (self.pulls.sum() + 1)
        )

    def own_noises(self) -> Floats:
        """The next reward may be like the other arms', so a few equal ones prove no small variance."""
        gaps = self.means - self.means[self.pulls > 0].mean()
        return (self.deviations + gaps**2) / np.maximum(self.pulls, 1)

    def ceilings(self) -> Floats:
        # As many equal rewards would give the same sums. An arm that has earned nothing has had no luck.
        unlucky = np.where(self.pulls > 0, np.inf, 0.0)
        successes = np.divide(self.gains * self.gains, self.squares, out=unlucky, where=self.squares > 0)
        return 1 - (1 - _MOST_FOR_A_NEW_ARM) * 0.5 ** (successes / _SUCCESSES_TO_HALVE)


def surprise(gains: Floats | float, squares: Floats | float) -> Floats:
    """Half the size of a success. It comes from the rewards, so the range hardly matters."""
    sizes = np.minimum(squares / np.maximum(np.maximum(gains, squares), _LEAST_SIZE**2), np.sqrt(squares))
    return np.where(squares > 0, np.maximum(sizes, _LEAST_SIZE), 1.0) / 2
