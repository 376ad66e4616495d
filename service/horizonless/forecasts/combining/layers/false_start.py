"""Before the layers: a series whose first outcomes prove to be far out of scale starts again, as a new one.

Any later outlier is damped by the unit. The first makes the unit, and only the rows after it can show it up.
"""

from dataclasses import replace

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, factorize
from horizonless.common.compiled import kernel
from horizonless.forecasts.combining.layers.walk import copies, each_turn, is_first_in_update, learned_in
from horizonless.forecasts.combining.timeline import Timeline, Turns
from horizonless.learners.kernels.shared import PAST_ROUNDING

# Real errors seldom stay this many times under the first, for this many updates in a row.
_SMALLER = 30.0
_IN_A_ROW = 3
# Small errors that set in later are a quiet season, after which the unit is needed again.
_FIRST_UPDATES = 10


def started_again(timeline: Timeline, turns: Turns, sizes: Floats) -> tuple[Timeline, Flags]:
    """The timeline for the layers, and the first rows of each false start."""
    series = timeline.series
    never = len(turns.clock.issued)
    first, found = np.full((2, copies(series)), never)
    _follow(turns, series, sizes, first, found)
    is_false = (found < never)[series] & (timeline.update == first[series])
    if not is_false.any():
        return timeline, is_false
    series = factorize(series, (timeline.known > found[series]).astype(np.int64))
    return replace(timeline, series=series, cell=factorize(timeline.lead, series)), is_false


@kernel
def _follow(turns: Turns, series: Ints, sizes: Floats, first: Ints, found: Ints) -> None:
    """Fills in the turn of each series' first update, and that in which it proved false."""
    count = len(first)
    largest = np.zeros(count)
    at_first = np.zeros(count)
    updates = np.zeros(count, np.int64)
    small = np.zeros(count, np.int64)
    last_turns = np.zeros(count, np.int64)
    for turn in each_turn(turns):
        rows = learned_in(turns, turn)
        for row in rows:
            largest[series[row]] = max(largest[series[row]], sizes[row])
        for row in rows:
            copy = series[row]
            if updates[copy] < _FIRST_UPDATES + _IN_A_ROW and is_first_in_update(last_turns, copy, turn):
                if not updates[copy]:
                    first[copy] = turn
                    at_first[copy] = largest[copy]
                small[copy] = small[copy] + 1 if _SMALLER * PAST_ROUNDING * largest[copy] < at_first[copy] else 0
                if small[copy] == _IN_A_ROW:
                    found[copy] = min(found[copy], turn)
                updates[copy] = updates[copy] + 1
                largest[copy] = 0.0
