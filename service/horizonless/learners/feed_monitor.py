"""How the live `auto` watches for broken feeds.

kernels/feeds.py has the rule, and is imported on first use. This module holds the rule's memory between calls.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, or_null, row_medians
from horizonless.common.errors import Refusal
from horizonless.common.schedule import Schedule
from horizonless.learners import event_schedule
from horizonless.learners.kernels.shared import EventSchedule
from horizonless.learners.kernels.verdicts import ASIDE, DOUBTED, ExpertMemory, FeedMemory, OutcomeMemory, Verdicts

SavedFeeds = dict[str, list[float | None]]

# These are NaN until a value has been seen. All the others are known, and never negative.
_SIGNED = ("latest", "lowest", "highest", "last_forecasts")


class Monitored(NamedTuple):
    feed_monitor: "FeedMonitor"
    # (rounds, experts): the verdicts when each round was predicted, and when its outcome was learned.
    as_predicted: Verdicts
    as_learned: Verdicts


def are_suspect(verdicts: Verdicts) -> Flags:
    """Whether each forecast is set aside, or is used with a warning."""
    return verdicts & (ASIDE | DOUBTED) > 0


def are_aside(verdicts: Verdicts) -> Flags:
    return verdicts & ASIDE > 0


@dataclass(frozen=True)
class FeedMonitor:
    """What the rule remembers of one learner's experts. It is a value: each method that learns returns a new one."""

    # The arrays of a `FeedMemory` for one series, and `last_forecasts`. All are flat and of floats, as in a state.
    arrays: dict[str, Floats]

    @classmethod
    def blank(cls, experts: int) -> "FeedMonitor":
        memory = FeedMemory.blank(1, experts)
        named = memory.experts._asdict() | memory.outcomes._asdict() | {"last_forecasts": np.full(experts, np.nan)}
        return cls({name: array.astype(float).ravel() for name, array in named.items()})

    @classmethod
    def load(cls, saved: SavedFeeds, experts: int) -> "FeedMonitor":
        sizes = {name: array.size for name, array in cls.blank(experts).arrays.items()}
        return cls(checked_arrays(saved, sizes, _SIGNED, verdicts_name="verdicts"))

    def saved(self) -> SavedFeeds:
        return {name: or_null(array) for name, array in self.arrays.items()}

    def rearranged(self, places: Ints) -> "FeedMonitor":
        """The monitor after experts have come or gone. `places` says where each stood, or is −1 for a newcomer."""
        arrays = FeedMonitor.blank(len(places)).arrays
        stays = places >= 0
        for name, array in self.arrays.items():
            if name in OutcomeMemory._fields:
                arrays[name] = array
            else:
                arrays[name][stays] = array[places[stays]]
        return FeedMonitor(arrays)

    def verdicts(self, forecasts: Floats) -> Verdicts:
        """The verdicts on the forecasts of a round that is about to be predicted. Nothing is learned."""
        return self._run(forecasts[None], np.full(1, np.nan), event_schedule.for_one_row_to_come()).as_predicted.ravel()

    def learn(self, forecasts: Floats, outcomes: Floats) -> Monitored:
        """Learns one round that was predicted earlier."""
        return self._run(forecasts, outcomes, event_schedule.for_one_predicted_row())

    def play(self, forecasts: Floats, outcomes: Floats, schedule: Schedule, pending: int) -> Monitored:
        """Judges every round. The monitor that it returns has not seen the last `pending`."""
        known, to_come = event_schedule.known_and_pending(schedule, len(outcomes), pending)
        monitored = self._run(forecasts, outcomes, known)
        if not pending:
            return monitored
        # The second run judges the remaining rounds, and its monitor is dropped. Each run leaves the other's rows at 0.
        rest = monitored.feed_monitor._run(forecasts, outcomes, to_come)
        as_predicted = monitored.as_predicted | rest.as_predicted
        as_learned = monitored.as_learned | rest.as_learned
        return Monitored(monitored.feed_monitor, as_predicted, as_learned)

    def _run(self, forecasts: Floats, outcomes: Floats, events: EventSchedule) -> Monitored:
        """Runs the kernel on a copy of the memory, in the order of `events`."""
        from horizonless.learners.kernels.feeds import Stream, judge_rounds

        arrays = {name: array.copy() for name, array in self.arrays.items()}
        verdicts = arrays["verdicts"].astype(np.uint8)
        # The kernel takes a row for each series, and a live learner is one series. It writes through these views.
        by_expert = {name: arrays[name][None] for name in ExpertMemory._fields if name != "verdicts"}
        by_outcome = {name: arrays[name] for name in OutcomeMemory._fields}
        memory = FeedMemory(ExpertMemory(verdicts=verdicts[None], **by_expert), OutcomeMemory(**by_outcome))
        # numba would compile anew for an array that is strided or read-only.
        forecasts = np.require(forecasts, requirements=["C", "W"])
        outcomes = np.require(outcomes, requirements=["C", "W"])
        with np.errstate(over="ignore"):
            stream = Stream(forecasts, row_medians(forecasts), outcomes, arrays["last_forecasts"][None])
        as_predicted = np.zeros(forecasts.shape, dtype=np.uint8)
        as_learned = np.zeros(forecasts.shape, dtype=np.uint8)
        judge_rounds(memory, stream, events, as_predicted, as_learned)
        return Monitored(FeedMonitor(arrays | {"verdicts": verdicts.astype(float)}), as_predicted, as_learned)


def checked_arrays(
    saved: SavedFeeds, sizes: dict[str, int], signed: tuple[str, ...], verdicts_name: str
) -> dict[str, Floats]:
    """The saved lists as arrays. Refuses a state whose lists do not have exactly these names and `sizes`.

    Only the `signed` lists may hold a null or a negative number. The list called `verdicts_name` must hold whole
    numbers from 0 to 255.
    """
    if {name: len(values) for name, values in saved.items()} != sizes:
        raise Refusal("invalid_state", "Its feeds have the wrong entries or lengths.")
    arrays = {name: np.array(saved[name], dtype=float) for name in sizes}
    are_unsigned = all((array >= 0).all() for name, array in arrays.items() if name not in signed)
    if not (are_unsigned and np.isin(arrays[verdicts_name], np.arange(256)).all()):
        raise Refusal("invalid_state", "Its feeds have a value that they cannot have.")
    return arrays
