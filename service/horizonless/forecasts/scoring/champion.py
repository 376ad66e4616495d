"""Whether the combination beats the *champion*, an expert that the caller names, by more than chance.

Errors are correlated over series, leads and time. So the interval comes from a jackknife over a few long blocks of
cutoffs, which are nearly independent of each other.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from horizonless.common.arrays import Flags, Floats, Ints, factorize
from horizonless.common.threads import parallel_map
from horizonless.forecasts.combining.timeline import Timeline
from horizonless.forecasts.scoring.scorer import LARGEST_RATIO, Scorer, by_series, mean_of

_MOST_BLOCKS = 10
_FEWEST_BLOCKS = 3
# A block is this many cutoffs longer than one forecast spans, so that neighbouring blocks share few errors.
_MARGIN = 3
# With fewer series than this, the worst is not dropped, since neither of two can be called the outlier.
_FEWEST_TO_DROP_ONE = 3


class Comparison(NamedTuple):
    series: int
    ratio: float | None
    low: float | None = None
    high: float | None = None

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        if self.low is None or self.high is None or self.low <= 1 <= self.high:
            return "unclear"
        return "better" if self.high < 1 else "worse"


def compare(scorer: Scorer, combined: Floats, champion: Floats) -> Comparison:
    """The combination's loss over the champion's, with a 95% interval if there are enough cutoffs."""
    timeline = scorer.panel.timeline
    ours = scorer.losses(combined)
    theirs = scorer.losses(champion)
    both = ~np.isnan(ours + theirs)

    def ratios(counted: Flags) -> tuple[Floats, Floats]:
        padding = _padding(scorer, theirs, counted & (ours + theirs > 0), counted)
        return by_series(*scorer.ratios(timeline.series, ours + padding, theirs + padding, counted))

    series_ratios, sizes = ratios(both)
    ratio = mean_of(series_ratios, sizes)
    undecided = Comparison(len(series_ratios), ratio)
    # The interval is on a log scale, so a ratio of 0 can have none. The same goes for the jackknife's ratios.
    if not ratio:
        return undecided
    cutoff = factorize(timeline.cutoff[both])
    block_count = min(_MOST_BLOCKS, (int(cutoff.max()) + 1) // (_longest_span(timeline, both) + _MARGIN))
    if block_count < _FEWEST_BLOCKS:
        return undecided
    # (rows,): each row's block of consecutive cutoffs, or −1 if the row is not compared.
    block = np.full(len(both), -1)
    block[both] = cutoff * block_count // (cutoff.max() + 1)
    jackknife_ratios = parallel_map(
        lambda left_out: mean_of(*ratios(both & (block != left_out))) or 0.0, range(block_count), len(block)
    )
    if not all(jackknife_ratios):
        return undecided
    # Half the interval, on a log scale: Student's t times the jackknife's standard error.
    width = float(stdtrit(block_count - 1, 0.975)) * math.sqrt((block_count - 1) * np.var(np.log(jackknife_ratios)))
    # A mean of noisy ratios leans high, so "worse" must hold for their geometric mean, and without the worst series.
    kept = np.argsort(series_ratios, kind="stable")
    if len(kept) >= _FEWEST_TO_DROP_ONE:
        kept = kept[:-1]
    log_ratios = np.log(np.maximum(series_ratios[kept], 1 / LARGEST_RATIO))
    cautious_log_ratio = min(np.average(log_ratios, weights=sizes[kept]), math.log(ratio))
    with np.errstate(all="ignore"):
        low, high = np.exp([cautious_log_ratio - width, math.log(ratio) + width]).tolist()
    return undecided._replace(low=low, high=high) if math.isfinite(high) else undecided


def _padding(scorer: Scorer, losses: Floats, has_a_loss: Flags, counted: Flags) -> Floats:
    """(rows,): what to add to both models' losses, so that a miss of next to nothing gives no infinite ratio.

    Only a series whose outcomes are all 0 is padded, by the median over the series of the champion's mean loss.
    `losses` are the champion's, and `has_a_loss` flags the rows that either model missed. A series with no such row
    is not padded, so that it still has no ratio and does not count as a tie.
    """
    series = scorer.panel.timeline.series
    rows = np.bincount(series, counted)
    has_size = scorer.sums(series, abs(scorer.panel.outcomes), counted) > 0
    usual = float(np.median(scorer.sums(series, losses, counted)[rows > 0] / rows[rows > 0])) if rows.any() else 0.0
    return np.where(~has_size & (np.bincount(series, has_a_loss) > 0), usual, 0.0)[series]


def wins(scorer: Scorer, combined: Floats, champion: Floats, scope: Ints) -> tuple[int, int]:
    """In how many scopes the combination had the lower loss, and in how many either had any."""
    ours = scorer.losses(combined)
    theirs = scorer.losses(champion)
    ratios = scorer.ratios(scope, ours, theirs, ~np.isnan(ours + theirs))[0]
    return int(np.sum(ratios < 1)), int(np.sum(~np.isnan(ratios)))


def _longest_span(timeline: Timeline, rows: Flags) -> int:
    """The most cutoffs that pass between a row's prediction and its outcome, its own included."""
    # `known` never falls in the order of prediction, so a search finds the last row predicted without each outcome.
    last_unaware = np.searchsorted(timeline.known, timeline.update[rows], side="right") - 1
    return int((timeline.cutoff[last_unaware] - timeline.cutoff[rows]).max()) + 1
