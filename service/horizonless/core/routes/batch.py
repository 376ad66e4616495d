"""POST /v1/weights/batch."""

from collections import defaultdict
from typing import Annotated

from pydantic import Field

from horizonless.common.errors import Refusal
from horizonless.common.fields import StrategyEcho, check_strategy
from horizonless.common.loss_range import LossRange
from horizonless.common.models import Items, Model, RangeEnds
from horizonless.common.operation import Job, Operation, Reply
from horizonless.core import costs
from horizonless.core.routes.decisions import Decision, Game, Stack, decision, game_cost, stack_games
from horizonless.core.strategies import AnyWeightsStrategy


class BatchRequest(Model):
    """Many games under one strategy. They may differ in size and round; one bad game refuses them all."""

    strategy: Annotated[AnyWeightsStrategy, Field(discriminator="algorithm")]
    games: Items[Game]
    loss_range: RangeEnds = Field(default_factory=lambda: [0.0, 1.0])
    """The least and the most that an action can lose in one round. Default: [0, 1]. `scale_free` needs none."""


class BatchReply(Reply):
    strategy: StrategyEcho
    results: list[Decision]
    """One for each game, in order."""


def plan(request: BatchRequest) -> Job[BatchReply]:
    strategy = request.strategy
    games = request.games
    check_strategy(strategy)
    stacks = _stacks_by_size(request)

    def run() -> BatchReply:
        decided: dict[int, list[float]] = {}
        for indices, stack in stacks:
            decided.update(zip(indices, stack.decide(), strict=True))
        results = [decision(game, decided[index]) for index, game in enumerate(games)]
        return {"strategy": strategy.model_dump(), "results": results}

    seconds = costs.batch(len(games), len(stacks)) + sum(map(game_cost, games))
    seconds += sum(stack.cost() for _, stack in stacks)
    return Job(seconds, f"Split the batch. If one game is too much for /v1/weights: {strategy.cheaper}", run)


def _stacks_by_size(request: BatchRequest) -> list[tuple[list[int], Stack]]:
    """Groups the games that can be decided in one call, and gives each group's indices with its checked stack.

    If any game is bad, the refusal is that of the first in the request.
    """
    loss_range = LossRange.checked(request.loss_range)
    by_size = defaultdict(list)
    for index, game in enumerate(request.games):
        by_size[len(game.cumulative_losses), game.prior is None].append(index)
    stacks = []
    faults = {}
    for indices in by_size.values():
        # A stack's checks run one after another, so the games before a bad one may hide another.
        while indices:
            try:
                stack = stack_games(request.strategy, loss_range, [request.games[index] for index in indices])
            except Refusal as refusal:
                row = refusal.row or 0
                faults[indices[row]] = refusal
                indices = indices[:row]
            else:
                stacks.append((indices, stack))
                break
    if faults:
        index, first = min(faults.items())
        raise Refusal(first.code, f"Game {index}: {first.detail}", f"/games/{index}{first.field}")
    return stacks


BATCH = Operation(
    path="/v1/weights/batch",
    name="weights_batch",
    summary="Weights for many games",
    request=BatchRequest,
    reply=BatchReply,
    plan=plan,
    example={
        "strategy": {"algorithm": "exp_weights"},
        "games": [
            {"cumulative_losses": [2, 7, 4], "round": 10},
            {"cumulative_losses": {"a": 40, "b": 38.5}, "round": 101, "seed": 7},
        ],
    },
)
