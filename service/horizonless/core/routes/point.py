"""POST /v1/point."""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from horizonless.common.arrays import Floats
from horizonless.common.errors import CHECK_THE_ROUND, Refusal
from horizonless.common.fields import PerAction, StrategyEcho, check_strategy
from horizonless.common.loss_range import TOLERANCE
from horizonless.common.models import Model, Round
from horizonless.common.names import Shaped, in_order, shaped_like
from horizonless.common.operation import Job, Operation, Reply
from horizonless.core.horizons.base import horizon_passed
from horizonless.core.routes.checks import Length, needs_own_loss, only_for_scale_free
from horizonless.core.routes.decisions import wire_cost
from horizonless.core.strategies import Ball, ScaleFree


class PointRequest(Model):
    """The point to play next in a ball, against linear losses."""

    strategy: Annotated[Ball | ScaleFree, Field(discriminator="algorithm")]
    cumulative_gradient: PerAction[float]
    """The sum of the loss vectors of the `round` − 1 rounds already played."""
    round: Round
    """The round about to be played, from 1."""
    own_loss: float | None = None
    """For `scale_free`, which needs it: the sum over those rounds of the point played times the loss vector."""
    radius: Length = 1.0
    """The radius of the ball, which is centred on 0."""
    gradient_bound: Length = 1.0
    """The greatest Euclidean norm of one round's loss vector. `scale_free` needs none."""


class PointReply(Reply):
    strategy: StrategyEcho
    round: int
    point: Shaped
    """In the shape of `cumulative_gradient`."""


def plan(request: PointRequest) -> Job[PointReply]:
    strategy = request.strategy
    check_strategy(strategy)
    decide = _in_range(strategy, request) if isinstance(strategy, Ball) else _from_own_loss(strategy, request)

    def run() -> PointReply:
        return {
            "strategy": strategy.model_dump(),
            "round": request.round,
            "point": shaped_like(request.cumulative_gradient, decide().tolist()),
        }

    return Job(wire_cost(request.cumulative_gradient), "Send fewer dimensions.", run)


def _from_own_loss(strategy: ScaleFree, request: PointRequest) -> Callable[[], Floats]:
    """Check the request, and give the function that decides it."""
    if (own_loss := request.own_loss) is None:
        raise needs_own_loss()
    return lambda: strategy.point(np.array(in_order(request.cumulative_gradient)), own_loss, request.radius)


def _in_range(strategy: Ball, request: PointRequest) -> Callable[[], Floats]:
    """Check the request, and give the function that decides it."""
    if request.own_loss is not None:
        raise only_for_scale_free("own_loss", strategy.algorithm)
    if request.round > strategy.last_round:
        raise horizon_passed(request.round, strategy.last_round, "/round")
    played = request.round - 1
    gradient = in_order(request.cumulative_gradient)
    norm = math.hypot(*gradient)
    reach = request.gradient_bound * played
    if norm > reach * (1 + TOLERANCE):
        raise Refusal(
            "impossible_state",
            f"Round {request.round} follows {played} played rounds, so with gradient_bound "
            f"{request.gradient_bound:g} the cumulative gradient's norm is at most {reach:.10g}, not {norm:.10g}. "
            f"Either send a larger gradient_bound, or {CHECK_THE_ROUND}",
            "/cumulative_gradient",
        )

    def decide() -> Floats:
        scaled = np.array([gradient]) / request.gradient_bound * (reach / norm if norm > reach else 1)
        return request.radius * strategy.decide(scaled, np.array([float(request.round)]))[0]

    return decide


POINT = Operation(
    path="/v1/point",
    name="point",
    summary="The next point in a ball",
    request=PointRequest,
    reply=PointReply,
    plan=plan,
    example={"strategy": {"algorithm": "ball"}, "cumulative_gradient": [2.2, 1.9, -0.8], "round": 10},
)
