"""All that decides what a table means. Sheets and the caller's hints go in, and arrays come out with a report.

The command, the library and the routes are doors to these names, and hold no rule of their own.
"""

from horizonless.tables.forecasts import Forecasts, read_forecasts, read_layout
from horizonless.tables.results import as_read, as_sent, pending_keys
from horizonless.tables.rounds import Rounds, read_rounds

__all__ = ["Forecasts", "Rounds", "as_read", "as_sent", "pending_keys", "read_forecasts", "read_layout", "read_rounds"]
