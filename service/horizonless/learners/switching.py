"""The best sequence of experts in hindsight, if it may change only so often."""

import numpy as np

from horizonless.common.arrays import Floats, Ints


def best_sequence(losses: Floats, switches: int) -> Ints | None:
    """An expert for each row, with as few changes as its total allows. An absent expert's loss is infinite.

    None if every such sequence needs one that is absent.
    """
    from horizonless.learners.kernels.switching import one_more_run

    count = len(losses)
    losses = np.ascontiguousarray(losses)
    least = np.append(0, np.full(count, np.inf))
    last_runs = np.empty((count, 2), dtype=np.int64)
    with np.errstate(over="ignore"):
        unbeatable = losses.min(axis=1).cumsum()[-1]
        levels = list[tuple[Ints, Ints]]()
        totals = list[float]()
    while len(levels) <= min(switches, count - 1) and least[-1] > unbeatable:
        before = least
        least = np.zeros(count + 1)
        one_more_run(losses, before, least, last_runs)
        # The last run stays the same over long stretches.
        changes = np.flatnonzero(
            np.append(True, (last_runs[1:, 0] != last_runs[:-1, 0]) | (last_runs[1:, 1] != last_runs[:-1, 1]))
        )
        levels.append((changes, last_runs[changes]))
        totals.append(least[-1])
    if not np.isfinite(least[-1]):
        return None
    sequence = np.empty(count, dtype=np.int64)
    end = count
    for changes, runs in reversed(levels[: totals.index(least[-1]) + 1]):
        if end:
            start, expert = runs[changes.searchsorted(end - 1, side="right") - 1]
            sequence[start:end] = expert
            end = start
    return sequence
