"""The best sequence of experts in hindsight, if it may change only so often, and its place in a replay's reply."""

from typing import NamedTuple, NotRequired

import numpy as np

from horizonless.common.arrays import Floats, Ints, opens_a_run
from horizonless.common.operation import Reply
from horizonless.learners.expert_index import ExpertIndex
from horizonless.learners.rounds import Rounds


class Run(Reply):
    round: int
    """Its first, counted from 1."""
    name: NotRequired[str]
    index: NotRequired[int]
    """In place of `name`, if the experts have none."""


class BestSwitching(Reply):
    total_loss: float
    mean_loss: float
    runs: list[Run]
    """The first expert, and then each change."""


class ExpertSequence(NamedTuple):
    """One expert for each round."""

    # For each round, its expert, and its loss. A round that is not scored keeps the expert before it.
    experts: Ints
    losses: Floats

    @classmethod
    def best(cls, rounds: Rounds, switches: int) -> "ExpertSequence | None":
        """The sequence with the least total loss in at most so many switches, or None if there is none."""
        losses = np.where(rounds.counted, rounds.expert_losses, np.inf)[rounds.scored]
        if not len(losses) or (chosen := best_sequence(losses, switches)) is None:
            return None
        latest_scored = np.maximum(rounds.scored.cumsum() - 1, 0)
        experts = chosen[latest_scored]
        return cls(experts, rounds.expert_losses[np.arange(len(rounds)), experts])

    def runs(self, expert_index: ExpertIndex) -> list[Run]:
        """The sequence as the reply gives it: the round and the expert at each change."""
        starts = np.flatnonzero(opens_a_run(self.experts))
        runs: list[Run] = []
        for start, place in zip(starts.tolist(), self.experts[starts].tolist(), strict=True):
            if expert_index.names:
                runs.append({"round": start + 1, "name": expert_index.names[place]})
            else:
                runs.append({"round": start + 1, "index": place})
        return runs


def best_sequence(losses: Floats, switches: int) -> Ints | None:
    """An expert for each row of `losses`, (rounds, experts), with the least total in at most so many switches.

    Among equally good sequences it has the fewest switches. An absent expert's loss is infinite, and the result is None
    if every sequence needs one. kernels/best_switching.py has one pass of the dynamic programme.
    """
    from horizonless.learners.kernels.best_switching import one_more_run

    count = len(losses)
    losses = np.ascontiguousarray(losses)
    with np.errstate(over="ignore"):
        # The total of the best expert in each round, which no number of switches can beat.
        unbeatable = losses.min(axis=1).cumsum()[-1]

    # Each pass allows one more run, until the switches are used up or no more can help.
    # `least[t]` is the least loss of the first t rows. `last_runs[t]` is the first row and the expert of the last run,
    # in the best sequence up to and with row t.
    least = np.append(0, np.full(count, np.inf))
    last_runs = np.empty((count, 2), dtype=np.int64)
    passes: list[tuple[Ints, Ints]] = []
    totals: list[float] = []
    while len(passes) <= min(switches, count - 1) and least[-1] > unbeatable:
        before = least
        least = np.zeros(count + 1)
        one_more_run(losses, before, least, last_runs)
        # The last run stays the same over long stretches, so only its changes are kept.
        changes = np.flatnonzero(opens_a_run(*last_runs.T))
        passes.append((changes, last_runs[changes]))
        totals.append(least[-1])
    if not np.isfinite(least[-1]):
        return None

    # Trace back from the first pass that reached the least total, one run at a time.
    sequence = np.empty(count, dtype=np.int64)
    end = count
    for changes, runs in reversed(passes[: totals.index(least[-1]) + 1]):
        if end:
            start, expert = runs[changes.searchsorted(end - 1, side="right") - 1]
            sequence[start:end] = expert
            end = start
    return sequence
