"""POST /v1/replay: the request, and its way into arrays."""

from typing import Annotated

import numpy as np
from pydantic import Field

from horizonless.arrays import Floats
from horizonless.errors import Refusal
from horizonless.learners import AnyAlgorithm
from horizonless.learners.clock import Schedule
from horizonless.models import MAX_ROUND, WHOLE, Experts, Items, Round
from horizonless.wire.backtest import Backtest, ReplayReply
from horizonless.wire.learning import LearningOptions, check_distinct
from horizonless.wire.operation import Job, Operation

MAX_STRATEGIES = 32

_Rows = Annotated[Items[Annotated[Items[float | None], Field(min_length=1)]], Field(min_length=1)]


class ReplayOptions(LearningOptions):
    strategies: Annotated[
        Items[Annotated[AnyAlgorithm, Field(discriminator="algorithm")]],
        Field(min_length=1, max_length=MAX_STRATEGIES),
    ]
    experts: Experts | None = None
    """A name for each column. With names, replies hold objects."""
    update_every: Round = 1
    """Reveal outcomes in blocks of this many rounds. Above 1 it voids every bound."""
    delay: Annotated[int, Field(ge=0, le=MAX_ROUND), WHOLE] = 0
    """Reveal each outcome, or block, this many rounds late. Above 0 it voids every bound."""
    trace: bool = False
    """Also give each round's probabilities, forecast and regret."""

    def backtest(self, values: Floats, outcomes: Floats | None, are_rewards: bool = False) -> Backtest:
        """`values` are forecasts if there are `outcomes`, and else losses or rewards."""
        check_distinct(self.experts)
        return Backtest(
            [self.start(strategy, f"/strategies/{index}") for index, strategy in enumerate(self.strategies)],
            self.experts if isinstance(self.experts, list) else None,
            "rewards" if are_rewards else "losses" if outcomes is None else "forecasts",
            values,
            outcomes,
            Schedule(self.update_every, self.delay),
            self.trace,
        )


class ReplayRequest(ReplayOptions):
    """A backtest: play each strategy over past rounds, each round with what was known before it.

    Send `losses`, `rewards`, or `forecasts` with `outcomes`.
    """

    losses: _Rows | None = None
    """One row a round and one column an expert. A null is an absent expert."""
    rewards: _Rows | None = None
    """As `losses`, but more is better. Totals are of their negatives, and `loss_range` bounds the rewards."""
    forecasts: _Rows | None = None
    """One row a round and one column an expert. A null is an absent expert."""
    outcomes: Items[float | None] | None = None
    """One for each row of `forecasts`. A round whose outcome is null is not scored."""


def plan(request: ReplayRequest) -> Job[ReplayReply]:
    outcomes = None if request.outcomes is None else np.array(request.outcomes, dtype=float)
    backtest = request.backtest(np.asarray(_checked_rows(request), dtype=float), outcomes, request.rewards is not None)
    return Job(
        backtest.cost(),
        "Send fewer strategies or rows, or no trace; /v1/step goes on from a result's state. "
        "The command `horizonless replay` has no limit.",
        backtest.run,
    )


def _checked_rows(request: ReplayRequest) -> list[list[float | None]]:
    sent = [name for name in ("forecasts", "losses", "rewards") if getattr(request, name) is not None]
    field = (*sent, "losses")[0]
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
    width = len(request.experts) if isinstance(request.experts, list) else request.experts or len(rows[0])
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
    ReplayRequest,
    ReplayReply,
    plan,
    example={
        "strategies": [{"algorithm": "auto"}, {"algorithm": "adahedge"}],
        "experts": ["gam", "ar"],
        "forecasts": [[61.2, 60.1], [62.0, 61.0], [59.5, None], [58.8, 60.2]],
        "outcomes": [60.7, 61.9, 59.1, 59.0],
    },
)
