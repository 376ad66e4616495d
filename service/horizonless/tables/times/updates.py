"""Which outcomes a row may use: those up to its cutoff, or those that `delay` has released.

`combine` learns by these rules, and `look_ahead.py` holds the caller's options against the table by the same ones.
"""

import numpy as np

from horizonless.common.arrays import Ints, factorize, factorize_times
from horizonless.tables.options import Lateness


class Updates:
    """The *updates* of a table: the distinct times of each group, numbered through all the groups.

    The arguments `group` and `times` are (rows,). The attribute `times` is (updates,), and has each update's time.
    `of_row` has each row's update, and `first` has the first update of each row's group. Both are (rows,).
    """

    def __init__(self, group: Ints, times: Ints) -> None:
        self._group = group
        time = factorize_times(times)
        self._all_times = np.empty(time.max() + 1, dtype=np.int64)
        self._all_times[time] = times
        self.of_row = factorize(group, time)
        self.times = np.empty(self.of_row.max() + 1, dtype=np.int64)
        self.times[self.of_row] = times
        # One sorted number for each update's group and time, so that a binary search finds any such pair.
        self._keys = np.empty_like(self.times)
        self._keys[self.of_row] = group * len(self._all_times) + time
        self.first = np.searchsorted(self._keys, np.arange(group.max() + 1) * len(self._all_times))[group]

    def usable_at(self, cutoffs: Ints, options: Lateness) -> Ints:
        """For each row, the first update of its group that is not yet known at its cutoff."""
        reached = np.searchsorted(self._all_times, cutoffs - (options.delay_microseconds or 0), side="right")
        known = np.searchsorted(self._keys, self._group * len(self._all_times) + reached)
        return np.maximum(known - (options.delay if isinstance(options.delay, int) else 0), self.first)

    def due_without_cutoffs(self, options: Lateness) -> Ints:
        """For each row of a table with no cutoffs, how many of its group's outcomes are past their delay.

        The count may be negative where none is. `update_every` then reveals only the whole blocks among them.
        """
        place_in_group = self.of_row - self.first
        if isinstance(options.delay, int):
            return place_in_group - options.delay
        # A forecast is taken to be made at the time before its own.
        usable = self.usable_at(self.times[self.of_row - 1], options)
        return np.where(place_in_group > 0, usable - self.first, 0)
