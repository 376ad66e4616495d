"""Typed values that a caller can put in a request: horizons, an estimate's settings, and the games of a batch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from horizonless_client.shared.values import Values, without_none


class Horizon:
    """A probability distribution of the game's last round, T."""

    type: ClassVar[str]

    def to_json(self) -> dict[str, Any]:
        return {"type": self.type, **without_none(vars(self))}


@dataclass(frozen=True)
class PowerLaw(Horizon):
    """Pr[T] ∝ T^−d, with 1.5 < d ≤ 20. Without `d`, the algorithm's default."""

    type: ClassVar[str] = "power_law"
    d: float | None = None


@dataclass(frozen=True)
class Fixed(Horizon):
    """The game ends at a known round."""

    type: ClassVar[str] = "fixed"
    rounds: int


@dataclass(frozen=True)
class Geometric(Horizon):
    """Each round is the last with chance 1/`mean`."""

    type: ClassVar[str] = "geometric"
    mean: float


@dataclass(frozen=True)
class Uniform(Horizon):
    """The game ends at any round from `low` to `high`."""

    type: ClassVar[str] = "uniform"
    low: int
    high: int


@dataclass(frozen=True)
class Table(Horizon):
    """Each possible last round with its weight, as a mapping or as pairs."""

    type: ClassVar[str] = "table"
    entries: Mapping[int, float] | Iterable[tuple[int, float]]

    def __post_init__(self) -> None:
        pairs = self.entries.items() if hasattr(self.entries, "items") else self.entries
        # The pairs are stored as a tuple, because an iterator would be used up by the first request.
        object.__setattr__(self, "entries", tuple(pairs))

    def to_json(self) -> dict[str, Any]:
        pairs: Iterable[Any] = self.entries
        return {"type": self.type, "entries": [{"rounds": rounds, "weight": weight} for rounds, weight in pairs]}


@dataclass(frozen=True)
class LastRound(Horizon):
    """Play each round as if it were the last."""

    type: ClassVar[str] = "last_round"


@dataclass(frozen=True)
class Estimate:
    """Ask `minimax` or `fpl` for the mean of random playouts, in place of the exact answer."""

    draws: int = 10_000
    seed: int = 0


@dataclass(frozen=True)
class Game:
    """One game of `weights_batch`. Its fields mean the same as the arguments of `Client.weights`."""

    cumulative_losses: Values
    round: int
    seed: int | None = None
    key: str | None = None
    prior: Values | None = None
    own_loss: float | Values | None = None
    available: Iterable[str | int] | None = None
    sticky: bool | None = None
