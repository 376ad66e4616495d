"""What the method gives, with rows in the order of prediction and a column for each blended expert."""

from typing import NamedTuple

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.forecasts.combining.alerts import Change


class Combined(NamedTuple):
    # NaN where nobody is present.
    forecast: Floats
    # One for each level asked for. NaN until the group has a known error, unless a model gives its own quantile.
    quantiles: list[Floats]
    # Only if they were asked for.
    weights: Floats | None
    offset: Floats | None
    # What calls for a warning. `set_aside` has the shape (2, outliers): the row of each, and then its expert. `damped`
    # has the rows that were damped, and `changes` the experts whose latest forecasts are not as they were.
    set_aside: Ints
    damped: Ints
    changes: list[Change]
    # With quantiles: how many errors of its own series and lead each row knew.
    errors_known: Floats | None
    # With quantiles: the rows that look further ahead than any known error.
    widened: Flags | None
