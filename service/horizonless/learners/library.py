"""The routes of the learners as functions, for use in-process."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from horizonless.common.library import MAX_SECONDS, Json, answer, fields_of, refusing_like_a_route
from horizonless.learners.learner import Feedback
from horizonless.learners.replay.backtest import ReplayReply
from horizonless.learners.routes.replay import REPLAY
from horizonless.learners.routes.step import STEP, StepReply
from horizonless_client.shared import conversions, values
from horizonless_client.shared.frames import Frame
from horizonless_client.shared.values import Rows, Values


@refusing_like_a_route
def step(
    *,
    strategy: Json | None = None,
    state: Json | None = None,
    observations: Iterable[Json] | None = None,
    next_forecasts: Values | None = None,
    experts: Iterable[str] | int | None = None,
    remove: Iterable[str] | None = None,
    available: Iterable[str | int] | None = None,
    loss: Json | None = None,
    gradient_trick: bool | None = None,
    loss_range: Sequence[float] | None = None,
    feedback: Feedback | None = None,
    round: int | None = None,
    seed: int | None = None,
    key: str | None = None,
    ticket: bool = False,
    max_seconds: float = MAX_SECONDS,
) -> StepReply:
    """Learn from any number of rounds, with a state that you carry, as POST /v1/step.

    Args:
        strategy: Starts a learner, such as {"algorithm": "auto"}. It is needed without a `state`.
        state: The `state` of the last reply, unchanged. It records every setting.
        observations: The rounds to learn. Each has `losses`, `rewards`, or `forecasts` with an `outcome`. A round whose
            outcome came late has its `ticket` in place of the forecasts.
        next_forecasts: The forecasts to combine for the next round. An expert without one gets no weight.
        experts: The names of experts to add, or the count of experts if they have no names.
        remove: The names of experts to drop.
        available: The names or positions of the experts to weigh in the next round. Default: all.
        loss: How forecasts are scored, such as {"type": "pinball", "quantile": 0.9}. Default: square loss.
        gradient_trick: Compete with the best blend, and not only the best expert. Default: True. Only the algorithms
            that need no `loss_range` use it.
        loss_range: The range of one round's loss or reward. Default: (0, 1). auto, ml_poly, adahedge and scale_free
            need none.
        feedback: "losses", "rewards" or "forecasts". Default: the kind of the first observation.
        round: The round of the first observation. It is checked against the state, to catch an observation that is sent
            twice or skipped.
        seed: Also draw an action at random. The same seed can be used in every round of a game.
        key: With `seed`: each key, such as the id of a request, gets a draw of its own.
        ticket: Also give a ticket for the next round, with which its outcome can be sent late.
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        The next round's `probabilities` and `forecast`; `total_loss`, `regret` and `regret_bound`; and the new `state`.

    >>> first = step(strategy={"algorithm": "ml_poly"}, observations=[{"forecasts": {"a": 10, "b": 20}, "outcome": 11}])
    >>> step(state=first["state"], next_forecasts={"a": 12, "b": 30})["forecast"]
    12.0
    """
    fields = fields_of(locals())
    # The observations are read twice below, which an iterator would not allow.
    if isinstance(observations, Iterator):
        fields["observations"] = list(observations)
    reply = answer(STEP, conversions.step(fields), max_seconds)
    order = _order_of_the_first_series(fields)
    probabilities = reply["probabilities"]
    if order is not None and isinstance(probabilities, dict) and probabilities.keys() == set(order):
        reply["probabilities"] = [probabilities[name] for name in order]
    return reply


def _order_of_the_first_series(fields: dict[str, Any]) -> list[str] | None:
    """The labels of the first pandas Series among the values, if `step` should answer with a list in that order.

    The library answers a Series with a list, as it does in `weights`. This returns None if no Series was passed, or if
    a state or `experts` gives the names, in which case the probabilities stay a dict.
    """
    if "state" in fields or "experts" in fields:
        return None
    observations = [sent for sent in fields.get("observations", ()) if isinstance(sent, Mapping)]
    rows = [observation.get(field) for observation in observations for field in conversions.ROW_FIELDS]
    series = (row for row in (*rows, fields.get("next_forecasts")) if values.pandas_index(row) is not None)
    return values.action_labels(next(series, None))


@refusing_like_a_route
def replay(
    *,
    strategies: Iterable[Json],
    forecasts: Rows | None = None,
    outcomes: Iterable[float | None] | None = None,
    losses: Rows | None = None,
    rewards: Rows | None = None,
    experts: Iterable[str] | int | None = None,
    loss: Json | None = None,
    gradient_trick: bool | None = None,
    loss_range: Sequence[float] | None = None,
    update_every: int = 1,
    delay: int = 0,
    switches: int | None = None,
    trace: bool = False,
    table: Json | None = None,
    cells: Feedback | None = None,
    time: str | None = None,
    keep_order: bool = False,
    dates: Literal["day-first", "month-first", "year-first"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    max_seconds: float = MAX_SECONDS,
) -> ReplayReply:
    """A backtest, which plays each round with what was known before it, as POST /v1/replay.

    A frame is read as the command reads a file: its dates set the order, and only experts' columns are used.

    Args:
        strategies: The strategies to play, such as [{"algorithm": "auto"}].
        forecasts: A row for each round and a column for each expert, as lists, an array or a frame. NaN is an absent
            expert.
        outcomes: One for each row of `forecasts`. NaN or None is not known.
        losses: In place of `forecasts` and `outcomes`, in the shape of `forecasts`.
        rewards: As `losses`, but more is better.
        experts: A name for each column; or for a frame, the columns to use.
        loss: How forecasts are scored, such as {"type": "pinball", "quantile": 0.9}. Default: square loss.
        gradient_trick: Compete with the best blend, and not only the best expert. Default: True. Only the algorithms
            that need no `loss_range` use it.
        loss_range: The range of one round's loss or reward. Default: (0, 1). auto, ml_poly, adahedge and scale_free
            need none.
        update_every: Outcomes come in blocks of this many rounds.
        delay: Outcomes come this many rounds late.
        switches: Compare with the best sequence of actions that changes at most this many times.
        trace: Also give each round's probabilities, forecast and regret.
        table: Named columns, in place of `forecasts`, `losses` or `rewards`. Forecasts still need `outcomes`.
        cells: What `table` holds: "forecasts", "losses" or "rewards".
        time: A frame's column of dates or times. Default: guessed.
        keep_order: Take a frame's rows from the top, whatever their dates say.
        dates: How to read 01/02/24, where the table leaves that open.
        decimal: The decimal mark, where the table leaves that open.
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        `results`, with one for each strategy, and `baselines`. `step` goes on from a result's `state`.

    >>> reply = replay(strategies=[{"algorithm": "ml_poly"}], forecasts=[[10, 20], [12, 30]], outcomes=[11, 13])
    >>> reply["results"][0]["mean_loss"], reply["baselines"]["average"]["mean_loss"]
    (8.5, 40.0)
    """
    request = conversions.replay(fields_of(locals()))
    # A table and valid arrays are passed on as they are. Converting them to lists and validating those would be slow.
    checked = {"table": request.pop("table").as_arrow()} if isinstance(request.get("table"), Frame) else {}
    for field, dimensions in {"forecasts": 2, "losses": 2, "rewards": 2, "outcomes": 1}.items():
        if _can_skip_validation(request.get(field), dimensions):
            checked[field] = request.pop(field)
    return answer(REPLAY, request, max_seconds, checked)


def _can_skip_validation(array: Any, dimensions: int) -> bool:
    """Whether the value is a numpy array that the request's model would accept: not empty, and with no infinity.

    `conversions.replay` leaves only numeric arrays as arrays, and NaN in them means a missing value.
    """
    return type(array) is np.ndarray and array.ndim == dimensions and array.size > 0 and not np.isinf(array).any()
