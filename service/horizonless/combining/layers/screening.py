"""Layers 1 and 2 in turn: what all the later layers start from."""

from typing import NamedTuple

import numpy as np

from horizonless.arrays import Flags, Floats, ranks, row_medians, rowwise
from horizonless.combining.arranged import Arranged
from horizonless.combining.layers.false_start import started_again
from horizonless.combining.layers.loss_weights import Record
from horizonless.combining.layers.set_aside import leaders, throughout, wild_forecasts
from horizonless.combining.layers.units import FAR, Units, error_sizes, find_units
from horizonless.combining.timeline import Timeline

# Until its unit settles, a series passes FAR units by chance, and old promotions did too. For such rows, only this
# many times further is worth a warning.
_SURELY_WILD = 100.0


class Wild(NamedTuple):
    """The forecasts and the rows that call for a warning."""

    set_aside: Flags
    damped: Flags


class Screened(NamedTuple):
    """Forecasts and outcomes are measured from each row's median, which keeps their digits. The absent are 0."""

    forecasts: Floats
    outcomes: Floats
    present: Flags
    units: Units
    wild: Wild


def screened(rows: Arranged) -> tuple[Timeline, Screened, Record]:
    forecasts = rows.forecasts - rows.medians[:, None]
    outcomes = np.where(rows.scored, rows.outcomes - rows.medians, 0.0)
    spreads, present = rowwise(lambda some: row_medians(abs(some)), forecasts), ~np.isnan(forecasts)
    forecasts[~present] = 0.0
    sizes = rowwise(error_sizes, rows.forecasts, rows.outcomes)
    timeline, false_starts = started_again(rows.timeline, rows.timeline.turns(sizes > 0), sizes)
    turns = timeline.turns(rows.scored)
    units = find_units(turns, timeline.series, sizes, spreads)
    is_news = units.settled & _is_recent(rows)
    damped = false_starts | (units.damping < np.where(is_news, 1, 1 / _SURELY_WILD))
    errors = forecasts - outcomes[:, None]
    errors *= present
    record, surely_wild = Record(units.measure(errors), present, rows.loss), np.zeros_like(present)
    if rows.options.set_aside:
        leading = leaders(timeline.turns(units.learned > 0), timeline.group, record)
        yardsticks = np.maximum(units.at_issue, spreads)
        flags = wild_forecasts(turns, timeline.series, forecasts, outcomes, yardsticks, leading)
        if flags.any():
            flags = throughout(flags, present, ranks(timeline.group, timeline.cutoff))
        row, _ = wild = flags.nonzero()
        surely_wild[wild] = is_news[row] | (abs(forecasts[wild]) > _SURELY_WILD * FAR * yardsticks[row])
        forecasts[wild], errors[wild], present[wild] = 0.0, 0.0, False
    return timeline, Screened(forecasts, outcomes, present, units, Wild(surely_wild, damped)), record


def _is_recent(rows: Arranged) -> Flags:
    """In a table with rows to come: those, and each series' last outcome. In any other, every row."""
    recent: Flags = np.ones(len(rows.table), dtype=bool)
    if len(rows.upcoming):
        recent = rows.timeline.lesson == rows.latest_lessons
    recent[rows.upcoming] = True
    return recent
