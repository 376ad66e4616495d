"""POST /v1/guarantee."""

from typing import Annotated

import numpy as np
from pydantic import Field

from horizonless.common.errors import Refusal
from horizonless.common.fields import PerAction, StrategyEcho
from horizonless.common.loss_range import LossRange
from horizonless.common.models import MAX_ROUND, WHOLE, Count, Model, Positive, RangeEnds, Round
from horizonless.common.operation import Job, Operation, Reply
from horizonless.core.routes.checks import Length, check_game, checked_prior, player_of
from horizonless.core.strategies import AnyWeightsStrategy, Ball, Bound, ScaleFree, Strategy
from horizonless.core.strategies.fixed_share import FixedShare
from horizonless.core.strategies.priors import no_prior


class GuaranteeRequest(Model):
    """The most regret that a strategy can have after a number of rounds, and what that rests on."""

    strategy: Annotated[AnyWeightsStrategy | FixedShare | Ball, Field(discriminator="algorithm")]
    actions: Annotated[int, Field(ge=1, le=MAX_ROUND), WHOLE]
    """The number of actions, or for a ball the dimension."""
    rounds: Round
    """How many rounds are played."""
    loss_range: RangeEnds = Field(default_factory=lambda: [0.0, 1.0])
    """The least and the most that an action can lose in one round. Default: [0, 1]. Not for a ball."""
    best_loss: float | None = None
    """For `first_order`: the most that the best action loses in all. Default: the worst case."""
    prior: PerAction[Positive] | None = None
    """For `exp_weights` and `scale_free`: each action's weight before any loss, in any units."""
    switches: Count = 0
    """For `fixed_share`: the bound is against the best sequence of actions that changes at most so often."""
    # These two have no default in the schema, since a generated client would send it with every request.
    radius: Length | None = None
    """For a ball: its radius. Default: 1. If this or `gradient_bound` is sent, `scale_free` plays in a ball."""
    gradient_bound: Length | None = None
    """For a ball: the greatest Euclidean norm of one round's loss vector. Default: 1."""

    @property
    def is_in_a_ball(self) -> bool:
        if isinstance(self.strategy, ScaleFree):
            return self.radius is not None or self.gradient_bound is not None
        return isinstance(self.strategy, Ball)


class GuaranteeReply(Reply):
    strategy: StrategyEcho
    regret_bound: float | None
    """Null where no theorem applies."""
    assumptions: list[str]
    """What the bound rests on, or why there is none."""


def plan(request: GuaranteeRequest) -> Job[GuaranteeReply]:
    strategy = request.strategy
    check_game(strategy, request.actions, request.rounds)
    loss_range = LossRange.checked(request.loss_range)
    _check_units(request)
    best_loss = _scaled_best_loss(request, loss_range)
    if request.switches and not isinstance(strategy, FixedShare):
        detail = f"{strategy.algorithm} has a bound only against one action. Leave switches out, or use fixed_share."
        raise Refusal("inconsistent_request", detail, "/switches")
    if request.prior is not None and (request.is_in_a_ball or isinstance(strategy, FixedShare)):
        raise no_prior("A ball" if request.is_in_a_ball else strategy.algorithm)

    def run() -> GuaranteeReply:
        bound = _unit_bound(request, best_loss)
        bound = _in_ball(bound, request) if request.is_in_a_ball else _over_actions(bound, request, loss_range)
        return {
            "strategy": strategy.model_dump(),
            "regret_bound": bound.value,
            "assumptions": list(bound.assumptions),
        }

    return Job(strategy.bound_cost(request.rounds), "Send a table with fewer entries.", run)


def _unit_bound(request: GuaranteeRequest, best_loss: float) -> Bound:
    """For losses in [0, 1], or for the unit ball and gradients of norm at most 1."""
    strategy = request.strategy
    actions = request.actions
    rounds = request.rounds
    if isinstance(strategy, Ball):
        return strategy.bound(rounds)
    if isinstance(strategy, FixedShare):
        return strategy.bound(actions, rounds, request.switches)
    if not isinstance(strategy, ScaleFree):
        return player_of(strategy, request.prior, actions).bound(actions, rounds, best_loss)
    if request.is_in_a_ball:
        return strategy.bound_in_ball(rounds)
    return strategy.bound(actions, rounds, None if request.prior is None else checked_prior(request.prior, actions))


def _check_units(request: GuaranteeRequest) -> None:
    """A scale that was sent and then ignored would make the bound look smaller than it is."""
    if request.is_in_a_ball:
        ignored = {"loss_range": request.loss_range != [0, 1]}
        remedy = "does not apply to a ball. Scale its bound with radius and gradient_bound."
    else:
        ignored = {"radius": request.radius not in (None, 1), "gradient_bound": request.gradient_bound not in (None, 1)}
        remedy = f"does not apply to {request.strategy.algorithm}. Scale its bound with loss_range."
    for field, changed in ignored.items():
        if changed:
            raise Refusal("inconsistent_request", f"{field} {remedy}", f"/{field}")


def _scaled_best_loss(request: GuaranteeRequest, loss_range: LossRange) -> float:
    if request.best_loss is None:
        return request.rounds
    total = np.array([[request.best_loss]])
    if loss_range.first_outside(total, request.rounds) is not None:
        raise Refusal(
            "impossible_state",
            f"After {request.rounds} rounds a total loss lies in [{loss_range.low * request.rounds:.10g}, "
            f"{loss_range.high * request.rounds:.10g}]. Send a best_loss in there, or another loss_range.",
            "/best_loss",
        )
    return float(loss_range.scale(total, request.rounds)[0, 0])


def _over_actions(bound: Bound, request: GuaranteeRequest, loss_range: LossRange) -> Bound:
    """The bound in the caller's units of loss, with the assumptions of a game over actions."""
    delay = request.strategy.missing_rounds if isinstance(request.strategy, Strategy) else 0
    late = f" but at most {delay:,}, which are the same for every action" if delay else ""
    best = f"sequence of actions with at most {request.switches:,} switches" if request.switches else "action"
    if bound.value is not None and bound.value >= request.rounds:
        trivial = f"It is of no use here: no play at all can have a regret over {loss_range.width * request.rounds:g}."
        bound = Bound(bound.value, (*bound.assumptions, trivial))
    return bound.in_units(
        loss_range.width,
        f"Each action's loss in each round lies in [{loss_range.low:g}, {loss_range.high:g}]. "
        "An adversary may choose the losses after seeing the probabilities.",
        "Every round is played with the probabilities for that round, from the losses of all actions in all "
        f"rounds before it{late}.",
        "Regret is your mean loss, the sum of probabilities times losses, less the total loss of the best "
        f"{best}, after round {request.rounds}. If you draw one action a round, add "
        f"{loss_range.width:g}·√(rounds·ln(1/δ)/2), and the bound holds with chance 1 − δ. That is not so "
        "for sticky draws, which are not independent from round to round.",
    )


def _in_ball(bound: Bound, request: GuaranteeRequest) -> Bound:
    """The bound in the caller's units, with the assumptions of a game in a ball."""
    radius = request.radius or 1.0
    gradient_bound = request.gradient_bound or 1.0
    return bound.in_units(
        radius * gradient_bound,
        f"Losses are linear, and each round's gradient has Euclidean norm at most {gradient_bound:g}.",
        "Every round is played with the point for that round, from the gradients of all rounds before it.",
        f"Regret is against the best fixed point in the ball of radius {radius:g}, after round {request.rounds}.",
    )


GUARANTEE = Operation(
    path="/v1/guarantee",
    name="guarantee",
    summary="A regret bound in numbers",
    request=GuaranteeRequest,
    reply=GuaranteeReply,
    plan=plan,
    example={"strategy": {"algorithm": "exp_weights"}, "actions": 10, "rounds": 1000},
)
