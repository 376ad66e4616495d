"""What the method gives, with rows in the order of prediction and a column for each blended expert."""

from typing import NamedTuple

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.forecasts.combining.alerts import Change


class Combined(NamedTuple):
    # NaN where nobody is present.
    forecast: Floats
    # One for each level asked for. NaN until the group has a known error.
    quantiles: list[Floats]
    # Only if they were asked for.
    weights: Floats | None
    offset: Floats | None
    # What calls for a warning: the row and the expert of each outlier, the rows that were damped, and changed experts.
    set_aside: Ints
    damped: Ints
    changes: list[Change]
    # With quantiles: the errors that each row could learn from in its cell.
    errors_known: Floats | None
    # With quantiles: the rows that look further ahead than any known error.
    widened: Flags | None
