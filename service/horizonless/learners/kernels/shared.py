"""The constants and tuples that the kernels share with their callers."""

from typing import NamedTuple

from horizonless.common.arrays import Flags, Floats, Ints

# A regret under this share of the round's largest loss is rounding, which must not pick a leader.
ROUNDING = 1e-12
# A blend this close to the outcome hit it. A scale-free learner would take the error's sign for an update.
HIT = 1e-13
# A sum that forgetting has worn down to this counts as 0, and can still be divided by.
VANISHING = 1e-300
# Whole-number data lands exactly on a threshold, and must fall on the same side of it in any units.
PAST_ROUNDING = 1 + 1e-9

# Whose slope turns forecasts into losses. With NO_SLOPE the values are losses already.
NO_GRADIENT, SQUARE, ABSOLUTE, PERCENTAGE, LOG, PINBALL = range(6)

# What `auto` did about an outlier as it learned a row.
ORDINARY, DAMPED, RESTARTED = range(3)


class Gradient(NamedTuple):
    loss: int
    quantile: float = 0.0


class EventSchedule(NamedTuple):
    """Turn t issues the rows from issued[t] up to issued[t + 1], and then learns likewise from `learned`."""

    predicted: Ints
    learned: Ints


class Observed(NamedTuple):
    """Consecutive rounds, one a row, as a learner is taught them. `values` are 0 for the absent.

    With a slope they are forecasts, and an expert's loss is slope(blend, outcome) · forecast: the gradient trick.
    """

    first_round: int
    values: Floats
    present: Flags
    # Those weighed as a round is issued. They differ from `present` only where `auto` has set a forecast aside.
    eligible: Flags
    scored: Flags
    outcomes: Floats
    gradient: Gradient


class Predictions(NamedTuple):
    """For each row, the weights issued, and each member's blend of the values and of their magnitudes."""

    weights: Floats
    blends: Floats
    magnitudes: Floats


class PolySums(NamedTuple):
    """A row, or an entry, for each copy of ml_poly."""

    regrets: Floats
    squares: Floats
    largest_square: Floats


class HedgeSums(NamedTuple):
    """A row, or an entry, for each copy of adahedge."""

    regrets: Floats
    gap: Floats


class EnsembleSums(NamedTuple):
    """`top` has no row in an ensemble of one. `decays` is 1 − forget for each member that learns."""

    ml_poly: PolySums
    adahedge: HedgeSums
    top: PolySums
    decays: Floats
