"""The migration of `feeds` from version 3 of the state, whose rule kept other sums."""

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
    sizes = dict.fromkeys(("runs", "credits", "peaks", "cutoffs", "last"), experts)
    sizes |= {"habits": _TYPES * experts, "reaches": _TYPES * experts, "errors": 1, "outcomes": 1}
    old = checked_arrays(saved, sizes, signed=("credits", "outcomes", "last"), of_bytes="runs")
    habits = old["habits"].reshape(_TYPES, experts)
    reaches = old["reaches"].reshape(_TYPES, experts)
    error_scale = old["errors"]
    latest = old["outcomes"]
    # A credit is what the expert has gained on the consensus during its fault, in units of the error scale.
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
    runs = old["runs"].astype(np.int64)
    side = np.where(abs(old["last"]) > abs(old["outcomes"]), HIGH, LOW)
    faults = np.where(runs & _TYPE > REPEATED, side, runs & _TYPE)
    verdicts = np.where(old["credits"] < 0, faults | ASIDE, faults)
    return np.where(runs & _LASTS, verdicts, 0.0)


def _grace(habits: Floats, rounds: Floats, if_normal: int) -> Floats:
    return np.where(habits > _HABIT * rounds, if_normal, np.maximum(FIRST_SUBMISSIONS - rounds, 0))
