"""A table of forecasts as arrays, whether it came as JSON, a frame or a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, first_true
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import Text

# The largest size of an outcome or a forecast. Squared errors then stay finite, even summed over millions of rows.
LARGEST = 1e150

# The largest size of a time. It leaves room in 64 bits to subtract any delay.
LATEST = 2**62
# Single precision keeps at least this many decimals of a number under 1.
_SINGLE_DIGITS = 6

# What kind of values a column of times holds. Times and cutoffs can be compared only if they are of one kind.
Calendar = Literal["integers", "dates with no zone", "dates with a zone"]


def tidy_levels(levels: Floats) -> Floats:
    """Merge the quantile levels, (rows,), that differ only by rounding, such as 0.15 and 0.15000000000000002.

    Levels are merged if they are equal in single precision. They all become the short decimal that was meant, or if
    there is none, the least of them.
    """
    distinct, distinct_of_row = np.unique(levels, return_inverse=True)
    with np.errstate(over="ignore"):
        singles = distinct.astype(np.float32)
    merged, first_distinct, merged_of_distinct = np.unique(singles, return_index=True, return_inverse=True)
    # Use the rounded level only where it is the same number in single precision, and is still a valid level.
    short = merged.astype(float).round(_SINGLE_DIGITS)
    is_meant = (short.astype(np.float32) == merged) & (short > 0) & (short < 1)
    tidy = np.where(is_meant, short, distinct[first_distinct])
    return tidy[merged_of_distinct][distinct_of_row]


class Instants(NamedTuple):
    """A column of times or of cutoffs, as integers that can be compared.

    `values` holds dates as microseconds since 1970, and whole numbers as they are. Other times, such as 2024.5 or a
    year with a month, become integers that keep only their order. `values` is 0 in the rows where `given` is false.
    Both arrays are (rows,).
    """

    values: Ints
    given: Flags
    calendar: Calendar
    # Whether these are cutoffs derived from a backtest's windows. They then give the last known time, and not the
    # moment at which the forecasts were made.
    are_windows: bool = False

    def at(self, rows: Ints) -> "Instants":
        """Only the rows with those indexes."""
        return self._replace(values=self.values[rows], given=self.given[rows])


class OwnQuantile(NamedTuple):
    """A column that holds a model's own quantile."""

    name: str
    level: float
    # The expert that is the same model's point forecast, if there is one.
    owner: str | None


@dataclass(frozen=True)
class ForecastTable:
    """A table in the wide form, with one column of forecasts for each expert. Every array is (rows,).

    NaN is an absent forecast or an unknown outcome. Series and groups are any integers that tell them apart. An array
    is None if the table has no such column.
    """

    experts: list[str]
    # Returns the column of the expert with that name. One matrix of all the experts would copy the whole table.
    forecasts: Callable[[str], Floats]
    outcomes: Floats
    series: Ints | None = None
    groups: Ints | None = None
    times: Instants | None = None
    cutoffs: Instants | None = None
    levels: Floats | None = None
    # The columns of the models' own quantiles. `forecasts` returns their values too, by their names.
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
        """The refusal for one row. `column` is the faulty field of a JSON request, such as "cutoffs"."""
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
