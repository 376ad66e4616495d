"""For layer 6: past the leads whose errors are known, errors are taken to grow as a random walk's do."""

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.forecasts.combining.arranged import Arranged
from horizonless.forecasts.combining.layers.walk import faded_sums
from horizonless.forecasts.combining.timeline import Turns


def widening_factors(rows: Arranged, turns: Turns) -> Floats:
    """What to multiply each row's interval by: the root of its steps ahead, over those of the errors known."""
    timeline = rows.timeline
    leads = rows.timeline.lead.astype(float)
    sums, counts = faded_sums(turns, timeline.group, leads, 0.0)
    is_untried = (faded_sums(turns, timeline.group_lead, leads, 0.0)[1] == 0) & (counts > 0)
    further = np.maximum(np.divide(leads * counts, sums, out=np.ones_like(sums), where=is_untried), 1)
    if rows.table.cutoffs is None:
        # Without cutoffs the clock runs on past the last outcome, as if each row to come knew the one before.
        unknown = np.maximum(timeline.known - 1 - rows.latest_updates, 0)
        further *= 1 + unknown / (1 + timeline.update - timeline.known)
    return np.sqrt(further)
