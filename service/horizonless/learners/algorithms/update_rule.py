"""What a learner asks of its algorithm. No function here changes the sums that it is given."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.schedule import Schedule
from horizonless.learners.kernels.shared import Observed, Predictions

# Named arrays for each part of an algorithm, with experts on the last axis. States store these names.
Statistics = dict[str, dict[str, Floats]]
# Called with the number of rows done since the last call.
Progress = Callable[[int], None]


class Mixture(NamedTuple):
    """One round's weights, before they are mixed. Only `auto` has more than one member."""

    # (members, experts)
    members: Floats
    # (members,)
    shares: Floats


class PlaySettings(NamedTuple):
    """How some rounds are played."""

    # When their outcomes become known.
    schedule: Schedule
    progress: Progress
    # How many of the last rounds have no outcome yet.
    pending: int
    # (rounds, experts): a row that is not NaN holds the weights that the caller really played.
    used: Floats | None


class UpdateResult(NamedTuple):
    sums: Statistics
    # (rounds, experts): the weights predicted.
    weights: Floats
    # (rounds,): ORDINARY, DAMPED or RESTARTED.
    outlier_actions: Ints


class UpdateRule(Protocol):
    @property
    def size(self) -> int:
        """How many members its `Mixture` has."""

    @property
    def has_a_bound(self) -> bool:
        """False if it can never have one."""

    @property
    def learns_as_played(self) -> bool:
        """Whether its sums hold the losses of the weights really played, and not those of a learner with no delay."""

    def blank(self, experts: int) -> Statistics:
        """The sums before any round."""

    def rearranged(self, sums: Statistics, places: Ints) -> Statistics:
        """The sums in which expert i has what expert `places[i]` had, or is new where that is −1."""

    def check(self, sums: Statistics, round: int) -> None:
        """Refuse stored sums that it cannot have reached."""

    def mixture(self, sums: Statistics, present: Flags, round: int) -> Mixture:
        """The weights for `round`, among the experts present."""

    def predictions(self, mixture: Mixture, values: Floats) -> Predictions:
        """The final weights under `mixture`, and its members' blends of one row of values if the rule needs them."""

    def play(self, sums: Statistics, observed: Observed, settings: PlaySettings) -> UpdateResult:
        """Predict every row, and learn all but the pending ones. A refusal has its `row`."""

    def learn(self, sums: Statistics, observed: Observed, predicted: Predictions) -> UpdateResult:
        """Learn one row that was predicted earlier."""

    def bound(self, sums: Statistics, rounds: int, switches: int) -> float | None:
        """The most regret so far against the best sequence with so many switches.

        Unless it `learns_as_played`, it assumes that no outcome came late, and that the experts never changed.
        """

    def cost(self, experts: int, first_round: int, count: int, schedule: Schedule) -> float:
        """Seconds to play `count` rounds, and to give the weights and the bound after them."""
