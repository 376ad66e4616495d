"""What the rule for a broken feed says, and what it remembers. kernels/feeds.py has the rule.

A verdict puts a forecast in one of three states:

- *Believed*: it is used, with no warning. Either it has no fault, or outcomes have *borne out* its fault.
- *Doubted*: it is used, and may get a warning. It does not count towards what is normal for its expert.
- *Set aside*: it counts as absent.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import Floats

# A verdict is one byte for one expert. Its lowest bits are the type of its fault, or 0 if it has none.
ZEROS, HIGH, LOW, REPEATED = range(1, 5)
FAULT = 7
# The forecast counts as absent. A fault with neither this flag nor the next has been borne out by outcomes.
ASIDE = 8
# The forecast is used, with a warning.
DOUBTED = 16
# The expert did not have this fault in its submission before.
NEW = 32
# The fault was found across the series of a table, and not in one series.
WIDESPREAD = 64
# The fault is in one forecast, and not in the whole submission.
ONE_LEAD = 128

Verdicts = NDArray[np.uint8]

# Of two single forecasts, neither is the odd one.
FEWEST_LIVE = 3
# An expert's first submissions show whether zeros and repeats are normal for it.
FIRST_SUBMISSIONS = 3
# Once it has been believed with them, they stay normal for so many submissions. Rounded forecasts repeat by chance
# only now and then, so a repeat is remembered for longer.
ZEROS_GRACE = 10
REPEAT_GRACE = 200

# How a warning names each fault.
FAULTS = {
    ZEROS: "stuck at 0",
    HIGH: "far above its usual level, as if in other units",
    LOW: "far below its usual level, as if in other units",
    REPEATED: "stale, repeating its last forecasts",
}


class ExpertMemory(NamedTuple):
    """Each array has the shape (series, experts)."""

    verdicts: Verdicts
    # For how many more submissions zeros are normal for the expert, and a repeat is.
    zeros_grace: Floats
    repeat_grace: Floats
    # Its largest distance from the consensus, which decays.
    largest_distances: Floats
    # 1 if the last zeros that it sent were right, and else 0.
    zeros_were_right: Floats
    # Its absolute errors since its present fault began, and the consensus' on the same rows.
    own_errors: Floats
    consensus_errors: Floats

    @classmethod
    def blank(cls, series: int, experts: int) -> "ExpertMemory":
        shape = (series, experts)
        return cls(
            verdicts=np.zeros(shape, dtype=np.uint8),
            zeros_grace=np.full(shape, float(FIRST_SUBMISSIONS)),
            repeat_grace=np.full(shape, float(FIRST_SUBMISSIONS)),
            largest_distances=np.zeros(shape),
            zeros_were_right=np.zeros(shape),
            own_errors=np.zeros(shape),
            consensus_errors=np.zeros(shape),
        )


class OutcomeMemory(NamedTuple):
    """Each array has the shape (series,). Outcomes are NaN until one is known."""

    counts: Floats
    latest: Floats
    lowest: Floats
    highest: Floats
    # The consensus' recent mean absolute error.
    error_scales: Floats

    @classmethod
    def blank(cls, series: int) -> "OutcomeMemory":
        return cls(
            counts=np.zeros(series),
            latest=np.full(series, np.nan),
            lowest=np.full(series, np.nan),
            highest=np.full(series, np.nan),
            error_scales=np.zeros(series),
        )


class FeedMemory(NamedTuple):
    experts: ExpertMemory
    outcomes: OutcomeMemory

    @classmethod
    def blank(cls, series: int, experts: int) -> "FeedMemory":
        return cls(ExpertMemory.blank(series, experts), OutcomeMemory.blank(series))
