"""The rule for a feed that breaks across a table. It needs no consensus, so it works when most models are broken.

A promotion lifts a few series, each by its own factor, and a broken feed moves them all. So divide each forecast by the
mean of its series' last eight outcomes. A model's *relative size* for one cutoff and time is the median of those ratios
over the series. Its relative size for the cutoff is the median over the times. A sound model is mostly near 1, and one
that sends dozens in place of units is near 1/12. In this file, "size" always means the relative size.

A model's *range* is the interval of sizes that are no surprise from it. It holds 1, the sizes at which the model has
been believed or proved right, and the size of the latest outcomes.

1. If its size for a cutoff leaves its range by a factor of 1.4, the model is set aside in every series. The factor is
   4 with fewer than 10 series, or fewer than 8 earlier cutoffs.
2. If its size for one time leaves its range by a factor of 4, the model is set aside for that time.
3. Neither holds if it gave that size for the same times at the cutoff before.
4. A move by a factor under 3 that another model shares may be a season. About new times, it is only doubted at
   first, and so is used for one cutoff.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, Ints, chunks, factorize, opens_a_run, row_medians
from horizonless.common.compiled import inner, kernel
from horizonless.common.threads import parallel_map
from horizonless.forecasts.combining.layers.steps import (
    each_step,
    is_first_in_update,
    learned_in,
    predicted_in,
    scope_count,
)
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps
from horizonless.learners.kernels.feeds import FEWEST_OUTCOMES, SMALLEST_FACTOR, side_of_range
from horizonless.learners.kernels.shared import PAST_ROUNDING
from horizonless.learners.kernels.verdicts import (
    ASIDE,
    DOUBTED,
    LOW,
    WIDESPREAD,
    ZEROS,
    Verdicts,
)

_RECENT_OUTCOMES = 8
_FEWEST_SERIES = 3
# The narrow factor needs a steady median and a settled range: this many series, and this many earlier cutoffs.
_MANY_SERIES = 10
_MANY_CUTOFFS = 8
_NARROW_FACTOR = SMALLEST_FACTOR
_WIDE_FACTOR = 4 * PAST_ROUNDING
_SEASONAL_FACTOR = 3 * PAST_ROUNDING
# A size proved right if it was this many times nearer to the outcomes' size than 1 was.
_BETTER = 2 * PAST_ROUNDING


class _Blocks(NamedTuple):
    """A block is the rows of one group, cutoff and time. Each array has the blocks on its first axis."""

    starts: Ints
    stops: Ints
    series_counts: Ints
    group: Ints
    # A number for each pair of group and cutoff, and one for each pair of group and time.
    cutoff: Ints
    time: Ints
    # As in the timeline: the block's own update, and the first that is not known at its cutoff.
    update: Ints
    known: Ints


class _RelativeSizes(NamedTuple):
    """Medians over the series of a value divided by its series' recent mean. NaN where there are too few series."""

    # (blocks, experts): of the forecasts, and the number of series in each median.
    forecasts: Floats
    series_counts: Floats
    # (blocks,): of the block's own outcomes.
    outcomes: Floats
    # (cutoffs,): of the latest outcomes that were known.
    latest_outcomes: Floats


class _History(NamedTuple):
    """What the rule remembers of each expert as it goes through the cutoffs."""

    # (groups, experts, 2): the lowest and highest sizes that have been believed for a cutoff, and for one time.
    cutoff_ranges: Floats
    time_ranges: Floats
    # (groups, experts): at how many cutoffs the expert has had a size, and its verdict at the last of them.
    cutoff_counts: Ints
    last_verdicts: Verdicts
    # (times, experts): the size that the expert last gave for that time.
    announced: Floats
    # (cutoffs, experts): the expert's size, and its gain over a size of 1, summed over the times whose outcomes are
    # known. A gain above 0 means that the size proved right.
    cutoff_sizes: Floats
    gains: Floats


def widespread_verdicts(panel: SortedPanel, steps: Steps) -> Verdicts:
    """The verdict of this rule on each forecast, of shape (rows, blended experts). It is 0 where there is no fault."""
    verdicts = np.zeros(panel.forecasts.shape, dtype=np.uint8)
    if (blocks := _blocks(panel)) is None:
        return verdicts
    cutoff_starts = np.searchsorted(blocks.cutoff, np.arange(blocks.cutoff[-1] + 2))
    sizes = _relative_sizes(panel, steps, blocks, cutoff_starts[:-1])
    by_update = np.argsort(blocks.update, kind="stable")
    history = _blank_history(blocks, _cutoff_sizes(sizes.forecasts, cutoff_starts))
    _judge_cutoffs(blocks, cutoff_starts, by_update, sizes, history, verdicts)
    return verdicts


def _blocks(panel: SortedPanel) -> _Blocks | None:
    """The blocks that have enough series for a median, or None if there is no such block."""
    timeline = panel.timeline
    opens_a_block = opens_a_run(timeline.cutoff, timeline.update)
    starts = np.flatnonzero(opens_a_block)
    stops = np.append(starts[1:], len(timeline.update))
    # A series has several rows in a block if the table has levels of quantiles.
    opens_a_series = opens_a_block | opens_a_run(timeline.series)
    series_counts = np.add.reduceat(opens_a_series, starts, dtype=np.int64)
    has_enough = series_counts >= _FEWEST_SERIES
    if not has_enough.any():
        return None
    starts = starts[has_enough]
    return _Blocks(
        starts=starts,
        stops=stops[has_enough],
        series_counts=series_counts[has_enough],
        group=timeline.group[starts],
        cutoff=factorize(timeline.group[starts], timeline.cutoff[starts]),
        time=factorize(timeline.update[starts]),
        update=timeline.update[starts],
        known=timeline.known[starts],
    )


def _relative_sizes(panel: SortedPanel, steps: Steps, blocks: _Blocks, first_blocks: Ints) -> _RelativeSizes:
    """The sizes of the experts and the outcomes in each block. `first_blocks` has each cutoff's first block."""
    series = panel.timeline.series
    recent = np.full((scope_count(series), _RECENT_OUTCOMES), np.nan)
    means, latest = _recent_outcomes(steps, series, panel.outcomes, recent)

    def sizes_of(values: Floats, chosen: Ints | slice) -> tuple[Floats, Floats]:
        """For the `chosen` blocks and each column of `values`: the size, and how many series it rests on."""
        starts = blocks.starts[chosen]
        medians, shares = _median_ratios(values, means, starts, blocks.stops[chosen] - starts)
        series_counts = np.floor(shares * blocks.series_counts[chosen, None] * PAST_ROUNDING)
        medians[series_counts < _FEWEST_SERIES] = np.nan
        return medians, series_counts

    forecasts, series_counts = sizes_of(panel.forecasts, slice(None))
    outcomes, _ = sizes_of(panel.outcomes[:, None], slice(None))
    latest_outcomes, series_with_sales = sizes_of(latest[:, None], first_blocks)
    # Where most series sold nothing, the few that did say nothing of the table as a whole.
    latest_outcomes[2 * series_with_sales.ravel() < series_counts[first_blocks].max(axis=1)] = np.nan
    return _RelativeSizes(forecasts, series_counts, outcomes.ravel(), latest_outcomes.ravel())


def _cutoff_sizes(sizes: Floats, cutoff_starts: Ints) -> Floats:
    """The median of each expert's sizes over a cutoff's blocks: from (blocks, experts) to (cutoffs, experts)."""
    experts = sizes.shape[1]
    medians = np.empty((len(cutoff_starts) - 1, experts))
    for cutoffs, length in _chunks_of_one_length(np.diff(cutoff_starts), experts):
        by_time = sizes[cutoff_starts[cutoffs, None] + np.arange(length)]
        medians[cutoffs] = row_medians(by_time.transpose(0, 2, 1).reshape(-1, length)).reshape(-1, experts)
    return medians


def _chunks_of_one_length(lengths: Ints, columns: int) -> Iterator[tuple[Ints, int]]:
    """Groups the indices of `lengths` by their length, and yields each group in chunks, with that length.

    Runs of one length can be stacked in a matrix, whose rows numpy sorts far faster than a kernel finds medians.
    """
    by_length = np.argsort(lengths, kind="stable")
    for alike in np.split(by_length, 1 + np.flatnonzero(np.diff(lengths[by_length]))):
        length = int(lengths[alike[0]])
        for chunk in chunks(len(alike), length * columns):
            yield alike[chunk], length


def _blank_history(blocks: _Blocks, cutoff_sizes: Floats) -> _History:
    """The history before the first cutoff, when every range holds only 1."""
    groups = scope_count(blocks.group)
    cutoffs, experts = cutoff_sizes.shape
    return _History(
        cutoff_ranges=np.ones((groups, experts, 2)),
        time_ranges=np.ones((groups, experts, 2)),
        cutoff_counts=np.zeros((groups, experts), dtype=np.int64),
        last_verdicts=np.zeros((groups, experts), dtype=np.uint8),
        announced=np.full((scope_count(blocks.time), experts), np.nan),
        cutoff_sizes=cutoff_sizes,
        gains=np.zeros((cutoffs, experts)),
    )


@kernel
def _recent_outcomes(steps: Steps, series: Ints, outcomes: Floats, recent: Floats) -> tuple[Floats, Floats]:
    """As each row is predicted: the mean of its series' recent outcomes, and the latest of them.

    `recent` has the shape (series, _RECENT_OUTCOMES), with the latest first.
    """
    means = np.empty(len(series))
    latest = np.empty(len(series))
    current_means = np.full(len(recent), np.nan)
    last_steps = np.zeros(len(recent), np.int64)
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            means[row] = current_means[series[row]]
            latest[row] = recent[series[row], 0]
        for row in learned_in(steps, step):
            row_series = series[row]
            if is_first_in_update(last_steps, row_series, step):
                for place in range(_RECENT_OUTCOMES - 1, 0, -1):
                    recent[row_series, place] = recent[row_series, place - 1]
                recent[row_series, 0] = outcomes[row]
                current_means[row_series] = _mean_as_a_divisor(recent[row_series])
    return means, latest


@inner
def _mean_as_a_divisor(outcomes: Floats) -> float:
    """The mean of the outcomes. NaN if they are too few, all 0, or of both signs, since a ratio to it then says
    nothing.
    """
    total = 0.0
    count = 0
    has_positive = False
    has_negative = False
    for outcome in outcomes:
        if not math.isnan(outcome):
            total += outcome
            count += 1
            has_positive |= outcome > 0
            has_negative |= outcome < 0
    return total / count if count >= FEWEST_OUTCOMES and has_positive != has_negative else math.nan


def _median_ratios(values: Floats, means: Floats, starts: Ints, lengths: Ints) -> tuple[Floats, Floats]:
    """For each block and column of `values`: the median of value / mean, and the share of the block's rows behind it.

    Zeros are left out, since on rare sales most of a sound model's forecasts can be 0. If all are 0, so is the median.
    """
    columns = values.shape[1]
    medians = np.empty((len(starts), columns))
    shares = np.empty((len(starts), columns))

    def fill(alike: tuple[Ints, int]) -> None:
        blocks, length = alike
        ratios, nonzeros, zeros = _nonzero_ratios(values, means, starts[blocks], length)
        found = row_medians(ratios.reshape(-1, length)).reshape(-1, columns)
        medians[blocks] = np.where(nonzeros, found, 0.0)
        shares[blocks] = np.where(nonzeros, nonzeros, zeros) / length

    parallel_map(fill, list(_chunks_of_one_length(lengths, columns)), lengths.sum() * columns)
    return medians, shares


@kernel
def _nonzero_ratios(values: Floats, means: Floats, starts: Ints, length: int) -> tuple[Floats, Ints, Ints]:
    """value / mean in the blocks that begin at `starts`, all of which have that `length` in rows.

    Returns the ratios, of shape (blocks, columns, length), with NaN in place of 0. Then it returns the count of ratios
    that are not 0, and the count of those that are, each of shape (blocks, columns).
    """
    columns = values.shape[1]
    ratios = np.empty((len(starts), columns, length))
    nonzeros = np.empty((len(starts), columns), np.int64)
    zeros = np.empty((len(starts), columns), np.int64)
    for block, start in enumerate(starts):
        for column in range(columns):
            nonzero_count = 0
            zero_count = 0
            for place in range(length):
                ratio = values[start + place, column] / means[start + place]
                nonzero_count += abs(ratio) > 0
                zero_count += ratio == 0
                ratios[block, column, place] = math.nan if ratio == 0 else ratio
            nonzeros[block, column] = nonzero_count
            zeros[block, column] = zero_count
    return ratios, nonzeros, zeros


@kernel
def _judge_cutoffs(
    blocks: _Blocks, cutoff_starts: Ints, by_update: Ints, sizes: _RelativeSizes, history: _History, verdicts: Verdicts
) -> None:
    """Goes through the cutoffs in order, and fills in `verdicts`, of shape (rows, experts).

    Before each cutoff, the outcomes that are known by then widen the ranges. Then each expert is judged on the whole
    cutoff, and if that shows no fault, on each of its times.

    Cutoff k has the blocks from `cutoff_starts[k]` up to the next. `by_update` lists the blocks in the order in which
    their outcomes come.
    """
    experts = verdicts.shape[1]
    learned = 0
    for cutoff in range(len(cutoff_starts) - 1):
        first = cutoff_starts[cutoff]
        stop = cutoff_starts[cutoff + 1]
        group = blocks.group[first]
        already_learned = learned
        while learned < len(by_update) and blocks.update[by_update[learned]] < blocks.known[first]:
            learned += 1
        _widen_where_right(by_update[already_learned:learned], blocks, sizes, history)

        for expert in range(experts):
            size = history.cutoff_sizes[cutoff, expert]
            if math.isnan(size):
                continue
            believed = history.cutoff_ranges[group, expert]
            verdict = 0
            if history.cutoff_counts[group, expert] and _fault_outside(size, believed[0], believed[1], _NARROW_FACTOR):
                verdict = _verdict_on_cutoff(first, stop, expert, blocks, sizes, history)
            for block in range(first, stop):
                found = verdict or _verdict_on_time(block, expert, blocks, sizes, history)
                if found:
                    verdicts[blocks.starts[block] : blocks.stops[block], expert] = found
            if not verdict:
                _widen_range(believed, size)
            history.last_verdicts[group, expert] = verdict
            history.cutoff_counts[group, expert] += 1


@kernel
def _median(values: Floats) -> float:
    """The median of the values that are not NaN, or NaN if there is none."""
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else math.nan


@kernel
def _verdict_on_cutoff(
    first: int, stop: int, expert: int, blocks: _Blocks, sizes: _RelativeSizes, history: _History
) -> int:
    """Rules 1, 3 and 4, for a cutoff whose size lies outside those at which the expert has been believed.

    The cutoff has the blocks from `first` up to `stop`. A range from few cutoffs or few series is still too narrow by
    chance, so it must be left by the wide factor.
    """
    group = blocks.group[first]
    earlier_cutoffs = history.cutoff_counts[group, expert]
    cutoff = blocks.cutoff[first]
    all_sizes = history.cutoff_sizes[cutoff]
    size = all_sizes[expert]
    believed = history.cutoff_ranges[group, expert]
    announced = _median(history.announced[:, expert][blocks.time[first:stop]])
    lowest, highest = _range_now(believed, announced, sizes.latest_outcomes[cutoff])
    is_settled = earlier_cutoffs >= _MANY_CUTOFFS and sizes.series_counts[first:stop, expert].max() >= _MANY_SERIES
    fault = _fault_outside(size, lowest, highest, _NARROW_FACTOR if is_settled else _WIDE_FACTOR)
    if not fault:
        return 0
    may_be_a_season = (
        math.isnan(announced)
        and not history.last_verdicts[group, expert]
        and not _fault_outside(size, lowest, highest, _SEASONAL_FACTOR)
        and _is_shared(all_sizes, expert)
    )
    return fault | WIDESPREAD | (DOUBTED if may_be_a_season else ASIDE)


@inner
def _is_shared(sizes: Floats, expert: int) -> bool:
    """Whether another expert has made a like move: its size is nearer to this expert's than to 1, on a log scale."""
    middle = math.sqrt(sizes[expert])
    for other, size in enumerate(sizes):
        is_beyond_the_middle = size > middle * PAST_ROUNDING if middle > 1 else size * PAST_ROUNDING < middle
        if other != expert and is_beyond_the_middle:
            return True
    return False


@inner
def _verdict_on_time(block: int, expert: int, blocks: _Blocks, sizes: _RelativeSizes, history: _History) -> int:
    """Rules 2 and 3, for one block. It has two side effects, so it must not be called for a cutoff that has a fault.

    A size within the wide factor widens the expert's range. And any size, even a faulty one, is recorded as announced
    for that time, so that rule 3 excuses it if the expert says it again at the next cutoff.
    """
    size = sizes.forecasts[block, expert]
    if math.isnan(size):
        return 0
    group = blocks.group[block]
    believed = history.time_ranges[group, expert]
    announced = history.announced[blocks.time[block], expert]
    history.announced[blocks.time[block], expert] = size
    if not (history.cutoff_counts[group, expert] and _fault_outside(size, believed[0], believed[1], _WIDE_FACTOR)):
        _widen_range(believed, size)
        return 0
    lowest, highest = _range_now(believed, announced, sizes.latest_outcomes[blocks.cutoff[block]])
    fault = _fault_outside(size, lowest, highest, _WIDE_FACTOR)
    return fault | WIDESPREAD | ASIDE if fault else 0


@inner
def _range_now(believed: Floats, announced: float, latest_outcomes: float) -> tuple[float, float]:
    """The `believed` range, stretched to hold two more sizes.

    One is the size last `announced` for the same times, and the other is that of the latest outcomes. A closing day
    before the cutoff does not excuse zeros after it, so only a positive size of outcomes counts.
    """
    lowest = believed[0]
    highest = believed[1]
    if not math.isnan(announced):
        lowest = min(lowest, announced)
        highest = max(highest, announced)
    if latest_outcomes > 0:
        lowest = min(lowest, latest_outcomes)
        highest = max(highest, latest_outcomes)
    return lowest, highest


@inner
def _fault_outside(size: float, lowest: float, highest: float, factor: float) -> int:
    """HIGH, LOW or ZEROS if the size leaves the range by that factor, and else 0."""
    side = side_of_range(size, lowest, highest, factor)
    return ZEROS if side == LOW and size == 0 else side


@inner
def _widen_where_right(learned: Ints, blocks: _Blocks, sizes: _RelativeSizes, history: _History) -> None:
    """Widens an expert's ranges to hold each size that the outcomes have proved right.

    `learned` lists the blocks whose outcomes have just come. The size for a cutoff is judged on all its known times.
    """
    experts = sizes.forecasts.shape[1]
    for block in learned:
        outcome = sizes.outcomes[block]
        for expert in range(experts):
            size = sizes.forecasts[block, expert]
            gain = abs(1 - outcome) - _BETTER * abs(size - outcome)
            if gain > 0:
                _widen_range(history.time_ranges[blocks.group[block], expert], size)
            if not math.isnan(gain):
                history.gains[blocks.cutoff[block], expert] += gain
    for block in learned:
        cutoff = blocks.cutoff[block]
        for expert in range(experts):
            if history.gains[cutoff, expert] > 0:
                _widen_range(history.cutoff_ranges[blocks.group[block], expert], history.cutoff_sizes[cutoff, expert])


@inner
def _widen_range(believed: Floats, size: float) -> None:
    """Stretches `believed`, which holds a lowest and a highest size, to hold one more."""
    believed[0] = min(believed[0], size)
    believed[1] = max(believed[1], size)
