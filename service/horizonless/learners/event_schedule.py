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


def known_and_pending(schedule: Schedule, count: int, pending: int) -> tuple[EventSchedule, EventSchedule]:
    """The events of `count` rounds whose outcomes come as `schedule` says, cut in two.

    The first part learns all but the last `pending` rounds, which have no outcome yet. The second has the rest.
    """
    predicted, learned = from_known(schedule.known(count), np.arange(count + 1))
    cut = count - pending
    known = EventSchedule(predicted[: cut + 1], learned[: cut + 1])
    rest = EventSchedule(predicted[cut:], learned[cut:])
    return known, rest
