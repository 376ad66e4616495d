"""The clock as the layers walk it: in each turn some rows are issued, and then one update is learned."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, chunks
from horizonless.common.compiled import inner, kernel
from horizonless.forecasts.combining.losses import RowLoss
from horizonless.forecasts.combining.timeline import Steps
from horizonless.learners.kernels.shared import EventSchedule


@inner
def each_step(steps: Steps) -> range:
    return range(len(steps.schedule.predicted) - 1)


@inner
def predicted_in(steps: Steps, step: int) -> range:
    return range(steps.schedule.predicted[step], steps.schedule.predicted[step + 1])


@kernel
def learned_in(steps: Steps, step: int) -> Ints:
    """A kernel only because an inner function cannot return a slice."""
    return steps.rows[steps.schedule.learned[step] : steps.schedule.learned[step + 1]]


@inner
def is_first_in_update(last_steps: Ints, copy: int, step: int) -> bool:
    """True once for each copy of a learner that has a row in this update. `last_steps` starts as zeros."""
    first: bool = last_steps[copy] != step + 1
    last_steps[copy] = step + 1
    return first


@inner
def is_as_before(present: Flags, row: int, before: int) -> bool:
    """Whether the same experts are present as in an earlier row. `before` is −1 if there is none."""
    if before < 0:
        return False
    same = True
    for i in range(present.shape[1]):
        same &= present[row, i] == present[before, i]
    return same


def scope_count(scope: Ints) -> int:
    return int(scope.max()) + 1


def decayed_sums(steps: Steps, scope: Ints, values: Floats, forget: float) -> tuple[Floats, Floats]:
    """As each row is issued: the sum of the values learned in its scope, and their count, both faded by update."""
    sums = np.empty(len(scope))
    counts = np.empty(len(scope))
    _fade(
        steps,
        scope,
        values,
        1.0 - forget,
        np.zeros((scope_count(scope), 2)),
        np.zeros(scope_count(scope), int),
        sums,
        counts,
    )
    return sums, counts


@kernel
def _fade(
    steps: Steps, scope: Ints, values: Floats, keep: float, held: Floats, last_steps: Ints, sums: Floats, counts: Floats
) -> None:
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            sums[row] = held[scope[row], 0]
            counts[row] = held[scope[row], 1]
        for row in learned_in(steps, step):
            copy = scope[row]
            decay = keep if is_first_in_update(last_steps, copy, step) else 1.0
            held[copy, 0] = held[copy, 0] * decay + values[row]
            held[copy, 1] = held[copy, 1] * decay + 1


# Two megabytes of floats: each step on a window repays its call and its thread, and finds it in the processor's cache.
WINDOW_CELLS = 2**18


class Window(NamedTuple):
    """Some rows in a row, and the whole updates that come due while they are issued."""

    predicted: slice
    learned: Ints
    # These count along the two above, from 0.
    steps: Steps
    first_step: int


class ScaledErrors(NamedTuple):
    """What forecasts are judged by, in a window's learned rows: their errors in units, under a loss."""

    errors: Floats
    present: Flags
    loss: RowLoss


class WindowScopes(NamedTuple):
    """Which copy of a learner each of a window's rows belongs to."""

    predicted: Ints
    learned: Ints

    @classmethod
    def of(cls, scope: Ints, window: Window) -> "WindowScopes":
        return cls(scope[window.predicted], scope[window.learned])


def windows(steps: Steps, width: int) -> Iterator[Window]:
    """Updates that no row may use are in none."""
    (predicted, learned) = steps.schedule
    first = 0
    for rows in chunks(count := int(predicted[-1]), width, WINDOW_CELLS):
        start = rows.start
        stop = min(rows.stop, count)
        last = int(predicted.searchsorted(stop - 1, side="right")) - 1
        schedule = EventSchedule(
            predicted[first : last + 2].clip(start, stop) - start,
            np.minimum(learned[first : last + 2], learned[last]) - learned[first],
        )
        due = steps.rows[learned[first] : learned[last]]
        yield Window(slice(start, stop), due, Steps(schedule, np.arange(len(due))), first)
        first = last
