"""A table of forecasts as arrays, whether it came as JSON, a frame or a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, first_true
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import Text

# The square of an error must stay finite, even summed over millions of rows.
LARGEST = 1e150

# Leaves room in 64 bits to take any delay from a time.
LATEST = 2**62
# The decimals that single precision always keeps of a number under 1.
_SINGLE_DIGITS = 6

Calendar = Literal["integers", "dates with no zone", "dates with a zone"]


def tidy_levels(levels: Floats) -> Floats:
    """Levels that agree in single precision are one, as 0.15 and 0.15000000000000002 are, and get its shortest form."""
    distinct, codes = np.unique(levels, return_inverse=True)
    with np.errstate(over="ignore"):
        single, first, merged = np.unique(distinct.astype(np.float32), return_index=True, return_inverse=True)
    # Use the rounded level only where it is the same number in single precision, and is still a valid level.
    short = single.astype(float).round(_SINGLE_DIGITS)
    is_meant = (short.astype(np.float32) == single) & (short > 0) & (short < 1)
    return np.where(is_meant, short, distinct[first])[merged][codes]


class Instants(NamedTuple):
    """A column of times or cutoffs, (rows,): integers as they are, and dates as microseconds. 0 where not `given`."""

    values: Ints
    given: Flags
    calendar: Calendar
    # Cutoffs that stand for a backtest's windows say what was known, and not when the forecasts were made.
    are_windows: bool = False

    def at(self, rows: Ints) -> "Instants":
        return self._replace(values=self.values[rows], given=self.given[rows])


class OwnQuantile(NamedTuple):
    """A column that holds a model's own quantile."""

    name: str
    level: float
    # The expert that is its point forecast, if there is one.
    owner: str | None


@dataclass(frozen=True)
class ForecastTable:
    """NaN is an absent forecast or an unknown outcome. Series and groups are any integers that tell them apart."""

    experts: list[str]
    # Returns an expert's column, (rows,) as every array here is. One matrix of them all would copy the whole table.
    forecasts: Callable[[str], Floats]
    outcomes: Floats
    series: Ints | None = None
    groups: Ints | None = None
    times: Instants | None = None
    cutoffs: Instants | None = None
    levels: Floats | None = None
    # Their columns come from `forecasts` too.
    own_quantiles: Sequence[OwnQuantile] = ()
    # For messages: where a row stands, such as "line 7"; and its series and time as they were sent.
    place: Callable[[int], str] = "row {}".format
    labels: Callable[[int], list[str]] = lambda row: []

    def __len__(self) -> int:
        return len(self.outcomes)

    def name(self, row: int) -> str:
        """A row as a message names it: 'north' at '2024-05' (line 7)."""
        labels = " at ".join(map(quote, self.labels(row)))
        return f"{labels} ({self.place(row)})" if labels else self.place(row)

    def refusal(self, column: str, row: int, fault: Text) -> Refusal:
        return Refusal("inconsistent_request", f"In {self.place(row)}: " + fault, f"/{column}/{row}", row=row)

    def check_values(self) -> None:
        """Refuse numbers that are too large to square, and levels outside (0, 1)."""
        too_large = f"is over {LARGEST:g} in size, so its square is not finite. Correct it, or use larger units."
        if (row := first_true(abs(self.outcomes) > LARGEST)) is not None:
            raise Refusal("unsupported", f"In {self.place(row)}: the outcome {too_large}", f"/outcomes/{row}", row=row)
        for name in self.experts:
            if (row := first_true(abs(self.forecasts(name)) > LARGEST)) is not None:
                detail = f"In {self.place(row)}: {quote(name)} {too_large}"
                raise Refusal("unsupported", detail, "/forecasts", row=row)
        if self.levels is not None and (row := first_true(~((self.levels > 0) & (self.levels < 1)))) is not None:
            raise self.refusal("levels", row, "the level is not between 0 and 1. Write the 90% quantile as 0.9.")
