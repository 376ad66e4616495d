"""The constants and tuples that the kernels share with their callers. Importing this does not import numba."""

from typing import NamedTuple

from horizonless.common.arrays import Flags, Floats, Ints

# A regret under this share of the round's largest loss is rounding, which must not pick a leader.
ROUNDING = 1e-12
# A blend within this share of the outcome is exactly right. A learner with no scale would magnify the rounding error.
HIT = 1e-13
# A sum that has decayed to this counts as 0, and can still be divided by.
VANISHING = 1e-300
# Thresholds are multiplied by this. Whole numbers land exactly on them, and must fall on the same side in any units.
PAST_ROUNDING = 1 + 1e-9

# The loss function whose gradient turns forecasts into losses. With NO_GRADIENT the values are losses already.
NO_GRADIENT, SQUARE, ABSOLUTE, PERCENTAGE, LOG, PINBALL = range(6)

# What `auto` did about an outlier as it learned a row: see outliers.py.
ORDINARY, DAMPED, RESTARTED = range(3)


class Gradient(NamedTuple):
    """A loss function as a kernel can take it: one of the codes above, and the level of pinball loss."""

    loss: int
    quantile: float = 0.0


class EventSchedule(NamedTuple):
    """The order of predictions and updates. Both arrays hold offsets, and have the shape (steps + 1,).

    Step t predicts the rows from `predicted[t]` up to `predicted[t + 1]`. Then it learns the outcomes of those from
    `learned[t]` up to `learned[t + 1]`.
    """

    predicted: Ints
    learned: Ints


class Observed(NamedTuple):
    """Consecutive rounds as an update rule takes them.

    With a gradient, the values are forecasts, and an expert's loss is gradient(blend, outcome) · forecast. That is the
    gradient trick. Otherwise they are losses.
    """

    first_round: int
    # (rounds, experts). The values of the absent are 0.
    values: Floats
    present: Flags
    # Those that may get weight as a round is predicted. It differs from `present` only where `auto` sets one aside.
    eligible: Flags
    # (rounds,): whether there is anything to learn, and the outcomes.
    scored: Flags
    outcomes: Floats
    gradient: Gradient


class Predictions(NamedTuple):
    # (rounds, experts)
    weights: Floats
    # (rounds, members): each member's weighted mean of the values, and of their absolute values.
    blends: Floats
    magnitudes: Floats
