"""The routes as functions, for use in-process. Each takes its route's fields and returns its reply."""

from typing import Any, TypeVar, cast

from horizonless.library.inputs import (
    MAX_SECONDS,
    as_request,
    refusing_bad_input,
    replay_fields,
    step_fields,
    with_aligned_prior,
)
from horizonless.library.research import audit_function
from horizonless.routes.audit import AUDIT, AuditReply
from horizonless.routes.bandit import BANDIT, BanditReply
from horizonless.routes.batch import BATCH, BatchReply
from horizonless.routes.evaluate import EVALUATE, EvaluateReply
from horizonless.routes.guarantee import GUARANTEE, GuaranteeReply
from horizonless.routes.point import POINT, PointReply
from horizonless.routes.replay import REPLAY
from horizonless.routes.solve import SOLVE, SolveReply
from horizonless.routes.step import STEP, StepReply
from horizonless.routes.weights import WEIGHTS, WeightsReply
from horizonless.wire.backtest import ReplayReply
from horizonless.wire.operation import Operation
from horizonless_client import values
from horizonless_client.results import cautions

ReplyT = TypeVar("ReplyT")


def weights(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> WeightsReply:
    """Weights for the next round, as POST /v1/weights."""
    return _call(WEIGHTS, with_aligned_prior(fields), max_seconds)


def weights_batch(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> BatchReply:
    """Weights for many games, as POST /v1/weights/batch."""
    if isinstance(fields.get("games"), list | tuple):
        fields["games"] = [with_aligned_prior(game) for game in fields["games"]]
    return _call(BATCH, fields, max_seconds)


def point(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> PointReply:
    """The next point in a ball, as POST /v1/point."""
    return _call(POINT, fields, max_seconds)


def guarantee(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> GuaranteeReply:
    """A regret bound with its assumptions, as POST /v1/guarantee."""
    return _call(GUARANTEE, fields, max_seconds)


def solve(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> SolveReply:
    """The value of a small game, as POST /v1/games/solve."""
    return _call(SOLVE, fields, max_seconds)


def audit(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> AuditReply:
    """A strategy's exact worst case, as POST /v1/games/audit.

    `strategy` may be your own `function(cumulative_losses, round) -> probabilities`. It gets an array, and the round
    from 1. The reply's `strategy` and `regret_bound` are then None.
    """
    if callable(fields.get("strategy")):
        return cast(AuditReply, audit_function(fields.pop("strategy"), fields, max_seconds))
    return _call(AUDIT, fields, max_seconds)


def step(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> StepReply:
    """Learning with carried state, as POST /v1/step."""
    with refusing_bad_input():
        fields = step_fields(fields)
    return _call(STEP, fields, max_seconds)


def replay(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> ReplayReply:
    """A backtest, as POST /v1/replay. It also takes arrays and frames, in which NaN stands for null.

    A frame is read as the command reads a file: its dates set the order, and what is no expert is left out.
    """
    with refusing_bad_input():
        fields, arrays = replay_fields(fields)
    return _call(REPLAY, fields, max_seconds, arrays)


def bandit(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> BanditReply:
    """Probabilities from the sums of each arm's pulls and rewards, as POST /v1/bandit."""
    with refusing_bad_input():
        fields["arms"] = values.arms(fields.get("arms"))
        fields["caps"] = values.caps(fields.get("caps"))
    return _call(BANDIT, fields, max_seconds)


def evaluate(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> EvaluateReply:
    """What other policies would have earned, from a log, as POST /v1/evaluate."""
    with refusing_bad_input():
        fields = values.log(fields)
    return _call(EVALUATE, fields, max_seconds)


def _call(
    operation: Operation[Any, ReplyT], fields: dict[str, Any], max_seconds: float, arrays: dict[str, Any] | None = None
) -> ReplyT:
    reply = operation.answer(as_request(fields), max_seconds, arrays)
    cautions(cast(dict[str, Any], reply))
    return reply
