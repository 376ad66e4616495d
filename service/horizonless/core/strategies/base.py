"""What every strategy offers.

A strategy works on a stack of games: `losses` (games × actions) scaled so that one round's loss lies in
[0, 1], and `rounds`, the round that each game is about to play. Names, ranges and seeds are handled
outside it.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Protocol

import numpy as np
from numpy.random import PCG64, RandomState
from pydantic import AfterValidator, Field

from horizonless.common.algorithm import Algorithm
from horizonless.common.arrays import Floats, chunks, normalised
from horizonless.common.models import MAX_ROUND
from horizonless.core import costs
from horizonless.core.horizons import Horizon, PowerLaw

# Wide enough for the defaults as d nears 3/2, and narrow enough that nothing overflows.
Tuning = Annotated[float, Field(ge=1e-30, le=1e30)]

# Lifts a bound above the error of the quadrature in it.
QUADRATURE_MARGIN = 1 + 1e-8
# Lifts a bound, and a limit on a state, above the rounding in them.
ROUNDING_MARGIN = 1 + 1e-9


def with_default_d(d: float) -> AfterValidator:
    """Marks a horizon field whose power law takes this `d` unless it is given one."""
    default = PowerLaw(d=d)
    return AfterValidator(lambda horizon: default if getattr(horizon, "d", d) is None else horizon)


def power_law_d(fields: dict[str, Any]) -> float | None:
    """The exponent among a strategy's validated fields, if its horizon is a power law."""
    horizon: Horizon | None = fields.get("horizon")
    return horizon.exponent if isinstance(horizon, PowerLaw) else None


@dataclass(frozen=True)
class Bound:
    """A limit on regret, or None, and in sentences what it rests on or why there is none."""

    value: float | None
    assumptions: tuple[str, ...]

    def in_units(self, scale: float, *assumptions: str) -> "Bound":
        """The bound for losses `scale` times as large, led by the assumptions that every bound shares."""
        return self if self.value is None else Bound(self.value * scale, assumptions + self.assumptions)


FOR_THE_LEAST_PRIOR = "It is for the action with the least prior, and so for all."
ONE_ACTION = Bound(0.0, ("With one action there is nothing to regret.",))


class Decider(Protocol):
    """What a route or an audit needs of a strategy. `Strategy` says what each means."""

    symmetric: ClassVar[bool]
    shift_invariant: ClassVar[bool]

    def cost(self, actions: int, rounds: Floats) -> Floats: ...

    def decide(self, losses: Floats, rounds: Floats) -> Floats: ...


class Player(Decider, Protocol):
    """A strategy, or one with a prior."""

    def bound(self, actions: int, rounds: int, best_loss: float) -> Bound: ...


class OverHorizon(Algorithm):
    """An algorithm that may have a `horizon` field, and then takes its limits and checks from that."""

    @property
    def _horizon(self) -> Horizon | None:
        return self.__dict__.get("horizon")

    @property
    def last_round(self) -> float:
        horizon = self._horizon
        return MAX_ROUND if horizon is None else min(horizon.last, MAX_ROUND)

    def check_parameters(self) -> None:
        if (horizon := self._horizon) is not None:
            horizon.check()

    def bound_cost(self, rounds: int) -> float:
        return 0.0 if self._horizon is None else self._horizon.bound_cost(rounds)


class Strategy(OverHorizon):
    # Whether reordering the actions only reorders the decision.
    symmetric: ClassVar[bool] = True
    # Whether adding the same loss to every action leaves the decision as it was.
    shift_invariant: ClassVar[bool] = True
    # What to tell a caller whose decision would cost too much.
    cheaper: ClassVar[str] = "Send fewer actions, or a horizon that costs less, such as fixed."

    @property
    def missing_rounds(self) -> int:
        """The most earlier rounds that its cumulative losses may lack."""
        return 0

    def check(self, losses: Floats, rounds: Floats) -> None:
        """Refuse cumulative losses that the strategy does not play, setting the refusal's `row`."""

    def checked_round_losses(self, losses: Floats) -> Floats:
        """Losses of single rounds, less any rounding error. Refuses those that would void the bound."""
        return losses

    @abstractmethod
    def cost(self, actions: int, rounds: Floats) -> Floats:
        """Seconds of arithmetic for each game's decision: its counts of work, at the rates of costs.py."""

    def decide(self, losses: Floats, rounds: Floats) -> Floats:
        """A probability vector for each game. The input must have passed the checks."""
        if losses.shape[1] == 1:
            return np.ones_like(losses)
        # Quadrature can leave a chance of nothing a hair below 0.
        return normalised(np.maximum(self._decide(losses, rounds), 0))

    def bound(self, actions: int, rounds: int, best_loss: float) -> Bound:
        """The most regret that `rounds` rounds can bring, if the best action loses at most `best_loss`."""
        if actions == 1:
            return ONE_ACTION
        return self._bound(actions, rounds, best_loss)

    @abstractmethod
    def _decide(self, losses: Floats, rounds: Floats) -> Floats: ...

    @abstractmethod
    def _bound(self, actions: int, rounds: int, best_loss: float) -> Bound: ...


class SampledStrategy(Strategy):
    """A strategy that the paper plays by sampling."""

    cheaper: ClassVar[str] = (
        'Add "estimate": {"draws": 1000, "seed": 0} for a sampled answer with its standard error, '
        "or send fewer actions or a narrower horizon."
    )

    @abstractmethod
    def playouts(self, losses: Floats, round: int, draws: int, random: RandomState) -> Floats:
        """`draws` random probability vectors for one game, whose mean is the exact decision."""

    def estimate_cost(self, actions: int, draws: int) -> float:
        return costs.playouts(draws, actions, chunks=1 + draws * actions / _ESTIMATE_CELLS)

    def estimate(self, losses: Floats, round: int, draws: int, seed: int) -> tuple[Floats, Floats]:
        """The mean of `draws` playouts, and its standard error."""
        if len(losses) == 1:
            return np.ones(1), np.zeros(1)
        # numpy promises RandomState's streams for good, and not Generator's.
        random = RandomState(PCG64(seed))
        total, squares = np.zeros((2, len(losses)))
        for chunk in chunks(draws, len(losses), _ESTIMATE_CELLS):
            sample = self.playouts(losses, round, len(range(draws)[chunk]), random)
            total += sample.sum(axis=0)
            squares += (sample**2).sum(axis=0)
        mean = normalised(total)
        variance = np.maximum(squares / draws - mean**2, 0)
        # The added term is one unseen playout: an action that never won is not known to have no chance.
        return mean, np.sqrt(variance / draws + 1 / draws**2)


# Playouts are drawn this many cells at a time. Changing it changes seeded estimates.
_ESTIMATE_CELLS = 1 << 20
