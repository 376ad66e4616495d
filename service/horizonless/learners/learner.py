"""A learner as a value. Each function gives a new one, so a refusal leaves nothing half changed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.errors import Refusal
from horizonless.common.loss_range import LossRange
from horizonless.common.models import Model, RangeEnds
from horizonless.common.schedule import UNDELAYED, Schedule
from horizonless.core.horizons.base import horizon_passed
from horizonless.core.strategies.fixed_share import FixedShare
from horizonless.learners import costs
from horizonless.learners.algorithms import AnyAlgorithm
from horizonless.learners.algorithms.adaptive import Adaptive, Auto, Ensemble
from horizonless.learners.algorithms.cumulative import CumulativeLossMethod
from horizonless.learners.algorithms.fixed_share import FixedShareMethod
from horizonless.learners.algorithms.scale_free import ScaleFreeLearner, ScaleFreeMethod
from horizonless.learners.algorithms.update_rule import Method, Mix, Progress, Sums
from horizonless.learners.expert_index import Roster, rearranged
from horizonless.learners.feed_monitor import Watch, are_aside
from horizonless.learners.kernels.verdicts import FEWEST_LIVE, Verdicts
from horizonless.learners.loss_functions import AnyLoss
from horizonless.learners.regret_totals import Ledger
from horizonless.learners.rounds import Rounds, overflow_refused

Feedback = Literal["losses", "rewards", "forecasts"]


class Setup(Model):
    """What is fixed for a learner's life."""

    strategy: Annotated[AnyAlgorithm, Field(discriminator="algorithm")]
    loss: AnyLoss
    gradient_trick: bool
    loss_range: RangeEnds

    @property
    def uses_slopes(self) -> bool:
        return self.gradient_trick and isinstance(self.strategy, Adaptive | ScaleFreeLearner)

    def method(self, feedback: Feedback | None) -> Method:
        low, high = LossRange.checked(self.loss_range)
        if isinstance(self.strategy, Adaptive):
            return Ensemble(self.strategy.members)
        if isinstance(self.strategy, ScaleFreeLearner):
            return ScaleFreeMethod(self.strategy.forget)
        ends = (LossRange(-high, -low), True) if feedback == "rewards" else (LossRange(low, high), False)
        if isinstance(self.strategy, FixedShare):
            return FixedShareMethod(self.strategy, *ends)
        return CumulativeLossMethod(self.strategy, *ends)

    def saved(self) -> dict[str, Any]:
        """With no delay of 0, which a release from before delays would refuse."""
        fields = self.model_dump()
        return fields | {"strategy": {name: x for name, x in fields["strategy"].items() if (name, x) != ("delay", 0)}}


class Played(NamedTuple):
    """Some rounds as they went, one a row, and the learner after them."""

    learner: "Learner"
    first_round: int
    rounds: Rounds
    weights: Floats
    regrets: Floats
    outlier_actions: Ints
    # Only from a learner that watches its feeds.
    verdicts: Verdicts | None = None


@dataclass(frozen=True)
class Learner:
    setup: Setup
    sums: Sums
    feedback: Feedback | None = None
    roster: Roster = field(default_factory=Roster)
    round: int = 1
    ledger: Ledger = field(default_factory=Ledger)
    # None until `auto` has learned a round with forecasts of enough experts.
    watch: Watch | None = None

    @classmethod
    def start(cls, setup: Setup) -> "Learner":
        return cls(setup, setup.method(None).blank(0))

    @property
    def method(self) -> Method:
        return self.setup.method(self.feedback)

    @property
    def is_over(self) -> bool:
        return self.round > self.setup.strategy.last_round

    @property
    def watches_feeds(self) -> bool:
        return self._may_watch and self.feedback is not None

    def regret_bound(self, switches: int = 0) -> float | None:
        may_hold = self._counts_lateness or self.method.learns_as_played
        bound = self.method.bound(self.sums, self.round - 1, switches) if may_hold and self.roster else None
        return None if bound is None or not np.isfinite(total := bound + self.ledger.slack) else float(total)

    def expecting(self, feedback: Feedback) -> "Learner":
        """Fix the kind of observation, or refuse another kind than the one fixed."""
        if self.feedback not in (None, feedback):
            raise Refusal(
                "inconsistent_request",
                f"This learner takes {self.feedback}, not {feedback}. Keep to one kind, or start a new learner.",
            )
        return replace(self, feedback=feedback)

    def joined(self, experts: Iterable[str] | int) -> "Learner":
        return self._with_roster(self.roster.joined(experts))

    def without(self, names: Iterable[str]) -> "Learner":
        return self._with_roster(self.roster.without(names))

    def check_rounds(self, count: int) -> None:
        """Refuse `count` more rounds if the horizon ends before they do."""
        last = self.setup.strategy.last_round
        if count and self.round + count - 1 > last:
            raise horizon_passed(last + 1, last, row=int(last) + 1 - self.round)

    def cost(self, experts: int, count: int, schedule: Schedule = UNDELAYED) -> float:
        """Seconds to play `count` rounds and then decide. The rounds must have passed `check_rounds`."""
        if self.is_over:
            return self.setup.strategy.bound_cost(self.round)
        playing = self.method.cost(max(experts, 1), self.round, max(count, 1), schedule)
        if schedule != UNDELAYED and self._counts_lateness:
            playing += self.method.cost(max(experts, 1), self.round, max(count, 1), UNDELAYED)
        return playing + costs.scoring(count, experts) + costs.watch(count, experts) * self._may_watch

    def mix(self, present: Flags) -> Mix:
        """The weights for the next round, in parts."""
        with overflow_refused():
            return self.method.mix(self.sums, present, self.round)

    def weights(self, mix: Mix) -> Floats:
        return self.method.issue(mix, np.zeros((1, len(self.roster)))).weights[0]

    def play(
        self,
        rounds: Rounds,
        schedule: Schedule = UNDELAYED,
        used: Floats | None = None,
        progress: Progress = lambda rows: None,
        pending: int = 0,
    ) -> Played:
        """Issue and learn some rounds. A row of `used` that is not NaN holds the weights really played.

        The last `pending` rounds have no outcome yet. They are issued, and the learner stops before them.
        """
        if not self.roster:
            return self._skipping(rounds)
        with self._naming_the_round():
            updates = rounds.updates(self.round, self.setup.uses_slopes)
            watch = self._watch()
            verdicts = None
            if watch is not None and rounds.outcomes is not None:
                watch, verdicts, as_learned = watch.play(rounds.values, rounds.outcomes, schedule, pending)
                at_hand, present = (rounds.present & ~are_aside(each) for each in (verdicts, as_learned))
                updates = updates._replace(at_hand=at_hand, present=present)
            with overflow_refused():
                sums, own, outlier_actions = self.method.play(self.sums, updates, schedule, progress, pending, used)
                prompt = own
                if schedule != UNDELAYED and self._counts_lateness:
                    prompt = self.method.play(self.sums, updates, UNDELAYED, lambda rows: None, pending, None).weights
            weights = own if used is None else np.where(np.isnan(used), own, used)
            paid = rounds.paid(weights)
            is_prompt = used is None and schedule == UNDELAYED
            paid_if_prompt = paid if is_prompt else rounds.paid(prompt) if self._counts_lateness else None
            ledger, regrets = self.ledger.charged(rounds, paid, rounds.rounding(updates, prompt), paid_if_prompt)
        learner = replace(self, sums=sums, round=self.round + len(rounds) - pending, ledger=ledger, watch=watch)
        return Played(learner, self.round, rounds, weights, regrets, outlier_actions, verdicts)

    def learn_issued(self, whole: Rounds, mix: Mix, places: Ints, is_prompt: bool = False) -> Played:
        """Learn one round that was issued earlier, with `mix`. If it `is_prompt`, that is still the learner's own.

        `whole` and `mix` also cover experts that have left since. Those that remain stand at `places`.
        """
        rounds = replace(whole, values=rearranged(whole.values, places))
        with self._naming_the_round():
            as_issued = whole.updates(self.round, self.setup.uses_slopes)
            issued = self.method.issue(mix, as_issued.values)
            paid = whole.paid(issued.weights)
            rounding = whole.rounding(as_issued, issued.weights)
            issued = issued._replace(weights=rearranged(issued.weights, places))
            with overflow_refused():
                updates = rounds.updates(self.round, self.setup.uses_slopes)
                watch = self._watch()
                if watch is not None and rounds.outcomes is not None:
                    watch, _, as_learned = watch.learn(rounds.values, rounds.outcomes)
                    updates = updates._replace(present=rounds.present & ~are_aside(as_learned))
                sums, weights, outlier_actions = self.method.learn(self.sums, updates, issued)
            paid_if_prompt = paid if is_prompt or self._counts_lateness else None
            if self._counts_lateness and rounds.scored[0] and not is_prompt:
                prompt = self.weights(self.mix(rounds.present[0]))[None]
                paid_if_prompt = rounds.paid(prompt)
                rounding = np.maximum(rounding, rounds.rounding(updates, prompt))
            ledger, regrets = self.ledger.charged(rounds, paid, rounding, paid_if_prompt)
        learner = replace(self, sums=sums, round=self.round + 1, ledger=ledger, watch=watch)
        return Played(learner, self.round, whole, weights, regrets, outlier_actions)

    @property
    def _may_watch(self) -> bool:
        return isinstance(self.setup.strategy, Auto) and self.feedback in (None, "forecasts")

    @property
    def _counts_lateness(self) -> bool:
        """Whether it has a bound that must be raised by what it lost over a learner with no delay."""
        method = self.method
        return self.ledger.bounded and method.has_a_bound and not method.learns_as_played

    def _watch(self) -> Watch | None:
        is_due = self.watch is None and self.watches_feeds and len(self.roster) >= FEWEST_LIVE
        return Watch.blank(len(self.roster)) if is_due else self.watch

    def _skipping(self, rounds: Rounds) -> Played:
        learner = replace(self, round=self.round + len(rounds))
        return Played(learner, self.round, rounds, rounds.filled, rounds.filled, np.zeros(len(rounds), dtype=np.int64))

    def _with_roster(self, roster: Roster) -> "Learner":
        # A roster only grows or only shrinks at a time, so its size tells whether anyone came or went.
        if len(roster) == len(self.roster):
            return replace(self, roster=roster)
        places = roster.places_in(self.roster)
        sums = self.method.rearranged(self.sums, places)
        watch = self.watch.rearranged(places) if self.watch and roster else None
        return replace(self, roster=roster, sums=sums, ledger=self.ledger.rearranged(places), watch=watch)

    @contextmanager
    def _naming_the_round(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            row = refusal.row or 0
            raise Refusal(refusal.code, f"In round {self.round + row}: " + refusal.message, row=row) from None
