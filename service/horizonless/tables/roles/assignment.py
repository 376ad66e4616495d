"""The roles that columns can have, and which columns have them.

`ReadingOptions` has an option for each role, and explains it. A table in the *long form* has one row for each model's
forecast, with the roles "model" and "value". Otherwise each model has a column of its own, which has no role.
"""

from dataclasses import dataclass

from horizonless.common.messages import option
from horizonless.tables.columns import names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.options import ReadingOptions
from horizonless.tables.times.parsing import ParsedTimes

ROLES = ("outcome", "series", "time", "cutoff", "lead", "level", "group", "model", "value")


@dataclass(frozen=True)
class Roles:
    """Which columns have which roles."""

    # The names of each role's columns. A role that no column has is absent.
    names: dict[str, list[str]]
    # The roles that were inferred, and not named by the caller.
    guessed: list[str]
    # The parsed time column. If it is still marked `is_cyclic`, the order of its values could not be settled.
    times: ParsedTimes | None
    # Whether the column with the role "cutoff" labels a backtest's windows, and holds no times.
    has_windows: bool = False

    def one(self, role: str) -> str | None:
        """The name of the role's first column, or None if no column has the role."""
        return self.names[role][0] if role in self.names else None

    def columns_of(self, *roles: str) -> list[str]:
        """The names of the columns that have any of those roles."""
        return [name for role in roles for name in self.names.get(role, ())]

    @property
    def series_columns(self) -> list[str]:
        """The names of the columns that identify a series. With no such column, each group is one series."""
        return self.columns_of("series") or self.columns_of("group")

    def has_any(self, *roles: str) -> bool:
        return any(role in self.names for role in roles)

    @property
    def taken(self) -> list[str]:
        """The names of all the columns that have a role."""
        return self.columns_of(*self.names)

    def reported(self) -> dict[str, str | list[str]]:
        """The roles as the options would give them: a list for the series or for several columns, and else a name."""
        return {
            role: columns if role == "series" or len(columns) > 1 else columns[0]
            for role, columns in self.names.items()
        }

    def with_time_as_cutoff(self) -> "Roles":
        """The roles with the time column as the cutoff, once it has proved to say when the forecasts were made.

        `times` still holds that column as it was parsed, and so now gives the order of the cutoffs.
        """
        renamed = {"time": "cutoff"}
        columns_by_role = {renamed.get(role, role): columns for role, columns in self.names.items()}
        return Roles(columns_by_role, [renamed.get(role, role) for role in self.guessed], self.times)

    def update_every_replaces_cutoff(self, options: ReadingOptions) -> bool:
        """Whether the caller's `update_every` replaces the column of cutoffs, because that column was only guessed.

        A column with Nixtla's name `cutoff` counts as given, and is never replaced. Nor is one in a table with no
        column of times, since `update_every` counts times.
        """
        is_guessed = "cutoff" in self.guessed and self.one("cutoff") != names.USUAL_CUTOFF
        return options.update_every > 1 and is_guessed and "time" in self.names

    def without_cutoff(self) -> "Roles":
        columns_by_role = {role: columns for role, columns in self.names.items() if role != "cutoff"}
        return Roles(columns_by_role, [role for role in self.guessed if role != "cutoff"], self.times)


def given_columns(reader: ColumnReader, options: ReadingOptions) -> dict[str, list[int]]:
    """The indexes of the columns that the options name, by role. A name that the table lacks is refused."""
    columns = {}
    for role in ROLES:
        given = getattr(options, role)
        if given:
            titles = [given] if isinstance(given, str) else given
            remedy = "Name the right one with " + option(role) + "."
            columns[role] = [reader.raw.find(title, remedy) for title in titles]
    return columns
