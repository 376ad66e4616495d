"""POST /v1/replay: the request, and its way into arrays."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from pydantic_core import to_json

from horizonless.common.arrays import Floats
from horizonless.common.errors import MOST_NAMED, Refusal, first_few, pointing_at, quote
from horizonless.common.messages import spelled
from horizonless.common.models import FAIL_FAST, Count, Experts, Items, Round
from horizonless.common.operation import Job, Operation
from horizonless.common.schedule import Schedule
from horizonless.learners.algorithms import AnyAlgorithm
from horizonless.learners.expert_index import ExpertIndex
from horizonless.learners.learner import Feedback, Learner
from horizonless.learners.loss_functions import PinballLoss
from horizonless.learners.replay.backtest import Backtest, ReplayReply, ReplaySettings, cost
from horizonless.learners.routes.options import LearningOptions, check_distinct
from horizonless.tables.costs import reading_cost
from horizonless.tables.options import RowOptions
from horizonless.tables.spelling import as_keyword, left_out_warnings, spelling_options

MAX_STRATEGIES = 32

_SEND_LESS = (
    "Send fewer strategies, rows or switches, or no trace; /v1/step goes on from a result's state. "
    "The command `horizonless replay` has no limit."
)
_Rows = Annotated[Items[Annotated[Items[float | None], Field(min_length=1)]], Field(min_length=1)]


class ReplayOptions(LearningOptions):
    strategies: Annotated[
        Items[Annotated[AnyAlgorithm, Field(discriminator="algorithm")]],
        Field(min_length=1, max_length=MAX_STRATEGIES),
    ]
    experts: Experts | None = None
    """A name for each column. With names, replies hold objects."""
    update_every: Round = 1
    """Reveal outcomes in blocks of this many rounds."""
    delay: Count = 0
    """Reveal each outcome, or block, this many rounds late. What that costs joins each bound."""
    switches: Count | None = None
    """Also give the best sequence of experts that changes at most so often, and each regret against it."""
    trace: bool = False
    """Also give each round's probabilities, forecast and regret."""

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.update_every, self.delay)

    @property
    def level(self) -> float | None:
        """The quantile that the experts forecast, if the loss names one."""
        return self.loss.quantile if isinstance(self.loss, PinballLoss) else None

    def learners(self) -> list[Learner]:
        """A new learner for each strategy."""
        return [self.start(strategy, f"/strategies/{index}") for index, strategy in enumerate(self.strategies)]

    def backtest(self, values: Floats, outcomes: Floats | None, are_rewards: bool = False) -> Backtest:
        """`values` are forecasts if there are `outcomes`, and else losses or rewards."""
        check_distinct(self.experts)
        feedback: Feedback = "losses" if outcomes is None else "forecasts"
        return Backtest(
            self.learners(),
            self.experts if isinstance(self.experts, list) else None,
            "rewards" if are_rewards else feedback,
            values,
            outcomes,
            ReplaySettings(self.schedule, self.trace, self.switches),
        )


class ReplayRequest(ReplayOptions, RowOptions):
    """A backtest: play each strategy over past rounds, each round with what was known before it.

    Send `losses`, `rewards`, or `forecasts` with `outcomes`; or a `table` in place of any of those three.
    """

    losses: _Rows | None = None
    """One row a round and one column an expert. A null is an absent expert."""
    rewards: _Rows | None = None
    """As `losses`, but more is better. Totals are of their negatives, and `loss_range` bounds the rewards."""
    forecasts: _Rows | None = None
    """One row a round and one column an expert. A null is an absent expert."""
    outcomes: Items[float | None] | None = None
    """One for each row of `forecasts`. A round whose outcome is null is not scored."""
    table: Annotated[dict[str, Items[Any]], FAIL_FAST] | None = None
    """Named columns, read as the command reads a file: dates set the order, and what is no expert is left out.

    `experts` then picks columns: by name, or with a count those named 0, 1, 2 and so on.
    """
    cells: Feedback | None = None
    """What the `table` holds. Default: forecasts if there are `outcomes`, and else losses."""


def plan(request: ReplayRequest) -> Job[ReplayReply]:
    """Checks the request, and estimates its cost. A table is not read until the job runs."""
    outcomes = None if request.outcomes is None else np.array(request.outcomes, dtype=float)
    if request.table is not None:
        return _plan_for_a_table(request, request.table, outcomes)
    if strays := [name for name in (*RowOptions.model_fields, "cells") if getattr(request, name)]:
        raise Refusal("inconsistent_request", f"{strays[0]} says how to read a table. Send one.", f"/{strays[0]}")
    backtest = request.backtest(np.asarray(_checked_rows(request), dtype=float), outcomes, request.rewards is not None)
    return Job(backtest.cost(), _SEND_LESS, backtest.run)


def _plan_for_a_table(request: ReplayRequest, table: Any, outcomes: Floats | None) -> Job[ReplayReply]:
    """The job for a request with a `table`, which is a dict of columns or, in-process, a pyarrow table.

    Its cost is estimated before the table is read. So every column counts as an expert, unless the request has
    `experts`.
    """
    has_rows = any(getattr(request, name) is not None for name in ("forecasts", "losses", "rewards"))
    if has_rows or (request.cells and (request.cells == "forecasts") != (outcomes is not None)):
        detail = "Send a table of losses or of rewards, or one of forecasts with outcomes; and no other rows."
        raise Refusal("inconsistent_request", detail, "/table")
    if isinstance(table, dict):
        column_names = list(table)
        rows = max(map(len, table.values()), default=0)
    else:
        column_names = table.column_names
        rows = table.num_rows
    columns = len(column_names)
    experts = min(len(ExpertIndex(request.experts)) or columns, columns)
    name_bytes = len(to_json(column_names))
    # The estimate takes the worst case: the table's cutoffs may make the outcomes later than was said, and every row
    # with no outcome may be sorted to the end.
    pending = 0 if outcomes is None else int(np.isnan(outcomes).sum())
    delayed = ReplaySettings(Schedule(request.update_every, request.delay or 1), request.trace, request.switches)
    seconds = cost(request.learners(), max(rows, 1), max(experts, 1), name_bytes, pending, delayed)
    seconds += reading_cost(rows * columns, columns)
    return Job(seconds, _SEND_LESS, partial(_replay_table, request, table, outcomes))


def _replay_table(request: ReplayRequest, table: Any, outcomes: Floats | None) -> ReplayReply:
    """Reads the table into rounds, replays them, and adds warnings on what the reading left out or changed."""
    # pyarrow is slow to import, and only a table needs it.
    from horizonless.tables.files.typed import cells_of_columns, raw_table_of_arrow, raw_table_of_cells, with_column
    from horizonless.tables.rounds import read_rounds

    named = [str(place) for place in range(request.experts)] if isinstance(request.experts, int) else request.experts
    with pointing_at("/table"), spelling_options(as_keyword):
        raw = raw_table_of_cells(cells_of_columns(table)) if isinstance(table, dict) else raw_table_of_arrow(table)
        outcome = None
        if outcomes is not None:
            raw, outcome = with_column(raw, "outcomes", outcomes)
        read = read_rounds(raw, request, outcome, named or (), request.schedule, request.level)
    as_read = request.model_copy(update={"experts": request.experts or read.experts, "delay": read.schedule.delay})
    try:
        reply = as_read.backtest(read.values, read.outcomes, are_rewards=request.cells == "rewards").run()
    except Refusal as refusal:
        # Reading may have sorted the rows, so the refusal is pointed back at the row that the caller sent.
        refusal.row = None if refusal.row is None else int(read.raw.lines[read.rows[refusal.row]])
        refusal.field = refusal.field if (refusal.field or "").startswith("/strategies") else "/table"
        raise
    left_out = [f"{quote(name)} ({spelled(read.left_out[name], as_keyword)})" for name in read.numbers_left_out]
    findings = [f"Left out: {first_few(left_out)}."] if left_out else []
    findings += [spelled(change, as_keyword) for change in read.changes[:MOST_NAMED]]
    if findings:
        reply["warnings"].append({"code": "table_changed", "detail": " ".join(findings)})
    reply["warnings"] += left_out_warnings(read.doubts, as_keyword)
    return reply


def _checked_rows(request: ReplayRequest) -> list[list[float | None]]:
    """The forecasts, losses or rewards. Refuses any mix of those, and rows of the wrong length or number."""
    sent = [name for name in ("forecasts", "losses", "rewards") if getattr(request, name) is not None]
    field = sent[0] if sent else "losses"
    if len(sent) != 1 or (field == "forecasts") != (request.outcomes is not None):
        raise Refusal("inconsistent_request", "Send either losses, rewards, or forecasts with outcomes.", f"/{field}")
    rows: list[list[float | None]] = getattr(request, field)
    if request.outcomes is not None and len(request.outcomes) != len(rows):
        raise Refusal(
            "inconsistent_request",
            f"There are {len(rows)} rows of forecasts and {len(request.outcomes)} outcomes. Send one outcome for "
            "each row, with null where it is not known.",
            "/outcomes",
        )
    width = len(ExpertIndex(request.experts)) or len(rows[0])
    # In-process the rows may be an array, whose first row speaks for all.
    for index, row in enumerate(rows if isinstance(rows, list) else rows[:1]):
        if len(row) != width:
            raise Refusal(
                "inconsistent_request",
                f"Row {index} of {field} has {len(row)} entries, and there are {width} experts. Send an entry for "
                "each, with null for the absent.",
                f"/{field}/{index}",
            )
    return rows


REPLAY = Operation(
    path="/v1/replay",
    name="replay",
    summary="Backtest on past rounds",
    request=ReplayRequest,
    reply=ReplayReply,
    plan=plan,
    is_long=True,
    example={
        "strategies": [{"algorithm": "auto"}, {"algorithm": "adahedge"}],
        "experts": ["gam", "ar"],
        "forecasts": [[61.2, 60.1], [62.0, 61.0], [59.5, None], [58.8, 60.2]],
        "outcomes": [60.7, 61.9, 59.1, 59.0],
    },
    more_examples=[{"strategies": [{"algorithm": "fixed_share"}], "table": {"a": [0, 1], "b": [1, 1]}, "switches": 1}],
)
