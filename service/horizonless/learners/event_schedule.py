"""Which rows are known to which. Each row is issued, and later learned from what was issued."""

import numpy as np

from horizonless.common.arrays import Ints
from horizonless.common.schedule import Schedule
from horizonless.learners.kernels.shared import EventSchedule


def from_known(known: Ints, update_starts: Ints) -> EventSchedule:
    """A turn for each update, and before it the rows that do not know that update yet.

    `known` counts the updates that each row may use, and never falls. `update_starts` ends with the number of rows.
    """
    return EventSchedule(np.searchsorted(known, np.arange(len(update_starts))), update_starts)


def for_one_predicted_row() -> EventSchedule:
    """A ticket's: the row was issued in an earlier call."""
    return EventSchedule(np.array([1, 1]), np.array([0, 1]))


def for_one_row_to_come() -> EventSchedule:
    return EventSchedule(np.array([0, 1]), np.array([0, 0]))


def for_schedule(schedule: Schedule, count: int) -> EventSchedule:
    return from_known(schedule.known(count), np.arange(count + 1))


def split(events: EventSchedule, step: int) -> tuple[EventSchedule, EventSchedule]:
    """The turns before that one, and the rest."""
    return EventSchedule(events.predicted[: step + 1], events.learned[: step + 1]), EventSchedule(
        events.predicted[step:], events.learned[step:]
    )
