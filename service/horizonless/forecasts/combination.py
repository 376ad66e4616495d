"""The work and the reply of /v1/combine, for the route, the library and the command line."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NotRequired, cast

import numpy as np

from horizonless.common.arrays import Floats, or_null
from horizonless.common.operation import Reply
from horizonless.common.threads import run_concurrently
from horizonless.common.warnings import ApiWarning
from horizonless.forecasts import costs
from horizonless.forecasts.combining.combined import Combined
from horizonless.forecasts.combining.options import MANY_EXPERTS, CombineOptions
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import timeline
from horizonless.forecasts.scoring.reply import Scores, baseline_scores, scores
from horizonless.forecasts.scoring.scorer import Scorer
from horizonless.forecasts.warnings import table_warnings
from horizonless.tables.forecast_table import ForecastTable

Column = list[float | None]


class Quantile(Reply):
    level: float
    values: Column
    """Null until the row's group has a known error."""


class CombineReply(Reply):
    rows: NotRequired[list[int]]
    """With `only_pending`: the rows that the columns hold."""
    forecast: Column
    """In the order sent. Null where nobody is present."""
    quantiles: NotRequired[list[Quantile]]
    """In the order asked."""
    weights: NotRequired[dict[str, Column]]
    offset: NotRequired[Column]
    """`forecast` less the sum of each weight times its expert's forecast."""
    scores: Scores | None
    """Over the rows that have an outcome. Null if none has."""
    warnings: list[ApiWarning]


def sorted_panel(table: ForecastTable, options: CombineOptions) -> SortedPanel:
    """The table in the order in which it was forecast, once it has passed every check."""
    options.check(table)
    table.check_values()
    return SortedPanel(table, options, timeline(table, options))


def reply_shape(panel: SortedPanel) -> tuple[int, int]:
    """How many rows the reply has, and how many new columns."""
    options = panel.options
    count = int(np.isnan(panel.table.outcomes).sum()) if options.only_pending else len(panel.table)
    weights_and_offset = len(panel.table.experts) + 1 if options.weights else 0
    return count, 1 + len(options.quantiles or ()) + weights_and_offset


def cost(panel: SortedPanel, reply: costs.Cost) -> costs.Cost:
    """The cost of the whole job, given the cost of writing its `reply`.

    Seconds add up. The memory is that of the highest peak: during the work, or while the reply is written. By then,
    only two thirds of the memory for the table and its weights is still held.
    """
    table = panel.table
    options = panel.options
    timeline = panel.timeline
    count = len(table)
    experts = len(table.experts)
    series = int(timeline.series.max()) + 1
    series_leads = int(timeline.series_lead.max()) + 1
    leads = int(timeline.group_lead.max()) + 1
    groups = int(timeline.group.max()) + 1
    parts = [costs.table(count, experts, series, series_leads), costs.weights(count if options.weights else 0, experts)]
    kept = costs.total(*parts).memory
    parts += [
        costs.learning_by_lead(leads, experts),
        costs.descended_blend(count, experts) if experts > MANY_EXPERTS else costs.exact_blend(count, experts, series),
    ]
    if options.quantiles:
        cutoffs = int(np.count_nonzero(np.diff(timeline.known))) + 1
        parts += [costs.intervals(count, experts, len(options.quantiles), leads, groups, cutoffs)]
        # A forecast that is set aside is absent too, and that cannot be told beforehand.
        parts += [costs.absences(count, experts, leads)]
    work = costs.total(*parts)
    # Each level with the models' own quantiles is one more combination, while the first one's arrays are kept.
    for size in Counter(column.level for column in panel.own_quantiles).values():
        again = costs.table(count, size + 1, series, series_leads)
        work = costs.Cost(work.seconds + again.seconds, max(work.memory, kept + again.memory))
    return costs.Cost(work.seconds + reply.seconds, max(work.memory, kept * 2 / 3 + reply.memory))


def answer(panel: SortedPanel, progress: Callable[[float], None] = lambda share: None) -> dict[str, Any]:
    """The reply, with arrays for its columns and NaN for null."""
    return reply_and_forecasts(panel, progress)[0]


def reply_and_forecasts(panel: SortedPanel, progress: Callable[[float], None]) -> tuple[dict[str, Any], Floats]:
    """The reply, and every row's forecast in the order of prediction."""
    from horizonless.forecasts.combining.method import combine

    has_an_outcome = not np.isnan(panel.table.outcomes).all()
    scorer = Scorer(panel)
    # Reading `scored` sorts the forecasts, on all the cores, before the two threads that need them start.
    cells = panel.scored.size * len(panel.table.experts)
    combined, baselines = run_concurrently(
        lambda: combine(panel, progress), lambda: baseline_scores(scorer) if has_an_outcome else None, cells
    )
    reply = _columns(panel, combined)
    reply["scores"] = None if baselines is None else scores(scorer, combined, baselines)
    reply["warnings"] = table_warnings(panel, combined)
    progress(1.0)
    return reply, combined.forecast


def _columns(panel: SortedPanel, combined: Combined) -> dict[str, Any]:
    """The reply's fields that have an entry for each row, back in the order sent."""
    options = panel.options
    pending = np.isnan(panel.table.outcomes)

    def column(values: Floats) -> Floats:
        return panel.as_sent(values)[pending] if options.only_pending else panel.as_sent(values)

    reply: dict[str, Any] = {"rows": np.flatnonzero(pending)} if options.only_pending else {}
    reply["forecast"] = column(combined.forecast)
    if options.quantiles is not None:
        pairs = zip(options.quantiles, combined.quantiles, strict=True)
        reply["quantiles"] = [{"level": level, "values": column(values)} for level, values in pairs]
    if combined.weights is not None and combined.offset is not None:
        has_no_forecast = np.isnan(combined.forecast)
        weights = dict(zip(panel.blended, combined.weights.T, strict=True))
        reply["weights"] = {
            name: column(np.where(has_no_forecast, np.nan, weights.get(name, 0))) for name in panel.table.experts
        }
        reply["offset"] = column(combined.offset)
    return reply


def as_json(reply: dict[str, Any]) -> CombineReply:
    """The reply with lists in place of its arrays, and null in place of NaN."""
    listed = reply | {name: or_null(reply[name]) for name in ("forecast", "offset") if name in reply}
    if "rows" in reply:
        listed["rows"] = reply["rows"].tolist()
    if "quantiles" in reply:
        listed["quantiles"] = [column | {"values": or_null(column["values"])} for column in reply["quantiles"]]
    if "weights" in reply:
        listed["weights"] = {name: or_null(weights) for name, weights in reply["weights"].items()}
    return cast(CombineReply, listed)
