"""`auto`, `ml_poly` and `adahedge`, which need no loss range and no horizon.

Each is a model that a request names, and says which members it has. One update rule plays any such ensemble, through
kernels/ensemble.py, which is imported on first use.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from horizonless.common.algorithm import Algorithm
from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.schedule import Schedule
from horizonless.learners import costs, event_schedule
from horizonless.learners.algorithms.update_rule import Mixture, PlaySettings, Statistics, UpdateResult
from horizonless.learners.expert_index import rearranged
from horizonless.learners.kernels.shared import (
    VANISHING,
    EventSchedule,
    Observed,
    Predictions,
)
from horizonless.learners.rounds import finite, overflow

if TYPE_CHECKING:
    # It imports numba, which is slow to load. So it is imported at run time only once an ensemble needs its sums.
    from horizonless.learners.kernels.ensemble_sums import EnsembleSums

Forget = Annotated[
    float,
    Field(
        ge=0,
        lt=1,
        description="For a learner: the share of the past to drop before each update. Above 0 it voids any bound.",
    ),
]


class Members(NamedTuple):
    """The members of an ensemble: the `forget` of each copy of ml_poly, and of each copy of adahedge.

    If there are several, the plain average joins them, and one more ml_poly, the *top*, mixes them all.
    """

    ml_poly: tuple[float, ...] = ()
    adahedge: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        """The number of members, with the plain average if it joins."""
        learners = len(self.ml_poly) + len(self.adahedge)
        return learners + 1 if learners > 1 else learners


class Adaptive(Algorithm):
    @property
    @abstractmethod
    def members(self) -> Members: ...


class Auto(Adaptive):
    """Nothing to tune: ml_poly over an ensemble of long and short memories. Chosen empirically; no bound."""

    source: ClassVar[str] = "An ensemble of ml_poly, adahedge and the plain average, combined by ml_poly"

    algorithm: Literal["auto"] = "auto"

    @property
    def members(self) -> Members:
        # States and tickets hold numbers for each of these, so another ensemble needs other versions of both.
        return Members(ml_poly=(0.0, 0.01, 0.1), adahedge=(0.0, 0.1))


class MlPoly(Adaptive):
    """Weights in proportion to each expert's positive regret, in any units. Strong on forecasts; no bound."""

    source: ClassVar[str] = "Gaillard, Stoltz and van Erven (2014), with the scale-free rate of opera"

    algorithm: Literal["ml_poly"] = "ml_poly"
    forget: Forget = 0.0

    @property
    def members(self) -> Members:
        return Members(ml_poly=(self.forget,))


class AdaHedge(Adaptive):
    """Exponential weights that tune their own rate, in any units, with a regret bound from the data seen."""

    source: ClassVar[str] = "de Rooij, van Erven, Grünwald and Koolen (2014)"

    algorithm: Literal["adahedge"] = "adahedge"
    forget: Forget = 0.0

    @property
    def members(self) -> Members:
        return Members(adahedge=(self.forget,))


@dataclass(frozen=True)
class EnsembleRule:
    """The `UpdateRule` of an ensemble. Its sums have the parts `ml_poly`, `adahedge` and `top`, if it uses them."""

    members: Members

    learns_as_played: ClassVar[bool] = False

    @property
    def size(self) -> int:
        return self.members.size

    @property
    def has_a_bound(self) -> bool:
        """Only a lone adahedge that forgets nothing has a proven bound."""
        return self.members == Members(adahedge=(0.0,))

    def blank(self, experts: int) -> Statistics:
        return {part: arrays for part, arrays in self._zeros(experts).items() if len(arrays["regrets"])}

    def rearranged(self, sums: Statistics, places: Ints) -> Statistics:
        """Only arrays with a column for each expert change. The top's columns are the members."""
        return {
            part: {
                name: rearranged(array, places) if array.ndim == 2 and part != "top" else array
                for name, array in arrays.items()
            }
            for part, arrays in sums.items()
        }

    def check(self, sums: Statistics, round: int) -> None:
        """Sums that overflow as they are turned into weights are refused."""
        if experts := _expert_count(sums):
            self.mixture(sums, np.ones(experts, dtype=bool), round)

    def mixture(self, sums: Statistics, present: Flags, round: int) -> Mixture:
        from horizonless.learners.kernels.ensemble import predict

        mixture = Mixture(np.empty((self.size, len(present))), np.empty(self.size))
        predict(self._for_kernel(sums), present, *mixture)
        # Weights that are divided by an infinite total are all 0.
        if not (mixture.members.sum(axis=1) * mixture.shares.sum() > 0).all():
            raise overflow()
        return mixture

    def predictions(self, mixture: Mixture, values: Floats) -> Predictions:
        from horizonless.learners.kernels.ensemble import record

        predicted = self._no_predictions(values)
        record(*mixture, values, predicted)
        return predicted

    def play(self, sums: Statistics, observed: Observed, settings: PlaySettings) -> UpdateResult:
        """See `UpdateRule.play`. The members learn from their own weights, so `used` plays no part."""
        count = len(observed.values)
        predicted = self._no_predictions(observed.values)
        known, to_come = event_schedule.known_and_pending(settings.schedule, count, settings.pending)
        result = self._run(sums, observed, known, predicted)
        if settings.pending:
            # This fills in the rest of `predicted`. Its sums are dropped, since the learner stops before those rounds.
            rest = self._run(result.sums, observed, to_come, predicted)
            result = result._replace(outlier_actions=result.outlier_actions + rest.outlier_actions)
        settings.progress(count)
        return result

    def learn(self, sums: Statistics, observed: Observed, predicted: Predictions) -> UpdateResult:
        return self._run(sums, observed, event_schedule.for_one_predicted_row(), predicted)

    def bound(self, sums: Statistics, rounds: int, switches: int) -> float | None:
        """adahedge's bound is Δ + ln N / η. That is 2Δ, plus a trace from the kernel's floor under 1/η."""
        if switches or not self.has_a_bound:
            return None
        (regrets,) = sums["adahedge"]["regrets"]
        (gap,) = sums["adahedge"]["gap"]
        from_the_floor = VANISHING * math.log(len(regrets)) if regrets.any() else 0.0
        return 2 * float(gap) + from_the_floor

    def cost(self, experts: int, first_round: int, count: int, schedule: Schedule) -> float:
        return costs.ensemble_rounds(count + 1, experts, len(self.members.ml_poly), len(self.members.adahedge))

    def _run(self, sums: Statistics, observed: Observed, events: EventSchedule, predicted: Predictions) -> UpdateResult:
        """Runs the kernel on a copy of the sums, in the order of `events`. It also fills in `predicted`."""
        from horizonless.learners.kernels.ensemble import play

        sums = {part: {name: array.copy() for name, array in arrays.items()} for part, arrays in sums.items()}
        outlier_actions = np.zeros(len(observed.values), dtype=np.int64)
        if (row := play(self._for_kernel(sums), observed, events, predicted, outlier_actions)) >= 0:
            raise overflow(row)
        return UpdateResult(sums, finite(predicted.weights), outlier_actions)

    def _zeros(self, experts: int) -> Statistics:
        """The sums before any round. A part that this ensemble does not use has no copies."""
        from horizonless.learners.kernels.adahedge import HedgeSums
        from horizonless.learners.kernels.ml_poly import PolySums

        top_copies = 1 if self.size > 1 else 0
        return {
            "ml_poly": PolySums.blank(len(self.members.ml_poly), experts)._asdict(),
            "adahedge": HedgeSums.blank(len(self.members.adahedge), experts)._asdict(),
            "top": PolySums.blank(top_copies, self.size)._asdict(),
        }

    def _for_kernel(self, sums: Statistics) -> "EnsembleSums":
        """The same arrays in tuples, with empty ones for the parts that this ensemble lacks."""
        from horizonless.learners.kernels.adahedge import HedgeSums
        from horizonless.learners.kernels.ensemble_sums import EnsembleSums
        from horizonless.learners.kernels.ml_poly import PolySums

        parts = self._zeros(0) | sums
        return EnsembleSums(
            ml_poly=PolySums(**parts["ml_poly"]),
            adahedge=HedgeSums(**parts["adahedge"]),
            top=PolySums(**parts["top"]),
            decays=1 - np.array(self.members.ml_poly + self.members.adahedge),
        )

    def _no_predictions(self, values: Floats) -> Predictions:
        """Blank `Predictions` for as many rounds as `values` has, for a kernel to fill in."""
        by_member = (len(values), self.size)
        return Predictions(np.zeros(values.shape), np.zeros(by_member), np.zeros(by_member))


def _expert_count(sums: Statistics) -> int:
    """How many experts the sums are for. The first part is never the top, whose columns are members."""
    return int(next(iter(sums.values()))["regrets"].shape[1])
