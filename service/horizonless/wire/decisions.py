"""From games on the wire to stacks that a strategy can decide, and back."""

from collections.abc import Sequence
from operator import sub
from typing import NamedTuple

import numpy as np

from horizonless import prices
from horizonless.arrays import Floats
from horizonless.errors import Refusal
from horizonless.horizons.base import horizon_passed
from horizonless.loss_range import UNIT, LossRange
from horizonless.models import Model, Round, Seed
from horizonless.names import Shaped, in_order, shaped_like
from horizonless.strategies import Strategy
from horizonless.wire.draws import Drawn, draw
from horizonless.wire.fields import PerAction


class Game(Model):
    cumulative_losses: PerAction[float]
    """Each action's total loss over the `round` − 1 rounds already played."""
    round: Round
    """The round about to be played, from 1."""
    seed: Seed | None = None
    """Also draw an action. One seed serves a whole game; games that share a seed draw in step."""


class Decision(Drawn):
    probabilities: Shaped
    """Each action's weight, in the shape of `cumulative_losses`."""


class Stack(NamedTuple):
    """Games of one size, checked and scaled."""

    losses: Floats
    rounds: Floats


def stack_games(strategy: Strategy, loss_range: LossRange, games: Sequence[Game]) -> Stack:
    """A refusal has the `row` of the game at fault, and a `field` within that game."""
    rounds = [game.round for game in games]
    try:
        strategy.check_actions(len(games[0].cumulative_losses))
        if max(rounds) > (last := strategy.last_round):
            row = next(row for row, round in enumerate(rounds) if round > last)
            raise horizon_passed(rounds[row], last, "/round", row)
        round_array = np.array(rounds, dtype=float)
        rows = [in_order(game.cumulative_losses) for game in games]
        scaled = np.array(rows)
        # Most requests need no scaling or clipping, which plain Python sees sooner than numpy on short rows.
        if loss_range != UNIT or min(map(min, rows)) < 0 or max(map(sub, map(max, rows), rounds)) > -1:
            scaled = loss_range.scale_cumulative(scaled, round_array)
        strategy.check(scaled, round_array)
    except Refusal as refusal:
        refusal.field = refusal.field or "/cumulative_losses"
        raise
    return Stack(scaled, round_array)


def wire_cost(values: Shaped) -> float:
    return prices.numbers(len(values), named=isinstance(values, dict))


def decision(game: Game, probabilities: list[float]) -> Decision:
    shaped = shaped_like(game.cumulative_losses, probabilities)
    if game.seed is None:
        return {"probabilities": shaped}
    return {"probabilities": shaped, **draw(shaped, game.seed, game.round)}
