"""The migration of `feeds` from version 3 of the state, whose rule for broken feeds kept other sums.

Version 3 has these lists, with an entry for each expert unless it says otherwise:

- `runs`: its present fault. `credits`: what it has gained on the consensus during that fault, in error scales.
- `peaks`: its largest recent distance from the consensus. `cutoffs`: its count of rounds. `last`: its last forecast.
- `habits` and `reaches`, for each type of fault and each expert: in how many rounds it had the fault, and the largest
  distance, in error scales, at which the outcomes bore it out.
- `errors` and `outcomes`, with one entry each: the error scale, and the latest outcome.
"""

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.learners.feed_monitor import FeedMonitor, SavedFeeds, checked_arrays
from horizonless.learners.kernels.verdicts import (
    ASIDE,
    FIRST_SUBMISSIONS,
    HIGH,
    LOW,
    REPEAT_GRACE,
    REPEATED,
    ZEROS,
    ZEROS_GRACE,
)

# A byte of `runs` has the type of fault in its lowest bits, and this flag while the fault lasts. The first four types
# are numbered as they are today. The others meant a forecast far from all the rest.
_TYPE = 7
_LASTS = 8
# `habits` and `reaches` have a row for each of this many types.
_TYPES = 7
# A fault was normal for an expert that had it in this share of its rounds.
_HABIT = 0.005


def migrated(saved: SavedFeeds, experts: int) -> FeedMonitor:
    """Today's monitor from those lists. What they did not keep gets a value that sets no sound expert aside."""
    sizes = dict.fromkeys(("runs", "credits", "peaks", "cutoffs", "last"), experts)
    sizes |= {"habits": _TYPES * experts, "reaches": _TYPES * experts, "errors": 1, "outcomes": 1}
    old = checked_arrays(saved, sizes, signed=("credits", "outcomes", "last"), verdicts_name="runs")
    habits = old["habits"].reshape(_TYPES, experts)
    reaches = old["reaches"].reshape(_TYPES, experts)
    error_scale = old["errors"]
    latest = old["outcomes"]
    gains = np.nan_to_num(old["credits"]) * error_scale
    # The range of the outcomes was not kept. One that is too narrow would take the vote from sound experts.
    margin = 2 * (old["peaks"].max() + error_scale)
    return FeedMonitor(
        {
            "verdicts": _verdicts(old),
            "zeros_grace": _grace(habits[ZEROS], old["cutoffs"], ZEROS_GRACE),
            "repeat_grace": _grace(habits[REPEATED], old["cutoffs"], REPEAT_GRACE),
            "largest_distances": np.maximum(old["peaks"], reaches[HIGH:].max(axis=0) * error_scale),
            "zeros_were_right": (reaches[ZEROS] > 0).astype(float),
            "own_errors": np.maximum(-gains, 0),
            "consensus_errors": np.maximum(gains, 0),
            "counts": np.where(np.isnan(latest), 0.0, old["cutoffs"].max()),
            "latest": latest,
            "lowest": latest - margin,
            "highest": latest + margin,
            "error_scales": error_scale,
            "last_forecasts": old["last"],
        }
    )


def _verdicts(old: dict[str, Floats]) -> Floats:
    """Each expert's present fault as a verdict. It stays set aside if it has done worse than the consensus."""
    runs = old["runs"].astype(np.int64)
    side = np.where(abs(old["last"]) > abs(old["outcomes"]), HIGH, LOW)
    faults = np.where(runs & _TYPE > REPEATED, side, runs & _TYPE)
    verdicts = np.where(old["credits"] < 0, faults | ASIDE, faults)
    return np.where(runs & _LASTS, verdicts, 0.0)


def _grace(habits: Floats, rounds: Floats, if_normal: int) -> Floats:
    """The grace for zeros or repeats: full if they were normal for the expert, and else what a newcomer has left."""
    return np.where(habits > _HABIT * rounds, if_normal, np.maximum(FIRST_SUBMISSIONS - rounds, 0))
