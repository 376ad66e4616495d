"""The roles that have been found so far, while `inference.py` looks for the others."""

from collections.abc import Callable, Sequence

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.common.threads import parallel_map
from horizonless.tables.columns import keys
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.options import ReadingOptions
from horizonless.tables.roles.assignment import ROLES, Roles, given_columns
from horizonless.tables.times import window_detection
from horizonless.tables.times.parsing import ParsedTimes

# Together, the columns with these roles must identify a row.
KEY_ROLES = ("series", "time", "cutoff", "lead", "level", "model", "group")


class RoleDraft:
    """The roles found so far, with the questions that the steps of the inference ask about them.

    Columns are given by their indexes, and a column with no role yet is *free*. `given` maps each role that the caller
    named to its columns, and `columns` has those roles and the guessed ones. `Roles` explains `times` and
    `has_windows`.
    """

    def __init__(self, reader: ColumnReader, options: ReadingOptions) -> None:
        self.reader = reader
        self.header = reader.header
        self.options = options
        self.given = given_columns(reader, options)
        # The time is left out here, and gets its role once it has been parsed.
        self.columns = {role: list(columns) for role, columns in self.given.items() if role != "time"}
        self.times: ParsedTimes | None = None
        self.has_windows = False
        self.named_experts = {column for name in options.experts for column in reader.raw.columns_named(name)}
        self._key_cache: dict[tuple[int, ...], Ints] = {}
        self._sample_cache: dict[tuple[int, ...], window_detection.SampledRows] = {}
        # (rows,): the outcomes as numbers, by which other roles are judged. They are NaN until the outcome is found.
        self.outcomes: Floats = np.broadcast_to(np.nan, len(reader))

    def result(self) -> Roles:
        """The roles by the names of their columns. A role counts as guessed unless it has just the caller's columns."""
        assigned = {role: self.columns[role] for role in ROLES if self.columns.get(role)}
        guessed = [role for role, columns in assigned.items() if columns != self.given.get(role)]
        titles = {role: [self.header[column] for column in columns] for role, columns in assigned.items()}
        return Roles(titles, guessed, self.times, self.has_windows)

    def columns_of(self, *roles: str) -> list[int]:
        return [column for role in roles for column in self.columns.get(role, ())]

    def taken(self) -> set[int]:
        """The columns that have a role, or that the caller named as experts."""
        return self.named_experts.union(*self.columns.values(), self.given.get("time", ()))

    def free(self) -> list[int]:
        """The columns that may still get a role."""
        taken = self.taken()
        return [column for column in range(len(self.header)) if column not in taken]

    def lacks_cutoff(self) -> bool:
        """Whether a cutoff is still to be found: there is no cutoff or lead yet, and no option `no_cutoff`."""
        return not ("cutoff" in self.columns or "lead" in self.columns or self.options.no_cutoff)

    def varies(self, column: int) -> bool:
        """Whether the column has more than one distinct cell."""
        return self.reader.count_distinct(column) > 1

    def guess(self, role: str, fits: Callable[[int], bool], among: list[int] | None = None) -> None:
        """Unless the role is filled, give it to the first column that fits. By default the free columns are tried."""
        if role in self.columns:
            return
        for column in self.free() if among is None else among:
            if fits(column):
                self.columns[role] = [column]
                return

    def set_times(self, times: ParsedTimes) -> None:
        """Give the time's role to the columns from which these times were parsed."""
        self.times = times
        self.columns["time"] = times.columns

    def add_series(self, columns: list[int]) -> None:
        self.columns["series"] = self.columns_of("series") + columns

    def key(self, *roles: str, but: int | None = None) -> Ints:
        """The (rows,) key whose codes are equal where rows agree in all the columns of those roles, except `but`."""
        columns = tuple(column for column in self.columns_of(*roles) if column != but)
        if columns not in self._key_cache:
            rows = len(self.reader)
            times = self.times if "time" in roles else None
            # Times are compared as parsed, since one time can be spelt in several ways.
            labels = [column for column in columns if times is None or column not in times.columns]
            codes = parallel_map(self.reader.codes, labels, rows)
            if times is not None:
                codes.append(times.ranks)
            self._key_cache[columns] = keys.combined_key(rows, *codes)
        return self._key_cache[columns]

    def key_without_role(self, left_out: str) -> Ints:
        """The (rows,) key of every role that identifies a row, except one role."""
        return self.key(*(role for role in KEY_ROLES if role != left_out))

    def rows_are_identified(self) -> bool:
        """Whether no two rows share all their keys."""
        return keys.count_distinct(self.key(*KEY_ROLES)) == len(self.reader)

    def runs_of(self, column: int, times: ParsedTimes, more_series: Sequence[int] = ()) -> window_detection.Runs | None:
        """The runs of times that the column's values cover, within the known series and `more_series`."""
        known = [label for label in self.columns_of("series", "group") if label != column]
        sample_columns = (*times.columns, *known, *more_series)
        if sample_columns not in self._sample_cache:
            parts = [self.key("series", "group", but=column), *map(self.reader.codes, more_series)]
            series_key = keys.combined_key(len(self.reader), *parts)
            self._sample_cache[sample_columns] = window_detection.SampledRows(series_key, times.ranks)
        return window_detection.runs_of(self.reader, column, self._sample_cache[sample_columns])
