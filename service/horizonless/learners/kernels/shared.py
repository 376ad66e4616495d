"""The constants and tuples that the kernels share with their callers. Importing this does not import numba."""

from typing import NamedTuple

from horizonless.common.arrays import Flags, Floats, Ints

# A blend and a value count as equal if they differ by under this share of the round's largest absolute value. Such a
# difference is rounding, which must not pick a leader.
ROUNDING = 1e-12
# A blend counts as exactly right if it misses by at most this share of its *magnitude*, which is the same blend of the
# absolute values. A learner with no scale would otherwise magnify the rounding error.
HIT = 1e-13
# This is added to a divisor that is 0 at the start, or that may decay to 0.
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
    """What was predicted for some rounds, which is kept until their outcomes are learned."""

    # (rounds, experts)
    weights: Floats
    # (rounds, members): each member's weighted mean of the values, and of their absolute values. Only `auto` and
    # `scale_free` learn from these, and the other rules leave them at 0.
    blends: Floats
    magnitudes: Floats
