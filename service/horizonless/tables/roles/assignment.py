"""The roles that columns can have, and which columns have them."""

from dataclasses import dataclass

from horizonless.common.messages import option
from horizonless.tables.columns import names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.options import ReadingOptions
from horizonless.tables.times.parsing import ParsedTimes

ROLES = ("outcome", "series", "time", "cutoff", "lead", "level", "group", "model", "value")


@dataclass(frozen=True)
class Roles:
    # The names of each role's columns, for the roles that have any.
    names: dict[str, list[str]]
    guessed: list[str]
    # If they are still cyclic, their order is not known.
    times: ParsedTimes | None
    # Whether the cutoff's column numbers a backtest's windows, and holds no times.
    has_windows: bool = False

    def one(self, role: str) -> str | None:
        return self.names[role][0] if role in self.names else None

    def reported(self) -> dict[str, str | list[str]]:
        """As the options would name them."""
        return {role: each if role == "series" or each[1:] else each[0] for role, each in self.names.items()}

    def with_time_as_cutoff(self) -> "Roles":
        renamed = {"time": "cutoff"}
        found = {renamed.get(role, role): each for role, each in self.names.items()}
        return Roles(found, [renamed.get(role, role) for role in self.guessed], self.times)

    def gives_way_to_blocks(self, options: ReadingOptions) -> bool:
        """Whether the cutoff is only a guess, where the options say in what blocks the outcomes came."""
        is_guessed = "cutoff" in self.guessed and self.one("cutoff") != names.USUAL_CUTOFF
        return options.update_every > 1 and is_guessed and "time" in self.names

    def without_cutoff(self) -> "Roles":
        found = {role: columns for role, columns in self.names.items() if role != "cutoff"}
        return Roles(found, [role for role in self.guessed if role != "cutoff"], self.times)

    @property
    def taken(self) -> list[str]:
        return [name for each in self.names.values() for name in each]


def given_columns(reader: ColumnReader, options: ReadingOptions) -> dict[str, list[int]]:
    said = {role: [each] if isinstance(each, str) else each for role in ROLES if (each := getattr(options, role))}
    return {
        role: [reader.raw.find(name, "Name the right one with " + option(role) + ".") for name in each]
        for role, each in said.items()
    }
