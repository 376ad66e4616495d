"""`scale_free` as a learner. It keeps the regrets, and the core's rule turns them into weights."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.schedule import Schedule
from horizonless.core.strategies import ScaleFree
from horizonless.core.strategies.scale_free import rule
from horizonless.core.strategies.scale_free.regulariser import Spreads, regret_bound
from horizonless.learners import costs
from horizonless.learners.algorithms.adaptive import Forget
from horizonless.learners.algorithms.update_rule import Mixture, PlaySettings, Statistics, UpdateResult
from horizonless.learners.expert_index import rearranged
from horizonless.learners.kernels.shared import NO_GRADIENT, Observed, Predictions
from horizonless.learners.rounds import finite, overflow_refused


class ScaleFreeLearner(ScaleFree):
    """For real losses, in any units, with no horizon and no range. Send `own_loss`, or let a learner keep the sums."""

    forget: Forget = 0.0


@dataclass(frozen=True)
class ScaleFreeRule:
    """The `UpdateRule` of `scale_free`. core/strategies/scale_free/ has the rule, and the terms of its bound.

    Its regrets are those of the weights really played, so it gives what /v1/weights would from a caller's own sums.
    """

    forget: float

    size: ClassVar[int] = 1
    learns_as_played: ClassVar[bool] = True

    @property
    def has_a_bound(self) -> bool:
        return not self.forget

    def blank(self, experts: int) -> Statistics:
        return _packed(np.zeros(experts), Spreads())

    def rearranged(self, sums: Statistics, places: Ints) -> Statistics:
        """The sums after experts have come or gone.

        The regulariser depends on the number of experts, so the bound starts again, from the present scale of the
        regrets.
        """
        regrets = rearranged(_unpacked(sums)[0], places)
        scale = rule.scale(regrets) if len(regrets) > 1 else 0.0
        finite(np.array([scale]))
        return _packed(regrets, Spreads(first_scale=scale))

    def check(self, sums: Statistics, round: int) -> None:
        """Any regrets are a state that the rule can play from, so there is nothing to refuse."""

    def mixture(self, sums: Statistics, present: Flags, round: int) -> Mixture:
        regrets = _unpacked(sums)[0][None]
        return Mixture(_weights_of_present(present, rule.play(regrets), regrets), np.ones(1))

    def predictions(self, mixture: Mixture, values: Floats) -> Predictions:
        with np.errstate(all="ignore"):
            blend, magnitude = _blend(mixture.members[0], values[0])
        return Predictions(mixture.members, np.array([[blend]]), np.array([[magnitude]]))

    def play(self, sums: Statistics, observed: Observed, settings: PlaySettings) -> UpdateResult:
        """See `UpdateRule.play`. It goes round by round, since each round's regrets depend on the weights played."""
        regrets, spreads = _unpacked(sums)
        count = len(observed.values)
        # Before each row: the regrets, and the rule's play over all the experts. Each is (rows, 1, experts).
        past_regrets, plays = np.empty((2, count, 1, len(regrets)))
        weights = np.zeros_like(observed.values)
        for row, known in enumerate(settings.schedule.known(count).tolist()):
            past_regrets[row] = regrets
            plays[row] = rule.play(past_regrets[row])
            if observed.eligible[row].any():
                weights[row] = _weights_of_present(observed.eligible[row], plays[known], past_regrets[known])
            if observed.scored[row]:
                played = weights[row]
                if settings.used is not None and not np.isnan(settings.used[row, 0]):
                    played = settings.used[row]
                with overflow_refused(row):
                    increments = _round_regrets(observed, row, *_blend(played, observed.values[row]))
                    regrets, spreads = self._after_round(regrets, spreads, increments, plays[row, 0])
            settings.progress(1)
        return UpdateResult(_packed(regrets, spreads), weights, np.zeros(count, dtype=np.int64))

    def learn(self, sums: Statistics, observed: Observed, predicted: Predictions) -> UpdateResult:
        regrets, spreads = _unpacked(sums)
        if observed.scored[0]:
            increments = _round_regrets(observed, 0, predicted.blends[0, 0], predicted.magnitudes[0, 0])
            regrets, spreads = self._after_round(regrets, spreads, increments, rule.play(regrets[None])[0])
        return UpdateResult(_packed(regrets, spreads), predicted.weights, np.zeros(1, dtype=np.int64))

    def bound(self, sums: Statistics, rounds: int, switches: int) -> float | None:
        if switches or not self.has_a_bound:
            return None
        regrets, spreads = _unpacked(sums)
        # A lone expert adds nothing to the regret that it had when the others left.
        return max(regrets.item(), 0.0) if len(regrets) == 1 else regret_bound(len(regrets), spreads)

    def cost(self, experts: int, first_round: int, count: int, schedule: Schedule) -> float:
        return costs.scale_free_rounds(count + 1, experts)

    def _after_round(
        self, regrets: Floats, spreads: Spreads, increments: Floats, play: Floats
    ) -> tuple[Floats, Spreads]:
        """The regrets and the spreads after one round, whose regrets are the `increments`.

        `play` is what the rule itself would play from `regrets`, whatever was really played.
        """
        spread = increments.max() - increments.min()
        # It is 0 for the rule's own play. Late or overridden weights may have done worse.
        excess = max(float(play @ increments), 0.0)
        spreads = Spreads(
            largest=max(spreads.largest, spread),
            norm=np.hypot(spreads.norm, spread),
            first_scale=spreads.first_scale,
            excess=spreads.excess + excess,
        )
        return (1 - self.forget) * regrets + increments, spreads


def _weights_of_present(present: Flags, play: Floats, regrets: Floats) -> Floats:
    """The weights among the experts present, from the `play` over all. It and `regrets` have the shape (1, experts)."""
    return play if present.all() else rule.among(present[None], play, regrets)


def _blend(weights: Floats, values: Floats) -> tuple[float, float]:
    """The weighted mean of the values, and that of their absolute values.

    The first is exact where all the values that have any weight are equal. It must be, since the rule's weights jump
    as soon as the regrets leave 0, even by a rounding error.
    """
    # argmax and dot release the interpreter's lock at every call, which in a long loop starves a server's other calls.
    pivot = values[weights == weights.max()][0]
    return pivot + (weights * (values - pivot)).sum(), (weights * abs(values)).sum()


def _round_regrets(observed: Observed, row: int, blend: float, magnitude: float) -> Floats:
    """Our loss less each expert's, and 0 for the absent."""
    regrets: Floats = (blend - observed.values[row]) * observed.present[row]
    if observed.gradient.loss == NO_GRADIENT:
        return regrets
    from horizonless.learners.kernels.gradients import gradient_of_blend

    return regrets * gradient_of_blend(observed, row, blend, magnitude)


def _packed(regrets: Floats, spreads: Spreads) -> Statistics:
    """In the form that a state stores."""
    return {"scale_free": {"regrets": regrets} | {name: np.array([value]) for name, value in spreads._asdict().items()}}


def _unpacked(sums: Statistics) -> tuple[Floats, Spreads]:
    arrays = sums["scale_free"]
    return arrays["regrets"], Spreads(*(arrays[name].item() for name in Spreads._fields))
