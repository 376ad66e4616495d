"""POST /v1/games/audit."""

from typing import Annotated

import numpy as np
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from horizonless.common.costs import numbers_cost
from horizonless.common.errors import Refusal
from horizonless.common.fields import StrategyEcho
from horizonless.common.models import ActionCount, Items, Model, Positive, Round
from horizonless.common.operation import Job, Operation, Reply
from horizonless.core.games.auditor import Auditor
from horizonless.core.games.late_auditor import LateAuditor
from horizonless.core.games.loss_space import LossSpace
from horizonless.core.routes.checks import check_game, player_of
from horizonless.core.routes.loss_spaces import LossSpaceField, loss_space
from horizonless.core.strategies import AnyStrategy, ScaleFree, Strategy


class AuditRequest(Model):
    """A strategy's exact worst-case regret in a small game, and a sequence of losses that attains it.

    With a `delay`, the strategy sees each round's losses exactly that many rounds late.
    """

    # `scale_free` is read only so that its refusal can say why.
    strategy: Annotated[AnyStrategy | SkipJsonSchema[ScaleFree], Field(discriminator="algorithm")]
    actions: ActionCount
    rounds: Round
    """How many rounds are played."""
    loss_space: LossSpaceField
    prior: Annotated[Items[Positive], Field(min_length=1)] | None = None
    """For `exp_weights`: each action's weight before any loss, in any units."""


class AuditReply(Reply):
    strategy: StrategyEcho
    worst_regret: float
    """The largest regret after the last round, over every sequence from the loss space."""
    losses: list[list[float]]
    """A sequence that attains it: one loss vector a round."""
    regret_bound: float | None
    """What /v1/guarantee promises for this game; null where no theorem applies."""


def plan(request: AuditRequest) -> Job[AuditReply]:
    strategy = request.strategy
    actions = request.actions
    rounds = request.rounds
    if isinstance(strategy, ScaleFree):
        detail = (
            "The play of scale_free depends on the order of the losses, so an audit cannot search its states. "
            "/v1/guarantee gives its bound, and /v1/replay its regret on losses of your own."
        )
        raise Refusal("unsupported", detail, "/strategy")
    check_game(strategy, actions, rounds)
    space = loss_space(request.loss_space, actions)
    _check_space(strategy, space)
    player = player_of(strategy, request.prior, actions)
    delay = strategy.missing_rounds
    auditor = LateAuditor(space, player, rounds, delay) if delay else Auditor(space, player, rounds)

    def run() -> AuditReply:
        worst_regret, losses = auditor.audit()
        return {
            "strategy": strategy.model_dump(),
            "worst_regret": worst_regret,
            "losses": losses.tolist(),
            "regret_bound": player.bound(actions, rounds, best_loss=rounds).value,
        }

    seconds = auditor.cost() + strategy.bound_cost(rounds) + numbers_cost(rounds * actions)
    return Job(
        seconds,
        f"Send fewer rounds or actions, a smaller loss_space{', a shorter delay' if delay else ''} or a narrower "
        "horizon. "
        "/v1/guarantee has no such limit.",
        run,
    )


def _check_space(strategy: Strategy, space: LossSpace) -> None:
    sample = space.sample()
    try:
        if not np.array_equal(strategy.checked_round_losses(sample), sample):
            raise Refusal("unsupported", f"{strategy.algorithm} needs these losses to be exactly 0 or 1.")
    except Refusal as refusal:
        raise Refusal("unsupported", f"{refusal.detail} Or audit it on 'basis'.", "/loss_space") from None


AUDIT = Operation(
    path="/v1/games/audit",
    name="audit",
    summary="A strategy's exact worst case",
    request=AuditRequest,
    reply=AuditReply,
    plan=plan,
    is_long=True,
    example={"strategy": {"algorithm": "anytime_two"}, "actions": 2, "rounds": 6, "loss_space": "binary"},
)
