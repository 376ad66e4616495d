"""How the layers go through the steps: all at once, or in chunks of many consecutive rows."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, Ints, chunks
from horizonless.common.compiled import inner, kernel
from horizonless.common.threads import parallel_map, threads
from horizonless.forecasts.combining.timeline import Steps
from horizonless.learners.kernels.shared import EventSchedule

# Three megabytes of floats. Smaller chunks lose time as threads hand them over, and larger ones raise the peak memory.
STEP_CHUNK_CELLS = 3 * 2**17


@inner
def each_step(steps: Steps) -> range:
    return range(len(steps.schedule.predicted) - 1)


@inner
def predicted_in(steps: Steps, step: int) -> range:
    """The rows that are predicted in this step."""
    return range(steps.schedule.predicted[step], steps.schedule.predicted[step + 1])


@kernel
def learned_in(steps: Steps, step: int) -> Ints:
    """The rows whose outcomes come in this step. It is a kernel since an inner function cannot return a slice."""
    return steps.rows[steps.schedule.learned[step] : steps.schedule.learned[step + 1]]


@inner
def is_first_in_update(last_steps: Ints, scope: int, step: int) -> bool:
    """True for a scope's first row in this step, so that its sums decay once however many rows it has.

    `last_steps` has an entry for each scope, and starts as zeros. This function records the step there.
    """
    is_first = last_steps[scope] != step + 1
    last_steps[scope] = step + 1
    return is_first


def scope_count(scope: Ints) -> int:
    """How many sets of sums a scope needs. Its numbers count from 0."""
    return int(scope.max()) + 1


class SeriesRange(NamedTuple):
    """One thread's share of a table: the series that are numbered from `start` up to `stop`."""

    start: int
    stop: int


@inner
def is_in_range(series: int, share: SeriesRange) -> bool:
    return share.start <= series < share.stop


def share_series_among_threads(work: Callable[[SeriesRange], None], series_count: int, cells: int) -> None:
    """For work in which no series reads or writes what belongs to another, so that any split gives the same result."""
    parts = min(threads(cells), series_count)
    bounds = [series_count * part // parts for part in range(parts + 1)]
    parallel_map(work, [SeriesRange(start, stop) for start, stop in pairwise(bounds)], cells)


class DecayedSum(NamedTuple):
    """S ← decay · S + Σ values at each update, and likewise for their count. Arrays have the shape (scopes,)."""

    decay: float
    sums: Floats
    counts: Floats
    last_steps: Ints


@kernel
def decayed_sum(decay: float, scopes: int) -> DecayedSum:
    """A `DecayedSum` that has seen no value."""
    return DecayedSum(decay, np.zeros(scopes), np.zeros(scopes), np.zeros(scopes, np.int64))


@inner
def add_value(running: DecayedSum, scope: int, step: int, value: float) -> None:
    """Adds one row's value to its scope's sum, which first decays if this is its first row in the step."""
    decay = running.decay if is_first_in_update(running.last_steps, scope, step) else 1.0
    running.sums[scope] = running.sums[scope] * decay + value
    running.counts[scope] = running.counts[scope] * decay + 1


def decayed_sums(steps: Steps, scope: Ints, values: Floats, forget: float) -> tuple[Floats, Floats]:
    """For each row, as it is predicted: the decayed sum of the values learned in its scope, and their decayed count."""
    sums = np.empty(len(scope))
    counts = np.empty(len(scope))
    _track_sums(steps, scope, values, decayed_sum(1.0 - forget, scope_count(scope)), sums, counts)
    return sums, counts


@kernel
def _track_sums(steps: Steps, scope: Ints, values: Floats, running: DecayedSum, sums: Floats, counts: Floats) -> None:
    """Fills in `sums` and `counts`, of shape (rows,), for `decayed_sums`."""
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            sums[row] = running.sums[scope[row]]
            counts[row] = running.counts[scope[row]]
        for row in learned_in(steps, step):
            add_value(running, scope[row], step, values[row])


class StepChunk(NamedTuple):
    """Consecutive rows to predict, and the whole updates that come due in the meantime.

    An array with a cell for each row and expert is large, so the layers that need one go a chunk at a time.
    """

    predicted: slice
    learned: Ints
    # Its offsets are into `predicted` and `learned`, and not into the table.
    steps: Steps
    # The number that its first step has in the whole table.
    first_step: int


class ChunkScopes(NamedTuple):
    """A scope, for the rows that a chunk predicts and for those that it learns."""

    predicted: Ints
    learned: Ints

    @classmethod
    def of(cls, scope: Ints, chunk: StepChunk) -> "ChunkScopes":
        return cls(scope[chunk.predicted], scope[chunk.learned])


def step_chunks(steps: Steps, width: int) -> Iterator[StepChunk]:
    """Cuts the steps into chunks of about `STEP_CHUNK_CELLS` cells, where each row has `width` of them.

    Updates that come after the last prediction are in no chunk, since nothing would use them.
    """
    predicted, learned = steps.schedule
    row_count = int(predicted[-1])
    first_step = 0
    for rows in chunks(row_count, width, STEP_CHUNK_CELLS):
        start = rows.start
        stop = min(rows.stop, row_count)
        # The last step may have more rows to predict, so its update waits for the next chunk.
        last_step = int(predicted.searchsorted(stop - 1, side="right")) - 1
        offsets = slice(first_step, last_step + 2)
        schedule = EventSchedule(
            predicted=predicted[offsets].clip(start, stop) - start,
            learned=np.minimum(learned[offsets], learned[last_step]) - learned[first_step],
        )
        due = steps.rows[learned[first_step] : learned[last_step]]
        yield StepChunk(slice(start, stop), due, Steps(schedule, np.arange(len(due))), first_step)
        first_step = last_step
