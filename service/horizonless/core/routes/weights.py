"""POST /v1/weights."""

from typing import Annotated, NotRequired, cast

from pydantic import Field

from horizonless.common.errors import Refusal
from horizonless.common.fields import StrategyEcho, check_strategy
from horizonless.common.loss_range import LossRange
from horizonless.common.models import WHOLE, Model, RangeEnds, Seed
from horizonless.common.names import Shaped, shaped_like
from horizonless.common.operation import Job, Operation
from horizonless.core.routes.decisions import Decision, Game, Stack, decision, game_cost, stack_games
from horizonless.core.strategies import AnyWeightsStrategy, SampledStrategy


class Estimate(Model):
    """Sample as the paper does, in place of the exact answer. For `minimax` and `fpl`."""

    draws: Annotated[int, Field(ge=1, le=10**9), WHOLE] = 10_000
    """How many random playouts to average."""
    seed: Seed = 0
    """Seeds the playouts, so that the reply repeats."""


class WeightsRequest(Game):
    """Weights for the next round, from each action's cumulative loss, with a horizon or with your own loss."""

    strategy: Annotated[AnyWeightsStrategy, Field(discriminator="algorithm")]
    loss_range: RangeEnds = Field(default_factory=lambda: [0.0, 1.0])
    """The least and the most that an action can lose in one round. Default: [0, 1]. `scale_free` needs none."""
    estimate: Estimate | None = None


class WeightsReply(Decision):
    strategy: StrategyEcho
    round: int
    standard_error: NotRequired[Shaped]
    """With `estimate`: the standard error of each probability, √(variance / draws + 1 / draws²)."""


def plan(request: WeightsRequest) -> Job[WeightsReply]:
    strategy = request.strategy
    check_strategy(strategy)
    stack = stack_games(strategy, LossRange.checked(request.loss_range), [request])
    if request.estimate is not None:
        return _plan_estimate(request, request.estimate, stack)
    return Job(
        stack.cost() + game_cost(request),
        strategy.cheaper,
        lambda: _reply(request, stack.decide()[0]),
    )


def _plan_estimate(request: WeightsRequest, estimate: Estimate, stack: Stack) -> Job[WeightsReply]:
    """The job for a caller that asks for a sampled `estimate`, in place of the exact answer."""
    strategy = request.strategy
    losses = stack.losses[0]
    if not isinstance(strategy, SampledStrategy):
        raise Refusal(
            "inconsistent_request",
            f"{strategy.algorithm} has no sampling method. Leave estimate out, and the answer is exact.",
            "/estimate",
        )

    def run() -> WeightsReply:
        mean, error = strategy.estimate(losses, request.round, estimate.draws, estimate.seed)
        reply = _reply(request, mean.tolist())
        reply["standard_error"] = shaped_like(request.cumulative_losses, error.tolist())
        return reply

    seconds = strategy.estimate_cost(len(losses), estimate.draws) + 2 * game_cost(request)
    return Job(seconds, "Ask for fewer draws in estimate, or send fewer actions.", run)


def _reply(request: WeightsRequest, probabilities: list[float]) -> WeightsReply:
    echo = {"strategy": request.strategy.model_dump(), "round": request.round}
    return cast(WeightsReply, echo | decision(request, probabilities))


WEIGHTS = Operation(
    path="/v1/weights",
    name="weights",
    summary="Weights for the next round",
    request=WeightsRequest,
    reply=WeightsReply,
    plan=plan,
    example={
        "strategy": {"algorithm": "minimax", "horizon": {"type": "power_law", "d": 2.35}},
        "cumulative_losses": {"a": 2, "b": 7},
        "round": 10,
    },
)
