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
from horizonless.learners.algorithms.adaptive import Adaptive, Auto, EnsembleRule
from horizonless.learners.algorithms.cumulative import CumulativeLossRule
from horizonless.learners.algorithms.fixed_share import FixedShareRule
from horizonless.learners.algorithms.scale_free import ScaleFreeLearner, ScaleFreeRule
from horizonless.learners.algorithms.update_rule import Mixture, PlaySettings, Progress, Statistics, UpdateRule
from horizonless.learners.expert_index import ExpertIndex, rearranged
from horizonless.learners.feed_monitor import FeedMonitor, are_aside
from horizonless.learners.kernels.shared import Observed
from horizonless.learners.kernels.verdicts import FEWEST_LIVE, Verdicts
from horizonless.learners.loss_functions import AnyLoss
from horizonless.learners.regret_totals import RegretTotals
from horizonless.learners.rounds import Rounds, overflow_refused

Feedback = Literal["losses", "rewards", "forecasts"]


class LearnerConfig(Model):
    """What is fixed for a learner's life."""

    strategy: Annotated[AnyAlgorithm, Field(discriminator="algorithm")]
    loss: AnyLoss
    gradient_trick: bool
    loss_range: RangeEnds

    @property
    def uses_gradients(self) -> bool:
        return self.gradient_trick and isinstance(self.strategy, Adaptive | ScaleFreeLearner)

    def update_rule(self, feedback: Feedback | None) -> UpdateRule:
        """The rule that plays this strategy, for that kind of observation."""
        low, high = LossRange.checked(self.loss_range)
        if isinstance(self.strategy, Adaptive):
            return EnsembleRule(self.strategy.members)
        if isinstance(self.strategy, ScaleFreeLearner):
            return ScaleFreeRule(self.strategy.forget)
        are_rewards = feedback == "rewards"
        # A rule sees each reward negated, as a loss, so the caller's range is negated too.
        loss_range = LossRange(-high, -low) if are_rewards else LossRange(low, high)
        if isinstance(self.strategy, FixedShare):
            return FixedShareRule(self.strategy, loss_range, are_rewards)
        return CumulativeLossRule(self.strategy, loss_range, are_rewards)

    def saved(self) -> dict[str, Any]:
        """As a state or a ticket has it. A delay of 0 is left out, since an older release would refuse it."""
        fields = self.model_dump()
        if fields["strategy"].get("delay") == 0:
            del fields["strategy"]["delay"]
        return fields


class Played(NamedTuple):
    """Some rounds as they went, and the learner after them."""

    learner: "Learner"
    first_round: int
    rounds: Rounds
    # (rounds, experts): the weights played, and the cumulative regrets after each round.
    weights: Floats
    regrets: Floats
    # (rounds,): ORDINARY, DAMPED or RESTARTED.
    outlier_actions: Ints
    # (rounds, experts), from a learner that monitors its feeds.
    verdicts: Verdicts | None = None


@dataclass(frozen=True)
class Learner:
    config: LearnerConfig
    # What its update rule has learned.
    sums: Statistics
    # The kind of observation that it takes, which the first one fixes.
    feedback: Feedback | None = None
    expert_index: ExpertIndex = field(default_factory=ExpertIndex)
    round: int = 1
    regret_totals: RegretTotals = field(default_factory=RegretTotals)
    # None until `auto` has learned a round with forecasts of enough experts.
    feed_monitor: FeedMonitor | None = None

    @classmethod
    def start(cls, config: LearnerConfig) -> "Learner":
        return cls(config, config.update_rule(None).blank(0))

    @property
    def update_rule(self) -> UpdateRule:
        return self.config.update_rule(self.feedback)

    @property
    def is_over(self) -> bool:
        return self.round > self.config.strategy.last_round

    @property
    def monitors_feeds(self) -> bool:
        """Only `auto` does, and only once it is known to take forecasts."""
        return self._may_monitor and self.feedback is not None

    def regret_bound(self, switches: int = 0) -> float | None:
        """The update rule's bound, plus what rounding and late outcomes have added. None if no theorem applies."""
        # A rule that `learns_as_played` keeps its bound through late outcomes and changes of experts. Any other has
        # one only for as long as its lateness is counted.
        if not (self.expert_index and (self._counts_lateness or self.update_rule.learns_as_played)):
            return None
        bound = self.update_rule.bound(self.sums, self.round - 1, switches)
        if bound is None:
            return None
        total = bound + self.regret_totals.slack
        return float(total) if np.isfinite(total) else None

    def expecting(self, feedback: Feedback) -> "Learner":
        """Fix the kind of observation, or refuse another kind than the one fixed."""
        if self.feedback not in (None, feedback):
            raise Refusal(
                "inconsistent_request",
                f"This learner takes {self.feedback}, not {feedback}. Keep to one kind, or start a new learner.",
            )
        return replace(self, feedback=feedback)

    def joined(self, experts: Iterable[str] | int) -> "Learner":
        """The learner with those experts added. Names that it knows already change nothing."""
        return self._with_experts(self.expert_index.joined(experts))

    def without(self, names: Iterable[str]) -> "Learner":
        return self._with_experts(self.expert_index.without(names))

    def check_rounds(self, count: int) -> None:
        """Refuse `count` more rounds if the horizon ends before they do."""
        last = self.config.strategy.last_round
        if count and self.round + count - 1 > last:
            raise horizon_passed(last + 1, last, row=int(last) + 1 - self.round)

    def cost(self, experts: int, count: int, schedule: Schedule = UNDELAYED) -> float:
        """Seconds to play `count` rounds and then decide. The rounds must have passed `check_rounds`."""
        if self.is_over:
            return self.config.strategy.bound_cost(self.round)
        playing = self.update_rule.cost(max(experts, 1), self.round, max(count, 1), schedule)
        if schedule != UNDELAYED and self._counts_lateness:
            playing += self.update_rule.cost(max(experts, 1), self.round, max(count, 1), UNDELAYED)
        monitoring = costs.feed_monitor(count, experts) if self._may_monitor else 0.0
        return playing + costs.scoring(count, experts) + monitoring

    def mixture(self, present: Flags) -> Mixture:
        """Each member's weights for the next round, and its share."""
        with overflow_refused():
            return self.update_rule.mixture(self.sums, present, self.round)

    def weights(self, mixture: Mixture) -> Floats:
        """The members' weights, merged for each expert. They do not depend on the values, so zeros stand in."""
        return self.update_rule.predictions(mixture, np.zeros((1, len(self.expert_index)))).weights[0]

    def play(
        self,
        rounds: Rounds,
        schedule: Schedule = UNDELAYED,
        used: Floats | None = None,
        progress: Progress = lambda rows: None,
        pending: int = 0,
    ) -> Played:
        """Predicts and learns some rounds.

        `used` is (rounds, experts). A row of it that is not NaN holds the weights that the caller really played, and
        the round is scored by those.

        The last `pending` rounds have no outcome yet. They are predicted, and the learner stops before them.
        """
        if not self.expert_index:
            return self._skipping(rounds, pending)
        with self._naming_the_round():
            observed = rounds.for_update_rule(self.round, self.config.uses_gradients)
            observed, feed_monitor, verdicts = self._without_broken_feeds(observed, rounds, schedule, pending)
            with overflow_refused():
                settings = PlaySettings(schedule, progress, pending, used)
                sums, predicted_weights, outlier_actions = self.update_rule.play(self.sums, observed, settings)
                # The bound is proven for a learner with no delay, so that one is played too, to see what delay cost.
                undelayed_weights = predicted_weights
                if schedule != UNDELAYED and self._counts_lateness:
                    undelayed = PlaySettings(UNDELAYED, progress=lambda rows: None, pending=pending, used=None)
                    undelayed_weights = self.update_rule.play(self.sums, observed, undelayed).weights
            weights = predicted_weights if used is None else np.where(np.isnan(used), predicted_weights, used)
            own_losses = rounds.own_losses(weights)
            # If this stays None, the totals record that lateness is no longer counted.
            losses_if_undelayed = None
            if used is None and schedule == UNDELAYED:
                losses_if_undelayed = own_losses
            elif self._counts_lateness:
                losses_if_undelayed = rounds.own_losses(undelayed_weights)
            rounding = rounds.rounding(observed, undelayed_weights)
            regret_totals, regrets = self.regret_totals.after_rounds(rounds, own_losses, rounding, losses_if_undelayed)
        learner = replace(
            self,
            sums=sums,
            round=self.round + len(rounds) - pending,
            regret_totals=regret_totals,
            feed_monitor=feed_monitor,
        )
        return Played(learner, self.round, rounds, weights, regrets, outlier_actions, verdicts)

    def learn_predicted(self, full_round: Rounds, mixture: Mixture, places: Ints, is_undelayed: bool = False) -> Played:
        """Learns one round that was predicted earlier, with `mixture`.

        `full_round` and `mixture` have a column for each of the learner's experts, and an expert that has joined since
        has a weight of 0 there. They also have columns for experts that have left, whose weights count in the round's
        loss. The learner learns only of its own experts, and `places`, (experts,), gives the column of each. The result
        keeps `full_round`, which may so be wider than its weights.

        If the round `is_undelayed`, the learner would predict the same now.
        """
        rounds = replace(full_round, values=rearranged(full_round.values, places))
        with self._naming_the_round():
            as_predicted = full_round.for_update_rule(self.round, self.config.uses_gradients)
            predicted = self.update_rule.predictions(mixture, as_predicted.values)
            own_losses = full_round.own_losses(predicted.weights)
            rounding = full_round.rounding(as_predicted, predicted.weights)
            predicted = predicted._replace(weights=rearranged(predicted.weights, places))
            with overflow_refused():
                observed = rounds.for_update_rule(self.round, self.config.uses_gradients)
                feed_monitor = self._feed_monitor()
                if feed_monitor is not None and rounds.outcomes is not None:
                    feed_monitor, _, as_learned = feed_monitor.learn(rounds.values, rounds.outcomes)
                    observed = observed._replace(present=rounds.present & ~are_aside(as_learned))
                sums, weights, outlier_actions = self.update_rule.learn(self.sums, observed, predicted)
            # Delay costs nothing in a round that is undelayed or not scored. In any other, it costs what the weights
            # of that time lost over those that the learner would give now.
            losses_if_undelayed = own_losses if is_undelayed or self._counts_lateness else None
            if self._counts_lateness and rounds.scored[0] and not is_undelayed:
                undelayed_weights = self.weights(self.mixture(rounds.present[0]))[None]
                losses_if_undelayed = rounds.own_losses(undelayed_weights)
                rounding = np.maximum(rounding, rounds.rounding(observed, undelayed_weights))
            regret_totals, regrets = self.regret_totals.after_rounds(rounds, own_losses, rounding, losses_if_undelayed)
        learner = replace(self, sums=sums, round=self.round + 1, regret_totals=regret_totals, feed_monitor=feed_monitor)
        return Played(learner, self.round, full_round, weights, regrets, outlier_actions)

    @property
    def _may_monitor(self) -> bool:
        return isinstance(self.config.strategy, Auto) and self.feedback in (None, "forecasts")

    @property
    def _counts_lateness(self) -> bool:
        """Whether it has a bound that must be raised by what it lost over a learner with no delay.

        A rule that `learns_as_played` needs no such count: it learns from the weights really used, so its bound covers
        delay.
        """
        update_rule = self.update_rule
        return self.regret_totals.bounded and update_rule.has_a_bound and not update_rule.learns_as_played

    def _feed_monitor(self) -> FeedMonitor | None:
        """The learner's monitor. A blank one if it has none yet but now has enough experts with forecasts; or None."""
        is_due = self.feed_monitor is None and self.monitors_feeds and len(self.expert_index) >= FEWEST_LIVE
        return FeedMonitor.blank(len(self.expert_index)) if is_due else self.feed_monitor

    def _without_broken_feeds(
        self, observed: Observed, rounds: Rounds, schedule: Schedule, pending: int
    ) -> tuple[Observed, FeedMonitor | None, Verdicts | None]:
        """The rounds with their broken feeds absent, the monitor after them, and its verdicts as they were predicted.

        A feed is judged twice. The verdict at prediction decides whether it is `eligible` for weight, and the one at
        learning whether it is `present` to be learned from. A learner that monitors no feeds gets the rounds back as
        they are.
        """
        feed_monitor = self._feed_monitor()
        if feed_monitor is None or rounds.outcomes is None:
            return observed, feed_monitor, None
        feed_monitor, as_predicted, as_learned = feed_monitor.play(rounds.values, rounds.outcomes, schedule, pending)
        eligible = rounds.present & ~are_aside(as_predicted)
        present = rounds.present & ~are_aside(as_learned)
        return observed._replace(eligible=eligible, present=present), feed_monitor, as_predicted

    def _skipping(self, rounds: Rounds, pending: int) -> Played:
        """What `play` gives while the learner has no expert: the rounds only pass."""
        learner = replace(self, round=self.round + len(rounds) - pending)
        # Of shape (rounds, 0), so it serves as both the weights and the regrets.
        empty = rounds.filled
        return Played(learner, self.round, rounds, empty, empty, np.zeros(len(rounds), dtype=np.int64))

    def _with_experts(self, expert_index: ExpertIndex) -> "Learner":
        """The learner with its sums, totals and monitor rearranged for those experts."""
        # One call only adds experts or only removes them, so the count tells whether anyone came or went.
        if len(expert_index) == len(self.expert_index):
            return replace(self, expert_index=expert_index)
        places = expert_index.places_in(self.expert_index)
        sums = self.update_rule.rearranged(self.sums, places)
        feed_monitor = self.feed_monitor.rearranged(places) if self.feed_monitor and expert_index else None
        return replace(
            self,
            expert_index=expert_index,
            sums=sums,
            regret_totals=self.regret_totals.rearranged(places),
            feed_monitor=feed_monitor,
        )

    @contextmanager
    def _naming_the_round(self) -> Iterator[None]:
        """Adds the round to a refusal, which knows only its row."""
        try:
            yield
        except Refusal as refusal:
            row = refusal.row or 0
            raise Refusal(refusal.code, f"In round {self.round + row}: " + refusal.message, row=row) from None
