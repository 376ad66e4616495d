"""Layers 1 and 2 in turn: what all the later layers start from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Array, Flags, Floats, Ints, row_medians, rowwise
from horizonless.common.compiled import kernel
from horizonless.common.threads import prefetch, run_concurrently
from horizonless.forecasts.combining.arranged import Arranged
from horizonless.forecasts.combining.layers.false_start import started_again
from horizonless.forecasts.combining.layers.feeds import feed_verdicts
from horizonless.forecasts.combining.layers.set_aside import Leaders, outlying_forecasts, throughout
from horizonless.forecasts.combining.layers.units import FAR, Units, clipped, error_sizes, find_units, measuring_factor
from horizonless.forecasts.combining.layers.windows import Record, Window, windows
from horizonless.forecasts.combining.losses import RowLoss
from horizonless.forecasts.combining.timeline import Timeline, Turns
from horizonless.learners.kernels.verdicts import ASIDE, Verdicts

# Until its unit settles, a series passes FAR units by chance. Then only this many times further is worth a warning.
_SURE_OUTLIER = 100.0


class Outliers(NamedTuple):
    # (2, count): the row and the expert of each forecast that was set aside.
    set_aside: Ints
    # (count,): whether it was a hundred times past the limit.
    are_extreme: Flags
    # The rows whose outcomes were scaled down.
    damped: Ints


class Part(NamedTuple):
    window: Window
    # Of the rows that it issues.
    forecasts: Floats
    present: Flags
    record: Record


@dataclass(frozen=True)
class Screened:
    """Forecasts and outcomes are measured from each row's median, which keeps their digits. The absent are 0."""

    rows: Arranged
    # Without the broken feeds.
    medians: Floats
    outcomes: Floats
    present: Flags
    units: Units

    def forecasts(self, some: slice) -> Floats:
        return _centred(self.rows.forecasts[some], self.medians[some], self.present[some])

    def rowwise(self, compute: Callable[..., Array], *more: Floats) -> Array:
        """`compute(forecasts, present, *more)`."""

        def chunk(forecasts: Floats, medians: Floats, present: Flags, *more: Floats) -> Array:
            return compute(_centred(forecasts, medians, present), present, *more)

        return rowwise(chunk, self.rows.forecasts, self.medians, self.present, *more)

    def record(self, some: Ints) -> Record:
        shape = (len(some), self.present.shape[1])
        loss = self.rows.loss
        record = Record(np.empty(shape), np.empty(shape, dtype=bool), RowLoss(loss.kind, loss.levels[some]))
        _record(some, self.rows.forecasts, self.medians, self.outcomes, self.present, self.units, record)
        return record

    def parts(self, turns: Turns, width: int) -> Iterator[Part]:
        made = (
            Part(each, self.forecasts(each.issued), self.present[each.issued], self.record(each.learned))
            for each in windows(turns, width)
        )
        return prefetch(made, len(self.outcomes))


def screened(rows: Arranged) -> tuple[Timeline, Screened, Outliers, Verdicts]:
    """A broken feed counts as absent from the start."""
    medians = rows.medians
    as_sent, verdicts = run_concurrently(lambda: _as_sent(rows), lambda: feed_verdicts(rows), medians.size)
    present, sizes, spreads = as_sent
    del as_sent
    if rows.options.set_aside and len(some := np.unique(np.flatnonzero(verdicts & ASIDE) // verdicts.shape[1])):
        kept = np.where(verdicts[some] & ASIDE, np.nan, rows.forecasts[some])
        medians = medians.copy()
        present[some] = ~np.isnan(kept)
        medians[some] = row_medians(kept)
        sizes[some] = error_sizes(kept, rows.outcomes[some])
        spreads[some] = _spreads(kept, medians[some])
    outcomes = np.where(rows.scored, rows.outcomes - medians, 0.0)
    timeline, false_starts = started_again(rows.timeline, rows.timeline.turns(sizes > 0), sizes)
    turns = timeline.turns(rows.scored)
    units = find_units(turns, timeline.series, sizes, spreads)
    del sizes
    damped = np.flatnonzero(false_starts | (units.damping < np.where(units.settled, 1, 1 / _SURE_OUTLIER)))
    inputs = Screened(rows, medians, outcomes, present, units)
    found = Outliers(np.zeros((2, 0), dtype=np.int64), np.zeros(0, dtype=bool), damped)
    if rows.options.set_aside:
        reference_scales = np.maximum(units.at_issue, spreads, out=spreads)
        flags = outlying_forecasts(
            turns, timeline.series, rows, medians, present, reference_scales, _leading(inputs, timeline)
        )
        if flags.any():
            throughout(flags, present, timeline)
            row, expert = outliers = np.array(np.divmod(np.flatnonzero(flags), flags.shape[1]))
            distances = abs(rows.forecasts[row, expert] - medians[row])
            is_extreme = distances > _SURE_OUTLIER * FAR * reference_scales[row]
            is_sure = units.settled[row] | is_extreme
            found = Outliers(outliers[:, is_sure], is_extreme[is_sure], damped)
            present[row, expert] = False
    return timeline, inputs, found, verdicts


def _as_sent(rows: Arranged) -> tuple[Flags, Floats, Floats]:
    """Who is present in each row, the size of its errors, and its experts' spread."""
    sizes = rowwise(error_sizes, rows.forecasts, rows.outcomes)
    spreads = rowwise(_spreads, rows.forecasts, rows.medians)
    return rowwise(lambda some: ~np.isnan(some), rows.forecasts), sizes, spreads


def _spreads(forecasts: Floats, medians: Floats) -> Floats:
    return row_medians(abs(forecasts - medians[:, None]))


@kernel
def _centred(forecasts: Floats, medians: Floats, present: Flags) -> Floats:
    centred = np.empty_like(forecasts)
    for row in range(len(forecasts)):
        for i in range(forecasts.shape[1]):
            centred[row, i] = forecasts[row, i] - medians[row] if present[row, i] else 0.0
    return centred


@kernel
def _record(
    rows: Ints, forecasts: Floats, medians: Floats, outcomes: Floats, present: Flags, units: Units, record: Record
) -> None:
    for place, row in enumerate(rows):
        factor = measuring_factor(units, row)
        for i in range(forecasts.shape[1]):
            error = clipped((forecasts[row, i] - medians[row] - outcomes[row]) * factor)
            record.errors[place, i] = error if present[row, i] else 0.0
            record.present[place, i] = present[row, i]


def _leading(inputs: Screened, timeline: Timeline) -> Flags:
    count, experts = inputs.present.shape
    leaders = Leaders(timeline.group, experts)
    each_window = windows(timeline.turns(inputs.units.learned > 0), experts)
    recorded = prefetch(((each, inputs.record(each.learned)) for each in each_window), count)
    return np.concatenate([leaders.next(each, inputs.present[each.issued], record) for each, record in recorded])
