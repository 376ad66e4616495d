"""The routes as functions, for use in-process. Each takes its route's fields and returns its reply."""

from typing import Any, TypeVar, cast

from pydantic_core import to_jsonable_python

from horizonless.library.inputs import refusing_bad_input, replay_fields, step_fields, unknown_type, with_plain_horizons
from horizonless.routes.audit import AUDIT, AuditReply
from horizonless.routes.batch import BATCH, BatchReply
from horizonless.routes.guarantee import GUARANTEE, GuaranteeReply
from horizonless.routes.point import POINT, PointReply
from horizonless.routes.replay import REPLAY
from horizonless.routes.solve import SOLVE, SolveReply
from horizonless.routes.step import STEP, StepReply
from horizonless.routes.weights import WEIGHTS, WeightsReply
from horizonless.wire.backtest import ReplayReply
from horizonless.wire.operation import Operation
from horizonless_client.results import cautions

# Nobody else waits on an in-process call, so the limit only has to stop one that would never end.
MAX_SECONDS = 60.0

ReplyT = TypeVar("ReplyT")


def weights(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> WeightsReply:
    """Weights for the next round, as POST /v1/weights."""
    return _call(WEIGHTS, fields, max_seconds)


def weights_batch(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> BatchReply:
    """Weights for many games, as POST /v1/weights/batch."""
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
    """A strategy's exact worst case, as POST /v1/games/audit."""
    return _call(AUDIT, fields, max_seconds)


def step(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> StepReply:
    """Learning with carried state, as POST /v1/step."""
    with refusing_bad_input():
        fields = step_fields(fields)
    return _call(STEP, fields, max_seconds)


def replay(*, max_seconds: float = MAX_SECONDS, **fields: Any) -> ReplayReply:
    """A backtest, as POST /v1/replay. It also takes arrays and frames, in which NaN stands for null."""
    with refusing_bad_input():
        fields, arrays = replay_fields(fields)
    return _call(REPLAY, fields, max_seconds, arrays)


def _call(
    operation: Operation[Any, ReplyT], fields: dict[str, Any], max_seconds: float, arrays: dict[str, Any] | None = None
) -> ReplyT:
    with refusing_bad_input():
        body = to_jsonable_python(with_plain_horizons(fields), fallback=unknown_type)
    reply = operation.answer(body, max_seconds, arrays)
    cautions(cast(dict[str, Any], reply))
    return reply
