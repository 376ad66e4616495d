"""The options by which a caller says what a table means, in place of a guess.

The docstrings of the fields are shown in the API's spec.
"""

import re
from typing import Annotated, Literal

from pydantic import Field

from horizonless.common.models import MAX_ROUND, OTHER, TEXT, WHOLE, Items, Model, Round, by_shape

# The name of the combined forecast's column, and the prefix of the other columns that a result adds.
COMBINED = "combined"


# `_DURATION` matches an ISO 8601 duration such as P2D or PT1H30M, and captures its weeks, days, hours, minutes and
# seconds.
_COUNT = "([0-9]{1,6})"
_DURATION = rf"^P(?:{_COUNT}W)?(?:{_COUNT}D)?(?:T(?:{_COUNT}H)?(?:{_COUNT}M)?(?:([0-9]{{1,6}}(?:\.[0-9]+)?)S)?)?$"
# The seconds in each of those five units.
_SECONDS = (7 * 86400, 86400, 3600, 60, 1)

_Delay = Annotated[
    Annotated[str, Field(pattern=_DURATION, min_length=3), TEXT]
    | Annotated[int, Field(ge=0, le=MAX_ROUND), WHOLE, OTHER],
    by_shape("a count of times, or a duration such as P2D"),
]


class Lateness(Model):
    delay: _Delay = 0
    """How late outcomes come: a count of the group's distinct times, or with dates an ISO 8601 duration such as P2D."""
    update_every: Round = 1
    """Without `cutoffs`: outcomes come in blocks of this many times."""

    @property
    def delay_microseconds(self) -> int | None:
        """The delay in microseconds if it is a duration, and None if it is a count of times."""
        if isinstance(self.delay, int) or (match := re.match(_DURATION, self.delay)) is None:
            return None
        seconds = sum(float(count or 0) * unit for count, unit in zip(match.groups(), _SECONDS, strict=True))
        return round(1e6 * seconds)


class RowOptions(Model):
    time: str | None = None
    """The column of dates or times. Default: guessed."""
    keep_order: bool = False
    """Take the rows from the top, whatever their dates say."""
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    """How to read 01/02/24, where the table leaves that open."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where the table leaves that open."""


class ReadingOptions(Lateness, RowOptions):
    outcome: str | None = None
    """The column of what happened. Default: guessed."""
    experts: Items[str] = Field(default_factory=list)
    """The columns to combine, or in the long form the models. Default: all that look like forecasts."""
    series: Items[str] = Field(default_factory=list)
    """The columns that name a series. Default: guessed."""
    no_series: bool = False
    """The table is one series, whatever its columns are called."""
    cutoff: str | None = None
    """The column of the last time whose outcome was known when a forecast was made. Default: guessed."""
    no_cutoff: bool = False
    """No column says when the forecasts were made, or how far ahead."""
    lead: str | None = None
    """In place of a cutoff or of a time: the column of how many of the table's steps ahead a row is."""
    level: str | None = None
    """The column of the quantile that each row is. Default: guessed."""
    group: str | None = None
    """Series that differ in this column learn nothing from each other."""
    model: str | None = None
    """In the long form, the column of whose forecast a row is. Default: guessed."""
    value: str | None = None
    """In the long form, the column of forecasts. Default: guessed."""

    # The options of `combine` extend this class, and override these properties with what their other fields imply.

    @property
    def forecast_quantile(self) -> float | None:
        """The quantile that the experts are meant to forecast, if any."""
        return None

    @property
    def is_loss_implied(self) -> bool:
        """Whether the caller gave that quantile and no loss. The table must then show that it is forecast."""
        return False

    @property
    def own_levels(self) -> list[float]:
        """The levels at which the models' own quantile columns are wanted, such as 0.1 and 0.9 for an 80% interval."""
        return []

    @property
    def sure_experts(self) -> list[str]:
        """The columns that other options, such as `champion`, name as experts. No guess leaves them out."""
        return []
