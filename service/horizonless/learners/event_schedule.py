"""Builds the `EventSchedule` that says in which order rows are predicted and their outcomes learned."""

import numpy as np

from horizonless.common.arrays import Ints
from horizonless.common.schedule import Schedule
from horizonless.learners.kernels.shared import EventSchedule


def from_known(known: Ints, update_starts: Ints) -> EventSchedule:
    """The schedule in which each row is predicted as late as it can be, without knowing more updates than it may.

    Step u predicts the rows that may use exactly u updates, and then learns update u. `known` has that count for each
    row, and never falls. `update_starts` has each update's first row, and then the number of rows.
    """
    return EventSchedule(np.searchsorted(known, np.arange(len(update_starts))), update_starts)


def for_one_predicted_row() -> EventSchedule:
    """A schedule that only learns one row. It was predicted in an earlier call, and has come back with its ticket."""
    return EventSchedule(predicted=np.array([1, 1]), learned=np.array([0, 1]))


def for_one_row_to_come() -> EventSchedule:
    """A schedule that only predicts one row."""
    return EventSchedule(predicted=np.array([0, 1]), learned=np.array([0, 0]))


def for_schedule(schedule: Schedule, count: int) -> EventSchedule:
    """The schedule of `count` rounds, each of which is one update, whose outcomes come as `schedule` says."""
    return from_known(schedule.known(count), np.arange(count + 1))


def split(events: EventSchedule, step: int) -> tuple[EventSchedule, EventSchedule]:
    """The steps before that one, and the rest."""
    before = EventSchedule(events.predicted[: step + 1], events.learned[: step + 1])
    rest = EventSchedule(events.predicted[step:], events.learned[step:])
    return before, rest
