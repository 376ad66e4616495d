"""The JSON reply of /v1/combine/table."""

from typing import Any, NotRequired

from horizonless.common.operation import Reply
from horizonless.common.warnings import ApiWarning
from horizonless.forecasts.scoring.reply import Scores


class Roles(Reply):
    """The column of each role that the table has."""

    outcome: str
    series: NotRequired[list[str]]
    time: NotRequired[str | list[str]]
    """Several if the time stands in parts, such as a year and a month."""
    cutoff: NotRequired[str]
    lead: NotRequired[str]
    level: NotRequired[str]
    group: NotRequired[str]
    model: NotRequired[str]
    value: NotRequired[str]


class TableReply(Reply):
    roles: Roles
    guessed: list[str]
    """The roles that no parameter named."""
    series_count: int
    experts: list[str]
    quantile_columns: list[str]
    """Those of the models' own quantiles that joined the blend for their level."""
    left_out: dict[str, str]
    """Each other column, with the reason."""
    rows_left_out: int
    """Totals, comments, and a forecast hub's rows of other kinds."""
    notes: list[str]
    """What was passed over, or read in a way that you should know of."""
    scores: Scores | None
    """Over the rows that have an outcome. Null if none has."""
    scores_by: NotRequired[dict[str, list[Any]]]
    """If asked for, as columns: the keys, and then `model`, `rows`, `mean_loss`, `wape` and `bias`. The models are
    `combined`, `average` and each expert. `row` is the place among those sent of the first row with those keys."""
    warnings: list[ApiWarning]
    rows: NotRequired[list[dict[str, Any]]]
    """Those with no outcome. Each has its place among the rows sent as `row`, from 0; its `series`, `time`, `cutoff`,
    `lead` and `level` where the table has them; and the new columns, from `combined` on."""
    columns: NotRequired[dict[str, list[Any]]]
    """With `compact`."""
