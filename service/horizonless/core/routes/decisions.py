"""From games on the wire to stacks that a strategy can decide, and back."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, greatest
from horizonless.common.costs import hashes_cost, numbers_cost
from horizonless.common.draws import Drawn, check_key, check_sticky, draw, sticky_draw
from horizonless.common.errors import COMPUTING_OWN_LOSS, Refusal, quote, quote_few
from horizonless.common.fields import NameOrPosition, PerAction
from horizonless.common.loss_range import UNIT, LossRange
from horizonless.common.models import FAIL_FAST, LIST, OBJECT, OTHER, Items, Model, Positive, Round, Seed, by_shape
from horizonless.common.names import Shaped, in_order, ordered, shaped_like
from horizonless.core.horizons.base import horizon_passed
from horizonless.core.routes.checks import needs_own_loss, only_for_scale_free
from horizonless.core.strategies import Decider, ScaleFree, Strategy, with_prior

OwnLoss = Annotated[
    Annotated[float, OTHER] | Annotated[Items[float], LIST] | Annotated[dict[str, float], FAIL_FAST, OBJECT],
    by_shape("a number, or one for each action"),
]


class Game(Model):
    cumulative_losses: PerAction[float]
    """Each action's total loss over the `round` − 1 rounds already played, less any that `delay` allows for."""
    round: Round
    """The round about to be played, from 1. For `scale_free` it only numbers the draws."""
    own_loss: OwnLoss | None = None
    """For `scale_free`, which needs it: your probabilities times the losses, summed over the same rounds.

    It is one number, or one for each action in the shape of `cumulative_losses`, over the rounds in which that action
    was present. It is that sum even if you drew one action.
    """
    available: Items[NameOrPosition] | None = None
    """For `scale_free`: the names, or positions, of the actions to weigh in this round. The others get 0."""
    seed: Seed | None = None
    """Also draw an action. One seed serves a whole game; games that share a seed draw in step."""
    key: str | None = None
    """Beside `seed`, such as the id of a request: each key gets a draw of its own in this round."""
    sticky: bool = False
    """Beside `seed`: keep the action drawn from round to round, as far as the probabilities allow. It needs names."""
    prior: PerAction[Positive] | None = None
    """For `exp_weights` and `scale_free`: each action's weight before any loss, in any units.

    It has the shape of `cumulative_losses`.
    """


class Decision(Drawn):
    probabilities: Shaped
    """Each action's weight, in the shape of `cumulative_losses`."""


class Stack(NamedTuple):
    """Games of one size, checked and scaled. All have a prior, or none has."""

    player: Decider
    losses: Floats
    rounds: Floats

    def cost(self) -> float:
        return math.fsum(self.player.cost(self.losses.shape[1], self.rounds).tolist())

    def decide(self) -> list[list[float]]:
        return self.player.decide(self.losses, self.rounds).tolist()


def stack_games(strategy: Strategy | ScaleFree, loss_range: LossRange, games: Sequence[Game]) -> Stack:
    """A refusal has the `row` of the game at fault, and a `field` within that game."""
    if isinstance(strategy, ScaleFree):
        stack = _stack_with_own_losses(strategy, games)
    else:
        stack = _stack_in_range(strategy, loss_range, games)
    for row, game in enumerate(games):
        if game.key is not None or game.sticky:
            _check_draw(game, row)
    return stack


def _stack_in_range(strategy: Strategy, loss_range: LossRange, games: Sequence[Game]) -> Stack:
    """The stack for a strategy whose losses lie in a known range, with the losses scaled to [0, 1] a round."""
    for row, game in enumerate(games):
        if game.own_loss is not None:
            raise only_for_scale_free("own_loss", strategy.algorithm, row)
        if game.available is not None:
            raise only_for_scale_free("available", strategy.algorithm, row)
    rows = [in_order(game.cumulative_losses) for game in games]
    losses = np.array(rows)
    rounds = np.array([game.round for game in games], dtype=float)
    # Most requests need no scaling or clipping, which plain Python sees sooner than numpy in one game.
    if len(rows) == 1:
        fits = loss_range == UNIT and min(rows[0]) >= 0 and max(rows[0]) <= games[0].round - 1
    else:
        fits = loss_range == UNIT and losses.min() >= 0 and bool((losses <= rounds[:, None] - 1).all())
    scaled = scaled_losses(strategy, None if fits else loss_range, losses, rounds)
    priors = _priors(games)
    return Stack(strategy if priors is None else with_prior(strategy, priors), scaled, rounds)


def _stack_with_own_losses(strategy: ScaleFree, games: Sequence[Game]) -> Stack:
    """The stack for `scale_free`, whose player holds the caller's own losses."""
    own_losses = np.array([_own_losses(game, row) for row, game in enumerate(games)])
    available = None
    if any(game.available is not None for game in games):
        available = np.array([_availability(game, row) for row, game in enumerate(games)])
    player = strategy.player(own_losses, _priors(games), available)
    losses = np.array([in_order(game.cumulative_losses) for game in games])
    return Stack(player, losses, np.array([game.round for game in games], dtype=float))


def scaled_losses(strategy: Strategy, loss_range: LossRange | None, losses: Floats, rounds: Floats) -> Floats:
    """Checked, and scaled unless there is no `loss_range`."""
    try:
        strategy.check_actions(losses.shape[1])
        if greatest(rounds) > (last := strategy.last_round):
            row = int(np.argmax(rounds > last))
            raise horizon_passed(rounds[row], last, "/round", row)
        scaled = losses if loss_range is None else loss_range.scale_cumulative(losses, rounds, strategy.missing_rounds)
        strategy.check(scaled, rounds)
    except Refusal as refusal:
        refusal.field = refusal.field or "/cumulative_losses"
        raise
    return scaled


def _priors(games: Sequence[Game]) -> Floats | None:
    if games[0].prior is None:
        return None
    return np.array([_like_the_losses(game, "prior", row) for row, game in enumerate(games)])


def _own_losses(game: Game, row: int) -> list[float]:
    if game.own_loss is None:
        raise needs_own_loss(row)
    if isinstance(game.own_loss, list | dict):
        return _like_the_losses(game, "own_loss", row, COMPUTING_OWN_LOSS)
    return [game.own_loss] * len(game.cumulative_losses)


def _like_the_losses(game: Game, field: str, row: int, remedy: str = "") -> list[float]:
    """A field that has a value for each action, in the actions' order."""
    values = getattr(game, field)
    losses = game.cumulative_losses
    if type(values) is not type(losses) or (isinstance(values, list) and len(values) != len(losses)):
        fault = "must have the shape of cumulative_losses: a list as long, or an object with the same names"
    elif isinstance(values, dict) and (odd_names := set(values) ^ set(map(str, losses))):
        fault = f"must have the same names as cumulative_losses, and only one has {quote_few(ordered(odd_names))}"
    else:
        return in_order(values)
    raise Refusal("inconsistent_request", f"{field} {fault}. {remedy}".strip(), f"/{field}", row=row)


def _availability(game: Game, row: int) -> list[bool]:
    """Whether each action is available, in the actions' order."""
    losses = game.cumulative_losses
    if game.available is None:
        return [True] * len(losses)
    if not game.available:
        detail = "available is empty, so there is nothing to weigh. List at least one action, or skip this round."
        raise Refusal("inconsistent_request", detail, "/available", row=row)
    actions = ordered(losses) if isinstance(losses, dict) else range(len(losses))
    chosen = set(game.available)
    if unknown := chosen.difference(actions):
        place, action = next((place, action) for place, action in enumerate(game.available) if action in unknown)
        shown = quote(action) if isinstance(action, str) else "a position"
        detail = (
            f"available holds {shown}, which cumulative_losses does not have. Send names beside an object, and "
            "positions from 0 beside a list. For a new action, send a cumulative loss of 0 and an own_loss of 0."
        )
        raise Refusal("inconsistent_request", detail, f"/available/{place}", row=row)
    return [action in chosen for action in actions]


def _check_draw(game: Game, row: int) -> None:
    check_key(game.seed, game.key, row)
    if game.sticky:
        if game.seed is None:
            detail = "sticky says how to draw an action, which needs a seed. Send one too."
            raise Refusal("inconsistent_request", detail, "/sticky", row=row)
        check_sticky(isinstance(game.cumulative_losses, dict), "cumulative_losses", row)


def wire_cost(values: Shaped) -> float:
    return numbers_cost(len(values), named=isinstance(values, dict))


def game_cost(game: Game) -> float:
    """Reading and writing its numbers, and its draw."""
    seconds = wire_cost(game.cumulative_losses)
    return seconds + hashes_cost(len(game.cumulative_losses)) if game.sticky else seconds


def decision(game: Game, probabilities: list[float]) -> Decision:
    shaped = shaped_like(game.cumulative_losses, probabilities)
    if game.seed is None:
        return {"probabilities": shaped}
    if game.sticky:
        return {"probabilities": shaped, **sticky_draw(shaped, game.seed, game.key)}
    return {"probabilities": shaped, **draw(shaped, game.seed, game.round, game.key)}
