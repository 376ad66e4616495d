"""Whether the combination beats one expert by more than chance.

Errors are correlated over series, leads and time. So the interval comes from a jackknife over a few long runs of
cutoffs, which are nearly independent of each other.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from horizonless.arrays import Flags, Floats, ranks
from horizonless.combining.scores import Scorer, mean_of
from horizonless.combining.timeline import Timeline

_MOST_RUNS, _FEWEST_RUNS = 10, 3
# A run is this many cutoffs longer than one forecast spans, so that neighbouring runs share few errors.
_MARGIN = 3


class Duel(NamedTuple):
    ratio: float | None
    low: float | None = None
    high: float | None = None

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        if self.low is None or self.high is None or self.low <= 1 <= self.high:
            return "unclear"
        return "better" if self.high < 1 else "worse"


def duel(scorer: Scorer, combined: Floats, champion: Floats) -> Duel:
    timeline, ours, theirs = scorer.rows.timeline, scorer.losses(combined), scorer.losses(champion)
    both = ~np.isnan(ours + theirs)

    def ratios(counted: Flags) -> Floats:
        return scorer.ratios(*(scorer.sums(timeline.series, losses, counted) for losses in (ours, theirs)))

    whole = ratios(both)
    if not (ratio := mean_of(whole)):
        return Duel(ratio)
    cutoff = ranks(timeline.cutoff[both])
    runs = min(_MOST_RUNS, (int(cutoff.max()) + 1) // (_longest_span(timeline, both) + _MARGIN))
    if runs < _FEWEST_RUNS:
        return Duel(ratio)
    run = np.full(len(both), -1)
    run[both] = cutoff * runs // (cutoff.max() + 1)
    without_each = [mean_of(ratios(both & (run != left_out))) or 0.0 for left_out in range(runs)]
    if not all(without_each):
        return Duel(ratio)
    width = float(stdtrit(runs - 1, 0.975)) * math.sqrt((runs - 1) * np.var(np.log(without_each)))
    # A mean of noisy ratios leans high, so "worse" must hold for their geometric mean.
    with np.errstate(all="ignore"):
        low, high = np.exp([np.nanmean(np.log(whole)) - width, math.log(ratio) + width]).tolist()
    return Duel(ratio, low, high) if math.isfinite(high) else Duel(ratio)


def _longest_span(timeline: Timeline, rows: Flags) -> int:
    """The most cutoffs that pass between a row's issue and its outcome, its own included."""
    last_unaware = np.searchsorted(timeline.known, timeline.lesson[rows], side="right") - 1
    return int((timeline.cutoff[last_unaware] - timeline.cutoff[rows]).max()) + 1
